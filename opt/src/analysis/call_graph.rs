//! Which functions call which, and which can be called from places that we cannot see.
//!
//! The big functions of the library are *opaque*: nobody reads their bodies, so that they cost no compile time. They
//! name no symbol of the program, and reach its functions only through pointers.

use cranelift_entity::{EntitySet, SecondaryMap};
use nova_ir::graph::{reverse_postorder, strongly_connected_components};
use nova_ir::{Function, Linkage, Module, Op, Symbol, Value};

const LARGEST_TRANSPARENT: usize = 120;

pub struct CallGraph {
    /// The functions that the roots reach, opaque ones aside, in recursive groups. Callees come first.
    pub groups: Vec<Vec<Symbol>>,
    pub group_of: SecondaryMap<Symbol, u32>,
    /// The start-up code of a whole program, which nothing calls. Without it, other modules may call in.
    pub start: Option<Symbol>,
    /// The roots, and the symbols that are named other than as the target of a call.
    pub address_taken: EntitySet<Symbol>,
    /// How many direct calls there are of each function.
    pub call_count: SecondaryMap<Symbol, u32>,
    /// The functions that lie on a cycle of references.
    pub recursive: EntitySet<Symbol>,
    /// The functions that may be called again while they run, through a pointer too.
    pub reentrant: EntitySet<Symbol>,
    /// The functions that some call calls with a signature other than their own.
    pub miscalled: EntitySet<Symbol>,
}

impl CallGraph {
    pub fn new(module: &Module, roots: &[Symbol]) -> CallGraph {
        let mut graph = CallGraph {
            groups: Vec::new(),
            start: roots.first().copied().filter(|&root| roots.len() == 1 && module.linkage(root) == Linkage::Library),
            group_of: SecondaryMap::new(),
            address_taken: EntitySet::new(),
            call_count: SecondaryMap::new(),
            recursive: EntitySet::new(),
            reentrant: EntitySet::new(),
            miscalled: EntitySet::new(),
        };
        graph.address_taken.extend(roots.iter().copied());
        let root_set = graph.address_taken.clone();
        let body = |symbol| {
            let is_library = module.linkage(symbol) == Linkage::Library && !root_set.contains(symbol);
            module.function(symbol).filter(|func| !is_library || func.values.len() <= LARGEST_TRANSPARENT)
        };
        let mut named: SecondaryMap<Symbol, Vec<Symbol>> = SecondaryMap::new();
        let (mut seen, mut pending) = (root_set.clone(), roots.to_vec());
        while let Some(symbol) = pending.pop() {
            let mut list: Vec<Symbol> = module.data[symbol].iter().flat_map(|data| data.referenced_symbols()).collect();
            graph.address_taken.extend(list.iter().copied());
            if let Some(func) = body(symbol) {
                graph.scan(module, func, &mut list);
            }
            pending.extend(list.iter().filter(|&&next| seen.insert(next)));
            named[symbol] = list;
        }
        graph.groups = strongly_connected_components(roots.iter().copied(), |symbol| named[symbol].iter().copied());
        for (number, group) in (0..).zip(&mut graph.groups) {
            group.iter().for_each(|&symbol| graph.group_of[symbol] = number);
            if group.len() > 1 || named[group[0]].contains(&group[0]) {
                graph.recursive.extend(group.iter().copied());
            }
            group.retain(|&symbol| body(symbol).is_some());
            group.reverse();
        }
        graph.groups.retain(|group| !group.is_empty());
        for &symbol in graph.groups.iter().rev().flatten() {
            if graph.recursive.contains(symbol)
                || graph.reentrant.contains(symbol)
                || (graph.address_taken.contains(symbol) && graph.start != Some(symbol))
            {
                graph.reentrant.extend(named[symbol].iter().copied().chain([symbol]));
            }
        }
        graph
    }

    fn scan(&mut self, module: &Module, func: &Function, named: &mut Vec<Symbol>) {
        let mut taken = Vec::new();
        let symbol_of =
            |value: Value| if let Op::SymbolAddress(symbol, _) = func[value].op { Some(symbol) } else { None };
        for block in reverse_postorder(func) {
            for &inst in &func[block].insts {
                let mut operands = func.operands(inst);
                if let Op::Call(call) = func[inst].op
                    && let Some(callee) = func.direct_callee(call)
                {
                    self.call_count[callee] += 1;
                    if module.function(callee).is_some_and(|body| body.signature != func.calls[call].signature) {
                        self.miscalled.insert(callee);
                    }
                    named.push(callee);
                    operands = &operands[1..];
                }
                taken.extend(operands.iter().copied().filter_map(symbol_of));
            }
            taken.extend(func[block].terminator.uses().filter_map(symbol_of));
        }
        self.address_taken.extend(taken.iter().copied());
        named.append(&mut taken);
    }

    /// Each function after those that it calls, as far as recursion allows.
    pub fn callees_first(&self) -> impl DoubleEndedIterator<Item = Symbol> {
        self.groups.iter().flatten().copied()
    }

    /// Whether every call of the function is in sight, so that its signature is ours to change.
    pub fn is_private(&self, module: &Module, symbol: Symbol) -> bool {
        !self.address_taken.contains(symbol)
            && !self.miscalled.contains(symbol)
            && module.linkage(symbol) != Linkage::Library
            && module.function(symbol).is_some_and(|func| !func.signature.variadic)
    }
}
