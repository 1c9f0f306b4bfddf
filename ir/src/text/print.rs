//! Prints the top level of a file: the header, symbols and data.

use std::fmt::{self, Display};

use super::{FORMAT_VERSION, display_function};
use crate::{Data, Datum, Linkage, Module, Symbol};

/// A whole `.ir` file.
pub fn print_module(module: &Module) -> String {
    let data = module.defined_data().map(|(symbol, _)| print_definition(module, symbol));
    let functions = module.defined_functions().map(|(symbol, _)| format!("\n{}", print_definition(module, symbol)));
    std::iter::once(display_header(module).to_string()).chain(data).chain(functions).collect()
}

/// One function or object, or nothing for an undefined symbol.
pub fn print_definition(module: &Module, symbol: Symbol) -> String {
    match (module.function(symbol), &module.data[symbol]) {
        (Some(func), _) => display_function(module, symbol, func).to_string(),
        (None, Some(data)) => display_data(module, symbol, data).to_string(),
        (None, None) => String::new(),
    }
}

pub fn display_header(module: &Module) -> impl Display {
    fmt::from_fn(move |f| {
        writeln!(f, "format {FORMAT_VERSION}\ntarget \"{}\" {}", module.target.as_bytes().escape_ascii(), module.endian)
    })
}

/// `@name`, or `@@name` in the library, with any offset.
pub fn display_symbol(module: &Module, symbol: Symbol, offset: i32) -> impl Display {
    fmt::from_fn(move |f| {
        let sigil = if module.linkage(symbol) == Linkage::Library { "@@" } else { "@" };
        write!(f, "{sigil}{}", module.name_of(symbol))?;
        if offset == 0 { Ok(()) } else { write!(f, "{offset:+}") }
    })
}

/// What stands before the keyword of a definition.
pub fn display_linkage(module: &Module, symbol: Symbol) -> &'static str {
    if module.linkage(symbol) == Linkage::Internal { "internal " } else { "" }
}

pub fn display_data(module: &Module, symbol: Symbol, data: &Data) -> impl Display {
    fmt::from_fn(move |f| {
        let keyword = if data.constant { "const" } else { "data" };
        let (linkage, name) = (display_linkage(module, symbol), display_symbol(module, symbol, 0));
        write!(f, "{linkage}{keyword} {name} size {} align {}", data.size, data.align)?;
        for (index, (offset, datum)) in data.contents.iter().enumerate() {
            write!(f, "{} {offset}: ", if index == 0 { " {" } else { "," })?;
            match datum {
                Datum::Bytes(bytes) => write!(f, "\"{}\"", bytes.escape_ascii())?,
                Datum::Address(symbol, offset) => display_symbol(module, *symbol, *offset).fmt(f)?,
            }
        }
        writeln!(f, "{}", if data.contents.is_empty() { "" } else { " }" })
    })
}
