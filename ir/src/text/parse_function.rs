//! Parses a function, from its signature on. Values and blocks may be named before they are defined.

use std::ops::Range;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::{ParseError, Scanner, Token, parse_symbol_with_offset, variable_in};
use crate::*;

type Parsed<T> = Result<T, ParseError>;

/// Every compilation parses a dozen functions of the library, which mostly fit in this much.
const USUAL_VALUES: usize = 48;
const USUAL_BLOCKS: usize = 12;

pub(super) fn parse_function(scanner: &mut Scanner, module: &mut Module, verified: bool) -> Parsed<Function> {
    let mut func = Function::without_blocks(signature(scanner)?);
    if scanner.eat("inline") {
        func.inlining = Inlining::Hinted;
    } else if scanner.eat("noinline") {
        func.inlining = Inlining::Never;
    }
    func.values.reserve(USUAL_VALUES);
    let mut parser = Parser {
        module,
        func,
        values: FxHashMap::with_capacity_and_hasher(USUAL_VALUES, Default::default()),
        blocks: FxHashMap::with_capacity_and_hasher(USUAL_BLOCKS, Default::default()),
        slots: FxHashMap::default(),
        value_mentions: table(USUAL_VALUES),
        block_mentions: table(USUAL_BLOCKS),
    };
    scanner.expect("{")?;
    while scanner.eat("slot") {
        parser.slot(scanner)?;
    }
    parser.block(scanner)?;
    while !scanner.eat("}") {
        parser.block(scanner)?;
    }
    parser.finish(verified)
}

fn signature(scanner: &mut Scanner) -> Parsed<Signature> {
    let mut signature = Signature::default();
    scanner.expect("(")?;
    scanner.list(")", |scanner| {
        if scanner.eat("...") {
            signature.variadic = true;
        } else if scanner.eat("half") {
            signature.params.push(Param::FirstHalf);
        } else if scanner.eat("memory") {
            signature.params.push(Param::Memory { size: scanner.field("size")?, align: scanner.field("align")? });
        } else {
            signature.params.push(Param::Scalar(ty(scanner)?));
        }
        Ok(())
    })?;
    let mut more = scanner.eat("->");
    while more {
        signature.results.push(ty(scanner)?);
        more = scanner.eat(",");
    }
    Ok(signature)
}

fn ty(scanner: &mut Scanner) -> Parsed<Type> {
    scanner.lookup("a type", Type::from_name)
}

/// Where something is defined, or until then where it was first named.
#[derive(Clone, Default)]
struct Mention {
    span: Range<usize>,
    defined: bool,
}

impl Mention {
    fn define(&mut self, span: Range<usize>) -> Parsed<()> {
        if self.defined {
            return Err(ParseError { message: "this name is defined twice".to_owned(), span });
        }
        *self = Mention { span, defined: true };
        Ok(())
    }
}

struct Parser<'a, 'm> {
    module: &'m mut Module,
    func: Function,
    values: FxHashMap<&'a str, Value>,
    blocks: FxHashMap<&'a str, Block>,
    slots: FxHashMap<&'a str, Slot>,
    value_mentions: SecondaryMap<Value, Mention>,
    block_mentions: SecondaryMap<Block, Mention>,
}

impl<'a> Parser<'a, '_> {
    fn finish(self, verified: bool) -> Parsed<Function> {
        let values = self.values.values().map(|&value| &self.value_mentions[value]);
        let undefined = values
            .chain(self.func.blocks.keys().map(|block| &self.block_mentions[block]))
            .filter(|mention| !mention.defined);
        if let Some(mention) = undefined.min_by_key(|mention| mention.span.start) {
            return Err(ParseError { message: "this name is not defined".to_owned(), span: mention.span.clone() });
        }
        if verified && let Err(error) = verify::function(&self.func) {
            let block = &self.block_mentions[error.block.unwrap_or(self.func.entry())];
            let span = error.inst.map_or(block, |inst| &self.value_mentions[inst]).span.clone();
            return Err(ParseError { message: error.problem, span });
        }
        Ok(self.func)
    }

    fn variable(&mut self, spelling: &str) -> Option<Name> {
        variable_in(&spelling[1..]).map(|name| self.module.names.push(name.to_owned()))
    }

    fn slot(&mut self, scanner: &mut Scanner<'a>) -> Parsed<()> {
        let spelling = scanner.take(Token::Dollar, "a slot such as `$buffer`")?;
        if self.slots.insert(spelling, self.func.slots.next_key()).is_some() {
            return Err(scanner.error("this name is defined twice"));
        }
        let name = self.variable(spelling);
        self.func.slots.push(SlotData { size: scanner.field("size")?, align: scanner.field("align")?, name });
        Ok(())
    }

    fn block_name(&mut self, scanner: &mut Scanner<'a>) -> Parsed<Block> {
        let span = scanner.span();
        Ok(*self.blocks.entry(scanner.take(Token::Word, "a block's name")?).or_insert_with(|| {
            let block = self.func.add_block();
            self.block_mentions[block].span = span;
            block
        }))
    }

    fn value_name(&mut self, scanner: &mut Scanner<'a>) -> Parsed<Value> {
        let span = scanner.span();
        let spelling = scanner.take(Token::Value, "a value")?;
        if let Some(&value) = self.values.get(spelling) {
            return Ok(value);
        }
        let value = self.func.create(Op::Param, Type::Void, Pos::default());
        self.func[value].name = self.variable(spelling).into();
        self.values.insert(spelling, value);
        self.value_mentions[value].span = span;
        Ok(value)
    }

    fn definition(&mut self, scanner: &mut Scanner<'a>) -> Parsed<Value> {
        let span = scanner.span();
        let value = self.value_name(scanner)?;
        self.value_mentions[value].define(span)?;
        Ok(value)
    }

    fn block(&mut self, scanner: &mut Scanner<'a>) -> Parsed<()> {
        let span = scanner.span();
        let block = self.block_name(scanner)?;
        self.block_mentions[block].define(span)?;
        if scanner.eat("(") {
            scanner.list(")", |scanner| {
                let param = self.definition(scanner)?;
                scanner.expect(":")?;
                self.func[param].ty = ty(scanner)?;
                self.func[block].params.push(param);
                Ok(())
            })?;
        }
        scanner.expect(":")?;
        loop {
            let inst = if scanner.peek() == Token::Value {
                let inst = self.definition(scanner)?;
                scanner.expect("=")?;
                inst
            } else if let Some(terminator) = self.terminator(scanner)? {
                self.func[block].terminator = terminator;
                return Ok(());
            } else {
                let inst = self.func.create(Op::Param, Type::Void, Pos::default());
                self.value_mentions[inst].span = scanner.span();
                inst
            };
            (self.func[inst].op, self.func[inst].ty) = self.operation(scanner)?;
            self.func[block].insts.push(inst);
        }
    }

    fn operand(&mut self, scanner: &mut Scanner<'a>) -> Parsed<Value> {
        let text = scanner.text();
        let (ty, bits) = match scanner.peek() {
            Token::Symbol => {
                let (symbol, offset) = parse_symbol_with_offset(scanner, self.module)?;
                return Ok(self.func.symbol_address(symbol, offset));
            }
            Token::Dollar => {
                let slot = scanner.lookup("a declared slot", |name| self.slots.get(name).copied())?;
                return Ok(self.func.slot_address(slot, scanner.offset()?));
            }
            Token::Integer => {
                let ty = if text.ends_with('L') { Type::I64 } else { Type::I32 };
                (ty, bits_of(scanner, ty)?)
            }
            Token::Float => scanner.lookup("a number", |text| match text.strip_suffix('f') {
                Some(single) => Some((Type::F32, single.parse::<f32>().ok()?.to_bits().into())),
                None => Some((Type::F64, text.parse::<f64>().ok()?.to_bits())),
            })?,
            Token::Word if matches!(text, "f32" | "f64") => {
                let ty = ty(scanner)?;
                scanner.expect("(")?;
                let bits = bits_of(scanner, ty)?;
                scanner.expect(")")?;
                (ty, bits)
            }
            _ => return self.value_name(scanner),
        };
        Ok(self.func.constant(ty, bits))
    }

    fn operands<const N: usize>(&mut self, scanner: &mut Scanner<'a>) -> Parsed<[Value; N]> {
        let mut values = [self.operand(scanner)?; N];
        for value in &mut values[1..] {
            scanner.expect(",")?;
            *value = self.operand(scanner)?;
        }
        Ok(values)
    }

    /// A list in parentheses, which may be left out if it is empty.
    fn arguments(&mut self, scanner: &mut Scanner<'a>) -> Parsed<Values> {
        let mut values = Values::new();
        if scanner.eat("(") {
            scanner.list(")", |scanner| self.operand(scanner).map(|value| values.push(value)))?;
        }
        Ok(values)
    }

    fn operation(&mut self, scanner: &mut Scanner<'a>) -> Parsed<(Op, Type)> {
        let name = scanner.take(Token::Word, "an instruction")?;
        if let Some(op) = BinaryOp::from_name(name) {
            let overflow = if scanner.eat("nsw") { Overflow::NoSignedWrap } else { Overflow::Wraps };
            let ty = ty(scanner)?;
            return Ok((Op::Binary(op, self.operands(scanner)?, overflow), ty));
        }
        if let Some(op) = UnaryOp::from_name(name) {
            let ty = ty(scanner)?;
            return Ok((Op::Unary(op, self.operand(scanner)?), ty));
        }
        if let Some(condition) = Condition::from_name(name) {
            return Ok((Op::Compare(condition, self.operands(scanner)?), Type::I32));
        }
        Ok(match name {
            "select" => {
                let ty = ty(scanner)?;
                (Op::Select(self.operands(scanner)?), ty)
            }
            "load" | "store" => self.access(scanner, name == "store")?,
            "copy" => (Op::Copy(self.operands(scanner)?, extent(scanner)?), Type::Void),
            "fill" => (Op::Fill(self.operand(scanner)?, scanner.field("with")?, extent(scanner)?), Type::Void),
            "call" => {
                let (callee, args) = (self.operand(scanner)?, self.arguments(scanner)?);
                scanner.expect(":")?;
                self.func.call(callee, &args, signature(scanner)?)
            }
            "result" => {
                let (ty, call) = (ty(scanner)?, self.operand(scanner)?);
                (Op::CallResult(call, scanner.field(",")?), ty)
            }
            "syscall" => (Op::Syscall(self.operands(scanner)?), Type::I32),
            "varargs" => (Op::VarArgs, Type::I32),
            "allocate" => (Op::Allocate(self.operand(scanner)?), Type::I32),
            "stack_save" => (Op::StackSave, Type::I32),
            "stack_restore" => (Op::StackRestore(self.operand(scanner)?), Type::Void),
            _ => return Err(scanner.error(format!("there is no instruction `{name}`"))),
        })
    }

    fn access(&mut self, scanner: &mut Scanner<'a>, is_store: bool) -> Parsed<(Op, Type)> {
        let volatile = scanner.eat("volatile");
        let width = scanner.lookup("a width such as `i32` or `u8`", Width::from_name)?;
        scanner.expect("[")?;
        let address = self.operand(scanner)?;
        let offset = if scanner.eat(",") { scanner.integer()? } else { 0 };
        scanner.expect("]")?;
        let stored = if is_store { scanner.expect(",").and_then(|()| self.operand(scanner).map(Some))? } else { None };
        let mut tag = AliasTag::ANY;
        if scanner.eat("!") {
            tag.class = scanner.lookup("a class such as `int`", ScalarClass::from_name)?;
            if scanner.eat("(") {
                let record = scanner.integer::<u16>()?.try_into().map_err(|_| scanner.error("records count from 1"))?;
                tag.member = Some(Member { record, index: scanner.field(",")? });
                scanner.expect(")")?;
            }
        }
        let access = Access { width, offset, volatile, tag };
        Ok(match stored {
            Some(value) => (Op::Store([address, value], access), Type::Void),
            None => (Op::Load(address, access), width.ty()),
        })
    }

    fn edge(&mut self, scanner: &mut Scanner<'a>) -> Parsed<Edge> {
        Ok(Edge { block: self.block_name(scanner)?, args: self.arguments(scanner)? })
    }

    fn terminator(&mut self, scanner: &mut Scanner<'a>) -> Parsed<Option<Terminator>> {
        Ok(Some(if scanner.eat("jump") {
            Terminator::Jump(self.edge(scanner)?)
        } else if scanner.eat("branch") {
            let condition = self.operand(scanner)?;
            let mut edge = || scanner.expect(",").and_then(|()| self.edge(scanner));
            let edges = [edge()?, edge()?];
            let hint = if scanner.eat("chance") { Some(Probability::from_percent(scanner.integer()?)) } else { None };
            Terminator::Branch { condition, edges, hint }
        } else if scanner.eat("switch") {
            let (value, mut cases, mut edges) = (self.operand(scanner)?, Vec::new(), Vec::new());
            scanner.expect("[")?;
            scanner.list("]", |scanner| {
                cases.push(scanner.integer()?);
                scanner.expect(":")?;
                self.edge(scanner).map(|edge| edges.push(edge))
            })?;
            scanner.expect("else")?;
            edges.push(self.edge(scanner)?);
            Terminator::Switch { value, cases, edges }
        } else if scanner.eat("table") {
            let (index, mut edges) = (self.operand(scanner)?, Vec::new());
            scanner.expect("[")?;
            scanner.list("]", |scanner| self.edge(scanner).map(|edge| edges.push(edge)))?;
            Terminator::Table { index, edges }
        } else if scanner.eat("return") {
            let mut values = Values::new();
            while !scanner.at_line_end() && scanner.text() != "}" && (values.is_empty() || scanner.eat(",")) {
                values.push(self.operand(scanner)?);
            }
            Terminator::Return(values)
        } else if scanner.eat("trap") {
            Terminator::Trap
        } else if scanner.eat("unreachable") {
            Terminator::Unreachable
        } else {
            return Ok(None);
        }))
    }
}

/// A number that fits the type, whether it is signed or not.
fn bits_of(scanner: &mut Scanner, ty: Type) -> Parsed<u64> {
    let number: i128 = scanner.integer()?;
    let fits = (-1 << (ty.bits() - 1)..1 << ty.bits()).contains(&number);
    if fits { Ok(number as u64) } else { Err(scanner.error(format!("this number does not fit an {ty}"))) }
}

fn extent(scanner: &mut Scanner) -> Parsed<Extent> {
    Ok(Extent { size: scanner.field("size")?, align: scanner.field("align")?, volatile: scanner.eat("volatile") })
}
