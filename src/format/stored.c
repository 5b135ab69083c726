#include "format/stored.h"

#include "base/calendar.h"
#include "base/cpu.h"
#include "column/number.h"
#include "column/print.h"
#include "column/utf8.h"

#include <math.h>

enum { NS_PER_US = 1000, US_PER_MS = 1000 };
static const char TOO_PRECISE[] = "has more digits than the precision that its file declares";

static void add_fault(fault_list *faults, size_t index, span text, const char *reason) {
    fault_add(faults, (fault){.row = (uint32_t)index, .value = text, .reason = reason});
}

void stored_refuse_number(fault_list *faults, size_t index, int128 unscaled, int8_t scale, const char *reason) {
    SCOPED(buffer_free) buffer text = {0};
    datatype shown = {.kind = TYPE_DECIMAL, .precision = TYPE_MAX_PRECISION, .scale = scale};
    print_value(&shown, &(value){.wide = unscaled}, &text);
    faults->failed |= text.failed;
    add_fault(faults, index, buffer_span(&text), reason);
}

/* Gives the column new values of this width, for the caller to fill. */
static void *replace_values(column *c, uint32_t width, arena *a) {
    c->width = width, c->offsets = NULL;
    return c->values = arena_padded(a, c->rows, width);
}

ALWAYS_INLINE void extend_body(int64_t *restrict out, const int32_t *restrict v, size_t count, int64_t mask) {
    for (size_t i = 0; i < count; i++) out[i] = v[i] & mask;
}
KERNEL_VOID(extend, (int64_t * out, const int32_t *v, size_t count, int64_t mask), (out, v, count, mask))

static bool widen_to_64(column *c, bool is_signed, arena *a) {
    const int32_t *narrow = c->values;
    if (c->width == 8) return true;
    if (!replace_values(c, 8, a)) return false;
    extend(c->values, narrow, c->rows, is_signed ? -1 : (int64_t)UINT32_MAX);
    return true;
}

static bool widen_to_128(column *c, bool is_signed, arena *a) {
    const int64_t *narrow = c->values;
    int128 *wide = replace_values(c, 16, a);
    for (size_t i = 0; wide && i < c->rows; i++) wide[i] = is_signed ? (int128)narrow[i] : (int128)(uint64_t)narrow[i];
    return wide;
}

ALWAYS_INLINE bool within_body(const int64_t *v, size_t count, int64_t low, int64_t high) {
    int64_t outside = 0;
    for (size_t i = 0; i < count; i++) outside |= (v[i] < low) | (v[i] > high);
    return !outside;
}
KERNEL(bool, within, (const int64_t *v, size_t count, int64_t low, int64_t high), (v, count, low, high))

static void check_range(column *c, int64_t low, int64_t high, const char *reason, fault_list *faults) {
    int64_t *v = c->values;
    if (LIKELY(within(v, c->rows, low, high))) return;
    for (size_t i = 0; i < c->rows; i++) {
        if (v[i] >= low && v[i] <= high) continue;
        stored_refuse_number(faults, i, v[i], c->type->scale, reason);
        v[i] = 0;
    }
}

ALWAYS_INLINE void millis_to_micros_body(int64_t *v, size_t count) {
    for (size_t i = 0; i < count; i++) v[i] *= US_PER_MS;
}
KERNEL_VOID(millis_to_micros, (int64_t * v, size_t count), (v, count))

static bool convert_time(stored_form form, column *c, fault_list *faults) {
    if (!widen_to_64(c, true, faults->arena)) return false;
    if (c->type->kind == TYPE_TIME) {
        int64_t day = form == FORM_MILLIS ? US_PER_DAY / US_PER_MS : US_PER_DAY * (form == FORM_NANOS ? NS_PER_US : 1);
        check_range(c, 0, day - 1, "is out of range for a time of day", faults);
    } else if (form == FORM_MILLIS) {
        check_range(c, INT64_MIN / US_PER_MS, INT64_MAX / US_PER_MS, "is too many milliseconds for a timestamp",
                    faults);
    }
    if (form == FORM_MILLIS) millis_to_micros(c->values, c->rows);
    return form != FORM_NANOS || widen_to_128(c, true, faults->arena);
}

/* Spark shifts its microseconds to the Julian epoch in 64 bits, which wraps around after the year 287,000 or so. It
 * leaves an instant just below all that 64 bits of microseconds can hold. */
static bool convert_int96(column *c, arena *a) {
    const int128 day = (int128)US_PER_DAY * NS_PER_US, lowest = (int128)INT64_MIN * NS_PER_US;
    const char *stored = c->values;
    int128 *out = replace_values(c, 16, a);
    for (size_t i = 0; out && i < c->rows; i++, stored += 12) {
        int128 nanos = ((int64_t)(int32_t)load_u32(stored + 8) - JULIAN_DAY_OF_1970) * day + (int64_t)load_u64(stored);
        bool wrapped = nanos < lowest && nanos >= lowest - JULIAN_DAY_OF_1970 * day;
        out[i] = wrapped ? nanos - 2 * lowest : nanos;
    }
    return out;
}

static bool convert_float16(column *c, arena *a) {
    const uint16_t *halves = c->values;
    float *out = replace_values(c, 4, a);
    for (size_t i = 0; out && i < c->rows; i++) {
        uint32_t magnitude = halves[i] & 0x7fffu, bits = magnitude << 13;
        bits += magnitude >= 0x7c00 ? (255u - 31) << 23 : (127u - 15) << 23;
        float v;
        memcpy(&v, &bits, sizeof v);
        if (magnitude < 0x400) v = (float)magnitude * 0x1p-24f;
        out[i] = copysignf(v, halves[i] >> 15 ? -1.0f : 1.0f);
    }
    return out;
}

/* Two's complement of any length, followed by readable bytes. False if it does not fit. */
ALWAYS_INLINE bool read_big_endian(const char *bytes, size_t size, int128 *out) {
    for (; UNLIKELY(size > 16); bytes++, size--)
        if ((int8_t)bytes[0] != (int8_t)bytes[1] >> 7) return false;
    uint128 top = (uint128)__builtin_bswap64(load_u64(bytes)) << 64 | __builtin_bswap64(load_u64(bytes + 8));
    *out = size ? (int128)top >> (128 - 8 * size) : 0;
    return size;
}

/* The result is narrow if it can be. */
ALWAYS_INLINE bool convert_wide_decimal(bool from_bytes, column *c, fault_list *faults) {
    const column stored = *c;
    const int128 largest = number_limit(c->type);
    int128 *wide = replace_values(c, 16, faults->arena);
    if (!wide) return false;
    bool narrow = true;
    for (size_t i = 0; i < stored.rows; i++) {
        span bytes =
            stored.width ? (span){(char *)stored.values + i * stored.width, stored.width} : column_bytes(&stored, i);
        int128 v = from_bytes ? 0 : column_decimal(&stored, i);
        if (from_bytes && UNLIKELY(!read_big_endian(bytes.data, bytes.size, &v))) {
            add_fault(faults, i, bytes, "is not a decimal of 38 digits or fewer");
            v = 0;
        } else if (UNLIKELY(v < -largest || v > largest)) {
            stored_refuse_number(faults, i, v, c->type->scale, TOO_PRECISE);
            v = 0;
        }
        wide[i] = v;
        narrow &= v == (int64_t)v;
    }
    if (narrow) c->width = 8;
    for (size_t i = 0; narrow && i < stored.rows; i++) ((int64_t *)wide)[i] = (int64_t)wide[i];
    return true;
}

static bool convert_decimal(column *c, fault_list *faults) {
    if (c->width == 16) return convert_wide_decimal(false, c, faults);
    if (!widen_to_64(c, true, faults->arena)) return false;
    int128 largest = number_limit(c->type);
    if (largest <= INT64_MAX) check_range(c, (int64_t)-largest, (int64_t)largest, TOO_PRECISE, faults);
    return true;
}

static void check_text(column *c, fault_list *faults) {
    if (LIKELY(utf8_all_valid(c->values, c->offsets, c->rows))) return;
    for (size_t i = 0; i < c->rows; i++) {
        span text = column_bytes(c, i);
        if (utf8_valid(text)) continue;
        add_fault(faults, i, text, "is not valid UTF-8");
        memset((char *)c->values + c->offsets[i], '?', text.size);
    }
}

bool stored_convert(stored_form form, column *c, fault_list *faults) {
    switch (form) {
    case FORM_TEXT: check_text(c, faults); return true;
    case FORM_UINT32: return widen_to_64(c, false, faults->arena);
    case FORM_UINT64: return within(c->values, c->rows, 0, INT64_MAX) || widen_to_128(c, false, faults->arena);
    case FORM_FLOAT16: return convert_float16(c, faults->arena);
    case FORM_MILLIS:
    case FORM_MICROS:
    case FORM_NANOS: return convert_time(form, c, faults);
    case FORM_INT96: return convert_int96(c, faults->arena);
    case FORM_DECIMAL: return convert_decimal(c, faults);
    case FORM_DECIMAL_BYTES: return convert_wide_decimal(true, c, faults);
    default: return true;
    }
}

enum { FIRST_GREGORIAN_DAY = -141427, JULIAN_MARCH_0000 = -719470, JULIAN_CYCLE_DAYS = 1461 };

/* Counting years from March, the two calendars differ only in the century years that the Gregorian one gives no leap
 * day. False for such a day. */
static bool julian_shift(int64_t day, int64_t *shift) {
    int64_t quarters = 4 * (day - JULIAN_MARCH_0000) + 3, year = floor_div(quarters, JULIAN_CYCLE_DAYS);
    *shift = 2 - floor_div(year, 100) + floor_div(year, 400);
    bool leap_day = quarters - year * JULIAN_CYCLE_DAYS == JULIAN_CYCLE_DAYS - 1;
    return !leap_day || (year + 1) % 100 != 0 || (year + 1) % 400 == 0;
}

void stored_from_julian(column *c, fault_list *faults) {
    int64_t unit = c->width == 4 ? 1 : c->width == 8 ? US_PER_DAY : US_PER_DAY * NS_PER_US;
    if (c->width == 8 && LIKELY(within(c->values, c->rows, FIRST_GREGORIAN_DAY * US_PER_DAY, INT64_MAX))) return;
    for (size_t i = 0; i < c->rows; i++) {
        int128 v = c->width == 4 ? ((const int32_t *)c->values)[i] : column_decimal(c, i);
        if (LIKELY(v >= (int128)FIRST_GREGORIAN_DAY * unit)) continue;
        int64_t shift;
        if (!julian_shift((int64_t)((v - unit + 1) / unit), &shift))
            fault_add(faults, (fault){.row = (uint32_t)i,
                                      .reason = "a date is a leap day that only the file's Julian calendar has"});
        v += (int128)shift * unit;
        memcpy((char *)c->values + i * c->width, &v, c->width);
    }
}
