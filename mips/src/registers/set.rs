//! A set of registers, or of register units, as bits.

use std::fmt;
use std::ops::{BitAnd, BitAndAssign, BitOr, BitOrAssign, Sub, SubAssign};

use super::{PReg, classes};

/// A `u128`'s own alignment would pad every instruction.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
#[repr(C, packed(8))]
pub struct RegSet(u128);

impl RegSet {
    pub const EMPTY: RegSet = RegSet(0);

    pub const fn of(registers: &[PReg]) -> RegSet {
        match registers {
            [] => RegSet::EMPTY,
            [first, rest @ ..] => RegSet::of(rest).with(*first),
        }
    }

    /// Both ends are included.
    #[inline]
    pub const fn span(first: PReg, last: PReg) -> RegSet {
        RegSet((2 << last.0) - (1 << first.0))
    }

    #[inline]
    pub const fn with(self, reg: PReg) -> RegSet {
        RegSet(self.0 | 1 << reg.0)
    }

    #[inline]
    pub const fn without(self, reg: PReg) -> RegSet {
        RegSet(self.0 & !(1 << reg.0))
    }

    #[inline]
    pub const fn minus(self, other: RegSet) -> RegSet {
        RegSet(self.0 & !other.0)
    }

    #[inline]
    pub fn insert(&mut self, reg: PReg) {
        *self = self.with(reg);
    }

    #[inline]
    pub fn remove(&mut self, reg: PReg) {
        *self = self.without(reg);
    }

    #[inline]
    pub const fn contains(self, reg: PReg) -> bool {
        self.0 >> reg.0 & 1 != 0
    }

    #[inline]
    pub fn intersects(self, other: RegSet) -> bool {
        self.0 & other.0 != 0
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    #[inline]
    pub fn len(self) -> usize {
        self.0.count_ones() as usize
    }

    /// The integer and floating-point members, each as the bit of its index.
    #[inline]
    pub const fn data_bits(self) -> u64 {
        self.0 as u64
    }

    #[inline]
    pub const fn from_data_bits(bits: u64) -> RegSet {
        RegSet(bits as u128)
    }

    /// The member with the lowest number.
    #[inline]
    pub fn first(self) -> Option<PReg> {
        (self.0 != 0).then(|| PReg(self.0.trailing_zeros() as u8))
    }

    #[inline]
    pub fn iter(mut self) -> impl Iterator<Item = PReg> + Clone {
        std::iter::from_fn(move || {
            let first = self.first()?;
            self.0 &= self.0 - 1;
            Some(first)
        })
    }

    /// The units that the members cover.
    #[inline]
    pub fn units(self) -> RegSet {
        RegSet(self.0 | (self & classes::AFGR64.members).0 << 1)
    }

    /// Every register that shares a unit with a member.
    #[inline]
    pub fn overlapping(self) -> RegSet {
        self.units() | (RegSet(self.0 >> 1) & classes::AFGR64.members)
    }
}

macro_rules! set_operators {
    ($($op:ident $method:ident $assign:ident $assign_method:ident |$a:ident, $b:ident| $bits:expr;)*) => {$(
        impl $op for RegSet {
            type Output = RegSet;

            #[inline]
            fn $method(self, other: RegSet) -> RegSet {
                let ($a, $b) = (self.0, other.0);
                RegSet($bits)
            }
        }

        impl $assign for RegSet {
            #[inline]
            fn $assign_method(&mut self, other: RegSet) {
                *self = self.$method(other);
            }
        }
    )*};
}

set_operators! {
    BitOr bitor BitOrAssign bitor_assign |a, b| a | b;
    BitAnd bitand BitAndAssign bitand_assign |a, b| a & b;
    Sub sub SubAssign sub_assign |a, b| a & !b;
}

impl FromIterator<PReg> for RegSet {
    fn from_iter<I: IntoIterator<Item = PReg>>(registers: I) -> RegSet {
        registers.into_iter().fold(RegSet::EMPTY, RegSet::with)
    }
}

impl fmt::Debug for RegSet {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}
