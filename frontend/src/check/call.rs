//! Calls: the number of arguments, and the conversion of each.

use super::convert::Purpose;
use super::{Checked, Checker, Node, format};
use crate::diagnostic::{Reported, wrong_count};
use crate::limits;
use crate::name::Name;
use crate::source::Span;
use crate::syntax::ast;
use crate::tree::{Call, ExprKind};
use crate::types::Type;

impl<'a> Checker<'a, '_> {
    pub(super) fn call(
        &mut self,
        callee: &'a ast::Expr<'a>,
        written: &'a [&'a ast::Expr<'a>],
        span: Span,
    ) -> Checked<Node<'a>> {
        if let ast::ExprKind::Name(name) = callee.kind
            && let Some(result) = self.builtin(name, written, span)
        {
            return result;
        }
        let callee = self.value(callee)?;
        let Some(signature) = callee.ty.pointee().and_then(Type::as_function) else {
            return self
                .fail(callee.span, format_args!("this is `{}`, not a function, so it cannot be called", callee.ty));
        };
        let function = callee.as_function();
        let (name, wanted) = (function.map(|function| function.name), signature.parameters.len());
        if signature.prototyped && (written.len() < wanted || written.len() > wanted && !signature.variadic) {
            let subject = name.map_or("this function".to_owned(), |name| format!("`{name}`"));
            let error =
                self.session.reports.error(span, wrong_count(subject, wanted, signature.variadic, written.len()));
            if let Some(function) = function {
                error.note(function.place(), "it is declared here");
            }
            return Err(Reported);
        }
        if !signature.result.is_void() {
            self.require_complete(signature.result, span, "the result")?;
        }
        let arguments = self.arguments(name, signature.parameter_types(), written)?;
        if let (Some(name), true) = (name, signature.variadic) {
            format::check(&mut self.session.reports, name.text(), arguments[wanted - 1], &arguments[wanted..]);
        }
        Ok(self.build.node(ExprKind::Call(Call { callee, signature, arguments }), signature.result, span))
    }

    /// Converts each argument to its parameter, and promotes those that have none.
    pub(super) fn arguments(
        &mut self,
        function: Option<Name>,
        mut parameters: impl Iterator<Item = Type<'a>>,
        written: &'a [&'a ast::Expr<'a>],
    ) -> Checked<&'a [Node<'a>]> {
        let (mut arguments, mut outcome) = (Vec::with_capacity(written.len()), Ok(()));
        for (index, argument) in written.iter().enumerate() {
            let parameter = parameters.next();
            let checked = self.value(argument).and_then(|value| match parameter {
                _ if value.ty.size().is_some_and(|size| size as usize > limits::ARGUMENT_SIZE.most) => {
                    self.fail(value.span, limits::ARGUMENT_SIZE)
                }
                Some(ty) => self.assigned(value, ty, Purpose::Argument(index + 1, function)),
                None if value.ty.is_void() => self.fail(value.span, "this is `void`, so it cannot be an argument"),
                None => Ok(self.build.convert(value, value.ty.promoted_as_argument())),
            });
            outcome = outcome.and(checked.map(|argument| arguments.push(argument)));
        }
        outcome.map(|()| &*self.build.arena.alloc_slice_copy(&arguments))
    }
}
