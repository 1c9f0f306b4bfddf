//! Checks the rules that every pass may rely on, in the blocks that the entry reaches.
//!
//! 1. The entry block has the signature's parameters, and no edge leads to it.
//! 2. A value is defined once, and its definition dominates its uses. Constants are in no block. No alias is left.
//! 3. Operands, results, block arguments and returned values have the types that their place asks for.
//! 4. A switch has distinct cases, with one edge each and a default.
//! 5. Data lies inside its object, in order, and alignments are powers of two.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashSet;

use crate::graph::{Cfg, Dominators};
use crate::{
    BinaryOp, Block, Data, Datum, Function, Module, Op, Param, Signature, Symbol, Terminator, Type, UnaryOp, Value,
    require,
};

/// The largest object or slot, in bytes.
pub const MAX_OBJECT_SIZE: u32 = 1 << 30;
/// An argument is copied word by word.
pub const MAX_ARGUMENT_SIZE: u32 = 1 << 18;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{problem}")]
pub struct VerifyError {
    pub problem: String,
    /// The instruction at fault, or else the block whose parameters or terminator are.
    pub inst: Option<Value>,
    pub block: Option<Block>,
}

/// Checks every definition, and names the first that is wrong.
pub fn module(module: &Module) -> Result<(), (Symbol, VerifyError)> {
    module.defined_data().try_for_each(|(symbol, object)| data(object).map_err(|error| (symbol, error)))?;
    module.defined_functions().try_for_each(|(symbol, func)| function(func).map_err(|error| (symbol, error)))
}

pub fn data(data: &Data) -> Result<(), VerifyError> {
    let mut end = 0;
    let in_order = data.contents.iter().all(|(at, datum)| {
        let fits = end <= u64::from(*at) && (matches!(datum, Datum::Bytes(_)) || (at % 4 == 0 && data.align >= 4));
        end = u64::from(*at) + u64::from(datum.size());
        fits
    });
    require(in_order && end <= data.size.into(), "the contents overlap, are misaligned or do not fit")
        .and(object(data.size, data.align))
        .map_err(|problem| VerifyError { problem, inst: None, block: None })
}

pub fn function(func: &Function) -> Result<(), VerifyError> {
    let cfg = Cfg::new(func);
    let mut verifier = Verifier { func, dominators: Dominators::new(&cfg), defined_in: SecondaryMap::new() };
    verifier.header(&cfg).map_err(|problem| VerifyError { problem, inst: None, block: Some(func.entry()) })?;
    for &block in cfg.order() {
        let fault = |inst| move |problem| VerifyError { problem, inst, block: Some(block) };
        for &param in &func[block].params {
            let is_param = func[param].op == Op::Param && func[param].ty != Type::Void;
            require(is_param, "a parameter is not one").and(verifier.define(param, block)).map_err(fault(None))?;
        }
        for &inst in &func[block].insts {
            verifier.instruction(inst, block).map_err(fault(Some(inst)))?;
        }
        verifier.terminator(block).map_err(fault(None))?;
    }
    Ok(())
}

type Check = Result<(), String>;

fn object(size: u32, align: u32) -> Check {
    require(align.is_power_of_two() && align <= 1 << 16, "the alignment is not a power of two up to 65536")
        .and(require(size <= MAX_OBJECT_SIZE, "the size is over 1 GiB"))
}

fn params(params: &[Param]) -> Check {
    params.iter().try_for_each(|param| match *param {
        Param::Memory { size, align } => object(size, align),
        _ => require(param.ty() != Type::Void, "a parameter is void"),
    })
}

fn results(types: &[Type]) -> Check {
    let words: u32 = types.iter().filter(|ty| ty.is_integer()).map(|ty| ty.bytes() / 4).sum();
    let floats = types.iter().filter(|ty| ty.is_float()).count();
    require(words <= 2 && floats <= 2 && !types.contains(&Type::Void), "the results do not fit the result registers")
}

struct Verifier<'a> {
    func: &'a Function,
    dominators: Dominators,
    defined_in: SecondaryMap<Value, Option<Block>>,
}

impl Verifier<'_> {
    fn header(&self, cfg: &Cfg) -> Check {
        let func = self.func;
        require(cfg.predecessors(func.entry()).is_empty(), "an edge leads to the entry block")?;
        func.slots.values().try_for_each(|slot| object(slot.size, slot.align))?;
        params(&func.signature.params).and(results(&func.signature.results))?;
        self.types(&func[func.entry()].params, func.signature.params.iter().map(|param| param.ty()), "parameters")
    }

    fn define(&mut self, value: Value, block: Block) -> Check {
        require(self.defined_in[value].replace(block).is_none(), "a value is defined twice")
    }

    fn available(&self, value: Value, block: Block) -> Check {
        match self.func[value].op {
            Op::Alias(_) => Err(format!("{value} is an alias")),
            Op::SlotAddress(slot, _) => require(self.func.slots.is_valid(slot), "a slot does not exist"),
            op if op.is_constant() => Ok(()),
            _ => require(
                self.defined_in[value].is_some_and(|home| self.dominators.dominates(home, block)),
                "a value is used where its definition does not dominate",
            ),
        }
    }

    fn types(&self, values: &[Value], wanted: impl Iterator<Item = Type> + Clone, what: &str) -> Check {
        let found = values.iter().map(|&value| self.func[value].ty);
        if found.clone().eq(wanted.clone()) {
            return Ok(());
        }
        let list = |types: Vec<Type>| types.iter().map(|ty| ty.name()).collect::<Vec<_>>().join(", ");
        Err(format!("the {what} are ({}), but should be ({})", list(found.collect()), list(wanted.collect())))
    }

    fn instruction(&mut self, inst: Value, block: Block) -> Check {
        use Type::{F64, I32, Void};
        let func = self.func;
        let (operands, ty) = (func.operands(inst), func[inst].ty);
        operands.iter().try_for_each(|&operand| self.available(operand, block))?;
        self.define(inst, block)?;
        let shape = |wanted: &[Type], result_fits: bool| {
            self.types(operands, wanted.iter().copied(), "operands")?;
            require(result_fits, "the operation does not apply to these types")
        };
        match func[inst].op {
            Op::Const(_) | Op::SymbolAddress(..) | Op::SlotAddress(..) | Op::Param | Op::Alias(_) => {
                Err("a constant, parameter or alias is listed as an instruction".to_owned())
            }
            Op::Unary(op, operand) => shape(&[func[operand].ty], converts(op, func[operand].ty, ty)),
            Op::Binary(op, ..) => match op {
                BinaryOp::JoinWords => shape(&[I32, I32], ty == F64),
                BinaryOp::FAdd | BinaryOp::FSub | BinaryOp::FMul | BinaryOp::FDiv => shape(&[ty, ty], ty.is_float()),
                BinaryOp::MulHighSigned | BinaryOp::MulHighUnsigned | BinaryOp::RotateRight => {
                    shape(&[I32, I32], ty == I32)
                }
                _ => shape(&[ty, if op.is_shift() { I32 } else { ty }], ty.is_integer()),
            },
            Op::Compare(condition, [left, _]) => {
                let of = func[left].ty;
                shape(&[of, of], ty == I32 && of != Void && of.is_float() == condition.is_float())
            }
            Op::Select(_) => shape(&[I32, ty, ty], ty != Void),
            Op::Load(_, access) => shape(&[I32], ty == access.width.ty()),
            Op::Store(_, access) => shape(&[I32, access.width.ty()], ty == Void),
            Op::Copy(_, extent) => shape(&[I32, I32], ty == Void).and(object(extent.size, extent.align)),
            Op::Fill(.., extent) => shape(&[I32], ty == Void).and(object(extent.size, extent.align)),
            Op::Call(call) => self.call(inst, &func.calls[call].signature),
            Op::CallResult(call, index) => {
                let Op::Call(call) = func[call].op else { return Err("the operand is not a call".to_owned()) };
                let result = func.calls[call].signature.results.get(usize::from(index));
                require(index > 0 && result == Some(&ty), "the call has no such result")
            }
            Op::Syscall(_) => shape(&[I32; 4], ty == I32),
            Op::VarArgs => shape(&[], ty == I32).and(require(func.signature.variadic, "the function is not variadic")),
            Op::Allocate(_) => shape(&[I32], ty == I32),
            Op::StackSave => shape(&[], ty == I32),
            Op::StackRestore(_) => shape(&[I32], ty == Void),
        }
    }

    fn call(&self, inst: Value, signature: &Signature) -> Check {
        let is_huge = |param: &Param| matches!(*param, Param::Memory { size, .. } if size > MAX_ARGUMENT_SIZE);
        require(!signature.params.iter().any(is_huge), "an argument is over 256 KiB")?;
        params(&signature.params).and(results(&signature.results))?;
        let wanted = std::iter::once(Type::I32).chain(signature.params.iter().map(|param| param.ty()));
        self.types(self.func.operands(inst), wanted, "operands")?;
        require(self.func[inst].ty == signature.first_result(), "the operation does not apply to these types")
    }

    fn terminator(&self, block: Block) -> Check {
        let func = self.func;
        let terminator = &func[block].terminator;
        terminator.uses().try_for_each(|value| self.available(value, block))?;
        for edge in terminator.edges() {
            self.types(&edge.args, func[edge.block].params.iter().map(|&param| func[param].ty), "block arguments")?;
        }
        match terminator {
            Terminator::Branch { condition, .. } => {
                require(func[*condition].ty == Type::I32, "the condition is no i32")
            }
            Terminator::Table { index, edges } => {
                require(func[*index].ty == Type::I32 && !edges.is_empty(), "a table needs an i32 and an edge")
            }
            Terminator::Switch { value, cases, edges } => {
                let (ty, mut seen) = (func[*value].ty, FxHashSet::default());
                require(ty.is_integer() && edges.len() == cases.len() + 1, "a switch needs an integer and a default")?;
                require(cases.iter().all(|&case| case == ty.truncate(case)), "a case does not fit the type")?;
                require(cases.iter().all(|case| seen.insert(case)), "a case stands twice")
            }
            Terminator::Return(values) => self.types(values, func.signature.results.iter().copied(), "returned values"),
            Terminator::Jump(_) | Terminator::Trap | Terminator::Unreachable => Ok(()),
        }
    }
}

fn converts(op: UnaryOp, from: Type, to: Type) -> bool {
    use UnaryOp::*;
    match op {
        Clz | Sext8 | Sext16 | ByteSwap => (from, to) == (Type::I32, Type::I32),
        ExtendSigned | ExtendUnsigned => (from, to) == (Type::I32, Type::I64),
        Truncate => (from, to) == (Type::I64, Type::I32),
        FNeg | FAbs | FSqrt => from.is_float() && from == to,
        FConvert => from.is_float() && to.is_float() && from != to,
        FromSigned | FromUnsigned => from.is_integer() && to.is_float(),
        ToSigned | ToUnsigned => from.is_float() && to.is_integer(),
        Bitcast => from.bytes() == to.bytes() && from != to,
        LowWord | HighWord => (from, to) == (Type::F64, Type::I32),
    }
}
