//! The passes in running order.

use nova_ir::{Function, Module, Symbol};

use crate::pass::{Change, Context};
use crate::{Level, Observer, Options, legal, scalar};

struct Pass {
    name: &'static str,
    /// The pass runs at this level and above.
    level: Level,
    run: fn(&mut Function, &mut Context) -> Change,
}

#[rustfmt::skip]
const EARLY: &[Pass] = &[
    Pass { name: "clean", level: Level::O1, run: scalar::clean::run },
];

#[rustfmt::skip]
const LEGAL: &[Pass] = &[
    Pass { name: "lower-switches", level: Level::O0, run: legal::switches::run },
    Pass { name: "split-wide",     level: Level::O0, run: legal::wide::run },
    Pass { name: "expand",         level: Level::O0, run: legal::expand::run },
    Pass { name: "clean",          level: Level::O1, run: scalar::clean::run },
];

/// Optimises the run-time library for small, fast code. Every function stays, with its signature.
pub fn prepare_library(module: &mut Module) {
    let roots: Vec<Symbol> = module.symbols().keys().collect();
    let options = Options { level: Level::O1, roots, int_registers: 24, float_registers: 16, release2: true };
    optimize(module, &options, &mut ());
}

/// Optimises a linked module, and drops what its roots do not reach.
pub fn optimize(module: &mut Module, options: &Options, observer: &mut dyn Observer) {
    module.retain_reachable(options.roots.iter().copied());
    for symbol in module.symbols().keys() {
        run(EARLY, symbol, module, options, observer);
    }
}

/// Brings these functions into the form that instruction selection accepts, and compacts them. Symbols that have no
/// function are skipped. It may declare library helpers, which the caller links and then legalises in their turn.
pub fn legalize(module: &mut Module, functions: &[Symbol], options: &Options, observer: &mut dyn Observer) {
    for &symbol in functions {
        run(LEGAL, symbol, module, options, observer);
    }
}

fn run(passes: &[Pass], symbol: Symbol, module: &mut Module, options: &Options, observer: &mut dyn Observer) {
    let Some(mut func) = module.functions[symbol].take() else { return };
    let mut context = Context { module, options };
    for pass in passes.iter().filter(|pass| pass.level <= options.level) {
        observer.before_pass(pass.name, Some(symbol));
        (pass.run)(&mut func, &mut context);
        observer.after_pass(pass.name, context.module, Some((symbol, &func)));
    }
    func.compact();
    module.functions[symbol] = Some(func);
}
