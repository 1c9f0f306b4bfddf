/* The pieces that every `printf` is made of. The compiler calls them directly for a constant format.

   A piece prints `text` and then one value. The last piece of a `printf` has a `%` in its text,
   which stands for the value: it also prints what follows the `%`, writes everything out, and
   returns the result of the whole `printf`. So nothing stays buffered from one library call to
   the next, and one buffer serves all streams. */
#pragma once
#include <stdint.h>
#include <stdio.h>
#include "system.h"

/* A `FILE *` is its descriptor plus one, and points at nothing. */
#define DESCRIPTOR(stream) ((int)(stream) - 1)

/* A style is a conversion's letter, and above it one bit for each flag, in the order `-+ #0`. */
enum { LETTER = 0xff, LEFT = 0x100, PLUS = 0x200, SPACE = 0x400, ALTERNATE = 0x800, ZEROS = 0x1000 };
enum { LOWER_CASE = 'a' - 'A' };

#define NULL_STRING "(null)"

/* Where the pieces of the next `printf` go, if not to `stdout`. */
void print_to_stream(FILE *stream);
void print_to_string(char *string, size_t size);

/* The width and precision of the next piece. A negative width pads on the right; a negative precision is none. */
void print_size(int width, int precision);

/* A conversion with no flag, width or precision. */
int print_int(const char *text, int value);
int print_unsigned(const char *text, unsigned value);
int print_hex(const char *text, unsigned value);
int print_char(const char *text, int c);
int print_string(const char *text, const char *string);

int format_integer(const char *text, uint32_t value, int style);
int format_long(const char *text, uint64_t value, int style);
int format_pointer(const char *text, const void *pointer, int style);
int format_char(const char *text, int c, int style);
int format_string(const char *text, const char *string, int style);
int format_fixed(const char *text, double value, int style);
int format_scientific(const char *text, double value, int style);
int format_hex_float(const char *text, double value, int style);

/* End a `printf` that has no last piece; `text` has no `%`. */
int print_text(const char *text);
int print_end(void);

/* For the pieces themselves. */
extern int field_width, field_precision;
int printed_count(void);
void put_char(char c);
void put_bytes(const char *bytes, int length);
void put_copies(char c, int count);
/* Prints `text` up to its `%`, and returns the rest. */
const char *put_text(const char *text);
/* Prints what follows the `%`, if `rest` has one, and returns the piece's result. */
int end_piece(const char *rest);
/* Prints what precedes a body of `length` bytes: padding, a sign, and `prefix`, which is NULL or two bytes. */
void open_field(int style, bool negative, const char *prefix, int length);
/* Prints what follows the body, and ends the piece. */
int close_field(const char *rest);

/* Writes the digits of `value` so that they end before `end`, and returns their start. Zero has none. */
char *decimal_digits(char *end, uint32_t value);

static inline char digit_char(unsigned digit, int style) {
    return digit < 10 ? '0' + digit : ('A' - 10 + digit) | (style & LOWER_CASE);
}

/* As `decimal_digits`, with `bits` to a digit. */
static inline char *binary_digits(char *end, uint32_t value, int bits, int style) {
    for (; value; value >>= bits) *--end = digit_char(value & ((1 << bits) - 1), style);
    return end;
}
