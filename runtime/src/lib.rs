//! The C library. It is written in Nova under `lib/`, compiled to IR when nova is built, and linked a definition at
//! a time, so that a program pays only for what it reaches.

mod archive;
mod calls;
mod formats;
mod headers;
mod start;

use cranelift_entity::EntitySet;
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
    let mut linker = Linker { is_whole_program: true, ..Linker::default() };
    linker.follow(module, &[main])?;
    module.retain(&linker.reached);
    let start = start::define(module, main, signature);
    linker.follow(module, &[start])?;
    Ok(start)
}

/// Loads the library definitions that the roots reach and the module lacks, and gives the functions among them.
/// What the roots do not reach is dropped. Symbols of the program may stay undefined.
pub fn link(module: &mut Module, roots: &[Symbol]) -> Result<Vec<Symbol>, LinkError> {
    let mut linker = Linker::default();
    linker.follow(module, roots)?;
    module.retain(&linker.reached);
    Ok(linker.loaded_functions)
}

#[derive(Default)]
struct Linker {
    is_whole_program: bool,
    reached: EntitySet<Symbol>,
    loaded_functions: Vec<Symbol>,
}

impl Linker {
    fn follow(&mut self, module: &mut Module, roots: &[Symbol]) -> Result<(), LinkError> {
        let mut pending = roots.to_vec();
        while let Some(symbol) = pending.pop() {
            if self.reached.insert(symbol) {
                self.load(module, symbol)?;
                pending.append(&mut module.references_of(symbol));
            }
        }
        Ok(())
    }

    fn load(&mut self, module: &mut Module, symbol: Symbol) -> Result<(), LinkError> {
        let (name, in_library) = (module.name_of(symbol), module.linkage(symbol) == Linkage::Library);
        let is_left_to_others = if in_library { name == DATA_END } else { !self.is_whole_program };
        if module.is_defined(symbol) || is_left_to_others {
            return Ok(());
        }
        let definition = Archive::of(module).definition(name).filter(|_| in_library);
        let definition = definition.ok_or_else(|| LinkError::Undefined(name.to_owned()))?;
        text::parse_definitions(definition, module).map_err(|_| LinkError::Undefined(module.name_of(symbol).into()))?;
        self.loaded_functions.extend(module.function(symbol).map(|_| symbol));
        Ok(())
    }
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
