//! Ends the life of a variable's old value where its new value starts, so that both can have one register.
//!
//! In `next = p + 4; load [p]; jump loop(next)` the two are live together, which costs a move on every trip. Either
//! the update goes below the last use of the old value, or those uses are written in terms of the new one.

use cranelift_entity::{EntitySet, SecondaryMap};
use nova_ir::graph::Dominators;
use nova_ir::{Block, Type};
use nova_mips::mir::{Function, Imm, Inst, Reg, VReg};
use nova_mips::{Effect, ImmKind, Opcode};

use crate::selector::fits_signed;

pub(crate) fn shorten_old_values(func: &mut Function, dominators: &Dominators) {
    let mut passed = EntitySet::new();
    // The parameter that each argument becomes.
    let mut becomes: SecondaryMap<VReg, Option<VReg>> = SecondaryMap::new();
    for data in func.blocks.values().filter(|data| !data.args.is_empty()) {
        for (&arg, &param) in data.args.iter().zip(&func[data.successors[0]].params) {
            passed.insert(arg);
            becomes[arg] = Some(param);
        }
    }
    if passed.is_empty() {
        return;
    }
    let mut last_use = SecondaryMap::new();
    for &block in dominators.preorder().iter().rev() {
        sink_updates(func, block, &becomes, &mut last_use);
    }
    let mut rebaser = Rebaser { dominators, passed, steps: SecondaryMap::new(), refused: EntitySet::new() };
    rebaser.walk(func, false);
    rebaser.steps.clear();
    rebaser.walk(func, true);
}

/// How far an update is moved at most, which keeps the pass linear.
const FURTHEST_SINK: usize = 64;

fn sink_updates(
    func: &mut Function,
    block: Block,
    becomes: &SecondaryMap<VReg, Option<VReg>>,
    last_use: &mut SecondaryMap<VReg, Option<Block>>,
) {
    let reads = |inst: &Inst, vreg: VReg| inst.operands.iter().any(|op| op.access.is_use() && op.reg == vreg.into());
    let insts = &mut func.insts[block];
    for at in (0..insts.len() - 1).rev() {
        let info = insts[at].opcode.info();
        let is_movable = matches!(info.effect, Effect::Pure | Effect::Constant)
            && (info.implicit_uses | info.implicit_defs).is_empty()
            && !insts[at].reads().contains(nova_mips::PReg::SP);
        let new = insts[at].operands.first().filter(|op| is_movable && op.access.is_def()).and_then(|op| op.vreg());
        let old = new.and_then(|new| becomes[new]).filter(|&old| last_use[old] == Some(block));
        insts[at].operands.iter().filter_map(|op| op.vreg()).for_each(|vreg| last_use[vreg] = Some(block));
        let (Some(new), Some(old)) = (new, old) else { continue };
        let window = &insts[at + 1..(insts.len() - 1).min(at + 1 + FURTHEST_SINK)];
        let free = window.iter().position(|inst| reads(inst, new)).unwrap_or(window.len());
        if let Some(last) = window[..free].iter().rposition(|inst| reads(inst, old)) {
            insts[at..=at + 1 + last].rotate_left(1);
        }
    }
}

/// `new = old + by`, where `new` is passed to a block.
#[derive(Clone, Copy)]
struct Step {
    new: VReg,
    by: i32,
    block: Block,
}

struct Rebaser<'a> {
    dominators: &'a Dominators,
    passed: EntitySet<VReg>,
    steps: SecondaryMap<VReg, Option<Step>>,
    /// The new values whose old one has a later use that cannot do without it.
    refused: EntitySet<VReg>,
}

impl Rebaser<'_> {
    fn step_before(&self, old: VReg, block: Block) -> Option<Step> {
        self.steps[old].filter(|step| !self.refused.contains(step.new) && self.dominators.dominates(step.block, block))
    }

    /// The first walk finds what to refuse, and the second rewrites the rest.
    fn walk(&mut self, func: &mut Function, rewrite: bool) {
        for &block in self.dominators.preorder() {
            let mut at = 0;
            while at < func.insts[block].len() {
                for index in 0..func.insts[block][at].operands.len() {
                    let Some(old) = func.insts[block][at].operands[index].vreg() else { continue };
                    let Some(step) = self.step_before(old, block) else { continue };
                    if let Some(imm) = rebased(&func.insts[block][at], index, step.by) {
                        if rewrite {
                            let inst = &mut func.insts[block][at];
                            (inst.operands[index].reg, inst.imm) = (step.new.into(), imm);
                        }
                    } else if let Some(again) = self.recompute(func, block, at, step, rewrite) {
                        at += 1;
                        func.insts[block][at].operands[index].reg = again.into();
                    }
                }
                self.note(&func.insts[block][at], block);
                at += 1;
            }
            for index in 0..func[block].args.len() {
                let Some(step) = self.step_before(func[block].args[index], block) else { continue };
                let end = func.insts[block].len() - 1;
                if let Some(again) = self.recompute(func, block, end, step, rewrite) {
                    func[block].args[index] = again;
                }
            }
        }
    }

    fn note(&mut self, inst: &Inst, block: Block) {
        if let (Opcode::Addiu, Imm::Int(by)) = (inst.opcode, inst.imm)
            && let [Reg::Virtual(new), Reg::Virtual(old)] = [inst.operands[0].reg, inst.operands[1].reg]
            && self.passed.contains(new)
            && fits_signed(-by)
            && self.steps[old].is_none_or(|step| !self.dominators.dominates(step.block, block))
        {
            self.steps[old] = Some(Step { new, by, block });
        }
    }

    /// Makes the old value again from the new one, which pays only in a much colder block.
    fn recompute(&mut self, func: &mut Function, block: Block, at: usize, step: Step, rewrite: bool) -> Option<VReg> {
        if !rewrite {
            if func[block].frequency > 0.4 * func[step.block].frequency {
                self.refused.insert(step.new);
            }
            return None;
        }
        let again = func.add_vreg(Type::I32);
        let pos = func.insts[block][at].pos;
        let inst = Inst { pos, ..Inst::new(Opcode::Addiu, &[again.into(), step.new.into()], Imm::Int(-step.by)) };
        func.insts.insert(block, at, inst);
        Some(again)
    }
}

/// The immediate that makes up for reading a register that is larger by `by`.
fn rebased(inst: &Inst, operand: usize, by: i32) -> Option<Imm> {
    let adds_immediate = operand == 1 && (inst.opcode == Opcode::Addiu || inst.opcode.info().imm == ImmKind::Offset);
    match inst.imm {
        Imm::Int(offset) if adds_immediate && fits_signed(offset - by) => Some(Imm::Int(offset - by)),
        _ => None,
    }
}
