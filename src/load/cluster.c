/* cluster.c: puts each partition's rows in key order, within the budget and on all threads.
 *
 * This is a sample sort. A bin that is too big for one worker is dealt into bins of key ranges, chosen from a sample,
 * which spill like any others; then each is sorted in memory and written in its turn. Unlike a merge of sorted runs it
 * has no serial pass, and a curve can be fitted to all of the data rather than to its first rows. */
#include "load/curve.h"
#include "load/sink_parts.h"
#include "load/sort.h"

#include <stdlib.h>

enum {
    SORTING_BYTES_PER_ROW = 32,
    LEAST_SPLIT_ROWS = 131072,
    MOST_SORTED_ROWS = 1 << 20,
    MOST_RANGES = 1024,
    SAMPLES_PER_RANGE = 64,
    LEAST_SAMPLES = 8192,
    PIECE_ROWS = 65536,
};

static bool unpack_keys(sink *s, worker *w, const segment_list *segments, batch *keys) {
    const clustering *by = &s->plan.clustering;
    *keys = (batch){segments->rows, by->count, ARENA_NEW(&w->arena, column, by->count)};
    for (size_t i = 0; keys->columns && i < by->count; i++)
        if (!encode_unpack(s, segments, by->columns[i], by->columns[i], &w->arena, &keys->columns[i])) return false;
    return keys->columns != NULL;
}

/* With a curve, the one key that counts is the position along it. */
static bool follow_curve(const curve *c, arena *a, batch *keys) {
    column *position = c ? ARENA_NEW(a, column, 1) : NULL;
    if (!position || !curve_positions(c, keys, a, position)) return !c;
    *keys = (batch){keys->rows, 1, position};
    return true;
}

static bool fit_and_follow_curve(const sink *s, size_t rows, arena *a, batch *keys, const curve **c) {
    *c = s->plan.clustering.interleaved ? curve_fit(keys, s->light, rows, a) : NULL;
    return (*c || !s->plan.clustering.interleaved) && follow_curve(*c, a, keys);
}

calve_status cluster_order(sink *s, worker *w, const segment_list *segments, uint32_t **order, calve_error *err) {
    TRY_ALLOC(*order = arena_padded(&w->arena, segments->rows, sizeof **order));
    arena_mark mark = arena_here(&w->arena);
    batch keys;
    const curve *c;
    TRY_ALLOC(unpack_keys(s, w, segments, &keys) && fit_and_follow_curve(s, keys.rows, &w->arena, &keys, &c));
    const uint32_t *sorted = sort_rows(&keys, &w->arena);
    TRY_ALLOC(sorted);
    memcpy(*order, sorted, segments->rows * sizeof *sorted);
    arena_rewind(&w->arena, mark);
    return CALVE_OK;
}

/* The state of splitting one bin. */
typedef struct {
    arena arena;
    run **pieces; /* lists of runs, each one task's work */
    size_t npieces, rows, ranges;
    size_t piece_step, row_step; /* of the sampling */
    bin sample;

    const curve *curve;
    batch edges; /* distinct keys in order */
    span prefix;
    uint64_t *edge_hints;
    /* bins[2 * i] takes the rows below edge i, and bins[2 * i + 1] those equal to it. The two are one bin unless that
     * key is common. */
    bin **bins;
} split;

/* Adds evenly spaced rows of a piece to the sample, which holds only the keys. */
static calve_status sample_piece(sink *s, worker *w, void *context, size_t index, calve_error *err) {
    split *sp = context;
    run *runs = sp->pieces[index * sp->piece_step];
    size_t spilled = 0;
    for (const run *r = runs; r; r = r->next) spilled += run_is_spilled(r);
    segment_list segments;
    batch keys;
    TRY(segments_of_runs(&s->store, runs, &w->arena, &segments, err));
    TRY_ALLOC(unpack_keys(s, w, &segments, &keys));
    for (run *r = runs; spilled && r; r = r->next) TRY(run_spill(&s->store, r, err));

    uint32_t count = (uint32_t)((keys.rows + sp->row_step - 1) / sp->row_step);
    routing chosen = {ARENA_NEW(&w->arena, uint32_t, count), (uint32_t[]){0, count}, 1};
    TRY_ALLOC(chosen.rows);
    for (size_t i = 0; i < count; i++) chosen.rows[i] = (uint32_t)((2 * i + 1) * keys.rows / (2 * (size_t)count));
    return bins_add(s, w, &keys, &chosen, (bin *[]){&sp->sample}, index, err);
}

static calve_status gather_sample(sink *s, split *sp, batch *sample, calve_error *err) {
    /* Keys can be long, so the sample is held to what a bin may be. */
    sp->piece_step = MAX(sp->npieces / (8 * sp->ranges), 1);
    size_t wanted = MIN(MAX(SAMPLES_PER_RANGE * sp->ranges, LEAST_SAMPLES), sp->rows / sp->ranges);
    sp->row_step = MAX(sp->rows / sp->piece_step / MAX(wanted, 1), 1);
    TRY(sink_for_each(s, (sp->npieces + sp->piece_step - 1) / sp->piece_step, sample_piece, sp, err));

    const clustering *by = &s->plan.clustering;
    segment_list segments;
    TRY(segments_of_runs(&s->store, sp->sample.runs, &sp->arena, &segments, err));
    *sample = (batch){segments.rows, by->count, ARENA_NEW(&sp->arena, column, by->count)};
    TRY_ALLOC(sample->columns);
    for (size_t i = 0; i < by->count; i++)
        TRY_ALLOC(encode_unpack(s, &segments, i, by->columns[i], &sp->arena, &sample->columns[i]));
    return CALVE_OK;
}

/* Every bin that this makes is smaller than the whole or else uniform, so splitting ends: each edge is a key that
 * exists, and there are two different edges or else one that has a bin to itself. */
static calve_status choose_edges(sink *s, split *sp, partition *p, calve_error *err) {
    arena *a = &sp->arena;
    batch sample;
    TRY(gather_sample(s, sp, &sample, err));
    TRY_ALLOC(fit_and_follow_curve(s, sp->rows, a, &sample, &sp->curve));
    uint32_t *sorted = sort_rows(&sample, a), *edges = ARENA_NEW(a, uint32_t, sp->ranges);
    TRY_ALLOC(sorted && edges && (sp->bins = ARENA_NEW(a, bin *, 2 * sp->ranges)));

    size_t count = 0;
    for (size_t i = 1; i < sp->ranges; i++) {
        uint32_t row = sorted[i * sample.rows / sp->ranges];
        if (count == 0 || sort_compare_rows(&sample, row, &sample, edges[count - 1]) != 0) {
            TRY_ALLOC(sp->bins[2 * count] = sp->bins[2 * count + 1] = bin_new(s, p));
            edges[count++] = row;
        } else if (!sp->bins[2 * count - 1]->uniform) {
            TRY_ALLOC(sp->bins[2 * count - 1] = bin_new(s, p));
            sp->bins[2 * count - 1]->uniform = true;
        }
    }
    TRY_ALLOC((sp->bins[2 * count] = bin_new(s, p)) && batch_take(&sample, edges, count, a, &sp->edges));
    TRY_ALLOC(sp->edge_hints = ARENA_NEW(a, uint64_t, count));
    sp->prefix = sort_common_prefix(&sp->edges.columns[0]);
    sort_hints(&sp->edges.columns[0], sp->prefix, 0, count, sp->edge_hints);
    return CALVE_OK;
}

static uint32_t bin_index(const split *sp, const batch *keys, size_t row, uint64_t hint) {
    const uint64_t *hints = sp->edge_hints;
    size_t low = 0, high = sp->edges.rows;
    for (size_t left = high; left > 1; left -= left / 2) low += hints[low + left / 2 - 1] < hint ? left / 2 : 0;
    low += hints[low] < hint;
    if (low == high || hints[low] != hint) return 2 * (uint32_t)low;
    while (low < high) {
        size_t middle = (low + high) / 2;
        int order = hints[middle] > hint ? -1 : sort_compare_rows(keys, row, &sp->edges, middle);
        if (order == 0) return 2 * (uint32_t)middle + 1;
        if (order < 0) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    return 2 * (uint32_t)low;
}

static calve_status deal_rows(sink *s, worker *w, const split *sp, const batch *rows, size_t order, calve_error *err) {
    static const datatype integers = {.kind = TYPE_INT};
    const clustering *by = &s->plan.clustering;
    arena *a = &w->arena;
    batch keys = {rows->rows, by->count, ARENA_NEW(a, column, by->count)};
    uint64_t *hints = arena_padded(a, rows->rows, sizeof *hints);
    column target;
    TRY_ALLOC(keys.columns && hints && column_new(&integers, rows->rows, 0, a, &target));
    for (size_t i = 0; i < by->count; i++) keys.columns[i] = rows->columns[by->columns[i]];
    TRY_ALLOC(follow_curve(sp->curve, a, &keys));
    sort_hints(&keys.columns[0], sp->prefix, 0, keys.rows, hints);
    uint32_t *indexes = target.values;
    for (size_t i = 0; i < keys.rows; i++) indexes[i] = bin_index(sp, &keys, i, hints[i]);

    routing groups;
    TRY_ALLOC(route_rows(&(batch){keys.rows, 1, &target}, NULL, a, &groups));
    bin **bins = ARENA_NEW(a, bin *, groups.count);
    TRY_ALLOC(bins);
    for (size_t g = 0; g < groups.count; g++) bins[g] = sp->bins[indexes[routing_first_row(&groups, g)]];
    return bins_add(s, w, rows, &groups, bins, order, err);
}

static calve_status deal_piece(sink *s, worker *w, void *context, size_t index, calve_error *err) {
    split *sp = context;
    segment_list segments;
    TRY(segments_of_runs(&s->store, sp->pieces[index], &w->arena, &segments, err));
    batch rows = {segments.rows, s->plan.schema->count, ARENA_NEW(&w->arena, column, s->plan.schema->count)};
    TRY_ALLOC(rows.columns);
    for (size_t i = 0; i < rows.count; i++) TRY_ALLOC(encode_unpack(s, &segments, i, i, &w->arena, &rows.columns[i]));
    run_free(&s->store, sp->pieces[index]);
    sp->pieces[index] = NULL;
    TRY(deal_rows(s, w, sp, &rows, index, err));
    return bins_relieve(s, w, err);
}

/* Puts bins in the place of the one at `at`, leaving out those that the list repeats. */
static calve_status replace_bin(sink *s, size_t at, bin **with, size_t count, calve_error *err) {
    size_t distinct = 0;
    for (size_t i = 0; i < count; i++) distinct += i == 0 || with[i] != with[i - 1];
    bin **bins = realloc(s->bins, (s->nbins + distinct) * sizeof(bin *));
    TRY_ALLOC(bins);
    s->bins = bins;
    memmove(bins + at + distinct, bins + at + 1, (s->nbins - at - 1) * sizeof(bin *));
    for (size_t i = 0; i < count; i++)
        if (i == 0 || with[i] != with[i - 1]) bins[at++] = with[i];
    s->nbins += distinct - 1;
    return CALVE_OK;
}

static calve_status cut_into_pieces(bin *b, split *sp, size_t most_rows, size_t most_bytes, calve_error *err) {
    for (run *rest = bin_take(b, 0, 0); rest;) {
        run **piece = ARENA_PUSH(&sp->arena, sp->pieces, sp->npieces);
        if (!piece) return b->runs = rest, error_no_memory(err);
        *piece = rest;
        rest = runs_cut(rest, most_rows, most_bytes);
    }
    return CALVE_OK;
}

static size_t sorting_bytes(const sink *s) { return MIN(s->plan.budget.worker_bytes / 4, 128 * MIB); }

static calve_status split_by_key(sink *s, size_t at, split *sp, calve_error *err) {
    TRY(cut_into_pieces(s->bins[at], sp, PIECE_ROWS, budget_batch_bytes(&s->plan.budget), err));
    TRY(choose_edges(s, sp, s->bins[at]->partition, err));
    TRY(replace_bin(s, at, sp->bins, 2 * sp->edges.rows + 1, err));
    return sink_for_each(s, sp->npieces, deal_piece, sp, err);
}

/* Rows with equal keys are parted anywhere. */
static calve_status split_uniform(sink *s, size_t at, split *sp, size_t most_rows, calve_error *err) {
    TRY(cut_into_pieces(s->bins[at], sp, most_rows, sorting_bytes(s) / 2, err));
    TRY_ALLOC(sp->bins = ARENA_NEW(&sp->arena, bin *, sp->npieces));
    for (size_t i = 0; i < sp->npieces; i++) {
        TRY_ALLOC(sp->bins[i] = bin_new(s, s->bins[at]->partition));
        sp->bins[i]->uniform = true;
    }
    TRY(replace_bin(s, at, sp->bins, sp->npieces, err));
    for (size_t i = 0; i < sp->npieces; i++) {
        for (run *r; (r = sp->pieces[i]);) {
            sp->pieces[i] = r->next;
            bin_put(sp->bins[i], r);
        }
    }
    return CALVE_OK;
}

calve_status cluster_split(sink *s, calve_error *err) {
    /* A load of few partitions is split even if it fits, so that every thread has a share of the sorting. */
    size_t most_rows = CLAMP(s->rows_pushed / s->plan.budget.threads + 1, LEAST_SPLIT_ROWS, MOST_SORTED_ROWS);
    size_t most_ranges = CLAMP(s->plan.budget.buffer_bytes / (32 * s->store.page_bytes), 4, MOST_RANGES);
    for (size_t at = 0; at < s->nbins;) {
        const bin *b = s->bins[at];
        size_t bytes = b->plain_bytes + b->rows * SORTING_BYTES_PER_ROW;
        if (b->rows <= 1 || (b->rows <= most_rows && bytes <= sorting_bytes(s))) {
            at++;
            continue;
        }
        size_t ranges = 3 * MAX(b->rows / most_rows, bytes / sorting_bytes(s)) / 2 + 3, before = s->nbins;
        split sp = {.rows = b->rows, .ranges = MIN(ranges, most_ranges), .sample.lock = PTHREAD_MUTEX_INITIALIZER};
        bool uniform = b->uniform;
        calve_status status = uniform ? split_uniform(s, at, &sp, most_rows, err) : split_by_key(s, at, &sp, err);
        for (size_t i = 0; i < sp.npieces; i++) run_free(&s->store, sp.pieces[i]);
        run_free(&s->store, sp.sample.runs);
        arena_free(&sp.arena);
        TRY(status);
        if (uniform) at += s->nbins - before + 1;
    }
    return CALVE_OK;
}
