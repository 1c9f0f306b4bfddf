//! `nova compare`.

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::sync::Mutex;

use clap::{Args, ValueEnum, ValueHint};
use nova::report::compare::Detail;
use nova::{ALLOCATORS, Allocator, CompareError, Comparison, Options, Progress, RegisterLimit};
use nova_sim::builtin::Cause;

use super::compiler::{Settings, one_of};
use super::measuring::{Measuring, ProgramInput};
use super::{Failure, output};

#[derive(Args)]
#[command(mut_arg("verify", |arg| arg.hide(true)), mut_arg("time_passes", |arg| arg.hide(true)))]
pub struct Compare {
    /// The programs, one in each file
    #[arg(required = true, value_name = "FILE", value_hint = ValueHint::FilePath)]
    files: Vec<PathBuf>,

    /// The allocators, with commas between [default: all of them]
    #[arg(long, value_name = "NAMES", value_delimiter = ',', value_parser = one_of(ALLOCATORS, |it| it.name()))]
    regalloc: Vec<&'static dyn Allocator>,

    /// The numbers of registers to try, as in 4,8,16,all
    #[arg(long, value_name = "NUMBERS", value_delimiter = ',', default_value = "all")]
    regs: Vec<RegisterLimit>,

    /// What to print
    #[arg(long, value_enum, default_value_t)]
    format: Format,

    /// What a row stands for
    #[arg(long, value_enum, default_value_t)]
    by: By,

    #[command(flatten)]
    measuring: Measuring,

    #[command(flatten)]
    settings: Settings,
}

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
enum Format {
    #[default]
    Table,
    Json,
    Csv,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum By {
    #[default]
    Program,
    Function,
}

/// Takes the progress line off the terminal.
const ERASE_LINE: &str = "\r\x1b[K";

impl Compare {
    pub fn execute(&self) -> Result<(), Failure> {
        let (inputs, shows_progress) = (Mutex::new(Vec::new()), io::stderr().is_terminal());
        let progress =
            |text: &str| output::report(&if shows_progress { [ERASE_LINE, text].concat() } else { String::new() });
        let results = self.comparison().run(&self.files, ProgramInput::default(), |step| match step {
            Progress::Compiled(session) => {
                progress("");
                self.settings.report(session);
                inputs.lock().expect("nothing panics with the list").extend_from_slice(session.files_read());
            }
            Progress::Measured { done, total } => progress(&format!("{done} of {total} runs ")),
        });
        progress("");
        let results = results?;

        let detail = match self.by {
            By::Program => Detail::Program,
            By::Function => Detail::Function,
        };
        for program in results.programs.iter().filter(|program| !program.was_run && self.format != Format::Table) {
            output::note(&format!("`{}` was not run, so its counts are static", program.name));
        }
        if let Some(path) = &self.measuring.html {
            output::write(path, results.html(detail).as_bytes(), &inputs.into_inner().unwrap_or_default())?;
            if path == "-" {
                return Ok(());
            }
        }
        let text = match self.format {
            Format::Table => results.tables(detail),
            Format::Json => results.json(detail),
            Format::Csv => results.csv(detail),
        };
        output::print(text.as_bytes())
    }

    fn comparison(&self) -> Comparison {
        let mut registers = self.regs.clone();
        registers.sort_unstable();
        registers.dedup();
        let is_chosen = |it: &&dyn Allocator| {
            self.regalloc.is_empty() || self.regalloc.iter().any(|chosen| chosen.name() == it.name())
        };
        Comparison {
            options: Options { library: self.measuring.library, ..self.settings.options() },
            allocators: ALLOCATORS.iter().copied().filter(is_chosen).collect(),
            registers,
            step_limit: self.measuring.step_limit,
        }
    }
}

impl From<CompareError> for Failure {
    fn from(error: CompareError) -> Failure {
        match error {
            CompareError::Compile { error: nova::Error::Input, .. } => Failure::Diagnosed,
            CompareError::Compile { .. } => Failure::Internal(error.to_string()),
            CompareError::Stopped { cause, .. } => {
                let advice = match cause {
                    Cause::StepLimit(_) => "`--step-limit` sets another",
                    _ => "`nova run` shows where",
                };
                Failure::Stopped { message: format!("{error}; {advice}"), status: cause.exit_status() }
            }
            CompareError::Differs { .. } => Failure::Error(format!(
                "{error}. A program can do that if it reads the clock, uninitialised memory or the address of a local \
                 variable; `nova run --regalloc NAME` shows each run"
            )),
        }
    }
}
