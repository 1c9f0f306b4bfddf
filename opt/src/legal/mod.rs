//! Legalisation: the passes that leave only what the machine has instructions for.

pub mod expand;
mod lookup;
pub mod switches;
pub mod wide;
mod wide_arithmetic;
