#include "table/statistics/shares.h"

#include "table/census.h"

#include <xxhash.h>

typedef struct {
    const char *name, *location;
    int32_t number;
    bool mixed;
} member;

typedef struct {
    const table_metadata *metadata;
    const placer *placer;
    arena *arena;
    member *members;
    size_t count;
    text_list unplaced;
    uint64_t deletes;
} division;

static uint64_t hash_of(const char *text) { return XXH3_64bits(text, strlen(text)); }

static bool add_member(division *d, member m) {
    member *slot = m.name ? ARENA_PUSH(d->arena, d->members, d->count) : NULL;
    if (slot) *slot = m;
    return slot;
}

static bool add_to_partition(division *d, int32_t number, const char *location, bool mixed) {
    scheme_part part = {.name = ""};
    return (number == PLACE_NONE || scheme_part_at(placer_scheme(d->placer), number, d->arena, &part)) &&
           add_member(d, (member){part.name, location, number, mixed});
}

static calve_status place(void *context, manifest_entry *entry, calve_error *err) {
    division *d = context;
    const data_file *f = &entry->file;
    if (f->content != CONTENT_DATA) return d->deletes += hash_of(f->location), CALVE_OK;
    const char *location = arena_strdup(d->arena, f->location);
    TRY_ALLOC(location);
    if (d->placer) {
        TRY(manifest_entry_stats(entry, err));
        int32_t number = place_file(d->placer, d->metadata, f).part;
        TRY_ALLOC(number == PLACE_UNKNOWN ? text_list_add(&d->unplaced, d->arena, location)
                                          : add_to_partition(d, number, location, false));
        return CALVE_OK;
    }
    SCOPED(buffer_free) buffer name = {0};
    partition_census tuple = {.spec = metadata_spec(d->metadata, f->spec_id), .tuple = f->partition};
    if (tuple.spec) census_print_name(d->metadata, &tuple, &name);
    TRY_ALLOC(!name.failed &&
              add_member(d, (member){arena_copy(d->arena, buffer_span(&name)), location, PLACE_NONE, false}));
    return CALVE_OK;
}

static calve_status place_batch(division *d, const file_scan *scan, const batch *read, arena *a, calve_error *err) {
    const scheme_level *level = &placer_scheme(d->placer)->level;
    size_t width = d->metadata->schema.count, first = d->count;
    batch rows;
    int32_t *numbers = arena_padded(a, read->rows, sizeof *numbers);
    size_t number = (size_t)column_value(&read->columns[level->count], 0).integer;
    const char *location = arena_strdup(d->arena, scan_table_file(scan->table, number)->location);
    TRY_ALLOC(numbers && location && columns_in_place(read, level->columns, level->count, width, a, &rows));
    TRY_ALLOC(place_rows(d->placer, &rows, a, numbers, NULL));
    for (size_t row = 0; row < rows.rows; row++) {
        size_t i = first;
        while (i < d->count && d->members[i].number != numbers[row]) i++;
        if (i == d->count) TRY_ALLOC(add_to_partition(d, numbers[row], location, true));
    }
    return CALVE_OK;
}

static calve_status read_unplaced(division *d, const workspace *space, table *t, calve_error *err) {
    const scheme_level *level = &placer_scheme(d->placer)->level;
    size_t columns[SCHEME_MOST_COLUMNS + 1];
    memcpy(columns, level->columns, sizeof level->columns);
    columns[level->count] = d->metadata->schema.count + SCAN_FILE_COLUMN;
    SCOPED(file_scan_close) file_scan scan = {0};
    SCOPED(arena_free) arena a = {0};
    text_list_sort(d->unplaced);
    TRY(file_scan_plan(space, (file_choice){t, &d->unplaced, false}, NULL, &scan, err));
    TRY(file_scan_start(space, &scan, columns, level->count + 1, err));
    for (batch read;;) {
        TRY(file_scan_next(space, &scan, 0, &a, &read, err));
        if (!read.rows) return CALVE_OK;
        TRY(place_batch(d, &scan, &read, &a, err));
    }
}

static int member_order(const void *left, const void *right) {
    const member *a = left, *b = right;
    int order = strcmp(a->name, b->name);
    return order ? order : strcmp(a->location, b->location);
}

calve_status shares_take(const workspace *space, table *t, arena *a, shares *out, calve_error *err) {
    division d = {.metadata = table_view(t), .arena = a};
    TRY(placer_of_table(d.metadata, a, &d.placer, err));
    TRY(table_walk(t, &(file_visitor){.visit = place, .context = &d}, err));
    if (d.unplaced.count) TRY(read_unplaced(&d, space, t, err));
    if (d.count) qsort(d.members, d.count, sizeof *d.members, member_order);
    *out = (shares){.placer = d.placer};
    share *last = NULL;
    for (size_t i = 0; i < d.count; i++) {
        const member *m = &d.members[i];
        if (i && member_order(m, m - 1) == 0) continue;
        if (!last || strcmp(last->name, m->name) != 0) {
            TRY_ALLOC(last = ARENA_PUSH(a, out->items, out->count));
            *last = (share){m->name, m->number, .version = d.deletes};
        }
        TRY_ALLOC(text_list_add(&last->files, a, m->location));
        last->mixed |= m->mixed;
        last->version += hash_of(m->location);
    }
    return CALVE_OK;
}

const share *shares_find(const shares *all, const char *name) {
    return all->count ? bsearch(&name, all->items, all->count, sizeof *all->items, text_list_order) : NULL;
}
