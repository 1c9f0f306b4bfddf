//! What lies ahead of a value that is about to get a register: calls that it lives through, and fixed uses.
//!
//! One backward sweep. A back edge brings nothing, since by then the header has its registers, which are a better guide.

use nova_ir::Block;
use nova_mips::PReg;
use nova_mips::mir::InstId;

use super::grid::{Cell, CellSet, Grid, Shape, Step, Table};
use super::regs::Regs;
use super::residence::Residence;
use crate::Problem;

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Wish {
    /// Registers that the value would have to leave, and how often.
    pub avoid: Regs,
    pub avoid_weight: f32,
    /// Those of them that it would have to leave first.
    pub avoid_soon: Regs,
    /// Registers that other values will want while this one lives.
    pub spare: Regs,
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

    /// Adds an instruction that takes some registers, and whose defs will want others.
    fn live_through(&mut self, taken: Regs, wanted: Regs, frequency: f32) {
        self.spare |= wanted;
        if !taken.is_empty() {
            self.avoid |= taken;
            self.avoid_soon = taken;
            self.avoid_weight = self.avoid_weight.max(frequency);
        }
        if self.want.is_some_and(|reg| taken.contains(reg)) {
            (self.want, self.want_weight) = (None, 0.0);
        }
    }

    /// What being in a register is worth for the future.
    #[inline]
    pub fn worth(&self, reg: PReg) -> f32 {
        let gain = if self.want == Some(reg) { self.want_weight } else { 0.0 };
        gain - if self.avoid.contains(reg) { self.avoid_weight } else { 0.0 }
    }
}

/// An index into a pool of wishes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct WishId(u32);

impl WishId {
    /// The empty wish, which most values have.
    pub const NONE: WishId = WishId(0);
}

pub(super) struct Wishes {
    pool: Vec<Wish>,
    pub of_entry: Table<WishId>,
    /// From the instruction on, for a def or for a use that may be a reload.
    pub of_operand: Vec<WishId>,
}

impl std::ops::Index<WishId> for Wishes {
    type Output = Wish;

    #[inline]
    fn index(&self, id: WishId) -> &Wish {
        &self.pool[id.0 as usize]
    }
}

impl Wishes {
    pub fn new(problem: &Problem, grid: &Grid, residence: &Residence) -> Wishes {
        let mut pool = Vec::with_capacity(32 + problem.inst_count() / 2);
        pool.push(Wish::default());
        let wishes = Wishes {
            pool,
            of_entry: Table::new(grid.strip_count(), WishId::NONE),
            of_operand: vec![WishId::NONE; problem.operand_count()],
        };
        let live = CellSet::new(grid.strip_count());
        let mut sweep = Sweep { problem, grid, residence, wishes, live, last_merge: [WishId::NONE; 3] };
        for &block in grid.order.iter().rev() {
            sweep.leave(block);
            let frequency = problem.frequency(block);
            for step in grid.steps(block).iter().rev() {
                if step.shape == Shape::Constrained {
                    sweep.constrained(step.inst, frequency)
                } else {
                    sweep.simple(step, frequency)
                }
            }
            sweep.live.drain(|_, _| {});
        }
        sweep.wishes
    }

    /// A wish like the old one, but for a change.
    #[inline]
    fn changed(&mut self, old: WishId, change: impl FnOnce(&mut Wish)) -> WishId {
        let mut wish = self[old];
        change(&mut wish);
        if wish == self[old] {
            return old;
        }
        self.pool.push(wish);
        WishId(self.pool.len() as u32 - 1)
    }
}

struct Sweep<'a> {
    problem: &'a Problem<'a>,
    grid: &'a Grid,
    residence: &'a Residence,
    /// For the block at hand, `of_entry` describes the current point.
    wishes: Wishes,
    /// The values whose registers will be read.
    live: CellSet,
    /// Two wishes and their sum. Values that have come the same way share a wish, so the same sum is often asked again.
    last_merge: [WishId; 3],
}

impl Sweep<'_> {
    /// Starts at a block's end, with the wishes of its successors.
    fn leave(&mut self, block: Block) {
        let (grid, residence) = (self.grid, self.residence);
        grid.strips(block).for_each(|strip| self.live.insert_lanes(strip, residence.strips[strip].exit.needed));
        for edge in grid.outgoing(block).iter().filter(|edge| edge.to != block) {
            residence.for_each_carried(grid, edge, |here, there| self.adopt(here, self.wishes.of_entry[there]));
        }
    }

    /// Adds a wish to those that a value has.
    #[inline]
    fn adopt(&mut self, cell: Cell, wish: WishId) {
        let own = &mut self.wishes.of_entry[cell];
        if *own == WishId::NONE {
            *own = wish;
        } else if wish != WishId::NONE && wish != *own {
            self.merge(cell, wish);
        }
    }

    #[inline(never)]
    fn merge(&mut self, cell: Cell, other: WishId) {
        let own = self.wishes.of_entry[cell];
        if self.last_merge[..2] != [own, other] {
            let added = self.wishes[other];
            self.last_merge = [own, other, self.wishes.changed(own, |wish| wish.merge(&added))];
        }
        self.wishes.of_entry[cell] = self.last_merge[2];
    }

    #[inline]
    fn end(&mut self, cell: Cell) -> WishId {
        self.live.remove(cell);
        std::mem::replace(&mut self.wishes.of_entry[cell], WishId::NONE)
    }

    #[inline]
    fn simple(&mut self, step: &Step, frequency: f32) {
        let result = step.def().map_or(WishId::NONE, |number| self.define(number));
        if let Some(wanted) = self.wishes[result].want {
            self.live_through(step.inst, wanted.into(), frequency);
        }
        step.uses().rev().for_each(|number| self.read(number));
        // The source of a copy would like to become it.
        if step.shape == Shape::Copy {
            self.pass_on(result, step.uses().start);
        }
    }

    #[inline(never)]
    fn constrained(&mut self, inst: InstId, frequency: f32) {
        let problem = self.problem;
        let operands = problem.numbered_operands(inst);
        let mut wanted = Regs::EMPTY;
        for (number, op) in operands.clone().filter(|(_, op)| op.access.is_def()) {
            let wish = self.define(number);
            wanted |= self.wishes[wish].want.filter(|_| op.fixed().is_none()).into();
        }
        self.live_through(inst, wanted, frequency);
        for (number, op) in operands.clone().filter(|(_, op)| op.access.is_use()) {
            // The return address may be anywhere, but a reader looks for it in `$ra`.
            if let Some(reg) = op.fixed().or(problem.saved_register(op.vreg)) {
                self.want(self.grid.cell(number), reg, frequency);
            }
        }
        operands.clone().rev().filter(|(_, op)| op.access.is_use()).for_each(|(number, _)| self.read(number));
        for (number, op) in operands {
            if let Some(used) = problem.tied_use(inst, op) {
                self.pass_on(self.wishes.of_operand[number], used);
            }
        }
    }

    #[inline]
    fn define(&mut self, number: usize) -> WishId {
        self.wishes.of_operand[number] = self.end(self.grid.cell(number));
        self.wishes.of_operand[number]
    }

    #[inline(always)]
    fn read(&mut self, number: usize) {
        let cell = self.grid.cell(number);
        // A use that reloads its value says nothing about the register that the value was in before.
        self.wishes.of_operand[number] = if self.residence.operands[number].is_fetched {
            self.end(cell)
        } else {
            self.live.insert(cell);
            self.wishes.of_entry[cell]
        };
    }

    /// Gives the wish of a def to the use whose register it would like to continue.
    fn pass_on(&mut self, wish: WishId, used: usize) {
        if !self.residence.operands[used].is_fetched {
            self.adopt(self.grid.cell(used), wish);
        }
    }

    fn want(&mut self, cell: Cell, reg: PReg, frequency: f32) {
        if Regs::from(self.problem.registers.allocatable()).contains(reg) {
            let added = Wish { want: Some(reg), want_weight: frequency, ..Wish::default() };
            self.wishes.of_entry[cell] = self.wishes.changed(self.wishes.of_entry[cell], |wish| wish.merge(&added));
        }
    }

    /// Tells the values that live through an instruction which registers it takes, and which its defs will want.
    fn live_through(&mut self, inst: InstId, wanted: Regs, frequency: f32) {
        let (problem, grid, demands) = (self.problem, self.grid, self.problem.demands(inst));
        let (before, after) = (Regs::from(demands.before), Regs::from(demands.after));
        for (strip, lanes) in self.live.by_strip() {
            let bank = Regs::from(problem.registers.of_bank(grid.bank(strip)));
            if ((before | after | wanted) & bank).is_empty() {
                continue;
            }
            // Neighbours often have the same wish, and then go on sharing it.
            let mut last = None;
            for cell in strip.cells(lanes) {
                let (value, old) = (grid.values[cell], self.wishes.of_entry[cell]);
                if problem.saved_register(value).is_some_and(|reg| reg != PReg::RA) {
                    continue;
                }
                let mut taken = (before | after) & bank;
                if !((before - after) & bank).is_empty() {
                    let own = problem.operands(inst).iter().filter(|op| op.vreg == value);
                    taken = taken - (own.fold(Regs::EMPTY, |own, op| own | op.fixed().into()) - after);
                }
                let new = match last {
                    Some((from, to)) if from == (old, taken) => to,
                    _ => self.wishes.changed(old, |wish| wish.live_through(taken, wanted & bank, frequency)),
                };
                (self.wishes.of_entry[cell], last) = (new, Some(((old, taken), new)));
            }
        }
    }
}
