/* common.h: what every file may take for granted. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

__extension__ typedef __int128 int128;
__extension__ typedef unsigned __int128 uint128;

#define MUST_USE __attribute__((warn_unused_result))
#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define PRINTF_LIKE(format_at, args_at) __attribute__((format(printf, format_at, args_at)))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

/* Calls release(&variable) on every way out of the scope: SCOPED(arena_free) arena a = {0}; */
#define SCOPED(release) __attribute__((cleanup(release)))

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define CLAMP(x, low, high) MIN(MAX(x, low), high)
#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define GIB ((size_t)1 << 30)

/* Kernels may read this many bytes past the end of any column or buffer. */
#define PADDING 64

/* Borrowed bytes, with no terminator. Print with "%.*s" and SPAN_ARGS. */
typedef struct {
    const char *data;
    size_t size;
} span;

#define SPAN_ARGS(s) (int)(s).size, (s).data

static inline span span_of(const char *text) { return (span){text, strlen(text)}; }

/* Orders as unsigned bytes, which for UTF-8 is code point order. */
static inline int span_compare(span a, span b) {
    size_t common = MIN(a.size, b.size);
    int order = common ? memcmp(a.data, b.data, common) : 0;
    return order ? order : (a.size > b.size) - (a.size < b.size);
}

static inline bool span_equal(span a, span b) { return a.size == b.size && span_compare(a, b) == 0; }

static inline bool text_starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static inline uint32_t load_u32(const void *from) {
    uint32_t v;
    memcpy(&v, from, sizeof v);
    return v;
}

static inline uint64_t load_u64(const void *from) {
    uint64_t v;
    memcpy(&v, from, sizeof v);
    return v;
}

/* Division that rounds down. The divisor is positive. */
static inline int64_t floor_div(int64_t a, int64_t b) { return a / b - (a % b < 0); }

/* Dividing 128 bits is slow, and seldom needed: for nanoseconds, only outside the years 1678 to 2261. */
static inline int128 floor_div_wide(int128 a, int64_t b) {
    return LIKELY(a == (int64_t)a) ? floor_div((int64_t)a, b) : a / b - (a % b < 0);
}
