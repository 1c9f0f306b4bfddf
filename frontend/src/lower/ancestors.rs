//! Searches up the dominator tree in logarithmic time, with skew-binary jump pointers.

use cranelift_entity::SecondaryMap;
use nova_ir::Block;
use nova_ir::graph::Dominators;

pub struct Ancestors(SecondaryMap<Block, Node>);

/// The entry is its own parent.
#[derive(Clone, Copy)]
struct Node {
    parent: Block,
    /// An ancestor that is one less than a power of two levels up.
    far: Block,
    depth: u32,
    rank: u32,
}

impl Ancestors {
    pub fn new(dominators: &Dominators, blocks: usize) -> Self {
        let entry = dominators.preorder()[0];
        let mut nodes = SecondaryMap::with_default(Node { parent: entry, far: entry, depth: 0, rank: u32::MAX });
        nodes.resize(blocks);
        for (rank, &block) in (0..).zip(dominators.preorder()) {
            nodes[block].rank = rank;
            let Some(parent) = dominators.parent(block) else { continue };
            let (near, middle) = (nodes[parent], nodes[nodes[parent].far]);
            let joins_two = near.depth - middle.depth == middle.depth - nodes[middle.far].depth;
            nodes[block] =
                Node { parent, far: if joins_two { middle.far } else { parent }, depth: near.depth + 1, rank };
        }
        Self(nodes)
    }

    /// A block's place in preorder, where those that it dominates follow it at once. Unreachable blocks come last.
    pub fn rank(&self, block: Block) -> u32 {
        self.0[block].rank
    }

    /// Climbs from `block` for as long as `holds` does, which must fail for every ancestor of one where it fails.
    pub fn highest(&self, mut block: Block, holds: impl Fn(Block) -> bool) -> Block {
        loop {
            let Node { parent, far, .. } = self.0[block];
            if parent == block || !holds(parent) {
                return block;
            }
            block = if holds(far) { far } else { parent };
        }
    }
}
