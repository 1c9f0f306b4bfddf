//! Appends instructions to a block as they are given. Folding is left to the next clean-up.

use nova_ir::{
    Access, BinaryOp, Block, Condition, Edge, Function, Linkage, Module, Op, Pos, Probability, Signature, Terminator,
    Type, UnaryOp, Value, Width,
};

/// A value, or a number that stands for an `I32` constant.
pub trait Operand: Copy {
    fn value(self, func: &mut Function) -> Value;
}

impl Operand for Value {
    fn value(self, _: &mut Function) -> Value {
        self
    }
}

impl Operand for i32 {
    fn value(self, func: &mut Function) -> Value {
        func.int(self)
    }
}

/// Something that takes new instructions and gives their values.
pub trait Build {
    fn func(&mut self) -> &mut Function;

    fn emit(&mut self, op: Op, ty: Type) -> Value;

    fn unary(&mut self, op: UnaryOp, ty: Type, operand: Value) -> Value {
        self.emit(Op::Unary(op, operand), ty)
    }

    /// Has the type of its left operand, and wraps.
    fn binary(&mut self, op: BinaryOp, left: impl Operand, right: impl Operand) -> Value {
        let func = self.func();
        let (left, right) = (left.value(func), right.value(func));
        let ty = func[left].ty;
        self.emit(Op::binary(op, left, right), ty)
    }

    fn compare(&mut self, condition: Condition, left: impl Operand, right: impl Operand) -> Value {
        let operands = [left.value(self.func()), right.value(self.func())];
        self.emit(Op::Compare(condition, operands), Type::I32)
    }

    fn select(&mut self, condition: Value, then: impl Operand, otherwise: impl Operand) -> Value {
        let func = self.func();
        let (then, otherwise) = (then.value(func), otherwise.value(func));
        let ty = func[then].ty;
        self.emit(Op::Select([condition, then, otherwise]), ty)
    }

    fn load(&mut self, address: Value, access: Access) -> Value {
        self.emit(Op::Load(address, access), access.width.ty())
    }

    fn store(&mut self, address: Value, value: Value, access: Access) {
        self.emit(Op::Store([address, value], access), Type::Void);
    }

    /// What a load gives from a place of its size that holds the value.
    fn extend(&mut self, value: Value, width: Width) -> Value {
        match width {
            Width::I8 => self.unary(UnaryOp::Sext8, Type::I32, value),
            Width::I16 => self.unary(UnaryOp::Sext16, Type::I32, value),
            Width::U8 => self.binary(BinaryOp::And, value, 0xff),
            Width::U16 => self.binary(BinaryOp::And, value, 0xffff),
            _ if self.func()[value].ty == width.ty() => value,
            _ => self.unary(UnaryOp::Bitcast, width.ty(), value),
        }
    }

    fn call_library(&mut self, module: &mut Module, name: &str, args: &[Value], signature: Signature) -> Value {
        let callee = self.func().symbol_address(module.declare(name, Linkage::Library), 0);
        let (op, ty) = self.func().call(callee, args, signature);
        self.emit(op, ty)
    }
}

pub struct Cursor<'a> {
    pub func: &'a mut Function,
    pub block: Block,
    pub pos: Pos,
}

impl<'a> Cursor<'a> {
    /// Stands before the block's terminator.
    pub fn at_end(func: &'a mut Function, block: Block) -> Self {
        Cursor { pos: func[block].end, func, block }
    }

    /// Empties a block and shows `visit` each instruction, to [`keep`](Self::keep) or to replace. If `visit` moves
    /// the cursor to a new block, the rest follows it there, with the terminator.
    pub fn rewrite(func: &'a mut Function, block: Block, mut visit: impl FnMut(&mut Self, Value)) -> Self {
        let room = Vec::with_capacity(func[block].insts.len());
        let insts = std::mem::replace(&mut func[block].insts, room);
        let (terminator, end) = (std::mem::take(&mut func[block].terminator), func[block].end);
        let mut cursor = Cursor::at_end(func, block);
        for inst in insts {
            cursor.pos = cursor.func[inst].pos;
            visit(&mut cursor, inst);
        }
        cursor.pos = end;
        cursor.finish(terminator);
        cursor
    }

    pub fn keep(&mut self, inst: Value) {
        self.func[self.block].insts.push(inst);
    }

    pub fn finish(&mut self, terminator: Terminator) {
        self.func[self.block].terminator = terminator;
        self.func[self.block].end = self.pos;
    }

    pub fn branch(&mut self, condition: Value, edges: [Edge; 2], hint: Option<Probability>) {
        self.finish(Terminator::Branch { condition, edges, hint });
    }
}

impl Build for Cursor<'_> {
    fn func(&mut self) -> &mut Function {
        self.func
    }

    fn emit(&mut self, op: Op, ty: Type) -> Value {
        self.func.append(self.block, op, ty, self.pos)
    }
}

/// Puts a new, empty block on an edge.
pub fn split_edge(func: &mut Function, from: Block, index: usize) -> Block {
    let middle = func.add_block();
    let onward = std::mem::replace(&mut func[from].terminator.edges_mut()[index], middle.into());
    (func[middle].terminator, func[middle].end) = (Terminator::Jump(onward), func[from].end);
    middle
}

pub fn edge(block: Block, args: &[Value]) -> Edge {
    Edge { block, args: args.into() }
}
