//! Types as C writes them, for messages.

use std::fmt;

use super::{Integer, Kind, Length, Qualifiers, Record, Type};
use crate::syntax::ast::RecordKind;

impl fmt::Display for Type<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // A declarator grows outwards from the place of the name.
        let (mut ty, mut declarator) = (*self, String::new());
        let base = loop {
            if declarator.starts_with('*') && (ty.is_array() || ty.is_function()) {
                declarator = format!("({})", declarator.trim_end());
            }
            (ty, declarator) = match *ty.kind {
                Kind::Pointer(target) => (target, format!("*{}{declarator}", ty.qualifiers)),
                Kind::Array(element, length) => (element.qualified(ty.qualifiers), format!("{declarator}[{length}]")),
                Kind::Function(signature) => {
                    let mut list: Vec<String> = signature.parameters.iter().map(|it| it.ty.to_string()).collect();
                    list.extend(signature.variadic.then(|| "...".to_owned()));
                    list.extend((signature.prototyped && list.is_empty()).then(|| "void".to_owned()));
                    (signature.result, format!("{declarator}({})", list.join(", ")))
                }
                Kind::Record(record) => break record.to_string(),
                Kind::Integer(integer) => break integer.name().to_owned(),
                Kind::Void => break "void".to_owned(),
                Kind::Float => break "float".to_owned(),
                Kind::Double => break "double".to_owned(),
                Kind::LongDouble => break "long double".to_owned(),
            };
        };
        let space = if declarator.is_empty() || declarator.starts_with('[') { "" } else { " " };
        write!(f, "{}{base}{space}{}", ty.qualifiers, declarator.trim_end())
    }
}

impl Integer {
    fn name(self) -> &'static str {
        match self {
            Self::Bool => "_Bool",
            Self::Char => "char",
            Self::SChar => "signed char",
            Self::UChar => "unsigned char",
            Self::Short => "short",
            Self::UShort => "unsigned short",
            Self::Int => "int",
            Self::UInt => "unsigned int",
            Self::Long => "long",
            Self::ULong => "unsigned long",
            Self::LongLong => "long long",
            Self::ULongLong => "unsigned long long",
        }
    }
}

impl fmt::Display for Qualifiers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", if self.constant { "const " } else { "" }, if self.volatile { "volatile " } else { "" })
    }
}

impl fmt::Display for Length<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unknown => Ok(()),
            Self::Fixed(length) => write!(f, "{length}"),
            Self::Variable(_) => f.write_str("*"),
        }
    }
}

impl fmt::Display for Record<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let keyword = if self.kind == RecordKind::Struct { "struct" } else { "union" };
        match (self.tag, self.typedef_name.get()) {
            (Some(tag), _) => write!(f, "{keyword} {tag}"),
            (None, Some(name)) => write!(f, "{name}"),
            (None, None) => write!(f, "{keyword} {{...}}"),
        }
    }
}
