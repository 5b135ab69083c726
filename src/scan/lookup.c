#include "scan/lookup.h"

#include "format/parquet/reader.h"
#include "format/parquet/spec.h"
#include "index/btree.h"
#include "index/rtree.h"

enum {
    MOST_COMBINATIONS = 4096, /* of the values of several columns; past this, the later columns are left out */
    LEAF_SHARE = 64,          /* a lookup may read this fraction of the data file's size, or else: */
    FREE_LEAF_BYTES = 256 * 1024,
};

/* What the terms say about one column: a list, in which NULL may be the one value, or else bounds. */
typedef struct {
    bool listed;
    const value *values;
    size_t count;
    scan_condition range;
} column_limits;

/* Any of a column's bounds will do, and so will any of its lists. */
static column_limits find_limits(const filter *f, const field *key) {
    static const value null = {.null = true};
    column_limits l = {.range = {.lower = null, .upper = null}};
    for (const filter_term *t = f->terms; t < f->terms + f->count; t++) {
        const scan_condition *c = &t->condition;
        if (t->field != key) continue;
        if (c->kind == CONDITION_NULL) {
            l.listed = true, l.values = &null, l.count = 1;
        } else if (c->kind == CONDITION_IN) {
            if (!l.listed || c->count < l.count) l.listed = true, l.values = c->values, l.count = c->count;
        } else {
            if (!c->lower.null && value_compare(&key->type, &c->lower, &l.range.lower) > 0)
                l.range.lower = c->lower, l.range.lower_excluded = c->lower_excluded;
            if (!c->upper.null && (l.range.upper.null || value_compare(&key->type, &c->upper, &l.range.upper) < 0))
                l.range.upper = c->upper, l.range.upper_excluded = c->upper_excluded;
        }
    }
    return l;
}

/* Appends a value to a bound, or without one the mark of any but NULL. */
static bool extend(span *bound, const datatype *t, const value *v, arena *a) {
    SCOPED(buffer_free) buffer key = {0};
    buffer_append(&key, bound->data, bound->size);
    if (v)
        btree_append_value(t, v, &key);
    else
        buffer_byte(&key, BTREE_NOT_NULL);
    *bound = (span){key.failed ? NULL : arena_copy(a, buffer_span(&key)), key.size};
    return bound->data;
}

typedef struct {
    btree_range *items;
    size_t count;
} range_list;

static bool combine(range_list *ranges, const datatype *t, const column_limits *l, arena *a) {
    range_list all = {ARENA_NEW(a, btree_range, ranges->count * l->count), ranges->count * l->count};
    if (!all.items) return false;
    for (size_t i = 0; i < all.count; i++) {
        all.items[i].lower = ranges->items[i / l->count].lower;
        if (!extend(&all.items[i].lower, t, &l->values[i % l->count], a)) return false;
        all.items[i].upper = all.items[i].lower;
    }
    *ranges = all;
    return true;
}

static bool bound(range_list ranges, const datatype *t, const scan_condition *c, arena *a) {
    for (btree_range *r = ranges.items; r < ranges.items + ranges.count; r++) {
        if (!extend(&r->lower, t, c->lower.null ? NULL : &c->lower, a) ||
            !extend(&r->upper, t, c->upper.null ? NULL : &c->upper, a))
            return false;
        r->lower_excluded = c->lower_excluded, r->upper_excluded = c->upper_excluded;
    }
    return true;
}

/* Lists on the leading columns, and then perhaps a range on the next. */
static bool plan_btree(const filter *f, index_use *use, arena *a) {
    range_list ranges = {ARENA_NEW(a, btree_range, 1), 1};
    if (!ranges.items) return false;
    bool narrowed = false;
    for (size_t i = 0; i < use->definition->count; i++) {
        const datatype *t = &use->fields[i]->type;
        column_limits l = find_limits(f, use->fields[i]);
        if (l.listed && i && l.count > 1 && ranges.count * l.count > MOST_COMBINATIONS) break;
        if (!l.listed && l.range.lower.null && l.range.upper.null) break;
        if (!(l.listed ? combine(&ranges, t, &l, a) : bound(ranges, t, &l.range, a))) return false;
        narrowed = true;
        if (!l.listed) break;
    }
    return !narrowed || (use->search = btree_search_new(ranges.items, ranges.count, a));
}

static bool add_use(plan *p, const index_use *use) {
    index_use *slot = ARENA_PUSH(&p->arena, p->uses, p->nuses);
    if (slot) *slot = *use;
    return slot;
}

static bool add_uses(plan *p, const index_definition *d, const scan_condition *conditions, size_t count) {
    const schema *columns = p->table->source.columns;
    index_use use = {.definition = d};
    if (!d->usable || !index_fields(d, columns, use.fields)) return true;
    if (d->kind != INDEX_SPATIAL) return plan_btree(&p->filter, &use, &p->arena) && (!use.search || add_use(p, &use));
    for (const scan_condition *c = conditions; c < conditions + count; c++) {
        if (c->kind != CONDITION_BOXES || c->column != (size_t)(use.fields[0] - columns->fields)) continue;
        if (!(use.search = rtree_search_new(c->boxes, c->count, &p->arena)) || !add_use(p, &use)) return false;
    }
    return true;
}

calve_status lookup_choose(plan *p, const scan_condition *conditions, size_t count, calve_error *err) {
    index_list all = {0};
    calve_status status = count ? indexes_read(p->table->source.metadata, &p->arena, &all, err) : CALVE_OK;
    if (status != CALVE_OK) return status == CALVE_EDATA ? CALVE_OK : status; /* the rows can be read all the same */
    for (size_t i = 0; i < all.count; i++) TRY_ALLOC(add_uses(p, &all.items[i], conditions, count));
    return CALVE_OK;
}

uint64_t lookup_identity(const data_file *f, const input *in, const index_definition *d, const field *const *fields) {
    span id = parquet_metadata(in, PARQUET_FILE_ID_KEY);
    return sidecar_identity(id.size ? id : span_of(f->location), (uint64_t)f->size_bytes, d, fields);
}

calve_status lookup_rows(const plan *p, const scan_part *part, const input *in, arena *a, row_set *out,
                         lookup_tally *tally, calve_error *err) {
    const data_file *f = &part_file(part)->file;
    *out = (row_set){0};
    for (size_t i = 0; !part->whole && i < p->nuses; i++) {
        const index_use *use = &p->uses[i];
        sidecar_lookup lookup = {index_sidecar_location(p->table->source.metadata, use->definition, f->location, a),
                                 lookup_identity(f, in, use->definition, use->fields),
                                 .most_bytes = MAX(part->file->size_bytes / LEAF_SHARE, FREE_LEAF_BYTES)};
        row_set found;
        TRY_ALLOC(lookup.location && row_set_new(part->file->rows, a, &found));
        bool answered = sidecar_find(&lookup, use->search, &found);
        tally->bytes += lookup.bytes_read;
        if (!answered) continue;
        if (tally->files) tally->files[i]++;
        for (size_t w = 0; out->words && w <= found.rows / 64; w++) found.words[w] &= out->words[w];
        *out = found;
    }
    return CALVE_OK;
}
