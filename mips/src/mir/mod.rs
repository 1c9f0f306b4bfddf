//! Machine IR.
//!
//! Before allocation it is in SSA, on virtual registers of type `i32`, `f32` or `f64`; [`verify`] lists its rules.
//! After allocation every register is physical, and blocks have no parameters.

mod inst;
mod normalize;
pub mod verify;

use std::ops::{Index, IndexMut};

use cranelift_entity::PrimaryMap;
use cranelift_entity::packed_option::PackedOption;
pub use inst::{
    Access, Area, Constraint, Imm, Inst, InstId, Operand, Origin, Part, Place, Reg, Table, VReg, constant_words,
};
pub use nova_ir::SlotData;
use nova_ir::graph::Graph;
use nova_ir::{Block, InlineSite, InlinedCall, Name, Slot, Symbol, Type};
use smallvec::SmallVec;

use crate::{Bank, Effect, Opcode, PReg, RegSet};

/// The functions of a program. The SSA module keeps the symbols, names, sources and data.
#[derive(Clone, Debug)]
pub struct Module {
    pub shared: nova_ir::Module,
    pub functions: Vec<Function>,
}

#[derive(Clone, Copy, Debug)]
pub struct VRegData {
    pub ty: Type,
    /// The source variable that it holds.
    pub name: PackedOption<Name>,
    /// The register whose value on entry this is, if the function must hand that value back.
    pub saves: Option<PReg>,
}

#[derive(Clone, Debug, Default)]
pub struct BlockData {
    pub params: SmallVec<[VReg; 4]>,
    /// The last, and only the last, is a terminator.
    pub insts: Vec<Inst>,
    pub successors: SmallVec<[Block; 2]>,
    /// For the parameters of the only successor.
    pub args: SmallVec<[VReg; 4]>,
    /// How often the block is expected to run for each call of the function.
    pub frequency: f32,
}

impl BlockData {
    #[inline]
    pub fn terminator(&self) -> &Inst {
        self.insts.last().expect("a block has a terminator")
    }

    /// Whether it ends in a return or a tail call.
    #[inline]
    pub fn returns(&self) -> bool {
        self.successors.is_empty() && self.insts.last().is_some_and(|last| last.effect() == Effect::Return)
    }

    /// The instructions before the terminator.
    pub fn body(&self) -> &[Inst] {
        &self.insts[..self.insts.len() - 1]
    }
}

#[derive(Clone, Debug)]
pub struct Function {
    pub symbol: Symbol,
    /// The first is the entry, and starts with an `entry` instruction.
    pub blocks: PrimaryMap<Block, BlockData>,
    pub vregs: PrimaryMap<VReg, VRegData>,
    /// None is aligned to more than 8.
    pub slots: PrimaryMap<Slot, SlotData>,
    pub tables: PrimaryMap<Table, Vec<Block>>,
    /// Whether every call is in sight, so that the function need not preserve what o32 says.
    pub tailored: bool,
    /// The bytes that calls need at the bottom of the frame.
    pub outgoing: u32,
    /// With `$fp` among these, the function moves `$sp` itself, and its frame is addressed from `$fp`.
    pub reserved: RegSet,
    /// What callers expect to find unchanged.
    pub preserved: RegSet,
    /// Those of the preserved registers and `$ra` that are values from entry to exit. Frame lowering saves the others.
    pub saved_as_values: RegSet,
    pub inlined_calls: PrimaryMap<InlineSite, InlinedCall>,
}

impl Function {
    /// An o32 function with no blocks.
    pub fn new(symbol: Symbol, reserved: RegSet) -> Function {
        Function {
            symbol,
            blocks: PrimaryMap::new(),
            vregs: PrimaryMap::new(),
            slots: PrimaryMap::new(),
            tables: PrimaryMap::new(),
            tailored: false,
            outgoing: 0,
            reserved,
            preserved: RegSet::CALLEE_SAVED,
            saved_as_values: RegSet::EMPTY,
            inlined_calls: PrimaryMap::new(),
        }
    }

    pub fn entry(&self) -> Block {
        Block::from_u32(0)
    }

    /// The instruction that defines the parameters.
    pub fn entry_inst(&self) -> &Inst {
        &self[self.entry()].insts[0]
    }

    pub fn entry_inst_mut(&mut self) -> &mut Inst {
        let entry = self.entry();
        &mut self[entry].insts[0]
    }

    /// The returns and tail calls.
    pub fn insts_at_exits(&mut self) -> impl Iterator<Item = &mut Inst> {
        self.blocks.values_mut().filter(|block| block.returns()).filter_map(|block| block.insts.last_mut())
    }

    pub fn add_vreg(&mut self, ty: Type) -> VReg {
        self.vregs.push(VRegData { ty, name: None.into(), saves: None })
    }

    #[inline]
    pub fn bank(&self, vreg: VReg) -> Bank {
        Bank::of(self.vregs[vreg].ty)
    }

    pub fn insts(&self) -> impl Iterator<Item = &Inst> {
        self.blocks.values().flat_map(|block| &block.insts)
    }

    pub fn insts_mut(&mut self) -> impl Iterator<Item = &mut Inst> {
        self.blocks.values_mut().flat_map(|block| &mut block.insts)
    }

    pub fn has_frame_pointer(&self) -> bool {
        self.reserved.contains(PReg::FP)
    }

    /// A new block that only jumps to `target`, placed in the source like `beside`.
    pub fn add_jump_block(&mut self, target: Block, frequency: f32, beside: &Inst) -> Block {
        let jump = beside.beside(Opcode::Jump, &[], Imm::None).with_origin(Origin::Program);
        self.blocks.push(BlockData {
            insts: vec![jump],
            successors: [target][..].into(),
            frequency,
            ..Default::default()
        })
    }

    /// Gives a block the targets of a jump table as its successors, each once.
    pub fn jump_through(&mut self, block: Block, table: Table) {
        let successors = &mut self.blocks[block].successors;
        *successors = self.tables[table][..].into();
        successors.sort_unstable();
        successors.dedup();
    }

    /// Sends the edges from a block to each successor where `redirect` says, in its jump table too.
    pub fn redirect(&mut self, block: Block, redirect: impl Fn(Block) -> Block) {
        let data = &mut self.blocks[block];
        data.successors.iter_mut().for_each(|next| *next = redirect(*next));
        if let (Effect::Jump, Some(Place::Table(table))) = (data.terminator().effect(), data.terminator().imm.place()) {
            self.tables[table].iter_mut().for_each(|next| *next = redirect(*next));
        }
    }
}

impl Graph for Function {
    fn block_count(&self) -> usize {
        self.blocks.len()
    }

    fn successors(&self, block: Block) -> impl DoubleEndedIterator<Item = Block> {
        self[block].successors.iter().copied()
    }
}

impl Index<Block> for Function {
    type Output = BlockData;

    #[inline]
    fn index(&self, block: Block) -> &BlockData {
        &self.blocks[block]
    }
}

impl IndexMut<Block> for Function {
    #[inline]
    fn index_mut(&mut self, block: Block) -> &mut BlockData {
        &mut self.blocks[block]
    }
}
