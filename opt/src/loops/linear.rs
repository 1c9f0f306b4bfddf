//! The values of a loop that are linear functions of its counters.

use cranelift_entity::SecondaryMap;
use nova_ir::BinaryOp::{self, Add, Mul, Shl, Sub};
use nova_ir::{Function, Op, Type, Value};
use rustc_hash::FxHashMap;

use super::Shape;
use super::induction::{Counter, split_constant};
use crate::analysis::flow::{Flow, Homes};
use crate::cursor::{Build, Cursor};

const DEEPEST: u8 = 8;

/// Values of one family differ by constants.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Family(u32);

#[derive(PartialEq, Eq, Hash)]
enum Formula {
    /// What is left of a value without its constant; nothing, for a number.
    Base(Option<Op>),
    Combined(BinaryOp, Family, Family),
    Scaled(Family, i32),
}

#[derive(Clone, Copy)]
pub struct Linear {
    /// The counters that it depends on, a bit for each.
    pub counters: u32,
    /// What it grows by on each trip, if that is a constant.
    pub step: Option<i32>,
    pub family: Family,
    pub offset: i32,
    depth: u8,
    /// The instructions that it takes on each trip, with its share of those of its operands.
    pub cost: f32,
    /// Its uses by other linear values.
    pub linear_uses: u32,
}

pub struct Linears {
    pub counters: Vec<Counter>,
    pub values: FxHashMap<Value, Linear>,
    /// The linear instructions, operands first.
    pub order: Vec<Value>,
    families: FxHashMap<Formula, Family>,
}

impl Linears {
    /// Takes at most 32 counters.
    pub fn new(
        func: &Function,
        flow: &Flow,
        shape: &Shape,
        counters: Vec<Counter>,
        homes: &Homes,
        uses: &SecondaryMap<Value, u32>,
    ) -> Linears {
        let mut this =
            Linears { counters, values: FxHashMap::default(), order: Vec::new(), families: FxHashMap::default() };
        for (index, counter) in this.counters.clone().into_iter().enumerate() {
            let linear =
                Linear { counters: 1 << index, step: func.as_int(counter.step), ..this.leaf(func, counter.param) };
            this.values.insert(counter.param, linear);
        }
        let frequencies = flow.frequencies(func);
        let is_fixed = |value| shape.is_invariant(flow, homes, value) && !matches!(func[value].op, Op::Alias(_));
        for block in shape.own_blocks(flow) {
            let share = (frequencies.of(block) / frequencies.of(shape.header)).min(1.0);
            for &inst in &func[block].insts {
                let Some(mut linear) = this.combine(func, inst, is_fixed) else { continue };
                linear.cost = if this.is_step(inst) { 0.0 } else { share };
                for operand in func.operands(inst) {
                    if let Some(inner) = this.values.get_mut(operand) {
                        inner.linear_uses += 1;
                        linear.cost += inner.cost / uses[*operand].max(1) as f32;
                    }
                }
                this.values.insert(inst, linear);
                this.order.push(inst);
            }
        }
        this
    }

    pub fn is_step(&self, inst: Value) -> bool {
        self.counters.iter().any(|counter| counter.next == inst)
    }

    fn family(&mut self, formula: Formula) -> Family {
        let next = Family(self.families.len() as u32);
        *self.families.entry(formula).or_insert(next)
    }

    fn leaf(&mut self, func: &Function, value: Value) -> Linear {
        let (base, offset) = split_constant(func, value);
        let family = self.family(Formula::Base(base));
        Linear { counters: 0, step: Some(0), family, offset, depth: 0, cost: 0.0, linear_uses: 0 }
    }

    fn combine(&mut self, func: &Function, inst: Value, is_fixed: impl Fn(Value) -> bool) -> Option<Linear> {
        let Op::Binary(op @ (Add | Sub | Mul | Shl), operands, _) = func[inst].op else { return None };
        let found = operands.map(|value| self.values.get(&value).copied());
        let is_usable = |side: usize| found[side].is_some() || is_fixed(operands[side]);
        let is_linear = match found.map(|linear| linear.is_some()) {
            [false, false] => false,
            [true, true] => matches!(op, Add | Sub),
            [in_left, _] => in_left || op != Shl,
        };
        if !is_linear || !is_usable(0) || !is_usable(1) || func[inst].ty != Type::I32 {
            return None;
        }
        let [left, right] = [0, 1].map(|side| found[side].unwrap_or_else(|| self.leaf(func, operands[side])));
        let number = func.as_int(operands[1]);
        let (step, family, offset) = match (op, number) {
            (Add | Sub, _) => {
                let join = if op == Add { i32::wrapping_add } else { i32::wrapping_sub };
                let (first, second) = (left.family, right.family);
                let formula = match op {
                    Add => Formula::Combined(op, first.min(second), first.max(second)),
                    _ => Formula::Combined(op, first, second),
                };
                let family = if number.is_some() { first } else { self.family(formula) };
                (
                    left.step.zip(right.step).map(|(left, right)| join(left, right)),
                    family,
                    join(left.offset, right.offset),
                )
            }
            (_, Some(number)) => {
                let factor = if op == Mul { number } else { 1i32.wrapping_shl(number as u32) };
                let family = self.family(Formula::Scaled(left.family, factor));
                (left.step.map(|step| step.wrapping_mul(factor)), family, left.offset.wrapping_mul(factor))
            }
            (_, None) => (None, self.family(Formula::Base(Some(Op::Alias(inst)))), 0),
        };
        let (counters, depth) = (left.counters | right.counters, left.depth.max(right.depth) + 1);
        (depth <= DEEPEST).then_some(Linear { counters, step, family, offset, depth, cost: 0.0, linear_uses: 0 })
    }

    /// Computes what a value is on the first trip. `known` remembers what has been computed.
    pub fn first(&self, cursor: &mut Cursor, value: Value, known: &mut FxHashMap<Value, Value>) -> Value {
        let started = self.counters.iter().find(|counter| counter.param == value).map(|counter| counter.start);
        if let Some(start) = started.or_else(|| known.get(&value).copied()) {
            return start;
        }
        let (Op::Binary(op, [left, right], _), true) = (cursor.func[value].op, self.values.contains_key(&value)) else {
            return value;
        };
        let (left, right) = (self.first(cursor, left, known), self.first(cursor, right, known));
        let start = match (op, cursor.func.as_int(left), cursor.func.as_int(right)) {
            (Mul | Shl, Some(0), _) | (Add | Sub, _, Some(0)) => left,
            (Mul, _, Some(0)) | (Add, Some(0), _) => right,
            _ => cursor.binary(op, left, right),
        };
        known.insert(value, start);
        start
    }

    /// Computes what a value grows by on each trip.
    pub fn step(&self, cursor: &mut Cursor, value: Value) -> Value {
        match (self.values.get(&value).map_or(Some(0), |linear| linear.step), cursor.func[value].op) {
            (Some(step), _) => cursor.func.int(step),
            (None, Op::Binary(op, operands, _)) => {
                let is_factor = |operand| matches!(op, Mul | Shl) && !self.values.contains_key(&operand);
                let [left, right] =
                    operands.map(|operand| if is_factor(operand) { operand } else { self.step(cursor, operand) });
                cursor.binary(op, left, right)
            }
            (None, _) => {
                let counter = self.counters.iter().find(|counter| counter.param == value).expect("it is a counter");
                if counter.falls { cursor.binary(Sub, 0, counter.step) } else { counter.step }
            }
        }
    }
}
