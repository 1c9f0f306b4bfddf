//! Prints static data, byte for byte as [`DataLayout`](nova_mips::code::DataLayout) has it.

use std::collections::BTreeSet;

use nova_ir::{Data, Datum, Symbol};
use nova_mips::code::{Object, PlacedObject, SPIM_DATA_START};
use nova_mips::mir::Place;

use super::Printer;
use super::names::DATA_START;

/// The places inside objects that pointers are initialised to, which on `spim` need labels of their own.
type InnerLabels = BTreeSet<(Symbol, u32)>;

pub(super) fn float_value(place: Place) -> Option<String> {
    match place {
        Place::Single(bits) => Some(format!("{:?}", f32::from_bits(bits))),
        Place::Double([low, high]) => Some(format!("{:?}", f64::from_bits(u64::from(high) << 32 | u64::from(low)))),
        _ => None,
    }
}

impl Printer<'_> {
    pub(super) fn data(&mut self) {
        let (layout, is_linux) = (&self.program.data, self.program.target.is_linux());
        let Some(first) = layout.objects().first() else { return };
        if is_linux || self.program.is_library {
            self.line("\n\t.data");
        } else {
            // Where `$gp` reaches, and with twice the room that SPIM has from its usual start.
            self.line(&format!("\n\t.data {SPIM_DATA_START:#x}"));
        }
        if is_linux && layout.near_count > 0 {
            self.align(layout.objects()[..layout.near_count].iter().map(|placed| placed.align).max().unwrap_or(1));
            self.out.extend([DATA_START, ":\n"]);
        }
        self.space(first.offset);
        let inner = self.inner_labels();
        let mut is_in_bss = false;
        for (index, placed) in layout.objects().iter().enumerate() {
            let is_zeroed =
                |symbol| self.program.module.data[symbol].as_ref().is_none_or(|data| data.contents.is_empty());
            if is_linux
                && !is_in_bss
                && index >= layout.near_count
                && matches!(placed.object.place, Place::Symbol(symbol) if is_zeroed(symbol))
            {
                self.line("\t.bss");
                is_in_bss = true;
            }
            self.object(placed, &inner);
        }
    }

    fn inner_labels(&self) -> InnerLabels {
        let module = &self.program.module;
        let contents =
            module.defined_data().filter(|_| !self.program.target.is_linux()).flat_map(|(_, data)| &data.contents);
        let labels = contents.filter_map(|(_, datum)| match *datum {
            Datum::Address(symbol, offset) if offset != 0 && self.names.can_label(symbol, offset) => {
                Some((symbol, offset as u32))
            }
            _ => None,
        });
        labels.collect()
    }

    fn align(&mut self, bytes: u32) {
        if bytes > 1 {
            self.out.push_str("\t.align ");
            self.number(bytes.ilog2());
            self.out.push('\n');
        }
    }

    fn space(&mut self, bytes: u32) {
        if bytes > 0 {
            self.out.push_str("\t.space ");
            self.number(bytes);
            self.out.push('\n');
        }
    }

    fn object(&mut self, placed: &PlacedObject, inner: &InnerLabels) {
        let name = self.names.object(placed.object);
        if matches!(placed.object.place, Place::Symbol(symbol) if self.names.is_shared(symbol)) {
            self.out.extend(["\t.globl ", &name, "\n"]);
            if self.program.target.is_linux() {
                self.line(&format!("\t.type {name}, @object\n\t.size {name}, {}", placed.size));
            }
        }
        self.align(placed.align);
        self.out.extend([&name, ":\n"]);
        match placed.object.place {
            Place::Symbol(symbol) => match &self.program.module.data[symbol] {
                Some(data) => self.contents(symbol, data, inner),
                // A label needs something to stand at.
                None => self.space(1),
            },
            Place::Table(table) => {
                let routine = placed.object.routine.unwrap_or_default();
                let prefix = self.names.label_prefix(routine);
                self.list(".word", self.program.routines[routine].tables[table].iter(), |this, &label| {
                    this.label(routine, &prefix, label)
                });
            }
            Place::Single(bits) => self.list(".word", [bits as i32].into_iter(), Self::number),
            Place::Double(words) => {
                self.list(
                    ".word",
                    self.program.module.endian.in_memory_order(words).map(|word| word as i32).into_iter(),
                    Self::number,
                );
            }
            Place::GlobalPointer => {}
        }
    }

    fn list<T>(&mut self, directive: &str, items: impl Iterator<Item = T>, mut print: impl FnMut(&mut Self, T)) {
        const PER_LINE: usize = 8;
        for (index, item) in items.enumerate() {
            self.out.extend(if index % PER_LINE == 0 {
                [if index == 0 { "\t" } else { "\n\t" }, directive, " "]
            } else {
                [",", "", " "]
            });
            print(self, item);
        }
        self.out.push('\n');
    }

    /// Prints the stretches between one inner label or pointer and the next.
    fn contents(&mut self, symbol: Symbol, data: &Data, inner: &InnerLabels) {
        let labels = inner.range((symbol, 0)..=(symbol, u32::MAX)).map(|&(_, offset)| offset);
        let mut cuts: Vec<u32> = labels.chain([0, data.size]).collect();
        // Gaps are cut out at whole words, so that what lies between them can be printed as words.
        let (unit, mut end) = (data.align.min(4), 0);
        for (at, datum) in data.contents.iter().chain([&(data.size, Datum::Bytes(Vec::new()))]) {
            if matches!(datum, Datum::Address(..)) {
                cuts.extend([*at, at + 4]);
            }
            if at - end >= 32 || end == 0 {
                cuts.extend([end.next_multiple_of(unit).min(data.size), at - at % unit]);
            }
            end = at + datum.size();
        }
        cuts.sort_unstable();
        cuts.dedup();
        for (index, &start) in cuts.iter().enumerate() {
            if inner.contains(&(symbol, start)) {
                self.line(&format!("{}.at{start}:", self.names.symbol(symbol)));
            }
            let Some(&end) = cuts.get(index + 1) else { break };
            match data.contents_in(start, end).next() {
                None => self.space(end - start),
                Some(&(at, Datum::Address(target, offset))) if at == start => self.pointer(target, offset),
                Some((_, Datum::Address(..))) => {}
                Some(_) => self.bytes(
                    &data.read(start, end - start).unwrap_or_default(),
                    1 << (unit | start | end).trailing_zeros(),
                ),
            }
        }
        self.space(u32::from(data.size == 0));
    }

    fn pointer(&mut self, symbol: Symbol, offset: i32) {
        let object = Object::new(Place::Symbol(symbol), 0);
        self.out.push_str("\t.word ");
        if offset == 0 || self.program.target.is_linux() {
            self.address(object, offset);
        } else if self.names.can_label(symbol, offset) {
            self.out.push_str(&format!("{}.at{offset}", self.names.symbol(symbol)));
        } else {
            let start = SPIM_DATA_START + self.program.data.offset_of(object).expect("linking has checked the pointer");
            self.number(start.wrapping_add_signed(offset) as i32);
        }
        self.out.push('\n');
    }

    /// Numbers are signed, since MARS warns of the others.
    fn bytes(&mut self, bytes: &[u8], unit: usize) {
        let endian = self.program.module.endian;
        let numbers = bytes.chunks(unit).map(|chunk| endian.read(chunk));
        match unit {
            4 => self.list(".word", numbers.map(|number| number as i32), Self::number),
            2 => self.list(".half", numbers.map(|number| number as i16), Self::number),
            _ => self.text(bytes),
        }
    }

    /// Only `\n`, `\t` and `\"` are escapes that every assembler reads the same way. Other bytes are numbers.
    fn text(&mut self, mut bytes: &[u8]) {
        let is_text = |byte: &u8| matches!(byte, b' '..=b'~' | b'\n' | b'\t') && *byte != b'\\';
        let text_length = |bytes: &[u8]| bytes.iter().take(200).take_while(|byte| is_text(byte)).count();
        let starts_string = |bytes: &[u8]| {
            text_length(&bytes[..bytes.len().min(3)]) == 3
                || matches!(bytes, [first, 0] | [first, b' '..=b'~' | b'\n', 0] if is_text(first) && !bytes.contains(&b'\\'))
        };
        while !bytes.is_empty() {
            let length = (0..bytes.len()).find(|&at| starts_string(&bytes[at..])).unwrap_or(bytes.len());
            if length > 0 {
                self.list(".byte", bytes[..length].iter().map(|&byte| byte as i8), Self::number);
                bytes = &bytes[length..];
                continue;
            }
            let (text, rest) = bytes.split_at(text_length(bytes));
            let is_terminated = rest.first() == Some(&0);
            self.out.push_str(if is_terminated { "\t.asciiz \"" } else { "\t.ascii \"" });
            for &byte in text {
                match byte {
                    b'\n' | b'\t' | b'"' => self.out.extend(byte.escape_ascii().map(char::from)),
                    _ => self.out.push(byte.into()),
                }
            }
            self.line("\"");
            bytes = &rest[usize::from(is_terminated)..];
        }
    }
}
