//! The moments of a function, in the order of its numbered instructions.

use nova_mips::mir::InstId;

/// Each instruction has three: control arrives, then the edits run and the uses are read, then the defs are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Point(u32);

impl Point {
    pub const END: Point = Point(u32::MAX);

    #[inline]
    pub fn arriving(inst: InstId) -> Point {
        Point(3 * inst.as_u32())
    }

    #[inline]
    pub fn reading(inst: InstId) -> Point {
        Point(3 * inst.as_u32() + 1)
    }

    #[inline]
    pub fn writing(inst: InstId) -> Point {
        Point(3 * inst.as_u32() + 2)
    }

    #[inline]
    pub fn inst(self) -> InstId {
        InstId::from_u32(self.0 / 3)
    }

    #[inline]
    pub fn next(self) -> Point {
        Point(self.0 + 1)
    }

    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// The end is not included.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Interval {
    pub start: Point,
    pub end: Point,
}

impl Interval {
    /// Both points are included.
    #[inline]
    pub fn through(start: Point, last: Point) -> Interval {
        Interval { start, end: last.next() }
    }

    #[inline]
    pub fn contains(self, point: Point) -> bool {
        self.start <= point && point < self.end
    }

    #[inline]
    pub fn indices(self) -> std::ops::Range<usize> {
        self.start.index()..self.end.index()
    }
}
