//! Memory as one array: the stack, static data, then the heap.
//!
//! With the stack lowest, a single bounds check catches null and wild pointers and stack overflow alike.

use nova_ir::{Datum, Endian};
use nova_mips::code::{PlacedObject, Program, SPIM_DATA_START};
use nova_mips::mir::Place;

use super::decode::Code;
use super::{Cause, Transfer};

pub const STACK_SIZE: u32 = 8 << 20;
const HEAP_LIMIT: u32 = 1 << 30;
pub const DATA_START: u32 = SPIM_DATA_START;
pub const MEMORY_START: u32 = DATA_START - STACK_SIZE;

pub struct Memory {
    pub bytes: Vec<u8>,
    endian: Endian,
    heap_start: u32,
}

impl Memory {
    pub fn load(program: &Program, code: &Code) -> Memory {
        let size = STACK_SIZE + program.data.size().next_multiple_of(8);
        let (bytes, endian) = (vec![0; size as usize], program.target.endian());
        let mut memory = Memory { bytes, endian, heap_start: MEMORY_START + size };
        for placed in program.data.objects() {
            memory.initialise(placed, program, code);
        }
        memory
    }

    fn initialise(&mut self, placed: &PlacedObject, program: &Program, code: &Code) {
        let (object, endian) = (&mut self.bytes[(STACK_SIZE + placed.offset) as usize..], self.endian);
        match placed.object.place {
            Place::Symbol(symbol) => {
                for (offset, datum) in program.module.data[symbol].iter().flat_map(|data| &data.contents) {
                    let field = &mut object[*offset as usize..][..datum.size() as usize];
                    match *datum {
                        Datum::Bytes(ref bytes) => field.copy_from_slice(bytes),
                        Datum::Address(target, addend) => {
                            let address = code.address(Place::Symbol(target), 0).wrapping_add_signed(addend);
                            endian.write(address.into(), field);
                        }
                    }
                }
            }
            Place::Table(table) => {
                let routine = placed.object.routine.unwrap_or_default();
                for (&block, field) in program.routines[routine].tables[table].iter().zip(object.chunks_mut(4)) {
                    endian.write(code.label_address(routine, block).into(), field);
                }
            }
            Place::Single(bits) => endian.write(bits.into(), &mut object[..4]),
            Place::Double([low, high]) => endian.write(u64::from(high) << 32 | u64::from(low), &mut object[..8]),
            Place::GlobalPointer => {}
        }
    }

    pub fn end(&self) -> u32 {
        MEMORY_START + self.bytes.len() as u32
    }

    /// Moves the end of the heap, if that is within its limits and the host's.
    pub fn set_end(&mut self, end: u32) -> bool {
        let size = end.wrapping_sub(MEMORY_START) as usize;
        let is_allowed = end.wrapping_sub(self.heap_start) <= HEAP_LIMIT;
        let is_granted = is_allowed && self.bytes.try_reserve(size.saturating_sub(self.bytes.len())).is_ok();
        if is_granted {
            self.bytes.resize(size, 0);
        }
        is_granted
    }

    /// The bytes that a system call reads or writes.
    pub fn range(&mut self, address: u32, size: u32, transfer: Transfer) -> Result<&mut [u8], Cause> {
        let rest = self.bytes.get_mut(address.wrapping_sub(MEMORY_START) as usize..).unwrap_or_default();
        rest.get_mut(..size as usize).ok_or(Cause::Access { address, size, transfer })
    }

    /// The bytes before a NUL.
    pub fn string(&mut self, address: u32) -> Result<&[u8], Cause> {
        let rest = self.range(address, self.end().saturating_sub(address), Transfer::Read)?;
        Ok(&rest[..rest.iter().position(|&byte| byte == 0).unwrap_or(rest.len())])
    }

    pub fn write_word(&mut self, address: u32, word: u32) -> Result<(), Cause> {
        self.endian.write(word.into(), self.range(address, 4, Transfer::Write)?);
        Ok(())
    }
}

/// The `N` bytes at an offset from the start of memory. Rotating the offset sends a misaligned one out of bounds.
#[inline(always)]
pub fn cell<const N: usize>(bytes: &mut [u8], offset: u32) -> Option<&mut [u8; N]> {
    bytes.as_chunks_mut().0.get_mut(offset.rotate_right(N.ilog2()) as usize)
}
