//! Instruction selection for the nova compiler.
