//! Passes the small structs that private functions take by value as their scalars.
//!
//! The callee gets a slot in place of the memory, which `split-slots` then takes apart.

use cranelift_entity::SecondaryMap;
use nova_ir::graph::reverse_postorder;
use nova_ir::{Access, Function, Op, Param, Signature, SlotData, Symbol, Type, Value, Values, Width};

use crate::cursor::{Build, Cursor};
use crate::pass::Program;

const MOST_PIECES: usize = 6;

/// For each parameter that is split, the accesses that cover it.
type Split = Vec<Option<Vec<Access>>>;

pub fn run(program: &mut Program) {
    let graph = program.call_graph();
    let mut splits: SecondaryMap<Symbol, Option<Split>> = SecondaryMap::new();
    let functions: Vec<Symbol> = graph.callees_first().collect();
    for &symbol in functions.iter().filter(|&&symbol| graph.is_private(program.module, symbol)) {
        let func = program.function(symbol);
        let layout = |(&param, &kind): (&Value, &Param)| match kind {
            Param::Memory { size, align } => layout(func, param, size, align),
            _ => None,
        };
        let split: Split = func[func.entry()].params.iter().zip(&func.signature.params).map(layout).collect();
        splits[symbol] = split.iter().any(Option::is_some).then_some(split);
    }
    if splits.values().all(Option::is_none) {
        return;
    }
    for symbol in functions {
        let func = program.module.functions[symbol].as_mut().expect("the call graph lists only functions");
        splits[symbol].as_ref().inspect(|split| split_definition(func, split));
        if split_calls(func, &splits) || splits[symbol].is_some() {
            program.touch(symbol);
        }
    }
}

/// Follows the function's own loads where it has any, so that floats travel as floats.
fn layout(func: &Function, param: Value, size: u32, align: u32) -> Option<Vec<Access>> {
    let loads = func.values.values().filter_map(|value| match value.op {
        Op::Load(address, access) if address == param => Some(access),
        _ => None,
    });
    let loads: Vec<Access> = loads.take(64).collect();
    let (mut pieces, mut offset) = (Vec::new(), 0);
    while offset < size && pieces.len() < MOST_PIECES {
        let loaded = loads.iter().filter(|access| access.offset == offset as i32).map(|access| access.width);
        let fits = |width: &Width| width.bytes() <= align.min(size - offset) && offset.is_multiple_of(width.bytes());
        let width = loaded.chain([Width::I32, Width::U16, Width::U8]).find(fits)?;
        pieces.push(Access::plain(width, offset as i32));
        offset += width.bytes();
    }
    (offset == size).then_some(pieces)
}

fn split_signature(signature: &mut Signature, split: &Split) {
    for (param, pieces) in std::mem::take(&mut signature.params).into_iter().zip(split) {
        match pieces {
            Some(pieces) => signature.params.extend(pieces.iter().map(|piece| Param::Scalar(piece.width.ty()))),
            None => signature.params.push(param),
        }
    }
}

fn split_definition(func: &mut Function, split: &Split) {
    let entry = func.entry();
    let (params, body) = (std::mem::take(&mut func[entry].params), std::mem::take(&mut func[entry].insts));
    for ((param, kind), pieces) in params.into_iter().zip(func.signature.params.clone()).zip(split) {
        let (Param::Memory { size, align }, Some(pieces)) = (kind, pieces) else {
            func[entry].params.push(param);
            continue;
        };
        let slot = func.slots.push(SlotData { size, align, name: func[param].name.expand() });
        let address = func.slot_address(slot, 0);
        for &piece in pieces {
            let value = func.add_param(entry, piece.width.ty());
            func.append(entry, Op::Store([address, value], piece), Type::Void, func.pos);
        }
        func.replace(param, address);
    }
    func[entry].insts.extend(body);
    split_signature(&mut func.signature, split);
    func.resolve_aliases();
}

fn split_calls(func: &mut Function, splits: &SecondaryMap<Symbol, Option<Split>>) -> bool {
    let mut changed = false;
    for block in reverse_postorder(func) {
        Cursor::rewrite(func, block, |cursor, inst| {
            if let Op::Call(call) = cursor.func[inst].op
                && let Some(split) = cursor.func.direct_callee(call).and_then(|callee| splits[callee].as_ref())
            {
                let old = std::mem::take(&mut cursor.func.calls[call].operands);
                let mut operands = Values::from_slice(&old[..1]);
                for (&arg, pieces) in old[1..].iter().zip(split) {
                    match pieces {
                        Some(pieces) => operands.extend(pieces.iter().map(|&piece| cursor.load(arg, piece))),
                        None => operands.push(arg),
                    }
                }
                cursor.func.calls[call].operands = operands;
                split_signature(&mut cursor.func.calls[call].signature, split);
                changed = true;
            }
            cursor.keep(inst);
        });
    }
    changed
}
