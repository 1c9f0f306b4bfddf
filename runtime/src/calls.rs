//! Writes calls of library functions.

use nova_ir::{Function, Linkage, Module, Op, Pos, Signature, Type, Value};

/// Adds instructions of one source position to the end of a list.
pub struct Builder<'a> {
    pub module: &'a mut Module,
    pub func: &'a mut Function,
    pub insts: &'a mut Vec<Value>,
    pub pos: Pos,
}

impl Builder<'_> {
    pub fn add(&mut self, op: Op, ty: Type) -> Value {
        let value = self.func.create(op, ty, self.pos);
        self.insts.push(value);
        value
    }

    /// Calls a library function that returns a word.
    pub fn call(&mut self, name: &str, args: &[Value]) -> Value {
        self.call_with_results(name, args, &[Type::I32])
    }

    pub fn call_void(&mut self, name: &str, args: &[Value]) {
        self.call_with_results(name, args, &[]);
    }

    fn call_with_results(&mut self, name: &str, args: &[Value], results: &[Type]) -> Value {
        let params: Vec<Type> = args.iter().map(|&arg| self.func[arg].ty).collect();
        let callee = self.func.symbol_address(self.module.declare(name, Linkage::Library), 0);
        let (op, ty) = self.func.call(callee, args, Signature::new(&params, results));
        self.add(op, ty)
    }
}
