//! The passes over the whole module.

pub mod arguments;
pub mod budget;
pub mod by_value;
mod early_exit;
mod heat;
pub mod inline;
mod splice;
