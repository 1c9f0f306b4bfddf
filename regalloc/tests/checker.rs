//! The checker accepts a right allocation, and says what is wrong with each corruption of it.

mod common;

use common::Fixture;
use nova_mips::PReg;
use nova_mips::mir::InstId;
use nova_regalloc::{Allocation, CalleeSaved, DEFAULT_ALLOCATOR, Edit, Problem, Trace, check};

/// With four registers, `$s0` and `$s1` are all that live over the call, so one of three values is spilled.
const FUNCTION: &str = "
fn @f(%p: $a0) {
    %a = lw 0(%p)
    %b = lw 4(%p)
    %c = lw 8(%p)
    %r: $v0 = call @g
    %d = subu %a, %b
    %e = addu %d, %r
    %sum = addu %e, %c
    ret %sum: $v0
}";

#[track_caller]
fn refused(text: &str, corrupt: impl FnOnce(&Problem, &mut Allocation), message: &str) {
    let fixture = Fixture::new(text, 4, CalleeSaved::Moves);
    let problem = fixture.problem();
    let mut allocation = DEFAULT_ALLOCATOR.allocate(&problem, &mut Trace::default());
    assert_eq!(check(&problem, &allocation), Ok(()));
    corrupt(&problem, &mut allocation);
    let error = check(&problem, &allocation).expect_err("the corruption should be found");
    let said = error.display(&problem, &fixture.module.shared).to_string();
    assert!(said.contains(message), "{said}");
}

/// The number of an operand, by the index of its instruction, which counts the entry.
fn operand(problem: &Problem, inst: u32, index: usize) -> usize {
    problem.operand_numbers(InstId::from_u32(inst)).start + index
}

#[test]
fn swapped_registers() {
    let swap = |problem: &Problem, allocation: &mut Allocation| {
        allocation.registers.swap(operand(problem, 5, 1), operand(problem, 5, 2))
    };
    refused(FUNCTION, swap, "`%d.5 = subu %a.1, %b.2` expects");
}

#[test]
fn a_dropped_reload() {
    let drop = |problem: &Problem, allocation: &mut Allocation| {
        allocation.edits.retain(
            |(_, edit)| !matches!(edit, Edit::Reload { value, .. } if problem.saved_register(*value).is_none()),
        );
    };
    refused(FUNCTION, drop, "`%sum.7 = addu %e.6, %c.3` expects %c.3 in");
}

#[test]
fn a_dropped_spill() {
    let drop = |problem: &Problem, allocation: &mut Allocation| {
        allocation
            .edits
            .retain(|(_, edit)| !matches!(edit, Edit::Spill { value, .. } if problem.saved_register(*value).is_none()));
    };
    refused(FUNCTION, drop, "nothing: no value was put there");
}

#[test]
fn a_value_left_in_a_clobbered_register() {
    let leave = |problem: &Problem, allocation: &mut Allocation| {
        allocation.registers[operand(problem, 1, 0)] = Some(PReg::A0);
        allocation.registers[operand(problem, 3, 1)] = Some(PReg::A0);
    };
    let text = "fn @f() {\n %a = li 1\n call @g\n %b = addiu %a, 1\n ret %b: $v0 }";
    refused(
        text,
        |problem, allocation| {
            allocation.edits.clear();
            leave(problem, allocation)
        },
        "when it clobbered the register",
    );
}

#[test]
fn a_callee_saved_register_that_is_not_restored() {
    let drop = |_: &Problem, allocation: &mut Allocation| {
        let last = allocation.edits.last().unwrap().0;
        allocation.edits.retain(|&(at, edit)| at != last || edit.destination() != PReg::S0.into());
    };
    refused(FUNCTION, drop, "expects %s0.8 in $s0");
}

#[test]
fn a_register_beyond_the_limit() {
    let widen = |problem: &Problem, allocation: &mut Allocation| {
        allocation.registers[operand(problem, 5, 0)] = Some(PReg::T5);
        allocation.registers[operand(problem, 6, 1)] = Some(PReg::T5);
    };
    refused(FUNCTION, widen, "a register is not one to allocate");
}

#[test]
fn a_value_kept_in_a_fixed_register_beyond_the_limit() {
    let text = "fn @f(%x: $a3) {\n %one = li 1\n call @g, %one: $a0, %x: $a3\n ret }";
    let keep = |problem: &Problem, allocation: &mut Allocation| {
        let x = problem.operands(InstId::from_u32(0))[0].vreg;
        allocation.edits.retain(|(_, edit)| edit.value() != Some(x));
    };
    refused(text, keep, "through $a3, which may not be allocated");
}

#[test]
fn a_missing_move_on_a_back_edge() {
    let text = "fn @f(%a: $a0, %b: $v0) {
        j loop(%a, %b)
    loop(%x, %y):
        beq %x, $zero, done
        j loop(%y, %x)
    done:
        ret %y: $v0
    }";
    let drop = |problem: &Problem, allocation: &mut Allocation| {
        allocation.edits.retain(|&(at, _)| problem.loops.depth(problem.block_of(at)) == 0);
    };
    refused(text, drop, "but on some path it holds");
}
