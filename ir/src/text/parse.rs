//! Parses the top level of a file: the header, data, and the start of each function.

use super::parse_function::parse_function;
use super::{FORMAT_VERSION, ParseError, Scanner, Token};
use crate::{Data, Datum, Endian, Linkage, Module, Symbol, verify};

/// Parses and verifies a whole `.ir` file.
pub fn parse_module(text: &str) -> Result<Module, ParseError> {
    let mut scanner = Scanner::new(text);
    let mut module = parse_header(&mut scanner)?;
    parse_rest(&mut scanner, &mut module, true)?;
    Ok(module)
}

/// Adds to a module what [`print_definition`](super::print_definition) gave. The text is trusted, and not verified.
pub fn parse_definitions(text: &str, module: &mut Module) -> Result<(), ParseError> {
    parse_rest(&mut Scanner::new(text), module, false)
}

fn parse_rest(scanner: &mut Scanner, module: &mut Module, verified: bool) -> Result<(), ParseError> {
    while scanner.peek() != Token::End {
        if let Heading::Function(symbol) = parse_item(scanner, module)? {
            module.functions[symbol] = Some(Box::new(parse_function(scanner, module, verified)?));
        }
    }
    Ok(())
}

/// An empty module for the target that the text names. Both lines are optional, and the default is `spim`.
pub fn parse_header(scanner: &mut Scanner) -> Result<Module, ParseError> {
    if scanner.eat("format") && scanner.integer::<u32>()? > FORMAT_VERSION {
        return Err(scanner.error("this file is in the format of a later nova"));
    }
    if !scanner.eat("target") {
        return Ok(Module::new("spim", Endian::Little));
    }
    let target = String::from_utf8_lossy(&scanner.string()?).into_owned();
    Ok(Module::new(&target, scanner.lookup("`little` or `big`", Endian::from_name)?))
}

/// What [`parse_item`] met.
pub enum Heading {
    /// An object, which is now in the module.
    Data,
    /// A function, read as far as its name.
    Function(Symbol),
}

pub fn parse_item(scanner: &mut Scanner, module: &mut Module) -> Result<Heading, ParseError> {
    let internal = scanner.eat("internal");
    let keyword = scanner.text();
    if !["fn", "data", "const"].contains(&keyword) {
        return Err(scanner.expected("`fn`, `data` or `const`"));
    }
    scanner.advance();
    let span = scanner.span();
    let symbol = match scanner.peek() {
        Token::Word => module.declare(scanner.advance(), Linkage::Public),
        _ => parse_symbol(scanner, module)?,
    };
    if module.is_defined(symbol) {
        return Err(scanner.error("this name is defined twice"));
    }
    if internal && module.linkage(symbol) == Linkage::Public {
        module.set_linkage(symbol, Linkage::Internal);
    }
    if keyword == "fn" {
        return Ok(Heading::Function(symbol));
    }
    let data = parse_data(scanner, module, keyword == "const")?;
    verify::data(&data).map_err(|error| ParseError { message: error.problem, span })?;
    module.data[symbol] = Some(data);
    Ok(Heading::Data)
}

fn parse_data(scanner: &mut Scanner, module: &mut Module, constant: bool) -> Result<Data, ParseError> {
    let mut data =
        Data { size: scanner.field("size")?, align: scanner.field("align")?, constant, contents: Vec::new() };
    if scanner.eat("{") {
        scanner.list("}", |scanner| {
            let offset = scanner.integer()?;
            scanner.expect(":")?;
            let datum = if scanner.peek() == Token::String {
                Datum::Bytes(scanner.string()?)
            } else {
                let (symbol, offset) = parse_symbol_with_offset(scanner, module)?;
                Datum::Address(symbol, offset)
            };
            data.contents.push((offset, datum));
            Ok(())
        })?;
    }
    Ok(data)
}

fn parse_symbol(scanner: &mut Scanner, module: &mut Module) -> Result<Symbol, ParseError> {
    let text = scanner.take(Token::Symbol, "a name such as `@main`")?;
    Ok(match text.strip_prefix("@@") {
        Some(name) => module.declare(name, Linkage::Library),
        None => module.declare(&text[1..], Linkage::Public),
    })
}

pub fn parse_symbol_with_offset(scanner: &mut Scanner, module: &mut Module) -> Result<(Symbol, i32), ParseError> {
    Ok((parse_symbol(scanner, module)?, scanner.offset()?))
}
