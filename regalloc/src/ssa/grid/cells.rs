//! The cells of the grid, and the tables and sets that are indexed by them.
//!
//! Guarantees: the cells of a strip have consecutive numbers, and so have the strips of a block.

use std::ops::{Index, IndexMut, Range};

use cranelift_entity::{EntityRef, entity_impl};

/// Some of the cells of one strip, as bits.
pub type Lanes = u32;
pub const LANES: usize = Lanes::BITS as usize;

/// The cells of one block in [`LANES`] neighbouring columns.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Strip(u32);
entity_impl!(Strip);

/// One value in one block.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Cell(u32);
entity_impl!(Cell);

/// The numbers of the lanes, from the lowest.
#[inline]
pub fn each_lane(mut lanes: Lanes) -> impl Iterator<Item = usize> + Clone {
    std::iter::from_fn(move || {
        let lane = (lanes != 0).then(|| lanes.trailing_zeros() as usize % LANES)?;
        lanes &= lanes - 1;
        Some(lane)
    })
}

/// Adds a function of one row to another, in some lanes. It has no branch, so that it becomes vector code.
#[inline(never)]
pub fn add_lanes(sums: &mut [f32; LANES], lanes: Lanes, row: &[f32; LANES], term: impl Fn(f32) -> f32) {
    const BITS: [Lanes; LANES] = {
        let (mut bits, mut lane) = ([0; LANES], 0);
        while lane < LANES {
            bits[lane] = 1 << lane;
            lane += 1;
        }
        bits
    };
    for lane in 0..LANES {
        let mask = if lanes & BITS[lane] != 0 { u32::MAX } else { 0 };
        sums[lane] += f32::from_bits(term(row[lane]).to_bits() & mask);
    }
}

impl Strip {
    #[inline]
    pub fn cell(self, lane: usize) -> Cell {
        Cell::new(self.index() * LANES + lane)
    }

    #[inline]
    pub fn cells(self, lanes: Lanes) -> impl Iterator<Item = Cell> + Clone {
        each_lane(lanes).map(move |lane| self.cell(lane))
    }
}

impl Cell {
    #[inline]
    pub fn strip(self) -> Strip {
        Strip::new(self.index() / LANES)
    }

    #[inline]
    pub fn lane(self) -> usize {
        self.index() % LANES
    }

    #[inline]
    pub fn bit(self) -> Lanes {
        1 << self.lane()
    }

    #[inline]
    pub fn is_in(self, lanes: Lanes) -> bool {
        lanes & self.bit() != 0
    }
}

/// An item for each cell of a run of strips: those of the function, or those of the block at hand.
pub struct Table<T> {
    /// The number of the first cell.
    first: usize,
    items: Vec<T>,
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Table { first: 0, items: Vec::new() }
    }
}

impl<T: Copy> Table<T> {
    pub fn new(strips: usize, item: T) -> Table<T> {
        Table { first: 0, items: vec![[item; LANES]; strips].into_flattened() }
    }

    pub fn with_capacity(strips: usize) -> Table<T> {
        Table { first: 0, items: Vec::with_capacity(strips * LANES) }
    }

    #[inline]
    pub fn push_strip(&mut self, item: T) {
        self.items.extend([item; LANES]);
    }

    /// Moves on to these strips, for a user that writes each item before it reads it.
    #[inline]
    pub fn cover(&mut self, strips: Range<usize>, filler: T) {
        self.first = strips.start * LANES;
        if self.items.len() < strips.len() * LANES {
            self.items.resize(strips.len().max(4) * LANES, filler);
        }
    }

    /// Starts afresh, for these strips.
    #[inline(always)]
    pub fn reset(&mut self, strips: Range<usize>, item: T) {
        self.cover(strips.clone(), item);
        self.items.as_chunks_mut().0[..strips.len()].fill([item; LANES]);
    }
}

impl<T> Index<Strip> for Table<T> {
    type Output = [T; LANES];

    #[inline]
    fn index(&self, strip: Strip) -> &[T; LANES] {
        &self.items.as_chunks().0[strip.index() - self.first / LANES]
    }
}

impl<T> IndexMut<Strip> for Table<T> {
    #[inline]
    fn index_mut(&mut self, strip: Strip) -> &mut [T; LANES] {
        &mut self.items.as_chunks_mut().0[strip.index() - self.first / LANES]
    }
}

impl<T> Index<Cell> for Table<T> {
    type Output = T;

    #[inline]
    fn index(&self, cell: Cell) -> &T {
        &self.items[cell.index() - self.first]
    }
}

impl<T> IndexMut<Cell> for Table<T> {
    #[inline]
    fn index_mut(&mut self, cell: Cell) -> &mut T {
        &mut self.items[cell.index() - self.first]
    }
}

/// A few cells that can be listed without a look at every strip, of which a long block has many.
pub struct CellSet {
    /// For each strip its members, and whether it is in `listed`.
    strips: Vec<(Lanes, bool)>,
    listed: Vec<Strip>,
}

impl CellSet {
    pub fn new(strips: usize) -> CellSet {
        CellSet { strips: vec![(0, false); strips], listed: Vec::with_capacity(16) }
    }

    #[inline]
    pub fn contains(&self, cell: Cell) -> bool {
        cell.is_in(self.strips[cell.strip().index()].0)
    }

    #[inline]
    pub fn insert_lanes(&mut self, strip: Strip, lanes: Lanes) {
        let (members, is_listed) = &mut self.strips[strip.index()];
        *members |= lanes;
        if !std::mem::replace(is_listed, true) {
            self.listed.push(strip);
        }
    }

    #[inline]
    pub fn insert(&mut self, cell: Cell) {
        self.insert_lanes(cell.strip(), cell.bit());
    }

    #[inline]
    pub fn remove_lanes(&mut self, strip: Strip, lanes: Lanes) {
        self.strips[strip.index()].0 &= !lanes;
    }

    #[inline]
    pub fn remove(&mut self, cell: Cell) {
        self.remove_lanes(cell.strip(), cell.bit());
    }

    /// The members, strip by strip. The strips that have none left are not looked at again.
    #[inline]
    pub fn by_strip(&mut self) -> impl Iterator<Item = (Strip, Lanes)> {
        self.listed.retain(|strip| {
            let (members, is_listed) = &mut self.strips[strip.index()];
            *is_listed = *members != 0;
            *is_listed
        });
        self.listed.iter().map(|&strip| (strip, self.strips[strip.index()].0))
    }

    /// Empties the set, and shows what was in it.
    #[inline]
    pub fn drain(&mut self, mut visit: impl FnMut(Strip, Lanes)) {
        while let Some(strip) = self.listed.pop() {
            visit(strip, std::mem::take(&mut self.strips[strip.index()]).0);
        }
    }
}
