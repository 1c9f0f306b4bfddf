//! Says why each store is there, in the allocator's own words wherever it left some.
//!
//! Needs: a draft whose values have their homes.

use cranelift_entity::{EntityRef, EntitySet};
use nova_ir::graph::Lists;
use nova_mips::mir::{InstId, VReg};
use nova_regalloc::{Action, Edit, Event, Location, Problem};

use super::Draft;

pub(super) fn give<'a>(
    draft: &mut Draft,
    problem: &Problem,
    edits: &Lists<InstId, Edit>,
    events: impl DoubleEndedIterator<Item = &'a Event> + Clone,
) {
    let events = Lists::from_pairs(problem.vreg_count(), events.map(|event| (event.value, event)));
    let passed = passed_in_memory(draft, problem);
    for before in draft.insts.keys() {
        for (above, edit) in edits[before].iter().rev().enumerate() {
            if let Location::Slot(_) = edit.destination() {
                let reason = match edit.value() {
                    Some(value) if breaks_cycle(problem, &events[value], &edits[before], *edit, before) => {
                        "the moves on this edge form a cycle, and no register is free to break it".to_owned()
                    }
                    Some(value) => reason(problem, &events, value, before, passed.contains(value)),
                    None => "its register is borrowed for a move between two slots".to_owned(),
                };
                draft.function.rows[draft.insts[before].row - 1 - above].reason = Some(reason);
            }
        }
    }
}

/// Whether a store before a jump is undone at once, and was no decision of the allocator's.
fn breaks_cycle(problem: &Problem, events: &[&Event], edits: &[Edit], store: Edit, before: InstId) -> bool {
    let is_here = |event: &Event| event.at.is_none_or(|at| at.index().abs_diff(before.index()) <= 1);
    before == problem.terminator(problem.block_of(before))
        && !problem.args(problem.block_of(before)).is_empty()
        && edits.iter().skip_while(|&&edit| edit != store).any(|edit| edit.source() == store.destination().into())
        && !events.iter().any(|event| matches!(event.action, Action::Spill | Action::Coalesce) && is_here(event))
}

/// Why the value leaves its register, then why it is stored where it is.
fn reason(problem: &Problem, events: &Lists<VReg, &Event>, value: VReg, before: InstId, is_passed: bool) -> String {
    let merged_into = events[value].iter().filter(|event| event.action == Action::Coalesce).find_map(|it| it.other);
    let nearest_of = |value: VReg, action| {
        let events = events[value].iter().filter(|event| event.action == action);
        events.min_by_key(|event| event.at.map(|at| at.index().abs_diff(before.index()))).map(|event| &*event.reason)
    };
    let merged_into = merged_into.filter(|other| other.index() < problem.vreg_count());
    let nearest = |action| nearest_of(value, action).or_else(|| nearest_of(merged_into?, action));
    let cause = nearest(Action::Evict)
        .or(is_passed.then_some("a later block expects it in memory"))
        .or_else(|| problem.saved_register(value).map(|_| "the caller needs this value back"));
    let mut reasons: Vec<&str> = cause.into_iter().chain(nearest(Action::Spill)).collect();
    reasons.dedup();
    if reasons.is_empty() {
        nearest(Action::Split).unwrap_or("the allocator recorded no reason").to_owned()
    } else {
        reasons.join("; ")
    }
}

/// The arguments of the block parameters that start in memory.
fn passed_in_memory(draft: &Draft, problem: &Problem) -> EntitySet<VReg> {
    let mut passed = EntitySet::new();
    for (block, target) in problem.order().iter().filter_map(|&block| Some((block, problem.jump_target(block)?))) {
        let start = 2 * draft.insts[problem.first_inst(target)].label() + 1;
        let starts_in_memory = |param: &VReg| {
            let homes = &draft.function.values[param.index()].homes;
            homes.iter().any(|home| home.register.is_none() && (home.start..home.end).contains(&start))
        };
        let pairs = problem.args(block).iter().zip(problem.params(target));
        passed.extend(pairs.filter(|(_, param)| starts_in_memory(param)).map(|(&arg, _)| arg));
    }
    passed
}
