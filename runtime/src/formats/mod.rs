//! Lowers calls of the `printf` and `scanf` families whose format is a constant, so that a program links only the
//! conversions that it uses. Any call that is at all unusual is left to the general functions.
//!
//! Needs: the library's symbols have `Linkage::Library`, and are not linked yet.

mod parse;
mod printf;

use cranelift_entity::EntitySet;
use nova_ir::{CallId, Function, Linkage, Module, Op, Symbol, Value};

use crate::calls::Builder;
use printf::{Print, Strings};

/// The longest format that is lowered. It bounds the work for each call.
const LONGEST_FORMAT: u32 = 4096;

pub fn lower(module: &mut Module) {
    let mut strings = Strings::default();
    for symbol in module.symbols().keys() {
        if let Some(mut func) = module.functions[symbol].take() {
            lower_function(module, &mut func, &mut strings);
            module.functions[symbol] = Some(func);
        }
    }
}

fn lower_function(module: &mut Module, func: &mut Function, strings: &mut Strings) {
    if !func.calls.keys().any(|call| library_callee(module, func, call).is_some()) {
        return;
    }
    let mut used = EntitySet::new();
    for value in func.blocks.keys().flat_map(|block| func.uses_in(block)) {
        used.insert(value);
    }
    for block in func.blocks.keys() {
        let mut insts = Vec::with_capacity(func[block].insts.len());
        for inst in std::mem::take(&mut func[block].insts) {
            let Op::Call(call) = func[inst].op else {
                insts.push(inst);
                continue;
            };
            if let Some(print) = Print::recognise(module, func, call, used.contains(inst)) {
                let mut builder = Builder { pos: func[inst].pos, module, func, insts: &mut insts };
                let result = print.lower(&mut builder, strings);
                func.replace(inst, result);
            } else {
                narrow_scanf(module, func, call);
                insts.push(inst);
            }
        }
        func[block].insts = insts;
    }
    func.resolve_aliases();
}

/// Redirects a `scanf` with no float conversion to a form that cannot parse one.
fn narrow_scanf(module: &mut Module, func: &mut Function, call: CallId) -> Option<()> {
    let (format, narrowed) = match module.name_of(library_callee(module, func, call)?) {
        "scanf" => (0, "scanf_no_floats"),
        "fscanf" => (1, "fscanf_no_floats"),
        "sscanf" => (1, "sscanf_no_floats"),
        _ => return None,
    };
    if !parse::scans_floats(&constant_string(module, func, *func.calls[call].args().get(format)?)?) {
        func.calls[call].operands[0] = func.symbol_address(module.declare(narrowed, Linkage::Library), 0);
    }
    Some(())
}

fn library_callee(module: &Module, func: &Function, call: CallId) -> Option<Symbol> {
    func.direct_callee(call).filter(|&callee| module.linkage(callee) == Linkage::Library)
}

/// The bytes before the NUL.
fn constant_string(module: &Module, func: &Function, address: Value) -> Option<Vec<u8>> {
    let Op::SymbolAddress(symbol, offset) = func[address].op else { return None };
    let data = module.data[symbol].as_ref().filter(|data| data.constant)?;
    let start = u32::try_from(offset).ok()?;
    let mut bytes = data.read(start, data.size.checked_sub(start)?.min(LONGEST_FORMAT))?;
    bytes.truncate(bytes.iter().position(|&byte| byte == 0)?);
    Some(bytes)
}
