//! What several allocators need, for one from another crate too.

mod disjoint_lives;
mod distant_uses;
mod liveness;
pub mod memory_model;
mod parallel_moves;
pub(crate) mod points;
mod ranges;

pub(crate) use disjoint_lives::DisjointLives;
pub(crate) use distant_uses::DistantUses;
pub use liveness::Liveness;
pub use parallel_moves::ParallelMoves;
pub use ranges::{LiveRanges, Span};
