//! Identities of comparisons and selections. A constant operand is on the right already.

use nova_ir::BinaryOp::{self, Add, And, Or, RemSigned, Shl, ShrUnsigned, Sub, Xor};
use nova_ir::Condition::{self, *};
use nova_ir::{Op, Overflow, Type, UnaryOp, Value, eval};

use super::{Goal, Simplifier};
use crate::analysis::cost::is_free_in_branch;
use crate::analysis::known::Known;
use crate::cursor::Build;

impl Simplifier<'_> {
    pub(super) fn fold_compare(&mut self, test: Condition, left: Value, right: Value) -> Option<Value> {
        if let Some(holds) = self.outcome(test, left, right) {
            return Some(self.func.int(holds.into()));
        }
        if test.is_float() {
            let (left, right) = (self.widened_from(left)?, self.widened_from(right)?);
            return Some(self.compare(test, left, right));
        }
        if self.func[left].ty == Type::I64
            && let Some(value) = self.compare_wide(test, left, right)
        {
            return Some(value);
        }
        if let Some(value) = self.func.as_int(right).and_then(|number| self.compare_with_number(test, left, number)) {
            return Some(value);
        }
        if self.goal == Goal::Canonical || is_free_in_branch(self.func, test, right) {
            return None;
        }
        // A branch tests for equality without an extra instruction, though a constant then needs a register.
        let (bound, equality) = match test {
            LtSigned => (LeSigned, Ne),
            GtSigned => (GeSigned, Ne),
            LtUnsigned => (LeUnsigned, Ne),
            GtUnsigned => (GeUnsigned, Ne),
            _ => (test.swapped(), Eq),
        };
        (self.facts.decide(self.func, bound, left, right) == Some(true)).then(|| self.compare(equality, left, right))
    }

    fn outcome(&self, test: Condition, left: Value, right: Value) -> Option<bool> {
        let ty = self.func[left].ty;
        match (self.op(left), self.op(right), test) {
            (Op::Const(left), Op::Const(right), _) => Some(eval::compare(test, ty, left, right)),
            _ if test.is_float() => None,
            (Op::SlotAddress(..) | Op::SymbolAddress(_, 0..), Op::Const(0), Eq | Ne) => Some(test == Ne),
            _ => self.facts.decide(self.func, test, left, right).or_else(|| {
                let distance = self.distance(left, right)?;
                let is_exact = |value| match self.op(value) {
                    Op::Binary(Add, [_, step], overflow) if self.number(step).is_some() => {
                        overflow == Overflow::NoSignedWrap
                            && self.number(step).is_some_and(|n| n.unsigned_abs() < 1 << 30)
                    }
                    _ => true,
                };
                let in_one_object = self.op(left).is_constant();
                let is_ordered = in_one_object || (test.is_signed() && is_exact(left) && is_exact(right));
                let shifted = |number: i64| (number as u64).wrapping_add(1 << 62);
                (matches!(test, Eq | Ne) || is_ordered)
                    .then(|| eval::compare(test, Type::I64, shifted(distance), shifted(0)))
            }),
        }
    }

    /// A comparison of two `I64` that their low words decide.
    fn compare_wide(&mut self, test: Condition, left: Value, right: Value) -> Option<Value> {
        // Extending the sign keeps the unsigned order too.
        if [left, right].iter().all(|&value| Known::of_extension(self.func, value, |word| self.known(word)).is_some()) {
            let [left, right] = [left, right].map(|value| self.unary(UnaryOp::Truncate, Type::I32, value));
            return Some(self.compare(test, left, right));
        }
        let (source, divisor) = self.with_number(RemSigned, left)?;
        let divisor =
            i32::try_from(divisor).ok().filter(|_| matches!(test, Eq | Ne) && self.number(right) == Some(0))?;
        self.divides(test, source, divisor)
    }

    /// Whether a remainder is zero, or is not, if the divisor is a power of two.
    fn divides(&mut self, test: Condition, mut dividend: Value, divisor: i32) -> Option<Value> {
        if divisor <= 0 || divisor.count_ones() != 1 {
            return None;
        }
        if self.func[dividend].ty == Type::I64 {
            dividend = self.unary(UnaryOp::Truncate, Type::I32, dividend);
        }
        let low_bits = self.binary(And, dividend, divisor - 1);
        Some(self.compare(test, low_bits, 0))
    }

    /// The test against zero that says the same, which a branch makes for free.
    fn against_zero(&self, test: Condition, value: Value, number: i32) -> Option<Condition> {
        match (test, number) {
            (LtSigned, 1) => Some(LeSigned),
            (GeSigned, 1) => Some(GtSigned),
            (GtSigned, -1) => Some(GeSigned),
            (LeSigned, -1) => Some(LtSigned),
            (LtUnsigned, 1) | (LeUnsigned, 0) => Some(Eq),
            (GeUnsigned, 1) | (GtUnsigned, 0) => Some(Ne),
            (LtUnsigned, i32::MIN) | (LeUnsigned, i32::MAX) => Some(GeSigned),
            (GeUnsigned, i32::MIN) | (GtUnsigned, i32::MAX) => Some(LtSigned),
            (Eq | Ne, 1..) if self.known(value).bits == number as u32 && number.count_ones() == 1 => test.negated(),
            _ => None,
        }
    }

    fn compare_with_number(&mut self, test: Condition, value: Value, number: i32) -> Option<Value> {
        if let Some(test) = self.against_zero(test, value, number) {
            return Some(self.compare(test, value, 0));
        }
        let (is_equality, is_only_use) = (matches!(test, Eq | Ne), self.has_one_use(value));
        match (self.op(value), test, number) {
            (_, Ne | GtSigned, 0) if self.known(value).is_boolean() => Some(value),
            (Op::Unary(UnaryOp::Sext8, source), Eq | Ne, -128..128) if self.known(source).bits <= 0xff => {
                Some(self.compare(test, source, number & 0xff))
            }
            (Op::Binary(Sub, [zero, source], _), LtSigned, 0)
                if self.number(zero) == Some(0) && self.known(source).min >= 0 =>
            {
                Some(self.compare(Ne, source, 0))
            }
            (Op::Compare(..), Eq, 0) => self.opposite(value),
            (Op::Binary(Sub | Xor, [left, right], _), Eq | Ne, 0) if is_only_use => {
                Some(self.compare(test, left, right))
            }
            (Op::Binary(Add, [source, step], overflow), ..) if is_only_use => {
                let step = self.func.as_int(step)?;
                let moved = match is_equality {
                    true => number.wrapping_sub(step),
                    false => number.checked_sub(step).filter(|_| test.is_signed() && overflow != Overflow::Wraps)?,
                };
                Some(self.compare(test, source, moved))
            }
            (Op::Binary(RemSigned, [source, divisor], _), Eq | Ne, 0) => {
                self.divides(test, source, self.func.as_int(divisor)?)
            }
            (Op::Binary(And, [source, mask], _), Eq | Ne, 0) if self.func.as_int(mask) == Some(i32::MIN) => {
                Some(self.compare(if test == Eq { GeSigned } else { LtSigned }, source, 0))
            }
            (Op::Select([condition, then, otherwise]), ..) => {
                let decide = |arm| self.known(arm).decide(test, Known::exactly(number));
                let (then, otherwise) = (i32::from(decide(then)?), i32::from(decide(otherwise)?));
                Some(self.select(condition, then, otherwise))
            }
            _ => None,
        }
    }

    pub(super) fn opposite(&mut self, comparison: Value) -> Option<Value> {
        let Op::Compare(test, [left, right]) = self.op(comparison) else { return None };
        Some(self.compare(test.negated()?, left, right))
    }

    /// The truth value that a condition negates.
    pub(super) fn negation_of(&self, condition: Value) -> Option<Value> {
        let (inner, constant, flips) = match self.op(condition) {
            Op::Compare(Eq, [inner, constant]) => (inner, constant, 0),
            Op::Binary(Xor, [inner, constant], _) => (inner, constant, 1),
            _ => return None,
        };
        (self.func.as_int(constant) == Some(flips) && self.known(inner).is_boolean()).then_some(inner)
    }

    /// The numbers for which a comparison of an `I32` with a constant holds, as the value, a first and a last.
    fn interval(&self, comparison: Value, holds: bool) -> Option<(Value, i32, i32)> {
        let Op::Compare(test, [value, bound]) = self.op(comparison) else { return None };
        let test = if holds { test } else { test.negated()? };
        let bound = self.func.as_int(bound).filter(|_| test.is_signed() || test == Eq)?;
        let known = Known::ANY.given(test, Known::exactly(bound));
        Some((value, known.min, known.max))
    }

    /// Two bounds on one value are one unsigned comparison.
    pub(super) fn join_comparisons(&mut self, op: BinaryOp, left: Value, right: Value) -> Option<Value> {
        let inside = op == And;
        let ((value, first, last), (same, from, to)) = (self.interval(left, inside)?, self.interval(right, inside)?);
        let (first, last) = (first.max(from), last.min(to));
        if op == Xor || value != same || first > last {
            return None;
        }
        let index = self.binary(Sub, value, first);
        Some(self.compare(if inside { LeUnsigned } else { GtUnsigned }, index, last.wrapping_sub(first)))
    }

    pub(super) fn fold_select(&mut self, condition: Value, then: Value, otherwise: Value) -> Option<Value> {
        if let Some(holds) = self.truth(condition).or((then == otherwise).then_some(true)) {
            return Some(if holds { then } else { otherwise });
        }
        if let Some(inner) = self.negation_of(condition) {
            return Some(self.select(inner, otherwise, then));
        }
        if let Op::Compare(test @ (Eq | Ne), [one, other]) = self.op(condition)
            && ((one, other) == (then, otherwise) || (other, one) == (then, otherwise))
        {
            return Some(if test == Eq { otherwise } else { then });
        }
        match (self.op(then), self.op(otherwise)) {
            (Op::Select([same, first, _]), _) if same == condition => Some(self.select(condition, first, otherwise)),
            (_, Op::Select([same, _, second])) if same == condition => Some(self.select(condition, then, second)),
            _ if self.func[then].ty == Type::I32 => self.select_by_arithmetic(condition, then, otherwise),
            _ => None,
        }
    }

    fn select_by_arithmetic(&mut self, condition: Value, then: Value, otherwise: Value) -> Option<Value> {
        let is_boolean = |value| self.known(value).is_boolean();
        match (self.number(then), self.number(otherwise)) {
            (Some(1), Some(0)) => return Some(self.compare(Ne, condition, 0)),
            (Some(0), Some(1)) => return Some(self.compare(Eq, condition, 0)),
            _ if !is_boolean(condition) => return None,
            (_, Some(0)) if is_boolean(then) => return Some(self.binary(And, condition, then)),
            (Some(1), _) if is_boolean(otherwise) => return Some(self.binary(Or, condition, otherwise)),
            (Some(0), _) if is_boolean(otherwise) => {
                let opposite = self.compare(Eq, condition, 0);
                return Some(self.binary(And, opposite, otherwise));
            }
            (_, Some(1)) if is_boolean(then) => {
                let opposite = self.compare(Eq, condition, 0);
                return Some(self.binary(Or, opposite, then));
            }
            (Some(power @ 2..), Some(0)) if power.count_ones() == 1 && self.is_set_directly(condition) => {
                return Some(self.binary(Shl, condition, power.ilog2() as i32));
            }
            _ => {}
        }
        // Counting: one arm is the other plus or minus one.
        let (condition, base, step) = match (self.with_number(Add, then), self.with_number(Add, otherwise)) {
            (Some((base, step @ (1 | -1))), _) if base == otherwise && self.is_set_directly(condition) => {
                (condition, base, step)
            }
            (_, Some((base, step @ (1 | -1)))) if base == then && self.is_opposite_set_directly(condition) => {
                (self.opposite(condition)?, base, step)
            }
            _ => return None,
        };
        Some(self.binary(if step == 1 { Add } else { Sub }, base, condition))
    }

    /// Whether a truth value takes no more instructions than a condition for a move does.
    fn is_set_directly(&self, condition: Value) -> bool {
        match self.op(condition) {
            Op::Compare(test, _) => matches!(test, LtSigned | GtSigned | LtUnsigned | GtUnsigned),
            op => matches!(op, Op::Binary(And | Or | ShrUnsigned, ..)),
        }
    }

    fn is_opposite_set_directly(&self, condition: Value) -> bool {
        matches!(self.op(condition), Op::Compare(LeSigned | GeSigned | LeUnsigned | GeUnsigned, _))
    }
}
