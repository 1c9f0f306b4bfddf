//! Writes the pieces down as an [`Allocation`].
//!
//! Needs: every value that is live and has no piece is in its slot, or is a constant.
//!
//! Before an instruction come the moves of an edge that ends there, then stores, then the moves and reloads that the
//! instruction needs, and last the moves of a jump's edge.

use cranelift_entity::EntitySet;
use nova_ir::Block;
use nova_mips::mir::InstId;

use super::grid::{Cell, Edge, EdgeId, Grid, Handover};
use super::pieces::{PieceId, Pieces};
use super::residence::Residence;
use super::stores::{Memory, Moment};
use crate::shared::ParallelMoves;
use crate::shared::points::Point;
use crate::{Allocation, Edit, Problem, Source};

pub(super) fn write(
    problem: &Problem,
    grid: &Grid,
    residence: &Residence,
    memory: &Memory,
    pieces: &Pieces,
) -> Allocation {
    // A constant needs no definition if each use has it made again.
    let is_wanted = |&id: &PieceId| {
        let piece = &pieces.all[id];
        piece.is_read
            || pieces.of_exit[piece.cell] == id.into()
            || problem.remat_cost(grid.values[piece.cell]).is_none()
    };
    let registers = pieces.of_operand.iter().map(|piece| piece.expand().filter(is_wanted).map(|it| pieces.all[it].reg));
    let allocation = Allocation {
        registers: registers.collect(),
        edits: Vec::with_capacity(2 * (pieces.filled.len() + memory.stores.len())),
        slot_count: problem.vreg_count() as u32,
    };
    let mut with_copies = EntitySet::new();
    with_copies.extend(pieces.copies.iter().filter(|it| pieces.is_copy(it)).filter_map(|it| it.edge.expand()));
    let mut writer =
        Writer { problem, grid, residence, memory, pieces, with_copies, allocation, moves: ParallelMoves::default() };
    // Edits keep their order within one instruction, so each kind can be added in a sweep of its own.
    let edges = grid.edges.iter();
    for edge in edges.clone().filter(|edge| !edge.is_jump) {
        writer.edge(edge, &[], problem.first_inst(edge.to));
    }
    writer.stores();
    writer.before_instructions();
    let mut to_memory = residence.memory_handovers.chunk_by(|a, b| a.0 == b.0).peekable();
    for edge in edges.filter(|edge| edge.is_jump) {
        let handovers = to_memory.next_if(|handovers| handovers[0].0 == edge.site).unwrap_or_default();
        writer.edge(edge, handovers, problem.terminator(edge.site));
    }
    writer.allocation
}

struct Writer<'a> {
    problem: &'a Problem<'a>,
    grid: &'a Grid,
    residence: &'a Residence,
    memory: &'a Memory,
    pieces: &'a Pieces,
    /// The edges on which some value changes its register.
    with_copies: EntitySet<EdgeId>,
    allocation: Allocation,
    moves: ParallelMoves,
}

impl Writer<'_> {
    /// Where a value is at the end of its block.
    fn source(&self, cell: Cell) -> Source {
        let reg = self.pieces.register(self.pieces.of_exit[cell]);
        reg.map_or_else(|| self.memory.source(self.problem, self.grid.values[cell]), Source::from)
    }

    fn edge(&mut self, edge: &Edge, to_memory: &[(Block, Handover)], before: InstId) {
        let (grid, residence, pieces) = (self.grid, self.residence, self.pieces);
        let has_copies = self.with_copies.contains(edge.id);
        let mut kept = pieces.occupied[Point::arriving(self.problem.first_inst(edge.to)).index()];
        let mut fill = |source, entry: Cell| {
            let reg = pieces.all[pieces.of_entry[entry].unwrap()].reg;
            if pieces.register(pieces.of_exit[source]) != Some(reg) {
                self.moves.add(grid.values[source], self.source(source), reg);
                kept.remove(reg);
            }
        };
        if has_copies {
            residence.for_each_carried(grid, edge, &mut fill);
        }
        residence.for_each_reload(grid, edge, |entry| entry.needed, &mut fill);
        for &(_, Handover { arg, param }) in to_memory {
            let slot = self.memory.slot(grid.values[param]);
            if slot != self.memory.slot(grid.values[arg]) {
                self.moves.add(grid.values[arg], self.source(arg), slot);
            }
        }
        self.moves.resolve(self.problem, &mut self.allocation, before, kept.widen());
    }

    fn stores(&mut self) {
        for &(before, value, moment) in &self.memory.stores {
            let from = match moment {
                Moment::Entry(cell) => self.pieces.register(self.pieces.of_entry[cell]),
                Moment::Exit(cell) => self.pieces.register(self.pieces.of_exit[cell]),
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
        for together in self.pieces.filled.chunk_by(|a, b| all[a.0].start == all[b.0].start) {
            let inst = all[together[0].0].start.inst();
            let mut kept = self.pieces.occupied[Point::reading(inst).index()];
            for &(piece, source) in together {
                let (value, reg) = (self.grid.values[all[piece].cell], all[piece].reg);
                let from = source.map_or_else(|| self.memory.source(self.problem, value), |it| all[it].reg.into());
                self.moves.add(value, from, reg);
                kept.remove(reg);
            }
            self.moves.resolve(self.problem, &mut self.allocation, inst, kept.widen());
        }
    }
}
