//! Which register an interval gets: a free one, by its hints and by how long it stays free, or else another's.

use nova_mips::mir::VReg;
use nova_mips::{PReg, RegSet};

use super::Scan;
use super::foresight::Conflicts;
use crate::classic::points::Point;
use crate::classic::working_copy::Partner;

/// How many of a value's copies are asked for a hint.
const MOST_HINTS: usize = 6;

impl Scan<'_> {
    /// Takes one of the allowed registers, whatever it holds.
    pub(super) fn allocate(&mut self, value: VReg, point: Point, allowed: RegSet) -> PReg {
        if !self.try_allocate(value, point, allowed) {
            let allowed = allowed & self.copy.problem.bank(value).registers();
            let (register, _) = self.furthest(allowed, point).expect("the problem has room");
            self.evict(register, point, Some(value), "no register is free, and its next use is furthest away");
            self.assign(value, point, register, "that register has just been freed for it");
        }
        self.register_of[value].expect("it has just been assigned")
    }

    /// Takes a free register if there is one, or one from a value that the current loop never uses.
    pub(super) fn try_allocate(&mut self, value: VReg, point: Point, allowed: RegSet) -> bool {
        let problem = self.copy.problem;
        let (bank, block) = (problem.bank(value), problem.block_of(point.inst()));
        let allowed = allowed & bank.registers();
        let conflicts = self.foresight.conflicts(value, point);
        let (longest, lasts) = longest_free(allowed - self.active, &conflicts);
        let is_lost_in_loop = conflicts.get(lasts).is_some_and(|conflict| conflict.is_in_loop);
        if (longest.is_empty() || is_lost_in_loop) && !self.foresight.is_idle(value, block) {
            let held = (allowed & self.active).iter();
            let idle = held.filter(|&register| self.foresight.is_idle(self.holder(register), block)).collect();
            let (idle, idle_lasts) = longest_free(idle, &conflicts);
            if let Some((register, _)) = self.furthest(idle, point).filter(|_| longest.is_empty() || idle_lasts > lasts)
            {
                self.evict(register, point, Some(value), "the loop never uses it, and needs its register");
                self.assign(value, point, register, "that register has just been freed for it");
                return true;
            }
        }
        // A hint is worth a later split if the copy that it saves runs more often.
        let is_worth_it = |&(register, frequency): &(PReg, f32)| {
            let lost = conflicts.iter().filter(|conflict| conflict.taken.contains(register));
            longest.contains(register)
                || ((allowed - self.active).contains(register) && lost.map(|it| it.frequency).sum::<f32>() < frequency)
        };
        let hinted = self.hints(value).find(is_worth_it).map(|(register, _)| (register, "that saves a copy"));
        let choice =
            hinted.or_else(|| Some((problem.registers.first_of(bank, longest)?, "that register stays free longest")));
        choice.map(|(register, reason)| self.assign(value, point, register, reason)).is_some()
    }

    /// The registers at the other ends of a value's copies, with how often those run, and then that of its web.
    fn hints(&self, value: VReg) -> impl Iterator<Item = (PReg, f32)> {
        let (copy, problem) = (self.copy, self.copy.problem);
        let hinted = copy.affinities[value].iter().take(MOST_HINTS).filter_map(move |affinity| {
            let register = match affinity.partner {
                Partner::Register(register) => register,
                Partner::Value(other) => {
                    let is_param = problem.def_inst(other).is_none()
                        && problem.jump_target(problem.block_of(affinity.at)) == problem.def_block(other);
                    let at = if is_param {
                        copy.block_start(problem.def_block(other)?)
                    } else {
                        Point::arriving(affinity.at)
                    };
                    self.placement.register_at(other, at)?
                }
            };
            Some((register, affinity.frequency))
        });
        hinted.chain(self.latest[copy.webs.of(value)].map(|register| (register, 0.0)))
    }

    /// The active register whose value is needed last, and how far off that is.
    pub(super) fn furthest(&self, registers: RegSet, point: Point) -> Option<(PReg, f32)> {
        let held = (registers & self.active).iter();
        let distances = held.map(|register| (register, self.foresight.distance(self.holder(register), point)));
        distances.max_by(|a, b| a.1.total_cmp(&b.1))
    }
}

/// The registers that outlast the most conflicts, and how many that is.
fn longest_free(mut registers: RegSet, conflicts: &Conflicts) -> (RegSet, usize) {
    for (outlasted, conflict) in conflicts.iter().enumerate() {
        if (registers - conflict.taken).is_empty() {
            return (registers, outlasted);
        }
        registers -= conflict.taken;
    }
    (registers, conflicts.len())
}
