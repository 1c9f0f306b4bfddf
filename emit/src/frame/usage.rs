//! Which slots a function uses, and which of its blocks need the frame.

use cranelift_entity::EntitySet;
use nova_ir::graph::Cfg;
use nova_ir::{Block, Slot};
use nova_mips::mir::{Area, Function, Imm, Inst};
use nova_mips::{Effect, ImmKind, Opcode, PReg, RegSet};

use super::FRAME;
use super::region::{Regions, Wrapper};

#[derive(Default)]
pub(super) struct Usage {
    pub slots: EntitySet<Slot>,
    touching: EntitySet<Block>,
    giving_address: EntitySet<Block>,
}

impl Usage {
    pub fn new(func: &Function, cfg: &Cfg) -> Usage {
        let mut usage = Usage::default();
        for &block in cfg.order() {
            let (mut touches, mut gives) = (false, false);
            for inst in &func.insts[block] {
                if let Imm::Frame(Area::Slot(slot), _) = inst.imm {
                    usage.slots.insert(slot);
                }
                touches |= touches_frame(func, inst);
                gives |= gives_address(inst);
            }
            usage.touching.extend(touches.then_some(block));
            usage.giving_address.extend(gives.then_some(block));
        }
        usage
    }

    /// The blocks that touch the frame, and all that follow one which lets an address in it out.
    pub fn region(&self, wrapper: &Wrapper) -> Regions {
        let frame_if = |holds| if holds { FRAME } else { RegSet::EMPTY };
        wrapper.around(
            |block| frame_if(self.touching.contains(block)),
            |block| frame_if(self.giving_address.contains(block)),
        )
    }
}

fn touches_frame(func: &Function, inst: &Inst) -> bool {
    match inst.imm {
        Imm::Frame(area, _) => area != Area::Incoming,
        _ => inst.effect() == Effect::Call && inst.opcode != Opcode::Syscall && func.outgoing > 0,
    }
}

fn gives_address(inst: &Inst) -> bool {
    match inst.imm {
        Imm::Frame(area, _) if inst.opcode == Opcode::La => area != Area::Incoming,
        _ => inst.opcode.info().imm != ImmKind::Offset && inst.operands.iter().any(|op| op.reg == PReg::SP.into()),
    }
}
