//! How many instructions away each value's next use is.
//!
//! Where paths part, their distances combine by how likely each is: the reciprocals are averaged. Leaving a loop counts
//! as a long way, so that the values which a loop ignores give up their registers first.

use cranelift_entity::SecondaryMap;
use nova_ir::Block;
use nova_mips::mir::VReg;

use crate::Problem;
use crate::shared::Liveness;

pub(super) const LOOP_EXIT: f32 = 4096.0;
/// For a value that is live, but whose use has not been seen.
pub(super) const FAR: f32 = 1e6;
/// For a dead value.
pub(super) const NEVER: f32 = f32::INFINITY;

/// All distances are counted from the start of a block.
pub(super) struct NextUses<'a> {
    liveness: &'a Liveness,
    /// Beside the items of `liveness.live_in`.
    of_live_in: Vec<f32>,
    of_param: SecondaryMap<VReg, f32>,
    /// For each operand, the next use of its value after that instruction.
    pub after_operand: Vec<f32>,
}

impl<'a> NextUses<'a> {
    pub fn new(problem: &Problem, liveness: &'a Liveness) -> NextUses<'a> {
        let mut uses = NextUses {
            liveness,
            of_live_in: vec![FAR; liveness.live_in.items().len()],
            of_param: SecondaryMap::with_default(FAR),
            after_operand: vec![NEVER; problem.operand_count()],
        };
        let mut next = SecondaryMap::with_default(NEVER);
        next.resize(problem.vreg_count());
        uses.of_param.resize(problem.vreg_count());
        let mut leaving = Vec::new();
        // The first sweep finds the distances at loop headers, for the second to carry round the back edges.
        let in_loops = problem.order().iter().rev().filter(|&&block| problem.loops.depth(block) > 0);
        for &block in in_loops.chain(problem.order().iter().rev()) {
            uses.at_exit(problem, block, &mut next, &mut leaving);
            uses.scan(problem, block, &mut next);
        }
        uses
    }

    /// About how many values are in registers at the starts of all blocks.
    pub fn entry_count(&self) -> usize {
        let blocks = self.liveness.live_in.len();
        (self.of_live_in.len() + blocks).min(32 * blocks)
    }

    /// The values that are live into a block, its parameters included, and their distances.
    pub fn at_entry<'b>(&'b self, problem: &'b Problem, block: Block) -> impl Iterator<Item = (VReg, f32)> + 'b {
        self.live_in(block).chain(problem.params(block).iter().map(|&param| (param, self.of_param[param])))
    }

    pub fn live_in(&self, block: Block) -> impl Iterator<Item = (VReg, f32)> {
        let distances = &self.of_live_in[self.liveness.live_in.range(block)];
        self.liveness.live_in[block].iter().copied().zip(distances.iter().copied())
    }

    fn at_exit(&self, problem: &Problem, block: Block, next: &mut SecondaryMap<VReg, f32>, leaving: &mut Vec<VReg>) {
        let length = problem.insts(block).len() as f32;
        let successors = problem.cfg.successors(block);
        let beyond = |to| if problem.loops.is_exit(block, to) { LOOP_EXIT } else { 0.0 };
        if let &[to] = successors {
            let start = length + beyond(to);
            self.live_in(to).for_each(|(value, distance)| next[value] = (start + distance).min(FAR));
            for (&arg, &param) in problem.args(block).iter().zip(problem.params(to)) {
                next[arg] = next[arg].min((start + self.of_param[param]).min(FAR));
            }
            return;
        }
        let total: f32 = successors.iter().map(|&to| problem.frequency(to)).sum();
        for &to in successors {
            let (chance, start) = (problem.frequency(to) / total, 1.0 + beyond(to));
            for (value, distance) in self.live_in(to) {
                if next[value] == NEVER {
                    next[value] = 0.0;
                    leaving.push(value);
                }
                next[value] += chance / (start + distance);
            }
        }
        leaving.drain(..).for_each(|value| next[value] = (length + next[value].recip()).min(FAR));
    }

    /// Leaves `next` empty again.
    fn scan(&mut self, problem: &Problem, block: Block, next: &mut SecondaryMap<VReg, f32>) {
        for (position, inst) in problem.insts(block).enumerate().rev() {
            for (number, operand) in problem.numbered_operands(inst) {
                self.after_operand[number] = next[operand.vreg];
            }
            for operand in problem.operands(inst) {
                next[operand.vreg] = if operand.access.is_def() { NEVER } else { position as f32 };
            }
        }
        for (index, &value) in self.liveness.live_in.range(block).zip(&self.liveness.live_in[block]) {
            self.of_live_in[index] = std::mem::replace(&mut next[value], NEVER);
        }
        for &param in problem.params(block) {
            self.of_param[param] = std::mem::replace(&mut next[param], NEVER);
        }
    }
}
