//! What several allocators need, for one from another crate too.

pub(crate) mod frame_slots;
mod liveness;
mod parallel_moves;
mod ranges;

pub use liveness::{Liveness, LivenessBuilder};
pub use parallel_moves::ParallelMoves;
pub use ranges::{LiveRanges, Span};
