#include "table/merge.h"

#include "base/threads.h"
#include "column/terms.h"
#include "format/feed.h"
#include "table/key_match.h"
#include "table/merge_old.h"
#include "table/shards/sharding.h"

#include <stdlib.h>

#define NO_ORDER UINT64_MAX

enum { LEAST_BYTES_PER_ROW = 8 };

/* A piece of the input, which is cut the same way each time that it is read. */
typedef struct {
    row_range range;
    row_marks superseded;
} piece;

typedef struct {
    piece **items;
    size_t count;
} piece_list;

typedef struct {
    _Atomic uint64_t order; /* of its latest batch, by which `observe` tells the worker */
    piece *piece;
    uint64_t first_row;   /* of that batch, in the piece */
    const piece *earlier; /* the same piece in the first reading, if this is a later one */
    const uint32_t *kept; /* where the batch's rows were before some were dropped, or NULL */
} lane;

struct merge {
    stream stream;
    stream *rows;
    merge_key key;
    workspace space;
    uint64_t input_bytes;
    bool dry_run;
    merge_filler fill;
    void *context;

    key_match *match;
    key_match *first_match; /* the first reading's, kept while a winner may yet be rejected */
    bool may_reject;
    lane *lanes;
    piece_list earlier;  /* the first reading's, in order of rank; they hold the marks */
    uint64_t superseded; /* the number of those marks */
    bool again;
    uint64_t updated;
    load_result copied; /* of the rows that stay */

    pthread_mutex_t lock; /* over the rest */
    arena arena;
    piece_list pieces;
};

static int by_rank(const void *left, const void *right) {
    uint64_t a = (*(piece *const *)left)->range.rank, b = (*(piece *const *)right)->range.rank;
    return ORDER(a, b);
}

static calve_status enter_piece(merge *m, lane *l, uint64_t rank, calve_error *err) {
    LOCKED(&m->lock);
    piece *p = ARENA_NEW(&m->arena, piece, 1),
          **slot = p ? ARENA_PUSH(&m->arena, m->pieces.items, m->pieces.count) : NULL;
    TRY_ALLOC(slot);
    p->range = (row_range){&p->superseded, rank};
    l->piece = *slot = p;
    piece **earlier = m->earlier.count
                          ? bsearch((void *)&p, (void *)m->earlier.items, m->earlier.count, sizeof(piece *), by_rank)
                          : NULL;
    l->earlier = earlier ? *earlier : NULL;
    return CALVE_OK;
}

/* Those were good rows, so they have no faults. */
static bool drop_superseded(lane *l, stream_batch *b) {
    const batch all = b->rows;
    uint32_t *kept = arena_padded(b->faults.arena, all.rows, sizeof *kept);
    uint32_t *moved_to = arena_padded(b->faults.arena, all.rows, sizeof *moved_to);
    if (!kept || !moved_to) return false;
    uint32_t count = 0;
    for (uint32_t row = 0; row < all.rows; row++) {
        kept[count] = row, moved_to[row] = count;
        count += !marks_have(&l->earlier->superseded, l->first_row + row);
    }
    for (size_t i = 0; i < b->faults.count; i++) b->faults.items[i].row = moved_to[b->faults.items[i].row];
    l->kept = kept;
    return batch_take(&all, kept, count, b->faults.arena, &b->rows);
}

static void refuse_missing_keys(const merge_key *key, stream_batch *b) {
    for (size_t i = 0; i < key->form.count; i++)
        if (!b->rows.columns[key->columns[i]].valid) return;
    for (uint32_t row = 0; row < b->rows.rows; row++) {
        size_t nulls = 0;
        while (nulls < key->form.count && column_is_null(&b->rows.columns[key->columns[nulls]], row)) nulls++;
        if (nulls == key->form.count)
            fault_add(&b->faults,
                      (fault){row, (int32_t)*key->columns, .reason = "the merge key is NULL", .number = 1400});
    }
}

static calve_status next_watched(stream *s, unsigned worker, stream_batch *b, calve_error *err) {
    merge *m = (merge *)s;
    lane *l = &m->lanes[worker];
    for (;; arena_reset(b->faults.arena), b->faults = (fault_list){.arena = b->faults.arena}) {
        TRY(m->rows->next(m->rows, worker, b, err));
        if (!b->rows.rows) return CALVE_OK;
        uint64_t rank = feed_piece_of_order(b->order);
        if (!l->piece || l->piece->range.rank != rank) TRY(enter_piece(m, l, rank, err));
        l->order = b->order;
        l->kept = NULL;
        l->first_row = l->piece->superseded.rows;
        l->piece->superseded.rows += b->rows.rows;
        if (l->earlier && l->earlier->superseded.marked) TRY_ALLOC(drop_superseded(l, b));
        if (b->rows.rows) return refuse_missing_keys(&m->key, b), CALVE_OK;
    }
}

static calve_status locate_watched(stream *s, unsigned worker, size_t row, stream_origin *out, calve_error *err) {
    const merge *m = (const merge *)s;
    const uint32_t *kept = m->lanes[worker].kept;
    return m->rows->locate(m->rows, worker, kept ? kept[row] : row, out, err);
}

calve_status merge_watch(merge *m, stream *rows, stream **out, calve_error *err) {
    *out = m ? &m->stream : rows;
    if (!m) return CALVE_OK;
    key_match_free(m->match);
    m->rows = rows, m->pieces = (piece_list){0};
    for (unsigned i = 0; i < m->space.budget.threads; i++) m->lanes[i] = (lane){.order = NO_ORDER};
    workspace space = m->space;
    if (m->may_reject) space.budget.buffer_bytes /= 2;
    m->again = false;
    return key_match_new(&space, m->input_bytes / LEAST_BYTES_PER_ROW, &m->match, err);
}

static calve_status observe(void *context, const sink_batch *b, const fault_list *faults, calve_error *err) {
    merge *m = context;
    unsigned worker = 0;
    while (m->lanes[worker].order != b->order) worker++;
    const lane *l = &m->lanes[worker];
    column keys[CONSTRAINT_MOST_COLUMNS];
    for (size_t i = 0; i < m->key.form.count; i++) keys[i] = b->rows.columns[m->key.columns[i]];
    const key_print *prints = key_prints(&m->key.form, keys, b->rows.rows, faults->arena, NULL);
    const bool *bad = fault_rows(faults, b->rows.rows);
    keyed_row *rows = arena_padded(faults->arena, b->rows.rows, sizeof *rows);
    TRY_ALLOC(prints && bad && rows);
    const row_range *range = &(l->earlier ? l->earlier : l->piece)->range;
    size_t count = 0;
    for (size_t row = 0; row < b->rows.rows; row++) {
        rows[count] = (keyed_row){prints[row], range, l->first_row + (l->kept ? l->kept[row] : row)};
        count += !bad[row] && !key_is_absent(prints[row]);
    }
    return key_match_add(m->match, worker, rows, count, faults->arena, err);
}

static void free_marks(piece_list pieces) {
    for (size_t i = 0; i < pieces.count; i++) marks_free(&pieces.items[i]->superseded);
}

static void sort_pieces(piece_list pieces) {
    if (pieces.count) qsort((void *)pieces.items, pieces.count, sizeof(piece *), by_rank);
}

static bool are_cut_alike(piece_list a, piece_list b) {
    for (size_t i = 0; a.count == b.count && i < a.count; i++)
        if (by_rank(&a.items[i], &b.items[i]) || a.items[i]->superseded.rows != b.items[i]->superseded.rows)
            return false;
    return a.count == b.count;
}

static calve_status complete(void *context, calve_error *err) {
    merge *m = context;
    uint64_t repeats, revived = 0;
    sort_pieces(m->pieces);
    if (m->earlier.count && !are_cut_alike(m->earlier, m->pieces))
        return error_set(err, CALVE_ECONFLICT, "the input did not read the same the second time");
    if (m->first_match) TRY(key_match_revive(m->first_match, m->match, &revived, err));
    TRY(key_match_repeats(m->match, &repeats, err));
    if (!repeats && !revived)
        return merge_replace_old(&m->key, m->match, &m->space, m->dry_run, &m->updated, &m->copied, err);
    m->superseded += repeats - revived, m->again = true;
    if (!m->earlier.count) {
        m->earlier = m->pieces, m->pieces = (piece_list){0};
        if (m->may_reject) m->first_match = m->match, m->match = NULL;
    }
    return error_set(err, CALVE_EDATA,
                     "too many rows of one merge key break a unique or foreign key, one after the other; mend them, or "
                     "load fewer files at once");
}

static calve_status fill_watched(void *context, load *into, const schema *columns, calve_error *err) {
    merge *m = context;
    return m->fill(m->context, m, into, columns, err);
}

static calve_status read_key(const char *text, arena *a, merge_key *key, calve_error *err) {
    const schema *columns = &table_view(key->table)->schema;
    term *names;
    TRY(terms_parse(text, a, &names, &key->form.count, err));
    if (!key->form.count || key->form.count > CONSTRAINT_MOST_COLUMNS)
        return error_set(err, CALVE_EUSAGE, "give from 1 to %d columns", CONSTRAINT_MOST_COLUMNS);
    key->form.types = key->types;
    for (size_t i = 0; i < key->form.count; i++) {
        if (names[i].function) return error_set(err, CALVE_EUSAGE, "give columns, and no function of them");
        TRY(terms_find_column(columns, names[i].column, &key->columns[i], err));
        const field *f = &columns->fields[key->columns[i]];
        if (type_is_nested(&f->type) || f->type.geometry)
            return error_set(err, CALVE_EUSAGE, "%s is nested or a geometry, so it cannot be part of a key", f->name);
        for (size_t k = 0; k < i; k++)
            if (key->columns[k] == key->columns[i]) return error_set(err, CALVE_EUSAGE, "%s is named twice", f->name);
        key->types[i] = key_type(&f->type);
    }
    return CALVE_OK;
}

static void merge_end(merge *m) {
    key_match_free(m->match);
    key_match_free(m->first_match);
    free_marks(m->earlier);
    free_marks(m->pieces);
    arena_free(&m->arena);
}

calve_status merge_run(table *t, const char *key, uint64_t input_bytes, const append_options *options,
                       merge_filler fill, void *context, load_result *out, merge_counts *counts, calve_error *err) {
    if (table_is_in_shards(t)) return sharding_refuse(t, "merging by key is", err);
    SCOPED(merge_end)
    merge m = {.stream = {next_watched, locate_watched},
               .key.table = t,
               .space = {options->budget, options->spill_folder, options->progress},
               .input_bytes = input_bytes,
               .dry_run = options->dry_run,
               .may_reject = options->reject_limit > 0,
               .fill = fill,
               .context = context,
               .lock = PTHREAD_MUTEX_INITIALIZER};
    if (read_key(key, &m.arena, &m.key, err) != CALVE_OK) return error_wrap(err, "--merge-key");
    TRY_ALLOC(m.lanes = ARENA_NEW(&m.arena, lane, options->budget.threads));
    append_options how = *options;
    how.observe = observe, how.complete = complete, how.starts_over = &m.again, how.context = &m;
    how.budget.buffer_bytes -= m.space.budget.buffer_bytes /= 2;
    if (!how.dry_run) TRY(table_rely_on_rows(t, err));
    TRY(append_run(table_transaction(t), t, &how, fill_watched, &m, out, err));
    *counts = (merge_counts){out->rows_loaded - m.updated, m.updated, m.superseded};
    out->rows_read += m.superseded, out->rows_loaded += m.superseded;
    out->nfiles += m.copied.nfiles, out->bytes_written += m.copied.bytes_written;
    return CALVE_OK;
}
