//! What each operation computes: the one evaluator, for constant expressions and for folding.
//!
//! Numbers are bits as in [`Op::Const`](crate::Op::Const). `None` means that the result is for the machine to
//! decide: a division by zero, or a float that does not fit the integer that it is converted to.

use crate::{BinaryOp, Condition, Type, UnaryOp};

/// The value of a float constant. Widening an `F32` is exact.
pub fn float(ty: Type, bits: u64) -> f64 {
    if ty == Type::F32 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) }
}

/// The bits of the nearest float of a type.
///
/// Rounding twice is harmless after one `+ - * /` or square root of `F32` operands, since `F64` has more than twice
/// their precision. Every NaN becomes the same one, so that output does not depend on the host.
pub fn float_bits(ty: Type, number: f64) -> u64 {
    match ty {
        Type::F32 if number.is_nan() => 0x7fbf_ffff,
        Type::F32 => (number as f32).to_bits().into(),
        _ if number.is_nan() => 0x7ff7_ffff_ffff_ffff,
        _ => number.to_bits(),
    }
}

pub fn unary(op: UnaryOp, from: Type, to: Type, bits: u64) -> Option<u64> {
    let sign = 1u64 << (from.bits() - 1);
    let result = match op {
        UnaryOp::Clz => (bits as u32).leading_zeros().into(),
        UnaryOp::ByteSwap => (bits as u32).swap_bytes().into(),
        UnaryOp::Sext8 => bits as i8 as u64,
        UnaryOp::Sext16 => bits as i16 as u64,
        UnaryOp::ExtendSigned => bits as i32 as u64,
        UnaryOp::ExtendUnsigned | UnaryOp::Truncate | UnaryOp::Bitcast | UnaryOp::LowWord => bits,
        UnaryOp::HighWord => bits >> 32,
        UnaryOp::FNeg => bits ^ sign,
        UnaryOp::FAbs => bits & !sign,
        UnaryOp::FSqrt => float_bits(to, float(from, bits).sqrt()),
        UnaryOp::FConvert => float_bits(to, float(from, bits)),
        UnaryOp::FromSigned => from_integer(to, from.signed(bits).into()),
        UnaryOp::FromUnsigned => from_integer(to, bits.into()),
        UnaryOp::ToSigned => to_integer(float(from, bits), -1 << (to.bits() - 1), 1 << (to.bits() - 1))?,
        UnaryOp::ToUnsigned => to_integer(float(from, bits), 0, 1 << to.bits())?,
    };
    Some(to.truncate(result))
}

fn from_integer(to: Type, number: i128) -> u64 {
    if to == Type::F32 { (number as f32).to_bits().into() } else { (number as f64).to_bits() }
}

fn to_integer(number: f64, start: i128, end: i128) -> Option<u64> {
    let whole = number as i128;
    (!number.is_nan() && (start..end).contains(&whole)).then_some(whole as u64)
}

/// `ty` is the type of the result.
pub fn binary(op: BinaryOp, ty: Type, left: u64, right: u64) -> Option<u64> {
    if op.is_division() && right == 0 {
        return None;
    }
    let (signed_left, signed_right) = (ty.signed(left), ty.signed(right));
    let amount = right as u32 % ty.bits();
    let result = match op {
        BinaryOp::Add => left.wrapping_add(right),
        BinaryOp::Sub => left.wrapping_sub(right),
        BinaryOp::Mul => left.wrapping_mul(right),
        BinaryOp::MulHighSigned => (signed_left.wrapping_mul(signed_right) >> 32) as u64,
        BinaryOp::MulHighUnsigned => left.wrapping_mul(right) >> 32,
        BinaryOp::DivSigned => signed_left.wrapping_div(signed_right) as u64,
        BinaryOp::DivUnsigned => left / right,
        BinaryOp::RemSigned => signed_left.wrapping_rem(signed_right) as u64,
        BinaryOp::RemUnsigned => left % right,
        BinaryOp::And => left & right,
        BinaryOp::Or => left | right,
        BinaryOp::Xor => left ^ right,
        BinaryOp::Shl => left << amount,
        BinaryOp::ShrSigned => (signed_left >> amount) as u64,
        BinaryOp::ShrUnsigned => left >> amount,
        BinaryOp::RotateRight => (left as u32).rotate_right(amount).into(),
        BinaryOp::FAdd => float_bits(ty, float(ty, left) + float(ty, right)),
        BinaryOp::FSub => float_bits(ty, float(ty, left) - float(ty, right)),
        BinaryOp::FMul => float_bits(ty, float(ty, left) * float(ty, right)),
        BinaryOp::FDiv => float_bits(ty, float(ty, left) / float(ty, right)),
        BinaryOp::JoinWords => right << 32 | left,
    };
    Some(ty.truncate(result))
}

/// `ty` is the type of the operands.
pub fn compare(condition: Condition, ty: Type, left: u64, right: u64) -> bool {
    use Condition::*;
    use std::cmp::Ordering::{Equal, Greater, Less};
    let order = if condition.is_float() {
        float(ty, left).partial_cmp(&float(ty, right))
    } else if condition.is_signed() {
        Some(ty.signed(left).cmp(&ty.signed(right)))
    } else {
        Some(left.cmp(&right))
    };
    match condition {
        Eq | FEq => order == Some(Equal),
        Ne | FNe => order != Some(Equal),
        LtSigned | LtUnsigned | FLt => order == Some(Less),
        LeSigned | LeUnsigned | FLe => matches!(order, Some(Less | Equal)),
        GtSigned | GtUnsigned | FGt => order == Some(Greater),
        GeSigned | GeUnsigned | FGe => matches!(order, Some(Greater | Equal)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn integers_wrap_at_their_width() {
        assert_eq!(binary(BinaryOp::Add, Type::I32, 0xffff_ffff, 2), Some(1));
        assert_eq!(binary(BinaryOp::DivSigned, Type::I32, 0x8000_0000, 0xffff_ffff), Some(0x8000_0000));
        assert_eq!(binary(BinaryOp::ShrSigned, Type::I32, 0x8000_0000, 33), Some(0xc000_0000));
        assert_eq!(binary(BinaryOp::RemUnsigned, Type::I64, 1, 0), None);
    }

    #[test]
    fn a_wide_integer_is_rounded_to_a_float_once() {
        let just_over_a_tie = (1 << 60) + (1 << 36) + 1;
        let rounded = unary(UnaryOp::FromSigned, Type::I64, Type::F32, just_over_a_tie).unwrap();
        assert_eq!(float(Type::F32, rounded), ((1u64 << 60) + (1 << 37)) as f64);
    }

    #[test]
    fn conversions_out_of_range_are_left_to_the_machine() {
        assert_eq!(unary(UnaryOp::ToSigned, Type::F64, Type::I32, 3e9f64.to_bits()), None);
        assert_eq!(unary(UnaryOp::ToUnsigned, Type::F64, Type::I32, 3e9f64.to_bits()), Some(3_000_000_000));
        assert_eq!(unary(UnaryOp::ToUnsigned, Type::F64, Type::I32, (-0.5f64).to_bits()), Some(0));
    }

    #[test]
    fn only_inequality_holds_of_a_nan() {
        let nan = f64::NAN.to_bits();
        let holding = Condition::ALL.iter().filter(|&&test| test.is_float() && compare(test, Type::F64, nan, nan));
        assert_eq!(holding.collect::<Vec<_>>(), [&Condition::FNe]);
    }
}
