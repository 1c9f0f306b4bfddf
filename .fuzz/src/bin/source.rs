//! Fuzzes source input: the preprocessor, the parser, the checker and lowering, whose result must be valid SSA.

#![no_main]

use nova::ir::{Endian, text, verify};
use nova_frontend::{Input, Options, STACK_SIZE};

const HEADER: &[u8] = b"#pragma once\n#include <stdlib.h>\n#define TWICE(x) ((x) + (x))\ntypedef int T;\n";

libfuzzer_sys::fuzz_target!(init: drop(nova_fuzz::write("a.h", HEADER)), |bytes: &[u8]| {
    let options = Options {
        target: "spim".to_owned(),
        endian: Endian::Little,
        include_dirs: Vec::new(),
        confines_includes: true,
        definitions: Vec::new(),
        is_library: bytes.len().is_multiple_of(2),
    };
    let input = Input::Path(nova_fuzz::write("a.c", bytes));
    let output = stacker::grow(STACK_SIZE, || nova_frontend::compile(&[input], &options, &nova_runtime::Headers));
    let rendered: String = output.diagnostics.iter().map(|diagnostic| diagnostic.render(false)).collect();
    match output.module {
        Some(module) => {
            assert_eq!(verify::module(&module), Ok(()));
            nova_fuzz::reparse(&text::print_module(&module), text::parse_module);
        }
        None => assert!(rendered.contains("error"), "refused without a reason"),
    }
});

libfuzzer_sys::fuzz_mutator!(|buffer: &mut [u8], size: usize, most: usize, seed: u32| {
    nova_fuzz::mutate(buffer, size, most, seed)
});
