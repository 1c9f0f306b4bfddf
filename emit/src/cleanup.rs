//! Copy propagation and dead-code removal on physical registers.
//!
//! A write to a reserved register is never dropped, since it is always live. An unallocatable register is as any other.

use nova_ir::Block;
use nova_ir::graph::Cfg;
use nova_mips::liveness::Liveness;
use nova_mips::mir::{Function, Insts};
use nova_mips::{Effect, Opcode, PReg, RegKind, RegSet, Role};
use smallvec::SmallVec;

pub fn clean_up(func: &mut Function, cfg: &Cfg) {
    let reserved = func.reserved;
    cfg.order().iter().for_each(|&block| propagate_copies(&mut func.insts, block, reserved));
    let liveness = Liveness::new(func, cfg);
    for &block in cfg.order().iter().rev() {
        let mut live = liveness.live_out(func, block);
        let mut dead = Vec::new();
        for (index, inst) in func.insts[block].iter().enumerate().rev() {
            if matches!(inst.effect(), Effect::Pure | Effect::Copy | Effect::Constant)
                && !inst.writes().intersects(live)
            {
                dead.push(index);
            } else {
                live = liveness.before(inst, live);
            }
        }
        let mut indices = 0..;
        func.insts.retain(block, |_| indices.next().is_none_or(|index| dead.pop_if(|next| *next == index).is_none()));
    }
}

/// Two registers that a copy has made equal.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Equal {
    copy: Opcode,
    to: PReg,
    from: PReg,
}

/// Reads each value from the register that it was copied from, and drops the copies that change nothing.
fn propagate_copies(insts: &mut Insts, block: Block, reserved: RegSet) {
    let mut known: SmallVec<[Equal; 8]> = SmallVec::new();
    insts.retain(block, |inst| {
        if known.is_empty() && inst.effect() != Effect::Copy {
            return true;
        }
        // The operands of a call or a return are where the convention says.
        let roles = if inst.opcode.is_variadic() { &[] } else { inst.opcode.info().roles };
        for (operand, role) in inst.operands.iter_mut().zip(roles) {
            let Role::Use(ty) = *role else { continue };
            if let Some(equal) =
                known.iter().find(|equal| operand.reg == equal.to.into() && equal.copy == Opcode::copy(ty))
            {
                operand.reg = equal.from.into();
            }
        }
        let made =
            (inst.effect() == Effect::Copy).then(|| Equal { copy: inst.opcode, to: inst.preg(0), from: inst.preg(1) });
        let made = made.filter(|made| made.to.kind(reserved) != RegKind::Reserved);
        if made.is_some_and(|made| made.to == made.from || known.contains(&made)) {
            return false;
        }
        let written = inst.writes();
        known.retain(|equal| !written.intersects(equal.to.units() | equal.from.units()));
        known.extend(made.filter(|made| !made.to.units().intersects(made.from.units())));
        true
    });
}
