//! How instructions describe the memory that they touch.

use std::num::NonZeroU16;

use crate::{Type, spelled_enum};

spelled_enum! {
    /// The byte order. The rest of the data layout is the same on every target: ILP32, with natural alignment.
    pub enum Endian {
        Little = "little",
        Big = "big",
    }
}

impl Endian {
    /// The number that up to eight bytes of memory hold.
    pub fn read(self, bytes: &[u8]) -> u64 {
        let push = |number: u64, byte: &u8| number << 8 | u64::from(*byte);
        match self {
            Endian::Little => bytes.iter().rev().fold(0, push),
            Endian::Big => bytes.iter().fold(0, push),
        }
    }

    /// Fills up to eight bytes of memory with the low bits of a number.
    pub fn write(self, number: u64, bytes: &mut [u8]) {
        bytes.copy_from_slice(&number.to_le_bytes()[..bytes.len()]);
        if self == Endian::Big {
            bytes.reverse();
        }
    }

    /// Turns the low and high halves of a 64-bit value into their order in memory, or back.
    pub fn in_memory_order<T>(self, [low, high]: [T; 2]) -> [T; 2] {
        match self {
            Endian::Little => [low, high],
            Endian::Big => [high, low],
        }
    }
}

spelled_enum! {
    /// The form of a value in memory. A narrow load extends to `I32` as the name says; a narrow store truncates.
    pub enum Width {
        I8 = "i8",
        U8 = "u8",
        I16 = "i16",
        U16 = "u16",
        I32 = "i32",
        /// An `I32` at any address.
        Unaligned = "unaligned",
        I64 = "i64",
        F32 = "f32",
        F64 = "f64",
    }
}

impl Width {
    /// The width that holds all of a type.
    pub fn of(ty: Type) -> Width {
        match ty {
            Type::Void | Type::I32 => Width::I32,
            Type::I64 => Width::I64,
            Type::F32 => Width::F32,
            Type::F64 => Width::F64,
        }
    }

    /// The type of the value that is loaded or stored.
    pub fn ty(self) -> Type {
        match self {
            Width::I8 | Width::U8 | Width::I16 | Width::U16 | Width::I32 | Width::Unaligned => Type::I32,
            Width::I64 => Type::I64,
            Width::F32 => Type::F32,
            Width::F64 => Type::F64,
        }
    }

    /// The size. Except for `Unaligned` it is also the alignment that the address must have.
    pub fn bytes(self) -> u32 {
        match self {
            Width::I8 | Width::U8 => 1,
            Width::I16 | Width::U16 => 2,
            _ => self.ty().bytes(),
        }
    }
}

spelled_enum! {
    /// The kinds of C object that cannot be one another. Signedness does not count, and all pointers are one kind.
    pub enum ScalarClass {
        /// Through a character type or a union, of a bit-field, or made by the compiler: it may touch anything.
        Any = "any",
        Short = "short",
        Int = "int",
        LongLong = "longlong",
        Float = "float",
        Double = "double",
        Pointer = "pointer",
    }
}

/// The last struct member that an access path names: `p->a.b[i]` is in `b`. Never set below a union.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Member {
    /// Tells the struct types of a module apart.
    pub record: NonZeroU16,
    pub index: u16,
}

/// What C's types say about an access. It decides only when the addresses themselves say nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct AliasTag {
    pub class: ScalarClass,
    pub member: Option<Member>,
}

impl AliasTag {
    pub const ANY: AliasTag = AliasTag { class: ScalarClass::Any, member: None };

    /// Whether accesses with these tags can touch the same byte in a valid program.
    pub fn may_alias(self, other: AliasTag) -> bool {
        let siblings = matches!((self.member, other.member), (Some(a), Some(b)) if a.record == b.record && a != b);
        !siblings && (self.class == other.class || self.class == ScalarClass::Any || other.class == ScalarClass::Any)
    }
}

/// A load or store of one value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub width: Width,
    /// Added to the address operand.
    pub offset: i32,
    pub volatile: bool,
    pub tag: AliasTag,
}

impl Access {
    /// An ordinary access about which the types say nothing.
    pub fn plain(width: Width, offset: i32) -> Access {
        Access { width, offset, volatile: false, tag: AliasTag::ANY }
    }
}

/// The bytes that a copy or a fill covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Extent {
    pub size: u32,
    /// What every address involved is a multiple of.
    pub align: u32,
    pub volatile: bool,
}
