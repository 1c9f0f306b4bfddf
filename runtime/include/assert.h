/* No guard: each inclusion looks at NDEBUG again. */
#undef assert
#ifdef NDEBUG
#define assert(condition) ((void)0)
#else
#define assert(condition) ((condition) ? (void)0 : __assert_fail(#condition, __FILE__, __LINE__, __func__))
#endif
#define static_assert _Static_assert

_Noreturn void __assert_fail(const char *, const char *, unsigned, const char *);
