//! Which slots a function uses, and which of its blocks need the frame.

use cranelift_entity::EntitySet;
use nova_ir::Slot;
use nova_ir::graph::Cfg;
use nova_mips::mir::{Area, Function, Imm, Inst};
use nova_mips::{Effect, ImmKind, Opcode, PReg, RegSet};

use super::FRAME;
use super::region::{Regions, Wrapper};

pub(super) fn used_slots(func: &Function, cfg: &Cfg) -> EntitySet<Slot> {
    let mut slots = EntitySet::with_capacity(func.slots.len());
    for inst in cfg.order().iter().flat_map(|&block| &func.insts[block]) {
        if let Imm::Frame(Area::Slot(slot), _) = inst.imm {
            slots.insert(slot);
        }
    }
    slots
}

/// The blocks that touch the frame, and all that follow one which lets an address in it out.
pub(super) fn frame_region(func: &Function, wrapper: &Wrapper) -> Regions {
    let frame_if = |holds| if holds { FRAME } else { RegSet::EMPTY };
    wrapper.around(
        |block| frame_if(func.insts[block].iter().any(|inst| touches_frame(func, inst))),
        |block| frame_if(func.insts[block].iter().any(gives_address)),
    )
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
