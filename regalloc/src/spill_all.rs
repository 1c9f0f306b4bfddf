//! The memory-to-memory model: every value lives in its own slot, and visits a register for one instruction.

use nova_mips::RegSet;
use nova_mips::mir::{Access, Constraint, InstId, VReg};

use crate::shared::ParallelMoves;
use crate::{Action, Allocation, Allocator, Edit, Event, Operand, Problem, SpillSlot, Trace};

pub(crate) struct SpillAll;

impl Allocator for SpillAll {
    fn name(&self) -> &'static str {
        "spill-all"
    }

    fn description(&self) -> &'static str {
        "every value lives in memory: the baseline"
    }

    fn allocate(&self, problem: &Problem, trace: &mut Trace) -> Allocation {
        let mut allocation = Allocation { slot_count: problem.vreg_count() as u32, ..Allocation::new(problem) };
        let mut moves = ParallelMoves::default();
        for &block in problem.order() {
            for inst in problem.insts(block) {
                assign(problem, &mut allocation, inst);
                add_edits(problem, &mut allocation, inst, trace);
            }
            if let Some(target) = problem.jump_target(block) {
                for (&arg, &param) in problem.args(block).iter().zip(problem.params(target)) {
                    moves.add(arg, slot_of(arg), slot_of(param));
                }
                moves.resolve(problem, &mut allocation, problem.terminator(block), RegSet::EMPTY);
            }
        }
        allocation
    }
}

fn slot_of(value: VReg) -> SpillSlot {
    SpillSlot::from_u32(value.as_u32())
}

/// Gives each operand the first register that suits it, starting with those that hold one throughout the instruction.
fn assign(problem: &Problem, allocation: &mut Allocation, inst: InstId) {
    let mut taken = problem.demands(inst);
    let spans = |op: &Operand| op.is_spanning_def() || op.access == Access::LateUse;
    let operands = problem.numbered_operands(inst).filter(|(_, op)| !op.is_tied_use);
    for (number, op) in operands.clone().filter(|(_, op)| spans(op)).chain(operands.filter(|(_, op)| !spans(op))) {
        let (before, after) = (spans(op) || op.access.is_use(), spans(op) || op.access.is_def());
        let unless = |applies, set| if applies { set } else { RegSet::EMPTY };
        let free = problem.registers.allocatable() - unless(before, taken.before) - unless(after, taken.after);
        let reg = op.fixed().or_else(|| problem.registers.first_of(op.bank, free)).expect("the problem has room");
        taken.before |= unless(before, RegSet::of(&[reg]));
        taken.after |= unless(after, RegSet::of(&[reg]));
        allocation.registers[number] = Some(reg);
        if let Constraint::Tied(used) = op.constraint {
            allocation.registers[problem.operand_numbers(inst).start + usize::from(used)] = Some(reg);
        }
    }
}

fn add_edits(problem: &Problem, allocation: &mut Allocation, inst: InstId, trace: &mut Trace) {
    for (number, &Operand { vreg: value, access, .. }) in problem.numbered_operands(inst) {
        let reg = allocation.registers[number].expect("every operand has been assigned");
        if access.is_use() {
            allocation.edits.push((inst, Edit::Reload { value, from: slot_of(value), to: reg }));
        } else {
            allocation.edits.push((problem.after(inst), Edit::Spill { value, from: reg, to: slot_of(value) }));
            trace.record(|| Event::new(Action::Spill, value, "every value lives in memory").at(inst).in_register(reg));
        }
    }
}
