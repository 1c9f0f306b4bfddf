//! The MIPS machine as data, and the two forms of machine code.
//!
//! [`mir`] is machine IR: in SSA on virtual registers before allocation, and on physical registers after it.
//! [`code`] is final code, which is printed as assembly or run by the built-in simulator.

pub mod code;
pub mod convention;
pub mod liveness;
pub mod mir;
mod opcode;
mod registers;
mod target;
pub mod text;

pub use opcode::{Effect, ImmKind, Opcode, OpcodeInfo, Role};
pub use registers::{Bank, PReg, RegKind, RegSet, RegisterClass, RegisterFile, RegisterLimit, classes};
pub use target::{Target, UnknownTarget};
