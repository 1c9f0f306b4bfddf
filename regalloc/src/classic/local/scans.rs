//! Allocates each instruction in three scans over its operands, as LLVM's fast allocator does.
//!
//! 1. The fixed uses take their registers, and then the operands that need one register throughout: late uses, tied
//!    pairs and early defs.
//! 2. The other uses are loaded if they are not in a register. Then the values that die here are killed, and those in the
//!    way of a clobber or a fixed def make room.
//! 3. The defs get their registers, and are dirty.
//!
//! A constant is never stored, and is made where it is first needed.

use nova_ir::Block;
use nova_mips::mir::{Access, InstId, VReg};
use nova_mips::{PReg, RegSet};

use super::registers::{Registers, State};
use super::{Policy, Request};
use crate::classic::prefer;
use crate::shared::ParallelMoves;
use crate::{Action, Allocation, Event, Operand, Problem};

pub(super) fn run(registers: Registers, policy: impl Policy) -> Allocation {
    let problem = registers.problem;
    let mut scans = Scans { problem, registers, policy, open: RegSet::EMPTY, writable: RegSet::EMPTY };
    let mut moves = ParallelMoves::default();
    for &block in problem.order() {
        scans.registers.uses.begin_block(block);
        scans.policy.begin_block(&scans.registers, block);
        problem.insts(block).for_each(|inst| scans.instruction(inst));
        scans.pass_arguments(block, &mut moves);
    }
    scans.registers.allocation
}

struct Scans<'a, P> {
    problem: &'a Problem<'a>,
    registers: Registers<'a>,
    policy: P,
    /// The registers that are not spoken for while the instruction reads its uses.
    open: RegSet,
    /// The same while it writes its defs.
    writable: RegSet,
}

impl<P: Policy> Scans<'_, P> {
    fn instruction(&mut self, inst: InstId) {
        let (problem, all) = (self.problem, self.problem.registers.allocatable());
        (self.open, self.writable) = (all, all);
        let is_plain = problem.is_plain(inst);
        if !is_plain {
            let demands = problem.demands(inst);
            (self.open, self.writable) = (all - demands.before, all - demands.after);
            self.fixed_uses(inst);
            self.through_operands(inst);
        }
        self.uses(inst);
        if !is_plain {
            self.clobbers(inst);
        }
        self.defs(inst);
        self.finish(inst);
    }

    fn set(&mut self, number: usize, register: PReg) {
        self.registers.allocation.registers[number] = Some(register);
    }

    /// Those whose register is free go first, as that may free another's.
    fn fixed_uses(&mut self, inst: InstId) {
        let operands = self.problem.numbered_operands(inst);
        let fixed = operands.clone().filter_map(|(number, op)| Some((number, op, op.fixed()?)));
        for may_displace in [false, true] {
            for (number, op, register) in fixed.clone().filter(|(_, op, _)| op.access != Access::Def) {
                let is_in_the_way = self.registers.holder(register).is_some_and(|other| other != op.vreg);
                if self.registers.allocation.registers[number].is_some() || (is_in_the_way && !may_displace) {
                    continue;
                }
                if is_in_the_way {
                    self.displace(register, inst);
                }
                self.set(number, register);
                let is_only_mention = || operands.clone().all(|(other, it)| other == number || it.vreg != op.vreg);
                match self.registers.of(op.vreg) {
                    _ if op.access.is_def() => self.registers.define(register, State::Reserved, inst),
                    Some(current) if current == register => {}
                    None if self.problem.registers.allocatable().contains(register) => {
                        self.registers.fetch(op.vreg, register, inst)
                    }
                    _ => {
                        self.registers.copy(op.vreg, register, inst);
                        if self.registers.uses.is_last(number) && is_only_mention() {
                            self.registers.kill(op.vreg, inst);
                        }
                    }
                }
            }
        }
    }

    fn through_operands(&mut self, inst: InstId) {
        let (problem, operands) = (self.problem, self.problem.numbered_operands(inst));
        let late = operands.clone().filter(|(_, op)| op.is_free_use() && op.access == Access::LateUse);
        for (number, op) in late.chain(operands.clone().filter(|(_, op)| op.is_spanning_def())) {
            let lasting = self.open & self.writable & op.bank.registers();
            let inputs: RegSet = operands.clone().filter_map(|(_, op)| self.registers.of(op.vreg)).collect();
            let allowed = prefer(lasting, lasting - inputs);
            let in_place = |scans: &Self, value| scans.registers.of(value).filter(|&it| lasting.contains(it));
            let register = match problem.tied_use(inst, op) {
                Some(used) => {
                    let input = problem.operand(used).vreg;
                    let dying = in_place(self, input).filter(|_| self.registers.uses.is_last(used));
                    let register = dying.unwrap_or_else(|| self.take(op.vreg, inst, allowed, None, Action::Assign));
                    if dying.is_none() {
                        self.registers.copy(input, register, inst);
                    }
                    self.set(used, register);
                    register
                }
                _ if op.access.is_def() => {
                    let register = self.take(op.vreg, inst, allowed, None, Action::Assign);
                    self.registers.define(register, State::Reserved, inst);
                    register
                }
                _ => in_place(self, op.vreg).unwrap_or_else(|| self.load(op.vreg, inst, allowed)),
            };
            self.set(number, register);
            self.open.remove(register);
            self.writable.remove(register);
        }
    }

    #[inline]
    fn uses(&mut self, inst: InstId) {
        let uses = self.problem.numbered_operands(inst).filter(|(_, op)| op.access.is_use());
        let plain = uses.clone().filter(|(_, op)| op.is_free_use() && op.access == Access::Use);
        let mut are_resident = true;
        for (number, op) in plain.clone() {
            match self.registers.of(op.vreg) {
                Some(register) => {
                    self.open.remove(register);
                    self.set(number, register);
                }
                None => are_resident = false,
            }
        }
        for (number, op) in plain.filter(|_| !are_resident) {
            let register = self.registers.of(op.vreg).unwrap_or_else(|| self.load(op.vreg, inst, self.open));
            self.open.remove(register);
            self.set(number, register);
        }
        for (number, op) in uses {
            self.registers.uses.step(number, op.vreg);
            if self.registers.uses.is_last(number) {
                self.registers.kill(op.vreg, inst);
            }
        }
    }

    fn clobbers(&mut self, inst: InstId) {
        let problem = self.problem;
        let fixed_defs = problem.operands(inst).iter().filter(|op| op.access.is_def()).filter_map(Operand::fixed);
        for register in ((problem.clobbers(inst) | fixed_defs.collect()) & self.registers.occupied).iter() {
            self.displace(register, inst);
        }
        for register in problem.inst(inst).clobbers.iter() {
            self.registers.define(register, State::Free, inst);
        }
    }

    #[inline]
    fn defs(&mut self, inst: InstId) {
        let problem = self.problem;
        for (number, op) in problem.numbered_operands(inst).filter(|(_, op)| op.access.is_def()) {
            if problem.remat_cost(op.vreg).is_some() {
                continue;
            }
            let register = self.registers.allocation.registers[number].or(op.fixed()).unwrap_or_else(|| {
                let source = problem.as_copy(inst).and_then(|_| self.registers.allocation.registers[number + 1]);
                self.take(op.vreg, inst, self.writable, source, Action::Assign)
            });
            self.writable.remove(register);
            self.set(number, register);
            self.registers.write(op.vreg, register, inst);
        }
    }

    /// Frees what only the instruction needed, and moves on each value that it left where it may not stay.
    #[inline]
    fn finish(&mut self, inst: InstId) {
        let (problem, next) = (self.problem, self.problem.after(inst));
        for (number, op) in problem.numbered_operands(inst) {
            if op.access.is_def() && self.registers.uses.is_last(number) {
                self.registers.kill(op.vreg, next);
            }
            let register = self.registers.allocation.registers[number];
            if let Some(register) = register.filter(|&it| self.registers.state(it) == State::Reserved) {
                self.registers.define(register, State::Free, next);
            }
        }
        let all = problem.registers.allocatable();
        for op in problem.operands(inst) {
            let is_misplaced = |&register: &PReg| !all.contains(register) || !self.policy.may_stay(op.vreg, register);
            if self.registers.of(op.vreg).filter(is_misplaced).is_some() {
                self.move_away(op.vreg, next, all, "it may not stay in that register");
            }
        }
    }

    /// Asks the policy for a register, and empties it.
    #[inline]
    fn take(&mut self, value: VReg, inst: InstId, allowed: RegSet, source: Option<PReg>, action: Action) -> PReg {
        let allowed = allowed & self.problem.bank(value).registers();
        let (register, reason) = self.policy.choose(&self.registers, Request { value, inst, allowed, source });
        if let Some(victim) = self.registers.holder(register) {
            let event = || Event::new(Action::Evict, victim, P::EVICTION).with(value).at(inst).in_register(register);
            self.registers.trace.record(event);
            self.registers.spill(victim, inst);
        }
        self.registers.trace.record(|| Event::new(action, value, reason).at(inst).in_register(register));
        register
    }

    fn load(&mut self, value: VReg, inst: InstId, allowed: RegSet) -> PReg {
        let register = self.take(value, inst, allowed, None, Action::Reload);
        self.registers.fetch(value, register, inst);
        register
    }

    fn displace(&mut self, register: PReg, inst: InstId) {
        let value = self.registers.holder(register).expect("the register is occupied");
        self.move_away(value, inst, self.open & self.writable, "the instruction needs its register");
    }

    fn move_away(&mut self, value: VReg, inst: InstId, allowed: RegSet, reason: &'static str) {
        let (allowed, source) =
            ((allowed & self.problem.bank(value).registers()) - self.registers.occupied, self.registers.of(value));
        let can_move = !allowed.is_empty() && self.problem.remat_cost(value).is_none();
        match can_move
            .then(|| self.policy.relocate(&self.registers, Request { value, inst, allowed, source }))
            .flatten()
        {
            Some((register, why)) => {
                let event = || {
                    Event::new(Action::Recolor, value, format!("{reason}, and {why}")).at(inst).in_register(register)
                };
                self.registers.trace.record(event);
                self.registers.fetch(value, register, inst);
            }
            None => {
                self.registers
                    .trace
                    .record(|| Event { register: source, ..Event::new(Action::Evict, value, reason).at(inst) });
                self.registers.spill(value, inst);
            }
        }
    }

    /// Stores the arguments of a jump in the slots of its target's parameters. Nothing else is in a register by then.
    fn pass_arguments(&mut self, block: Block, moves: &mut ParallelMoves) {
        let (problem, registers) = (self.problem, &mut self.registers);
        let (args, jump) = (problem.args(block), problem.terminator(block));
        if args.is_empty() {
            return;
        }
        args.iter().for_each(|&arg| registers.store_if_escaping(arg, jump));
        for (arg, param) in problem.passed(block).filter(|&(_, param)| registers.uses.of[param].count > 0) {
            let is_stored =
                problem.remat_cost(arg).is_none() && registers.of(arg).is_none_or(|it| !registers.dirty.contains(it));
            if !(is_stored && registers.slot(arg) == registers.slot(param)) {
                moves.add(arg, registers.source(arg), registers.slot(param));
            }
        }
        moves.resolve(problem, &mut registers.allocation, jump, RegSet::EMPTY);
        for &arg in args {
            registers.release(arg);
            registers.uses.of[arg].next = None.into();
        }
    }
}
