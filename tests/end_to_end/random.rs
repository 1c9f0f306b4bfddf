//! A few seeds of each generator of `cargo xtask differential`.

use std::path::Path;

use libtest_mimic::Trial;
use xtask::differential::{Generator, Tester, Verdict};

pub fn trials() -> Vec<Trial> {
    let counts = [(Generator::Csmith, 12), (Generator::Features, 24), (Generator::Signatures, 8)];
    let seeds = counts.into_iter().flat_map(|(generator, count)| (1..=count).map(move |seed| (generator, seed)));
    let trial = |(generator, seed): (Generator, u64)| {
        Trial::test(format!("random {generator} {seed}"), move || {
            let tester = Tester::new(Path::new(env!("CARGO_BIN_EXE_nova")))?;
            // Now and then csmith writes a program that does not end, and another takes its place.
            for seed in (seed..).step_by(1000) {
                match tester.test(generator, seed)? {
                    Verdict::Agrees => break,
                    Verdict::Differs(report) => return Err(report.into()),
                    Verdict::NoReference => {}
                }
            }
            Ok(())
        })
    };
    seeds.map(trial).collect()
}
