//! 64-bit arithmetic on pairs of words, without branches.

use nova_ir::BinaryOp::{self, *};
use nova_ir::{Condition, Function, Op, Value};

use crate::analysis::known::Known;
use crate::cursor::{Build, Cursor};

/// The low word, then the high word.
pub type Pair = [Value; 2];

pub fn is_unsigned_word(func: &Function, [_, high]: Pair) -> bool {
    func.as_int(func.resolve(high)) == Some(0)
}

pub fn is_signed_word(func: &Function, [low, high]: Pair) -> bool {
    match func[high].op {
        Op::Binary(ShrSigned, [source, amount], _) => source == low && func.as_int(amount) == Some(31),
        Op::Const(0) => Known::at_a_glance(func, low).min >= 0,
        Op::Const(_) => func.as_int(high) == Some(-1) && func.as_int(low).is_some_and(|low| low < 0),
        _ => false,
    }
}

pub fn constant(func: &mut Function, bits: u64) -> Pair {
    [bits, bits >> 32].map(|half| func.int(half as i32))
}

fn as_constant(func: &Function, [low, high]: Pair) -> Option<u64> {
    Some(func.as_const(high)? << 32 | func.as_const(low)?)
}

/// Leaves out an operation with a zero word, so that extensions stay recognisable.
fn word(cursor: &mut Cursor, op: BinaryOp, left: Value, right: Value) -> Value {
    let is_zero = |value| cursor.func.as_int(value) == Some(0);
    match op {
        Add | Sub | Or | Xor if is_zero(right) => left,
        Add | Or | Xor if is_zero(left) => right,
        And | Mul | MulHighUnsigned if is_zero(left) || is_zero(right) => cursor.func.int(0),
        _ => cursor.binary(op, left, right),
    }
}

pub fn binary(cursor: &mut Cursor, op: BinaryOp, left: Pair, right: Pair) -> Pair {
    if op == Mul {
        return multiply(cursor, left, right);
    }
    let [low, high] = [0, 1].map(|half| word(cursor, op, left[half], right[half]));
    let carry = match op {
        // Either term tells the carry. A parameter may be an accumulator, whose register the sum wants.
        Add if cursor.func[right[0]].op == Op::Param => cursor.compare(Condition::LtUnsigned, low, left[0]),
        Add => cursor.compare(Condition::LtUnsigned, low, right[0]),
        Sub => cursor.compare(Condition::LtUnsigned, left[0], right[0]),
        _ => return [low, high],
    };
    [low, word(cursor, op, high, carry)]
}

fn multiply(cursor: &mut Cursor, left: Pair, right: Pair) -> Pair {
    let low = word(cursor, Mul, left[0], right[0]);
    if is_signed_word(cursor.func, left) && is_signed_word(cursor.func, right) {
        return [low, cursor.binary(MulHighSigned, left[0], right[0])];
    }
    let mut high = word(cursor, MulHighUnsigned, left[0], right[0]);
    for (one, other) in [(left[0], right[1]), (left[1], right[0])] {
        let cross = word(cursor, Mul, one, other);
        high = word(cursor, Add, high, cross);
    }
    [low, high]
}

pub fn shift(cursor: &mut Cursor, op: BinaryOp, [low, high]: Pair, amount: Value) -> Pair {
    // Bits leave the `source` word and enter the `target` word.
    let (source, target, forward, back) =
        if op == Shl { (low, high, Shl, ShrUnsigned) } else { (high, low, ShrUnsigned, Shl) };
    let vacated = |cursor: &mut Cursor| match op {
        ShrSigned => cursor.binary(ShrSigned, high, 31),
        _ => cursor.func.int(0),
    };
    let (source, target) = match cursor.func.as_int(amount).map(|amount| amount & 63) {
        Some(0) => (source, target),
        Some(32) => (vacated(cursor), source),
        Some(amount @ 33..) => (vacated(cursor), cursor.binary(op, source, amount - 32)),
        Some(amount) => {
            let (kept, crossing) = (cursor.binary(forward, target, amount), cursor.binary(back, source, 32 - amount));
            (cursor.binary(op, source, amount), cursor.binary(Or, kept, crossing))
        }
        None => {
            // Two steps, because one shift by 32 would shift by nothing.
            let (crossing, rest) = (cursor.binary(back, source, 1), cursor.binary(Xor, amount, -1));
            let (kept, crossing) = (cursor.binary(forward, target, amount), cursor.binary(back, crossing, rest));
            let (shifted, mixed) = (cursor.binary(op, source, amount), cursor.binary(Or, kept, crossing));
            let (is_far, vacated) = (cursor.binary(And, amount, 32), vacated(cursor));
            let target = cursor.select(is_far, shifted, mixed);
            (cursor.select(is_far, vacated, shifted), target)
        }
    };
    if op == Shl { [source, target] } else { [target, source] }
}

pub fn compare(cursor: &mut Cursor, condition: Condition, left: Pair, right: Pair) -> Value {
    use Condition::*;
    if let Eq | Ne = condition {
        let [low, high] = binary(cursor, Xor, left, right);
        let difference = word(cursor, Or, low, high);
        return cursor.compare(condition, difference, 0);
    }
    let (less, greatest) = if condition.is_signed() { (LtSigned, i64::MAX as u64) } else { (LtUnsigned, u64::MAX) };
    // The machine only has "less than", and an immediate only on the right.
    let successor = as_constant(cursor.func, right).filter(|&bits| bits != greatest).map(|bits| bits.wrapping_add(1));
    let is_below = matches!(condition, LtSigned | LtUnsigned | LeSigned | LeUnsigned);
    let (left, right, holds_if_less) = match (condition, successor) {
        (LtSigned | LtUnsigned | GeSigned | GeUnsigned, _) => (left, right, is_below),
        (_, Some(bits)) => (left, constant(cursor.func, bits), is_below),
        (_, None) => (right, left, !is_below),
    };
    let is_less = less_than(cursor, less, left, right);
    if holds_if_less { is_less } else { cursor.compare(Eq, is_less, 0) }
}

fn less_than(cursor: &mut Cursor, less: Condition, left: Pair, right: Pair) -> Value {
    match as_constant(cursor.func, right) {
        Some(1) if !less.is_signed() => {
            let zero = constant(cursor.func, 0);
            return compare(cursor, Condition::Eq, left, zero);
        }
        _ if cursor.func.as_int(right[0]) == Some(0) => return cursor.compare(less, left[1], right[1]),
        _ => {}
    }
    let borrow = cursor.compare(Condition::LtUnsigned, left[0], right[0]);
    let greatest = Known::exactly(if less.is_signed() { i32::MAX } else { -1 });
    if Known::at_a_glance(cursor.func, right[1]).decide(less, greatest) == Some(true) {
        let limit = word(cursor, Add, right[1], borrow);
        return cursor.compare(less, left[1], limit);
    }
    let (by_high, highs_differ) = (cursor.compare(less, left[1], right[1]), word(cursor, Xor, left[1], right[1]));
    cursor.select(highs_differ, by_high, borrow)
}

/// A quotient or remainder that needs no help from the library.
pub fn divide_cheaply(cursor: &mut Cursor, op: BinaryOp, left: Pair, right: Pair) -> Option<Pair> {
    let (is_quotient, is_signed) = (matches!(op, DivSigned | DivUnsigned), matches!(op, DivSigned | RemSigned));
    let zero = cursor.func.int(0);
    if is_unsigned_word(cursor.func, left) && is_unsigned_word(cursor.func, right) {
        return Some([cursor.binary(if is_quotient { DivUnsigned } else { RemUnsigned }, left[0], right[0]), zero]);
    }
    // The least word divided by -1 has a quotient that is no word, but its remainder is 0 on every machine.
    let fits = !is_quotient || as_constant(cursor.func, right).is_some_and(|divisor| divisor != u64::MAX);
    if is_signed && fits && is_signed_word(cursor.func, left) && is_signed_word(cursor.func, right) {
        let low = cursor.binary(op, left[0], right[0]);
        return Some([low, cursor.binary(ShrSigned, low, 31)]);
    }
    let divisor = as_constant(cursor.func, right).filter(|&divisor| divisor.is_power_of_two() && divisor < 1 << 63)?;
    let mask = constant(cursor.func, divisor - 1);
    let (mut dividend, mut bias) = (left, [zero; 2]);
    if is_signed {
        let sign = cursor.binary(ShrSigned, left[1], 31);
        bias = binary(cursor, And, [sign; 2], mask);
        dividend = binary(cursor, Add, left, bias);
    }
    if is_quotient {
        let amount = cursor.func.int(divisor.ilog2() as i32);
        return Some(shift(cursor, if is_signed { ShrSigned } else { ShrUnsigned }, dividend, amount));
    }
    let remainder = binary(cursor, And, dividend, mask);
    Some(if is_signed { binary(cursor, Sub, remainder, bias) } else { remainder })
}
