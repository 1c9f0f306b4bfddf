//! Final code: a whole program, laid out and ready to print or to run.
//!
//! Every instruction has physical registers and an assembly form. No immediate is in a frame area, and each fits its
//! field. The only macros left are `spim`'s `la` and its loads and stores at a whole address, whose length
//! [`Inst::words`] gives; none stands in a delay slot. `$gp` is set by the entry stub on Linux and by the simulator
//! on `spim`.

use cranelift_entity::{PrimaryMap, SecondaryMap};
use nova_ir::{Block, InlineSite, InlinedCall, Symbol};
use rustc_hash::FxHashMap;

use crate::Target;
use crate::mir::{Inst, Place, Table};

/// How far `$gp` points into static data.
pub const GLOBAL_POINTER_OFFSET: u32 = 0x8000;
/// Where static data starts on `spim`.
pub const SPIM_DATA_START: u32 = 0x1000_0000;
/// The library function that the entry stub calls.
pub const START: &str = "__nova_start";
/// A symbol that the library may name, for the end of static data.
pub const DATA_END: &str = "__nova_data_end";

#[derive(Clone, Debug)]
pub struct Program {
    pub target: Target,
    /// Whether the instruction after a branch, jump or call runs before it takes effect. That instruction may also be
    /// the target of another branch.
    pub delay_slots: bool,
    /// Whether this is one part of a program, with no entry stub, whose public names are exported.
    pub is_library: bool,
    /// The symbols, variable names, source text and the initial contents of data.
    pub module: nova_ir::Module,
    /// In the order of their addresses. Unless this is a library, the first is the entry stub, where a run starts.
    /// On Linux it expects `argc` at `$sp`, with `argv` above it.
    pub routines: Vec<Routine>,
    pub data: DataLayout,
}

impl Program {
    pub fn code_bytes(&self) -> u32 {
        self.routines.iter().map(|routine| routine.bytes(self.target)).sum()
    }
}

/// The code of one function.
#[derive(Clone, Debug, Default)]
pub struct Routine {
    /// None for the entry stub.
    pub symbol: Option<Symbol>,
    pub insts: Vec<Inst>,
    /// The index of the instruction at each label. A block of machine IR that is still there keeps its number.
    pub labels: SecondaryMap<Block, Option<u32>>,
    pub tables: PrimaryMap<Table, Vec<Block>>,
    pub frame_bytes: u32,
    pub inlined_calls: PrimaryMap<InlineSite, InlinedCall>,
}

impl Routine {
    pub fn bytes(&self, target: Target) -> u32 {
        self.insts.iter().map(|inst| 4 * inst.words(target)).sum()
    }
}

/// A [`Place`] as the whole program knows it: a jump table is told apart by the index of its routine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Object {
    pub place: Place,
    pub routine: Option<usize>,
}

impl Object {
    /// What a place means in the routine with this index.
    pub fn new(place: Place, routine: usize) -> Object {
        Object { place, routine: matches!(place, Place::Table(_)).then_some(routine) }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct PlacedObject {
    pub object: Object,
    /// From the start of static data.
    pub offset: u32,
    pub size: u32,
    pub align: u32,
}

/// Static data as one run of bytes: small data, then other initialised objects, then zeroed ones.
#[derive(Clone, Debug, Default)]
pub struct DataLayout {
    objects: Vec<PlacedObject>,
    offsets: FxHashMap<Object, u32>,
    size: u32,
    /// The number of objects that are in small data.
    pub near_count: usize,
}

impl DataLayout {
    /// Leaves a gap.
    pub fn skip(&mut self, bytes: u32) {
        self.size += bytes;
    }

    /// Puts an object at the end, unless the data would then pass 2 GiB.
    pub fn push(&mut self, object: Object, size: u32, align: u32) -> Option<u32> {
        let offset = self.size.next_multiple_of(align);
        self.size = offset.checked_add(size).filter(|&end| end <= i32::MAX as u32)?;
        self.objects.push(PlacedObject { object, offset, size, align });
        self.offsets.insert(object, offset);
        Some(offset)
    }

    /// In the order of their offsets. [`DATA_END`], if the program names it, is the last, and has no size.
    pub fn objects(&self) -> &[PlacedObject] {
        &self.objects
    }

    /// None for a function, and for a symbol that a library leaves undefined.
    pub fn offset_of(&self, object: Object) -> Option<u32> {
        if object.place == Place::GlobalPointer {
            Some(GLOBAL_POINTER_OFFSET)
        } else {
            self.offsets.get(&object).copied()
        }
    }

    pub fn size(&self) -> u32 {
        self.size
    }
}
