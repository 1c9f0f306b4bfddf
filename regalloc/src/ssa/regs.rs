//! A set of the registers that can hold a value.
//!
//! Without HI, LO and the condition flag a [`RegSet`] fits one word. Assignment keeps a set for every point and four for
//! every wish, so that matters here.

use std::ops::{BitAnd, BitOr, BitOrAssign, Sub};

use nova_mips::{PReg, RegSet};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Regs(u64);

impl Regs {
    pub const EMPTY: Regs = Regs(0);

    #[inline]
    pub fn insert(&mut self, reg: PReg) {
        self.0 |= Regs::from(reg).0;
    }

    #[inline]
    pub fn remove(&mut self, reg: PReg) {
        self.0 &= !Regs::from(reg).0;
    }

    #[inline]
    pub fn contains(self, reg: PReg) -> bool {
        !(self & reg.into()).is_empty()
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    #[inline]
    pub fn widen(self) -> RegSet {
        RegSet::from_data_bits(self.0)
    }
}

impl From<PReg> for Regs {
    #[inline]
    fn from(reg: PReg) -> Regs {
        Regs(1 << reg.index())
    }
}

impl From<Option<PReg>> for Regs {
    #[inline]
    fn from(reg: Option<PReg>) -> Regs {
        reg.map_or(Regs::EMPTY, Regs::from)
    }
}

impl From<RegSet> for Regs {
    #[inline]
    fn from(set: RegSet) -> Regs {
        Regs(set.data_bits())
    }
}

impl BitOr for Regs {
    type Output = Regs;

    #[inline]
    fn bitor(self, other: Regs) -> Regs {
        Regs(self.0 | other.0)
    }
}

impl BitOrAssign for Regs {
    #[inline]
    fn bitor_assign(&mut self, other: Regs) {
        self.0 |= other.0;
    }
}

impl BitAnd for Regs {
    type Output = Regs;

    #[inline]
    fn bitand(self, other: Regs) -> Regs {
        Regs(self.0 & other.0)
    }
}

impl Sub for Regs {
    type Output = Regs;

    #[inline]
    fn sub(self, other: Regs) -> Regs {
        Regs(self.0 & !other.0)
    }
}
