//! Runs assembly under a simulator that is installed on the host, on this process's own standard streams.
//!
//! SPIM and MARS report most failures only in words, and exit as if all were well.
//! Guarantees: such a failure is an error, and neither the simulator nor its files outlive the call.

mod mars;
mod process;
mod qemu;
mod spim;

use std::ffi::OsString;
use std::sync::atomic::AtomicBool;
use std::{fs, io};

use nova_mips::code::Program;
pub use spim::size_flags as spim_size_flags;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Simulator {
    /// `spim`, or the program that `$SPIM` names.
    Spim,
    /// The jar that `$MARS_JAR` names.
    Mars,
    Qemu,
}

/// A program to run.
pub struct Job<'a> {
    pub program: &'a Program,
    pub assembly: &'a str,
    pub args: &'a [OsString],
    /// Setting this, as a signal handler may, ends the run.
    pub interrupted: &'a AtomicBool,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("`{tool}` is not installed; on Debian or Ubuntu, run `sudo apt-get install {package}`")]
    Missing { tool: String, package: String },
    #[error("set MARS_JAR to the path of the jar of MARS 4.5")]
    NoMarsJar,
    /// The tool has said why on standard error.
    #[error("{0} reported a failure")]
    Failed(String),
    #[error("{tool} was stopped by signal {signal}")]
    Signal { tool: String, signal: u8 },
    #[error("interrupted")]
    Interrupted,
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// The name of the assembly file in the folder where a simulator runs.
const ASSEMBLY: &str = "program.s";

impl Simulator {
    /// Gives the program's exit status.
    pub fn run(self, job: &Job) -> Result<u8, Error> {
        let folder = tempfile::Builder::new().prefix("nova-").tempdir()?;
        let extra = if self == Simulator::Spim { spim::FAULT_HANDLER } else { "" };
        fs::write(folder.path().join(ASSEMBLY), [job.assembly, extra].concat())?;
        match self {
            Simulator::Spim => spim::run(job, folder.path()),
            Simulator::Mars => mars::run(job, folder.path()),
            Simulator::Qemu => qemu::run(job, folder.path()),
        }
    }
}
