//! The arguments that every compiling command shares, and the reporting that follows a compilation.

use std::fmt::Write;
use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueHint};
use nova::{ALLOCATORS, CalleeSaved, Convention, Level, Options, RegisterLimit, Session, Target};

use super::{Failure, output};

/// Parses one of `values` by its name, and lists the names in the help.
pub fn one_of<T: Copy + Send + Sync>(
    values: &'static [T],
    name: fn(T) -> &'static str,
) -> impl TypedValueParser<Value = T> {
    let names = PossibleValuesParser::new(values.iter().map(|&value| name(value)));
    names.try_map(move |chosen| values.iter().copied().find(|&value| name(value) == chosen).ok_or("no such value"))
}

#[derive(Args)]
pub struct Compilation {
    /// The program's source files (.nova or .c), or one .ir or .mir file
    #[arg(required = true, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub files: Vec<PathBuf>,

    /// The register allocator; `nova allocators` describes them
    #[arg(long, value_name = "NAME", default_value = Options::default().allocator.name())]
    #[arg(value_parser = one_of(ALLOCATORS, |allocator| allocator.name()))]
    pub regalloc: &'static dyn nova::Allocator,

    /// Allocate only N registers of each class, from 4 up
    #[arg(long, value_name = "N", default_value = "all")]
    regs: RegisterLimit,

    #[command(flatten)]
    pub settings: Settings,
}

// All but the allocator and the number of registers, of which `compare` takes several. A doc comment here would become
// the description of every command.
#[derive(Args)]
pub struct Settings {
    /// 0 compiles fastest; 1 optimises but keeps each function and the o32 convention; 2, the default, does everything
    #[arg(short = 'O', value_name = "LEVEL", value_parser = one_of(Level::ALL, Level::name))]
    pub level: Option<Level>,

    /// spim (the default; also for QtSpim and MARS), mipsel-linux-gnu or mips-linux-gnu
    #[arg(long)]
    pub target: Option<Target>,

    /// How internal functions are called; `tailored`, the default at -O2, fits the registers to each one
    #[arg(long, value_parser = one_of(Convention::ALL, Convention::name))]
    convention: Option<Convention>,

    /// How callee-saved registers are kept; each allocator defaults to its better way
    #[arg(long, value_name = "WAY", value_parser = one_of(CalleeSaved::ALL, CalleeSaved::name))]
    callee_saved: Option<CalleeSaved>,

    /// Fill delay slots, for `spim -delayed_branches` and MARS's `db`; the Linux targets always do
    #[arg(long)]
    delay_slots: bool,

    /// Search DIR for headers
    #[arg(short = 'I', value_name = "DIR", value_hint = ValueHint::DirPath)]
    include_dirs: Vec<PathBuf>,

    /// Define a macro
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    defines: Vec<String>,

    /// Run the verifiers between passes, and the allocation checker
    #[arg(long)]
    verify: bool,

    /// Report the time that each pass took
    #[arg(long)]
    time_passes: bool,
}

impl Settings {
    pub fn options(&self) -> Options {
        let defaults = Options::default();
        Options {
            level: self.level.unwrap_or(defaults.level),
            target: self.target.unwrap_or(defaults.target),
            convention: self.convention,
            callee_saved: self.callee_saved,
            delay_slots: self.delay_slots,
            verify: self.verify,
            time_passes: self.time_passes,
            include_dirs: self.include_dirs.clone(),
            defines: self.defines.clone(),
            ..defaults
        }
    }

    /// Prints a session's diagnostics and timings.
    pub fn report(&self, session: &Session) {
        output::report(&session.diagnostics(output::has_colour()));
        if self.time_passes {
            output::report(&timing_table(&session.timings()));
        }
    }
}

impl Compilation {
    pub fn options(&self) -> Options {
        Options { allocator: self.regalloc, registers: self.regs, ..self.settings.options() }
    }

    /// Does `work` in a new session, then prints its diagnostics and timings.
    pub fn compile<T>(
        &self,
        options: Options,
        work: impl FnOnce(&mut Session, &[PathBuf]) -> Result<T, nova::Error>,
    ) -> Result<T, Failure> {
        let mut session = Session::new(options);
        let outcome = work(&mut session, &self.files);
        self.settings.report(&session);
        Ok(outcome?)
    }
}

fn timing_table(timings: &[(&str, Duration)]) -> String {
    let total: Duration = timings.iter().map(|&(_, time)| time).sum();
    let mut table = format!("{:24}{:>10}{:>8}\n", "pass", "ms", "share");
    for &(pass, time) in timings.iter().chain(&[("total", total)]) {
        let (milliseconds, share) = (1e3 * time.as_secs_f64(), 100.0 * time.div_duration_f64(total));
        _ = writeln!(table, "{pass:24}{milliseconds:10.3}{share:7.1}%");
    }
    table
}
