//! What assignment gives, and recolouring improves: each stay of a value in a register, within one block.

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{PrimaryMap, entity_impl};
use nova_mips::PReg;
use nova_mips::mir::InstId;

use super::grid::{Cell, Grid, Table};
use super::regs::Regs;
use super::residence::Residence;
use crate::Problem;

/// Numbered in the order of their starts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct PieceId(u32);
entity_impl!(PieceId);

/// A moment at which the registers have a definite state. Each instruction has three.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Point(u32);

impl Point {
    /// Before the instruction's edits: for the first of a block, after those of the edge.
    #[inline]
    pub fn arriving(inst: InstId) -> Point {
        Point(3 * inst.as_u32())
    }

    #[inline]
    pub fn reading(inst: InstId) -> Point {
        Point(3 * inst.as_u32() + 1)
    }

    #[inline]
    pub fn writing(inst: InstId) -> Point {
        Point(3 * inst.as_u32() + 2)
    }

    #[inline]
    pub fn inst(self) -> InstId {
        InstId::from_u32(self.0 / 3)
    }

    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy)]
pub(super) struct Piece {
    /// What it holds at its start. A tied def continues the piece of its use.
    pub cell: Cell,
    pub reg: PReg,
    /// Both are included.
    pub start: Point,
    pub end: Point,
    /// Whether a fixed operand relies on the register.
    pub is_pinned: bool,
    /// Whether anything in its block reads the register.
    pub is_read: bool,
}

pub(super) struct Pieces {
    pub all: PrimaryMap<PieceId, Piece>,
    /// None for the def of a constant that is dropped.
    pub of_operand: Vec<PackedOption<PieceId>>,
    pub of_entry: Table<PackedOption<PieceId>>,
    /// While a block is being assigned, this describes the current point.
    pub of_exit: Table<PackedOption<PieceId>>,
    /// The pieces that an edit before an instruction fills, in order: from another piece, or else from memory.
    pub filled: Vec<(PieceId, Option<PieceId>)>,
    /// The registers that pieces have at each point.
    pub occupied: Vec<Regs>,
    /// The registers that each instruction takes for itself at its last point.
    pub clobbers: Vec<Regs>,
    /// Pairs that cost a move, that often, unless they have one register.
    pub affinities: Vec<(PieceId, PieceId, f32)>,
    /// Where those of each edge start, and where the last end.
    pub first_affinities: Vec<usize>,
}

impl Pieces {
    pub fn new(problem: &Problem, grid: &Grid, residence: &Residence) -> Pieces {
        let entries: usize = residence.strips.values().map(|strip| strip.entry.needed.count_ones() as usize).sum();
        Pieces {
            all: PrimaryMap::with_capacity(problem.operand_count() / 2 + entries + 8),
            of_operand: vec![None.into(); problem.operand_count()],
            of_entry: Table::new(grid.strip_count(), None.into()),
            of_exit: Table::new(grid.strip_count(), None.into()),
            filled: Vec::new(),
            occupied: vec![Regs::EMPTY; 3 * problem.inst_count()],
            clobbers: vec![Regs::EMPTY; problem.inst_count()],
            affinities: Vec::with_capacity(entries + entries / 2 + 8),
            first_affinities: Vec::with_capacity(grid.edges.len() + 1),
        }
    }

    #[inline]
    pub fn register(&self, piece: PackedOption<PieceId>) -> Option<PReg> {
        piece.map(|piece| self.all[piece].reg)
    }
}
