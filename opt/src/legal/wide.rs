//! Splits every `I64` into a pair of `I32`.
//!
//! Needs: no `Switch`.
//! Parameters and results become two each, in memory order. Division and conversions to and from floats call the
//! library, unless the operands are only extensions of words.

use cranelift_entity::SecondaryMap;
use nova_ir::BinaryOp::{DivSigned, DivUnsigned, JoinWords, Mul, RemSigned, ShrSigned, Sub};
use nova_ir::graph::reverse_postorder;
use nova_ir::{Access, BinaryOp, CallId, Function, Module, Op, Param, Signature, Terminator, Type, UnaryOp};
use nova_ir::{Value, Values, Width};
use rustc_hash::FxHashMap;

use super::wide_arithmetic::{self as arithmetic, Pair};
use crate::cursor::{Build, Cursor};
use crate::pass::{Change, EditingContext};

pub fn run(func: &mut Function, context: &mut EditingContext) -> Change {
    let returns_wide = |signature: &Signature| signature.results.contains(&Type::I64);
    if !returns_wide(&func.signature) && func.values.values().all(|value| value.ty != Type::I64) {
        return Change::Nothing;
    }
    let mut splitter = Splitter {
        module: context.module,
        pairs: SecondaryMap::new(),
        wide_calls: FxHashMap::default(),
        quotients: FxHashMap::default(),
    };
    let order = reverse_postorder(func);
    func.signature = split_signature(&func.signature);
    for &block in &order {
        let params = std::mem::take(&mut func[block].params);
        for &param in params.iter() {
            if func[param].ty == Type::I64 {
                let pair = [(); 2].map(|()| func.create(Op::Param, Type::I32, func[param].pos));
                splitter.define(func, param, pair);
            }
        }
        func[block].params = splitter.flatten(func, &params);
    }
    for &block in &order {
        let divisions = func[block].insts.iter().filter_map(|&inst| wide_division(func, inst));
        splitter.quotients = divisions.map(|division| (division, None)).collect();
        Cursor::rewrite(func, block, |cursor, inst| splitter.instruction(cursor, inst));
        let mut terminator = std::mem::take(&mut func[block].terminator);
        if let Terminator::Return(values) = &mut terminator {
            *values = splitter.flatten(func, values);
        }
        for edge in terminator.edges_mut() {
            edge.args = splitter.flatten(func, &edge.args);
        }
        func[block].terminator = terminator;
    }
    func.compact();
    Change::Graph
}

fn wide_division(func: &Function, inst: Value) -> Option<Division> {
    let Op::Binary(op @ (DivSigned | DivUnsigned), operands, _) = func[inst].op else { return None };
    (func[inst].ty == Type::I64).then_some((op, operands))
}

fn split_signature(signature: &Signature) -> Signature {
    let mut split = Signature { variadic: signature.variadic, ..Signature::default() };
    for &param in &signature.params {
        match param {
            Param::Scalar(Type::I64) => split.params.extend([Param::FirstHalf, Param::Scalar(Type::I32)]),
            _ => split.params.push(param),
        }
    }
    for &result in &signature.results {
        match result {
            Type::I64 => split.results.extend([Type::I32; 2]),
            _ => split.results.push(result),
        }
    }
    split
}

type Division = (BinaryOp, [Value; 2]);

struct Splitter<'a> {
    module: &'a mut Module,
    pairs: SecondaryMap<Value, Option<Pair>>,
    /// For each call with a wide result, the call that replaces it and the index of that result.
    wide_calls: FxHashMap<Value, (Value, u8)>,
    /// The wide quotients that the current block needs, and those of them that have been computed.
    quotients: FxHashMap<Division, Option<Pair>>,
}

impl Splitter<'_> {
    fn define(&mut self, func: &mut Function, value: Value, pair: Pair) {
        for half in pair {
            if func[half].name.is_none() && !func[half].op.is_constant() {
                func[half].name = func[value].name;
            }
        }
        self.pairs[value] = Some(pair);
    }

    fn pair(&self, func: &mut Function, value: Value) -> Pair {
        match func.as_const(value) {
            Some(bits) => arithmetic::constant(func, bits),
            None => self.pairs[value].expect("a definition comes before its uses"),
        }
    }

    fn flatten(&self, func: &mut Function, values: &[Value]) -> Values {
        let mut flat = Values::new();
        for &value in values {
            match func[value].ty {
                Type::I64 => flat.extend(self.module.endian.in_memory_order(self.pair(func, value))),
                _ => flat.push(value),
            }
        }
        flat
    }

    fn instruction(&mut self, cursor: &mut Cursor, inst: Value) {
        let (op, ty) = (cursor.func[inst].op, cursor.func[inst].ty);
        if let Op::Call(call) = op {
            return self.call(cursor, inst, call);
        }
        if let Op::CallResult(call, index) = op {
            return self.later_result(cursor, inst, call, index);
        }
        if ty == Type::I64 {
            let pair = self.wide_result(cursor, op);
            return self.define(cursor.func, inst, pair);
        }
        let is_wide = |value: Value| cursor.func[value].ty == Type::I64;
        let result = match op {
            Op::Unary(op, value) if is_wide(value) => self.narrow(cursor, op, value, ty),
            Op::Compare(condition, operands) if is_wide(operands[0]) => {
                let [left, right] = operands.map(|value| self.pair(cursor.func, value));
                arithmetic::compare(cursor, condition, left, right)
            }
            Op::Store([address, value], access) if is_wide(value) => {
                let halves = self.module.endian.in_memory_order(self.pair(cursor.func, value));
                return halves.into_iter().zip(words(access)).for_each(|(half, at)| cursor.store(address, half, at));
            }
            _ => return cursor.keep(inst),
        };
        cursor.func.replace(inst, result);
    }

    fn call(&mut self, cursor: &mut Cursor, inst: Value, id: CallId) {
        let call = cursor.func.calls[id].clone();
        let operands = self.flatten(cursor.func, &call.operands);
        cursor.func.calls[id] = nova_ir::Call { signature: split_signature(&call.signature), operands };
        let mut split = inst;
        if cursor.func[inst].ty == Type::I64 {
            split = cursor.emit(Op::Call(id), Type::I32);
            let pair = self.result_pair(cursor, split);
            self.define(cursor.func, inst, pair);
        } else {
            cursor.keep(inst);
        }
        if let Some(index) = call.signature.results.iter().position(|&ty| ty == Type::I64) {
            self.wide_calls.insert(inst, (split, index as u8));
        }
    }

    /// The halves of a wide result push those behind it back by one place. A call has at most one such result.
    fn later_result(&mut self, cursor: &mut Cursor, inst: Value, call: Value, index: u8) {
        let (call, wide_at) = self.wide_calls.get(&call).copied().unwrap_or((call, index));
        if cursor.func[inst].ty == Type::I64 {
            let halves = [index, index + 1].map(|index| cursor.emit(Op::CallResult(call, index), Type::I32));
            self.define(cursor.func, inst, self.module.endian.in_memory_order(halves));
        } else {
            cursor.func[inst].op = Op::CallResult(call, index + u8::from(wide_at < index));
            cursor.keep(inst);
        }
    }

    fn result_pair(&self, cursor: &mut Cursor, call: Value) -> Pair {
        self.module.endian.in_memory_order([call, cursor.emit(Op::CallResult(call, 1), Type::I32)])
    }

    fn helper(&mut self, cursor: &mut Cursor, name: &str, args: &[Value], result: Type) -> Value {
        let types: Vec<Type> = args.iter().map(|&arg| cursor.func[arg].ty).collect();
        let args = self.flatten(cursor.func, args);
        cursor.call_library(self.module, name, &args, split_signature(&Signature::new(&types, &[result])))
    }

    fn wide_helper(&mut self, cursor: &mut Cursor, name: &str, args: &[Value]) -> Pair {
        let call = self.helper(cursor, name, args, Type::I64);
        self.result_pair(cursor, call)
    }

    fn wide_result(&mut self, cursor: &mut Cursor, op: Op) -> Pair {
        match op {
            Op::Unary(op, value) => self.widen(cursor, op, value),
            Op::Binary(op, operands, _) if op.is_division() => self.divide(cursor, op, operands),
            Op::Binary(op, [value, amount], _) if op.is_shift() => {
                let value = self.pair(cursor.func, value);
                arithmetic::shift(cursor, op, value, amount)
            }
            Op::Binary(op, operands, _) => {
                let [left, right] = operands.map(|value| self.pair(cursor.func, value));
                arithmetic::binary(cursor, op, left, right)
            }
            Op::Select([condition, then, otherwise]) => {
                let (then, otherwise) = (self.pair(cursor.func, then), self.pair(cursor.func, otherwise));
                [0, 1].map(|half| cursor.select(condition, then[half], otherwise[half]))
            }
            Op::Load(address, access) => {
                self.module.endian.in_memory_order(words(access).map(|access| cursor.load(address, access)))
            }
            _ => unreachable!("{op:?} has no wide form"),
        }
    }

    fn widen(&mut self, cursor: &mut Cursor, op: UnaryOp, mut value: Value) -> Pair {
        match op {
            UnaryOp::ExtendSigned => [value, cursor.binary(ShrSigned, value, 31)],
            UnaryOp::ExtendUnsigned => [value, cursor.func.int(0)],
            UnaryOp::Bitcast => [UnaryOp::LowWord, UnaryOp::HighWord].map(|op| cursor.unary(op, Type::I32, value)),
            _ => {
                if cursor.func[value].ty == Type::F32 {
                    value = cursor.unary(UnaryOp::FConvert, Type::F64, value);
                }
                let name = if op == UnaryOp::ToSigned { "__fixdfdi" } else { "__fixunsdfdi" };
                self.wide_helper(cursor, name, &[value])
            }
        }
    }

    fn narrow(&mut self, cursor: &mut Cursor, op: UnaryOp, value: Value, ty: Type) -> Value {
        let pair @ [low, high] = self.pair(cursor.func, value);
        let name = match (op, ty) {
            (UnaryOp::Truncate, _) => return low,
            (UnaryOp::Bitcast, _) => return cursor.emit(Op::binary(JoinWords, low, high), ty),
            _ if arithmetic::is_unsigned_word(cursor.func, pair) => {
                return cursor.unary(UnaryOp::FromUnsigned, ty, low);
            }
            (UnaryOp::FromSigned, _) if arithmetic::is_signed_word(cursor.func, pair) => {
                return cursor.unary(op, ty, low);
            }
            (UnaryOp::FromSigned, Type::F64) => "__floatdidf",
            (UnaryOp::FromSigned, _) => "__floatdisf",
            (_, Type::F64) => "__floatundidf",
            _ => "__floatundisf",
        };
        self.helper(cursor, name, &[value], ty)
    }

    fn divide(&mut self, cursor: &mut Cursor, op: BinaryOp, operands: [Value; 2]) -> Pair {
        let [left, right] = operands.map(|value| self.pair(cursor.func, value));
        if let Some(result) = arithmetic::divide_cheaply(cursor, op, left, right) {
            return result;
        }
        let (division, for_quotient, for_remainder) = match op {
            DivSigned | RemSigned => (DivSigned, "__divdi3", "__moddi3"),
            _ => (DivUnsigned, "__udivdi3", "__umoddi3"),
        };
        let Some(&computed) = self.quotients.get(&(division, operands)) else {
            return self.wide_helper(cursor, for_remainder, &operands);
        };
        let quotient = computed.unwrap_or_else(|| self.wide_helper(cursor, for_quotient, &operands));
        self.quotients.insert((division, operands), Some(quotient));
        if op == division {
            return quotient;
        }
        // A remainder follows from its quotient for less than another call.
        let product = arithmetic::binary(cursor, Mul, quotient, right);
        arithmetic::binary(cursor, Sub, left, product)
    }
}

/// The two words of a wide access, in memory order.
fn words(access: Access) -> [Access; 2] {
    [0, 4].map(|step| Access { width: Width::I32, offset: access.offset.wrapping_add(step), ..access })
}
