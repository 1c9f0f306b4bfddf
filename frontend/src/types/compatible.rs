//! When two types are the same for C's purposes, and what two declarations of one thing add up to.

use bumpalo::Bump;

use super::{Kind, Length, Signature, Type};

impl<'a> Type<'a> {
    pub fn is_compatible(self, other: Self) -> bool {
        let key = |ty: Self| (ty.qualifiers.constant, ty.qualifiers.volatile);
        key(self) == key(other) && self.is_compatible_unqualified(other)
    }

    /// Compatibility, apart from the outermost qualifiers.
    pub fn is_compatible_unqualified(self, other: Self) -> bool {
        match (self.kind, other.kind) {
            (a, b) if std::ptr::eq(a, b) => true,
            (Kind::Integer(a), Kind::Integer(b)) => a == b,
            (Kind::Pointer(a), Kind::Pointer(b)) => a.is_compatible(*b),
            (Kind::Array(_, Length::Fixed(a)), Kind::Array(_, Length::Fixed(b))) if a != b => false,
            (Kind::Array(a, _), Kind::Array(b, _)) => a.is_compatible_unqualified(*b),
            (Kind::Function(a), Kind::Function(b)) => a.is_compatible(b),
            (Kind::Record(a), Kind::Record(b)) => std::ptr::eq(*a, *b),
            (a, b) => std::mem::discriminant(a) == std::mem::discriminant(b),
        }
    }

    /// The type that says all that either of two compatible types says.
    pub fn composite(self, other: Self, arena: &'a Bump) -> Self {
        let kind = match (self.kind, other.kind) {
            (Kind::Pointer(a), Kind::Pointer(b)) => Kind::Pointer(a.composite(*b, arena)),
            (Kind::Array(a, Length::Unknown), Kind::Array(b, length))
            | (Kind::Array(a, _), Kind::Array(b, length @ Length::Fixed(_)))
            | (Kind::Array(a, length), Kind::Array(b, _)) => Kind::Array(a.composite(*b, arena), *length),
            (Kind::Function(a), Kind::Function(_)) if !a.prototyped => return other,
            _ => return self,
        };
        Type { kind: arena.alloc(kind), ..self }
    }
}

impl<'a> Signature<'a> {
    fn is_compatible(&self, other: &Self) -> bool {
        let parameters_agree = match (self.prototyped, other.prototyped) {
            (true, true) => {
                self.variadic == other.variadic
                    && self.parameters.len() == other.parameters.len()
                    && self.parameters.iter().zip(other.parameters).all(|(a, b)| a.ty.is_compatible_unqualified(b.ty))
            }
            _ => self.is_callable_without_prototype() && other.is_callable_without_prototype(),
        };
        parameters_agree && self.result.is_compatible_unqualified(other.result)
    }

    fn is_callable_without_prototype(&self) -> bool {
        !self.variadic && self.parameters.iter().all(|it| it.ty.is_compatible_unqualified(it.ty.promoted_as_argument()))
    }
}
