//! The quality of nova's code beside GCC's and LLVM's: instructions executed, register traffic and size.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Result, ensure};

use super::compiler::Compiler;
use super::counting::{Counts, count};
use super::{geometric_mean, name_of, print_heading, programs_in};
use crate::process::{command, succeed};

/// What starting and printing cost is measured on this, and subtracted.
const BASELINE: &str =
    "#include <stdio.h>\nvolatile int n = 1;\nint main(void) { printf(\"%d %u %x\\n\", n, n, n); }\n";

impl Compiler<'_> {
    fn measure_one(self, source: &Path, folder: &Path) -> Result<(Counts, Vec<u8>)> {
        self.build(source, folder)?;
        let sections =
            String::from_utf8(succeed(command(60, "mipsel-linux-gnu-size", "-A part.o").current_dir(folder))?.stdout)?;
        let sizes = sections
            .lines()
            .filter(|line| line.starts_with(".text"))
            .filter_map(|line| line.split_whitespace().nth(1)?.parse::<u64>().ok());
        let (counts, printed) = count(&folder.join("program"), None, Stdio::null())?;
        Ok((Counts { code_bytes: sizes.sum(), ..counts }, printed))
    }

    fn measure(self, programs: &[PathBuf]) -> Result<Vec<Counts>> {
        let folder = tempfile::tempdir()?;
        let baseline = folder.path().join("baseline.c");
        fs::write(&baseline, BASELINE)?;
        let (base, _) = self.measure_one(&baseline, folder.path())?;
        let measure = |source: &PathBuf| {
            let (counts, printed) = self.measure_one(source, folder.path())?;
            ensure!(
                printed == fs::read(source.with_extension("out"))?,
                "{} gives the wrong output under {}",
                source.display(),
                self.name()
            );
            Ok(counts.minus(base))
        };
        programs.iter().map(measure).collect()
    }
}

pub fn quality(nova: &Path, folder: &Path, flags: &str) -> Result<()> {
    let programs = programs_in(folder)?;
    let mut compilers = vec![
        Compiler::Nova(nova, flags),
        Compiler::Gcc("-O2"),
        Compiler::Gcc("-O3"),
        Compiler::Gcc("-O3 -funroll-loops"),
    ];
    match succeed(&mut command(60, "llc-22", "--version")) {
        Ok(_) => compilers.extend([Compiler::Llvm("O2"), Compiler::Llvm("O3")]),
        Err(_) => eprintln!("LLVM is left out: it needs Debian's clang-22 and llvm-22"),
    }
    let results = std::thread::scope(|scope| {
        let workers: Vec<_> = compilers.iter().map(|compiler| scope.spawn(|| compiler.measure(&programs))).collect();
        workers.into_iter().map(|worker| worker.join().expect("a worker does not panic")).collect::<Result<Vec<_>>>()
    })?;
    print_programs(&programs, &results);
    println!();
    print_compilers(&compilers, &results);
    Ok(())
}

fn ratio(a: u64, b: u64) -> f64 {
    a as f64 / b as f64
}

/// `results` has each compiler's counts for each program: nova's first, then those of `gcc -O2`.
fn print_programs(programs: &[PathBuf], results: &[Vec<Counts>]) {
    let (ours, gcc) = (&results[0], &results[1]);
    print_heading(&[
        "Program",
        "Executed",
        "/ gcc -O2",
        "/ best peer",
        "Traffic",
        "gcc -O2's",
        "Best peer's",
        "Size / gcc -O2",
    ]);
    for (at, program) in programs.iter().enumerate() {
        let best =
            |figure: fn(&Counts) -> u64| results[1..].iter().map(|peer| figure(&peer[at])).min().unwrap_or_default();
        let Counts { executed, traffic, code_bytes } = ours[at];
        let (to_gcc, to_best) = (ratio(executed, gcc[at].executed), ratio(executed, best(|counts| counts.executed)));
        let (theirs, least, size) =
            (gcc[at].traffic, best(|counts| counts.traffic), ratio(code_bytes, gcc[at].code_bytes));
        println!(
            "| {} | {executed} | {to_gcc:.2} | {to_best:.2} | {traffic} | {theirs} | {least} | {size:.2} |",
            name_of(program)
        );
    }
}

fn print_compilers(compilers: &[Compiler], results: &[Vec<Counts>]) {
    let gcc = &results[1];
    print_heading(&["As ratios to gcc -O2", "Executed", "Worst program", "Traffic", "Size"]);
    // Traffic is summed as a share of what GCC executes, so that a program with hardly any does not swing the result.
    let share =
        |counts: &[Counts]| counts.iter().zip(gcc).map(|(own, gcc)| ratio(own.traffic, gcc.executed)).sum::<f64>();
    for (compiler, counts) in compilers.iter().zip(results) {
        let executed = counts.iter().zip(gcc).map(|(own, gcc)| ratio(own.executed, gcc.executed));
        let size = geometric_mean(counts.iter().zip(gcc).map(|(own, gcc)| ratio(own.code_bytes, gcc.code_bytes)));
        let (mean, worst) = (geometric_mean(executed.clone()), executed.fold(0.0, f64::max));
        println!("| {} | {mean:.2} | {worst:.2} | {:.2} | {size:.2} |", compiler.name(), share(counts) / share(gcc));
    }
}
