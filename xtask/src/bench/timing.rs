//! Compile time, from source to assembly, as whole processes: the best wall time of several runs.

use std::ffi::OsStr;
use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use anyhow::{Result, ensure};

use super::shapes::SHAPES;
use super::{geometric_mean, name_of, print_heading, programs_in};
use crate::process::GCC;

fn milliseconds(runs: usize, program: impl AsRef<OsStr>, arguments: &str, source: &Path, folder: &Path) -> Result<f64> {
    let mut command = Command::new(program);
    command.args(arguments.split_whitespace()).arg(source).arg("-o").arg(folder.join("timed.s"));
    (0..runs).try_fold(f64::INFINITY, |best, _| {
        let started = Instant::now();
        ensure!(command.status()?.success(), "{command:?} failed");
        Ok(best.min(1e3 * started.elapsed().as_secs_f64()))
    })
}

fn build(flags: &str) -> String {
    format!("build --target mipsel-linux-gnu {flags}")
}

pub fn speed(nova: &Path, folder: &Path) -> Result<()> {
    let (programs, scratch) = (programs_in(folder)?, tempfile::tempdir()?);
    print_heading(&["Milliseconds", "nova -O2", "gcc -O2", "nova -O0", "gcc -O0"]);
    let mut rows = Vec::new();
    for program in &programs {
        let ours = |level| milliseconds(9, nova, &build(level), program, scratch.path());
        let theirs = |level| milliseconds(9, GCC, &format!("-S {level} -x c"), program, scratch.path());
        let row = rows.push_mut([ours("-O2")?, theirs("-O2")?, ours("-O0")?, theirs("-O0")?]);
        println!("| {} | {} |", name_of(program), row.map(|time| format!("{time:.1}")).join(" | "));
    }
    let means = [0, 1, 2, 3].map(|column| geometric_mean(rows.iter().map(|row| row[column])));
    println!("| geometric mean | {} |", means.map(|time| format!("{time:.1}")).join(" | "));
    println!("\nnova is {:.1} times as fast at -O2, and {:.1} times at -O0.", means[1] / means[0], means[3] / means[2]);
    Ok(())
}

pub fn growth(nova: &Path, flags: &str) -> Result<()> {
    let scratch = tempfile::tempdir()?;
    print_heading(&["Shape", "Small, ms", "Ten times that, ms", "Growth"]);
    for (name, shape) in SHAPES {
        let time = |size| {
            let source = scratch.path().join("shape.nova");
            fs::write(&source, shape(size))?;
            milliseconds(3, nova, &build(flags), &source, scratch.path())
        };
        let (small, large) = (time(1000)?, time(10_000)?);
        println!("| {name} | {small:.1} | {large:.1} | {:.1} |", large / small);
    }
    Ok(())
}
