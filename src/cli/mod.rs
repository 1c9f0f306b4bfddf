//! The command line: one file for each command, over the `nova` library.

mod build;
mod compare;
mod compiler;
mod explain;
mod failure;
mod fault;
mod measuring;
mod output;
mod run;

use clap::{CommandFactory, Parser, Subcommand};

use compiler::Compilation;
use failure::Failure;

/// Compiles Nova, the portable core of C, to MIPS assembly for SPIM, MARS and Linux
#[derive(Parser)]
#[command(version, args_override_self = true, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

const EXAMPLES: &str = "Examples:
  nova run hello.c                  compile and run, with nothing else installed
  nova build hello.c                write hello.s, for SPIM, QtSpim or MARS
  nova run hello.c --stats --regs 6 count what running short of registers costs
  nova compare hello.c              rank the register allocators";

#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Write one self-contained assembly file
    Build(build::Build),
    /// Build and run, passing input, output and exit status through
    Run(run::Run),
    /// Report errors and warnings only
    Check(build::Check),
    /// Run each file under every allocator, and count what each one cost
    Compare(compare::Compare),
    /// Show how one allocator reached its result
    Explain(explain::Explain),
    /// List the register allocators
    Allocators,
    /// Print a script that completes nova's commands in a shell
    Completions { shell: clap_complete::Shell },
}

/// Gives the exit status.
pub fn main() -> u8 {
    let succeeded = |()| 0;
    let outcome = match Cli::parse().command {
        Command::Build(build) => build.execute().map(succeeded),
        Command::Run(run) => run.execute(),
        Command::Check(check) => check.execute().map(succeeded),
        Command::Compare(compare) => compare.execute().map(succeeded),
        Command::Explain(explain) => explain.execute().map(succeeded),
        Command::Allocators => list_allocators().map(succeeded),
        Command::Completions { shell } => print_completions(shell).map(succeeded),
    };
    outcome.unwrap_or_else(Failure::report)
}

fn list_allocators() -> Result<(), Failure> {
    let width = nova::ALLOCATORS.iter().map(|allocator| allocator.name().len()).max().unwrap_or_default();
    let lines = nova::ALLOCATORS.iter().map(|it| format!("{:width$}  {}\n", it.name(), it.description()));
    output::print(lines.collect::<String>().as_bytes())
}

fn print_completions(shell: clap_complete::Shell) -> Result<(), Failure> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "nova", &mut script);
    output::print(&script)
}
