//! The built-in functions on which the headers and the run-time library rest.

use nova_ir::UnaryOp;

use super::{Checked, Checker, Node};
use crate::diagnostic::wrong_count;
use crate::name::Name;
use crate::source::Span;
use crate::syntax::ast::{self, BinaryOp, TypeName};
use crate::tree::ExprKind;
use crate::types::{Integer, Qualifiers, Type};

#[derive(Clone, Copy)]
enum Builtin<'a> {
    Unary(UnaryOp, Type<'a>),
    Infinity(Type<'a>),
    Nan(Type<'a>),
    Stop(ExprKind<'a>),
    Expect,
    Syscall,
    VaStart,
    VaCopy,
    VaEnd,
}

/// A built-in function and the number of its arguments.
fn find<'a>(name: &str) -> Option<(Builtin<'a>, usize)> {
    Some(match name {
        "__builtin_sqrt" => (Builtin::Unary(UnaryOp::FSqrt, Type::DOUBLE), 1),
        "__builtin_sqrtf" => (Builtin::Unary(UnaryOp::FSqrt, Type::FLOAT), 1),
        "__builtin_fabs" => (Builtin::Unary(UnaryOp::FAbs, Type::DOUBLE), 1),
        "__builtin_fabsf" => (Builtin::Unary(UnaryOp::FAbs, Type::FLOAT), 1),
        "__builtin_clz" => (Builtin::Unary(UnaryOp::Clz, Type::INT), 1),
        "__builtin_inf" => (Builtin::Infinity(Type::DOUBLE), 0),
        "__builtin_inff" => (Builtin::Infinity(Type::FLOAT), 0),
        "__builtin_nan" => (Builtin::Nan(Type::DOUBLE), 1),
        "__builtin_nanf" => (Builtin::Nan(Type::FLOAT), 1),
        "__builtin_trap" => (Builtin::Stop(ExprKind::Trap), 0),
        "__builtin_unreachable" => (Builtin::Stop(ExprKind::Unreachable), 0),
        "__builtin_expect" => (Builtin::Expect, 2),
        "__builtin_va_start" => (Builtin::VaStart, 2),
        "__builtin_va_copy" => (Builtin::VaCopy, 2),
        "__builtin_va_end" => (Builtin::VaEnd, 1),
        "__nova_syscall" => (Builtin::Syscall, 4),
        _ => return None,
    })
}

impl<'a> Checker<'a, '_> {
    /// The call, if `name` is a built-in function.
    pub(super) fn builtin(
        &mut self,
        name: Name<'a>,
        written: &'a [&'a ast::Expr<'a>],
        span: Span,
    ) -> Option<Checked<Node<'a>>> {
        let (builtin, wanted) = find(name.text())?;
        if written.len() != wanted {
            return Some(self.fail(span, wrong_count(format_args!("`{name}`"), wanted, false, written.len())));
        }
        Some(self.call_builtin(builtin, name, written, span))
    }

    fn call_builtin(
        &mut self,
        builtin: Builtin<'a>,
        name: Name,
        written: &'a [&'a ast::Expr<'a>],
        span: Span,
    ) -> Checked<Node<'a>> {
        let build = self.build;
        let mut all_as = |ty| self.arguments(Some(name), std::iter::repeat(ty), written);
        let statement = |effect| build.convert(build.node(effect, Type::CHAR_POINTER, span), Type::VOID);
        Ok(match builtin {
            Builtin::Unary(op, ty) => build.unary(op, all_as(ty)?[0], ty, span),
            Builtin::Infinity(ty) => build.float(f64::INFINITY, ty, span),
            Builtin::Nan(ty) => all_as(Type::CHAR_POINTER).map(|_| build.float(f64::NAN, ty, span))?,
            Builtin::Stop(kind) => build.node(kind, Type::VOID, span),
            Builtin::Expect => {
                let arguments = all_as(Type::integer(Integer::Long))?;
                match (arguments[0], arguments[1].as_number()) {
                    (value, Some(expected)) if value.as_number().is_none() => {
                        build.node(ExprKind::Expect(value, expected != 0), value.ty, span)
                    }
                    (value, Some(_)) => value,
                    (value, None) => build.after(&arguments[1..], value),
                }
            }
            Builtin::Syscall => {
                let arguments = self.arguments(Some(name), std::iter::empty(), written)?;
                if let Some(other) = arguments.iter().find(|argument| !argument.ty.is_scalar()) {
                    return self.fail(other.span, "a system call takes integers and pointers");
                }
                let words = std::array::from_fn(|index| build.convert(arguments[index], Type::INT));
                build.node(ExprKind::Syscall(build.arena.alloc(words)), Type::INT, span)
            }
            Builtin::VaStart if !self.body.function.is_some_and(|(_, signature)| signature.variadic) => {
                return self.fail(span, "`va_start` needs a function whose parameters end with `...`");
            }
            Builtin::VaStart => {
                self.expr(written[1])?;
                statement(ExprKind::Assign(
                    self.va_list(written[0])?,
                    build.node(ExprKind::VarArgs, Type::CHAR_POINTER, span),
                ))
            }
            Builtin::VaCopy => {
                let (target, source) = (self.va_list(written[0])?, self.va_list(written[1])?);
                statement(ExprKind::Assign(target, self.read(source)?))
            }
            Builtin::VaEnd => statement(ExprKind::Load(self.va_list(written[0])?)),
        })
    }

    fn va_list(&mut self, expr: &'a ast::Expr<'a>) -> Checked<Node<'a>> {
        let list = self.writable(expr)?;
        if !list.ty.is_compatible_unqualified(Type::CHAR_POINTER) {
            return self.fail(list.span, format_args!("this should be a `va_list`, but it is `{}`", list.ty));
        }
        Ok(list)
    }

    /// Under o32 each argument takes whole words, and starts on an even one if it is aligned to more than a word.
    pub(super) fn va_arg(&mut self, list: &'a ast::Expr<'a>, name: TypeName<'a>, span: Span) -> Checked<Node<'a>> {
        let (build, place) = (self.build, self.va_list(list)?);
        let (wanted, lengths) = self.type_name(name)?;
        let passed = wanted.promoted_as_argument();
        let Some(size) = passed.size().filter(|_| !passed.is_array()).map(|size| size.next_multiple_of(4).into())
        else {
            return self.fail(span, format_args!("an argument cannot have the type `{wanted}`"));
        };
        if !passed.is_compatible_unqualified(wanted) {
            self.warn(span, format_args!("`{wanted}` is passed through `...` as `{passed}`"))
                .help(format_args!("ask `va_arg` for `{passed}`"));
        }
        let mut start = build.node(ExprKind::OldValue, Type::CHAR_POINTER, span);
        if passed.alignment() > 4 {
            start = build.with_integer(BinaryOp::BitAnd, build.with_integer(BinaryOp::Add, start, 7), -8);
        }
        let (result, operand) = (build.with_integer(BinaryOp::Add, start, size), build.integer(size, Type::INT, span));
        let end = build.node(ExprKind::Modify { place, operand, result, yields_old: false }, Type::CHAR_POINTER, span);
        let address = build.after(&lengths, build.with_integer(BinaryOp::Sub, end, size));
        let stored = passed.qualified(Qualifiers { may_alias: true, ..Qualifiers::NONE });
        let value = self.read(build.node(ExprKind::Dereference(address), stored, span))?;
        Ok(build.convert(value, wanted))
    }
}
