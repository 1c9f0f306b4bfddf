//! Lays out the static data that the code reaches: what is addressed from `$gp`, then what is initialised, then zeros.

use std::collections::hash_map::Entry;

use nova_ir::{Linkage, Module, Symbol};
use nova_mips::code::{DATA_END, DataLayout, GLOBAL_POINTER_OFFSET, Object, Routine};
use nova_mips::mir::{Imm, Part, Place};
use rustc_hash::FxHashMap;

use crate::{LinkError, Options};

/// How code addresses an object: if from `$gp`, the least and the greatest offset.
type Reach = Option<(i32, i32)>;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Section {
    Near,
    Initialised,
    Zeroed,
}

/// An object that needs a place.
struct Item {
    object: Object,
    section: Section,
    size: u32,
    align: u32,
    reach: Reach,
}

pub(crate) fn lay_out(module: &Module, routines: &[Routine], options: Options) -> Result<DataLayout, LinkError> {
    let used = used_objects(module, routines, options);
    let mut layout = DataLayout::default();
    layout.near_count = used.values().flatten().count();
    if options.library && layout.near_count > 0 {
        return Err(LinkError::SmallDataInLibrary);
    }
    // An index such as `a[i - 1]` has an offset before its object, which has to be within reach too.
    let furthest_before = used.values().flatten().map(|&(least, _)| least.min(0).unsigned_abs()).max();
    layout.skip(furthest_before.unwrap_or(0).min(GLOBAL_POINTER_OFFSET));

    let mut items = items(&used, module, routines, options)?;
    items.sort_unstable_by_key(|item| (item.section, item.size == 0, item.object));
    for Item { object, size, align, reach, .. } in items {
        let offset = i64::from(layout.push(object, size, align).ok_or(LinkError::DataTooLarge)?);
        let is_in_window = |at: i32| (0..2 * i64::from(GLOBAL_POINTER_OFFSET)).contains(&(offset + i64::from(at)));
        if reach.is_some_and(|(least, most)| !is_in_window(least) || !is_in_window(most)) {
            return Err(LinkError::SmallDataTooLarge);
        }
    }
    Ok(layout)
}

/// Leaves out functions, and what a library expects from other code.
fn items(
    used: &FxHashMap<Object, Reach>,
    module: &Module,
    routines: &[Routine],
    options: Options,
) -> Result<Vec<Item>, LinkError> {
    let mut functions: Vec<Symbol> = routines.iter().filter_map(|routine| routine.symbol).collect();
    functions.sort_unstable();
    let mut items = Vec::with_capacity(used.len());
    for (&object, &reach) in used {
        let (size, align, section) = match object.place {
            Place::Symbol(symbol) => match &module.data[symbol] {
                Some(data) if data.contents.is_empty() => (data.size.max(1), data.align, Section::Zeroed),
                Some(data) => (data.size.max(1), data.align, Section::Initialised),
                None if module.name_of(symbol) == DATA_END => (0, 1, Section::Zeroed),
                None if options.library || functions.binary_search(&symbol).is_ok() => continue,
                None => return Err(LinkError::Undefined(module.name_of(symbol).to_owned())),
            },
            Place::Table(table) => {
                let entries = routines[object.routine.unwrap_or_default()].tables[table].len();
                (4 * entries as u32, 4, Section::Initialised)
            }
            Place::Single(_) => (4, 4, Section::Initialised),
            Place::Double(_) => (8, 8, Section::Initialised),
            Place::GlobalPointer => continue,
        };
        items.push(Item { object, section: if reach.is_some() { Section::Near } else { section }, size, align, reach });
    }
    Ok(items)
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
            if let Entry::Vacant(entry) = used.entry(object(next)) {
                entry.insert(None);
                pending.push(next);
            }
        }
    }
    used
}
