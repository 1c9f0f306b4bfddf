//! Offsets past 16 bits, which need a register to be built in.
//!
//! That is the instruction's own result if it can be, else any register that is dead there, else one that is borrowed.

use nova_ir::graph::Cfg;
use nova_mips::liveness::Liveness;
use nova_mips::mir::{Function, Imm, Inst, Origin};
use nova_mips::{Bank, ImmKind, Opcode, PReg, RegSet, classes};

pub(super) fn shorten_offsets(func: &mut Function, cfg: &Cfg) {
    let liveness = Liveness::new(func, cfg);
    let scratch = (RegSet::CALLER_SAVED & Bank::Int.registers()) - classes::RA.members - func.reserved - func.preserved;
    let reserved = func.reserved;
    for &block in cfg.order() {
        let mut live = liveness.live_out(func, block);
        let mut reversed = Vec::with_capacity(func.insts[block].len());
        for inst in func.insts.drain(block).rev() {
            live = liveness.before(&inst, live);
            let has_offset = inst.opcode == Opcode::Addiu || inst.opcode.info().imm == ImmKind::Offset;
            match inst.imm {
                Imm::Int(offset) if has_offset && i16::try_from(offset).is_err() => {
                    let own = (inst.writes() & Bank::Int.registers()) - inst.reads() - reserved;
                    let code = match own.first().or((scratch - live).first()) {
                        Some(free) => through(free, inst, offset),
                        None => without_free_register(inst, offset, scratch),
                    };
                    reversed.extend(code.into_iter().rev());
                }
                _ => reversed.push(inst),
            }
        }
        func.insts.extend(block, reversed.into_iter().rev());
    }
}

fn through(scratch: PReg, mut inst: Inst, offset: i32) -> Vec<Inst> {
    let base = inst.preg(1);
    let helper = |opcode, regs: &[PReg], imm| inst.beside(opcode, regs, imm).with_origin(Origin::Frame);
    if inst.opcode == Opcode::Addiu {
        return vec![
            helper(Opcode::Li, &[scratch], Imm::Int(offset)),
            inst.beside(Opcode::Addu, &[inst.preg(0), base, scratch], Imm::None),
        ];
    }
    let low = i32::from(offset as i16);
    let mut code = vec![
        helper(Opcode::Li, &[scratch], Imm::Int(offset.wrapping_sub(low))),
        helper(Opcode::Addu, &[scratch, scratch, base], Imm::None),
    ];
    (inst.operands[1].reg, inst.imm) = (scratch.into(), Imm::Int(low));
    code.push(inst);
    code
}

fn without_free_register(inst: Inst, offset: i32, scratch: RegSet) -> Vec<Inst> {
    if inst.opcode == Opcode::Addiu {
        // The stack pointer itself, which cannot move from under a borrowed register.
        const STEP: i32 = 0x7ff8;
        let steps = std::iter::repeat_n(STEP * offset.signum(), (offset / STEP).unsigned_abs() as usize);
        let mut code: Vec<Inst> =
            steps.map(|step| inst.beside(Opcode::Addiu, &[inst.preg(0); 2], Imm::Int(step))).collect();
        code.insert(0, Inst { imm: Imm::Int(offset % STEP), ..inst });
        return code;
    }
    let borrowed = (scratch - inst.reads() - inst.writes()).first().expect("an access names two registers at most");
    let stash = inst.beside(Opcode::Sw, &[borrowed, PReg::SP], Imm::Int(0)).with_origin(Origin::Spill);
    let unstash = inst.beside(Opcode::Lw, &[borrowed, PReg::SP], Imm::Int(0)).with_origin(Origin::Reload);
    [vec![stash], through(borrowed, inst, offset), vec![unstash]].concat()
}
