//! Opens the pages in headless Chromium, with a script at their end that uses them and checks what it sees.

use std::os::unix::fs::MetadataExt;
use std::process::Command;

use crate::Folder;

const FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
                     --disable-component-update --disable-sync --log-level=3 --window-size=1400,850 --dump-dom";

#[track_caller]
fn check(command: &str, scenario: &str) {
    let folder = Folder::new();
    let page = folder.prints(&format!("{command} --html -"));
    let script = format!("<script>{{{}\nplay({scenario});}}</script>", include_str!("pages.js"));
    let path = folder.write("page.html", &(page + &script));
    let is_root = path.metadata().unwrap().uid() == 0;
    let mut chromium = Command::new("chromium");
    chromium.args(FLAGS.split_whitespace()).args(is_root.then_some("--no-sandbox"));
    chromium.arg(format!("--user-data-dir={}", folder.0.path().join("profile").display())).arg(path);
    let output = chromium.output().expect("the test needs `chromium`");
    let dom = String::from_utf8_lossy(&output.stdout);
    let verdict = dom.split_once("<title>").and_then(|(_, rest)| rest.split_once("</title>")).map(|(title, _)| title);
    assert_eq!(verdict, Some("passed"), "{}", String::from_utf8_lossy(&output.stderr));
}

#[test]
fn explain_steps_and_selects() {
    check("explain main.c -O1 --regs 4 --regalloc chaitin-briggs", "explanation");
}

#[test]
fn compare_draws_its_charts() {
    check("compare main.c --regs 4,8,all --regalloc ssa,fast", "comparison");
}
