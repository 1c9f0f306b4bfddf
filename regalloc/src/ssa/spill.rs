//! Spilling: decides which values are in registers, but not in which ones.
//!
//! Invariant: afterwards every instruction has room for its operands, and for the values that live through it in the
//! registers that it leaves alone, so assignment cannot fail and never spills.
//!
//! The value to evict is the one whose next use is furthest away for what it costs to bring back.

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;
use nova_ir::Block;
use nova_mips::mir::{Access, InstId, VReg};
use nova_mips::{Bank, PReg};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::next_use::{FAR, LOOP_EXIT, NEVER, NextUses};
use super::residence::{Entry, EntryId, Exit, Link, Residence, Touch};
use crate::{Action, Event, Operand, Problem, Trace};

/// The values that are not to be in a register at the start of a block.
pub(super) type Barred = FxHashSet<(Block, VReg)>;

pub(super) fn run(problem: &Problem, next_uses: &NextUses, barred: &Barred, trace: &mut Trace) -> Residence {
    let mut spiller = Spiller {
        problem,
        next_uses,
        barred,
        trace,
        result: Residence::new(problem, next_uses.entry_count()),
        values: SecondaryMap::new(),
        held: Default::default(),
        block: problem.order()[0],
        position: 0.0,
    };
    spiller.values.resize(problem.vreg_count());
    for &block in problem.order() {
        spiller.enter(block);
        for inst in problem.insts(block) {
            spiller.instruction(inst);
            spiller.position += 1.0;
        }
        spiller.leave();
    }
    let mut result = spiller.result;
    result.link_joins(problem, next_uses);
    result
}

#[derive(Clone, Copy)]
struct State {
    next_use: f32,
    /// Set while the value is in a register.
    last: Option<Touch>,
    is_clean: bool,
    /// At a block's start, how often the value arrives in a register.
    arrivals: f32,
    /// The last predecessor that was seen to end with the value in a register.
    leaves: PackedOption<Block>,
}

impl Default for State {
    fn default() -> State {
        State { next_use: NEVER, last: None, is_clean: true, arrivals: 0.0, leaves: None.into() }
    }
}

struct Spiller<'a> {
    problem: &'a Problem<'a>,
    next_uses: &'a NextUses<'a>,
    barred: &'a Barred,
    trace: &'a mut Trace,
    result: Residence,
    values: SecondaryMap<VReg, State>,
    /// The values in registers, by bank.
    held: [Vec<VReg>; 2],
    block: Block,
    position: f32,
}

impl Spiller<'_> {
    fn enter(&mut self, block: Block) {
        let problem = self.problem;
        (self.block, self.position) = (block, 0.0);
        let first = self.result.entries.len() as u32;
        match *problem.cfg.predecessors(block) {
            [from] if problem.args(from).is_empty() => self.inherit(from),
            _ => self.merge(),
        }
        self.result.blocks[block].entries = first..self.result.entries.len() as u32;
    }

    /// A block with one way in starts as its predecessor ends, less what has died.
    fn inherit(&mut self, from: Block) {
        self.result.exits(from).for_each(|exit| self.values[self.result.exits[exit].value].next_use = NEVER);
        self.next_uses.live_in(self.block).for_each(|(value, distance)| self.values[value].next_use = distance);
        self.result.blocks[self.block].first_link_in = Some(self.result.links.len() as u32);
        for exit in self.result.exits(from) {
            let Exit { value, is_clean, .. } = self.result.exits[exit];
            if self.values[value].next_use != NEVER {
                self.values[value].is_clean = is_clean;
                let entry = self.add_entry(value);
                self.result.links.push((Link { from, to: self.block, value, exit: exit.into() }, entry));
            }
        }
    }

    #[inline]
    fn add_entry(&mut self, value: VReg) -> EntryId {
        let state = &mut self.values[value];
        let entry = Entry { value, is_clean: state.is_clean, distance: state.next_use, keeps: false, is_needed: false };
        let entry = self.result.entries.push(entry);
        state.last = Some(Touch::Entry(entry));
        self.held[self.problem.bank(value) as usize].push(value);
        entry
    }

    /// Chooses what is in registers at a join: what its predecessors have there, and what a loop will use.
    fn merge(&mut self) {
        let (problem, block) = (self.problem, self.block);
        self.next_uses
            .at_entry(problem, block)
            .for_each(|(value, next_use)| self.values[value] = State { next_use, ..State::default() });
        problem.cfg.predecessors(block).iter().for_each(|&from| self.count_arrivals(from));
        problem.params(block).iter().for_each(|&param| self.values[param].is_clean = false);
        let is_header = problem.loops.headed_by(block).is_some();
        let mut wanted: [SmallVec<[VReg; 32]>; 2] = Default::default();
        self.next_uses.at_entry(problem, block).for_each(|(value, distance)| {
            let is_wanted =
                (self.values[value].arrivals > 0.0 && distance != NEVER) || (is_header && distance < LOOP_EXIT);
            if is_wanted && (self.barred.is_empty() || !self.barred.contains(&(block, value))) {
                wanted[problem.bank(value) as usize].push(value);
            }
        });
        for (bank, wanted) in Bank::ALL.into_iter().zip(&mut wanted) {
            let room = problem.registers.order(bank).len();
            if wanted.len() > room {
                let rank =
                    |value| self.reluctance(value) / if is_header { 1.0 } else { self.values[value].arrivals.powi(2) };
                // The bits of positive floats are in the order of their values.
                let mut ranked: Vec<(u32, VReg)> = wanted.iter().map(|&value| (rank(value).to_bits(), value)).collect();
                ranked.select_nth_unstable(room);
                *wanted = ranked[..room].iter().map(|&(_, value)| value).collect();
            }
            wanted.iter().for_each(|&value| _ = self.add_entry(value));
        }
    }

    /// A predecessor that has not been visited yet has no exits, and so counts for nothing.
    fn count_arrivals(&mut self, from: Block) {
        let problem = self.problem;
        let share = (problem.frequency(from) / problem.frequency(self.block)).clamp(1e-6, 1.0);
        for exit in self.result.exits(from) {
            let Exit { value, is_clean, .. } = self.result.exits[exit];
            // If the value is not live here this is garbage, which nothing reads before it is reset.
            let state = &mut self.values[value];
            (state.arrivals, state.is_clean, state.leaves) =
                (state.arrivals + share, state.is_clean && is_clean, from.into());
        }
        for (&arg, &param) in problem.args(from).iter().zip(problem.params(self.block)) {
            if self.values[arg].leaves == from.into() {
                self.values[param].arrivals += share;
            }
        }
    }

    fn leave(&mut self) {
        let first = self.result.exits.len() as u32;
        for value in self.held.iter_mut().flat_map(|held| held.drain(..)) {
            let state = &mut self.values[value];
            let last = state.last.take().expect("a held value has been touched");
            self.result.exits.push(Exit { value, is_clean: state.is_clean, last, is_needed: false });
        }
        self.result.blocks[self.block].exits = first..self.result.exits.len() as u32;
    }

    /// How little is lost by evicting a value now: the largest goes first.
    fn reluctance(&self, value: VReg) -> f32 {
        let (problem, state) = (self.problem, self.values[value]);
        let (distance, frequency) = (state.next_use - self.position + 1.0, problem.frequency(self.block));
        if let Some(reg) = problem.saved_register(value) {
            // One save buys a register for the rest of the function.
            return 4.0 * FAR + if reg == PReg::RA { 1.0 } else { -(reg.index() as f32) };
        }
        match problem.remat_cost(value) {
            Some(cost) if cost as f32 * frequency <= 2.0 => 8.0 * FAR + distance,
            Some(cost) => distance / (0.6 * cost as f32),
            None if state.is_clean => distance,
            None => {
                let defined = problem.def_block(value).map_or(frequency, |block| problem.frequency(block));
                distance / (1.0 + (defined / frequency).min(1.0))
            }
        }
    }

    fn hold(&mut self, value: VReg, bank: Bank, operand: usize, is_clean: bool) {
        self.held[bank as usize].push(value);
        (self.values[value].last, self.values[value].is_clean) = (Some(Touch::Operand(operand as u32)), is_clean);
    }

    fn release(&mut self, value: VReg, bank: Bank) {
        if self.values[value].last.take().is_some() {
            let held = &mut self.held[bank as usize];
            held.swap_remove(held.iter().rposition(|&other| other == value).expect("the value is held"));
        }
    }

    /// Evicts until no more than `room` of the values that `count` are left. Those that are `pinned` stay.
    #[inline]
    fn limit(
        &mut self,
        inst: InstId,
        bank: Bank,
        room: usize,
        count: impl Fn(VReg) -> bool,
        pinned: impl Fn(VReg) -> bool,
    ) {
        if self.held[bank as usize].len() <= room {
            return;
        }
        let counted = self.held[bank as usize].iter().copied().filter(|&value| count(value));
        let excess = counted.clone().count().saturating_sub(room);
        let mut candidates: SmallVec<[(f32, VReg); 32]> = counted
            .filter(|&value| excess > 0 && !pinned(value))
            .map(|value| (self.reluctance(value), value))
            .collect();
        if excess < candidates.len() {
            candidates.select_nth_unstable_by(excess, |a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
        }
        for &(_, value) in &candidates[..excess] {
            self.release(value, bank);
            if !self.values[value].is_clean {
                self.result.evictions.push((value, self.block));
            }
            let is_call = !self.problem.clobbers(inst).is_empty();
            self.trace.record(|| {
                Event::new(Action::Evict, value, eviction_reason(self.problem, value, is_call, room)).at(inst)
            });
        }
    }

    fn instruction(&mut self, inst: InstId) {
        let problem = self.problem;
        let operands = problem.numbered_operands(inst);
        for (number, op) in operands.clone().filter(|(_, op)| op.access.is_use()) {
            self.values[op.vreg].next_use = self.next_uses.after_operand[number];
            match self.values[op.vreg].last {
                Some(Touch::Operand(last)) if problem.operand_numbers(inst).contains(&(last as usize)) => {}
                Some(last) => {
                    self.result.keep(last);
                    self.values[op.vreg].last = Some(Touch::Operand(number as u32));
                }
                // A fixed or tied use is loaded straight into the register that it needs.
                None if op.is_free_use() => self.hold(op.vreg, op.bank, number, true),
                None => {}
            }
        }
        if problem.is_plain(inst) {
            self.make_room_for_plain(inst);
        } else {
            Bank::ALL.into_iter().for_each(|bank| self.make_room_for_constrained(inst, bank));
        }
        for (number, op) in operands.filter(|(_, op)| op.access.is_def()) {
            self.values[op.vreg].next_use = self.next_uses.after_operand[number];
            if self.values[op.vreg].next_use != NEVER {
                self.hold(op.vreg, op.bank, number, problem.remat_cost(op.vreg).is_some());
            }
        }
        // A constant, or a def in a register that is not allocatable, has to compete for its place.
        for bank in Bank::ALL {
            self.limit(inst, bank, problem.registers.order(bank).len(), |_| true, |_| false);
        }
    }

    fn make_room_for_plain(&mut self, inst: InstId) {
        let problem = self.problem;
        let operands = problem.operands(inst);
        let room = |bank| problem.registers.order(bank).len();
        for op in operands.iter().filter(|op| op.access.is_use()) {
            self.limit(inst, op.bank, room(op.bank), |_| true, |value| operands.iter().any(|op| op.vreg == value));
        }
        self.release_dead(operands.iter());
        let mut defs = [0; 2];
        for op in operands.iter().filter(|op| op.access.is_def() && problem.remat_cost(op.vreg).is_none()) {
            defs[op.bank as usize] += 1;
            self.limit(inst, op.bank, room(op.bank) - defs[op.bank as usize], |_| true, |_| false);
        }
    }

    fn make_room_for_constrained(&mut self, inst: InstId, bank: Bank) {
        let problem = self.problem;
        let (all, demands) = (problem.registers.of_bank(bank), problem.demands(inst));
        let operands = problem.operands(inst).iter().filter(|op| op.bank == bank);
        let free_uses: SmallVec<[&Operand; 4]> = operands.clone().filter(|op| op.is_free_use()).collect();
        let is_read = |value| free_uses.iter().any(|op| op.vreg == value);
        let is_read_late = |value| free_uses.iter().any(|op| op.vreg == value && op.access == Access::LateUse);
        let needs_own_register = |value| is_read(value) || lasting_fixed_use(problem, inst, value).is_none();
        let spanning = operands.clone().filter(|op| op.is_spanning_def()).count();
        let chosen_defs = operands.clone().filter(|op| op.access.is_def() && op.fixed().is_none()).count();

        self.release_dead(operands.clone().filter(|op| !is_read(op.vreg)));
        self.limit(inst, bank, (all - demands.before).len() - spanning, needs_own_register, is_read);
        self.release_dead(operands.clone().filter(|op| !is_read_late(op.vreg)));
        self.limit(
            inst,
            bank,
            (all - demands.before - demands.after).len() - spanning,
            needs_own_register,
            is_read_late,
        );
        self.limit(inst, bank, (all - demands.after).len() - chosen_defs, |_| true, is_read_late);
        self.release_dead(operands);
    }

    #[inline]
    fn release_dead<'a>(&mut self, operands: impl Iterator<Item = &'a Operand>) {
        for op in operands {
            if self.values[op.vreg].next_use == NEVER {
                self.release(op.vreg, op.bank);
            }
        }
    }
}

/// The register in which an instruction wants a value, if the value can live on there.
pub(super) fn lasting_fixed_use(problem: &Problem, inst: InstId, value: VReg) -> Option<PReg> {
    let lasting = problem.registers.allocatable() - problem.demands(inst).after;
    problem
        .operands(inst)
        .iter()
        .filter(|op| op.vreg == value)
        .filter_map(Operand::fixed)
        .find(|&reg| lasting.contains(reg))
}

fn eviction_reason(problem: &Problem, value: VReg, is_call: bool, room: usize) -> String {
    let shortage = if is_call {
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
