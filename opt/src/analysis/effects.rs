//! What each function may read, write and keep a pointer to, its callees included, and what follows for each global.
//!
//! A summary describes behaviour, so it stays true while passes rewrite the function. Changing a signature ends it.

use cranelift_entity::{EntityRef, SecondaryMap};
use nova_ir::graph::reverse_postorder;
use nova_ir::{CallId, Function, Linkage, Module, Op, Param, ScalarClass, Symbol, Value};
use smallvec::SmallVec;

use super::call_graph::CallGraph;
use super::origins::{Origin, Origins};

/// If summaries still grow after this many sweeps over the module, nothing is assumed.
const MOST_SWEEPS: usize = 10;

/// A set of scalar classes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Classes(u8);

impl Classes {
    const ALL: Classes = Classes(u8::MAX);

    pub fn of(class: ScalarClass) -> Classes {
        if class == ScalarClass::Any { Classes::ALL } else { Classes(1 << class as u8) }
    }

    pub fn meets(self, other: Classes) -> bool {
        self.0 & other.0 != 0
    }
}

/// The memory that a function reads, or that it writes, apart from its own frame.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Footprint {
    /// The globals that it names. Those whose numbers are equal modulo the width share a bit.
    symbols: u128,
    /// What it touches in those of them that are exposed.
    pub in_exposed: Classes,
    /// The parameters that it goes through, a bit for each.
    pub params: u32,
    pub through_params: Classes,
    pub through_unknown: Classes,
    is_volatile: bool,
}

impl Footprint {
    fn bit(symbol: Symbol) -> u128 {
        1 << (symbol.index() % 128)
    }

    pub fn names(&self, symbol: Symbol) -> bool {
        self.symbols & Footprint::bit(symbol) != 0
    }

    pub fn goes_through(&self, param: usize) -> bool {
        has_bit(self.params, param)
    }

    /// Takes in all that does not depend on the other's parameters.
    fn absorb(&mut self, other: &Footprint) {
        self.symbols |= other.symbols;
        self.is_volatile |= other.is_volatile;
        self.in_exposed.0 |= other.in_exposed.0;
        self.through_unknown.0 |= other.through_unknown.0;
    }
}

/// Parameters beyond the mask count as the last one does.
fn has_bit(mask: u32, index: usize) -> bool {
    mask >> index.min(31) & 1 != 0
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Touch {
    Read,
    Write,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Summary {
    footprints: [Footprint; 2],
    captured: u32,
}

impl Summary {
    /// Code that can do anything with the pointers that it finds, and names these globals.
    const fn wild(symbols: u128) -> Summary {
        let all = Classes::ALL;
        let footprint = Footprint {
            symbols,
            in_exposed: all,
            params: u32::MAX,
            through_params: all,
            through_unknown: all,
            is_volatile: true,
        };
        Summary { footprints: [footprint; 2], captured: u32::MAX }
    }

    pub fn footprint(&self, touch: Touch) -> &Footprint {
        &self.footprints[touch as usize]
    }

    /// A function that makes a volatile access or a system call counts as one that writes.
    pub fn writes_nothing(&self) -> bool {
        *self.footprint(Touch::Write) == Footprint::default()
    }

    pub fn captures(&self, param: usize) -> bool {
        has_bit(self.captured, param)
    }

    fn merge(&mut self, other: &Summary) {
        self.captured |= other.captured;
        for (own, other) in self.footprints.iter_mut().zip(&other.footprints) {
            own.absorb(other);
            own.params |= other.params;
            own.through_params.0 |= other.through_params.0;
        }
    }
}

pub struct Effects {
    summaries: SecondaryMap<Symbol, Option<Summary>>,
    /// For a call through a pointer.
    indirect: Summary,
    /// For a function whose body we do not see, which may call back.
    opaque: Summary,
    /// The globals that a pointer of unknown origin or a parameter may point into.
    exposed: SecondaryMap<Symbol, bool>,
    touched: [SecondaryMap<Symbol, bool>; 2],
}

/// An origin, and whether the pointer may instead be an unknown one.
type Pointer = (Origin, bool);

/// What one function does itself.
struct Local {
    symbol: Symbol,
    accesses: Vec<(Touch, Pointer, Classes)>,
    calls: Vec<(Option<Symbol>, SmallVec<[Pointer; 4]>)>,
    is_volatile: bool,
}

impl Local {
    fn note(&mut self, func: &Function, inst: Value, pointer: impl Fn(Value) -> Pointer) {
        const ANYWHERE: Pointer = (Origin::Unknown, false);
        let (read, written, class, volatile) = match func[inst].op {
            Op::Load(from, access) => (Some(pointer(from)), None, access.tag.class, access.volatile),
            Op::Store([to, _], access) => (None, Some(pointer(to)), access.tag.class, access.volatile),
            Op::Fill(to, _, extent) => (None, Some(pointer(to)), ScalarClass::Any, extent.volatile),
            Op::Copy([to, from], extent) => (Some(pointer(from)), Some(pointer(to)), ScalarClass::Any, extent.volatile),
            Op::Syscall(_) => (Some(ANYWHERE), Some(ANYWHERE), ScalarClass::Any, true),
            Op::Call(call) => {
                let args = func.calls[call].args().iter().copied().map(pointer).collect();
                return self.calls.push((func.direct_callee(call), args));
            }
            _ => return,
        };
        self.is_volatile |= volatile;
        self.accesses.extend(read.map(|read| (Touch::Read, read, Classes::of(class))));
        self.accesses.extend(written.map(|written| (Touch::Write, written, Classes::of(class))));
    }
}

impl Effects {
    /// What holds of any module.
    pub fn unknown() -> Effects {
        let all = || SecondaryMap::with_default(true);
        let wild = Summary::wild(u128::MAX);
        Effects {
            summaries: SecondaryMap::new(),
            indirect: wild,
            opaque: wild,
            exposed: all(),
            touched: [all(), all()],
        }
    }

    pub fn new(module: &Module, graph: &CallGraph, roots: &[Symbol]) -> Effects {
        let mut effects = Effects {
            summaries: SecondaryMap::new(),
            indirect: Summary::default(),
            opaque: Summary::wild(0),
            exposed: SecondaryMap::new(),
            touched: Default::default(),
        };
        let is_foreign = |&symbol: &Symbol| module.linkage(symbol) == Linkage::Library || !module.is_defined(symbol);
        let in_data = module.defined_data().flat_map(|(_, data)| data.referenced_symbols());
        for symbol in module.symbols().keys().filter(is_foreign).chain(roots.iter().copied()).chain(in_data) {
            effects.leak(symbol);
        }
        let locals: Vec<Local> = graph.callees_first().map(|symbol| effects.scan(module, symbol)).collect();
        let may_be_called = |&symbol: &Symbol| module.data[symbol].is_none() && graph.start != Some(symbol);
        let targets: Vec<Symbol> = graph.address_taken.iter().filter(may_be_called).collect();
        for _ in 0..MOST_SWEEPS {
            let before = (effects.indirect, effects.opaque);
            let grew = locals.iter().fold(false, |grew, local| effects.update(local) | grew);
            let mut indirect = if graph.start.is_none() { effects.opaque } else { effects.indirect };
            targets.iter().for_each(|&target| indirect.merge(effects.of(Some(target))));
            effects.indirect = indirect;
            effects.opaque.merge(&indirect);
            if !grew && before == (effects.indirect, effects.opaque) {
                return effects;
            }
        }
        Effects::unknown()
    }

    fn leak(&mut self, symbol: Symbol) {
        self.exposed[symbol] = true;
        self.touched.iter_mut().for_each(|touched| touched[symbol] = true);
    }

    fn scan(&mut self, module: &Module, symbol: Symbol) -> Local {
        let func = module.function(symbol).expect("the call graph lists only functions");
        let order = reverse_postorder(func);
        let origins = Origins::new(func, &order, |_, _| false);
        origins.escaped.symbols.iter().for_each(|&symbol| self.leak(symbol));
        let pointer = |value: Value| {
            let origin = origins.of(func, value);
            (origin, !func[value].op.is_constant() && origins.doubtful.contains(origin))
        };
        let mut local = Local { symbol, accesses: Vec::new(), calls: Vec::new(), is_volatile: false };
        order.iter().flat_map(|&block| &func[block].insts).for_each(|&inst| local.note(func, inst, pointer));
        for (origin, _) in local.calls.iter().flat_map(|(_, args)| args) {
            if let Origin::Symbol(symbol) = *origin {
                self.exposed[symbol] = true;
            }
        }
        let mut summary = Summary { captured: origins.escaped.params, ..Summary::default() };
        summary.footprints[Touch::Write as usize].is_volatile = local.is_volatile;
        let named = func.signature.params.len().min(31);
        if func.signature.variadic || named == 31 {
            summary.captured |= u32::MAX << named;
        }
        // The call itself reads an argument that is passed in memory.
        for index in (0..named).filter(|&index| matches!(func.signature.params[index], Param::Memory { .. })) {
            local.accesses.push((Touch::Read, (Origin::Params(1 << index), false), Classes::ALL));
        }
        self.summaries[symbol] = Some(summary);
        local
    }

    /// Brings a function's summary up to date with those of its callees, and says whether it grew.
    fn update(&mut self, local: &Local) -> bool {
        let before = *self.of(Some(local.symbol));
        let mut summary = before;
        for &(touch, pointer, classes) in &local.accesses {
            self.add(&mut summary, touch, pointer, classes);
        }
        for (callee, args) in &local.calls {
            let callee = *self.of(*callee);
            for touch in [Touch::Read, Touch::Write] {
                let footprint = callee.footprint(touch);
                summary.footprints[touch as usize].absorb(footprint);
                for (_, &pointer) in args.iter().enumerate().filter(|&(index, _)| footprint.goes_through(index)) {
                    self.add(&mut summary, touch, pointer, footprint.through_params);
                }
            }
            for (_, &(origin, _)) in args.iter().enumerate().filter(|&(index, _)| callee.captures(index)) {
                match origin {
                    Origin::Symbol(symbol) => self.leak(symbol),
                    Origin::Params(params) => summary.captured |= params,
                    Origin::Slot(_) | Origin::Unknown => {}
                }
            }
        }
        self.summaries[local.symbol] = Some(summary);
        summary != before
    }

    fn add(&mut self, summary: &mut Summary, touch: Touch, (origin, is_doubtful): Pointer, classes: Classes) {
        let footprint = &mut summary.footprints[touch as usize];
        match origin {
            Origin::Symbol(symbol) => {
                footprint.symbols |= Footprint::bit(symbol);
                footprint.in_exposed.0 |= if self.exposed[symbol] { classes.0 } else { 0 };
                self.touched[touch as usize][symbol] = true;
            }
            Origin::Params(params) => {
                footprint.params |= params;
                footprint.through_params.0 |= classes.0;
            }
            Origin::Slot(_) | Origin::Unknown => {}
        }
        if is_doubtful || origin == Origin::Unknown {
            footprint.through_unknown.0 |= classes.0;
        }
    }

    fn of(&self, callee: Option<Symbol>) -> &Summary {
        callee.map_or(&self.indirect, |callee| self.summaries[callee].as_ref().unwrap_or(&self.opaque))
    }

    pub fn of_call(&self, func: &Function, call: CallId) -> &Summary {
        self.of(func.direct_callee(call))
    }

    pub fn is_exposed(&self, symbol: Symbol) -> bool {
        self.exposed[symbol]
    }

    pub fn is_read_only(&self, module: &Module, symbol: Symbol) -> bool {
        module.data[symbol].as_ref().is_some_and(|data| data.constant || !self.is_ever(Touch::Write, symbol))
    }

    /// Whether anything in the program may read, or may write, a global.
    pub fn is_ever(&self, touch: Touch, symbol: Symbol) -> bool {
        self.touched[touch as usize][symbol]
    }
}
