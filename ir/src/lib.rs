//! The SSA form that lies between the front end and instruction selection.
//!
//! A [`Module`] holds functions and data. A [`Function`] is a graph of blocks with parameters in place of phi nodes.
//! Every instruction is the [`Value`] that it defines. Constants and addresses belong to no block.
//!
//! [`verify`] lists the rules, [`text`] prints and parses the form, [`eval`] says what each operation computes, and
//! [`graph`] has the control-flow analyses, which machine IR shares. [`parallel`] spreads functions over threads.

mod compact;
mod entities;
pub mod eval;
mod function;
pub mod graph;
mod likelihood;
mod memory;
mod module;
mod op;
pub mod parallel;
mod signature;
mod source;
mod terminator;
pub mod text;
pub mod verify;

pub use entities::{Block, CallId, InlineSite, Name, Slot, Symbol, Value, table};
pub use function::{BlockData, Call, Function, Inlining, SlotData, ValueData};
pub use likelihood::estimate_frequencies;
pub use memory::{Access, AliasTag, Endian, Extent, Member, ScalarClass, Width};
pub use module::{Data, Datum, Linkage, Module, SymbolData};
pub use op::{BinaryOp, Condition, Op, Overflow, Type, UnaryOp};
pub use signature::{Param, Signature};
pub use source::{InlinedCall, Line, LineStarts, Pos, SourceLine, Sources};
pub use terminator::{Edge, Probability, Terminator, Values};

/// A rule of a verifier, with what to say if it is broken.
pub fn require(holds: bool, problem: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(problem.to_owned()) }
}

/// Defines an enum without fields together with the spelling of each variant in text.
#[macro_export]
macro_rules! spelled_enum {
    ($(#[$meta:meta])* pub enum $name:ident { $($(#[$variant_meta:meta])* $variant:ident = $text:literal,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum $name { $($(#[$variant_meta])* $variant,)* }

        impl $name {
            /// Every variant, in the order of declaration.
            pub const ALL: &'static [Self] = &[$(Self::$variant,)*];

            /// How the variant is spelled.
            pub const fn name(self) -> &'static str {
                match self { $(Self::$variant => $text,)* }
            }

            /// The variant with this spelling.
            pub fn from_name(name: &str) -> Option<Self> {
                match name { $($text => Some(Self::$variant),)* _ => None }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.name())
            }
        }
    };
}
