//! Initialisers: braces, designators and elided braces, resolved to a flat list of parts.
//!
//! A list is walked with a path of cursors, from the braced object down to the one that the next value goes into.
//!
//! Guarantees: each part has the type of what it initialises, and in static storage it is a constant.

use super::convert::Purpose;
use super::parts::{Cursor, Object, Parts, next_child};
use super::{Checked, Checker, Node};
use crate::refusals;
use crate::source::Span;
use crate::syntax::ast::{self, Designator, Entry, Initializer};
use crate::tree::{Definition, Expr, ExprKind, Linkage, Part};
use crate::types::{Bits, Length, Qualifiers, Type};

/// The completed type, and the initial value.
type Initialized<'a> = Checked<(Type<'a>, &'a [Part<'a>])>;

impl<'a> Checker<'a, '_> {
    pub(super) fn static_initializer(&mut self, ty: Type<'a>, initializer: Initializer<'a>) -> Initialized<'a> {
        let outer = std::mem::replace(&mut self.in_static_initializer, true);
        let result = self.initializer(ty, initializer);
        self.in_static_initializer = outer;
        result
    }

    pub(super) fn automatic_initializer(&mut self, ty: Type<'a>, initializer: Initializer<'a>) -> Initialized<'a> {
        /// Up to this many stores are no worse than a copy.
        const FEW: usize = 16;
        let (ty, parts) = self.initializer(ty, initializer)?;
        let size = parts.iter().map(|part| part.offset + part.value.ty.size().unwrap_or(0)).max().unwrap_or(0);
        let values: usize = parts.iter().map(|part| part.value.as_bytes().map_or(1, <[u8]>::len)).sum();
        // Several narrow values in each word are cheaper to copy too.
        let is_worth_copying = values > FEW || ty.is_array() && values > size as usize / 4 + 3;
        if !is_worth_copying
            || size as usize > values * FEW
            || !parts.iter().all(|part| is_constant(part.value, part.bits))
        {
            return Ok((ty, self.spelled_out(parts)));
        }
        // A long table of constants is copied from a static image.
        let (span, read_only) = (initializer.span(), Qualifiers { constant: true, ..Qualifiers::NONE });
        let length = Length::Fixed(size.next_multiple_of(ty.variable_alignment()).min(ty.size().unwrap_or(0)));
        let image_type =
            self.array_of(Type::CHAR.qualified(read_only), length, span)?.aligned_to(ty.variable_alignment());
        let image = self.anonymous("initial", image_type, Definition::Data(parts), span);
        let value = self.build.node(ExprKind::Load(self.global(image, span)), image_type, span);
        Ok((ty, self.build.arena.alloc([Part { offset: 0, bits: None, value }])))
    }

    /// `parts`, with one for each character of a string.
    fn spelled_out(&self, parts: &'a [Part<'a>]) -> &'a [Part<'a>] {
        if parts.iter().all(|part| part.value.as_bytes().is_none()) {
            return parts;
        }
        let mut scalars = Vec::new();
        for &part in parts {
            let character = |(offset, &byte): (u32, &u8)| {
                let value = self.build.integer(byte.cast_signed().into(), Type::CHAR, part.value.span);
                Part { offset, bits: None, value }
            };
            match part.value.as_bytes() {
                Some(bytes) => scalars.extend((part.offset..).zip(bytes).map(character)),
                None => scalars.push(part),
            }
        }
        self.build.arena.alloc_slice_copy(&scalars)
    }

    fn initializer(&mut self, ty: Type<'a>, initializer: Initializer<'a>) -> Initialized<'a> {
        let span = initializer.span();
        if ty.has_variable_size() {
            return self.fail_with_help(
                span,
                "a variable-length array cannot have an initialiser",
                "fill it with a loop or `memset`",
            );
        }
        let (mut parts, object) = (Parts::new(self.build), Object { ty, offset: 0, bits: None });
        let length = match initializer {
            Initializer::List(list) => self.list(&mut parts, object, list)?,
            Initializer::Expr(expr) => {
                let value = self.expr(expr)?;
                self.single(&mut parts, object, value)?
            }
        };
        let ty = match ty.as_array() {
            Some((element, Length::Unknown)) => self.array_of(element, Length::Fixed(length as u32), span)?,
            _ => ty,
        };
        Ok((ty, parts.finish()))
    }

    /// Initialises `object` from a braced list, and gives the number of elements that it reaches.
    fn list(&mut self, parts: &mut Parts<'a>, object: Object<'a>, list: &'a ast::List<'a>) -> Checked<usize> {
        parts.clear(object);
        match list.entries {
            [] => _ = self.warn(list.span, "before C23, an initialiser needs at least one value").help("write `{0}`"),
            [Entry { designators: [], value: first }, rest @ ..]
                if object.ty.is_scalar() || is_braced_string(object.ty, *first) =>
            {
                if let Some(extra) = rest.first() {
                    self.excess(object.ty, extra.value.span());
                }
                return match *first {
                    Initializer::List(inner) => self.nested(inner.span, |this| this.list(parts, object, inner)),
                    Initializer::Expr(expr) => self.expr(expr).and_then(|value| self.single(parts, object, value)),
                };
            }
            _ => {}
        }
        let (mut path, mut length) = (vec![Cursor { parent: object, index: 0 }], 0);
        for entry in list.entries {
            self.designate(&mut path, entry.designators)?;
            let Some(child) = next_child(&mut path) else {
                let last = object.ty.as_record().and_then(|record| record.fields().last());
                if last.is_some_and(|field| !field.ty.is_complete()) {
                    return refusals::FLEXIBLE_VALUES.report(&mut self.session.reports, entry.value.span());
                }
                self.excess(object.ty, entry.value.span());
                continue;
            };
            path.iter().for_each(|&cursor| parts.enter(cursor));
            match entry.value {
                Initializer::List(inner) => _ = self.nested(inner.span, |this| this.list(parts, child, inner))?,
                Initializer::Expr(expr) => self.unbraced(parts, &mut path, child, expr)?,
            }
            length = length.max(path[0].index + 1);
            path.last_mut().expect("the path starts at the braced object").advance();
        }
        Ok(length)
    }

    fn excess(&mut self, ty: Type, span: Span) {
        self.warn(span, format_args!("`{ty}` has no room for this value, so it is left out"));
    }

    /// Descends from `object` to the first piece of it that can take `expr`.
    fn unbraced(
        &mut self,
        parts: &mut Parts<'a>,
        path: &mut Vec<Cursor<'a>>,
        mut object: Object<'a>,
        expr: &'a ast::Expr<'a>,
    ) -> Checked<()> {
        let value = self.expr(expr)?;
        let takes =
            |ty: Type<'a>| ty.is_record() && ty.is_compatible_unqualified(value.ty) || string_for(ty, value).is_some();
        while !takes(object.ty) {
            let cursor = Cursor { parent: object, index: 0 };
            let Some(child) = cursor.child() else { break };
            parts.enter(cursor);
            path.push(cursor);
            object = child;
        }
        self.single(parts, object, value).map(drop)
    }

    fn designate(&mut self, path: &mut Vec<Cursor<'a>>, designators: &'a [Designator<'a>]) -> Checked<()> {
        if designators.is_empty() {
            return Ok(());
        }
        let mut parent = path[0].parent;
        path.clear();
        for &designator in designators {
            let (mut arrived, ty) = (false, parent.ty);
            while !arrived {
                let (index, span);
                (index, span, arrived) = match designator {
                    Designator::Member(word) => {
                        let (record, index) = self.find_member(parent.ty, word)?;
                        (index, word.span, record.fields()[index].name.is_some())
                    }
                    Designator::Index(expr) if ty.is_array() => (
                        self.integer_constant(expr, "an index in an initialiser")?.try_into().unwrap_or(usize::MAX),
                        expr.span,
                        true,
                    ),
                    Designator::Index(expr) => return self.fail(expr.span, format_args!("`{ty}` is not an array")),
                };
                let Some(child) = path.push_mut(Cursor { parent, index }).child() else {
                    return self.fail(span, format_args!("this is outside what an initialiser of `{ty}` can set"));
                };
                parent = child;
            }
        }
        Ok(())
    }

    /// Initialises `object` from one expression, and gives the length of a string.
    fn single(&mut self, parts: &mut Parts<'a>, object: Object<'a>, value: Node<'a>) -> Checked<usize> {
        let (ty, span) = (object.ty, value.span);
        if let Some(bytes) = string_for(ty, value) {
            parts.clear(object);
            let kept = ty.size().map_or(usize::MAX, |size| size as usize).min(bytes.len() + 1);
            parts.put_bytes(object.offset, self.build.arena.alloc_slice_copy(&[bytes, &[0]].concat()[..kept]), span);
            if ty.size().is_some_and(|size| bytes.len() > size as usize) {
                self.warn(span, format_args!("this string of {} bytes is cut short to fit `{ty}`", bytes.len()));
            }
            return Ok(bytes.len() + 1);
        }
        if ty.is_array() {
            return self.fail_with_help(
                span,
                format_args!("`{ty}` cannot be initialised from `{}`", value.ty),
                "list its elements in `{ }`",
            );
        }
        if ty.size() == Some(0) {
            return refusals::EMPTY_VALUE.report(&mut self.session.reports, span);
        }
        let value = self.read(value)?;
        let value = self.assigned(value, ty, Purpose::Initializer)?;

        if !self.in_static_initializer || is_constant(value, object.bits) {
            parts.put(object, value);
            return Ok(0);
        }
        let Some(contents) = fixed_contents(value).filter(|_| object.bits.is_none()) else {
            return self.fail_with_help(
                span,
                "the initialiser of a global or `static` variable must be a constant",
                "assign it inside a function",
            );
        };
        parts.clear(object);
        for part in contents {
            parts.put(Object { ty: part.value.ty, offset: object.offset + part.offset, bits: part.bits }, part.value);
        }
        Ok(0)
    }
}

/// Whether static storage can hold `value` from the start. An address needs a whole word.
fn is_constant(value: Node, bits: Option<Bits>) -> bool {
    value.as_bytes().is_some() || value.constant().is_some_and(|constant| constant.base.is_none() || bits.is_none())
}

fn is_character_array(ty: Type) -> bool {
    ty.as_array().is_some_and(|(element, _)| element.is_character())
}

fn is_braced_string(ty: Type, first: Initializer) -> bool {
    is_character_array(ty) && matches!(first, Initializer::Expr(ast::Expr { kind: ast::ExprKind::Strings(_), .. }))
}

fn string_for<'a>(ty: Type, value: Node<'a>) -> Option<&'a [u8]> {
    value.as_string().filter(|_| value.is_place() && is_character_array(ty))
}

/// As for GCC, a compound literal or a whole `const` variable counts as a constant.
fn fixed_contents<'a>(value: Node<'a>) -> Option<&'a [Part<'a>]> {
    let ExprKind::Load(&Expr { kind: ExprKind::Global(global), .. }) = value.kind else { return None };
    match global.definition.get()? {
        (Definition::Data(parts), _) if global.linkage == Linkage::Anonymous => Some(parts),
        _ => global.fixed_contents(),
    }
    .filter(|_| global.ty.get().size() == value.ty.size())
}
