//! Gives values their slots, and places the stores.
//!
//! A value never changes, so one store serves every eviction that it dominates. The stores go to the set of blocks that
//! covers the evictions and runs least often, as early in each as possible, since a store ends a register's life. For
//! a callee-saved register this is shrink-wrapping.

use cranelift_entity::{EntitySet, SecondaryMap};
use nova_ir::{Block, table};
use nova_mips::mir::{InstId, VReg};

use super::grid::{Cell, Grid, Handover, branch_before};
use super::residence::Residence;
use crate::shared::{DisjointLives, LiveRanges, Liveness};
use crate::{Action, Event, Problem, Source, SpillSlot, Trace};

/// When a value is stored.
#[derive(Clone, Copy)]
pub(super) enum Moment {
    Entry(Cell),
    /// On an edge, from where the value is at the end of the edge's source.
    Exit(Cell),
    Definition(InstId),
}

impl Moment {
    /// The first in a block that the value is defined in or live into.
    fn first_in(problem: &Problem, grid: &Grid, block: Block, value: VReg) -> Moment {
        let is_home = |block| problem.def_block(value) == Some(block);
        let cell = |block| if is_home(block) { grid.home(value) } else { grid.live_cell(block, value) };
        match (branch_before(problem, block), problem.def_inst(value)) {
            (Some(branch), _) => Moment::Exit(cell(branch)),
            (None, Some(inst)) if is_home(block) => Moment::Definition(inst),
            (None, _) => Moment::Entry(cell(block)),
        }
    }

    fn has_register(self, residence: &Residence) -> bool {
        match self {
            Moment::Entry(cell) => residence.is_held_at_entry(cell),
            Moment::Exit(cell) => residence.is_held_at_exit(cell),
            Moment::Definition(_) => true,
        }
    }
}

#[derive(Default)]
pub(super) struct Memory {
    /// Each with the instruction that it goes before.
    pub stores: Vec<(InstId, VReg, Moment)>,
    /// The value whose slot each has, if it shares one.
    leaders: SecondaryMap<VReg, Option<VReg>>,
}

impl Memory {
    pub fn slot(&self, value: VReg) -> SpillSlot {
        SpillSlot::of(self.leaders[value].unwrap_or(value))
    }

    /// Where to get a value that is in no register.
    pub fn source(&self, problem: &Problem, value: VReg) -> Source {
        if problem.remat_cost(value).is_some() { Source::Remat } else { self.slot(value).into() }
    }
}

pub(super) fn place(problem: &Problem, grid: &Grid, residence: &mut Residence, trace: &mut Trace) -> Memory {
    let mut memory = Memory::default();
    if !residence.memory_handovers.is_empty() {
        share_with_parameters(problem, grid, residence, &mut memory);
    }
    let mut evictions = std::mem::take(&mut residence.evictions);
    evictions.sort_unstable();
    let blocks = if evictions.is_empty() { 0 } else { problem.cfg.block_count() };
    let mut cut = Cut { problem, grid, nodes: table(blocks), path: Vec::new() };
    for of_one_value in evictions.chunk_by(|a, b| a.0 == b.0) {
        let value = of_one_value[0].0;
        for block in cut.cheapest(residence, value, of_one_value.iter().map(|&(_, block)| block)) {
            let moment = Moment::first_in(problem, grid, block, value);
            let mut before = problem.first_inst(block);
            match moment {
                Moment::Entry(cell) => residence.strips[cell.strip()].entry.needed |= cell.bit(),
                Moment::Exit(cell) => _ = residence.need_exits(cell.strip(), cell.bit()),
                Moment::Definition(inst) => before = problem.after(inst),
            }
            memory.stores.push((before, value, moment));
            trace.record(|| Event::new(Action::Spill, value, "no colder place comes before its evictions").at(before));
        }
    }
    memory
}

/// Gives a parameter that starts in memory the slot of its arguments, hottest first, where their lives do not overlap.
fn share_with_parameters(problem: &Problem, grid: &Grid, residence: &mut Residence, memory: &mut Memory) {
    let mut handovers = residence.memory_handovers.clone();
    handovers.sort_by(|a, b| problem.frequency(b.0).total_cmp(&problem.frequency(a.0)));
    let values = |handover: Handover| [grid.values[handover.arg], grid.values[handover.param]];
    let mut involved = EntitySet::new();
    involved.extend(handovers.iter().flat_map(|&(_, handover)| values(handover)));
    let is_involved = |value| involved.contains(value);
    let ranges = LiveRanges::new(problem, &Liveness::of(problem, is_involved), is_involved);
    let life = |value| ranges.spans[value].iter().map(|span| (span.start, span.end));
    let mut sets = DisjointLives::new(problem.vreg_count());
    for pair in handovers.iter().map(|&(_, it)| values(it)).filter(|&[arg, _]| problem.remat_cost(arg).is_none()) {
        let roots = pair.map(|value| sets.root(value));
        if roots[0] != roots[1] {
            sets.join(roots, life);
        }
    }
    involved.iter().for_each(|value| memory.leaders[value] = Some(sets.root(value)));
    for (from, handover) in handovers {
        let ([arg, param], cell) = (values(handover), handover.arg);
        if memory.slot(arg) == memory.slot(param) {
            residence.evictions.extend(residence.is_dirty_at_exit(cell).then_some((arg, from)));
        } else if residence.is_held_at_exit(cell) {
            residence.need_exits(cell.strip(), cell.bit());
        }
    }
}

#[derive(Clone, Copy, Default)]
struct Node {
    is_on_path: bool,
    /// The cost of covering the evictions that the block dominates without a store of its own.
    below: f32,
    stores: bool,
    is_covered: bool,
}

/// Works on the part of the dominator tree between one value's definition and its evictions.
struct Cut<'a> {
    problem: &'a Problem<'a>,
    grid: &'a Grid,
    nodes: SecondaryMap<Block, Node>,
    path: Vec<Block>,
}

impl Cut<'_> {
    fn cheapest(&mut self, residence: &Residence, value: VReg, evictions: impl Iterator<Item = Block>) -> Vec<Block> {
        let problem = self.problem;
        let home = problem.def_block(value);
        let parent = |block| problem.dominators.parent(block).filter(|_| Some(block) != home);
        for eviction in evictions {
            let mut next = Some(eviction);
            while let Some(block) = next.filter(|&block| !self.nodes[block].is_on_path) {
                self.nodes[block].is_on_path = true;
                self.path.push(block);
                next = parent(block);
            }
            self.nodes[eviction].below = f32::INFINITY;
        }
        self.path.sort_unstable_by_key(|&block| problem.cfg.position(block));
        for &block in self.path.iter().rev() {
            let (here, below) = (problem.frequency(block), self.nodes[block].below);
            // On a tie the higher block wins: one store is smaller than several, and frees the register sooner.
            let stores =
                here <= 1.01 * below && Moment::first_in(problem, self.grid, block, value).has_register(residence);
            self.nodes[block].stores = stores;
            parent(block).into_iter().for_each(|parent| self.nodes[parent].below += if stores { here } else { below });
        }
        let mut chosen = Vec::new();
        for &block in &self.path {
            let from_above = parent(block).is_some_and(|parent| self.nodes[parent].is_covered);
            chosen.extend((self.nodes[block].stores && !from_above).then_some(block));
            self.nodes[block].is_covered = from_above || self.nodes[block].stores;
        }
        self.path.drain(..).for_each(|block| self.nodes[block] = Node::default());
        chosen
    }
}
