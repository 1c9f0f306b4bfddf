//! Trims the signatures of private functions: arguments that are always the same constant or are never used, and
//! results that nobody looks at.
//!
//! A small local whose address is all that a parameter of a recursive function ever holds becomes static, if its own
//! function cannot be active twice. The address is then a constant, and no longer takes a register through every level
//! of the recursion.

use std::collections::{BTreeMap, BTreeSet};

use cranelift_entity::SecondaryMap;
use nova_ir::graph::reverse_postorder;
use nova_ir::text::spellable;
use nova_ir::{Block, Data, Function, Linkage, Op, Param, Signature, Slot, SlotData, Symbol, Terminator, Type, Value};
use rustc_hash::FxHashMap;

use crate::pass::Program;

const LARGEST_STATIC_SLOT: u32 = 4096;

/// What the calls of a function pass for one parameter.
#[derive(Clone, Copy, PartialEq)]
enum Passed {
    Nothing,
    Constant(Op),
    /// An address in a slot that could be static.
    Local(Symbol, Slot, i32),
    Various,
}

impl Passed {
    fn and(self, other: Passed) -> Passed {
        match (self, other) {
            (Passed::Nothing, only) | (only, Passed::Nothing) => only,
            _ if self == other => self,
            _ => Passed::Various,
        }
    }
}

/// A parameter, as its function and its index.
type Formal = (Symbol, usize);

struct Survey {
    /// Empty for a function whose signature is fixed.
    passed: SecondaryMap<Symbol, Vec<Passed>>,
    is_used: SecondaryMap<Symbol, Vec<bool>>,
    /// For each parameter, those of other functions that it is handed on to.
    handed_on: SecondaryMap<Symbol, Vec<Vec<Formal>>>,
    has_used_result: SecondaryMap<Symbol, bool>,
}

pub fn run(program: &mut Program) {
    let graph = program.call_graph();
    let functions: Vec<Symbol> = graph.callees_first().collect();
    let mut survey = Survey {
        passed: SecondaryMap::new(),
        is_used: SecondaryMap::new(),
        handed_on: SecondaryMap::new(),
        has_used_result: SecondaryMap::new(),
    };
    for &symbol in functions.iter().filter(|&&symbol| graph.is_private(program.module, symbol)) {
        let params = &program.function(symbol).signature.params;
        let start = |param: &Param| if matches!(param, Param::Scalar(_)) { Passed::Nothing } else { Passed::Various };
        survey.passed[symbol] = params.iter().map(start).collect();
        survey.is_used[symbol] = vec![false; params.len()];
        survey.handed_on[symbol] = vec![Vec::new(); params.len()];
    }
    for &symbol in &functions {
        let flow = program.flow(symbol);
        survey.scan(symbol, program.function(symbol), flow.cfg.order(), !graph.reentrant.contains(symbol));
    }
    survey.propagate(&functions);
    survey.make_locals_static(program);
    let drops_result = |program: &Program, symbol| {
        graph.is_private(program.module, symbol)
            && !survey.has_used_result[symbol]
            && !program.function(symbol).signature.results.is_empty()
    };
    let mut trims: SecondaryMap<Symbol, Option<Trim>> = SecondaryMap::new();
    for &symbol in &functions {
        let facts = survey.passed[symbol].iter().zip(&survey.is_used[symbol]);
        let kept: Vec<bool> =
            facts.map(|(&passed, &is_used)| is_used && !matches!(passed, Passed::Constant(_))).collect();
        let drops_result = drops_result(program, symbol);
        trims[symbol] = (drops_result || kept.contains(&false)).then_some(Trim { kept, drops_result });
    }
    if trims.values().all(Option::is_none) {
        return;
    }
    for &symbol in &functions {
        let func = program.module.functions[symbol].as_mut().expect("the call graph lists only functions");
        let trimmed_calls = trim_calls(func, &trims);
        trims[symbol].as_ref().inspect(|trim| trim_definition(func, trim, &survey.passed[symbol]));
        if trimmed_calls || trims[symbol].is_some() {
            program.touch(symbol);
        }
    }
    program.calls_changed();
}

impl Survey {
    fn scan(&mut self, symbol: Symbol, func: &Function, order: &[Block], has_one_frame: bool) {
        let params = if self.passed[symbol].is_empty() { &[][..] } else { &func[func.entry()].params };
        let mut indices: SecondaryMap<Value, Option<u32>> = SecondaryMap::new();
        (0..).zip(params).for_each(|(index, &param)| indices[param] = Some(index));
        let index_of = |value: Value| indices[value].map(|index| index as usize);
        let callee_of =
            |value: Value| if let Op::Call(call) = func[value].op { func.direct_callee(call) } else { None };
        let note_use = |this: &mut Survey, value: Value| {
            index_of(value).inspect(|&index| this.is_used[symbol][index] = true);
            callee_of(value).inspect(|&callee| this.has_used_result[callee] = true);
        };
        for &block in order {
            for &inst in &func[block].insts {
                let callee = callee_of(inst).filter(|&callee| !self.passed[callee].is_empty());
                for (place, &operand) in func.operands(inst).iter().enumerate() {
                    let (Some(callee), Some(place)) = (callee, place.checked_sub(1)) else {
                        note_use(self, operand);
                        continue;
                    };
                    let passed = match (index_of(operand), func[operand].op) {
                        (Some(index), _) => {
                            self.handed_on[symbol][index].push((callee, place));
                            continue;
                        }
                        (None, op @ (Op::Const(_) | Op::SymbolAddress(..))) => Passed::Constant(op),
                        (None, Op::SlotAddress(slot, offset))
                            if has_one_frame && func.slots[slot].size <= LARGEST_STATIC_SLOT =>
                        {
                            Passed::Local(symbol, slot, offset)
                        }
                        (None, _) => Passed::Various,
                    };
                    note_use(self, operand);
                    self.passed[callee][place] = self.passed[callee][place].and(passed);
                }
            }
            func[block].terminator.uses().for_each(|value| note_use(self, value));
        }
    }

    fn make_locals_static(&mut self, program: &mut Program) {
        let mut statics: BTreeMap<(Symbol, Slot), Symbol> = BTreeMap::new();
        let graph = program.call_graph();
        let mut define = |owner: Symbol, slot: Slot| {
            let SlotData { size, align, name } = program.function(owner).slots[slot];
            let stem = name.and_then(|name| spellable(&program.module.names[name])).unwrap_or("local");
            let name = format!("{}.{stem}", program.module.name_of(owner));
            let symbol = program.module.declare_unique(&name, Linkage::Internal);
            program.module.data[symbol] = Some(Data { size, align, ..Data::default() });
            symbol
        };
        for (_, list) in self.passed.iter().filter(|&(callee, _)| graph.recursive.contains(callee)) {
            for &passed in list {
                if let Passed::Local(owner, slot, _) = passed {
                    statics.entry((owner, slot)).or_insert_with(|| define(owner, slot));
                }
            }
        }
        for passed in self.passed.values_mut().flatten() {
            if let Passed::Local(owner, slot, offset) = *passed {
                let made = statics.get(&(owner, slot));
                *passed = made.map_or(Passed::Various, |&symbol| Passed::Constant(Op::SymbolAddress(symbol, offset)));
            }
        }
        let owners: BTreeSet<Symbol> = statics.keys().map(|&(owner, _)| owner).collect();
        for owner in owners {
            let mut func = *program.module.functions[owner].take().expect("a slot belongs to a function");
            for value in func.values.keys() {
                if let Op::SlotAddress(slot, offset) = func[value].op
                    && let Some(&symbol) = statics.get(&(owner, slot))
                {
                    func[value].op = Op::SymbolAddress(symbol, offset);
                }
            }
            func.compact();
            program.put(owner, func);
        }
    }

    /// Constants flow along the parameters that are handed on, and need flows back.
    fn propagate(&mut self, functions: &[Symbol]) {
        let formals = |symbol: Symbol| (0..self.passed[symbol].len()).map(move |index| (symbol, index));
        let all: Vec<Formal> = functions.iter().copied().flat_map(formals).collect();
        let mut sources: FxHashMap<Formal, Vec<Formal>> = FxHashMap::default();
        for &(symbol, index) in &all {
            self.handed_on[symbol][index]
                .iter()
                .for_each(|&target| sources.entry(target).or_default().push((symbol, index)));
        }
        let mut pending = all.clone();
        while let Some((symbol, index)) = pending.pop() {
            for &(callee, place) in &self.handed_on[symbol][index] {
                let merged = self.passed[callee][place].and(self.passed[symbol][index]);
                if std::mem::replace(&mut self.passed[callee][place], merged) != merged {
                    pending.push((callee, place));
                }
            }
        }
        pending.extend(all.into_iter().filter(|&(symbol, index)| self.is_used[symbol][index]));
        while let Some(formal) = pending.pop() {
            for &(symbol, index) in sources.get(&formal).into_iter().flatten() {
                if !std::mem::replace(&mut self.is_used[symbol][index], true) {
                    pending.push((symbol, index));
                }
            }
        }
    }
}

#[derive(Clone)]
struct Trim {
    /// For each parameter.
    kept: Vec<bool>,
    drops_result: bool,
}

impl Trim {
    fn apply(&self, signature: &mut Signature) {
        let mut kept = self.kept.iter();
        signature.params.retain(|_| kept.next() == Some(&true));
        if self.drops_result {
            signature.results.clear();
        }
    }
}

fn trim_calls(func: &mut Function, trims: &SecondaryMap<Symbol, Option<Trim>>) -> bool {
    let mut changed = false;
    for block in reverse_postorder(func) {
        for place in 0..func[block].insts.len() {
            let inst = func[block].insts[place];
            let Op::Call(id) = func[inst].op else { continue };
            let Some(trim) = func.direct_callee(id).and_then(|callee| trims[callee].as_ref()) else { continue };
            let (call, mut kept) = (&mut func.calls[id], [true].iter().chain(&trim.kept));
            call.operands.retain(|_| kept.next() == Some(&true));
            trim.apply(&mut call.signature);
            func[inst].ty = if trim.drops_result { Type::Void } else { func[inst].ty };
            changed = true;
        }
    }
    changed
}

fn trim_definition(func: &mut Function, trim: &Trim, passed: &[Passed]) {
    let entry = func.entry();
    for ((param, &is_kept), &passed) in std::mem::take(&mut func[entry].params).into_iter().zip(&trim.kept).zip(passed)
    {
        if is_kept {
            func[entry].params.push(param);
        } else {
            let constant =
                func.intern(if let Passed::Constant(op) = passed { op } else { Op::Const(0) }, func[param].ty);
            func.replace(param, constant);
        }
    }
    trim.apply(&mut func.signature);
    for data in func.blocks.values_mut().filter(|_| trim.drops_result) {
        if let Terminator::Return(values) = &mut data.terminator {
            values.clear();
        }
    }
    func.resolve_aliases();
}
