//! What assignment gives, and recolouring improves: each stay of a value in a register, within one block.
//!
//! Invariant: two pieces that have one register never share a point, and `occupied` says which registers are had where.

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{PrimaryMap, entity_impl};
use nova_mips::PReg;

use super::grid::{Cell, EdgeId, Grid, Table};
use super::regs::Regs;
use super::residence::Residence;
use crate::Problem;
use crate::shared::points::Point;

/// Numbered in the order of their starts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct PieceId(u32);
entity_impl!(PieceId);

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
    /// Its last end of an affinity: twice that one's number, plus the side. The list stops at a number past them all.
    last_end: u32,
}

/// A pair of pieces that cost a move, that often, unless they have one register.
#[derive(Clone, Copy)]
pub(super) struct Affinity {
    pub pieces: [PieceId; 2],
    pub weight: f32,
    /// The edge that would have the move, unless the pieces are in one block.
    pub edge: PackedOption<EdgeId>,
    /// For each piece, its previous end of an affinity.
    previous: [u32; 2],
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
    /// The registers that pieces have at each point, and at an instruction's last also those that it overwrites.
    pub occupied: Vec<Regs>,
    affinities: Vec<Affinity>,
    /// Among these are all the affinities whose pieces have different registers.
    pub copies: Vec<Affinity>,
}

impl Piece {
    #[inline]
    pub fn new(cell: Cell, reg: PReg, start: Point, end: Point) -> Piece {
        Piece { cell, reg, start, end, is_pinned: false, is_read: false, last_end: u32::MAX }
    }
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
            affinities: Vec::with_capacity(entries + entries / 2 + 8),
            copies: Vec::new(),
        }
    }

    #[inline(always)]
    pub fn add_affinity(&mut self, pieces: [PieceId; 2], weight: f32, edge: Option<EdgeId>) {
        let number = 2 * self.affinities.len() as u32;
        let mut link = |side: usize| {
            let Piece { reg, ref mut last_end, .. } = self.all[pieces[side]];
            (reg, std::mem::replace(last_end, number + side as u32))
        };
        let ((one, first), (other, second)) = (link(0), link(1));
        let affinity = Affinity { pieces, weight, edge: edge.into(), previous: [first, second] };
        self.affinities.push(affinity);
        if one != other {
            self.copies.push(affinity);
        }
    }

    /// A piece's affinities, each with the piece at its other end.
    #[inline]
    pub fn neighbours(&self, piece: PieceId) -> impl Iterator<Item = (PieceId, &Affinity)> {
        let mut next = self.all[piece].last_end as usize;
        std::iter::from_fn(move || {
            let (affinity, side) = (self.affinities.get(next / 2)?, next % 2);
            next = affinity.previous[side] as usize;
            Some((affinity.pieces[1 - side], affinity))
        })
    }

    #[inline]
    pub fn is_copy(&self, affinity: &Affinity) -> bool {
        self.all[affinity.pieces[0]].reg != self.all[affinity.pieces[1]].reg
    }

    #[inline]
    pub fn occupied_along(&mut self, piece: PieceId) -> &mut [Regs] {
        let Piece { start, end, .. } = self.all[piece];
        &mut self.occupied[start.index()..end.index() + 1]
    }

    #[inline]
    pub fn register(&self, piece: PackedOption<PieceId>) -> Option<PReg> {
        piece.map(|piece| self.all[piece].reg)
    }
}
