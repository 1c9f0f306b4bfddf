/* Working on four bytes at a time. An aligned word that holds one byte of an object may be read whole. */
#pragma once
#include <stdint.h>
#include "system.h"

#define EACH_BYTE 0x01010101u

static inline unsigned misalignment(const void *address) {
    return (uintptr_t)address & 3;
}

static inline bool both_aligned(const void *a, const void *b) {
    return (((uintptr_t)a | (uintptr_t)b) & 3) == 0;
}

/* Not zero if some byte of `word` is. This is the usual `(word - EACH_BYTE) & ~word`, in the form of a `nor`. */
static inline uint32_t has_zero_byte(uint32_t word) {
    return ~((EACH_BYTE - 1 - word) | word) & EACH_BYTE << 7;
}
