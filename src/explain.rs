//! Follows one allocator through a program, and runs the result to see what each decision cost.

use std::collections::BTreeSet;
use std::io::{self, BufReader, Read};
use std::path::PathBuf;

use nova_ir::{Linkage, Module, Symbol};
use nova_mips::mir::{self, Function};
use nova_report::explain::{Draft, Explanation};
use nova_sim::builtin::{self, Ending, Environment};

use crate::{Allocated, Error, Options, Session, Watcher};

#[derive(Clone, Debug)]
pub struct Inquiry {
    pub options: Options,
    /// By default, all of the program's own functions.
    pub function: Option<String>,
    /// The most instructions that the run may execute.
    pub step_limit: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ExplainError {
    #[error(transparent)]
    Compile(#[from] Error),
    #[error("the compiled program has no function `{name}`; it has {}", quoted(.present))]
    NoSuchFunction { name: String, present: Vec<String> },
    #[error("the file defines no function to explain")]
    NoFunctions,
}

impl Inquiry {
    /// The files are one program. `report` is shown each session, for its diagnostics.
    pub fn run(
        &self,
        files: &[PathBuf],
        input: impl Read,
        mut report: impl FnMut(&Session),
    ) -> Result<Explanation, ExplainError> {
        let options = Options { verify: true, ..self.options.clone() };
        let mut session = Session::new(options.clone());
        let module = session.machine_ir(files).inspect_err(|_| report(&session))?;
        let mut drafter = Drafter { wanted: self.choose(&module)?, drafts: Vec::new() };
        report(&session);
        let mut notes = Vec::from_iter(note_of_inlining(&module).filter(|_| self.function.is_none()));

        let mut session = Session::new(options.fitted_to(&module));
        let program = session.generate(module, &mut drafter);
        report(&session);
        let program = program?;
        let first = files.first().cloned().unwrap_or_default();
        let environment = Environment {
            args: &[first.file_stem().unwrap_or_default().as_encoded_bytes().to_vec()],
            input: &mut BufReader::new(input),
            output: &mut io::sink(),
            errors: &mut io::sink(),
            step_limit: Some(self.step_limit),
        };
        let run = (!program.is_library).then(|| builtin::run(&program, environment));
        if let Some(Ending::Fault(fault)) = run.as_ref().map(|run| &run.ending) {
            notes.push(format!("the counts end where the program was stopped: {}", fault.cause));
        }

        let (name, choice) = (first.display().to_string(), (self.options.allocator.name(), self.options.registers));
        let mut explanation =
            Explanation::new(name, choice, drafter.drafts, &program, run.as_ref().map(|run| &run.counts));
        explanation.notes = notes;
        Ok(explanation)
    }

    fn choose(&self, module: &mir::Module) -> Result<BTreeSet<Symbol>, ExplainError> {
        let (shared, all) = (&module.shared, module.functions.iter().map(|func| func.symbol));
        let own = all.clone().filter(|&symbol| shared.linkage(symbol) != Linkage::Library);
        let Some(name) = &self.function else {
            return Some(own.collect::<BTreeSet<_>>()).filter(|own| !own.is_empty()).ok_or(ExplainError::NoFunctions);
        };
        let named: BTreeSet<Symbol> =
            all.filter(|&it| shared.name_of(it) == name || stem(shared, it) == name).collect();
        if named.is_empty() {
            let present = own.map(|symbol| shared.name_of(symbol).to_owned()).collect();
            return Err(ExplainError::NoSuchFunction { name: name.clone(), present });
        }
        Ok(named)
    }
}

/// What follows a dot was added to make the name unique.
fn stem(module: &Module, symbol: Symbol) -> &str {
    module.name_of(symbol).split('.').next().unwrap_or_default()
}

fn note_of_inlining(mir::Module { shared, functions }: &mir::Module) -> Option<String> {
    let present: BTreeSet<&str> = functions.iter().map(|func| stem(shared, func.symbol)).collect();
    let callees = functions.iter().flat_map(|func| func.inlined_calls.values()).map(|call| call.callee);
    let own = callees.filter(|&callee| shared.linkage(callee) != Linkage::Library).map(|callee| stem(shared, callee));
    let gone: BTreeSet<&str> = own.filter(|name| !present.contains(name)).collect();
    let gone: Vec<String> = gone.into_iter().map(str::to_owned).collect();
    (!gone.is_empty())
        .then(|| format!("inlining has merged {} into the callers; -O1 keeps every function", quoted(&gone)))
}

/// The first few names.
fn quoted(names: &[String]) -> String {
    const MOST: usize = 8;
    let shown: Vec<String> = names.iter().take(MOST).map(|name| format!("`{name}`")).collect();
    match names.len() {
        0 => "none".to_owned(),
        1..=MOST => shown.join(", "),
        count => format!("{} and {} more", shown.join(", "), count - MOST),
    }
}

struct Drafter {
    wanted: BTreeSet<Symbol>,
    drafts: Vec<Draft>,
}

impl Watcher for Drafter {
    fn wants_trace(&self, _: &Module, func: &Function) -> bool {
        self.wanted.contains(&func.symbol)
    }

    fn allocated(&mut self, Allocated { module, problem, allocation, trace, .. }: Allocated) {
        if trace.is_recording() {
            self.drafts.push(Draft::new(module, problem, allocation, &trace));
        }
    }
}
