//! Global bottom-up colouring (Chaitin, 1982; Briggs, Cooper and Torczon, 1994), with iterated coalescing (George and
//! Appel, 1996).
//!
//! Each round builds the interference graph and tries to colour it. A live range that gets no colour is spilled
//! everywhere: it is replaced by tiny ranges around its references, and the next round starts over. But if it is cheaper
//! to save the range around the calls that it crosses (Lueh and Gross, 1997), it first gets a round like that.
//!
//! A tiny range is coloured before any other that is in doubt, and the problem has room for all of one instruction's. So
//! every round but the last demotes some whole range, which can happen to each only twice.

mod colouring;

use cranelift_entity::PrimaryMap;
use nova_mips::mir::{Access, InstId, VReg};

use super::interference::{InterferenceGraph, Node};
use super::placement::Placement;
use super::resolve::resolve;
use super::webs::Web;
use super::working_copy::{Partner, WorkingCopy};
use crate::shared::points::{Interval, Point};
use crate::{Action, Allocation, Allocator, Event, Operand, Problem, Trace};
use colouring::{End, Move, Range, colour};

pub(crate) struct ChaitinBriggs;

impl Allocator for ChaitinBriggs {
    fn name(&self) -> &'static str {
        "chaitin-briggs"
    }

    fn description(&self) -> &'static str {
        "colours the interference graph bottom-up, with iterated coalescing and optimistic spilling"
    }

    fn allocate(&self, problem: &Problem, trace: &mut Trace) -> Allocation {
        let copy = WorkingCopy::new(problem);
        copy.webs.record(trace);
        let mut plans: Plans = copy.webs.iter().map(|web| Plan::Whole { cost: copy.spill_cost(web) }).collect();
        for (web, plan) in plans.iter_mut().filter(|(_, plan)| matches!(plan, Plan::Whole { cost } if *cost < 0.0)) {
            *plan = Plan::Spilled;
            let reason = "its spill cost is negative: making it where it is used is cheaper";
            trace.record(|| Event::new(Action::Spill, copy.webs.first(web), reason));
        }
        loop {
            let round = Round::new(&copy, &plans);
            let graph = InterferenceGraph::new(&copy, round.lives.clone());
            if trace.interferences.is_empty() {
                graph.record(trace, |node| round.ranges[node].expect("a spilled web has no edges").value);
            }
            let colours = colour(problem, graph, &round.ranges, moves(&copy, &plans), trace);
            let mut is_coloured = true;
            for (web, plan) in plans.iter_mut() {
                if colours[Node::of(web)].is_none() && *plan != Plan::Spilled {
                    (*plan, is_coloured) = (plan.demoted(&copy, web, trace), false);
                }
            }
            if is_coloured {
                let mut placement = Placement::default();
                for (interval, node, value) in round.lives {
                    placement.add(value, interval, colours[node].expect("a tiny range always gets a colour"));
                }
                return resolve(&copy, &placement);
            }
        }
    }
}

/// How much of its life a web is to spend in a register, and what spilling it everywhere would add to that.
#[derive(Clone, Copy, PartialEq)]
enum Plan {
    Whole { cost: f32 },
    SavedAroundCalls { cost: f32 },
    Spilled,
}

type Plans = PrimaryMap<Web, Plan>;

impl Plan {
    fn demoted(self, copy: &WorkingCopy, web: Web, trace: &mut Trace) -> Plan {
        let Plan::Whole { cost } = self else { return Plan::Spilled };
        let saving = |(interval, _, value)| {
            let once = copy.store_cost(value) + copy.fetch_cost(value);
            calls_crossed(copy, value, interval).map(move |call| once * copy.frequency_at(call))
        };
        let saving: f32 = copy.lives_of(web).flat_map(saving).sum();
        if saving == 0.0 || saving >= cost {
            return Plan::Spilled;
        }
        trace.record(|| {
            let reason = format!("saving it around calls costs {saving:.1}, and spilling it everywhere {cost:.1}");
            Event::new(Action::Split, copy.webs.first(web), reason)
        });
        Plan::SavedAroundCalls { cost: cost - saving }
    }
}

/// The instructions with clobbers that a value lives through, and need not be in a register for once they have begun.
fn calls_crossed(copy: &WorkingCopy, value: VReg, interval: Interval) -> impl Iterator<Item = InstId> {
    let problem = copy.problem;
    copy.conflicts(value, interval).map(|(inst, _)| inst).filter(move |&inst| {
        let is_held = |op: &Operand| op.vreg == value && op.access != Access::Use;
        !problem.clobbers(inst).is_empty()
            && interval.contains(Point::arriving(problem.after(inst)))
            && !problem.operands(inst).iter().any(is_held)
    })
}

/// The nodes of one round: first a place for each web, and then the tiny ranges of those that are spilled.
struct Round {
    ranges: PrimaryMap<Node, Option<Range>>,
    lives: Vec<(Interval, Node, VReg)>,
}

impl Round {
    fn new(copy: &WorkingCopy, plans: &Plans) -> Round {
        let range = |(web, plan): (Web, &Plan)| match *plan {
            Plan::Whole { cost } | Plan::SavedAroundCalls { cost } => Some(Range::whole(copy.webs.first(web), cost)),
            Plan::Spilled => None,
        };
        let (mut ranges, mut lives): (PrimaryMap<_, _>, _) = (plans.iter().map(range).collect(), Vec::new());
        for (web, plan) in plans {
            for (mut interval, node, value) in copy.lives_of(web) {
                match plan {
                    Plan::Whole { .. } => lives.push((interval, node, value)),
                    Plan::SavedAroundCalls { .. } => {
                        for call in calls_crossed(copy, value, interval) {
                            lives.push((Interval { end: Point::writing(call), ..interval }, node, value));
                            interval.start = Point::reading(copy.problem.after(call));
                        }
                        lives.extend((interval.start < interval.end).then_some((interval, node, value)));
                    }
                    Plan::Spilled => {
                        let tiny = |visit| (visit, ranges.push(Some(Range::tiny(value, visit))), value);
                        lives.extend(copy.visits(value, interval).map(tiny));
                    }
                }
            }
        }
        Round { ranges, lives }
    }
}

/// The copies that have neither end in memory, the most frequent first, and those between the same ends as one.
fn moves(copy: &WorkingCopy, plans: &Plans) -> Vec<Move> {
    let in_register = |value| {
        let web = copy.webs.of(value);
        (!copy.intervals[value].is_empty() && plans[web] != Plan::Spilled).then(|| Node::of(web))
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
