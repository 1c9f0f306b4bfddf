//! Rewrites the uses of a counter that come after its step in terms of the stepped value.
//!
//! Folding bases every offset on the oldest value, which would keep the old and the new counter alive together, at
//! the price of a move on each trip. Uses in the step's own block are left to the scheduler.

use cranelift_entity::SecondaryMap;
use nova_ir::BinaryOp::Add;
use nova_ir::{Block, Function, Op, Value};
use smallvec::SmallVec;

use super::Shape;
use crate::analysis::flow::Flow;
use crate::cursor::{Build, Cursor, split_edge};
use crate::pass::{Change, Context};

#[derive(Clone, Copy)]
struct Step {
    next: Value,
    by: i32,
    home: Block,
    shape: Shape,
}

pub fn run(func: &mut Function, context: &mut Context) -> Change {
    let flow = context.flow(func);
    if !flow.has_loops() {
        return Change::Nothing;
    }
    let homes = flow.homes(func);
    let mut steps: SecondaryMap<Value, Option<Step>> = SecondaryMap::new();
    for shape in Shape::all(func, &flow) {
        for counter in shape.counters(func, &flow, &homes) {
            let (next, home) = (counter.next, homes[counter.next].unwrap());
            let by = func.as_int(counter.step).filter(|by| by.unsigned_abs() < 2048);
            steps[counter.param] = by.map(|by| Step { next, by, home, shape });
        }
    }
    let mut change = Change::Nothing;
    for &block in flow.cfg.order() {
        let is_stale = |value: Value| {
            steps[value].filter(|step| step.home != block && flow.dominators.dominates(step.home, block))
        };
        if func.uses_in(block).any(|value| is_stale(value).is_some()) {
            change = change.max(Change::Instructions);
            rebase_block(func, &flow, block, is_stale);
        }
        for index in 0..func[block].terminator.edges().len() {
            let edge = &func[block].terminator.edges()[index];
            let leaves = |step: &Step| {
                flow.dominators.dominates(step.home, block) && !flow.loops().contains(step.shape.id, edge.block)
            };
            if edge.args.iter().any(|&arg| steps[arg].as_ref().is_some_and(leaves)) {
                let landing = split_edge(func, block, index);
                rebase_block(func, &flow, landing, |value| {
                    steps[value].filter(|step| flow.dominators.dominates(step.home, block))
                });
                change = Change::Graph;
            }
        }
    }
    change
}

/// Inside the loop only uses that can take an offset for free are rewritten.
fn rebase_block(func: &mut Function, flow: &Flow, block: Block, stale: impl Fn(Value) -> Option<Step>) {
    let mut recomputed: SmallVec<[(Value, Value); 4]> = SmallVec::new();
    let mut recompute = |cursor: &mut Cursor, value: Value| {
        let Some(step) = stale(value).filter(|step| !flow.loops().contains(step.shape.id, block)) else { return value };
        recomputed.iter().find(|pair| pair.0 == value).map(|pair| pair.1).unwrap_or_else(|| {
            let old = cursor.binary(Add, step.next, -step.by);
            recomputed.push((value, old));
            old
        })
    };
    let mut cursor = Cursor::rewrite(func, block, |cursor, inst| {
        let mut op = cursor.func[inst].op;
        match &mut op {
            Op::Load(address, access) | Op::Store([address, _], access) if let Some(step) = stale(*address) => {
                (*address, access.offset) = (step.next, access.offset.wrapping_sub(step.by));
            }
            Op::Binary(Add, [source, by], _)
                if let (Some(step), Some(number)) = (stale(*source), cursor.func.as_int(*by)) =>
            {
                op = Op::binary(Add, step.next, cursor.func.int(number.wrapping_sub(step.by)));
            }
            _ => {}
        }
        cursor.func[inst].op = op;
        for index in 0..cursor.func.operands(inst).len() {
            let operand = cursor.func.operands(inst)[index];
            cursor.func.operands_mut(inst)[index] = recompute(cursor, operand);
        }
        cursor.keep(inst);
    });
    let mut terminator = std::mem::take(&mut cursor.func[block].terminator);
    terminator.uses_mut().for_each(|value| *value = recompute(&mut cursor, *value));
    cursor.finish(terminator);
}
