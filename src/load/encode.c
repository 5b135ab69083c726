/* encode.c: waiting rows into row groups, a column at a time, so that little is in plain form at once. */
#include "format/spread.h"
#include "load/sink_parts.h"

static bool unpack_sparse(sink *s, const segment_list *segments, size_t stored_at, size_t index, arena *a,
                          sparse_column *out) {
    size_t first = s->first_part[index], count = s->first_part[index + 1] - first;
    dictionary *codes = ARENA_NEW(a, dictionary, count);
    if (!codes) return false;
    for (size_t i = 0; i < count; i++) {
        interner *in = atomic_load(&s->interners[first + i]);
        if (in) codes[i] = interner_dictionary(in);
    }
    return segments_unpack(segments, stored_at, &s->plan.schema->fields[index].type, codes, a, out);
}

bool encode_unpack(sink *s, const segment_list *segments, size_t stored_at, size_t index, arena *a, column *out) {
    sparse_column c;
    if (!unpack_sparse(s, segments, stored_at, index, a, &c)) return false;
    *out = c.present;
    return !c.valid || spread_column(out, c.valid, c.rows, a);
}

static calve_status prepare(sink *s, worker *w, size_t ngroups, calve_error *err) {
    if (!w->encoder) TRY(parquet_encoder_new(&s->parquet, &w->encoder, err));
    while (w->groups.size < ngroups * sizeof(parquet_group *)) {
        parquet_group **slot = (parquet_group **)buffer_room(&w->groups, sizeof(parquet_group *));
        TRY_ALLOC(slot && (*slot = parquet_group_new()));
        w->groups.size += sizeof(parquet_group *);
    }
    return CALVE_OK;
}

static calve_status encode_column(sink *s, worker *w, const segment_list *segments, const uint32_t *order, size_t index,
                                  size_t ngroups, calve_error *err) {
    parquet_group **groups = (parquet_group **)w->groups.data;
    column whole;
    sparse_column rest, part;
    TRY_ALLOC(order ? encode_unpack(s, segments, index, index, &w->arena, &whole)
                    : unpack_sparse(s, segments, index, index, &w->arena, &rest));
    arena_mark mark = arena_here(&w->arena);
    for (size_t g = 0; g < ngroups; g++) {
        size_t first = g * segments->rows / ngroups, rows = (g + 1) * segments->rows / ngroups - first;
        TRY_ALLOC(order ? sparse_take(&whole, order + first, rows, &w->arena, &part)
                        : sparse_split(&rest, rows, &w->arena, &part));
        TRY(parquet_encode(w->encoder, index, &part, groups[g], err));
        if (order) arena_rewind(&w->arena, mark); /* else `rest` may live there */
    }
    return CALVE_OK;
}

/* Row groups come out even. Without clustering one may run a quarter over its size, rather than leave a scrap. */
static size_t count_groups(const sink *s, const run *runs) {
    size_t rows = 0, bytes = 0, quarters = s->plan.clustering.count ? 4 : 5;
    for (const run *r = runs; r; r = r->next) rows += r->rows, bytes += r->plain_bytes;
    size_t most_rows = s->group_rows / 4 * quarters, most_bytes = s->group_bytes / 4 * quarters;
    return MIN(MAX((rows + most_rows - 1) / most_rows, (bytes + most_bytes - 1) / most_bytes), rows);
}

static calve_status encode(sink *s, worker *w, bin *b, run *runs, calve_error *err) {
    size_t ngroups = count_groups(s, runs);
    segment_list segments;
    uint32_t *order = NULL;
    TRY(prepare(s, w, ngroups, err));
    TRY(segments_of_runs(&s->store, runs, &w->arena, &segments, err));
    if (s->plan.clustering.count && !b->uniform) TRY(cluster_order(s, w, &segments, &order, err));
    arena_mark mark = arena_here(&w->arena);
    for (size_t i = 0; i < s->plan.schema->count; i++) {
        TRY(progress_check(s->plan.progress, err));
        TRY(encode_column(s, w, &segments, order, i, ngroups, err));
        arena_rewind(&w->arena, mark);
    }
    TRY(output_add(s, w, b, (parquet_group **)w->groups.data, ngroups, err));
    if (s->plan.progress) s->plan.progress->rows_written += segments.rows;
    return CALVE_OK;
}

calve_status encode_runs(sink *s, worker *w, bin *b, run *runs, calve_error *err) {
    arena_mark mark = arena_here(&w->arena);
    calve_status status = encode(s, w, b, runs, err);
    arena_rewind(&w->arena, mark);
    run_free(&s->store, runs);
    return status;
}
