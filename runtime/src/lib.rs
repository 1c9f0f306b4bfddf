//! The C library of the nova compiler, written in Nova.
