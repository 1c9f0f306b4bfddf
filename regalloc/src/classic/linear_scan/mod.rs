//! Linear scan with lifetime holes and a second chance (Traub, Holloway and Smith, 1998), and with splits moved out of
//! loops (Wimmer and Mössenböck, 2005).
//!
//! One pass over the instructions keeps the active intervals, one for each register. An interval gives up its register in
//! a hole, and comes back from it where the block's most frequent predecessor left it. When registers run out, the
//! interval with the furthest next use is split: the rest of it waits in memory, and gets its second chance at a register
//! when it is next used. Resolution then adds moves on the edges whose ends disagree.

mod choice;
mod foresight;

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntitySet, SecondaryMap};
use nova_ir::Block;
use nova_ir::graph::Loop;
use nova_mips::mir::{InstId, VReg};
use nova_mips::{PReg, RegSet};
use smallvec::SmallVec;

use super::Weight;
use super::placement::Placement;
use super::resolve::resolve;
use super::webs::Web;
use super::working_copy::{WorkingCopy, need};
use crate::shared::points::{Interval, Point};
use crate::{Action, Allocation, Allocator, CalleeSaved, Event, Problem, Trace};
use foresight::Foresight;

pub(crate) struct LinearScan;

impl Allocator for LinearScan {
    fn name(&self) -> &'static str {
        "linear-scan"
    }

    fn description(&self) -> &'static str {
        "one pass over live intervals with holes, splitting them and giving each piece a second chance"
    }

    fn callee_saved(&self) -> CalleeSaved {
        CalleeSaved::Moves
    }

    fn allocate(&self, problem: &Problem, trace: &mut Trace) -> Allocation {
        let copy = WorkingCopy::new(problem);
        let mut scan = Scan {
            copy: &copy,
            foresight: Foresight::new(&copy),
            trace,
            placement: Placement::default(),
            holders: [None.into(); PReg::COUNT],
            active: RegSet::EMPTY,
            register_of: SecondaryMap::with_capacity(problem.vreg_count()),
            latest: SecondaryMap::new(),
            at_headers: SecondaryMap::new(),
            scanned: EntitySet::new(),
        };
        for &block in problem.order() {
            scan.enter(block);
            problem.insts(block).for_each(|inst| scan.instruction(inst));
            scan.scanned.insert(block);
        }
        resolve(&copy, &scan.placement)
    }
}

struct Scan<'a> {
    copy: &'a WorkingCopy<'a>,
    foresight: Foresight<'a>,
    trace: &'a mut Trace,
    placement: Placement,
    /// The value in each of the `active` registers.
    holders: [PackedOption<VReg>; PReg::COUNT],
    active: RegSet,
    register_of: SecondaryMap<VReg, Option<PReg>>,
    /// The register that each web was given last.
    latest: SecondaryMap<Web, Option<PReg>>,
    /// The registers that are active at each loop's header, and so are wanted again at its latches.
    at_headers: SecondaryMap<Loop, RegSet>,
    scanned: EntitySet<Block>,
}

impl Scan<'_> {
    fn holder(&self, register: PReg) -> VReg {
        self.holders[register.index()].expect("the register is active")
    }

    /// Puts a value in a free register, or in memory, from a point on.
    fn place(&mut self, value: VReg, point: Point, register: Option<PReg>) {
        self.deactivate(value);
        self.placement.put(value, point, register);
        if let Some(register) = register {
            self.active.insert(register);
            self.holders[register.index()] = value.into();
            self.register_of[value] = Some(register);
            self.latest[self.copy.webs.of(value)] = Some(register);
        }
    }

    fn deactivate(&mut self, value: VReg) {
        if let Some(register) = self.register_of[value].take() {
            self.active.remove(register);
        }
    }

    /// Frees the registers of an instruction's values that have ended, or are in a hole, at a point.
    fn expire(&mut self, inst: InstId, point: Point) {
        for op in self.copy.problem.operands(inst) {
            if self.register_of[op.vreg].is_some() && !self.copy.is_live(op.vreg, point) {
                self.deactivate(op.vreg);
            }
        }
    }

    fn enter(&mut self, block: Block) {
        let (copy, problem) = (self.copy, self.copy.problem);
        self.active.iter().for_each(|register| self.deactivate(self.holder(register)));
        let scanned = problem.cfg.predecessors(block).iter().filter(|&&from| self.scanned.contains(from));
        let Some(&from) = scanned.max_by(|&&a, &&b| problem.frequency(a).total_cmp(&problem.frequency(b))) else {
            return;
        };
        let (exit, start) = (copy.block_exit(from), copy.block_start(block));
        for &value in &copy.liveness.live_in[block] {
            self.place(value, start, self.placement.register_at(value, exit));
        }
        let passed = problem.passed(from).filter(|&(_, param)| copy.is_live(param, start));
        let mut homeless = SmallVec::<[VReg; 8]>::new();
        for (arg, param) in passed {
            let register = self.placement.register_at(arg, exit);
            match register.filter(|&register| !self.active.contains(register)) {
                Some(register) => self.assign(param, start, register, "its most frequent argument arrives there"),
                None if register.is_some() || copy.webs.of(arg) != copy.webs.of(param) => homeless.push(param),
                None => {}
            }
        }
        if let Some(this) = problem.loops.headed_by(block) {
            self.prepare_loop(block);
            self.at_headers[this] = self.active;
        } else {
            homeless.into_iter().for_each(|param| _ = self.try_allocate(param, start, problem.registers.allocatable()));
        }
    }

    /// Gives the values that a loop uses their registers before it, the soonest used first, and not on each iteration.
    fn prepare_loop(&mut self, header: Block) {
        let (copy, problem) = (self.copy, self.copy.problem);
        let start = copy.block_start(header);
        let live = copy.liveness.live_in[header].iter().chain(problem.params(header)).copied();
        let used = live.filter(|&value| copy.is_live(value, start) && !self.foresight.is_idle(value, header));
        let mut used: Vec<VReg> = used.collect();
        used.sort_by_cached_key(|&value| Weight(self.foresight.distance(value, start)));
        for value in used {
            let is_settled = |register| !self.foresight.is_taken_in_loop(value, start, register);
            if !self.register_of[value].is_some_and(is_settled) {
                self.deactivate(value);
                if !self.try_allocate(value, start, problem.registers.allocatable()) {
                    self.place(value, start, None);
                    self.record_waiting(value, start, "no register is free for it at the head of the loop");
                }
            }
        }
    }

    fn instruction(&mut self, inst: InstId) {
        let (copy, problem) = (self.copy, self.copy.problem);
        let (reading, writing) = (Point::reading(inst), Point::writing(inst));
        let (all, demands) = (problem.registers.allocatable(), problem.demands(inst));
        self.expire(inst, reading);
        for register in (self.active & demands.before).iter() {
            if copy.taken_from(self.holder(register), inst).contains(register) {
                self.displace(register, reading, all - demands.before);
            }
        }
        self.receive_fixed_defs(inst);

        // Those that need one register throughout the instruction have the least choice, so they go first.
        let needs = problem.operands(inst).iter().filter_map(|op| Some((op.vreg, need(inst, op)?)));
        let mut pinned = RegSet::EMPTY;
        for (value, _) in needs.clone().filter(|&(_, need)| need == Interval::through(reading, writing)) {
            pinned.insert(self.ensure(value, reading, all - demands.before - demands.after, pinned));
        }
        let lasting = pinned;
        let uses = needs.clone().filter(|&(_, need)| need.end == writing);
        pinned |= uses.clone().filter_map(|(value, _)| self.register_of[value]).collect();
        for (value, _) in uses {
            if self.register_of[value].is_none() {
                pinned.insert(self.allocate(value, reading, all - demands.before - pinned));
            }
        }

        self.expire(inst, writing);
        for register in (self.active & demands.after).iter() {
            self.displace(register, writing, all - demands.before - demands.after - pinned);
        }
        let mut pinned = lasting;
        for (value, _) in needs.filter(|&(_, need)| need.start == writing) {
            pinned.insert(self.allocate(value, writing, all - demands.after - pinned));
        }
        if inst != problem.terminator(problem.block_of(inst)) {
            self.expire(inst, writing.next());
        }
    }

    /// The intervals of the fixed defs of the instruction before start here. They can start in memory.
    fn receive_fixed_defs(&mut self, inst: InstId) {
        let (copy, problem, reading) = (self.copy, self.copy.problem, Point::reading(inst));
        let Some(previous) = inst.as_u32().checked_sub(1).map(InstId::from_u32) else { return };
        let defs = problem.operands(previous).iter().filter(|op| op.access.is_def() && op.fixed().is_some());
        let defs = defs.filter(|op| copy.is_live(op.vreg, reading));
        // A register that one of them has arrived in is left to that one.
        let mut awaited: RegSet = defs.clone().filter_map(|op| op.fixed()).collect();
        for op in defs {
            awaited -= op.fixed().into_iter().collect();
            let allowed = problem.registers.of_bank(op.bank) - copy.taken_from(op.vreg, inst) - awaited;
            if !self.try_allocate(op.vreg, reading, allowed) {
                let own = self.foresight.distance(op.vreg, reading);
                if self.furthest(allowed, reading).is_some_and(|(_, distance)| distance > own) {
                    self.allocate(op.vreg, reading, allowed);
                } else {
                    self.record_waiting(op.vreg, reading, "no register is free, and its next use is furthest away");
                }
            }
        }
    }

    /// Has a value in one of the allowed registers. It takes none of the pinned ones from another.
    fn ensure(&mut self, value: VReg, point: Point, allowed: RegSet, pinned: RegSet) -> PReg {
        let current = self.register_of[value].filter(|&register| allowed.contains(register));
        current.unwrap_or_else(|| self.allocate(value, point, allowed - pinned))
    }

    /// Splits the interval whose register an instruction takes at a point. The rest moves to a free register if it can.
    fn displace(&mut self, register: PReg, point: Point, allowed: RegSet) {
        let (value, inst) = (self.holder(register), point.inst());
        let is_cheap = self.copy.problem.remat_cost(value) == Some(1);
        if is_cheap || !self.try_allocate(value, Point::reading(inst), allowed) {
            self.evict(register, point, None, "the instruction takes its register, and no other is free");
        }
    }

    /// Splits the interval in a register, and has the rest of it wait in memory.
    fn evict(&mut self, register: PReg, point: Point, other: Option<VReg>, reason: &'static str) {
        let value = self.holder(register);
        let split = self.foresight.best_split(value, point);
        self.place(value, split, None);
        self.trace.record(|| Event {
            other,
            ..Event::new(Action::Evict, value, reason).at(point.inst()).in_register(register)
        });
        let problem = self.copy.problem;
        if split != point && problem.loops.headed_by(problem.block_of(split.inst())).is_some() {
            let reason = "the loop has not used it yet, so it leaves its register before the loop";
            self.trace.record(|| Event::new(Action::Split, value, reason).at(split.inst()));
        }
    }

    fn record_waiting(&mut self, value: VReg, point: Point, reason: &'static str) {
        self.trace.record(|| Event::new(Action::Spill, value, reason).at(point.inst()));
    }

    fn assign(&mut self, value: VReg, point: Point, register: PReg, reason: &'static str) {
        let action = match self.register_of[value] {
            Some(_) => Action::Split,
            None if self.copy.intervals[value][0].start == point => Action::Assign,
            None => Action::Reload,
        };
        self.trace.record(|| Event::new(action, value, reason).at(point.inst()).in_register(register));
        self.place(value, point, Some(register));
    }
}
