//! What the standard headers are known to hold, for advice to a program that forgot one.

pub const HEADERS: [&str; 15] = [
    "assert.h",
    "ctype.h",
    "errno.h",
    "float.h",
    "inttypes.h",
    "limits.h",
    "math.h",
    "stdarg.h",
    "stdbool.h",
    "stddef.h",
    "stdint.h",
    "stdio.h",
    "stdlib.h",
    "string.h",
    "time.h",
];

/// Advice to include the header that defines the type, macro or variable `name`.
pub fn advice(name: &str) -> Option<String> {
    let header = match name {
        "bool" | "true" | "false" => "stdbool.h",
        "NULL" | "size_t" | "ptrdiff_t" | "offsetof" => "stddef.h",
        "FILE" | "EOF" | "stdin" | "stdout" | "stderr" => "stdio.h",
        "RAND_MAX" | "EXIT_SUCCESS" | "EXIT_FAILURE" | "div_t" => "stdlib.h",
        "va_list" | "va_start" | "va_arg" | "va_end" | "va_copy" => "stdarg.h",
        "CHAR_BIT" | "INT_MIN" | "INT_MAX" | "UINT_MAX" | "LONG_MIN" | "LONG_MAX" | "LLONG_MIN" | "LLONG_MAX" => {
            "limits.h"
        }
        "FLT_MAX" | "FLT_MIN" | "FLT_EPSILON" | "DBL_MAX" | "DBL_MIN" | "DBL_EPSILON" => "float.h",
        "M_PI" | "M_E" | "INFINITY" | "NAN" | "HUGE_VAL" | "isnan" | "isinf" => "math.h",
        "time_t" | "clock_t" | "CLOCKS_PER_SEC" => "time.h",
        "assert" | "static_assert" => "assert.h",
        "errno" => "errno.h",
        _ if name.trim_start_matches('u').starts_with("int") && name.ends_with("_t") => "stdint.h",
        _ => return None,
    };
    Some(include(header))
}

pub fn include(header: &str) -> String {
    format!("add `#include <{header}>` at the top of the file")
}
