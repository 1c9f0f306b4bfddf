//! The SSA passes of the nova compiler.
