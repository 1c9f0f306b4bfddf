//! The values of number, character and string tokens.

use std::iter::Peekable;
use std::str::Chars;

use crate::diagnostic::{Reported, Reports};
use crate::name::Name;
use crate::source::Span;
use crate::types::Integer;

pub enum Number {
    Integer { value: u64, ty: Integer, unsigned_suffix: bool },
    Float(f32),
    Double(f64),
    LongDouble(f64),
}

pub fn number(reports: &mut Reports, token: Name, span: Span) -> Result<Number, Reported> {
    let text = token.text();
    let (radix, digits) = match text.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &text[2..]),
        [b'0', b'b' | b'B', ..] => (2, &text[2..]),
        [b'0', ..] => (8, text),
        _ => (10, text),
    };
    let float_marks = if radix == 16 { ['.', 'p', 'P'] } else { ['.', 'e', 'E'] };
    let parsed = match digits.contains(float_marks) {
        true if radix != 2 => floating(digits, radix == 16).ok_or("is not a valid floating-point number"),
        _ => integer(digits, radix),
    };
    parsed.or_else(|problem| reports.fail(span, format_args!("`{text}` {problem}")))
}

fn integer(text: &str, radix: u32) -> Result<Number, &'static str> {
    let digits = text.trim_end_matches(['u', 'U', 'l', 'L']);
    let suffix = &text[digits.len()..];
    let without_u = suffix.strip_prefix(['u', 'U']).or_else(|| suffix.strip_suffix(['u', 'U']));
    let unsigned_suffix = without_u.is_some();
    let least = match without_u.unwrap_or(suffix) {
        "" => Integer::Int,
        "l" | "L" => Integer::Long,
        "ll" | "LL" => Integer::LongLong,
        _ => return Err("has a suffix that is not valid"),
    };
    let value = u64::from_str_radix(digits, radix).map_err(|error| match error.kind() {
        std::num::IntErrorKind::PosOverflow => "is too large for any integer type",
        _ if radix == 8 && digits.bytes().all(|b| b.is_ascii_digit()) => {
            "starts with 0, so it is octal and cannot hold 8 or 9"
        }
        _ => "is not a valid number",
    })?;
    let allowed = |ty: &Integer| if ty.is_signed() { !unsigned_suffix } else { unsigned_suffix || radix != 10 };
    let mut candidates = Integer::PROMOTED.into_iter().skip_while(|&ty| ty != least).filter(allowed);
    let ty = candidates.find(|ty| ty.holds(value.into())).unwrap_or(Integer::ULongLong);
    Ok(Number::Integer { value, ty, unsigned_suffix })
}

fn floating(text: &str, hexadecimal: bool) -> Option<Number> {
    let double =
        |text: &str| if hexadecimal { hex_float(text, f64::MANTISSA_DIGITS, f64::MIN_EXP) } else { text.parse().ok() };
    Some(if let Some(text) = text.strip_suffix(['f', 'F']) {
        Number::Float(if hexadecimal {
            hex_float(text, f32::MANTISSA_DIGITS, f32::MIN_EXP)? as f32
        } else {
            text.parse().ok()?
        })
    } else if let Some(text) = text.strip_suffix(['l', 'L']) {
        Number::LongDouble(double(text)?)
    } else {
        Number::Double(double(text)?)
    })
}

/// The value of `1.8p3`, rounded once, to even, for a format with this precision and least exponent.
fn hex_float(text: &str, precision: u32, least_exponent: i32) -> Option<f64> {
    let (digits, exponent) = text.split_once(['p', 'P'])?;
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let mut exponent = i64::from(exponent.parse::<i32>().ok()?) - 4 * fraction.len() as i64;
    let mut mantissa = None;
    for digit in whole.chars().chain(fraction.chars()) {
        let (digit, bits) = (u128::from(digit.to_digit(16)?), mantissa.get_or_insert(0u128));
        if *bits >> 100 == 0 {
            *bits = *bits << 4 | digit;
        } else {
            // Far below the rounding position, all that matters is whether anything is there.
            *bits |= u128::from(digit != 0);
            exponent += 4;
        }
    }
    let mantissa = mantissa?;
    let top = i64::from(128 - mantissa.leading_zeros()) + exponent;
    let unit = (top.max(least_exponent.into()) - i64::from(precision)).max(exponent);
    let dropped = (unit - exponent).min(120) as u32;
    let (kept, rest, half) = (mantissa >> dropped, mantissa & ((1 << dropped) - 1), 1 << dropped >> 1);
    let rounded = kept + u128::from(rest > half || rest == half && rest != 0 && kept & 1 == 1);
    // In two steps, since the scale itself may be out of range.
    let unit = unit.min(2000) as i32;
    Some(rounded as f64 * 2f64.powi(unit / 2) * 2f64.powi(unit - unit / 2))
}

pub fn character(reports: &mut Reports, token: Name, span: Span) -> Result<i32, Reported> {
    let mut bytes = Vec::new();
    unescape(reports, token, span, &mut bytes)?;
    match bytes[..] {
        [] => reports.fail_with_help(span, "this character constant is empty", "the null character is `'\\0'`"),
        [byte] => Ok((byte as i8).into()),
        _ => {
            let message = format_args!("this character constant holds {} bytes, not one", bytes.len());
            reports.warning(span, message).help("a string goes in double quotes");
            Ok(bytes.iter().fold(0, |value, &byte| value << 8 | i32::from(byte)))
        }
    }
}

/// Appends the bytes that a string or character token stands for.
pub fn unescape(reports: &mut Reports, token: Name, span: Span, bytes: &mut Vec<u8>) -> Result<(), Reported> {
    let quoted = token.text().trim_start_matches(|c: char| c.is_ascii_alphanumeric());
    let mut chars = quoted[1..quoted.len() - 1].chars().peekable();
    let push = |bytes: &mut Vec<u8>, c: char| bytes.extend(c.encode_utf8(&mut [0; 4]).bytes());
    while let Some(c) = chars.next() {
        if c != '\\' {
            push(bytes, c);
            continue;
        }
        let code = match chars.next_if(|c| !c.is_digit(8)) {
            None => digits(&mut chars, 8, 3).0,
            Some('x') => match digits(&mut chars, 16, usize::MAX) {
                (_, 0) => return reports.fail(span, "`\\x` must be followed by hexadecimal digits"),
                (code, _) => code,
            },
            Some(letter @ ('u' | 'U')) => {
                let wanted = if letter == 'u' { 4 } else { 8 };
                let (code, count) = digits(&mut chars, 16, wanted);
                let Some(c) = char::from_u32(code).filter(|_| count == wanted) else {
                    return reports.fail(
                        span,
                        format_args!("`\\{letter}` must be followed by the {wanted} hexadecimal digits of a character"),
                    );
                };
                push(bytes, c);
                continue;
            }
            Some('a') => 0x07,
            Some('b') => 0x08,
            Some('t') => 0x09,
            Some('n') => 0x0a,
            Some('v') => 0x0b,
            Some('f') => 0x0c,
            Some('r') => 0x0d,
            Some('e' | 'E') => 0x1b,
            Some(other) => {
                if !matches!(other, '\\' | '\'' | '"' | '?') {
                    let message = format_args!("`\\{other}` is not an escape sequence, so it means `{other}`");
                    reports.warning(span, message).help("a backslash is written `\\\\`");
                }
                push(bytes, other);
                continue;
            }
        };
        if code > 0xff {
            reports.warning(span, "an escape sequence here does not fit in a byte, so only its low bits are kept");
        }
        bytes.push(code as u8);
    }
    Ok(())
}

/// Reads up to `most` digits, and gives their value and their number.
fn digits(chars: &mut Peekable<Chars>, radix: u32, most: usize) -> (u32, usize) {
    let digits = std::iter::from_fn(|| chars.next_if(|c| c.is_digit(radix))?.to_digit(radix)).take(most);
    digits.fold((0, 0), |(value, count), digit| (value.wrapping_mul(radix) + digit, count + 1))
}
