//! The passes in running order. Timing, dumps and verification hang off the observer, so no pass repeats them.

use nova_ir::{Function, Module, Symbol};

use crate::Level::{O0, O1, O2};
use crate::legal::{expand, switches, wide};
use crate::loops::{self, count, hoist, idioms, pointers, promote, reduce, rotate, unroll};
use crate::pass::{Change, Context, Program};
use crate::program::{arguments, budget, by_value, inline};
use crate::scalar::{
    bytes, clean, if_convert, pure_calls, schedule, signed_powers, sink, slots, tail_duplicate, tail_recursion, thread,
    words,
};
use crate::{Level, Observer, Options, simplify};

type FunctionPass = fn(&mut Function, &mut Context) -> Change;

/// A row of the pipeline. A pass runs at its level and above.
#[derive(Clone, Copy)]
enum Step {
    Pass(&'static str, Level, FunctionPass),
    /// Simplifies and cleans the function if it has changed since that was last done.
    Tidy,
    /// Likewise only cleans it.
    Clean,
}

enum Stage {
    /// Runs all the steps on one function, then on the next.
    Each(&'static [Step]),
    Whole(&'static str, Level, fn(&mut Program)),
}

use Stage::{Each, Whole};
use Step::{Clean, Pass, Tidy};

const SIMPLIFY: Step = Pass("simplify", O1, simplify::run);
const CLEAN: Step = Pass("clean", O1, clean::run);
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
        SPLIT_SLOTS,
        THREAD,
        Tidy,
        PREPARE_LOOPS,
        Pass("merge-words",      O1, words::run),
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
        Pass("call-for-bytes",   O2, idioms::run),
    ]),
    Whole("price-unrolling",     O2, budget::price_unrolling),
    Each(&[
        Pass("unroll",           O2, unroll::run),
        Pass("signed-powers",    O2, signed_powers::run),
    ]),
];

#[rustfmt::skip]
const LEGALIZE: &[Step] = &[
    Pass("lower-switches",       O0, switches::run),
    Pass("split-wide",           O0, wide::run),
    Pass("expand",               O0, expand::run),
];

/// These choose forms that `simplify` would undo, so they come last.
#[rustfmt::skip]
const FINISH: &[Step] = &[
    Pass("simplify-last",        O1, simplify::run_last),
    Clean,
    Pass("sink",                 O1, sink::run),
    Pass("duplicate-tails",      O1, tail_duplicate::run),
    Clean,
    Pass("schedule",             O1, schedule::run),
];

/// Optimises the run-time library for small, fast code. Every function stays, with its signature.
pub fn prepare_library(module: &mut Module) {
    let roots: Vec<Symbol> = module.symbols().keys().collect();
    let options = Options { level: O1, roots, int_registers: 24, float_registers: 16, release2: true };
    let mut program = Program::new(module, &options);
    program.is_library = true;
    run_stages(OPTIMIZE, &mut program, &mut ());
    for symbol in program.own_functions() {
        run_steps(FINISH, symbol, &mut program, &mut ());
        compact(program.module, symbol);
    }
}

/// Optimises a linked module, and drops what its roots do not reach.
pub fn optimize(module: &mut Module, options: &Options, observer: &mut dyn Observer) {
    if options.level > O0 {
        run_stages(OPTIMIZE, &mut Program::new(module, options), observer);
    }
    module.retain_reachable(options.roots.iter().copied());
}

/// Brings these functions into the form that instruction selection accepts, and compacts them. Symbols that have no
/// function are skipped. It may declare library helpers, which the caller links and then legalises in their turn.
pub fn legalize(module: &mut Module, functions: &[Symbol], options: &Options, observer: &mut dyn Observer) {
    let mut program = Program::new(module, options);
    for &symbol in functions {
        let change = run_steps(LEGALIZE, symbol, &mut program, observer);
        if change != Change::Nothing || program.is_own(symbol) {
            run_steps(FINISH, symbol, &mut program, observer);
        }
        compact(program.module, symbol);
    }
}

fn compact(module: &mut Module, symbol: Symbol) {
    module.functions[symbol].iter_mut().for_each(|func| func.compact());
}

fn run_stages(stages: &[Stage], program: &mut Program, observer: &mut dyn Observer) {
    for stage in stages {
        match *stage {
            Each(steps) => {
                for symbol in program.own_functions() {
                    run_steps(steps, symbol, program, observer);
                }
                program.calls_changed();
            }
            Whole(name, level, run) if level <= program.options.level => {
                observer.before_pass(name, None);
                run(program);
                observer.after_pass(name, program.module, None);
            }
            Whole(..) => {}
        }
    }
}

fn run_steps(steps: &[Step], symbol: Symbol, program: &mut Program, observer: &mut dyn Observer) -> Change {
    let Some(mut func) = program.module.functions[symbol].take() else { return Change::Nothing };
    let mut context = program.context(symbol);
    let change = steps.iter().map(|&step| run_step(step, &mut func, &mut context, observer)).max();
    program.module.functions[symbol] = Some(func);
    change.unwrap_or(Change::Nothing)
}

fn run_step(step: Step, func: &mut Function, context: &mut Context, observer: &mut dyn Observer) -> Change {
    match step {
        Pass(name, level, run) if level <= context.options.level => {
            observer.before_pass(name, Some(context.symbol));
            let change = run(func, context);
            observer.after_pass(name, context.module, Some((context.symbol, func)));
            context.state.note(change);
            change
        }
        Tidy if !context.state.is_simplified => {
            let change = run_step(SIMPLIFY, func, context, observer).max(run_step(Clean, func, context, observer));
            context.state.is_simplified = true;
            change
        }
        Clean if !context.state.is_clean => {
            let change = run_step(CLEAN, func, context, observer);
            context.state.is_clean = true;
            change
        }
        _ => Change::Nothing,
    }
}

#[cfg(test)]
mod cases;
#[cfg(test)]
mod random_arithmetic;
