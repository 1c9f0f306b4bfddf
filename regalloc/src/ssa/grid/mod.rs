//! Liveness, laid out so that the other stages can treat all the values that cross an edge at once.
//!
//! The grid has a row for each block, and each value has one column for its whole life. A [`Cell`] is thus one value in
//! one block, and a set of a block's values is a bit mask that means the same on both sides of an edge. A row is kept
//! as [`Strip`]s of columns, and only those in which it has a value, so the size follows that of the live sets.
//!
//! A block that only splits an edge has no row. It is just the place where that [`Edge`] has its edits.
//!
//! Guarantees: the values that a block defines or that are live into it have different columns, and a strip has values
//! of only one bank.

mod build;
mod cells;

use std::ops::Range;

pub(super) use cells::{Cell, CellSet, Lanes, Strip, Table, add_lanes, each_lane};
use cranelift_entity::{EntityRef, PrimaryMap, entity_impl};
use nova_ir::Block;
use nova_mips::Bank;
use nova_mips::mir::{InstId, VReg};

use crate::Problem;

pub(super) struct Grid {
    /// The blocks that have rows, in the problem's order.
    pub order: Vec<Block>,
    rows: PrimaryMap<Block, Row>,
    strips: PrimaryMap<Strip, StripData>,
    /// The cell of each value in the block that defines it, and its band.
    homes: PrimaryMap<VReg, (Cell, Band)>,
    pub values: Table<VReg>,
    steps: Vec<Step>,
    /// By the numbers of the operands.
    pub mentions: Vec<Mention>,
    /// In the order of their sources.
    pub edges: Vec<Edge>,
    passages: Vec<Passage>,
    handovers: Vec<Handover>,
}

#[derive(Clone, Default)]
struct Row {
    /// Those with values that are live into the block come first, in the order of their bands.
    strips: Range<u32>,
    steps: Range<u32>,
    outgoing: Range<u32>,
    first_incoming: Option<u32>,
}

/// The columns of a strip. The even bands are for integers, and the odd ones for floats.
type Band = u32;

#[derive(Clone, Copy)]
struct StripData {
    band: Band,
    live_in: Lanes,
}

/// An instruction, in the form that the stages walk fastest.
#[derive(Clone, Copy)]
pub(super) struct Step {
    pub inst: InstId,
    pub shape: Shape,
    /// The numbers of its operands, but for the def of a simple one, which comes just before.
    first_use: u32,
    end: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Shape {
    /// Only plain uses.
    Effect,
    /// One plain def, and then plain uses.
    Result,
    Copy,
    /// The def of a value that can be rematerialised.
    Constant,
    /// Anything that is not as simple as those, and every way out of the function.
    Constrained,
}

impl Step {
    /// The number of the def, for a simple instruction.
    #[inline]
    pub fn def(&self) -> Option<usize> {
        (self.shape != Shape::Effect).then(|| self.first_use as usize - 1)
    }

    /// The numbers of the uses, for a simple instruction.
    #[inline]
    pub fn uses(&self) -> Range<usize> {
        self.first_use as usize..self.end as usize
    }
}

/// An operand.
#[derive(Clone, Copy)]
pub(super) struct Mention {
    pub cell: Cell,
    /// Of its instruction, in the block.
    pub position: u32,
    pub bank: Bank,
    pub is_def: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct EdgeId(u32);
entity_impl!(EdgeId);

pub(super) struct Edge {
    pub id: EdgeId,
    pub from: Block,
    pub to: Block,
    /// The block that runs exactly when the edge is taken: one of its ends, or the one that splits it.
    pub site: Block,
    pub frequency: f32,
    /// Whether its edits go before the site's jump. If not, they open its target, which has no other way in.
    pub is_jump: bool,
    passages: Range<u32>,
    handovers: Range<u32>,
    next_incoming: Option<u32>,
}

/// The values of one band that are live across an edge.
#[derive(Clone, Copy)]
pub(super) struct Passage {
    pub from: Strip,
    pub to: Strip,
    pub live: Lanes,
}

/// An argument of a jump, and the parameter that it becomes.
#[derive(Clone, Copy)]
pub(super) struct Handover {
    pub arg: Cell,
    pub param: Cell,
}

/// The branch before a block that only splits one of that branch's edges.
#[inline(always)]
pub(super) fn branch_before(problem: &Problem, block: Block) -> Option<Block> {
    let is_empty = problem.insts(block).len() == 1 && problem.jump_target(block).is_some();
    match *problem.cfg.predecessors(block) {
        [from] if is_empty && problem.cfg.successors(from).len() > 1 => Some(from),
        _ => None,
    }
}

#[inline]
fn indices(range: &Range<u32>) -> Range<usize> {
    range.start as usize..range.end as usize
}

impl Grid {
    #[inline]
    pub fn strip_count(&self) -> usize {
        self.strips.len()
    }

    /// The numbers of a block's strips.
    #[inline]
    pub fn row(&self, block: Block) -> Range<usize> {
        indices(&self.rows[block].strips)
    }

    #[inline]
    pub fn strips(&self, block: Block) -> impl Iterator<Item = Strip> + Clone + use<> {
        self.row(block).map(Strip::new)
    }

    #[inline]
    pub fn steps(&self, block: Block) -> &[Step] {
        &self.steps[indices(&self.rows[block].steps)]
    }

    /// The cell of an operand.
    #[inline]
    pub fn cell(&self, operand: usize) -> Cell {
        self.mentions[operand].cell
    }

    #[inline]
    pub fn bank(&self, strip: Strip) -> Bank {
        Bank::ALL[self.strips[strip].band as usize % 2]
    }

    /// A block's own parameters are not among these.
    #[inline]
    pub fn live_in(&self, strip: Strip) -> Lanes {
        self.strips[strip].live_in
    }

    /// The cell of a value in the block that defines it.
    #[inline]
    pub fn home(&self, value: VReg) -> Cell {
        self.homes[value].0
    }

    /// The cell of a value in a block that it is live into.
    pub fn live_cell(&self, block: Block, value: VReg) -> Cell {
        let ((home, band), row) = (self.homes[value], self.row(block));
        let strips = &self.strips.values().as_slice()[row.clone()];
        Strip::new(row.start + strips.partition_point(|it| it.live_in != 0 && it.band < band)).cell(home.lane())
    }

    #[inline]
    pub fn outgoing(&self, block: Block) -> &[Edge] {
        &self.edges[indices(&self.rows[block].outgoing)]
    }

    /// In the order of their sources.
    #[inline]
    pub fn incoming(&self, block: Block) -> impl Iterator<Item = &Edge> + Clone {
        let mut next = self.rows[block].first_incoming;
        std::iter::from_fn(move || {
            let edge = &self.edges[next? as usize];
            next = edge.next_incoming;
            Some(edge)
        })
    }

    /// The edge into a block that has no other, and no parameters. Any other block is a join.
    #[inline]
    pub fn only_way_in(&self, block: Block) -> Option<&Edge> {
        self.incoming(block).next().filter(|edge| edge.next_incoming.is_none() && edge.handovers.is_empty())
    }

    #[inline]
    pub fn passages(&self, edge: &Edge) -> &[Passage] {
        &self.passages[indices(&edge.passages)]
    }

    #[inline]
    pub fn handovers(&self, edge: &Edge) -> &[Handover] {
        &self.handovers[indices(&edge.handovers)]
    }
}
