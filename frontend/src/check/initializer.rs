//! Initialisers: braces, designators and elided braces, resolved to a flat list of parts.
//!
//! A list is walked with a path of cursors, from the braced object down to the one that the next value goes into.

use std::collections::BTreeMap;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::convert::Purpose;
use super::{Checked, Checker, Node};
use crate::source::Span;
use crate::syntax::ast::{self, Designator, Entry, Initializer};
use crate::tree::{Definition, Expr, ExprKind, Linkage, Part};
use crate::types::{Bits, Length, Qualifiers, Record, Type};
use crate::{limits, refusals};

/// An object or a piece of one.
#[derive(Clone, Copy)]
struct Object<'a> {
    ty: Type<'a>,
    offset: u32,
    bits: Option<Bits>,
}

impl Object<'_> {
    /// The bits that it takes, numbered in order of declaration.
    fn extent(self) -> Range<u64> {
        let start = u64::from(self.offset) * 8 + self.bits.map_or(0, |bits| bits.preceding.into());
        start..start + self.bits.map_or(u64::from(self.ty.size().unwrap_or(0)) * 8, |bits| bits.width.into())
    }
}

/// A position in an array, struct or union.
#[derive(Clone, Copy)]
struct Cursor<'a> {
    parent: Object<'a>,
    index: usize,
}

impl<'a> Cursor<'a> {
    fn child(self) -> Option<Object<'a>> {
        let Object { ty, offset, .. } = self.parent;
        if let Some((element, length)) = ty.as_array() {
            let size = element.size()?;
            let length = if let Length::Fixed(length) = length {
                length as usize
            } else {
                limits::OBJECT_SIZE.most / size.max(1) as usize
            };
            return (self.index < length).then(|| Object {
                ty: element,
                offset: offset + self.index as u32 * size,
                bits: None,
            });
        }
        let field = ty.as_record()?.fields().get(self.index).filter(|field| field.ty.is_complete())?;
        Some(Object { ty: field.ty, offset: offset + field.offset, bits: field.bits })
    }

    fn union(self) -> Option<&'a Record<'a>> {
        self.parent.ty.as_record().filter(|record| record.is_union())
    }

    fn advance(&mut self) {
        self.index = if self.union().is_some() { usize::MAX } else { self.index + 1 };
    }
}

#[derive(Default)]
struct Parts<'a> {
    /// By first bit, each with its end.
    by_start: BTreeMap<u64, (u64, Part<'a>)>,
    /// The member that each union, known by its offset and type, holds so far.
    active: FxHashMap<(u32, *const Record<'a>), usize>,
}

impl<'a> Parts<'a> {
    /// Forgets every part that overlaps `object`.
    fn clear(&mut self, object: Object) {
        let extent = object.extent();
        if self.by_start.last_key_value().is_none_or(|(_, &(end, _))| end <= extent.start) {
            return;
        }
        while let Some((&start, _)) =
            self.by_start.range(..extent.end).next_back().filter(|(_, (end, _))| *end > extent.start)
        {
            self.by_start.remove(&start);
        }
    }

    fn put(&mut self, object: Object, value: Node<'a>) {
        self.clear(object);
        let extent = object.extent();
        if !extent.is_empty() {
            self.by_start.insert(extent.start, (extent.end, Part { offset: object.offset, bits: object.bits, value }));
        }
    }

    /// Notes that a value goes in at `cursor`. If that is another member of a union, the old one is forgotten.
    fn enter(&mut self, cursor: Cursor<'a>) {
        if let Some(union) = cursor.union()
            && self.active.insert((cursor.parent.offset, union), cursor.index).is_some_and(|old| old != cursor.index)
        {
            self.clear(cursor.parent);
        }
    }
}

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
        // Several narrow values in each word are cheaper to copy too.
        let is_worth_copying = parts.len() > FEW || ty.is_array() && parts.len() > size as usize / 4 + 3;
        if !is_worth_copying
            || size as usize > parts.len() * FEW
            || !parts.iter().all(|part| is_constant(part.value, part.bits))
        {
            return Ok((ty, parts));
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

    fn initializer(&mut self, ty: Type<'a>, initializer: Initializer<'a>) -> Initialized<'a> {
        let span = initializer.span();
        if ty.has_variable_size() {
            return self.fail_with_help(
                span,
                "a variable-length array cannot have an initialiser",
                "fill it with a loop or `memset`",
            );
        }
        let (mut parts, object) = (Parts::default(), Object { ty, offset: 0, bits: None });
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
        Ok((ty, self.build.arena.alloc_slice_fill_iter(parts.by_start.into_values().map(|(_, part)| part))))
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
            let characters = (0..).map_while(|index| Cursor { parent: object, index }.child());
            for (character, &byte) in characters.zip(bytes.iter().chain(&[0])) {
                parts
                    .put(character, self.build.convert(self.build.integer(byte.into(), Type::INT, span), character.ty));
            }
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

/// The object that the next value goes into, after leaving those that are full.
fn next_child<'a>(path: &mut Vec<Cursor<'a>>) -> Option<Object<'a>> {
    loop {
        match path.last()?.child() {
            None if path.len() > 1 => {
                path.pop();
                path.last_mut()?.advance();
            }
            child => return child,
        }
    }
}

/// Whether static storage can hold `value` from the start. An address needs a whole word.
fn is_constant(value: Node, bits: Option<Bits>) -> bool {
    value.constant().is_some_and(|constant| constant.base.is_none() || bits.is_none())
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
