//! Which register an interval gets: a free one, by its hints and by how long it stays free, or else another's.

use nova_mips::mir::{InstId, VReg};
use nova_mips::{PReg, RegSet};

use super::Scan;
use super::foresight::Conflict;
use crate::classic::prefer;
use crate::classic::working_copy::Partner;
use crate::shared::points::Point;

impl Scan<'_> {
    /// Takes one of the allowed registers, whatever it holds.
    pub(super) fn allocate(&mut self, value: VReg, point: Point, allowed: RegSet) -> PReg {
        if !self.try_allocate(value, point, allowed) {
            let allowed = allowed & self.copy.problem.bank(value).registers();
            let (register, _) = self.furthest(allowed, point).expect("the problem has room");
            self.take_over(register, value, point, "no register is free, and its next use is furthest away");
        }
        self.register_of[value].expect("it has just been assigned")
    }

    /// Takes a free register if there is one, or one from a value that the current loop never uses.
    pub(super) fn try_allocate(&mut self, value: VReg, point: Point, allowed: RegSet) -> bool {
        let problem = self.copy.problem;
        let (allowed, block) = (allowed & problem.bank(value).registers(), problem.block_of(point.inst()));
        let (free, conflicts) = (allowed - self.active, self.foresight.conflicts(value, point));
        let lasts = longest_free(free, &conflicts).1;
        let is_lost_in_loop = conflicts.get(lasts).is_some_and(|conflict| conflict.is_in_loop);
        if (free.is_empty() || is_lost_in_loop) && !self.foresight.is_idle(value, block) {
            let idle = (allowed - free).iter().filter(|&it| self.foresight.is_idle(self.holder(it), block));
            let (idle, idle_lasts) = longest_free(idle.collect(), &conflicts);
            if let Some((register, _)) = self.furthest(idle, point).filter(|_| free.is_empty() || idle_lasts > lasts) {
                self.take_over(register, value, point, "the loop never uses it, and needs its register");
                return true;
            }
        }
        let choice = self.choose_free(value, point, free, &conflicts);
        choice.map(|(register, reason)| self.assign(value, point, register, reason)).is_some()
    }

    fn take_over(&mut self, register: PReg, value: VReg, point: Point, reason: &'static str) {
        self.evict(register, point, Some(value), reason);
        self.assign(value, point, register, "that register has just been freed for it");
    }

    fn choose_free(
        &self,
        value: VReg,
        point: Point,
        free: RegSet,
        conflicts: &[Conflict],
    ) -> Option<(PReg, &'static str)> {
        let (problem, longest) = (self.copy.problem, longest_free(free, conflicts).0);
        // A hint is worth a later split if the copy that it saves runs more often.
        let is_worth_it = |&(register, frequency): &(PReg, f32)| {
            let lost = conflicts.iter().filter(|conflict| conflict.taken.contains(register));
            longest.contains(register)
                || (free.contains(register) && lost.map(|it| it.frequency).sum::<f32>() < frequency)
        };
        if let Some((register, _)) = self.hints(value).find(is_worth_it) {
            return Some((register, "that saves a copy"));
        }
        let current = problem.loops.innermost(problem.block_of(point.inst()));
        let unwanted = current.map_or(longest, |this| prefer(longest, longest - self.at_headers[this]));
        Some((problem.registers.first_of(problem.bank(value), unwanted)?, "that register stays free longest"))
    }

    /// The registers at the other ends of a value's copies, with how often those run, and then that of its web.
    fn hints(&self, value: VReg) -> impl Iterator<Item = (PReg, f32)> {
        let hinted = self.copy.hottest_affinities(value).filter_map(|affinity| {
            let register = match affinity.partner {
                Partner::Register(register) => register,
                Partner::Value(other) => self.register_for_copy(other, affinity.at)?,
            };
            Some((register, affinity.frequency))
        });
        hinted.chain(self.latest[self.copy.webs.of(value)].map(|register| (register, 0.0)))
    }

    /// Where a value is, as far as is known, for a copy at an instruction. A jump fills a parameter's first register.
    fn register_for_copy(&self, value: VReg, at: InstId) -> Option<PReg> {
        let problem = self.copy.problem;
        let target = problem.jump_target(problem.block_of(at));
        let filled = target.filter(|_| problem.def_inst(value).is_none() && problem.def_block(value) == target);
        self.placement.register_at(value, filled.map_or(Point::arriving(at), |block| self.copy.block_start(block)))
    }

    /// The active register whose value is needed last, and how far off that is.
    pub(super) fn furthest(&self, registers: RegSet, point: Point) -> Option<(PReg, f32)> {
        let held = (registers & self.active).iter();
        let distances = held.map(|register| (register, self.foresight.distance(self.holder(register), point)));
        distances.max_by(|a, b| a.1.total_cmp(&b.1))
    }
}

/// The registers that outlast the most conflicts, and how many that is.
fn longest_free(mut registers: RegSet, conflicts: &[Conflict]) -> (RegSet, usize) {
    for (outlasted, conflict) in conflicts.iter().enumerate() {
        if (registers - conflict.taken).is_empty() {
            return (registers, outlasted);
        }
        registers -= conflict.taken;
    }
    (registers, conflicts.len())
}
