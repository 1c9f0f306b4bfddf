//! The standard headers, which are built into the compiler.

// `text` finds a header by its name, and `declaring` finds the name of the header that declares a symbol.
include!(concat!(env!("OUT_DIR"), "/headers.rs"));

/// The library as the front end sees it.
#[derive(Clone, Copy, Debug)]
pub struct Headers;

impl nova_frontend::Library for Headers {
    fn header(&self, name: &str) -> Option<&str> {
        text(name)
    }

    fn header_declaring(&self, function: &str) -> Option<&str> {
        declaring(function)
    }

    fn defines(&self, symbol: &str) -> bool {
        declaring(symbol).is_some()
    }
}
