//! The parts of C and GNU C that Nova leaves out, each with what to write instead.

use crate::diagnostic::{Reported, Reports};
use crate::source::Span;

#[derive(Clone, Copy)]
pub struct Refusal {
    feature: &'static str,
    instead: &'static str,
}

impl Refusal {
    pub fn report<T>(self, reports: &mut Reports, span: Span) -> Result<T, Reported> {
        reports.fail_with_help(span, format_args!("Nova does not support {}", self.feature), self.instead)
    }
}

macro_rules! refusals {
    ($($name:ident $feature:literal $instead:literal;)*) => {
        $(pub const $name: Refusal = Refusal { feature: $feature, instead: $instead };)*
    };
}

refusals! {
    OLD_STYLE       "K&R function definitions"        "give each parameter its type in the list, as in `int f(int a, char *b)`";
    IMPLICIT_INT    "implicit `int`"                  "write the type before the name, as in `int main(void)`";
    COMPLEX         "`_Complex` numbers"              "use a struct with a real and an imaginary part";
    GENERIC         "`_Generic`"                      "write a function or macro for each type";
    ATOMIC          "`_Atomic` types"                 "a program has one thread, so use the plain type";
    THREADS         "threads"                         "a program has one thread, so use plain functions and `static` variables";
    WIDE            "wide characters and strings"     "drop the prefix; a plain string holds any script as UTF-8";
    SETJMP          "`setjmp` and `longjmp`"          "return an error code, or use `goto` within one function";
    FILES           "opening files"                   "use `stdin` and `stdout`, and redirect them in the shell";
    ASSEMBLY        "inline assembly"                 "put the assembly in a file of its own, and link it with a `--library` build";
    TYPEOF          "`typeof`, a GNU extension"       "write the type out, or name it with `typedef`";
    EXTRA_TYPES     "GNU's extra arithmetic types"    "use `long long` or `double`";
    LOCAL_LABELS    "local labels, a GNU extension"   "give each label in the function its own name";
    ALLOCA          "`alloca`, a GNU extension"       "use a variable-length array or `malloc`";
    BUILTIN         "this GNU built-in function"      "call the standard library, or write it in C";
    BLOCK_VALUE     "statement expressions, a GNU extension" "use a `static inline` function, or `do { ... } while (0)`";
    SHORT_CONDITION "`?:` without a middle operand, a GNU extension" "write `a ? a : b`";
    RANGES          "ranges with `...`, a GNU extension" "list each value, or use `if` or a loop";
    COMPUTED_GOTO   "computed `goto`, a GNU extension" "use `switch`, or an array of function pointers";
    NESTED_FUNCTION "nested functions, a GNU extension" "define it outside, and pass it the variables that it needs";
    NAMED_VARIADIC  "named variadic macro parameters, a GNU extension" "write `...`, and `__VA_ARGS__` in the body";
    VARIABLE_MEMBER "members of variable size, a GNU extension" "use a pointer, or a flexible array member";
    UNDERALIGNED    "types with less than their natural alignment" "copy unaligned data with `memcpy`";
    FLEXIBLE_VALUES "initial values for a flexible array member, a GNU extension" "give the array a length, or fill it in after `malloc`";
    EMPTY_VALUE     "initialising an empty struct from an expression, a GNU extension" "give the struct a member";
    UNION_CAST      "casts to a struct or union, a GNU extension" "use a compound literal, as in `(union U){ .member = x }`";
}

/// The refusal that a reserved word stands for, wherever it appears.
pub fn keyword(text: &str) -> Option<Refusal> {
    Some(match text {
        "_Complex" | "_Imaginary" | "__complex__" | "__real__" | "__imag__" => COMPLEX,
        "_Generic" => GENERIC,
        "_Atomic" => ATOMIC,
        "_Thread_local" | "__thread" => THREADS,
        "asm" | "__asm" | "__asm__" => ASSEMBLY,
        "typeof" | "__typeof" | "__typeof__" | "__auto_type" => TYPEOF,
        "__int128" | "__int128_t" | "__uint128_t" | "__float128" | "_Float16" | "_Float128" => EXTRA_TYPES,
        "__label__" => LOCAL_LABELS,
        _ => return None,
    })
}

/// The refusal that a name stands for when the program does not declare it.
pub fn undeclared(text: &str) -> Option<Refusal> {
    Some(match text {
        "setjmp" | "longjmp" | "jmp_buf" => SETJMP,
        "fopen" | "freopen" | "fclose" | "tmpfile" => FILES,
        "alloca" | "__builtin_alloca" => ALLOCA,
        _ if text.starts_with("__builtin_") => BUILTIN,
        _ => return None,
    })
}

pub fn header(name: &str) -> Option<Refusal> {
    Some(match name {
        "complex.h" | "tgmath.h" => COMPLEX,
        "stdatomic.h" => ATOMIC,
        "threads.h" | "pthread.h" => THREADS,
        "wchar.h" | "wctype.h" | "uchar.h" => WIDE,
        "setjmp.h" => SETJMP,
        "alloca.h" => ALLOCA,
        _ => return None,
    })
}

/// Whether ignoring the attribute would change what a program means.
pub fn attribute_changes_meaning(name: &str) -> bool {
    const NAMES: [&str; 16] = [
        "packed",
        "cleanup",
        "constructor",
        "destructor",
        "section",
        "alias",
        "weak",
        "weakref",
        "ifunc",
        "mode",
        "vector_size",
        "transparent_union",
        "scalar_storage_order",
        "naked",
        "interrupt",
        "ms_struct",
    ];
    NAMES.contains(&name)
}
