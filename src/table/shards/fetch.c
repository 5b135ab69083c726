#include "table/shards/fetch.h"

#include "shard/copy.h"
#include "shard/dialect.h"
#include "storage/storage.h"
#include "table/shards/branch.h"
#include "table/shards/settle.h"
#include "table/state.h"

#include <stdio.h>
#include <unistd.h>

enum { ORDER_BITS = 40, MOST_ATTEMPTS = 1000 };

typedef struct {
    size_t index; /* in the map */
    shard_address address;
    branch *branch; /* or NULL */
    pthread_mutex_t lock;
    shard_link *link;
    FILE *spool; /* each row of the branch after its size, in place of the link */
    uint64_t batches;
} source;

typedef struct {
    buffer rows;
    size_t finished; /* sources */
} fetcher;

typedef struct {
    stream base;
    arena arena;
    workspace space;
    const atomic_bool *canceled;
    schema columns;
    const char *statement, *copy, *begin;
    source *sources;
    size_t count;
    fetcher *workers;
} fetch;

/* Leaves wanted only the shards that can have a row which meets the condition. */
static void spare_shards(const shard_router *r, const scan_condition *c, bool *wanted) {
    const scheme_level *key = &r->scheme.level;
    if (key->count != 1 || c->column != key->columns[0] || !dialect_compares(&key->types[0])) return;
    bool one = c->kind == CONDITION_RANGE && !c->lower.null && value_compare(key->types, &c->lower, &c->upper) == 0;
    if (!one && c->kind != CONDITION_IN) return;
    for (size_t shard = 0; shard < r->map.shards.count; shard++) {
        bool has = false;
        for (size_t i = 0; !has && i < (one ? 1 : c->count); i++) {
            int32_t chunk = place_key(r->placer, one ? &c->lower : &c->values[i]);
            has = chunk >= 0 && r->map.owners[chunk] == shard;
        }
        wanted[shard] &= has;
    }
}

static calve_status plan(fetch *f, table *t, const fetch_request *request, const shard_router **router,
                         calve_error *err) {
    TRY(shard_router_new(t, &f->arena, router, err));
    const shard_router *r = *router;
    size_t shards = r->map.shards.count;
    bool *wanted = ARENA_NEW(&f->arena, bool, shards);
    TRY_ALLOC(wanted && (f->sources = ARENA_NEW(&f->arena, source, shards)));
    for (size_t i = 0; i < shards; i++) wanted[i] = r->own < 0 || (size_t)r->own == i;
    for (size_t i = 0; i < request->nconditions; i++) spare_shards(r, &request->conditions[i], wanted);
    for (size_t i = 0; i < shards; i++)
        if (wanted[i]) f->sources[f->count++] = (source){i, .lock = PTHREAD_MUTEX_INITIALIZER};

    SCOPED(buffer_free) buffer sql = {0};
    const schema *all = &table_view(t)->schema;
    schema chosen = {ARENA_NEW(&f->arena, field, request->count), request->count};
    TRY_ALLOC(chosen.fields);
    buffer_text(&sql, "SELECT");
    for (size_t i = 0; i < chosen.count; i++) {
        chosen.fields[i] = all->fields[request->columns[i]];
        buffer_text(&sql, i ? ", " : " ");
        dialect_name(chosen.fields[i].name, &sql);
        buffer_text(&sql, "::"); /* so that no change on the server can make bytes mean something else */
        dialect_type(&chosen.fields[i].type, &sql);
    }
    buffer_text(&sql, " FROM ");
    dialect_table(table_name(t), &sql);
    dialect_where(all, request->conditions, request->nconditions, &sql);
    TRY_ALLOC(!sql.failed && (f->statement = arena_copy(&f->arena, buffer_span(&sql))));
    buffer_clear(&sql);
    buffer_text(&sql, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; LOCK ");
    dialect_table(table_name(t), &sql);
    buffer_text(&sql, " IN ACCESS SHARE MODE; SELECT");
    TRY_ALLOC(!sql.failed && (f->begin = arena_copy(&f->arena, buffer_span(&sql))));
    TRY_ALLOC(schema_copy(&chosen, &f->arena, &f->columns));
    return CALVE_OK;
}

calve_status fetch_explain(table *t, const fetch_request *request, buffer *out, calve_error *err) {
    fetch f = {0};
    const shard_router *r;
    calve_status status = plan(&f, t, request, &r, err);
    if (status == CALVE_OK) buffer_printf(out, "%zu of %zu shards: %s", f.count, r->map.shards.count, f.statement);
    arena_free(&f.arena);
    return status;
}

static calve_status connect_source(void *context, unsigned worker, size_t index, calve_error *err) {
    (void)worker;
    const fetch *f = context;
    source *s = &f->sources[index];
    return shard_connect(&s->address, NULL, f->canceled, &s->link, err);
}

/* A branch has a new snapshot for each statement, so its moment is the one at which the scan starts. */
static calve_status start_branch(void *context, unsigned worker, size_t index, calve_error *err) {
    (void)worker;
    const fetch *f = context;
    const branch *b = f->sources[index].branch;
    return b ? link_start_reading(b->link, f->copy, err) : CALVE_OK;
}

/* The locks are taken in the order in which DDL takes its own, since no server would see a deadlock with it. */
static calve_status take_snapshots(fetch *f, transaction *tx, arena *a, calve_error *err) {
    ledger_entries ledger;
    TRY(ledger_read(tx->catalog, NULL, a, &ledger, err));
    for (source *s = f->sources; s < f->sources + f->count; s++) TRY(link_run(s->link, "ROLLBACK", err));
    for (source *s = f->sources; s < f->sources + f->count; s++) {
        TRY(shards_catch_up(ledger, s->address.name, s->link, a, err));
        if (!s->branch) TRY(link_run(s->link, f->begin, err));
    }
    return tx->branches ? threads_for((unsigned)f->count, f->count, start_branch, f, err) : CALVE_OK;
}

/* Shards commit only after the catalog has. So once they have caught up with it, and as long as it stays the same,
 * they show one moment. */
static calve_status agree_on_moment(fetch *f, table *t, calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    for (int attempt = 0; attempt < MOST_ATTEMPTS; attempt++, arena_reset(&a)) {
        const char *before, *after;
        TRY(catalog_find_table(t->tx->catalog, t->pinned_name, &a, &before, err));
        TRY(take_snapshots(f, t->tx, &a, err));
        TRY(catalog_find_table(t->tx->catalog, t->pinned_name, &a, &after, err));
        if (text_equal(before, after)) return CALVE_OK;
    }
    return error_set(err, CALVE_ECONFLICT, "%s.%s changes faster than its shards can be opened",
                     NAME_ARGS(table_name(t)));
}

static calve_status spool(const fetch *f, source *s, calve_error *err) {
    SCOPED(buffer_free) buffer row = {0};
    int fd;
    TRY(storage_scratch_file(f->space.spill_folder, &fd, err));
    if (!(s->spool = fdopen(fd, "w+"))) return close(fd), error_no_memory(err);
    do {
        buffer_clear(&row);
        TRY(link_read(s->branch->link, SIZE_MAX, 1, &row, err));
        fwrite(&row.size, sizeof row.size, 1, s->spool);
        fwrite(buffer_span(&row).data, 1, row.size, s->spool);
    } while (row.size);
    if (!ferror(s->spool) && fflush(s->spool) == 0 && fseek(s->spool, 0, SEEK_SET) == 0) return CALVE_OK;
    return error_from_errno(err, "spilling to %s", f->space.spill_folder);
}

static calve_status start_source(void *context, unsigned worker, size_t index, calve_error *err) {
    (void)worker;
    const fetch *f = context;
    source *s = &f->sources[index];
    return s->branch ? spool(f, s, err) : link_start_reading(s->link, f->copy, err);
}

/* Holds the branches, which are in order of name, until their rows are spooled. */
static calve_status start_sources(fetch *f, table *t, calve_error *err) {
    for (source *s = f->sources; s < f->sources + f->count; s++)
        if (s->branch) pthread_mutex_lock(&s->branch->lock);
    calve_status status = agree_on_moment(f, t, err);
    if (status == CALVE_OK) status = threads_for((unsigned)f->count, f->count, start_source, f, err);
    for (source *s = f->sources; s < f->sources + f->count; s++)
        if (s->branch) pthread_mutex_unlock(&s->branch->lock);
    return status;
}

static calve_status unspool(FILE *from, const stream_batch *b, buffer *rows, calve_error *err) {
    size_t size;
    for (size_t count = 0; count < b->max_rows && rows->size < b->max_bytes; count++) {
        if (fread(&size, sizeof size, 1, from) != 1) break;
        char *room = buffer_room(rows, size);
        TRY_ALLOC(room);
        rows->size += fread(room, 1, size, from);
    }
    return ferror(from) ? error_from_errno(err, "reading a spill file") : CALVE_OK;
}

static calve_status take_rows(source *s, stream_batch *b, buffer *rows, calve_error *err) {
    LOCKED(&s->lock);
    b->order = (uint64_t)s->index << ORDER_BITS | s->batches++;
    return s->spool ? unspool(s->spool, b, rows, err) : link_read(s->link, b->max_rows, b->max_bytes, rows, err);
}

size_t fetch_shard_of(const stream_batch *b) { return b->order >> ORDER_BITS; }

/* Each worker starts at another shard, and goes on to the next when that has no more. */
static calve_status next_rows(stream *base, unsigned worker, stream_batch *b, calve_error *err) {
    fetch *f = (fetch *)base;
    fetcher *w = &f->workers[worker];
    TRY(progress_check(f->space.progress, err));
    b->rows = (batch){0};
    for (buffer_clear(&w->rows); w->finished < f->count; w->finished++) {
        source *s = &f->sources[(worker * f->count / f->space.budget.threads + w->finished) % f->count];
        TRY(take_rows(s, b, &w->rows, err));
        if (!w->rows.size) continue;
        if (copy_decode(buffer_span(&w->rows), &f->columns, b->faults.arena, &b->rows, err) == CALVE_OK) break;
        return error_wrap(err, "the shard %s", s->address.name);
    }
    return CALVE_OK;
}

static calve_status start(fetch *f, table *t, const fetch_request *request, calve_error *err) {
    const shard_router *r;
    TRY(plan(f, t, request, &r, err));
    TRY_ALLOC(f->workers = ARENA_NEW(&f->arena, fetcher, f->space.budget.threads));
    for (source *s = f->sources; s < f->sources + f->count; s++) {
        const char *name = r->map.shards.items[s->index];
        TRY(shard_find(t->tx, name, &f->arena, &s->address, err));
        for (branch *b = t->tx->branches; b; b = b->next)
            if (b->link && strcmp(b->address.name, name) == 0) s->branch = b;
    }
    if (t->is_new && !t->pending.reshaped.count) f->count = 0;
    if (!f->count) return CALVE_OK;
    TRY(threads_for((unsigned)f->count, f->count, connect_source, f, err));
    TRY_ALLOC(f->copy = arena_printf(&f->arena, "COPY (%s) TO STDOUT (FORMAT binary)", f->statement));
    return start_sources(f, t, err);
}

calve_status fetch_open(const workspace *space, table *t, const fetch_request *request, stream **out,
                        calve_error *err) {
    fetch *f = malloc(sizeof *f);
    TRY_ALLOC(f);
    *f = (fetch){.base.next = next_rows, .space = *space, .canceled = t->tx->warehouse->canceled};
    if (start(f, t, request, err) != CALVE_OK) return fetch_close(&f->base), err->code;
    *out = &f->base;
    return CALVE_OK;
}

void fetch_close(stream *base) {
    fetch *f = (fetch *)base;
    if (!f) return;
    for (source *s = f->sources; s < f->sources + f->count; s++) {
        link_close(s->link);
        if (s->spool) fclose(s->spool);
    }
    for (unsigned i = 0; f->workers && i < f->space.budget.threads; i++) buffer_free(&f->workers[i].rows);
    arena_free(&f->arena);
    free(f);
}

calve_status fetch_as_scan(const workspace *space, table *t, const size_t *columns, size_t count, file_scan *scan,
                           calve_error *err) {
    *scan = (file_scan){.close_rows = fetch_close};
    return fetch_open(space, t, &(fetch_request){columns, .count = count}, &scan->rows, err);
}
