//! Frame lowering: saves the registers that are still to be saved, lays the frame out, and sets it up where it is needed.
//!
//! ```text
//!            incoming arguments
//! entry $sp  slots, the smallest lowest, so that spills are within reach
//!            variable-length arrays, if $fp marks where $sp was without them
//!       $sp  outgoing arguments
//! ```
//!
//! Needs: no critical edges. Gives: no immediate in a frame area, and every offset within 16 bits.

mod far;
mod region;
mod usage;

use cranelift_entity::{EntitySet, SecondaryMap};
use nova_ir::graph::Cfg;
use nova_ir::{Block, Slot, Type, table};
use nova_mips::convention::HOME_BYTES;
use nova_mips::mir::{Area, Function, Imm, Inst, Origin, SlotData};
use nova_mips::{Bank, Effect, Opcode, PReg, RegSet, classes};
use region::{Crossing, Regions, Wrapper};

/// The largest frame in which every offset, and the adjustment of `$sp`, fits an immediate.
const NEAR_FRAME_BYTES: u32 = 0x7ff8;

/// Stands for the frame among the regions.
const FRAME: RegSet = RegSet::of(&[PReg::SP]);

/// Gives the size of the frame, or none if that would pass 2 GiB. Unless it `shrink_wraps`, the frame and the saves span
/// the whole function.
pub fn lower_frame(func: &mut Function, cfg: &Cfg, shrink_wraps: bool) -> Option<u32> {
    save_registers(func, cfg, shrink_wraps);
    let old_frame_pointer = func.has_frame_pointer().then(|| add_save_slot(func, Type::I32));
    let mut slots = usage::used_slots(func, cfg);
    slots.extend(old_frame_pointer);
    let layout = Layout::new(func, &slots)?;
    let mut reaches_far = layout.size > NEAR_FRAME_BYTES;
    let frame = (layout.size > 0).then(|| {
        let wrapper = Wrapper::new(func, cfg, FRAME);
        let is_everywhere = !shrink_wraps || old_frame_pointer.is_some() || reaches_far;
        (if is_everywhere { wrapper.everywhere() } else { usage::frame_region(func, &wrapper) }, wrapper)
    });

    let base = frame_base(func);
    for &block in cfg.order() {
        let is_set_up = frame.as_ref().is_some_and(|(region, _)| region[block] == FRAME);
        for inst in &mut func.insts[block] {
            if let Imm::Frame(area, offset) = inst.imm {
                let offset = layout.offset(area, is_set_up).wrapping_add(offset);
                reaches_far |= i16::try_from(offset).is_err();
                inst.imm = Imm::Int(offset);
                crate::expand::add_base(inst, base);
            }
        }
    }
    if let Some((region, wrapper)) = frame {
        let (set_up, take_down) = layout.code(old_frame_pointer);
        wrapper.surround(
            func,
            &region,
            |_, crossing| if crossing == Crossing::Entering { &set_up } else { &take_down },
        );
    }
    if reaches_far {
        far::shorten_offsets(func, cfg);
    }
    Some(layout.size)
}

fn frame_base(func: &Function) -> PReg {
    if func.has_frame_pointer() { PReg::FP } else { PReg::SP }
}

fn add_save_slot(func: &mut Function, ty: Type) -> Slot {
    func.slots.push(SlotData { size: ty.bytes(), align: ty.bytes(), name: None })
}

/// Saves each register that the function must keep, and that the allocator took as free.
fn save_registers(func: &mut Function, cfg: &Cfg, shrink_wraps: bool) {
    let saveable = Bank::Int.registers() | Bank::Float.registers();
    let unsaved = ((func.preserved | classes::RA.members) & saveable) - func.reserved - func.saved_as_values;
    if unsaved.is_empty() {
        return;
    }
    let before_return = |block: Block| func.insts[block].iter().filter(|inst| inst.effect() != Effect::Return);
    let writers =
        cfg.order().iter().flat_map(|&block| before_return(block)).filter(|inst| inst.opcode != Opcode::Entry);
    let written = writers.fold(RegSet::EMPTY, |written, inst| written | inst.writes());
    let saved = unsaved & written.overlapping();
    if saved.is_empty() {
        return;
    }
    let wrapper = Wrapper::new(func, cfg, saved);
    let regions = if shrink_wraps {
        let mut mentioned: Regions = table(func.blocks.len());
        for &block in cfg.order() {
            let units = before_return(block).fold(RegSet::EMPTY, |units, inst| units | inst.reads() | inst.writes());
            mentioned[block] = units.overlapping() & saved;
        }
        wrapper.keeping_for_return(|block| mentioned[block])
    } else {
        wrapper.everywhere()
    };
    let save_and_restore = |reg: PReg| {
        let ty = if reg.bank() == Bank::Int { Type::I32 } else { Type::F64 };
        let (operands, address) =
            ([reg.into(), frame_base(func).into()], Imm::Frame(Area::Slot(add_save_slot(func, ty)), 0));
        let save = Inst::new(Opcode::store(ty), &operands, address).with_origin(Origin::Save);
        [save, Inst::new(Opcode::load(ty), &operands, address).with_origin(Origin::Restore)]
    };
    let code: Vec<[Inst; 2]> = saved.iter().map(save_and_restore).collect();
    wrapper.surround(func, &regions, |reg, crossing| {
        let pair = code.iter().find(|[save, _]| save.preg(0) == reg).expect("each saved register has its code");
        std::slice::from_ref(&pair[crossing as usize])
    });
}

struct Layout {
    slots: SecondaryMap<Slot, u32>,
    outgoing: u32,
    size: u32,
}

impl Layout {
    fn new(func: &Function, used: &EntitySet<Slot>) -> Option<Layout> {
        let mut slots: Vec<Slot> = used.iter().collect();
        slots.sort_by_key(|&slot| (func.slots[slot].size.max(8), std::cmp::Reverse(func.slots[slot].align)));
        let place = |outgoing: u32| {
            let mut layout =
                Layout { slots: table(func.slots.len()), outgoing: outgoing.checked_next_multiple_of(8)?, size: 0 };
            let mut end = layout.outgoing;
            for &slot in &slots {
                layout.slots[slot] = end.checked_next_multiple_of(func.slots[slot].align)?;
                end = layout.slots[slot].checked_add(func.slots[slot].size.max(1))?;
            }
            layout.size = end.checked_next_multiple_of(8).filter(|&size| size <= i32::MAX as u32)?;
            Some(layout)
        };
        // Far offsets may have to borrow a register, which waits in the first argument word.
        let is_near = |layout: &Layout| layout.size <= NEAR_FRAME_BYTES;
        place(func.outgoing).filter(is_near).or_else(|| place(func.outgoing.max(HOME_BYTES)))
    }

    fn offset(&self, area: Area, is_set_up: bool) -> i32 {
        (match area {
            Area::Slot(slot) => self.slots[slot],
            Area::Incoming if is_set_up => self.size,
            Area::Incoming | Area::Outgoing => 0,
            Area::Dynamic => self.outgoing,
        }) as i32
    }

    /// The instructions that set the frame up, and those that take it down.
    fn code(&self, old_frame_pointer: Option<Slot>) -> (Vec<Inst>, Vec<Inst>) {
        let inst = |opcode, [first, second]: [PReg; 2], imm, origin| {
            Inst::new(opcode, &[first.into(), second.into()], imm).with_origin(origin)
        };
        let adjust = |bytes| inst(Opcode::Addiu, [PReg::SP, PReg::SP], Imm::Int(bytes), Origin::Frame);
        let (mut set_up, mut take_down) = (vec![adjust(-(self.size as i32))], vec![adjust(self.size as i32)]);
        if let Some(slot) = old_frame_pointer {
            let offset = Imm::Int(self.slots[slot] as i32);
            set_up.push(inst(Opcode::Sw, [PReg::FP, PReg::SP], offset, Origin::Save));
            set_up.push(inst(Opcode::Move, [PReg::FP, PReg::SP], Imm::None, Origin::Frame));
            take_down.insert(0, inst(Opcode::Lw, [PReg::FP, PReg::SP], offset, Origin::Restore));
            take_down.insert(0, inst(Opcode::Move, [PReg::SP, PReg::FP], Imm::None, Origin::Frame));
        }
        (set_up, take_down)
    }
}
