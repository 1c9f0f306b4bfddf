//! The nova front end: source text to SSA.
