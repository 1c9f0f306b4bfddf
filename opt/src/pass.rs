//! What a pass is given and what it reports.

use nova_ir::Module;

use crate::Options;

/// What a pass did to a function, which decides the analyses that survive and the clean-up that follows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Change {
    Nothing,
    /// Blocks and edges are as they were.
    Instructions,
    Graph,
}

impl Change {
    pub fn only_if(self, happened: bool) -> Change {
        if happened { self } else { Change::Nothing }
    }
}

/// The surroundings of the function that a pass works on.
pub struct Context<'a> {
    /// Everything but the function itself.
    pub module: &'a mut Module,
    pub options: &'a Options,
}
