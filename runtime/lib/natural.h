/* Natural numbers of any size, as arrays of words with the least significant first. */
#pragma once
#include <stdint.h>

/* Multiplies by `factor` and adds `carry`; returns the word that overflows. */
uint32_t natural_multiply(uint32_t *words, int count, uint32_t factor, uint32_t carry);

/* Divides by `divisor`, which is below 65536; returns the remainder. */
uint32_t natural_divide(uint32_t *words, int count, uint32_t divisor);

/* As `decimal_digits`. It uses up the number, which has at least one word. */
char *natural_digits(char *end, uint32_t *words, int count);
