//! The macros that are defined before the first line: the compiler's own and those of `-D`.

use std::fmt::Write;

use nova_ir::Endian;

use crate::session::Session;
use crate::source::{FileId, Origin};

/// `__DATE__` and `__TIME__` are fixed, so that the output depends on the input alone.
const COMMON: &str = r#"
#define __NOVA__ 1
#define __STDC__ 1
#define __STDC_HOSTED__ 1
#define __STDC_VERSION__ 201112L
#define __STDC_NO_ATOMICS__ 1
#define __STDC_NO_COMPLEX__ 1
#define __STDC_NO_THREADS__ 1
#define __DATE__ "Jan  1 1970"
#define __TIME__ "00:00:00"
#define __mips__ 1
#define __mips 32
#define __ILP32__ 1
#define __CHAR_BIT__ 8
#define __INT_MAX__ 0x7fffffff
#define __LONG_MAX__ 0x7fffffffL
#define __SIZEOF_INT__ 4
#define __SIZEOF_LONG__ 4
#define __SIZEOF_LONG_LONG__ 8
#define __SIZEOF_POINTER__ 4
#define __SIZE_TYPE__ unsigned int
#define __PTRDIFF_TYPE__ int
#define __ORDER_LITTLE_ENDIAN__ 1234
#define __ORDER_BIG_ENDIAN__ 4321
"#;

/// A file of `#define` lines for the compiler's own macros.
pub fn built_in(session: &mut Session) -> FileId {
    let mut text = COMMON.to_owned();
    text.push_str(match session.options.endian {
        Endian::Little => "#define __MIPSEL__ 1\n#define __BYTE_ORDER__ __ORDER_LITTLE_ENDIAN__\n",
        Endian::Big => "#define __MIPSEB__ 1\n#define __BYTE_ORDER__ __ORDER_BIG_ENDIAN__\n",
    });
    let is_spim = session.options.target == "spim";
    text.push_str(if is_spim { "#define __NOVA_SPIM__ 1\n" } else { "#define __linux__ 1\n" });
    let bytes = session.arena.alloc_slice_copy(text.as_bytes());
    session.add_file("<built in>".to_owned(), Origin::BuiltIn, bytes)
}

/// A file of `#define` lines for the macros of `-D`.
pub fn command_line(session: &mut Session) -> FileId {
    let mut text = String::new();
    for definition in &session.options.definitions {
        let definition = definition.replace(['\n', '\r'], " ");
        let (name, value) = definition.split_once('=').unwrap_or((&definition, "1"));
        // The empty line stops a value that ends in a backslash from swallowing the next definition.
        writeln!(text, "#define {name} {value}\n").expect("writing to a string cannot fail");
    }
    let bytes = session.arena.alloc_slice_copy(text.as_bytes());
    session.add_file("<command line>".to_owned(), Origin::CommandLine, bytes)
}
