//! Random integer expressions, under random guards, must compute the same before and after the whole pipeline.

use nova_ir::BinaryOp::{self, *};
use nova_ir::{Condition, Endian, Linkage, Op, Signature, Terminator, Type, UnaryOp, Value, Values, eval, text};

use super::*;
use crate::cursor::{Build, Cursor};

struct Random(u64);

impl Random {
    fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        self.0 >> 32
    }

    fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.next() as usize % items.len()]
    }

    /// Mostly the numbers at which rules change.
    fn number(&mut self) -> u64 {
        let power = 1u64 << self.pick(&[0, 1, 2, 3, 4, 5, 7, 8, 15, 16, 24, 30, 31, 32, 33, 63]);
        let any = self.next() << 32 | self.next();
        self.pick(&[0, 1, u64::MAX, power, power - 1, power + 1, power.wrapping_neg(), any % 40, any % 1000, any])
    }
}

struct Generator<'a> {
    cursor: Cursor<'a>,
    random: &'a mut Random,
    values: Vec<Value>,
}

impl Generator<'_> {
    /// Recent values are preferred, so that expressions nest.
    fn variable(&mut self, ty: Type) -> Value {
        let recent = self.values.iter().rev().filter(|&&value| self.cursor.func[value].ty == ty).take(4);
        self.random.pick(&recent.copied().collect::<Vec<_>>())
    }

    fn operand(&mut self, ty: Type) -> Value {
        if self.random.next() % 5 < 2 { self.cursor.func.constant(ty, self.random.number()) } else { self.variable(ty) }
    }

    fn binary(&mut self, op: BinaryOp, ty: Type) -> Value {
        let left = if self.random.next().is_multiple_of(6) && !op.is_division() {
            self.operand(ty)
        } else {
            self.variable(ty)
        };
        let right = match op {
            // Other wide divisions would call the library.
            _ if op.is_division() && ty == Type::I64 => self.cursor.func.constant(ty, 1 << (self.random.next() % 63)),
            _ if op.is_division() => self.cursor.func.int((self.random.number() as i32).wrapping_abs().max(1)),
            _ => self.operand(if op.is_shift() { Type::I32 } else { ty }),
        };
        self.cursor.binary(op, left, right)
    }

    fn comparison(&mut self, ty: Type) -> Value {
        let (left, right) = (self.variable(ty), self.operand(ty));
        self.cursor.compare(self.random.pick(&Condition::ALL[..10]), left, right)
    }

    fn step(&mut self) {
        const ANY_WIDTH: [BinaryOp; 12] = [Add, Add, Sub, Mul, And, And, Or, Xor, Shl, Shl, ShrSigned, ShrUnsigned];
        let ty = self.random.pick(&[Type::I32, Type::I32, Type::I32, Type::I64]);
        let (word, wide) = (self.variable(Type::I32), self.variable(Type::I64));
        let [common, rare, division] = [
            &ANY_WIDTH[..],
            &[MulHighSigned, MulHighUnsigned, RotateRight],
            &[DivSigned, DivUnsigned, RemSigned, RemUnsigned],
        ]
        .map(|ops| self.random.pick(ops));
        let value = match self.random.next() % 20 {
            0 => self.binary(rare, Type::I32),
            1 | 2 => self.binary(division, ty),
            3..=5 => self.comparison(ty),
            6 | 7 => {
                let (then, otherwise) = (self.operand(ty), self.operand(ty));
                self.cursor.select(word, then, otherwise)
            }
            8 => self.cursor.unary(
                self.random.pick(&[UnaryOp::Sext8, UnaryOp::Sext16, UnaryOp::Clz, UnaryOp::ByteSwap]),
                Type::I32,
                word,
            ),
            9 => {
                self.cursor.unary(self.random.pick(&[UnaryOp::ExtendSigned, UnaryOp::ExtendUnsigned]), Type::I64, word)
            }
            10 => self.cursor.unary(UnaryOp::Truncate, Type::I32, wide),
            11 => return self.guard(),
            _ => self.binary(common, ty),
        };
        self.values.push(value);
    }

    fn guard(&mut self) {
        let (condition, [leave, stay]) = (self.comparison(Type::I32), [(); 2].map(|()| self.cursor.func.add_block()));
        self.cursor.branch(condition, self.random.pick(&[[leave, stay], [stay, leave]]).map(Into::into), None);
        self.cursor.block = leave;
        self.finish();
        self.cursor.block = stay;
    }

    fn finish(&mut self) {
        let results: Values = [(); 2].map(|()| self.variable(Type::I32))[..].into();
        self.cursor.finish(Terminator::Return(results));
    }
}

fn generate(random: &mut Random) -> Function {
    let mut func = Function::new(Signature::new(&[Type::I32; 3], &[Type::I32; 2]));
    let (entry, mut values) = (func.entry(), func[func.entry()].params.to_vec());
    let mut cursor = Cursor::at_end(&mut func, entry);
    let wide = cursor.unary(UnaryOp::ExtendSigned, Type::I64, values[0]);
    values.push(wide);
    let mut generator = Generator { cursor, random, values };
    (0..16).for_each(|_| generator.step());
    generator.finish();
    func
}

fn evaluate(func: &Function, args: &[u64]) -> Vec<u64> {
    let mut bits: Vec<u64> = func.values.keys().map(|value| func.as_const(value).unwrap_or(0)).collect();
    let (mut block, mut args) = (func.entry(), args.to_vec());
    loop {
        func[block].params.iter().zip(&args).for_each(|(param, &arg)| bits[param.as_u32() as usize] = arg);
        for &inst in &func[block].insts {
            let (of, ty) = (|value: Value| bits[value.as_u32() as usize], func[inst].ty);
            bits[inst.as_u32() as usize] = match func[inst].op {
                Op::Unary(op, value) => eval::unary(op, func[value].ty, ty, of(value)).unwrap(),
                Op::Binary(op, [left, right], _) => eval::binary(op, ty, of(left), of(right)).unwrap(),
                Op::Compare(test, [left, right]) => eval::compare(test, func[left].ty, of(left), of(right)).into(),
                Op::Select([condition, then, otherwise]) => of(if of(condition) != 0 { then } else { otherwise }),
                op => panic!("{op:?} is not arithmetic"),
            };
        }
        let all = |values: &[Value]| values.iter().map(|value| bits[value.as_u32() as usize]).collect::<Vec<_>>();
        let terminator = &func[block].terminator;
        let Some(edge) = terminator.edges().get(usize::from(all(terminator.operands()) == [0])) else {
            return all(terminator.operands());
        };
        (block, args) = (edge.block, all(&edge.args));
    }
}

#[test]
fn the_pipeline_keeps_what_expressions_compute() {
    let mut random = Random(1);
    for round in 0..10_000 {
        let original = generate(&mut random);
        let mut module = Module::new("mips-linux-gnu", random.pick(&[Endian::Little, Endian::Big]));
        let symbol = module.declare("f", Linkage::Public);
        module.functions[symbol] = Some(Box::new(original.clone()));
        let (level, release2) = (random.pick(&[O0, O2, O2, O2]), round % 2 == 0);
        let options = Options { level, roots: vec![symbol], int_registers: 24, float_registers: 16, release2 };
        optimize(&mut module, &options, &());
        legalize(&mut module, &[symbol], &options, &());
        let result = module.function(symbol).unwrap();
        assert!(result.values.values().all(|value| value.ty != Type::I64));
        for _ in 0..40 {
            let args = [(); 3].map(|()| Type::I32.truncate(random.number()));
            let [before, after] = [&original, result].map(|func| text::display_function(&module, symbol, func));
            assert_eq!(evaluate(&original, &args), evaluate(result, &args), "on {args:?}\n{before}{after}");
        }
    }
}
