//! Structs, unions and enums: their tags, members and enumerators.

use rustc_hash::FxHashMap;

use super::specifier::Base;
use super::{Binding, Checked, Checker};
use crate::diagnostic::Reported;
use crate::source::Span;
use crate::syntax::ast::{self, Declaration, Declared, Initializer, SpecifierKind, Specifiers, Word};
use crate::tree::Attributes;
use crate::types::{Integer, Kind, LayoutBuilder, Length, Qualifiers, Record, Type};
use crate::{limits, refusals};

#[derive(Clone, Copy)]
pub struct Tag<'a> {
    /// A record, or the integer type of an enum.
    ty: Type<'a>,
    span: Span,
    /// For an enum, whether its enumerators have been listed.
    listed: bool,
}

impl<'a> Checker<'a, '_> {
    /// The tag that `word` means: only one in this scope if it is being `declared`.
    fn find_tag(&mut self, word: Word<'a>, declared: bool, kind: Option<ast::RecordKind>) -> Checked<Option<Tag<'a>>> {
        match if declared { self.tags.get_here(word.name) } else { self.tags.get(word.name) } {
            Some(tag) if tag.ty.as_record().map(|record| record.kind) != kind => {
                let message = format_args!("the tag `{}` already names another kind of type", word.name);
                self.fail_with_note(word.span, message, tag.span, "it is declared here")
            }
            found => Ok(found),
        }
    }

    pub(super) fn record(
        &mut self,
        record: &'a ast::Record<'a>,
        trailing: Specifiers<'a>,
        alone: bool,
        span: Span,
    ) -> Checked<Type<'a>> {
        let span = record.tag.map_or(span, |tag| tag.span);
        let declared = alone || record.members.is_some();
        let known = record.tag.map(|tag| self.find_tag(tag, declared, Some(record.kind))).transpose()?.flatten();
        let mut ty = known.map(|tag| tag.ty).unwrap_or_else(|| {
            let arena = self.build.arena;
            let ty =
                Type::new(arena, Kind::Record(arena.alloc(Record::new(record.kind, record.tag.map(|tag| tag.name)))));
            if let Some(tag) = record.tag {
                self.tags.bind(tag.name, Tag { ty, span, listed: false });
            }
            ty
        });
        if let (Some(members), Some(defined)) = (record.members, ty.as_record()) {
            if let Some(earlier) = defined.defined.replace(Some(span)) {
                return self.fail_with_note(
                    span,
                    format_args!("`{ty}` is defined twice"),
                    earlier,
                    "the first definition is here",
                );
            }
            let attributes = self.attributes(Attributes::default(), record.attributes)?;
            let Attributes { alignment, may_alias, .. } = self.attributes(attributes, trailing)?;
            if may_alias {
                ty = ty.qualified(Qualifiers { may_alias, ..Qualifiers::NONE });
                record.tag.into_iter().for_each(|tag| self.tags.bind(tag.name, Tag { ty, span, listed: false }));
            }
            self.define_record(defined, members, alignment.max(1), span)?;
        }
        Ok(ty)
    }

    fn define_record(
        &mut self,
        record: &'a Record<'a>,
        members: &'a [Declaration<'a>],
        alignment: u32,
        span: Span,
    ) -> Checked<()> {
        let errors = self.session.reports.error_count();
        let mut layout = LayoutBuilder::new(record, self.session.options.endian, alignment);
        for &member in members {
            match member {
                Declaration::Assertion(assertion) => _ = self.assertion(assertion),
                Declaration::Empty(span) => _ = self.warn(span, "this declares no member"),
                Declaration::Names(specifiers, declared) => _ = self.members(&mut layout, specifiers, declared),
            }
        }
        let mut seen = FxHashMap::default();
        for (name, span) in layout.fields.iter().flat_map(|field| field.members()) {
            if let Some(earlier) = seen.insert(name, span) {
                let message = format_args!("`{record}` already has a member `{name}`");
                self.session.reports.error(span, message).note(earlier, "the earlier one is here");
            }
        }
        let may_be_flexible = |index| index > 0 && index + 1 == layout.fields.len() && !record.is_union();
        if let Some((_, field)) =
            layout.fields.iter().enumerate().find(|&(index, it)| !it.ty.is_complete() && !may_be_flexible(index))
        {
            self.session
                .reports
                .error(field.span, "an array without a length can only be the last of several members of a struct");
        }
        if layout.size() > limits::OBJECT_SIZE.most as u64 {
            return self.fail(span, limits::OBJECT_SIZE);
        }
        record.is_faulty.set(self.session.reports.error_count() > errors);
        if layout.size() == 0 && layout.fields.is_empty() && !record.is_faulty.get() {
            self.warn(span, format_args!("`{record}` has no members, which standard C does not allow; its size is 0"));
        }
        layout.finish(self.build.arena);
        Ok(())
    }

    fn members(
        &mut self,
        layout: &mut LayoutBuilder<'a>,
        specifiers: Specifiers<'a>,
        declared: &'a [Declared<'a>],
    ) -> Checked<()> {
        let base = self.plain_base(specifiers, None)?;
        if declared.is_empty() {
            if specifiers.iter().any(|it| matches!(it.kind, SpecifierKind::Record(ast::Record { tag: None, .. }))) {
                layout.add(None, base.span, base.ty, base.ty.alignment().max(base.attributes.alignment));
            } else {
                self.warn(base.span, "this declares no member");
            }
        }
        declared.iter().try_for_each(|declared| self.member(layout, base, declared))
    }

    fn member(&mut self, layout: &mut LayoutBuilder<'a>, base: Base<'a>, declared: &Declared<'a>) -> Checked<()> {
        let word = declared.declarator.name();
        let (name, span) = (word.map(|word| word.name), word.map_or(base.span, |word| word.span));
        let ty = self.derive(base.ty, declared.declarator)?;
        if ty.is_variably_modified() {
            return refusals::VARIABLE_MEMBER.report(&mut self.session.reports, span);
        }
        if !matches!(ty.kind, Kind::Array(_, Length::Unknown)) {
            self.require_complete(ty, span, "a member")?;
        }
        let alignment = self.attributes(base.attributes, declared.attributes)?.alignment;
        let Some(Initializer::Expr(width)) = declared.value else {
            layout.add(name, span, ty, ty.alignment().max(alignment));
            return Ok(());
        };
        let Some(integer) = ty.as_integer() else {
            return self.fail(span, format_args!("a bit-field must have an integer type, not `{ty}`"));
        };
        if alignment.max(ty.alignment()) > integer.size() {
            return self.fail(span, "a bit-field cannot be given an alignment");
        }
        let (least, most) = (i128::from(name.is_some()), i128::from(integer.width()));
        match self.integer_constant(width, "the width of a bit-field")? {
            bits if (least..=most).contains(&bits) => layout.add_bits(name, span, ty, bits as u8),
            bits => {
                return self
                    .fail(width.span, format_args!("this bit-field can be {least} to {most} bits wide, not {bits}"));
            }
        }
        Ok(())
    }

    /// Fails unless `subject` can be an object of type `ty`.
    pub(super) fn require_complete(
        &mut self,
        ty: Type<'a>,
        span: Span,
        subject: impl std::fmt::Display,
    ) -> Checked<()> {
        if ty.is_complete() {
            return Ok(());
        }
        let (problem, help) = match ty.kind {
            Kind::Record(record) if record.defined.get().is_some() => {
                ("which is still being defined", "use a pointer to it")
            }
            Kind::Record(_) => ("which is not defined here", "check its spelling, and that its definition comes first"),
            Kind::Array(..) => ("whose length is not known", "give the array a length"),
            Kind::Function(_) => ("which is a function", "use a pointer to it"),
            _ => ("which has no values", "use another type, or a pointer"),
        };
        self.session.reports.error(span, format_args!("{subject} cannot have the type `{ty}`, {problem}")).help(help);
        Err(Reported)
    }

    pub(super) fn enumeration(&mut self, enumeration: &'a ast::Enum<'a>, span: Span) -> Checked<Type<'a>> {
        let span = enumeration.tag.map_or(span, |tag| tag.span);
        let listed = enumeration.enumerators.is_some();
        let known = enumeration.tag.map(|tag| self.find_tag(tag, listed, None)).transpose()?.flatten();
        let ty = match (known, enumeration.enumerators) {
            (Some(tag), None) => return Ok(tag.ty),
            (Some(tag), Some(_)) if tag.listed => {
                return self.fail_with_note(
                    span,
                    "this enum is defined twice",
                    tag.span,
                    "the first definition is here",
                );
            }
            (_, Some(enumerators)) => self.enumerators(enumerators, span)?,
            (None, None) => {
                self.warn(span, "this enum is not defined yet, which standard C does not allow");
                Type::UNSIGNED
            }
        };
        if let Some(tag) = known.filter(|tag| !tag.ty.is_compatible(ty)) {
            return self.fail_with_note(
                span,
                "an enum with these values must be defined before it is used",
                tag.span,
                "it is used here",
            );
        }
        if let Some(tag) = enumeration.tag {
            self.tags.bind(tag.name, Tag { ty, span, listed });
        }
        Ok(ty)
    }

    /// Declares the constants, and gives the type that GCC would hold them in.
    fn enumerators(&mut self, enumerators: &'a [ast::Enumerator<'a>], span: Span) -> Checked<Type<'a>> {
        use Integer::{Int, LongLong, UInt, ULongLong};
        let (mut value, mut least, mut most) = (-1, 0, 0);
        for &(word, given) in enumerators {
            value = given
                .and_then(|expr| self.integer_constant(expr, "the value of an enumerator").ok())
                .unwrap_or(value + 1);
            (least, most) = (least.min(value), most.max(value));
            let ty = [Int, UInt, LongLong].into_iter().find(|ty| ty.holds(value)).unwrap_or(ULongLong);
            _ = self.bind_new(
                word.name,
                word.span,
                Binding::Enumerator(self.build.integer(value, Type::integer(ty), word.span)),
            );
        }
        match [UInt, Int, ULongLong, LongLong].into_iter().find(|ty| ty.holds(least) && ty.holds(most)) {
            Some(ty) => Ok(Type::integer(ty)),
            None => self.fail(span, "no integer type holds all the values of this enum"),
        }
    }
}
