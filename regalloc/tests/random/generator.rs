//! Writes a random function in machine IR that keeps the verifier's rules, and little else.
//!
//! Any block may jump to any other but the entry, so loops are often irreducible, and some never end.

use fastrand::Rng;
use nova_ir::graph::{Cfg, Dominators, Graph};
use nova_ir::{Block, Type};
use nova_mips::{Bank, PReg, RegSet};

use Type::{F32, F64, I32};

/// The opcode, the type of the result, and those of the inputs.
const OPERATIONS: &[(&str, Type, &[Type])] = &[
    ("addu", I32, &[I32, I32]),
    ("subu", I32, &[I32, I32]),
    ("xor", I32, &[I32, I32]),
    ("move", I32, &[I32]),
    ("mfc1", I32, &[F32]),
    ("mflc1", I32, &[F64]),
    ("add.s", F32, &[F32, F32]),
    ("mov.s", F32, &[F32]),
    ("cvt.s.d", F32, &[F64]),
    ("add.d", F64, &[F64, F64]),
    ("mov.d", F64, &[F64]),
    ("mtlc1", F64, &[I32]),
];

/// The registers of fixed operands. With few registers, some of them cannot be allocated.
const FIXED: [&[PReg]; 2] = [
    &[PReg::V0, PReg::V1, PReg::A0, PReg::A1, PReg::A2, PReg::A3, PReg::T0, PReg::T9],
    &[PReg::F0, PReg::F2, PReg::F4, PReg::F12, PReg::F14],
];

#[derive(Clone, Copy)]
struct Value {
    number: usize,
    ty: Type,
}

/// The successors of each block.
struct Shape(Vec<Vec<Block>>);

impl Graph for Shape {
    fn block_count(&self) -> usize {
        self.0.len()
    }

    fn successors(&self, block: Block) -> impl DoubleEndedIterator<Item = Block> {
        self.0[block.as_u32() as usize].iter().copied()
    }
}

impl Shape {
    fn random(rng: &mut Rng) -> Shape {
        let count = if rng.bool() { rng.u32(1..5) } else { rng.u32(1..14) };
        let mut successors = vec![Vec::new(); count as usize];
        for block in 1..count {
            let has_room = |from: &u32| successors[*from as usize].len() < 2;
            let from = Some(rng.u32(0..block)).filter(has_room).unwrap_or(block - 1);
            successors[from as usize].push(Block::from_u32(block));
        }
        for list in &mut successors {
            while count > 1 && list.len() < 2 && rng.bool() {
                list.push(Block::from_u32(rng.u32(1..count)));
            }
        }
        Shape(successors)
    }
}

pub fn function(rng: &mut Rng) -> String {
    let shape = Shape::random(rng);
    let cfg = Cfg::new(&shape);
    let dominators = Dominators::new(&cfg);
    let (oddity, length) = (rng.choice([0.0, 0.05, 0.3]).unwrap(), rng.choice([2, 6, 20]).unwrap());
    let mut writer = Writer { rng, text: String::new(), values: 0, in_scope: Vec::new(), oddity };
    let params: Vec<Vec<Value>> = (0..shape.block_count()).map(|block| writer.params(block != 0)).collect();
    let mut scopes = vec![Vec::new(); shape.block_count()];
    writer.header();
    for &block in cfg.order() {
        let index = block.as_u32() as usize;
        if let Some(parent) = dominators.parent(block) {
            writer.in_scope = [&scopes[parent.as_u32() as usize], &params[index][..]].concat();
            let declared = params[index].iter().map(|param| format!("%v{}: {}", param.number, param.ty));
            writer.line(format!("block{index}({}):", list(declared)));
        }
        (0..writer.rng.usize(0..=length)).for_each(|_| writer.instruction());
        writer.terminator(index, cfg.successors(block), &params);
        scopes[index] = writer.in_scope.clone();
    }
    writer.text + "}\n"
}

fn list(items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().collect::<Vec<_>>().join(", ")
}

struct Writer<'a> {
    rng: &'a mut Rng,
    text: String,
    values: usize,
    /// There is one of each type.
    in_scope: Vec<Value>,
    /// The chance of each constraint that instruction selection would seldom or never ask for.
    oddity: f32,
}

/// The registers that one instruction's fixed operands have taken so far.
#[derive(Default)]
struct Taken {
    before: RegSet,
    after: RegSet,
}

impl Writer<'_> {
    fn line(&mut self, line: String) {
        self.text += &(line + "\n");
    }

    fn is_odd(&mut self) -> bool {
        self.rng.f32() < self.oddity
    }

    fn any_type(&mut self) -> Type {
        self.rng.choice([I32, I32, I32, F32, F64]).unwrap()
    }

    fn fresh(&mut self, ty: Type) -> Value {
        self.values += 1;
        Value { number: self.values, ty }
    }

    fn params(&mut self, allowed: bool) -> Vec<Value> {
        let count = if allowed && self.rng.bool() { self.rng.usize(1..10) } else { 0 };
        let types: Vec<Type> = (0..count).map(|_| self.any_type()).collect();
        types.into_iter().map(|ty| self.fresh(ty)).collect()
    }

    /// A value in scope, as often as not a recent one.
    fn read(&mut self, ty: Type) -> String {
        let reach = if self.rng.bool() { 3 } else { usize::MAX };
        let candidates: Vec<&Value> = self.in_scope.iter().rev().filter(|value| value.ty == ty).take(reach).collect();
        format!("%v{}", self.rng.choice(candidates).unwrap().number)
    }

    fn define(&mut self, ty: Type) -> String {
        let value = self.fresh(ty);
        self.in_scope.push(value);
        format!("%v{}: {ty}", value.number)
    }

    /// A register that is free before the instruction, after it, or both.
    fn fix(&mut self, ty: Type, taken: &mut Taken, before: bool, after: bool) -> Option<PReg> {
        let reg = *self.rng.choice(FIXED[Bank::of(ty) as usize]).unwrap();
        if (before && taken.before.contains(reg)) || (after && taken.after.contains(reg)) {
            return None;
        }
        taken.before |= before.then_some(reg).into_iter().collect();
        taken.after |= after.then_some(reg).into_iter().collect();
        Some(reg)
    }

    fn input(&mut self, ty: Type, taken: &mut Taken) -> String {
        let (value, is_late) = (self.read(ty), self.is_odd());
        let reg = if self.is_odd() { self.fix(ty, taken, true, is_late) } else { None };
        let constraints = format!("{} {}", if is_late { "late" } else { "" }, reg.map_or("", PReg::name));
        if is_late || reg.is_some() { format!("{value}: {constraints}") } else { value }
    }

    fn output(&mut self, ty: Type, taken: &mut Taken) -> String {
        let is_early = self.is_odd();
        let reg = if self.is_odd() { self.fix(ty, taken, is_early, true) } else { None };
        format!("{} {} {}", self.define(ty), if is_early { "early" } else { "" }, reg.map_or("", PReg::name))
    }

    /// Up to `most` arguments, or results, each in a fixed register.
    fn fixed_operands(&mut self, most: usize, are_defs: bool, taken: &mut Taken) -> Vec<String> {
        let operand = |_| {
            let ty = self.any_type();
            let reg = self.fix(ty, taken, !are_defs, are_defs)?;
            Some(if are_defs { format!("{} {reg}", self.define(ty)) } else { format!("{}: {reg}", self.read(ty)) })
        };
        (0..most).filter_map(operand).collect()
    }

    fn header(&mut self) {
        let count = self.rng.usize(0..6);
        let mut params = self.fixed_operands(count, true, &mut Taken::default());
        for _ in 0..self.rng.choice([0, 0, 1, 3]).unwrap() {
            let ty = self.any_type();
            params.push(self.define(ty));
        }
        self.line(format!("fn @f({}) {{", list(params)));
        for ty in [I32, F32, F64] {
            self.constant(ty);
        }
    }

    fn constant(&mut self, ty: Type) {
        let source = match ty {
            F32 => "lwc1.const single 0",
            F64 => "ldc1.const double 0",
            _ => self.rng.choice(["li 1", "li 100000"]).unwrap(),
        };
        let result = self.define(ty);
        self.line(format!("{result} = {source}"));
    }

    fn instruction(&mut self) {
        let ty = self.any_type();
        match self.rng.u32(0..12) {
            0 => self.constant(ty),
            1 => self.call(),
            2 => {
                let opcode = [(F32, "movn.s"), (F64, "movn.d")].iter().find(|it| it.0 == ty).map_or("movn", |it| it.1);
                let mut taken = Taken::default();
                let inputs = list([self.input(ty, &mut taken), self.input(I32, &mut taken), self.read(ty)]);
                let result = self.define(ty);
                self.line(format!("{result} = {opcode} {inputs}"));
            }
            3 | 4 => {
                let opcode = [(F32, "swc1"), (F64, "sdc1")].iter().find(|it| it.0 == ty).map_or("sw", |it| it.1);
                let (value, address) = (self.read(ty), self.read(I32));
                self.line(format!("{opcode} {value}, 0({address})"));
            }
            _ => self.operation(),
        }
    }

    fn operation(&mut self) {
        let &(opcode, ty, types) = self.rng.choice(OPERATIONS).unwrap();
        let mut taken = Taken::default();
        let is_tied = Bank::of(types[0]) == Bank::of(ty) && self.is_odd();
        let mut inputs = vec![if is_tied { self.read(types[0]) } else { self.input(types[0], &mut taken) }];
        inputs.extend(types[1..].iter().map(|&ty| self.input(ty, &mut taken)));
        let result = if is_tied { self.define(ty) + " tied 1" } else { self.output(ty, &mut taken) };
        let clobbers = if self.is_odd() { self.clobbers(0.1, RegSet::EMPTY, &taken) } else { String::new() };
        self.line(format!("{result} = {opcode} {} {clobbers}", list(inputs)));
    }

    fn call(&mut self) {
        let mut taken = Taken::default();
        let callee = if self.rng.bool() { "call @g".to_owned() } else { format!("call_indirect {}", self.read(I32)) };
        let (arguments, results) = (self.rng.usize(0..7), self.rng.usize(0..3));
        let inputs = list([callee].into_iter().chain(self.fixed_operands(arguments, false, &mut taken)));
        let results = self.fixed_operands(results, true, &mut taken);
        let (chance, always) = match self.rng.u32(0..4) {
            0 | 1 => (0.0, RegSet::CALLER_SAVED),
            2 => (0.3, RegSet::of(&[PReg::RA])),
            _ => (1.0, RegSet::EMPTY),
        };
        let clobbers = self.clobbers(chance, always, &taken);
        let assignment = if results.is_empty() { String::new() } else { list(results) + " =" };
        self.line(format!("{assignment} {inputs} {clobbers}"));
    }

    /// Odd float registers are among them.
    fn clobbers(&mut self, chance: f32, always: RegSet, taken: &Taken) -> String {
        let reserved = RegSet::of(&[PReg::K0, PReg::K1, PReg::GP, PReg::SP]);
        let possible = RegSet::span(PReg::V0, PReg::F31) - reserved - taken.after.units();
        let clobbers = possible.iter().filter(|&reg| always.contains(reg) || self.rng.f32() < chance);
        format!("clobbers [{}]", list(clobbers.map(|reg| reg.to_string())))
    }

    fn terminator(&mut self, index: usize, successors: &[Block], params: &[Vec<Value>]) {
        let jump = |writer: &mut Self, to: Block| {
            let args = list(params[to.as_u32() as usize].iter().map(|param| writer.read(param.ty)));
            writer.line(format!("j block{}({args})", to.as_u32()));
        };
        match *successors {
            [] => {
                let count = self.rng.usize(0..4);
                let results = list(self.fixed_operands(count, false, &mut Taken::default()));
                let exit = if self.is_odd() { "trap".to_owned() } else { format!("ret {results}") };
                self.line(exit);
            }
            [to] => jump(self, to),
            _ => {
                let mut taken = Taken::default();
                let inputs = list([self.input(I32, &mut taken), self.input(I32, &mut taken)]);
                self.line(format!("bne {inputs}, edge{index}_0, edge{index}_1"));
                for (way, &to) in successors.iter().enumerate() {
                    self.line(format!("edge{index}_{way}:"));
                    jump(self, to);
                }
            }
        }
    }
}
