//! Recolouring: removes the hottest copies that assignment left, by giving one side the other's register.
//!
//! The side is a web: pieces that share a register and would need copies if they did not. A few webs that are in the way
//! are moved to whatever is free. A change stands only if it lowers the total cost of copies, and the work is bounded
//! by the size of the function.

use std::ops::Range;

use cranelift_entity::{EntityRef, PrimaryMap};
use nova_ir::graph::Lists;
use nova_mips::{PReg, RegSet};

use super::pieces::{PieceId, Pieces, Point};
use crate::{Action, Event, Problem, Trace};

const MOST_WEBS_IN_THE_WAY: usize = 4;
const LARGEST_WEB: usize = 512;
/// In pieces and points looked at: for any function, and for each point that it has.
const WORK: (usize, usize) = (20_000, 24);

pub(super) fn run(problem: &Problem, pieces: &mut Pieces, trace: &mut Trace) {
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
        lifted_in: vec![0; pieces.all.len()].into(),
        pieces,
        attempt: 0,
        lifted: Vec::new(),
    };
    for (a, b, weight) in copies {
        // A web that reaches no further than copies this hot can break colder ones instead.
        for (side, other, reach) in [(b, a, 0.0), (a, b, 0.0), (b, a, 0.9 * weight), (a, b, 0.9 * weight)] {
            let (old, new) = (state.pieces.all[side], state.pieces.all[other]);
            if old.reg != new.reg && state.work_left > 0 && state.attempt(side, other, reach) {
                let event = || Event::new(Action::Recolor, old.value, "that removes a copy");
                trace.record(|| event().with(new.value).in_register(new.reg).at(old.start.inst()));
            }
        }
    }
}

struct Recolorer<'a> {
    problem: &'a Problem<'a>,
    pieces: &'a mut Pieces,
    neighbours: Lists<PieceId, (PieceId, f32)>,
    /// The last attempt that lifted each piece.
    lifted_in: PrimaryMap<PieceId, u32>,
    attempt: u32,
    /// The pieces of this attempt, web after web, with the registers that they had.
    lifted: Vec<(PieceId, PReg)>,
    work_left: usize,
}

impl Recolorer<'_> {
    /// Tries to give the web of `side` the register of `other`.
    fn attempt(&mut self, side: PieceId, other: PieceId, reach: f32) -> bool {
        let target = self.pieces.all[other].reg;
        self.attempt += 1;
        self.lifted.clear();
        let Some(webs) = self.gather(side, other, reach) else { return false };
        let before = self.cost();
        webs.iter().for_each(|web| self.set_occupied(web.clone(), false));
        let mut placed = 0;
        for web in &webs {
            let Some(reg) = (if placed == 0 { Some(target) } else { self.best_free(web.clone()) }) else { break };
            self.paint(web.clone(), reg);
            self.set_occupied(web.clone(), true);
            placed += 1;
        }
        if placed == webs.len() && self.cost() < before * 0.999 {
            return true;
        }
        webs[..placed].iter().for_each(|web| self.set_occupied(web.clone(), false));
        self.lifted.iter().for_each(|&(piece, reg)| self.pieces.all[piece].reg = reg);
        self.set_occupied(0..self.lifted.len(), true);
        false
    }

    /// The web to move, then those in its way, as ranges of `lifted`. None if any of them cannot move.
    fn gather(&mut self, side: PieceId, other: PieceId, reach: f32) -> Option<Vec<Range<usize>>> {
        let target =
            Some(self.pieces.all[other].reg).filter(|&reg| self.problem.registers.allocatable().contains(reg))?;
        let mut webs = vec![self.lift_web(side, reach)?];
        for index in webs[0].clone() {
            let piece = self.lifted[index].0;
            let (occupied, clobbered) = self.over(piece);
            if clobbered.contains(target) {
                return None;
            }
            if occupied.contains(target) {
                for obstacle in self.overlapping(piece, target) {
                    if self.lifted_in[obstacle] != self.attempt {
                        webs.push(self.lift_web(obstacle, reach)?);
                    }
                }
            }
            if webs.len() > 1 + MOST_WEBS_IN_THE_WAY || self.lifted_in[other] == self.attempt {
                return None;
            }
        }
        Some(webs)
    }

    fn lift_web(&mut self, seed: PieceId, reach: f32) -> Option<Range<usize>> {
        let (start, reg) = (self.lifted.len(), self.pieces.all[seed].reg);
        self.lifted_in[seed] = self.attempt;
        self.lifted.push((seed, reg));
        let mut next = start;
        while let Some(&(piece, _)) = self.lifted.get(next) {
            if self.pieces.all[piece].is_pinned || self.lifted.len() > LARGEST_WEB {
                return None;
            }
            self.work_left = self.work_left.checked_sub(1 + self.neighbours[piece].len())?;
            for &(neighbour, weight) in &self.neighbours[piece] {
                if weight >= reach && self.pieces.all[neighbour].reg == reg && self.lifted_in[neighbour] != self.attempt
                {
                    self.lifted_in[neighbour] = self.attempt;
                    self.lifted.push((neighbour, reg));
                }
            }
            next += 1;
        }
        Some(start..next)
    }

    /// The registers that are occupied, and those that are clobbered, anywhere along a piece.
    fn over(&mut self, piece: PieceId) -> (RegSet, RegSet) {
        let (Point(start), Point(end)) = (self.pieces.all[piece].start, self.pieces.all[piece].end);
        self.work_left = self.work_left.saturating_sub((end - start) as usize);
        let occupied =
            self.pieces.occupied[start as usize..=end as usize].iter().fold(RegSet::EMPTY, |all, &here| all | here);
        let writings = (start..=end).map(Point).filter(|&point| point == Point::writing(point.inst()));
        (occupied, writings.fold(RegSet::EMPTY, |all, point| all | self.problem.demands(point.inst()).after))
    }

    /// The pieces in a register that overlap this one. They are in its block, so their numbers are near its own.
    fn overlapping(&mut self, piece: PieceId, reg: PReg) -> Vec<PieceId> {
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
        let mut free = self.problem.registers.of_bank(bank);
        let mut worth = [0.0; PReg::COUNT];
        for index in web {
            let piece = self.lifted[index].0;
            let (occupied, clobbered) = self.over(piece);
            free -= occupied | clobbered;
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
            for registers in &mut self.pieces.occupied[piece.start.0 as usize..=piece.end.0 as usize] {
                *registers = if is_occupied { registers.with(piece.reg) } else { registers.without(piece.reg) };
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
        copies.map(|&(other, weight)| if self.lifted_in[other] == self.attempt { weight / 2.0 } else { weight }).sum()
    }
}
