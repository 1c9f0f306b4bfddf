//! A loop's counters, and the test on one of them that ends it.

use nova_ir::BinaryOp::{Add, Sub};
use nova_ir::{Block, Condition, Function, Op, Overflow, Terminator, Type, Value};

use super::Shape;
use crate::analysis::flow::{Flow, Homes};

/// A parameter of the header that grows by the same amount on every trip.
#[derive(Clone, Copy)]
pub struct Counter {
    pub param: Value,
    pub start: Value,
    /// Invariant.
    pub step: Value,
    /// Whether the step, which is then not a constant, is subtracted.
    pub falls: bool,
    pub next: Value,
    pub overflow: Overflow,
}

/// The loop goes round again while `counter + lead` stands in this relation to an invariant bound.
#[derive(Clone, Copy)]
pub struct ExitTest {
    pub comparison: Value,
    pub counter: Counter,
    /// The value that is compared.
    pub tested: Value,
    /// How far that is ahead of the counter, if the step is a constant.
    pub lead: i32,
    pub test: Condition,
    pub bound: Value,
}

/// An `I32` as something plus a number. A number is nothing plus itself, and an address is its object's plus an offset.
pub fn split_constant(func: &Function, value: Value) -> (Option<Op>, i32) {
    match func[value].op {
        Op::Const(bits) => (None, bits as i32),
        Op::SymbolAddress(symbol, offset) => (Some(Op::SymbolAddress(symbol, 0)), offset),
        Op::SlotAddress(slot, offset) => (Some(Op::SlotAddress(slot, 0)), offset),
        Op::Binary(Add, [source, step], _) if let Some(step) = func.as_int(step) => (Some(Op::Alias(source)), step),
        _ => (Some(Op::Alias(value)), 0),
    }
}

impl Shape {
    pub(super) fn counters(&self, func: &Function, flow: &Flow, homes: &Homes) -> Vec<Counter> {
        let starts = &func[self.preheader].terminator.edges()[0].args;
        let nexts = &func[self.latch].terminator.edges()[self.back].args;
        let counter = |((&param, &start), &next): ((&Value, &Value), &Value)| match func[next].op {
            Op::Binary(op @ Add, [same, step] | [step, same], overflow)
            | Op::Binary(op @ Sub, [same, step], overflow)
                if same == param
                    && func[param].ty == Type::I32
                    && self.is_invariant(flow, homes, step)
                    && (op == Add || func.as_int(step).is_none()) =>
            {
                Some(Counter { param, start, step, falls: op == Sub, next, overflow })
            }
            _ => None,
        };
        func[self.header].params.iter().zip(starts).zip(nexts).filter_map(counter).collect()
    }

    /// The comparison that holds when the header goes on into the loop rather than leave it.
    pub(super) fn entry_test(&self, func: &Function, flow: &Flow) -> Option<(Condition, [Value; 2])> {
        let Terminator::Branch { condition, ref edges, .. } = func[self.header].terminator else { return None };
        let Op::Compare(test, operands) = func[condition].op else { return None };
        match edges.each_ref().map(|edge| flow.loops().contains(self.id, edge.block)) {
            [true, false] => Some((test, operands)),
            [false, true] => Some((test.negated()?, operands)),
            _ => None,
        }
    }

    /// The test in the latch, if it is of a counter.
    pub(super) fn exit_test(
        &self,
        func: &Function,
        flow: &Flow,
        homes: &Homes,
        counters: &[Counter],
    ) -> Option<ExitTest> {
        let Terminator::Branch { condition: comparison, .. } = func[self.latch].terminator else { return None };
        let Op::Compare(test, [left, right]) = func[comparison].op else { return None };
        if flow.loops().contains(self.id, flow.cfg.successors(self.latch)[1 - self.back]) {
            return None;
        }
        let test = if self.back == 0 { test } else { test.negated()? };
        let (test, tested, bound) =
            if self.is_invariant(flow, homes, right) { (test, left, right) } else { (test.swapped(), right, left) };
        let (base, lead) = split_constant(func, tested);
        let counter =
            *counters.iter().find(|counter| base == Some(Op::Alias(counter.param)) || tested == counter.next)?;
        self.is_invariant(flow, homes, bound).then_some(ExitTest { comparison, counter, tested, lead, test, bound })
    }

    /// Makes the latch, or a copy of it, go round again while a condition on integers holds.
    pub(super) fn repeat_while(&self, func: &mut Function, latch: Block, test: Condition, operands: [Value; 2]) {
        let test = if self.back == 0 { test } else { test.negated().expect("the condition is on integers") };
        let comparison = func.append(latch, Op::Compare(test, operands), Type::I32, func[latch].end);
        if let Terminator::Branch { condition, .. } = &mut func[latch].terminator {
            *condition = comparison;
        }
    }
}

impl ExitTest {
    pub fn step(&self, func: &Function) -> Option<i32> {
        func.as_int(self.counter.step).filter(|&step| step != 0 && step != i32::MIN)
    }

    /// How many times the body runs if no other exit is taken, where that is a constant.
    pub fn trips(&self, func: &Function) -> Option<u32> {
        let ((base, start), (bound_base, bound)) =
            (split_constant(func, self.counter.start), split_constant(func, self.bound));
        // Only within one object do offsets compare as the whole values do.
        let is_ordered = base.is_none_or(|base| base.is_constant() && !self.test.is_signed());
        if base != bound_base || (self.test != Condition::Ne && !is_ordered) {
            return None;
        }
        let is_unsigned = base.is_none() && !self.test.is_signed();
        let widen = |number: i32| if is_unsigned { i64::from(number as u32) } else { i64::from(number) };
        let (first, step) = (start.wrapping_add(self.lead), i64::from(self.step(func)?));
        let distance = match self.test {
            Condition::Ne => i64::from(bound.wrapping_sub(first)),
            _ => widen(bound) - widen(first) + i64::from(overshoot(self.test, step as i32)?),
        };
        if self.test == Condition::Ne && (distance % step != 0 || distance / step < 0) {
            return None;
        }
        let repeats = ((distance + step - step.signum()) / step).max(0);
        let last = widen(first) + repeats * step;
        (self.test == Condition::Ne || widen(last as i32) == last).then(|| u32::try_from(repeats + 1).ok())?
    }
}

/// For an ordering that a counter runs toward: how far past the bound the first number that fails it lies.
pub fn overshoot(test: Condition, step: i32) -> Option<i32> {
    use Condition::*;
    match (test, step > 0) {
        (LtSigned | LtUnsigned, true) | (GtSigned | GtUnsigned, false) => Some(0),
        (LeSigned | LeUnsigned, true) => Some(1),
        (GeSigned | GeUnsigned, false) => Some(-1),
        _ => None,
    }
}
