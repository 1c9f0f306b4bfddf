//! What passes know about a function or a module. Nothing here changes the code.

pub mod alias;
pub mod call_graph;
pub mod cost;
pub mod effects;
pub mod flow;
pub mod guards;
pub mod known;
pub mod loop_memory;
pub mod origins;
pub mod pressure;
