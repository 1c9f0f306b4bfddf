//! What a pass is given and what it reports.

use std::rc::Rc;
use std::sync::Arc;

use cranelift_entity::SecondaryMap;
use nova_ir::{Function, Linkage, Module, Symbol};

use crate::Options;
use crate::analysis::call_graph::CallGraph;
use crate::analysis::effects::Effects;
use crate::analysis::flow::Flow;

/// What a pass did to a function, which decides the analyses that survive and the clean-up that follows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Change {
    Nothing,
    /// Blocks and values have been numbered afresh.
    Numbers,
    /// Some edges have been given blocks that only jump on.
    EmptyBlocks,
    /// Blocks and edges are as they were.
    Instructions,
    Graph,
}

impl Change {
    pub fn only_if(self, happened: bool) -> Change {
        if happened { self } else { Change::Nothing }
    }
}

/// What is remembered about a function between passes.
#[derive(Clone, Default)]
pub struct State {
    pub flow: Option<Arc<Flow>>,
    /// Whether nothing has changed since it was last simplified, and since it was last cleaned.
    pub is_simplified: bool,
    pub is_clean: bool,
    /// Whether any pass has changed it.
    pub is_changed: bool,
}

impl State {
    pub fn note(&mut self, change: Change) {
        self.is_changed |= change != Change::Nothing;
        if change >= Change::Instructions {
            (self.is_simplified, self.is_clean) = (false, false);
        }
        self.flow.take_if(|_| matches!(change, Change::Numbers | Change::EmptyBlocks | Change::Graph));
    }

    fn flow(&mut self, func: &Function) -> Arc<Flow> {
        self.flow.get_or_insert_with(|| Arc::new(Flow::new(func))).clone()
    }
}

/// The surroundings of the function that a pass works on.
pub struct Context<'a, M = &'a Module> {
    pub symbol: Symbol,
    /// The symbols and the data. Functions may be missing, as other threads have them.
    pub module: M,
    pub options: &'a Options,
    pub effects: &'a Effects,
    /// How often the function is taken to be called.
    pub heat: f32,
    /// What an offer to unroll must be worth.
    pub price: f32,
    pub state: &'a mut State,
}

/// The same for a pass that adds symbols to the module, or changes its data.
pub type EditingContext<'a> = Context<'a, &'a mut Module>;

impl<M> Context<'_, M> {
    /// The analyses of the function as the pass found it.
    pub fn flow(&mut self, func: &Function) -> Arc<Flow> {
        self.state.flow(func)
    }
}

/// The module, and all that is remembered about it between passes.
pub struct Program<'a> {
    pub module: &'a mut Module,
    pub options: &'a Options,
    /// Whether the module is the run-time library itself.
    pub is_library: bool,
    pub effects: Effects,
    pub heat: SecondaryMap<Symbol, f32>,
    pub price: f32,
    pub states: SecondaryMap<Symbol, State>,
    call_graph: Option<Rc<CallGraph>>,
}

impl<'a> Program<'a> {
    pub fn new(module: &'a mut Module, options: &'a Options) -> Self {
        let (effects, heat, states) = (Effects::unknown(), SecondaryMap::new(), SecondaryMap::new());
        Program { module, options, is_library: false, effects, heat, price: 0.0, states, call_graph: None }
    }

    /// Library functions arrive optimised, and are left as they are.
    pub fn is_own(&self, symbol: Symbol) -> bool {
        self.is_library || self.module.linkage(symbol) != Linkage::Library
    }

    /// The functions to optimise, callees first.
    pub fn own_functions(&mut self) -> Vec<Symbol> {
        self.call_graph().callees_first().filter(|&symbol| self.is_own(symbol)).collect()
    }

    pub fn function(&self, symbol: Symbol) -> &Function {
        self.module.function(symbol).expect("the symbol has a function")
    }

    pub fn flow(&mut self, symbol: Symbol) -> Arc<Flow> {
        self.states[symbol].flow(self.module.function(symbol).expect("the symbol has a function"))
    }

    pub fn call_graph(&mut self) -> Rc<CallGraph> {
        self.call_graph.get_or_insert_with(|| Rc::new(CallGraph::new(self.module, &self.options.roots))).clone()
    }

    /// Gives a symbol a new body.
    pub fn put(&mut self, symbol: Symbol, func: Function) {
        self.module.functions[symbol] = Some(Box::new(func));
        self.states[symbol] = State::default();
    }

    /// Notes that a function's instructions have changed.
    pub fn touch(&mut self, symbol: Symbol) {
        self.states[symbol].note(Change::Instructions);
    }

    /// Notes that calls have come or gone.
    pub fn calls_changed(&mut self) {
        self.call_graph = None;
    }

    /// The same, and has every function simplified again with what has been found.
    pub fn summarize_first(&mut self) {
        self.summarize();
        self.states.values_mut().for_each(|state| state.is_simplified = false);
    }

    /// Finds out afresh what each function reads and writes. A pass that changes a signature must be followed by this.
    pub fn summarize(&mut self) {
        let graph = self.call_graph();
        self.effects = Effects::new(self.module, &graph, &self.options.roots);
    }
}
