//! Frames, delay slots and assembly text for the nova compiler.
