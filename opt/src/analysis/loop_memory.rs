//! What each loop may read or write, its inner loops included, in lists of bounded length.

use cranelift_entity::SecondaryMap;
use nova_ir::graph::{Loop, Loops};
use nova_ir::{Function, Op, Value};

use super::alias::{Aliases, Place};
use super::effects::Touch;

/// Beyond this many places they are told apart only by object and type, and beyond that not at all.
const MOST_PLACES: usize = 40;
const MOST_CALLS: usize = 32;

#[derive(Clone, Default)]
struct Touched {
    places: Vec<Place>,
    calls: Vec<Value>,
    everything: bool,
}

impl Touched {
    fn add_place(&mut self, place: Place) {
        if self.everything || self.places.contains(&place) {
            return;
        }
        self.places.push(place);
        if self.places.len() > MOST_PLACES {
            for place in std::mem::take(&mut self.places).into_iter().map(Place::blurred) {
                if !self.places.contains(&place) {
                    self.places.push(place);
                }
            }
            self.everything = self.places.len() > MOST_PLACES * 3 / 4;
        }
    }

    fn add_call(&mut self, call: Value) {
        self.everything |= self.calls.len() == MOST_CALLS;
        if !self.everything {
            self.calls.push(call);
        }
    }
}

pub struct LoopMemory {
    touch: Touch,
    loops: SecondaryMap<Loop, Touched>,
}

impl LoopMemory {
    pub fn new(func: &Function, loops: &Loops, aliases: &Aliases, touch: Touch) -> LoopMemory {
        let mut all: SecondaryMap<Loop, Touched> = SecondaryMap::new();
        for &block in loops.order() {
            let Some(this) = loops.innermost(block) else { continue };
            for &inst in &func[block].insts {
                if matches!(func[inst].op, Op::Call(_)) {
                    all[this].add_call(inst);
                } else if let Some(place) = aliases.touched_by(func, inst, touch) {
                    all[this].add_place(place);
                }
            }
        }
        for this in loops.iter() {
            let Some(parent) = loops.parent(this) else { continue };
            let inner = std::mem::take(&mut all[this]);
            all[parent].everything |= inner.everything;
            inner.places.iter().for_each(|&place| all[parent].add_place(place));
            inner.calls.iter().for_each(|&call| all[parent].add_call(call));
            all[this] = inner;
        }
        LoopMemory { touch, loops: all }
    }

    /// The place's base must be defined outside the loop.
    pub fn may_touch(&self, func: &Function, aliases: &Aliases, this: Loop, place: &Place) -> bool {
        let touched = &self.loops[this];
        touched.everything
            || touched.places.iter().any(|other| other.may_overlap(place))
            || touched.calls.iter().any(|&call| aliases.may_touch(func, call, self.touch, place))
    }

    pub fn may_call(&self, this: Loop) -> bool {
        self.loops[this].everything || !self.loops[this].calls.is_empty()
    }
}
