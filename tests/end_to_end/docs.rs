//! The manual's examples run.
//!
//! A block marked `ir` or `mir` is a program that exits with 0. In one marked `console`, each line that starts with `$`
//! is run from the repository's root, and must print the lines that follow it, where `...` stands for any.

use std::path::{Path, PathBuf};
use std::{env, fs};

use libtest_mimic::{Failed, Trial};

use crate::support::{finish, limited, text};

const NOVA: &str = env!("CARGO_BIN_EXE_nova");

pub fn trials() -> Vec<Trial> {
    let pages = Path::new("docs").read_dir().expect("the folder should exist").map(|entry| entry.unwrap().path());
    let mut pages: Vec<PathBuf> =
        pages.filter(|page| page.extension().is_some_and(|it| it == "md")).chain(["README.md".into()]).collect();
    pages.sort();
    let mut trials = Vec::new();
    for page in pages {
        for (number, block) in fs::read_to_string(&page).unwrap().split("\n```").skip(1).step_by(2).enumerate() {
            let (kind, body) =
                block.split_once('\n').map(|(kind, body)| (kind.to_owned(), format!("{body}\n"))).unwrap_or_default();
            let name = format!("{} example {}", page.display(), number + 1);
            match &*kind {
                "ir" | "mir" => trials.push(Trial::test(name, move || runs(&kind, &body))),
                "console" => trials.push(Trial::test(name, move || replays(&body))),
                _ => {}
            }
        }
    }
    trials
}

fn runs(extension: &str, program: &str) -> Result<(), Failed> {
    let file = tempfile::Builder::new().suffix(&format!(".{extension}")).tempfile()?;
    fs::write(&file, program)?;
    finish(limited(NOVA).args(["run", "--verify"]).arg(file.path()), 0).map(drop)
}

fn replays(session: &str) -> Result<(), Failed> {
    let path = format!("{}:{}", Path::new(NOVA).parent().ok_or("no folder")?.display(), env::var("PATH")?);
    for exchange in format!("\n{session}").split("\n$ ").skip(1) {
        let (command, expected) = exchange.split_once('\n').unwrap_or((exchange, ""));
        let printed =
            text(&finish(limited("sh").args(["-c", &format!("{command} 2>&1")]).env("PATH", &path), 0)?.stdout);
        let mut rest = printed.lines().map(str::trim_end);
        let mut may_skip = false;
        for line in expected.lines() {
            let is_there =
                line == "..." || if may_skip { rest.any(|next| next == line) } else { rest.next() == Some(line) };
            if !is_there {
                return Err(format!("`{command}` should print\n{line}\nbut prints\n{printed}").into());
            }
            may_skip = line == "...";
        }
    }
    Ok(())
}
