//! Unary, binary, conditional and assignment operators.

use super::convert::Purpose;
use super::{Checked, Checker, Node};
use crate::source::Span;
use crate::syntax::ast::{self, BinaryOp, UnaryOp};
use crate::tree::{ExprKind, Local, value_type};
use crate::types::Type;

type Syntax<'a> = &'a ast::Expr<'a>;

impl<'a> Checker<'a, '_> {
    pub(super) fn unary(&mut self, op: UnaryOp, operand: Syntax<'a>, span: Span) -> Checked<Node<'a>> {
        let build = self.build;
        let operand = self.expr(operand)?;
        if op == UnaryOp::AddressOf {
            if !operand.is_lvalue() {
                return self.fail(span, "this is a value, not a variable, so it has no address");
            }
            return self.address_of(operand, build.pointer_to(operand.ty), span);
        }
        let value = self.read(operand)?;
        let (ty, promoted) = (value.ty, || build.convert(value, value.ty.promoted()));
        let result = match op {
            UnaryOp::Dereference => return self.dereference(value, span),
            UnaryOp::Not if ty.is_scalar() => build.with_integer(BinaryOp::Eq, value, 0),
            UnaryOp::Plus if ty.is_arithmetic() => promoted(),
            UnaryOp::Negate if ty.is_floating() => build.unary(nova_ir::UnaryOp::FNeg, value, ty, span),
            UnaryOp::Negate if ty.is_integer() => {
                build.binary(BinaryOp::Sub, build.integer(0, ty.promoted(), span), promoted())
            }
            UnaryOp::Complement if ty.is_integer() => build.with_integer(BinaryOp::BitXor, promoted(), -1),
            _ => return self.fail(span, format_args!("`{}` cannot be applied to `{ty}`", op.symbol())),
        };
        Ok(build.node(result.kind, result.ty, span))
    }

    pub(super) fn dereference(&mut self, pointer: Node<'a>, span: Span) -> Checked<Node<'a>> {
        let Some(target) = pointer.ty.pointee() else {
            return self.fail(span, format_args!("`*` needs a pointer, but this is `{}`", pointer.ty));
        };
        Ok(self.build.node(ExprKind::Dereference(pointer), target, span))
    }

    #[inline(never)]
    pub(super) fn binary(&mut self, op: BinaryOp, at: Span, left: Syntax<'a>, right: Syntax<'a>) -> Checked<Node<'a>> {
        let left = self.value(left)?;
        let right = self.value(right)?;
        self.apply(op, at, left, right)
    }

    /// A binary operator on two values.
    #[inline(never)]
    pub(super) fn apply(&mut self, op: BinaryOp, at: Span, left: Node<'a>, right: Node<'a>) -> Checked<Node<'a>> {
        use BinaryOp::*;
        let (build, a, b) = (self.build, left.ty, right.ty);
        let (numbers, integers) = (a.is_arithmetic() && b.is_arithmetic(), a.is_integer() && b.is_integer());
        let balanced = || build.binary(op, build.convert(left, a.common(b)), build.convert(right, a.common(b)));
        Ok(match (op, a.pointee(), b.pointee()) {
            (And | Or, ..) if a.is_scalar() && b.is_scalar() => {
                let (rest, decided) = (build.truth(right), build.integer((op == Or).into(), Type::INT, at));
                let (then, otherwise) = if op == And { (rest, decided) } else { (decided, rest) };
                build.conditional(build.test(left), then, otherwise, left.span.to(right.span))
            }
            (Shl | Shr, ..) if integers => {
                let width = value_type(a).bits();
                if let Some(amount) = right.as_integer().filter(|amount| !(0..width.into()).contains(amount)) {
                    self.warn(at, format_args!("a shift of a {width}-bit value by {amount} has no defined result"));
                }
                build.binary(op, build.convert(left, a.promoted()), build.convert(right, Type::INT))
            }
            (Div | Rem, ..) if integers && right.as_number() == Some(0) => {
                self.warn(at, "division by zero");
                balanced()
            }
            (Rem | BitAnd | BitXor | BitOr, ..) if integers => balanced(),
            (Add | Sub | Mul | Div | Lt | Le | Gt | Ge | Eq | Ne, ..) if numbers => balanced(),
            (Add | Sub, Some(target), None) if b.is_integer() => {
                build.binary(op, left, build.scaled(right, self.stride(target, at)?))
            }
            (Add, None, Some(target)) if a.is_integer() => {
                build.binary(op, right, build.scaled(left, self.stride(target, at)?))
            }
            (Sub, Some(x), Some(y)) if x.is_compatible_unqualified(y) => {
                build.distance(left, right, self.stride(x, at)?)
            }
            _ if op.is_comparison() && [a, b].iter().all(|ty| ty.is_pointer() || ty.is_integer()) => {
                self.judge_pointer_comparison(op, at, left, right);
                build.binary(op, build.convert(left, Type::CHAR_POINTER), build.convert(right, Type::CHAR_POINTER))
            }
            _ => {
                let message = format_args!("`{}` cannot be applied to `{a}` and `{b}`", op.symbol());
                return match op {
                    Rem if numbers => self.fail_with_help(
                        at,
                        message,
                        "it takes integers; for floating point, use `fmod` from <math.h>",
                    ),
                    Add if a.is_pointer() && b.pointee().is_some_and(Type::is_character) => {
                        self.fail_with_help(at, message, "to join strings, use `strcat` or `snprintf`")
                    }
                    _ => self.fail(at, message),
                };
            }
        })
    }

    /// Checks that pointers to `target` can be stepped.
    fn stride(&mut self, target: Type<'a>, at: Span) -> Checked<Type<'a>> {
        if target.is_void() || target.is_function() {
            self.warn(
                at,
                format_args!("standard C has no arithmetic on a pointer to `{target}`; as for GCC, it counts in bytes"),
            );
        } else if !target.is_complete() {
            return self.fail(
                at,
                format_args!("the size of `{target}` is not known here, so a pointer to it cannot be stepped"),
            );
        }
        Ok(target)
    }

    fn judge_pointer_comparison(&mut self, op: BinaryOp, at: Span, left: Node<'a>, right: Node<'a>) {
        let (a, b, equality) = (left.ty, right.ty, matches!(op, BinaryOp::Eq | BinaryOp::Ne));
        let valid = match (a.pointee(), b.pointee()) {
            (Some(_), _) if equality && right.is_null_pointer_constant() => return,
            (_, Some(_)) if equality && left.is_null_pointer_constant() => return,
            (Some(x), Some(y)) => x.is_compatible_unqualified(y) || equality && (x.is_void() || y.is_void()),
            _ => false,
        };
        if !valid {
            self.warn(at, format_args!("this compares `{a}` with `{b}`"));
        } else if left.as_string().is_some() || right.as_string().is_some() {
            self.warn(at, "this compares where strings are, not what they say").help("use `strcmp` from <string.h>");
        }
    }

    #[inline(never)]
    pub(super) fn comma(&mut self, first: Syntax<'a>, second: Syntax<'a>, span: Span) -> Checked<Node<'a>> {
        let (first, second) = (self.value(first)?, self.value(second)?);
        Ok(self.build.node(ExprKind::Sequence(first, second), second.ty, span))
    }

    #[inline(never)]
    pub(super) fn conditional(
        &mut self,
        test: Syntax<'a>,
        then: Syntax<'a>,
        otherwise: Syntax<'a>,
        span: Span,
    ) -> Checked<Node<'a>> {
        let (test, then, otherwise) = (self.condition(test)?, self.value(then)?, self.value(otherwise)?);
        self.choice(test, then, otherwise, span)
    }

    #[inline(never)]
    fn choice(&mut self, test: Node<'a>, then: Node<'a>, otherwise: Node<'a>, span: Span) -> Checked<Node<'a>> {
        let (build, a, b) = (self.build, then.ty, otherwise.ty);
        let mismatch = format_args!("one result of this `?:` is `{a}`, and the other `{b}`");
        let ty = match (a.pointee(), b.pointee()) {
            _ if a.is_arithmetic() && b.is_arithmetic() => a.common(b),
            (None, None) if a.is_compatible_unqualified(b) => a,
            (Some(_), _) if otherwise.is_null_pointer_constant() => a,
            (_, Some(_)) if then.is_null_pointer_constant() => b,
            (Some(x), Some(y)) => {
                let compatible = x.is_compatible_unqualified(y);
                if !compatible && !x.is_void() && !y.is_void() {
                    self.warn(span, mismatch);
                }
                let target = if compatible { x.composite(y, build.arena) } else { Type::VOID };
                build.pointer_to(target.qualified(x.qualifiers).qualified(y.qualifiers))
            }
            _ if a.is_void() || b.is_void() => {
                self.warn(span, mismatch);
                Type::VOID
            }
            (Some(_), None) | (None, Some(_)) if a.is_integer() || b.is_integer() => {
                self.warn(span, mismatch);
                if a.is_pointer() { a } else { b }
            }
            _ => return self.fail(span, mismatch),
        };
        Ok(build.conditional(test, build.convert(then, ty), build.convert(otherwise, ty), span))
    }

    /// A place that may be written to.
    #[inline(never)]
    pub(super) fn writable(&mut self, target: Syntax<'a>) -> Checked<Node<'a>> {
        let place = self.expr(target)?;
        let (ty, span) = (place.ty, place.span);
        if !place.is_lvalue() || ty.is_function() {
            return self.fail(span, "this is not a variable, so it cannot be changed");
        }
        if let Some((element, _)) = ty.as_array() {
            let help = if element.is_character() {
                "copy a string with `strcpy`"
            } else {
                "copy it with `memcpy`, or assign to its elements"
            };
            return self.fail_with_help(span, "an array cannot be assigned to", help);
        }
        self.require_complete(ty, span, "what is assigned to")?;
        if place.whole().as_string().is_some() {
            self.warn(span, "this writes to a string literal").help("copy it into an array first");
        }
        if !ty.contains(|qualifiers| qualifiers.constant) {
            return Ok(place);
        }
        let reason = if ty.qualifiers.constant { "is `const`" } else { "has a `const` member" };
        let (name, declared) = match place.kind {
            ExprKind::Local(&Local { name: Some(name), span, .. }) => (name, span),
            ExprKind::Global(global) => (global.name, global.place()),
            _ => return self.fail(span, format_args!("this {reason}, so it cannot be changed")),
        };
        self.fail_with_note(
            span,
            format_args!("`{name}` {reason}, so it cannot be changed"),
            declared,
            "it is declared here",
        )
    }

    #[inline(never)]
    pub(super) fn assignment(
        &mut self,
        op: Option<BinaryOp>,
        at: Span,
        target: Syntax<'a>,
        value: Syntax<'a>,
    ) -> Checked<Node<'a>> {
        let (place, value) = (self.writable(target)?, self.value(value)?);
        let span = place.span.to(value.span);
        if let Some(op) = op {
            return self.modify(op, at, place, value, false);
        }
        let value = self.assigned(value, place.ty, Purpose::Assignment)?;
        Ok(self.held_in(place, ExprKind::Assign(place, value), span))
    }

    pub(super) fn step(&mut self, op: BinaryOp, postfix: bool, target: Syntax<'a>, span: Span) -> Checked<Node<'a>> {
        let place = self.writable(target)?;
        if !place.ty.is_scalar() {
            return self.fail(span, format_args!("`{0}{0}` cannot be applied to `{1}`", op.symbol(), place.ty));
        }
        self.modify(op, span, place, self.build.integer(1, Type::INT, span), postfix)
    }

    #[inline(never)]
    fn modify(
        &mut self,
        op: BinaryOp,
        at: Span,
        place: Node<'a>,
        operand: Node<'a>,
        yields_old: bool,
    ) -> Checked<Node<'a>> {
        let span = place.span.to(operand.span);
        let old = self.held_in(place, ExprKind::OldValue, place.span);
        let right = if operand.as_number().is_some() {
            operand
        } else {
            self.build.node(ExprKind::Operand, operand.ty, operand.span)
        };
        let result = self.apply(op, at, old, right)?;
        let result = self.assigned(result, place.ty, Purpose::Assignment)?;
        Ok(self.held_in(place, ExprKind::Modify { place, operand, result, yields_old }, span))
    }
}
