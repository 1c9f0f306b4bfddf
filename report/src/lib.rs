//! The tables and pages of `nova compare` and `nova explain`.
//!
//! Nothing here compiles or runs a program: it is given final code, allocations and counts.
//! Guarantees: a page is one file that needs no network, and names and source text stay text in every format.

pub mod compare;
mod cost;
pub mod explain;
mod page;
mod table;

pub use cost::{Cost, OVERHEAD};
use nova_ir::{Linkage, Module, Symbol};

/// A name that tells the library's functions from the program's own.
pub fn function_name(module: &Module, symbol: Symbol) -> String {
    format!("{}{}", module.name_of(symbol), if module.linkage(symbol) == Linkage::Library { " (library)" } else { "" })
}
