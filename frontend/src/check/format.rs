//! Warns where a `printf` or `scanf` format does not match its arguments in a way that changes the result.
//! Signedness, and `int` against `long`, do not.

use super::Node;
use crate::diagnostic::Reports;
use crate::types::{Integer, Kind, Type};

/// What one conversion takes.
#[derive(Clone, Copy)]
enum Wanted {
    Value(Type<'static>),
    PointerTo(Type<'static>),
    AnyPointer,
}

struct Conversion<'f> {
    text: &'f str,
    wanted: Wanted,
}

/// Checks a call of `function` if that is one of the two families. `format` is its last named argument.
pub fn check(reports: &mut Reports, function: &str, format: Node, arguments: &[Node]) {
    let scans = match function {
        "printf" | "fprintf" | "sprintf" | "snprintf" => false,
        "scanf" | "fscanf" | "sscanf" => true,
        _ => return,
    };
    let Some(text) = format.as_string().map(String::from_utf8_lossy) else { return };
    let conversions = match conversions(text.split('\0').next().unwrap_or_default(), scans) {
        Ok(conversions) => conversions,
        Err(text) => {
            reports
                .warning(format.span, format_args!("`{text}` is not a conversion that `{function}` knows"))
                .help("a percent sign is written `%%`");
            return;
        }
    };
    for (conversion, argument) in conversions.iter().zip(arguments) {
        compare(reports, conversion, argument, scans);
    }
    if let Some(Conversion { text, .. }) = conversions.get(arguments.len()) {
        reports.warning(format.span, format_args!("`{text}` has no argument"));
    } else if let Some(extra) = arguments.get(conversions.len()) {
        reports.warning(extra.span, "the format has no conversion for this argument");
    }
}

fn compare(reports: &mut Reports, &Conversion { text, wanted }: &Conversion, argument: Node, scans: bool) {
    let ty = argument.ty;
    let alike = |a: Type, b: Type<'static>| {
        b.size() == a.size() && (a.is_integer(), a.is_floating()) == (b.is_integer(), b.is_floating())
    };
    let description = match (wanted, ty.pointee()) {
        (Wanted::Value(value), _) if alike(ty, value) => return,
        (Wanted::PointerTo(target), Some(found)) if alike(found, target) || found.is_void() => return,
        (Wanted::AnyPointer, Some(_)) => return,
        (Wanted::Value(value), _) => format!("`{value}`"),
        (Wanted::PointerTo(target), _) => format!("`{target} *`"),
        (Wanted::AnyPointer, None) => "a pointer".to_owned(),
    };
    let warning = reports.warning(argument.span, format_args!("`{text}` needs {description}, but this is `{ty}`"));
    match (scans, ty.pointee()) {
        (true, None) => _ = warning.help("write `&` before it, so that the value read can be stored there"),
        (true, Some(target)) if target.is_array() => _ = warning.help("an array needs no `&`"),
        _ => {
            if let Some(better) = conversion_for(if scans { ty.pointee().unwrap_or(ty) } else { ty }, scans) {
                warning.help(format_args!("use `{better}` for it"));
            }
        }
    }
}

fn conversion_for(ty: Type, scans: bool) -> Option<&'static str> {
    Some(match *ty.kind {
        Kind::Double | Kind::LongDouble if scans => "%lf",
        Kind::Float | Kind::Double | Kind::LongDouble => "%f",
        Kind::Integer(Integer::Char) => "%c",
        Kind::Integer(Integer::Short) => "%hd",
        Kind::Integer(Integer::Int) => "%d",
        Kind::Integer(Integer::UInt) => "%u",
        Kind::Integer(Integer::Long) => "%ld",
        Kind::Integer(Integer::ULong) => "%lu",
        Kind::Integer(Integer::LongLong) => "%lld",
        Kind::Integer(Integer::ULongLong) => "%llu",
        Kind::Pointer(target) if !scans && target.is_character() => "%s",
        _ => return None,
    })
}

/// The conversions that take an argument, or the first that is not valid.
fn conversions(mut format: &str, scans: bool) -> Result<Vec<Conversion<'_>>, &str> {
    let mut found = Vec::new();
    while let Some(at) = format.find('%') {
        let start = &format[at..];
        let after_flags = start[1..].trim_start_matches(|c: char| c.is_ascii_digit() || "-+ #.*".contains(c));
        let after_length = after_flags.trim_start_matches(['h', 'l', 'L', 'j', 'z', 't']);
        let length = &after_flags[..after_flags.len() - after_length.len()];
        let letter = after_length.chars().next().ok_or(start)?;
        format = &after_length[letter.len_utf8()..];
        if scans && letter == '[' {
            // The first member of the set may itself be `]`.
            let mut members = format.strip_prefix('^').unwrap_or(format).chars();
            members.next();
            format = members.as_str().split_once(']').ok_or(start)?.1;
        }
        let text = &start[..start.len() - format.len()];
        if text == "%%" {
            continue;
        }
        let wanted = wanted(letter, length, scans).ok_or(text)?;
        let stars = start[..start.len() - after_flags.len()].matches('*').count();
        if !scans {
            found.extend((0..stars).map(|_| Conversion { text, wanted: Wanted::Value(Type::INT) }));
        }
        if !scans || stars == 0 {
            found.push(Conversion { text, wanted });
        }
    }
    Ok(found)
}

fn wanted(letter: char, length: &str, scans: bool) -> Option<Wanted> {
    let integer = match length {
        "hh" => Integer::SChar,
        "h" => Integer::Short,
        "" | "z" | "t" => Integer::Int,
        "l" => Integer::Long,
        "ll" | "j" | "L" => Integer::LongLong,
        _ => return None,
    };
    let number =
        |ty: Type<'static>| if scans { Wanted::PointerTo(ty) } else { Wanted::Value(ty.promoted_as_argument()) };
    Some(match letter {
        'd' | 'i' => number(Type::integer(integer)),
        'u' | 'o' | 'x' | 'X' => number(Type::integer(integer.unsigned())),
        'a' | 'e' | 'f' | 'g' | 'A' | 'E' | 'F' | 'G' => {
            number(if length.is_empty() { Type::FLOAT } else { Type::DOUBLE })
        }
        'c' => number(Type::CHAR),
        's' => Wanted::PointerTo(Type::CHAR),
        '[' if scans => Wanted::PointerTo(Type::CHAR),
        'n' => Wanted::PointerTo(Type::integer(integer)),
        'p' => Wanted::AnyPointer,
        _ => return None,
    })
}
