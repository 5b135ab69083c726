#include "table/statistics/gather.h"

#include "base/clock.h"
#include "base/threads.h"
#include "table/statistics/shares.h"
#include "table/statistics/store.h"

#include <strings.h>

enum { MOST_IN_WAVE = 64 };

typedef struct {
    const workspace *space;
    table *table;
    arena arena;
    shares now;
    statistics_index index;
    statistics_writer writer;
    synopsis whole;
    file_scan scan;
    const scan_part **by_location;
} gathering;

static void gathering_end(gathering *g) {
    file_scan_close(&g->scan);
    synopsis_free(&g->whole);
    arena_free(&g->arena);
}

/* A partition that is to be read, and its entry in the new index. */
typedef struct {
    const share *share;
    size_t entry;
} reading;

/* Partitions that one scan reads together, so that small ones keep all threads busy too. */
typedef struct {
    gathering *g;
    const reading *readings;
    size_t count;
    synopsis totals[MOST_IN_WAVE];
    pthread_mutex_t lock;
} wave;

static void wave_end(wave *w) {
    for (size_t i = 0; i < w->count; i++) synopsis_free(&w->totals[i]);
    scan_close(w->g->scan.rows);
    scan_plan_free(w->g->scan.chosen);
    w->g->scan.rows = NULL, w->g->scan.chosen = NULL;
}

static void hand_over(wave *w, synopsis *own, size_t index) {
    if (!own->rows) return;
    LOCKED(&w->lock);
    synopsis_merge(&w->totals[index], own);
    synopsis_clear(own);
}

static bool add_rows_of(const placer *p, const share *s, const batch *rows, arena *a, synopsis *own) {
    if (!s->mixed) return synopsis_add(own, rows, a);
    int32_t *numbers = arena_padded(a, rows->rows, sizeof *numbers);
    uint32_t *chosen = arena_padded(a, rows->rows, sizeof *chosen);
    if (!numbers || !chosen || !place_rows(p, rows, a, numbers, NULL)) return false;
    size_t count = 0;
    for (uint32_t i = 0; i < rows->rows; i++) chosen[count] = i, count += numbers[i] == s->number;
    batch taken;
    return batch_take(rows, chosen, count, a, &taken) && synopsis_add(own, &taken, a);
}

static calve_status read_batches(void *context, unsigned thread, size_t worker, calve_error *err) {
    (void)thread;
    wave *w = context;
    const gathering *g = w->g;
    SCOPED(arena_free) arena a = {0};
    SCOPED(synopsis_free) synopsis own = {0};
    TRY_ALLOC(synopsis_init(&own, g->whole.schema));
    for (size_t current = 0;;) {
        batch rows;
        TRY(file_scan_next(g->space, &g->scan, (unsigned)worker, &a, &rows, err));
        if (!rows.rows) return hand_over(w, &own, current), CALVE_OK;
        size_t number = (size_t)column_value(&rows.columns[--rows.count], 0).integer;
        const char *location = scan_table_file(g->scan.table, number)->location;
        for (size_t i = 0; i < w->count; i++) {
            if (!text_list_has(w->readings[i].share->files, location)) continue;
            if (i != current) hand_over(w, &own, current);
            current = i;
            TRY_ALLOC(add_rows_of(g->now.placer, w->readings[i].share, &rows, &a, &own));
        }
    }
}

static int part_order(const void *a, const void *b) {
    return strcmp((*(const scan_part *const *)a)->file->location, (*(const scan_part *const *)b)->file->location);
}

static calve_status plan_all(gathering *g, calve_error *err) {
    TRY(file_scan_plan(g->space, (file_choice){.table = g->table}, NULL, &g->scan, err));
    const scan_plan *all = g->scan.all;
    TRY_ALLOC(g->by_location = ARENA_NEW(&g->arena, const scan_part *, all->count));
    for (size_t i = 0; i < all->count; i++) g->by_location[i] = &all->parts[i];
    qsort((void *)g->by_location, all->count, sizeof(scan_part *), part_order);
    return CALVE_OK;
}

static calve_status open_wave(const wave *w, arena *a, calve_error *err) {
    gathering *g = w->g;
    text_list files = {0};
    for (const reading *r = w->readings; r < w->readings + w->count; r++)
        for (size_t i = 0; i < r->share->files.count; i++)
            TRY_ALLOC(text_list_add(&files, a, r->share->files.items[i]));
    text_list_sort(files);
    size_t count = 0, width = g->whole.schema->count, *columns = ARENA_NEW(a, size_t, width + 1);
    scan_part *parts = ARENA_NEW(a, scan_part, files.count);
    TRY_ALLOC(columns && parts);
    for (size_t i = 0; i < files.count; i++) {
        const scan_part *key = &(scan_part){.file = &(scan_file){.location = files.items[i]}};
        const scan_part **found = bsearch((const void *)&key, (const void *)g->by_location, g->scan.all->count,
                                          sizeof(scan_part *), part_order);
        if (found && (!count || parts[count - 1].file != (*found)->file)) parts[count++] = **found;
    }
    for (size_t i = 0; i < width; i++) columns[i] = i;
    columns[width] = width + SCAN_FILE_COLUMN;
    TRY(scan_plan_of_parts(g->scan.table, parts, count, &g->scan.chosen, err));
    g->scan.plan = g->scan.chosen;
    return file_scan_start(g->space, &g->scan, columns, width + 1, err);
}

static calve_status read_wave(gathering *g, const reading *readings, size_t count, calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    SCOPED(wave_end) wave w = {g, readings, count, .lock = PTHREAD_MUTEX_INITIALIZER};
    for (size_t i = 0; i < count; i++) TRY_ALLOC(synopsis_init(&w.totals[i], g->whole.schema));
    TRY(open_wave(&w, &a, err));
    TRY(threads_for(g->space->budget.threads, g->space->budget.threads, read_batches, &w, err));
    for (size_t i = 0; i < count; i++) {
        TRY(statistics_put(&g->writer, &w.totals[i], &g->index.partitions[readings[i].entry], err));
        synopsis_merge(&g->whole, &w.totals[i]);
    }
    return CALVE_OK;
}

static calve_status read_partitions(gathering *g, const reading *readings, size_t count, calve_error *err) {
    size_t each_bytes = (g->whole.schema->count + 1) * sizeof(column_synopsis);
    size_t at_once = CLAMP(g->space->budget.buffer_bytes / 4 / each_bytes, 1, MOST_IN_WAVE);
    if (count) TRY(plan_all(g, err));
    for (size_t i = 0; i < count; i += at_once) TRY(read_wave(g, readings + i, MIN(at_once, count - i), err));
    return CALVE_OK;
}

static int32_t number_of(const gathering *g, const char *name) {
    return g->now.placer ? scheme_find(placer_scheme(g->now.placer), name) : -1;
}

/* Its name as it is stored. */
static calve_status find_partition(gathering *g, const char *name, const char **out, calve_error *err) {
    scheme_part part = {0};
    int32_t number = number_of(g, name);
    if (number >= 0) TRY_ALLOC(scheme_part_at(placer_scheme(g->now.placer), number, &g->arena, &part));
    for (const share *s = g->now.items; !g->now.placer && s < g->now.items + g->now.count; s++)
        if (strcmp(s->name, name) == 0 || (!part.name && strcasecmp(s->name, name) == 0)) part.name = s->name;
    if ((*out = part.name)) return CALVE_OK;
    return error_numbered(err, CALVE_EUSAGE, 20000, "%s.%s has no partition %s", NAME_ARGS(table_name(g->table)),
                          error_quote(span_of(name)).text);
}

/* The partitions with files and, since they can have been analysed too, the empty ones that are named or were. */
static calve_status list_partitions(gathering *g, const char *named, shares *out, calve_error *err) {
    *out = g->now;
    for (size_t i = 0; i <= g->index.count; i++) {
        const stored_synopsis *s = i < g->index.count ? &g->index.partitions[i] : NULL;
        const char *name = s ? s->name : named;
        if (!name || (s && (s->version || text_equal(name, named)))) continue;
        if (shares_find(&g->now, name) || number_of(g, name) < 0) continue;
        share *empty = ARENA_PUSH(&g->arena, out->items, out->count);
        TRY_ALLOC(empty);
        empty->name = name;
    }
    if (out->count) qsort(out->items, out->count, sizeof *out->items, text_list_order);
    return CALVE_OK;
}

/* If every earlier synopsis stays, as when a day is added, their sum is at hand already. */
static calve_status add_kept(gathering *g, const statistics_index *before, size_t kept, calve_error *err) {
    if (kept == before->count && before->whole.size && before->whole.schema_id == g->index.whole.schema_id)
        return statistics_load(g->table, before, &before->whole, &g->whole, err);
    for (const stored_synopsis *s = g->index.partitions; s < g->index.partitions + g->index.count; s++) {
        TRY(progress_check(g->space->progress, err));
        if (s->size) TRY(statistics_load(g->table, before, s, &g->whole, err));
    }
    return CALVE_OK;
}

static calve_status revise(gathering *g, const gather_request *request, const char *named, calve_error *err) {
    const statistics_index before = g->index;
    const stored_synopsis fresh = {"", .schema_id = table_view(g->table)->schema_id, .analyzed_us = clock_epoch_us()};
    shares all;
    TRY(list_partitions(g, named, &all, err));
    statistics_index *index = &g->index;
    *index = (statistics_index){before.files, ARENA_NEW(&g->arena, stored_synopsis, all.count), 0, fresh,
                                named ? before.all_analyzed_us : fresh.analyzed_us};
    reading *readings = ARENA_NEW(&g->arena, reading, all.count);
    TRY_ALLOC(index->partitions && readings);
    size_t nreadings = 0;
    for (const share *s = all.items; s < all.items + all.count; s++) {
        const stored_synopsis *old = statistics_find(&before, s->name);
        bool wanted = !named || strcmp(s->name, named) == 0;
        if (wanted ? request->forget : !old && request->alone) continue;
        stored_synopsis *entry = &index->partitions[index->count++];
        if (old && (!wanted || (old->version == s->version && old->schema_id == fresh.schema_id))) {
            *entry = *old;
            if (wanted) entry->analyzed_us = fresh.analyzed_us;
        } else {
            *entry = fresh, entry->name = s->name, entry->version = s->version;
            readings[nreadings++] = (reading){s, index->count - 1};
        }
        index->whole.version += entry->version;
    }
    bool complete = index->count == all.count;
    if (!complete) index->all_analyzed_us = 0;
    if (complete) TRY(add_kept(g, &before, index->count - nreadings, err));
    TRY(statistics_begin(g->table, index, &g->arena, &g->writer, err));
    TRY(read_partitions(g, readings, nreadings, err));
    if (complete) TRY(statistics_put(&g->writer, &g->whole, &index->whole, err));
    return statistics_finish(&g->writer, &g->arena, err);
}

calve_status statistics_gather(const workspace *space, table *t, const gather_request *request, calve_error *err) {
    SCOPED(gathering_end) gathering g = {.space = space, .table = t};
    const char *named = NULL;
    TRY_ALLOC(synopsis_init(&g.whole, &table_view(t)->schema));
    TRY(shares_take(space, t, &g.arena, &g.now, err));
    if (request->partition) TRY(find_partition(&g, request->partition, &named, err));
    TRY(statistics_read(t, &g.arena, &g.index, err));
    return revise(&g, request, named, err);
}
