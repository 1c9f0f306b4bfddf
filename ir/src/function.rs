//! A function: its values, blocks and stack slots.
//!
//! The tables only grow. A value that no block lists, or a block that the entry does not reach, is garbage that every
//! reader ignores, until [`Function::compact`] drops it.

use std::ops::{Index, IndexMut};

use cranelift_entity::PrimaryMap;
use cranelift_entity::packed_option::PackedOption;
use rustc_hash::FxHashMap;

use crate::graph::{Graph, reverse_postorder};
use crate::{
    Block, CallId, InlineSite, InlinedCall, Name, Op, Pos, Signature, Slot, Symbol, Terminator, Type, Value, Values,
};

#[derive(Clone, Copy, Debug)]
pub struct ValueData {
    pub op: Op,
    pub ty: Type,
    pub pos: Pos,
    /// The source variable that holds the value.
    pub name: PackedOption<Name>,
}

#[derive(Clone, Debug, Default)]
pub struct BlockData {
    pub params: Values,
    pub insts: Vec<Value>,
    pub terminator: Terminator,
    /// Where the terminator came from.
    pub end: Pos,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SlotData {
    pub size: u32,
    pub align: u32,
    pub name: Option<Name>,
}

/// Each [`Op::Call`] has one of these to itself.
#[derive(Clone, Debug)]
pub struct Call {
    pub signature: Signature,
    /// The callee's address, then the arguments.
    pub operands: Values,
}

impl Call {
    pub fn callee(&self) -> Value {
        self.operands[0]
    }

    pub fn args(&self) -> &[Value] {
        &self.operands[1..]
    }
}

/// What the source says about inlining a function.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Inlining {
    #[default]
    Allowed,
    Hinted,
    Never,
}

#[derive(Clone, Debug)]
pub struct Function {
    pub signature: Signature,
    pub inlining: Inlining,
    /// Where the definition starts.
    pub pos: Pos,
    pub values: PrimaryMap<Value, ValueData>,
    pub blocks: PrimaryMap<Block, BlockData>,
    pub slots: PrimaryMap<Slot, SlotData>,
    pub calls: PrimaryMap<CallId, Call>,
    pub inlined_calls: PrimaryMap<InlineSite, InlinedCall>,
    pub(crate) constants: FxHashMap<(Op, Type), Value>,
}

impl Function {
    /// A function with only an entry block, which has the signature's parameters.
    pub fn new(signature: Signature) -> Function {
        let mut func = Function::without_blocks(signature);
        let entry = func.add_block();
        for param in func.signature.params.clone() {
            func.add_param(entry, param.ty());
        }
        func
    }

    pub(crate) fn without_blocks(signature: Signature) -> Function {
        // Enough for most small functions, whose tables would otherwise be copied several times as they grow.
        const USUAL_CONSTANTS: usize = 14;
        Function {
            signature,
            inlining: Inlining::default(),
            pos: Pos::default(),
            values: PrimaryMap::new(),
            blocks: PrimaryMap::new(),
            slots: PrimaryMap::new(),
            calls: PrimaryMap::new(),
            inlined_calls: PrimaryMap::new(),
            constants: FxHashMap::with_capacity_and_hasher(USUAL_CONSTANTS, Default::default()),
        }
    }

    /// The first block. No edge leads to it.
    pub fn entry(&self) -> Block {
        Block::from_u32(0)
    }

    /// An empty block that ends in `Unreachable`.
    pub fn add_block(&mut self) -> Block {
        self.blocks.push(BlockData::default())
    }

    pub fn add_param(&mut self, block: Block, ty: Type) -> Value {
        let param = self.create(Op::Param, ty, Pos::default());
        self.blocks[block].params.push(param);
        param
    }

    /// A new instruction that is in no block yet.
    pub fn create(&mut self, op: Op, ty: Type, pos: Pos) -> Value {
        self.values.push(ValueData { op, ty, pos, name: None.into() })
    }

    /// A new instruction at the end of a block.
    pub fn append(&mut self, block: Block, op: Op, ty: Type, pos: Pos) -> Value {
        let value = self.create(op, ty, pos);
        self.blocks[block].insts.push(value);
        value
    }

    /// The operation and the type of a new call.
    pub fn call(&mut self, callee: Value, args: &[Value], signature: Signature) -> (Op, Type) {
        let ty = signature.first_result();
        let operands = std::iter::once(callee).chain(args.iter().copied()).collect();
        (Op::Call(self.calls.push(Call { signature, operands })), ty)
    }

    /// The one value of this function for a constant operation.
    pub fn intern(&mut self, op: Op, ty: Type) -> Value {
        debug_assert!(op.is_constant());
        let data = ValueData { op, ty, pos: Pos::default(), name: None.into() };
        *self.constants.entry((op, ty)).or_insert_with(|| self.values.push(data))
    }

    /// The value for a constant operation, if the function has made one.
    pub fn find_constant(&self, op: Op, ty: Type) -> Option<Value> {
        self.constants.get(&(op, ty)).copied()
    }

    /// The constant with these bits; those beyond the type are dropped.
    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.intern(Op::Const(ty.truncate(bits)), ty)
    }

    pub fn int(&mut self, number: i32) -> Value {
        self.constant(Type::I32, number as u64)
    }

    pub fn symbol_address(&mut self, symbol: Symbol, offset: i32) -> Value {
        self.intern(Op::SymbolAddress(symbol, offset), Type::I32)
    }

    pub fn slot_address(&mut self, slot: Slot, offset: i32) -> Value {
        self.intern(Op::SlotAddress(slot, offset), Type::I32)
    }

    /// The bits of a number.
    #[inline]
    pub fn as_const(&self, value: Value) -> Option<u64> {
        if let Op::Const(bits) = self[value].op { Some(bits) } else { None }
    }

    /// An `I32` constant.
    #[inline]
    pub fn as_int(&self, value: Value) -> Option<i32> {
        self.as_const(value).filter(|_| self[value].ty == Type::I32).map(|bits| bits as i32)
    }

    /// The function that a call names, unless it goes through a pointer.
    pub fn direct_callee(&self, call: CallId) -> Option<Symbol> {
        if let Op::SymbolAddress(symbol, 0) = self[self.calls[call].callee()].op { Some(symbol) } else { None }
    }

    #[inline]
    pub fn operands(&self, inst: Value) -> &[Value] {
        match &self.values[inst].op {
            Op::Call(call) => &self.calls[*call].operands,
            op => op.operands(),
        }
    }

    #[inline]
    pub fn operands_mut(&mut self, inst: Value) -> &mut [Value] {
        match &mut self.values[inst].op {
            Op::Call(call) => &mut self.calls[*call].operands,
            op => op.operands_mut(),
        }
    }

    /// Every use of a value in a block, by its instructions and by its terminator.
    pub fn uses_in(&self, block: Block) -> impl Iterator<Item = Value> {
        let data = &self[block];
        data.insts.iter().flat_map(|&inst| self.operands(inst)).copied().chain(data.terminator.uses())
    }

    /// Makes `old` an alias of `new`, which takes its variable name if it has none.
    pub fn replace(&mut self, old: Value, new: Value) {
        let new = self.resolve(new);
        debug_assert!(old != new && !self[old].op.is_constant());
        self[old].op = Op::Alias(new);
        if self[new].name.is_none() && !self[new].op.is_constant() {
            self[new].name = self[old].name;
        }
    }

    /// Follows aliases.
    #[inline]
    pub fn resolve(&self, mut value: Value) -> Value {
        while let Op::Alias(next) = self[value].op {
            value = next;
        }
        value
    }

    /// Replaces the aliases among an instruction's operands. It writes only those, since a processor stalls on reading
    /// an operation of which it has just written a part.
    #[inline]
    pub fn resolve_operands(&mut self, inst: Value) {
        for index in 0..self.operands(inst).len() {
            if let Op::Alias(next) = self[self.operands(inst)[index]].op {
                self.operands_mut(inst)[index] = self.resolve(next);
            }
        }
    }

    /// Rewrites every use of an alias, and drops aliases from the lists of instructions.
    /// Whoever makes a parameter an alias removes it from its block, and its arguments from the edges.
    pub fn resolve_aliases(&mut self) {
        for value in self.values.keys() {
            let target = self.resolve(value);
            let mut link = value;
            while let Op::Alias(next) = &mut self[link].op {
                link = std::mem::replace(next, target);
            }
        }
        let mut blocks = std::mem::take(&mut self.blocks);
        for data in blocks.values_mut() {
            data.insts.retain(|&inst| !matches!(self[inst].op, Op::Alias(_)));
            data.insts.iter().for_each(|&inst| self.resolve_operands(inst));
            data.terminator.uses_mut().for_each(|value| *value = self.resolve(*value));
        }
        self.blocks = blocks;
    }

    /// The symbols that reachable code names, with repeats.
    pub fn referenced_symbols(&self) -> Vec<Symbol> {
        let mut symbols = Vec::with_capacity(self.constants.len());
        for block in reverse_postorder(self) {
            self.uses_in(block).for_each(|value| {
                if let Op::SymbolAddress(symbol, _) = self[self.resolve(value)].op {
                    symbols.push(symbol);
                }
            });
        }
        symbols
    }
}

impl Graph for Function {
    fn block_count(&self) -> usize {
        self.blocks.len()
    }

    fn successors(&self, block: Block) -> impl DoubleEndedIterator<Item = Block> {
        self[block].terminator.edges().iter().map(|edge| edge.block)
    }
}

macro_rules! index_by {
    ($($key:ident => $field:ident: $data:ident;)*) => {$(
        impl Index<$key> for Function {
            type Output = $data;

            #[inline]
            fn index(&self, key: $key) -> &$data {
                &self.$field[key]
            }
        }

        impl IndexMut<$key> for Function {
            #[inline]
            fn index_mut(&mut self, key: $key) -> &mut $data {
                &mut self.$field[key]
            }
        }
    )*};
}

index_by! {
    Value => values: ValueData;
    Block => blocks: BlockData;
}
