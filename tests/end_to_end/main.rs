//! End-to-end tests, as data: a new test is one program and its output. `tests/README.md` describes the files.
//!
//! They run the `nova` binary with `--verify`, and real simulators. A simulator that is missing fails them.

mod counts;
mod dialect;
mod docs;
mod glibc;
mod linking;
mod programs;
mod random;
mod regression;
mod support;

use libtest_mimic::Arguments;

fn main() {
    let trials = [
        programs::trials(),
        dialect::trials(),
        counts::trials(),
        glibc::trials(),
        linking::trials(),
        random::trials(),
        regression::trials(),
        docs::trials(),
    ];
    libtest_mimic::run(&Arguments::from_args(), trials.into_iter().flatten().collect()).exit();
}
