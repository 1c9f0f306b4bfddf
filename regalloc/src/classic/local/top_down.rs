//! Top-down local allocation, by frequency count.
//!
//! The values of a block are ranked by how often it mentions them, and in that order each gets a register of its own from
//! its first mention to its last. If some get none, a few registers are set aside first, and those values pass through
//! them: they are loaded for each use, and stored after their definition.

use std::cmp::Reverse;
use std::ops::Range;

use cranelift_entity::{EntityRef, SecondaryMap};
use nova_ir::Block;
use nova_mips::mir::{InstId, VReg};
use nova_mips::{Bank, PReg, RegSet};

use super::registers::Registers;
use super::{Choice, Policy, Request, scans};
use crate::classic::working_copy::{need, webs_with_copies};
use crate::classic::{prefer, without};
use crate::shared::points::Point;
use crate::{Allocation, Allocator, Problem, Trace};

/// Enough for the two inputs of most instructions. One with more borrows a register.
const FEASIBLE_REGISTERS: usize = 2;

pub(crate) struct TopDown;

impl Allocator for TopDown {
    fn name(&self) -> &'static str {
        "local-top-down"
    }

    fn description(&self) -> &'static str {
        "per block, gives registers to the values that are mentioned most often"
    }

    fn allocate(&self, problem: &Problem, trace: &mut Trace) -> Allocation {
        scans::run(Registers::new(problem, Some(webs_with_copies(problem)), trace), FrequencyCount::default())
    }
}

#[derive(Clone, Default)]
struct Tally {
    count: u32,
    /// The points from its first mention to its last, counted from the block's start.
    life: Range<usize>,
    /// The register of a fixed operand.
    hint: Option<PReg>,
    register: Option<PReg>,
}

#[derive(Default)]
struct FrequencyCount {
    tallies: SecondaryMap<VReg, Tally>,
    /// The block's values, the most frequent first.
    ranked: Vec<VReg>,
    set_aside: RegSet,
    /// At each point of the block, the registers that instructions take, and those that values have been given.
    demanded: Vec<RegSet>,
    given: Vec<RegSet>,
}

impl FrequencyCount {
    fn count(&mut self, problem: &Problem, block: Block) {
        self.ranked.drain(..).for_each(|value| self.tallies[value] = Tally::default());
        self.demanded.clear();
        let origin = Point::arriving(problem.first_inst(block)).index();
        let mut mention = |value: VReg, points: Range<usize>, hint: Option<PReg>| {
            let tally = &mut self.tallies[value];
            if tally.count == 0 {
                self.ranked.push(value);
                tally.life.start = points.start - origin;
            }
            (tally.count, tally.life.end) = (tally.count + 1, tally.life.end.max(points.end - origin));
            tally.hint = tally.hint.or(hint);
        };
        let copied_before = |inst: InstId| Point::reading(inst).index()..Point::reading(inst).index();
        for inst in problem.insts(block) {
            // A constant is made at its first use.
            for op in
                problem.operands(inst).iter().filter(|op| op.access.is_use() || problem.remat_cost(op.vreg).is_none())
            {
                let copy = copied_before(InstId::new(inst.index() + usize::from(op.access.is_def())));
                mention(op.vreg, need(inst, op).map_or(copy, |need| need.indices()), op.fixed());
            }
            self.demanded.extend([RegSet::EMPTY, problem.demands(inst).before, problem.demands(inst).after]);
        }
        problem.args(block).iter().for_each(|&arg| mention(arg, copied_before(problem.terminator(block)), None));
        self.ranked.sort_by_key(|&value| Reverse(self.tallies[value].count));
    }

    /// Gives the values of a bank their registers, and says whether each got one.
    fn assign(&mut self, problem: &Problem, bank: Bank) -> bool {
        self.given.clear();
        self.given.resize(self.demanded.len(), RegSet::EMPTY);
        let mut all_fit = true;
        for &value in self.ranked.iter().filter(|&&value| problem.bank(value) == bank) {
            let tally = &mut self.tallies[value];
            let free = without(problem.registers.of_bank(bank) - self.set_aside, &self.given[tally.life.clone()]);
            let free = prefer(free, without(free, &self.demanded[tally.life.clone()]));
            tally.register =
                tally.hint.filter(|&hint| free.contains(hint)).or_else(|| problem.registers.first_of(bank, free));
            match tally.register {
                Some(register) => self.given[tally.life.clone()].iter_mut().for_each(|given| given.insert(register)),
                None => all_fit = false,
            }
        }
        all_fit
    }
}

impl Policy for FrequencyCount {
    const EVICTION: &'static str = "the instruction must borrow a register, or another value owns this one";

    fn begin_block(&mut self, registers: &Registers, block: Block) {
        let problem = registers.problem;
        self.count(problem, block);
        self.set_aside = RegSet::EMPTY;
        for bank in Bank::ALL {
            if !self.assign(problem, bank) {
                self.set_aside |= RegSet::of(&problem.registers.order(bank)[..FEASIBLE_REGISTERS]);
                self.assign(problem, bank);
            }
        }
    }

    fn choose(&self, registers: &Registers, Request { value, allowed, .. }: Request) -> Choice {
        if let Some(own) = self.tallies[value].register.filter(|&own| allowed.contains(own)) {
            return (own, "its frequency count has won it that register for the block");
        }
        let free = prefer(allowed - registers.occupied, self.set_aside);
        let count = |&register: &PReg| registers.holder(register).map(|holder| self.tallies[holder].count);
        let register = registers.problem.registers.first_of(registers.problem.bank(value), free);
        let register = register.or_else(|| allowed.iter().min_by_key(count)).expect("some register is allowed");
        (register, "it has no register of its own here, so it passes through that one")
    }

    fn relocate(&self, _: &Registers, Request { value, allowed, .. }: Request) -> Option<Choice> {
        self.tallies[value].register.filter(|&own| allowed.contains(own)).map(|own| (own, "that register is its own"))
    }

    fn may_stay(&self, value: VReg, register: PReg) -> bool {
        self.tallies[value].register == Some(register)
    }
}
