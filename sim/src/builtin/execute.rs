//! The interpreter's inner loop: which operation runs next, delay slots included, and the stack of calls.
//!
//! Guarantees: after a pause the machine can go on where it stopped, even in a delay slot.

use nova_mips::Opcode;

use super::Cause;
use super::decode::{Op, address_of};
use super::memory::Memory;
use super::registers::{RA, Registers};
use super::semantics::{Flow, cause_of, step};

pub struct Machine {
    pub ops: Vec<Op>,
    pub memory: Memory,
    pub registers: Registers,
    /// The operation that runs next, and the one after it, which differs from its neighbour in a delay slot.
    upcoming: [usize; 2],
    /// The operation that ran last, or faulted.
    current: usize,
    /// The calls that have not returned.
    calls: Vec<usize>,
    /// The call that returned last.
    returned_from: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pause {
    SystemCall,
    OutOfFuel,
}

impl Machine {
    pub fn new(ops: Vec<Op>, memory: Memory) -> Machine {
        Machine {
            ops,
            memory,
            registers: Registers::ZERO,
            upcoming: [0, 1],
            current: 0,
            calls: Vec::new(),
            returned_from: None,
        }
    }

    /// The current operation, then the calls that led to it, innermost first.
    pub fn active_operations(&self, delayed: bool) -> impl Iterator<Item = usize> {
        // A call or a return is recorded before its target is checked, and before its delay slot runs.
        let in_slot = delayed && self.upcoming[0] != self.current + 1;
        let jump = if in_slot { self.current - 1 } else { self.current };
        let (entered, returning) = match self.ops[jump].opcode {
            Opcode::Call | Opcode::CallIndirect => (self.calls.len() - 1, None),
            Opcode::Ret => (self.calls.len(), self.returned_from),
            _ => (self.calls.len(), None),
        };
        [self.current].into_iter().chain(returning).chain(self.calls[..entered].iter().rev().copied())
    }

    /// Runs operations, one for each unit of fuel.
    pub fn execute<const DELAYED: bool, const BIG: bool>(&mut self, fuel: &mut u64) -> Result<Pause, Cause> {
        let (ops, bytes, r) = (&mut self.ops[..], &mut self.memory.bytes[..], &mut self.registers);
        let ([mut next, mut after], mut current, mut fuel_left) = (self.upcoming, self.current, *fuel);
        let outcome = loop {
            if fuel_left == 0 {
                break Ok(Pause::OutOfFuel);
            }
            let Some(op) = ops.get_mut(next) else { break Err(Cause::WildJump(address_of(next))) };
            op.count += 1;
            fuel_left -= 1;
            current = next;
            (next, after) = if DELAYED { (after, after + 1) } else { (next + 1, 0) };
            let target = match step::<BIG>(op, r, bytes) {
                Flow::Next => continue,
                Flow::Annul => {
                    // The slot takes its cycle although it does nothing, and QEMU counts it too.
                    ops.get_mut(next).into_iter().for_each(|slot| slot.count += 1);
                    (next, after) = (after, after + 1);
                    continue;
                }
                Flow::Jump(target) => target,
                Flow::Call(target) => {
                    r.set(RA, address_of(current + 1 + usize::from(DELAYED)));
                    self.calls.push(current);
                    target
                }
                Flow::Return(target) => {
                    self.returned_from = self.calls.pop();
                    target
                }
                Flow::SystemCall => break Ok(Pause::SystemCall),
                Flow::Fault => break Err(cause_of(op, r)),
            };
            if target >= ops.len() {
                break Err(Cause::WildJump(r.get(ops[current].regs[0])));
            }
            if DELAYED { after = target } else { next = target }
        };
        (self.upcoming, self.current, *fuel) = ([next, after], current, fuel_left);
        outcome
    }
}
