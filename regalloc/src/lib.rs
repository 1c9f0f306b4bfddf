//! The register allocators of the nova compiler, and their checker.
