/* The statistics of a chunk and of its pages. The numbers in the switches are the field ids of parquet.thrift. */
#include "column/number.h"
#include "format/parquet/read/convert.h"
#include "format/parquet/read/input.h"
#include "format/parquet/reader.h"

#include <math.h>

#define MAX_INDEX_BYTES (16 * MIB)

/* The old pair of bounds was compared as signed, which is wrong for all but signed numbers. */
static bool old_bounds_hold(const schema_leaf *leaf) {
    return leaf->physical < PARQUET_BYTE_ARRAY && leaf->form != FORM_UINT32 && leaf->form != FORM_UINT64;
}

static bool has_order(const schema_leaf *leaf) {
    return leaf->physical != PARQUET_INT96 && leaf->form != FORM_NULL && !leaf->node->field->type.geometry;
}

/* Leaves the bound unknown unless the bytes are a value of the type: a shortened string may not be. `zero` is the
 * zero that a bound of either zero could stand for. */
static FALLIBLE decode_bound(const schema_leaf *leaf, span stored, double zero, arena *a, value *out,
                             calve_error *err) {
    if (!stored.data || (leaf->stored_width && stored.size != leaf->stored_width)) return CALVE_OK;
    uint32_t *offsets = arena_padded(a, 2, sizeof *offsets);
    char *bytes = arena_padded(a, stored.size, 1);
    TRY_ALLOC(offsets && bytes);
    memcpy(bytes, stored.data, stored.size);
    offsets[0] = 0, offsets[1] = (uint32_t)stored.size;
    if (leaf->physical == PARQUET_BOOLEAN) bytes[0] &= 1;

    fault_list faults = {.arena = a};
    dense_values one = {.count = 1, .bytes.data = bytes, .offsets.data = (char *)offsets};
    column c;
    TRY_ALLOC(convert_values(leaf, &one, &faults, &c) && !faults.failed);
    if (faults.count) return CALVE_OK;
    *out = column_value(&c, 0);
    if (c.type->kind != TYPE_FLOAT && c.type->kind != TYPE_DOUBLE) return CALVE_OK;
    out->null = isnan(out->real);
    if (out->real == 0) out->real = zero;
    return CALVE_OK;
}

static FALLIBLE decode_bounds(const schema_leaf *leaf, span lower, span upper, arena *a, column_stats *out,
                              calve_error *err) {
    TRY(decode_bound(leaf, lower, -0.0, a, &out->lower, err));
    TRY(decode_bound(leaf, upper, 0.0, a, &out->upper, err));
    /* A writer that let NaN into one bound may have lost track of the other. */
    if (type_is_real(out->type) && out->lower.null != out->upper.null) out->lower.null = out->upper.null = true;
    return CALVE_OK;
}

static FALLIBLE read_stats(const schema_leaf *leaf, span encoded, bool ordered, arena *a, column_stats *out,
                           calve_error *err) {
    span lower = {0}, upper = {0}, old_lower = {0}, old_upper = {0};
    int64_t nulls = -1, nans = -1;
    thrift t = thrift_over(encoded);
    for (thrift_field f = {0}; thrift_next(&t, &f);) {
        switch (f.id) {
        case 1: old_upper = thrift_binary(&t, f); break;
        case 2: old_lower = thrift_binary(&t, f); break;
        case 3: nulls = thrift_i64(&t, f); break;
        case 5: upper = thrift_binary(&t, f); break;
        case 6: lower = thrift_binary(&t, f); break;
        case 9: nans = thrift_i64(&t, f); break;
        default: thrift_skip(&t, f);
        }
    }
    if (t.failed) return CALVE_OK;
    out->nulls = MAX(nulls, -1), out->nans = MAX(nans, -1);
    if (!has_order(leaf)) return CALVE_OK;
    if (!ordered || (!lower.data && !upper.data)) {
        if (!old_bounds_hold(leaf)) return CALVE_OK;
        lower = old_lower, upper = old_upper;
    }
    return decode_bounds(leaf, lower, upper, a, out, err);
}

static column_stats unknown_stats(const field *f) {
    return (column_stats){f->id, &f->type, -1, -1, -1, -1, {.null = true}, {.null = true}};
}

/* NULL for a nested or refused field. */
static const schema_leaf *find_leaf(const footer *about, const field *f) {
    for (size_t i = 0; i < about->schema.leaf_count; i++)
        if (about->schema.leaves[i].node && about->schema.leaves[i].node->field == f) return &about->schema.leaves[i];
    return NULL;
}

static bool is_ordered(const footer *about, const schema_leaf *leaf) {
    return about->ordered && about->ordered[leaf - about->schema.leaves];
}

calve_status parquet_row_group_stats(const input *in, size_t group, const field *f, arena *a, column_stats *out,
                                     calve_error *err) {
    const footer *about = &parquet_input_of(in)->footer;
    const schema_leaf *leaf = find_leaf(about, f);
    *out = unknown_stats(f);
    if (!leaf) return CALVE_OK;
    const chunk_info *chunk = &about->groups[group].chunks[leaf - about->schema.leaves];
    out->values = chunk->entries, out->stored_bytes = chunk->stored_bytes;
    return chunk->statistics.size ? read_stats(leaf, chunk->statistics, is_ordered(about, leaf), a, out, err)
                                  : CALVE_OK;
}

/* An index that lies outside the file gives a reader that has failed. */
static FALLIBLE fetch_index(const footer *about, index_place place, arena *a, thrift *out, calve_error *err) {
    uint64_t offset = (uint64_t)place.offset, size = (uint64_t)place.size;
    *out = thrift_over(span_of(""));
    if (size > MIN(MAX_INDEX_BYTES, about->pages_end) || offset > about->pages_end - size) return CALVE_OK;
    char *bytes = arena_alloc(a, size);
    TRY_ALLOC(bytes);
    *out = thrift_over((span){bytes, size});
    return footer_fetch(about, offset, bytes, size, err);
}

/* False when memory runs out. */
static bool read_page_starts(thrift *t, uint64_t rows, const field *f, arena *a, parquet_pages *out) {
    thrift_field list = {0};
    while (thrift_next(t, &list) && list.id != 1) thrift_skip(t, list);
    for (size_t left = thrift_struct_list(t, list); left && !t->failed; left--) {
        uint64_t first = UINT64_MAX;
        for (thrift_field member = {0}; thrift_next(t, &member);)
            if (member.id == 3)
                first = (uint64_t)thrift_i64(t, member);
            else
                thrift_skip(t, member);
        parquet_page *page = ARENA_PUSH(a, out->items, out->count);
        if (!page) return false;
        *page = (parquet_page){{first, rows}, unknown_stats(f)};
        if (first >= rows || (page > out->items ? first <= page[-1].rows.first : first != 0)) thrift_fail(t);
        if (page > out->items) page[-1].rows.end = first;
    }
    return true;
}

typedef struct {
    bool only_nulls;
    span lower, upper;
} page_bounds;

/* Each list that matters has an item for every page. */
static void read_page_lists(thrift *t, parquet_pages pages, page_bounds *bounds) {
    enum { NULL_PAGES = 1, LOWER = 2, UPPER = 3, NULL_COUNTS = 5, NAN_COUNTS = 8 };
    for (thrift_field f = {0}, item; thrift_next(t, &f);) {
        if ((f.id < NULL_PAGES || f.id > UPPER) && f.id != NULL_COUNTS && f.id != NAN_COUNTS) {
            thrift_skip(t, f);
            continue;
        }
        if (thrift_list(t, f, &item) != pages.count) thrift_fail(t);
        for (size_t i = 0; i < pages.count && !t->failed; i++) {
            switch (f.id) {
            case NULL_PAGES: bounds[i].only_nulls = thrift_i64(t, item) == 1; break;
            case LOWER: bounds[i].lower = thrift_binary(t, item); break;
            case UPPER: bounds[i].upper = thrift_binary(t, item); break;
            case NULL_COUNTS: pages.items[i].stats.nulls = thrift_i64(t, item); break;
            default: pages.items[i].stats.nans = thrift_i64(t, item);
            }
        }
    }
}

/* Some writers call a page null when they merely have no bounds for it, so only the count of NULLs is believed. */
calve_status parquet_page_stats(const input *in, size_t group, const field *f, arena *a, parquet_pages *out,
                                calve_error *err) {
    const footer *about = &parquet_input_of(in)->footer;
    const schema_leaf *leaf = find_leaf(about, f);
    *out = (parquet_pages){0};
    if (!leaf || leaf->node->repetition || !has_order(leaf) || !is_ordered(about, leaf)) return CALVE_OK;
    const chunk_info *chunk = &about->groups[group].chunks[leaf - about->schema.leaves];
    if (!chunk->column_index.size) return CALVE_OK;
    thrift t;
    parquet_pages pages = {0};
    TRY(fetch_index(about, chunk->offset_index, a, &t, err));
    TRY_ALLOC(read_page_starts(&t, about->groups[group].rows, f, a, &pages));
    if (t.failed || pages.count < 2) return CALVE_OK;
    page_bounds *bounds = ARENA_NEW(a, page_bounds, pages.count);
    TRY_ALLOC(bounds);
    TRY(fetch_index(about, chunk->column_index, a, &t, err));
    read_page_lists(&t, pages, bounds);
    if (t.failed) return CALVE_OK;
    for (size_t i = 0; i < pages.count; i++) {
        column_stats *s = &pages.items[i].stats;
        s->values = (int64_t)(pages.items[i].rows.end - pages.items[i].rows.first);
        s->nulls = MAX(s->nulls, -1), s->nans = MAX(s->nans, -1);
        if (!bounds[i].only_nulls) TRY(decode_bounds(leaf, bounds[i].lower, bounds[i].upper, a, s, err));
    }
    *out = pages;
    return CALVE_OK;
}
