//! Physical registers, sets of them, and the part of the register file that an allocator may use.

mod file;
mod set;
mod table;

use std::fmt;

pub use file::{RegisterFile, RegisterLimit};
use nova_ir::Type;
pub use set::RegSet;
use table::{ROWS, Saver};
pub use table::{RegisterClass, classes};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PReg(u8);

/// What a register may be used for, and what passes may assume about it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RegKind {
    Allocatable,
    /// Never handed out, but otherwise ordinary: liveness tracks it, and a write that nothing reads is dead.
    Unallocatable,
    /// Always live and read by every call. No optimising pass adds, drops or moves across a call a write to it.
    Reserved,
    /// Every read gives the same value, so it puts no order on instructions.
    Constant,
}

/// The two sets of registers that values are allocated from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Bank {
    Int,
    Float,
}

impl Bank {
    pub const ALL: [Bank; 2] = [Bank::Int, Bank::Float];

    #[inline]
    pub fn of(ty: Type) -> Bank {
        if ty.is_float() { Bank::Float } else { Bank::Int }
    }

    /// The registers that can hold a value of the bank.
    #[inline]
    pub fn registers(self) -> RegSet {
        match self {
            Bank::Int => classes::GPR32NONZERO.members,
            Bank::Float => classes::AFGR64.members,
        }
    }
}

impl PReg {
    /// One more than the largest [`PReg::index`].
    pub const COUNT: usize = ROWS.len();

    /// 0 to 31 for the integer registers, 32 to 63 for the float ones, then HI, LO and the float condition flag.
    #[inline]
    pub const fn index(self) -> usize {
        self.0 as usize
    }

    pub fn from_index(index: usize) -> PReg {
        assert!(index < PReg::COUNT);
        PReg(index as u8)
    }

    pub fn name(self) -> &'static str {
        ROWS[self.index()].name
    }

    /// Takes `$t0` or `$8`.
    pub fn from_name(name: &str) -> Option<PReg> {
        let numbered = name.strip_prefix('$')?.parse().ok().filter(|&number| number < 32);
        numbered.or_else(|| ROWS.iter().position(|row| row.name == name)).map(PReg::from_index)
    }

    #[inline]
    pub fn bank(self) -> Bank {
        if classes::FGR32.members.contains(self) { Bank::Float } else { Bank::Int }
    }

    /// The storage that the register covers. Two registers overlap if they share a unit.
    #[inline]
    pub fn units(self) -> RegSet {
        RegSet::span(self, PReg(self.0 + ROWS[self.index()].units - 1))
    }

    /// The odd register that holds the high half of a double in this even one.
    pub fn high_half(self) -> PReg {
        debug_assert!(classes::AFGR64.members.contains(self));
        PReg(self.0 + 1)
    }

    /// The register's kind in a function that reserves these.
    pub fn kind(self, reserved: RegSet) -> RegKind {
        if reserved.contains(self) { RegKind::Reserved } else { ROWS[self.index()].kind }
    }
}

impl RegSet {
    /// What an o32 function leaves as it found it.
    pub const CALLEE_SAVED: RegSet = saved_by(Saver::Callee);
    /// What an o32 call may change.
    pub const CALLER_SAVED: RegSet = saved_by(Saver::Caller);
}

const fn saved_by(saver: Saver) -> RegSet {
    let (mut set, mut index) = (RegSet::EMPTY, 0);
    while index < ROWS.len() {
        if ROWS[index].saver as u8 == saver as u8 {
            set = set.with(PReg(index as u8));
        }
        index += 1;
    }
    set
}

impl fmt::Display for PReg {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.name())
    }
}

impl fmt::Debug for PReg {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.name())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_stand_at_their_numbers() {
        assert_eq!([PReg::T8, PReg::F12, PReg::FCC].map(PReg::name), ["$t8", "$f12", "$fcc"]);
        assert_eq!(PReg::from_name("$24"), Some(PReg::T8));
    }

    #[test]
    fn a_pair_overlaps_its_high_half_only() {
        assert!(PReg::F2.units().intersects(PReg::F3.units()));
        assert!(!PReg::F2.units().intersects(PReg::F1.units() | PReg::F4.units()));
        assert_eq!(RegSet::of(&[PReg::F3, PReg::T0]).overlapping(), RegSet::of(&[PReg::F2, PReg::F3, PReg::T0]));
    }

    #[test]
    fn every_allocatable_register_is_in_its_order_and_can_be_picked() {
        let all = (0..PReg::COUNT).map(PReg::from_index);
        let allocatable: RegSet = all.filter(|reg| reg.kind(RegSet::EMPTY) == RegKind::Allocatable).collect();
        assert_eq!(RegSet::of(table::INT_ORDER) | RegSet::of(table::FLOAT_ORDER), allocatable);
        assert_eq!(RegSet::of(table::INT_PICKS) | RegSet::of(table::FLOAT_PICKS), allocatable);
    }
}
