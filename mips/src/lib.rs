//! The MIPS machine as data, and the machine IR of the nova compiler.
