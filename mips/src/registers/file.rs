//! The registers that an allocator may hand out in one function.

use std::fmt;
use std::str::FromStr;

use smallvec::SmallVec;

use super::table::{FLOAT_ORDER, FLOAT_PICKS, INT_ORDER, INT_PICKS};
use super::{Bank, PReg, RegSet};

/// How many registers of each bank may be allocated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RegisterLimit(u8);

impl RegisterLimit {
    pub const ALL: RegisterLimit = RegisterLimit(u8::MAX);
    /// An instruction can read three registers and write a fourth.
    pub const FEWEST: usize = 4;

    /// A count beyond the size of a bank means all of that bank.
    pub fn new(count: usize) -> Option<RegisterLimit> {
        (count >= RegisterLimit::FEWEST).then_some(RegisterLimit(count.try_into().unwrap_or(u8::MAX)))
    }
}

impl Default for RegisterLimit {
    fn default() -> RegisterLimit {
        RegisterLimit::ALL
    }
}

impl FromStr for RegisterLimit {
    type Err = String;

    fn from_str(text: &str) -> Result<RegisterLimit, String> {
        let limit =
            if text == "all" { Some(RegisterLimit::ALL) } else { text.parse().ok().and_then(RegisterLimit::new) };
        limit.ok_or_else(|| format!("the number of registers must be {} or more, or `all`", RegisterLimit::FEWEST))
    }
}

impl fmt::Display for RegisterLimit {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if *self == RegisterLimit::ALL { f.pad("all") } else { self.0.fmt(f) }
    }
}

#[derive(Clone, Debug)]
pub struct RegisterFile {
    orders: [SmallVec<[PReg; 32]>; 2],
    allocatable: RegSet,
}

impl RegisterFile {
    pub fn new(reserved: RegSet, limit: RegisterLimit) -> RegisterFile {
        let picked = |picks: &'static [PReg]| picks.iter().filter(|&&reg| !reserved.contains(reg)).take(limit.0.into());
        let allocatable: RegSet = picked(INT_PICKS).chain(picked(FLOAT_PICKS)).copied().collect();
        let ordered = |order: &[PReg]| order.iter().copied().filter(|&reg| allocatable.contains(reg)).collect();
        RegisterFile { orders: [ordered(INT_ORDER), ordered(FLOAT_ORDER)], allocatable }
    }

    /// Moves these registers to the front of the order.
    pub fn prefer(&mut self, preferred: RegSet) {
        self.orders.iter_mut().for_each(|order| order.sort_by_key(|&reg| !preferred.contains(reg)));
    }

    /// The allocatable registers of a bank, the cheapest to use first.
    #[inline]
    pub fn order(&self, bank: Bank) -> &[PReg] {
        &self.orders[bank as usize]
    }

    /// The allocatable registers of both banks.
    #[inline]
    pub fn allocatable(&self) -> RegSet {
        self.allocatable
    }

    #[inline]
    pub fn of_bank(&self, bank: Bank) -> RegSet {
        self.allocatable & bank.registers()
    }

    /// The first register of the order that is in the set.
    #[inline]
    pub fn first_of(&self, bank: Bank, set: RegSet) -> Option<PReg> {
        self.order(bank).iter().copied().find(|&reg| set.contains(reg))
    }
}
