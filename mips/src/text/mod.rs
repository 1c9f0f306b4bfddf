//! The text form of machine IR, before and after allocation, which `docs/ir.md` describes.

mod parse;
mod parse_inst;
mod print;

pub use parse::{parse_allocated, parse_module, target_of};
pub use print::{display_function, display_inst, display_vreg, print_module};

#[cfg(test)]
mod tests;
