//! The passes over loops.
//!
//! All need the shape that [`prepare`] gives: each loop is entered by one jump from a *preheader*, and has one edge
//! back, from its *latch*.

pub mod count;
pub mod hoist;
pub mod idioms;
mod induction;
mod linear;
pub mod narrow;
pub mod pointers;
pub mod promote;
pub mod reduce;
pub mod rotate;
pub mod unroll;

use nova_ir::graph::Loop;
use nova_ir::{Block, Function, Op, Terminator, Value};
use rustc_hash::FxHashSet;

use crate::analysis::flow::{Flow, Homes};
use crate::cursor::{edge, split_edge};
use crate::pass::{Change, Context};

/// Adds the preheaders and latches that are missing.
pub fn prepare(func: &mut Function, context: &mut Context) -> Change {
    let flow = context.flow(func);
    let mut change = Change::Nothing;
    for this in flow.loops().iter() {
        let header = flow.loops().header(this);
        let sources = flow.cfg.predecessors(header);
        let (outside, inside) = sources.split_at(sources.partition_point(|&from| !flow.retreats(from, header)));
        match *outside {
            [from] if matches!(func[from].terminator, Terminator::Jump(_)) => {}
            [from] => {
                let index = flow.cfg.successors(from).iter().position(|&to| to == header);
                split_edge(func, from, index.expect("the source leads to the header"));
                change = change.max(Change::EmptyBlocks);
            }
            _ => change = gather_edges(func, outside, header),
        }
        if inside.len() > 1 {
            change = gather_edges(func, inside, header);
        }
    }
    change
}

/// Sends the edges from these blocks to a target through one new block.
fn gather_edges(func: &mut Function, sources: &[Block], target: Block) -> Change {
    let middle = func.add_block();
    for param in func[target].params.clone() {
        let copy = func.values.push(func[param]);
        func[middle].params.push(copy);
    }
    func[middle].terminator = Terminator::Jump(edge(target, &func[middle].params));
    func[middle].end = func[sources[0]].end;
    for same in sources.chunk_by(|one, other| one == other) {
        let edges = func[same[0]].terminator.edges_mut().iter_mut();
        edges.filter(|edge| edge.block == target).for_each(|edge| edge.block = middle);
    }
    Change::Graph
}

#[derive(Clone, Copy)]
pub struct Shape {
    id: Loop,
    preheader: Block,
    header: Block,
    latch: Block,
    /// The index of the edge back among the latch's edges.
    back: usize,
}

impl Shape {
    /// The loops that have the shape, inner ones first.
    fn all(func: &Function, flow: &Flow) -> Vec<Shape> {
        let shape = |id| {
            let header = flow.loops().header(id);
            let &[preheader, latch] = flow.cfg.predecessors(header) else { return None };
            let back = flow.cfg.successors(latch).iter().position(|&to| to == header)?;
            matches!(func[preheader].terminator, Terminator::Jump(_)).then_some(Shape {
                id,
                preheader,
                header,
                latch,
                back,
            })
        };
        flow.loops().iter().filter_map(shape).collect()
    }

    fn is_invariant(&self, flow: &Flow, homes: &Homes, value: Value) -> bool {
        homes[value].expand().is_none_or(|home| !flow.loops().contains(self.id, home))
    }

    /// The blocks that are in no inner loop. Inner loops are stepped over, not walked.
    fn own_blocks(&self, flow: &Flow) -> Vec<Block> {
        let loops = flow.loops();
        let (mut own, mut rest) = (vec![self.header], &loops.blocks(self.id)[1..]);
        while let Some(&block) = rest.first() {
            let inner = loops.headed_by(block).map(|inner| loops.blocks(inner).len());
            own.extend(inner.is_none().then_some(block));
            rest = &rest[inner.unwrap_or(1)..];
        }
        own
    }

    /// The instructions that run whenever the loop is entered: those on every path, before any exit, inner loop or
    /// call, since those might not come back.
    fn certain_insts(&self, func: &Function, flow: &Flow) -> FxHashSet<Value> {
        let (loops, mut certain) = (flow.loops(), FxHashSet::default());
        for &block in loops.blocks(self.id).iter().take_while(|&&block| loops.innermost(block) == Some(self.id)) {
            for &inst in &func[block].insts {
                if matches!(func[inst].op, Op::Call(_) | Op::Syscall(_)) {
                    return certain;
                }
                certain.extend(flow.dominators.dominates(block, self.latch).then_some(inst));
            }
            if flow.cfg.successors(block).iter().any(|&to| !loops.contains(self.id, to)) {
                break;
            }
        }
        certain
    }
}
