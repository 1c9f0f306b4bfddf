//! What is known at the current point of the sweep: of each value, and of the order of pairs of values.
//!
//! A fact that a branch proves holds in the blocks that its target dominates, and is forgotten on leaving them.

use cranelift_entity::SecondaryMap;
use nova_ir::graph::Dominators;
use nova_ir::{BinaryOp, Block, Condition, Function, Op, Overflow, Type, Value, table};
use rustc_hash::FxHashMap;

use crate::analysis::known::Known;

/// The ways in which two integers may compare, a bit for each: equal, and less or greater when signed and unsigned.
type Outcomes = u8;

const EQUAL: Outcomes = 1;
const LESS_LESS: Outcomes = 2;
const LESS_GREATER: Outcomes = 4;
const GREATER_LESS: Outcomes = 8;
const GREATER_GREATER: Outcomes = 16;
const ANY: Outcomes = 31;

fn outcomes(condition: Condition) -> Outcomes {
    match condition {
        Condition::Eq => EQUAL,
        Condition::LtSigned => LESS_LESS | LESS_GREATER,
        Condition::GtSigned => GREATER_LESS | GREATER_GREATER,
        Condition::LtUnsigned => LESS_LESS | GREATER_LESS,
        Condition::GtUnsigned => LESS_GREATER | GREATER_GREATER,
        _ => ANY & !outcomes(condition.negated().expect("the condition is on integers")),
    }
}

/// A range says all that a signed ordering against a constant does.
fn needs_order(func: &Function, test: Condition, right: Value) -> bool {
    !test.is_signed() || func.as_int(right).is_none()
}

enum Undo {
    Known(Value, Known),
    Order([Value; 2], Outcomes),
}

pub struct Facts {
    /// `None` for a value that the sweep has not reached.
    known: SecondaryMap<Value, Option<Known>>,
    orders: FxHashMap<[Value; 2], Outcomes>,
    undo: Vec<(Block, Undo)>,
}

impl Facts {
    pub fn new(func: &Function) -> Facts {
        let known = table(super::room_for_values(func));
        Facts { known, orders: FxHashMap::default(), undo: Vec::with_capacity(32) }
    }

    pub fn known(&self, func: &Function, value: Value) -> Known {
        self.reached(func, value).unwrap_or(Known::ANY)
    }

    pub fn reached(&self, func: &Function, value: Value) -> Option<Known> {
        match func[value].op {
            Op::Const(bits) if func[value].ty == Type::I32 => Some(Known::exactly(bits as i32)),
            op if op.is_constant() => Some(Known::ANY),
            _ => self.known[value],
        }
    }

    /// The result of an operation of type `I32`.
    pub fn of_operation(&self, func: &Function, op: Op) -> Known {
        let known = Known::of(op, |operand| self.known(func, operand));
        match op {
            Op::Binary(BinaryOp::Sub, [left, right], Overflow::NoSignedWrap)
                if self.decide(func, Condition::GeSigned, left, right) == Some(true) =>
            {
                known.intersection(Known::between(0, i32::MAX))
            }
            _ => known,
        }
    }

    /// The number that a value other than a constant is known to be.
    pub fn constant(&self, value: Value) -> Option<i32> {
        self.known[value]?.constant()
    }

    /// Records what holds wherever the value is available.
    pub fn define(&mut self, value: Value, known: Known) {
        self.known[value] = Some(known);
    }

    /// Records what holds of an `I32` in the rest of a block and in those that it dominates.
    pub fn learn(&mut self, block: Block, value: Value, known: Known) {
        if let Some(old) = self.known[value]
            && old.intersection(known) != old
        {
            self.known[value] = Some(old.intersection(known));
            self.undo.push((block, Undo::Known(value, old)));
        }
    }

    /// Forgets what does not hold in the next block.
    pub fn move_to(&mut self, block: Block, dominators: &Dominators) {
        while let Some((_, undo)) = self.undo.pop_if(|(scope, _)| !dominators.dominates(*scope, block)) {
            match undo {
                Undo::Known(value, known) => self.known[value] = Some(known),
                Undo::Order(pair, outcomes) => drop(self.orders.insert(pair, outcomes)),
            }
        }
    }

    /// Records that a condition is zero, or that it is not.
    pub fn assume(&mut self, func: &Function, block: Block, condition: Value, holds: bool) {
        self.assume_within(func, block, condition, holds, 3);
    }

    fn assume_within(&mut self, func: &Function, block: Block, condition: Value, holds: bool, depth: u32) {
        let test = if holds { Condition::Ne } else { Condition::Eq };
        self.relate_to_number(func, block, test, condition, Known::exactly(0));
        match (func[condition].op, holds) {
            (Op::Compare(test, [left, right]), _) if !test.is_float() => {
                let test = if holds { test } else { test.negated().expect("the condition is on integers") };
                self.relate(func, block, test, left, right);
            }
            (Op::Binary(BinaryOp::And, operands, _), true) | (Op::Binary(BinaryOp::Or, operands, _), false)
                if depth > 0 =>
            {
                operands.into_iter().for_each(|operand| self.assume_within(func, block, operand, holds, depth - 1));
            }
            (Op::Const(_), _) => {}
            _ => {
                if let Some(zero) = func.find_constant(Op::Const(0), Type::I32) {
                    self.order(block, test, condition, zero);
                }
            }
        }
    }

    pub fn relate(&mut self, func: &Function, block: Block, test: Condition, left: Value, right: Value) {
        if needs_order(func, test, right) {
            self.order(block, test, left, right);
        }
        if func[left].ty == Type::I32 {
            let (known_left, known_right) = (self.known(func, left), self.known(func, right));
            self.relate_to_number(func, block, test, left, known_right);
            self.relate_to_number(func, block, test.swapped(), right, known_left);
        }
    }

    fn relate_to_number(&mut self, func: &Function, block: Block, test: Condition, value: Value, other: Known) {
        let known = self.known(func, value).given(test, other);
        self.learn(block, value, known);
        // A range test, or a test of a neighbour, bounds the value that it started from.
        if let Op::Binary(BinaryOp::Add, [source, step], overflow) = func[value].op
            && let Some(step) = func.as_int(step).and_then(i32::checked_neg)
        {
            let ends = [known.min, known.max];
            if let [Some(min), Some(max)] = ends.map(|end| end.checked_add(step)) {
                self.learn(block, source, Known::between(min, max));
            } else if overflow == Overflow::NoSignedWrap {
                let [min, max] = ends.map(|end| end.saturating_add(step));
                self.learn(block, source, Known::between(min, max));
            }
        }
    }

    fn order(&mut self, block: Block, test: Condition, left: Value, right: Value) {
        let (pair, test) = if left <= right { ([left, right], test) } else { ([right, left], test.swapped()) };
        let possible = self.orders.entry(pair).or_insert(ANY);
        self.undo.push((block, Undo::Order(pair, *possible)));
        *possible &= outcomes(test);
    }

    /// The outcome of a comparison of integers, if it is certain.
    pub fn decide(&self, func: &Function, test: Condition, left: Value, right: Value) -> Option<bool> {
        let (pair, ordered) = if left <= right { ([left, right], test) } else { ([right, left], test.swapped()) };
        let recorded = || needs_order(func, test, right).then(|| self.orders.get(&pair).copied()).flatten();
        let possible = if left == right { EQUAL } else { recorded().unwrap_or(ANY) };
        match possible & outcomes(ordered) {
            0 => Some(false),
            holding if holding == possible => Some(true),
            _ if func[left].ty == Type::I32 => self.known(func, left).decide(test, self.known(func, right)),
            _ => None,
        }
    }
}
