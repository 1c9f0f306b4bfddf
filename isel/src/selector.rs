//! The state of selection in one function, and the walk over its instructions.

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntitySet, SecondaryMap};
use nova_ir::graph::{Cfg, Dominators, Loops};
use nova_ir::{Block, Function, Op, Pos, Symbol, Type, Value, table};
use nova_mips::mir::{self, Imm, Inst, Reg, VReg};
use nova_mips::{Opcode, PReg};
use rustc_hash::FxHashMap;

use crate::accumulate::HiLo;
use crate::shared::Shared;
use crate::{Plan, updates};

/// What is known of one SSA value.
#[derive(Clone, Copy, Default)]
pub(crate) struct Facts {
    pub vreg: PackedOption<VReg>,
    pub block: PackedOption<Block>,
    /// Its index among the block's instructions.
    pub position: u32,
    pub uses: u32,
    /// How many of the uses are as the address of a load or store.
    pub address_uses: u32,
    /// Whether an instruction that has been selected reads `vreg`.
    pub is_needed: bool,
}

pub(crate) struct Selector<'a> {
    pub plan: &'a Plan<'a>,
    pub func: &'a Function,
    pub loops: &'a Loops,
    pub out: mir::Function,
    pub facts: SecondaryMap<Value, Facts>,
    pub shared: Shared,
    pub hi_lo: HiLo,
    /// The register that is zero or not as a comparison holds, for those comparisons that need one.
    pub tests: FxHashMap<Value, VReg>,
    /// The registers of calls' results after the first.
    pub later_results: FxHashMap<(Value, u8), VReg>,
    /// The addresses of slots that want more alignment than the stack has.
    pub aligned_slots: FxHashMap<nova_ir::Slot, VReg>,
    /// The blocks that only return, and are copied onto each edge that leads to them.
    pub duplicated: EntitySet<Block>,
    /// The SSA block and the source position being selected.
    pub block: Block,
    pub pos: Pos,
    /// The code for the current instruction, in order.
    pub pending: Vec<Inst>,
}

impl<'a> Selector<'a> {
    pub fn run(plan: &'a Plan<'a>, symbol: Symbol, func: &'a Function) -> mir::Function {
        let cfg = Cfg::new(func);
        let loops = Loops::new(&cfg, &Dominators::new(&cfg));
        let mut selector = Selector {
            plan,
            func,
            loops: &loops,
            out: mir::Function::new(symbol, plan.reserved),
            facts: table(func.values.len()),
            shared: Shared::new(func.values.len() + func.values.len() / 4),
            hi_lo: HiLo::default(),
            tests: FxHashMap::default(),
            later_results: FxHashMap::default(),
            aligned_slots: FxHashMap::default(),
            duplicated: EntitySet::new(),
            block: func.entry(),
            pos: func.pos,
            pending: Vec::with_capacity(16),
        };
        selector.out.tailored = plan.tailored.contains(symbol);
        selector.out.inlined_calls = func.inlined_calls.clone();
        selector.survey();
        selector.lay_out_slots();
        selector.select_blocks(&cfg);

        let Selector { mut out, shared, .. } = selector;
        if plan.options.optimize {
            let cfg = Cfg::new(&out);
            let dominators = Dominators::new(&cfg);
            shared.place(&mut out, Some((&dominators, &Loops::new(&cfg, &dominators))));
            updates::shorten_old_values(&mut out, &dominators);
        } else {
            shared.place(&mut out, None);
        }
        out
    }

    /// Numbers the registers in program order, and counts uses.
    fn survey(&mut self) {
        let func = self.func;
        self.out.vregs.reserve(func.values.len() + func.values.len() / 2);
        for &block in self.loops.order() {
            let data = &func[block];
            let params = data.params.iter().map(|&param| (0, param));
            for (position, value) in params.chain((0..).zip(data.insts.iter().copied())) {
                self.facts[value].block = block.into();
                self.facts[value].position = position;
                if func[value].ty != Type::Void {
                    let vreg = self.out.add_vreg(func[value].ty);
                    self.out.vregs[vreg].name = func[value].name;
                    self.facts[value].vreg = vreg.into();
                }
                match func[value].op {
                    Op::Load(address, _) | Op::Store([address, _], _) => self.facts[address].address_uses += 1,
                    Op::Allocate(_) | Op::StackRestore(_) => self.out.reserved.insert(PReg::FP),
                    Op::CallResult(call, index) => {
                        let vreg = self.facts[value].vreg.unwrap();
                        self.facts[value].vreg = (*self.later_results.entry((call, index)).or_insert(vreg)).into();
                    }
                    _ => {}
                }
            }
            func.uses_in(block).for_each(|value| self.facts[value].uses += 1);
        }
    }

    /// Selects the current block's instructions into a machine block, last first.
    pub fn select_body(&mut self, target: Block) {
        let func = self.func;
        self.pair_divisions();
        for &inst in func[self.block].insts.iter().rev() {
            self.pos = func[inst].pos;
            self.select(inst);
            self.flush_reversed(target);
        }
    }

    pub fn flush_reversed(&mut self, target: Block) {
        self.out.insts.extend(target, self.pending.drain(..).rev());
    }

    fn select(&mut self, inst: Value) {
        let op = self.func[inst].op;
        match op {
            Op::Compare(condition, operands) => self.compare(inst, condition, operands),
            Op::Binary(op, operands, _) if self.select_hi_lo(inst, op, operands) => {}
            _ if !self.facts[inst].is_needed && !op.has_effect() => {}
            Op::Unary(op, operand) => self.unary(inst, op, operand),
            Op::Binary(op, operands, _) if self.func[inst].ty.is_float() => self.float_binary(inst, op, operands),
            Op::Binary(op, operands, _) => self.binary(inst, op, operands),
            Op::Select(operands) => self.conditional_move(inst, operands),
            Op::Load(address, access) => self.load(inst, address, access),
            Op::Store([address, value], access) => self.store(address, value, access),
            Op::Call(call) => self.call(inst, call),
            Op::CallResult(..) => {}
            Op::Syscall(operands) => self.syscall(inst, operands),
            Op::VarArgs => self.variable_arguments(inst),
            Op::Allocate(size) => self.allocate(inst, size),
            Op::StackSave => self.define(inst, Opcode::Move, &[PReg::SP.into()], Imm::None),
            Op::StackRestore(top) => {
                let top = self.reg(top);
                self.emit(Opcode::Move, &[PReg::SP.into(), top], Imm::None);
            }
            op => unreachable!("{op:?} is not legal for selection"),
        }
    }

    /// The register that an instruction or a parameter defines.
    pub fn home(&self, value: Value) -> VReg {
        self.facts[value].vreg.expect("the value has a result")
    }

    /// A virtual register that holds a value.
    pub fn vreg(&mut self, value: Value) -> VReg {
        if self.func[value].op.is_constant() {
            return self.constant(value);
        }
        self.facts[value].is_needed = true;
        self.home(value)
    }

    /// A register that holds a value, which is `$zero` for that number.
    pub fn reg(&mut self, value: Value) -> Reg {
        if self.func.as_int(value) == Some(0) { PReg::ZERO.into() } else { self.vreg(value).into() }
    }

    /// The definition of a value, if the current instruction is its only use and in its block, so that folding it
    /// in removes an instruction and moves no work.
    pub fn foldable(&self, value: Value) -> Option<Op> {
        let facts = self.facts[value];
        (facts.uses == 1 && facts.block == self.block.into()).then(|| self.func[value].op)
    }

    pub fn emit(&mut self, opcode: Opcode, regs: &[Reg], imm: Imm) -> &mut Inst {
        self.pending.push_mut(Inst { pos: self.pos, ..Inst::new(opcode, regs, imm) })
    }

    pub fn emit_into(&mut self, result: VReg, opcode: Opcode, inputs: &[Reg], imm: Imm) {
        let mut regs = [result.into(); 4];
        regs[1..=inputs.len()].copy_from_slice(inputs);
        self.emit(opcode, &regs[..=inputs.len()], imm);
    }

    /// Emits the instruction that gives a value.
    pub fn define(&mut self, value: Value, opcode: Opcode, inputs: &[Reg], imm: Imm) {
        self.emit_into(self.home(value), opcode, inputs, imm);
    }

    /// The same, reading the registers of other values.
    pub fn define_from<const N: usize>(&mut self, value: Value, opcode: Opcode, inputs: [Value; N], imm: Imm) {
        let inputs = inputs.map(|input| self.reg(input));
        self.define(value, opcode, &inputs, imm);
    }

    /// Emits an instruction that defines a new register.
    pub fn temporary(&mut self, opcode: Opcode, inputs: &[Reg], imm: Imm) -> VReg {
        let result = self.out.add_vreg(opcode.info().roles[0].ty());
        self.emit_into(result, opcode, inputs, imm);
        result
    }

    pub fn has_release2(&self) -> bool {
        self.plan.options.target.has_release2()
    }
}

pub(crate) fn fits_signed(number: impl TryInto<i16>) -> bool {
    number.try_into().is_ok()
}

pub(crate) fn fits_unsigned(number: i32) -> bool {
    u16::try_from(number).is_ok()
}
