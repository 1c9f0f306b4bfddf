//! Lowers one function: its parameters and statements, and the appending of instructions that the rest builds on.

use nova_ir::{self as ir, Block, Edge, Inlining, Op, Pos, Terminator, Value, Values, eval};
use rustc_hash::FxHashMap;

use super::place::Place;
use super::ssa::Variables;
use super::{Program, call};
use crate::source::Span;
use crate::tree::{Expr, Function, Global, Label, Local, Operation, Stmt, value_type};
use crate::types::Type;

/// What the stack, and so each argument and allocation on it, is aligned to.
pub const STACK_ALIGNMENT: u32 = 8;

pub struct Lowering<'a, 'p, 's> {
    pub(super) program: &'p mut Program<'a, 's>,
    pub func: ir::Function,
    pub variables: Variables,
    pub locals: FxHashMap<*const Local<'a>, Place>,
    /// The values that `OldValue` and `Operand` stand for.
    pub modifying: Option<(Value, Value)>,
    pub pos: Pos,
    /// The block being filled; none after a jump, until the next label.
    current: Option<Block>,
    labels: Vec<Option<Block>>,
    result: Type<'a>,
}

pub(super) fn lower<'a>(
    program: &mut Program<'a, '_>,
    global: &'a Global<'a>,
    function: &'a Function<'a>,
) -> ir::Function {
    let (signature, attributes) = (function.signature, global.attributes.get());
    let mut func = ir::Function::new(call::signature(signature, signature.parameter_types()));
    // Typical statements make this many values; growing the tables bit by bit would cost more than filling them.
    func.values.reserve(4 * function.body.len());
    func.blocks.reserve(function.labels as usize);
    func.pos = program.position(global.place());
    func.inlining = match (attributes.noinline, attributes.inline) {
        (true, _) => Inlining::Never,
        (false, true) => Inlining::Hinted,
        (false, false) => Inlining::Allowed,
    };
    let mut this = Lowering {
        program,
        variables: Variables::default(),
        locals: FxHashMap::with_capacity_and_hasher(function.body.len() / 4, Default::default()),
        modifying: None,
        pos: func.pos,
        current: Some(func.entry()),
        labels: vec![None; function.labels as usize],
        result: signature.result,
        func,
    };
    let incoming = this.func[this.func.entry()].params.clone();
    for (&parameter, &value) in signature.parameters.iter().zip(&incoming[usize::from(signature.result.is_record())..])
    {
        this.receive(parameter, value);
    }
    function.body.iter().for_each(|&statement| this.statement(statement));
    let last = this.current;
    this.statement(Stmt::Return(None, function.closing_brace));

    let Lowering { mut func, variables, .. } = this;
    let reachable = variables.finish(&mut func);
    if last.is_some_and(|last| reachable.contains(last)) && !signature.result.is_void() && global.name.text() != "main"
    {
        let message = format_args!("`{}` can reach its end without returning a value", global.name);
        program.session.reports.warning(function.closing_brace, message).help("add a `return`");
    }
    func
}

impl<'a> Lowering<'a, '_, '_> {
    fn statement(&mut self, statement: Stmt<'a>) {
        match statement {
            Stmt::Label(label) => {
                let block = self.label(label);
                self.jump(block, None);
                self.start(block);
            }
            _ if self.current.is_none() => {}
            Stmt::Evaluate(expr) => {
                self.locate(expr.span);
                self.evaluate(expr);
            }
            Stmt::Declare(local, parts) => {
                self.locate(local.span);
                self.declare(local, parts);
            }
            Stmt::Allocate { array, size, mark } => self.allocate(array, size, mark),
            Stmt::Goto { target, free, span } => {
                self.locate(span);
                if let Some(mark) = free {
                    let mark = self.local(mark);
                    let top = self.load(mark, Type::CHAR_POINTER);
                    self.emit(Op::StackRestore(top), ir::Type::Void);
                }
                let target = self.label(target);
                self.jump(target, None);
            }
            Stmt::Branch(test, labels) => {
                self.locate(test.span);
                let targets = labels.map(|label| self.label(label));
                self.branch(test, targets, None);
            }
            Stmt::Switch { value, cases, default } => {
                self.locate(value.span);
                let value = self.value(value);
                let edges = cases
                    .iter()
                    .map(|&(_, label)| label)
                    .chain([default])
                    .map(|label| self.label(label).into())
                    .collect();
                self.terminate(Terminator::Switch {
                    value,
                    cases: cases.iter().map(|&(bits, _)| bits).collect(),
                    edges,
                });
            }
            Stmt::Return(value, span) => {
                self.locate(span);
                let results = self.results(value);
                self.terminate(Terminator::Return(results));
            }
        }
    }

    /// What a `return` hands back. A missing value is zero.
    fn results(&mut self, value: Option<&'a Expr<'a>>) -> Values {
        let result = match value {
            _ if self.result.is_void() => return Values::new(),
            _ if self.result.is_record() => {
                let address = self.func[self.func.entry()].params[0];
                if let Some(value) = value {
                    self.initialize(Place::at(address), value);
                }
                address
            }
            Some(value) => self.value(value),
            None => self.func.constant(value_type(self.result), 0),
        };
        Values::from_slice(&[result])
    }

    fn label(&mut self, label: Label) -> Block {
        *self.labels[label.0 as usize].get_or_insert_with(|| self.func.add_block())
    }

    pub fn locate(&mut self, span: Span) {
        self.pos = self.program.position(span);
    }

    /// The block being filled. What follows a call that does not return goes into one that nothing reaches.
    pub fn block(&mut self) -> Block {
        *self.current.get_or_insert_with(|| self.func.add_block())
    }

    pub fn start(&mut self, block: Block) {
        self.current = Some(block);
    }

    pub fn terminate(&mut self, terminator: Terminator) {
        if let Some(block) = self.current.take() {
            (self.func[block].terminator, self.func[block].end) = (terminator, self.pos);
        }
    }

    pub fn jump(&mut self, block: Block, argument: Option<Value>) {
        self.terminate(Terminator::Jump(Edge { block, args: argument.into_iter().collect() }));
    }

    pub fn emit(&mut self, op: Op, ty: ir::Type) -> Value {
        let block = self.block();
        self.func.append(block, op, ty, self.pos)
    }

    pub fn unary(&mut self, op: ir::UnaryOp, operand: Value, ty: ir::Type) -> Value {
        match self.func.as_const(operand).and_then(|bits| eval::unary(op, self.func[operand].ty, ty, bits)) {
            Some(bits) => self.func.constant(ty, bits),
            None => self.emit(Op::Unary(op, operand), ty),
        }
    }

    pub fn binary(&mut self, operation: Operation, left: Value, right: Value) -> Value {
        let of = self.func[left].ty;
        let (op, ty) = match operation {
            Operation::Arithmetic(op, overflow) => (Op::Binary(op, [left, right], overflow), of),
            Operation::Compare(condition) => (Op::Compare(condition, [left, right]), ir::Type::I32),
        };
        match self.func.as_const(left).zip(self.func.as_const(right)).and_then(|(a, b)| operation.evaluate(of, a, b)) {
            Some(bits) => self.func.constant(ty, bits),
            None => self.emit(op, ty),
        }
    }

    /// A wrapping operation whose right operand is a constant.
    pub fn with_constant(&mut self, op: ir::BinaryOp, left: Value, right: u64) -> Value {
        if right == 0 && op != ir::BinaryOp::And {
            return left;
        }
        let right = self.func.constant(if op.is_shift() { ir::Type::I32 } else { self.func[left].ty }, right);
        self.binary(Operation::wrapping(op), left, right)
    }
}
