//! The types of values and the operations that define them.

use crate::{Access, CallId, Extent, Slot, Symbol, Value, spelled_enum};

spelled_enum! {
    /// Pointers are `I32`. A narrower integer is an `I32` that holds it sign- or zero-extended, as its C type says.
    pub enum Type {
        /// The type of an instruction that has no result.
        Void = "void",
        I32 = "i32",
        I64 = "i64",
        F32 = "f32",
        F64 = "f64",
    }
}

impl Type {
    pub fn is_integer(self) -> bool {
        matches!(self, Type::I32 | Type::I64)
    }

    pub fn is_float(self) -> bool {
        matches!(self, Type::F32 | Type::F64)
    }

    pub fn bytes(self) -> u32 {
        match self {
            Type::Void => 0,
            Type::I32 | Type::F32 => 4,
            Type::I64 | Type::F64 => 8,
        }
    }

    pub fn bits(self) -> u32 {
        self.bytes() * 8
    }

    /// Keeps the bits that a constant of this type has.
    pub fn truncate(self, bits: u64) -> u64 {
        if self.bytes() == 8 { bits } else { u64::from(bits as u32) }
    }

    /// Reads the bits of an integer constant as a signed number.
    pub fn signed(self, bits: u64) -> i64 {
        if self.bytes() == 8 { bits as i64 } else { i64::from(bits as i32) }
    }
}

spelled_enum! {
    /// Integer negation is `0 - x`, and complement is `x ^ -1`.
    pub enum UnaryOp {
        /// The leading zeros of an `I32`: 32 for zero.
        Clz = "clz",
        /// Sign-extends the low byte of an `I32`. Zero extension is an `and`.
        Sext8 = "sext8",
        Sext16 = "sext16",
        /// Reverses the bytes of an `I32`.
        ByteSwap = "byte_swap",
        /// `I32` to `I64`.
        ExtendSigned = "extend.s",
        ExtendUnsigned = "extend.u",
        /// `I64` to `I32`.
        Truncate = "truncate",
        FNeg = "fneg",
        FAbs = "fabs",
        FSqrt = "fsqrt",
        /// `F32` to `F64` or back.
        FConvert = "fconvert",
        /// Either integer type to either float type.
        FromSigned = "from.s",
        FromUnsigned = "from.u",
        /// Either float type to either integer type, rounding toward zero.
        ToSigned = "to.s",
        ToUnsigned = "to.u",
        /// An integer to the float of the same size or back, keeping the bits.
        Bitcast = "bitcast",
        /// The less significant half of the bits of an `F64`.
        LowWord = "low_word",
        HighWord = "high_word",
    }
}

spelled_enum! {
    /// Operands have the result's type, but the amount of a shift is always an `I32`, taken modulo the width.
    pub enum BinaryOp {
        Add = "add",
        Sub = "sub",
        Mul = "mul",
        /// The upper half of the 64-bit product of two `I32`.
        MulHighSigned = "mulhigh.s",
        MulHighUnsigned = "mulhigh.u",
        DivSigned = "div.s",
        DivUnsigned = "div.u",
        RemSigned = "rem.s",
        RemUnsigned = "rem.u",
        And = "and",
        Or = "or",
        Xor = "xor",
        Shl = "shl",
        ShrSigned = "shr.s",
        ShrUnsigned = "shr.u",
        /// On `I32` only.
        RotateRight = "rotr",
        FAdd = "fadd",
        FSub = "fsub",
        FMul = "fmul",
        FDiv = "fdiv",
        /// The `F64` whose bits are two `I32`, the less significant first.
        JoinWords = "join_words",
    }
}

impl BinaryOp {
    pub fn is_commutative(self) -> bool {
        use BinaryOp::*;
        matches!(self, Add | Mul | MulHighSigned | MulHighUnsigned | And | Or | Xor | FAdd | FMul)
    }

    /// An integer division or remainder. It faults on a zero divisor, so it is never speculated.
    pub fn is_division(self) -> bool {
        use BinaryOp::*;
        matches!(self, DivSigned | DivUnsigned | RemSigned | RemUnsigned)
    }

    pub fn is_shift(self) -> bool {
        use BinaryOp::*;
        matches!(self, Shl | ShrSigned | ShrUnsigned | RotateRight)
    }
}

/// What a pass may assume about an integer `Add`, `Sub`, `Mul` or `Shl`. The machine wraps either way.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Overflow {
    Wraps,
    /// Wherever the result matters, it did not overflow as a signed number.
    NoSignedWrap,
}

spelled_enum! {
    /// A comparison gives the `I32` 0 or 1. Of the float ones only `FNe` holds for a NaN.
    pub enum Condition {
        Eq = "eq",
        Ne = "ne",
        LtSigned = "lt.s",
        LeSigned = "le.s",
        GtSigned = "gt.s",
        GeSigned = "ge.s",
        LtUnsigned = "lt.u",
        LeUnsigned = "le.u",
        GtUnsigned = "gt.u",
        GeUnsigned = "ge.u",
        FEq = "feq",
        FNe = "fne",
        FLt = "flt",
        FLe = "fle",
        FGt = "fgt",
        FGe = "fge",
    }
}

impl Condition {
    pub fn is_float(self) -> bool {
        self >= Condition::FEq
    }

    pub fn is_signed(self) -> bool {
        (Condition::LtSigned..=Condition::GeSigned).contains(&self)
    }

    /// The condition that says the same of the operands in the other order.
    pub fn swapped(self) -> Self {
        use Condition::*;
        match self {
            Eq | Ne | FEq | FNe => self,
            LtSigned => GtSigned,
            LeSigned => GeSigned,
            GtSigned => LtSigned,
            GeSigned => LeSigned,
            LtUnsigned => GtUnsigned,
            LeUnsigned => GeUnsigned,
            GtUnsigned => LtUnsigned,
            GeUnsigned => LeUnsigned,
            FLt => FGt,
            FLe => FGe,
            FGt => FLt,
            FGe => FLe,
        }
    }

    /// The opposite condition. An ordering of floats has none, because of NaN.
    pub fn negated(self) -> Option<Self> {
        use Condition::*;
        Some(match self {
            Eq => Ne,
            Ne => Eq,
            LtSigned => GeSigned,
            LeSigned => GtSigned,
            GtSigned => LeSigned,
            GeSigned => LtSigned,
            LtUnsigned => GeUnsigned,
            LeUnsigned => GtUnsigned,
            GtUnsigned => LeUnsigned,
            GeUnsigned => LtUnsigned,
            FEq => FNe,
            FNe => FEq,
            FLt | FLe | FGt | FGe => return None,
        })
    }
}

/// How a value is defined.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// The bits of a number, zero-extended. Like the next two it is interned, and in no block.
    Const(u64),
    /// A symbol's address plus an offset.
    SymbolAddress(Symbol, i32),
    /// A slot's address plus an offset.
    SlotAddress(Slot, i32),
    /// A block parameter.
    Param,
    /// Stands for another value, until [`Function::resolve_aliases`](crate::Function::resolve_aliases).
    Alias(Value),
    Unary(UnaryOp, Value),
    Binary(BinaryOp, [Value; 2], Overflow),
    Compare(Condition, [Value; 2]),
    /// `[condition, if not zero, if zero]`.
    Select([Value; 3]),
    /// Reads at an address.
    Load(Value, Access),
    /// `[address, value]`.
    Store([Value; 2], Access),
    /// `[destination, source]`, which are the same or do not overlap.
    Copy([Value; 2], Extent),
    /// Sets every byte at an address to a constant.
    Fill(Value, u8, Extent),
    /// The value is the call's first result, if it has any.
    Call(CallId),
    /// A later result of a call, by its index from 1.
    CallResult(Value, u8),
    /// `[number, three arguments]`. On Linux a failure gives the negated error number.
    Syscall([Value; 4]),
    /// The address just past the named arguments of this variadic function.
    VarArgs,
    /// Takes that many bytes from the stack, aligned to 8, and gives their address.
    Allocate(Value),
    /// Marks the top of the stack, for a later `StackRestore` to free what `Allocate` has taken since.
    StackSave,
    StackRestore(Value),
}

/// The operands that an [`Op`] holds itself, by shared or by unique reference.
macro_rules! inline_operands {
    ($op:expr, $one:path, $none:expr) => {
        match $op {
            Op::Alias(value)
            | Op::Unary(_, value)
            | Op::Load(value, _)
            | Op::Fill(value, ..)
            | Op::CallResult(value, _)
            | Op::Allocate(value)
            | Op::StackRestore(value) => $one(value),
            Op::Binary(_, values, _) | Op::Compare(_, values) | Op::Store(values, _) | Op::Copy(values, _) => values,
            Op::Select(values) => values,
            Op::Syscall(values) => values,
            Op::Const(_)
            | Op::SymbolAddress(..)
            | Op::SlotAddress(..)
            | Op::Param
            | Op::Call(_)
            | Op::VarArgs
            | Op::StackSave => $none,
        }
    };
}

impl Op {
    /// A binary operation that wraps.
    pub fn binary(op: BinaryOp, left: Value, right: Value) -> Op {
        Op::Binary(op, [left, right], Overflow::Wraps)
    }

    /// The operands, except a call's: [`Function::operands`](crate::Function::operands) has those too.
    #[inline]
    pub fn operands(&self) -> &[Value] {
        inline_operands!(self, std::slice::from_ref, &[])
    }

    #[inline]
    pub fn operands_mut(&mut self) -> &mut [Value] {
        inline_operands!(self, std::slice::from_mut, &mut [])
    }

    /// A number or an address, which is available everywhere.
    #[inline]
    pub fn is_constant(&self) -> bool {
        matches!(self, Op::Const(_) | Op::SymbolAddress(..) | Op::SlotAddress(..))
    }

    /// Whether the instruction must run even if its result is unused.
    #[inline]
    pub fn has_effect(&self) -> bool {
        match self {
            Op::Load(_, access) => access.volatile,
            Op::Store(..) | Op::Copy(..) | Op::Fill(..) | Op::Call(_) | Op::Syscall(_) | Op::StackRestore(_) => true,
            _ => false,
        }
    }

    /// Whether the result depends on the operands alone.
    #[inline]
    pub fn is_pure(&self) -> bool {
        matches!(self, Op::Unary(..) | Op::Binary(..) | Op::Compare(..) | Op::Select(_) | Op::VarArgs)
    }

    /// Whether the instruction may run where the program would not have run it.
    #[inline]
    pub fn is_speculable(&self) -> bool {
        self.is_pure() && !matches!(self, Op::Binary(op, ..) if op.is_division())
    }
}
