#include "session/mview/slices.h"

#include "base/calendar.h"
#include "bind/eval.h"
#include "table/placement.h"

static const datatype BUCKET_TYPE = {.kind = TYPE_INT};

static calve_status place_keys(const slicer *s, const column *keys, arena *a, column *out, calve_error *err) {
    if (s->key.buckets) {
        TRY_ALLOC(transform_column((transform){TRANSFORM_BUCKET, s->key.buckets}, keys, a, out));
        return CALVE_OK;
    }
    /* The query's own filter may keep the function from a key that it fails on. */
    fault_list faults = {.arena = a};
    column given = *keys;
    eval_context cx = {.settings = s->settings, .arena = a, .faults = &faults};
    return eval_column(&cx, s->key.function, &(batch){keys->rows, 1, &given}, out, err);
}

/* The slices that a file's rows lie in: that of its keys, and that of its NULLs. */
typedef struct {
    bool known;
    slice items[2];
    size_t count;
} extent;

static bool has_plain_year(const datatype *t, value v) {
    enum { YEAR_1001 = -353920, YEAR_9000 = 2567655 }; /* in days */
    int64_t day = t->kind == TYPE_DATE ? v.integer : floor_div(v.integer, US_PER_DAY);
    return day >= YEAR_1001 && day < YEAR_9000;
}

static calve_status add_keys(const slicer *s, const datatype *t, value low, value high, arena *a, extent *e,
                             calve_error *err) {
    column keys, places;
    TRY_ALLOC(column_of_values(t, (value[]){low, high}, 2, a, &keys));
    TRY(place_keys(s, &keys, a, &places, err));
    slice *made = &e->items[e->count++];
    *made = (slice){column_value(&places, 0), column_value(&places, 1)};
    if (value_compare(t, &low, &high) == 0) return CALVE_OK;
    e->known &= s->key.keeps_order && !s->key.buckets && !made->low.null && !made->high.null &&
                (!s->key.prints_year || (has_plain_year(t, low) && has_plain_year(t, high)));
    return CALVE_OK;
}

static calve_status extent_of(const slicer *s, manifest_entry *entry, arena *a, extent *e, calve_error *err) {
    const table_metadata *m = table_view(s->table);
    const field *key = &m->schema.fields[s->column];
    const data_file *f = &entry->file;
    *e = (extent){.known = true};
    const value *v =
        s->key.buckets ? file_partition_value(m, f, key->id, (transform){TRANSFORM_BUCKET, s->key.buckets}) : NULL;
    if (v) return e->items[e->count++] = (slice){*v, *v}, CALVE_OK;
    if ((v = file_partition_value(m, f, key->id, (transform){TRANSFORM_IDENTITY, 0})))
        return add_keys(s, &key->type, *v, *v, a, e, err);
    TRY(manifest_entry_stats(entry, err));
    const column_stats *stats = NULL;
    for (size_t i = 0; i < f->nstats; i++)
        if (f->stats[i].field_id == key->id) stats = &f->stats[i];
    const value null = {.null = true};
    if (stats && stats->nulls && !key->required) TRY(add_keys(s, &key->type, null, null, a, e, err));
    if (stats && stats->nulls == f->rows) return CALVE_OK;
    if (!stats || stats->lower.null || stats->upper.null || key->type.kind == TYPE_FIXED)
        return e->known = false, CALVE_OK;
    return add_keys(s, &key->type, stats->lower, stats->upper, a, e, err);
}

static bool overlaps(const slices *all, const value *low, const value *high) {
    size_t first = 0;
    for (size_t end = all->count; first < end;) {
        size_t middle = (first + end) / 2;
        if (value_compare(all->type, &all->items[middle].high, low) < 0)
            first = middle + 1;
        else
            end = middle;
    }
    return first < all->count && value_compare(all->type, &all->items[first].low, high) <= 0;
}

typedef struct {
    slicer *slicer;
    arena *arena;
    text_list locations;
    const char *obstacle;
} walk;

static calve_status list_file(void *context, manifest_entry *entry, calve_error *err) {
    walk *w = context;
    TRY_ALLOC(text_list_add(&w->locations, w->arena, arena_strdup(w->arena, entry->file.location)));
    return CALVE_OK;
}

static calve_status slice_unless_listed(void *context, manifest_entry *entry, calve_error *err) {
    walk *w = context;
    slices *all = &w->slicer->slices;
    if (w->obstacle || text_list_has(w->locations, entry->file.location)) return CALVE_OK;
    if (entry->file.content != CONTENT_DATA)
        return w->obstacle = "another engine has changed its delete files", CALVE_OK;
    SCOPED(arena_free) arena scratch = {0};
    extent e;
    TRY(extent_of(w->slicer, entry, &scratch, &e, err));
    if (!e.known) w->obstacle = "the bounds of a file that changed do not tell which groups its rows are in";
    for (size_t i = 0; e.known && i < e.count; i++) {
        slice *kept = ARENA_PUSH(w->arena, all->items, all->count);
        TRY_ALLOC(kept);
        *kept = e.items[i];
        TRY_ALLOC(value_keep(all->type, &kept->low, w->arena) && value_keep(all->type, &kept->high, w->arena));
    }
    return CALVE_OK;
}

static int by_low(const void *a, const void *b, void *type) {
    return value_compare(type, &((const slice *)a)->low, &((const slice *)b)->low);
}

static void coalesce(slices *all) {
    if (!all->count) return;
    qsort_r(all->items, all->count, sizeof *all->items, by_low, (void *)all->type);
    slice *last = all->items;
    for (const slice *s = last + 1; s < all->items + all->count; s++) {
        if (value_compare(all->type, &s->low, &last->high) > 0)
            *++last = *s;
        else if (value_compare(all->type, &s->high, &last->high) > 0)
            last->high = s->high;
    }
    all->count = (size_t)(last - all->items) + 1;
}

calve_status slices_since(slicer *s, const snapshot *then, arena *a, const char **obstacle, calve_error *err) {
    const table_metadata *m = table_view(s->table);
    const snapshot *const sides[] = {then, m->current};
    s->slices = (slices){.type = s->key.buckets ? &BUCKET_TYPE : &s->key.function->type};
    walk w = {.slicer = s, .arena = a};
    for (size_t i = 0; i < COUNT_OF(sides); i++) {
        w.locations = (text_list){0};
        TRY(snapshot_walk(m, sides[i], &(file_visitor){.visit = list_file, .context = &w}, err));
        text_list_sort(w.locations);
        TRY(snapshot_walk(m, sides[1 - i], &(file_visitor){.visit = slice_unless_listed, .context = &w}, err));
    }
    coalesce(&s->slices);
    *obstacle = w.obstacle;
    return CALVE_OK;
}

static calve_status list_if_sliced(void *context, manifest_entry *entry, calve_error *err) {
    const walk *w = context;
    if (entry->file.content != CONTENT_DATA) return CALVE_OK;
    SCOPED(arena_free) arena scratch = {0};
    extent e;
    TRY(extent_of(w->slicer, entry, &scratch, &e, err));
    bool wanted = !e.known;
    for (size_t i = 0; !wanted && i < e.count; i++)
        wanted = overlaps(&w->slicer->slices, &e.items[i].low, &e.items[i].high);
    return wanted ? list_file(context, entry, err) : CALVE_OK;
}

calve_status slices_find_files(slicer *s, arena *a, calve_error *err) {
    walk w = {.slicer = s, .arena = a};
    if (s->slices.count) TRY(table_walk(s->table, &(file_visitor){.visit = list_if_sliced, .context = &w}, err));
    text_list_sort(w.locations);
    s->files = w.locations;
    return CALVE_OK;
}

static calve_status keep_rows(const sliced_stream *s, batch *rows, arena *a, calve_error *err) {
    const slices *all = &s->slicer->slices;
    column places;
    uint32_t *kept = arena_padded(a, rows->rows, sizeof *kept);
    TRY_ALLOC(kept);
    TRY(place_keys(s->slicer, &rows->columns[s->key_column], a, &places, err));
    size_t count = 0;
    value last = {.null = true};
    bool inside = overlaps(all, &last, &last);
    for (uint32_t i = 0; i < rows->rows; i++) {
        value v = column_value(&places, i);
        if (value_compare(all->type, &v, &last) != 0) inside = overlaps(all, &v, &v), last = v;
        kept[count] = i, count += inside == s->inside;
    }
    const batch whole = *rows;
    if (count < whole.rows) TRY_ALLOC(batch_take(&whole, kept, count, a, rows));
    return CALVE_OK;
}

static calve_status next_sliced(stream *base, unsigned worker, stream_batch *b, calve_error *err) {
    const sliced_stream *s = (const sliced_stream *)base;
    for (arena_mark mark = arena_here(b->faults.arena);; arena_rewind(b->faults.arena, mark)) {
        TRY(s->input->next(s->input, worker, b, err));
        if (!b->rows.rows) return CALVE_OK;
        TRY(keep_rows(s, &b->rows, b->faults.arena, err));
        if (b->rows.rows) return CALVE_OK;
    }
}

sliced_stream slices_filter(const slicer *s, stream *rows, size_t key_column, bool inside) {
    return (sliced_stream){{.next = next_sliced}, rows, s, key_column, inside};
}
