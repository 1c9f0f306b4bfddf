//! The compiled library of each target, as the build script left it: IR text, found by name.

use nova_ir::{Endian, Module};

use crate::is_for_spim;

/// Offsets in place of string slices spare every run of the compiler a relocation for each definition.
pub struct Archive {
    text: &'static str,
    /// Sorted by name: where a name starts, where its definition starts, and where that ends.
    index: &'static [[u32; 3]],
}

include!(concat!(env!("OUT_DIR"), "/archives.rs"));

impl Archive {
    pub fn of(module: &Module) -> &'static Archive {
        match module.endian {
            _ if is_for_spim(module) => &SPIM,
            Endian::Little => &LINUX_LITTLE,
            Endian::Big => &LINUX_BIG,
        }
    }

    pub fn definition(&self, name: &str) -> Option<&'static str> {
        let between = |start: u32, end: u32| &self.text[start as usize..end as usize];
        let found = self.index.binary_search_by_key(&name, |&[name, start, _]| between(name, start)).ok()?;
        let [_, start, end] = self.index[found];
        Some(between(start, end))
    }
}
