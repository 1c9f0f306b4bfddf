//! Puts the routines in order behind an entry stub, and lays out the data that they reach.

use nova_ir::{Linkage, Module, Symbol};
use nova_mips::code::{DATA_END, DataLayout, GLOBAL_POINTER_OFFSET, Object, Program, Routine, START};
use nova_mips::convention::HOME_BYTES;
use nova_mips::mir::{Imm, Inst, Origin, Part, Place};
use nova_mips::{Opcode, PReg};
use rustc_hash::FxHashMap;

use crate::Options;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LinkError {
    #[error("`{0}` is used, but not defined")]
    Undefined(String),
    #[error("there is no start-up function `@@{START}`, so this can only be built with `--library`")]
    NoStart,
    #[error("the static data is larger than 2 GiB")]
    DataTooLarge,
    #[error("the data that is addressed as `near` does not fit in 64 KiB")]
    SmallDataTooLarge,
    #[error("a library cannot address data as `near`, since `$gp` is not its own")]
    SmallDataInLibrary,
    #[error(
        "`{0}` is the name of a MIPS instruction, so SPIM and MARS cannot share it between files; rename it, or make it `static`"
    )]
    ReservedName(String),
    #[error("SPIM and MARS cannot initialise a pointer to `{0}` plus {1} bytes; assign it in a function instead")]
    Unspellable(String, i32),
}

pub fn link(module: Module, mut routines: Vec<Routine>, options: Options) -> Result<Program, LinkError> {
    let is_librarys =
        |routine: &Routine| routine.symbol.is_some_and(|symbol| module.linkage(symbol) == Linkage::Library);
    let first_line = |routine: &Routine| {
        routine
            .insts
            .iter()
            .find(|inst| inst.pos.line.is_known() && inst.pos.inlined.is_none())
            .map(|inst| inst.pos.line)
    };
    routines.sort_by_cached_key(|routine| (is_librarys(routine), first_line(routine), routine.symbol));
    if !options.library {
        let start =
            module.find_in_library(START).filter(|&start| routines.iter().any(|routine| routine.symbol == Some(start)));
        let uses_small_data = routines
            .iter()
            .flat_map(|routine| &routine.insts)
            .any(|inst| matches!(inst.imm, Imm::Address(Part::Near, ..)));
        routines.insert(0, entry_stub(start.ok_or(LinkError::NoStart)?, uses_small_data, options));
    }
    let data = lay_out(&module, &routines, options)?;
    let program = Program {
        target: options.target,
        delay_slots: options.delay_slots,
        is_library: options.library,
        module,
        routines,
        data,
    };
    crate::assembly::check_spellable(&program)?;
    Ok(program)
}

/// Makes the stack and `$gp` what the convention expects, and passes on what the system says about the arguments.
fn entry_stub(start: Symbol, uses_small_data: bool, options: Options) -> Routine {
    use PReg as R;
    let call = Inst::new(Opcode::TailCall, &[], Imm::symbol(start));
    let mut insts = Vec::new();
    let mut add = |opcode, regs: &[PReg], imm| insts.push(call.beside(opcode, regs, imm).with_origin(Origin::Frame));
    if options.target.is_linux() {
        if uses_small_data {
            add(Opcode::Lui, &[R::GP], Imm::Address(Part::High, Place::GlobalPointer, 0));
            add(Opcode::Addiu, &[R::GP, R::GP], Imm::Address(Part::Low, Place::GlobalPointer, 0));
        }
        add(Opcode::Lw, &[R::A0, R::SP], Imm::Int(0));
        add(Opcode::Addiu, &[R::A1, R::SP], Imm::Int(4));
    } else {
        // SPIM calls `main` and MARS starts there, which `$ra` gives away. Neither aligns the stack.
        add(Opcode::Move, &[R::A2, R::RA], Imm::None);
        add(Opcode::Srl, &[R::SP, R::SP], Imm::Int(3));
        add(Opcode::Sll, &[R::SP, R::SP], Imm::Int(3));
    }
    add(Opcode::Addiu, &[R::SP, R::SP], Imm::Int(-(HOME_BYTES as i32)));
    insts.insert(insts.len() - usize::from(options.delay_slots), call);
    Routine { insts, ..Routine::default() }
}

/// How code addresses an object: if from `$gp`, the least and the greatest offset.
type Reach = Option<(i32, i32)>;

fn lay_out(module: &Module, routines: &[Routine], options: Options) -> Result<DataLayout, LinkError> {
    let used = used_objects(module, routines, options);
    let mut functions: Vec<Symbol> = routines.iter().filter_map(|routine| routine.symbol).collect();
    functions.sort_unstable();
    let mut objects = Vec::with_capacity(used.len());
    for (&object, &reach) in &used {
        let (size, align, is_zeroed) = match object.place {
            Place::Symbol(symbol) => match &module.data[symbol] {
                Some(data) => (data.size.max(1), data.align, data.contents.is_empty()),
                None if module.name_of(symbol) == DATA_END => (0, 1, true),
                None if options.library || functions.binary_search(&symbol).is_ok() => continue,
                None => return Err(LinkError::Undefined(module.name_of(symbol).to_owned())),
            },
            Place::Table(table) => {
                (4 * routines[object.routine.unwrap_or_default()].tables[table].len() as u32, 4, false)
            }
            Place::Single(_) => (4, 4, false),
            Place::Double(_) => (8, 8, false),
            Place::GlobalPointer => continue,
        };
        objects.push(((reach.is_none(), is_zeroed && reach.is_none(), size == 0, object), size, align, reach));
    }
    objects.sort_unstable_by_key(|&(order, ..)| order);

    let mut layout = DataLayout::default();
    layout.near_count = used.values().flatten().count();
    if options.library && layout.near_count > 0 {
        return Err(LinkError::SmallDataInLibrary);
    }
    // An index such as `a[i - 1]` has an offset before its object, which has to be within reach too.
    layout.skip(
        used.values()
            .flatten()
            .map(|&(least, _)| least.min(0).unsigned_abs())
            .max()
            .unwrap_or(0)
            .min(GLOBAL_POINTER_OFFSET),
    );
    for ((.., object), size, align, reach) in objects {
        let offset = i64::from(layout.push(object, size, align).ok_or(LinkError::DataTooLarge)?);
        let window = 0..2 * i64::from(GLOBAL_POINTER_OFFSET);
        if reach
            .is_some_and(|(least, most)| ![least, most].iter().all(|&at| window.contains(&(offset + i64::from(at)))))
        {
            return Err(LinkError::SmallDataTooLarge);
        }
    }
    Ok(layout)
}

fn used_objects(module: &Module, routines: &[Routine], options: Options) -> FxHashMap<Object, Reach> {
    let mut used: FxHashMap<Object, Reach> = FxHashMap::default();
    for (index, routine) in routines.iter().enumerate() {
        for inst in &routine.insts {
            let Imm::Address(part, place, offset) = inst.imm else { continue };
            let reach = used.entry(Object::new(place, index)).or_default();
            if part == Part::Near {
                *reach = Some(reach.map_or((offset, offset), |(least, most)| (least.min(offset), most.max(offset))));
            }
        }
    }
    let exported = module
        .defined_data()
        .map(|(symbol, _)| symbol)
        .filter(|&symbol| options.library && module.linkage(symbol) == Linkage::Public);
    let named =
        used.keys().filter_map(|object| if let Place::Symbol(symbol) = object.place { Some(symbol) } else { None });
    let mut pending: Vec<Symbol> = named.chain(exported).collect();
    let object = |symbol| Object::new(Place::Symbol(symbol), 0);
    while let Some(symbol) = pending.pop() {
        used.entry(object(symbol)).or_default();
        for next in module.data[symbol].iter().flat_map(|data| data.referenced_symbols()) {
            if let std::collections::hash_map::Entry::Vacant(entry) = used.entry(object(next)) {
                entry.insert(None);
                pending.push(next);
            }
        }
    }
    used
}
