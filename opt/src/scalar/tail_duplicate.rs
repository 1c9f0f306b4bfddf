//! Copies a small block into predecessors that would otherwise jump to it. The hottest of them can fall through.
//!
//! A return is also copied behind a call, which makes that a tail call.

use nova_ir::{Block, Function, Op, Terminator};

use crate::Level;
use crate::analysis::cost;
use crate::analysis::flow::Flow;
use crate::pass::{Change, Context};
use crate::variables::Variables;

const LARGEST_BLOCK: u32 = 4;
/// Saving a jump on one trip in this many of a loop is worth one more instruction.
const TRIPS_PER_INSTRUCTION: f32 = 16.0;

pub fn run(func: &mut Function, context: &mut Context) -> Change {
    let flow = context.flow(func);
    let (mut variables, mut changed) = (Variables::default(), false);
    for &block in flow.cfg.order().iter().rev() {
        let sources = flow.cfg.predecessors(block);
        if sources.len() < 2
            || func[block].insts.len() > LARGEST_BLOCK as usize
            || flow.retreats(sources[sources.len() - 1], block)
        {
            continue;
        }
        for source in worthy_sources(func, &flow, block, context.options.level) {
            let copy = variables.duplicate(func, block);
            func[source].terminator.edges_mut()[0].block = copy;
            changed = true;
        }
    }
    if changed {
        variables.repair(func, &Flow::new(func));
    }
    Change::Graph.only_if(changed)
}

fn worthy_sources(func: &Function, flow: &Flow, block: Block, level: Level) -> Vec<Block> {
    let mut sources = flow.cfg.predecessors(block).to_vec();
    sources.retain(|&source| matches!(func[source].terminator, Terminator::Jump(_)));
    let size = cost::of_block(func, block);
    match (&func[block].terminator, flow.loops().innermost(block)) {
        (Terminator::Return(_), _) if func[block].insts.is_empty() => {
            sources
                .retain(|&source| func[source].insts.last().is_some_and(|&last| matches!(func[last].op, Op::Call(_))));
        }
        (Terminator::Branch { .. } | Terminator::Jump(_), Some(this))
            if level == Level::O2 && size <= LARGEST_BLOCK =>
        {
            let frequencies = flow.frequencies(func);
            if !matches!(func[block].terminator, Terminator::Jump(_)) || size > 0 {
                sources.sort_by(|&one, &other| frequencies.of(one).total_cmp(&frequencies.of(other)));
                sources.pop();
            }
            let trips = frequencies.of(flow.loops().header(this));
            sources.retain(|&source| frequencies.of(source) * TRIPS_PER_INSTRUCTION >= trips * size as f32);
        }
        _ => sources.clear(),
    }
    sources
}
