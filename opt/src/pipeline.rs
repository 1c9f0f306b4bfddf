//! The passes in running order.

use nova_ir::{Function, Module, Symbol};

use crate::Level::{O0, O1, O2};
use crate::legal::{expand, switches, wide};
use crate::loops::{self, count, hoist, idioms, narrow, pointers, promote, reduce, rotate, unroll};
use crate::pass::{Change, Context, Program};
use crate::program::{arguments, budget, by_value, inline};
use crate::runner::Stage::{self, Each, Editing, Whole};
use crate::runner::Step::{self, Clean, Pass, Tidy};
use crate::runner::{run_on_functions, run_on_program};
use crate::scalar::{
    bytes, if_convert, pure_calls, schedule, signed_powers, sink, slots, tail_duplicate, tail_recursion, thread, words,
};
use crate::{Observer, Options, simplify};

const COMPACT_LARGE: Step = Pass("compact", O1, compact_if_large);
const PREPARE_LOOPS: Step = Pass("prepare-loops", O1, loops::prepare);
const SPLIT_SLOTS: Step = Pass("split-slots", O1, slots::run);
const JOIN_RANGE_TESTS: Step = Pass("join-range-tests", O1, if_convert::join_range_tests);
const UNROLL_SMALL: Step = Pass("unroll-small", O2, unroll::run_small);
const THREAD: Step = Pass("thread", O1, thread::run);

#[rustfmt::skip]
const OPTIMIZE: &[Stage] = &[
    Each(&[
        SPLIT_SLOTS,
        Tidy,
        COMPACT_LARGE,
        JOIN_RANGE_TESTS,
        Pass("tail-recursion",   O2, tail_recursion::run),
    ]),
    Whole("trim-arguments",      O2, arguments::run),
    Whole("inline",              O1, inline::run),
    Whole("summarize",           O1, |program| program.summarize_first()),
    Each(&[
        SPLIT_SLOTS,
        Tidy,
        SPLIT_SLOTS,
        Tidy,
        THREAD,
        Clean,
        JOIN_RANGE_TESTS,
        PREPARE_LOOPS,
        Pass("narrow-counters",  O1, narrow::run),
        Pass("rotate",           O1, rotate::run),
        Tidy,
        Pass("reuse-calls",      O1, pure_calls::run),
        PREPARE_LOOPS,
        UNROLL_SMALL,
        Tidy,
        UNROLL_SMALL,
        Tidy,
    ]),
    Whole("split-arguments",     O2, by_value::run),
    Whole("inline-again",        O2, inline::run_with_recursion),
    Whole("trim-arguments",      O2, arguments::run),
    Whole("summarize",           O2, |program| program.summarize()),
    Each(&[
        COMPACT_LARGE,
        SPLIT_SLOTS,
        THREAD,
        Tidy,
        PREPARE_LOOPS,
    ]),
    Editing("merge-words",       O1, words::run),
    Each(&[
        Pass("make-pointers",    O1, pointers::run),
        Pass("hoist",            O1, hoist::run),
        Pass("merge-counters",   O1, count::merge_counters),
        Pass("promote",          O1, promote::run),
        Clean,
        Pass("unsign-bytes",     O1, bytes::run),
        Pass("if-convert",       O1, if_convert::run),
        Clean,
        PREPARE_LOOPS,
        Pass("count-loops",      O1, count::run),
        Clean,
        Pass("reduce-strength",  O1, reduce::run),
        Tidy,
        PREPARE_LOOPS,
    ]),
    Editing("call-for-bytes",    O2, idioms::run),
    Each(&[
        Tidy,
        PREPARE_LOOPS,
    ]),
    Whole("price-unrolling",     O2, budget::price_unrolling),
    Each(&[
        Pass("unroll",           O2, unroll::run),
        Pass("signed-powers",    O2, signed_powers::run),
    ]),
];

#[rustfmt::skip]
const LEGALIZE: &[Stage] = &[
    Editing("lower-switches",    O0, switches::run),
    Editing("split-wide",        O0, wide::run),
    Editing("expand",            O0, expand::run),
];

/// These choose forms that `simplify` would undo, so they come last.
#[rustfmt::skip]
const FINISH: Stage = Each(&[
    Pass("simplify-last",        O1, simplify::run_last),
    Clean,
    Pass("sink",                 O1, sink::run),
    Pass("duplicate-tails",      O1, tail_duplicate::run),
    Clean,
    Pass("schedule",             O1, schedule::run),
    Pass("compact",              O0, compact),
]);

/// Optimises the run-time library for small, fast code. Every function stays, with its signature.
pub fn prepare_library(module: &mut Module) {
    let roots: Vec<Symbol> = module.symbols().keys().collect();
    let options = Options { level: O1, roots, int_registers: 24, float_registers: 16, release2: true };
    let mut program = Program::new(module, &options);
    program.is_library = true;
    run_on_program(OPTIMIZE, &mut program, &());
    run_on_program(&[FINISH], &mut program, &());
}

/// Optimises a linked module, and drops what its roots no longer reach.
pub fn optimize(module: &mut Module, options: &Options, observer: &dyn Observer) {
    if options.level > O0 {
        run_on_program(OPTIMIZE, &mut Program::new(module, options), observer);
        module.retain_reachable(options.roots.iter().copied());
    }
}

/// Brings these functions into the form that instruction selection accepts, and compacts them. Symbols that have no
/// function are skipped. It may declare library helpers, which the caller links and then legalises in their turn.
pub fn legalize(module: &mut Module, functions: &[Symbol], options: &Options, observer: &dyn Observer) {
    let mut program = Program::new(module, options);
    LEGALIZE.iter().for_each(|&stage| run_on_functions(stage, functions, &mut program, observer));
    // The library arrives finished.
    let is_unfinished = |&symbol: &Symbol| program.is_own(symbol) || program.states[symbol].is_changed;
    let unfinished: Vec<Symbol> = functions.iter().copied().filter(is_unfinished).collect();
    run_on_functions(FINISH, &unfinished, &mut program, observer);
}

fn compact(func: &mut Function, _: &mut Context) -> Change {
    func.compact();
    Change::Numbers
}

/// The passes that follow wait less for memory if the values are dense and in order. A small function gains nothing.
fn compact_if_large(func: &mut Function, context: &mut Context) -> Change {
    const LARGE: usize = 4000;
    if func.values.len() > LARGE { compact(func, context) } else { Change::Nothing }
}

#[cfg(test)]
mod cases;
#[cfg(test)]
mod random_arithmetic;
