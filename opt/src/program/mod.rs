//! The passes over the whole module.

pub mod arguments;
mod body;
pub mod budget;
pub mod by_value;
mod early_exit;
mod heat;
pub mod inline;
mod splice;
