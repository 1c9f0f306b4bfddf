//! Programs that must run, be refused, or stop with a fault.

use std::process::Command;

use libtest_mimic::{Failed, Trial};

use crate::support::{Case, compare_lines, finish, text};

/// Every program that must run does so in each of these ways.
const EVERYWHERE: &[&str] = &[
    "-O0",
    "-O1",
    "-O2",
    "--delay-slots",
    "--target mipsel-linux-gnu",
    "--target mips-linux-gnu",
    "--sim spim",
    "--sim qemu -O0",
    "--sim qemu -O1",
    "--sim qemu",
    "--sim qemu --target mips-linux-gnu",
];

/// And these, but for the benchmarks, since SPIM is slow.
const IF_SHORT: &[&str] = &["--sim spim -O0", "--sim spim -O1", "--sim spim --delay-slots"];

pub fn trials() -> Vec<Trial> {
    let allocators = nova::ALLOCATORS.iter().map(|allocator| allocator.name());
    let allocations = allocators.flat_map(|name| ["4", "all"].map(|regs| format!("--regalloc {name} --regs {regs}")));
    let everywhere: Vec<String> = EVERYWHERE.iter().map(|&flags| flags.to_owned()).chain(allocations).collect();
    let mut trials = Vec::new();
    for (folder, further) in [("tests/run", IF_SHORT), ("examples", IF_SHORT), ("bench", &[])] {
        for case in Case::all_in(folder) {
            for flags in everywhere.iter().cloned().chain(further.iter().map(|&flags| flags.to_owned())) {
                trials.push(case.trial(&flags.clone(), move |case| runs(case, &flags)));
            }
        }
    }
    for case in ["tests/run", "examples", "bench"].into_iter().flat_map(Case::all_in) {
        for (stage, target) in ["ir", "mir"].into_iter().flat_map(|it| [(it, "spim"), (it, "mips-linux-gnu")]) {
            let flags = format!("--emit {stage} --target {target}");
            trials.push(case.trial(&flags.clone(), move |case| runs_from_text(case, stage, &flags)));
        }
    }
    for case in Case::all_in("tests/large") {
        let ways = EVERYWHERE.iter().chain(IF_SHORT).chain(&["--regs 4 -O1", "--regalloc spill-all --sim qemu"]);
        trials.extend(ways.map(|flags| case.trial(flags, |case| runs(case, flags))));
    }
    trials.extend(Case::all_in("tests/reject").iter().map(|case| case.trial("is refused", is_refused)));
    for case in Case::all_in("tests/faults") {
        trials
            .extend(["-O0", "-O1", "-O2", "--delay-slots"].map(|flags| case.trial(flags, |case| faults(case, flags))));
    }
    trials
}

fn runs(case: &Case, flags: &str) -> Result<(), Failed> {
    behaves(case, case.nova("run", flags))
}

/// What `--emit` prints is read back as the same program.
fn runs_from_text(case: &Case, stage: &str, flags: &str) -> Result<(), Failed> {
    let folder = tempfile::tempdir()?;
    let saved = folder.path().join(case.path.with_extension(stage).file_name().ok_or("no name")?);
    finish(case.nova("build", flags).arg("-o").arg(&saved), 0)?;
    behaves(case, case.nova_on(&saved, "run", ""))
}

fn behaves(case: &Case, mut nova: Command) -> Result<(), Failed> {
    nova.arg("--").args(case.setting("args").unwrap_or_default().split_whitespace());
    let output = finish(&mut nova, case.setting("status").unwrap_or("0").parse()?)?;
    compare_lines(&output.stdout, &case.expected("out"), <[u8]>::eq)?;
    // The compiler's warnings come first.
    if !output.stderr.ends_with(&case.expected("err")) {
        return Err(format!("standard error was:\n{}", text(&output.stderr)).into());
    }
    Ok(())
}

fn is_refused(case: &Case) -> Result<(), Failed> {
    let messages = text(&finish(&mut case.nova("check", ""), 1)?.stderr);
    is_first_error_at(&messages, &case.place_of("error here")?)
}

fn faults(case: &Case, flags: &str) -> Result<(), Failed> {
    let output = finish(&mut case.nova("run", flags), case.setting("status").ok_or("no status")?.parse()?)?;
    compare_lines(&output.stdout, &case.expected("out"), <[u8]>::eq)?;
    let messages = text(&output.stderr);
    let wanted = case.setting("says").ok_or("no message")?;
    if !wanted.split("; ").all(|words| messages.contains(words)) {
        return Err(format!("wanted `{wanted}` in:\n{messages}").into());
    }
    is_first_error_at(&messages, &case.place_of("fault here")?)
}

fn is_first_error_at(messages: &str, place: &str) -> Result<(), Failed> {
    let found = messages.lines().skip_while(|line| !line.starts_with("error")).find_map(|line| line.split_once("--> "));
    match found {
        Some((_, found)) if found.starts_with(place) => Ok(()),
        _ => Err(format!("wanted the first error at {place}\n{messages}").into()),
    }
}
