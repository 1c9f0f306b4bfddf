//! Recolouring: removes the hottest copies that assignment left, by giving one side the other's register.
//!
//! The side is a web: pieces that share a register and would need copies if they did not. A few webs that are in the way
//! are moved to whatever is free. A change stands only if it lowers the total cost of copies, and the work is bounded
//! by the size of the function.

use std::mem::take;
use std::ops::Range;

use cranelift_entity::{EntityRef, PrimaryMap};
use nova_ir::graph::Lists;
use nova_mips::PReg;
use smallvec::SmallVec;

use super::grid::Grid;
use super::pieces::{Piece, PieceId, Pieces, Point};
use super::regs::Regs;
use crate::{Action, Event, Problem, Trace};

const MOST_WEBS_IN_THE_WAY: usize = 4;
const LARGEST_WEB: usize = 512;
/// In pieces and points looked at: for any function, and for each point that it has.
const WORK: (usize, usize) = (20_000, 24);

pub(super) fn run(problem: &Problem, grid: &Grid, pieces: &mut Pieces, trace: &mut Trace) {
    let mut copies: Vec<_> =
        pieces.affinities.iter().copied().filter(|&(a, b, _)| pieces.all[a].reg != pieces.all[b].reg).collect();
    if copies.is_empty() {
        return;
    }
    copies.sort_by(|a, b| b.2.total_cmp(&a.2));
    let both_ways = pieces.affinities.iter().flat_map(|&(a, b, weight)| [(a, (b, weight)), (b, (a, weight))]);
    let mut state = Recolorer {
        problem,
        neighbours: Lists::from_pairs(pieces.all.len(), both_ways),
        work_left: WORK.0 + WORK.1 * pieces.occupied.len(),
        marks: vec![Marks::default(); pieces.all.len()].into(),
        pieces,
        attempt: 0,
        version: 1,
        coldest: 0.0,
        webs: Vec::new(),
        moving: Vec::new(),
        lifted: Vec::new(),
    };
    for (a, b, weight) in copies {
        // A web that reaches no further than copies this hot can break colder ones instead.
        let mut coldest = [f32::NEG_INFINITY; 2];
        for (way, reach) in [(0, 0.0), (1, 0.0), (0, 0.9 * weight), (1, 0.9 * weight)] {
            let (side, other) = [(b, a), (a, b)][way];
            let (old, new) = (state.pieces.all[side], state.pieces.all[other]);
            // With a reach that cuts none of the affinities that it followed, an attempt would fail as before.
            if old.reg == new.reg || state.work_left == 0 || reach <= coldest[way] {
                continue;
            }
            let has_moved = state.attempt(side, other, reach);
            coldest[way] = state.coldest;
            if has_moved {
                let event = || Event::new(Action::Recolor, grid.values[old.cell], "that removes a copy");
                trace.record(|| event().with(grid.values[new.cell]).in_register(new.reg).at(old.start.inst()));
            }
        }
    }
}

#[derive(Clone, Copy, Default)]
struct Marks {
    /// The last attempt that lifted the piece.
    lifted_in: u32,
    /// The version in which its web was found unable to move, and the reach up to which that holds.
    stuck: (u32, f32),
}

struct Recolorer<'a> {
    problem: &'a Problem<'a>,
    pieces: &'a mut Pieces,
    neighbours: Lists<PieceId, (PieceId, f32)>,
    marks: PrimaryMap<PieceId, Marks>,
    attempt: u32,
    /// Goes up with each change that stands.
    version: u32,
    /// The least weight of the affinities that this attempt's webs have followed.
    coldest: f32,
    /// The pieces of this attempt, web after web, with the registers that they had.
    lifted: Vec<(PieceId, PReg)>,
    /// The web to move and then those in its way, as ranges of `lifted`.
    webs: Vec<Range<usize>>,
    moving: Vec<(PieceId, PReg)>,
    work_left: usize,
}

impl Recolorer<'_> {
    /// Tries to give the web of `side` the register of `other`.
    fn attempt(&mut self, side: PieceId, other: PieceId, reach: f32) -> bool {
        let target = self.pieces.all[other].reg;
        (self.attempt, self.coldest) = (self.attempt + 1, f32::INFINITY);
        self.lifted.clear();
        self.webs.clear();
        if self.gather(side, other, reach).is_none() {
            return false;
        }
        let before = self.cost();
        self.set_occupied(0..self.lifted.len(), false);
        let mut placed = 0;
        while let Some(web) = self.webs.get(placed).cloned() {
            let Some(reg) = (if placed == 0 { Some(target) } else { self.best_free(web.clone()) }) else { break };
            self.paint(web.clone(), reg);
            self.set_occupied(web, true);
            placed += 1;
        }
        if placed == self.webs.len() && self.cost() < before * 0.999 {
            self.version += 1;
            return true;
        }
        (0..placed).for_each(|index| self.set_occupied(self.webs[index].clone(), false));
        self.lifted.iter().for_each(|&(piece, reg)| self.pieces.all[piece].reg = reg);
        self.set_occupied(0..self.lifted.len(), true);
        false
    }

    /// Lifts the web to move, then those in its way. None if any of them cannot move.
    fn gather(&mut self, side: PieceId, other: PieceId, reach: f32) -> Option<()> {
        let target =
            Some(self.pieces.all[other].reg).filter(|&reg| self.problem.registers.allocatable().contains(reg))?;
        // Most attempts fail close to the copy, so each piece has its way cleared before the web is followed further.
        let (mut moving, mut displaced) = (take(&mut self.moving), take(&mut self.lifted));
        moving.clear();
        let outcome = self.lift_web(side, reach, &mut moving, |this, piece| {
            let (occupied, clobbered) = this.over(piece);
            if clobbered.contains(target) {
                return None;
            }
            if occupied.contains(target) {
                for obstacle in this.overlapping(piece, target) {
                    if !this.is_lifted(obstacle) {
                        let start = displaced.len();
                        this.lift_web(obstacle, reach, &mut displaced, |_, found| (found != other).then_some(()))?;
                        this.webs.push(start..displaced.len());
                    }
                }
            }
            (this.webs.len() <= MOST_WEBS_IN_THE_WAY).then_some(())
        });
        if outcome.is_some() {
            self.webs.insert(0, displaced.len()..displaced.len() + moving.len());
            displaced.extend_from_slice(&moving);
        }
        (self.moving, self.lifted) = (moving, displaced);
        outcome
    }

    fn is_lifted(&self, piece: PieceId) -> bool {
        self.marks[piece].lifted_in == self.attempt
    }

    /// Adds the pieces of a web to a list, as long as each can move and is `accepted`.
    fn lift_web(
        &mut self,
        seed: PieceId,
        reach: f32,
        list: &mut Vec<(PieceId, PReg)>,
        mut accepted: impl FnMut(&mut Self, PieceId) -> Option<()>,
    ) -> Option<()> {
        let (start, reg) = (list.len(), self.pieces.all[seed].reg);
        self.marks[seed].lifted_in = self.attempt;
        list.push((seed, reg));
        let (mut next, mut coldest) = (start, f32::INFINITY);
        while let Some(&(piece, _)) = list.get(next) {
            let (version, up_to) = self.marks[piece].stuck;
            let was_stuck = version == self.version && reach <= up_to;
            if was_stuck || self.pieces.all[piece].is_pinned || list.len() - start > LARGEST_WEB {
                coldest = if was_stuck { coldest.min(up_to) } else { coldest };
                list[start..].iter().for_each(|&(piece, _)| self.marks[piece].stuck = (self.version, coldest));
                self.coldest = self.coldest.min(coldest);
                return None;
            }
            if accepted(self, piece).is_none() {
                self.coldest = self.coldest.min(coldest);
                return None;
            }
            let (neighbours, all, marks) = (&self.neighbours[piece], &self.pieces.all, &mut self.marks);
            self.work_left = self.work_left.checked_sub(1 + neighbours.len())?;
            for &(neighbour, weight) in neighbours {
                let marks = &mut marks[neighbour];
                if (marks.lifted_in != self.attempt) & (weight >= reach) & (all[neighbour].reg == reg) {
                    marks.lifted_in = self.attempt;
                    coldest = if weight < coldest { weight } else { coldest };
                    list.push((neighbour, reg));
                }
            }
            next += 1;
        }
        self.coldest = self.coldest.min(coldest);
        Some(())
    }

    /// The registers that are occupied, and those that are clobbered, anywhere along a piece.
    fn over(&mut self, piece: PieceId) -> (Regs, Regs) {
        let Piece { start, end, .. } = self.pieces.all[piece];
        self.work_left = self.work_left.saturating_sub(end.index() - start.index());
        let occupied =
            self.pieces.occupied[start.index()..=end.index()].iter().fold(Regs::EMPTY, |all, &here| all | here);
        let clobbers = &self.pieces.clobbers[start.index() / 3..(end.index() + 1) / 3];
        (occupied, clobbers.iter().fold(Regs::EMPTY, |all, &here| all | here))
    }

    /// The pieces in a register that overlap this one. They are in its block, so their numbers are near its own.
    fn overlapping(&mut self, piece: PieceId, reg: PReg) -> SmallVec<[PieceId; 8]> {
        let (all, this) = (&self.pieces.all, self.pieces.all[piece]);
        let block_start = Point::arriving(self.problem.first_inst(self.problem.block_of(this.start.inst())));
        let earlier = (0..piece.index()).rev().map(PieceId::new).take_while(|&other| all[other].start >= block_start);
        let later = (piece.index() + 1..all.len()).map(PieceId::new).take_while(|&other| all[other].start <= this.end);
        let mut looked_at = 0;
        let mut is_in_register = |other: &PieceId| {
            looked_at += 1;
            all[*other].reg == reg
        };
        let before = earlier.into_iter().find(&mut is_in_register).filter(|&other| all[other].end >= this.start);
        let found = before.into_iter().chain(later.filter(is_in_register)).collect();
        self.work_left = self.work_left.saturating_sub(looked_at);
        found
    }

    /// The free register that costs a web least.
    fn best_free(&mut self, web: Range<usize>) -> Option<PReg> {
        let bank = self.lifted[web.start].1.bank();
        let mut free = Regs::from(self.problem.registers.of_bank(bank));
        let mut worth = [0.0; PReg::COUNT];
        for index in web {
            let piece = self.lifted[index].0;
            let (occupied, clobbered) = self.over(piece);
            free = free - (occupied | clobbered);
            self.neighbours[piece]
                .iter()
                .for_each(|&(other, weight)| worth[self.pieces.all[other].reg.index()] += weight);
        }
        let candidates = self.problem.registers.order(bank).iter().rev().copied().filter(|&reg| free.contains(reg));
        candidates.max_by(|a, b| f32::total_cmp(&worth[a.index()], &worth[b.index()]))
    }

    fn paint(&mut self, web: Range<usize>, reg: PReg) {
        self.lifted[web].iter().for_each(|&(piece, _)| self.pieces.all[piece].reg = reg);
    }

    fn set_occupied(&mut self, web: Range<usize>, is_occupied: bool) {
        for &(piece, _) in &self.lifted[web] {
            let piece = self.pieces.all[piece];
            for registers in &mut self.pieces.occupied[piece.start.index()..=piece.end.index()] {
                if is_occupied { registers.insert(piece.reg) } else { registers.remove(piece.reg) }
            }
        }
    }

    /// What the copies at the lifted pieces cost, each counted once.
    fn cost(&self) -> f32 {
        let copies = self.lifted.iter().flat_map(|&(piece, _)| {
            let differs =
                move |&&(other, _): &&(PieceId, f32)| self.pieces.all[other].reg != self.pieces.all[piece].reg;
            self.neighbours[piece].iter().filter(differs)
        });
        copies.map(|&(other, weight)| if self.is_lifted(other) { weight / 2.0 } else { weight }).sum()
    }
}
