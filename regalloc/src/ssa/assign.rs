//! Assignment: walks the blocks in dominance order, and gives each value a free register when it needs one.
//!
//! Needs: no more values in registers at any point than there is room for.
//! [`super::joins`] chooses the registers at a block's start, and [`super::constrained`] rearranges them for an
//! instruction with fixed or tied operands.

use std::hint::select_unpredictable;

use cranelift_entity::PrimaryMap;
use cranelift_entity::packed_option::ReservedValue;
use nova_ir::Block;
use nova_ir::graph::Loop;
use nova_mips::mir::{InstId, VReg};
use nova_mips::{Bank, PReg};

use super::constrained::Tenant;
use super::grid::{Cell, Grid, Mention, Shape, Step};
use super::joins::Ballot;
use super::pieces::{Piece, PieceId, Pieces};
use super::regs::Regs;
use super::residence::Residence;
use super::wishes::{WishId, Wishes};
use crate::shared::points::Point;
use crate::{Action, Event, Problem, Trace};

/// How far to follow a value through block parameters in search of a register that one of them has.
const LONGEST_CHAIN: usize = 6;

pub(super) fn run(problem: &Problem, grid: &Grid, residence: &Residence, wishes: &Wishes, trace: &mut Trace) -> Pieces {
    let mut assigner = Assigner {
        problem,
        grid,
        residence,
        wishes,
        trace,
        pieces: Pieces::new(problem, grid, residence),
        outlooks: outlooks(problem, grid),
        ballot: Ballot::default(),
        tenants: Vec::new(),
        holders: [(Cell::reserved_value(), WishId::NONE); PReg::COUNT],
        allocatable: problem.registers.allocatable().into(),
        taken: Regs::EMPTY,
        at_headers: vec![Regs::EMPTY; problem.loops.iter().len()].into(),
        at_header: Regs::EMPTY,
        frequency: 0.0,
        block_end: Point::writing(problem.terminator(problem.order()[0])),
    };
    grid.order.iter().for_each(|&block| assigner.block(block));
    assigner.tie_joins();
    assigner.pieces
}

/// What a value's joins say about its register.
#[derive(Clone, Copy, Default)]
pub(super) struct Outlook {
    /// The parameter that it most often becomes, and how often.
    becomes: Option<(VReg, f32)>,
    /// Where it was at the last join, or for a parameter that is still to come, where its first argument is.
    pub expected_in: Option<PReg>,
}

fn outlooks(problem: &Problem, grid: &Grid) -> PrimaryMap<VReg, Outlook> {
    let mut outlooks: PrimaryMap<VReg, Outlook> = vec![Outlook::default(); problem.vreg_count()].into();
    for edge in &grid.edges {
        for handover in grid.handovers(edge) {
            let (arg, param) = (grid.values[handover.arg], grid.values[handover.param]);
            let (becomes, frequency) = (&mut outlooks[arg].becomes, edge.frequency);
            if arg != param && becomes.is_none_or(|(_, best)| frequency > best) {
                *becomes = Some((param, frequency));
            }
        }
    }
    outlooks
}

/// How a piece's register gets its value.
#[derive(Clone, Copy)]
pub(super) enum Birth {
    /// From an instruction, or as a parameter.
    Given,
    Copied(PieceId),
    /// By a reload or by rematerialisation.
    Fetched,
}

pub(super) struct Assigner<'a> {
    pub problem: &'a Problem<'a>,
    pub grid: &'a Grid,
    pub residence: &'a Residence,
    pub wishes: &'a Wishes,
    pub trace: &'a mut Trace,
    pub pieces: Pieces,
    pub outlooks: PrimaryMap<VReg, Outlook>,
    /// Buffers, for one join and for one constrained instruction after another.
    pub ballot: Ballot,
    pub tenants: Vec<Tenant>,
    /// The value in each of the `taken` registers, and its wish.
    pub holders: [(Cell, WishId); PReg::COUNT],
    pub allocatable: Regs,
    pub taken: Regs,
    /// The registers in use at each loop's header, which must hold the same values again at its latches.
    at_headers: PrimaryMap<Loop, Regs>,
    at_header: Regs,
    frequency: f32,
    /// Where a piece ends unless it is released.
    pub block_end: Point,
}

impl Assigner<'_> {
    fn block(&mut self, block: Block) {
        let problem = self.problem;
        let arriving = Point::arriving(problem.first_inst(block));
        (self.frequency, self.taken) = (problem.frequency(block), Regs::EMPTY);
        self.block_end = Point::writing(problem.terminator(block));
        self.enter(block, arriving);
        self.note_occupied(arriving, self.taken);
        if let Some(this) = problem.loops.headed_by(block) {
            self.at_headers[this] = self.taken;
        }
        self.at_header = problem.loops.innermost(block).map_or(Regs::EMPTY, |this| self.at_headers[this]);
        for strip in self.grid.strips(block) {
            let state = &self.residence.strips[strip];
            strip.cells(state.entry.needed & !state.kept).for_each(|cell| _ = self.release(cell, arriving));
        }
        for step in self.grid.steps(block) {
            self.pieces.occupied[Point::arriving(step.inst).index()] |= self.taken;
            if step.shape != Shape::Constrained && (self.taken - self.allocatable).is_empty() {
                self.simple(step);
            } else {
                self.constrained(step.inst);
            }
        }
    }

    #[inline]
    fn simple(&mut self, step: &Step) {
        let (grid, wishes, inst, numbers) = (self.grid, self.wishes, step.inst, step.uses());
        let (reading, writing) = (Point::reading(inst), Point::writing(inst));
        let result = step.def().map_or(WishId::NONE, |number| wishes.of_operand[number]);
        if result != WishId::NONE {
            self.make_way(inst, result);
        }
        // Whether a value is kept is hard to predict, so this loop does not branch on it.
        let mut freed = Regs::EMPTY;
        let uses = grid.mentions[numbers.clone()].iter().zip(&self.residence.operands[numbers.clone()]);
        for (number, (mention, state)) in numbers.zip(uses) {
            let (held, wish) = (self.pieces.of_exit[mention.cell].expand(), wishes.of_operand[number]);
            let id = held.unwrap_or_else(|| self.fetch(mention, wish, reading));
            self.pieces.of_exit[mention.cell] = select_unpredictable(state.keeps, id.into(), None.into());
            self.pieces.of_operand[number] = id.into();
            let piece = &mut self.pieces.all[id];
            (piece.is_read, piece.end) = (true, select_unpredictable(state.keeps, piece.end, reading));
            self.holders[piece.reg.index()].1 = wish;
            freed |= select_unpredictable(state.keeps, Regs::EMPTY, piece.reg.into());
        }
        self.note_occupied(reading, self.taken);
        self.taken = self.taken - freed;
        let Some(number) = step.def() else { return self.note_occupied(writing, self.taken) };
        let (cell, keeps) = (grid.cell(number), self.residence.operands[number].keeps);
        // A constant that is not kept is made again wherever it is used.
        if keeps || step.shape != Shape::Constant {
            let source = (step.shape == Shape::Copy).then(|| self.pieces.of_operand[number + 1].unwrap());
            let piece = self.add_result(number, writing, source, self.free());
            self.define(number, piece);
        }
        self.note_occupied(writing, self.taken);
        if !keeps {
            self.release(cell, writing);
        }
    }

    #[inline(never)]
    fn fetch(&mut self, mention: &Mention, wish: WishId, at: Point) -> PieceId {
        let reg = self.choose(self.grid.values[mention.cell], mention.bank, wish, self.free());
        let piece = self.add_piece(mention.cell, reg, at, Birth::Fetched);
        self.hold(mention.cell, piece, wish);
        piece
    }

    /// If a call will want the result where a value is that the call will displace, that value moves now. This is
    /// `n * f(n - 1)`: with `n` out of `$a0` first, `n - 1` needs no move of its own.
    fn make_way(&mut self, inst: InstId, result: WishId) {
        let (wish, frequency) = (&self.wishes[result], self.frequency);
        let is_certain = |weight: f32| weight >= 0.99 * frequency;
        let Some(wanted) = wish.want.filter(|&reg| self.taken.contains(reg) && is_certain(wish.want_weight)) else {
            return;
        };
        let (holder, its_wish) = self.holders[wanted.index()];
        let ends_here = |number: usize| self.grid.cell(number) == holder && !self.residence.operands[number].keeps;
        let refuges = (self.free() & wanted.bank().registers().into()) - self.wishes[its_wish].avoid_soon;
        let must_leave =
            self.wishes[its_wish].avoid_soon.contains(wanted) && is_certain(self.wishes[its_wish].avoid_weight);
        if must_leave && !refuges.is_empty() && !self.problem.operand_numbers(inst).any(ends_here) {
            let reg = self.choose(self.grid.values[holder], wanted.bank(), its_wish, refuges);
            let old = self.release(holder, Point::arriving(inst)).expect("the value has a register");
            let piece = self.add_piece(holder, reg, Point::reading(inst), Birth::Copied(old));
            self.hold(holder, piece, its_wish);
        }
    }

    /// The piece of a def in one of the `free` registers. For the result of a copy, that of its `source` is the best.
    #[inline(always)]
    pub fn add_result(&mut self, number: usize, at: Point, source: Option<PieceId>, free: Regs) -> PieceId {
        let Mention { cell, bank, .. } = self.grid.mentions[number];
        let reg = source.map(|piece| self.pieces.all[piece].reg).filter(|&reg| free.contains(reg));
        let reg =
            reg.unwrap_or_else(|| self.choose(self.grid.values[cell], bank, self.wishes.of_operand[number], free));
        let piece = self.add_piece(cell, reg, at, Birth::Given);
        if let Some(source) = source {
            self.pieces.add_affinity([source, piece], self.frequency, None);
        }
        piece
    }

    #[inline(always)]
    pub fn define(&mut self, number: usize, piece: PieceId) {
        self.pieces.of_operand[number] = piece.into();
        self.hold(self.grid.cell(number), piece, self.wishes.of_operand[number]);
    }

    #[inline]
    pub fn note_occupied(&mut self, point: Point, registers: Regs) {
        self.pieces.occupied[point.index()] = registers;
    }

    #[inline]
    pub fn free(&self) -> Regs {
        self.allocatable - self.taken
    }

    #[inline]
    pub fn read(&mut self, operand: usize, piece: PieceId) {
        self.pieces.of_operand[operand] = piece.into();
        self.pieces.all[piece].is_read = true;
    }

    #[inline(always)]
    pub fn add_piece(&mut self, cell: Cell, reg: PReg, start: Point, birth: Birth) -> PieceId {
        let piece = self.pieces.all.push(Piece::new(cell, reg, start, self.block_end));
        match birth {
            Birth::Given => {}
            Birth::Fetched => self.pieces.filled.push((piece, None)),
            Birth::Copied(source) => {
                self.pieces.all[source].is_read = true;
                self.pieces.filled.push((piece, Some(source)));
                self.pieces.add_affinity([source, piece], self.frequency, None);
            }
        }
        if self.trace.is_recording() {
            self.explain(piece, birth);
        }
        piece
    }

    #[cold]
    pub fn explain(&mut self, piece: PieceId, birth: Birth) {
        let Piece { cell, reg, start, .. } = self.pieces.all[piece];
        let value = self.grid.values[cell];
        let (action, reason) = match birth {
            Birth::Copied(_) => (Action::Split, "the instruction needs it there, or needs its old register"),
            Birth::Fetched => (Action::Reload, "it is used here, and in no register"),
            Birth::Given => (Action::Assign, "of the free registers, it suits what lies ahead best"),
        };
        self.trace.record(|| Event::new(action, value, reason).at(start.inst()).in_register(reg));
    }

    /// Makes the piece the one that holds a value from here on.
    #[inline(always)]
    pub fn hold(&mut self, cell: Cell, piece: PieceId, wish: WishId) {
        let Piece { reg, ref mut end, .. } = self.pieces.all[piece];
        *end = self.block_end;
        self.occupy(cell, piece, reg, wish);
    }

    /// The same for a piece that is known to have that register, and to reach the block's end.
    #[inline(always)]
    pub fn occupy(&mut self, cell: Cell, piece: PieceId, reg: PReg, wish: WishId) {
        self.pieces.of_exit[cell] = piece.into();
        self.holders[reg.index()] = (cell, wish);
        self.taken.insert(reg);
    }

    /// Frees the value's register, if it has one, after the given point.
    #[inline]
    pub fn release(&mut self, cell: Cell, end: Point) -> Option<PieceId> {
        let piece = self.pieces.of_exit[cell].take()?;
        self.pieces.all[piece].end = end;
        self.taken.remove(self.pieces.all[piece].reg);
        Some(piece)
    }

    /// Picks one of the free registers, of which there must be one in the value's bank.
    pub fn choose(&mut self, value: VReg, bank: Bank, wish: WishId, free: Regs) -> PReg {
        let (wish, free) = (&self.wishes[wish], free & bank.registers().into());
        let chain = std::iter::successors(Some((value, self.frequency)), |&(value, _)| self.outlooks[value].becomes);
        let expected =
            chain.take(LONGEST_CHAIN).find_map(|(value, weight)| Some((self.outlooks[value].expected_in?, weight)));
        let appraise = |reg| {
            let saved = expected.filter(|&(expected, _)| expected == reg).map_or(0.0, |(_, weight)| weight);
            Some((reg, wish.worth(reg) + saved)).filter(|&(_, worth)| free.contains(reg) && worth > 0.0)
        };
        let reg = match (wish.want.and_then(appraise), expected.and_then(|(reg, _)| appraise(reg))) {
            (Some((wanted, worth)), Some((_, other))) if worth > other => wanted,
            (_, Some((reg, _))) | (Some((reg, _)), None) => reg,
            (None, None) => {
                let narrow = |set: Regs, unwanted| Some(set - unwanted).filter(|rest| !rest.is_empty()).unwrap_or(set);
                let best = [wish.avoid_soon, wish.avoid, wish.spare, self.at_header].into_iter().fold(free, narrow);
                let mut order = self.problem.registers.order(bank).iter().copied();
                order.find(|&reg| best.contains(reg)).expect("spilling has left a register free")
            }
        };
        if let Some((param, _)) = self.outlooks[value].becomes {
            self.outlooks[param].expected_in.get_or_insert(reg);
        }
        reg
    }
}
