//! Rotation: a loop that tests at the top gets a copy of the test in front, and then tests at the bottom.
//!
//! That saves a jump on each trip, and makes a preheader that runs only if the body does. A counter that has passed
//! the test once and steps by one can only fail it by reaching the end exactly, which is cheaper to test.

use nova_ir::BinaryOp::Add;
use nova_ir::{Condition, Function, Overflow, Terminator, Value};

use super::Shape;
use super::induction::overshoot;
use crate::analysis::cost;
use crate::analysis::flow::{Flow, Homes};
use crate::cursor::{Build, Cursor};
use crate::pass::{Change, Context};
use crate::variables::Variables;

const LARGEST_HEADER: u32 = 12;

pub fn run(func: &mut Function, context: &mut Context) -> Change {
    let flow = context.flow(func);
    let mut shapes = Shape::all(func, &flow);
    shapes.retain(|shape| {
        let exits = |block| flow.cfg.successors(block).iter().any(|&to| !flow.loops().contains(shape.id, to));
        matches!(func[shape.header].terminator, Terminator::Branch { .. })
            && exits(shape.header)
            && !exits(shape.latch)
            && cost::of_block(func, shape.header) <= LARGEST_HEADER
    });
    if shapes.is_empty() {
        return Change::Nothing;
    }
    let (homes, mut variables) = (flow.homes(func), Variables::default());
    for shape in shapes {
        let guard = variables.duplicate(func, shape.header);
        test_for_end(func, &flow, &homes, &shape);
        func[shape.preheader].terminator.edges_mut()[0].block = guard;
    }
    variables.repair(func, &Flow::new(func));
    Change::Graph
}

fn test_for_end(func: &mut Function, flow: &Flow, homes: &Homes, shape: &Shape) -> Option<()> {
    let (test, [left, right]) = shape.entry_test(func, flow)?;
    let stays_first = flow.loops().contains(shape.id, flow.cfg.successors(shape.header)[0]);
    let is_fixed = |value: Value| shape.is_invariant(flow, homes, value);
    let is_steady = |value: Value, is_leaf: &dyn Fn(Value) -> bool| {
        is_fixed(value) || (func[value].op.is_pure() && func.operands(value).iter().all(|&operand| is_leaf(operand)))
    };
    let counters = shape.counters(func, flow, homes);
    let (test, counter, bound) =
        [(test, left, right), (test.swapped(), right, left)].into_iter().find_map(|(test, tested, bound)| {
            Some((test, *counters.iter().find(|counter| counter.param == tested)?, bound))
        })?;
    let step = func.as_int(counter.step).filter(|step| matches!(step, 1 | -1))?;
    let beyond = overshoot(test, step)?;
    let cannot_wrap = beyond == 0 || (test.is_signed() && counter.overflow == Overflow::NoSignedWrap);
    // A constant bound stays for now, since it gives the counter a range.
    if !cannot_wrap || func.as_const(bound).is_some() || !is_steady(bound, &|operand| is_steady(operand, &is_fixed)) {
        return None;
    }
    let mut cursor = Cursor::at_end(func, shape.header);
    let end = cursor.binary(Add, bound, beyond);
    let exact = cursor.compare(if stays_first { Condition::Ne } else { Condition::Eq }, counter.param, end);
    func[shape.header].terminator.uses_mut().take(1).for_each(|condition| *condition = exact);
    Some(())
}
