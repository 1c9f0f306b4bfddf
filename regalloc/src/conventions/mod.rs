//! Fits each call to its callee (Chow, 1988).
//!
//! Callees are compiled before their callers. A finished function publishes the registers in which its allocator chose
//! to take the arguments, and those that its final code writes. A tailored function saves nothing: its callers keep
//! their values in the registers that it leaves alone. The functions of a recursive group cannot wait for one another,
//! so they agree on their registers first.

mod order;
mod recursion;

use cranelift_entity::SecondaryMap;
use nova_ir::{Block, Symbol};
use nova_mips::convention::HOME_BYTES;
use nova_mips::mir::{Area, Constraint, Function, Imm, Inst, Operand, Place};
use nova_mips::{Bank, Effect, Opcode, PReg, RegSet, RegisterFile, RegisterLimit, classes};
pub use order::{CallGroup, call_waves};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

/// What any call may change, whatever the callee's code says.
const ALWAYS_CLOBBERED: RegSet = RegSet::of(&[PReg::RA, PReg::HI, PReg::LO, PReg::FCC]);

fn every_unit() -> RegSet {
    Bank::Int.registers() | classes::FGR32.members | ALWAYS_CLOBBERED
}

fn callee_of(inst: &Inst) -> Option<Symbol> {
    match (inst.opcode, inst.imm.place()) {
        (Opcode::Call | Opcode::TailCall, Some(Place::Symbol(callee))) => Some(callee),
        _ => None,
    }
}

#[derive(Clone, Debug)]
struct Callee {
    /// The register of each argument that the call left unconstrained.
    args: SmallVec<[PReg; 4]>,
    clobbers: RegSet,
    /// Whether it may write the argument words that its caller keeps for the argument registers.
    needs_home: bool,
}

static UNKNOWN: Callee = Callee { args: SmallVec::new_const(), clobbers: RegSet::CALLER_SAVED, needs_home: true };

#[derive(Clone, Debug)]
pub struct Conventions {
    callees: SecondaryMap<Symbol, Callee>,
    limit: RegisterLimit,
    /// Whether a caller may rely on what a callee's code does, beyond what o32 promises.
    looks_into_callees: bool,
    makes_tail_calls: bool,
    /// `$fp`, if any function addresses its frame from it.
    frame_pointer: RegSet,
}

impl Conventions {
    pub fn new(functions: &[Function], limit: RegisterLimit, tailored: bool, tail_calls: bool) -> Conventions {
        Conventions {
            callees: SecondaryMap::with_default(UNKNOWN.clone()),
            limit,
            looks_into_callees: tailored,
            makes_tail_calls: tail_calls,
            frame_pointer: functions.iter().filter(|func| func.has_frame_pointer()).map(|_| PReg::FP).collect(),
        }
    }

    /// Settles what each function of a group preserves, and its calls. The groups that it calls must be published.
    pub fn prepare(&mut self, group: &mut CallGroup) {
        let &mut CallGroup { functions: ref mut group, is_recursive } = group;
        for func in group.iter_mut().filter(|func| func.tailored) {
            func.preserved = self.frame_pointer;
        }
        if is_recursive {
            self.agree(group);
        }
        for func in group {
            self.bind_calls(func);
            if self.makes_tail_calls {
                self.make_tail_calls(func, is_recursive);
            }
            let needs_home = |inst: &Inst| {
                inst.effect() == Effect::Call && inst.opcode != Opcode::Syscall && self.callee(inst).needs_home
            };
            if func.insts.iter().any(needs_home) {
                func.outgoing = func.outgoing.max(HOME_BYTES);
            }
        }
    }

    /// The registers to allocate from, starting with those that the function's callees make it clobber anyway.
    pub fn registers(&self, func: &Function) -> RegisterFile {
        // A caller whose frame is addressed from `$fp` could not pass an argument in it.
        let picks_argument_registers = func.entry_inst().operands.iter().any(|op| op.constraint == Constraint::Any);
        let withheld = if picks_argument_registers { self.frame_pointer } else { RegSet::EMPTY };
        let mut registers = RegisterFile::new(func.reserved | withheld, self.limit);
        if self.looks_into_callees {
            let taken = |inst: &Inst| {
                inst.operands
                    .iter()
                    .filter(|op| op.access.is_def() || inst.opcode == Opcode::Ret)
                    .filter_map(Operand::fixed_register)
                    .collect::<RegSet>()
                    | inst.clobbers
            };
            let lost = func
                .insts
                .iter()
                .filter(|inst| inst.opcode.is_variadic())
                .fold(RegSet::EMPTY, |lost, inst| lost | taken(inst));
            registers.prefer(lost - func.preserved - classes::RA.members);
        }
        registers
    }

    fn callee(&self, call: &Inst) -> &Callee {
        callee_of(call).map_or(&UNKNOWN, |callee| &self.callees[callee])
    }

    /// Fixes the argument registers of a recursive group, and assumes the worst of its clobbers.
    fn agree(&mut self, group: &mut [Function]) {
        let reserved = group.iter().fold(self.frame_pointer, |reserved, func| reserved | func.reserved);
        let plan = recursion::plan(group, &RegisterFile::new(reserved, self.limit));
        for func in group {
            let mut args = SmallVec::new();
            let mut operands = std::mem::take(&mut func.entry_inst_mut().operands);
            let taken: RegSet = operands.iter().filter_map(Operand::fixed_register).collect();
            let mut next =
                plan.arguments.each_ref().map(|list| list.iter().copied().filter(|&reg| !taken.contains(reg)));
            for operand in operands.iter_mut().filter(|op| op.constraint == Constraint::Any) {
                let bank = func.bank(operand.vreg().expect("a parameter is a value"));
                if let Some(reg) = next[bank as usize].next() {
                    *operand = operand.fixed(reg);
                    args.push(reg);
                }
            }
            func.entry_inst_mut().operands = operands;
            if func.tailored {
                func.preserved |= plan.preserved;
            }
            let everything = every_unit() - func.reserved;
            let needs_home = !self.looks_into_callees || uses_home(func);
            self.callees[func.symbol] = Callee { args, clobbers: everything - func.preserved.units(), needs_home };
        }
    }

    fn bind_calls(&self, func: &mut Function) {
        func.insts.for_each_mut(|call| {
            let Some(callee) = callee_of(call).map(|callee| &self.callees[callee]) else { return };
            let unbound = call.operands.iter_mut().filter(|op| op.access.is_use() && op.constraint == Constraint::Any);
            unbound.zip(&callee.args).for_each(|(operand, &reg)| *operand = operand.fixed(reg));
            let results: RegSet =
                call.operands.iter().filter(|op| op.access.is_def()).filter_map(Operand::fixed_register).collect();
            call.clobbers = callee.clobbers - results.units();
        });
    }

    /// Turns a call whose results are returned at once into a jump, if nothing in the frame or after it is needed.
    fn make_tail_calls(&self, func: &mut Function, is_recursive: bool) {
        let gives_frame_address = |inst: &Inst| inst.opcode == Opcode::La && matches!(inst.imm, Imm::Frame(..));
        let needs_frame =
            || !func.slots.is_empty() || func.has_frame_pointer() || func.insts.iter().any(gives_frame_address);
        let exits: Vec<Block> = func.exits().filter(|&block| returns_last_call(&func.insts[block])).collect();
        if exits.is_empty() || needs_frame() {
            return;
        }
        // Callers that are already bound cannot be asked for more room.
        let can_have_home = !is_recursive || self.callees[func.symbol].needs_home;
        let preserved = func.preserved;
        for block in exits {
            let call = func.body(block).last().expect("the call is there");
            let touched = call.operands.iter().filter_map(Operand::fixed_register).collect::<RegSet>() | call.clobbers;
            if !touched.intersects(preserved) && (can_have_home || !self.callee(call).needs_home) {
                func.insts.pop(block);
                let call = func.terminator_mut(block);
                call.opcode = Opcode::TailCall;
                call.clobbers |=
                    call.operands.iter().filter(|op| op.access.is_def()).filter_map(Operand::fixed_register).collect();
                call.operands.retain(|op| op.access.is_use());
            }
        }
    }

    /// What the callers of a published function expect to find unchanged. Later passes must not write there on any path
    /// that returns, as they might by filling a delay slot from one that does not.
    pub fn preserved_by(&self, func: &Function) -> RegSet {
        (Bank::Int.registers() | Bank::Float.registers()) - self.callees[func.symbol].clobbers.overlapping()
    }

    /// Records what callers need to know of a group: each function as it was allocated, and as it ended up.
    pub fn publish<'a>(&mut self, group: impl Iterator<Item = (&'a Function, &'a Function)> + Clone) {
        let written =
            if self.looks_into_callees { written_by(group.clone().map(|(_, after)| after)) } else { every_unit() };
        for (before, after) in group {
            let chosen = before.entry_inst().operands.iter().zip(&after.entry_inst().operands);
            let chosen =
                chosen.filter(|(before, _)| before.constraint == Constraint::Any).filter_map(|(_, after)| after.preg());
            let mut exits = after.exits().map(|block| after.terminator(block));
            let passes_home_on = exits.any(|exit| exit.opcode == Opcode::TailCall && self.callee(exit).needs_home);
            let callee = &mut self.callees[before.symbol];
            callee.args.extend(chosen);
            callee.needs_home = !self.looks_into_callees || uses_home(before) || passes_home_on;
            callee.clobbers = written - after.preserved.units() - after.reserved;
            if !self.looks_into_callees {
                callee.clobbers |= RegSet::CALLER_SAVED;
            }
        }
    }
}

/// The units that a call of any function of a group may write.
fn written_by<'a>(group: impl Iterator<Item = &'a Function> + Clone) -> RegSet {
    let members: FxHashSet<Symbol> = group.clone().map(|func| func.symbol).collect();
    // What a path that never returns overwrites is nobody's loss.
    let may_return = |insts: &&[Inst]| insts.last().is_some_and(|last| last.effect() != Effect::Stop);
    let insts = group.flat_map(|func| func.blocks.keys().map(|block| &func.insts[block])).filter(may_return).flatten();
    insts.fold(ALWAYS_CLOBBERED, |written, inst| match callee_of(inst) {
        Some(callee) if members.contains(&callee) => written,
        _ if inst.opcode == Opcode::Entry => written,
        _ => written | inst.writes(),
    })
}

fn uses_home(func: &Function) -> bool {
    func.insts.iter().any(|inst| matches!(inst.imm, Imm::Frame(Area::Incoming, _)))
}

/// Whether an exit returns the results of a direct call that has no arguments on the stack.
fn returns_last_call(insts: &[Inst]) -> bool {
    let [earlier @ .., call, exit] = insts else { return false };
    let is_result = |op: &Operand| {
        call.operands.iter().any(|def| def.access.is_def() && (def.reg, def.constraint) == (op.reg, op.constraint))
    };
    (call.opcode, exit.opcode) == (Opcode::Call, Opcode::Ret)
        && exit.operands[0].preg().is_some()
        && exit.operands[1..].iter().all(is_result)
        && !earlier.iter().any(|inst| matches!(inst.imm, Imm::Frame(Area::Outgoing, _)))
}
