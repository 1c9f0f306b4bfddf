//! What a global allocator decides: which value is in which register when. At any other time it is in memory.

use cranelift_entity::SecondaryMap;
use nova_mips::PReg;
use nova_mips::mir::VReg;
use smallvec::SmallVec;

use crate::shared::points::{Interval, Point};

/// A stay may reach over points at which its value is not live, and means nothing there.
#[derive(Clone, Copy)]
pub struct Stay {
    pub during: Interval,
    pub register: PReg,
}

/// A value may change places where a block starts, or where an instruction reads its uses, since edits run just before.
/// Where an instruction writes its defs, a value may only leave its register.
#[derive(Default)]
pub struct Placement {
    stays: SecondaryMap<VReg, SmallVec<[Stay; 1]>>,
}

impl Placement {
    /// A value's stays must be added in order.
    pub fn add(&mut self, value: VReg, during: Interval, register: PReg) {
        match self.stays[value].last_mut() {
            Some(last) if (last.during.end, last.register) == (during.start, register) => last.during.end = during.end,
            _ => self.stays[value].push(Stay { during, register }),
        }
    }

    /// Has the value in a register, or in memory, from a point on, whatever was said before.
    pub fn put(&mut self, value: VReg, start: Point, register: Option<PReg>) {
        let stays = &mut self.stays[value];
        while stays.last().is_some_and(|last| last.during.start >= start) {
            stays.pop();
        }
        if let Some(last) = stays.last_mut() {
            last.during.end = last.during.end.min(start);
        }
        if let Some(register) = register {
            self.add(value, Interval { start, end: Point::END }, register);
        }
    }

    pub fn stays(&self, value: VReg) -> &[Stay] {
        &self.stays[value]
    }

    #[inline]
    pub fn register_at(&self, value: VReg, point: Point) -> Option<PReg> {
        let stays = &self.stays[value];
        let stay = stays.get(stays.partition_point(|stay| stay.during.end <= point))?;
        (stay.during.start <= point).then_some(stay.register)
    }
}
