//! LLVM's fast allocator, as it was until version 11: one pass over each block, and no liveness analysis.
//!
//! A value takes its hint unless that means a store, else a free register, else the one that is cheapest to empty. What is
//! in the way of a fixed operand or a clobber is spilled.

use nova_mips::PReg;

use super::registers::{Registers, State, aliases};
use super::{Choice, Policy, Request, scans};
use crate::{Allocation, Allocator, Problem, Trace};

/// What it costs to empty a register.
const SPILL_CLEAN: u32 = 1;
const SPILL_DIRTY: u32 = 100;
const SPILL_IMPOSSIBLE: u32 = u32::MAX;

pub(crate) struct Fast;

impl Allocator for Fast {
    fn name(&self) -> &'static str {
        "fast"
    }

    fn description(&self) -> &'static str {
        "LLVM's fast allocator: per block, a hint, then a free register, then the cheapest eviction"
    }

    fn allocate(&self, problem: &Problem, trace: &mut Trace) -> Allocation {
        scans::run(Registers::new(problem, None, trace), Fast)
    }
}

impl Policy for Fast {
    const EVICTION: &'static str = "its register is the cheapest to empty";

    #[inline]
    fn choose(&self, registers: &Registers, Request { value, allowed, source, .. }: Request) -> Choice {
        let only_use = || registers.uses.wanted_in(value).filter(|_| registers.uses.of[value].count == 1);
        let hint = source
            .map(|it| (it, "it is copied from there"))
            .or_else(|| Some((only_use()?, "its only use wants it there")));
        if let Some(hint) = hint.filter(|&(it, _)| allowed.contains(it) && spill_cost(registers, it) < SPILL_DIRTY) {
            return hint;
        }
        let order = registers.problem.registers.order(registers.problem.bank(value));
        let candidates = order.iter().copied().filter(|&register| allowed.contains(register));
        if let Some(free) = candidates.clone().find(|&register| registers.state(register) == State::Free) {
            return (free, "it is the first free register");
        }
        let cheapest = candidates.min_by_key(|&register| spill_cost(registers, register));
        (cheapest.expect("some register is allowed"), "no register is free, and that one is the cheapest to empty")
    }

    /// Only a value that arrives in a register that cannot be allocated is copied out of it.
    fn relocate(&self, registers: &Registers, request: Request) -> Option<Choice> {
        let is_outside = request.source.is_some_and(|it| !registers.problem.registers.allocatable().contains(it));
        is_outside.then(|| self.choose(registers, Request { source: None, ..request }))
    }
}

/// A disabled register costs what its aliases do.
fn spill_cost(registers: &Registers, register: PReg) -> u32 {
    let own_cost = |register| match registers.state(register) {
        State::Free | State::Disabled => 0,
        State::Reserved => SPILL_IMPOSSIBLE,
        State::Holds(_) if registers.dirty.contains(register) => SPILL_DIRTY,
        State::Holds(_) => SPILL_CLEAN,
    };
    match registers.state(register) {
        State::Disabled => aliases(register).map(own_cost).fold(0, u32::saturating_add),
        _ => own_cost(register),
    }
}
