//! Identities of logic and shifts. A constant operand is on the right already.

use nova_ir::BinaryOp::{self, *};
use nova_ir::{Op, Overflow, Type, UnaryOp, Value};

use super::Simplifier;
use crate::cursor::Build;

impl Simplifier<'_> {
    pub(super) fn fold_logic(&mut self, op: BinaryOp, left: Value, right: Value) -> Option<Value> {
        if left == right {
            return Some(if op == Xor { self.constant_like(left, 0) } else { left });
        }
        if let Some(number) = self.number(right) {
            return self.fold_logic_with_number(op, left, right, number);
        }
        for (one, other) in [(left, right), (right, left)] {
            match (op, self.op(one)) {
                (Xor, Op::Binary(Xor, [same, rest] | [rest, same], _)) if same == other => return Some(rest),
                (And, Op::Binary(Or, operands, _)) | (Or, Op::Binary(And, operands, _))
                    if operands.contains(&other) =>
                {
                    return Some(other);
                }
                _ => {}
            }
            if let Some(value) = self.rotation(op, one, other).or_else(|| self.choice(op, one, other)) {
                return Some(value);
            }
        }
        self.join_comparisons(op, left, right).or_else(|| self.factor_out(op, left, right))
    }

    fn fold_logic_with_number(&mut self, op: BinaryOp, left: Value, right: Value, number: i64) -> Option<Value> {
        match (op, number) {
            (And, 0) | (Or, -1) => return Some(right),
            (And, -1) | (Or | Xor, 0) => return Some(left),
            (Xor, 1) if matches!(self.op(left), Op::Compare(..)) => return self.opposite(left),
            _ => {}
        }
        let is_word = self.func[left].ty == Type::I32;
        if op == And && is_word && self.known(left).bits & !(number as u32) == 0 {
            return Some(left);
        }
        if let Some([source, first]) = self.operands_of(op, left).filter(|operands| self.number(operands[1]).is_some())
        {
            let both = self.binary(op, first, right);
            return Some(self.binary(op, source, both));
        }
        if op != And || !is_word {
            return None;
        }
        let source = self.for_bits(left, number as u32);
        (source != left).then(|| self.binary(And, source, right))
    }

    /// A value that agrees with this `I32` in the demanded bits, and is no harder to compute.
    pub(super) fn for_bits(&mut self, value: Value, demanded: u32) -> Value {
        self.for_bits_within(value, demanded, 2)
    }

    fn for_bits_within(&mut self, value: Value, demanded: u32, depth: u32) -> Value {
        let Some(depth) = depth.checked_sub(1) else { return value };
        let with_carries = u32::MAX >> (demanded | 1).leading_zeros();
        let source = match self.op(value) {
            Op::Unary(UnaryOp::Sext8, source) if demanded <= 0xff => source,
            Op::Unary(UnaryOp::Sext16, source) if demanded <= 0xffff => source,
            Op::Binary(And, [source, mask], _) if self.number(mask).is_some_and(|m| demanded & !m as u32 == 0) => {
                source
            }
            Op::Binary(Or | Xor, [source, other] | [other, source], _) if self.known(other).bits & demanded == 0 => {
                source
            }
            Op::Binary(ShrSigned, [source, amount], _)
                if self.has_one_use(value)
                    && self.number(amount).is_some_and(|by| by <= demanded.leading_zeros().into()) =>
            {
                return self.binary(ShrUnsigned, source, amount);
            }
            Op::Binary(Add, [source, step], _)
                if (self.has_one_use(value) || with_carries < 4)
                    && let Some(step) =
                        self.func.as_int(step).filter(|&step| step > 0 && step as u32 > with_carries) =>
            {
                return self.binary(Add, source, step & with_carries as i32);
            }
            Op::Binary(op @ (Add | Sub | Mul | And | Or | Xor), operands, _) if self.has_one_use(value) => {
                let narrowed = operands.map(|operand| self.for_bits_within(operand, with_carries, depth));
                return if narrowed == operands { value } else { self.binary(op, narrowed[0], narrowed[1]) };
            }
            _ => return value,
        };
        self.for_bits_within(source, demanded, depth + 1)
    }

    /// `x << n | x >> (32 - n)`.
    fn rotation(&mut self, op: BinaryOp, one: Value, other: Value) -> Option<Value> {
        let ([source, up], [same, down]) = (self.operands_of(Shl, one)?, self.operands_of(ShrUnsigned, other)?);
        let is_rest_of = |rest, amount| {
            let operands = self.operands_of(Sub, rest);
            operands.is_some_and(|[whole, part]| part == amount && self.number(whole).is_some_and(|n| n % 32 == 0))
        };
        let complete = match (self.number(up), self.number(down)) {
            (Some(up), Some(down)) => op != And && up + down == 32,
            _ => op == Or && (is_rest_of(up, down) || is_rest_of(down, up)),
        };
        let applies = complete && source == same && self.has_rotate && self.func[source].ty == Type::I32;
        applies.then(|| self.binary(RotateRight, source, down))
    }

    /// `mask & a | ~mask & b` is `(a ^ b) & mask ^ b`.
    fn choice(&mut self, op: BinaryOp, one: Value, other: Value) -> Option<Value> {
        let (chosen, [first, second]) = (self.operands_of(And, one)?, self.operands_of(And, other)?);
        let (mask, otherwise) = [(first, second), (second, first)].into_iter().find_map(|(inverse, rest)| {
            let (mask, ones) = self.with_number(Xor, inverse)?;
            (ones == -1 && chosen.contains(&mask)).then_some((mask, rest))
        })?;
        (op != And && self.has_one_use(one) && self.has_one_use(other)).then(|| {
            let difference = self.binary(Xor, chosen[usize::from(chosen[0] == mask)], otherwise);
            let flipped = self.binary(And, difference, mask);
            self.binary(Xor, flipped, otherwise)
        })
    }

    /// `a & b | a & c` is `a & (b | c)`, and likewise for `^`.
    fn factor_out(&mut self, op: BinaryOp, left: Value, right: Value) -> Option<Value> {
        let (Op::Binary(And, one, _), Op::Binary(And, other, _)) = (self.op(left), self.op(right)) else { return None };
        let common = one.into_iter().find(|operand| other.contains(operand))?;
        (op != And && self.has_one_use(left) && self.has_one_use(right)).then(|| {
            let [one, other] = [one, other].map(|operands| operands[usize::from(operands[0] == common)]);
            let rest = self.binary(op, one, other);
            self.binary(And, common, rest)
        })
    }

    pub(super) fn fold_shift(
        &mut self,
        op: BinaryOp,
        value: Value,
        amount: Value,
        overflow: Overflow,
    ) -> Option<Value> {
        let ty = self.func[value].ty;
        let width = i64::from(ty.bits());
        if self.number(value) == Some(0) {
            return Some(value);
        }
        if op == ShrSigned && self.known(value).min >= 0 {
            return Some(self.binary(ShrUnsigned, value, amount));
        }
        let Some(by) = self.number(amount) else {
            let source = self.for_bits(amount, ty.bits() - 1);
            return (source != amount).then(|| self.binary(op, value, source));
        };
        match by.rem_euclid(width) {
            0 => return Some(value),
            reduced if reduced != by => return Some(self.binary(op, value, reduced as i32)),
            _ => {}
        }
        match (op, self.op(value)) {
            (_, Op::Binary(first, ..)) if first.is_shift() => self.shift_twice(op, value, by, overflow),
            (Shl, Op::Binary(Mul, [source, factor], _)) if self.has_one_use(value) => {
                Some(self.combined(Mul, source, i128::from(self.number(factor)?) << by, value, overflow))
            }
            (Shl, _) if ty == Type::I32 => {
                let source = self.for_bits(value, u32::MAX >> by);
                (source != value).then(|| self.binary(Shl, source, amount))
            }
            _ => None,
        }
    }

    /// A shift by a constant of another.
    fn shift_twice(&mut self, op: BinaryOp, shifted: Value, by: i64, overflow: Overflow) -> Option<Value> {
        let Op::Binary(first, [source, before], inner) = self.op(shifted) else { return None };
        let (ty, before) = (self.func[shifted].ty, self.number(before)?);
        let (width, ones) = (i64::from(ty.bits()), ty.truncate(u64::MAX));
        match (first, op) {
            (ShrSigned, ShrSigned) => Some(self.binary(op, source, (before + by).min(width - 1) as i32)),
            (Shl, Shl) | (ShrUnsigned, ShrUnsigned) if before + by >= width => Some(self.constant_like(source, 0)),
            _ if first == op => {
                let total = self.func.int((before + by) as i32);
                let overflow = if inner == overflow { overflow } else { Overflow::Wraps };
                Some(self.emit(Op::Binary(op, [source, total], overflow), ty))
            }
            (ShrSigned, ShrUnsigned) if by == width - 1 => Some(self.binary(op, source, by as i32)),
            _ if before != by => None,
            (Shl, ShrSigned) if inner == Overflow::NoSignedWrap => Some(source),
            (Shl, ShrSigned) if (ty, by) == (Type::I32, 24) => Some(self.unary(UnaryOp::Sext8, ty, source)),
            (Shl, ShrSigned) if (ty, by) == (Type::I32, 16) => Some(self.unary(UnaryOp::Sext16, ty, source)),
            (Shl, ShrUnsigned) | (ShrSigned | ShrUnsigned, Shl) => {
                let mask = self.func.constant(ty, if op == Shl { ones << by } else { ones >> by });
                Some(self.binary(And, source, mask))
            }
            _ => None,
        }
    }
}
