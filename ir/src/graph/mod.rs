//! Control-flow analyses, written once for SSA and for machine IR.
//!
//! Each is a snapshot of the reachable blocks, and none recurses, so that a graph may be of any depth.

mod components;
mod dominators;
mod frequency;
mod lists;
mod loops;

pub use components::strongly_connected_components;
use cranelift_entity::{EntityRef, SecondaryMap};
pub use dominators::Dominators;
pub use frequency::Frequencies;
pub use lists::Lists;
pub use loops::{Loop, Loops};

use crate::Block;

/// Blocks numbered from 0, which is the entry.
pub trait Graph {
    fn block_count(&self) -> usize;

    /// One block for each edge.
    fn successors(&self, block: Block) -> impl DoubleEndedIterator<Item = Block>;
}

impl Graph for Lists<Block, Block> {
    fn block_count(&self) -> usize {
        self.len()
    }

    fn successors(&self, block: Block) -> impl DoubleEndedIterator<Item = Block> {
        self[block].iter().copied()
    }
}

/// The reachable blocks, each before its successors except along a cycle, and a first successor before a second.
pub fn reverse_postorder(graph: &impl Graph) -> Vec<Block> {
    let entry = Block::new(0);
    let mut seen = vec![false; graph.block_count()];
    let mut order = Vec::with_capacity(graph.block_count());
    let mut path = Vec::with_capacity(graph.block_count().min(256));
    path.push((entry, graph.successors(entry)));
    seen[0] = true;
    while let Some((block, successors)) = path.last_mut() {
        match successors.rfind(|next| !seen[next.index()]) {
            Some(next) => {
                seen[next.index()] = true;
                path.push((next, graph.successors(next)));
            }
            None => {
                order.push(*block);
                path.pop();
            }
        }
    }
    order.reverse();
    order
}

/// The edges of a graph in both directions, and its reverse postorder.
#[derive(Clone, Debug)]
pub struct Cfg {
    order: Vec<Block>,
    position: SecondaryMap<Block, u32>,
    successors: Lists<Block, Block>,
    predecessors: Lists<Block, Block>,
}

const UNREACHABLE: u32 = u32::MAX;

impl Cfg {
    pub fn new(graph: &impl Graph) -> Cfg {
        let count = graph.block_count();
        let mut successors = Lists::with_capacity(count, 2 * count);
        (0..count).for_each(|index| successors.push(graph.successors(Block::new(index))));
        // The search jumps about, which costs less in these lists than in the blocks themselves.
        let order = reverse_postorder(&successors);
        let mut position = SecondaryMap::with_default(UNREACHABLE);
        position.resize(count);
        (0..).zip(&order).for_each(|(index, &block)| position[block] = index);
        let reversed = order.iter().flat_map(|&from| successors[from].iter().map(move |&to| (to, from)));
        let predecessors = Lists::from_pairs(count, reversed);
        Cfg { order, position, successors, predecessors }
    }

    /// The reachable blocks in reverse postorder.
    pub fn order(&self) -> &[Block] {
        &self.order
    }

    /// A block's index in [`Cfg::order`].
    #[inline]
    pub fn position(&self, block: Block) -> u32 {
        self.position[block]
    }

    #[inline]
    pub fn is_reachable(&self, block: Block) -> bool {
        self.position[block] != UNREACHABLE
    }

    /// One entry for each edge, in the terminator's order. An unreachable block keeps its own.
    #[inline]
    pub fn successors(&self, block: Block) -> &[Block] {
        &self.successors[block]
    }

    /// One entry for each edge from a reachable block, in reverse postorder.
    #[inline]
    pub fn predecessors(&self, block: Block) -> &[Block] {
        &self.predecessors[block]
    }

    /// Counts unreachable blocks too.
    pub fn block_count(&self) -> usize {
        self.successors.len()
    }
}

#[cfg(test)]
mod tests;
