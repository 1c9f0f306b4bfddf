//! Reads `regalloc2`'s answer.
//!
//! Its moves do not say what they move, which an edit must. So the contents of every location are followed down a spanning
//! tree of the blocks. One path is enough: where a location is live, all paths agree on it, but for the names of arguments.
//!
//! It does not rematerialise, since Cranelift does that before allocation. To make up for it, a constant that it would
//! reload is made again if that is no dearer, and is then never stored.

use cranelift_entity::{EntityRef, EntitySet};
use nova_ir::Block;
use nova_ir::graph::Lists;
use nova_mips::PReg;
use nova_mips::mir::{InstId, VReg};
use regalloc2 as ra;

use crate::{Action, Allocation, Edit, Event, Location, Problem, Source, SpillSlot, Trace};

pub fn read(problem: &Problem, answer: &ra::Output, trace: &mut Trace) -> Allocation {
    let moves = answer.edits.iter().map(|&(point, ra::Edit::Move { from, to })| {
        let follows = point.pos() == ra::InstPosition::After;
        (InstId::new(point.inst().index() + usize::from(follows)), (location(from), location(to)))
    });
    let mut reader = Reader {
        problem,
        answer,
        trace,
        moves: Lists::from_pairs(problem.inst_count(), moves),
        allocation: Allocation { slot_count: answer.num_spillslots as u32, ..Allocation::new(problem) },
        arguments: EntitySet::new(),
        contents: vec![None; PReg::COUNT + answer.num_spillslots],
        overwritten: Vec::new(),
    };
    reader.arguments.extend(problem.order().iter().flat_map(|&block| problem.args(block)).copied());
    let parents = problem.order()[1..].iter().map(|&block| (problem.cfg.predecessors(block)[0], block));
    let children = Lists::from_pairs(problem.cfg.block_count(), parents);
    let mut pending = vec![(problem.order()[0], 0)];
    while let Some((block, known)) = pending.pop() {
        reader.overwritten.drain(known..).rev().for_each(|(index, value)| reader.contents[index] = value);
        reader.block(block);
        pending.extend(children[block].iter().rev().map(|&child| (child, reader.overwritten.len())));
    }
    reader.allocation
}

fn location(allocation: ra::Allocation) -> Location {
    match allocation.as_reg() {
        Some(reg) => PReg::from_index(reg.hw_enc()).into(),
        None => SpillSlot::new(allocation.index()).into(),
    }
}

fn index(location: Location) -> usize {
    match location {
        Location::Register(reg) => reg.index(),
        Location::Slot(slot) => PReg::COUNT + slot.index(),
    }
}

struct Reader<'a> {
    problem: &'a Problem<'a>,
    answer: &'a ra::Output,
    trace: &'a mut Trace,
    /// Those before each instruction.
    moves: Lists<InstId, (Location, Location)>,
    allocation: Allocation,
    /// The values that may go on as a parameter.
    arguments: EntitySet<VReg>,
    contents: Vec<Option<VReg>>,
    /// What to put back on the way up the tree.
    overwritten: Vec<(usize, Option<VReg>)>,
}

impl Reader<'_> {
    fn set(&mut self, location: Location, value: Option<VReg>) {
        self.overwritten.push((index(location), std::mem::replace(&mut self.contents[index(location)], value)));
    }

    fn block(&mut self, block: Block) {
        let problem = self.problem;
        for inst in problem.insts(block) {
            for at in 0..self.moves[inst].len() {
                let (from, to) = self.moves[inst][at];
                self.transfer(self.contents[index(from)], from, to, inst);
            }
            self.instruction(inst);
        }
    }

    /// An operand that is not yet in its register has been detoured.
    fn instruction(&mut self, inst: InstId) {
        let (problem, places) = (self.problem, self.answer.inst_allocs(ra::Inst::new(inst.index())));
        let operands =
            problem.numbered_operands(inst).zip(places).map(|((number, op), &it)| (number, op, location(it)));
        for (number, op, place) in operands.clone() {
            let chosen = if let Location::Register(reg) = place { Some(reg) } else { None };
            if !op.is_tied_use {
                self.allocation.registers[number] = op.fixed().or(chosen);
            }
            if let Some(used) = problem.tied_use(inst, op) {
                self.allocation.registers[used] = chosen;
            }
        }
        let uses = operands.clone().filter(|(_, op, _)| op.access.is_use());
        for (number, op, place) in uses.chain(operands.filter(|(_, op, _)| op.access.is_def())) {
            let register = self.allocation.registers[number].expect("the operand asked for a register");
            self.set(register.into(), Some(op.vreg));
            if op.access.is_def() {
                let reason = "regalloc2 put its bundle there";
                self.trace.record(|| Event::new(Action::Assign, op.vreg, reason).at(inst).in_register(register));
            }
            match op.access.is_def() {
                _ if place == register.into() => {}
                true => self.transfer(Some(op.vreg), register.into(), place, problem.after(inst)),
                false => self.transfer(Some(op.vreg), place, register.into(), inst),
            }
        }
    }

    /// A move of nothing is left out: `regalloc2` saves a register that it borrows even if nothing is in it.
    fn transfer(&mut self, value: Option<VReg>, from: Location, to: Location, before: InstId) {
        self.set(to, value);
        let Some(value) = value else { return };
        let is_remade = self.problem.remat_cost(value) == Some(1) && !self.arguments.contains(value);
        let (edit, action, register) = match (from, to) {
            (Location::Register(_), Location::Register(to)) => (Edit::fetch(value, from.into(), to), Action::Split, to),
            (_, Location::Register(to)) => {
                (Edit::fetch(value, if is_remade { Source::Remat } else { from.into() }, to), Action::Reload, to)
            }
            _ if is_remade => return,
            (Location::Register(from), Location::Slot(to)) => (Edit::Spill { value, from, to }, Action::Spill, from),
            (Location::Slot(_), Location::Slot(_)) => unreachable!("regalloc2 moves between slots through a register"),
        };
        self.allocation.edits.push((before, edit));
        self.trace
            .record(|| Event::new(action, value, "regalloc2 split its bundle here").at(before).in_register(register));
    }
}
