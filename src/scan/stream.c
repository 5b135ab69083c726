/* The feed shares the plan's files among the workers. Each batch is then projected, and loses its deleted rows. */
#include "format/feed.h"
#include "scan/equality.h"
#include "scan/groups.h"
#include "scan/positions.h"

#include <stdlib.h>

typedef struct {
    stream stream;
    const plan *plan;
    arena arena;
    size_t *columns;
    size_t count;
    stream *feed;

    delete_context deletes;
    const uint8_t **shared_positions; /* for each part */
    key_sets keys;
} scanner;

/* An open data file. Its projection has the wanted columns of the schema, then the fields of each key set. */
typedef struct {
    const table_file *file;
    projection projection;
    const uint8_t *deleted;
    const key_set **sets;
    size_t nsets;
} open_part;

static calve_status bind_keys(const scanner *s, open_part *o, arena *a, calve_error *err) {
    for (size_t i = 0; i < s->keys.count; i++) {
        const key_set *set = &s->keys.sets[i], **slot;
        if (!equality_applies(set, o->file)) continue;
        TRY_ALLOC(slot = ARENA_PUSH(a, o->sets, o->nsets));
        *slot = set;
        for (size_t f = 0; f < set->fields.count; f++) TRY(projection_add(&o->projection, &set->fields.fields[f], err));
    }
    return CALVE_OK;
}

static calve_status bind_part(void *context, size_t index, input *in, arena *a, feed_binding *out, calve_error *err) {
    const scanner *s = context;
    const schema *columns = s->plan->table->source.columns;
    const scan_part *part = &s->plan->about.parts[index];
    open_part *o = ARENA_NEW(a, open_part, 1);
    TRY_ALLOC(o);
    o->file = part_file(part);
    group_tally tally = {0};
    TRY(projection_start(s->plan->table, &o->file->file, in, a, &o->projection, err));
    TRY(groups_choose(s->plan, part, &o->projection, in, &tally, err));
    if (!tally.rows_chosen) return *out = (feed_binding){.skip = true}, CALVE_OK;
    for (size_t i = 0; i < s->count; i++)
        if (s->columns[i] < columns->count) TRY(projection_add(&o->projection, &columns->fields[s->columns[i]], err));
    TRY(bind_keys(s, o, a, err));
    TRY(positions_of_file(&s->deletes, o->file, s->shared_positions[index], a, &o->deleted, err));
    *out = (feed_binding){.request = {o->projection.requested, o->projection.nrequested, 0}, .context = o};
    return CALVE_OK;
}

static bool hidden_column(size_t which, const open_part *o, uint64_t first_row, size_t rows, arena *a, column *out) {
    static const datatype number = {.kind = TYPE_LONG};
    if (!column_new(&number, rows, 0, a, out)) return false;
    uint64_t *values = out->values, step = which == SCAN_POSITION_COLUMN;
    uint64_t first = step ? first_row : o->file->about.number;
    for (size_t i = 0; i < rows; i++) values[i] = first + i * step;
    return true;
}

static bool drop_deleted(const open_part *o, uint64_t first_row, const column *keys, arena *a, batch *b) {
    uint32_t *rows = arena_padded(a, b->rows, sizeof *rows);
    if (!rows) return false;
    size_t count = 0;
    for (uint32_t i = 0; i < b->rows; i++) {
        rows[count] = i;
        count += !o->deleted || !position_is_deleted(o->deleted, first_row + i);
    }
    for (size_t i = 0; i < o->nsets; keys += o->sets[i++]->fields.count)
        if (!equality_sift(o->sets[i], o->file, keys, rows, &count)) return false;
    return count == b->rows || batch_take(b, rows, count, a, b);
}

static calve_status finish_batch(const scanner *s, const open_part *o, uint64_t first_row, stream_batch *b,
                                 calve_error *err) {
    arena *a = b->faults.arena;
    size_t visible = s->plan->table->source.columns->count;
    column *projected = ARENA_NEW(a, column, o->projection.count), *columns = ARENA_NEW(a, column, s->count);
    TRY_ALLOC(projected && columns);
    TRY(projection_apply(&o->projection, &b->rows, first_row, &b->faults, projected, err));
    for (size_t i = 0; i < s->count; i++) {
        if (s->columns[i] < visible)
            columns[i] = *projected++;
        else
            TRY_ALLOC(hidden_column(s->columns[i] - visible, o, first_row, b->rows.rows, a, &columns[i]));
    }
    b->rows = (batch){b->rows.rows, s->count, columns};
    if (o->deleted || o->nsets) TRY_ALLOC(drop_deleted(o, first_row, projected, a, &b->rows));
    return CALVE_OK;
}

static calve_status next(stream *base, unsigned worker, stream_batch *b, calve_error *err) {
    const scanner *s = (const scanner *)base;
    for (arena_mark start = arena_here(b->faults.arena);; arena_rewind(b->faults.arena, start)) {
        TRY(progress_check(s->plan->table->source.progress, err));
        TRY(s->feed->next(s->feed, worker, b, err));
        if (!b->rows.rows) return CALVE_OK;
        const feed_binding *binding;
        row_origin first;
        TRY(feed_latest(s->feed, worker, &binding, &first, err));
        TRY(finish_batch(s, binding->context, first.line - 1, b, err));
        if (b->rows.rows) return CALVE_OK;
    }
}

/* Workers that share a row group each decode its dictionaries, so a file is cut for only as many of them as its share
 * of the rows calls for. */
static unsigned workers_per_file(const scan_plan *p, unsigned threads) {
    uint64_t most = 0;
    for (size_t i = 0; i < p->count; i++) most = MAX(most, p->parts[i].file->rows);
    double share = (double)most / (double)MAX(p->rows, 1);
    return (unsigned)MIN(4 * share * threads + 1, threads);
}

static calve_status start(scanner *s, const size_t *columns, const budget *b, calve_error *err) {
    const scan_plan *p = &s->plan->about;
    feed_file *files = ARENA_NEW(&s->arena, feed_file, p->count);
    TRY_ALLOC(files && (s->columns = ARENA_NEW(&s->arena, size_t, s->count)));
    for (size_t i = 0; i < s->count; i++) s->columns[i] = columns[i];
    for (size_t i = 0; i < p->count; i++) {
        const data_file *f = &part_file(&p->parts[i])->file;
        TRY(projection_check_format(f, err));
        files[i].source =
            (source_file){.name = f->location, .info = {f->location, (uint64_t)MAX(f->size_bytes, 0), .url = NULL}};
    }
    TRY(positions_read_shared(&s->deletes, s->plan, &s->arena, &s->shared_positions, err));
    TRY(equality_read(&s->deletes, s->plan, &s->keys, err));
    feed_plan how = {.files = files,
                     .count = p->count,
                     .format = &parquet_format,
                     .options = {.cursor_bytes = budget_cursor_bytes(b), .threads = workers_per_file(p, b->threads)},
                     .budget = *b,
                     .immutable = true,
                     .bind = bind_part,
                     .context = s};
    return feed_new(&how, &s->feed, err);
}

calve_status scan_open(const scan_plan *about, const size_t *columns, size_t count, const budget *b, stream **out,
                       calve_error *err) {
    const plan *p = (const plan *)about;
    scanner *s = malloc(sizeof *s);
    TRY_ALLOC(s);
    *s = (scanner){.stream.next = next, .plan = p, .count = count, .deletes = {.table = p->table, .budget = *b}};
    if (start(s, columns, b, err) != CALVE_OK) return scan_close(&s->stream), err->code;
    *out = &s->stream;
    return CALVE_OK;
}

void scan_close(stream *base) {
    scanner *s = (scanner *)base;
    if (!s) return;
    feed_free(s->feed);
    equality_free(&s->keys);
    arena_free(&s->arena);
    free(s);
}
