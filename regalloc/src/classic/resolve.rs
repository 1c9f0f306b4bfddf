//! Turns a placement into registers for the operands, and edits wherever a value changes places.
//!
//! Needs: each value is in a register whenever an operand needs it there, and shares it with nothing that is live.
//!
//! A value in SSA never changes, so it is stored once after its definition, unless it is cheaper to store it each time
//! that it leaves a register. A register that nothing reads is not filled.

use cranelift_entity::{EntityRef, EntitySet, SecondaryMap};
use nova_ir::Block;
use nova_ir::graph::Lists;
use nova_mips::mir::{InstId, VReg};
use nova_mips::{PReg, RegSet};

use super::placement::Placement;
use super::working_copy::{WorkingCopy, need};
use crate::shared::ParallelMoves;
use crate::shared::points::Point;
use crate::{Allocation, Operand, Source};

/// A value in a register, or else in memory.
#[derive(Clone, Copy, PartialEq)]
struct Held {
    value: VReg,
    register: Option<PReg>,
}

#[derive(Clone, Copy)]
struct Transfer {
    from: Held,
    to: Held,
    /// Whether it takes a def from its operand, or an argument to its parameter.
    defines: bool,
}

pub fn resolve(copy: &WorkingCopy, placement: &Placement) -> Allocation {
    let problem = copy.problem;
    let mut resolver = Resolver {
        copy,
        placement,
        allocation: Allocation { slot_count: copy.webs.slot_count(), ..Allocation::new(problem) },
        stored_at_def: EntitySet::new(),
        moves: ParallelMoves::default(),
    };
    resolver.assign_operands();
    let within_blocks = resolver.transfers_within_blocks();
    resolver.choose_stores(&within_blocks);
    // Backward, so as to know which registers are read later. The successors of a branch come after it.
    let mut read_in: SecondaryMap<Block, RegSet> = SecondaryMap::new();
    for &block in problem.order().iter().rev() {
        let branches = problem.cfg.successors(block).iter().filter(|_| problem.jump_target(block).is_none());
        let after = branches.fold(RegSet::EMPTY, |live, &next| live | read_in[next]);
        read_in[block] = resolver.block(block, &within_blocks, after);
    }
    resolver.allocation.edits.reverse();
    resolver.allocation
}

struct Resolver<'a> {
    copy: &'a WorkingCopy<'a>,
    placement: &'a Placement,
    allocation: Allocation,
    /// The values whose slot holds them throughout their lives.
    stored_at_def: EntitySet<VReg>,
    moves: ParallelMoves,
}

impl<'a> Resolver<'a> {
    fn assign_operands(&mut self) {
        let problem = self.copy.problem;
        for inst in problem.order().iter().flat_map(|&block| problem.insts(block)) {
            for (number, op) in problem.numbered_operands(inst).filter(|(_, op)| !op.is_tied_use) {
                let register =
                    need(inst, op).map_or(op.fixed(), |need| self.placement.register_at(op.vreg, need.start));
                self.allocation.registers[number] = register;
                if let Some(used) = problem.tied_use(inst, op) {
                    self.allocation.registers[used] = register;
                }
            }
        }
    }

    fn held(&self, value: VReg, point: Point) -> Held {
        Held { value, register: self.placement.register_at(value, point) }
    }

    /// Where a value is before the edits of an instruction, and whether the instruction before has just defined it.
    fn arrival(&self, value: VReg, inst: InstId) -> (Held, bool) {
        let problem = self.copy.problem;
        match problem.def_inst(value).filter(|&def| problem.after(def) == inst) {
            Some(def) => {
                let number = problem.numbered_operands(def).find(|(_, op)| op.vreg == value).expect("it is a def").0;
                (Held { value, register: self.allocation.registers[number] }, true)
            }
            None => (self.held(value, Point::arriving(inst)), false),
        }
    }

    /// The instruction whose edits make a change of place at a point. At a block's start that is up to the edges.
    fn instruction_for_change(&self, point: Point) -> Option<InstId> {
        let (problem, inst) = (self.copy.problem, point.inst());
        if inst.index() >= problem.inst_count() || point == self.copy.block_start(problem.block_of(inst)) {
            return None;
        }
        Some(InstId::from_u32(inst.as_u32() - u32::from(point == Point::arriving(inst))))
    }

    /// What happens before each instruction.
    fn transfers_within_blocks(&self) -> Lists<InstId, Transfer> {
        let (copy, problem) = (self.copy, self.copy.problem);
        let (mut transfers, mut changes) = (Vec::new(), Vec::new());
        for value in copy.values() {
            let ends = self.placement.stays(value).iter().flat_map(|stay| [stay.during.start, stay.during.end]);
            let insts = ends.filter_map(|end| self.instruction_for_change(end));
            changes.extend(insts.filter(|&inst| problem.def_inst(value) != Some(inst)));
            changes.extend(problem.def_inst(value).map(|def| problem.after(def)));
            changes.sort_unstable();
            changes.dedup();
            for inst in changes.drain(..).filter(|&inst| copy.is_live(value, Point::reading(inst))) {
                let ((from, defines), to) = (self.arrival(value, inst), self.held(value, Point::reading(inst)));
                transfers.push((inst, Transfer { from, to, defines }));
                // A store that is due while the instruction runs must come before it.
                let is_terminator = inst == problem.terminator(problem.block_of(inst));
                let past = if is_terminator { Point::writing(inst) } else { Point::writing(inst).next() };
                let later = self.held(value, past);
                if later != to && copy.is_live(value, past) {
                    transfers.push((inst, Transfer { from, to: later, defines }));
                }
            }
        }
        for inst in problem.order().iter().flat_map(|&block| problem.insts(block)).filter(|&it| !problem.is_plain(it)) {
            transfers.extend(self.operand_copies(inst).map(|transfer| (inst, transfer)));
        }
        Lists::from_pairs(problem.inst_count(), transfers.iter().copied())
    }

    /// What takes the fixed and tied uses of an instruction to their registers.
    fn operand_copies(&self, inst: InstId) -> impl Iterator<Item = Transfer> {
        let is_copied = move |(_, op): &(usize, &Operand)| op.access.is_use() && need(inst, op).is_none();
        self.copy.problem.numbered_operands(inst).filter(is_copied).map(move |(number, op)| {
            let to = Held { value: op.vreg, register: self.allocation.registers[number] };
            Transfer { from: self.arrival(op.vreg, inst).0, to, defines: false }
        })
    }

    /// A transfer for everything that is live on an edge, even if it stays where it is.
    fn transfers_on_edge(&self, from: Block, to: Block) -> impl Iterator<Item = Transfer> + use<'a> {
        let (copy, placement) = (self.copy, self.placement);
        let (exit, start) = (copy.block_exit(from), copy.block_start(to));
        let transfer = move |source, value, defines| Transfer {
            from: Held { value: source, register: placement.register_at(source, exit) },
            to: Held { value, register: placement.register_at(value, start) },
            defines,
        };
        let passed = copy.problem.passed(from).filter(move |&(_, param)| copy.is_live(param, start));
        let through = copy.liveness.live_in[to].iter().map(move |&value| transfer(value, value, false));
        through.chain(passed.map(move |(arg, param)| transfer(arg, param, true)))
    }

    fn shares_slot(&self, transfer: Transfer) -> bool {
        self.copy.webs.of(transfer.from.value) == self.copy.webs.of(transfer.to.value)
    }

    fn choose_stores(&mut self, within_blocks: &Lists<InstId, Transfer>) {
        let problem = self.copy.problem;
        let (mut at_def, mut later) = (SecondaryMap::<VReg, f32>::new(), SecondaryMap::<VReg, f32>::new());
        for &block in problem.order() {
            let inside = problem.insts(block).flat_map(|inst| &within_blocks[inst]).map(|&it| (it, block));
            let leaving = problem.cfg.successors(block).iter().flat_map(|&next| {
                let place = problem.block_of(problem.edge_point(block, next));
                self.transfers_on_edge(block, next).map(move |transfer| (transfer, place))
            });
            for (transfer @ Transfer { from, to, defines }, place) in inside.chain(leaving) {
                let is_stored = from.register.is_none() && self.shares_slot(transfer);
                if defines && to.register.is_some() && !is_stored {
                    at_def[to.value] += problem.frequency(place);
                } else if to.register.is_none() && !is_stored && self.shares_slot(transfer) {
                    later[from.value] += problem.frequency(place);
                }
            }
        }
        let is_worth_it = |&value: &VReg| later[value] > 0.0 && at_def[value] <= later[value];
        self.stored_at_def.extend(self.copy.values().filter(is_worth_it));
    }

    /// Adds a block's edits in reverse. Gives the registers that are read after its start, from those after its end.
    fn block(&mut self, block: Block, within_blocks: &Lists<InstId, Transfer>, mut live: RegSet) -> RegSet {
        let problem = self.copy.problem;
        if let Some(target) = problem.jump_target(block) {
            let transfers = self.transfers_on_edge(block, target);
            live = self.emit(transfers, problem.terminator(block), Moment::Jump, live);
        }
        for inst in problem.insts(block).rev() {
            live = self.instruction(inst, live);
            if !within_blocks[inst].is_empty() {
                live = self.emit(within_blocks[inst].iter().copied(), inst, Moment::Instruction, live);
            }
        }
        match *problem.cfg.predecessors(block) {
            [from] if problem.jump_target(from).is_none() => {
                let changes = self.transfers_on_edge(from, block).filter(|transfer| transfer.from != transfer.to);
                self.emit(changes, problem.first_inst(block), Moment::Branch, live)
            }
            _ => live,
        }
    }

    /// Steps back over an instruction, and drops it if it makes a constant that is not read from its register.
    fn instruction(&mut self, inst: InstId, live: RegSet) -> RegSet {
        let (mut written, mut read) = (RegSet::EMPTY, RegSet::EMPTY);
        for (number, op) in self.copy.problem.numbered_operands(inst) {
            let Some(register) = self.allocation.registers[number] else { continue };
            if op.access.is_use() {
                read.insert(register);
            } else if live.contains(register) || self.copy.problem.remat_cost(op.vreg).is_none() {
                written.insert(register);
            } else {
                self.allocation.registers[number] = None;
            }
        }
        (live - written) | read
    }

    /// Adds one parallel move in reverse, and steps back over it.
    fn emit(
        &mut self,
        transfers: impl Iterator<Item = Transfer>,
        before: InstId,
        moment: Moment,
        live: RegSet,
    ) -> RegSet {
        let (problem, webs) = (self.copy.problem, &self.copy.webs);
        let (mut written, mut read, mut last_stored) = (RegSet::EMPTY, RegSet::EMPTY, None);
        for transfer @ Transfer { from, to, defines } in transfers {
            let in_memory = problem.remat_cost(from.value).map_or(webs.slot(from.value).into(), |_| Source::Remat);
            let source = from.register.map_or(in_memory, Source::from);
            let is_fresh = defines && moment == Moment::Instruction;
            let is_stored = from.register.is_none() || (self.stored_at_def.contains(from.value) && !is_fresh);
            let wants_slot = to.register.is_none() || (defines && self.stored_at_def.contains(to.value));
            let stores = wants_slot
                && !(is_stored && self.shares_slot(transfer))
                && problem.remat_cost(to.value).is_none()
                && last_stored.replace(to.value) != Some(to.value);
            let register =
                to.register.filter(|&reg| (moment == Moment::Jump || live.contains(reg)) && !written.contains(reg));
            if stores {
                self.moves.add(from.value, source, webs.slot(to.value));
            }
            if let Some(register) = register {
                self.moves.add(from.value, source, register);
                written.insert(register);
            }
            if let Some(from) = from.register.filter(|_| stores || register.is_some()) {
                read.insert(from);
            }
        }
        let first = self.allocation.edits.len();
        self.moves.resolve(problem, &mut self.allocation, before, live - written);
        self.allocation.edits[first..].reverse();
        (live - written) | read
    }
}

/// When a parallel move runs.
#[derive(Clone, Copy, PartialEq)]
enum Moment {
    /// On an edge from a branch, at the start of its target.
    Branch,
    /// Between two instructions.
    Instruction,
    /// On an edge from a jump. Its target may not have been seen, so every register counts as read.
    Jump,
}
