//! Bottom-up local allocation (Best, 1955; Belady, 1966): when registers run out, the furthest next use gives way.
//!
//! A clean value needs no store, so it counts as twice as far off as a dirty one.

use nova_ir::Block;
use nova_mips::mir::InstId;
use nova_mips::{PReg, RegSet};

use super::registers::Registers;
use super::{Choice, Policy, Request, scans};
use crate::classic::prefer;
use crate::classic::working_copy::webs_with_copies;
use crate::{Allocation, Allocator, Problem, Trace};

/// How many of the instructions ahead that take registers are looked at.
const HORIZON: usize = 4;

pub(crate) struct BottomUp;

impl Allocator for BottomUp {
    fn name(&self) -> &'static str {
        "local-bottom-up"
    }

    fn description(&self) -> &'static str {
        "per block, evicts the value whose next use is furthest away, clean ones first"
    }

    fn allocate(&self, problem: &Problem, trace: &mut Trace) -> Allocation {
        scans::run(Registers::new(problem, Some(webs_with_copies(problem)), trace), FurthestNextUse::default())
    }
}

#[derive(Default)]
struct FurthestNextUse {
    /// The block's instructions that take registers.
    demanding: Vec<InstId>,
}

impl FurthestNextUse {
    /// Of some free registers, those that nothing takes before the value's last use.
    fn lasting(&self, registers: &Registers, Request { value, inst, .. }: Request, free: RegSet) -> RegSet {
        let last = registers.uses.of[value].last.expand().filter(|_| registers.uses.of[value].next.is_some());
        let is_own_def = |&it: &InstId| Some(it) == registers.problem.def_inst(value);
        let ahead = self.demanding[self.demanding.partition_point(|&it| it < inst)..].iter().copied();
        let crossed = ahead.take(HORIZON).filter(|it| !is_own_def(it)).take_while(|&it| Some(it) < last);
        crossed.map(|it| registers.problem.demands(it)).fold(free, |free, it| prefer(free, free - it.before - it.after))
    }
}

impl Policy for FurthestNextUse {
    const EVICTION: &'static str = "its next use is furthest away, counting a clean value's distance twice";

    fn begin_block(&mut self, registers: &Registers, block: Block) {
        self.demanding.clear();
        self.demanding.extend(registers.problem.insts(block).filter(|&inst| !registers.problem.is_plain(inst)));
    }

    fn choose(&self, registers: &Registers, request @ Request { value, inst, allowed, source }: Request) -> Choice {
        let (problem, free) = (registers.problem, self.lasting(registers, request, allowed - registers.occupied));
        if let Some(hint) = source.into_iter().chain(registers.uses.wanted_in(value)).find(|&it| free.contains(it)) {
            return (hint, "that register is free, and saves a copy");
        }
        if let Some(register) = problem.registers.first_of(problem.bank(value), free) {
            return (register, "that register is free");
        }
        let distance = |&register: &PReg| {
            let next = registers.holder(register).and_then(|value| registers.uses.of[value].next.expand());
            let (distance, is_clean) =
                (next.map_or(0, |next| next.as_u32() - inst.as_u32()), !registers.dirty.contains(register));
            (distance << u32::from(is_clean), is_clean)
        };
        (
            allowed.iter().max_by_key(distance).expect("some register is allowed"),
            "that register has just been freed for it",
        )
    }

    fn relocate(&self, registers: &Registers, request: Request) -> Option<Choice> {
        Some(self.choose(registers, request))
    }
}
