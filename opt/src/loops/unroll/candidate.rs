//! Which loops can be unrolled, and what each number of bodies would save and cost.

use nova_ir::BinaryOp::Add;
use nova_ir::{Block, Condition, Function, Op, Symbol, Terminator, Value};
use rustc_hash::FxHashMap;

use crate::analysis::cost;
use crate::analysis::flow::{Flow, Homes};
use crate::analysis::pressure::is_too_large;
use crate::loops::Shape;
use crate::loops::induction::{Counter, ExitTest};
use crate::program::budget::Offer;

const LARGEST_UNROLLED: u32 = 400;
/// The least share of a trip that unrolling must save.
const LEAST_SHARE: f32 = 0.04;
pub const MOST_BODIES: u32 = 16;
/// The trips that a loop with neither a count nor a hint is taken to make, and what setting up its rounds costs.
const USUAL_TRIPS: f32 = 64.0;
const SET_UP: u32 = 6;

pub struct Candidate {
    pub shape: Shape,
    pub exit: ExitTest,
    pub trips: Option<u32>,
    expected_trips: f32,
    /// The instructions of one trip that stay in each copy, and those that a round needs only once.
    body: u32,
    overhead: u32,
    /// For each parameter that is handed another's value, through how many parameters that value has passed.
    handovers: Vec<u32>,
    counters: Vec<Counter>,
    /// The instructions of the body that fold in straight code.
    pub folded: u32,
    may_leave_remainder: bool,
}

pub fn candidates(func: &Function, flow: &Flow) -> Vec<Candidate> {
    let mut shapes = Shape::all(func, flow);
    shapes.retain(|shape| flow.loops().is_innermost(shape.id) && !is_too_large(func, flow, shape.id));
    if shapes.is_empty() {
        return Vec::new();
    }
    let homes = flow.homes(func);
    shapes.into_iter().filter_map(|shape| Candidate::new(func, flow, &homes, shape)).collect()
}

impl Candidate {
    fn new(func: &Function, flow: &Flow, homes: &Homes, shape: Shape) -> Option<Candidate> {
        let counters = shape.counters(func, flow, homes);
        let exit = shape.exit_test(func, flow, homes, &counters)?;
        let (trips, blocks) = (exit.trips(func), flow.loops().blocks(shape.id));
        let insts = || blocks.iter().flat_map(|&block| &func[block].insts).map(|&inst| func[inst].op);
        let is_exact = exit.test == Condition::Ne && exit.step(func).is_some_and(|step| step.unsigned_abs() < 1 << 20);
        let is_bounded = matches!(exit.test, Condition::LtSigned | Condition::LtUnsigned)
            && exit.tested == exit.counter.next
            && !exit.counter.falls;
        if (trips.is_none() && !is_exact && !is_bounded) || insts().any(|op| matches!(op, Op::Call(_))) {
            return None;
        }
        let is_address = |counter: &&Counter| is_only_address(func, counter, insts());
        let control = 1 + cost::of_inst(func, exit.comparison) + counters.iter().filter(is_address).count() as u32;
        let mut candidate = Candidate {
            shape,
            exit,
            trips,
            expected_trips: trips.map_or_else(|| usual_trips(func, &shape), |trips| trips as f32),
            body: cost::of_blocks(func, blocks).saturating_sub(control).max(1),
            overhead: control,
            handovers: handovers(func, &shape),
            may_leave_remainder: (is_exact || is_bounded) && flow.exits(shape.id).count() == 1,
            counters,
            folded: 0,
        };
        if trips.is_some_and(|trips| trips <= MOST_BODIES) {
            candidate.folded = folding(func, blocks, &candidate, |_| false).0.min(candidate.body - 1);
        }
        Some(candidate)
    }

    pub fn has_remainder(&self, bodies: u32) -> bool {
        self.trips.is_none_or(|trips| trips % bodies != 0)
    }

    pub fn growth(&self, bodies: u32) -> u32 {
        let remainder = if self.has_remainder(bodies) { self.body + self.overhead + SET_UP } else { 0 };
        let removed = if self.trips == Some(bodies) { self.overhead + 1 + self.folded * bodies } else { 0 };
        (self.body * (bodies - 1) + remainder).saturating_sub(removed)
    }

    /// The instructions saved on an average trip.
    fn saving(&self, bodies: u32) -> f32 {
        let trips = self.expected_trips;
        // A handover is a move, unless the value was computed within the round.
        let moves = self.handovers.iter().filter(|&&count| count >= bodies).count() as f32;
        let each_trip = (self.overhead as usize + self.handovers.len()) as f32;
        let shared = each_trip - (self.overhead as f32 + moves) / bodies as f32;
        if self.trips == Some(bodies) {
            return each_trip + self.folded as f32 + 2.0 / trips;
        }
        let left_over = (bodies - 1) as f32 / 2.0;
        if self.has_remainder(bodies) { shared - (SET_UP as f32 + shared * left_over) / trips } else { shared }
    }

    /// Ever larger numbers of bodies, each with what it gains and costs beyond the one before, the best bargain first.
    pub fn offers(&self, frequency: f32) -> impl Iterator<Item = (u32, Offer)> {
        let is_allowed = move |&bodies: &u32| {
            let divides = self.trips.is_some_and(|trips| trips % bodies == 0);
            let has_rounds = self.trips.is_none_or(|trips| trips >= 2 * bodies);

            bodies * self.body <= LARGEST_UNROLLED
                && self.saving(bodies) >= LEAST_SHARE * self.body as f32
                && (divides || (self.may_leave_remainder && has_rounds && [2, 4, 8].contains(&bodies)))
        };
        let (mut last, mut saved, mut grown) = (1, 0.0, 0);
        std::iter::from_fn(move || {
            let offer = |bodies| {
                (bodies, Offer::new(self.saving(bodies) - saved, frequency, self.growth(bodies).saturating_sub(grown)))
            };
            let offers = (last + 1..=MOST_BODIES).filter(is_allowed).map(offer);
            let (bodies, best) = offers.max_by(|one, other| one.1.worth().total_cmp(&other.1.worth()))?;
            (last, saved, grown) = (bodies, self.saving(bodies), self.growth(bodies));
            Some((bodies, best))
        })
    }
}

fn usual_trips(func: &Function, shape: &Shape) -> f32 {
    let Terminator::Branch { hint: Some(hint), .. } = func[shape.latch].terminator else { return USUAL_TRIPS };
    let leaving = if shape.back == 0 { hint.inverse() } else { hint };
    100.0 / leaving.percent() as f32
}

/// A counter that is only an address needs no step between bodies.
fn is_only_address(func: &Function, counter: &Counter, mut body: impl Iterator<Item = Op>) -> bool {
    let as_value = |op: Op| match op {
        Op::Load(..) => false,
        Op::Store([_, value], _) => value == counter.param,
        Op::Binary(Add, [_, by], _) if func.as_int(by).is_some() => false,
        op => op.operands().contains(&counter.param),
    };
    func.as_int(counter.step).is_some_and(|step| step.unsigned_abs() < 2048) && !body.any(as_value)
}

fn handovers(func: &Function, shape: &Shape) -> Vec<u32> {
    let (params, back) = (&func[shape.header].params, &func[shape.latch].terminator.edges()[shape.back]);
    let params = &params[..params.len().min(32)];
    let source = |&index: &usize| params.iter().position(|&param| param == back.args[index]);
    let chain = |index| std::iter::successors(source(&index), source).take(MOST_BODIES as usize).count() as u32;
    (0..params.len()).map(chain).filter(|&length| length > 0).collect()
}

/// How many of a body's instructions would fold if its counters were constants, and how many of those are tests or
/// loads from constant tables.
pub fn folding(
    func: &Function,
    blocks: &[Block],
    candidate: &Candidate,
    is_table: impl Fn(Symbol) -> bool,
) -> (u32, u32) {
    let started = candidate.counters.iter().filter(|counter| func[counter.start].op.is_constant());
    // For each value that would be a constant, whether it points into a table.
    let mut constants: FxHashMap<Value, bool> = started.map(|counter| (counter.param, false)).collect();
    let (mut folded, mut decided) = (0, 0);
    for &inst in blocks.iter().flat_map(|&block| &func[block].insts) {
        let op = func[inst].op;
        let of = |operand: &Value| match func[*operand].op {
            Op::SymbolAddress(symbol, _) => Some(is_table(symbol)),
            op => constants.get(operand).copied().or(op.is_constant().then_some(false)),
        };
        let Some(in_table) = op.operands().iter().try_fold(false, |any, operand| Some(any | of(operand)?)) else {
            continue;
        };
        if op.is_pure() || (in_table && matches!(op, Op::Load(..))) {
            constants.insert(inst, in_table && op.is_pure());
            if inst != candidate.exit.comparison && candidate.counters.iter().all(|counter| counter.next != inst) {
                folded += 1;
                decided += u32::from(matches!(op, Op::Compare(..) | Op::Load(..)));
            }
        }
    }
    (folded, decided)
}
