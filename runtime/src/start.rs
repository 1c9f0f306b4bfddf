//! Writes the function that the entry stub calls. It does only what this program needs.
//!
//! Needs: everything that the program reaches is linked, since that shows what it needs.

use nova_ir::{BinaryOp, Function, Linkage, Module, Op, Overflow, Pos, Signature, Symbol, Type, Value};
use nova_mips::code::START;

use crate::calls::Builder;
use crate::is_for_spim;

/// It takes `argc`, `argv` and, on `spim`, the return address that the simulator started with. It never returns.
pub fn define(module: &mut Module, main: Symbol, signature: Signature) -> Symbol {
    let spim = is_for_spim(module);
    let is_linked = |name| module.find_in_library(name).is_some_and(|symbol| module.is_defined(symbol));
    let takes_arguments = !signature.params.is_empty();
    let notes_simulator = spim && (takes_arguments || is_linked("in_mars"));
    let exit = if is_linked("atexit") { "exit" } else { "_Exit" };

    let mut func = Function::new(Signature::new(&[Type::I32; 3][..2 + usize::from(spim)], &[]));
    let entry = func.entry();
    let (mut params, mut insts) = (func[entry].params.clone(), Vec::new());
    let mut builder = Builder { module, func: &mut func, insts: &mut insts, pos: Pos::default() };
    if notes_simulator {
        builder.call_void("note_simulator", &[params[2]]);
    }
    if spim && takes_arguments {
        params[1] = builder.call("argument_vector", &params[..2]);
        params[0] = builder.call("argument_count", &params[..1]);
    }
    let status = call_main(&mut builder, main, signature, params[0], params[1]);
    builder.call_void(exit, &[status]);
    func[entry].insts = insts;

    let start = module.declare(START, Linkage::Library);
    module.functions[start] = Some(Box::new(func));
    start
}

/// Gives the exit status, which is 0 for a `void main`.
fn call_main(builder: &mut Builder, main: Symbol, signature: Signature, argc: Value, argv: Value) -> Value {
    let mut args = Vec::new();
    for (index, param) in signature.params.iter().enumerate() {
        args.push(match (index, param.ty()) {
            (0, Type::I32) => argc,
            (1, Type::I32) => argv,
            // The null pointer that ends `argv` serves as an empty environment.
            (2, Type::I32) => {
                let two = builder.func.int(2);
                let offset = builder.add(Op::Binary(BinaryOp::Shl, [argc, two], Overflow::Wraps), Type::I32);
                builder.add(Op::Binary(BinaryOp::Add, [argv, offset], Overflow::Wraps), Type::I32)
            }
            (_, ty) => builder.func.constant(ty, 0),
        });
    }
    let callee = builder.func.symbol_address(main, 0);
    let (op, ty) = builder.func.call(callee, &args, signature);
    let result = builder.add(op, ty);
    if ty == Type::I32 { result } else { builder.func.int(0) }
}
