//! Typed indices into the tables of a module or a function.

use cranelift_entity::{EntityRef, SecondaryMap, entity_impl};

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

/// A table that starts with this many defaults. An empty one would grow by a step at each new key.
pub fn table<K: EntityRef, V: Clone + Default>(keys: usize) -> SecondaryMap<K, V> {
    let mut table = SecondaryMap::with_capacity(keys);
    table.resize(keys);
    table
}
