//! The words before a declarator: the base type, the storage class and the attributes.

use smallvec::SmallVec;

use super::{Binding, Checked, Checker};
use crate::diagnostic::Reported;
use crate::limits;
use crate::source::Span;
use crate::syntax::ast::{self, BasicType, Flag, Qualifier, Specifier, SpecifierKind, Specifiers, Storage};
use crate::tree::Attributes;
use crate::types::{Integer, Qualifiers, Type};

#[derive(Clone, Copy)]
pub struct Base<'a> {
    pub ty: Type<'a>,
    pub storage: Option<Storage>,
    pub attributes: Attributes,
    pub span: Span,
}

impl<'a> Checker<'a, '_> {
    /// `alone` says that no declarator follows, as in `struct S;`.
    pub(super) fn base(&mut self, specifiers: Specifiers<'a>, alone: bool) -> Checked<Base<'a>> {
        let span = specifiers[0].span.to(specifiers[specifiers.len() - 1].span);
        let (mut named, mut storage) = (None, None);
        let mut words = SmallVec::<[BasicType; 8]>::new();
        for (index, specifier) in specifiers.iter().enumerate() {
            match specifier.kind {
                SpecifierKind::Basic(word) => words.push(word),
                SpecifierKind::Storage(class) if storage.replace(class).is_some() => {
                    return self.fail(
                        specifier.span,
                        "a declaration can have only one of `typedef`, `extern`, `static`, `auto` and `register`",
                    );
                }
                SpecifierKind::Typedef(name) => match self.scopes.get(name) {
                    Some(Binding::Typedef(ty, _)) => named = Some(ty),
                    Some(Binding::Poisoned) => return Err(Reported),
                    _ => return self.fail(specifier.span, format_args!("`{name}` is not the name of a type here")),
                },
                SpecifierKind::Record(record) => {
                    // An attribute straight after the closing brace belongs to the type.
                    let after = &specifiers[index + 1..];
                    let is_attribute =
                        |it: &&Specifier| matches!(it.kind, SpecifierKind::Aligned(_) | SpecifierKind::Flag(_));
                    let trailing = &after[..after.iter().take_while(is_attribute).count()];
                    named =
                        Some(self.nested(specifier.span, |this| this.record(record, trailing, alone, specifier.span))?);
                }
                SpecifierKind::Enum(enumeration) => named = Some(self.enumeration(enumeration, specifier.span)?),
                _ => {}
            }
        }
        let Some(ty) = named.or_else(|| basic_type(&mut words)) else {
            return self.fail(span, "these words do not make a type");
        };
        let attributes = self.attributes(Attributes::default(), specifiers)?;
        let ty = ty.qualified(Qualifiers { may_alias: attributes.may_alias, ..qualifiers(specifiers) });
        Ok(Base { ty, storage, attributes, span })
    }

    /// The base of a cast, a member or a parameter, which can have no storage class but the one `allowed`.
    pub(super) fn plain_base(&mut self, specifiers: Specifiers<'a>, allowed: Option<Storage>) -> Checked<Base<'a>> {
        let base = self.base(specifiers, false)?;
        if base.storage.is_some() && base.storage != allowed {
            return self.fail(base.span, "a storage class, such as `static` or `typedef`, is not allowed here");
        }
        Ok(base)
    }

    /// `known`, with the attributes among `specifiers` added.
    pub(super) fn attributes(&mut self, mut known: Attributes, specifiers: Specifiers<'a>) -> Checked<Attributes> {
        /// What a bare `aligned` asks for.
        const LARGEST_NATURAL: u32 = 8;
        for specifier in specifiers {
            match specifier.kind {
                SpecifierKind::Flag(Flag::Inline) => known.inline = true,
                SpecifierKind::Flag(Flag::Noinline) => known.noinline = true,
                SpecifierKind::Flag(Flag::Noreturn) => known.noreturn = true,
                SpecifierKind::Flag(Flag::MayAlias) => known.may_alias = true,
                SpecifierKind::Aligned(None) => known.alignment = known.alignment.max(LARGEST_NATURAL),
                SpecifierKind::Aligned(Some(expr)) | SpecifierKind::Alignas(expr) => {
                    known.alignment = known.alignment.max(self.alignment(expr)?);
                }
                _ => {}
            }
        }
        Ok(known)
    }

    fn alignment(&mut self, expr: &'a ast::Expr<'a>) -> Checked<u32> {
        match self.integer_constant(expr, "an alignment")? {
            value if value.count_ones() > 1 => {
                self.fail(expr.span, format_args!("an alignment must be a power of two, not {value}"))
            }
            value if value > limits::ALIGNMENT.most as i128 => self.fail(expr.span, limits::ALIGNMENT),
            value => Ok(value as u32),
        }
    }
}

pub fn qualifiers(specifiers: Specifiers) -> Qualifiers {
    let has =
        |wanted| specifiers.iter().any(|it| matches!(it.kind, SpecifierKind::Qualifier(found) if found == wanted));
    Qualifiers { constant: has(Qualifier::Const), volatile: has(Qualifier::Volatile), may_alias: false }
}

fn basic_type<'a>(words: &mut [BasicType]) -> Option<Type<'a>> {
    use BasicType::*;
    words.sort_unstable();
    let (sign, rest) = match *words {
        [Void] => return Some(Type::VOID),
        [Bool] => return Some(Type::BOOL),
        [Char] => return Some(Type::CHAR),
        [Float] => return Some(Type::FLOAT),
        [Double] => return Some(Type::DOUBLE),
        [Long, Double] => return Some(Type::LONG_DOUBLE),
        [VaList] => return Some(Type::CHAR_POINTER),
        [sign @ (Signed | Unsigned), ref rest @ ..] => (sign, rest),
        ref rest => (Signed, rest),
    };
    let signed = match rest {
        [Char] => Integer::SChar,
        [Short] | [Short, Int] => Integer::Short,
        [] | [Int] => Integer::Int,
        [Long] | [Long, Int] => Integer::Long,
        [Long, Long] | [Long, Long, Int] => Integer::LongLong,
        _ => return None,
    };
    Some(Type::integer(if sign == Unsigned { signed.unsigned() } else { signed }))
}
