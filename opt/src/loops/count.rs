//! Turns the ordering that ends a counted loop into a test for the counter's exact last value.
//!
//! A branch tests equality for free, and strength reduction and unrolling can work with an exact end. The first value
//! tested must not be past the end already; the test that guards the loop usually proves that.

use nova_ir::BinaryOp::{Add, And, Sub};
use nova_ir::{Block, Condition, Function, Op, Overflow, Probability, Terminator, Type, Value};

use super::Shape;
use super::induction::{Counter, ExitTest, overshoot, split_constant};
use crate::analysis::flow::Flow;
use crate::analysis::guards::{Guard, guards_of, known_under};
use crate::analysis::known::Known;
use crate::cursor::{Build, Cursor};
use crate::pass::{Change, Context};

const DOMINATORS_SEARCHED: usize = 24;
const FEW_TRIPS: u32 = 16;

/// Replaces each parameter that stays a constant away from a counter by that sum.
pub fn merge_counters(func: &mut Function, context: &mut Context) -> Change {
    let flow = context.flow(func);
    if !flow.has_loops() {
        return Change::Nothing;
    }
    let (homes, mut changed) = (flow.homes(func), false);
    for shape in
        Shape::all(func, &flow).into_iter().filter(|shape| func[shape.header].params.len() <= 32).collect::<Vec<_>>()
    {
        let counters = shape.counters(func, &flow, &homes);
        for index in (0..func[shape.header].params.len()).rev() {
            let Some((leader, distance)) = shape.leader_of(func, &counters, index) else { continue };
            let param = func[shape.header].params.remove(index);
            func[shape.preheader].terminator.edges_mut()[0].args.remove(index);
            func[shape.latch].terminator.edges_mut()[shape.back].args.remove(index);
            func[param].op = Op::binary(Add, leader, func.int(distance));
            func[shape.header].insts.insert(0, param);
            changed = true;
        }
    }
    Change::Instructions.only_if(changed)
}

pub fn run(func: &mut Function, context: &mut Context) -> Change {
    let flow = context.flow(func);
    if !flow.has_loops() {
        return Change::Nothing;
    }
    let (homes, mut changed) = (flow.homes(func), false);
    for shape in Shape::all(func, &flow) {
        let counters = shape.counters(func, &flow, &homes);
        // A counter that is itself the condition is compared with zero.
        if let Terminator::Branch { condition, .. } = func[shape.latch].terminator
            && counters.iter().any(|counter| [counter.param, counter.next].contains(&condition))
        {
            let (test, zero) = (if shape.back == 0 { Condition::Ne } else { Condition::Eq }, func.int(0));
            shape.repeat_while(func, shape.latch, test, [condition, zero]);
        }
        let Some(exit) = shape.exit_test(func, &flow, &homes, &counters) else { continue };
        let trips = exit.trips(func);
        let expected = trips.or_else(|| few_trips(func, &flow, &shape, &exit));
        if let (Some(trips), Terminator::Branch { hint, .. }) = (expected, &mut func[shape.latch].terminator) {
            let leaving = Probability::from_percent(100 / trips);
            *hint = Some(if shape.back == 0 { leaving.inverse() } else { leaving });
        }
        if exit.test != Condition::Ne
            && let Some(end) = last_value(func, &flow, &shape, &exit, trips)
        {
            shape.repeat_while(func, shape.latch, Condition::Ne, [exit.tested, end]);
            changed = true;
        }
    }
    Change::Instructions.only_if(changed)
}

/// A guess at the trips of a loop whose ends cannot be far apart, as in a triangle: half the most that it can make.
fn few_trips(func: &Function, flow: &Flow, shape: &Shape, exit: &ExitTest) -> Option<u32> {
    let step = exit.step(func)?;
    let (low, high) = if step > 0 { (exit.counter.start, exit.bound) } else { (exit.bound, exit.counter.start) };
    let guards: Vec<Guard> = guards_of(func, flow, shape.preheader, DOMINATORS_SEARCHED).collect();
    let [low, high] = [low, high].map(|end| {
        let (base, lead) = split_constant(func, end);
        let (source, lead) = if let Some(Op::Alias(source)) = base { (source, lead) } else { (end, 0) };
        Known::exact_range(Add, known_before(func, flow, shape, &guards, source), Known::exactly(lead))
    });
    // Counters are seldom negative.
    let most = u32::try_from(high.1 - low.0.max(0)).ok()? / step.unsigned_abs();
    (1..=FEW_TRIPS).contains(&most).then_some(most / 2 + 1)
}

/// The value that fails the test, computed in the preheader.
fn last_value(func: &mut Function, flow: &Flow, shape: &Shape, exit: &ExitTest, trips: Option<u32>) -> Option<Value> {
    let (start, step) = (exit.counter.start, exit.step(func)?);
    if let Some(trips) = trips {
        let travelled = step.wrapping_mul((trips - 1) as i32).wrapping_add(exit.lead);
        return Some(Cursor::at_end(func, shape.preheader).binary(Add, start, travelled));
    }
    let overshoot = overshoot(exit.test, step)?;
    // The counter starts short of the end, or at it if it is tested before it is stepped.
    let margin = match exit.lead {
        0 => 0,
        lead if lead == step => 1,
        _ => return None,
    } - i64::from(overshoot.abs());
    let (low, high) = if step > 0 { (start, exit.bound) } else { (exit.bound, start) };
    let cannot_wrap = exit.test.is_signed() && exit.counter.overflow == Overflow::NoSignedWrap;
    let is_exact = step.abs() == 1;
    let is_small_stride = step > 0 && step.count_ones() == 1 && flow.loops().is_innermost(shape.id);
    let is_safe = match is_exact {
        true => overshoot == 0 || cannot_wrap,
        false => is_small_stride && (cannot_wrap || is_dereferenced(func, shape, exit.counter.param)),
    };
    if !is_safe || !is_at_least_apart(func, flow, shape, exit.test.is_signed(), low, high, margin) {
        return None;
    }
    let mut cursor = Cursor::at_end(func, shape.preheader);
    if is_exact {
        return Some(cursor.binary(Add, exit.bound, overshoot));
    }
    let distance = cursor.binary(Sub, exit.bound, start);
    let distance = cursor.binary(Add, distance, overshoot + step - 1);
    let whole_steps = cursor.binary(And, distance, -step);
    Some(cursor.binary(Add, start, whole_steps))
}

impl Shape {
    /// The counter that a parameter follows or steps along with, and how far ahead of it the parameter is.
    fn leader_of(&self, func: &Function, counters: &[Counter], index: usize) -> Option<(Value, i32)> {
        let param = func[self.header].params[index];
        let (start, from) = split_constant(func, func[self.preheader].terminator.edges()[0].args[index]);
        let (next, by) = split_constant(func, func[self.latch].terminator.edges()[self.back].args[index]);
        let earlier = counters.iter().take_while(|counter| counter.param != param);
        earlier.filter(|counter| func[param].ty == Type::I32 && func[counter.param].op == Op::Param).find_map(
            |counter| {
                let (step, (base, at)) = (func.as_int(counter.step)?, split_constant(func, counter.start));
                let distance = from.wrapping_sub(at);
                let keeps_pace = (next, by) == (Some(Op::Alias(param)), step)
                    || (next, by) == (Some(Op::Alias(counter.param)), step.wrapping_add(distance));
                (base == start && keeps_pace).then_some((counter.param, distance))
            },
        )
    }

    /// Whether a rising counter starts at or below the bound of a signed test.
    pub(super) fn starts_in_range(&self, func: &Function, flow: &Flow, exit: &ExitTest) -> bool {
        is_at_least_apart(func, flow, self, true, exit.counter.start, exit.bound, 0)
    }
}

/// What holds of a value on entering the loop, which has these guards.
fn known_before(func: &Function, flow: &Flow, shape: &Shape, guards: &[Guard], value: Value) -> Known {
    known_under(func, guards, value).intersection(known_on_arrival(func, flow, shape.preheader, value))
}

/// What the edges into its block say about a parameter of a nearby dominator.
fn known_on_arrival(func: &Function, flow: &Flow, block: Block, value: Value) -> Known {
    let dominators =
        std::iter::successors(Some(block), |&block| flow.dominators.parent(block)).take(DOMINATORS_SEARCHED);
    let mut homes = dominators
        .filter(|&home| matches!(func[value].op, Op::Param) && (1..=4).contains(&flow.cfg.predecessors(home).len()));
    let found = homes.find_map(|home| Some((home, func[home].params.iter().position(|&param| param == value)?)));
    found.map_or(Known::ANY, |(home, index)| {
        let passed = flow.edges_into(func, home).map(|(from, edge)| {
            let terminator = &func[from].terminator;
            let own = Guard::of_edge(func, terminator, usize::from(!std::ptr::eq(edge, &terminator.edges()[0])));
            let guards: Vec<Guard> = own.into_iter().chain(guards_of(func, flow, from, 4)).collect();
            known_under(func, &guards, func.resolve(edge.args[index]))
        });
        passed.reduce(Known::union).unwrap_or_default()
    })
}

/// No object lies at the very top of memory, so a pointer that is followed on each trip does not wrap.
fn is_dereferenced(func: &Function, shape: &Shape, pointer: Value) -> bool {
    let follows = |&inst: &Value| matches!(func[inst].op, Op::Load(at, _) | Op::Store([at, _], _) if at == pointer);
    func[shape.header].insts.iter().any(follows)
}

/// Whether `high - low >= margin`, in whole numbers.
fn is_at_least_apart(
    func: &Function,
    flow: &Flow,
    shape: &Shape,
    is_signed: bool,
    low: Value,
    high: Value,
    margin: i64,
) -> bool {
    let guards: Vec<Guard> = guards_of(func, flow, shape.preheader, DOMINATORS_SEARCHED).collect();
    let range = |value| {
        let known = known_before(func, flow, shape, &guards, value);
        let is_nonzero = guards.iter().any(|guard| guard.proves_nonzero(func, value));
        let (least, most) = known.unsigned_range();
        if is_signed {
            (known.min.into(), known.max.into())
        } else {
            (i64::from(least.max(is_nonzero.into())), i64::from(most))
        }
    };
    // A value as another plus a number, without wrapping.
    let split = |value: Value| match func[value].op {
        Op::Binary(Add, [source, step], Overflow::NoSignedWrap) if is_signed && let Some(step) = func.as_int(step) => {
            (source, i64::from(step))
        }
        _ => (value, 0),
    };
    let ((low_base, low_lead), (high_base, high_lead)) = (split(low), split(high));
    let proves = |guard: &Guard| {
        use Condition::*;
        let right = guard.right.filter(|_| guard.test.is_signed() == is_signed)?;
        let (below, above, gap) = match guard.test {
            LtSigned | LtUnsigned => (guard.left, right, 1),
            LeSigned | LeUnsigned => (guard.left, right, 0),
            GtSigned | GtUnsigned => (right, guard.left, 1),
            GeSigned | GeUnsigned => (right, guard.left, 0),
            _ => return None,
        };
        let ((below, below_lead), (above, above_lead)) = (split(below), split(above));
        ((below, above) == (low_base, high_base)).then_some(gap + below_lead - above_lead)
    };
    let between_bases = guards.iter().filter_map(proves).chain((low_base == high_base).then_some(0));
    let between_bases = between_bases.fold(range(high_base).0 - range(low_base).1, i64::max);
    (between_bases + high_lead - low_lead).max(range(high).0 - range(low).1) >= margin
}
