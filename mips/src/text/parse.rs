//! Parses a `.mir` file, as nova prints it or as a person types it.
//!
//! A person may leave out the header, the first block's label, frequencies, a branch's second target and a jump to the
//! next block, and may assign a register more than once: [`Function::normalize`] makes proper SSA of that.

use std::ops::Range;

use cranelift_entity::SecondaryMap;
use nova_ir::text::{Heading, ParseError, Scanner, Token, parse_header, parse_item, variable_in};
use nova_ir::{Block, Module, Slot, Symbol, Type};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::mir::{self, Access, BlockData, Function, Imm, Inst, InstId, SlotData, VReg, verify};
use crate::{Effect, Opcode, PReg, RegSet, Target};

pub(super) type Parsed<T> = Result<T, ParseError>;

/// The target that a parsed module names. `text` is its file, to locate an error in.
pub fn target_of(module: &Module, text: &str) -> Parsed<Target> {
    let start = text.find('"').unwrap_or(0);
    let error = |message| ParseError { message, span: start..start };
    let target: Target = module.target.parse().map_err(|unknown| error(format!("{unknown}")))?;
    if target.endian() == module.endian {
        Ok(target)
    } else {
        Err(error(format!("{target} is {}-endian", target.endian())))
    }
}

/// Parses and verifies functions that are still to be allocated.
pub fn parse_module(text: &str) -> Parsed<mir::Module> {
    parse(text, true)
}

/// Parses functions on physical registers, without verifying them.
pub fn parse_allocated(text: &str) -> Parsed<mir::Module> {
    parse(text, false)
}

fn parse(text: &str, is_virtual: bool) -> Parsed<mir::Module> {
    let mut scanner = Scanner::new(text);
    let mut shared = parse_header(&mut scanner)?;
    let target = target_of(&shared, text)?;
    let (mut functions, mut spans) = (Vec::new(), Vec::new());
    while scanner.peek() != Token::End {
        let Heading::Function(symbol) = parse_item(&mut scanner, &mut shared)? else { continue };
        // An SSA function stands in, so that a second definition of the name is refused.
        shared.functions[symbol] = Some(Box::new(nova_ir::Function::new(Default::default())));
        let mut parser = Parser::new(&mut shared, symbol, target, &mut spans);
        parser.function(&mut scanner)?;
        functions.push(parser.finish(is_virtual)?);
    }
    shared.functions.clear();
    let mut module = mir::Module { shared, functions };
    if is_virtual {
        verify::module(&module).map_err(|error| located(error, &spans))?;
    }
    module.functions.iter_mut().for_each(|func| func.insts.for_each_mut(|inst| inst.source = None.into()));
    Ok(module)
}

fn located(error: verify::VerifyError, spans: &[Range<usize>]) -> ParseError {
    ParseError {
        message: error.problem,
        span: error.inst.map_or(0..0, |source| spans[source.as_u32() as usize].clone()),
    }
}

pub(super) struct Parser<'a, 'm> {
    pub module: &'m mut Module,
    pub func: Function,
    target: Target,
    /// Where each instruction of the file is. Until parsing is done, an instruction's `source` indexes this.
    spans: &'m mut Vec<Range<usize>>,
    vregs: FxHashMap<&'a str, VReg>,
    pub slots: FxHashMap<&'a str, Slot>,
    blocks: FxHashMap<&'a str, (Block, Range<usize>)>,
    /// The blocks in the order of their labels.
    order: Vec<Block>,
    is_labelled: SecondaryMap<Block, bool>,
}

impl<'a, 'm> Parser<'a, 'm> {
    fn new(module: &'m mut Module, symbol: Symbol, target: Target, spans: &'m mut Vec<Range<usize>>) -> Self {
        let mut func = Function::new(symbol, target.reserved().with(PReg::GP));
        let entry = func.blocks.push(BlockData::default());
        Parser {
            module,
            func,
            target,
            spans,
            vregs: FxHashMap::default(),
            slots: FxHashMap::default(),
            blocks: FxHashMap::default(),
            order: vec![entry],
            is_labelled: SecondaryMap::new(),
        }
    }

    fn finish(mut self, is_virtual: bool) -> Parsed<Function> {
        let undefined = self.blocks.values().filter(|(block, _)| !self.is_labelled[*block]).map(|(_, span)| span);
        if let Some(span) = undefined.min_by_key(|span| span.start) {
            return Err(ParseError { message: "no block has this label".to_owned(), span: span.clone() });
        }
        if is_virtual {
            self.func
                .normalize()
                .and_then(|()| verify::function(&self.func, self.target))
                .map_err(|error| located(error, self.spans))?;
        }
        Ok(self.func)
    }

    pub fn locate(&mut self, inst: Inst, span: Range<usize>) -> Inst {
        self.spans.push(span);
        Inst { source: InstId::from_u32(self.spans.len() as u32 - 1).into(), ..inst }
    }

    fn function(&mut self, scanner: &mut Scanner<'a>) -> Parsed<()> {
        let mut entry = self.locate(Inst::new(Opcode::Entry, &[], Imm::None), scanner.span());
        scanner.expect("(")?;
        scanner.list(")", |scanner| self.operand(scanner, Access::Def).map(|param| entry.operands.push(param)))?;
        self.func.tailored = scanner.eat("tailored");
        if scanner.eat("reserves") {
            self.func.reserved = self.target.reserved() | registers(scanner)?;
            if !(self.func.reserved - self.target.reserved() - RegSet::of(&[PReg::AT, PReg::GP, PReg::FP])).is_empty() {
                return Err(
                    scanner.error("a function can reserve only `$at`, `$gp` and `$fp` beside what its target does")
                );
            }
        }
        if scanner.eat("outgoing") {
            self.func.outgoing = scanner.integer()?;
        }
        self.func.insts.push(self.order[0], entry);
        scanner.expect("{")?;
        while self.declaration(scanner)? {}
        while scanner.text() != "}" {
            if scanner.peek() == Token::Word && Opcode::from_name(scanner.text()).is_none() {
                self.label(scanner)?;
            } else {
                self.statement(scanner)?;
            }
        }
        if !self.is_closed() {
            return Err(scanner.expected("`ret` or `j` to end the last block"));
        }
        scanner.expect("}")
    }

    fn declaration(&mut self, scanner: &mut Scanner<'a>) -> Parsed<bool> {
        if scanner.eat("slot") {
            let spelling = scanner.take(Token::Word, "the slot's name")?;
            if self.slots.insert(spelling, self.func.slots.next_key()).is_some() {
                return Err(scanner.error("this name is defined twice"));
            }
            let name =
                variable_in(spelling).filter(|&name| name != "_").map(|name| self.module.names.push(name.to_owned()));
            let (size, align) = (scanner.field("size")?, scanner.field("align")?);
            if ![1, 2, 4, 8].contains(&align) {
                return Err(scanner.error("the alignment of a slot is 1, 2, 4 or 8"));
            }
            self.func.slots.push(SlotData { size, align, name });
        } else if scanner.eat("table") {
            if scanner.integer::<usize>()? != self.func.tables.len() {
                return Err(scanner.error("tables are numbered in order from 0"));
            }
            let mut targets = Vec::new();
            scanner.expect("[")?;
            scanner.list("]", |scanner| self.block_name(scanner).map(|block| targets.push(block)))?;
            self.func.tables.push(targets);
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    fn current(&self) -> Block {
        self.order[self.order.len() - 1]
    }

    /// Whether the current block has its terminator, with all its targets.
    fn is_closed(&self) -> bool {
        let data = &self.func[self.current()];
        self.func.insts[self.current()].last().is_some_and(|last| {
            last.opcode.is_terminator() && (last.effect() != Effect::Branch || data.successors.len() == 2)
        })
    }

    /// Starts a block, which the one before falls into unless that is closed.
    fn open(&mut self, block: Block, span: Range<usize>) {
        let current = self.current();
        if !self.is_closed() {
            if !self.func.insts[current].last().is_some_and(|last| last.opcode.is_terminator()) {
                let jump = self.locate(Inst::new(Opcode::Jump, &[], Imm::None), span);
                self.func.insts.push(current, jump);
            }
            self.func[current].successors.push(block);
        }
        self.order.push(block);
    }

    fn label(&mut self, scanner: &mut Scanner<'a>) -> Parsed<()> {
        let (span, name) = (scanner.span(), scanner.text());
        // What nova prints gives the entry block a label, which nothing jumps to.
        let is_entry = name == "b0"
            && self.order.len() == 1
            && self.func.insts[self.current()].len() == 1
            && !self.blocks.contains_key(name);
        if is_entry {
            self.blocks.insert(name, (self.current(), span.clone()));
        }
        let block = self.block_name(scanner)?;
        if ![":", "(", "frequency"].contains(&scanner.text()) {
            return Err(scanner.error(format!("there is no instruction `{name}`")));
        }
        if std::mem::replace(&mut self.is_labelled[block], true) {
            return Err(scanner.error("this label is defined twice"));
        }
        if !is_entry {
            self.open(block, span);
        }
        self.func[block].params = self.values(scanner, Access::Def)?;
        if scanner.eat("frequency") {
            let is_sane = |frequency: &f32| (1e-30..1e30).contains(frequency);
            self.func[block].frequency =
                scanner.lookup("a positive number", |text| text.parse().ok().filter(is_sane))?;
        }
        scanner.expect(":")
    }

    fn statement(&mut self, scanner: &mut Scanner<'a>) -> Parsed<()> {
        if self.func.insts[self.current()].last().is_some_and(|last| last.opcode.is_terminator()) {
            let unnamed = self.func.blocks.push(BlockData::default());
            self.open(unnamed, scanner.span());
        }
        let block = self.current();
        let inst = self.instruction(scanner, block)?;
        self.func.insts.push(block, inst);
        Ok(())
    }

    pub fn block_name(&mut self, scanner: &mut Scanner<'a>) -> Parsed<Block> {
        let span = scanner.span();
        let name = scanner.take(Token::Word, "a label")?;
        Ok(self.blocks.entry(name).or_insert_with(|| (self.func.blocks.push(BlockData::default()), span)).0)
    }

    pub fn vreg(&mut self, spelling: &'a str) -> VReg {
        *self.vregs.entry(spelling).or_insert_with(|| {
            let vreg = self.func.add_vreg(Type::I32);
            self.func.vregs[vreg].name =
                variable_in(&spelling[1..]).map(|name| self.module.names.push(name.to_owned())).into();
            vreg
        })
    }

    /// A block's parameters or arguments, if there are any.
    pub fn values(&mut self, scanner: &mut Scanner<'a>, access: Access) -> Parsed<SmallVec<[VReg; 4]>> {
        let mut values = SmallVec::new();
        if scanner.eat("(") {
            scanner.list(")", |scanner| {
                let operand = self.operand(scanner, access)?;
                let is_plain = operand.access == access && operand.constraint == mir::Constraint::Any;
                values.push(
                    operand
                        .vreg()
                        .filter(|_| is_plain)
                        .ok_or_else(|| scanner.error("only a plain value can stand here"))?,
                );
                Ok(())
            })?;
        }
        Ok(values)
    }
}

pub(super) fn registers(scanner: &mut Scanner) -> Parsed<RegSet> {
    let mut set = RegSet::EMPTY;
    scanner.expect("[")?;
    scanner.list("]", |scanner| scanner.lookup("a register", PReg::from_name).map(|reg| set.insert(reg)))?;
    Ok(set)
}
