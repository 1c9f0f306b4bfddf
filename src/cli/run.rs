//! `nova run`.

use std::ffi::OsString;
use std::fmt::Write;
use std::io::{self, BufWriter};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use clap::{Args, ValueEnum};
use nova::Session;
use nova_mips::Target;
use nova_mips::code::Program;
use nova_mips::mir::Origin;
use nova_report::OVERHEAD;
use nova_sim::builtin::{self, Counts, Ending, Environment};
use nova_sim::external::{self, Job, Simulator};

use super::{Compilation, Failure, fault, output};

#[derive(Args)]
pub struct Run {
    #[command(flatten)]
    compilation: Compilation,

    /// The simulator
    #[arg(long, value_enum, default_value_t)]
    sim: Sim,

    /// Report the instructions executed, and what register allocation cost (built-in simulator)
    #[arg(long)]
    stats: bool,

    /// Stop the program after N instructions (built-in simulator)
    #[arg(long, value_name = "N")]
    step_limit: Option<u64>,

    /// The program's arguments
    #[arg(last = true)]
    args: Vec<OsString>,
}

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
enum Sim {
    /// Needs nothing installed, and explains faults
    #[default]
    Builtin,
    /// `spim`, or the program that SPIM names
    Spim,
    /// The jar that MARS_JAR names
    Mars,
    /// For the Linux targets; mipsel-linux-gnu unless another is given
    Qemu,
}

impl Run {
    /// Gives the program's exit status.
    pub fn execute(&self) -> Result<u8, Failure> {
        if self.sim != Sim::Builtin && (self.stats || self.step_limit.is_some()) {
            return Err(Failure::Usage("`--stats` and `--step-limit` need the built-in simulator".into()));
        }
        let mut options = self.compilation.options();
        if self.sim == Sim::Qemu {
            options.target = self.compilation.settings.target.unwrap_or(Target::MipselLinux);
        }
        let program = self.compilation.compile(options, Session::build)?;
        match (self.sim, program.target.is_linux()) {
            (Sim::Builtin, _) => self.run_builtin(&program),
            (Sim::Spim, false) => self.run_external(Simulator::Spim, &program),
            (Sim::Mars, false) => self.run_external(Simulator::Mars, &program),
            (Sim::Qemu, true) => self.run_external(Simulator::Qemu, &program),
            (_, is_linux) => {
                let suited = if is_linux { "qemu" } else { "spim" };
                Err(Failure::Usage(format!(
                    "the target `{}` needs `--sim {suited}` or `--sim builtin`",
                    program.target
                )))
            }
        }
    }

    fn run_builtin(&self, program: &Program) -> Result<u8, Failure> {
        let name = self.compilation.files[0].file_stem().unwrap_or_default();
        let args = [name].into_iter().chain(self.args.iter().map(OsString::as_os_str));
        let environment = Environment {
            args: &args.map(|arg| arg.as_encoded_bytes().to_vec()).collect::<Vec<_>>(),
            input: &mut io::stdin().lock(),
            output: &mut BufWriter::new(io::stdout().lock()),
            errors: &mut io::stderr(),
            step_limit: self.step_limit,
        };
        let run = builtin::run(program, environment);
        let status = match run.ending {
            Ending::Exit(status) => status,
            Ending::Fault(fault) => {
                fault::report(&fault, &program.module);
                fault.cause.exit_status()
            }
            Ending::OutputFailed(error) => return Err(Failure::of_output(error)),
        };
        if self.stats {
            output::report(&statistics(program, &run.counts));
        }
        Ok(status)
    }

    fn run_external(&self, simulator: Simulator, program: &Program) -> Result<u8, Failure> {
        let interrupted = Arc::new(AtomicBool::new(false));
        for &signal in signal_hook::consts::TERM_SIGNALS {
            signal_hook::flag::register(signal, interrupted.clone())
                .map_err(|error| Failure::Error(error.to_string()))?;
        }
        let job = Job { program, assembly: &nova::assembly(program), args: &self.args, interrupted: &interrupted };
        simulator.run(&job).map_err(|error| match error {
            external::Error::Io(error) if error.kind() == io::ErrorKind::BrokenPipe => Failure::ClosedPipe,
            external::Error::Signal { signal: SIGPIPE, .. } => Failure::ClosedPipe,
            external::Error::Signal { signal, .. } => {
                Failure::Stopped { message: error.to_string(), status: 128 + signal }
            }
            external::Error::Interrupted => Failure::Stopped { message: error.to_string(), status: 128 + SIGINT },
            _ => Failure::Error(error.to_string()),
        })
    }
}

const SIGINT: u8 = 2;
const SIGPIPE: u8 = 13;

fn statistics(program: &Program, counts: &Counts) -> String {
    let executed = counts.executed(program);
    let causes = OVERHEAD.map(|(name, origin)| (name, counts.executed_for(program, origin)));
    let totals = [
        ("overhead", causes.iter().map(|(_, count)| count).sum()),
        ("nops", counts.executed_for(program, Origin::Nop)),
    ];
    let mut table = format!("{:12}{executed:>14}\n", "executed");
    for (name, count) in causes.into_iter().chain(totals) {
        _ = writeln!(table, "{name:12}{count:>14}{:7.1}%", 100.0 * count as f64 / executed.max(1) as f64);
    }
    _ = writeln!(table, "{:12}{:>14}", "code_bytes", program.code_bytes());
    table
}
