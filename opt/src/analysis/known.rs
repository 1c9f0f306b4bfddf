//! What is known of an `I32`: a signed range and the bits that are zero.

use nova_ir::{BinaryOp, Condition, Function, Op, Overflow, Type, UnaryOp, Value, Width};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Known {
    pub min: i32,
    pub max: i32,
    /// The bits that may be set.
    pub bits: u32,
}

impl Default for Known {
    fn default() -> Known {
        Known::ANY
    }
}

impl Known {
    pub const ANY: Known = Known { min: i32::MIN, max: i32::MAX, bits: u32::MAX };
    const BOOLEAN: Known = Known { min: 0, max: 1, bits: 1 };

    pub fn exactly(number: i32) -> Known {
        Known { min: number, max: number, bits: number as u32 }
    }

    /// Lets the range and the bits sharpen each other.
    fn new(mut min: i32, mut max: i32, mut bits: u32) -> Known {
        if bits as i32 >= 0 {
            (min, max) = (min.max(0), max.min(bits as i32));
        }
        if min >= 0 {
            bits &= u32::MAX.checked_shr(max.leading_zeros()).unwrap_or(0);
        }
        // An empty range is in code that never runs, of which anything is true.
        Known { min, max: max.max(min), bits }
    }

    pub fn between(min: i32, max: i32) -> Known {
        Known::new(min, max, u32::MAX)
    }

    /// What a load of this width gives.
    pub fn of_width(width: Width) -> Known {
        match width {
            Width::I8 => Known::between(i8::MIN.into(), i8::MAX.into()),
            Width::U8 => Known::between(0, u8::MAX.into()),
            Width::I16 => Known::between(i16::MIN.into(), i16::MAX.into()),
            Width::U16 => Known::between(0, u16::MAX.into()),
            _ => Known::ANY,
        }
    }

    /// What the last few operations that made a value say about it.
    pub fn at_a_glance(func: &Function, value: Value) -> Known {
        fn look(func: &Function, value: Value, depth: u32) -> Known {
            let data = &func[func.resolve(value)];
            let operand = |operand| if depth == 0 { Known::ANY } else { look(func, operand, depth - 1) };
            if data.ty == Type::I32 { Known::of(data.op, operand) } else { Known::ANY }
        }
        look(func, value, 3)
    }

    /// What is known of the low word of an `I64`, if the whole is that word with its sign extended.
    pub fn of_extension(func: &Function, value: Value, word: impl FnOnce(Value) -> Known) -> Option<Known> {
        match func[value].op {
            Op::Const(bits) if func[value].ty == Type::I64 => i32::try_from(bits as i64).ok().map(Known::exactly),
            Op::Unary(UnaryOp::ExtendSigned, source) => Some(word(source)),
            Op::Unary(UnaryOp::ExtendUnsigned, source) => Some(word(source)).filter(|known| known.min >= 0),
            _ => None,
        }
    }

    /// The result of an operation of type `I32`.
    pub fn of(op: Op, mut operand: impl FnMut(Value) -> Known) -> Known {
        match op {
            Op::Const(bits) => Known::exactly(bits as i32),
            Op::Load(_, access) => Known::of_width(access.width),
            Op::Compare(..) => Known::BOOLEAN,
            Op::Unary(UnaryOp::Clz, _) => Known::between(0, 32),
            Op::Unary(UnaryOp::Sext8, _) => Known::of_width(Width::I8),
            Op::Unary(UnaryOp::Sext16, _) => Known::of_width(Width::I16),
            Op::Select([_, then, otherwise]) => operand(then).union(operand(otherwise)),
            Op::Binary(op, [left, right], overflow) => Known::binary(op, operand(left), operand(right), overflow),
            _ => Known::ANY,
        }
    }

    /// The range that an addition, subtraction or multiplication would have if it did not wrap.
    pub fn exact_range(op: BinaryOp, left: Known, right: Known) -> (i64, i64) {
        let [a, b, c, d] = [left.min, left.max, right.min, right.max].map(i64::from);
        match op {
            BinaryOp::Add => (a + c, b + d),
            BinaryOp::Sub => (a - d, b - c),
            _ => ((a * c).min(a * d).min(b * c).min(b * d), (a * c).max(a * d).max(b * c).max(b * d)),
        }
    }

    fn binary(op: BinaryOp, left: Known, right: Known, overflow: Overflow) -> Known {
        use BinaryOp::*;
        let from_bits = |bits| Known::new(i32::MIN, i32::MAX, bits);
        let low_zeros = |count: u32| u32::MAX.checked_shl(count).unwrap_or(0);
        let arithmetic = |op, right, bits| {
            let (min, max) = Known::exact_range(op, left, right);
            let clamp = |number: i64| number.clamp(i32::MIN.into(), i32::MAX.into()) as i32;
            let fits = i64::from(clamp(min)) == min && i64::from(clamp(max)) == max;
            if fits || overflow == Overflow::NoSignedWrap {
                Known::new(clamp(min), clamp(max), bits)
            } else {
                from_bits(bits)
            }
        };
        let amount = right.constant().map(|amount| amount as u32 % 32);
        match (op, amount) {
            (Add | Sub, _) => arithmetic(op, right, low_zeros((left.bits | right.bits).trailing_zeros())),
            (Mul, _) => arithmetic(op, right, low_zeros(left.bits.trailing_zeros() + right.bits.trailing_zeros())),
            (And, _) => {
                let limit = |side: Known| if side.min >= 0 { side.max } else { i32::MAX };
                Known::new(i32::MIN, limit(left).min(limit(right)), left.bits & right.bits)
            }
            (Or | Xor, _) => from_bits(left.bits | right.bits),
            (Shl, Some(31)) => from_bits(left.bits << 31),
            (Shl, Some(amount)) => arithmetic(Mul, Known::exactly(1 << amount), left.bits << amount),
            (Shl, None) => from_bits(low_zeros(left.bits.trailing_zeros())),
            (ShrUnsigned, Some(amount)) if left.min < 0 => from_bits(left.bits >> amount),
            (ShrSigned | ShrUnsigned, Some(amount)) => {
                Known::new(left.min >> amount, left.max >> amount, (left.bits as i32 >> amount) as u32)
            }
            (ShrSigned, None) => Known::between(left.min.min(0), left.max.max(0)),
            (DivSigned, _) if right.min > 0 => {
                let [low, high] = [left.min, left.max].map(|end| [end / right.min, end / right.max]);
                Known::between(low[0].min(low[1]), high[0].max(high[1]))
            }
            (DivUnsigned, _) if right.min > 0 && (left.min >= 0 || right.min > 1) => {
                Known::between(0, (left.unsigned_range().1 / right.min as u32) as i32)
            }
            (DivSigned, _) if left.min >= 0 && right.min >= 0 => Known::between(0, left.max),
            (RemSigned, _) => {
                let most = right.min.unsigned_abs().max(right.max.unsigned_abs()).saturating_sub(1) as i32;
                Known::between(left.min.clamp(-most, 0), left.max.clamp(0, most))
            }
            (RemUnsigned, _) if right.min >= 0 => Known::between(0, (right.max - 1).max(0)),
            (ShrUnsigned | DivUnsigned | RemUnsigned, _) if left.min >= 0 => Known::between(0, left.max),
            _ => Known::ANY,
        }
    }

    pub fn constant(self) -> Option<i32> {
        (self.min == self.max).then_some(self.min)
    }

    pub fn is_boolean(self) -> bool {
        self.bits <= 1
    }

    pub fn is_within(self, other: Known) -> bool {
        other.min <= self.min && self.max <= other.max
    }

    pub fn unsigned_range(self) -> (u32, u32) {
        if self.min >= 0 || self.max < 0 { (self.min as u32, self.max as u32) } else { (0, self.bits) }
    }

    pub fn union(self, other: Known) -> Known {
        Known { min: self.min.min(other.min), max: self.max.max(other.max), bits: self.bits | other.bits }
    }

    pub fn intersection(self, other: Known) -> Known {
        Known::new(self.min.max(other.min), self.max.min(other.max), self.bits & other.bits)
    }

    /// What is known of this value where it stands in that relation to another.
    pub fn given(self, condition: Condition, other: Known) -> Known {
        use Condition::*;
        let (min, max) = match condition {
            Eq => return self.intersection(other),
            Ne if other.constant() == Some(self.min) => (self.min.saturating_add(1), self.max),
            Ne if other.constant() == Some(self.max) => (self.min, self.max.saturating_sub(1)),
            LtSigned => (i32::MIN, other.max.saturating_sub(1)),
            LeSigned => (i32::MIN, other.max),
            GtSigned => (other.min.saturating_add(1), i32::MAX),
            GeSigned => (other.min, i32::MAX),
            LtUnsigned if other.min >= 0 => (0, other.max - 1),
            LeUnsigned if other.min >= 0 => (0, other.max),
            GtUnsigned if self.min >= 0 => (other.min.max(0).saturating_add(1), i32::MAX),
            GeUnsigned if self.min >= 0 => (other.min, i32::MAX),
            _ => return self,
        };
        Known::new(self.min.max(min), self.max.min(max), self.bits)
    }

    /// The outcome of comparing this value with another, if it is certain.
    pub fn decide(self, condition: Condition, other: Known) -> Option<bool> {
        use Condition::*;
        let ends = |known: Known| match condition.is_signed() {
            true => (i64::from(known.min), i64::from(known.max)),
            false => (i64::from(known.unsigned_range().0), i64::from(known.unsigned_range().1)),
        };
        match condition {
            Eq => {
                let lacks = |one: Known, other: Known| other.constant().is_some_and(|n| n as u32 & !one.bits != 0);
                if self.max < other.min || other.max < self.min || lacks(self, other) || lacks(other, self) {
                    return Some(false);
                }
                self.constant().and(other.constant()).map(|_| true)
            }
            LtSigned | LtUnsigned => {
                let ((least, most), (other_least, other_most)) = (ends(self), ends(other));
                if most < other_least { Some(true) } else { (least >= other_most).then_some(false) }
            }
            GtSigned | GtUnsigned => other.decide(condition.swapped(), self),
            _ if condition.is_float() => None,
            _ => self.decide(condition.negated()?, other).map(|holds| !holds),
        }
    }
}
