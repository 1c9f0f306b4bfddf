//! Each allocator does what is characteristic of it, and where it tells them apart, another does not.

#[path = "common/added.rs"]
mod added;
mod common;

use common::Fixture;
use nova_regalloc::{ALLOCATORS, Action, CalleeSaved, Trace};

const ALL: usize = 32;

struct Outcome {
    fixture: Fixture,
    trace: Trace,
}

/// Compares what an allocator adds, each as its origin and the frequency of its block.
#[track_caller]
fn adds(name: &str, text: &str, registers: usize, expected: &[&str]) -> Outcome {
    let allocator = ALLOCATORS.iter().find(|allocator| allocator.name() == name).unwrap();
    let fixture = Fixture::new(text, registers, CalleeSaved::Prologue);
    Outcome { trace: added::assert_adds(&fixture, *allocator, expected), fixture }
}

impl Outcome {
    /// The events of one kind, each as its value's name and its register.
    fn events(&self, action: Action) -> Vec<String> {
        let module = &self.fixture.module;
        let events = self.trace.events.iter().filter(|event| event.action == action).map(|event| {
            let value = nova_mips::text::display_vreg(&module.shared, &module.functions[0], event.value).to_string();
            let name = value.split('.').next().unwrap();
            event.register.map_or(name.to_owned(), |register| format!("{name} {register}"))
        });
        events.collect()
    }

    fn says(&self, words: &str) -> bool {
        self.trace.events.iter().any(|event| event.reason.contains(words))
    }
}

/// With four registers, one of `%near`, `%middle` and `%far` must make room for `%d`.
const ONE_TOO_MANY: &str = "fn @f(%p: $a0) {
    %near = lw 0(%p)
    %far = lw 4(%p)
    %middle = lw 8(%p)
    %d = lw 12(%p)
    sw %d, 0(%p)
    sw %near, 0(%p)
    sw %middle, 0(%p)
    sw %far, 0(%p)
    ret
}";

#[test]
fn bottom_up_evicts_the_furthest_next_use_and_fast_the_first_that_it_finds() {
    let cost = ["spill x1", "reload x1"];
    assert_eq!(adds("local-bottom-up", ONE_TOO_MANY, 4, &cost).events(Action::Evict), ["%far $s0"]);
    assert_eq!(
        adds("fast", ONE_TOO_MANY, 4, &["spill x1", "spill x1", "reload x1", "reload x1"]).events(Action::Evict),
        ["%p $a0", "%near $v0"]
    );
}

#[test]
fn a_clean_value_is_evicted_before_a_dirty_one() {
    let text = "fn @f(%p: $a0) {
        %clean = li 7
        %a = lw 0(%clean)
        %b = lw 4(%p)
        %c = lw 8(%p)
        sw %c, 0(%p)
        sw %a, 0(%b)
        sw %clean, 0(%p)
        sw %a, 0(%b)
        ret
    }";
    for name in ["local-bottom-up", "fast"] {
        assert_eq!(adds(name, text, 4, &["remat x1"]).events(Action::Evict), ["%clean $v0"]);
    }
}

#[test]
fn top_down_keeps_the_most_frequent_values_in_registers_however_far_off_their_uses() {
    let text = "fn @f(%p: $a0) {
        %often = lw 0(%p)
        %a = lw 4(%p)
        %b = lw 8(%p)
        %c = lw 12(%p)
        sw %a, 0(%p)
        sw %b, 0(%p)
        sw %c, 0(%p)
        sw %often, 0(%often)
        ret
    }";
    let outcome = adds("local-top-down", text, 4, &[&["move x1"][..], &["spill x1"; 3], &["reload x1"; 3]].concat());
    assert_eq!(outcome.events(Action::Spill), ["%a $a0", "%b $a0", "%c $a0"]);
    assert_eq!(adds("local-bottom-up", text, 4, &["spill x1", "reload x1"]).events(Action::Spill), ["%often $v0"]);
}

#[test]
fn a_local_allocator_passes_values_between_blocks_in_memory() {
    let text = "fn @f(%p: $a0) {
        %x = lw 0(%p)
        j next
    next:
        ret %x: $v0
    }";
    for name in ["local-top-down", "local-bottom-up", "fast"] {
        adds(name, text, ALL, &["spill x1", "reload x1"]);
    }
    for name in ["linear-scan", "priority", "chaitin-briggs", "regalloc2"] {
        adds(name, text, ALL, &[]);
    }
}

#[test]
fn fast_peeks_at_the_only_use_for_a_hint() {
    adds("fast", "fn @f(%p: $a0) {\n %x = lw 0(%p)\n ret %x: $v0 }", ALL, &[]);
    adds("fast", "fn @f(%p: $a0) {\n %x = lw 0(%p)\n sw %x, 4(%p)\n ret %x: $v0 }", ALL, &["move x1"]);
}

#[test]
fn fast_spills_a_pair_whose_odd_half_is_clobbered_and_then_finds_it_disabled() {
    let text = "fn @f(%p: $a0) {
        %d = ldc1 0(%p)
        syscall clobbers [$f5]
        sdc1 %d, 8(%p)
        ret
    }";
    let outcome = adds("fast", text, ALL, &["spill x1", "reload x1"]);
    assert_eq!([outcome.events(Action::Evict), outcome.events(Action::Reload)], [["%d $f4"], ["%d $f6"]]);
}

/// The first loop uses `%x`. The second needs all four registers for other values.
const TWO_LOOPS: &str = "fn @f(%p: $a0) {
    %x = lw 0(%p)
first:
    %t = lw 0(%x)
    bne %t, $zero, first
second:
    %a = lw 0(%p)
    %b = lw 4(%p)
    %c = lw 8(%p)
    sw %a, 0(%b)
    sw %b, 0(%c)
    bne %a, %c, second
    sw %x, 0(%p)
    ret
}";

#[test]
fn a_range_is_split_round_the_loop_that_has_no_room_for_it() {
    for name in ["linear-scan", "priority"] {
        assert_eq!(adds(name, TWO_LOOPS, 4, &["spill x1", "reload x1"]).events(Action::Split)[0], "%x");
    }
    adds("chaitin-briggs", TWO_LOOPS, 4, &["spill x1", "reload x10", "reload x1"]);
}

#[test]
fn linear_scan_lends_a_register_out_during_a_hole() {
    let text = "fn @f(%p: $a0) {
        %x = lw 0(%p)
        bne %x, $zero, busy, quiet
    busy:
        %a = lw 0(%p)
        %b = lw 4(%p)
        %c = lw 8(%p)
        sw %a, 0(%b)
        sw %c, 0(%p)
        ret
    quiet:
        ret %x: $v0
    }";
    let assigned = adds("linear-scan", text, 4, &[]).events(Action::Assign);
    assert_eq!(assigned[1..3], ["%x $v0", "%a $v0"]);
}

#[test]
fn linear_scan_gives_a_split_interval_a_second_chance_in_another_register() {
    let text = ONE_TOO_MANY.replace("sw %d, 0(%p)", "").replace("ret", "sw %d, 0(%p)\n ret");
    let outcome = adds("linear-scan", &text, 4, &["spill x1", "reload x1"]);
    assert_eq!([outcome.events(Action::Evict), outcome.events(Action::Reload)], [["%far $s0"], ["%far $v0"]]);
}

#[test]
fn priority_colours_constrained_ranges_by_priority_and_unconstrained_ones_last() {
    let text = ONE_TOO_MANY.replace("%near = ", "%lone = lw 0(%p)\n sw %lone, 0(%p)\n %near = ");
    let assigned = adds("priority", &text, 4, &["spill x1", "reload x1"]).events(Action::Assign);
    assert!(assigned[0].starts_with("%d") && assigned.last().unwrap().starts_with("%lone"), "{assigned:?}");
}

#[test]
fn optimistic_colouring_colours_the_diamond() {
    // `%a` to `%d` form a cycle, and `%p` and `%q` interfere with all: every degree is at least 4, and 4 colours do.
    let text = "fn @f(%p: $a0, %q: $v0) {
        %a = lw 0(%p)
    loop:
        %b = lw 0(%p)
        sw %a, 0(%q)
        %c = lw 0(%p)
        sw %b, 0(%q)
        %d = lw 0(%p)
        sw %c, 0(%q)
        %a = lw 0(%p)
        sw %d, 0(%q)
        bne %p, %q, loop
        ret
    }";
    let outcome = adds("chaitin-briggs", text, 4, &[]);
    assert_eq!(outcome.trace.interferences.len(), 4 + 2 * 4 + 1);
    assert!(outcome.says("cheapest to spill"));
}

#[test]
fn chaitin_briggs_coalesces_with_precoloured_nodes() {
    let text = "fn @f(%p: $a0) {\n %x = lw 0(%p)\n sw %x, 4(%p)\n ret %x: $v0 }";
    assert_eq!(adds("chaitin-briggs", text, ALL, &[]).events(Action::Coalesce), ["%p $a0", "%x $v0"]);
}

#[test]
fn a_constant_with_a_negative_spill_cost_is_made_where_it_is_used() {
    let text = "fn @f(%p: $a0) {
        %rare = li 7
        bne %p, $zero, done
        sw %rare, 0(%p)
    done:
        ret
    }";
    assert!(adds("chaitin-briggs", text, ALL, &["remat x0.5"]).says("negative"));
    adds("priority", text, ALL, &["remat x0.5"]);
    adds("linear-scan", text, ALL, &[]);
}

#[test]
fn chaitin_briggs_saves_a_busy_range_around_a_call_that_leaves_no_register() {
    let text = "fn @f(%p: $a0) {
    loop:
        %t = lw 0(%p)
        bne %t, $zero, loop
        call @g clobbers [$ra, $v0, $a0, $s0, $s1]
        ret %p: $v0
    }";
    assert_eq!(adds("chaitin-briggs", text, 4, &["spill x1", "reload x1"]).events(Action::Split), ["%p"]);
}

#[test]
fn regalloc2_is_spared_a_constant_s_store_and_the_registers_that_it_may_not_allocate() {
    let text = "fn @f(%x: $a3) {
        %seven = li 7
        sw %seven, 0(%x)
        call @g, %x: $a2 clobbers [$ra, $v0, $a0, $s0, $s1]
        ret %seven: $v0
    }";
    adds("regalloc2", text, 4, &["move x1", "move x1", "remat x1"]);
}
