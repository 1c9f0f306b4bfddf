//! The passes over one function that do not work loop by loop.

pub mod bytes;
pub mod clean;
mod dead_code;
pub mod if_convert;
pub mod pure_calls;
pub mod schedule;
pub mod signed_powers;
pub mod sink;
pub mod slots;
pub mod tail_duplicate;
pub mod tail_recursion;
pub mod thread;
pub mod words;
