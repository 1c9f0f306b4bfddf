//! An allocator's decisions, recorded for `nova explain`. When nobody listens, no event is even built.

use nova_ir::spelled_enum;
use nova_mips::PReg;
use nova_mips::mir::{InstId, VReg};

spelled_enum! {
    pub enum Action {
        Assign = "assign",
        /// Gives a value another register than it had.
        Recolor = "recolour",
        /// Takes a node off the interference graph.
        Simplify = "simplify",
        Coalesce = "coalesce",
        /// Gives up on coalescing a node's copies.
        Freeze = "freeze",
        /// Takes a value's register for something else.
        Evict = "evict",
        Split = "split",
        Spill = "spill",
        Reload = "reload",
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Event {
    pub action: Action,
    pub value: VReg,
    /// The value that it is merged with, or makes room for.
    pub other: Option<VReg>,
    pub register: Option<PReg>,
    pub at: Option<InstId>,
    /// Why, as a clause that names no value: "its next use is furthest away".
    pub reason: String,
}

impl Event {
    pub fn new(action: Action, value: VReg, reason: impl Into<String>) -> Event {
        Event { action, value, other: None, register: None, at: None, reason: reason.into() }
    }

    pub fn at(self, inst: InstId) -> Event {
        Event { at: Some(inst), ..self }
    }

    pub fn in_register(self, register: PReg) -> Event {
        Event { register: Some(register), ..self }
    }

    pub fn with(self, other: VReg) -> Event {
        Event { other: Some(other), ..self }
    }
}

/// The default records nothing.
#[derive(Clone, Debug, Default)]
pub struct Trace {
    is_recording: bool,
    pub events: Vec<Event>,
    /// The edges of the interference graph, from an allocator that builds one.
    pub interferences: Vec<(VReg, VReg)>,
}

impl Trace {
    pub fn recording() -> Trace {
        Trace { is_recording: true, ..Trace::default() }
    }

    pub fn is_recording(&self) -> bool {
        self.is_recording
    }

    #[inline]
    pub fn record(&mut self, event: impl FnOnce() -> Event) {
        if self.is_recording {
            self.events.push(event());
        }
    }
}
