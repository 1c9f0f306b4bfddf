//! Runs the same programs under several allocators, on all cores.
//!
//! Guarantees: at each number of registers the allocators get the same machine IR; every allocation passes the
//! checker; and all runs of a program read the same input, and wrote the same output and ended with the same status.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hasher};
use std::hint::black_box;
use std::io::{self, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use nova_ir::Symbol;
use nova_mips::mir;
use nova_regalloc::Trace;
use nova_report::Cost;
use nova_report::compare::{self, Contest, Entry, Results};
use nova_sim::builtin::{self, Cause, Ending, Environment};
use rayon::prelude::*;

use crate::{ALLOCATORS, Allocated, Allocator, Error, Options, RegisterLimit, Session, Watcher};

#[derive(Clone, Debug)]
pub struct Comparison {
    /// Their allocator and number of registers are not used.
    pub options: Options,
    pub allocators: Vec<&'static dyn Allocator>,
    pub registers: Vec<RegisterLimit>,
    /// The most instructions that one run may execute.
    pub step_limit: u64,
}

impl Default for Comparison {
    fn default() -> Comparison {
        Comparison {
            options: Options::default(),
            allocators: ALLOCATORS.to_vec(),
            registers: vec![RegisterLimit::ALL],
            step_limit: 2_000_000_000,
        }
    }
}

/// What a comparison has to say on its way.
pub enum Progress<'a> {
    /// A session with diagnostics that have not been seen yet, if it has any.
    Compiled(&'a Session),
    Measured {
        done: usize,
        total: usize,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CompareError {
    /// This includes the checker's verdict on a wrong allocation.
    #[error("`{program}`: {error}")]
    Compile { program: String, error: Error },
    #[error("`{program}` did not finish under {contestant}: {cause}")]
    Stopped { program: String, contestant: String, cause: Cause },
    #[error("`{program}` {difference} under {} than under {usual}", .odd.join(", "))]
    Differs { program: String, difference: &'static str, odd: Vec<String>, usual: String },
}

/// One program's machine IR for one number of registers.
struct Subject<'a> {
    file: &'a Path,
    options: Options,
    module: mir::Module,
}

/// All that a run shows of itself.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Behaviour {
    status: u8,
    digests: [u64; 2],
}

struct Measured {
    contestant: String,
    entry: Entry,
    behaviour: Option<Behaviour>,
}

impl Comparison {
    /// Each file is a program of its own. The input is read only as far as some run asks for it.
    pub fn run(
        &self,
        files: &[PathBuf],
        input: impl Read + Send,
        report: impl Fn(Progress) + Sync,
    ) -> Result<Results, CompareError> {
        let subjects = self.subjects(files, &report)?;
        let input = Mutex::new(Recording { source: Some(input), bytes: Vec::new() });
        let (done, total) = (AtomicUsize::new(0), subjects.len() * self.allocators.len());
        report(Progress::Measured { done: 0, total });
        let jobs: Vec<_> = subjects.iter().flat_map(|it| self.allocators.iter().map(move |&by| (it, by))).collect();
        let measured = jobs.into_par_iter().with_max_len(1).map(|(subject, allocator)| {
            let measured = self.measure(subject, allocator, Replay { recording: &input, position: 0 }, &report);
            report(Progress::Measured { done: done.fetch_add(1, Ordering::Relaxed) + 1, total });
            measured
        });
        let mut measured = measured.collect::<Result<Vec<_>, _>>()?.into_iter();

        let programs = files.iter().map(|file| {
            let runs: Vec<Measured> = measured.by_ref().take(total / files.len()).collect();
            let (name, was_run) = (file.display().to_string(), runs.iter().any(|run| run.behaviour.is_some()));
            require_agreement(&name, &runs)?;
            let mut entries = runs.into_iter().map(|run| run.entry);
            let contest =
                |&registers| Contest { registers, entries: entries.by_ref().take(self.allocators.len()).collect() };
            Ok(compare::Program { name, was_run, contests: self.registers.iter().map(contest).collect() })
        });
        Ok(Results { programs: programs.collect::<Result<_, _>>()? })
    }

    /// The optimiser fits its work to the number of registers, so each number has its own machine IR.
    fn subjects<'a>(&self, files: &'a [PathBuf], report: &impl Fn(Progress)) -> Result<Vec<Subject<'a>>, CompareError> {
        let jobs: Vec<_> = files.iter().flat_map(|file| self.registers.iter().map(move |&it| (file, it))).collect();
        let compiled = jobs.into_par_iter().map(|(file, registers)| {
            let options = Options { registers, verify: true, ..self.options.clone() };
            let mut session = Session::new(options.clone());
            let subject = session.machine_ir(std::slice::from_ref(file)).map(|module| Subject {
                file,
                options: options.fitted_to(&module),
                module,
            });
            (file, session, subject)
        });
        let checked = compiled.collect::<Vec<_>>().into_iter().enumerate().map(|(index, (file, session, subject))| {
            if index % self.registers.len() == 0 || subject.is_err() {
                report(Progress::Compiled(&session));
            }
            subject.map_err(|error| CompareError::Compile { program: file.display().to_string(), error })
        });
        checked.collect()
    }

    fn measure(
        &self,
        subject: &Subject,
        allocator: &'static dyn Allocator,
        input: impl Read,
        report: &impl Fn(Progress),
    ) -> Result<Measured, CompareError> {
        let name = || subject.file.display().to_string();
        let contestant = format!("`{}` with {} registers", allocator.name(), subject.options.registers);
        let mut session = Session::new(Options { allocator, ..subject.options.clone() });
        let mut times = Times { allocator, by_function: HashMap::new() };
        let program = session.generate(subject.module.clone(), &mut times).map_err(|error| {
            report(Progress::Compiled(&session));
            CompareError::Compile { program: name(), error }
        })?;

        let [mut output, mut errors] = [Digest::default(), Digest::default()];
        let environment = Environment {
            args: &[subject.file.file_stem().unwrap_or_default().as_encoded_bytes().to_vec()],
            input: &mut BufReader::new(input),
            output: &mut output,
            errors: &mut errors,
            step_limit: Some(self.step_limit),
        };
        let run = (!program.is_library).then(|| builtin::run(&program, environment));
        let behaviour = match run.as_ref().map(|run| &run.ending) {
            None => None,
            Some(&Ending::Exit(status)) => Some(Behaviour { status, digests: [output.0.finish(), errors.0.finish()] }),
            Some(Ending::Fault(fault)) => {
                return Err(CompareError::Stopped { program: name(), contestant, cause: fault.cause });
            }
            Some(Ending::OutputFailed(_)) => unreachable!("a digest takes any output"),
        };

        let functions = program.routines.iter().enumerate().map(|(index, routine)| {
            let name =
                routine.symbol.map_or("(entry)".to_owned(), |it| nova_report::function_name(&program.module, it));
            let time = routine.symbol.and_then(|symbol| times.by_function.get(&symbol).copied()).unwrap_or_default();
            (name, Cost::of_routine(&program, index, run.as_ref().map(|run| &run.counts), time))
        });
        Ok(Measured {
            contestant,
            entry: Entry { allocator: allocator.name(), functions: functions.collect() },
            behaviour,
        })
    }
}

/// Blames the runs that differ from the most usual behaviour.
fn require_agreement(program: &str, runs: &[Measured]) -> Result<(), CompareError> {
    let votes = |run: &&Measured| runs.iter().filter(|other| other.behaviour == run.behaviour).count();
    let Some(usual) = runs.iter().rev().max_by_key(votes) else { return Ok(()) };
    let odd: Vec<&Measured> = runs.iter().filter(|run| run.behaviour != usual.behaviour).collect();
    if odd.is_empty() {
        return Ok(());
    }
    let digests = |run: &Measured| run.behaviour.map(|behaviour| behaviour.digests);
    let same_output = odd.iter().all(|run| digests(run) == digests(usual));
    Err(CompareError::Differs {
        program: program.to_owned(),
        difference: if same_output { "gave another exit status" } else { "gave other output" },
        odd: odd.iter().map(|run| run.contestant.clone()).collect(),
        usual: usual.contestant.clone(),
    })
}

/// An allocation that took less is timed again, since one wait for fresh memory can outweigh all its work.
const STEADY_TIME: Duration = Duration::from_millis(100);

struct Times {
    allocator: &'static dyn Allocator,
    by_function: HashMap<Symbol, Duration>,
}

impl Watcher for Times {
    fn allocated(&mut self, Allocated { problem, mut time, .. }: Allocated) {
        if time < STEADY_TIME {
            let started = Instant::now();
            let _allocation = black_box(self.allocator.allocate(problem, &mut Trace::default()));
            time = time.min(started.elapsed());
        }
        self.by_function.insert(problem.function().symbol, time);
    }
}

/// Output is hashed and not kept, since there may be no end of it.
#[derive(Default)]
struct Digest(DefaultHasher);

impl Write for Digest {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The input so far, and where more comes from until it has ended.
struct Recording<R> {
    source: Option<R>,
    bytes: Vec<u8>,
}

/// One run's reading of the input.
struct Replay<'a, R> {
    recording: &'a Mutex<Recording<R>>,
    position: usize,
}

impl<R: Read> Read for Replay<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        // Whole blocks, so that what a run executes does not depend on how the input arrived.
        let Recording { source, bytes } = &mut *self.recording.lock().expect("reading does not panic");
        let missing = (self.position + buffer.len()).saturating_sub(bytes.len());
        if let Some(reader) = source
            && reader.take(missing as u64).read_to_end(bytes)? < missing
        {
            *source = None;
        }
        let length = (&bytes[self.position..]).read(buffer)?;
        self.position += length;
        Ok(length)
    }
}
