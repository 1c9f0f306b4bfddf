//! The dominator tree (the Semi-NCA algorithm of Georgiadis, 2005), with constant-time queries.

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
        let parents = Search::new(cfg).into_dominators();
        let mut nodes: SecondaryMap<Block, Node> = table(cfg.block_count());
        let tree_edges = || order[1..].iter().map(|&block| (parents.parent_of(block), block));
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

/// A depth-first search. Its vertices are numbered from 1 in preorder, so 0 is none.
struct Search<'a> {
    cfg: &'a Cfg,
    numbers: SecondaryMap<Block, u32>,
    vertices: Vec<Vertex>,
}

#[derive(Clone, Copy)]
struct Vertex {
    block: Block,
    /// In the search, and at the end in the dominator tree.
    parent: u32,
    semidominator: u32,
    /// A shortcut up the search tree, and the least semidominator on the way from here to just below it.
    ancestor: u32,
    least: u32,
}

impl<'a> Search<'a> {
    fn new(cfg: &'a Cfg) -> Search<'a> {
        let vertex = |block, parent, own| Vertex { block, parent, semidominator: own, ancestor: parent, least: own };
        let mut search =
            Search { cfg, numbers: table(cfg.block_count()), vertices: Vec::with_capacity(cfg.order().len() + 1) };
        search.vertices.push(vertex(cfg.order()[0], 0, 0));
        let mut pending = Vec::with_capacity(16);
        pending.push((cfg.order()[0], 0));
        while let Some((block, parent)) = pending.pop() {
            if search.numbers[block] == 0 {
                let number = search.vertices.len() as u32;
                search.numbers[block] = number;
                search.vertices.push(vertex(block, parent, number));
                cfg.successors(block).iter().for_each(|&next| pending.push((next, number)));
            }
        }
        search
    }

    fn into_dominators(mut self) -> Self {
        let mut path = Vec::new();
        for number in (2..self.vertices.len()).rev() {
            let predecessors = self.cfg.predecessors(self.vertices[number].block).iter();
            let least = predecessors.map(|&from| self.least_above(self.numbers[from], number as u32, &mut path)).min();
            let vertex = &mut self.vertices[number];
            vertex.semidominator = least.expect("only the entry has no predecessor");
            vertex.least = vertex.semidominator;
        }
        for number in 2..self.vertices.len() {
            let Vertex { mut parent, semidominator, .. } = self.vertices[number];
            while parent > semidominator {
                parent = self.vertices[parent as usize].parent;
            }
            self.vertices[number].parent = parent;
        }
        self
    }

    /// The least semidominator of a vertex and those of its ancestors that come after `limit`. It shortens the way there.
    #[inline]
    fn least_above(&mut self, number: u32, limit: u32, path: &mut Vec<usize>) -> u32 {
        let mut top = number as usize;
        while self.vertices[top].ancestor > limit {
            path.push(top);
            top = self.vertices[top].ancestor as usize;
        }
        while let Some(below) = path.pop() {
            let Vertex { ancestor, least, .. } = self.vertices[top];
            let vertex = &mut self.vertices[below];
            (vertex.ancestor, vertex.least, top) = (ancestor, least.min(vertex.least), below);
        }
        self.vertices[number as usize].least
    }

    fn parent_of(&self, block: Block) -> Block {
        self.vertices[self.vertices[self.numbers[block] as usize].parent as usize].block
    }
}
