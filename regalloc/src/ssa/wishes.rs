//! What lies ahead of a value that is about to get a register: calls that it lives through, and fixed uses.
//!
//! One backward sweep. A back edge brings nothing, since by then the header has its registers, which are a better guide.

use cranelift_entity::{PrimaryMap, SecondaryMap};
use nova_mips::mir::{Constraint, InstId, VReg};
use nova_mips::{PReg, RegSet};

use super::residence::{EntryId, Residence};
use crate::Problem;

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Wish {
    /// Registers that the value would have to leave, and how often.
    pub avoid: RegSet,
    pub avoid_weight: f32,
    /// Those of them that it would have to leave first.
    pub avoid_soon: RegSet,
    /// Registers that other values will want while this one lives.
    pub spare: RegSet,
    /// The register that a fixed use wants it in, and how often.
    pub want: Option<PReg>,
    pub want_weight: f32,
}

impl Wish {
    /// Adds the wish of another path, or of another value that continues this one.
    fn merge(&mut self, other: &Wish) {
        if other.avoid_weight > self.avoid_weight {
            (self.avoid_weight, self.avoid_soon) = (other.avoid_weight, other.avoid_soon);
        }
        self.avoid |= other.avoid;
        self.spare |= other.spare;
        if other.want_weight > self.want_weight {
            (self.want, self.want_weight) = (other.want, other.want_weight);
        }
    }

    /// What being in a register is worth for the future.
    pub fn worth(&self, reg: PReg) -> f32 {
        let gain = if self.want == Some(reg) { self.want_weight } else { 0.0 };
        gain - if self.avoid.contains(reg) { self.avoid_weight } else { 0.0 }
    }
}

/// An index into a pool of wishes. The default is the empty wish, which most values have.
#[derive(Clone, Copy, Default)]
pub(super) struct WishId(u32);

pub(super) struct Wishes {
    pool: Vec<Wish>,
    pub of_entry: PrimaryMap<EntryId, WishId>,
    /// From the instruction on, for a def or for a use that may be a reload.
    pub of_operand: Vec<WishId>,
}

impl std::ops::Index<WishId> for Wishes {
    type Output = Wish;

    fn index(&self, id: WishId) -> &Wish {
        &self.pool[id.0 as usize]
    }
}

impl Wishes {
    pub fn new(problem: &Problem, residence: &Residence) -> Wishes {
        let wishes = Wishes {
            pool: vec![Wish::default()],
            of_entry: vec![WishId::default(); residence.entries.len()].into(),
            of_operand: vec![WishId::default(); problem.operand_count()],
        };
        let mut sweep = Sweep { problem, residence, wishes, current: SecondaryMap::new(), live: Vec::new() };
        sweep.current.resize(problem.vreg_count());
        for &block in problem.order().iter().rev() {
            for &to in problem.cfg.successors(block) {
                for &(link, entry) in residence.links(block, to) {
                    if link.exit.is_some() && residence.entries[entry].is_needed {
                        sweep.adopt(link.value, sweep.wishes.of_entry[entry]);
                    }
                }
            }
            problem.insts(block).rev().for_each(|inst| sweep.instruction(inst, problem.frequency(block)));
            for entry in residence.entries(block) {
                sweep.wishes.of_entry[entry] = sweep.current[residence.entries[entry].value].unwrap_or_default();
            }
            sweep.live.drain(..).for_each(|value| sweep.current[value] = None);
        }
        sweep.wishes
    }
}

struct Sweep<'a> {
    problem: &'a Problem<'a>,
    residence: &'a Residence,
    wishes: Wishes,
    /// Set for the values that are in a register, which `live` lists.
    current: SecondaryMap<VReg, Option<WishId>>,
    live: Vec<VReg>,
}

impl Sweep<'_> {
    fn change(&mut self, value: VReg, change: impl FnOnce(&mut Wish)) {
        let old = self.current[value].unwrap_or_default();
        let mut wish = self.wishes[old];
        change(&mut wish);
        if wish != self.wishes[old] {
            self.current[value] = Some(WishId(self.wishes.pool.len() as u32));
            self.wishes.pool.push(wish);
        }
    }

    /// Makes a value live, with a wish added to those that it has.
    #[inline]
    fn adopt(&mut self, value: VReg, wish: WishId) {
        match self.current[value] {
            None => {
                self.current[value] = Some(wish);
                self.live.push(value);
            }
            Some(own) if own.0 == 0 => self.current[value] = Some(wish),
            Some(own) if wish.0 != 0 && wish.0 != own.0 => self.merge(value, wish),
            Some(_) => {}
        }
    }

    #[inline(never)]
    fn merge(&mut self, value: VReg, other: WishId) {
        let other = self.wishes[other];
        self.change(value, |wish| wish.merge(&other));
    }

    fn end(&mut self, value: VReg) -> WishId {
        let wish = self.current[value].take();
        if wish.is_some() {
            self.live.swap_remove(self.live.iter().rposition(|&other| other == value).expect("the value is live"));
        }
        wish.unwrap_or_default()
    }

    fn instruction(&mut self, inst: InstId, frequency: f32) {
        let (problem, residence) = (self.problem, self.residence);
        let operands = problem.numbered_operands(inst);
        let mut wanted = RegSet::EMPTY;
        for (number, op) in operands.clone() {
            // A later use that had to reload the value says nothing about the register that it is in here.
            let is_reloaded_later =
                || !operands.clone().any(|(number, other)| other.vreg == op.vreg && residence.keeps[number]);
            if op.access.is_def() {
                let wish = self.end(op.vreg);
                self.wishes.of_operand[number] = if residence.keeps[number] { wish } else { WishId::default() };
                wanted |= self.wishes[wish].want.filter(|_| op.fixed().is_none()).into_iter().collect();
            } else if self.current[op.vreg].is_some() && is_reloaded_later() {
                self.end(op.vreg);
            }
        }
        if !wanted.is_empty() || !problem.is_plain(inst) {
            self.live_through(inst, wanted, frequency);
        }
        for (number, op) in operands.clone().filter(|(_, op)| op.access.is_use()) {
            self.adopt(op.vreg, WishId::default());
            // The return address may be anywhere, but a reader looks for it in `$ra`.
            if let Some(reg) = op
                .fixed()
                .or(problem.saved_register(op.vreg))
                .filter(|&reg| problem.registers.allocatable().contains(reg))
            {
                self.change(op.vreg, |wish| {
                    wish.merge(&Wish { want: Some(reg), want_weight: frequency, ..Wish::default() })
                });
            }
            self.wishes.of_operand[number] = self.current[op.vreg].unwrap_or_default();
        }
        // The source of a copy or of a tied def would like to become it.
        for (number, op) in operands.filter(|(_, op)| op.access.is_def()) {
            let source = match op.constraint {
                Constraint::Tied(used) => Some(problem.operands(inst)[usize::from(used)].vreg),
                _ => problem.as_copy(inst).map(|(_, source)| source),
            };
            source.into_iter().for_each(|source| self.adopt(source, self.wishes.of_operand[number]));
        }
    }

    /// Tells the values that live through an instruction which registers it takes, and which its defs will want.
    fn live_through(&mut self, inst: InstId, wanted: RegSet, frequency: f32) {
        let (problem, demands) = (self.problem, self.problem.demands(inst));
        for index in 0..self.live.len() {
            let value = self.live[index];
            if problem.saved_register(value).is_some_and(|reg| reg != PReg::RA) {
                continue;
            }
            let own: RegSet =
                problem.operands(inst).iter().filter(|op| op.vreg == value).filter_map(|op| op.fixed()).collect();
            let bank = problem.registers.of_bank(problem.bank(value));
            let taken = ((demands.before - own) | demands.after) & bank;
            self.change(value, |wish| {
                wish.spare |= wanted & bank;
                if !taken.is_empty() {
                    wish.avoid |= taken;
                    wish.avoid_soon = taken;
                    wish.avoid_weight = wish.avoid_weight.max(frequency);
                }
                if wish.want.is_some_and(|reg| taken.contains(reg)) {
                    (wish.want, wish.want_weight) = (None, 0.0);
                }
            });
        }
    }
}
