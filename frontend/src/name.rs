//! Interned spellings, and tables keyed by them.
//!
//! Guarantees: two names from one [`Names`] are equal exactly when their text is, and comparing them is one instruction.

use std::fmt;

use bumpalo::Bump;
use rustc_hash::FxHashMap;

use crate::token::{self, Kind};

/// The spelling of a token.
#[derive(Clone, Copy, Debug)]
pub struct Name<'a>(&'a Entry<'a>);

#[derive(Debug)]
struct Entry<'a> {
    text: &'a str,
    index: u32,
    keyword: Option<Kind>,
}

impl<'a> Name<'a> {
    pub fn text(self) -> &'a str {
        self.0.text
    }

    /// What an identifier of this spelling becomes once preprocessing is over.
    pub fn keyword(self) -> Option<Kind> {
        self.0.keyword
    }

    /// A key to sort by: names are numbered as they are first met.
    pub fn index(self) -> u32 {
        self.0.index
    }
}

impl PartialEq for Name<'_> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl Eq for Name<'_> {}

impl std::hash::Hash for Name<'_> {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.0.index.hash(state);
    }
}

impl fmt::Display for Name<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.text())
    }
}

pub struct Names<'a> {
    arena: &'a Bump,
    table: FxHashMap<&'a str, Name<'a>>,
    /// Most tokens are one character long, and are found here without hashing.
    characters: [Option<Name<'a>>; 128],
}

impl<'a> Names<'a> {
    pub fn new(arena: &'a Bump) -> Self {
        Self { arena, table: FxHashMap::with_capacity_and_hasher(224, Default::default()), characters: [None; 128] }
    }

    pub fn contains(&self, text: &str) -> bool {
        self.table.contains_key(text)
    }

    #[inline]
    pub fn intern(&mut self, text: &'a str) -> Name<'a> {
        let &[character] = text.as_bytes() else { return self.find_or_add(text) };
        let name = self.characters[usize::from(character)].unwrap_or_else(|| self.find_or_add(text));
        *self.characters[usize::from(character)].insert(name)
    }

    fn find_or_add(&mut self, text: &'a str) -> Name<'a> {
        let index = self.table.len() as u32;
        let entry = || Name(self.arena.alloc(Entry { text, index, keyword: token::keyword(text) }));
        *self.table.entry(text).or_insert_with(entry)
    }

    pub fn intern_copy(&mut self, text: &str) -> Name<'a> {
        self.intern(self.arena.alloc_str(text))
    }
}

/// A dense map from names, so that looking up a macro or a variable hashes nothing. It is kept in pages, so that each of
/// many source files pays only for the names that it uses.
pub struct NameMap<T>(Vec<Option<Box<[Option<T>; PAGE]>>>);

const PAGE: usize = 64;

impl<T> Default for NameMap<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T: Copy> NameMap<T> {
    pub fn get(&self, name: Name) -> Option<T> {
        let index = name.0.index as usize;
        self.0.get(index / PAGE)?.as_ref()?[index % PAGE]
    }

    pub fn replace(&mut self, name: Name, value: Option<T>) -> Option<T> {
        let index = name.0.index as usize;
        if index / PAGE >= self.0.len() {
            self.0.resize(index / PAGE + 1, None);
        }
        let page = self.0[index / PAGE].get_or_insert_with(|| Box::new([None; PAGE]));
        std::mem::replace(&mut page[index % PAGE], value)
    }
}

/// Nested scopes: an inner binding hides an outer one until its scope closes.
pub struct Scopes<'a, T> {
    /// The innermost binding of each name, with the depth of its scope.
    visible: NameMap<(T, u32)>,
    /// Every binding in force, with what it hides.
    hidden: Vec<(Name<'a>, Option<(T, u32)>)>,
    starts: Vec<usize>,
}

impl<T> Default for Scopes<'_, T> {
    fn default() -> Self {
        Self { visible: NameMap::default(), hidden: Vec::new(), starts: Vec::new() }
    }
}

impl<'a, T: Copy> Scopes<'a, T> {
    pub fn open(&mut self) {
        self.starts.push(self.hidden.len());
    }

    pub fn close(&mut self) {
        let start = self.starts.pop().expect("a scope should be open");
        for (name, hidden) in self.hidden.drain(start..).rev() {
            self.visible.replace(name, hidden);
        }
    }

    pub fn at_file_scope(&self) -> bool {
        self.starts.is_empty()
    }

    pub fn bind(&mut self, name: Name<'a>, value: T) {
        let hidden = self.visible.replace(name, Some((value, self.starts.len() as u32)));
        self.hidden.push((name, hidden));
    }

    pub fn get(&self, name: Name) -> Option<T> {
        self.visible.get(name).map(|(value, _)| value)
    }

    /// The binding of `name` in the innermost scope alone.
    pub fn get_here(&self, name: Name) -> Option<T> {
        self.visible.get(name).filter(|&(_, depth)| depth as usize == self.starts.len()).map(|(value, _)| value)
    }

    /// How many bindings are in force.
    pub fn len(&self) -> usize {
        self.hidden.len()
    }

    /// Every visible name, innermost first.
    pub fn names(&self) -> impl Iterator<Item = Name<'a>> {
        self.hidden.iter().rev().map(|&(name, _)| name)
    }
}

/// The candidate that `typed` is most likely a slip for.
pub fn closest<'t>(typed: &str, candidates: impl IntoIterator<Item = &'t str>) -> Option<&'t str> {
    const LONGEST: usize = 80;
    let allowed = (typed.len() + 1) / 3;
    let near = |candidate: &&str| candidate.len() <= LONGEST && candidate.len().abs_diff(typed.len()) <= allowed;
    let distance = |candidate: &str| strsim::osa_distance(&typed.to_lowercase(), &candidate.to_lowercase());
    let scored = candidates.into_iter().filter(near).map(|candidate| (distance(candidate), candidate));
    let plausible = scored.filter(|&(distance, candidate)| {
        distance <= allowed && distance + 1 < typed.len().max(2) && candidate != typed
    });
    plausible.min_by_key(|&(distance, _)| distance).map(|(_, candidate)| candidate)
}
