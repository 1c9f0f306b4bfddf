//! What passes know about a function or a module. Nothing here changes the code.

pub mod known;
