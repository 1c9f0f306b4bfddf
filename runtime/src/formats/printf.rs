//! Turns one `printf` into calls of the pieces that `lib/output.h` describes.

use nova_ir::{BinaryOp, CallId, Data, Datum, Function, Linkage, Module, Op, Overflow, Symbol, Type, UnaryOp, Value};
use rustc_hash::FxHashMap;

use super::parse::{Conversion, Size, printf_format};
use super::{constant_string, library_callee};
use crate::calls::Builder;
use crate::is_for_spim;

const STANDARD_OUTPUT: i32 = 1;

/// A call whose arguments fit its constant format.
pub struct Print {
    destination: Destination,
    pieces: Vec<Piece>,
    /// The text after the last conversion.
    tail: Vec<u8>,
    result_is_used: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Destination {
    StandardOutput,
    Stream(Value),
    String { start: Value, size: Operand },
}

#[derive(Clone, Copy, PartialEq)]
enum Operand {
    Value(Value),
    Int(i32),
}

struct Piece {
    before: Vec<u8>,
    function: &'static str,
    value: Operand,
    narrowing: Option<Narrowing>,
    /// Only the `format_` functions take one.
    style: Option<i32>,
    /// The width and the precision, if the conversion has either.
    size: Option<[Operand; 2]>,
}

/// What `h` and `hh` do to an argument.
#[derive(Clone, Copy)]
enum Narrowing {
    Signed(UnaryOp),
    Mask(i32),
}

impl Print {
    pub fn recognise(module: &Module, func: &Function, call: CallId, result_is_used: bool) -> Option<Print> {
        let name = module.name_of(library_callee(module, func, call)?);
        let mut args = Arguments { func, rest: func.calls[call].args() };
        let destination = match name {
            "printf" | "puts" => Destination::StandardOutput,
            "fprintf" => Destination::Stream(args.next(Type::I32)?),
            "sprintf" => Destination::String { start: args.next(Type::I32)?, size: Operand::Int(-1) },
            "snprintf" => {
                Destination::String { start: args.next(Type::I32)?, size: Operand::Value(args.next(Type::I32)?) }
            }
            _ => return None,
        };
        // A declaration written by hand can give the call any type.
        if result_is_used && func.calls[call].signature.results[..] != [Type::I32] {
            return None;
        }
        let format = constant_string(module, func, args.next(Type::I32)?)?;
        if name == "puts" {
            return Some(Print {
                destination,
                pieces: Vec::new(),
                tail: [&format[..], b"\n"].concat(),
                result_is_used,
            });
        }
        let (conversions, tail) = printf_format(&format)?;
        let pieces = conversions.iter().map(|conversion| Piece::new(conversion, &mut args)).collect::<Option<_>>()?;
        Some(Print { destination, pieces, tail: tail.to_vec(), result_is_used })
    }

    /// Gives the value of the call.
    pub fn lower(&self, builder: &mut Builder, strings: &mut Strings) -> Value {
        if is_for_spim(builder.module) && self.suits_console() {
            self.lower_to_console(builder, strings);
            return builder.func.int(0);
        }
        match self.destination {
            Destination::StandardOutput if self.pieces.is_empty() => {
                let (descriptor, length) =
                    (builder.func.int(STANDARD_OUTPUT), builder.func.int(self.tail.len() as i32));
                let text = strings.address(builder, &self.tail);
                return builder.call("write_bytes", &[descriptor, text, length]);
            }
            Destination::StandardOutput => {}
            Destination::Stream(stream) => builder.call_void("print_to_stream", &[stream]),
            Destination::String { start, size } => {
                let size = size.value(builder.func);
                builder.call_void("print_to_string", &[start, size]);
            }
        }
        let Some((last, others)) = self.pieces.split_last() else {
            let text = strings.address(builder, &self.tail);
            return builder.call("print_text", &[text]);
        };
        for piece in others {
            let text = strings.address(builder, &piece.before);
            piece.lower(builder, text);
        }
        let text = strings.address(builder, &[&last.before[..], b"%", &self.tail].concat());
        last.lower(builder, text)
    }

    /// Whether the simulators' own calls can print it all. They count nothing, and agree only on ASCII and `%d`.
    fn suits_console(&self) -> bool {
        let is_plain = |piece: &Piece| piece.function == "print_int" && piece.before.is_ascii();
        let is_wanted = self.destination == Destination::StandardOutput && !self.result_is_used;
        is_wanted && self.tail.is_ascii() && self.pieces.iter().all(is_plain)
    }

    fn lower_to_console(&self, builder: &mut Builder, strings: &mut Strings) {
        let mut print_text = |builder: &mut Builder, text: &[u8]| {
            if !text.is_empty() {
                let text = strings.address(builder, text);
                builder.call_void("console_text", &[text]);
            }
        };
        for piece in &self.pieces {
            print_text(builder, &piece.before);
            let value = piece.argument(builder);
            builder.call_void("console_int", &[value]);
        }
        print_text(builder, &self.tail);
    }
}

impl Piece {
    fn new(conversion: &Conversion, args: &mut Arguments) -> Option<Piece> {
        let &Conversion { before, flags, width, precision, length, letter } = conversion;
        let letter = if letter == b'i' { b'd' } else { letter };
        let mut operand = |size, absent| match size {
            None => Some(Operand::Int(absent)),
            Some(Size::Given(size)) => Some(Operand::Int(size)),
            Some(Size::Argument) => args.next(Type::I32).map(Operand::Value),
        };
        let size = Some([operand(width, 0)?, operand(precision, -1)?]).filter(|_| width.or(precision).is_some());
        let is_plain = flags == 0 && size.is_none();
        let (styled, ty) = match (letter, length) {
            (b'%', b"") if is_plain => ("format_char", Type::Void),
            (b'd' | b'u' | b'o' | b'x' | b'X', b"" | b"h" | b"hh" | b"l" | b"z" | b"t") => {
                ("format_integer", Type::I32)
            }
            (b'd' | b'u' | b'o' | b'x' | b'X', b"ll" | b"j") => ("format_long", Type::I64),
            (b'f' | b'F', b"" | b"l" | b"L") => ("format_fixed", Type::F64),
            (b'e' | b'E' | b'g' | b'G', b"" | b"l" | b"L") => ("format_scientific", Type::F64),
            (b'a' | b'A', b"" | b"l" | b"L") => ("format_hex_float", Type::F64),
            (b'c', b"") => ("format_char", Type::I32),
            (b's', b"") => ("format_string", Type::I32),
            (b'p', b"") => ("format_pointer", Type::I32),
            _ => return None,
        };
        let plain = match letter {
            _ if !is_plain || ty == Type::I64 => None,
            b'd' => Some("print_int"),
            b'u' => Some("print_unsigned"),
            b'x' => Some("print_hex"),
            b'c' | b'%' => Some("print_char"),
            b's' => Some("print_string"),
            _ => None,
        };
        Some(Piece {
            before: before.to_vec(),
            function: plain.unwrap_or(styled),
            value: if letter == b'%' { Operand::Int(letter.into()) } else { Operand::Value(args.next(ty)?) },
            narrowing: Narrowing::of(length, letter),
            style: plain.is_none().then_some(flags | i32::from(letter)),
            size,
        })
    }

    fn argument(&self, builder: &mut Builder) -> Value {
        let value = self.value.value(builder.func);
        let op = match self.narrowing {
            None => return value,
            Some(Narrowing::Signed(extension)) => Op::Unary(extension, value),
            Some(Narrowing::Mask(mask)) => Op::Binary(BinaryOp::And, [value, builder.func.int(mask)], Overflow::Wraps),
        };
        builder.add(op, Type::I32)
    }

    fn lower(&self, builder: &mut Builder, text: Value) -> Value {
        if let Some(size) = self.size {
            let size = size.map(|operand| operand.value(builder.func));
            builder.call_void("print_size", &size);
        }
        let mut args = vec![text, self.argument(builder)];
        args.extend(self.style.map(|style| builder.func.int(style)));
        builder.call(self.function, &args)
    }
}

impl Narrowing {
    fn of(length: &[u8], letter: u8) -> Option<Narrowing> {
        Some(match (length, letter) {
            (b"hh", b'd') => Narrowing::Signed(UnaryOp::Sext8),
            (b"h", b'd') => Narrowing::Signed(UnaryOp::Sext16),
            (b"hh", _) => Narrowing::Mask(0xff),
            (b"h", _) => Narrowing::Mask(0xffff),
            _ => return None,
        })
    }
}

impl Operand {
    fn value(self, func: &mut Function) -> Value {
        match self {
            Operand::Value(value) => value,
            Operand::Int(number) => func.int(number),
        }
    }
}

struct Arguments<'a> {
    func: &'a Function,
    rest: &'a [Value],
}

impl Arguments<'_> {
    fn next(&mut self, ty: Type) -> Option<Value> {
        self.rest.split_off_first().copied().filter(|&arg| self.func[arg].ty == ty)
    }
}

/// The texts made so far, so that equal ones share an object.
#[derive(Default)]
pub struct Strings(FxHashMap<Vec<u8>, Symbol>);

impl Strings {
    fn address(&mut self, builder: &mut Builder, text: &[u8]) -> Value {
        let symbol = *self.0.entry(text.to_vec()).or_insert_with(|| {
            let symbol =
                builder.module.declare_unique(&format!("text.{}", builder.module.symbols().len()), Linkage::Internal);
            let contents = vec![(0, Datum::Bytes([text, b"\0"].concat()))];
            builder.module.data[symbol] =
                Some(Data { size: text.len() as u32 + 1, align: 1, constant: true, contents });
            symbol
        });
        builder.func.symbol_address(symbol, 0)
    }
}
