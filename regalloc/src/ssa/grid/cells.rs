//! The cells of the grid, and the tables and sets that are indexed by them.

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
    first: usize,
    rows: Vec<[T; LANES]>,
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Table { first: 0, rows: Vec::new() }
    }
}

impl<T: Copy> Table<T> {
    pub fn new(strips: usize, item: T) -> Table<T> {
        Table { first: 0, rows: vec![[item; LANES]; strips] }
    }

    pub fn with_capacity(strips: usize) -> Table<T> {
        Table { first: 0, rows: Vec::with_capacity(strips) }
    }

    #[inline]
    pub fn push_strip(&mut self, item: T) {
        self.rows.push([item; LANES]);
    }

    /// Starts afresh, for these strips.
    #[inline]
    pub fn reset(&mut self, strips: Range<usize>, item: T) {
        self.first = strips.start;
        self.rows.clear();
        self.rows.extend(strips.map(|_| [item; LANES]));
    }

    /// Moves on to these strips, for a user that writes each item before it reads it.
    #[inline]
    pub fn cover(&mut self, strips: Range<usize>, filler: T) {
        self.first = strips.start;
        if self.rows.len() < strips.len() {
            self.rows.resize(strips.len(), [filler; LANES]);
        }
    }

    /// Overwrites its strips in the function's table.
    #[inline]
    pub fn store(&self, whole: &mut Table<T>) {
        whole.rows[self.first..][..self.rows.len()].copy_from_slice(&self.rows);
    }
}

impl<T> Index<Strip> for Table<T> {
    type Output = [T; LANES];

    #[inline]
    fn index(&self, strip: Strip) -> &[T; LANES] {
        &self.rows[strip.index() - self.first]
    }
}

impl<T> IndexMut<Strip> for Table<T> {
    #[inline]
    fn index_mut(&mut self, strip: Strip) -> &mut [T; LANES] {
        &mut self.rows[strip.index() - self.first]
    }
}

impl<T> Index<Cell> for Table<T> {
    type Output = T;

    #[inline]
    fn index(&self, cell: Cell) -> &T {
        &self[cell.strip()][cell.lane()]
    }
}

impl<T> IndexMut<Cell> for Table<T> {
    #[inline]
    fn index_mut(&mut self, cell: Cell) -> &mut T {
        &mut self[cell.strip()][cell.lane()]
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
    pub fn remove(&mut self, cell: Cell) {
        self.strips[cell.strip().index()].0 &= !cell.bit();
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
