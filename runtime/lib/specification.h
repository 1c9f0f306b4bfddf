/* What the formats of `printf` and `scanf` have in common. */
#pragma once
#include <stdarg.h>
#include <stdint.h>

/* What a length modifier asks for. LONG is as wide as PLAIN for an integer, but means `double` to `scanf`. */
enum length { CHAR, SHORT, PLAIN, LONG, LONG_LONG };

/* Each moves `*format` past what it reads. A missing number is 0. */
int read_number(const char **format);
enum length read_length(const char **format);

void store_integer(void *to, enum length length, uint64_t value);

/* The body of a variadic function that passes what follows its `format` to `call`, as `arguments`. */
#define FORWARD(call)            \
    va_list arguments;           \
    va_start(arguments, format); \
    int result = call;           \
    va_end(arguments);           \
    return result
