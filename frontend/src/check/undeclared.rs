//! Names that are used without a declaration. What GCC would get right is warned of and works; the rest gets advice.

use super::{Binding, Checked, Checker};
use crate::diagnostic::Reported;
use crate::name::Name;
use crate::preprocess::Sort;
use crate::source::Span;
use crate::syntax::ast::{self, BasicType, Declarator, Specifier, SpecifierKind};
use crate::tree::{Global, Linkage};
use crate::types::{Kind, Signature, Type};
use crate::{refusals, standard};

impl<'a> Checker<'a, '_> {
    /// The function that an undeclared name means: one defined further down, or one of the library's.
    pub(super) fn undeclared(&mut self, name: Name<'a>, span: Span) -> Checked<&'a Global<'a>> {
        if let Some(global) = self.used_early.get(name) {
            return Ok(global);
        }
        let global = if let Some((function, defined)) = self.functions.get(name) {
            self.defined_later(name, span, function, defined)?
        } else if let Some((global, header)) = super::library_declaration(self.session, name) {
            self.warn(span, format_args!("`{name}` is used without its header")).help(standard::include(header));
            global
        } else {
            return self.unknown(name, span);
        };
        self.used_early.replace(name, Some(global));
        self.unit.declarations.push(global);
        Ok(global)
    }

    /// Old C took such a function to return `int`. Lowering fits the arguments to its definition.
    fn defined_later(
        &mut self,
        name: Name<'a>,
        span: Span,
        function: &ast::Function,
        defined: Span,
    ) -> Checked<&'a Global<'a>> {
        let result = match (function.specifiers, function.declarator) {
            (
                [Specifier { kind: SpecifierKind::Basic(basic), .. }],
                Declarator::Function { inner: Declarator::Name(_), .. },
            ) => match basic {
                BasicType::Int => Some(Type::INT),
                BasicType::Void => Some(Type::VOID),
                _ => None,
            },
            _ => None,
        };
        let (reports, message) = (&mut self.session.reports, format_args!("`{name}` is not declared yet"));
        let report = if result.is_some() { reports.warning(span, message) } else { reports.error(span, message) };
        report
            .note(defined, "it is defined here")
            .help("move the function above its first use, or declare it there with a prototype");
        let signature = Signature {
            result: result.ok_or(Reported)?,
            parameters: &[],
            lengths: &[],
            variadic: false,
            prototyped: false,
        };
        let arena = self.build.arena;
        Ok(arena.alloc(Global::new(
            name,
            span,
            Linkage::External,
            Type::new(arena, Kind::Function(arena.alloc(signature))),
        )))
    }

    fn unknown<T>(&mut self, name: Name<'a>, span: Span) -> Checked<T> {
        if let Some(refusal) = refusals::undeclared(name.text()) {
            return refusal.report(&mut self.session.reports, span);
        }
        let message = format_args!("`{name}` is not declared");
        match (standard::advice(name.text()), self.tags.get(name)) {
            (Some(advice), _) => self.fail_with_help(span, message, advice),
            (None, Some(_)) => {
                self.fail_with_help(span, message, "it is a tag, so write `struct`, `union` or `enum` before it")
            }
            (None, None) => {
                let names =
                    self.scopes.names().filter(|&name| !matches!(self.scopes.get(name), Some(Binding::Poisoned)));
                let omitted = self.omitted.names(Sort::Value).chain(self.omitted.names(Sort::Type));
                self.session.reports.fail_with_guess(span, message, name.text(), names.map(Name::text).chain(omitted))
            }
        }
    }
}
