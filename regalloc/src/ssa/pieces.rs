//! What assignment gives, and recolouring improves: each stay of a value in a register, within one block.

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{PrimaryMap, entity_impl};
use nova_mips::mir::{InstId, VReg};
use nova_mips::{PReg, RegSet};

use super::residence::{EntryId, ExitId};

/// Numbered in the order of their starts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct PieceId(u32);
entity_impl!(PieceId);

/// A moment at which the registers have a definite state. Each instruction has three.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Point(pub u32);

impl Point {
    /// Before the instruction's edits: for the first of a block, after those of the edge.
    pub fn arriving(inst: InstId) -> Point {
        Point(3 * inst.as_u32())
    }

    pub fn reading(inst: InstId) -> Point {
        Point(3 * inst.as_u32() + 1)
    }

    pub fn writing(inst: InstId) -> Point {
        Point(3 * inst.as_u32() + 2)
    }

    pub fn inst(self) -> InstId {
        InstId::from_u32(self.0 / 3)
    }
}

/// How a piece's register gets its value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Birth {
    /// From an instruction, or along the edges into the block.
    Given,
    Copied(PieceId),
    /// By a reload or by rematerialisation.
    Fetched,
}

#[derive(Clone, Copy)]
pub(super) struct Piece {
    /// What it holds at its start. A tied def continues the piece of its use.
    pub value: VReg,
    pub reg: PReg,
    /// Both are included.
    pub start: Point,
    pub end: Point,
    pub birth: Birth,
    /// Whether a fixed operand relies on the register.
    pub is_pinned: bool,
    pub is_read: bool,
}

pub(super) struct Pieces {
    pub all: PrimaryMap<PieceId, Piece>,
    /// None for the def of a constant that is dropped.
    pub of_operand: Vec<PackedOption<PieceId>>,
    pub of_entry: PrimaryMap<EntryId, PackedOption<PieceId>>,
    pub of_exit: PrimaryMap<ExitId, PackedOption<PieceId>>,
    /// The registers that pieces have at each point.
    pub occupied: Vec<RegSet>,
    /// Pairs that cost a move, that often, unless they have one register.
    pub affinities: Vec<(PieceId, PieceId, f32)>,
}
