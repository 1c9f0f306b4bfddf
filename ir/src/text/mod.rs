//! The text form of SSA, which `docs/ir.md` describes. What is printed parses back to the same module, less its
//! source positions.
//!
//! Machine IR's text form shares the [`Scanner`], the header, symbols and data.

mod parse;
mod parse_function;
mod print;
mod print_function;
mod scanner;

pub use parse::{Heading, parse_definitions, parse_header, parse_item, parse_module, parse_symbol_with_offset};
pub use print::{display_data, display_header, display_linkage, display_symbol, print_definition, print_module};
pub use print_function::display_function;
pub use scanner::{ParseError, Scanner, Token};

/// The version of the `.ir` and `.mir` formats that is printed.
pub const FORMAT_VERSION: u32 = 1;

/// The variable that a value's or a slot's spelling names: `sum` for `sum` and `sum.3`, and none for `3`.
pub fn variable_in(spelling: &str) -> Option<&str> {
    spelling.split('.').next().filter(|stem| stem.starts_with(|first: char| !first.is_ascii_digit()))
}

/// A variable's name, if it can stand in the spelling of a value or a slot.
pub fn spellable(name: &str) -> Option<&str> {
    variable_in(name).filter(|name| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_'))
}

#[cfg(test)]
mod tests;
