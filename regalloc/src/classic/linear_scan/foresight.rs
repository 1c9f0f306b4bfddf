//! What the scan asks about the rest of an interval. Each answer looks only so far ahead, which keeps the scan linear.

use std::ops::RangeInclusive;

use cranelift_entity::SecondaryMap;
use nova_ir::Block;
use nova_ir::graph::Loop;
use nova_mips::mir::{InstId, VReg};
use nova_mips::{PReg, RegSet};
use smallvec::SmallVec;

use crate::classic::working_copy::WorkingCopy;
use crate::shared::points::{Interval, Point};

/// How many intervals, conflicts or enclosing loops are looked at.
const HORIZON: usize = 12;
/// Leaving a loop counts as this many instructions.
const LOOP_EXIT: f32 = 100_000.0;

/// An instruction that takes registers while a value is live.
pub struct Conflict {
    pub taken: RegSet,
    pub frequency: f32,
    /// Whether it is in the current loop, and runs more often than that is entered.
    pub is_in_loop: bool,
}

pub struct Foresight<'a> {
    copy: &'a WorkingCopy<'a>,
    /// How often each loop is entered.
    entries: SecondaryMap<Loop, f32>,
}

impl<'a> Foresight<'a> {
    pub fn new(copy: &'a WorkingCopy<'a>) -> Foresight<'a> {
        let (problem, mut entries) = (copy.problem, SecondaryMap::new());
        for this in problem.loops.iter() {
            let predecessors = problem.cfg.predecessors(problem.loops.header(this)).iter();
            let outside = predecessors.filter(|&&from| !problem.loops.contains(this, from));
            entries[this] = outside.map(|&from| problem.frequency(from)).sum();
        }
        Foresight { copy, entries }
    }

    /// The loops around a block, from the inside out.
    fn loops_around(&self, block: Block) -> impl Iterator<Item = Loop> {
        let loops = &self.copy.problem.loops;
        std::iter::successors(loops.innermost(block), |&this| loops.parent(this)).take(HORIZON)
    }

    fn extent(&self, this: Loop) -> RangeInclusive<InstId> {
        let (problem, blocks) = (self.copy.problem, self.copy.problem.loops.blocks(this));
        problem.first_inst(blocks[0])..=problem.terminator(blocks[blocks.len() - 1])
    }

    /// The last reference before an instruction, and the first from it on.
    fn references_around(&self, value: VReg, inst: InstId) -> (Option<InstId>, Option<InstId>) {
        let references = &self.copy.references[value];
        let (before, after) = references.split_at(references.partition_point(|reference| reference.inst < inst));
        (before.last().map(|reference| reference.inst), after.first().map(|reference| reference.inst))
    }

    fn is_referenced(&self, value: VReg, this: Loop) -> bool {
        let extent = self.extent(this);
        self.references_around(value, *extent.start()).1.is_some_and(|next| extent.contains(&next))
    }

    /// Whether the block is in a loop that never mentions the value.
    pub fn is_idle(&self, value: VReg, block: Block) -> bool {
        self.copy.problem.loops.innermost(block).is_some_and(|this| !self.is_referenced(value, this))
    }

    /// How far off a value's next use is. One that seldom runs, or finds the value cheap to make again, counts as further.
    pub fn distance(&self, value: VReg, point: Point) -> f32 {
        let (copy, problem, inst) = (self.copy, self.copy.problem, point.inst());
        let first = if point == Point::writing(inst) { problem.after(inst) } else { inst };
        let (previous, next) = self.references_around(value, first);
        let gap = |from: InstId, to: InstId| (to.as_u32() - from.as_u32()) as f32;
        let (mut exits, mut found) = (0.0, next.map(|next| (next, gap(inst, next))));
        for this in self.loops_around(problem.block_of(inst)) {
            let extent = self.extent(this);
            if next.is_some_and(|next| extent.contains(&next)) {
                break;
            }
            let is_invariant = problem.def_block(value).is_some_and(|home| !problem.loops.contains(this, home));
            if let Some(previous) = previous.filter(|previous| is_invariant && extent.contains(previous)) {
                found = Some((previous, gap(inst, *extent.end()) + gap(*extent.start(), previous)));
                break;
            }
            exits += LOOP_EXIT;
        }
        let Some((user, distance)) = found else { return f32::INFINITY };
        let rarity = (copy.frequency_at(inst) / copy.frequency_at(user)).max(1.0);
        (exits + distance) * rarity * 2.0 / (copy.fetch_cost(value) + copy.store_cost(value))
    }

    /// The next instructions that take registers from a value.
    pub fn conflicts(&self, value: VReg, point: Point) -> SmallVec<[Conflict; HORIZON]> {
        let (copy, problem) = (self.copy, self.copy.problem);
        let current = problem.loops.innermost(problem.block_of(point.inst()));
        let ahead = copy.intervals_from(value, point).iter().take(HORIZON);
        let conflicts =
            ahead.flat_map(|it| copy.conflicts(value, Interval { start: it.start.max(point), end: it.end }));
        let describe = |(inst, taken)| {
            let (block, frequency) = (problem.block_of(inst), copy.frequency_at(inst));
            let is_hot = |this| problem.loops.contains(this, block) && frequency > self.entries[this];
            Conflict { taken, frequency, is_in_loop: current.is_some_and(is_hot) }
        };
        conflicts.take(HORIZON).map(describe).collect()
    }

    pub fn is_taken_in_loop(&self, value: VReg, point: Point, register: PReg) -> bool {
        self.conflicts(value, point).iter().any(|conflict| conflict.is_in_loop && conflict.taken.contains(register))
    }

    /// Where a value that must be out of its register by a point should leave it. That is never before its last reference.
    pub fn best_split(&self, value: VReg, point: Point) -> Point {
        let (copy, problem) = (self.copy, self.copy.problem);
        let block = problem.block_of(point.inst());
        let last = self.references_around(value, problem.after(point.inst())).0;
        let is_unused_since = |start: Block| last.is_none_or(|last| last < problem.first_inst(start));
        let mut split = if is_unused_since(block) { copy.block_start(block) } else { point };
        for this in self.loops_around(block) {
            // If the loop does use it, each iteration must now load it, which a rare path is not worth.
            let header = problem.loops.header(this);
            let price =
                if self.is_referenced(value, this) { problem.frequency(header) / 2.0 } else { self.entries[this] };
            if !is_unused_since(header) || problem.frequency(block) < price {
                break;
            }
            split = copy.block_start(header);
        }
        split
    }
}
