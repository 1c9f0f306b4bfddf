//! Sets of values that are never live at once, and so can share a register or a slot.

use std::collections::BTreeMap;

use cranelift_entity::EntityRef;
use nova_mips::mir::VReg;
use rustc_hash::FxHashMap;

/// Union-find, in which two sets can be joined only if their lives do not overlap.
pub(crate) struct DisjointLives<P> {
    parents: Vec<VReg>,
    /// Under the root of each set that has been looked at, the end of each of its intervals by its start.
    lives: FxHashMap<VReg, BTreeMap<P, P>>,
}

impl<P: Ord> DisjointLives<P> {
    /// Each value alone.
    pub fn new(values: usize) -> Self {
        DisjointLives { parents: (0..values).map(VReg::new).collect(), lives: FxHashMap::default() }
    }

    /// The value that stands for a set.
    pub fn root(&mut self, mut value: VReg) -> VReg {
        while self.parents[value.index()] != value {
            self.parents[value.index()] = self.parents[self.parents[value.index()].index()];
            value = self.parents[value.index()];
        }
        value
    }

    /// Joins the sets of two different roots unless they overlap. `life` gives a value's own intervals, each without its
    /// end. The work is in proportion to the smaller set.
    pub fn join<I: Iterator<Item = (P, P)>>(&mut self, roots: [VReg; 2], life: impl Fn(VReg) -> I) -> bool {
        let mut sets = roots.map(|root| (root, self.lives.remove(&root).unwrap_or_else(|| life(root).collect())));
        sets.sort_by_key(|(_, intervals)| intervals.len());
        let [(small_root, small), (large_root, mut large)] = sets;
        let overlaps = |(start, end)| large.range::<P, _>(..end).next_back().is_some_and(|(_, last)| last > start);
        let is_disjoint = !small.iter().any(overlaps);
        if is_disjoint {
            large.extend(small);
            self.parents[small_root.index()] = large_root;
        } else {
            self.lives.insert(small_root, small);
        }
        self.lives.insert(large_root, large);
        is_disjoint
    }
}
