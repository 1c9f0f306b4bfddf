//! Division and remainder by constants, as shifts and multiplications (Granlund and Montgomery, 1994).

use nova_ir::BinaryOp::{self, *};
use nova_ir::{Type, Value};

use super::{Goal, Simplifier};
use crate::cursor::Build;

/// The least factor that, with a shift right by `shift`, divides every number up to `most`, if there is one.
fn factor_for(divisor: u32, most: u32, shift: u32) -> Option<u64> {
    let factor = (1u128 << shift).div_ceil(divisor.into());
    let error = factor * u128::from(divisor) - (1 << shift);
    (error * u128::from(most) < 1 << shift).then_some(factor as u64)
}

/// The factor with the least shift beyond a word. It has at most 33 bits.
fn high_factor_for(divisor: u32, most: u32) -> (u64, i32) {
    let found = (0..=32).find_map(|shift| Some((factor_for(divisor, most, 32 + shift)?, shift as i32)));
    found.expect("a shift of 64 leaves no error")
}

impl Simplifier<'_> {
    pub(super) fn fold_division(&mut self, op: BinaryOp, left: Value, right: Value) -> Option<Value> {
        let (is_quotient, is_signed) = (matches!(op, DivSigned | DivUnsigned), matches!(op, DivSigned | RemSigned));
        let (ty, divisor) = (self.func[left].ty, self.number(right).filter(|&divisor| divisor != 0)?);
        if divisor == 1 || (divisor == -1 && is_signed) {
            return Some(if is_quotient { self.binary(Mul, left, right) } else { self.constant_like(left, 0) });
        }
        if is_signed && divisor > 0 && self.known(left).min >= 0 {
            return Some(self.binary(if is_quotient { DivUnsigned } else { RemUnsigned }, left, right));
        }
        let bits = ty.truncate(divisor as u64);
        if !is_signed && bits.is_power_of_two() {
            let mask = self.func.constant(ty, bits - 1);
            let amount = self.func.int(bits.ilog2() as i32);
            return Some(if is_quotient {
                self.binary(ShrUnsigned, left, amount)
            } else {
                self.binary(And, left, mask)
            });
        }
        if ty != Type::I32 {
            return None;
        }
        if op == RemUnsigned && u64::from(self.known(left).unsigned_range().1) < bits {
            return Some(left);
        }
        if self.goal == Goal::Canonical {
            return None;
        }
        let (divisor, magnitude) = (divisor as i32, (divisor as i32).unsigned_abs());
        match op {
            DivUnsigned => Some(self.unsigned_quotient(left, divisor as u32)),
            DivSigned => {
                let quotient = self.signed_quotient(left, magnitude);
                Some(self.binary(Mul, quotient, divisor.signum()))
            }
            RemSigned if magnitude.is_power_of_two() && magnitude <= 1 << 16 => {
                let bias = self.bias_toward_zero(left, magnitude);
                let biased = self.binary(Add, left, bias);
                let low_bits = self.binary(And, biased, magnitude as i32 - 1);
                Some(self.binary(Sub, low_bits, bias))
            }
            _ => {
                let quotient = self.binary(if is_signed { DivSigned } else { DivUnsigned }, left, right);
                let whole = self.binary(Mul, quotient, right);
                Some(self.binary(Sub, left, whole))
            }
        }
    }

    fn unsigned_quotient(&mut self, dividend: Value, divisor: u32) -> Value {
        let (_, most) = self.known(dividend).unsigned_range();
        let in_one_word = (1..32).find_map(|shift| Some((factor_for(divisor, most, shift)?, shift as i32)));
        if let Some((factor, shift)) = in_one_word.filter(|&(factor, _)| (factor * u64::from(most)) >> 32 == 0) {
            let product = self.binary(Mul, dividend, factor as i32);
            return self.binary(ShrUnsigned, product, shift);
        }
        let (factor, shift) = high_factor_for(divisor, most);
        if factor >> 32 != 0 && divisor.is_multiple_of(2) {
            let halved = self.binary(ShrUnsigned, dividend, divisor.trailing_zeros() as i32);
            return self.unsigned_quotient(halved, divisor >> divisor.trailing_zeros());
        }
        let high = self.binary(MulHighUnsigned, dividend, factor as i32);
        if factor >> 32 == 0 {
            return self.binary(ShrUnsigned, high, shift);
        }
        // The factor's top bit adds the dividend, which is averaged in so as not to overflow.
        let rest = self.binary(Sub, dividend, high);
        let rest = self.binary(ShrUnsigned, rest, 1);
        let mean = self.binary(Add, rest, high);
        self.binary(ShrUnsigned, mean, shift - 1)
    }

    /// One less than a power of two for a negative dividend, and otherwise zero.
    fn bias_toward_zero(&mut self, dividend: Value, power: u32) -> Value {
        let sign = self.binary(ShrSigned, dividend, 31);
        self.binary(ShrUnsigned, sign, 32 - power.ilog2() as i32)
    }

    fn signed_quotient(&mut self, dividend: Value, divisor: u32) -> Value {
        if divisor.is_power_of_two() {
            let bias = self.bias_toward_zero(dividend, divisor);
            let biased = self.binary(Add, dividend, bias);
            return self.binary(ShrSigned, biased, divisor.ilog2() as i32);
        }
        let (factor, shift) = high_factor_for(divisor, i32::MAX as u32);
        let mut high = self.binary(MulHighSigned, dividend, factor as i32);
        if factor >> 31 != 0 {
            high = self.binary(Add, high, dividend);
        }
        let (floor, sign) = (self.binary(ShrSigned, high, shift), self.binary(ShrSigned, dividend, 31));
        self.binary(Sub, floor, sign)
    }
}
