#include "format/arrow/values.h"

#include "base/calendar.h"
#include "column/number.h"

#include <inttypes.h>
#include <stdio.h>

enum { MS_PER_SECOND = 1000, MS_PER_DAY = US_PER_DAY / 1000, NS_PER_MS = 1000000, INTERVAL_MAX_CHARS = 64 };

static void *new_values(column *c, uint32_t width, arena *a) {
    c->width = width;
    return c->values = arena_padded(a, c->rows, width);
}

static bool widen_small(const arrow_layout *l, column *c, arena *a) {
    const void *small = c->values;
    int32_t *out = new_values(c, 4, a);
    for (size_t i = 0; out && i < c->rows; i++)
        out[i] = (int32_t)arrow_integer(small, l->width, l->is_unsigned, (int64_t)i);
    return out;
}

static bool days_of_millis(column *c, fault_list *faults) {
    const int64_t *millis = c->values;
    int32_t *out = new_values(c, 4, faults->arena);
    for (size_t i = 0; out && i < c->rows; i++) {
        out[i] = (int32_t)(millis[i] / MS_PER_DAY);
        if ((int64_t)out[i] * MS_PER_DAY == millis[i]) continue;
        stored_refuse_number(faults, i, millis[i], 0, "milliseconds are not the start of a date");
        out[i] = 0;
    }
    return out;
}

static bool millis_of_seconds(const arrow_layout *l, column *c, fault_list *faults) {
    const void *seconds = c->values;
    int64_t *out = new_values(c, 8, faults->arena);
    for (size_t i = 0; out && i < c->rows; i++) {
        int64_t v = arrow_integer(seconds, l->width, false, (int64_t)i);
        if (!__builtin_mul_overflow(v, MS_PER_SECOND, &out[i])) continue;
        stored_refuse_number(faults, i, v, 0, "is too many seconds for a timestamp");
        out[i] = 0;
    }
    return out;
}

/* False if it needs more than 128 bits. */
ALWAYS_INLINE bool read_wide(const arrow_layout *l, const char *values, size_t row, int128 *out) {
    if (l->width <= 8) return *out = arrow_integer(values, l->width, false, (int64_t)row), true;
    memcpy(out, values + row * l->width, sizeof *out);
    int128 high = l->is_unsigned ? 0 : *out >> 127;
    if (l->width > 16) memcpy(&high, values + row * l->width + sizeof high, sizeof high);
    return high == *out >> 127;
}

/* Decimals of every width, and durations, which become seconds. */
static bool convert_decimals(const arrow_layout *l, column *c, fault_list *faults) {
    static const char reason[] = "has more digits than the precision of its type";
    const char *stored = c->values;
    const int128 factor = power_of_ten(l->exponent), largest = number_limit(c->type) / factor;
    int128 *wide = new_values(c, 16, faults->arena);
    if (!wide) return false;
    bool narrow = true;
    for (size_t i = 0; i < c->rows; i++) {
        int128 v;
        if (UNLIKELY(!read_wide(l, stored, i, &v))) {
            fault_add(faults, (fault){(uint32_t)i, .reason = "the number has more than 38 digits"});
            v = 0;
        } else if (UNLIKELY(v < -largest || v > largest)) {
            stored_refuse_number(faults, i, v, c->type->scale, reason);
            v = 0;
        }
        wide[i] = v *= factor;
        narrow &= v == (int64_t)v;
    }
    if (narrow) c->width = 8;
    for (size_t i = 0; narrow && i < c->rows; i++) ((int64_t *)c->values)[i] = (int64_t)wide[i];
    return true;
}

/* As ISO 8601 durations, since no type of Iceberg's keeps months, days and seconds apart. */
static bool print_intervals(const arrow_layout *l, column *c, arena *a) {
    const column stored = *c;
    if (!column_new(stored.type, stored.rows, stored.rows * INTERVAL_MAX_CHARS, a, c)) return false;
    c->valid = stored.valid;
    for (size_t i = 0; i < c->rows; i++) {
        const char *at = (const char *)stored.values + i * l->width;
        int32_t first = (int32_t)load_u32(at), second = (int32_t)load_u32(at + 4);
        int32_t months = l->width == 8 ? 0 : first, days = l->width == 4 ? 0 : l->width == 8 ? first : second;
        int64_t nanos = l->width == 4 ? 0 : l->width == 8 ? (int64_t)second * NS_PER_MS : (int64_t)load_u64(at + 8);
        char seconds[NUMBER_MAX_CHARS];
        size_t size = number_trimmed_size((span){seconds, number_format(nanos, 9, seconds)});
        int length = snprintf((char *)c->values + c->offsets[i], INTERVAL_MAX_CHARS, "P%" PRId32 "M%" PRId32 "DT%.*sS",
                              months, days, (int)size, seconds);
        c->offsets[i + 1] = c->offsets[i] + (column_is_null(c, i) ? 0 : (uint32_t)length);
    }
    return true;
}

static bool take_step(const arrow_layout *l, column *c, fault_list *faults) {
    switch (l->step) {
    case STEP_NONE: break;
    case STEP_SMALL_INTEGER: return widen_small(l, c, faults->arena);
    case STEP_BYTE_BOOL:
        for (uint8_t *v = c->values, *end = v + c->rows; v < end; v++) *v = *v != 0;
        break;
    case STEP_DATE_MILLIS: return days_of_millis(c, faults);
    case STEP_SECONDS: return millis_of_seconds(l, c, faults);
    case STEP_DURATION:
    case STEP_WIDE_DECIMAL: return convert_decimals(l, c, faults);
    case STEP_INTERVAL: return print_intervals(l, c, faults->arena);
    }
    return true;
}

bool arrow_convert_values(const arrow_layout *l, column *c, fault_list *faults) {
    return take_step(l, c, faults) && stored_convert(l->form, c, faults);
}
