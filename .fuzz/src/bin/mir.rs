//! Fuzzes `.mir` input: the parser, the verifier, the printer, and the pipeline on what they let through.

#![no_main]

use nova::mips::text::{parse_module, print_module};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(module) = parse_module(&String::from_utf8_lossy(bytes)) {
        nova_fuzz::reparse(&print_module(&module), parse_module);
    }
    nova_fuzz::build("input.mir", bytes);
});

libfuzzer_sys::fuzz_mutator!(|buffer: &mut [u8], size: usize, most: usize, seed: u32| {
    nova_fuzz::mutate(buffer, size, most, seed)
});
