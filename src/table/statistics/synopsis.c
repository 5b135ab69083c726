/* Hashes are stored, so they must never change. They stay the same when a column is widened. */
#include "table/statistics/synopsis.h"

#include "iceberg/bound.h"
#include "table/statistics/fields.h"

#include <math.h>
#include <stdlib.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

typedef struct seen_codes {
    uint64_t dictionary_id;
    buffer flags;
} seen_codes;

bool synopsis_init(synopsis *s, const schema *columns) {
    *s = (synopsis){columns, 0, calloc(columns->count + 1, sizeof *s->columns),
                    calloc(columns->count + 1, sizeof *s->seen)};
    return s->columns && s->seen;
}

void synopsis_clear(synopsis *s) {
    s->rows = 0;
    memset(s->columns, 0, s->schema->count * sizeof *s->columns);
    for (size_t i = 0; i < s->schema->count; i++) s->seen[i].dictionary_id = 0;
}

void synopsis_free(synopsis *s) {
    for (size_t i = 0; s->seen && i < s->schema->count; i++) buffer_free(&s->seen[i].flags);
    free(s->seen);
    free(s->columns);
    *s = (synopsis){0};
}

static void keep(extreme *e, const datatype *t, value v) {
    e->known = true, e->value = v;
    if (value_member_of(t) != VALUE_BYTES) return;
    size_t size = MIN(v.bytes.size, EXTREME_BYTES);
    while (t->kind == TYPE_STRING && size && size < v.bytes.size && (v.bytes.data[size] & 0xC0) == 0x80) size--;
    if (size) memcpy(e->bytes, v.bytes.data, size);
    e->value.bytes = (span){e->bytes, size};
}

static void widen(column_synopsis *s, const datatype *t, value low, value high) {
    if (low.null || high.null) return;
    if (!s->low.known || value_compare(t, &low, &s->low.value) < 0) keep(&s->low, t, low);
    if (!s->high.known || value_compare(t, &high, &s->high.value) > 0) keep(&s->high, t, high);
}

static inline uint64_t mix(uint64_t x) {
    x = (x ^ x >> 32 ^ UINT64_C(0x9E3779B97F4A7C15)) * UINT64_C(0xD6E8FEB86659FD93);
    x = (x ^ x >> 32) * UINT64_C(0xD6E8FEB86659FD93);
    return x ^ x >> 32;
}

/* Each of these takes a column that has rows and no NULL, and gives the number of hashes that it has made. */

ALWAYS_INLINE size_t hash_integers(column_synopsis *s, const column *c, unsigned width, uint64_t *restrict hashes) {
    int64_t low = INT64_MAX, high = INT64_MIN;
    for (size_t i = 0, rows = c->rows; i < rows; i++) {
        int64_t v = width == 8   ? ((const int64_t *)c->values)[i]
                    : width == 4 ? ((const int32_t *)c->values)[i]
                                 : ((const uint8_t *)c->values)[i];
        low = MIN(low, v), high = MAX(high, v);
        hashes[i] = mix((uint64_t)v);
    }
    if (value_member_of(c->type) == VALUE_WIDE)
        widen(s, c->type, (value){.wide = low}, (value){.wide = high});
    else
        widen(s, c->type, (value){.integer = low}, (value){.integer = high});
    return c->rows;
}

static size_t hash_wide(column_synopsis *s, const column *c, uint64_t *restrict hashes) {
    int128 low = column_decimal(c, 0), high = low;
    for (size_t i = 0; i < c->rows; i++) {
        int128 v = column_decimal(c, i);
        low = MIN(low, v), high = MAX(high, v);
        hashes[i] = mix(v == (int64_t)v ? (uint64_t)v : (uint64_t)v + mix((uint64_t)(v >> 64)));
    }
    widen(s, c->type, (value){.wide = low}, (value){.wide = high});
    return c->rows;
}

/* NaN is one distinct value, but no extreme. */
static size_t hash_reals(column_synopsis *s, const column *c, uint64_t *restrict hashes) {
    double low = INFINITY, high = -INFINITY;
    for (size_t i = 0; i < c->rows; i++) {
        double v = (c->width == 4 ? (double)((const float *)c->values)[i] : ((const double *)c->values)[i]) + 0.0;
        low = v < low ? v : low, high = v > high ? v : high;
        hashes[i] = mix(isnan(v) ? UINT64_MAX : load_u64(&v));
    }
    if (low <= high) widen(s, c->type, (value){.real = low}, (value){.real = high});
    return c->rows;
}

static inline span bytes_at(const column *c, size_t row) {
    return c->width && !type_is_bytes(c->type) ? (span){(const char *)c->values + row * c->width, c->width}
                                               : column_bytes(c, row);
}

/* Most pairs differ in their first byte. */
static inline bool is_before(span a, span b) {
    return a.size && b.size && a.data[0] != b.data[0] ? (uint8_t)a.data[0] < (uint8_t)b.data[0]
                                                      : span_compare(a, b) < 0;
}

/* `seen` is for a coded column, and else NULL. */
static size_t hash_bytes(column_synopsis *s, const column *c, char *seen, uint64_t *restrict hashes) {
    span low = bytes_at(c, 0), high = low;
    size_t count = 0, total = 0;
    for (size_t i = 0; i < c->rows; i++) {
        span v = bytes_at(c, i);
        total += v.size;
        if (seen && seen[c->codes[i]]) continue;
        if (seen) seen[c->codes[i]] = 1;
        if (is_before(v, low)) low = v;
        if (is_before(high, v)) high = v;
        hashes[count++] = XXH3_64bits(v.data, v.size);
    }
    s->bytes += (int64_t)total;
    widen(s, c->type, (value){.bytes = low}, (value){.bytes = high});
    return count;
}

static bool follow_dictionary(seen_codes *seen, const dictionary *d) {
    if (seen->dictionary_id != d->id) buffer_clear(&seen->flags);
    seen->dictionary_id = d->id;
    if (d->entries.rows <= seen->flags.size) return true;
    size_t more = d->entries.rows - seen->flags.size;
    char *room = buffer_room(&seen->flags, more);
    if (room) memset(room, 0, more), seen->flags.size += more;
    return room != NULL;
}

static bool add_values(column_synopsis *s, seen_codes *seen, const column *c, arena *a) {
    uint64_t *hashes = arena_padded(a, c->rows, sizeof *hashes);
    if (!hashes || (c->codes && !follow_dictionary(seen, c->dictionary))) return false;
    value_member member = value_member_of(c->type);
    size_t count = member == VALUE_BYTES  ? hash_bytes(s, c, c->codes ? seen->flags.data : NULL, hashes)
                   : member == VALUE_REAL ? hash_reals(s, c, hashes)
                   : c->width == 16       ? hash_wide(s, c, hashes)
                   : c->width == 8        ? hash_integers(s, c, 8, hashes)
                   : c->width == 4        ? hash_integers(s, c, 4, hashes)
                                          : hash_integers(s, c, 1, hashes);
    if (member != VALUE_BYTES) s->bytes += (int64_t)(c->rows * type_width(c->type));
    sketch_add(&s->distinct, hashes, count);
    return true;
}

static bool add_column(column_synopsis *s, seen_codes *seen, const column *c, arena *a) {
    size_t count = c->rows;
    uint32_t *present = NULL;
    if (c->valid) {
        if (!(present = arena_padded(a, c->rows, sizeof *present))) return false;
        count = 0;
        for (uint32_t i = 0; i < c->rows; i++) present[count] = i, count += c->valid[i];
    }
    s->rows += (int64_t)c->rows, s->nulls += (int64_t)(c->rows - count);
    if (!count || !synopsis_has_values(c->type)) return true;
    column values = *c;
    values.valid = NULL;
    if (count == c->rows) return add_values(s, seen, &values, a);
    column taken;
    return column_take(&values, present, count, a, &taken) && add_values(s, seen, &taken, a);
}

bool synopsis_add(synopsis *s, const batch *rows, arena *a) {
    s->rows += (int64_t)rows->rows;
    for (size_t i = 0; i < s->schema->count; i++) {
        arena_mark mark = arena_here(a);
        if (!add_column(&s->columns[i], &s->seen[i], &rows->columns[i], a)) return false;
        arena_rewind(a, mark);
    }
    return true;
}

void synopsis_merge(synopsis *into, const synopsis *from) {
    into->rows += from->rows;
    for (size_t i = 0; i < into->schema->count; i++) {
        column_synopsis *to = &into->columns[i];
        const column_synopsis *c = &from->columns[i];
        to->rows += c->rows, to->nulls += c->nulls, to->bytes += c->bytes;
        if (c->low.known) widen(to, &into->schema->fields[i].type, c->low.value, c->high.value);
        sketch_merge(&to->distinct, &c->distinct);
    }
}

void synopsis_encode(const synopsis *s, buffer *out) {
    SCOPED(buffer_free) buffer distinct = {0};
    put_number(out, s->rows);
    for (size_t i = 0; i < s->schema->count; i++) {
        const field *f = &s->schema->fields[i];
        const column_synopsis *c = &s->columns[i];
        char scratch[16];
        put_number(out, f->id), put_number(out, c->rows), put_number(out, c->nulls), put_number(out, c->bytes);
        put_number(out, c->low.known);
        if (c->low.known) put_bytes(out, bound_encode(&f->type, &c->low.value, scratch));
        if (c->low.known) put_bytes(out, bound_encode(&f->type, &c->high.value, scratch));
        buffer_clear(&distinct);
        sketch_encode(&c->distinct, &distinct);
        put_bytes(out, buffer_span(&distinct));
        out->failed |= distinct.failed;
    }
}

bool synopsis_merge_encoded(synopsis *into, span bytes) {
    field_reader r = {.rest = bytes};
    if (__builtin_add_overflow(into->rows, take_number(&r), &into->rows)) return false;
    for (size_t next = 0; r.rest.size && !r.failed; next++) {
        int64_t id = take_number(&r), rows = take_number(&r), nulls = take_number(&r), size = take_number(&r);
        bool bounded = take_number(&r);
        span low = bounded ? take_bytes(&r) : span_of(""), high = bounded ? take_bytes(&r) : low;
        span distinct = take_bytes(&r);
        bool in_place = next < into->schema->count && into->schema->fields[next].id == id;
        int index = in_place ? (int)next : schema_find_id(into->schema, (int32_t)id);
        if (index < 0) continue;
        column_synopsis *c = &into->columns[index];
        const datatype *t = &into->schema->fields[index].type;
        if (bounded && synopsis_has_values(t)) widen(c, t, bound_decode(t, low), bound_decode(t, high));
        r.failed |= __builtin_add_overflow(c->rows, rows, &c->rows) ||
                    __builtin_add_overflow(c->nulls, nulls, &c->nulls) ||
                    __builtin_add_overflow(c->bytes, size, &c->bytes) || !sketch_merge_encoded(&c->distinct, distinct);
    }
    return !r.failed;
}
