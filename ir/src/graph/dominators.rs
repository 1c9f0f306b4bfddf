//! The dominator tree (Cooper, Harvey and Kennedy, 2001), with constant-time queries.

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, SecondaryMap};

use super::{Cfg, Lists};
use crate::Block;

#[derive(Clone, Debug)]
pub struct Dominators {
    nodes: SecondaryMap<Block, Node>,
    children: Lists<Block, Block>,
    preorder: Vec<Block>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Node {
    parent: PackedOption<Block>,
    /// The subtree is `preorder[first..first + size]`.
    first: u32,
    size: u32,
}

impl Dominators {
    pub fn new(cfg: &Cfg) -> Dominators {
        let order = cfg.order();
        let parents = immediate_dominators(cfg);
        let mut nodes: SecondaryMap<Block, Node> = SecondaryMap::new();
        nodes.resize(cfg.block_count());
        let tree_edges = || (1..order.len()).map(|index| (order[parents[index] as usize], order[index]));
        order.iter().for_each(|&block| nodes[block].size = 1);
        for (parent, block) in tree_edges().rev() {
            nodes[block].parent = parent.into();
            nodes[parent].size += nodes[block].size;
        }
        let mut preorder = vec![order[0]; order.len()];
        let mut placed = vec![1u32; cfg.block_count()];
        for (parent, block) in tree_edges() {
            nodes[block].first = nodes[parent].first + placed[parent.index()];
            placed[parent.index()] += nodes[block].size;
            preorder[nodes[block].first as usize] = block;
        }
        Dominators { nodes, children: Lists::from_pairs(cfg.block_count(), tree_edges()), preorder }
    }

    /// The immediate dominator; the entry has none.
    #[inline]
    pub fn parent(&self, block: Block) -> Option<Block> {
        self.nodes[block].parent.expand()
    }

    /// In reverse postorder.
    pub fn children(&self, block: Block) -> &[Block] {
        &self.children[block]
    }

    /// The reachable blocks, each followed at once by those that it dominates.
    pub fn preorder(&self) -> &[Block] {
        &self.preorder
    }

    /// A reachable block dominates itself.
    #[inline]
    pub fn dominates(&self, above: Block, below: Block) -> bool {
        let (above, below) = (self.nodes[above], self.nodes[below]);
        below.size != 0 && below.first.wrapping_sub(above.first) < above.size
    }

    /// The nearest block that dominates both. It climbs from the first, so pass an accumulated result there.
    pub fn common(&self, mut one: Block, other: Block) -> Block {
        while !self.dominates(one, other) {
            one = self.parent(one).expect("the entry dominates every reachable block");
        }
        one
    }
}

/// Indexed by, and holding, positions in reverse postorder.
fn immediate_dominators(cfg: &Cfg) -> Vec<u32> {
    const UNKNOWN: u32 = u32::MAX;
    let mut parents = vec![UNKNOWN; cfg.order().len()];
    parents[0] = 0;
    loop {
        let mut changed = false;
        for (index, &block) in cfg.order().iter().enumerate().skip(1) {
            // Latest first: the running result then only climbs, which keeps a long `else if` chain linear.
            let positions = cfg.predecessors(block).iter().rev().map(|&from| cfg.position(from));
            let known = positions.filter(|&from| parents[from as usize] != UNKNOWN);
            let parent = known.reduce(|mut one, mut other| {
                while one != other {
                    let later = if one > other { &mut one } else { &mut other };
                    *later = parents[*later as usize];
                }
                one
            });
            let parent = parent.expect("a block comes after one of its predecessors");
            changed |= std::mem::replace(&mut parents[index], parent) != parent;
        }
        if !changed {
            return parents;
        }
    }
}
