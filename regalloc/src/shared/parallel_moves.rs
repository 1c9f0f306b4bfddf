//! Turns moves that are meant to happen at once into edits that run one after another.
//!
//! It needs no free register: a cycle can be broken through a slot, and a move between slots can borrow a register.

use nova_mips::mir::{InstId, VReg};
use nova_mips::{PReg, RegSet};

use crate::{Allocation, Edit, Location, Problem, Source, SpillSlot};

#[derive(Clone, Copy)]
struct Move {
    value: VReg,
    from: Source,
    to: Location,
    /// The move that overwrites this one's source, and so must wait for it.
    overwriter: Option<usize>,
    /// How many moves have still to read this one's destination.
    readers: u32,
    is_done: bool,
}

/// Reusable for one set of moves after another.
#[derive(Default)]
pub struct ParallelMoves {
    moves: Vec<Move>,
    ready: Vec<usize>,
    /// The registers that hold what they are to end with.
    settled: RegSet,
    /// For breaking a cycle, and for a borrowed register.
    spare_slots: [Option<SpillSlot>; 2],
}

impl ParallelMoves {
    /// No two moves may have one destination. A move from a register to itself keeps that register safe.
    #[inline]
    pub fn add(&mut self, value: VReg, from: impl Into<Source>, to: impl Into<Location>) {
        let (from, to) = (from.into(), to.into());
        if from != Source::At(to) {
            self.moves.push(Move { value, from, to, overwriter: None, readers: 0, is_done: false });
        } else if let Location::Register(reg) = to {
            self.settled.insert(reg);
        }
    }

    /// Adds the edits before an instruction. The `kept` registers hold other live values; any allocatable one that is
    /// neither kept nor named by a move may be overwritten.
    #[inline]
    pub fn resolve(&mut self, problem: &Problem, allocation: &mut Allocation, before: InstId, kept: RegSet) {
        if !self.moves.is_empty() {
            self.settled |= kept;
            Resolver { state: self, problem, allocation, before }.run();
            self.moves.clear();
        }
        self.settled = RegSet::EMPTY;
    }

    fn link(&mut self) {
        self.moves.sort_by_key(|pending| pending.to);
        for index in 0..self.moves.len() {
            let Source::At(from) = self.moves[index].from else { continue };
            if let Ok(overwriter) = self.moves.binary_search_by_key(&from, |pending| pending.to) {
                self.moves[index].overwriter = Some(overwriter);
                self.moves[overwriter].readers += 1;
            }
        }
        // Taken from the end, so slots are written first, while the registers that wait for a value are still free.
        self.ready.extend((0..self.moves.len()).filter(|&index| self.moves[index].readers == 0));
    }
}

struct Resolver<'a> {
    state: &'a mut ParallelMoves,
    problem: &'a Problem<'a>,
    allocation: &'a mut Allocation,
    before: InstId,
}

impl Resolver<'_> {
    fn run(&mut self) {
        if let [Move { value, from, to: Location::Register(to), .. }] = self.state.moves[..] {
            return self.emit(Edit::fetch(value, from, to));
        }
        self.state.link();
        let mut reading = [0u32; PReg::COUNT];
        self.state
            .moves
            .iter()
            .filter_map(|pending| register_of(pending.from))
            .for_each(|reg| reading[reg.index()] += 1);
        let mut first_left = 0;
        loop {
            while let Some(index) = self.state.ready.pop() {
                let Move { value, from, to, .. } = self.state.moves[index];
                self.transfer(value, from, to, &reading);
                self.state.settled |= register_of(to.into()).into_iter().collect();
                self.state.moves[index].is_done = true;
                self.release_source(index, &mut reading);
            }
            // All that is left is cycles. Setting one source aside opens one.
            let Some(skipped) = self.state.moves[first_left..].iter().position(|pending| !pending.is_done) else {
                return;
            };
            first_left += skipped;
            let Move { value, from, .. } = self.state.moves[first_left];
            let aside = self.free_register(value, &reading).map_or_else(|| self.spare_slot(0).into(), Location::from);
            self.transfer(value, from, aside, &reading);
            self.release_source(first_left, &mut reading);
            self.state.moves[first_left].from = aside.into();
            register_of(aside.into()).into_iter().for_each(|reg| reading[reg.index()] += 1);
        }
    }

    fn release_source(&mut self, index: usize, reading: &mut [u32]) {
        register_of(self.state.moves[index].from).into_iter().for_each(|reg| reading[reg.index()] -= 1);
        if let Some(overwriter) = self.state.moves[index].overwriter.take() {
            self.state.moves[overwriter].readers -= 1;
            self.state.ready.extend((self.state.moves[overwriter].readers == 0).then_some(overwriter));
        }
    }

    fn free_register(&self, value: VReg, reading: &[u32]) -> Option<PReg> {
        let order = self.problem.registers.order(self.problem.bank(value));
        order.iter().copied().find(|&reg| reading[reg.index()] == 0 && !self.state.settled.contains(reg))
    }

    fn spare_slot(&mut self, which: usize) -> SpillSlot {
        *self.state.spare_slots[which].get_or_insert_with(|| self.allocation.add_slot())
    }

    fn transfer(&mut self, value: VReg, from: Source, to: Location, reading: &[u32]) {
        match (register_of(from), to) {
            (_, Location::Register(to)) => self.emit(Edit::fetch(value, from, to)),
            (Some(from), Location::Slot(to)) => self.emit(Edit::Spill { value, from, to }),
            (None, Location::Slot(to)) => {
                let free = self.free_register(value, reading);
                let via = free.unwrap_or(self.problem.registers.order(self.problem.bank(value))[0]);
                let stash = free.is_none().then(|| self.spare_slot(1));
                stash.into_iter().for_each(|slot| self.emit(Edit::Stash { from: via, to: slot }));
                self.emit(Edit::fetch(value, from, via));
                self.emit(Edit::Spill { value, from: via, to });
                stash.into_iter().for_each(|slot| self.emit(Edit::Unstash { from: slot, to: via }));
            }
        }
    }

    fn emit(&mut self, edit: Edit) {
        self.allocation.edits.push((self.before, edit));
    }
}

fn register_of(source: Source) -> Option<PReg> {
    if let Source::At(Location::Register(reg)) = source { Some(reg) } else { None }
}
