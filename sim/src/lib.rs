//! Runs final code.
//!
//! The [`builtin`] simulator needs nothing installed, counts every instruction, and explains faults in terms of the
//! source. The [`external`] drivers run the printed assembly under SPIM, MARS and QEMU.

pub mod builtin;
pub mod external;
