//! Runs the cases in `opt/tests`. Each is a title after `===`, its input, the passes to run after `---`, and the
//! module that must result. With `NOVA_BLESS` set, the files are rewritten with the actual results.

use std::fmt::Write;
use std::path::Path;
use std::{env, fs};

use nova_ir::{Linkage, text, verify};

use super::*;
use crate::runner::{CLEAN, SIMPLIFY};

const HEADER: &str = "format 1\ntarget \"mipsel-linux-gnu\" little\n";

struct Verifier;

impl Observer for Verifier {
    fn run_pass(&self, _: &'static str, _: Option<&str>, work: &mut dyn FnMut()) {
        work();
    }

    fn after_pass(&self, pass: &'static str, module: &Module, function: Option<(Symbol, &Function)>) {
        assert_eq!(verify::module(module), Ok(()), "after {pass}");
        assert_eq!(function.map_or(Ok(()), |(_, func)| verify::function(func)), Ok(()), "after {pass}");
    }
}

fn run_named(name: &str, program: &mut Program) {
    let stages = OPTIMIZE.iter().chain(LEGALIZE).chain(&[FINISH, Each(&[SIMPLIFY, CLEAN])]);
    let mut single_passes = stages.flat_map(|&stage| match stage {
        Each(steps) => steps.chunks(1).map(Each).collect(),
        _ => vec![stage],
    });
    let pass = single_passes.find(
        |stage| matches!(*stage, Each(&[Pass(found, ..)]) | Editing(found, ..) | Whole(found, ..) if found == name),
    );
    run_on_program(&[pass.expect("the pass should exist")], program, &Verifier);
}

/// The roots are `@@start` if there is one, and otherwise all that is public.
fn transform(input: &str, passes: &str) -> String {
    let mut module = text::parse_module(&format!("{HEADER}{input}")).expect("the input should parse");
    let public = module.symbols().keys().filter(|&symbol| module.linkage(symbol) == Linkage::Public);
    let roots = module.find_in_library("start").map_or_else(|| public.collect(), |start| vec![start]);
    let options = Options { level: O2, roots, int_registers: 24, float_registers: 16, release2: true };
    let mut program = Program::new(&mut module, &options);
    passes.split_whitespace().for_each(|name| run_named(name, &mut program));
    module.retain_reachable(options.roots.iter().copied());
    module.functions.values_mut().flatten().for_each(|func| func.compact());
    text::print_module(&module).replacen(HEADER, "", 1).trim().to_owned()
}

#[test]
fn every_case_gives_its_expected_text() {
    let mut failures = String::new();
    for entry in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests")).unwrap() {
        let (path, mut blessed) = (entry.unwrap().path(), String::new());
        for case in fs::read_to_string(&path).unwrap().split("=== ").skip(1) {
            let (title, rest) = case.split_once('\n').unwrap();
            let (input, rest) = rest.split_once("--- ").expect("a case should name its passes");
            let (passes, expected) = rest.split_once('\n').unwrap();
            let actual = transform(input, passes);
            write!(blessed, "=== {title}\n{input}--- {passes}\n{actual}\n\n").unwrap();
            if actual != expected.trim() {
                writeln!(failures, "{}: {title}:\n{actual}\n", path.display()).unwrap();
            }
        }
        if env::var_os("NOVA_BLESS").is_some() {
            fs::write(&path, blessed.trim_end().to_owned() + "\n").unwrap();
        }
    }
    assert!(failures.is_empty(), "{failures}");
}
