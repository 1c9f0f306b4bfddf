//! Spilling: decides which values are in registers, but not in which ones.
//!
//! Invariant: afterwards every instruction has room for its operands, and for the values that live through it in the
//! registers that it leaves alone, so assignment cannot fail and never spills.
//!
//! The value to evict is the one whose next use is furthest away for what it costs to bring back.

use std::cmp::Reverse;
use std::hint::select_unpredictable;

use nova_ir::Block;
use nova_mips::mir::{Access, InstId, VReg};
use nova_mips::{Bank, PReg};
use smallvec::SmallVec;

use super::grid::{Cell, CellSet, Edge, Grid, Lanes, Mention, Shape, Step, Table, each_lane};
use super::next_use::{FAR, LOOP_EXIT, NEVER, NextUses};
use super::residence::Residence;
use crate::{Action, Event, Operand, Problem, Trace};

/// The `barred` cells are not to be in a register at the start of their blocks.
pub(super) fn run(problem: &Problem, grid: &Grid, uses: &NextUses, barred: &[Cell], trace: &mut Trace) -> Residence {
    let mut spiller = Spiller {
        problem,
        grid,
        uses,
        trace,
        result: Residence::new(problem, grid),
        room: Bank::ALL.map(|bank| problem.registers.order(bank).len()),
        block: problem.order()[0],
        held: CellSet::new(grid.strip_count()),
        count: [0; 2],
        last_operand: Table::default(),
        candidates: Vec::new(),
    };
    barred.iter().for_each(|&cell| spiller.result.strips[cell.strip()].barred |= cell.bit());
    for &block in &grid.order {
        spiller.enter(block);
        for step in grid.steps(block) {
            if step.shape == Shape::Constrained { spiller.constrained(step.inst) } else { spiller.simple(step) }
        }
        spiller.leave();
    }
    let mut result = spiller.result;
    result.reconcile_edges(grid, uses);
    result
}

struct Spiller<'a> {
    problem: &'a Problem<'a>,
    grid: &'a Grid,
    uses: &'a NextUses,
    trace: &'a mut Trace,
    /// For the block at hand, `untouched` and the exit's `dirty` describe the current point.
    result: Residence,
    /// How many registers each bank has.
    room: [usize; 2],
    block: Block,
    /// The values in registers, and how many of them each bank has.
    held: CellSet,
    count: [usize; 2],
    /// For the held values that are no longer untouched.
    last_operand: Table<u32>,
    /// Values with their ranks. The bits of positive floats are in the order of their values.
    candidates: Vec<(u32, VReg, Cell)>,
}

impl Spiller<'_> {
    fn enter(&mut self, block: Block) {
        let grid = self.grid;
        self.block = block;
        self.last_operand.cover(grid.row(block), 0);
        match grid.only_way_in(block) {
            Some(edge) => self.take_over(edge),
            None => self.merge(),
        }
        self.count = [0; 2];
        for strip in grid.strips(block) {
            let state = &mut self.result.strips[strip];
            (state.untouched, state.exit.dirty) = (state.entry.all, state.entry.dirty);
            self.held.insert_lanes(strip, state.entry.all);
            self.count[grid.bank(strip) as usize] += state.entry.all.count_ones() as usize;
        }
        for bank in Bank::ALL {
            if self.count[bank as usize] > self.room[bank as usize] {
                self.trim_entries(bank);
            }
        }
    }

    /// A block starts as its predecessor ends, less what has died. One that has not been visited yet holds nothing.
    #[inline]
    fn take_over(&mut self, edge: &Edge) {
        for passage in self.grid.passages(edge) {
            let (exit, entry) = (self.result.strips[passage.from].exit, &mut self.result.strips[passage.to].entry);
            entry.all |= passage.live & exit.all;
            entry.dirty |= passage.live & exit.all & exit.dirty;
        }
    }

    /// A join wants in registers what any predecessor has there, and what its loop will use.
    fn merge(&mut self) {
        let (grid, distances) = (self.grid, &self.uses.at_entry);
        for edge in grid.incoming(self.block) {
            self.take_over(edge);
            for handover in grid.handovers(edge) {
                if self.result.is_held_at_exit(handover.arg) && distances[handover.param] != NEVER {
                    self.result.strips[handover.param.strip()].entry.all |= handover.param.bit();
                }
            }
        }
        let is_header = self.problem.loops.headed_by(self.block).is_some();
        for strip in grid.strips(self.block) {
            let state = &mut self.result.strips[strip];
            if is_header {
                let near = distances[strip].iter().rev();
                state.entry.all |= near.fold(0, |lanes, &distance| lanes << 1 | Lanes::from(distance < LOOP_EXIT));
            }
            state.entry.all &= !state.barred;
            state.entry.dirty |= !grid.live_in(strip);
        }
    }

    /// Keeps those of a join's entries that are used soonest and, unless it heads a loop, arrive in a register most.
    #[cold]
    fn trim_entries(&mut self, bank: Bank) {
        let (first, room) = (self.problem.first_inst(self.block), self.room[bank as usize]);
        self.rank_held(first, bank, |_| true);
        if self.problem.loops.headed_by(self.block).is_none() {
            let arrivals = self.arrivals();
            for (rank, _, cell) in &mut self.candidates {
                *rank = (f32::from_bits(*rank) / arrivals[*cell].powi(2)).to_bits();
            }
        }
        self.candidates.select_nth_unstable(room);
        for index in room..self.candidates.len() {
            let cell = self.candidates[index].2;
            self.release(cell, bank);
            self.result.strips[cell.strip()].entry.all &= !cell.bit();
        }
    }

    /// How often each value comes into the block in a register, as a share of the block's runs.
    fn arrivals(&self) -> Table<f32> {
        let (problem, grid) = (self.problem, self.grid);
        let mut arrivals = Table::default();
        arrivals.reset(grid.row(self.block), 0.0);
        for edge in grid.incoming(self.block) {
            let share = (edge.frequency / problem.frequency(self.block)).clamp(1e-6, 1.0);
            for passage in grid.passages(edge) {
                let row = &mut arrivals[passage.to];
                each_lane(passage.live & self.result.strips[passage.from].exit.all).for_each(|lane| row[lane] += share);
            }
            for handover in grid.handovers(edge).iter().filter(|handover| self.result.is_held_at_exit(handover.arg)) {
                arrivals[handover.param] += share;
            }
        }
        arrivals
    }

    fn leave(&mut self) {
        self.held.drain(|strip, lanes| {
            let state = &mut self.result.strips[strip];
            state.exit.all = lanes;
            each_lane(lanes & !state.untouched)
                .for_each(|lane| self.result.last_operands.push(self.last_operand[strip][lane]));
        });
    }

    /// Makes candidates of the held values of a bank that are `eligible`, ranked by how little their eviction loses.
    fn rank_held(&mut self, inst: InstId, bank: Bank, eligible: impl Fn(VReg) -> bool) {
        let (problem, grid) = (self.problem, self.grid);
        let position = (inst.as_u32() - problem.first_inst(self.block).as_u32()) as f32;
        let frequency = problem.frequency(self.block);
        self.candidates.clear();
        for (strip, lanes) in self.held.by_strip().filter(|&(strip, _)| grid.bank(strip) == bank) {
            let state = &self.result.strips[strip];
            for cell in strip.cells(lanes).filter(|&cell| eligible(grid.values[cell])) {
                let next_use = if cell.is_in(state.untouched) {
                    self.uses.at_entry[cell]
                } else {
                    self.uses.after_operand[self.last_operand[cell] as usize]
                };
                let (value, is_dirty) = (grid.values[cell], cell.is_in(state.exit.dirty));
                let rank = dispensability(problem, value, next_use - position + 1.0, is_dirty, frequency);
                self.candidates.push((rank.to_bits(), value, cell));
            }
        }
    }

    #[inline]
    fn hold(&mut self, cell: Cell, bank: Bank, operand: usize, is_dirty: bool) {
        self.held.insert(cell);
        self.count[bank as usize] += 1;
        self.last_operand[cell] = operand as u32;
        let dirty = &mut self.result.strips[cell.strip()].exit.dirty;
        *dirty = if is_dirty { *dirty | cell.bit() } else { *dirty & !cell.bit() };
    }

    #[inline]
    fn release(&mut self, cell: Cell, bank: Bank) {
        self.held.remove(cell);
        self.count[bank as usize] -= 1;
        self.result.strips[cell.strip()].untouched &= !cell.bit();
    }

    /// Evicts until no more than `room` values of the bank are left. Those that are `pinned` stay.
    #[inline]
    fn limit(&mut self, inst: InstId, bank: Bank, room: usize, pinned: impl Fn(VReg) -> bool) {
        if self.count[bank as usize] > room {
            self.evict(inst, bank, self.count[bank as usize] - room, &pinned);
        }
    }

    #[inline(never)]
    fn evict(&mut self, inst: InstId, bank: Bank, excess: usize, pinned: &dyn Fn(VReg) -> bool) {
        let room = self.count[bank as usize] - excess;
        self.rank_held(inst, bank, |value| !pinned(value));
        self.candidates.select_nth_unstable_by_key(excess - 1, |&(rank, value, _)| (Reverse(rank), value));
        for index in 0..excess {
            let (_, value, cell) = self.candidates[index];
            self.release(cell, bank);
            if cell.is_in(self.result.strips[cell.strip()].exit.dirty) {
                self.result.evictions.push((value, self.block));
            }
            self.trace
                .record(|| Event::new(Action::Evict, value, eviction_reason(self.problem, inst, value, room)).at(inst));
        }
    }

    #[inline]
    fn simple(&mut self, step: &Step) {
        let (grid, inst, numbers) = (self.grid, step.inst, step.uses());
        let (uses, after) = (&grid.mentions[numbers.clone()], &self.uses.after_operand[numbers.clone()]);
        let mut has_fetched = false;
        for (number, &Mention { cell, bank, .. }) in numbers.zip(uses) {
            if !self.read(number, cell) {
                self.hold(cell, bank, number, false);
                has_fetched = true;
            }
        }
        if has_fetched {
            let is_used = |value| uses.iter().any(|mention| grid.values[mention.cell] == value);
            Bank::ALL.into_iter().for_each(|bank| self.limit(inst, bank, self.room[bank as usize], is_used));
        }
        // Whether a value dies is hard to predict, so this loop does not branch on it.
        for (mention, &after) in uses.iter().zip(after) {
            self.held.remove_lanes(mention.cell.strip(), Lanes::from(after == NEVER) << mention.cell.lane());
            self.count[mention.bank as usize] -= usize::from(after == NEVER);
        }
        let Some(number) = step.def() else { return };
        let (Mention { cell, bank, .. }, is_constant) = (grid.mentions[number], step.shape == Shape::Constant);
        if !is_constant {
            self.limit(inst, bank, self.room[bank as usize] - 1, |_| false);
        }
        if self.uses.after_operand[number] != NEVER {
            self.hold(cell, bank, number, !is_constant);
            // A constant need not be made here, so it has to compete for its place.
            self.limit(inst, bank, self.room[bank as usize], |_| false);
        }
    }

    #[inline(never)]
    fn constrained(&mut self, inst: InstId) {
        let (problem, grid) = (self.problem, self.grid);
        let operands = problem.numbered_operands(inst);
        for (number, op) in operands.clone().filter(|(_, op)| op.access.is_use()) {
            // A fixed or tied use is loaded straight into the register that it needs.
            if !self.read(number, grid.cell(number)) && op.is_free_use() {
                self.hold(grid.cell(number), op.bank, number, false);
            }
        }
        Bank::ALL.into_iter().for_each(|bank| self.make_room_for_constrained(inst, bank));
        for (number, op) in operands {
            if op.access.is_def() && self.uses.after_operand[number] != NEVER {
                self.hold(grid.cell(number), op.bank, number, problem.remat_cost(op.vreg).is_none());
            }
        }
        // A def in a register that is not allocatable has to compete for its place.
        Bank::ALL.into_iter().for_each(|bank| self.limit(inst, bank, self.room[bank as usize], |_| false));
    }

    /// Tells whether the use finds its value in a register.
    #[inline(always)]
    fn read(&mut self, number: usize, cell: Cell) -> bool {
        if !self.held.contains(cell) {
            self.result.operands[number].is_fetched = true;
            return false;
        }
        let last = std::mem::replace(&mut self.last_operand[cell], number as u32);
        let state = &mut self.result.strips[cell.strip()];
        let first_touch = state.untouched & cell.bit();
        state.untouched ^= first_touch;
        state.kept |= first_touch;
        state.entry.needed |= first_touch;
        // The first use has no earlier operand to tell. To spare a branch, it leaves its own as it is.
        let earlier = select_unpredictable(first_touch != 0, number, last as usize);
        self.result.operands[earlier].keeps = first_touch == 0;
        true
    }

    fn make_room_for_constrained(&mut self, inst: InstId, bank: Bank) {
        if self.count[bank as usize] == 0 {
            return;
        }
        let problem = self.problem;
        let (all, demands) = (problem.registers.of_bank(bank), problem.demands(inst));
        let has_plenty =
            self.count[bank as usize] + problem.operands(inst).len() <= (all - demands.before - demands.after).len();
        if has_plenty {
            return self.release_dead(inst, |op| op.bank == bank);
        }
        let operands = problem.operands(inst).iter().filter(|op| op.bank == bank);
        let free_uses: SmallVec<[&Operand; 4]> = operands.clone().filter(|op| op.is_free_use()).collect();
        let is_read = |value| free_uses.iter().any(|op| op.vreg == value);
        let is_read_late = |value| free_uses.iter().any(|op| op.vreg == value && op.access == Access::LateUse);
        let spanning = operands.clone().filter(|op| op.is_spanning_def()).count();
        let chosen_defs = operands.filter(|op| op.access.is_def() && op.fixed().is_none()).count();

        self.release_dead(inst, |op| op.bank == bank && !is_read(op.vreg));
        let lodgers = self.lodgers(inst, bank, is_read);
        let room = (all - demands.before).len() - spanning + lodgers.len();
        self.limit(inst, bank, room, |value| is_read(value) || lodgers.contains(&value));
        self.release_dead(inst, |op| op.bank == bank && !is_read_late(op.vreg));
        let room = (all - demands.before - demands.after).len() - spanning + lodgers.len();
        self.limit(inst, bank, room, |value| is_read_late(value) || lodgers.contains(&value));
        self.limit(inst, bank, (all - demands.after).len() - chosen_defs, is_read_late);
        self.release_dead(inst, |op| op.bank == bank);
    }

    /// The held values that need no register of their own, since they can live on where a fixed use wants them.
    fn lodgers(&self, inst: InstId, bank: Bank, is_read: impl Fn(VReg) -> bool) -> SmallVec<[VReg; 4]> {
        let lasting = self.problem.registers.of_bank(bank) - self.problem.demands(inst).after;
        let mut lodgers = SmallVec::new();
        for (number, op) in self.problem.numbered_operands(inst) {
            if self.held.contains(self.grid.cell(number))
                && !is_read(op.vreg)
                && !lodgers.contains(&op.vreg)
                && op.fixed().is_some_and(|reg| lasting.contains(reg))
            {
                lodgers.push(op.vreg);
            }
        }
        lodgers
    }

    /// Frees the registers of those of the `chosen` operands whose values are not used again.
    #[inline]
    fn release_dead(&mut self, inst: InstId, chosen: impl Fn(&Operand) -> bool) {
        for (number, op) in self.problem.numbered_operands(inst) {
            if self.uses.after_operand[number] == NEVER && self.held.contains(self.grid.cell(number)) && chosen(op) {
                self.release(self.grid.cell(number), op.bank);
            }
        }
    }
}

/// How little is lost by evicting a value in a block of that frequency: the largest goes first.
#[inline]
fn dispensability(problem: &Problem, value: VReg, distance: f32, is_dirty: bool, frequency: f32) -> f32 {
    if let Some(reg) = problem.saved_register(value) {
        // One save buys a register for the rest of the function.
        return 4.0 * FAR + if reg == PReg::RA { 1.0 } else { -(reg.index() as f32) };
    }
    match problem.remat_cost(value) {
        Some(cost) if cost as f32 * frequency <= 2.0 => 8.0 * FAR + distance,
        Some(cost) => distance / (0.6 * cost as f32),
        None if is_dirty => {
            let defined = problem.def_block(value).map_or(frequency, |block| problem.frequency(block));
            distance / (1.0 + (defined / frequency).min(1.0))
        }
        None => distance,
    }
}

fn eviction_reason(problem: &Problem, inst: InstId, value: VReg, room: usize) -> String {
    let shortage = if !problem.clobbers(inst).is_empty() {
        format!("the call leaves {room} registers alone")
    } else {
        format!("there is room for {room} values")
    };
    let choice = match (problem.saved_register(value), problem.remat_cost(value)) {
        (Some(_), _) => "this one is not needed until the return",
        (_, Some(_)) => "this one is cheap to make again",
        _ => "this one's next use is furthest away",
    };
    format!("{shortage}, and {choice}")
}
