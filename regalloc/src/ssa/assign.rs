//! Assignment: walks the blocks in dominance order, and gives each value a free register when it needs one.
//!
//! Needs: no more values in registers at any point than there is room for.
//! [`super::joins`] chooses the registers at a block's start, and [`super::constrained`] rearranges them for an
//! instruction with fixed or tied operands.

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{PrimaryMap, SecondaryMap};
use nova_ir::Block;
use nova_ir::graph::Loop;
use nova_mips::mir::{InstId, VReg};
use nova_mips::{PReg, RegSet};

use super::pieces::{Birth, Piece, PieceId, Pieces, Point};
use super::residence::Residence;
use super::wishes::{WishId, Wishes};
use crate::{Action, Event, Operand, Problem, Trace};

/// How far to follow a value through block parameters in search of a register that one of them has.
const LONGEST_CHAIN: usize = 6;

pub(super) fn run(problem: &Problem, residence: &Residence, wishes: &Wishes, trace: &mut Trace) -> Pieces {
    let mut assigner = Assigner {
        problem,
        residence,
        wishes,
        trace,
        pieces: Pieces {
            of_operand: vec![None.into(); problem.operand_count()],
            occupied: vec![RegSet::EMPTY; 3 * problem.inst_count()],
            all: PrimaryMap::with_capacity(problem.inst_count() + residence.entries.len()),
            of_entry: vec![None.into(); residence.entries.len()].into(),
            of_exit: vec![None.into(); residence.exits.len()].into(),
            affinities: Vec::with_capacity(residence.links.len() + 16),
        },
        values: SecondaryMap::new(),
        holder: [None.into(); PReg::COUNT],
        taken: RegSet::EMPTY,
        at_headers: SecondaryMap::new(),
        at_header: RegSet::EMPTY,
        frequency: 0.0,
    };
    assigner.values.resize(problem.vreg_count());
    assigner.find_successors();
    problem.order().iter().for_each(|&block| assigner.block(block));

    let mut pieces = assigner.pieces;
    for &(link, entry) in &residence.links {
        if let (Some(exit), Some(to)) = (link.exit.expand(), pieces.of_entry[entry].expand()) {
            let frequency = problem.frequency(link.from).min(problem.frequency(link.to));
            pieces.affinities.push((pieces.of_exit[exit].unwrap(), to, frequency));
        }
    }
    pieces
}

#[derive(Clone, Copy, Default)]
pub(super) struct ValueState {
    /// The piece that holds the value now.
    pub piece: PackedOption<PieceId>,
    pub wish: WishId,
    /// The parameter that it most often becomes, and how often.
    becomes: Option<(VReg, f32)>,
    /// Where it was at the last join, or for a parameter that is still to come, where its first argument is.
    pub expected_in: Option<PReg>,
}

pub(super) struct Assigner<'a> {
    pub problem: &'a Problem<'a>,
    pub residence: &'a Residence,
    pub wishes: &'a Wishes,
    pub trace: &'a mut Trace,
    pub pieces: Pieces,
    pub values: SecondaryMap<VReg, ValueState>,
    /// The value in each of the `taken` registers.
    pub holder: [PackedOption<VReg>; PReg::COUNT],
    pub taken: RegSet,
    /// The registers in use at each loop's header, which must hold the same values again at its latches.
    at_headers: SecondaryMap<Loop, RegSet>,
    at_header: RegSet,
    pub frequency: f32,
}

impl Assigner<'_> {
    fn find_successors(&mut self) {
        let problem = self.problem;
        for &from in problem.order() {
            let params = problem.jump_target(from).map_or(&[][..], |to| problem.params(to));
            for (&arg, &param) in problem.args(from).iter().zip(params).filter(|(arg, param)| arg != param) {
                let (becomes, frequency) = (&mut self.values[arg].becomes, problem.frequency(from));
                if becomes.is_none_or(|(_, best)| frequency > best) {
                    *becomes = Some((param, frequency));
                }
            }
        }
    }

    fn block(&mut self, block: Block) {
        let (problem, residence) = (self.problem, self.residence);
        self.frequency = problem.frequency(block);
        self.enter(block);
        let arriving = Point::arriving(problem.first_inst(block));
        self.note_occupied(arriving, self.taken);
        if let Some(this) = problem.loops.headed_by(block) {
            self.at_headers[this] = self.taken;
        }
        self.at_header = problem.loops.innermost(block).map_or(RegSet::EMPTY, |this| self.at_headers[this]);
        for entry in residence.needed_entries(block).filter(|&entry| !residence.entries[entry].keeps) {
            self.release(residence.entries[entry].value, arriving);
        }
        for inst in problem.insts(block) {
            self.pieces.occupied[Point::arriving(inst).0 as usize] |= self.taken;
            if problem.is_plain(inst) && (self.taken - problem.registers.allocatable()).is_empty() {
                self.plain(inst);
            } else {
                self.constrained(inst);
            }
        }
        for exit in residence.exits(block).filter(|&exit| residence.exits[exit].is_needed) {
            let value = residence.exits[exit].value;
            self.pieces.of_exit[exit] = self.values[value].piece;
            self.pieces.all[self.values[value].piece.unwrap()].is_read = true;
            self.release(value, Point::writing(problem.terminator(block)));
        }
    }

    fn plain(&mut self, inst: InstId) {
        let problem = self.problem;
        let operands = problem.numbered_operands(inst);
        let (reading, writing) = (Point::reading(inst), Point::writing(inst));
        self.make_way(inst);
        for (number, op) in operands.clone().filter(|(_, op)| op.access.is_use()) {
            if self.values[op.vreg].piece.is_none() {
                let reg = self.choose(op.vreg, self.wishes.of_operand[number], self.free());
                let piece = self.add_piece(op.vreg, reg, reading, Birth::Fetched);
                self.hold(op.vreg, piece, self.wishes.of_operand[number]);
            }
            self.values[op.vreg].wish = self.wishes.of_operand[number];
            self.read(number, self.values[op.vreg].piece.unwrap());
        }
        self.note_occupied(reading, self.taken);
        for (_, op) in operands.clone().filter(|(_, op)| op.access.is_use()) {
            if !self.is_kept(inst, op.vreg) {
                self.release(op.vreg, reading);
            }
        }
        for (number, op) in operands.filter(|(_, op)| op.access.is_def()) {
            if self.residence.keeps[number] || problem.remat_cost(op.vreg).is_none() {
                let reg = self.choose_for_def(inst, number, op, self.free());
                let piece = self.add_piece(op.vreg, reg, writing, Birth::Given);
                self.define(inst, number, op, piece);
            }
        }
        self.finish_defs(inst, RegSet::EMPTY);
    }

    /// If a call will want the result where a value is that the call will displace, that value moves now. This is
    /// `n * f(n - 1)`: with `n` out of `$a0` first, `n - 1` needs no move of its own.
    fn make_way(&mut self, inst: InstId) {
        let problem = self.problem;
        let Some((number, _)) = problem.numbered_operands(inst).next().filter(|(_, op)| op.access.is_def()) else {
            return;
        };
        let wish = &self.wishes[self.wishes.of_operand[number]];
        let is_certain = |weight: f32| weight >= 0.99 * self.frequency;
        let Some(wanted) = wish.want.filter(|&reg| self.taken.contains(reg) && is_certain(wish.want_weight)) else {
            return;
        };
        let holder = self.holder[wanted.index()].unwrap();
        let its_wish = self.values[holder].wish;
        let is_used = problem.operands(inst).iter().any(|op| op.vreg == holder);
        let refuges = (self.free() & wanted.bank().registers()) - self.wishes[its_wish].avoid_soon;
        let must_leave =
            self.wishes[its_wish].avoid_soon.contains(wanted) && is_certain(self.wishes[its_wish].avoid_weight);
        if must_leave && !refuges.is_empty() && (!is_used || self.is_kept(inst, holder)) {
            let reg = self.choose(holder, its_wish, refuges);
            let old = self.release(holder, Point::arriving(inst)).expect("the value has a register");
            let piece = self.add_piece(holder, reg, Point::reading(inst), Birth::Copied(old));
            self.hold(holder, piece, its_wish);
        }
    }

    /// The source's register is the best for the result of a copy.
    pub fn choose_for_def(&mut self, inst: InstId, number: usize, op: &Operand, free: RegSet) -> PReg {
        let wish = self.wishes.of_operand[number];
        let source =
            self.problem.as_copy(inst).map(|_| self.pieces.all[self.pieces.of_operand[number + 1].unwrap()].reg);
        source.filter(|&reg| free.contains(reg)).unwrap_or_else(|| self.choose(op.vreg, wish, free))
    }

    pub fn define(&mut self, inst: InstId, number: usize, op: &Operand, piece: PieceId) {
        self.pieces.of_operand[number] = piece.into();
        self.hold(op.vreg, piece, self.wishes.of_operand[number]);
        if self.problem.as_copy(inst).is_some() {
            self.pieces.affinities.push((self.pieces.of_operand[number + 1].unwrap(), piece, self.frequency));
        }
    }

    /// Records the state once the defs are written, and frees those that nothing will read from their register.
    pub fn finish_defs(&mut self, inst: InstId, also_occupied: RegSet) {
        self.note_occupied(Point::writing(inst), self.taken | also_occupied);
        for (number, op) in self.problem.numbered_operands(inst) {
            if op.access.is_def() && !self.residence.keeps[number] {
                self.release(op.vreg, Point::writing(inst));
            }
        }
    }

    #[inline]
    pub fn note_occupied(&mut self, point: Point, registers: RegSet) {
        self.pieces.occupied[point.0 as usize] = registers;
    }

    /// Whether a value that an instruction uses stays in its register afterwards.
    #[inline]
    pub fn is_kept(&self, inst: InstId, value: VReg) -> bool {
        self.problem.numbered_operands(inst).any(|(number, op)| op.vreg == value && self.residence.keeps[number])
    }

    #[inline]
    pub fn free(&self) -> RegSet {
        self.problem.registers.allocatable() - self.taken
    }

    #[inline]
    pub fn read(&mut self, operand: usize, piece: PieceId) {
        self.pieces.of_operand[operand] = piece.into();
        self.pieces.all[piece].is_read = true;
    }

    #[inline]
    pub fn add_piece(&mut self, value: VReg, reg: PReg, start: Point, birth: Birth) -> PieceId {
        let piece =
            self.pieces.all.push(Piece { value, reg, start, end: start, birth, is_pinned: false, is_read: false });
        if let Birth::Copied(source) = birth {
            self.pieces.all[source].is_read = true;
            self.pieces.affinities.push((source, piece, self.frequency));
        }
        if self.trace.is_recording() {
            self.explain(piece);
        }
        piece
    }

    #[cold]
    fn explain(&mut self, piece: PieceId) {
        let Piece { value, reg, start, birth, .. } = self.pieces.all[piece];
        let (action, reason) = match birth {
            Birth::Copied(_) => (Action::Split, "the instruction needs it there, or needs its old register"),
            Birth::Fetched => (Action::Reload, "it is used here, and in no register"),
            Birth::Given if self.problem.def_block(value) != Some(self.problem.block_of(start.inst())) => return,
            Birth::Given => (Action::Assign, "of the free registers, it suits what lies ahead best"),
        };
        self.trace.record(|| Event::new(action, value, reason).at(start.inst()).in_register(reg));
    }

    #[inline]
    pub fn hold(&mut self, value: VReg, piece: PieceId, wish: WishId) {
        let reg = self.pieces.all[piece].reg;
        (self.values[value].piece, self.values[value].wish) = (piece.into(), wish);
        self.holder[reg.index()] = value.into();
        self.taken.insert(reg);
    }

    /// Frees the value's register, if it has one, after the given point.
    #[inline]
    pub fn release(&mut self, value: VReg, end: Point) -> Option<PieceId> {
        let piece = self.values[value].piece.take()?;
        self.pieces.all[piece].end = end;
        self.taken.remove(self.pieces.all[piece].reg);
        Some(piece)
    }

    /// Picks one of the free registers, of which there must be one in the value's bank.
    pub fn choose(&mut self, value: VReg, wish: WishId, free: RegSet) -> PReg {
        let (wish, bank) = (&self.wishes[wish], self.problem.bank(value));
        let free = free & bank.registers();
        let chain = std::iter::successors(Some((value, self.frequency)), |&(value, _)| self.values[value].becomes);
        let expected =
            chain.take(LONGEST_CHAIN).find_map(|(value, weight)| Some((self.values[value].expected_in?, weight)));
        let worth =
            |reg| wish.worth(reg) + expected.filter(|&(expected, _)| expected == reg).map_or(0.0, |(_, weight)| weight);
        let hinted = [wish.want, expected.map(|(reg, _)| reg)].into_iter().flatten();
        let hinted =
            hinted.filter(|&reg| free.contains(reg) && worth(reg) > 0.0).max_by(|&a, &b| worth(a).total_cmp(&worth(b)));
        let reg = hinted.unwrap_or_else(|| {
            let narrow = |set: RegSet, unwanted| Some(set - unwanted).filter(|rest| !rest.is_empty()).unwrap_or(set);
            let best = [wish.avoid_soon, wish.avoid, wish.spare, self.at_header].into_iter().fold(free, narrow);
            self.problem.registers.first_of(bank, best).expect("spilling has left a register free")
        });
        if let Some((param, _)) = self.values[value].becomes {
            self.values[param].expected_in.get_or_insert(reg);
        }
        reg
    }
}
