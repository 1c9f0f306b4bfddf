//! The skeleton of an allocator that keeps every value in a slot of its own, and lends it a register for an instruction.

use nova_ir::Block;
use nova_mips::mir::{Access, InstId, VReg};
use nova_mips::{PReg, RegSet};

use super::ParallelMoves;
use crate::{Allocation, Operand, Problem, SpillSlot};

/// Copies the arguments of a block's jump, if it has any, from their own slots to those of the parameters.
pub fn pass_arguments(problem: &Problem, block: Block, moves: &mut ParallelMoves, allocation: &mut Allocation) {
    for (arg, param) in problem.passed(block) {
        moves.add(arg, SpillSlot::of(arg), SpillSlot::of(param));
    }
    moves.resolve(problem, allocation, problem.terminator(block), RegSet::EMPTY);
}

/// Gives an instruction's operands registers that keep the contract, as if no other value were in one. Where there is a
/// choice, `pick` makes it from a set that is never empty.
pub fn assign_operands(
    problem: &Problem,
    inst: InstId,
    allocation: &mut Allocation,
    pick: impl Fn(VReg, RegSet) -> Option<PReg>,
) {
    let mut taken = problem.demands(inst);
    // Those that hold a register throughout the instruction have the least choice, so they go first.
    let spans = |op: &Operand| op.is_spanning_def() || op.access == Access::LateUse;
    let operands = problem.numbered_operands(inst).filter(|(_, op)| !op.is_tied_use);
    for (number, op) in operands.clone().filter(|(_, op)| spans(op)).chain(operands.filter(|(_, op)| !spans(op))) {
        let (before, after) = (spans(op) || op.access.is_use(), spans(op) || op.access.is_def());
        let unless = |applies, set| if applies { set } else { RegSet::EMPTY };
        let free = problem.registers.of_bank(op.bank) - unless(before, taken.before) - unless(after, taken.after);
        let reg = op.fixed().or_else(|| pick(op.vreg, free)).expect("the problem has room");
        taken.before |= unless(before, RegSet::of(&[reg]));
        taken.after |= unless(after, RegSet::of(&[reg]));
        allocation.registers[number] = Some(reg);
        if let Some(used) = problem.tied_use(inst, op) {
            allocation.registers[used] = Some(reg);
        }
    }
}
