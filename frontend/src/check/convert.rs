//! Conversions: of a place to its value, as if by assignment, and by a cast.

use std::fmt;

use super::{Checked, Checker, Node};
use crate::name::Name;
use crate::refusals;
use crate::source::Span;
use crate::syntax::ast::{self, TypeName};
use crate::tree::ExprKind;
use crate::types::Type;

/// What a value is converted for, as a message names it.
#[derive(Clone, Copy)]
pub enum Purpose<'a> {
    Assignment,
    Initializer,
    /// Counted from 1.
    Argument(usize, Option<Name<'a>>),
    Result(Name<'a>),
}

impl fmt::Display for Purpose<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Assignment => write!(f, "the value assigned"),
            Self::Initializer => write!(f, "the initialiser"),
            Self::Argument(number, Some(function)) => write!(f, "argument {number} of `{function}`"),
            Self::Argument(number, None) => write!(f, "argument {number}"),
            Self::Result(function) => write!(f, "the result of `{function}`"),
        }
    }
}

impl<'a> Checker<'a, '_> {
    /// The value in a place; for an array or a function, its address.
    #[inline(never)]
    pub(super) fn read(&mut self, expr: Node<'a>) -> Checked<Node<'a>> {
        let (build, ty, span) = (self.build, expr.ty, expr.span);
        if !expr.is_place() {
            return Ok(expr);
        } else if let Some((element, _)) = ty.as_array() {
            return self.address_of(expr, build.pointer_to(element), span);
        } else if ty.is_function() {
            return self.address_of(expr, build.pointer_to(ty), span);
        } else if ty.is_void() {
            return Ok(build.convert(build.address(expr, Type::CHAR_POINTER, span), ty));
        }
        self.require_complete(ty, span, "a value")?;
        let known = match expr.kind {
            ExprKind::Local(local) => local.known_value.get(),
            ExprKind::Global(global) if ty.is_arithmetic() => {
                global.fixed_contents().and_then(|parts| parts.first()?.value.as_number())
            }
            _ => None,
        };
        Ok(self.held_in(expr, known.map_or(ExprKind::Load(expr), ExprKind::Number), span))
    }

    /// An expression whose value is that of `place`. A bit-field that fits an `int` is one, whatever its declared type.
    pub(super) fn held_in(&self, place: Node<'a>, kind: ExprKind<'a>, span: Span) -> Node<'a> {
        let value = self.build.node(kind, place.ty.unqualified(), span);
        match place.bits().map(|bits| bits.width) {
            Some(..32) => self.build.convert(value, Type::INT),
            Some(32) => self.build.convert(value, if place.ty.is_signed() { Type::INT } else { Type::UNSIGNED }),
            _ => value,
        }
    }

    pub(super) fn address_of(&mut self, place: Node<'a>, ty: Type<'a>, span: Span) -> Checked<Node<'a>> {
        if place.bits().is_some() {
            return self.fail(span, "a bit-field has no address");
        }
        if let ExprKind::Local(local) | ExprKind::CompoundLiteral(local, _) = place.whole().kind {
            if local.is_register {
                return self.fail_with_note(
                    span,
                    "a `register` variable has no address",
                    local.span,
                    "it is declared here",
                );
            }
            local.address_taken.set(true);
        }
        Ok(self.build.address(place, ty, span))
    }

    /// Converts `value` as an assignment to an object of type `to` does.
    pub(super) fn assigned(&mut self, value: Node<'a>, to: Type<'a>, purpose: Purpose) -> Checked<Node<'a>> {
        let (from, to, span) = (value.ty, to.unqualified(), value.span);
        let mismatch = format_args!("{purpose} should be `{to}`, but this is `{from}`");
        match (from.pointee(), to.pointee()) {
            _ if from.is_arithmetic() && to.is_arithmetic() => {}
            _ if to.is_record() && from.is_compatible_unqualified(to) => return Ok(value),
            (Some(_), None) if to.is_bool() => {}
            (_, Some(_)) if value.is_null_pointer_constant() => {}
            (Some(source), Some(target))
                if !source.is_void() && !target.is_void() && !source.is_compatible_unqualified(target) =>
            {
                self.warn(span, mismatch).help("the pointer types do not match; if that is meant, add a cast");
            }
            (Some(source), Some(target)) => {
                if source.qualifiers.constant && !target.qualifiers.constant {
                    self.warn(span, mismatch).help("that would allow writing to what is `const`");
                }
            }
            (None, Some(target)) if from.is_integer() => {
                let is_target = from.is_compatible_unqualified(target);
                self.warn(span, mismatch).help(if is_target {
                    "to point to a variable, write `&` before it"
                } else {
                    "an integer is not a pointer"
                });
            }
            (Some(_), None) if to.is_integer() => {
                let help = if value.as_string().is_some() {
                    "a single character goes in single quotes"
                } else {
                    "to use what it points to, write `*` before it"
                };
                self.warn(span, mismatch).help(help);
            }
            (None, Some(target)) if from.is_compatible_unqualified(target) => {
                return self.fail_with_help(span, mismatch, "write `&` before it");
            }
            (Some(source), None) if source.is_compatible_unqualified(to) => {
                return self.fail_with_help(span, mismatch, "write `*` before it");
            }
            _ => return self.fail(span, mismatch),
        }
        Ok(self.build.convert(value, to))
    }

    pub(super) fn cast(&mut self, name: TypeName<'a>, operand: &'a ast::Expr<'a>, span: Span) -> Checked<Node<'a>> {
        let (to, lengths) = self.type_name(name)?;
        let value = self.value(operand)?;
        let from = value.ty;
        let mixes = |a: Type, b: Type| a.is_pointer() && b.is_floating();
        if to.is_record() && from.is_compatible_unqualified(to) {
            self.warn(span, format_args!("standard C has no cast to `{to}`, and this one changes nothing"));
        } else if to.is_record() {
            return refusals::UNION_CAST.report(&mut self.session.reports, span);
        } else if !to.is_void() && (!to.is_scalar() || !from.is_scalar() || mixes(from, to) || mixes(to, from)) {
            return self.fail(span, format_args!("`{from}` cannot be cast to `{to}`"));
        }
        let converted = self.build.convert(value, to);
        Ok(self.build.after(&lengths, self.build.node(converted.kind, to.unqualified(), span)))
    }
}
