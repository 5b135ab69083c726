#include "table/placement.h"

#include "base/cpu.h"
#include "load/route.h"
#include "table/interval.h"
#include "table/key_set.h"

#include <stdlib.h>

enum { OF_TABLE = -1, OF_TEMPLATE = -2 };

/* One key of a LIST, or with no key its DEFAULT. */
typedef struct {
    int32_t owner; /* the partition whose own subpartition it is, or one of the two above */
    int32_t index;
    const value *key;
} listed;

struct placer {
    const scheme *scheme;
    listed *keys; /* in order */
    size_t nkeys;
    int64_t *bounds; /* of a range over one column, if they all fit; without MAXVALUE */
    size_t nbounds;
};

static int compare_listed(const void *left, const void *right, void *context) {
    const listed *a = left, *b = right;
    const scheme *s = context;
    if (a->owner != b->owner) return a->owner < b->owner ? -1 : 1;
    if (!a->key || !b->key) return !a->key - !b->key;
    return scheme_compare(a->owner == OF_TABLE ? &s->level : &s->sublevel, a->key, b->key);
}

static bool list_keys(placer *p, const scheme_level *level, int32_t owner, scheme_parts parts, arena *a) {
    for (size_t i = 0; level->method == SCHEME_LIST && i < parts.count; i++) {
        for (size_t k = 0; k < MAX(parts.items[i].ntuples, 1); k++) {
            listed *entry = ARENA_PUSH(a, p->keys, p->nkeys);
            if (!entry) return false;
            *entry =
                (listed){owner, (int32_t)i, parts.items[i].ntuples ? parts.items[i].values + k * level->count : NULL};
        }
    }
    return true;
}

static bool list_bounds(placer *p, arena *a) {
    const scheme *s = p->scheme;
    value_member member = value_member_of(&s->level.types[0]);
    if (s->level.method != SCHEME_RANGE || s->level.count > 1 || (member != VALUE_INTEGER && member != VALUE_WIDE))
        return true;
    if (!(p->bounds = ARENA_NEW(a, int64_t, s->parts.count))) return false;
    for (const scheme_part *part = s->parts.items; part < s->parts.items + s->parts.count && !part->values->null;
         part++) {
        int128 bound = member == VALUE_WIDE ? part->values->wide : part->values->integer;
        if (bound != (int64_t)bound) return p->bounds = NULL, true;
        p->bounds[p->nbounds++] = (int64_t)bound;
    }
    return true;
}

const placer *placer_new(const scheme *s, arena *a) {
    placer *p = ARENA_NEW(a, placer, 1);
    if (!p) return NULL;
    p->scheme = s;
    if (!list_bounds(p, a) || !list_keys(p, &s->level, OF_TABLE, s->parts, a) ||
        !list_keys(p, &s->sublevel, OF_TEMPLATE, s->template, a))
        return NULL;
    for (size_t i = 0; i < s->parts.count; i++)
        if (!list_keys(p, &s->sublevel, (int32_t)i, s->parts.items[i].subparts, a)) return NULL;
    if (p->nkeys) qsort_r(p->keys, p->nkeys, sizeof *p->keys, compare_listed, (void *)s);
    return p;
}

calve_status placer_of_table(const table_metadata *m, arena *a, const placer **out, calve_error *err) {
    scheme *s = ARENA_NEW(a, scheme, 1);
    TRY_ALLOC(s);
    TRY(scheme_read(m, a, s, err));
    *out = NULL;
    if (s->level.method) TRY_ALLOC(*out = placer_new(s, a));
    return CALVE_OK;
}

const scheme *placer_scheme(const placer *p) { return p->scheme; }

static int32_t find_listed(const placer *p, int32_t owner, const value *key) {
    for (size_t low = 0, high = p->nkeys; low < high;) {
        size_t middle = (low + high) / 2;
        int order = compare_listed(&(listed){owner, 0, key}, &p->keys[middle], (void *)p->scheme);
        if (order == 0) return p->keys[middle].index;
        if (order < 0) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    return key ? find_listed(p, owner, NULL) : PLACE_NONE;
}

/* A NULL key is above every value and below MAXVALUE. */
static bool is_below(const scheme_level *level, const value *key, const value *bound) {
    for (size_t i = 0; i < level->count; i++) {
        int order = bound[i].null ? -1 : scheme_compare_values(&level->types[i], &key[i], &bound[i]);
        if (order) return order < 0;
    }
    return false;
}

static int32_t find_range(const scheme *s, const value *key) {
    size_t low = 0;
    for (size_t high = s->parts.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (is_below(&s->level, key, s->parts.items[middle].values)) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    if (low < s->parts.count) return (int32_t)low;
    int128 number = s->interval && !key->null ? (int128)low + interval_ordinal(s, key) : SCHEME_MOST_PARTITIONS;
    return number < SCHEME_MOST_PARTITIONS ? (int32_t)number : PLACE_NONE;
}

/* NULL goes to the first partition. */
static int32_t find_bucket(const scheme_level *level, size_t buckets, const value *key) {
    return key->null ? 0 : transform_bucket((int32_t)buckets, &level->types[0], key);
}

int32_t place_key(const placer *p, const value *key) {
    const scheme *s = p->scheme;
    if (s->level.method == SCHEME_HASH) return find_bucket(&s->level, s->parts.count, key);
    return s->level.method == SCHEME_LIST ? find_listed(p, OF_TABLE, key) : find_range(s, key);
}

int32_t place_subkey(const placer *p, int32_t partition, const value *key) {
    const scheme *s = p->scheme;
    if (partition < 0) return partition;
    if (s->sublevel.method == SCHEME_HASH) return find_bucket(&s->sublevel, s->template.count, key);
    return find_listed(p, scheme_subparts(s, partition) == &s->template ? OF_TEMPLATE : partition, key);
}

ALWAYS_INLINE int64_t key_at(const column *c, size_t row) {
    return c->width == 8 ? ((const int64_t *)c->values)[row] : ((const int32_t *)c->values)[row];
}

static value key_value(const column *c, int64_t key) {
    return c->type->kind == TYPE_DECIMAL ? (value){.wide = key} : (value){.integer = key};
}

/* Searches just the edges that lie between the batch's least and greatest keys, which are few as a rule. */
ALWAYS_INLINE void search_edges_body(const column *keys, const int64_t *edges, size_t count, int32_t first,
                                     int32_t *restrict parts) {
    enum { FEW = 32 };
    size_t rows = keys->rows;
    for (size_t i = 0; i < rows; i++) parts[i] = first;
    if (count <= FEW) {
        for (size_t e = 0; e < count; e++)
            for (size_t i = 0; i < rows; i++) parts[i] += edges[e] <= key_at(keys, i);
        return;
    }
    for (size_t left = count + 1; left > 1; left -= left / 2)
        for (size_t i = 0; i < rows; i++)
            parts[i] += edges[(size_t)(parts[i] - first) + left / 2 - 1] <= key_at(keys, i) ? (int32_t)(left / 2) : 0;
}
KERNEL_VOID(search_edges,
            (const column *keys, const int64_t *edges, size_t count, int32_t first, int32_t *restrict parts),
            (keys, edges, count, first, parts))

/* Places a column of integers, unless some lie beyond the last partition or they span too many. */
static bool place_integers(const placer *p, const column *keys, arena *a, int32_t *parts) {
    const scheme *s = p->scheme;
    int64_t low = INT64_MAX, high = INT64_MIN;
    for (size_t i = 0; i < keys->rows; i++) {
        if (column_is_null(keys, i)) continue;
        low = MIN(low, key_at(keys, i)), high = MAX(high, key_at(keys, i));
    }
    if (low > high) return false;
    value least = key_value(keys, low), greatest = key_value(keys, high);
    int32_t first = find_range(s, &least), last = find_range(s, &greatest),
            for_null = find_range(s, &(value){.null = true});
    int64_t *edges =
        last < 0 || (size_t)(last - first) > keys->rows ? NULL : ARENA_NEW(a, int64_t, (size_t)(last - first));
    if (!edges) return false;
    for (int32_t number = first; number < last; number++) {
        value bound = (size_t)number < p->nbounds ? key_value(keys, p->bounds[number])
                                                  : interval_bound(s, number - (int64_t)p->nbounds + 1);
        edges[number - first] = keys->type->kind == TYPE_DECIMAL ? (int64_t)bound.wide : bound.integer;
    }
    search_edges(keys, edges, (size_t)(last - first), first, parts);
    for (size_t i = 0; keys->valid && i < keys->rows; i++) parts[i] = keys->valid[i] ? parts[i] : for_null;
    return true;
}

/* Looks up each distinct key once. With `parts` it places within them. */
static bool place_groups(const placer *p, const scheme_level *level, const batch *rows, int32_t *parts, arena *a,
                         int32_t *out) {
    static const datatype integers = {.kind = TYPE_INT};
    column columns[SCHEME_MOST_COLUMNS + 1];
    batch keys = {rows->rows, level->count + (parts != NULL), columns};
    for (size_t i = 0; i < level->count; i++) columns[i] = rows->columns[level->columns[i]];
    columns[level->count] = (column){.type = &integers, .rows = rows->rows, .width = 4, .values = parts};
    routing groups;
    if (!route_rows(&keys, NULL, a, &groups)) return false;
    for (size_t g = 0; g < groups.count; g++) {
        size_t row = routing_first_row(&groups, g);
        value key[SCHEME_MOST_COLUMNS];
        for (size_t i = 0; i < level->count; i++) key[i] = column_value(&columns[i], row);
        int32_t found = parts ? place_subkey(p, parts[row], key) : place_key(p, key);
        for (uint32_t at = groups.starts[g]; at < groups.starts[g + 1]; at++)
            out[groups.rows ? groups.rows[at] : at] = found;
    }
    return true;
}

static bool place_buckets(const column *keys, size_t buckets, arena *a, int32_t *out) {
    column result;
    if (!transform_column((transform){TRANSFORM_BUCKET, (int32_t)buckets}, keys, a, &result)) return false;
    memcpy(out, result.values, keys->rows * sizeof *out);
    return true;
}

bool place_rows(const placer *p, const batch *rows, arena *a, int32_t *parts, int32_t *subparts) {
    const scheme *s = p->scheme;
    const column *keys = &rows->columns[s->level.columns[0]];
    if (s->level.method == SCHEME_HASH) {
        if (!place_buckets(keys, s->parts.count, a, parts)) return false;
    } else if (!(p->bounds && (keys->width == 4 || keys->width == 8) && place_integers(p, keys, a, parts))) {
        if (!place_groups(p, &s->level, rows, NULL, a, parts)) return false;
    }
    if (!subparts || !s->sublevel.method) return true;
    if (s->sublevel.method == SCHEME_LIST) return place_groups(p, &s->sublevel, rows, parts, a, subparts);
    return place_buckets(&rows->columns[s->sublevel.columns[0]], s->template.count, a, subparts);
}

static void refuse(const scheme_level *level, const batch *rows, size_t row, const char *reason, fault_list *faults) {
    enum { ORA_NO_PARTITION = 14400 };
    SCOPED(buffer_free) buffer key = {0};
    column keys[SCHEME_MOST_COLUMNS];
    for (size_t i = 0; i < level->count; i++) keys[i] = rows->columns[level->columns[i]];
    key_print_text(keys, level->count, row, &key);
    fault_add(faults, (fault){(uint32_t)row, (int32_t)level->columns[0], buffer_span(&key), reason, ORA_NO_PARTITION});
}

bool place_or_refuse(const placer *p, const batch *rows, fault_list *faults, int32_t **out) {
    const scheme *s = p->scheme;
    bool listed_subparts = s->sublevel.method == SCHEME_LIST;
    int32_t *parts = *out = arena_padded(faults->arena, rows->rows, sizeof *parts), strays = 0;
    int32_t *last = listed_subparts ? arena_padded(faults->arena, rows->rows, sizeof *last) : parts;
    if (!parts || !last || !place_rows(p, rows, faults->arena, parts, listed_subparts ? last : NULL)) return false;
    for (size_t i = 0; i < rows->rows; i++) strays |= last[i];
    if (strays >= 0) return true;
    const bool *known = fault_rows(faults, rows->rows);
    if (!known) return false;
    for (size_t i = 0; i < rows->rows; i++) {
        if (known[i] || last[i] >= 0) continue;
        refuse(parts[i] < 0 ? &s->level : &s->sublevel, rows, i,
               parts[i] < 0 ? "fits no partition; add one for it" : "fits no subpartition; add one for it", faults);
    }
    return true;
}

/* What is known of one key column in a file: its values lie from `lower` to `upper`, where null is above all. */
typedef struct {
    value lower, upper;
    bool bounded_below;
} extent;

const value *file_partition_value(const table_metadata *owner, const data_file *f, int32_t source_id, transform t) {
    const partition_spec *spec = metadata_spec(owner, f->spec_id);
    for (size_t i = 0; spec && i < spec->count; i++) {
        const partition_field *pf = &spec->fields[i];
        if (pf->source_id == source_id && pf->transform.kind == t.kind && pf->transform.parameter == t.parameter)
            return &f->partition[i];
    }
    return NULL;
}

static extent extent_of(const table_metadata *owner, const data_file *f, size_t index) {
    const field *key = &owner->schema.fields[index];
    const value *exact = file_partition_value(owner, f, key->id, (transform){TRANSFORM_IDENTITY, 0}),
                null = {.null = true};
    if (exact) return (extent){*exact, *exact, true};
    for (const column_stats *s = f->stats; s < f->stats + f->nstats; s++) {
        if (s->field_id != key->id) continue;
        if (s->nulls == f->rows) return (extent){null, null, true};
        bool only_numbers = s->nulls == 0 && (value_member_of(&key->type) != VALUE_REAL || s->nans == 0);
        return (extent){s->lower, only_numbers ? s->upper : null, !s->lower.null};
    }
    return (extent){null, null, false};
}

/* Gives the corners of the box that the file's keys lie in, and tells whether they are one key. */
static bool corners(const scheme_level *level, const table_metadata *owner, const data_file *f, value *low, value *high,
                    bool *bounded_below) {
    *bounded_below = true;
    for (size_t i = 0; i < level->count; i++) {
        extent e = extent_of(owner, f, level->columns[i]);
        low[i] = e.lower, high[i] = e.upper;
        *bounded_below &= e.bounded_below;
    }
    return *bounded_below && scheme_compare(level, low, high) == 0;
}

static int32_t bucket_in_tuple(const scheme_level *level, size_t buckets, const table_metadata *owner,
                               const data_file *f) {
    if (level->method != SCHEME_HASH) return PLACE_UNKNOWN;
    const value *v = file_partition_value(owner, f, owner->schema.fields[level->columns[0]].id,
                                          (transform){TRANSFORM_BUCKET, (int32_t)buckets});
    return buckets == 1 || (v && v->null) ? 0 : v ? (int32_t)v->integer : PLACE_UNKNOWN;
}

file_place place_file(const placer *p, const table_metadata *owner, const data_file *f) {
    const scheme *s = p->scheme;
    value low[SCHEME_MOST_COLUMNS], high[SCHEME_MOST_COLUMNS];
    bool bounded_below, one_key = corners(&s->level, owner, f, low, high, &bounded_below);
    file_place place = {bucket_in_tuple(&s->level, s->parts.count, owner, f), PLACE_UNKNOWN, 0, INT32_MAX};
    if (one_key) {
        place.part = place_key(p, low);
    } else if (s->level.method == SCHEME_RANGE) {
        int32_t first = bounded_below ? find_range(s, low) : 0, last = find_range(s, high);
        place.part = first == last ? first : PLACE_UNKNOWN;
        place.first = MAX(first, 0), place.last = last < 0 ? INT32_MAX : last;
    }
    if (place.part != PLACE_UNKNOWN) place.first = place.last = place.part;
    if (!s->sublevel.method || place.part == PLACE_UNKNOWN) return place;
    place.subpart = corners(&s->sublevel, owner, f, low, high, &bounded_below)
                        ? place_subkey(p, place.part, low)
                        : bucket_in_tuple(&s->sublevel, s->template.count, owner, f);
    return place;
}

/* Every transform but bucket keeps order, so one result for both bounds is the result for all between. */
static bool prove_result(const table_metadata *owner, const data_file *f, size_t index, transform t, arena *a,
                         value *out, bool *proved) {
    const field *key = &owner->schema.fields[index];
    const value *own = file_partition_value(owner, f, key->id, t);
    if (own) return *out = *own, *proved = true;
    extent e = extent_of(owner, f, index);
    value last;
    if (!transform_value(t, &key->type, &e.lower, a, out) || !transform_value(t, &key->type, &e.upper, a, &last))
        return false;
    *proved = e.bounded_below &&
              (t.kind == TRANSFORM_BUCKET ? value_compare(&key->type, &e.lower, &e.upper)
                                          : value_compare(transform_result_type(t, &key->type), out, &last)) == 0;
    return true;
}

bool place_tuple(const table_metadata *owner, const data_file *f, const table_metadata *other, arena *a,
                 value **tuple) {
    if (!(*tuple = ARENA_NEW(a, value, other->spec->count))) return false;
    for (size_t i = 0; *tuple && i < other->spec->count; i++) {
        const partition_field *pf = &other->spec->fields[i];
        int index = schema_find_id(&other->schema, pf->source_id);
        bool proved = false;
        if (index >= 0 && !prove_result(owner, f, (size_t)index, pf->transform, a, &(*tuple)[i], &proved)) return false;
        if (!proved) *tuple = NULL;
    }
    return true;
}
