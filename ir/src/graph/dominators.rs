//! The dominator tree (Cooper, Harvey and Kennedy, 2001), with constant-time queries.

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;

use super::Cfg;
use crate::{Block, table};

#[derive(Clone, Debug)]
pub struct Dominators {
    nodes: SecondaryMap<Block, Node>,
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
        let mut nodes: SecondaryMap<Block, Node> = table(cfg.block_count());
        let tree_edges = || (1..order.len()).map(|index| (order[parents[index] as usize], order[index]));
        // Later children are placed first, so at first each is counted from the end of its parent's subtree.
        for (parent, block) in tree_edges().rev() {
            let size = nodes[block].size + 1;
            nodes[parent].size += size;
            nodes[block] = Node { parent: parent.into(), first: nodes[parent].size, size };
        }
        nodes[order[0]].size += 1;
        let mut preorder = vec![order[0]; order.len()];
        for (parent, block) in tree_edges() {
            nodes[block].first = nodes[parent].first + nodes[parent].size - nodes[block].first;
            preorder[nodes[block].first as usize] = block;
        }
        Dominators { nodes, preorder }
    }

    /// The immediate dominator; the entry has none.
    #[inline]
    pub fn parent(&self, block: Block) -> Option<Block> {
        self.nodes[block].parent.expand()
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
    let mut parents = vec![UNKNOWN; cfg.order().len()];
    parents[0] = 0;
    let is_reentered = |&index: &usize| {
        cfg.predecessors(cfg.order()[index]).last().is_some_and(|&from| cfg.position(from) as usize >= index)
    };
    loop {
        for index in 1..parents.len() {
            parents[index] = meeting_point(cfg, &parents, index);
        }
        // Any other block has just been worked out from all its predecessors. One sweep does for a reducible graph.
        if (1..parents.len()).filter(is_reentered).all(|index| meeting_point(cfg, &parents, index) == parents[index]) {
            return parents;
        }
    }
}

const UNKNOWN: u32 = u32::MAX;

/// The nearest common ancestor, in the tree so far, of a block's predecessors.
#[inline]
fn meeting_point(cfg: &Cfg, parents: &[u32], index: usize) -> u32 {
    // Latest first: the running result then only climbs, which keeps a long `else if` chain linear.
    let positions = cfg.predecessors(cfg.order()[index]).iter().rev().map(|&from| cfg.position(from));
    let known = positions.filter(|&from| parents[from as usize] != UNKNOWN);
    let common = known.reduce(|mut one, mut other| {
        while one != other {
            if one > other { one = parents[one as usize] } else { other = parents[other as usize] }
        }
        one
    });
    common.expect("a block comes after one of its predecessors")
}
