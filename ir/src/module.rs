//! A whole program, or with `--library` one part of it: symbols and their definitions.

use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap};
use rustc_hash::FxHashMap;

use crate::{Endian, Function, Name, Sources, Symbol};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Linkage {
    /// Not `static`. An undefined symbol is one of these.
    Public,
    Internal,
    /// Part of the run-time library, whose names are apart from the program's.
    Library,
}

#[derive(Clone, Debug)]
pub struct SymbolData {
    name: String,
    linkage: Linkage,
}

impl SymbolData {
    /// Unique among the program's names, or among the library's. Made of ASCII letters, digits, `_` and `.`; a name
    /// that the compiler made up or made unique has a dot, as in `count.1` and `string.2`.
    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn linkage(&self) -> Linkage {
        self.linkage
    }
}

/// An object with static storage.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Data {
    pub size: u32,
    pub align: u32,
    /// Never written and not volatile, so that loads from it can be folded.
    pub constant: bool,
    /// Initial contents by offset, in order and without overlap. All other bytes are zero.
    pub contents: Vec<(u32, Datum)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Datum {
    Bytes(Vec<u8>),
    /// An aligned word that holds a symbol's address plus an offset.
    Address(Symbol, i32),
}

impl Datum {
    pub fn size(&self) -> u32 {
        match self {
            Datum::Bytes(bytes) => bytes.len() as u32,
            Datum::Address(..) => 4,
        }
    }
}

impl Data {
    pub fn referenced_symbols(&self) -> impl Iterator<Item = Symbol> {
        self.contents.iter().filter_map(|(_, datum)| match datum {
            Datum::Address(symbol, _) => Some(*symbol),
            Datum::Bytes(_) => None,
        })
    }

    /// The initial contents that overlap a range.
    pub fn contents_in(&self, start: u32, end: u32) -> impl Iterator<Item = &(u32, Datum)> {
        let first = self.contents.partition_point(|(at, datum)| at + datum.size() <= start);
        self.contents[first..].iter().take_while(move |(at, _)| *at < end)
    }

    /// The initial bytes of a range, if it is inside the object and holds no address.
    pub fn read(&self, start: u32, length: u32) -> Option<Vec<u8>> {
        let end = start.checked_add(length).filter(|&end| end <= self.size)?;
        let mut image = vec![0; length as usize];
        for (at, datum) in self.contents_in(start, end) {
            let Datum::Bytes(bytes) = datum else { return None };
            let (from, to) = (start.max(*at), end.min(at + datum.size()));
            image[(from - start) as usize..(to - start) as usize]
                .copy_from_slice(&bytes[(from - at) as usize..(to - at) as usize]);
        }
        Some(image)
    }
}

/// A symbol has a function, or data, or neither if it is defined elsewhere or has been dropped.
#[derive(Clone, Debug)]
pub struct Module {
    /// The name of the target that the module was made for.
    pub target: String,
    pub endian: Endian,
    /// A pass may take a function out while it works on it, so as to read the others.
    pub functions: SecondaryMap<Symbol, Option<Box<Function>>>,
    pub data: SecondaryMap<Symbol, Option<Data>>,
    pub names: PrimaryMap<Name, String>,
    pub sources: Sources,
    symbols: PrimaryMap<Symbol, SymbolData>,
    program_symbols: FxHashMap<String, Symbol>,
    library_symbols: FxHashMap<String, Symbol>,
}

impl Module {
    pub fn new(target: &str, endian: Endian) -> Module {
        Module {
            target: target.to_owned(),
            endian,
            functions: SecondaryMap::new(),
            data: SecondaryMap::new(),
            names: PrimaryMap::new(),
            sources: Sources::default(),
            symbols: PrimaryMap::new(),
            program_symbols: FxHashMap::default(),
            library_symbols: FxHashMap::default(),
        }
    }

    pub fn symbols(&self) -> &PrimaryMap<Symbol, SymbolData> {
        &self.symbols
    }

    pub fn name_of(&self, symbol: Symbol) -> &str {
        &self.symbols[symbol].name
    }

    pub fn linkage(&self, symbol: Symbol) -> Linkage {
        self.symbols[symbol].linkage
    }

    /// The program's symbol of that name.
    pub fn find(&self, name: &str) -> Option<Symbol> {
        self.program_symbols.get(name).copied()
    }

    pub fn find_in_library(&self, name: &str) -> Option<Symbol> {
        self.library_symbols.get(name).copied()
    }

    /// The symbol of that name, made with the given linkage if it is new.
    /// A pass asks for a helper with `Linkage::Library`, and linking then brings its definition.
    pub fn declare(&mut self, name: &str, linkage: Linkage) -> Symbol {
        if let Some(&symbol) = self.namespace(linkage).get(name) {
            return symbol;
        }
        let symbol = self.symbols.push(SymbolData { name: name.to_owned(), linkage });
        self.namespace(linkage).insert(name.to_owned(), symbol);
        symbol
    }

    /// A new symbol, called `stem` if that is free and `stem.N` if not.
    pub fn declare_unique(&mut self, stem: &str, linkage: Linkage) -> Symbol {
        let mut name = stem.to_owned();
        let mut suffix = self.symbols.len();
        while self.namespace(linkage).contains_key(&name) {
            name = format!("{stem}.{suffix}");
            suffix += 1;
        }
        self.declare(&name, linkage)
    }

    /// Changes a symbol's linkage. If that moves it into or out of the library, its name must be free there.
    pub fn set_linkage(&mut self, symbol: Symbol, linkage: Linkage) {
        let SymbolData { name, linkage: old } = self.symbols[symbol].clone();
        self.namespace(old).remove(&name);
        let clash = self.namespace(linkage).insert(name, symbol);
        assert!(clash.is_none(), "two symbols are called {}", self.name_of(symbol));
        self.symbols[symbol].linkage = linkage;
    }

    fn namespace(&mut self, linkage: Linkage) -> &mut FxHashMap<String, Symbol> {
        if linkage == Linkage::Library { &mut self.library_symbols } else { &mut self.program_symbols }
    }

    pub fn function(&self, symbol: Symbol) -> Option<&Function> {
        self.functions[symbol].as_deref()
    }

    /// The functions that have a body, in the order of their symbols.
    pub fn defined_functions(&self) -> impl Iterator<Item = (Symbol, &Function)> {
        self.functions.iter().filter_map(|(symbol, func)| Some((symbol, func.as_deref()?)))
    }

    pub fn defined_data(&self) -> impl Iterator<Item = (Symbol, &Data)> {
        self.data.iter().filter_map(|(symbol, data)| Some((symbol, data.as_ref()?)))
    }

    pub fn is_defined(&self, symbol: Symbol) -> bool {
        self.functions[symbol].is_some() || self.data[symbol].is_some()
    }

    /// The symbols that a definition names, with repeats.
    pub fn references_of(&self, symbol: Symbol) -> Vec<Symbol> {
        match &self.data[symbol] {
            Some(data) => data.referenced_symbols().collect(),
            None => self.function(symbol).map(Function::referenced_symbols).unwrap_or_default(),
        }
    }

    /// Drops every definition that the roots do not reach.
    pub fn retain_reachable(&mut self, roots: impl IntoIterator<Item = Symbol>) {
        let mut reached = EntitySet::with_capacity(self.symbols.len());
        let mut pending: Vec<Symbol> = roots.into_iter().filter(|&root| reached.insert(root)).collect();
        while let Some(symbol) = pending.pop() {
            pending.extend(self.references_of(symbol).into_iter().filter(|&next| reached.insert(next)));
        }
        self.retain(&reached);
    }

    /// Drops the definitions of all other symbols.
    pub fn retain(&mut self, kept: &EntitySet<Symbol>) {
        for symbol in self.symbols.keys().filter(|&symbol| !kept.contains(symbol)) {
            self.functions[symbol] = None;
            self.data[symbol] = None;
        }
    }
}
