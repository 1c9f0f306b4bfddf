//! Positions in an object that is being initialised, and the values that it has been given so far.
//!
//! Guarantees: the parts are in order and do not overlap. A later value replaces whatever it overlaps.

use std::collections::BTreeMap;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::Node;
use crate::limits;
use crate::source::Span;
use crate::tree::{Build, ExprKind, Part};
use crate::types::{Bits, Length, Record, Type};

/// An object or a piece of one.
#[derive(Clone, Copy)]
pub struct Object<'a> {
    pub ty: Type<'a>,
    pub offset: u32,
    pub bits: Option<Bits>,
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
pub struct Cursor<'a> {
    pub parent: Object<'a>,
    pub index: usize,
}

impl<'a> Cursor<'a> {
    pub fn child(self) -> Option<Object<'a>> {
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

    pub fn advance(&mut self) {
        self.index = if self.union().is_some() { usize::MAX } else { self.index + 1 };
    }
}

pub struct Parts<'a> {
    build: Build<'a>,
    /// By first bit, each with its end.
    by_start: BTreeMap<u64, (u64, Part<'a>)>,
    /// The member that each union, known by its offset and type, holds so far.
    active: FxHashMap<(u32, *const Record<'a>), usize>,
}

impl<'a> Parts<'a> {
    pub fn new(build: Build<'a>) -> Self {
        Self { build, by_start: BTreeMap::new(), active: FxHashMap::default() }
    }

    pub fn finish(self) -> &'a [Part<'a>] {
        self.build.arena.alloc_slice_fill_iter(self.by_start.into_values().map(|(_, part)| part))
    }

    /// Forgets every part that overlaps `object`; but of a string, only the characters that do.
    pub fn clear(&mut self, object: Object) {
        let extent = object.extent();
        if extent.is_empty() || self.by_start.last_key_value().is_none_or(|(_, &(end, _))| end <= extent.start) {
            return;
        }
        while let Some((&start, &(_, part))) =
            self.by_start.range(..extent.end).next_back().filter(|(_, (end, _))| *end > extent.start)
        {
            self.by_start.remove(&start);
            if let ExprKind::Bytes(bytes) = part.value.kind {
                let within = |bit: u64| (bit.saturating_sub(start) as usize / 8).min(bytes.len());
                let (cut, resumed) = (within(extent.start), within(extent.end + 7));
                self.put_bytes(part.offset, &bytes[..cut], part.value.span);
                self.put_bytes(part.offset + resumed as u32, &bytes[resumed..], part.value.span);
            }
        }
    }

    pub fn put_bytes(&mut self, offset: u32, bytes: &'a [u8], span: Span) {
        let value = self.build.bytes(bytes, span);
        self.put(Object { ty: value.ty, offset, bits: None }, value);
    }

    pub fn put(&mut self, object: Object, value: Node<'a>) {
        self.clear(object);
        let extent = object.extent();
        if !extent.is_empty() {
            self.by_start.insert(extent.start, (extent.end, Part { offset: object.offset, bits: object.bits, value }));
        }
    }

    /// Notes that a value goes in at `cursor`. If that is another member of a union, the old one is forgotten.
    pub fn enter(&mut self, cursor: Cursor<'a>) {
        if let Some(union) = cursor.union()
            && self.active.insert((cursor.parent.offset, union), cursor.index).is_some_and(|old| old != cursor.index)
        {
            self.clear(cursor.parent);
        }
    }
}

/// The object that the next value goes into, after leaving those that are full.
pub fn next_child<'a>(path: &mut Vec<Cursor<'a>>) -> Option<Object<'a>> {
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
