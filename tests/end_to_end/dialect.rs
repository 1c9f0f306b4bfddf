//! The `spim` target uses only forms that SPIM 8, SPIM 9 and MARS 4.5 all take, and take to mean the same.
//!
//! Only SPIM 8 is a Debian package, so this stands in for the others. It shares no table with the compiler.

use std::ops::RangeInclusive;

use libtest_mimic::{Failed, Trial};

use crate::support::{Case, finish, text};

/// Mnemonics, by their operands: `r` an integer register, `f` a float register, `d` an even one, `s` and `u` a signed
/// and an unsigned 16-bit number, `p` a number that is both, `h` a shift, `l` a label, `a` a label with an optional
/// offset, `m` a memory operand, `0` zero.
#[rustfmt::skip]
const INSTRUCTIONS: &[(&str, &str)] = &[
    ("",     "nop syscall"),
    ("rrr",  "addu subu and or xor nor slt sltu sllv srlv srav mul movn movz"),
    ("rrs",  "addiu slti sltiu"),
    ("rru",  "andi ori xori"),
    ("rrh",  "sll srl sra"),
    ("ru",   "lui"),
    ("rp",   "li"),
    ("ra",   "la"),
    ("rr",   "mult multu madd maddu msub msubu div divu clz clo move negu not teq tne"),
    ("r",    "mfhi mflo mthi mtlo jr jalr"),
    ("rr0",  "movt movf"),
    ("rm",   "lb lbu lh lhu lw sb sh sw lwl lwr swl swr"),
    ("fm",   "lwc1 swc1"),
    ("dm",   "ldc1 sdc1"),
    ("rf",   "mtc1 mfc1"),
    ("rrl",  "beq bne"),
    ("rl",   "bltz bgez blez bgtz beqz bnez"),
    ("l",    "j jal bc1t bc1f"),
    ("fff",  "add.s sub.s mul.s div.s"),
    ("ddd",  "add.d sub.d mul.d div.d"),
    ("ff",   "sqrt.s abs.s neg.s mov.s cvt.s.w trunc.w.s c.eq.s c.lt.s c.le.s"),
    ("dd",   "sqrt.d abs.d neg.d mov.d c.eq.d c.lt.d c.le.d"),
    ("df",   "cvt.d.w cvt.d.s"),
    ("fd",   "cvt.s.d trunc.w.d"),
    ("ffr",  "movn.s movz.s"),
    ("ddr",  "movn.d movz.d"),
    ("ff0",  "movt.s movf.s"),
    ("dd0",  "movt.d movf.d"),
];

const INTEGER_REGISTERS: &str =
    "zero v0 v1 a0 a1 a2 a3 t0 t1 t2 t3 t4 t5 t6 t7 t8 t9 s0 s1 s2 s3 s4 s5 s6 s7 gp sp fp ra";

/// Beside the mnemonics above, words that some simulator will not take as a label, in any letter case.
const RESERVED: &str = "add addi sub b bal abs neg rem remu seb seh ext ins rol ror seq sne sge sgt sle blt bgt ble bge \
                        ld sd ll sc break eret nan infinity __start __eoth";

pub fn trials() -> Vec<Trial> {
    let cases = ["tests/run", "tests/glibc", "bench"].into_iter().flat_map(Case::all_in);
    let levels = ["-O0", "-O2", "--delay-slots"];
    cases
        .flat_map(|case| levels.map(|flags| case.trial(&format!("dialect {flags}"), |case| is_safe(case, flags))))
        .collect()
}

fn is_safe(case: &Case, flags: &str) -> Result<(), Failed> {
    let output = finish(case.nova("build", flags).args(["-o", "-"]), 0)?;
    let (assembly, notes) = (text(&output.stdout), text(&output.stderr));
    if case.path.starts_with("tests/run") && flags == "-O2" && notes.contains("-stext") {
        return Err("the code does not fit SPIM's default size".into());
    }
    let mut in_text = true;
    for line in assembly.lines() {
        let statement = statement(line).ok_or(format!("an unsafe character or label: {line}"))?;
        in_text = (in_text || statement == ".text") && !statement.starts_with(".data");
        if !is_safe_statement(statement, in_text) {
            return Err(format!("not safe in every simulator: {line}").into());
        }
    }
    let mut code = assembly.lines().map(str::trim).skip_while(|line| !line.starts_with(".text"));
    let first = code.find(|line| !line.is_empty() && !line.starts_with(['#', '.']));
    if first.is_some_and(|line| line.starts_with("main:")) { Ok(()) } else { Err("`main` does not come first".into()) }
}

/// A line without its label and comment.
fn statement(line: &str) -> Option<&str> {
    line.bytes().all(|byte| byte == b'\t' || (b' '..=b'~').contains(&byte)).then_some(())?;
    let end = line.find(['#', '"']).filter(|&at| line[at..].starts_with('#')).unwrap_or(line.len());
    match line[..end].split_once(':').filter(|(label, _)| !label.contains('"')) {
        Some((label, rest)) => is_label(label.trim()).then_some(rest.trim()),
        None => Some(line[..end].trim()),
    }
}

fn is_safe_statement(statement: &str, in_text: bool) -> bool {
    let (word, rest) = statement.split_once([' ', '\t']).map_or((statement, ""), |(word, rest)| (word, rest.trim()));
    let operands: Vec<&str> = rest.split(", ").filter(|operand| !operand.is_empty()).collect();
    let all_in = |range: RangeInclusive<i64>| operands.iter().all(|operand| is_number(operand, range.clone()));
    match word {
        "" | ".text" => rest.is_empty(),
        ".data" => ["", "0x10000000"].contains(&rest),
        ".globl" => rest == "main",
        _ if in_text => {
            let shape = INSTRUCTIONS.iter().find(|(_, mnemonics)| is_among(word, mnemonics)).map(|(shape, _)| shape);
            shape.is_some_and(|shape| shape.len() == operands.len() && shape.chars().zip(operands).all(is_operand))
        }
        ".align" => all_in(1..=16),
        ".space" => all_in(1..=i32::MAX.into()),
        ".byte" => all_in(-128..=127),
        ".half" => all_in(-32768..=32767),
        ".word" => operands.iter().all(|it| is_label(it) || is_number(it, i32::MIN.into()..=u32::MAX.into())),
        ".ascii" | ".asciiz" => is_string(rest),
        _ => false,
    }
}

fn is_operand((kind, operand): (char, &str)) -> bool {
    let float = || operand.strip_prefix("$f")?.parse::<u8>().ok().filter(|&number| number < 32);
    match kind {
        'r' => operand.strip_prefix('$').is_some_and(|name| is_among(name, INTEGER_REGISTERS)),
        'f' => float().is_some(),
        'd' => float().is_some_and(|number| number % 2 == 0),
        's' => is_number(operand, -32768..=32767),
        'u' => is_number(operand, 0..=65535),
        'p' => is_number(operand, 0..=32767),
        'h' => is_number(operand, 0..=31),
        'l' => is_label(operand),
        'a' => {
            let (label, offset) = operand.split_once('+').unwrap_or((operand, "0"));
            // MARS reads `e+4` as an exponent.
            let is_exponent = operand.contains("e+") || operand.contains("E+");
            !is_exponent && is_label(label.trim_end()) && is_number(offset, i32::MIN.into()..=i32::MAX.into())
        }
        'm' => match operand.strip_suffix(')').and_then(|operand| operand.split_once('(')) {
            Some((offset, base)) => is_operand(('r', base)) && (is_operand(('s', offset)) || is_operand(('a', offset))),
            None => is_operand(('a', operand)),
        },
        _ => operand == "0",
    }
}

/// Decimal with no leading zero, which MARS takes for octal, or hexadecimal.
fn is_number(text: &str, range: RangeInclusive<i64>) -> bool {
    let number = match text.strip_prefix("0x") {
        Some(digits) => i64::from_str_radix(digits, 16).ok(),
        None => text.parse().ok().filter(|number: &i64| number.to_string() == text),
    };
    number.is_some_and(|number| range.contains(&number))
}

fn is_label(text: &str) -> bool {
    let taken = INSTRUCTIONS.iter().map(|&(_, mnemonics)| mnemonics).chain([RESERVED]);
    text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_' || c == '.')
        && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '.')
        && !taken.into_iter().any(|words| is_among(&text.to_lowercase(), words))
}

/// The only escapes that agree are `\n`, `\t` and `\"`.
fn is_string(text: &str) -> bool {
    let plain = ["\\n", "\\t", "\\\""].iter().fold(text.to_owned(), |text, escape| text.replace(escape, "?"));
    let parts = plain.strip_prefix('"').and_then(|rest| rest.split_once('"'));
    parts.is_some_and(|(body, after)| !body.contains('\\') && (after.is_empty() || after.trim().starts_with('#')))
}

fn is_among(word: &str, words: &str) -> bool {
    words.split_whitespace().any(|other| other == word)
}
