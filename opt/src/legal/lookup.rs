//! Replaces a jump table whose entries differ only in one constant by a load of that constant.

use nova_ir::BinaryOp::{Add, Shl};
use nova_ir::{Access, Data, Datum, Edge, Function, Linkage, Module, Op, Terminator, Value, Width};

use crate::cursor::{Build, Cursor};

/// Ends the cursor's block with the load, if the entries allow it.
pub fn replace_table(cursor: &mut Cursor, module: &mut Module, index: Value, entries: &[&Edge]) -> Option<()> {
    let mut ending = outcome(cursor.func, entries[0]);
    let common: Vec<Value> = ending.uses().collect();
    let (mut place, mut constants) = (None, Vec::new());
    for entry in entries {
        let other = outcome(cursor.func, entry);
        if other.edges().first().map(|edge| edge.block) != ending.edges().first().map(|edge| edge.block) {
            return None;
        }
        for (at, _) in other.uses().zip(&common).enumerate().filter(|(_, (value, first))| value != *first) {
            if *place.get_or_insert(at) != at {
                return None;
            }
        }
        constants.push(other.uses().nth(place.unwrap_or(0)).filter(|_| place.is_some()));
    }
    let place = place?;
    let constants: Vec<Value> = constants.into_iter().map(|value| value.unwrap_or(common[place])).collect();
    let (data, width) = contents(cursor.func, module, &constants)?;
    let symbol = module.declare_unique("cases.0", Linkage::Internal);
    module.data[symbol] = Some(data);
    let (base, offset) =
        (cursor.func.symbol_address(symbol, 0), cursor.binary(Shl, index, width.bytes().ilog2() as i32));
    let address = cursor.binary(Add, offset, base);
    *ending.uses_mut().nth(place)? = cursor.load(address, Access::plain(width, 0));
    cursor.finish(ending);
    Some(())
}

/// What taking an edge comes to: a jump, or a return if the target does nothing else.
fn outcome(func: &Function, edge: &Edge) -> Terminator {
    match &func[edge.block] {
        data if data.params.is_empty() && data.insts.is_empty() && matches!(data.terminator, Terminator::Return(_)) => {
            data.terminator.clone()
        }
        _ => Terminator::Jump(edge.clone()),
    }
}

fn contents(func: &Function, module: &Module, constants: &[Value]) -> Option<(Data, Width)> {
    let is_byte = |&value: &Value| func.as_int(value).is_some_and(|number| i8::try_from(number).is_ok());
    let width = if constants.iter().all(is_byte) { Width::I8 } else { Width::of(func[constants[0]].ty) };
    let size = width.bytes();
    let datum = |&value: &Value| match func[value].op {
        Op::SymbolAddress(symbol, offset) => Some(Datum::Address(symbol, offset)),
        Op::Const(bits) => {
            let mut bytes = vec![0; size as usize];
            module.endian.write(bits, &mut bytes);
            Some(Datum::Bytes(bytes))
        }
        _ => None,
    };
    let contents = (0..)
        .step_by(size as usize)
        .zip(constants)
        .map(|(at, value)| Some((at, datum(value)?)))
        .collect::<Option<_>>()?;
    Some((Data { size: size * constants.len() as u32, align: size, constant: true, contents }, width))
}
