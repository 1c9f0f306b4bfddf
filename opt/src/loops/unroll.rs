//! Unrolling of counted innermost loops: several bodies share one exit test and one step of each counter.
//!
//! A loop with a small constant count becomes straight code. Otherwise a copy of the loop first runs the trips that
//! do not fill a round, unless it is known that there are none. The whole program's loops compete for one budget.

use nova_ir::BinaryOp::{Add, And, Mul, Sub};
use nova_ir::{Block, Condition, Edge, Function, Op, Probability, Symbol, Terminator, Type, Value};
use rustc_hash::FxHashMap;

use super::Shape;
use super::induction::{Counter, ExitTest};
use crate::analysis::cost;
use crate::analysis::flow::{Flow, Homes};
use crate::analysis::pressure::{Room, is_too_large};
use crate::cursor::{Build, Cursor};
use crate::pass::{Change, Context};
use crate::program::budget::Offer;
use crate::variables::Variables;

/// A loop is replaced by straight code early on, for the sake of what then folds, if the code grows by at most this.
const SMALL_GROWTH: u32 = 24;
const HOT_GROWTH: u32 = 100;
const HOT: f32 = 300.0;
const LARGEST_UNROLLED: u32 = 400;
/// The least share of a trip that unrolling must save.
const LEAST_SHARE: f32 = 0.04;
const MOST_BODIES: u32 = 16;
/// The trips that a loop with an unknown count is taken to make, and what setting up its rounds costs.
const USUAL_TRIPS: f32 = 64.0;
const SET_UP: u32 = 6;

/// Removes the short loops of constant count that hardly grow, and hot ones in which tests or table look-ups then fold.
pub fn run_small(func: &mut Function, context: &mut Context) -> Change {
    let flow = context.flow(func);
    let is_table = |symbol| context.effects.is_read_only(context.module, symbol);
    unroll_each(func, &flow, |func, candidate| {
        let trips = candidate.trips.filter(|&trips| trips <= MOST_BODIES)?;
        let (folded, decided) = folding(func, flow.loops().blocks(candidate.shape.id), candidate, is_table);
        let is_hot = context.heat * flow.frequencies(func).of(candidate.shape.header) >= HOT;
        let growth = candidate.growth(trips).saturating_sub(trips * (folded - candidate.folded + decided));
        let limit = if trips <= 4 { HOT_GROWTH } else { HOT_GROWTH.min(12 * trips * decided) };
        (growth <= SMALL_GROWTH || (is_hot && growth <= limit)).then_some(trips)
    })
}

/// Unrolls each loop as far as the budget's price allows.
pub fn run(func: &mut Function, context: &mut Context) -> Change {
    let flow = context.flow(func);
    unroll_each(func, &flow, |func, candidate| {
        let offers = candidate.offers(context.heat * flow.frequencies(func).of(candidate.shape.header));
        let (bodies, _) = offers.take_while(|(_, offer)| offer.worth() > context.price).last()?;
        // Values that bodies share make a loop that is short of registers shorter still.
        let is_crowded = bodies > 2
            && candidate.trips.is_none()
            && !Room::of_loop(func, &flow, candidate.shape.id, context.options).fits(Type::I32);
        Some(if is_crowded { 2 } else { bodies })
    })
}

/// What unrolling could gain in a function that is called `heat` times.
pub fn offers(func: &Function, flow: &Flow, heat: f32) -> Vec<Offer> {
    let of = |candidate: &Candidate| {
        candidate.offers(heat * flow.frequencies(func).of(candidate.shape.header)).collect::<Vec<_>>()
    };
    candidates(func, flow).iter().flat_map(of).map(|(_, offer)| offer).collect()
}

fn unroll_each(func: &mut Function, flow: &Flow, bodies: impl Fn(&Function, &Candidate) -> Option<u32>) -> Change {
    let plan = |candidate: Candidate| Some((bodies(func, &candidate)?, candidate));
    let plans: Vec<(u32, Candidate)> = candidates(func, flow).into_iter().filter_map(plan).collect();
    if plans.is_empty() {
        return Change::Nothing;
    }
    let mut variables = Variables::default();
    for (bodies, candidate) in plans {
        let blocks = flow.loops().blocks(candidate.shape.id);
        Unroller { func, variables: &mut variables, blocks, candidate }.unroll(bodies);
    }
    variables.repair(func, &Flow::new(func));
    Change::Graph
}

struct Candidate {
    shape: Shape,
    exit: ExitTest,
    step: i32,
    trips: Option<u32>,
    /// The instructions of one trip that stay in each copy, and those that a round needs only once.
    body: u32,
    overhead: u32,
    /// For each parameter that is handed another's value, through how many parameters that value has passed.
    handovers: Vec<u32>,
    counters: Vec<Counter>,
    /// The instructions of the body that fold in straight code.
    folded: u32,
    has_other_exits: bool,
}

fn candidates(func: &Function, flow: &Flow) -> Vec<Candidate> {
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
        if (trips.is_none() && exit.test != Condition::Ne) || insts().any(|op| matches!(op, Op::Call(_))) {
            return None;
        }
        // A counter that is only an address needs no step between bodies.
        let is_address = |counter: &&Counter| {
            let as_value = |op: Op| match op {
                Op::Load(..) => false,
                Op::Store([_, value], _) => value == counter.param,
                Op::Binary(Add, [_, by], _) if func.as_int(by).is_some() => false,
                op => op.operands().contains(&counter.param),
            };
            func.as_int(counter.step).is_some_and(|step| step.unsigned_abs() < 2048) && !insts().any(as_value)
        };
        let (params, back) = (&func[shape.header].params, &func[shape.latch].terminator.edges()[shape.back]);
        let source = |&index: &usize| params.iter().position(|&param| param == back.args[index]);
        let handovers = |index| std::iter::successors(source(&index), source).take(MOST_BODIES as usize).count() as u32;
        let control = 1 + cost::of_inst(func, exit.comparison) + counters.iter().filter(is_address).count() as u32;
        let mut candidate = Candidate {
            shape,
            exit,
            trips,
            body: cost::of_blocks(func, blocks).saturating_sub(control).max(1),
            step: exit.step(func)?,
            overhead: control,
            handovers: (0..params.len())
                .filter(|_| params.len() <= 32)
                .map(handovers)
                .filter(|&count| count > 0)
                .collect(),
            has_other_exits: flow.exits(shape.id).count() > 1,
            counters,
            folded: 0,
        };
        if trips.is_some_and(|trips| trips <= MOST_BODIES) {
            candidate.folded = folding(func, blocks, &candidate, |_| false).0.min(candidate.body - 1);
        }
        Some(candidate)
    }

    fn has_remainder(&self, bodies: u32) -> bool {
        self.trips.is_none_or(|trips| trips % bodies != 0)
    }

    fn growth(&self, bodies: u32) -> u32 {
        let remainder = if self.has_remainder(bodies) { self.body + self.overhead + SET_UP } else { 0 };
        let removed = if self.trips == Some(bodies) { self.overhead + 1 + self.folded * bodies } else { 0 };
        (self.body * (bodies - 1) + remainder).saturating_sub(removed)
    }

    /// The instructions saved on an average trip.
    fn saving(&self, bodies: u32) -> f32 {
        let trips = self.trips.map_or(USUAL_TRIPS, |trips| trips as f32);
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

    /// Ever larger numbers of bodies, each with what it gains and costs beyond the one before, and each a worse bargain.
    fn offers(&self, frequency: f32) -> impl Iterator<Item = (u32, Offer)> {
        let is_allowed = move |&bodies: &u32| {
            let divides = self.trips.is_some_and(|trips| trips % bodies == 0);
            let has_rounds = self.trips.is_none_or(|trips| trips >= 2 * bodies);
            let may_leave_remainder = self.exit.test == Condition::Ne && !self.has_other_exits && has_rounds;
            bodies * self.body <= LARGEST_UNROLLED
                && self.saving(bodies) >= LEAST_SHARE * self.body as f32
                && (divides || (may_leave_remainder && [2, 4, 8].contains(&bodies)))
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

/// How many of a body's instructions would fold if its counters were constants, and how many of those are tests or
/// loads from constant tables.
fn folding(func: &Function, blocks: &[Block], candidate: &Candidate, is_table: impl Fn(Symbol) -> bool) -> (u32, u32) {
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

struct Unroller<'a> {
    func: &'a mut Function,
    variables: &'a mut Variables,
    blocks: &'a [Block],
    candidate: Candidate,
}

impl Unroller<'_> {
    fn unroll(&mut self, bodies: u32) {
        let Shape { header, latch, back, .. } = self.candidate.shape;
        if self.candidate.has_remainder(bodies) {
            self.run_remainder_first(bodies);
        }
        let mut copies = vec![(header, latch)];
        copies.extend((1..bodies).map(|_| self.copy_loop()));
        for pair in copies.windows(2) {
            let mut onward = self.func[pair[0].1].terminator.edges()[back].clone();
            onward.block = pair[1].0;
            self.func[pair[0].1].terminator = Terminator::Jump(onward);
        }
        let last = &mut self.func[copies[copies.len() - 1].1].terminator;
        last.edges_mut()[back].block = header;
        match self.candidate.trips {
            Some(trips) if trips == bodies => *last = Terminator::Jump(last.edges()[1 - back].clone()),
            trips => set_chance(last, 1 - back, trips.map_or(10, |trips| 100 * bodies / trips)),
        }
    }

    /// A copy that is a loop of its own, as its header and its latch.
    fn copy_loop(&mut self) -> (Block, Block) {
        let copies: FxHashMap<Block, Block> =
            self.blocks.iter().map(|&block| (block, self.variables.duplicate(self.func, block))).collect();
        for block in self.blocks {
            for edge in self.func[copies[block]].terminator.edges_mut() {
                edge.block = copies.get(&edge.block).copied().unwrap_or(edge.block);
            }
        }
        (copies[&self.candidate.shape.header], copies[&self.candidate.shape.latch])
    }

    /// `bodies` is a power of two.
    fn run_remainder_first(&mut self, bodies: u32) {
        let Candidate { shape, exit, step, .. } = self.candidate;
        let (header, latch) = self.copy_loop();
        let to_rounds = self.func[shape.preheader].terminator.edges()[0].clone();
        let to_remainder = Edge { block: header, ..to_rounds.clone() };
        let mut cursor = Cursor::at_end(self.func, shape.preheader);
        // The counter travels `trips * step`. Dividing by the step's odd part is multiplying by its inverse.
        let twos = step.trailing_zeros();
        let odd = step >> twos;
        let inverse = if odd % 8 == -1 { -1 } else { odd & 7 };
        let before = cursor.binary(Add, exit.counter.start, exit.lead.wrapping_sub(step));
        let distance = cursor.binary(Sub, exit.bound, before);
        let scaled_trips = cursor.binary(Mul, distance, inverse);
        let left_over = cursor.binary(And, scaled_trips, ((bodies - 1) << twos) as i32);
        let travel = cursor.binary(Mul, left_over, odd);
        let stop = cursor.binary(Add, before, travel);
        let has_remainder = cursor.compare(Condition::Ne, left_over, 0);
        cursor.branch(has_remainder, [to_remainder, to_rounds], Some(Probability::from_percent(50)));

        let between = self.func.add_block();
        self.func[between].end = self.func[latch].end;
        self.func[between].terminator = self.func[shape.latch].terminator.clone();
        shape.repeat_while(self.func, between, Condition::Ne, [exit.tested, exit.bound]);
        set_chance(&mut self.func[between].terminator, shape.back, 90);
        shape.repeat_while(self.func, latch, Condition::Ne, [exit.tested, stop]);
        self.func[latch].terminator.edges_mut()[1 - shape.back] = between.into();
        set_chance(&mut self.func[latch].terminator, 1 - shape.back, 200 / bodies);
        if bodies == 2 {
            self.func[latch].terminator = Terminator::Jump(between.into());
        }
    }
}

fn set_chance(terminator: &mut Terminator, edge: usize, percent: u32) {
    if let Terminator::Branch { hint, .. } = terminator {
        let chance = Probability::from_percent(percent);
        *hint = Some(if edge == 0 { chance } else { chance.inverse() });
    }
}
