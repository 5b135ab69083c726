/* Partition values, summaries and statistics are each turned into an extent of the source column, and one test then
 * tells both whether no row matches and whether all do. Only a bucket cannot be turned back into values. */
#include "scan/filter.h"

#include "base/calendar.h"
#include "column/number.h"
#include "column/utf8.h"
#include "iceberg/bound.h"

#include <math.h>
#include <stdlib.h>

/* What some rows may hold in one column. */
typedef struct {
    bool nulls, nans, others;
    value lower, upper;   /* of the others; null where unknown */
    bool upper_is_prefix; /* anything may follow it */
} extent;

/* A partition field that tells about a term's column. */
typedef struct {
    const filter_term *term;
    size_t place; /* in the spec */
    transform transform;
    const datatype *type; /* of the partition values */
    scan_condition buckets;
} probe;

struct spec_probes {
    probe *items;
    size_t count;
};

static const value unknown = {.null = true};

/* SQL's order, in which the two zeros are equal. */
static int order(const datatype *t, const value *a, const value *b) {
    return type_is_real(t) && a->real == b->real ? 0 : value_compare(t, a, b);
}

/* These order an end of the extent against a value. An unknown end lies beyond every value. */
static int lower_order(const datatype *t, const extent *e, const value *v) {
    return e->lower.null ? -1 : order(t, &e->lower, v);
}

static int upper_order(const datatype *t, const extent *e, const value *v) {
    if (e->upper.null) return 1;
    span prefix = e->upper.bytes;
    if (e->upper_is_prefix && span_equal(prefix, (span){v->bytes.data, MIN(v->bytes.size, prefix.size)})) return 1;
    return order(t, &e->upper, v);
}

static match others_in_range(const datatype *t, const scan_condition *c, const extent *e) {
    if (!c->lower.null && upper_order(t, e, &c->lower) < c->lower_excluded) return MATCH_NONE;
    if (!c->upper.null && lower_order(t, e, &c->upper) > -c->upper_excluded) return MATCH_NONE;
    bool above = c->lower.null || lower_order(t, e, &c->lower) >= c->lower_excluded;
    bool below = c->upper.null || upper_order(t, e, &c->upper) <= -c->upper_excluded;
    return above && below ? MATCH_ALL : MATCH_SOME;
}

static match others_in_list(const datatype *t, const scan_condition *c, const extent *e) {
    size_t first = 0;
    for (size_t end = c->count; first < end;) {
        size_t middle = first + (end - first) / 2;
        if (lower_order(t, e, &c->values[middle]) > 0)
            first = middle + 1;
        else
            end = middle;
    }
    if (first == c->count) return MATCH_NONE;
    int top = upper_order(t, e, &c->values[first]);
    if (top < 0) return MATCH_NONE;
    return top == 0 && lower_order(t, e, &c->values[first]) == 0 ? MATCH_ALL : MATCH_SOME;
}

static match match_extent(const datatype *t, const scan_condition *c, const extent *e) {
    bool wants_nulls = c->kind == CONDITION_NULL, wants_nans = c->kind == CONDITION_RANGE && c->upper.null;
    match others = wants_nulls ? MATCH_NONE : (c->kind == CONDITION_IN ? others_in_list : others_in_range)(t, c, e);
    bool any = (e->nulls && wants_nulls) || (e->nans && wants_nans) || (e->others && others != MATCH_NONE);
    bool all = (!e->nulls || wants_nulls) && (!e->nans || wants_nans) && (!e->others || others == MATCH_ALL);
    return !any ? MATCH_NONE : all ? MATCH_ALL : MATCH_SOME;
}

/* A writer that let NaN into one bound may have lost track of the other. */
static void distrust_lone_bound(const datatype *t, extent *e) {
    if (type_is_real(t) && e->lower.null != e->upper.null) e->lower = e->upper = unknown;
}

match filter_match_stats(const filter_term *term, const column_stats *s) {
    const datatype *t = &term->field->type;
    bool only_nulls = s->values >= 0 && s->values == s->nulls;
    bool only_nans = s->nulls >= 0 && s->nans > 0 && s->values - s->nans == s->nulls;
    extent e = {.nulls = s->nulls != 0,
                .nans = type_is_real(t) && s->nans != 0 && !only_nulls,
                .others = !only_nulls && !only_nans,
                .lower = s->lower,
                .upper = s->upper};
    distrust_lone_bound(t, &e);
    return match_extent(t, &term->condition, &e);
}

/* The first value of a year, month, day or hour, in days for a date and else in microseconds. */
static int128 unit_start(transform_kind kind, const datatype *source, int64_t unit) {
    if (kind == TRANSFORM_HOUR) return (int128)unit * US_PER_HOUR;
    int64_t days = unit;
    if (kind != TRANSFORM_DAY) {
        int64_t years = kind == TRANSFORM_YEAR ? unit : floor_div(unit, 12);
        uint32_t month = kind == TRANSFORM_YEAR ? 1 : (uint32_t)(unit - 12 * years) + 1;
        days = calendar_days((civil_date){(int32_t)(1970 + years), month, 1});
    }
    return (int128)days * (source->kind == TYPE_DATE ? 1 : US_PER_DAY);
}

static value known_integer(int128 v) { return v == (int64_t)v ? (value){.integer = (int64_t)v} : unknown; }

/* Versions of Iceberg's Java library have put times before 1970 one unit too high, and one too low. */
static void undo_time(transform_kind kind, const datatype *source, extent *e) {
    int64_t most = kind == TRANSFORM_YEAR ? 1000000 : kind == TRANSFORM_MONTH ? 12000000 : INT32_MAX;
    int64_t first = e->lower.integer, last = e->upper.integer;
    bool sane = !e->lower.null && !e->upper.null && first >= -most && first <= last && last <= most;
    e->lower = sane ? known_integer(unit_start(kind, source, first - (first <= 0))) : unknown;
    e->upper = sane ? known_integer(unit_start(kind, source, last + 1 + (last < 0)) - 1) : unknown;
}

/* The lowest integers wrap around to the top, in 32 bits too if the column has since been widened. */
static void undo_truncate(int32_t width, const datatype *source, extent *e) {
    if (e->upper.null) {
        e->lower = unknown;
    } else if (type_is_bytes(source)) {
        size_t length = source->kind == TYPE_STRING ? utf8_length(e->upper.bytes) : e->upper.bytes.size;
        e->upper_is_prefix = length >= (size_t)width;
    } else if (source->kind == TYPE_DECIMAL) {
        e->upper.null = __builtin_add_overflow(e->upper.wide, width - 1, &e->upper.wide);
    } else {
        e->upper = known_integer((int128)e->upper.integer + width - 1);
        if (e->upper.null || (e->upper.integer > INT32_MAX && e->lower.integer <= INT32_MAX)) e->lower = unknown;
    }
}

/* `e` is an extent of partition values. */
static match match_partition(const probe *p, extent e) {
    const datatype *source = &p->term->field->type;
    if (p->transform.kind == TRANSFORM_BUCKET) {
        if (p->buckets.kind == CONDITION_IN && match_extent(p->type, &p->buckets, &e) == MATCH_NONE) return MATCH_NONE;
        e.lower = e.upper = unknown;
    } else if (p->transform.kind == TRANSFORM_TRUNCATE) {
        undo_truncate(p->transform.parameter, source, &e);
    } else if (transform_is_time(p->transform)) {
        undo_time(p->transform.kind, source, &e);
    }
    return match_extent(source, &p->term->condition, &e);
}

static extent extent_of_value(const datatype *t, const value *v) {
    bool nan = !v->null && type_is_real(t) && isnan(v->real);
    return (extent){.nulls = v->null, .nans = nan, .others = !v->null && !nan, .lower = *v, .upper = *v};
}

/* Java orders UUIDs as signed numbers. */
static extent extent_of_summary(const datatype *t, const partition_summary *s) {
    extent e = {.nulls = s->has_null,
                .nans = type_is_real(t) && s->has_nan,
                .others = s->lower.data || s->upper.data || !s->has_null,
                .lower = t->kind == TYPE_UUID ? unknown : bound_decode(t, s->lower),
                .upper = t->kind == TYPE_UUID ? unknown : bound_decode(t, s->upper)};
    distrust_lone_bound(t, &e);
    return e;
}

static struct spec_probes probes_of(const filter *f, int32_t spec_id) {
    const partition_spec *spec = f->count ? metadata_spec(f->metadata, spec_id) : NULL;
    return spec ? f->probes[spec - f->metadata->specs] : (struct spec_probes){0};
}

bool filter_wants_manifest(const filter *f, const manifest_file *manifest) {
    struct spec_probes probes = probes_of(f, manifest->spec_id);
    for (size_t i = 0; i < probes.count; i++) {
        const probe *p = &probes.items[i];
        if (p->place < manifest->nsummaries &&
            match_partition(p, extent_of_summary(p->type, &manifest->summaries[p->place])) == MATCH_NONE)
            return false;
    }
    return true;
}

static match match_tuple(const filter *f, const filter_term *term, const data_file *df) {
    struct spec_probes probes = probes_of(f, df->spec_id);
    match found = MATCH_SOME;
    for (size_t i = 0; i < probes.count && found == MATCH_SOME; i++) {
        const probe *p = &probes.items[i];
        if (p->term == term) found = match_partition(p, extent_of_value(p->type, &df->partition[p->place]));
    }
    return found;
}

/* Statistics come in the column's latest type, and a past schema may have a date where that is a timestamp. */
static bool same_values(const datatype *a, const datatype *b) {
    return value_member_of(a) == value_member_of(b) && (a->kind == TYPE_DATE) == (b->kind == TYPE_DATE);
}

static match match_file_stats(const filter_term *term, const data_file *df) {
    for (size_t i = 0; i < df->nstats; i++)
        if (df->stats[i].field_id == term->field->id && same_values(df->stats[i].type, &term->field->type))
            return filter_match_stats(term, &df->stats[i]);
    return filter_match_stats(term, &(column_stats){0, NULL, -1, -1, -1, -1, unknown, unknown});
}

calve_status filter_match_file(const filter *f, manifest_entry *entry, match *out, calve_error *err) {
    *out = f->partial ? MATCH_SOME : MATCH_ALL;
    for (size_t i = 0; i < f->count; i++)
        if (match_tuple(f, &f->terms[i], &entry->file) == MATCH_NONE) return *out = MATCH_NONE, CALVE_OK;
    for (size_t i = 0; i < f->count && *out != MATCH_NONE; i++) {
        if (match_tuple(f, &f->terms[i], &entry->file) == MATCH_ALL) continue;
        TRY(manifest_entry_stats(entry, err));
        match found = match_file_stats(&f->terms[i], &entry->file);
        *out = MIN(*out, found);
    }
    return CALVE_OK;
}

static int order_for_sort(const void *a, const void *b, void *type) { return order(type, a, b); }

static bool make_term(const field *column_field, const scan_condition *given, arena *a, filter_term *out) {
    const datatype *t = &column_field->type;
    scan_condition c = *given;
    if (c.kind == CONDITION_RANGE && !c.lower.null && !c.upper.null && order(t, &c.lower, &c.upper) >= 0) {
        c.kind = CONDITION_IN, c.values = &given->lower;
        c.count = order(t, &c.lower, &c.upper) == 0 && !c.lower_excluded && !c.upper_excluded;
    } else if (c.kind == CONDITION_IN && c.count > 1) {
        value *sorted = ARENA_NEW(a, value, c.count);
        if (!sorted) return false;
        qsort_r(memcpy(sorted, c.values, c.count * sizeof *sorted), c.count, sizeof *sorted, order_for_sort, (void *)t);
        c.values = sorted;
    }
    *out = (filter_term){column_field, c};
    return true;
}

static bool find_buckets(probe *p, arena *a) {
    const scan_condition *c = &p->term->condition;
    value *buckets = ARENA_NEW(a, value, c->count);
    column listed, hashed;
    if (!buckets || !column_of_values(&p->term->field->type, c->values, c->count, a, &listed) ||
        !transform_column(p->transform, &listed, a, &hashed))
        return false;
    for (size_t i = 0; i < c->count; i++) buckets[i] = column_value(&hashed, i);
    qsort_r(buckets, c->count, sizeof *buckets, order_for_sort, (void *)p->type);
    p->buckets = (scan_condition){.kind = CONDITION_IN, .values = buckets, .count = c->count};
    return true;
}

/* Whether the transform is one that Iceberg defines for the type, and keeps something of the value. */
static bool tells(transform t, const datatype *source) {
    bool timestamp = source->kind == TYPE_TIMESTAMP || source->kind == TYPE_TIMESTAMPTZ;
    if (transform_is_time(t)) return timestamp || (source->kind == TYPE_DATE && t.kind != TRANSFORM_HOUR);
    if (t.kind == TRANSFORM_BUCKET) return t.parameter > 0 && !type_is_real(source) && source->kind != TYPE_BOOL;
    if (t.kind == TRANSFORM_TRUNCATE) return t.parameter > 0 && (type_is_exact(source) || type_is_bytes(source));
    return t.kind == TRANSFORM_IDENTITY;
}

static bool add_probes(const filter *f, const filter_term *term, size_t spec_index, arena *a) {
    const partition_spec *spec = &f->metadata->specs[spec_index];
    struct spec_probes *probes = &f->probes[spec_index];
    for (size_t i = 0; i < spec->count; i++) {
        const partition_field *pf = &spec->fields[i];
        if (pf->source_id != term->field->id || !tells(pf->transform, &term->field->type)) continue;
        const datatype *latest = metadata_field_type(f->metadata, pf->source_id);
        if (!latest || (!transform_is_time(pf->transform) && !same_values(latest, &term->field->type))) continue;
        probe *p = ARENA_PUSH(a, probes->items, probes->count);
        if (!p) return false;
        *p = (probe){term, i, pf->transform, transform_result_type(pf->transform, latest), {.kind = CONDITION_RANGE}};
        if (pf->transform.kind == TRANSFORM_BUCKET && term->condition.kind == CONDITION_IN && !find_buckets(p, a))
            return false;
    }
    return true;
}

calve_status filter_new(const table_metadata *m, const schema *columns, const scan_condition *conditions, size_t count,
                        arena *a, filter *out, calve_error *err) {
    *out = (filter){.metadata = m,
                    .terms = ARENA_NEW(a, filter_term, count),
                    .probes = ARENA_NEW(a, struct spec_probes, m->nspecs)};
    TRY_ALLOC(out->terms && out->probes);
    for (size_t i = 0; i < count; i++) {
        size_t index = conditions[i].column;
        if (index >= columns->count || conditions[i].kind == CONDITION_BOXES ||
            type_is_nested(&columns->fields[index].type)) {
            out->partial = true;
            continue;
        }
        filter_term *term = &out->terms[out->count++];
        TRY_ALLOC(make_term(&columns->fields[index], &conditions[i], a, term));
        for (size_t spec = 0; spec < m->nspecs; spec++) TRY_ALLOC(add_probes(out, term, spec, a));
    }
    return CALVE_OK;
}
