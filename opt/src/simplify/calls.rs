//! Calls of the library whose work is known: short copies and fills, and the length of a constant string.

use nova_ir::{BinaryOp, CallId, Extent, Linkage, Op, Param, Type, Value};

use super::Simplifier;

/// Up to this many units, moving them in line takes fewer instructions than the call.
const MOST_UNITS: u32 = 16;
const LONGEST_STRING: u32 = 4096;

impl Simplifier<'_> {
    /// Says whether the call has been replaced.
    pub(super) fn fold_call(&mut self, inst: Value, call: CallId) -> bool {
        let (module, data) = (self.module, &self.func.calls[call]);
        let is_plain = data.signature.results[..] == [Type::I32]
            && data.signature.params.iter().all(|&param| param == Param::Scalar(Type::I32));
        let callee =
            self.func.direct_callee(call).filter(|&callee| is_plain && module.linkage(callee) == Linkage::Library);
        let result = match (callee.map(|callee| module.name_of(callee)), data.args()) {
            (Some("memcpy"), &[to, from, size]) => self.extent(size, &[to, from]).map(|extent| {
                self.transfer(Op::Copy([to, from], extent));
                to
            }),
            (Some("memset"), &[to, byte, size]) => {
                self.func.as_int(byte).zip(self.extent(size, &[to])).map(|(byte, extent)| {
                    self.transfer(Op::Fill(to, byte as u8, extent));
                    to
                })
            }
            (Some("strlen"), &[text]) => self.string_length(text).map(|length| self.func.int(length as i32)),
            _ => None,
        };
        result.inspect(|&result| self.replace(inst, result)).is_some()
    }

    fn transfer(&mut self, op: Op) {
        let inst = self.create(op, Type::Void);
        self.visit_other(inst);
    }

    /// The extent of a transfer that is better done without the library.
    fn extent(&self, size: Value, addresses: &[Value]) -> Option<Extent> {
        let size = self.func.as_int(size).and_then(|size| u32::try_from(size).ok()).filter(|&size| size < 1 << 30)?;
        let align = addresses.iter().map(|&address| self.alignment(address)).min()?.min(8);
        (align >= 4 || size <= MOST_UNITS * align / 2).then_some(Extent { size, align, volatile: false })
    }

    fn alignment(&self, address: Value) -> u32 {
        let lowest_bit = |bits: u32| 1 << (bits | 1 << 16).trailing_zeros();
        let of_part = |value| match self.op(value) {
            Op::SlotAddress(slot, offset) => lowest_bit(self.func.slots[slot].align | offset as u32),
            Op::SymbolAddress(symbol, offset) => {
                lowest_bit(self.module.data[symbol].as_ref().map_or(1, |data| data.align) | offset as u32)
            }
            _ => lowest_bit(self.known(value).bits),
        };
        self.operands_of(BinaryOp::Add, address)
            .map_or(of_part(address), |parts| of_part(parts[0]).min(of_part(parts[1])))
    }

    fn string_length(&self, text: Value) -> Option<usize> {
        let Op::SymbolAddress(symbol, offset) = self.op(text) else { return None };
        let (data, start) =
            (self.module.data[symbol].as_ref().filter(|data| data.constant)?, u32::try_from(offset).ok()?);
        data.read(start, data.size.checked_sub(start)?.min(LONGEST_STRING))?.iter().position(|&byte| byte == 0)
    }
}
