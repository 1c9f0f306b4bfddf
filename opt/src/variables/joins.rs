//! Finds the blocks in which the definitions of a variable meet, for one variable after another.

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;
use nova_ir::graph::Lists;
use nova_ir::{Block, Value, table};

use crate::analysis::flow::Flow;

/// Among tangled jumps nearly every block is on a variable's frontier. Beyond this many for each definition, the
/// parameters go where the variable is live instead.
const MOST_JOINS_PER_DEFINITION: usize = 24;

/// A variable and a block.
pub type Mention = (Value, Block);

pub struct Joins<'a> {
    flow: &'a Flow,
    frontiers: Lists<Block, Block>,
    pub found: Vec<Mention>,
    /// For each block, the last search that came to it.
    visited: SecondaryMap<Block, u32>,
    search: u32,
    pending: Vec<Block>,
}

impl<'a> Joins<'a> {
    pub fn new(flow: &'a Flow) -> Joins<'a> {
        let (frontiers, visited) = (dominance_frontiers(flow), table(flow.cfg.block_count()));
        Joins { flow, frontiers, found: Vec::new(), visited, search: 0, pending: Vec::new() }
    }

    /// Takes the blocks that define one variable, in reverse postorder, and those that use it before they do.
    pub fn add(&mut self, definitions: &[Mention], uses: &[Mention]) {
        if definitions.len() > 1 && !self.add_frontier(definitions) {
            self.add_live(definitions, uses);
        }
    }

    fn start(&mut self, mentions: &[Mention]) {
        self.search += 1;
        self.pending.clear();
        self.pending.extend(mentions.iter().map(|&(_, block)| block));
    }

    /// Adds the iterated dominance frontier of the definitions, and says whether that was short enough to do so.
    fn add_frontier(&mut self, definitions: &[Mention]) -> bool {
        let (dominators, (variable, first), before) = (&self.flow.dominators, definitions[0], self.found.len());
        self.start(definitions);
        // The variable is dead on entry to any block that this one does not strictly dominate.
        let top = self.pending.iter().fold(first, |top, &block| dominators.common(top, block));
        while let Some(block) = self.pending.pop() {
            for &join in &self.frontiers[block] {
                if self.visited[join] != self.search && join != top && dominators.dominates(top, join) {
                    self.visited[join] = self.search;
                    self.found.push((variable, join));
                    self.pending.push(join);
                }
                if self.found.len() - before > MOST_JOINS_PER_DEFINITION * definitions.len() {
                    self.found.truncate(before);
                    return false;
                }
            }
        }
        true
    }

    /// Adds every join at which the variable is live.
    fn add_live(&mut self, definitions: &[Mention], uses: &[Mention]) {
        let cfg = &self.flow.cfg;
        let defines =
            |block| definitions.binary_search_by_key(&cfg.position(block), |&(_, it)| cfg.position(it)).is_ok();
        self.start(uses);
        while let Some(block) = self.pending.pop() {
            if std::mem::replace(&mut self.visited[block], self.search) != self.search {
                self.found.extend((cfg.predecessors(block).len() > 1).then_some((uses[0].0, block)));
                self.pending.extend(cfg.predecessors(block).iter().filter(|&&from| !defines(from)));
            }
        }
    }
}

fn dominance_frontiers(flow: &Flow) -> Lists<Block, Block> {
    let mut pairs = Vec::new();
    let mut latest: SecondaryMap<Block, PackedOption<Block>> = SecondaryMap::new();
    for &join in flow.cfg.order() {
        for &from in flow.cfg.predecessors(join) {
            let mut runner = Some(from);
            while let Some(block) = runner.filter(|_| runner != flow.dominators.parent(join))
                && latest[block] != join.into()
            {
                latest[block] = join.into();
                pairs.push((block, join));
                runner = flow.dominators.parent(block);
            }
        }
    }
    Lists::from_pairs(flow.cfg.block_count(), pairs.iter().copied())
}
