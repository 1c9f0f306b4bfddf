/* Numbers of about 106 bits, as the unevaluated sum of two doubles (Dekker, 1971).
   The functions of <math.h> work in them where it matters, and round once at the end. */
#pragma once

struct pair {
    double high, low;
};

static inline struct pair single(double value) {
    return (struct pair){value, 0};
}

static inline struct pair negated(struct pair a) {
    return (struct pair){-a.high, -a.low};
}

static inline double rounded(struct pair a) {
    return a.high + a.low;
}

/* The exact sum, when `large` is 0 or at least as large as `small`. */
static inline struct pair ordered_sum(double large, double small) {
    double high = large + small;
    return (struct pair){high, (large - high) + small};
}

static inline struct pair exact_sum(double a, double b) {
    double high = a + b, b_part = high - a;
    return (struct pair){high, (a - (high - b_part)) + (b - b_part)};
}

/* The top 26 bits. The product of two of these is exact. */
static inline double head(double value) {
    double scaled = value * (0x1p27 + 1);
    return scaled - (scaled - value);
}

static inline struct pair exact_product(double a, double b) {
    double a_head = head(a), a_tail = a - a_head, b_head = head(b), b_tail = b - b_head, high = a * b;
    return (struct pair){high, ((a_head * b_head - high) + a_head * b_tail + a_tail * b_head) + a_tail * b_tail};
}

static inline struct pair pair_sum(struct pair a, struct pair b) {
    struct pair sum = exact_sum(a.high, b.high);
    return ordered_sum(sum.high, sum.low + (a.low + b.low));
}

static inline struct pair pair_product(struct pair a, struct pair b) {
    struct pair product = exact_product(a.high, b.high);
    return (struct pair){product.high, product.low + (a.high * b.low + a.low * b.high)};
}

/* Good to about 78 bits. */
static inline struct pair pair_quotient(struct pair a, struct pair b) {
    double high = head(a.high / b.high), b_head = head(b.high);
    return ordered_sum(high, ((a.high - high * b_head) - high * ((b.high - b_head) + b.low) + a.low) / b.high);
}

/* Good to about 78 bits. */
static inline struct pair pair_root(struct pair a) {
    if (a.high == 0) return a;
    double root = __builtin_sqrt(a.high), high = head(root);
    return ordered_sum(high, ((a.high - high * high) + a.low) / (root + high));
}

/* The nearest integer, for a magnitude below 2^51. */
static inline double nearest(double value) {
    return (value + 0x1.8p52) - 0x1.8p52;
}
