//! Whether two accesses, or an access and a call, may touch the same memory.
//!
//! Addresses decide first: the same base with offsets apart, different objects, or an object whose address no unknown
//! pointer can hold. C's types decide only when the addresses say nothing.

use nova_ir::{Access, AliasTag, Block, Function, Module, Op, Param, Value};

use super::effects::{Classes, Effects, Touch};
use super::origins::{Origin, Origins};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Base {
    /// The start of the place's object.
    Object,
    Pointer(Value),
    /// Not known, so that the offset means nothing.
    Anywhere,
}

/// A run of bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    pub base: Base,
    pub offset: i32,
    pub size: u32,
    /// A slot, a symbol or unknown.
    pub object: Origin,
    /// Whether an unknown pointer may reach it.
    pub shared: bool,
    pub tag: AliasTag,
}

impl Place {
    fn has_base_of(&self, other: &Place) -> bool {
        match self.base {
            Base::Object => other.base == Base::Object && self.object == other.object,
            Base::Pointer(_) => self.base == other.base,
            Base::Anywhere => false,
        }
    }

    pub fn is_same(&self, other: &Place) -> bool {
        self.offset == other.offset && self.size == other.size && self.has_base_of(other)
    }

    pub fn may_overlap(&self, other: &Place) -> bool {
        if self.has_base_of(other) {
            let distance = other.offset.wrapping_sub(self.offset);
            return (distance as u32) < self.size || (distance.wrapping_neg() as u32) < other.size;
        }
        let apart = match self.object.is_object() && other.object.is_object() {
            true => self.object != other.object,
            false => !self.shared || !other.shared,
        };
        !apart && self.tag.may_alias(other.tag)
    }

    /// Somewhere in the same object.
    pub fn blurred(self) -> Place {
        Place { base: Base::Anywhere, offset: 0, size: 0, ..self }
    }

    /// Whether the bytes certainly exist, so that reading them cannot fault.
    pub fn is_valid(&self, func: &Function, module: &Module) -> bool {
        let size = match (self.base, self.object) {
            (Base::Object, Origin::Slot(slot)) => func.slots[slot].size,
            (Base::Object, Origin::Symbol(symbol)) => module.data[symbol].as_ref().map_or(0, |data| data.size),
            _ => 0,
        };
        u32::try_from(self.offset).is_ok_and(|start| start + self.size <= size && start.is_multiple_of(self.size))
    }
}

pub struct Aliases<'a> {
    pub origins: Origins,
    pub effects: &'a Effects,
}

impl<'a> Aliases<'a> {
    pub fn new(func: &Function, order: &[Block], effects: &'a Effects) -> Self {
        let captures = |call, index| effects.of_call(func, call).captures(index);
        Aliases { origins: Origins::new(func, order, captures), effects }
    }

    pub fn place(&self, func: &Function, address: Value, access: Access) -> Place {
        let place = self.span(func, address, access.width.bytes());
        Place { offset: place.offset.wrapping_add(access.offset), tag: access.tag, ..place }
    }

    /// That many bytes of any type.
    pub fn span(&self, func: &Function, address: Value, size: u32) -> Place {
        let address = func.resolve(address);
        let mut object = self.origins.of(func, address);
        let shared = match object {
            Origin::Slot(_) => self.origins.escaped.contains(object),
            Origin::Symbol(symbol) => self.effects.is_exposed(symbol) || self.origins.escaped.contains(object),
            Origin::Params(_) | Origin::Unknown => true,
        };
        let (base, offset) = match func[address].op {
            Op::SlotAddress(_, offset) | Op::SymbolAddress(_, offset) => (Base::Object, offset),
            _ => (Base::Pointer(address), 0),
        };
        if !object.is_object() || (shared && base != Base::Object && self.origins.doubtful.contains(object)) {
            object = Origin::Unknown;
        }
        Place { base, offset, size, object, shared, tag: AliasTag::ANY }
    }

    /// Whether nothing can ever write there.
    pub fn is_read_only(&self, module: &Module, place: &Place) -> bool {
        matches!(place.object, Origin::Symbol(symbol) if self.effects.is_read_only(module, symbol))
    }

    /// The place that an instruction other than a call reads, or that it writes.
    pub fn touched_by(&self, func: &Function, inst: Value, touch: Touch) -> Option<Place> {
        match (func[inst].op, touch) {
            (Op::Load(address, access), Touch::Read) | (Op::Store([address, _], access), Touch::Write) => {
                Some(self.place(func, address, access))
            }
            (Op::Copy([_, address], extent), Touch::Read)
            | (Op::Copy([address, _], extent) | Op::Fill(address, _, extent), Touch::Write) => {
                Some(self.span(func, address, extent.size))
            }
            (Op::Syscall(_), _) | (Op::StackRestore(_), Touch::Write) => {
                let (base, object) = (Base::Anywhere, Origin::Unknown);
                Some(Place { base, offset: 0, size: 0, object, shared: true, tag: AliasTag::ANY })
            }
            _ => None,
        }
    }

    pub fn may_touch(&self, func: &Function, inst: Value, touch: Touch, place: &Place) -> bool {
        let Op::Call(call) = func[inst].op else {
            return self.touched_by(func, inst, touch).is_some_and(|touched| touched.may_overlap(place));
        };
        let footprint = self.effects.of_call(func, call).footprint(touch);
        let classes = Classes::of(place.tag.class);
        let by_name = match place.object {
            Origin::Symbol(symbol) => footprint.names(symbol),
            Origin::Slot(_) => false,
            _ => footprint.in_exposed.meets(classes),
        };
        if by_name || (place.shared && footprint.through_unknown.meets(classes)) {
            return true;
        }
        let call = &func.calls[call];
        call.args().iter().zip(&call.signature.params).enumerate().any(|(index, (&arg, param))| {
            let is_copied = touch == Touch::Read && matches!(param, Param::Memory { .. });
            let is_followed = footprint.goes_through(index) && footprint.through_params.meets(classes);
            (is_copied || is_followed) && self.span(func, arg, 0).blurred().may_overlap(place)
        })
    }
}
