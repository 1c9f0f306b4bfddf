#pragma once
typedef unsigned size_t;
typedef int ptrdiff_t;
typedef int wchar_t;
typedef double max_align_t;
#define NULL ((void *)0)
#define offsetof(type, member) __builtin_offsetof(type, member)
