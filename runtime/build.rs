//! Compiles the library for each target, and writes the tables that `archive.rs` and `headers.rs` include.

use std::collections::BTreeMap;
use std::error::Error;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

use nova_frontend::{Input, Library, Options};
use nova_ir::{AliasTag, Endian, Linkage, Module, Op, text, verify};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const TARGETS: [(&str, &str, Endian); 3] = [
    ("SPIM", "spim", Endian::Little),
    ("LINUX_LITTLE", "mipsel-linux-gnu", Endian::Little),
    ("LINUX_BIG", "mips-linux-gnu", Endian::Big),
];

fn main() -> Result<()> {
    println!("cargo::rerun-if-changed=include");
    println!("cargo::rerun-if-changed=lib");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let headers = Headers::read()?;
    let (mut archives, mut exports) = (String::new(), BTreeMap::new());
    for (constant, target, endian) in TARGETS {
        let mut module = compile(target, endian, &headers)?;
        exports.extend(exports_of(&module, &headers));
        prepare(&mut module)?;
        writeln!(archives, "static {constant}: Archive = {};", archive(&module))?;
    }
    fs::write(out.join("archives.rs"), archives)?;
    fs::write(out.join("headers.rs"), lookup("text", &headers.0) + &lookup("declaring", &exports))?;
    Ok(())
}

/// The text of each header, by name.
struct Headers(BTreeMap<String, String>);

impl Headers {
    fn read() -> Result<Headers> {
        let read =
            |path: PathBuf| Ok((path.strip_prefix("include")?.display().to_string(), fs::read_to_string(&path)?));
        Ok(Headers(files("include", "h")?.into_iter().map(read).collect::<Result<_>>()?))
    }
}

/// The library can lean on nothing but its own headers.
impl Library for Headers {
    fn header(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    fn header_declaring(&self, _: &str) -> Option<&str> {
        None
    }

    fn defines(&self, _: &str) -> bool {
        false
    }
}

fn files(folder: &str, extension: &str) -> Result<Vec<PathBuf>> {
    let mut paths = Path::new(folder).read_dir()?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    paths.retain(|path| path.extension().is_some_and(|found| found == extension));
    paths.sort();
    Ok(paths)
}

/// A warning is an error here.
fn compile(target: &str, endian: Endian, headers: &Headers) -> Result<Module> {
    let inputs: Vec<Input> = files("lib", "nova")?.into_iter().map(Input::Path).collect();
    let options = Options {
        target: target.into(),
        endian,
        include_dirs: Vec::new(),
        confines_includes: false,
        definitions: Vec::new(),
        is_library: true,
    };
    let output = nova_frontend::compile(&inputs, &options, headers);
    for diagnostic in &output.diagnostics {
        eprintln!("{}", diagnostic.render(false));
    }
    Ok(output.module.filter(|_| output.diagnostics.is_empty()).ok_or("the library does not compile cleanly")?)
}

/// The names that programs may use, each with its header. The library's other names stay its own.
fn exports_of(module: &Module, headers: &Headers) -> Vec<(String, String)> {
    let is_exported = |word: &&str| {
        module.find(word).is_some_and(|it| module.linkage(it) == Linkage::Public && module.is_defined(it))
    };
    let mut exports = Vec::new();
    for (header, text) in &headers.0 {
        let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        exports.extend(words.filter(is_exported).map(|name| (name.to_owned(), header.clone())));
    }
    exports
}

fn prepare(module: &mut Module) -> Result<()> {
    for symbol in module.symbols().keys() {
        module.set_linkage(symbol, Linkage::Library);
    }
    // The library handles memory without regard to its type.
    for value in module.functions.values_mut().flatten().flat_map(|func| func.values.values_mut()) {
        if let Op::Load(_, access) | Op::Store(_, access) = &mut value.op {
            access.tag = AliasTag::ANY;
        }
    }
    nova_opt::prepare_library(module);
    verify::module(module).map_err(|(symbol, error)| format!("in `{}`: {error}", module.name_of(symbol)).into())
}

/// The Rust expression for a module's `Archive`.
fn archive(module: &Module) -> String {
    let defined = module.symbols().keys().filter(|&symbol| module.is_defined(symbol));
    let sorted: BTreeMap<_, _> = defined.map(|symbol| (module.name_of(symbol), symbol)).collect();
    let (mut names, mut text, mut index) = (String::new(), String::new(), Vec::new());
    for (name, symbol) in sorted {
        let starts = (names.len(), text.len());
        names += name;
        text += &text::print_definition(module, symbol);
        index.push([[starts.0, names.len()], [starts.1, text.len()]]);
    }
    format!("Archive {{ names: {names:?}, text: {text:?}, index: &{index:?} }}")
}

/// A Rust function that looks a string up.
fn lookup(name: &str, table: &BTreeMap<String, String>) -> String {
    let arms: String = table.iter().map(|(key, value)| format!("{key:?} => Some({value:?}),\n")).collect();
    format!("pub fn {name}(key: &str) -> Option<&'static str> {{ match key {{ {arms} _ => None }} }}\n")
}
