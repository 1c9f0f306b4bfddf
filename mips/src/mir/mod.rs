//! Machine IR.
//!
//! Before allocation it is in SSA, on virtual registers of type `i32`, `f32` or `f64`; [`verify`] lists its rules.
//! After allocation every register is physical, and blocks have no parameters.

mod inst;
mod normalize;
mod storage;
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
pub use storage::Insts;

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
    pub successors: SmallVec<[Block; 2]>,
    /// For the parameters of the only successor.
    pub args: SmallVec<[VReg; 4]>,
    /// How often the block is expected to run for each call of the function.
    pub frequency: f32,
}

#[derive(Clone, Debug)]
pub struct Function {
    pub symbol: Symbol,
    /// The first is the entry, and starts with an `entry` instruction.
    pub blocks: PrimaryMap<Block, BlockData>,
    /// Of each block's, the last, and only the last, is a terminator.
    pub insts: Insts,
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
            insts: Insts::default(),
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
        &self.insts[self.entry()][0]
    }

    pub fn entry_inst_mut(&mut self) -> &mut Inst {
        let entry = self.entry();
        &mut self.insts[entry][0]
    }

    #[inline]
    pub fn terminator(&self, block: Block) -> &Inst {
        self.insts[block].last().expect("a block has a terminator")
    }

    pub fn terminator_mut(&mut self, block: Block) -> &mut Inst {
        self.insts[block].last_mut().expect("a block has a terminator")
    }

    /// The instructions before the terminator.
    pub fn body(&self, block: Block) -> &[Inst] {
        self.insts[block].split_last().expect("a block has a terminator").1
    }

    /// Whether a block ends in a return or a tail call.
    #[inline]
    pub fn returns(&self, block: Block) -> bool {
        self[block].successors.is_empty()
            && self.insts[block].last().is_some_and(|last| last.effect() == Effect::Return)
    }

    /// The blocks that do.
    pub fn exits(&self) -> impl Iterator<Item = Block> {
        self.blocks.keys().filter(|&block| self.returns(block))
    }

    pub fn add_vreg(&mut self, ty: Type) -> VReg {
        self.vregs.push(VRegData { ty, name: None.into(), saves: None })
    }

    #[inline]
    pub fn bank(&self, vreg: VReg) -> Bank {
        Bank::of(self.vregs[vreg].ty)
    }

    pub fn has_frame_pointer(&self) -> bool {
        self.reserved.contains(PReg::FP)
    }

    /// A new block that only jumps to `target`, placed in the source like `beside`.
    pub fn add_jump_block(&mut self, target: Block, frequency: f32, beside: &Inst) -> Block {
        let jump = beside.beside(Opcode::Jump, &[], Imm::None).with_origin(Origin::Program);
        let block = self.blocks.push(BlockData { successors: [target][..].into(), frequency, ..Default::default() });
        self.insts.push(block, jump);
        block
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
        self[block].successors.iter_mut().for_each(|next| *next = redirect(*next));
        let terminator = self.terminator(block);
        if let (Effect::Jump, Some(Place::Table(table))) = (terminator.effect(), terminator.imm.place()) {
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
