//! Prints a function's reachable blocks in reverse postorder, numbering blocks and values as they come.

use std::fmt::{self, Display, Formatter, Result};

use cranelift_entity::SecondaryMap;

use super::{display_linkage, display_symbol, spellable};
use crate::graph::reverse_postorder;
use crate::*;

/// `func` need not be in the module at the time, so that a pass can print what it has taken out.
pub fn display_function<'a>(module: &'a Module, symbol: Symbol, func: &'a Function) -> impl Display {
    let order = reverse_postorder(func);
    let mut printer = Printer { module, func, values: SecondaryMap::new(), blocks: SecondaryMap::new() };
    let defined = order.iter().flat_map(|&block| func[block].params.iter().chain(&func[block].insts));
    for (number, &value) in defined.filter(|&&value| func[value].ty != Type::Void).enumerate() {
        printer.values[value] = Some(number);
    }
    order.iter().enumerate().for_each(|(number, &block)| printer.blocks[block] = number);
    fmt::from_fn(move |f| {
        let (linkage, name) = (display_linkage(module, symbol), display_symbol(module, symbol, 0));
        let inlining = match func.inlining {
            Inlining::Allowed => "",
            Inlining::Hinted => " inline",
            Inlining::Never => " noinline",
        };
        writeln!(f, "{linkage}fn {name}{}{inlining} {{", signature(&func.signature))?;
        for (slot, data) in &func.slots {
            writeln!(f, "    slot {} size {} align {}", printer.slot(slot), data.size, data.align)?;
        }
        order.iter().try_for_each(|&block| printer.block(f, block))?;
        writeln!(f, "}}")
    })
}

fn commas<T: Display>(items: impl Iterator<Item = T> + Clone) -> impl Display {
    fmt::from_fn(move |f| {
        items
            .clone()
            .enumerate()
            .try_for_each(|(index, item)| write!(f, "{}{item}", if index == 0 { "" } else { ", " }))
    })
}

fn signature(signature: &Signature) -> impl Display {
    fmt::from_fn(move |f| {
        let params = signature.params.iter().map(|param| match param {
            Param::Scalar(ty) => ty.to_string(),
            Param::FirstHalf => "half".to_owned(),
            Param::Memory { size, align } => format!("memory size {size} align {align}"),
        });
        write!(f, "({})", commas(params.chain(signature.variadic.then(|| "...".to_owned()))))?;
        if signature.results.is_empty() { Ok(()) } else { write!(f, " -> {}", commas(signature.results.iter())) }
    })
}

fn extent(extent: Extent) -> impl Display {
    let volatile = if extent.volatile { " volatile" } else { "" };
    fmt::from_fn(move |f| write!(f, "size {} align {}{volatile}", extent.size, extent.align))
}

struct Printer<'a> {
    module: &'a Module,
    func: &'a Function,
    values: SecondaryMap<Value, Option<usize>>,
    blocks: SecondaryMap<Block, usize>,
}

impl Printer<'_> {
    fn numbered(&self, f: &mut Formatter, sigil: char, name: Option<Name>, number: usize) -> Result {
        match name.and_then(|name| spellable(&self.module.names[name])) {
            Some(name) => write!(f, "{sigil}{name}.{number}"),
            None => write!(f, "{sigil}{number}"),
        }
    }

    fn slot(&self, slot: Slot) -> impl Display {
        fmt::from_fn(move |f| self.numbered(f, '$', self.func.slots[slot].name, slot.as_u32() as usize))
    }

    fn value(&self, value: Value) -> impl Display {
        let value = self.func.resolve(value);
        let ValueData { op, ty, name, .. } = self.func[value];
        fmt::from_fn(move |f| match (op, ty) {
            (Op::Const(bits), Type::I32) => write!(f, "{}", bits as i32),
            (Op::Const(bits), Type::I64) => write!(f, "{}L", bits as i64),
            (Op::Const(bits), _) if !eval::float(ty, bits).is_finite() => write!(f, "{ty}({bits:#x})"),
            (Op::Const(bits), Type::F32) => write!(f, "{:?}f", f32::from_bits(bits as u32)),
            (Op::Const(bits), _) => write!(f, "{:?}", f64::from_bits(bits)),
            (Op::SymbolAddress(symbol, offset), _) => display_symbol(self.module, symbol, offset).fmt(f),
            (Op::SlotAddress(slot, 0), _) => self.slot(slot).fmt(f),
            (Op::SlotAddress(slot, offset), _) => write!(f, "{}{offset:+}", self.slot(slot)),
            _ => match self.values[value] {
                Some(number) => self.numbered(f, '%', name.expand(), number),
                None => write!(f, "%undefined.{}", value.as_u32()),
            },
        })
    }

    fn list(&self, values: &[Value]) -> impl Display {
        commas(values.iter().map(|&value| self.value(value)))
    }

    fn edge(&self, edge: &Edge) -> impl Display {
        fmt::from_fn(move |f| {
            write!(f, "b{}", self.blocks[edge.block])?;
            if edge.args.is_empty() { Ok(()) } else { write!(f, "({})", self.list(&edge.args)) }
        })
    }

    fn block(&self, f: &mut Formatter, block: Block) -> Result {
        let data = &self.func[block];
        write!(f, "b{}", self.blocks[block])?;
        if !data.params.is_empty() {
            let params = data.params.iter().map(|&param| format!("{}: {}", self.value(param), self.func[param].ty));
            write!(f, "({})", commas(params))?;
        }
        writeln!(f, ":")?;
        for &inst in data.insts.iter().filter(|&&inst| !matches!(self.func[inst].op, Op::Alias(_))) {
            f.write_str("    ")?;
            if self.func[inst].ty != Type::Void {
                write!(f, "{} = ", self.value(inst))?;
            }
            self.operation(f, inst)?;
            writeln!(f)?;
        }
        f.write_str("    ")?;
        self.terminator(f, &data.terminator)?;
        writeln!(f)
    }

    fn operation(&self, f: &mut Formatter, inst: Value) -> Result {
        let (ty, operands) = (self.func[inst].ty, self.list(self.func.operands(inst)));
        match self.func[inst].op {
            Op::Const(_) | Op::SymbolAddress(..) | Op::SlotAddress(..) | Op::Param | Op::Alias(_) => {
                f.write_str("misplaced")
            }
            Op::Unary(op, _) => write!(f, "{op} {ty} {operands}"),
            Op::Binary(op, _, Overflow::Wraps) => write!(f, "{op} {ty} {operands}"),
            Op::Binary(op, _, Overflow::NoSignedWrap) => write!(f, "{op} nsw {ty} {operands}"),
            Op::Compare(condition, _) => write!(f, "{condition} {operands}"),
            Op::Select(_) => write!(f, "select {ty} {operands}"),
            Op::Load(address, access) => self.access(f, address, access, None),
            Op::Store([address, value], access) => self.access(f, address, access, Some(value)),
            Op::Copy(_, bytes) => write!(f, "copy {operands} {}", extent(bytes)),
            Op::Fill(_, byte, bytes) => write!(f, "fill {operands} with {byte} {}", extent(bytes)),
            Op::Call(call) => {
                let call = &self.func.calls[call];
                let (callee, args) = (self.value(call.callee()), self.list(call.args()));
                write!(f, "call {callee}({args}) : {}", signature(&call.signature))
            }
            Op::CallResult(_, index) => write!(f, "result {ty} {operands}, {index}"),
            Op::Syscall(_) => write!(f, "syscall {operands}"),
            Op::VarArgs => f.write_str("varargs"),
            Op::Allocate(_) => write!(f, "allocate {operands}"),
            Op::StackSave => f.write_str("stack_save"),
            Op::StackRestore(_) => write!(f, "stack_restore {operands}"),
        }
    }

    fn access(&self, f: &mut Formatter, address: Value, access: Access, stored: Option<Value>) -> Result {
        let name = if stored.is_some() { "store" } else { "load" };
        let volatile = if access.volatile { " volatile" } else { "" };
        write!(f, "{name}{volatile} {} [{}", access.width, self.value(address))?;
        if access.offset != 0 {
            write!(f, ", {}", access.offset)?;
        }
        f.write_str("]")?;
        if let Some(value) = stored {
            write!(f, ", {}", self.value(value))?;
        }
        if access.tag != AliasTag::ANY {
            write!(f, " !{}", access.tag.class)?;
        }
        access.tag.member.map_or(Ok(()), |member| write!(f, "({}, {})", member.record, member.index))
    }

    fn terminator(&self, f: &mut Formatter, terminator: &Terminator) -> Result {
        let operands = self.list(terminator.operands());
        let edges = commas(terminator.edges().iter().map(|edge| self.edge(edge)));
        match terminator {
            Terminator::Jump(_) => write!(f, "jump {edges}"),
            Terminator::Branch { hint: None, .. } => write!(f, "branch {operands}, {edges}"),
            Terminator::Branch { hint: Some(hint), .. } => {
                write!(f, "branch {operands}, {edges} chance {}", hint.percent())
            }
            Terminator::Switch { cases, edges, .. } => {
                let arms = cases.iter().zip(edges).map(|(case, edge)| format!("{case}: {}", self.edge(edge)));
                write!(f, "switch {operands} [{}] else {}", commas(arms), self.edge(&edges[cases.len()]))
            }
            Terminator::Table { .. } => write!(f, "table {operands} [{edges}]"),
            Terminator::Return(values) if values.is_empty() => f.write_str("return"),
            Terminator::Return(_) => write!(f, "return {operands}"),
            Terminator::Trap => f.write_str("trap"),
            Terminator::Unreachable => f.write_str("unreachable"),
        }
    }
}
