//! The C library. It is written in Nova under `lib/`, compiled to IR when nova is built, and linked a definition at
//! a time, so that a program pays only for what it reaches.

mod archive;
mod calls;
mod formats;
mod headers;
mod start;

use nova_ir::{Linkage, Module, Symbol, text};
use nova_mips::Target;
use nova_mips::code::DATA_END;

use archive::Archive;
pub use headers::Headers;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum LinkError {
    #[error("the program has no function called `main`")]
    NoMain,
    #[error("`{0}` is used, but neither the program nor the library defines it")]
    Undefined(String),
}

/// Makes a whole program of a module: lowers constant formats, links what it uses, and adds start-up code.
/// Gives the function that the entry stub calls.
pub fn link_program(module: &mut Module) -> Result<Symbol, LinkError> {
    let main = module.find("main").ok_or(LinkError::NoMain)?;
    let signature = module.function(main).ok_or(LinkError::NoMain)?.signature.clone();
    adopt_library_names(module);
    formats::lower(module);
    module.retain_reachable([main]);
    link_from(module, references(module), true)?;
    let start = start::define(module, main, signature);
    link_from(module, module.references_of(start), true)?;
    Ok(start)
}

/// Loads the library definitions that the module refers to and lacks, and gives the functions among them.
/// Symbols of the program may stay undefined.
pub fn link(module: &mut Module) -> Result<Vec<Symbol>, LinkError> {
    link_from(module, references(module), false)
}

fn references(module: &Module) -> Vec<Symbol> {
    module.symbols().keys().flat_map(|symbol| module.references_of(symbol)).collect()
}

fn link_from(module: &mut Module, mut pending: Vec<Symbol>, whole_program: bool) -> Result<Vec<Symbol>, LinkError> {
    let mut functions = Vec::new();
    while let Some(symbol) = pending.pop() {
        let (name, in_library) = (module.name_of(symbol), module.linkage(symbol) == Linkage::Library);
        let is_left_to_others = if in_library { name == DATA_END } else { !whole_program };
        if module.is_defined(symbol) || is_left_to_others {
            continue;
        }
        let definition = Archive::of(module).definition(name).filter(|_| in_library);
        let definition = definition.ok_or_else(|| LinkError::Undefined(name.to_owned()))?;
        text::parse_definitions(definition, module).map_err(|_| LinkError::Undefined(module.name_of(symbol).into()))?;
        pending.extend(module.references_of(symbol));
        functions.extend(module.function(symbol).map(|_| symbol));
    }
    Ok(functions)
}

/// A name that the program uses and does not define is the library's, if a header declares it.
fn adopt_library_names(module: &mut Module) {
    for symbol in module.symbols().keys() {
        let name = module.name_of(symbol);
        let is_wanted = module.linkage(symbol) == Linkage::Public && !module.is_defined(symbol);
        if is_wanted && headers::declaring(name).is_some() && module.find_in_library(name).is_none() {
            module.set_linkage(symbol, Linkage::Library);
        }
    }
}

fn is_for_spim(module: &Module) -> bool {
    module.target == Target::Spim.name()
}
