//! Splits a live range that has no colour into pieces that have one.
//!
//! The range is cut into live units: at the ends of blocks, around calls, and every few instructions. A piece starts with
//! the unit that gains most from a register, and takes in its neighbours, over the most frequent edges first, as long as
//! some register is free in all of them. It keeps as much of that growth as saves the most, counting a load on each edge
//! into the piece and a store on each edge out of it.

use std::collections::BinaryHeap;

use cranelift_entity::{EntityRef, PrimaryMap, entity_impl};
use nova_ir::graph::Lists;
use nova_mips::RegSet;
use rustc_hash::FxHashMap;

use super::Unit;
use crate::classic::Weight;
use crate::classic::working_copy::WorkingCopy;
use crate::shared::points::{Interval, Point};

/// In instructions. The paper also cuts long blocks, which would otherwise be all or nothing.
const LONGEST_UNIT: usize = 6;
/// How many pieces may try a unit and leave it out again. This keeps a split linear in the range.
const MOST_TRIES: u8 = 4;
/// A saving below this share of the seed's is rounding error.
const NOISE: f64 = 1e-3;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct UnitId(u32);
entity_impl!(UnitId);

struct Candidate {
    unit: Unit,
    free: RegSet,
    /// What a register saves its references.
    gain: f32,
    /// The loads and stores on its edges, if it were a piece by itself.
    boundary: f32,
    is_in_piece: bool,
    tries: u8,
}

/// For each unit its neighbours, and what it saves to have both in one piece.
type Edges = Lists<UnitId, (UnitId, f32)>;

pub struct Splitter<'a> {
    copy: &'a WorkingCopy<'a>,
    cuts: Vec<Point>,
}

impl<'a> Splitter<'a> {
    pub fn new(copy: &'a WorkingCopy<'a>) -> Splitter<'a> {
        let (problem, mut cuts) = (copy.problem, Vec::new());
        for &block in problem.order() {
            cuts.push(copy.block_start(block));
            let (mut length, mut follows_call) = (0, false);
            for inst in problem.insts(block) {
                let is_call = !problem.clobbers(inst).is_empty();
                if is_call || follows_call || length == LONGEST_UNIT {
                    cuts.push(Point::reading(inst));
                    length = 0;
                }
                (length, follows_call) = (length + 1, is_call);
            }
        }
        Splitter { copy, cuts }
    }

    /// Gives the pieces, each with what it saves, and the units that are in none.
    pub(super) fn split(&self, units: &[Unit], free: impl Fn(Unit) -> RegSet) -> (Vec<(f32, Vec<Unit>)>, Vec<Unit>) {
        let candidate = |unit @ Unit { value, during }| {
            let gain = self.copy.references_in(value, during).map(|it| self.copy.reference_cost(value, it)).sum();
            Candidate { unit, free: free(unit), gain, boundary: self.entry_cost(unit), is_in_piece: false, tries: 0 }
        };
        let mut candidates: PrimaryMap<UnitId, Candidate> =
            units.iter().flat_map(|&unit| self.cut(unit)).map(candidate).collect();
        let edges = self.connect(&mut candidates);
        let mut seeds: Vec<UnitId> = candidates.keys().filter(|&id| candidates[id].gain > 0.0).collect();
        seeds.sort_by_key(|&id| Weight(-candidates[id].gain));
        let pieces = seeds.into_iter().filter_map(|seed| grow(&mut candidates, &edges, seed)).collect();
        (pieces, candidates.values().filter(|it| !it.is_in_piece).map(|it| it.unit).collect())
    }

    fn cut(&self, Unit { value, during }: Unit) -> impl Iterator<Item = Unit> {
        let inside = &self.cuts[self.cuts.partition_point(|&cut| cut <= during.start)..];
        let inside = inside.iter().copied().take_while(move |&cut| cut < during.end);
        let (starts, ends) = ([during.start].into_iter().chain(inside.clone()), inside.chain([during.end]));
        starts.zip(ends).map(move |(start, end)| Unit { value, during: Interval { start, end } })
    }

    fn entry_cost(&self, Unit { value, during }: Unit) -> f32 {
        let copy = self.copy;
        let is_def = copy.problem.def_inst(value).is_some() && copy.intervals[value][0].start == during.start;
        if is_def { 0.0 } else { copy.fetch_cost(value) * copy.frequency_at(during.start.inst()) }
    }

    /// Finds the edges between the units, and charges each unit for the edges that leave it.
    fn connect(&self, candidates: &mut PrimaryMap<UnitId, Candidate>) -> Edges {
        let (copy, problem) = (self.copy, self.copy.problem);
        let starts: Vec<Point> = candidates.values().map(|it| it.unit.during.start).collect();
        let mut edges = Vec::new();
        for (id, candidate) in candidates.iter_mut() {
            let Unit { value, during } = candidate.unit;
            let block = problem.block_of(during.start.inst());
            let leaves_block = during.end > copy.block_exit(block);
            let successors = problem.cfg.successors(block).iter().filter(|_| leaves_block);
            for next in successors.map(|&next| copy.block_start(next)).chain((!leaves_block).then_some(during.end)) {
                let neighbour = starts.binary_search(&next).ok().map(UnitId::new);
                if !(copy.is_live(value, next) || (leaves_block && neighbour.is_some())) {
                    continue;
                }
                let frequency = problem.frequency(block).min(copy.frequency_at(next.inst()));
                let defined = problem.def_block(value).map_or(frequency, |home| problem.frequency(home));
                let store = copy.store_cost(value) * frequency.min(defined);
                candidate.boundary += store;
                if let Some(neighbour) = neighbour {
                    let saved = store + copy.fetch_cost(value) * frequency;
                    edges.push((id, (neighbour, saved)));
                    edges.extend((neighbour != id).then_some((neighbour, (id, saved))));
                }
            }
        }
        Lists::from_pairs(candidates.len(), edges.iter().copied())
    }
}

/// The piece around a seed, if one is worth a register.
fn grow(candidates: &mut PrimaryMap<UnitId, Candidate>, edges: &Edges, seed: UnitId) -> Option<(f32, Vec<Unit>)> {
    let (mut free, mut members, mut savings) = (candidates[seed].free, Vec::new(), 0.0);
    let (mut best_savings, mut best_size) = (0.0, 0);
    let mut frontier = BinaryHeap::from([(Weight(0.0), seed)]);
    // What the edges between each unit and the piece would save.
    let mut linked = FxHashMap::<UnitId, f32>::default();
    while let Some((_, id)) = frontier.pop() {
        let candidate = &mut candidates[id];
        if candidate.is_in_piece || !candidate.free.intersects(free) || (id != seed && candidate.tries == MOST_TRIES) {
            continue;
        }
        candidate.is_in_piece = true;
        candidate.tries = MOST_TRIES.min(candidate.tries + 1);
        free &= candidate.free;
        for &(neighbour, saved) in &edges[id] {
            *linked.entry(neighbour).or_default() += saved;
            frontier.push((Weight(saved), neighbour));
        }
        savings += f64::from(candidate.gain - candidate.boundary + linked.get(&id).unwrap_or(&0.0));
        members.push(id);
        if savings > best_savings + f64::from(candidates[seed].gain) * NOISE {
            (best_savings, best_size) = (savings, members.len());
        }
    }
    members.drain(best_size..).for_each(|id| candidates[id].is_in_piece = false);
    members.sort_unstable();
    (best_size > 0).then(|| (best_savings as f32, members.into_iter().map(|id| candidates[id].unit).collect()))
}
