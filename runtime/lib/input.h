/* Reading characters from standard input or from a string, so that `scanf` and `strtol` share their parsers. */
#pragma once
#include <stdint.h>
#include <stdio.h>
#include "system.h"

/* What has been read from standard input and not yet used. */
extern unsigned char *input_next, *input_end;
extern bool input_ended;

/* Waits for more input; false at its end. */
bool refill_input(void);

struct reader {
    const unsigned char *next;
    /* At `stop`, the buffer or the field's width has run out, and `resume` says whether there is more. */
    const unsigned char *stop;
    bool (*resume)(struct reader *reader);
    /* What a NUL byte reads as: EOF in a string. */
    int nul;
    /* Where the longest complete number ended, or NULL. A parser may read further: `1e+` ends after the `1`. */
    const unsigned char *accepted;
};

static inline struct reader string_reader(const char *string) {
    return (struct reader){.next = (const unsigned char *)string, .nul = EOF};
}

static inline int peek(struct reader *reader) {
    if (reader->next == reader->stop && !reader->resume(reader)) return EOF;
    int c = *reader->next;
    return c ? c : reader->nul;
}

/* Takes the character that `peek` gave, and peeks at the next. */
int advance(struct reader *reader);
/* As `advance`, when that character ends a complete number. */
int accept(struct reader *reader);
/* Peeks at the first character that is not white space. */
int skip_space(struct reader *reader);

/* The value of a digit in any base up to 36; more than that for anything else. */
static inline unsigned digit_value(int c) {
    unsigned digit = c - '0', letter = (c | ('a' - 'A')) - 'a';
    return digit < 10 ? digit : letter < 26 ? letter + 10 : 36;
}

/* Parses an integer, and clamps it to the type whose largest value is `most`, as `strtol` does. */
uint64_t parse_integer(struct reader *reader, unsigned base, uint64_t most);

/* Parses a floating-point number, rounded once: to a `float` if `single`. */
double parse_float(struct reader *reader, bool single);

/* Stores where the number that starts `text` ended, as `strtol` does. */
static inline void store_end(const struct reader *reader, const char *text, char **end) {
    if (end) *end = reader->accepted ? (char *)reader->accepted : (char *)text;
}
