//! The memory-to-memory model: every value lives in its own slot, and visits a register for one instruction.

use nova_mips::mir::InstId;

use crate::shared::ParallelMoves;
use crate::shared::memory_model::{assign_operands, pass_arguments};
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
        let (mut allocation, mut moves) = (Allocation::with_own_slots(problem), ParallelMoves::default());
        let first_free = |value, free| problem.registers.first_of(problem.bank(value), free);
        for &block in problem.order() {
            for inst in problem.insts(block) {
                assign_operands(problem, inst, &mut allocation, first_free);
                add_edits(problem, &mut allocation, inst, trace);
            }
            pass_arguments(problem, block, &mut moves, &mut allocation);
        }
        allocation
    }
}

fn add_edits(problem: &Problem, allocation: &mut Allocation, inst: InstId, trace: &mut Trace) {
    for (number, &Operand { vreg: value, access, .. }) in problem.numbered_operands(inst) {
        let reg = allocation.registers[number].expect("every operand has been assigned");
        if access.is_use() {
            allocation.edits.push((inst, Edit::Reload { value, from: SpillSlot::of(value), to: reg }));
        } else {
            allocation.edits.push((problem.after(inst), Edit::Spill { value, from: reg, to: SpillSlot::of(value) }));
            trace.record(|| Event::new(Action::Spill, value, "every value lives in memory").at(inst).in_register(reg));
        }
    }
}
