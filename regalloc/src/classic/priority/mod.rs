//! Global top-down colouring, by priority (Chow and Hennessy, 1990).
//!
//! A live range's priority is what a register would save it, for each instruction that it covers. The constrained ranges,
//! which have as many neighbours as there are registers, are coloured in that order, and the unconstrained ones last. A
//! range that finds no colour is [`split`] into pieces that can, and only what is left over stays in memory.
//!
//! The paper sets registers aside for the references to what is in memory, which four registers cannot afford. Here such
//! a reference is a tiny range that goes before all others, and sends the least deserving back to the queue if it must.
//! That ends: each piece is smaller than its range, and there are only so many references.

mod split;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap, entity_impl};
use nova_mips::mir::VReg;
use nova_mips::{PReg, RegSet};

use super::interference::{InterferenceGraph, Node};
use super::placement::Placement;
use super::resolve::resolve;
use super::webs::Web;
use super::working_copy::{Partner, WorkingCopy};
use super::{Weight, without};
use crate::shared::points::{Interval, Point};
use crate::{Action, Allocation, Allocator, Event, Problem, Trace};
use split::Splitter;

pub(crate) struct Priority;

impl Allocator for Priority {
    fn name(&self) -> &'static str {
        "priority"
    }

    fn description(&self) -> &'static str {
        "colours live ranges top-down by priority, and splits one before it spills it"
    }

    fn allocate(&self, problem: &Problem, trace: &mut Trace) -> Allocation {
        let copy = WorkingCopy::new(problem);
        copy.webs.record(trace);
        let points = Point::arriving(EntityRef::new(problem.inst_count())).index();
        let mut colouring = Colouring {
            copy: &copy,
            trace,
            splitter: Splitter::new(&copy),
            ranges: PrimaryMap::new(),
            queue: BinaryHeap::new(),
            taken: vec![RegSet::EMPTY; points],
            wanted: vec![RegSet::EMPTY; points],
            owners: BTreeMap::new(),
            latest: SecondaryMap::new(),
        };
        colouring.enqueue_webs();
        while let Some((_, Reverse(range))) = colouring.queue.pop() {
            colouring.colour(range);
        }
        resolve(&copy, &colouring.placement())
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct RangeId(u32);
entity_impl!(RangeId);

/// A part of a value's life.
#[derive(Clone, Copy)]
struct Unit {
    value: VReg,
    during: Interval,
}

/// The greatest is coloured first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Unconstrained(Weight),
    Constrained(Weight),
    /// A reference to a value in memory, by the points that it covers: the longer has the lesser choice.
    Tiny(usize),
}

struct Range {
    /// In order, and all of one web.
    units: Vec<Unit>,
    rank: Rank,
    register: Option<PReg>,
}

struct Colouring<'a> {
    copy: &'a WorkingCopy<'a>,
    trace: &'a mut Trace,
    splitter: Splitter<'a>,
    ranges: PrimaryMap<RangeId, Range>,
    queue: BinaryHeap<(Rank, Reverse<RangeId>)>,
    /// The registers that coloured ranges are in at each point.
    taken: Vec<RegSet>,
    /// The registers that the values live at each point are copied to or from, which other ranges should leave to them.
    wanted: Vec<RegSet>,
    /// The range of each coloured unit, by its register and its start.
    owners: BTreeMap<(PReg, Point), RangeId>,
    /// The register that each web was given last.
    latest: SecondaryMap<Web, Option<PReg>>,
}

fn priority(savings: f32, units: &[Unit]) -> Weight {
    let instructions = |unit: &Unit| unit.during.end.inst().index() - unit.during.start.inst().index() + 1;
    Weight(savings / units.iter().map(instructions).sum::<usize>() as f32)
}

/// The registers that neither an instruction nor a coloured range takes during a unit.
fn free_during(copy: &WorkingCopy, taken: &[RegSet], Unit { value, during }: Unit) -> RegSet {
    let all = copy.problem.registers.of_bank(copy.problem.bank(value));
    without(all - copy.forbidden(value, during), &taken[during.indices()])
}

impl Colouring<'_> {
    fn enqueue_webs(&mut self) {
        let (copy, problem) = (self.copy, self.copy.problem);
        // Only a listener needs more of the graph than which ranges are constrained.
        let enough = if self.trace.is_recording() { usize::MAX } else { problem.registers.allocatable().len() };
        let lives = copy.webs.iter().flat_map(|web| copy.lives_of(web)).collect();
        let graph = InterferenceGraph::up_to_degree(copy, lives, enough);
        graph.record(self.trace, |node| copy.webs.first(Web::new(node.index())));
        for web in copy.webs.iter() {
            let mut units: Vec<Unit> = copy.lives_of(web).map(|(during, _, value)| Unit { value, during }).collect();
            units.sort_by_key(|unit| unit.during);
            units.iter().for_each(|&unit| self.note_wish(unit));
            let (savings, k) = (copy.spill_cost(web), problem.registers.order(problem.bank(units[0].value)).len());
            let rank = if graph.degree(Node::of(web)) < k { Rank::Unconstrained } else { Rank::Constrained };
            if savings < 0.0 {
                self.split(units, "a register for all of it would cost more than it saves");
            } else {
                self.enqueue(rank(priority(savings, &units)), units);
            }
        }
    }

    fn note_wish(&mut self, Unit { value, during }: Unit) {
        if let Some(Partner::Register(register)) = self.copy.hottest_affinities(value).next().map(|it| it.partner) {
            self.wanted[during.indices()].iter_mut().for_each(|wanted| wanted.insert(register));
        }
    }

    fn enqueue(&mut self, rank: Rank, units: Vec<Unit>) {
        self.queue.push((rank, Reverse(self.ranges.push(Range { units, rank, register: None }))));
    }

    fn colour(&mut self, id: RangeId) {
        let Range { units, rank, .. } = &self.ranges[id];
        let mut free = self.copy.problem.registers.allocatable();
        for &unit in units {
            free &= free_during(self.copy, &self.taken, unit);
            if free.is_empty() {
                break;
            }
        }
        match (self.choose(units, free), rank) {
            (Some(register), _) => self.assign(id, register),
            (None, Rank::Tiny(_)) => {
                let register = self.make_room(id);
                self.assign(id, register);
            }
            (None, _) => {
                let units = std::mem::take(&mut self.ranges[id].units);
                self.split(units, "ranges of higher priority have taken every register somewhere in it");
            }
        }
    }

    /// The free register that saves the most copies, or else the first that no other range wants.
    fn choose(&self, units: &[Unit], free: RegSet) -> Option<PReg> {
        let (copy, first) = (self.copy, units[0].value);
        let mut votes = [0.0; PReg::COUNT];
        for unit in units {
            let near = unit.during.start.inst().as_u32().saturating_sub(1)..=unit.during.end.inst().as_u32();
            for affinity in copy.hottest_affinities(unit.value) {
                let hint = match affinity.partner {
                    Partner::Register(register) => near.contains(&affinity.at.as_u32()).then_some(register),
                    Partner::Value(other) => self.latest[copy.webs.of(other)],
                };
                hint.into_iter().for_each(|register| votes[register.index()] += affinity.frequency);
            }
        }
        if let Some(register) = self.latest[copy.webs.of(first)] {
            votes[register.index()] += f32::MIN_POSITIVE;
        }
        let unwanted = units.iter().fold(free, |left, unit| without(left, &self.wanted[unit.during.indices()]));
        let order = copy.problem.registers.order(copy.problem.bank(first));
        let candidates = order.iter().copied().filter(|&register| free.contains(register));
        candidates.min_by_key(|&register| Reverse((Weight(votes[register.index()]), unwanted.contains(register))))
    }

    fn assign(&mut self, id: RangeId, register: PReg) {
        let range = &mut self.ranges[id];
        range.register = Some(register);
        for unit in &range.units {
            self.taken[unit.during.indices()].iter_mut().for_each(|taken| taken.insert(register));
            self.owners.insert((register, unit.during.start), id);
        }
        let Unit { value, during } = range.units[0];
        if !matches!(range.rank, Rank::Tiny(_)) {
            self.latest[self.copy.webs.of(value)] = Some(register);
        }
        self.trace.record(|| {
            let reason = match range.rank {
                Rank::Tiny(_) => "it is in memory, and this instruction needs it in a register".to_owned(),
                Rank::Constrained(Weight(f32::INFINITY)) => {
                    "it is used at once, so spilling it would free nothing".to_owned()
                }
                Rank::Constrained(Weight(priority)) => {
                    format!("it has the highest priority of those left: {priority:.2}")
                }
                Rank::Unconstrained(_) => {
                    "it has fewer neighbours than there are registers, so it could wait".to_owned()
                }
            };
            Event::new(Action::Assign, value, reason).at(during.start.inst()).in_register(register)
        });
    }

    fn split(&mut self, units: Vec<Unit>, reason: &'static str) {
        let (copy, value) = (self.copy, units[0].value);
        let (pieces, rest) = self.splitter.split(&units, |unit| free_during(copy, &self.taken, unit));
        for (savings, units) in pieces {
            self.trace.record(|| Event::new(Action::Split, units[0].value, reason).at(units[0].during.start.inst()));
            self.enqueue(Rank::Constrained(priority(savings, &units)), units);
        }
        if let Some(first) = rest.first() {
            let reason = "no piece here that could have a register would save more than its loads and stores";
            self.trace.record(|| Event::new(Action::Spill, value, reason).at(first.during.start.inst()));
        }
        for Unit { value, during } in rest {
            for during in copy.visits(value, during) {
                self.enqueue(Rank::Tiny(during.indices().len()), vec![Unit { value, during }]);
            }
        }
    }

    /// The ranges that are in a register at the first and the last point of a tiny range.
    fn owners_of(&self, register: PReg, during: Interval) -> impl Iterator<Item = RangeId> {
        let points = [during.start, during.start.next()].into_iter().filter(move |&point| during.contains(point));
        let held = points.filter(move |point| self.taken[point.index()].contains(register));
        held.filter_map(move |point| self.owners.range(..=(register, point)).next_back().map(|(_, &owner)| owner))
    }

    /// Frees a register for a tiny range, by uncolouring the ranges of the lowest rank that are in its way.
    fn make_room(&mut self, id: RangeId) -> PReg {
        let (problem, Unit { value, during }) = (self.copy.problem, self.ranges[id].units[0]);
        let allowed = problem.registers.of_bank(problem.bank(value)) - self.copy.forbidden(value, during);
        let highest_rank =
            |&register: &PReg| self.owners_of(register, during).map(|owner| self.ranges[owner].rank).max();
        let register = allowed.iter().min_by_key(highest_rank).expect("the problem has room");
        while let Some(owner) = { self.owners_of(register, during).next() } {
            let range = &mut self.ranges[owner];
            range.register = None;
            for unit in &range.units {
                self.taken[unit.during.indices()].iter_mut().for_each(|taken| taken.remove(register));
                self.owners.remove(&(register, unit.during.start));
            }
            self.queue.push((range.rank, Reverse(owner)));
            self.trace.record(|| {
                let reason = "a value in memory needs a register here, and this has the lowest priority";
                Event::new(Action::Evict, range.units[0].value, reason)
                    .with(value)
                    .at(during.start.inst())
                    .in_register(register)
            });
        }
        register
    }

    fn placement(&self) -> Placement {
        let coloured = self.ranges.values().filter_map(|range| Some((range, range.register?)));
        let mut units: Vec<(Unit, PReg)> =
            coloured.flat_map(|(range, register)| range.units.iter().map(move |&unit| (unit, register))).collect();
        units.sort_by_key(|(unit, _)| unit.during);
        let mut placement = Placement::default();
        units.into_iter().for_each(|(unit, register)| placement.add(unit.value, unit.during, register));
        placement
    }
}
