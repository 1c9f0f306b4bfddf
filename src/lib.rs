//! The nova compiler as a library.
