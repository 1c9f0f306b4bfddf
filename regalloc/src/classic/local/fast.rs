//! LLVM's fast allocator, in its original forward form: one pass over each block, and no liveness analysis.
//!
//! A value takes its hint unless that means a store, else a free register, else the one that is cheapest to empty. What is
//! in the way of a fixed operand or a clobber is spilled.

use super::registers::{Registers, State};
use super::{Choice, Policy, Request, scans};
use crate::classic::prefer;
use crate::{Allocation, Allocator, Problem, Trace};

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
        if let Some(hint) = hint.filter(|&(it, _)| (allowed - registers.dirty).contains(it)) {
            return hint;
        }
        let (file, bank, vacant) =
            (&registers.problem.registers, registers.problem.bank(value), allowed - registers.occupied);
        if !vacant.is_empty()
            && let Some(&free) =
                file.order(bank).iter().find(|&&it| vacant.contains(it) && registers.state(it) == State::Free)
        {
            return (free, "it is the first free register");
        }
        // A disabled pair costs nothing, since its odd half holds no value. A clean value costs a reload, and a dirty one a
        // store as well.
        let cheapest = prefer(prefer(allowed, allowed - registers.dirty), vacant);
        let register = file.first_of(bank, cheapest).expect("some register is allowed");
        (register, "no register is free, and that one is the cheapest to empty")
    }

    /// Only a value that arrives in a register that cannot be allocated is copied out of it.
    fn relocate(&self, registers: &Registers, request: Request) -> Option<Choice> {
        let is_outside = request.source.is_some_and(|it| !registers.problem.registers.allocatable().contains(it));
        is_outside.then(|| self.choose(registers, Request { source: None, ..request }))
    }
}
