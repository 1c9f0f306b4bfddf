//! A machine instruction and its operands.

use std::fmt;

use cranelift_entity::entity_impl;
use cranelift_entity::packed_option::PackedOption;
use nova_ir::{Block, Name, Pos, Slot, Symbol, spelled_enum};
use smallvec::SmallVec;

use crate::{Effect, Opcode, PReg, RegSet, Target, classes};

/// A virtual register. It is packed so that an operand takes eight bytes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(C, packed)]
pub struct VReg(u32);
entity_impl!(VReg);

impl fmt::Debug for VReg {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "%{}", self.as_u32())
    }
}

impl fmt::Display for VReg {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

/// A jump table of one function.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Table(u32);
entity_impl!(Table, "table");

/// An instruction's number in the function that an allocator was given.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct InstId(u32);
entity_impl!(InstId, "i");

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Reg {
    Virtual(VReg),
    /// Before allocation, one that is not allocatable.
    Physical(PReg),
}

impl From<VReg> for Reg {
    fn from(vreg: VReg) -> Reg {
        Reg::Virtual(vreg)
    }
}

impl From<PReg> for Reg {
    fn from(preg: PReg) -> Reg {
        Reg::Physical(preg)
    }
}

impl fmt::Debug for Reg {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Reg::Virtual(vreg) => vreg.fmt(f),
            Reg::Physical(preg) => preg.fmt(f),
        }
    }
}

/// When an operand needs its register. An ordinary def may take the register of an ordinary use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Access {
    Use,
    /// Still read after the defs and clobbers are written.
    LateUse,
    Def,
    /// Written before the uses are read.
    EarlyDef,
}

impl Access {
    #[inline]
    pub fn is_def(self) -> bool {
        matches!(self, Access::Def | Access::EarlyDef)
    }

    #[inline]
    pub fn is_use(self) -> bool {
        !self.is_def()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Constraint {
    /// Any allocatable register of the value's bank.
    Any,
    Fixed(PReg),
    /// A def in the register of the use with this index.
    Tied(u8),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Operand {
    pub reg: Reg,
    pub access: Access,
    pub constraint: Constraint,
}

impl Operand {
    pub fn read(reg: impl Into<Reg>) -> Operand {
        Operand { reg: reg.into(), access: Access::Use, constraint: Constraint::Any }
    }

    pub fn write(reg: impl Into<Reg>) -> Operand {
        Operand { reg: reg.into(), access: Access::Def, constraint: Constraint::Any }
    }

    pub fn fixed(self, preg: PReg) -> Operand {
        Operand { constraint: Constraint::Fixed(preg), ..self }
    }

    #[inline]
    pub fn fixed_register(&self) -> Option<PReg> {
        if let Constraint::Fixed(reg) = self.constraint { Some(reg) } else { None }
    }

    #[inline]
    pub fn vreg(self) -> Option<VReg> {
        if let Reg::Virtual(vreg) = self.reg { Some(vreg) } else { None }
    }

    #[inline]
    pub fn preg(self) -> Option<PReg> {
        if let Reg::Physical(preg) = self.reg { Some(preg) } else { None }
    }
}

/// Something in static storage.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Place {
    Symbol(Symbol),
    /// A jump table of the function that the instruction is in.
    Table(Table),
    /// A constant in the program's pool, by its bits.
    Single(u32),
    /// Low word first.
    Double([u32; 2]),
    /// Where `$gp` points.
    GlobalPointer,
}

spelled_enum! {
    /// Which part of an address an immediate is.
    pub enum Part {
        /// All of it. As an offset this is for `spim` only, whose assembler adds the base through `$at`.
        Whole = "whole",
        /// The upper half for `lui`, adjusted for the sign of the lower. Both are for Linux only.
        High = "high",
        Low = "low",
        /// The distance from `$gp`. Naming a place this way puts it in small data.
        Near = "near",
    }
}

/// A part of the stack frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Area {
    Slot(Slot),
    /// This function's arguments, counted from the word of `$a0`.
    Incoming,
    /// The arguments of the functions that it calls.
    Outgoing,
    /// What lies just above those: the latest variable-length array.
    Dynamic,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Imm {
    #[default]
    None,
    Int(i32),
    Field {
        position: u8,
        size: u8,
    },
    Address(Part, Place, i32),
    /// An offset from `$sp` that frame lowering works out.
    Frame(Area, i32),
    /// Bit `n` says that operand `n` is not the value that SPIM gets wrong: a NaN, or a divisor of all ones.
    Safe(u8),
    /// In final code, where a branch or jump goes.
    Label(Block),
    /// The same for a branch-likely, which skips its delay slot when it is not taken.
    LikelyLabel(Block),
}

impl Imm {
    /// The callee of a direct call.
    pub fn symbol(symbol: Symbol) -> Imm {
        Imm::Address(Part::Whole, Place::Symbol(symbol), 0)
    }

    pub fn place(self) -> Option<Place> {
        if let Imm::Address(_, place, _) = self { Some(place) } else { None }
    }
}

spelled_enum! {
    /// Why an instruction is there.
    pub enum Origin {
        /// The program asked for it.
        Program = "program",
        Spill = "spill",
        Reload = "reload",
        Move = "move",
        /// Keeps a callee-saved register or the return address in the frame.
        Save = "save",
        Restore = "restore",
        Remat = "remat",
        /// Sets up or takes down the frame.
        Frame = "frame",
        /// Fills a delay slot with nothing.
        Nop = "nop",
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Inst {
    pub opcode: Opcode,
    /// One for each of the opcode's roles, then any others.
    pub operands: SmallVec<[Operand; 3]>,
    pub imm: Imm,
    /// What a call may overwrite, beside its results.
    pub clobbers: RegSet,
    /// Whether a load or store must happen exactly as written.
    pub volatile: bool,
    pub origin: Origin,
    pub pos: Pos,
    /// The variable that a spill, reload or move carries.
    pub name: PackedOption<Name>,
    /// After allocation, the instruction that this one is, or was put in front of.
    pub source: PackedOption<InstId>,
}

impl Inst {
    /// An instruction with a register for each of the opcode's roles.
    pub fn new(opcode: Opcode, regs: &[Reg], imm: Imm) -> Inst {
        use crate::Role;
        let roles = opcode.info().roles;
        debug_assert_eq!(roles.len(), regs.len(), "{opcode:?}");
        let operand =
            |(role, &reg)| if matches!(role, &Role::Def(_)) { Operand::write(reg) } else { Operand::read(reg) };
        let mut operands: SmallVec<[Operand; 3]> = SmallVec::new();
        roles.iter().zip(regs).for_each(|pair| operands.push(operand(pair)));
        if let Some(Role::Kept(_)) = roles.last() {
            operands[0].constraint = Constraint::Tied(roles.len() as u8 - 1);
        }
        Inst {
            opcode,
            operands,
            imm,
            clobbers: RegSet::EMPTY,
            volatile: false,
            origin: Origin::Program,
            pos: Pos::default(),
            name: None.into(),
            source: None.into(),
        }
    }

    /// Another instruction with the origin and position of this one.
    pub fn beside(&self, opcode: Opcode, regs: &[PReg], imm: Imm) -> Inst {
        let regs: SmallVec<[Reg; 4]> = regs.iter().map(|&reg| reg.into()).collect();
        Inst {
            origin: self.origin,
            pos: self.pos,
            name: self.name,
            source: self.source,
            ..Inst::new(opcode, &regs, imm)
        }
    }

    pub fn with_origin(self, origin: Origin) -> Inst {
        Inst { origin, ..self }
    }

    #[inline]
    pub fn effect(&self) -> Effect {
        self.opcode.effect()
    }

    /// The register of an operand, after allocation.
    #[inline]
    pub fn preg(&self, index: usize) -> PReg {
        self.operands[index].preg().expect("registers have been allocated")
    }

    /// The units of the physical registers that the instruction reads. The constant register is left out.
    #[inline]
    pub fn reads(&self) -> RegSet {
        (self.registers(Access::is_use) | self.opcode.info().implicit_uses).units() - classes::GPR32ZERO.members
    }

    /// The units of the physical registers that the instruction writes or clobbers.
    #[inline]
    pub fn writes(&self) -> RegSet {
        (self.registers(Access::is_def) | self.opcode.info().implicit_defs | self.clobbers).units()
    }

    #[inline]
    fn registers(&self, is_wanted: fn(Access) -> bool) -> RegSet {
        self.operands.iter().filter(|op| is_wanted(op.access)).filter_map(|op| op.preg()).collect()
    }

    /// What this call may overwrite if nothing is known of its callee.
    pub fn o32_clobbers(&self) -> RegSet {
        let results =
            self.operands.iter().filter(|op| op.access.is_def()).filter_map(|op| op.fixed_register().or(op.preg()));
        RegSet::CALLER_SAVED - results.collect::<RegSet>().units()
    }

    /// The number of machine instructions after every expansion, but for guards and frames over 32 KiB.
    pub fn words(&self, target: Target) -> u32 {
        match (self.opcode, self.imm) {
            (Opcode::Entry | Opcode::Unreachable, _) => 0,
            (Opcode::Call | Opcode::TailCall | Opcode::JumpTable, _) => 1,
            (Opcode::Li, Imm::Int(number)) => constant_words(number),
            (_, Imm::Address(Part::Whole, ..)) => {
                let indexed = self.effect() != Effect::Constant && self.operands[1].reg != PReg::ZERO.into();
                2 + u32::from(indexed && !target.is_linux())
            }
            _ => 1,
        }
    }
}

/// The number of instructions that build an integer.
pub fn constant_words(number: i32) -> u32 {
    if (-0x8000..=0xffff).contains(&number) || number & 0xffff == 0 { 1 } else { 2 }
}
