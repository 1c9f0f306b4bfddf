//! C's types, with their o32 sizes. A [`Type`] is a small `Copy` value that answers questions without any table.

mod compatible;
mod display;
mod record;

pub use self::record::{Bits, Field, LayoutBuilder, Record};
use crate::tree::{Expr, Local};

#[derive(Clone, Copy)]
pub struct Type<'a> {
    pub kind: &'a Kind<'a>,
    /// An array carries the qualifiers of its elements.
    pub qualifiers: Qualifiers,
    /// The alignment that a `typedef` asked for, or zero.
    aligned: u16,
    /// How many types it is built from, repeats included, which bounds the cost of walking it.
    parts: u32,
}

pub enum Kind<'a> {
    Void,
    /// An enum is its underlying integer type, as it is for GCC's compatibility rules.
    Integer(Integer),
    Float,
    Double,
    LongDouble,
    Pointer(Type<'a>),
    Array(Type<'a>, Length<'a>),
    Function(&'a Signature<'a>),
    Record(&'a Record<'a>),
}

#[derive(Clone, Copy)]
pub enum Length<'a> {
    Unknown,
    Fixed(u32),
    /// Held in a hidden variable, which is set where the type is written.
    Variable(&'a Local<'a>),
}

#[derive(Clone, Copy)]
pub struct Signature<'a> {
    pub result: Type<'a>,
    pub parameters: &'a [&'a Local<'a>],
    /// What sets the lengths of the variable-length arrays among the parameters, on entry.
    pub lengths: &'a [&'a Expr<'a>],
    pub variadic: bool,
    /// False for `f()`, which says nothing about the parameters.
    pub prototyped: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Qualifiers {
    pub constant: bool,
    pub volatile: bool,
    /// Not a qualifier of C, and so no part of compatibility, but it travels like one.
    pub may_alias: bool,
}

impl Qualifiers {
    pub const NONE: Self = Self { constant: false, volatile: false, may_alias: false };

    pub fn union(self, other: Self) -> Self {
        Self {
            constant: self.constant || other.constant,
            volatile: self.volatile || other.volatile,
            may_alias: self.may_alias || other.may_alias,
        }
    }
}

/// In order of rank, each signed type before its unsigned one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[rustfmt::skip]
pub enum Integer { Bool, Char, SChar, UChar, Short, UShort, Int, UInt, Long, ULong, LongLong, ULongLong }

impl Integer {
    pub const PROMOTED: [Self; 6] = [Self::Int, Self::UInt, Self::Long, Self::ULong, Self::LongLong, Self::ULongLong];

    pub fn size(self) -> u32 {
        match self {
            Self::Bool | Self::Char | Self::SChar | Self::UChar => 1,
            Self::Short | Self::UShort => 2,
            Self::Int | Self::UInt | Self::Long | Self::ULong => 4,
            Self::LongLong | Self::ULongLong => 8,
        }
    }

    pub fn width(self) -> u32 {
        if self == Self::Bool { 1 } else { self.size() * 8 }
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Self::Char | Self::SChar | Self::Short | Self::Int | Self::Long | Self::LongLong)
    }

    pub fn unsigned(self) -> Self {
        match self {
            Self::Char | Self::SChar => Self::UChar,
            Self::Short => Self::UShort,
            Self::Int => Self::UInt,
            Self::Long => Self::ULong,
            Self::LongLong => Self::ULongLong,
            unsigned => unsigned,
        }
    }

    pub fn range(self) -> std::ops::RangeInclusive<i128> {
        let values = 1 << self.width();
        if self.is_signed() { -values / 2..=values / 2 - 1 } else { 0..=values - 1 }
    }

    pub fn holds(self, value: i128) -> bool {
        self.range().contains(&value)
    }
}

impl<'a> Type<'a> {
    pub const VOID: Self = Self::leaf(&Kind::Void);
    pub const BOOL: Self = Self::integer(Integer::Bool);
    pub const CHAR: Self = Self::integer(Integer::Char);
    pub const INT: Self = Self::integer(Integer::Int);
    /// Also `size_t`.
    pub const UNSIGNED: Self = Self::integer(Integer::UInt);
    pub const FLOAT: Self = Self::leaf(&Kind::Float);
    pub const DOUBLE: Self = Self::leaf(&Kind::Double);
    pub const LONG_DOUBLE: Self = Self::leaf(&Kind::LongDouble);
    /// Also `va_list`.
    pub const CHAR_POINTER: Self = Self::leaf(&Kind::Pointer(Self::CHAR));

    const fn leaf(kind: &'a Kind<'a>) -> Self {
        Self { kind, qualifiers: Qualifiers::NONE, aligned: 0, parts: 1 }
    }

    pub const fn integer(integer: Integer) -> Self {
        macro_rules! statically {
            ($($name:ident)*) => { match integer { $(Integer::$name => &Kind::Integer(Integer::$name)),* } };
        }
        Self::leaf(statically!(Bool Char SChar UChar Short UShort Int UInt Long ULong LongLong ULongLong))
    }

    pub fn new(arena: &'a bumpalo::Bump, kind: Kind<'a>) -> Self {
        let (parts, qualifiers) = match kind {
            Kind::Pointer(target) => (target.parts, Qualifiers::NONE),
            Kind::Array(element, _) => (element.parts, element.qualifiers),
            Kind::Function(signature) => {
                let parameters = signature.parameters.iter().map(|parameter| parameter.ty.parts);
                (parameters.fold(signature.result.parts, u32::saturating_add), Qualifiers::NONE)
            }
            _ => (0, Qualifiers::NONE),
        };
        Self { kind: arena.alloc(kind), qualifiers, aligned: 0, parts: parts.saturating_add(1) }
    }

    pub fn parts(self) -> usize {
        self.parts as usize
    }

    pub fn qualified(self, qualifiers: Qualifiers) -> Self {
        Self { qualifiers: self.qualifiers.union(qualifiers), ..self }
    }

    pub fn unqualified(self) -> Self {
        Self { qualifiers: Qualifiers::NONE, ..self }
    }

    pub fn aligned_to(self, alignment: u32) -> Self {
        Self { aligned: alignment as u16, ..self }
    }

    pub fn as_integer(self) -> Option<Integer> {
        if let Kind::Integer(integer) = *self.kind { Some(integer) } else { None }
    }

    pub fn pointee(self) -> Option<Self> {
        if let Kind::Pointer(target) = *self.kind { Some(target) } else { None }
    }

    pub fn as_array(self) -> Option<(Self, Length<'a>)> {
        if let Kind::Array(element, length) = *self.kind {
            Some((element.qualified(self.qualifiers), length))
        } else {
            None
        }
    }

    pub fn as_function(self) -> Option<&'a Signature<'a>> {
        if let Kind::Function(signature) = *self.kind { Some(signature) } else { None }
    }

    pub fn as_record(self) -> Option<&'a Record<'a>> {
        if let Kind::Record(record) = *self.kind { Some(record) } else { None }
    }

    pub fn is_void(self) -> bool {
        matches!(self.kind, Kind::Void)
    }

    pub fn is_integer(self) -> bool {
        self.as_integer().is_some()
    }

    pub fn is_bool(self) -> bool {
        self.as_integer() == Some(Integer::Bool)
    }

    pub fn is_character(self) -> bool {
        matches!(self.kind, Kind::Integer(Integer::Char | Integer::SChar | Integer::UChar))
    }

    pub fn is_signed(self) -> bool {
        self.as_integer().is_some_and(Integer::is_signed)
    }

    pub fn is_floating(self) -> bool {
        matches!(self.kind, Kind::Float | Kind::Double | Kind::LongDouble)
    }

    pub fn is_arithmetic(self) -> bool {
        self.is_integer() || self.is_floating()
    }

    pub fn is_pointer(self) -> bool {
        self.pointee().is_some()
    }

    pub fn is_scalar(self) -> bool {
        self.is_arithmetic() || self.is_pointer()
    }

    pub fn is_array(self) -> bool {
        matches!(self.kind, Kind::Array(..))
    }

    pub fn is_function(self) -> bool {
        self.as_function().is_some()
    }

    pub fn is_record(self) -> bool {
        self.as_record().is_some()
    }

    /// Whether its size is known only at run time.
    pub fn has_variable_size(self) -> bool {
        self.as_array()
            .is_some_and(|(element, length)| matches!(length, Length::Variable(_)) || element.has_variable_size())
    }

    /// Whether a variable-length array is any part of it.
    pub fn is_variably_modified(self) -> bool {
        match *self.kind {
            Kind::Array(_, Length::Variable(_)) => true,
            Kind::Array(inner, _) | Kind::Pointer(inner) => inner.is_variably_modified(),
            Kind::Function(signature) => signature.result.is_variably_modified(),
            _ => false,
        }
    }

    pub fn is_complete(self) -> bool {
        match *self.kind {
            Kind::Array(_, length) => !matches!(length, Length::Unknown),
            _ => self.size().is_some(),
        }
    }

    /// The size in bytes, if it is complete and fixed.
    pub fn size(self) -> Option<u32> {
        match *self.kind {
            Kind::Integer(integer) => Some(integer.size()),
            Kind::Float | Kind::Pointer(_) => Some(4),
            Kind::Double | Kind::LongDouble => Some(8),
            Kind::Array(element, Length::Fixed(length)) => Some(element.size()? * length),
            Kind::Record(record) => record.layout().map(|layout| layout.size),
            Kind::Void | Kind::Function(_) | Kind::Array(..) => None,
        }
    }

    pub fn alignment(self) -> u32 {
        let natural = match *self.kind {
            Kind::Array(element, _) => element.alignment(),
            Kind::Record(record) => record.layout().map_or(1, |layout| layout.alignment),
            _ => self.size().unwrap_or(1),
        };
        natural.max(self.aligned.into())
    }

    /// The alignment of a whole variable. GCC puts every aggregate on a word, and programs that carve up a `char` array
    /// rely on it.
    pub fn variable_alignment(self) -> u32 {
        self.alignment().max(if self.is_scalar() { 1 } else { 4 })
    }

    /// Whether it, or anything stored in it, has the qualifiers that `test` looks for.
    pub fn contains(self, test: fn(Qualifiers) -> bool) -> bool {
        test(self.deep_qualifiers())
    }

    fn deep_qualifiers(self) -> Qualifiers {
        self.qualifiers.union(match *self.kind {
            Kind::Array(element, _) => element.deep_qualifiers(),
            Kind::Record(record) => record.layout().map_or(Qualifiers::NONE, |layout| layout.member_qualifiers),
            _ => Qualifiers::NONE,
        })
    }

    /// The integer promotions.
    pub fn promoted(self) -> Self {
        if self.as_integer().is_some_and(|integer| integer < Integer::Int) { Self::INT } else { self.unqualified() }
    }

    /// The type in which an argument travels when no prototype says otherwise.
    pub fn promoted_as_argument(self) -> Self {
        if matches!(self.kind, Kind::Float) { Self::DOUBLE } else { self.promoted() }
    }

    /// The usual arithmetic conversions.
    pub fn common(self, other: Self) -> Self {
        match (self.promoted().kind, other.promoted().kind) {
            (&Kind::Integer(a), &Kind::Integer(b)) => {
                let (low, high) = (a.min(b), a.max(b));
                Self::integer(if low.size() == high.size() && !low.is_signed() { high.unsigned() } else { high })
            }
            (Kind::LongDouble, _) | (_, Kind::LongDouble) => Self::LONG_DOUBLE,
            (Kind::Double, _) | (_, Kind::Double) => Self::DOUBLE,
            _ => Self::FLOAT,
        }
    }
}

impl<'a> Signature<'a> {
    pub fn parameter_types(&self) -> impl Iterator<Item = Type<'a>> + use<'a> {
        self.parameters.iter().map(|parameter| parameter.ty)
    }
}
