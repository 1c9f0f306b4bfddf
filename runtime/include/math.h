#pragma once
typedef float float_t;
typedef double double_t;

#define HUGE_VAL __builtin_inf()
#define HUGE_VALF __builtin_inff()
#define INFINITY __builtin_inff()
#define NAN __builtin_nanf("")

#define M_E 2.7182818284590452354
#define M_LOG2E 1.4426950408889634074
#define M_LOG10E 0.43429448190325182765
#define M_LN2 0.69314718055994530942
#define M_LN10 2.30258509299404568402
#define M_PI 3.14159265358979323846
#define M_PI_2 1.57079632679489661923
#define M_PI_4 0.78539816339744830962
#define M_1_PI 0.31830988618379067154
#define M_2_PI 0.63661977236758134308
#define M_2_SQRTPI 1.12837916709551257390
#define M_SQRT2 1.41421356237309504880
#define M_SQRT1_2 0.70710678118654752440

#define FP_NAN 0
#define FP_INFINITE 1
#define FP_ZERO 2
#define FP_SUBNORMAL 3
#define FP_NORMAL 4
#define fpclassify(x) (sizeof(x) == sizeof(float) ? __fpclassifyf(x) : __fpclassify(x))
#define isnormal(x) (fpclassify(x) == FP_NORMAL)
#define isfinite(x) __finite(x)
#define signbit(x) __signbit(x)
int isnan(double), isinf(double), __finite(double), __signbit(double), __fpclassify(double), __fpclassifyf(float);

double sqrt(double), fabs(double), floor(double), ceil(double), round(double), trunc(double), rint(double),
    nearbyint(double), fmod(double, double), fmin(double, double), fmax(double, double), fdim(double, double),
    copysign(double, double), ldexp(double, int), scalbn(double, int), frexp(double, int *), modf(double, double *),
    pow(double, double), exp(double), exp2(double), expm1(double), log(double), log2(double), log10(double),
    log1p(double), cbrt(double), hypot(double, double), sin(double), cos(double), tan(double), asin(double),
    acos(double), atan(double), atan2(double, double), sinh(double), cosh(double), tanh(double);

float sqrtf(float), fabsf(float), floorf(float), ceilf(float), roundf(float), truncf(float), rintf(float),
    nearbyintf(float), fmodf(float, float), fminf(float, float), fmaxf(float, float), fdimf(float, float),
    copysignf(float, float), ldexpf(float, int), scalbnf(float, int), frexpf(float, int *), modff(float, float *),
    powf(float, float), expf(float), exp2f(float), expm1f(float), logf(float), log2f(float), log10f(float),
    log1pf(float), cbrtf(float), hypotf(float, float), sinf(float), cosf(float), tanf(float), asinf(float),
    acosf(float), atanf(float), atan2f(float, float), sinhf(float), coshf(float), tanhf(float);

long double sqrtl(long double), fabsl(long double), floorl(long double), ceill(long double), roundl(long double),
    powl(long double, long double);

long lround(double), lroundf(float), lrint(double), lrintf(float);
long long llround(double), llroundf(float);
