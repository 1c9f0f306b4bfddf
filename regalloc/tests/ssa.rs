//! The default allocator's results are right, and this cheap.

#[path = "common/added.rs"]
mod added;
mod common;

use common::Fixture;
use nova_regalloc::{CalleeSaved, DEFAULT_ALLOCATOR, Trace, check};

const ALL: usize = 32;

/// Compares what allocation adds, each as its origin and the frequency of its block.
#[track_caller]
fn costs(text: &str, registers: usize, expected: &[&str]) {
    added::assert_adds(&Fixture::new(text, registers, CalleeSaved::Moves), DEFAULT_ALLOCATOR, expected);
}

#[test]
fn a_sum_is_computed_straight_into_the_result_register() {
    costs("fn @f(%a: $a0, %b: $a1) {\n %sum = addu %a, %b\n ret %sum: $v0 }", ALL, &[]);
}

#[test]
fn a_loop_variable_keeps_one_register() {
    let text = "fn @f(%n: $a0) {
        %sum = li 0
    loop:
        %sum = addu %sum, %n
        %n = addiu %n, -1
        bgtz %n, loop
        ret %sum: $v0
    }";
    costs(text, ALL, &[]);
}

#[test]
fn an_early_exit_saves_nothing() {
    let text = "fn @f(%p: $a0) {
        beq %p, $zero, done
        %x = lw 0(%p)
        call @g, %p: $a0 clobbers [$ra, $v0, $a0]
        sw %x, 0(%x)
        ret
    done:
        ret
    }";
    costs(text, 4, &["save x0.5", "restore x0.5"]);
}

#[test]
fn a_parameter_makes_way_for_the_argument_of_a_recursive_call() {
    let text = "fn @f(%n: $a0) {
        %less = addiu %n, -1
        %inner: $v0 = call @f, %less: $a0
        %product = mul %n, %inner
        ret %product: $v0
    }";
    costs(text, 4, &["save x1", "move x1", "restore x1"]);
}

#[test]
fn a_value_that_a_loop_ignores_waits_in_memory() {
    let text = "fn @f(%p: $a0) {
        %kept = lw 0(%p)
        %a = lw 4(%p)
        %b = lw 8(%p)
    loop:
        %c = lw 0(%p)
        %a = addu %a, %c
        %p = addu %p, %b
        bne %a, %p, loop
        ret %kept: $v0
    }";
    costs(text, 4, &["save x1", "save x1", "spill x1", "restore x1", "restore x1", "reload x1"]);
}

#[test]
fn a_constant_is_made_again_rather_than_kept_over_a_call() {
    let text = "fn @f() {
        %k = li 77
        %p: $v0 = call @g, %k: $a0
        sw %k, 0(%p)
        ret
    }";
    costs(text, 4, &["remat x1"]);
}

#[test]
fn a_cold_call_in_a_loop_pays_for_itself() {
    let text = "fn @f(%p: $a0) {
    b0 frequency 1:
        j loop(%p)
    loop(%q) frequency 100:
        %x = lw 0(%q)
        bltz %x, rare, usual
    rare frequency 0.1:
        call @g
        j next
    usual frequency 99.9:
        j next
    next frequency 100:
        %r = addiu %q, 4
        bgtz %x, again, done
    again frequency 99:
        j loop(%r)
    done frequency 1:
        ret
    }";
    let fixture = Fixture::new(text, ALL, CalleeSaved::Moves);
    let problem = fixture.problem();
    let allocation = DEFAULT_ALLOCATOR.allocate(&problem, &mut Trace::default());
    assert_eq!(check(&problem, &allocation), Ok(()));
    let cost: f32 = allocation.edits.iter().map(|&(at, _)| problem.frequency(problem.block_of(at))).sum();
    assert!(cost < 2.0, "the edits run {cost} times");
}

#[test]
fn a_tied_def_takes_the_register_of_a_value_that_dies() {
    let text = "fn @f(%a: $a0, %b: $a1) {\n %x = lw 0(%a)\n %m = movn %b, %a, %x\n ret %m: $v0 }";
    costs(text, ALL, &[]);
}
