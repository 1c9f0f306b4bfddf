/* Seeded random values that do not depend on the library under test. */
#include <stdint.h>

#ifndef ROUNDS
#define ROUNDS 3000
#endif

static uint64_t random_state = 0x9e3779b97f4a7c15;

static uint64_t random_bits(void) {
    random_state ^= random_state << 13;
    random_state ^= random_state >> 7;
    return random_state ^= random_state << 17;
}

static unsigned below(unsigned limit) {
    return (uint32_t)(random_bits() >> 20) % limit;
}

#define PICK(array) ((array)[below(sizeof(array) / sizeof *(array))])

/* Of every length, and often next to a power of two. */
static uint64_t random_integer(void) {
    uint64_t bits = below(4) ? random_bits() : ~0ULL;
    bits >>= below(64);
    bits += below(3);
    return below(3) ? bits : -bits;
}

union double_bits {
    double value;
    uint64_t bits;
};

static uint64_t bits_of(double value) {
    return (union double_bits){.value = value}.bits;
}

static double from_bits(uint64_t bits) {
    return (union double_bits){.bits = bits}.value;
}

/* Never a NaN. Extreme, moderate, or short enough for rounding to meet a tie. */
static double random_double(void) {
    static const double edges[] = {0.0, -0.0, 1, -1, 0.5, 2, 3, -3, 10, 1e22, 1e23, 0.1, 999999.5, 9.5e-5, 0x1p-1074,
                                   0x1p-1022, 0x1.fffffffffffffp1023, 1e308 * 10, -1e308 * 10};
    uint64_t sign_and_fraction = random_bits() & 0x800fffffffffffff;
    int whole = (int)below(20000) - 10000;
    switch (below(8)) {
    case 0: return PICK(edges);
    case 1: return from_bits(sign_and_fraction | (uint64_t)below(0x7ff) << 52);
    case 2: return whole / (double)(1 << below(12));
    case 3: return whole / 1000.0;
    case 4: return from_bits(sign_and_fraction | (uint64_t)(1023 - 70 + below(140)) << 52);
    default: return from_bits(sign_and_fraction | (uint64_t)(1023 - 6 + below(14)) << 52);
    }
}
