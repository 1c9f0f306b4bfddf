//! The SSA form of the nova compiler.
