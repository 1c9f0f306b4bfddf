//! Tests of the front end alone. What programs compute is tested end to end, in the root package.

mod diagnostics;
mod files;
mod limits;
mod lowering;

use nova_frontend::{Input, Library, Options, STACK_SIZE};
use nova_ir::{Endian, Module};

/// Just enough of a library for the tests, so that they do not change with the real one.
struct SmallLibrary;

impl Library for SmallLibrary {
    fn header(&self, name: &str) -> Option<&str> {
        (name == "stdio.h").then_some(
            "#pragma once\n#define NULL ((void *)0)\n\
             int printf(const char *, ...);\nint scanf(const char *, ...);\nint puts(const char *);\n",
        )
    }

    fn header_declaring(&self, function: &str) -> Option<&str> {
        self.defines(function).then_some("stdio.h")
    }

    fn defines(&self, symbol: &str) -> bool {
        ["printf", "scanf", "puts"].contains(&symbol)
    }
}

fn options() -> Options {
    Options {
        target: "spim".to_owned(),
        endian: Endian::Little,
        include_dirs: Vec::new(),
        confines_includes: false,
        definitions: Vec::new(),
        is_library: false,
    }
}

fn in_memory(name: &str, source: impl AsRef<[u8]>) -> Input {
    Input::Memory { name: name.to_owned(), bytes: source.as_ref().to_vec() }
}

/// The verified module, if there is one, and the diagnostics as a user sees them.
fn compile(inputs: &[Input], options: &Options) -> (Option<Module>, String) {
    let output = std::thread::scope(|scope| {
        let work = || nova_frontend::compile(inputs, options, &SmallLibrary);
        std::thread::Builder::new().stack_size(STACK_SIZE).spawn_scoped(scope, work).unwrap().join().unwrap()
    });
    if let Some(module) = &output.module {
        assert_eq!(nova_ir::verify::module(module), Ok(()));
    }
    (output.module, output.diagnostics.iter().map(|diagnostic| diagnostic.render(false)).collect())
}

/// The text form of a program that must compile without a word.
#[track_caller]
fn printed(inputs: &[Input], options: &Options) -> String {
    let (module, diagnostics) = compile(inputs, options);
    assert_eq!(diagnostics, "");
    nova_ir::text::print_module(&module.unwrap())
}
