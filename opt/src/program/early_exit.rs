//! Moves the cheap tests that open a recursive function, and the returns that they lead to, into its callers.
//!
//! Half the calls in a tree of recursion are leaves that return at once, and then none of them is made. The function
//! keeps the rest of its body, and takes as parameters the values that the rest needs.

use cranelift_entity::EntitySet;
use nova_ir::graph::reverse_postorder;
use nova_ir::{Block, BlockData, Function, Inlining, Linkage, Op, Param, Signature, Symbol, Terminator, Value, Values};
use rustc_hash::FxHashSet;

use crate::analysis::cost;
use crate::analysis::flow::Flow;
use crate::cursor::{Build, Cursor};
use crate::pass::Program;

/// The size of the tests and the returns together, and of all their copies.
const LARGEST_OPENING: u32 = 12;
const LARGEST_GROWTH: u32 = 48;
const MOST_PARAMS: usize = 8;

/// Gives the functions that are now only an opening and a call of the rest.
pub fn split_openings(program: &mut Program) -> EntitySet<Symbol> {
    let graph = program.call_graph();
    let mut openings = EntitySet::new();
    for symbol in program.own_functions() {
        if !graph.recursive.contains(symbol) || !graph.is_private(program.module, symbol) {
            continue;
        }
        let flow = program.flow(symbol);
        let func = program.function(symbol);
        let limit = LARGEST_OPENING.min(LARGEST_GROWTH / graph.call_count[symbol].max(1));
        let Some(rest) = end_of_opening(func, &flow, limit) else { continue };
        let Some((body, inputs)) = rest_of_body(func, &flow, rest) else { continue };
        let mut opening = func.clone();
        let name = format!("{}.rest", program.module.name_of(symbol));
        let body_symbol = program.module.declare_unique(&name, Linkage::Internal);
        call_instead(&mut opening, rest, body_symbol, &body.signature, &inputs);
        program.put(symbol, opening);
        program.put(body_symbol, body);
        openings.insert(symbol);
    }
    if !openings.is_empty() {
        program.calls_changed();
    }
    openings
}

/// The size of a block that could be copied into callers.
fn plain_size(func: &Function, block: Block) -> Option<u32> {
    let is_plain = |&inst: &Value| matches!(func[inst].op, Op::Load(..) | Op::Store(..)) || func[inst].op.is_pure();
    func[block].insts.iter().all(is_plain).then(|| cost::of_block(func, block))
}

fn size_to_return(func: &Function, mut block: Block) -> Option<u32> {
    let mut size = 0;
    for _ in 0..3 {
        size += plain_size(func, block)?;
        match &func[block].terminator {
            Terminator::Return(_) => return Some(size - 1),
            Terminator::Jump(edge) => block = edge.block,
            _ => break,
        }
    }
    None
}

/// The block that follows the last early exit.
fn end_of_opening(func: &Function, flow: &Flow, limit: u32) -> Option<Block> {
    let is_simple =
        func.inlining != Inlining::Never && func.signature.params.iter().all(|p| matches!(p, Param::Scalar(_)));
    let (mut block, mut size, mut rest) = (func.entry(), 0, None);
    while let Terminator::Branch { edges, .. } = &func[block].terminator
        && let Some((exit, onward)) =
            (0..2).find_map(|side| Some((size_to_return(func, edges[side].block)?, edges[1 - side].block)))
        && let Some(own) = plain_size(func, block).filter(|own| is_simple && size + own + exit <= limit)
        && flow.cfg.predecessors(onward).len() == 1
        && func[onward].params.is_empty()
    {
        (block, size, rest) = (onward, size + own + exit, Some(onward));
    }
    rest
}

/// A function that starts at a block, and the values of the original that are its parameters.
fn rest_of_body(func: &Function, flow: &Flow, start: Block) -> Option<(Function, Values)> {
    let (mut body, entry) = (func.clone(), func.entry());
    body[entry] = BlockData { terminator: Terminator::Jump(start.into()), end: func.pos, ..Default::default() };
    let order = reverse_postorder(&body);
    let defined: FxHashSet<Value> =
        order.iter().flat_map(|&block| body[block].params.iter().chain(&body[block].insts)).copied().collect();
    let mut inputs: Vec<Value> = order.iter().flat_map(|&block| body.uses_in(block)).collect();
    inputs.retain(|&value| !defined.contains(&value) && !func[value].op.is_constant());
    inputs.sort_unstable();
    inputs.dedup();
    // The two parts would each have a slot of their own.
    let opening = std::iter::successors(flow.dominators.parent(start), |&block| flow.dominators.parent(block));
    let uses_slot =
        opening.flat_map(|block| func.uses_in(block)).any(|value| matches!(func[value].op, Op::SlotAddress(..)));
    if uses_slot || inputs.len() > MOST_PARAMS.max(func.signature.params.len()) {
        return None;
    }
    inputs.iter().for_each(|&input| body[input].op = Op::Param);
    body[entry].params = inputs[..].into();
    body.signature.params = inputs.iter().map(|&input| Param::Scalar(func[input].ty)).collect();
    body.compact();
    Some((body, inputs.into()))
}

fn call_instead(func: &mut Function, block: Block, callee: Symbol, signature: &Signature, args: &[Value]) {
    func[block].insts.clear();
    let address = func.symbol_address(callee, 0);
    let (call, ty) = func.call(address, args, signature.clone());
    let mut cursor = Cursor::at_end(func, block);
    let call = cursor.emit(call, ty);
    let result = |(index, &ty)| if index == 0 { call } else { cursor.emit(Op::CallResult(call, index), ty) };
    let results = (0..).zip(&signature.results).map(result).collect();
    cursor.finish(Terminator::Return(results));
    func.compact();
}
