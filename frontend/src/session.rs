//! What every phase of one compilation shares: the arena, the names, the sources and the reports.
//!
//! Guarantees: a file on disk is read and lexed once, however often and by whatever path it is named.

use std::io;
use std::path::{Path, PathBuf};

use bumpalo::Bump;
use rustc_hash::FxHashMap;

use crate::diagnostic::Reports;
use crate::name::Names;
use crate::source::{FileId, Origin, Sources};
use crate::token::{self, Token};
use crate::tree::Global;
use crate::{Library, Options, limits};

pub struct Session<'a> {
    pub arena: &'a Bump,
    pub options: &'a Options,
    pub library: &'a dyn Library,
    pub names: Names<'a>,
    pub sources: Sources<'a>,
    pub reports: Reports<'a>,
    /// What each header declares that has been read for a program which did not include it.
    pub checked_headers: FxHashMap<&'a str, Vec<&'a Global<'a>>>,
    on_disk: FxHashMap<PathBuf, FileId>,
    built_in: FxHashMap<String, FileId>,
    lexed: FxHashMap<FileId, &'a [Token<'a>]>,
}

impl<'a> Session<'a> {
    pub fn new(arena: &'a Bump, options: &'a Options, library: &'a dyn Library) -> Self {
        Self {
            arena,
            options,
            library,
            names: Names::new(arena),
            sources: Sources::default(),
            reports: Reports::default(),
            checked_headers: FxHashMap::default(),
            on_disk: FxHashMap::default(),
            built_in: FxHashMap::default(),
            lexed: FxHashMap::default(),
        }
    }

    pub fn add_file(&mut self, name: String, origin: Origin, bytes: &'a [u8]) -> FileId {
        self.sources.add(self.arena, name, origin, bytes)
    }

    /// Reads a file, once however it is reached.
    pub fn open(&mut self, path: &Path) -> io::Result<FileId> {
        // A pipe, such as standard input, has no canonical path.
        let identity = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        if let Some(&id) = self.on_disk.get(&identity) {
            return Ok(id);
        }
        let file = std::fs::File::open(path)?;
        let most = limits::FILE_SIZE.most as u64;
        let mut bytes = Vec::with_capacity(file.metadata()?.len().min(most) as usize + 1);
        if io::Read::read_to_end(&mut io::Read::take(file, most + 1), &mut bytes)? > limits::FILE_SIZE.most {
            return Err(io::Error::other(limits::FILE_SIZE.to_string()));
        }
        let origin = Origin::Disk(path.to_owned());
        let id = self.add_file(path.display().to_string(), origin, self.arena.alloc_slice_copy(&bytes));
        self.on_disk.insert(identity, id);
        Ok(id)
    }

    pub fn built_in_header(&mut self, name: &str) -> Option<FileId> {
        if let Some(&id) = self.built_in.get(name) {
            return Some(id);
        }
        let text = self.library.header(name)?;
        let id = self.add_file(format!("<{name}>"), Origin::BuiltIn, text.as_bytes());
        self.built_in.insert(name.to_owned(), id);
        Some(id)
    }

    /// The tokens of a file, lexed once however often it is included.
    pub fn tokens(&mut self, id: FileId) -> &'a [Token<'a>] {
        let file = &self.sources[id];
        self.lexed.entry(id).or_insert_with(|| token::lex(self.arena, file.joined, file.start, &mut self.names))
    }
}
