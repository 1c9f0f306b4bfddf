//! Typed indices into the tables of a module or a function.

use cranelift_entity::entity_impl;

macro_rules! entities {
    ($($(#[$meta:meta])* $name:ident $prefix:literal;)*) => {$(
        $(#[$meta])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(u32);
        entity_impl!($name, $prefix);
    )*};
}

entities! {
    /// An instruction and its result, a block parameter, or a constant.
    Value "%";
    /// A basic block, of SSA or of machine IR.
    Block "b";
    /// An object in a function's stack frame.
    Slot "slot";
    /// The operands and signature of one call.
    CallId "call";
    /// A call that has been inlined into a function.
    InlineSite "site";
    /// A function or an object with static storage.
    Symbol "@";
    /// The name of a source variable.
    Name "name";
}
