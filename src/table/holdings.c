#include "table/holdings.h"

#include "base/threads.h"
#include "scan/filter.h"
#include "table/key_set.h"

#include <stdlib.h>

static bool has_place(const partition_choice *c, int32_t part, int32_t subpart) {
    return part >= c->first && part <= c->last &&
           (c->subpart == EVERY_SUBPARTITION ? subpart != PLACE_NONE : subpart == c->subpart);
}

bool *choice_rows(const partition_choice *choice, const batch *rows, arena *a) {
    int32_t *parts = arena_padded(a, rows->rows, sizeof *parts), *subparts = ARENA_NEW(a, int32_t, rows->rows);
    bool *chosen = ARENA_NEW(a, bool, rows->rows);
    if (!parts || !subparts || !chosen || (choice->placer && !place_rows(choice->placer, rows, a, parts, subparts)))
        return NULL;
    for (size_t i = 0; i < rows->rows; i++) chosen[i] = !choice->placer || has_place(choice, parts[i], subparts[i]);
    return chosen;
}

/* Leaves both of the holding's flags false where the metadata proves neither. */
static void judge(const partition_choice *c, const table_metadata *owner, holding *h) {
    h->inside = !c->placer, h->outside = false;
    if (!c->placer) return;
    file_place place = place_file(c->placer, owner, &h->file);
    bool any_subpart_does =
        c->subpart == EVERY_SUBPARTITION && placer_scheme(c->placer)->sublevel.method != SCHEME_LIST;
    bool known = place.subpart != PLACE_UNKNOWN;
    h->outside = place.last < c->first || place.first > c->last || (known && !has_place(c, place.part, place.subpart));
    h->inside = !h->outside && place.first >= c->first && place.last <= c->last && (known || any_subpart_does);
}

/* The files being read, in order of location. */
typedef struct {
    const workspace *space;
    const table_metadata *owner, *other; /* `other` may be NULL */
    const partition_choice *choice;
    holding **files;
    bool *seen;
    size_t count;
    file_scan scan;
    size_t *columns, ncolumns; /* of the schema; the file's number follows */
    arena *arena;
    pthread_mutex_t lock;
} reading;

static int by_location(const void *a, const void *b) {
    return strcmp((*(holding *const *)a)->file.location, (*(holding *const *)b)->file.location);
}

static void want_column(reading *r, int index) {
    for (size_t i = 0; i < r->ncolumns; i++)
        if (r->columns[i] == (size_t)index) return;
    if (index >= 0) r->columns[r->ncolumns++] = (size_t)index;
}

static const char *key_text(const scheme *s, const batch *rows, size_t row, arena *a) {
    SCOPED(buffer_free) buffer text = {0};
    column keys[2 * SCHEME_MOST_COLUMNS];
    size_t count = 0;
    for (const scheme_level *level = &s->level; level; level = level == &s->level ? &s->sublevel : NULL)
        for (size_t i = 0; i < level->count; i++) keys[count++] = rows->columns[level->columns[i]];
    key_print_text(keys, count, row, &text);
    return text.failed ? NULL : arena_copy(a, buffer_span(&text));
}

bool choice_refuse_others(const partition_choice *choice, const batch *rows, fault_list *faults) {
    enum { ORA_OUTSIDE_PARTITION = 14401 };
    const bool *chosen = choice_rows(choice, rows, faults->arena), *known = fault_rows(faults, rows->rows);
    const scheme *s = placer_scheme(choice->placer);
    for (size_t i = 0; chosen && known && i < rows->rows; i++) {
        if (chosen[i] || known[i]) continue;
        const char *key = key_text(s, rows, i, faults->arena);
        if (!key) return false;
        fault_add(faults, (fault){(uint32_t)i, (int32_t)s->level.columns[0], span_of(key),
                                  "is outside the named partition", ORA_OUTSIDE_PARTITION});
    }
    return chosen && known;
}

/* The tuple of all the rows under the other table's spec. *tuple is NULL if they differ. */
static bool common_tuple(const reading *r, const batch *rows, arena *a, value **tuple) {
    const partition_spec *spec = r->other->spec;
    if (!(*tuple = ARENA_NEW(a, value, spec->count))) return false;
    for (size_t i = 0; i < spec->count; i++) {
        int index = schema_find_id(&r->other->schema, spec->fields[i].source_id);
        column result;
        if (index < 0) return *tuple = NULL, true;
        if (!transform_column(spec->fields[i].transform, &rows->columns[index], a, &result)) return false;
        (*tuple)[i] = column_value(&result, 0);
        for (size_t row = 1; row < rows->rows; row++) {
            value v = column_value(&result, row);
            if (value_compare(result.type, &v, &(*tuple)[i]) != 0) return *tuple = NULL, true;
        }
    }
    return true;
}

static bool merge_tuple(reading *r, holding *h, bool first, const value *tuple) {
    const partition_spec *spec = r->other->spec;
    if (first && tuple && !(h->tuple = ARENA_NEW(r->arena, value, spec->count))) return false;
    if (!tuple) h->tuple = NULL;
    for (size_t i = 0; h->tuple && i < spec->count; i++) {
        const datatype *type = metadata_partition_type(r->other, &spec->fields[i]);
        if (first) h->tuple[i] = tuple[i];
        if (first && !value_keep(type, &h->tuple[i], r->arena)) return false;
        if (value_compare(type, &h->tuple[i], &tuple[i]) != 0) h->tuple = NULL;
    }
    return true;
}

/* A batch comes from one file. */
static calve_status take_in(reading *r, const batch *read, arena *a, calve_error *err) {
    batch rows;
    TRY_ALLOC(columns_in_place(read, r->columns, r->ncolumns, r->owner->schema.count, a, &rows));
    const bool *chosen = choice_rows(r->choice, &rows, a);
    value *tuple = NULL;
    TRY_ALLOC(chosen && (!r->other || common_tuple(r, &rows, a, &tuple)));
    const bool *stray = memchr(chosen, false, rows.rows), *kept = memchr(chosen, true, rows.rows);

    size_t number = (size_t)column_value(&read->columns[r->ncolumns], 0).integer;
    const holding *key = &(holding){.file.location = scan_table_file(r->scan.table, number)->location};
    holding **found = bsearch((const void *)&key, (const void *)r->files, r->count, sizeof(holding *), by_location),
            *h = *found;
    LOCKED(&r->lock);
    h->inside |= kept != NULL, h->outside |= stray != NULL;
    if (stray && !h->stray)
        TRY_ALLOC(h->stray = key_text(placer_scheme(r->choice->placer), &rows, (size_t)(stray - chosen), r->arena));
    if (r->other) TRY_ALLOC(merge_tuple(r, h, !r->seen[found - r->files], tuple));
    r->seen[found - r->files] = true;
    return CALVE_OK;
}

static calve_status read_batches(void *context, unsigned thread, size_t worker, calve_error *err) {
    (void)thread;
    reading *r = context;
    SCOPED(arena_free) arena a = {0};
    for (batch read;;) {
        TRY(file_scan_next(r->space, &r->scan, (unsigned)worker, &a, &read, err));
        if (read.rows == 0) return CALVE_OK;
        TRY(take_in(r, &read, &a, err));
    }
}

static calve_status read_keys(reading *r, table *t, calve_error *err) {
    text_list locations = {0};
    qsort((void *)r->files, r->count, sizeof(holding *), by_location);
    for (size_t i = 0; i < r->count; i++) {
        r->files[i]->inside = r->files[i]->outside = false;
        TRY_ALLOC(text_list_add(&locations, r->arena, r->files[i]->file.location));
    }
    TRY_ALLOC((r->columns = ARENA_NEW(r->arena, size_t, r->owner->schema.count + 1)) &&
              (r->seen = ARENA_NEW(r->arena, bool, r->count)));
    const scheme *s = r->choice->placer ? placer_scheme(r->choice->placer) : &(scheme){0};
    r->ncolumns = scheme_key_columns(s, r->columns);
    for (size_t i = 0; r->other && i < r->other->spec->count; i++)
        want_column(r, schema_find_id(&r->other->schema, r->other->spec->fields[i].source_id));
    r->columns[r->ncolumns] = r->owner->schema.count + SCAN_FILE_COLUMN;
    TRY(file_scan_plan(r->space, (file_choice){t, &locations, false}, NULL, &r->scan, err));
    TRY(file_scan_start(r->space, &r->scan, r->columns, r->ncolumns + 1, err));
    return threads_for(r->space->budget.threads, r->space->budget.threads, read_batches, r, err);
}

/* Reads the files about which something is not proved. */
static calve_status settle(const workspace *space, table *t, holdings files, const table_metadata *other,
                           const partition_choice *choice, arena *a, calve_error *err) {
    reading r = {space,
                 table_view(t),
                 other,
                 choice,
                 ARENA_NEW(a, holding *, files.count),
                 .arena = a,
                 .lock = PTHREAD_MUTEX_INITIALIZER};
    TRY_ALLOC(r.files);
    for (size_t i = 0; i < files.count; i++)
        if (!files.items[i].inside || (other && !files.items[i].tuple)) r.files[r.count++] = &files.items[i];
    calve_status status = r.count ? read_keys(&r, t, err) : CALVE_OK;
    file_scan_close(&r.scan);
    return status;
}

typedef struct {
    const table_metadata *metadata;
    const partition_choice *choice;
    arena *arena;
    holdings *found;
    bool has_deletes;
    filter keys; /* all those of the choice meet it */
} search;

/* Lets the Iceberg partition values rule out whole manifests, for the ranges that have a transform. */
static calve_status bound_keys(search *s, calve_error *err) {
    const partition_choice *c = s->choice;
    const scheme *parts = c->placer ? placer_scheme(c->placer) : &(scheme){0};
    if (parts->level.method != SCHEME_RANGE || parts->level.count > 1 || c->last >= SCHEME_MOST_PARTITIONS ||
        value_member_of(&parts->level.types[0]) != VALUE_INTEGER)
        return CALVE_OK;
    scheme_part below = {.values = &(value){.null = true}}, last;
    scan_condition *range = ARENA_NEW(s->arena, scan_condition, 1);
    TRY_ALLOC(range && (!c->first || scheme_part_at(parts, c->first - 1, s->arena, &below)) &&
              scheme_part_at(parts, c->last, s->arena, &last));
    /* MAXVALUE also takes NULL. */
    if (last.values->null) return CALVE_OK;
    *range =
        (scan_condition){parts->level.columns[0], CONDITION_RANGE, *below.values, *last.values, .upper_excluded = true};
    return filter_new(s->metadata, &s->metadata->schema, range, 1, s->arena, &s->keys, err);
}

static bool may_have_keys(void *context, const manifest_file *manifest) {
    const search *s = context;
    return !s->keys.count || filter_wants_manifest(&s->keys, manifest);
}

static calve_status consider(void *context, manifest_entry *entry, calve_error *err) {
    search *s = context;
    if (entry->file.content != CONTENT_DATA) return s->has_deletes = true, CALVE_OK;
    TRY(manifest_entry_stats(entry, err));
    holding h = {.file = entry->file};
    judge(s->choice, s->metadata, &h);
    if (h.outside) return CALVE_OK;
    holding *kept = ARENA_PUSH(s->arena, s->found->items, s->found->count);
    TRY_ALLOC(kept && data_file_keep(s->metadata, &entry->file, s->arena, &kept->file));
    kept->inside = h.inside;
    return CALVE_OK;
}

static calve_status note_deletes(const workspace *space, table *t, holdings files, arena *a, calve_error *err) {
    SCOPED(file_scan_close) file_scan scan = {0};
    text_list affected = {0};
    TRY(file_scan_plan(space, (file_choice){.table = t}, NULL, &scan, err));
    for (size_t i = 0; i < scan.plan->count; i++)
        if (scan.plan->parts[i].file->has_deletes)
            TRY_ALLOC(text_list_add(&affected, a, scan.plan->parts[i].file->location));
    text_list_sort(affected);
    for (size_t i = 0; i < files.count; i++)
        files.items[i].has_deletes = text_list_has(affected, files.items[i].file.location);
    return CALVE_OK;
}

calve_status holdings_find(const workspace *space, table *t, const partition_choice *choice, arena *a, holdings *out,
                           calve_error *err) {
    *out = (holdings){0};
    search s = {table_view(t), choice, a, .found = out};
    TRY(bound_keys(&s, err));
    TRY(table_walk(t, &(file_visitor){may_have_keys, consider, &s}, err));
    TRY(settle(space, t, *out, NULL, choice, a, err));
    size_t kept = 0;
    for (size_t i = 0; i < out->count; i++)
        if (out->items[i].inside) out->items[kept++] = out->items[i];
    out->count = kept;
    return s.has_deletes && kept ? note_deletes(space, t, *out, a, err) : CALVE_OK;
}

calve_status holdings_assess(const workspace *space, table *t, holdings files, const table_metadata *other,
                             const partition_choice *choice, arena *a, calve_error *err) {
    for (size_t i = 0; i < files.count; i++) {
        holding *h = &files.items[i];
        h->stray = NULL;
        judge(choice, table_view(t), h);
        TRY_ALLOC(place_tuple(table_view(t), &h->file, other, a, &h->tuple));
    }
    return settle(space, t, files, other, choice, a, err);
}

static bool only_mixed(holdings all, arena *a, holdings *mixed) {
    *mixed = (holdings){.items = ARENA_NEW(a, holding, all.count)};
    for (size_t i = 0; mixed->items && i < all.count; i++)
        if (all.items[i].outside) mixed->items[mixed->count++] = all.items[i];
    return mixed->items != NULL;
}

calve_status holdings_isolate(const workspace *space, transaction *tx, table *t, const partition_choice *choice,
                              arena *a, holdings *out, calve_error *err) {
    holdings mixed;
    TRY(holdings_find(space, t, choice, a, out, err));
    TRY_ALLOC(only_mixed(*out, a, &mixed));
    if (mixed.count == 0) return CALVE_OK;
    TRY(holdings_copy(space, tx, t, mixed, t, STRAYS_KEPT, a, NULL, err));
    TRY(holdings_remove(t, mixed, err));
    size_t split = mixed.count;
    TRY(holdings_find(space, t, choice, a, out, err));
    out->split = split;
    TRY_ALLOC(only_mixed(*out, a, &mixed));
    if (mixed.count == 0) return CALVE_OK;
    return error_set(err, CALVE_EUSAGE,
                     "the Iceberg partitioning of %s.%s has been changed, and no longer keeps its partitions apart",
                     NAME_ARGS(table_name(t)));
}

bool holdings_locations(holdings files, arena *a, text_list *out) {
    *out = (text_list){0};
    for (size_t i = 0; i < files.count; i++)
        if (!text_list_add(out, a, files.items[i].file.location)) return false;
    text_list_sort(*out);
    return true;
}

calve_status holdings_remove(table *t, holdings files, calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    text_list locations;
    TRY_ALLOC(holdings_locations(files, &a, &locations));
    return files.count ? table_remove(t, locations.items, locations.count, err) : CALVE_OK;
}
