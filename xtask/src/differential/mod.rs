//! Differential testing. A seed decides both the program and nova's options, so it is all that a failure needs.

mod features;
mod signatures;

use std::path::{Path, PathBuf};
use std::process::Output;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::{fmt, fs, thread};

use anyhow::{Result, ensure};
use clap::ValueEnum;
use fastrand::Rng;

use crate::process::{GCC, TIMED_OUT, command, succeed};

const CSMITH_HEADERS: &str = "-I/usr/include/csmith";

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Generator {
    /// Debian's csmith
    Csmith,
    /// What csmith lacks: floats, switches, recursion, function pointers, varargs, array loops, variable-length arrays
    Features,
    /// Calls between nova's code and GCC's, both ways, through a wrapper that checks the callee-saved registers
    Signatures,
}

impl fmt::Display for Generator {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

pub enum Verdict {
    Agrees,
    /// With how to see it again.
    Differs(String),
    /// GCC's build of the program ran too long.
    NoReference,
}

pub struct Tester {
    nova: PathBuf,
    allocators: Vec<String>,
}

/// The options of one build.
struct Choice {
    flags: String,
    target: &'static str,
    simulator: &'static str,
}

impl Tester {
    pub fn new(nova: &Path) -> Result<Tester> {
        let listing = String::from_utf8(succeed(&mut command(10, nova, "allocators"))?.stdout)?;
        let allocators = listing.lines().filter_map(|line| line.split_whitespace().next()).map(String::from).collect();
        Ok(Tester { nova: nova.to_owned(), allocators })
    }

    /// Goes through the seeds on all cores until that many programs have been compared.
    pub fn run(&self, generator: Generator, first_seed: u64, count: usize) -> Result<()> {
        let (next_seed, started, failed) = (AtomicU64::new(first_seed), AtomicUsize::new(0), AtomicUsize::new(0));
        let work = || {
            while started.fetch_add(1, Relaxed) < count {
                let mut verdict = Verdict::NoReference;
                while let Verdict::NoReference = verdict {
                    verdict = self.test(generator, next_seed.fetch_add(1, Relaxed))?;
                }
                if let Verdict::Differs(report) = verdict {
                    failed.fetch_add(1, Relaxed);
                    println!("{report}\n");
                }
            }
            Ok(())
        };
        thread::scope(|scope| {
            let workers: Vec<_> = (0..thread::available_parallelism()?.get()).map(|_| scope.spawn(work)).collect();
            workers.into_iter().try_for_each(|worker| -> Result<()> { worker.join().expect("a worker does not panic") })
        })?;
        let failed = failed.into_inner();
        println!("seeds {first_seed} to {}: {} agree, {failed} differ", next_seed.into_inner() - 1, count - failed);
        ensure!(failed == 0, "nova and GCC differ");
        Ok(())
    }

    /// The files of a program that differs are kept.
    pub fn test(&self, generator: Generator, seed: u64) -> Result<Verdict> {
        let folder = tempfile::Builder::new().prefix(&format!("nova-{generator}-{seed}-")).tempdir()?;
        let mut rng = Rng::with_seed(seed);
        let choice = self.choose(&mut rng, generator);
        let source = folder.path().join("program.c");
        let verdict = match generator {
            Generator::Csmith => {
                // The reference is little-endian, and only through a union could a program tell.
                let unions = if choice.target == "mips-linux-gnu" { "--no-unions" } else { "" };
                let options = format!("--no-packed-struct --seed {seed} {unions} --output");
                succeed(command(60, "csmith", &options).arg(&source).current_dir(&folder))?;
                self.compare(&source, &choice)?
            }
            Generator::Features => {
                fs::write(&source, features::program(&mut rng))?;
                self.compare(&source, &choice)?
            }
            Generator::Signatures => signatures::test(&self.nova, &source, &choice, &mut rng)?,
        };
        let Verdict::Differs(what) = verdict else { return Ok(verdict) };
        let again = format!("cargo xtask differential {generator} --seed {seed} --count 1");
        Ok(Verdict::Differs(format!(
            "{generator} seed {seed} differs, in {}\n  {again}\n  {what}",
            folder.keep().display()
        )))
    }

    fn choose(&self, rng: &mut Rng, generator: Generator) -> Choice {
        const MACHINES: [(&str, &str); 8] = [
            ("mipsel-linux-gnu", "qemu"),
            ("mips-linux-gnu", "qemu"),
            ("mipsel-linux-gnu", "qemu"),
            ("mipsel-linux-gnu", "builtin"),
            ("spim", "builtin"),
            ("spim", "builtin --delay-slots"),
            ("spim", "spim"),
            ("spim", "spim --delay-slots"),
        ];
        let (target, simulator) =
            pick(rng, if generator == Generator::Signatures { &MACHINES[..2] } else { &MACHINES });
        // A third of the runs go to the default, which is what most people use.
        let allocator = &self.allocators[if rng.usize(..3) == 0 { 0 } else { rng.usize(..self.allocators.len()) }];
        let flags = [
            pick(rng, &["-O0", "-O1", "-O2", "-O2", "-O2"]),
            pick(rng, &["--regs 4", "--regs 5", "--regs 8", "--regs 13", "", "", ""]),
            pick(rng, &["--convention o32", "--convention tailored", "", ""]),
            pick(rng, &["--callee-saved moves", "--callee-saved prologue", ""]),
        ];
        let flags = flags.into_iter().filter(|flag| !flag.is_empty()).collect::<Vec<_>>().join(" ");
        Choice { flags: format!("--verify --target {target} --regalloc {allocator} {flags}"), target, simulator }
    }

    fn compare(&self, source: &Path, choice: &Choice) -> Result<Verdict> {
        let reference = source.with_extension("gcc");
        succeed(
            command(120, GCC, &format!("-w -static -ffp-contract=off {CSMITH_HEADERS} -o")).arg(&reference).arg(source),
        )?;
        let expected = command(1, "qemu-mipsel", "").arg(&reference).output()?;
        if expected.status.code() == Some(TIMED_OUT) {
            return Ok(Verdict::NoReference);
        }
        ensure!(expected.status.success(), "GCC's build of {} fails", source.display());
        let arguments = format!("run {} --sim {} {CSMITH_HEADERS}", choice.flags, choice.simulator);
        let actual = command(600, &self.nova, &arguments).arg(source).output()?;
        if actual.status.success() && actual.stdout == expected.stdout {
            return Ok(Verdict::Agrees);
        }
        Ok(Verdict::Differs(format!(
            "nova {arguments} {}\n  GCC:  {}\n  nova: {}",
            source.display(),
            outcome(&expected),
            outcome(&actual)
        )))
    }
}

fn pick<T: Copy>(rng: &mut Rng, options: &[T]) -> T {
    options[rng.usize(..options.len())]
}

/// The status, the last line of output, and the first error.
fn outcome(output: &Output) -> String {
    let (printed, errors) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    let error = errors.lines().find(|line| line.starts_with("error")).unwrap_or_default();
    format!("{} {} {error}", output.status, printed.lines().last().unwrap_or_default())
}
