//! The function as a classic allocator sees it: live intervals, joined by copies.
//!
//! A block parameter is copied from its argument on each edge. A fixed or tied use is copied to its register just before
//! the instruction, and a fixed def from its register just after, so none of them is part of its value's life. The copies
//! between two instructions run at once, and so two values interfere exactly if their intervals overlap.

use cranelift_entity::EntityRef;
use nova_ir::Block;
use nova_ir::graph::Lists;
use nova_mips::mir::{Access, Constraint, InstId, VReg};
use nova_mips::{PReg, RegSet};

use super::webs::Webs;
use crate::shared::points::{Interval, Point};
use crate::shared::{LiveRanges, Liveness, Span};
use crate::{Operand, Problem};

/// How many of a value's copies are asked for a hint. A parameter can have thousands.
const MOST_HINTS: usize = 8;

/// An operand that names a value.
#[derive(Clone, Copy)]
pub struct Reference {
    pub inst: InstId,
    pub is_def: bool,
    /// When the instruction needs the value in a register. A copy can work from memory, and so has no need.
    pub need: Option<Interval>,
}

/// The other end of a copy.
#[derive(Clone, Copy, PartialEq)]
pub enum Partner {
    Value(VReg),
    Register(PReg),
}

/// A copy, which costs nothing if both ends are in the same place.
#[derive(Clone, Copy)]
pub struct Affinity {
    pub partner: Partner,
    pub at: InstId,
    pub frequency: f32,
}

pub struct WorkingCopy<'a> {
    pub problem: &'a Problem<'a>,
    pub liveness: Liveness,
    /// In order, and never adjacent. A value that goes straight from one fixed operand to the next has none.
    pub intervals: Lists<VReg, Interval>,
    /// In order. The arguments of a jump are among them.
    pub references: Lists<VReg, Reference>,
    /// The most frequent first.
    pub affinities: Lists<VReg, Affinity>,
    pub webs: Webs,
    /// The instructions that take registers for themselves.
    demanding: Vec<InstId>,
}

impl<'a> WorkingCopy<'a> {
    pub fn new(problem: &'a Problem<'a>) -> WorkingCopy<'a> {
        let liveness = Liveness::new(problem);
        let intervals = intervals(problem, &liveness, |value, span| without_copies(problem, value, span));
        let copies = copies(problem, &intervals);
        let webs = Webs::new(problem, &intervals, &copies);
        let both_ways = copies.iter().flat_map(|&(value, copy)| {
            let reversed = match copy.partner {
                Partner::Value(other) => Some((other, Affinity { partner: Partner::Value(value), ..copy })),
                Partner::Register(_) => None,
            };
            [Some((value, copy)), reversed].into_iter().flatten()
        });
        WorkingCopy {
            problem,
            liveness,
            intervals,
            references: references(problem),
            affinities: Lists::from_pairs(problem.vreg_count(), both_ways),
            webs,
            demanding: instructions(problem).filter(|&inst| problem.demands(inst) != Default::default()).collect(),
        }
    }

    pub fn values(&self) -> impl DoubleEndedIterator<Item = VReg> + Clone + use<> {
        (0..self.problem.vreg_count()).map(VReg::new)
    }

    pub fn hottest_affinities(&self, value: VReg) -> impl Iterator<Item = &Affinity> {
        self.affinities[value].iter().take(MOST_HINTS)
    }

    #[inline]
    pub fn frequency_at(&self, inst: InstId) -> f32 {
        self.problem.frequency(self.problem.block_of(inst))
    }

    #[inline]
    pub fn block_start(&self, block: Block) -> Point {
        Point::arriving(self.problem.first_inst(block))
    }

    /// The last point of a block.
    #[inline]
    pub fn block_exit(&self, block: Block) -> Point {
        Point::writing(self.problem.terminator(block))
    }

    /// A value's intervals that end after a point.
    #[inline]
    pub fn intervals_from(&self, value: VReg, point: Point) -> &[Interval] {
        let intervals = &self.intervals[value];
        &intervals[intervals.partition_point(|interval| interval.end <= point)..]
    }

    #[inline]
    pub fn is_live(&self, value: VReg, point: Point) -> bool {
        self.intervals_from(value, point).first().is_some_and(|interval| interval.start <= point)
    }

    /// For each instruction in an interval that takes registers, those that the value therefore cannot be in.
    pub fn conflicts(&self, value: VReg, interval: Interval) -> impl Iterator<Item = (InstId, RegSet)> {
        let first = self.demanding.partition_point(|&inst| Point::writing(inst) < interval.start);
        let within = self.demanding[first..].iter().take_while(move |&&inst| Point::reading(inst) < interval.end);
        within.map(move |&inst| {
            let mut taken = RegSet::EMPTY;
            if interval.contains(Point::reading(inst)) {
                taken |= self.taken_from(value, inst);
            }
            if interval.contains(Point::writing(inst)) {
                taken |= self.problem.demands(inst).after;
            }
            (inst, taken)
        })
    }

    /// The precoloured registers that the value interferes with during an interval.
    pub fn forbidden(&self, value: VReg, interval: Interval) -> RegSet {
        self.conflicts(value, interval).fold(RegSet::EMPTY, |all, (_, taken)| all | taken)
    }

    /// The registers that hold something else than the value while an instruction reads its uses.
    pub fn taken_from(&self, value: VReg, inst: InstId) -> RegSet {
        let own = self.problem.operands(inst).iter().filter(|op| op.vreg == value && op.access.is_use());
        self.problem.demands(inst).before - own.filter_map(Operand::fixed).collect()
    }

    /// The references of a value from the instruction before an interval to the one that it ends at.
    fn references_near(&self, value: VReg, interval: Interval) -> &[Reference] {
        let references = &self.references[value];
        let first = references.partition_point(|it| self.problem.after(it.inst) < interval.start.inst());
        &references[first..references.partition_point(|it| it.inst <= interval.end.inst())]
    }

    /// The references that find a value, or leave it, wherever it is during an interval.
    pub fn references_in(&self, value: VReg, interval: Interval) -> impl Iterator<Item = &Reference> {
        self.references_near(value, interval).iter().filter(move |reference| {
            interval.contains(match reference.need {
                Some(need) => need.start,
                None if reference.is_def => Point::reading(self.problem.after(reference.inst)),
                None => Point::arriving(reference.inst),
            })
        })
    }

    /// When a value that spends an interval in memory must visit a register. A constant is not made where it is defined.
    pub fn visits(&self, value: VReg, interval: Interval) -> impl Iterator<Item = Interval> {
        let is_constant = self.problem.remat_cost(value).is_some();
        let by_inst = self.references_near(value, interval).chunk_by(|a, b| a.inst == b.inst);
        let by_inst = by_inst.filter(move |references| !(is_constant && references[0].is_def));
        let needs = by_inst.filter_map(|references| references.iter().filter_map(|reference| reference.need).max());
        needs.filter(move |need| interval.contains(need.start))
    }
}

/// The webs for an allocator whose edits run one after another, so that a copy is part of both its ends' lives.
pub fn webs_with_copies(problem: &Problem) -> Webs {
    let whole = |_, span: Span| {
        let (first, last) = (InstId::from_u32(span.start / 2), InstId::from_u32((span.end - 1) / 2));
        let start = if span.start % 2 == 1 { Point::writing(first) } else { Point::arriving(first) };
        Interval::through(start, if span.end % 2 == 1 { Point::reading(last) } else { Point::writing(last) })
    };
    let intervals = intervals(problem, &Liveness::new(problem), whole);
    Webs::new(problem, &intervals, &copies(problem, &intervals))
}

fn instructions(problem: &Problem) -> impl Iterator<Item = InstId> + use<> {
    (0..problem.inst_count()).map(InstId::new)
}

/// When an operand needs its value in a register of the allocator's choice.
#[inline]
pub fn need(inst: InstId, operand: &Operand) -> Option<Interval> {
    let (reading, writing) = (Point::reading(inst), Point::writing(inst));
    match operand.access {
        _ if operand.fixed().is_some() || operand.is_tied_use => None,
        Access::Use => Some(Interval::through(reading, reading)),
        Access::Def if !operand.is_spanning_def() => Some(Interval::through(writing, writing)),
        _ => Some(Interval::through(reading, writing)),
    }
}

fn intervals(
    problem: &Problem,
    liveness: &Liveness,
    convert: impl Fn(VReg, Span) -> Interval,
) -> Lists<VReg, Interval> {
    let ranges = LiveRanges::new(problem, liveness, |_| true);
    let (mut all, mut own) = (Lists::default(), Vec::<Interval>::new());
    for value in (0..problem.vreg_count()).map(VReg::new) {
        let intervals = ranges.spans[value].iter().map(|&span| convert(value, span));
        for interval in intervals.filter(|interval| interval.start < interval.end) {
            match own.last_mut() {
                Some(last) if last.end == interval.start => last.end = interval.end,
                _ => own.push(interval),
            }
        }
        all.push(own.drain(..));
    }
    all
}

/// Shortens a span by the fixed or tied operands at its ends.
fn without_copies(problem: &Problem, value: VReg, span: Span) -> Interval {
    let (first, last) = (InstId::from_u32(span.start / 2), InstId::from_u32((span.end - 1) / 2));
    let needs = |inst| problem.operands(inst).iter().filter(|op| op.vreg == value).filter_map(move |op| need(inst, op));
    let start = if problem.def_inst(value) == Some(first) {
        needs(first).next().map_or(Point::reading(problem.after(first)), |need| need.start)
    } else {
        Point::arriving(first)
    };
    let ends_with_use = span.end % 2 == 1;
    let end = if ends_with_use {
        needs(last).next().map_or(Point::reading(last), |need| need.end)
    } else {
        Point::writing(last).next()
    };
    Interval { start, end }
}

fn references(problem: &Problem) -> Lists<VReg, Reference> {
    let mut all = Vec::with_capacity(problem.operand_count());
    for &block in problem.order() {
        for inst in problem.insts(block) {
            let reference = |op: &Operand| Reference { inst, is_def: op.access.is_def(), need: need(inst, op) };
            all.extend(problem.operands(inst).iter().map(|op| (op.vreg, reference(op))));
        }
        let passed = Reference { inst: problem.terminator(block), is_def: false, need: None };
        all.extend(problem.args(block).iter().map(|&arg| (arg, passed)));
    }
    Lists::from_pairs(problem.vreg_count(), all.iter().copied())
}

/// Each copy once, under its destination if both ends are values, the most frequent first.
fn copies(problem: &Problem, intervals: &Lists<VReg, Interval>) -> Vec<(VReg, Affinity)> {
    let mut all = Vec::new();
    for &block in problem.order() {
        let frequency = problem.frequency(block);
        let mut add = |value, partner, at| {
            if partner != Partner::Value(value) && !intervals[value].is_empty() {
                all.push((value, Affinity { partner, at, frequency }));
            }
        };
        for inst in problem.insts(block) {
            let operands = problem.operands(inst);
            for op in operands {
                match op.constraint {
                    Constraint::Fixed(reg) => add(op.vreg, Partner::Register(reg), inst),
                    Constraint::Tied(used) => add(op.vreg, Partner::Value(operands[usize::from(used)].vreg), inst),
                    Constraint::Any => {}
                }
            }
            if let Some((to, from)) = problem.as_copy(inst) {
                add(to, Partner::Value(from), inst);
            }
        }
        for (arg, param) in problem.passed(block) {
            add(param, Partner::Value(arg), problem.terminator(block));
        }
    }
    all.sort_by(|(_, a), (_, b)| b.frequency.total_cmp(&a.frequency));
    all
}
