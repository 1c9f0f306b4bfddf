//! Counts of executed instructions are exact, so each benchmark is held to its figure in `bench/executed.txt`.

use std::fs;
use std::sync::Mutex;

use libtest_mimic::{Failed, Trial};

use crate::counts::executed;
use crate::support::Case;

const FIGURES: &str = "bench/executed.txt";
const TARGETS: [&str; 2] = ["mipsel-linux-gnu", "spim"];

pub fn trials() -> Vec<Trial> {
    let cases = ["bench", "bench/more"].into_iter().flat_map(Case::all_in);
    cases
        .flat_map(|case| {
            TARGETS.map(|target| case.trial(&format!("executes no more on {target}"), |case| holds(case, target)))
        })
        .collect()
}

fn holds(case: &Case, target: &str) -> Result<(), Failed> {
    static FILE: Mutex<()> = Mutex::new(());
    let count = executed(case, &format!("--target {target}"))?;
    let key = format!("{} {target} ", case.path.display());
    let _alone = FILE.lock()?;
    let mut figures = fs::read_to_string(FIGURES)?;
    if std::env::var_os("BLESS").is_some() {
        let others = figures.lines().filter(|line| !line.starts_with(&key)).map(|line| format!("{line}\n"));
        let mut lines: Vec<String> = others.chain([format!("{key}{count}\n")]).collect();
        lines.sort();
        figures = lines.concat();
        fs::write(FIGURES, &figures)?;
    }
    let figure: usize =
        figures.lines().find_map(|line| line.strip_prefix(&key)).ok_or("no figure; run with BLESS=1")?.parse()?;
    if count <= figure + figure / 100 {
        Ok(())
    } else {
        Err(format!("it executes {count} instructions, and its figure is {figure}").into())
    }
}
