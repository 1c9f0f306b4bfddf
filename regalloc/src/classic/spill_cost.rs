//! What it costs to keep a live range in memory: its loads and stores, each weighed by how often it runs.

use nova_mips::mir::VReg;

use super::webs::Web;
use super::working_copy::{Reference, WorkingCopy};
use crate::shared::points::Point;

/// In instructions, as the cost of making a constant is.
const LOAD: f32 = 1.0;
const STORE: f32 = 1.0;

impl WorkingCopy<'_> {
    /// What it takes to bring a value into a register once.
    pub fn fetch_cost(&self, value: VReg) -> f32 {
        self.problem.remat_cost(value).map_or(LOAD, |cost| cost as f32)
    }

    /// What it takes to make a value safe to drop from its register once.
    pub fn store_cost(&self, value: VReg) -> f32 {
        if self.problem.remat_cost(value).is_some() { 0.0 } else { STORE }
    }

    /// What one reference costs more if its value is in memory. A constant's definition is dropped, which is a gain.
    pub fn reference_cost(&self, value: VReg, reference: &Reference) -> f32 {
        let problem = self.problem;
        let cost = match (reference.is_def, problem.remat_cost(value)) {
            (true, Some(cost)) => -(cost as f32),
            (true, None) => STORE,
            (false, _) if self.stays_in_web(value, reference) => 0.0,
            (false, _) => self.fetch_cost(value),
        };
        cost * self.frequency_at(reference.inst)
    }

    /// Whether the reference passes its value to a parameter with the same slot.
    fn stays_in_web(&self, value: VReg, reference: &Reference) -> bool {
        let block = self.problem.block_of(reference.inst);
        let is_own_web = |(arg, param)| arg == value && self.webs.of(param) == self.webs.of(value);
        reference.inst == self.problem.terminator(block) && self.problem.passed(block).any(is_own_web)
    }

    /// The cost is negative if the code is better off with the range spilled, as with a constant that is used less often
    /// than it is made. It is infinite if spilling would free no register anywhere.
    pub fn spill_cost(&self, web: Web) -> f32 {
        let members = &self.webs.members[web];
        if members.iter().all(|&value| self.is_fleeting(value)) {
            return f32::INFINITY;
        }
        let costs = |&value: &VReg| self.references[value].iter().map(move |it| self.reference_cost(value, it));
        members.iter().flat_map(costs).sum()
    }

    /// Whether a value is used at once, so that no other range can end between its definition and its use.
    fn is_fleeting(&self, value: VReg) -> bool {
        match (&self.intervals[value], self.problem.def_inst(value)) {
            ([only], Some(def)) => only.end <= Point::writing(self.problem.after(def)),
            _ => false,
        }
    }
}
