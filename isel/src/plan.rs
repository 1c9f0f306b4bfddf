//! What selection decides for the whole program before it starts on any function.

use cranelift_entity::{EntitySet, SecondaryMap};
use nova_ir::{Function, Module, Op, Signature, Symbol, Terminator};
use nova_mips::convention::Convention;
use nova_mips::{PReg, RegSet, RegisterFile, classes, mir};

use crate::Options;
use crate::selector::Selector;

/// How far outside a small object an offset may point and still be reached from `$gp`.
pub(crate) const NEAR_SLACK: i32 = 256;
const SMALL_DATA_BYTES: u32 = 0x1_0000 - 2 * NEAR_SLACK as u32;
/// Beyond this, float constants and jump tables would crowd out the program's data.
const MOST_NEAR_LITERAL_BYTES: u32 = 0x4000;

pub struct Plan<'a> {
    pub(crate) module: &'a Module,
    pub(crate) options: Options,
    pub(crate) reserved: RegSet,
    pub(crate) near: EntitySet<Symbol>,
    /// Whether float constants and jump tables are in small data.
    pub(crate) literals_are_near: bool,
    /// The functions that only direct calls with the right signature reach.
    pub(crate) tailored: EntitySet<Symbol>,
    registers: RegisterFile,
}

impl<'a> Plan<'a> {
    /// The roots are what code outside the module can reach.
    pub fn new(module: &'a Module, roots: &[Symbol], options: Options) -> Plan<'a> {
        let reserved = options.target.reserved() | classes::GP.members;
        let mut plan = Plan {
            module,
            options,
            reserved,
            near: EntitySet::new(),
            literals_are_near: false,
            tailored: EntitySet::new(),
            registers: RegisterFile::new(reserved.with(PReg::FP), options.registers),
        };
        if options.small_data || options.tailored {
            let census = Census::take(module, roots);
            if options.small_data {
                plan.choose_small_data(&census);
            }
            let internal = module.defined_functions().filter(|(symbol, _)| !census.escapes.contains(*symbol));
            plan.tailored.extend(internal.map(|(symbol, _)| symbol).filter(|_| options.tailored));
        }
        if !options.library && !options.small_data {
            plan.reserved -= classes::GP.members;
        }
        plan
    }

    pub fn select(&self, symbol: Symbol, func: &Function) -> mir::Function {
        Selector::run(self, symbol, func)
    }

    /// Fills the window with the objects that are named most often for their size.
    fn choose_small_data(&mut self, census: &Census) {
        self.literals_are_near = census.literal_bytes <= MOST_NEAR_LITERAL_BYTES;
        let mut room = SMALL_DATA_BYTES - if self.literals_are_near { census.literal_bytes } else { 0 };
        let mut objects: Vec<_> =
            self.module.defined_data().filter(|&(symbol, _)| census.mentions[symbol] > 0).collect();
        objects.sort_by_key(|&(symbol, data)| data.size / census.mentions[symbol]);
        for (symbol, data) in objects {
            if let Some(left) = room.checked_sub(data.size + data.align - 1) {
                room = left;
                self.near.insert(symbol);
            }
        }
    }

    /// How to pass arguments to a function, or through a pointer.
    pub(crate) fn convention(&self, callee: Option<Symbol>, signature: &Signature) -> Convention {
        let tailored = callee.filter(|&callee| self.tailored.contains(callee));
        tailored
            .and_then(|_| Convention::tailored(signature, &self.registers))
            .unwrap_or_else(|| Convention::o32(signature))
    }
}

/// How the code uses each symbol.
#[derive(Default)]
struct Census {
    mentions: SecondaryMap<Symbol, u32>,
    escapes: EntitySet<Symbol>,
    /// An upper bound, padding included.
    literal_bytes: u32,
}

impl Census {
    fn take(module: &Module, roots: &[Symbol]) -> Census {
        let mut census = Census::default();
        census.escapes.extend(roots.iter().copied());
        census.escapes.extend(module.defined_data().flat_map(|(_, data)| data.referenced_symbols()));
        for (_, func) in module.defined_functions() {
            let floats = func.values.values().filter(|data| data.ty.is_float() && data.op.is_constant());
            census.literal_bytes += 16 * floats.count() as u32;
            for data in func.blocks.values() {
                for &inst in &data.insts {
                    let is_plain_call = matches!(func[inst].op, Op::Call(call) if func
                        .direct_callee(call)
                        .and_then(|callee| module.function(callee))
                        .is_some_and(|callee| agrees(&callee.signature, &func.calls[call].signature)));
                    census.note(func, func.operands(inst)[usize::from(is_plain_call)..].iter().copied());
                }
                census.note(func, data.terminator.uses());
                if let Terminator::Table { edges, .. } = &data.terminator {
                    census.literal_bytes += 4 * (edges.len() as u32 + 1);
                }
            }
        }
        census
    }

    fn note(&mut self, func: &Function, values: impl Iterator<Item = nova_ir::Value>) {
        for value in values {
            if let Op::SymbolAddress(symbol, _) = func[value].op {
                self.mentions[symbol] += 1;
                self.escapes.insert(symbol);
            }
        }
    }
}

/// Whether a call passes what its callee expects.
fn agrees(callee: &Signature, call: &Signature) -> bool {
    callee.variadic == call.variadic && (callee.variadic || callee.params == call.params)
}
