//! Writes the pieces down as an [`Allocation`].
//!
//! Before an instruction come the moves of an edge that ends there, then stores, then the moves and reloads that the
//! instruction needs, and last the moves of a jump's edge.

use nova_mips::mir::{InstId, VReg};
use nova_mips::{PReg, RegSet};

use super::pieces::{Birth, Piece, Pieces, Point};
use super::residence::{EntryId, Link, Residence};
use super::stores::{Memory, Moment};
use crate::shared::ParallelMoves;
use crate::{Allocation, Edit, Problem, Source};

pub(super) fn write(problem: &Problem, residence: &Residence, memory: &Memory, pieces: &Pieces) -> Allocation {
    let mut allocation = Allocation { slot_count: problem.vreg_count() as u32, ..Allocation::new(problem) };
    let is_dropped = |piece: &Piece| !piece.is_read && problem.remat_cost(piece.value).is_some();
    for (register, piece) in allocation.registers.iter_mut().zip(&pieces.of_operand) {
        *register = piece.map(|piece| &pieces.all[piece]).filter(|piece| !is_dropped(piece)).map(|piece| piece.reg);
    }
    let mut writer = Writer { problem, residence, memory, pieces, allocation, moves: ParallelMoves::default() };
    // Edits keep their order within one instruction, so each kind can be added in a sweep of its own.
    for &block in problem.order() {
        if let &[from] = problem.cfg.predecessors(block)
            && problem.jump_target(from).is_none()
        {
            writer.edge(residence.links(from, block), &[], problem.first_inst(block));
        }
    }
    writer.stores();
    writer.before_instructions();
    let mut memory_links = residence.memory_links.chunk_by(|a, b| a.0.from == b.0.from).peekable();
    for (block, to) in problem.order().iter().filter_map(|&block| Some((block, problem.jump_target(block)?))) {
        let is_from = |links: &&[(Link, VReg)]| links[0].0.from == block;
        writer.edge(
            residence.links(block, to),
            memory_links.next_if(is_from).unwrap_or_default(),
            problem.terminator(block),
        );
    }
    writer.allocation
}

struct Writer<'a> {
    problem: &'a Problem<'a>,
    residence: &'a Residence,
    memory: &'a Memory,
    pieces: &'a Pieces,
    allocation: Allocation,
    moves: ParallelMoves,
}

impl Writer<'_> {
    fn entry_register(&self, entry: EntryId) -> Option<PReg> {
        self.pieces.of_entry[entry].map(|piece| self.pieces.all[piece].reg)
    }

    #[inline]
    fn source(&self, link: &Link) -> Source {
        match link.exit.expand().filter(|&exit| self.residence.exits[exit].is_needed) {
            Some(exit) => self.pieces.all[self.pieces.of_exit[exit].unwrap()].reg.into(),
            None => self.memory.source(self.problem, link.value),
        }
    }

    fn edge(&mut self, to_registers: &[(Link, EntryId)], to_memory: &[(Link, VReg)], before: InstId) {
        for (link, entry) in to_registers {
            if let Some(reg) = self.entry_register(*entry) {
                self.moves.add(link.value, self.source(link), reg);
            }
        }
        for (link, param) in
            to_memory.iter().filter(|(link, param)| self.memory.slot(link.value) != self.memory.slot(*param))
        {
            self.moves.add(link.value, self.source(link), self.memory.slot(*param));
        }
        self.moves.resolve(self.problem, &mut self.allocation, before, RegSet::EMPTY);
    }

    fn stores(&mut self) {
        for &(before, value, moment) in &self.memory.stores {
            let from = match moment {
                Moment::Entry(entry) => self.entry_register(entry),
                Moment::Definition(inst) => {
                    let mut operands = self.problem.numbered_operands(inst);
                    operands.find(|(_, op)| op.vreg == value).and_then(|(number, _)| self.allocation.registers[number])
                }
            };
            let from = from.expect("a value is stored from a register");
            self.allocation.edits.push((before, Edit::Spill { value, from, to: self.memory.slot(value) }));
        }
    }

    fn before_instructions(&mut self) {
        let all = &self.pieces.all;
        let mut arrivals = all.values().filter(|piece| piece.birth != Birth::Given).peekable();
        while let Some(start) = arrivals.peek().map(|piece| piece.start) {
            let mut kept = self.pieces.occupied[Point::reading(start.inst()).0 as usize];
            while let Some(piece) = arrivals.next_if(|piece| piece.start == start) {
                let from = match piece.birth {
                    Birth::Copied(source) => all[source].reg.into(),
                    _ => self.memory.source(self.problem, piece.value),
                };
                self.moves.add(piece.value, from, piece.reg);
                kept.remove(piece.reg);
            }
            self.moves.resolve(self.problem, &mut self.allocation, start.inst(), kept);
        }
    }
}
