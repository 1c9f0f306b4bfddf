//! From allocated machine IR to final code, and from that to assembly text.
//!
//! For each function: [`clean_up`], [`lower_frame`], then [`finish`]. For the program: [`link()`], then [`assembly()`].
//! Only [`finish`] changes the control-flow graph, so the steps before it use the allocator's.

mod assembly;
mod branch_range;
mod cleanup;
mod data;
mod delay;
mod expand;
mod flatten;
mod frame;
mod layout;
mod link;

pub use assembly::{assembly, listings};
pub use cleanup::clean_up;
pub use frame::lower_frame;
pub use link::{LinkError, link};
use nova_mips::Target;
use nova_mips::code::Routine;
use nova_mips::mir::Function;

#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub target: Target,
    pub delay_slots: bool,
    /// Whether to copy short blocks to save jumps, and to fill delay slots with what is harmless on the other path.
    pub optimize: bool,
    pub library: bool,
}

/// Turns a function whose frame has been lowered into final code.
pub fn finish(mut func: Function, frame_bytes: u32, options: Options) -> Routine {
    expand::run(&mut func, options.target);
    let mut order = layout::arrange(&mut func, options);
    branch_range::relax(&mut func, &mut order, options.target);
    let endings = options.delay_slots.then(|| delay::fill(&mut func, &order, options));
    Routine { frame_bytes, ..flatten::run(func, &order, endings, options.target) }
}

#[cfg(test)]
mod tests;
