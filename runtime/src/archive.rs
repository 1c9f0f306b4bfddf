//! The compiled library of each target, as the build script left it: IR text, found by name.

use nova_ir::{Endian, Module};

use crate::is_for_spim;

/// Offsets in place of string slices spare every run of the compiler a relocation for each definition.
pub struct Archive {
    /// They are apart from the text, so that a search loads few pages.
    names: &'static str,
    text: &'static str,
    /// Sorted by name: where a name starts and ends, and where its definition does.
    index: &'static [[[u32; 2]; 2]],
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
        let between = |text: &'static str, [start, end]: [u32; 2]| &text[start as usize..end as usize];
        let found = self.index.binary_search_by_key(&name, |&[name, _]| between(self.names, name)).ok()?;
        Some(between(self.text, self.index[found][1]))
    }
}
