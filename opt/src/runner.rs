//! Runs the rows of a pipeline. Timing and verification hang off the observer, so no pass repeats them.
//!
//! Guarantees: the result does not depend on the number of threads, since passes that run side by side only read the
//! module.

use nova_ir::{Function, Module, Symbol, parallel};

use crate::pass::{Change, Context, EditingContext, Program};
use crate::scalar::clean;
use crate::{Level, Observer, simplify};

/// Something to do to one function. A pass runs at its level and above.
#[derive(Clone, Copy)]
pub enum Step {
    Pass(&'static str, Level, fn(&mut Function, &mut Context) -> Change),
    /// Simplifies and cleans the function if it has changed since that was last done.
    Tidy,
    /// Likewise only cleans it.
    Clean,
}

pub const SIMPLIFY: Step = Step::Pass("simplify", Level::O1, simplify::run);
pub const CLEAN: Step = Step::Pass("clean", Level::O1, clean::run);

#[derive(Clone, Copy)]
pub enum Stage<'a> {
    /// Takes each function through all the steps, several functions at once.
    Each(&'a [Step]),
    /// A pass that edits the module, and so takes one function at a time.
    Editing(&'static str, Level, fn(&mut Function, &mut EditingContext) -> Change),
    Whole(&'static str, Level, fn(&mut Program)),
}

/// Runs each stage on the functions that the program's roots then reach.
pub fn run_on_program(stages: &[Stage], program: &mut Program, observer: &dyn Observer) {
    let is_whole = |stage: &Stage| matches!(stage, Stage::Whole(..));
    for stages in stages.chunk_by(|one, next| is_whole(one) == is_whole(next)) {
        let functions = if is_whole(&stages[0]) { Vec::new() } else { program.own_functions() };
        stages.iter().for_each(|&stage| run_on_functions(stage, &functions, program, observer));
        if !functions.is_empty() {
            program.calls_changed();
        }
    }
}

/// Symbols that have no function are skipped.
pub fn run_on_functions(stage: Stage, functions: &[Symbol], program: &mut Program, observer: &dyn Observer) {
    match stage {
        Stage::Each(steps) => run_each(steps, functions, program, observer),
        Stage::Editing(_, level, _) | Stage::Whole(_, level, _) if level > program.options.level => {}
        Stage::Editing(name, _, run) => {
            let Program { module, options, effects, heat, price, states, .. } = program;
            for &symbol in functions {
                let Some(mut func) = module.functions[symbol].take() else { continue };
                let (own_name, state) = (module.name_of(symbol).to_owned(), &mut states[symbol]);
                let mut context = Context {
                    symbol,
                    module: &mut **module,
                    options,
                    effects,
                    heat: heat[symbol],
                    price: *price,
                    state,
                };
                observer.run_pass(name, Some(&own_name), &mut || {
                    let change = run(&mut func, &mut context);
                    context.state.note(change);
                });
                observer.after_pass(name, module, Some((symbol, &func)));
                module.functions[symbol] = Some(func);
            }
        }
        Stage::Whole(name, _, run) => {
            observer.run_pass(name, None, &mut || run(program));
            observer.after_pass(name, program.module, None);
        }
    }
}

fn run_each(steps: &[Step], functions: &[Symbol], program: &mut Program, observer: &dyn Observer) {
    let Program { module, options, effects, heat, price, states, .. } = program;
    let mut take = |symbol| Some((symbol, module.functions[symbol].take()?, std::mem::take(&mut states[symbol])));
    let mut jobs: Vec<_> = functions.iter().filter_map(|&symbol| take(symbol)).collect();
    let shared: &Module = module;
    parallel::map(
        jobs.iter_mut().collect(),
        |(_, func, _)| func.values.len(),
        |&mut (symbol, ref mut func, ref mut state)| {
            let mut context =
                Context { symbol, module: shared, options, effects, heat: heat[symbol], price: *price, state };
            steps.iter().for_each(|&step| run_step(step, func, &mut context, observer));
        },
    );
    for (symbol, func, state) in jobs {
        (module.functions[symbol], states[symbol]) = (Some(func), state);
    }
}

fn run_step(step: Step, func: &mut Function, context: &mut Context, observer: &dyn Observer) {
    match step {
        Step::Pass(name, level, run) if level <= context.options.level => {
            observer.run_pass(name, Some(context.module.name_of(context.symbol)), &mut || {
                let change = run(func, context);
                context.state.note(change);
            });
            observer.after_pass(name, context.module, Some((context.symbol, func)));
        }
        Step::Tidy if !context.state.is_simplified => {
            run_step(SIMPLIFY, func, context, observer);
            run_step(Step::Clean, func, context, observer);
            context.state.is_simplified = true;
        }
        Step::Clean if !context.state.is_clean => {
            run_step(CLEAN, func, context, observer);
            context.state.is_clean = true;
        }
        _ => {}
    }
}
