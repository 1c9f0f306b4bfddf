//! The passes over one function that need to know nothing about its loops.

pub mod clean;
mod dead_code;
