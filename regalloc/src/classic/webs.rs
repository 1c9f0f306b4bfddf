//! Discovers the global live ranges: the values that SSA made of one variable become one web again.
//!
//! The ends of a copy are joined, the most frequent copies first, unless their webs overlap. So no two values of a web are
//! ever live at once, and they can share a register or a slot. A constant stays alone, so that it can be rematerialised.

use cranelift_entity::{EntityRef, SecondaryMap, entity_impl};
use nova_ir::graph::Lists;
use nova_mips::mir::VReg;
use rustc_hash::FxHashSet;

use super::working_copy::{Affinity, Partner};
use crate::shared::DisjointLives;
use crate::shared::points::Interval;
use crate::{Action, Event, Problem, SpillSlot, Trace};

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Web(u32);
entity_impl!(Web, "web");

pub struct Webs {
    of_value: SecondaryMap<VReg, Web>,
    /// In the order of their numbers. A value that is never live is in no web, and has the number after the last.
    pub members: Lists<Web, VReg>,
}

impl Webs {
    pub fn new(problem: &Problem, intervals: &Lists<VReg, Interval>, copies: &[(VReg, Affinity)]) -> Webs {
        let values = (0..problem.vreg_count()).map(VReg::new);
        let mut forest = DisjointLives::new(problem.vreg_count());
        let life = |value| intervals[value].iter().map(|interval| (interval.start, interval.end));
        let mut overlapping = FxHashSet::default();
        for &(to, copy) in copies {
            let Partner::Value(from) = copy.partner else { continue };
            let roots = [to, from].map(|value| forest.root(value));
            let is_joinable = problem.ty(to) == problem.ty(from) && problem.remat_cost(from).is_none();
            if is_joinable && roots[0] != roots[1] && !overlapping.contains(&roots) && !forest.join(roots, life) {
                overlapping.insert(roots);
            }
        }
        let live = values.clone().filter(|&value| !intervals[value].is_empty());
        let (mut of_root, mut count) = (SecondaryMap::<VReg, Option<Web>>::new(), 0);
        for value in live.clone() {
            of_root[forest.root(value)].get_or_insert_with(|| {
                count += 1;
                Web::new(count - 1)
            });
        }
        let mut of_value = SecondaryMap::with_default(Web::new(count));
        live.clone().for_each(|value| of_value[value] = of_root[forest.root(value)].expect("it has been numbered"));
        Webs { members: Lists::from_pairs(count, live.map(|value| (of_value[value], value))), of_value }
    }

    /// Tells whoever listens that each web will go by the name of its first value.
    pub fn record(&self, trace: &mut Trace) {
        let reason = "copies join them and they are never live at once, so they are one live range";
        for web in self.iter() {
            for &value in &self.members[web][1..] {
                trace.record(|| Event::new(Action::Coalesce, value, reason).with(self.first(web)));
            }
        }
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Web> + Clone + use<> {
        (0..self.members.len()).map(Web::new)
    }

    #[inline]
    pub fn of(&self, value: VReg) -> Web {
        self.of_value[value]
    }

    /// The value that stands for a web in a trace.
    #[inline]
    pub fn first(&self, web: Web) -> VReg {
        self.members[web][0]
    }

    #[inline]
    pub fn slot(&self, value: VReg) -> SpillSlot {
        SpillSlot::from_u32(self.of(value).0)
    }

    pub fn slot_count(&self) -> u32 {
        self.members.len() as u32
    }
}
