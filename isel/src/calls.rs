//! Calls, system calls, the entry and returns.
//!
//! A call is given o32's clobbers, and an argument that travels where the callee likes is left unconstrained.
//! Both are settled once the callee has been allocated.

use nova_ir::{CallId, Op, Param, Type, Value};
use nova_mips::convention::{
    ARGUMENT_WORDS, Convention, HOME_BYTES, INDIRECT_CALLEE, Passing, result_registers, word_register,
};
use nova_mips::mir::{Area, Imm, Operand, Reg, VReg};
use nova_mips::{Opcode, PReg, RegSet};
use smallvec::SmallVec;

use crate::constants::constant_load;
use crate::memory::Address;
use crate::selector::Selector;

type Operands = SmallVec<[Operand; 8]>;

/// What a Linux system call may change, beside `$v0` and `$a3`.
const LINUX_SYSCALL_CLOBBERS: RegSet = RegSet::span(PReg::T0, PReg::T7)
    .with(PReg::T8)
    .with(PReg::T9)
    .with(PReg::AT)
    .with(PReg::V1)
    .with(PReg::HI)
    .with(PReg::LO);

impl Selector<'_> {
    pub fn call(&mut self, inst: Value, id: CallId) {
        let call = &self.func.calls[id];
        let callee = self.func.direct_callee(id).filter(|&callee| self.plan.module.data[callee].is_none());
        let convention = self.plan.convention(callee, &call.signature);
        if convention.argument_bytes > HOME_BYTES {
            self.out.outgoing = self.out.outgoing.max(convention.argument_bytes);
        }
        let mut operands = Operands::new();
        for ((&arg, &param), &passing) in call.args().iter().zip(&call.signature.params).zip(&convention.params) {
            match (passing, param) {
                (Passing::Register(reg), _) => operands.push(Operand::read(self.vreg(arg)).fixed(reg)),
                (Passing::AnyRegister, _) => operands.push(Operand::read(self.vreg(arg))),
                (Passing::Words(at), Param::Memory { size, align }) => {
                    self.pass_memory(arg, size, align, at, &mut operands)
                }
                (Passing::Words(at), _) => self.pass_words(arg, at, &mut operands),
            }
        }
        let results = call.signature.results.iter().zip(result_registers(&call.signature.results));
        for (index, (&ty, reg)) in (0..).zip(results) {
            let known =
                if index == 0 { Some(self.home(inst)) } else { self.later_results.get(&(inst, index)).copied() };
            operands.push(Operand::write(known.unwrap_or_else(|| self.out.add_vreg(ty))).fixed(reg));
        }
        let emitted = match callee {
            Some(callee) => self.emit(Opcode::Call, &[], Imm::symbol(callee)),
            None => {
                let address = self.vreg(call.callee());
                let emitted = self.emit(Opcode::CallIndirect, &[address.into()], Imm::None);
                emitted.operands[0] = emitted.operands[0].fixed(INDIRECT_CALLEE);
                emitted
            }
        };
        emitted.operands.extend(operands);
        emitted.clobbers = emitted.o32_clobbers();
    }

    /// Passes a scalar on the stack, or a float in integer registers.
    fn pass_words(&mut self, arg: Value, at: u32, operands: &mut Operands) {
        let (ty, value) = (self.func[arg].ty, self.reg(arg));
        if at >= HOME_BYTES {
            self.emit(Opcode::store(ty), &[value, PReg::SP.into()], Imm::Frame(Area::Outgoing, at as i32));
            return;
        }
        let halves = self.plan.module.endian.in_memory_order([Opcode::Mflc1, Opcode::Mfhc1]);
        let reads: &[Opcode] = if ty == Type::F64 { &halves } else { &[Opcode::Mfc1] };
        for (&read, at) in reads.iter().zip((at..).step_by(4)) {
            let word = self.temporary(read, &[value], Imm::None);
            self.pass_word(word, at, operands);
        }
    }

    fn pass_word(&mut self, word: VReg, at: u32, operands: &mut Operands) {
        match word_register(at) {
            Some(reg) => operands.push(Operand::read(word).fixed(reg)),
            None => _ = self.emit(Opcode::Sw, &[word.into(), PReg::SP.into()], Imm::Frame(Area::Outgoing, at as i32)),
        }
    }

    /// Passes the memory image of a struct.
    fn pass_memory(&mut self, address: Value, size: u32, align: u32, at: u32, operands: &mut Operands) {
        // A variable is often more aligned than its type, and the rest of its last word can be read with it.
        let known = match self.func[address].op {
            Op::SlotAddress(slot, offset) => self.func.slots[slot].align | offset as u32,
            Op::SymbolAddress(symbol, offset) => {
                self.plan.module.data[symbol].as_ref().map_or(1, |data| data.align) | offset as u32
            }
            _ => 1,
        };
        for start in (0..size).step_by(4) {
            let word = if align >= 4 || known.is_multiple_of(4) {
                self.load_from(Opcode::Lw, address, start)
            } else {
                self.gather_bytes(address, start..size.min(start + 4))
            };
            self.pass_word(word, at + start, operands);
        }
    }

    fn load_from(&mut self, opcode: Opcode, address: Value, offset: u32) -> VReg {
        let Address { base, offset } = self.address(address, offset as i32);
        self.temporary(opcode, &[base], offset)
    }

    /// The word that an aligned load would give, had it been safe to read past these bytes.
    fn gather_bytes(&mut self, address: Value, bytes: std::ops::Range<u32>) -> VReg {
        let mut word = None;
        for offset in bytes {
            let mut image = [0; 4];
            image[offset as usize % 4] = 1;
            let shift = self.plan.module.endian.read(&image).trailing_zeros();
            let mut byte = self.load_from(Opcode::Lbu, address, offset);
            if shift > 0 {
                byte = self.temporary(Opcode::Sll, &[byte.into()], Imm::Int(shift as i32));
            }
            word = Some(
                word.map_or(byte, |word: VReg| self.temporary(Opcode::Or, &[word.into(), byte.into()], Imm::None)),
            );
        }
        word.expect("a word has a byte")
    }

    pub fn syscall(&mut self, inst: Value, inputs: [Value; 4]) {
        let registers = [PReg::V0, PReg::A0, PReg::A1, PReg::A2];
        // SPIM's calls that print one thing, grow the heap or exit read `$a0` alone.
        let reads_one =
            !self.plan.options.target.is_linux() && matches!(self.func.as_int(inputs[0]), Some(1 | 4 | 9 | 11 | 17));
        let inputs = inputs.into_iter().zip(registers).take(if reads_one { 2 } else { 4 });
        let mut operands: Operands = inputs.map(|(input, reg)| Operand::read(self.vreg(input)).fixed(reg)).collect();
        if !self.plan.options.target.is_linux() {
            operands.push(Operand::write(self.home(inst)).fixed(PReg::V0));
            self.emit(Opcode::Syscall, &[], Imm::None).operands.extend(operands);
            return;
        }
        let [result, failed] = [(); 2].map(|()| self.out.add_vreg(Type::I32));
        operands.extend([Operand::write(result).fixed(PReg::V0), Operand::write(failed).fixed(PReg::A3)]);
        let syscall = self.emit(Opcode::Syscall, &[], Imm::None);
        syscall.operands.extend(operands);
        syscall.clobbers = LINUX_SYSCALL_CLOBBERS;
        if self.facts[inst].is_needed {
            let negated = self.temporary(Opcode::Subu, &[PReg::ZERO.into(), result.into()], Imm::None);
            self.define(inst, Opcode::Movn, &[negated.into(), failed.into(), result.into()], Imm::None);
        }
    }

    fn own_convention(&self) -> Convention {
        self.plan.convention(Some(self.out.symbol), &self.func.signature)
    }

    pub fn variable_arguments(&mut self, inst: Value) {
        let end = self.own_convention().argument_bytes;
        self.define(inst, Opcode::La, &[], Imm::Frame(Area::Incoming, end as i32));
    }

    pub fn entry(&mut self) {
        let (func, convention) = (self.func, self.own_convention());
        self.emit(Opcode::Entry, &[], Imm::None);
        for ((&value, &param), &passing) in
            func[func.entry()].params.iter().zip(&func.signature.params).zip(&convention.params)
        {
            let vreg = self.home(value);
            match (passing, param) {
                (Passing::Register(reg), _) => self.pending[0].operands.push(Operand::write(vreg).fixed(reg)),
                (Passing::AnyRegister, _) => self.pending[0].operands.push(Operand::write(vreg)),
                _ if !self.facts[value].is_needed => {}
                (Passing::Words(at), Param::Memory { size, .. }) => {
                    self.store_home(at..at + size);
                    self.define(value, Opcode::La, &[], Imm::Frame(Area::Incoming, at as i32));
                }
                (Passing::Words(at), _) => self.receive_words(vreg, param.ty(), at),
            }
        }
        if func.signature.variadic {
            self.store_home(convention.argument_bytes..HOME_BYTES);
        }
        self.align_slots();
    }

    fn receive_word(&mut self, at: u32) -> Reg {
        let word = self.out.add_vreg(Type::I32);
        self.pending[0].operands.push(Operand::write(word).fixed(ARGUMENT_WORDS[at as usize / 4]));
        word.into()
    }

    /// Receives a scalar from the stack, or a float from integer registers.
    fn receive_words(&mut self, vreg: VReg, ty: Type, at: u32) {
        if at >= HOME_BYTES {
            self.emit_into(vreg, constant_load(ty), &[], Imm::Frame(Area::Incoming, at as i32));
        } else if ty == Type::F64 {
            let words = [self.receive_word(at), self.receive_word(at + 4)];
            self.join_words(vreg, self.plan.module.endian.in_memory_order(words));
        } else {
            let word = self.receive_word(at);
            self.emit_into(vreg, Opcode::Mtc1, &[word], Imm::None);
        }
    }

    /// Puts the argument words of a range that came in registers beside those on the stack.
    fn store_home(&mut self, bytes: std::ops::Range<u32>) {
        for at in (bytes.start..bytes.end.min(HOME_BYTES)).step_by(4) {
            let word = self.receive_word(at);
            self.emit(Opcode::Sw, &[word, self.frame_base()], Imm::Frame(Area::Incoming, at as i32));
        }
    }

    pub fn leave(&mut self, results: &[Value]) {
        let registers = result_registers(&self.func.signature.results);
        let operands: Operands =
            results.iter().zip(registers).map(|(&value, reg)| Operand::read(self.vreg(value)).fixed(reg)).collect();
        self.emit(Opcode::Ret, &[PReg::RA.into()], Imm::None).operands.extend(operands);
    }
}
