//! Prints final code in the dialect of its target: GNU as, or the forms that SPIM and MARS both read the same way.
//!
//! The text is printable ASCII, one statement a line. Nothing from the source reaches it except as a comment or a
//! string that has been made safe.

mod code;
mod data;
mod names;

use names::Names;
pub(crate) use names::check_spellable;
use nova_mips::code::Program;

/// One self-contained assembly file.
pub fn assembly(program: &Program) -> String {
    let length: usize = program.routines.iter().map(|routine| routine.insts.len()).sum();
    let mut printer = Printer { program, names: Names::new(program), out: String::with_capacity(48 * length + 1024) };
    printer.header();
    (0..program.routines.len()).for_each(|routine| printer.routine(routine));
    printer.data();
    if program.target.is_linux() {
        printer.line("\t.section .note.GNU-stack, \"\", @progbits");
    }
    printer.out
}

/// Each routine's labels and instructions alone. A line starts with a tab if, and only if, it is the next instruction.
pub fn listings(program: &Program) -> impl Iterator<Item = Vec<String>> {
    let mut printer = Printer { program, names: Names::new(program), out: String::new() };
    (0..program.routines.len()).map(move |routine| {
        printer.out.clear();
        printer.routine(routine);
        let is_code = |line: &&str| !line.is_empty() && !line.starts_with("\t#") && !line.starts_with("\t.");
        printer.out.lines().filter(is_code).map(str::to_owned).collect()
    })
}

struct Printer<'a> {
    program: &'a Program,
    names: Names<'a>,
    out: String,
}

impl Printer<'_> {
    fn header(&mut self) {
        if self.program.target.is_linux() {
            self.line("\t.module arch=mips32r2\n\t.module fp=xx\n\t.module nooddspreg");
            if self.program.is_library {
                self.line("\t.abicalls\n\t.option pic0");
            }
            self.line("\t.set noreorder\n\t.set nomacro\n\t.set noat");
        } else if self.program.delay_slots {
            self.line("# The delay slots are filled: run with `spim -delayed_branches`, or with `db` in MARS.");
        }
        self.line("\t.text");
    }

    fn line(&mut self, text: &str) {
        self.out.push_str(text);
        self.out.push('\n');
    }

    fn number(&mut self, number: impl itoa::Integer) {
        self.out.push_str(itoa::Buffer::new().format(number));
    }

    /// Text for a comment, with `?` for whatever is not printable ASCII. SPIM hangs on some other bytes, even there.
    fn plain_text(&mut self, text: &str) {
        const LONGEST: usize = 110;
        let safe = |letter: char| {
            if letter == ' ' || letter.is_ascii_graphic() {
                letter
            } else if letter.is_whitespace() {
                ' '
            } else {
                '?'
            }
        };
        let text = text.trim_ascii().trim();
        let head = &text.as_bytes()[..text.len().min(LONGEST)];
        // Without an early exit, this looks at many bytes at a time.
        let is_plain = head.iter().fold(true, |is_plain, byte| is_plain & (b' '..=b'~').contains(byte));
        let (plain, rest) = text.split_at(if is_plain { head.len() } else { 0 });
        let mut letters = rest.chars();
        self.out.push_str(plain);
        self.out.extend(letters.by_ref().take(LONGEST - plain.len()).map(safe));
        // A backslash at the end would join the next line on, were the file run through the C preprocessor.
        if letters.next().is_some() || self.out.ends_with('\\') {
            self.out.push_str(" ...");
        }
    }
}
