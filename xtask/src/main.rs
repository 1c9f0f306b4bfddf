//! `cargo xtask`.

use std::path::PathBuf;

use anyhow::Result;
use clap::{Parser, Subcommand};
use xtask::differential::{Generator, Tester};

#[derive(Parser)]
#[command(about = "Differential testing and benchmarks for nova")]
struct Arguments {
    /// The compiler to test; by default a fresh release build
    #[arg(long, global = true)]
    nova: Option<PathBuf>,
    #[command(subcommand)]
    task: Task,
}

#[derive(Subcommand)]
enum Task {
    /// Builds random programs with GCC and with nova, under random options, and compares what they do
    Differential {
        generator: Generator,
        /// The first seed
        #[arg(long, default_value_t = 1)]
        seed: u64,
        /// How many programs to compare
        #[arg(long, default_value_t = 100)]
        count: usize,
    },
    /// Counts the instructions that nova's code executes under QEMU, beside GCC's and LLVM's
    Quality {
        /// A folder of NAME.nova files, each with its NAME.out
        #[arg(default_value = "bench")]
        folder: PathBuf,
        /// Options for nova, as in --flags='--regalloc fast'
        #[arg(long, default_value = "", allow_hyphen_values = true)]
        flags: String,
    },
    /// Times compilation beside GCC's
    Speed {
        #[arg(default_value = "bench")]
        folder: PathBuf,
    },
    /// Times compilation of generated programs at two sizes, the second ten times the first
    Growth {
        /// Only the shapes whose names contain this
        #[arg(default_value = "")]
        filter: String,
        /// Options for nova, as in --flags='-O0 --regalloc fast'
        #[arg(long, default_value = "", allow_hyphen_values = true)]
        flags: String,
    },
    /// Times each command, simulator, and kind of input and output, on a small program and a large one
    Interfaces,
    /// Counts the instructions that the run-time library executes under QEMU, beside glibc's
    Library {
        /// Only the workloads whose names contain this
        #[arg(default_value = "")]
        filter: String,
    },
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let nova = arguments.nova.map_or_else(xtask::build_nova, Ok)?;
    match arguments.task {
        Task::Differential { generator, seed, count } => Tester::new(&nova)?.run(generator, seed, count),
        Task::Quality { folder, flags } => xtask::bench::quality(&nova, &folder, &flags),
        Task::Speed { folder } => xtask::bench::speed(&nova, &folder),
        Task::Growth { filter, flags } => xtask::bench::growth(&nova, &filter, &flags),
        Task::Interfaces => xtask::bench::interfaces(&nova),
        Task::Library { filter } => xtask::bench::library(&nova, &filter),
    }
}
