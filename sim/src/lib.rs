//! The built-in MIPS simulator of the nova compiler, and drivers for SPIM, MARS and QEMU.
