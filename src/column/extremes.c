#include "column/extremes.h"

#include "base/cpu.h"

/* For floats, these are their bits. */
typedef struct {
    int64_t low, high;
    size_t nans;
} extremes;

#define DEFINE_EXTREMES(name, type)                                                                                    \
    ALWAYS_INLINE extremes name##_body(const type *v, size_t count) {                                                  \
        type low = v[0], high = v[0];                                                                                  \
        for (size_t i = 0; i < count; i++) low = MIN(low, v[i]), high = MAX(high, v[i]);                               \
        return (extremes){low, high, 0};                                                                               \
    }                                                                                                                  \
    KERNEL(extremes, name, (const type *v, size_t count), (v, count))

/* Flipping a negative float's other bits makes it order as a signed integer, and doing so again undoes it. */
#define FLIP(bits, largest) ((bits) < 0 ? (bits) ^ (largest) : (bits))

#define DEFINE_FLOAT_EXTREMES(name, type, largest, infinity)                                                           \
    ALWAYS_INLINE extremes name##_body(const type *v, size_t count) {                                                  \
        type low = largest, high = ~largest, nans = 0;                                                                 \
        for (size_t i = 0; i < count; i++) {                                                                           \
            type nan = -(type)((v[i] & largest) > infinity), key = FLIP(v[i], largest) & ~nan;                         \
            type as_low = key | (nan & largest), as_high = key | (nan & ~largest);                                     \
            low = MIN(low, as_low), high = MAX(high, as_high), nans -= nan;                                            \
        }                                                                                                              \
        return (extremes){FLIP(low, largest), FLIP(high, largest), (size_t)nans};                                      \
    }                                                                                                                  \
    KERNEL(extremes, name, (const type *v, size_t count), (v, count))

DEFINE_EXTREMES(extremes_u8, uint8_t)
DEFINE_EXTREMES(extremes_i32, int32_t)
DEFINE_EXTREMES(extremes_i64, int64_t)
DEFINE_FLOAT_EXTREMES(extremes_f32, int32_t, INT32_MAX, 0x7f800000)
DEFINE_FLOAT_EXTREMES(extremes_f64, int64_t, INT64_MAX, INT64_C(0x7ff0000000000000))

integer_extremes extremes_of_integers(const void *values, size_t width, size_t count) {
    extremes e = width == 1   ? extremes_u8(values, count)
                 : width == 4 ? extremes_i32(values, count)
                              : extremes_i64(values, count);
    return (integer_extremes){e.low, e.high};
}

real_extremes extremes_of_reals(const void *values, size_t width, size_t count) {
    extremes e = width == 4 ? extremes_f32(values, count) : extremes_f64(values, count);
    return (real_extremes){load_real(&e.low, width), load_real(&e.high, width), e.nans};
}
