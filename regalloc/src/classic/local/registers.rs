//! The state of each register within a block, and the edits that change it.
//!
//! Invariant: a value is held by at most one register, and one that is not dirty there is in its slot or is a constant.

use cranelift_entity::SecondaryMap;
use nova_ir::table;
use nova_mips::mir::{InstId, VReg};
use nova_mips::{PReg, RegSet};

use super::uses::Uses;
use crate::classic::webs::Webs;
use crate::{Action, Allocation, Edit, Event, Problem, Source, SpillSlot, Trace};

/// Of the registers that overlap, a pair and its odd half, all but one are disabled.
#[derive(Clone, Copy, PartialEq)]
pub enum State {
    /// A register that overlaps it is the one in use.
    Disabled,
    Free,
    /// The current instruction has it, for a fixed or a tied use or an early def.
    Reserved,
    Holds(VReg),
}

pub struct Registers<'a> {
    pub problem: &'a Problem<'a>,
    pub uses: Uses<'a>,
    pub allocation: Allocation,
    pub trace: &'a mut Trace,
    /// The values of a web share a slot. Without webs, each value has its own.
    webs: Option<Webs>,
    states: [State; PReg::COUNT],
    /// Those that hold a value.
    pub occupied: RegSet,
    /// Those whose value is nowhere else.
    pub dirty: RegSet,
    held_in: SecondaryMap<VReg, Option<PReg>>,
}

impl<'a> Registers<'a> {
    pub fn new(problem: &'a Problem<'a>, webs: Option<Webs>, trace: &'a mut Trace) -> Registers<'a> {
        let slot_count = webs.as_ref().map_or(problem.vreg_count() as u32, Webs::slot_count);
        let mut states = [State::Disabled; PReg::COUNT];
        problem.registers.allocatable().iter().for_each(|register| states[register.index()] = State::Free);
        Registers {
            problem,
            uses: Uses::new(problem),
            allocation: Allocation { slot_count, ..Allocation::new(problem) },
            trace,
            webs,
            states,
            occupied: RegSet::EMPTY,
            dirty: RegSet::EMPTY,
            held_in: table(problem.vreg_count()),
        }
    }

    #[inline]
    pub fn state(&self, register: PReg) -> State {
        self.states[register.index()]
    }

    #[inline]
    pub fn holder(&self, register: PReg) -> Option<VReg> {
        if let State::Holds(value) = self.state(register) { Some(value) } else { None }
    }

    #[inline]
    pub fn of(&self, value: VReg) -> Option<PReg> {
        self.held_in[value]
    }

    pub fn slot(&self, value: VReg) -> SpillSlot {
        self.webs.as_ref().map_or(SpillSlot::of(value), |webs| webs.slot(value))
    }

    /// The cheapest place to get a value from.
    pub fn source(&self, value: VReg) -> Source {
        match self.of(value) {
            Some(register) => register.into(),
            None if self.problem.remat_cost(value).is_some() => Source::Remat,
            None => self.slot(value).into(),
        }
    }

    /// Gives a register a new state. Whatever it or an alias held is spilled, and the aliases are disabled.
    #[inline]
    pub fn define(&mut self, register: PReg, state: State, before: InstId) {
        match self.state(register) {
            State::Holds(value) => self.spill(value, before),
            State::Disabled => self.disable_aliases(register, before),
            State::Free | State::Reserved => {}
        }
        self.states[register.index()] = state;
        if let State::Holds(value) = state {
            self.held_in[value] = Some(register);
            self.occupied.insert(register);
        }
    }

    fn disable_aliases(&mut self, register: PReg, before: InstId) {
        for alias in RegSet::of(&[register]).overlapping().without(register).iter() {
            self.holder(alias).into_iter().for_each(|value| self.spill(value, before));
            self.states[alias.index()] = State::Disabled;
        }
    }

    /// Records that an instruction writes a value to a register.
    #[inline]
    pub fn write(&mut self, value: VReg, register: PReg, inst: InstId) {
        self.define(register, State::Holds(value), inst);
        self.dirty.insert(register);
    }

    /// Copies a value to a register for one instruction, and leaves the value where it is.
    pub fn copy(&mut self, value: VReg, register: PReg, before: InstId) {
        let source = self.source(value);
        self.define(register, State::Reserved, before);
        if source != register.into() {
            self.allocation.edits.push((before, Edit::fetch(value, source, register)));
        }
    }

    /// Brings a value to a register, from memory or from another register, which is then free.
    pub fn fetch(&mut self, value: VReg, register: PReg, before: InstId) {
        let is_dirty = self.of(value).is_some_and(|old| self.dirty.contains(old));
        self.copy(value, register, before);
        self.release(value);
        self.define(register, State::Holds(value), before);
        if is_dirty {
            self.dirty.insert(register);
        }
    }

    /// Frees a value's register, and stores the value if it is dirty.
    pub fn spill(&mut self, value: VReg, before: InstId) {
        self.store(value, before, "it is losing its register, and is dirty");
        self.release(value);
    }

    /// Frees the register of a value that the block has done with.
    #[inline]
    pub fn kill(&mut self, value: VReg, before: InstId) {
        self.store_if_escaping(value, before);
        self.release(value);
    }

    #[inline]
    pub fn store_if_escaping(&mut self, value: VReg, before: InstId) {
        if self.uses.of[value].escapes {
            self.store(value, before, "another block uses it");
        }
    }

    fn store(&mut self, value: VReg, before: InstId, reason: &'static str) {
        if let Some(from) = self.of(value).filter(|&register| self.dirty.contains(register)) {
            self.allocation.edits.push((before, Edit::Spill { value, from, to: self.slot(value) }));
            self.dirty.remove(from);
            self.trace.record(|| Event::new(Action::Spill, value, reason).at(before).in_register(from));
        }
    }

    #[inline]
    pub fn release(&mut self, value: VReg) {
        if let Some(register) = self.held_in[value].take() {
            self.states[register.index()] = State::Free;
            self.occupied.remove(register);
            self.dirty.remove(register);
        }
    }
}
