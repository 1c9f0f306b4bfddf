//! Identities of addition, subtraction and multiplication. A constant operand is on the right already.

use nova_ir::BinaryOp::{self, *};
use nova_ir::{Op, Overflow, Type, UnaryOp, Value, eval};

use super::Simplifier;
use crate::cursor::Build;

impl Simplifier<'_> {
    pub(super) fn fold_binary(
        &mut self,
        op: BinaryOp,
        left: Value,
        right: Value,
        overflow: Overflow,
        ty: Type,
    ) -> Option<Value> {
        if let (Some(left), Some(right)) = (self.func.as_const(left), self.func.as_const(right)) {
            return eval::binary(op, ty, left, right).map(|bits| self.func.constant(ty, bits));
        }
        match op {
            Add => self.fold_add(left, right, overflow),
            Sub => self.fold_sub(left, right, overflow),
            Mul => self.fold_mul(left, right, overflow),
            MulHighSigned | MulHighUnsigned => self.fold_mul_high(op, left, right),
            DivSigned | DivUnsigned | RemSigned | RemUnsigned => self.fold_division(op, left, right),
            And | Or | Xor => self.fold_logic(op, left, right),
            Shl | ShrSigned | ShrUnsigned | RotateRight => self.fold_shift(op, left, right, overflow),
            FAdd | FSub | FMul | FDiv => self.fold_float(op, left, right),
            JoinWords => match (self.op(left), self.op(right)) {
                (Op::Unary(UnaryOp::LowWord, low), Op::Unary(UnaryOp::HighWord, high)) if low == high => Some(low),
                _ => None,
            },
        }
    }

    fn flagged(&mut self, op: BinaryOp, left: Value, right: Value, overflow: Overflow) -> Value {
        self.emit(Op::Binary(op, [left, right], overflow), self.func[left].ty)
    }

    /// `source op number` in place of two steps, the second with the flag `outer` and the first `inner`.
    pub(super) fn combined(
        &mut self,
        op: BinaryOp,
        source: Value,
        number: i128,
        inner: Value,
        outer: Overflow,
    ) -> Value {
        let constant = self.constant_like(source, number as i64);
        let is_exact = self.number(constant).map(i128::from) == Some(number)
            && matches!(self.op(inner), Op::Binary(.., Overflow::NoSignedWrap));
        self.flagged(op, source, constant, if is_exact { outer } else { Overflow::Wraps })
    }

    fn negation(&self, value: Value) -> Option<Value> {
        self.operands_of(Sub, value).filter(|&[zero, _]| self.number(zero) == Some(0)).map(|[_, value]| value)
    }

    /// The value as something plus a number.
    pub(super) fn less_constant(&self, value: Value) -> (Value, i64) {
        self.with_number(Add, value).unwrap_or((value, 0))
    }

    fn fold_add(&mut self, left: Value, right: Value, overflow: Overflow) -> Option<Value> {
        if let Some(number) = self.number(right) {
            return match self.op(left) {
                _ if number == 0 => Some(left),
                Op::SymbolAddress(symbol, at) => Some(self.func.symbol_address(symbol, at.wrapping_add(number as i32))),
                Op::SlotAddress(slot, at) => Some(self.func.slot_address(slot, at.wrapping_add(number as i32))),
                Op::Binary(Add, [source, first], _) => {
                    let sum = i128::from(self.number(first)?) + i128::from(number);
                    Some(self.combined(Add, source, sum, left, overflow))
                }
                Op::Binary(Sub, [first, source], _) if self.op(first).is_constant() => {
                    let sum = self.binary(Add, first, right);
                    Some(self.binary(Sub, sum, source))
                }
                Op::Binary(Xor, [source, ones], _) if number == 1 && self.number(ones) == Some(-1) => {
                    let zero = self.constant_like(left, 0);
                    Some(self.binary(Sub, zero, source))
                }
                _ => None,
            };
        }
        for (one, other) in [(left, right), (right, left)] {
            if let Some(negated) = self.negation(one) {
                return Some(self.binary(Sub, other, negated));
            }
            if let Some([minuend, _]) = self.operands_of(Sub, one).filter(|operands| operands[1] == other) {
                return Some(minuend);
            }
        }
        // A constant moves into an address, where it is free.
        let (source, number) = self.with_number(Add, left).filter(|_| self.op(right).is_constant())?;
        let address = self.binary(Add, right, number as i32);
        Some(self.binary(Add, source, address))
    }

    fn fold_sub(&mut self, left: Value, right: Value, overflow: Overflow) -> Option<Value> {
        if let Some(number) = self.number(right) {
            let negated = self.constant_like(right, number.wrapping_neg());
            return Some(self.flagged(Add, left, negated, if negated == right { Overflow::Wraps } else { overflow }));
        }
        if let Some(distance) = self.distance(left, right) {
            return Some(self.constant_like(left, distance));
        }
        if let Some(negated) = self.negation(right) {
            return Some(self.binary(Add, left, negated));
        }
        match (self.op(left), self.op(right)) {
            (Op::Binary(Add, [same, rest] | [rest, same], _), _) if same == right => Some(rest),
            (_, Op::Binary(Sub, [same, rest], _)) if same == left => Some(rest),
            (_, Op::Binary(Add, [same, rest] | [rest, same], _)) if same == left => {
                let zero = self.constant_like(left, 0);
                Some(self.binary(Sub, zero, rest))
            }
            (Op::Binary(Add, [same, one] | [one, same], _), Op::Binary(Add, [base, other] | [other, base], _))
                if same == base =>
            {
                Some(self.binary(Sub, one, other))
            }
            (Op::Const(0), Op::Binary(Sub, [first, second], _)) if self.has_one_use(right) => {
                Some(self.binary(Sub, second, first))
            }
            (Op::Const(_), Op::Binary(Add, [source, step], _)) if self.number(step).is_some() => {
                let start = self.binary(Sub, left, step);
                Some(self.binary(Sub, start, source))
            }
            _ => None,
        }
    }

    /// `left - right`, if that is a constant.
    pub(super) fn distance(&self, left: Value, right: Value) -> Option<i64> {
        let ((left, ahead), (right, behind)) = (self.less_constant(left), self.less_constant(right));
        let apart = match (self.op(left), self.op(right)) {
            _ if left == right => 0,
            (Op::SymbolAddress(one, from), Op::SymbolAddress(other, to)) if one == other => from.wrapping_sub(to),
            (Op::SlotAddress(one, from), Op::SlotAddress(other, to)) if one == other => from.wrapping_sub(to),
            _ => return None,
        };
        Some(self.func[left].ty.signed(ahead.wrapping_sub(behind).wrapping_add(apart.into()) as u64))
    }

    fn fold_mul(&mut self, left: Value, right: Value, overflow: Overflow) -> Option<Value> {
        let number = self.number(right)?;
        let scaled = self.with_number(Shl, left).filter(|&(_, by)| (0..31).contains(&by)).map(|(v, by)| (v, 1 << by));
        match number {
            0 => Some(right),
            1 => Some(left),
            -1 => {
                let zero = self.constant_like(left, 0);
                Some(self.flagged(Sub, zero, left, overflow))
            }
            2.. if number.count_ones() == 1 => {
                let amount = self.func.int(number.ilog2() as i32);
                Some(self.flagged(Shl, left, amount, overflow))
            }
            _ => {
                let (source, first) = self.with_number(Mul, left).or(scaled).filter(|_| self.has_one_use(left))?;
                Some(self.combined(Mul, source, i128::from(first) * i128::from(number), left, overflow))
            }
        }
    }

    fn fold_mul_high(&mut self, op: BinaryOp, left: Value, right: Value) -> Option<Value> {
        let (_, most) = self.known(left).unsigned_range();
        let (_, other) = self.known(right).unsigned_range();
        if most.checked_mul(other).is_some_and(|product| op == MulHighUnsigned || (most | other | product) as i32 >= 0)
        {
            return Some(self.func.int(0));
        }
        let factor = self.func.as_int(right).filter(|&factor| factor > 1 && factor.count_ones() == 1)?;
        Some(self.binary(if op == MulHighSigned { ShrSigned } else { ShrUnsigned }, left, 32 - factor.ilog2() as i32))
    }

    /// Only rewrites that give the same number for every input.
    fn fold_float(&mut self, op: BinaryOp, left: Value, right: Value) -> Option<Value> {
        let ty = self.func[left].ty;
        let constant = self.func.as_const(right).map(|bits| eval::float(ty, bits));
        match (op, self.op(left), self.op(right)) {
            (FMul | FDiv, ..) if constant == Some(1.0) => Some(left),
            (FMul, ..) if constant == Some(2.0) => Some(self.binary(FAdd, left, left)),
            (FSub, _, Op::Const(0)) => Some(left),
            (FAdd, _, Op::Unary(UnaryOp::FNeg, negated)) => Some(self.binary(FSub, left, negated)),
            (FAdd, Op::Unary(UnaryOp::FNeg, negated), _) => Some(self.binary(FSub, right, negated)),
            (FSub, _, Op::Unary(UnaryOp::FNeg, negated)) => Some(self.binary(FAdd, left, negated)),
            _ => None,
        }
    }
}
