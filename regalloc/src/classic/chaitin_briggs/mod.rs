//! Global bottom-up colouring (Chaitin, 1982; Briggs, Cooper and Torczon, 1994), with iterated coalescing (George and
//! Appel, 1996).
//!
//! Each round builds the interference graph and tries to colour it. The live ranges that get no colour are spilled
//! everywhere: each is replaced by tiny ranges around its references, and the next round starts over. A tiny range is
//! coloured before any other that is in doubt, and the problem has room for all of one instruction's, so every round but
//! the last spills a whole range, of which there are only so many.

mod colouring;

use cranelift_entity::{EntityRef, EntitySet, PrimaryMap};
use nova_mips::mir::VReg;

use super::interference::{InterferenceGraph, Node};
use super::placement::Placement;
use super::points::Interval;
use super::resolve::resolve;
use super::webs::Web;
use super::working_copy::{Partner, WorkingCopy};
use crate::{Action, Allocation, Allocator, CalleeSaved, Event, Problem, Trace};
use colouring::{End, Move, Range, colour};

pub(crate) struct ChaitinBriggs;

impl Allocator for ChaitinBriggs {
    fn name(&self) -> &'static str {
        "chaitin-briggs"
    }

    fn description(&self) -> &'static str {
        "colours the interference graph bottom-up, with iterated coalescing and optimistic spilling"
    }

    fn callee_saved(&self) -> CalleeSaved {
        CalleeSaved::Prologue
    }

    fn allocate(&self, problem: &Problem, trace: &mut Trace) -> Allocation {
        let copy = WorkingCopy::new(problem);
        let costs: PrimaryMap<Web, f32> = copy.webs.iter().map(|web| copy.spill_cost(web)).collect();
        let mut spilled = EntitySet::new();
        for web in copy.webs.iter().filter(|&web| costs[web] < 0.0) {
            spilled.insert(web);
            let reason = "its spill cost is negative: making it where it is used is cheaper";
            trace.record(|| Event::new(Action::Spill, copy.webs.first(web), reason));
        }
        loop {
            let round = Round::new(&copy, &costs, &spilled);
            let graph = InterferenceGraph::new(&copy, round.lives.clone());
            if trace.interferences.is_empty() {
                graph.record(trace, |node| round.ranges[node].expect("a spilled web has no edges").value);
            }
            let colours = colour(problem, graph, &round.ranges, moves(&copy, &spilled), trace);
            let mut has_spilled = false;
            for web in copy.webs.iter().filter(|&web| colours[node_of(web)].is_none()) {
                has_spilled |= spilled.insert(web);
            }
            if !has_spilled {
                let mut placement = Placement::default();
                for (interval, node, value) in round.lives {
                    let register = colours[node].expect("a tiny range always gets a colour");
                    if spilled.contains(copy.webs.of(value)) {
                        placement.add(value, interval, register);
                    } else {
                        placement.put(value, Interval::ALWAYS.start, Some(register));
                    }
                }
                return resolve(&copy, &placement);
            }
        }
    }
}

fn node_of(web: Web) -> Node {
    Node::new(web.index())
}

/// The nodes of one round: first a place for each web, and then the tiny ranges of those that are spilled.
struct Round {
    ranges: PrimaryMap<Node, Option<Range>>,
    lives: Vec<(Interval, Node, VReg)>,
}

impl Round {
    fn new(copy: &WorkingCopy, costs: &PrimaryMap<Web, f32>, spilled: &EntitySet<Web>) -> Round {
        let whole = |web| (!spilled.contains(web)).then(|| Range::whole(copy.webs.first(web), costs[web]));
        let mut round = Round { ranges: copy.webs.iter().map(whole).collect(), lives: Vec::new() };
        for web in copy.webs.iter() {
            if !spilled.contains(web) {
                round.lives.extend(copy.lives_of(web));
                continue;
            }
            for &value in &copy.webs.members[web] {
                for visit in copy.visits(value, Interval::ALWAYS) {
                    round.lives.push((visit, round.ranges.push(Some(Range::tiny(value, visit))), value));
                }
            }
        }
        round
    }
}

/// The copies that have neither end in memory, the most frequent first, and those between the same ends as one.
fn moves(copy: &WorkingCopy, spilled: &EntitySet<Web>) -> Vec<Move> {
    let in_register = |value| {
        let web = copy.webs.of(value);
        (!copy.intervals[value].is_empty() && !spilled.contains(web)).then(|| node_of(web))
    };
    let mut moves = Vec::new();
    for (value, node) in copy.values().filter_map(|value| Some((value, in_register(value)?))) {
        moves.extend(copy.affinities[value].iter().filter_map(|affinity| {
            let other = match affinity.partner {
                Partner::Value(other) => End::Node(in_register(other).filter(|&other| other < node)?),
                Partner::Register(reg) => {
                    End::Register(copy.problem.registers.allocatable().contains(reg).then_some(reg)?)
                }
            };
            Some(Move { node, other, frequency: affinity.frequency })
        }));
    }
    moves.sort_by_key(|it| (it.node, it.other));
    moves.dedup_by(|later, first| {
        let is_same = (later.node, later.other) == (first.node, first.other);
        first.frequency += if is_same { later.frequency } else { 0.0 };
        is_same
    });
    moves.sort_by(|a, b| b.frequency.total_cmp(&a.frequency));
    moves
}
