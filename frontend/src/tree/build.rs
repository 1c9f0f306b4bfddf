//! Makes typed expressions from operands that are known to be valid, folding constants as it goes.

use bumpalo::Bump;
use nova_ir::{self as ir, UnaryOp, eval};

use super::{Expr, ExprKind, Local, Operation, value_type};
use crate::source::Span;
use crate::syntax::ast::BinaryOp;
use crate::types::{Integer, Kind, Length, Type};

type Node<'a> = &'a Expr<'a>;

#[derive(Clone, Copy)]
pub struct Build<'a> {
    pub arena: &'a Bump,
}

impl<'a> Build<'a> {
    pub fn node(self, kind: ExprKind<'a>, ty: Type<'a>, span: Span) -> Node<'a> {
        self.arena.alloc(Expr { kind, ty, span })
    }

    pub fn pointer_to(self, target: Type<'a>) -> Type<'a> {
        Type::new(self.arena, Kind::Pointer(target))
    }

    /// An integer or a pointer; or zero of any scalar type.
    pub fn integer(self, value: i128, ty: Type<'a>, span: Span) -> Node<'a> {
        self.node(ExprKind::Number(value_type(ty).truncate(value as u64)), ty, span)
    }

    pub fn float(self, value: f64, ty: Type<'a>, span: Span) -> Node<'a> {
        self.node(ExprKind::Number(eval::float_bits(value_type(ty), value)), ty, span)
    }

    pub fn bytes(self, bytes: &'a [u8], span: Span) -> Node<'a> {
        let ty = Type::new(self.arena, Kind::Array(Type::CHAR, Length::Fixed(bytes.len() as u32)));
        self.node(ExprKind::Bytes(bytes), ty, span)
    }

    pub fn local(self, local: &'a Local<'a>, span: Span) -> Node<'a> {
        self.node(ExprKind::Local(local), local.ty, span)
    }

    /// A pointer of type `ty` to `place`.
    pub fn address(self, place: Node<'a>, ty: Type<'a>, span: Span) -> Node<'a> {
        let kind = match (place.kind, place.whole().kind) {
            (ExprKind::Dereference(pointer), _) => pointer.kind,
            // This is how programs spell `offsetof` for themselves.
            (_, ExprKind::Dereference(Expr { kind: ExprKind::Number(_), .. })) => {
                place.constant_address().map_or(ExprKind::Address(place), |address| ExprKind::Number(address.bits))
            }
            _ => ExprKind::Address(place),
        };
        self.node(kind, ty, span)
    }

    pub fn unary(self, op: UnaryOp, operand: Node<'a>, ty: Type<'a>, span: Span) -> Node<'a> {
        let folded = operand.as_number().and_then(|bits| eval::unary(op, value_type(operand.ty), value_type(ty), bits));
        self.node(folded.map_or(ExprKind::Unary(op, operand), ExprKind::Number), ty, span)
    }

    fn operation(self, operation: Operation, left: Node<'a>, right: Node<'a>, ty: Type<'a>) -> Node<'a> {
        let operands = left.as_number().zip(right.as_number());
        let folded = operands.and_then(|(a, b)| operation.evaluate(value_type(left.ty), a, b));
        self.node(
            folded.map_or(ExprKind::Binary(operation, left, right), ExprKind::Number),
            ty,
            left.span.to(right.span),
        )
    }

    /// `op` at the type of `left`, which `right` has too unless it is the `int` amount of a shift.
    pub fn binary(self, op: BinaryOp, left: Node<'a>, right: Node<'a>) -> Node<'a> {
        self.operation(Operation::new(op, left.ty), left, right, if op.is_comparison() { Type::INT } else { left.ty })
    }

    pub fn with_integer(self, op: BinaryOp, left: Node<'a>, right: i128) -> Node<'a> {
        self.binary(op, left, self.integer(right, left.ty, left.span))
    }

    /// A 32-bit value that is zero exactly when the scalar is.
    pub fn test(self, scalar: Node<'a>) -> Node<'a> {
        if value_type(scalar.ty) == ir::Type::I32 { scalar } else { self.truth(scalar) }
    }

    /// The `int` 0 or 1.
    pub fn truth(self, scalar: Node<'a>) -> Node<'a> {
        fn is_truth(expr: &Expr) -> bool {
            match expr.kind {
                ExprKind::Conditional(_, then, otherwise) => is_truth(then) && is_truth(otherwise),
                ExprKind::Binary(Operation::Compare(_), ..) | ExprKind::Number(0 | 1) => true,
                _ => false,
            }
        }
        if value_type(scalar.ty) == ir::Type::I32 && is_truth(scalar) {
            return self.node(scalar.kind, Type::INT, scalar.span);
        }
        self.with_integer(BinaryOp::Ne, scalar, 0)
    }

    pub fn conditional(self, test: Node<'a>, then: Node<'a>, otherwise: Node<'a>, span: Span) -> Node<'a> {
        let kind = match test.as_number() {
            Some(0) => otherwise.kind,
            Some(_) => then.kind,
            None => ExprKind::Conditional(test, then, otherwise),
        };
        self.node(kind, then.ty, span)
    }

    /// `value`, after `effects` in order.
    pub fn after(self, effects: &[Node<'a>], value: Node<'a>) -> Node<'a> {
        effects.iter().rfold(value, |value, effect| self.node(ExprKind::Sequence(effect, value), value.ty, value.span))
    }

    /// Converts a scalar to a scalar type, a record to its own type, or anything to `void`.
    pub fn convert(self, value: Node<'a>, to: Type<'a>) -> Node<'a> {
        use ir::Type::{F32, F64, I32, I64, Void};
        let (from, to) = (value.ty, to.unqualified());
        if std::ptr::eq(from.kind, to.kind) {
            return value;
        }
        let step = |op, ty| self.unary(op, value, ty, value.span);
        let same_bits = |value: Node<'a>| self.node(value.kind, to, value.span);
        match (value_type(from), value_type(to)) {
            (_, Void) => self.node(ExprKind::Discard(value), to, value.span),
            _ if to.is_bool() => same_bits(self.truth(value)),
            (F32, F64) | (F64, F32) => step(UnaryOp::FConvert, to),
            (I32 | I64, F32 | F64) if from.promoted().is_signed() => step(UnaryOp::FromSigned, to),
            (I32 | I64, F32 | F64) => step(UnaryOp::FromUnsigned, to),
            // Out of range the result is undefined, and for a constant GCC takes the nearest that there is.
            (F32 | F64, I32 | I64) if let (Some(bits), Some(integer)) = (value.as_number(), to.as_integer()) => {
                let (least, most) = integer.range().into_inner();
                self.integer((eval::float(value_type(from), bits) as i128).clamp(least, most), to, value.span)
            }
            (F32 | F64, I32 | I64) if to.promoted().is_signed() => {
                self.convert(step(UnaryOp::ToSigned, to.promoted()), to)
            }
            (F32 | F64, I32 | I64) => step(UnaryOp::ToUnsigned, to),
            // GCC sign-extends a pointer.
            (I32, I64) if from.is_signed() || from.is_pointer() => step(UnaryOp::ExtendSigned, to),
            (I32, I64) => step(UnaryOp::ExtendUnsigned, to),
            (I64, I32) => self.convert(step(UnaryOp::Truncate, Type::INT), to),
            _ => {
                let fits = |to: Integer| {
                    from.as_integer()
                        .is_some_and(|from| to.holds(*from.range().start()) && to.holds(*from.range().end()))
                };
                match to.as_integer().filter(|&to| to < Integer::Int && !fits(to)) {
                    Some(Integer::Char | Integer::SChar) => step(UnaryOp::Sext8, to),
                    Some(Integer::Short) => step(UnaryOp::Sext16, to),
                    Some(narrow) => same_bits(self.with_integer(BinaryOp::BitAnd, value, *narrow.range().end())),
                    None => same_bits(value),
                }
            }
        }
    }

    /// The size of a complete type. As for GCC, that of `void` or a function is 1.
    pub fn size_of(self, ty: Type<'a>, span: Span) -> Node<'a> {
        let length = match ty.as_array() {
            Some((element, Length::Variable(length))) => {
                Some((element, self.node(ExprKind::Load(self.local(length, span)), Type::UNSIGNED, span)))
            }
            Some((element, Length::Fixed(length))) => {
                Some((element, self.integer(length.into(), Type::UNSIGNED, span)))
            }
            _ => None,
        };
        match length {
            Some((element, length)) => self.binary(BinaryOp::Mul, length, self.size_of(element, span)),
            None => self.integer(ty.size().unwrap_or(1).into(), Type::UNSIGNED, span),
        }
    }

    /// The bytes that `count` objects of type `ty` take. The product is signed, since within an object it cannot overflow.
    pub fn scaled(self, count: Node<'a>, ty: Type<'a>) -> Node<'a> {
        let [count, size] = [count, self.size_of(ty, count.span)].map(|factor| self.convert(factor, Type::INT));
        let bytes = if size.as_number() == Some(1) { count } else { self.binary(BinaryOp::Mul, count, size) };
        self.convert(bytes, Type::UNSIGNED)
    }

    /// How many objects of type `ty` lie between two pointers.
    pub fn distance(self, left: Node<'a>, right: Node<'a>, ty: Type<'a>) -> Node<'a> {
        let bytes = self.convert(self.binary(BinaryOp::Sub, left, right), Type::INT);
        let size = self.size_of(ty, left.span);
        match size.as_number() {
            Some(0 | 1) => bytes,
            // The division is exact, so a shift does it for negative numbers too.
            Some(size) if size.is_power_of_two() => self.with_integer(BinaryOp::Shr, bytes, size.ilog2().into()),
            _ => self.binary(BinaryOp::Div, bytes, size),
        }
    }
}
