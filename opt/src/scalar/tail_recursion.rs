//! Turns a function's calls of itself in tail position into a loop.
//!
//! A call whose result is only added to or multiplied by something counts too: the loop carries an accumulator.

use nova_ir::BinaryOp::{self, Add, Mul};
use nova_ir::graph::reverse_postorder;
use nova_ir::{Block, Function, Op, Param, Symbol, Terminator, Type, Value, Values};

use crate::cursor::{Build, Cursor, edge};
use crate::pass::{Change, Context};

struct TailCall {
    block: Block,
    call: Value,
    args: Values,
    /// The instruction that combines the result with something else, its operation, and that something.
    pending: Option<(Value, BinaryOp, Value)>,
}

pub fn run(func: &mut Function, context: &mut Context) -> Change {
    if func.find_constant(Op::SymbolAddress(context.symbol, 0), Type::I32).is_none() {
        return Change::Nothing;
    }
    let order = reverse_postorder(func);
    let mut calls: Vec<TailCall> = order.iter().filter_map(|&block| tail_call(func, block, context.symbol)).collect();
    if calls.is_empty() || has_frame(func, &order) {
        return Change::Nothing;
    }
    let operation = calls.iter().find_map(|call| call.pending).map(|(_, op, _)| op);
    calls.retain(|call| call.pending.is_none_or(|(_, op, _)| Some(op) == operation));

    let (entry, header) = (func.entry(), func.add_block());
    func[header] = std::mem::take(&mut func[entry]);
    let mut args: Values =
        func.signature.params.clone().iter().map(|param| func.add_param(entry, param.ty())).collect();
    for (index, &arg) in args.iter().enumerate() {
        func[arg].name = func[func[header].params[index]].name;
    }
    let accumulator = operation.map(|op| {
        let ty = func.signature.first_result();
        args.push(func.constant(ty, (op == Mul).into()));
        (op, func.add_param(header, ty))
    });
    (func[entry].terminator, func[entry].end) = (Terminator::Jump(edge(header, &args)), func.pos);
    let moved = |block| if block == entry { header } else { block };
    for TailCall { block, call, mut args, pending } in calls {
        let mut cursor = Cursor::at_end(func, moved(block));
        cursor.func[cursor.block].insts.retain(|&inst| inst != call && pending.is_none_or(|(last, ..)| inst != last));
        args.extend(accumulator.map(|(op, sum)| pending.map_or(sum, |(.., term)| cursor.binary(op, sum, term))));
        cursor.finish(Terminator::Jump(edge(header, &args)));
    }
    for block in order.into_iter().map(moved) {
        if let (Some((op, sum)), Terminator::Return(values)) = (accumulator, &func[block].terminator) {
            let result = values[0];
            let mut cursor = Cursor::at_end(func, block);
            let total = cursor.binary(op, sum, result);
            cursor.finish(Terminator::Return(Values::from_slice(&[total])));
        }
    }
    Change::Graph
}

/// An inner call may be handed a pointer into the frame, so it cannot take the frame over.
fn has_frame(func: &Function, order: &[Block]) -> bool {
    let is_in_frame = |value: Value| matches!(func[value].op, Op::SlotAddress(..) | Op::Allocate(_));
    func.signature.variadic
        || func.signature.params.iter().any(|param| matches!(param, Param::Memory { .. }))
        || order.iter().any(|&block| func.uses_in(block).any(is_in_frame))
}

fn tail_call(func: &Function, block: Block, own: Symbol) -> Option<TailCall> {
    let insts = &func[block].insts;
    let place = insts.iter().rposition(|&inst| !func[inst].op.is_speculable())?;
    let (call, after) = (insts[place], &insts[place + 1..]);
    let Op::Call(id) = func[call].op else { return None };
    if func.direct_callee(id) != Some(own) || func.calls[id].signature != func.signature {
        return None;
    }
    let users = |value: Value| after.iter().filter(move |&&inst| func.operands(inst).contains(&value)).count();
    let pending = match returned(func, block)?[..] {
        [] => None,
        [result] if result == call && users(call) == 0 => None,
        [result] if users(call) == 1 && users(result) == 0 => match func[result].op {
            Op::Binary(op @ (Add | Mul), [same, term] | [term, same], _) if same == call && term != call => {
                Some((result, op, term))
            }
            _ => return None,
        },
        _ => return None,
    };
    Some(TailCall { block, call, args: func.calls[id].args().into(), pending })
}

/// What the function returns after a block, if it does nothing else.
fn returned(func: &Function, block: Block) -> Option<Values> {
    match &func[block].terminator {
        Terminator::Return(values) => Some(values.clone()),
        Terminator::Jump(edge) if func[edge.block].insts.is_empty() => {
            let Terminator::Return(values) = &func[edge.block].terminator else { return None };
            let params = &func[edge.block].params;
            Some(
                values
                    .iter()
                    .map(|value| params.iter().position(|p| p == value).map_or(*value, |i| edge.args[i]))
                    .collect(),
            )
        }
        _ => None,
    }
}
