//! Rotation: a loop that tests at the top gets a copy of the test in front, and then tests at the bottom.
//!
//! That saves a jump on each trip, and makes a preheader that runs only if the body does.

use nova_ir::{Function, Terminator};

use super::Shape;
use crate::analysis::cost;
use crate::analysis::flow::Flow;
use crate::pass::{Change, Context};
use crate::variables::Variables;

const LARGEST_HEADER: u32 = 12;

pub fn run(func: &mut Function, context: &mut Context) -> Change {
    let flow = context.flow(func);
    let mut variables = Variables::default();
    let mut changed = false;
    for shape in Shape::all(func, &flow) {
        let exits = |block| flow.cfg.successors(block).iter().any(|&to| !flow.loops().contains(shape.id, to));
        if matches!(func[shape.header].terminator, Terminator::Branch { .. })
            && exits(shape.header)
            && !exits(shape.latch)
            && cost::of_block(func, shape.header) <= LARGEST_HEADER
        {
            let guard = variables.duplicate(func, shape.header);
            func[shape.preheader].terminator.edges_mut()[0].block = guard;
            changed = true;
        }
    }
    if changed {
        variables.repair(func, &Flow::new(func));
    }
    Change::Graph.only_if(changed)
}
