//! The library gives what glibc gives. Each program prints results for seeded random values, and is built both by
//! nova and by GCC.

use std::fs::{self, File};
use std::path::Path;

use libtest_mimic::{Failed, Trial};

use crate::support::{Case, compare_lines, finish, limited};

/// How far apart, in units in the last place, two results marked `~` may be.
const TOLERANCE: u64 = 2;

pub fn trials() -> Vec<Trial> {
    let ways = ["--sim qemu", "--sim qemu --target mips-linux-gnu -O1", "-O0", "-O2", "--sim spim -DROUNDS=20"];
    let cases = Case::all_in("tests/glibc");
    cases.iter().flat_map(|case| ways.map(|flags| case.trial(flags, |case| agrees(case, flags)))).collect()
}

fn agrees(case: &Case, flags: &str) -> Result<(), Failed> {
    let folder = tempfile::tempdir()?;
    let (reference, input) = (folder.path().join("reference"), folder.path().join("input"));
    write_input(&input, if flags.contains("spim") { 300 } else { 6000 })?;
    let mut gcc = limited("mipsel-linux-gnu-gcc");
    gcc.args(["-static", "-w", "-fno-builtin", "-x", "c"]).arg(&case.path).args(["-lm", "-o"]).arg(&reference);
    finish(gcc.args(flags.split(' ').filter(|flag| flag.starts_with("-D"))), 0)?;
    let expected = finish(limited("qemu-mipsel").arg(&reference).stdin(File::open(&input)?), 0)?;
    let actual = finish(case.nova("run", flags).stdin(File::open(&input)?), 0)?;
    compare_lines(&actual.stdout, &expected.stdout, |actual, expected| {
        actual == expected || are_close(actual, expected)
    })
}

/// Numbers, words and separators in no simple order.
fn write_input(path: &Path, count: usize) -> std::io::Result<()> {
    const WORDS: [&str; 13] =
        ["12", "-7", "0x1f", "3.25", "1e5", "abc", ",", "\n", " ", "017", "99999999999", "%", "é"];
    let word = |index: usize| [WORDS[index * index % 1009 % WORDS.len()], [" ", "\n", ","][index % 7 % 3]];
    fs::write(path, (0..count).flat_map(word).collect::<String>())
}

fn are_close(actual: &[u8], expected: &[u8]) -> bool {
    let parse = |line| {
        let (call, bits) = str::from_utf8(line).ok()?.trim_end().split_once(" ~ ")?;
        Some((call, u64::from_str_radix(bits, 16).ok()?))
    };
    parse(actual).zip(parse(expected)).is_some_and(|(a, b)| a.0 == b.0 && a.1.abs_diff(b.1) <= TOLERANCE)
}
