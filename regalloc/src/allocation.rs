//! What an allocator answers: a register for each operand, and edits between the instructions.

use std::fmt;

use cranelift_entity::entity_impl;
use nova_ir::Type;
use nova_ir::graph::Lists;
use nova_mips::mir::{InstId, VReg};
use nova_mips::{Bank, PReg};

use crate::Problem;

/// A place in the frame for one value at a time. Number them freely: those whose lives do not overlap are merged later.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SpillSlot(u32);
entity_impl!(SpillSlot, "slot");

impl SpillSlot {
    /// A value's own slot, in an allocation that starts as [`Allocation::with_own_slots`].
    #[inline]
    pub fn of(value: VReg) -> SpillSlot {
        SpillSlot(value.as_u32())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Location {
    Register(PReg),
    Slot(SpillSlot),
}

impl From<PReg> for Location {
    fn from(reg: PReg) -> Location {
        Location::Register(reg)
    }
}

impl From<SpillSlot> for Location {
    fn from(slot: SpillSlot) -> Location {
        Location::Slot(slot)
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Location::Register(reg) => reg.fmt(f),
            Location::Slot(slot) => slot.fmt(f),
        }
    }
}

/// Where a value can be had from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    At(Location),
    /// By running its defining instruction again.
    Remat,
}

impl<T: Into<Location>> From<T> for Source {
    fn from(location: T) -> Source {
        Source::At(location.into())
    }
}

/// One instruction that allocation adds. The value says how wide it is, and names it in the assembly.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edit {
    Move {
        value: VReg,
        from: PReg,
        to: PReg,
    },
    Spill {
        value: VReg,
        from: PReg,
        to: SpillSlot,
    },
    Reload {
        value: VReg,
        from: SpillSlot,
        to: PReg,
    },
    Remat {
        value: VReg,
        to: PReg,
    },
    /// Stores a whole register, whatever it holds, so as to borrow it.
    Stash {
        from: PReg,
        to: SpillSlot,
    },
    Unstash {
        from: SpillSlot,
        to: PReg,
    },
}

impl Edit {
    /// The edit that brings a value into a register.
    pub fn fetch(value: VReg, from: Source, to: PReg) -> Edit {
        match from {
            Source::At(Location::Register(from)) => Edit::Move { value, from, to },
            Source::At(Location::Slot(from)) => Edit::Reload { value, from, to },
            Source::Remat => Edit::Remat { value, to },
        }
    }

    pub fn value(self) -> Option<VReg> {
        match self {
            Edit::Move { value, .. }
            | Edit::Spill { value, .. }
            | Edit::Reload { value, .. }
            | Edit::Remat { value, .. } => Some(value),
            Edit::Stash { .. } | Edit::Unstash { .. } => None,
        }
    }

    pub fn source(self) -> Source {
        match self {
            Edit::Move { from, .. } | Edit::Spill { from, .. } | Edit::Stash { from, .. } => from.into(),
            Edit::Reload { from, .. } | Edit::Unstash { from, .. } => from.into(),
            Edit::Remat { .. } => Source::Remat,
        }
    }

    pub fn destination(self) -> Location {
        match self {
            Edit::Move { to, .. } | Edit::Reload { to, .. } | Edit::Remat { to, .. } | Edit::Unstash { to, .. } => {
                to.into()
            }
            Edit::Spill { to, .. } | Edit::Stash { to, .. } => to.into(),
        }
    }

    /// The type that is moved.
    pub fn ty(self, problem: &Problem) -> Type {
        match self {
            Edit::Move { value, .. }
            | Edit::Spill { value, .. }
            | Edit::Reload { value, .. }
            | Edit::Remat { value, .. } => problem.ty(value),
            Edit::Stash { from: reg, .. } | Edit::Unstash { to: reg, .. } => match reg.bank() {
                Bank::Int => Type::I32,
                Bank::Float => Type::F64,
            },
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Allocation {
    /// The register of each operand, by its number in [`Problem::numbered_operands`]. To drop an instruction that is
    /// rematerialised wherever it is needed, give its def none.
    pub registers: Vec<Option<PReg>>,
    /// Each runs before its instruction, and those before one instruction run in the order in which they stand here.
    /// The edits before a jump come before its arguments become the target's parameters.
    pub edits: Vec<(InstId, Edit)>,
    /// Every slot is below this.
    pub slot_count: u32,
}

impl Allocation {
    /// No registers yet, and no edits.
    pub fn new(problem: &Problem) -> Allocation {
        Allocation { registers: vec![None; problem.operand_count()], edits: Vec::new(), slot_count: 0 }
    }

    /// The same, with a slot for each value.
    pub fn with_own_slots(problem: &Problem) -> Allocation {
        Allocation { slot_count: problem.vreg_count() as u32, ..Allocation::new(problem) }
    }

    pub fn add_slot(&mut self) -> SpillSlot {
        self.slot_count += 1;
        SpillSlot(self.slot_count - 1)
    }

    /// The registers of one instruction's operands.
    pub fn registers_of(&self, problem: &Problem, inst: InstId) -> &[Option<PReg>] {
        &self.registers[problem.operand_numbers(inst)]
    }

    /// The edits before each instruction.
    pub fn edits_by_inst(&self, problem: &Problem) -> Lists<InstId, Edit> {
        Lists::from_pairs(problem.inst_count(), self.edits.iter().copied())
    }
}
