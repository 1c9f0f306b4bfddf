/* The bits of a double. */
#pragma once
#include <stdint.h>

enum { FRACTION_BITS = 52, EXPONENT_BIAS = 1023, EXPONENT_ONES = 0x7ff };
#define HIDDEN_BIT (1ULL << FRACTION_BITS)
#define SIGN_BIT (1ULL << 63)

union double_bits {
    double value;
    uint64_t bits;
};

static inline uint64_t bits_of(double value) {
    return (union double_bits){.value = value}.bits;
}

static inline double from_bits(uint64_t bits) {
    return (union double_bits){.bits = bits}.value;
}

static inline int biased_exponent(double value) {
    return (uint32_t)(bits_of(value) >> FRACTION_BITS) & EXPONENT_ONES;
}

/* For an exponent of the normal range. */
static inline double power_of_two(int exponent) {
    return from_bits((uint64_t)(uint32_t)(exponent + EXPONENT_BIAS) << FRACTION_BITS);
}

/* The magnitude of a finite value is the result times 2 to the power `*exponent`. */
static inline uint64_t significand(double value, int *exponent) {
    int biased = biased_exponent(value);
    uint64_t fraction = bits_of(value) & (HIDDEN_BIT - 1);
    *exponent = (biased ? biased : 1) - EXPONENT_BIAS - FRACTION_BITS;
    return biased ? fraction | HIDDEN_BIT : fraction;
}
