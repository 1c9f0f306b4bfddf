//! Declarators: the pointers, arrays and functions that they build on a base type.

use super::specifier::qualifiers;
use super::{Binding, Checked, Checker, Node};
use crate::limits;
use crate::source::Span;
use crate::syntax::ast::{self, Declarator, Storage, TypeName};
use crate::tree::{ExprKind, Local};
use crate::types::{Kind, Length, Signature, Type};

impl<'a> Checker<'a, '_> {
    /// The type that `declarator` makes of `ty`. What sets the lengths of its arrays is left in `self.lengths`.
    pub(super) fn derive(&mut self, mut ty: Type<'a>, declarator: &'a Declarator<'a>) -> Checked<Type<'a>> {
        for layer in declarator.layers() {
            let span;
            (ty, span) = match *layer {
                Declarator::Name(_) | Declarator::Abstract => break,
                Declarator::Pointer { modifiers, span, .. } => {
                    (self.build.pointer_to(ty).qualified(qualifiers(modifiers)), span)
                }
                Declarator::Array { length, span, .. } => {
                    self.require_complete(ty, span, "the elements of an array")?;
                    let length = length.map(|length| self.nested(span, |this| this.length(length))).transpose()?;
                    (self.array_of(ty, length.unwrap_or(Length::Unknown), span)?, span)
                }
                Declarator::Function { parameters, variadic, span, .. } => {
                    if ty.is_array() || ty.is_function() {
                        return self.fail_with_help(
                            span,
                            format_args!("a function cannot return `{ty}`"),
                            "return a pointer",
                        );
                    }
                    let signature =
                        self.nested(span, |this| this.scoped(|this| this.signature(ty, parameters, variadic)))?;
                    (Type::new(self.build.arena, Kind::Function(self.build.arena.alloc(signature))), span)
                }
            };
            if ty.parts() > limits::TYPE_PARTS.most {
                return self.fail(span, limits::TYPE_PARTS);
            }
        }
        Ok(ty)
    }

    pub(super) fn array_of(&mut self, element: Type<'a>, length: Length<'a>, span: Span) -> Checked<Type<'a>> {
        let size = element.size().unwrap_or(0);
        if matches!(length, Length::Fixed(length) if u64::from(length) * u64::from(size) > limits::OBJECT_SIZE.most as u64)
        {
            return self.fail(span, limits::OBJECT_SIZE);
        }
        if !size.is_multiple_of(element.alignment()) {
            return self.fail(span, "the elements of this array are smaller than their alignment");
        }
        Ok(Type::new(self.build.arena, Kind::Array(element, length)))
    }

    fn length(&mut self, expr: &'a ast::Expr<'a>) -> Checked<Length<'a>> {
        let (build, span) = (self.build, expr.span);
        let hidden = || &*build.arena.alloc(Local::new(None, span, Type::UNSIGNED));
        if matches!(expr.kind, ast::ExprKind::UnspecifiedLength) && !self.scopes.at_file_scope() {
            return Ok(Length::Variable(hidden()));
        }
        let value = self.value(expr)?;
        if !value.ty.is_integer() {
            return self.fail(span, format_args!("the length of an array must be an integer, not `{}`", value.ty));
        }
        match value.as_integer() {
            Some(length) if length < 0 => {
                self.fail(span, format_args!("the length of this array is negative: {length}"))
            }
            Some(length) if length > limits::OBJECT_SIZE.most as i128 => self.fail(span, limits::OBJECT_SIZE),
            Some(length) => {
                if length == 0 {
                    self.warn(span, "this array has no elements, which standard C does not allow");
                }
                Ok(Length::Fixed(length as u32))
            }
            None if self.scopes.at_file_scope() => self.fail_with_help(
                span,
                "outside a function, the length of an array must be a constant",
                "use `#define` or an enum",
            ),
            None => {
                let length = hidden();
                let assign = ExprKind::Assign(build.local(length, span), build.convert(value, Type::UNSIGNED));
                self.lengths.push(build.node(assign, Type::UNSIGNED, span));
                Ok(Length::Variable(length))
            }
        }
    }

    /// Runs `work`, and takes the assignments to array lengths that it leaves.
    pub(super) fn with_lengths<T>(
        &mut self,
        work: impl FnOnce(&mut Self) -> Checked<T>,
    ) -> Checked<(T, Vec<Node<'a>>)> {
        let start = self.lengths.len();
        let result = work(self);
        let lengths = self.lengths.split_off(start);
        Ok((result?, lengths))
    }

    pub(super) fn type_name(&mut self, name: TypeName<'a>) -> Checked<(Type<'a>, Vec<Node<'a>>)> {
        self.with_lengths(|this| {
            let base = this.plain_base(name.specifiers, None)?;
            this.derive(base.ty, name.declarator)
        })
    }

    fn signature(&mut self, result: Type<'a>, written: &'a [TypeName<'a>], variadic: bool) -> Checked<Signature<'a>> {
        let only = written.len() == 1 && !variadic;
        let (parameters, lengths) = self.with_lengths(|this| {
            written
                .iter()
                .filter_map(|&parameter| this.parameter(parameter, only).transpose())
                .collect::<Checked<Vec<_>>>()
        })?;
        let arena = self.build.arena;
        let (parameters, lengths) = (arena.alloc_slice_copy(&parameters), arena.alloc_slice_copy(&lengths));
        Ok(Signature { result: result.unqualified(), parameters, lengths, variadic, prototyped: !written.is_empty() })
    }

    /// A parameter, or none for the `void` that may be the `only` one.
    fn parameter(&mut self, parameter: TypeName<'a>, only: bool) -> Checked<Option<&'a Local<'a>>> {
        let tags = self.tags.len();
        let base = self.plain_base(parameter.specifiers, Some(Storage::Register))?;
        if self.tags.len() > tags {
            let message =
                format_args!("`{}` is first declared in this parameter list, so it is unknown outside it", base.ty);
            self.warn(base.span, message).help("declare it above the function");
        }
        let word = parameter.declarator.name();
        let span = word.map_or(base.span, |word| word.span);
        let declared = self.derive(base.ty, parameter.declarator)?;
        let ty = match (declared.kind, declared.as_array()) {
            (Kind::Void, _) if only && word.is_none() => return Ok(None),
            (Kind::Void, _) => return self.fail(span, "a parameter cannot have the type `void`"),
            (Kind::Function(_), _) => self.build.pointer_to(declared),
            (_, Some((element, _))) => {
                let innermost = parameter.declarator.layers().filter_map(|layer| match layer {
                    Declarator::Array { qualifiers, .. } => Some(*qualifiers),
                    _ => None,
                });
                self.build.pointer_to(element).qualified(qualifiers(innermost.last().unwrap_or_default()))
            }
            _ => declared,
        };
        let local = Local { is_register: base.storage.is_some(), ..Local::new(word.map(|word| word.name), span, ty) };
        let local = &*self.build.arena.alloc(local);
        if let Some(word) = word {
            self.bind_new(word.name, span, Binding::Local(local, ty))?;
        }
        Ok(Some(local))
    }
}
