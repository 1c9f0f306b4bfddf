//! Structs and unions, laid out as GCC lays them out for o32.

use std::cell::{Cell, OnceCell};

use nova_ir::Endian;

use super::{Qualifiers, Type};
use crate::name::Name;
use crate::source::Span;
use crate::syntax::ast::RecordKind;

pub struct Record<'a> {
    pub kind: RecordKind,
    pub tag: Option<Name<'a>>,
    /// What messages call it if it has no tag.
    pub typedef_name: Cell<Option<Name<'a>>>,
    /// Where its body starts, once that has been reached.
    pub defined: Cell<Option<Span>>,
    /// Whether an error may have cost it a member.
    pub is_faulty: Cell<bool>,
    layout: OnceCell<Layout<'a>>,
}

pub struct Layout<'a> {
    pub size: u32,
    pub alignment: u32,
    /// Unnamed bit-fields are only padding, and are not here; so a field without a name is an anonymous record.
    pub fields: &'a [Field<'a>],
    /// Each member's name with the index of its field, sorted by name.
    by_name: &'a [(Name<'a>, usize)],
    pub(super) member_qualifiers: Qualifiers,
}

#[derive(Clone, Copy)]
pub struct Field<'a> {
    pub name: Option<Name<'a>>,
    pub span: Span,
    pub ty: Type<'a>,
    /// For a bit-field, the offset of the aligned unit of its type that holds it.
    pub offset: u32,
    pub bits: Option<Bits>,
}

#[derive(Clone, Copy)]
pub struct Bits {
    pub width: u8,
    /// The bits of the unit that are declared before it.
    pub preceding: u8,
    /// The bits of the unit that are less significant.
    pub shift: u8,
}

impl Bits {
    /// Its bits within the unit.
    pub fn mask(self) -> u64 {
        u64::MAX >> (64 - self.width) << self.shift
    }
}

impl<'a> Record<'a> {
    pub fn new(kind: RecordKind, tag: Option<Name<'a>>) -> Self {
        Self {
            kind,
            tag,
            typedef_name: Cell::new(None),
            defined: Cell::new(None),
            is_faulty: Cell::new(false),
            layout: OnceCell::new(),
        }
    }

    pub fn layout(&self) -> Option<&Layout<'a>> {
        self.layout.get()
    }

    pub fn is_union(&self) -> bool {
        self.kind == RecordKind::Union
    }

    pub fn fields(&self) -> &'a [Field<'a>] {
        self.layout().map_or(&[], |layout| layout.fields)
    }

    /// The index of the field that is called `name`, or of the anonymous record that holds one.
    pub fn position(&self, name: Name<'a>) -> Option<usize> {
        let by_name = self.layout()?.by_name;
        by_name.binary_search_by_key(&name.index(), |(name, _)| name.index()).ok().map(|at| by_name[at].1)
    }

    /// The named members, those of anonymous records included.
    pub fn members(&self) -> Vec<(Name<'a>, Span)> {
        self.fields().iter().flat_map(Field::members).collect()
    }
}

impl<'a> Field<'a> {
    pub fn members(&self) -> Vec<(Name<'a>, Span)> {
        match (self.name, self.ty.as_record()) {
            (Some(name), _) => vec![(name, self.span)],
            (None, record) => record.map(Record::members).unwrap_or_default(),
        }
    }
}

pub struct LayoutBuilder<'a> {
    record: &'a Record<'a>,
    endian: Endian,
    pub fields: Vec<Field<'a>>,
    /// The end of the last field, or in a union of the longest.
    end_in_bits: u64,
    alignment: u32,
}

impl<'a> LayoutBuilder<'a> {
    pub fn new(record: &'a Record<'a>, endian: Endian, alignment: u32) -> Self {
        Self { record, endian, fields: Vec::new(), end_in_bits: 0, alignment }
    }

    fn next_bit(&self) -> u64 {
        if self.record.is_union() { 0 } else { self.end_in_bits }
    }

    pub fn add(&mut self, name: Option<Name<'a>>, span: Span, ty: Type<'a>, alignment: u32) {
        let offset = self.next_bit().div_ceil(8).next_multiple_of(alignment.into());
        self.end_in_bits = self.end_in_bits.max((offset + u64::from(ty.size().unwrap_or(0))) * 8);
        self.alignment = self.alignment.max(alignment);
        self.fields.push(Field { name, span, ty, offset: offset as u32, bits: None });
    }

    /// A bit-field takes the next bits, unless it would then straddle two units of its type.
    pub fn add_bits(&mut self, name: Option<Name<'a>>, span: Span, ty: Type<'a>, width: u8) {
        let unit = u64::from(ty.size().unwrap_or(1)) * 8;
        let mut start = self.next_bit();
        if width == 0 || start % unit + u64::from(width) > unit {
            start = start.next_multiple_of(unit);
        }
        self.end_in_bits = self.end_in_bits.max(start + u64::from(width));
        if name.is_some() {
            let preceding = (start % unit) as u8;
            let shift = if self.endian == Endian::Little { preceding } else { unit as u8 - preceding - width };
            let offset = ((start - start % unit) / 8) as u32;
            self.alignment = self.alignment.max(ty.alignment());
            self.fields.push(Field { name, span, ty, offset, bits: Some(Bits { width, preceding, shift }) });
        }
    }

    pub fn size(&self) -> u64 {
        self.end_in_bits.div_ceil(8).next_multiple_of(self.alignment.into())
    }

    /// Completes the record.
    pub fn finish(self, arena: &'a bumpalo::Bump) {
        let member_qualifiers =
            self.fields.iter().map(|field| field.ty.deep_qualifiers()).fold(Qualifiers::NONE, Qualifiers::union);
        let (size, fields) = (self.size() as u32, &*arena.alloc_slice_copy(&self.fields));
        let names =
            |(index, field): (usize, &Field<'a>)| field.members().into_iter().map(move |(name, _)| (name, index));
        let by_name = arena.alloc_slice_copy(&fields.iter().enumerate().flat_map(names).collect::<Vec<_>>());
        by_name.sort_by_key(|(name, _)| name.index());
        self.record.layout.get_or_init(|| Layout {
            size,
            alignment: self.alignment,
            fields,
            by_name,
            member_qualifiers,
        });
    }
}
