//! Every error, refusal and warning, as a user sees it.
//!
//! A file in `diagnostics/` is a series of programs, each after a line `//// TITLE`; `//// and` starts another file of
//! the same program. One that does not mention `main` is compiled as a library. Run with `INSTA_UPDATE=always` to accept
//! new output.

use crate::{Options, compile, in_memory, options};

fn transcript(case: &str) -> String {
    let (title, source) = case.split_once('\n').unwrap();
    let names = ["first.c", "second.c"];
    let inputs: Vec<_> =
        names.iter().zip(source.split("//// and\n")).map(|(name, text)| in_memory(name, text)).collect();
    let (module, diagnostics) = compile(&inputs, &Options { is_library: !case.contains("main"), ..options() });
    assert_ne!(diagnostics, "", "`{title}` should be reported");
    format!("==== {title} ({})\n{diagnostics}\n", if module.is_some() { "compiles" } else { "refused" })
}

#[test]
fn diagnostics() {
    insta::with_settings!({ snapshot_path => "diagnostics", prepend_module_to_snapshot => false, omit_expression => true }, {
        insta::glob!("diagnostics/*.nova", |path| {
            let text = std::fs::read_to_string(path).unwrap();
            let starts: Vec<usize> = text.match_indices("//// ").map(|(at, _)| at).filter(|&at| !text[at..].starts_with("//// and\n")).collect();
            let ends = starts.iter().copied().skip(1).chain([text.len()]);
            let all: String = starts.iter().zip(ends).map(|(start, end)| transcript(&text[start + "//// ".len()..end])).collect();
            insta::with_settings!({ snapshot_suffix => "" }, {
                insta::assert_snapshot!(path.file_stem().unwrap().to_str().unwrap(), all);
            });
        });
    });
}
