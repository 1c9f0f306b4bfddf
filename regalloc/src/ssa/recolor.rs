//! Recolouring: removes the hottest copies that assignment left, by giving one side the other's register.
//!
//! The side is a web: pieces that share a register and would need copies if they did not. A few webs that are in the way
//! are moved to whatever is free. A change stands only if it lowers the total cost of copies, and the work is bounded
//! by the size of the function.

use std::cmp::Reverse;
use std::mem::take;

use cranelift_entity::{EntityRef, PrimaryMap};
use nova_mips::PReg;
use nova_mips::mir::InstId;
use smallvec::SmallVec;

use super::grid::Grid;
use super::pieces::{Affinity, Piece, PieceId, Pieces};
use super::regs::Regs;
use crate::shared::points::Point;
use crate::{Action, Event, Problem, Trace};

const MOST_WEBS_IN_THE_WAY: usize = 8;
/// In pieces: for the hottest copies, and once the work allowed for any function is spent. A large web seldom moves.
const LARGEST_WEB: (usize, usize) = (512, 32);
/// In pieces and points looked at: for any function, and for each point that it has.
const WORK: (usize, usize) = (20_000, 24);
/// The share of the copies in question below which a gain may be a rounding error.
const NOISE: f32 = 1e-5;

pub(super) fn run(problem: &Problem, grid: &Grid, pieces: &mut Pieces, trace: &mut Trace) {
    let mut copies = pieces.copies.clone();
    if copies.is_empty() {
        return;
    }
    // Copies that are about as hot go in the order of the code, so that one attempt finds the last one's pieces cached.
    copies.sort_by_key(|copy| (Reverse(rough(copy.weight)), copy.pieces[0]));
    let work_for_size = WORK.1 * pieces.occupied.len();
    let mut state = Recolorer {
        problem,
        work_left: WORK.0 + work_for_size,
        largest_web: LARGEST_WEB.0,
        marks: vec![Marks::default(); pieces.all.len()].into(),
        pieces,
        webs: 0,
        version: 1,
        coldest: 0.0,
    };
    let mut lifted = Lifted::default();
    for Affinity { pieces: [a, b], weight, .. } in copies {
        if state.work_left < work_for_size {
            state.largest_web = LARGEST_WEB.1;
        }
        // A web that reaches no further than copies this hot can break colder ones instead.
        let mut coldest = [f32::NEG_INFINITY; 2];
        for (way, reach) in [(0, 0.0), (1, 0.0), (0, 0.9 * weight), (1, 0.9 * weight)] {
            let (side, other) = [(b, a), (a, b)][way];
            let (old, new) = (state.pieces.all[side], state.pieces.all[other]);
            // With a reach that cuts none of the affinities that it followed, an attempt would fail as before.
            if old.reg == new.reg || state.work_left == 0 || reach <= coldest[way] {
                continue;
            }
            if state.lift(side, other, reach, &mut lifted) && state.repaint(&lifted, old.reg, new.reg) {
                let event = || Event::new(Action::Recolor, grid.values[old.cell], "that removes a copy");
                trace.record(|| event().with(grid.values[new.cell]).in_register(new.reg).at(old.start.inst()));
            }
            coldest[way] = state.coldest;
        }
    }
}

/// A key that rises with a weight, in steps of about 3%.
fn rough(weight: f32) -> u32 {
    const STEP: u32 = 1 << 18;
    (weight.to_bits() + STEP / 2) / STEP
}

#[derive(Clone, Copy, Default)]
struct Marks {
    /// The number of the last web that the piece was lifted in.
    web: u32,
    /// The version in which its web was found unable to move, and the reach up to which that holds.
    stuck: (u32, f32),
}

/// The pieces of one attempt.
#[derive(Default)]
struct Lifted {
    moving: Vec<PieceId>,
    /// The webs in the way, one after another. They all have one register, so none overlaps another.
    displaced: Vec<PieceId>,
    ends: SmallVec<[usize; MOST_WEBS_IN_THE_WAY]>,
}

struct Recolorer<'a> {
    problem: &'a Problem<'a>,
    pieces: &'a mut Pieces,
    marks: PrimaryMap<PieceId, Marks>,
    /// How many webs have been lifted.
    webs: u32,
    /// Goes up with each change that stands.
    version: u32,
    /// The least weight of the affinities that the last attempt's webs followed.
    coldest: f32,
    work_left: usize,
    largest_web: usize,
}

impl Recolorer<'_> {
    /// Finds the web of `side`, and those that keep it from the register of `other`. Tells whether all can move.
    fn lift(&mut self, side: PieceId, other: PieceId, reach: f32, lifted: &mut Lifted) -> bool {
        let (target, earlier_webs) = (self.pieces.all[other].reg, self.webs);
        let Lifted { moving, displaced, ends } = lifted;
        moving.clear();
        displaced.clear();
        ends.clear();
        self.coldest = f32::INFINITY;
        // Most attempts fail close to the copy, so each piece has its way cleared before the web is followed further.
        let clear_way = |this: &mut Self, piece| {
            if !this.over(piece).contains(target) {
                return true;
            }
            if this.is_overwritten(piece, target) {
                return false;
            }
            for obstacle in this.overlapping(piece, target) {
                if this.marks[obstacle].web <= earlier_webs {
                    if ends.len() == MOST_WEBS_IN_THE_WAY
                        || !this.lift_web(obstacle, reach, displaced, |_, it| it != other)
                    {
                        return false;
                    }
                    ends.push(displaced.len());
                }
            }
            true
        };
        self.problem.registers.allocatable().contains(target) && self.lift_web(side, reach, moving, clear_way)
    }

    /// Adds the pieces of a web to a list. Gives up at the first that cannot move or is not `accepted`.
    fn lift_web(
        &mut self,
        seed: PieceId,
        reach: f32,
        list: &mut Vec<PieceId>,
        mut accepted: impl FnMut(&mut Self, PieceId) -> bool,
    ) -> bool {
        self.webs += 1;
        let (start, reg, web) = (list.len(), self.pieces.all[seed].reg, self.webs);
        self.marks[seed].web = web;
        list.push(seed);
        let (mut next, mut coldest) = (start, f32::INFINITY);
        while let Some(&piece) = list.get(next) {
            let (version, up_to) = self.marks[piece].stuck;
            let was_stuck = version == self.version && reach <= up_to;
            if was_stuck || self.pieces.all[piece].is_pinned || list.len() - start > self.largest_web {
                coldest = if was_stuck { coldest.min(up_to) } else { coldest };
                list[start..].iter().for_each(|&piece| self.marks[piece].stuck = (self.version, coldest));
                break;
            }
            if self.work_left == 0 || !accepted(self, piece) {
                break;
            }
            let mut work = 1;
            for (neighbour, &Affinity { weight, .. }) in self.pieces.neighbours(piece) {
                let marks = &mut self.marks[neighbour];
                if (marks.web != web) & (weight >= reach) & (self.pieces.all[neighbour].reg == reg) {
                    marks.web = web;
                    coldest = if weight < coldest { weight } else { coldest };
                    list.push(neighbour);
                }
                work += 1;
            }
            self.work_left = self.work_left.saturating_sub(work);
            next += 1;
        }
        self.coldest = self.coldest.min(coldest);
        next == list.len()
    }

    /// Moves the lifted web from its `old` register to the `target`, and the others away, if that is possible and pays.
    fn repaint(&mut self, Lifted { moving, displaced, ends }: &Lifted, old: PReg, target: PReg) -> bool {
        let worths = self.worths(moving);
        let (mut won, mut lost) = (worths[target.index()], worths[old.index()]);
        if displaced.is_empty() && won <= lost {
            return false;
        }
        self.vacate(moving, old);
        self.paint(moving, target);
        let mut start = 0;
        for &end in ends {
            let (web, worths) = (&displaced[start..end], self.worths(&displaced[start..end]));
            let Some(reg) = self.best_free(web, &worths) else { break };
            (won, lost) = (won + worths[reg.index()], lost + worths[target.index()]);
            self.paint(web, reg);
            start = end;
        }
        let stands = start == displaced.len() && won > lost * (1.0 + NOISE);
        if stands {
            self.version += 1;
            self.vacate(displaced, target);
            self.occupy(displaced);
            let mut copies = take(&mut self.pieces.copies);
            let affinities = moving.iter().chain(displaced).flat_map(|&piece| self.pieces.neighbours(piece));
            copies.extend(affinities.map(|(_, &affinity)| affinity).filter(|it| self.pieces.is_copy(it)));
            self.pieces.copies = copies;
        } else {
            self.paint(moving, old);
            self.paint(displaced, target);
        }
        self.occupy(moving);
        stands
    }

    /// The registers that are occupied anywhere along a piece.
    #[inline]
    fn over(&mut self, piece: PieceId) -> Regs {
        let points = self.pieces.occupied_along(piece);
        self.work_left = self.work_left.saturating_sub(points.len());
        points.iter().fold(Regs::EMPTY, |all, &here| all | here)
    }

    /// Whether an instruction would take the register from under the piece.
    fn is_overwritten(&self, piece: PieceId, reg: PReg) -> bool {
        let Piece { start, end, .. } = self.pieces.all[piece];
        let mut insts = (start.inst().index()..end.next().inst().index()).map(InstId::new);
        insts.any(|inst| !self.problem.is_plain(inst) && self.problem.demands(inst).after.contains(reg))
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

    /// For each register, the copies that a web is spared by having it.
    fn worths(&self, web: &[PieceId]) -> [f32; PReg::COUNT] {
        let (mut worths, number) = ([0.0; PReg::COUNT], self.marks[web[0]].web);
        for &piece in web {
            for (other, affinity) in self.pieces.neighbours(piece).filter(|&(other, _)| self.marks[other].web != number)
            {
                worths[self.pieces.all[other].reg.index()] += affinity.weight;
            }
        }
        worths
    }

    /// The free register that is worth most to a web.
    fn best_free(&mut self, web: &[PieceId], worths: &[f32]) -> Option<PReg> {
        let bank = self.pieces.all[web[0]].reg.bank();
        let free = web.iter().try_fold(Regs::from(self.problem.registers.of_bank(bank)), |free, &piece| {
            Some(free - self.over(piece)).filter(|free| !free.is_empty())
        })?;
        let candidates = self.problem.registers.order(bank).iter().rev().copied().filter(|&reg| free.contains(reg));
        candidates.max_by(|a, b| f32::total_cmp(&worths[a.index()], &worths[b.index()]))
    }

    fn paint(&mut self, web: &[PieceId], reg: PReg) {
        web.iter().for_each(|&piece| self.pieces.all[piece].reg = reg);
    }

    fn vacate(&mut self, web: &[PieceId], reg: PReg) {
        web.iter().for_each(|&piece| self.pieces.occupied_along(piece).iter_mut().for_each(|set| set.remove(reg)));
    }

    fn occupy(&mut self, web: &[PieceId]) {
        for &piece in web {
            let reg = self.pieces.all[piece].reg;
            self.pieces.occupied_along(piece).iter_mut().for_each(|set| set.insert(reg));
        }
    }
}
