//! Which values are used outside the block that defines them, and where. An argument is used by the block that passes it.

use cranelift_entity::PrimaryMap;
use nova_ir::Block;
use nova_mips::mir::VReg;

use crate::Problem;

/// Linked lists in one pool, which take a single pass to build.
pub(crate) struct DistantUses {
    /// The heads of the lists: of each value's users, and of each block's results that have any.
    users: PrimaryMap<VReg, u32>,
    results: PrimaryMap<Block, u32>,
    /// The number of a block or of a value, and the next link. The first is a dummy, so that 0 ends a list.
    links: Vec<(u32, u32)>,
}

impl DistantUses {
    pub fn new(problem: &Problem) -> DistantUses {
        let mut users: PrimaryMap<VReg, u32> = vec![0; problem.vreg_count()].into();
        let mut results: PrimaryMap<Block, u32> = vec![0; problem.cfg.block_count()].into();
        let mut links = Vec::with_capacity(2 * problem.inst_count());
        links.push((0, 0));
        let mut prepend = |head: &mut u32, item| {
            links.push((item, *head));
            *head = links.len() as u32 - 1;
        };
        for &block in &problem.order()[1..] {
            let operands = problem.block_operands(block).iter().map(|op| op.vreg);
            operands.chain(problem.args(block).iter().copied()).for_each(|value| {
                let Some(home) = problem.def_block(value).filter(|&home| home != block) else { return };
                if users[value] == 0 && problem.def_inst(value).is_some() {
                    prepend(&mut results[home], value.as_u32());
                }
                prepend(&mut users[value], block.as_u32());
            });
        }
        DistantUses { users, results, links }
    }

    #[inline]
    pub fn exist(&self, value: VReg) -> bool {
        self.users[value] != 0
    }

    /// A block may come up more than once.
    #[inline]
    pub fn of(&self, value: VReg) -> impl Iterator<Item = Block> {
        self.list(self.users[value]).map(Block::from_u32)
    }

    /// The values that a block's instructions define and other blocks use.
    #[inline]
    pub fn results_leaving(&self, block: Block) -> impl Iterator<Item = VReg> {
        self.list(self.results[block]).map(VReg::from_u32)
    }

    #[inline]
    fn list(&self, mut next: u32) -> impl Iterator<Item = u32> {
        std::iter::from_fn(move || {
            let item;
            (item, next) = (next != 0).then(|| self.links[next as usize])?;
            Some(item)
        })
    }
}
