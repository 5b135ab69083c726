/* Values of a fixed width (ORC spec: Column Encodings). */
#include "base/calendar.h"
#include "base/cpu.h"
#include "column/number.h"
#include "format/orc/reader.h"
#include "format/stored.h"
#include "format/varint.h"

#define YEAR_2015 INT64_C(1420070400)
#define MOST_SECONDS (INT64_MAX / US_PER_SECOND - 2 * YEAR_2015)
enum { NS_PER_US = 1000, NS_PER_MS = 1000000, NS_PER_SECOND = 1000000000, MOST_DECIMAL_BYTES = 19 };

static FALLIBLE allocate(column *out, uint32_t width, arena *a, calve_error *err) {
    out->width = width;
    TRY_ALLOC(out->values = arena_padded(a, out->rows, width));
    return CALVE_OK;
}

ALWAYS_INLINE bool narrow_body(const int64_t *restrict wide, size_t count, int32_t *restrict out) {
    uint64_t high = 0;
    for (size_t i = 0; i < count; i++) out[i] = (int32_t)wide[i], high |= ((uint64_t)wide[i] + 0x80000000) >> 32;
    return !high;
}
KERNEL(bool, narrow, (const int64_t *wide, size_t count, int32_t *out), (wide, count, out))

static FALLIBLE read_integers(orc_column *c, fault_list *faults, column *out, calve_error *err) {
    void *stored;
    TRY(orc_runs_take(orc_column_runs(c, STREAM_DATA), out->rows, &stored, err));
    if (type_width(out->type) != sizeof(int32_t)) {
        out->values = stored, out->width = type_width(out->type);
        TRY_ALLOC(out->type->kind != TYPE_TIME || stored_convert(FORM_MICROS, out, faults));
        return CALVE_OK;
    }
    TRY(allocate(out, sizeof(int32_t), faults->arena, err));
    if (c->type->kind != ORC_BYTE)
        return narrow(stored, out->rows, out->values) ? CALVE_OK : orc_damaged(err, "an integer has more than 32 bits");
    for (size_t i = 0; i < out->rows; i++) ((int32_t *)out->values)[i] = (int32_t)((const int8_t *)stored)[i];
    return CALVE_OK;
}

static FALLIBLE read_reals(orc_column *c, arena *a, column *out, calve_error *err) {
    void *stored;
    TRY(allocate(out, type_width(out->type), a, err));
    TRY(orc_stream_take(&orc_column_runs(c, STREAM_DATA)->stream, out->rows * out->width, &stored, err));
    memcpy(out->values, stored, out->rows * out->width);
    return CALVE_OK;
}

/* A zigzag varint of up to 128 bits, which padding follows. NULL if it is longer. */
static const uint8_t *take_wide(const uint8_t *at, int128 *out) {
    uint128 bits = 0;
    for (unsigned shift = 0; shift < 128; shift += 7) {
        bits |= (uint128)(*at & 127) << shift;
        if (shift == 126 && *at > 3) break;
        if (*at++ < 128) return *out = (int128)((bits >> 1) ^ -(bits & 1)), at;
    }
    return NULL;
}

/* Decodes at least one, and goes on while the stream surely holds the next. Gives their number, or 0 for damage. */
static size_t take_unscaled(orc_stream *s, size_t count, int128 *out) {
    const uint8_t *at = s->at, *stop = s->stop;
    size_t i = 0;
    do {
        uint64_t bits;
        const uint8_t *next = varint_take_padded(at, &bits);
        out[i] = (int64_t)zigzag_decode(bits);
        at = LIKELY(next) ? next : take_wide(at, &out[i]);
        if (UNLIKELY(!at || at > stop)) return 0;
    } while (++i < count && stop - at >= MOST_DECIMAL_BYTES);
    s->at = (uint8_t *)at;
    return i;
}

/* Each value has a scale of its own, since Java's writer drops the zeros at its end. */
static void rescale(const int64_t *scales, column *out, fault_list *faults) {
    int128 *values = out->values;
    const int64_t wanted = (int64_t)out->type->scale;
    for (size_t i = 0; i < out->rows; i++) {
        if (scales[i] == wanted || !values[i]) continue;
        int128 stored = values[i];
        bool usual = scales[i] >= 0 && scales[i] <= TYPE_MAX_PRECISION;
        bool possible = scales[i] >= -TYPE_MAX_PRECISION && scales[i] <= TYPE_MAX_PRECISION &&
                        stored > -power_of_ten(TYPE_MAX_PRECISION) && stored < power_of_ten(TYPE_MAX_PRECISION);
        if (possible && number_rescale(stored, (int)scales[i], out->type, &values[i]) == FITS) continue;
        values[i] = 0;
        if (usual)
            stored_refuse_number(faults, i, stored, (int8_t)scales[i],
                                 "does not fit the precision and scale of its column");
        else
            fault_add(faults, (fault){.row = (uint32_t)i, .reason = "a decimal's scale is out of range"});
    }
}

static FALLIBLE read_decimals(orc_column *c, fault_list *faults, column *out, calve_error *err) {
    orc_stream *s = &orc_column_runs(c, STREAM_DATA)->stream;
    TRY(allocate(out, sizeof(int128), faults->arena, err));
    for (size_t done = 0, more; done < out->rows; done += more) {
        TRY(orc_stream_want(s, MOST_DECIMAL_BYTES, err));
        more = take_unscaled(s, out->rows - done, (int128 *)out->values + done);
        if (!more) return orc_damaged(err, "a decimal is malformed");
    }
    void *scales;
    TRY(orc_runs_take(orc_column_runs(c, STREAM_SECOND), out->rows, &scales, err));
    rescale(scales, out, faults);
    TRY_ALLOC(stored_convert(FORM_DECIMAL, out, faults));
    return CALVE_OK;
}

/* The low three bits tell how many zeros were dropped. Some writers count back from the second, before 1970. */
ALWAYS_INLINE int64_t expand_nanos(int64_t stored) {
    static const int64_t scales[8] = {1, 100, 1000, 10000, 100000, 1000000, 10000000, 100000000};
    return CLAMP(stored >> 3, -NS_PER_SECOND, NS_PER_SECOND) * scales[stored & 7];
}

/* Seconds count from the start of 2015 in the zone. Each pair becomes microseconds on the zone's clock and the
 * nanoseconds that are left. Gives whether any are. */
static bool combine(const zone *z, bool as_java, size_t count, int64_t *seconds, int64_t *nanos, fault_list *faults) {
    zone_period period = zone_period_at(z, YEAR_2015 - zone_period_at(z, YEAR_2015, false).offset, as_java);
    const int64_t epoch = YEAR_2015 - period.offset;
    int64_t finer = 0;
    for (size_t i = 0; i < count; i++) {
        int64_t second = seconds[i], nano = expand_nanos(nanos[i]);
        if (UNLIKELY(second < -MOST_SECONDS || second > MOST_SECONDS || nano <= -NS_PER_SECOND ||
                     nano >= NS_PER_SECOND)) {
            fault_add(faults, (fault){.row = (uint32_t)i, .reason = "a timestamp is out of range"});
            second = nano = 0;
        }
        second += epoch;
        second -= (second < 0) & (nano >= NS_PER_MS); /* writers divide milliseconds towards zero */
        if (UNLIKELY(second < period.from || second >= period.until)) period = zone_period_at(z, second, as_java);
        seconds[i] = (second + period.offset) * US_PER_SECOND + nano / NS_PER_US;
        finer |= nanos[i] = nano % NS_PER_US;
    }
    return finer;
}

static FALLIBLE read_timestamps(const orc_reader *r, orc_column *c, fault_list *faults, column *out, calve_error *err) {
    static const datatype local = {.kind = TYPE_TIMESTAMP}, instant = {.kind = TYPE_TIMESTAMPTZ};
    static const zone utc = {0};
    void *micros, *nanos;
    TRY(orc_runs_take(orc_column_runs(c, STREAM_DATA), out->rows, &micros, err));
    TRY(orc_runs_take(orc_column_runs(c, STREAM_SECOND), out->rows, &nanos, err));
    bool is_local = c->type->kind == ORC_TIMESTAMP;
    if (!combine(is_local ? &r->zone : &utc, r->footer->from_java, out->rows, micros, nanos, faults) && c->type->top) {
        /* No other type holds this one, so the batch may have the type that needs no cast. */
        out->type = is_local ? &local : &instant, out->values = micros, out->width = sizeof(int64_t);
        return CALVE_OK;
    }
    TRY(allocate(out, sizeof(int128), faults->arena, err));
    for (size_t i = 0; i < out->rows; i++)
        ((int128 *)out->values)[i] = (int128)((int64_t *)micros)[i] * NS_PER_US + ((int64_t *)nanos)[i];
    return CALVE_OK;
}

calve_status orc_values_read(const orc_reader *r, orc_column *c, fault_list *faults, column *out, calve_error *err) {
    switch (c->type->kind) {
    case ORC_FLOAT:
    case ORC_DOUBLE: return read_reals(c, faults->arena, out, err);
    case ORC_DECIMAL: return read_decimals(c, faults, out, err);
    case ORC_DATE: TRY(read_integers(c, faults, out, err)); break;
    case ORC_TIMESTAMP:
    case ORC_INSTANT: TRY(read_timestamps(r, c, faults, out, err)); break;
    default: return read_integers(c, faults, out, err);
    }
    if (r->footer->julian) stored_from_julian(out, faults);
    return CALVE_OK;
}
