/* What each target provides to the rest of the library. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

#define NOINLINE __attribute__((noinline))

enum { STANDARD_INPUT, STANDARD_OUTPUT, STANDARD_ERROR };

/* One bit for each descriptor on which a read or a write has failed. */
extern unsigned failed_descriptors;

/* Writes all of `bytes`, and returns `length`, or -1. */
int write_bytes(int descriptor, const char *bytes, size_t length);

/* Waits for input, then points `*start` at it and returns its length, which is 0 at the end.
   The PUSHBACK bytes before it are free for `ungetc`. */
enum { PUSHBACK = 8 };
size_t read_input(unsigned char **start);

/* Returns the start of `size` more bytes, a multiple of 8, or NULL. Each grant is aligned to 8 and follows the last. */
char *grow_heap(size_t size);
