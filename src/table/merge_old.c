#include "table/merge_old.h"

#include "base/threads.h"
#include "table/append.h"

typedef struct {
    merge_key *key;
    key_match *match;
    const workspace *space;
    arena arena;

    text_list new_files;
    scan_condition ranges[CONSTRAINT_MOST_COLUMNS]; /* of the new keys, for each of the key's columns */
    bool unbounded[CONSTRAINT_MOST_COLUMNS];

    file_scan scan;
    marked_file *files; /* these two by number */
    row_range *places;
    size_t nfiles;
} replacing;

static void replacing_end(replacing *r) {
    for (size_t i = 0; i < r->nfiles; i++) marks_free(&r->files[i].gone);
    file_scan_close(&r->scan);
    arena_free(&r->arena);
}

/* False where the statistics give no range that holds every value. */
static bool widen_range(const data_file *f, const field *key, scan_condition *range) {
    const column_stats *s = NULL;
    for (size_t i = 0; i < f->nstats; i++)
        if (f->stats[i].field_id == key->id) s = &f->stats[i];
    if (!s || s->nulls || s->lower.null || s->upper.null || value_member_of(&key->type) == VALUE_REAL) return false;
    if (range->lower.null || value_compare(&key->type, &s->lower, &range->lower) < 0) range->lower = s->lower;
    if (value_compare(&key->type, &s->upper, &range->upper) > 0) range->upper = s->upper;
    return true;
}

static bool no_manifest(void *context, const manifest_file *manifest) { return (void)context, (void)manifest, false; }

static calve_status note_new_file(void *context, manifest_entry *entry, calve_error *err) {
    replacing *r = context;
    const schema *columns = &table_view(r->key->table)->schema;
    for (size_t i = 0; i < r->key->form.count; i++)
        r->unbounded[i] |= !widen_range(&entry->file, &columns->fields[r->key->columns[i]], &r->ranges[i]);
    TRY_ALLOC(text_list_add(&r->new_files, &r->arena, entry->file.location));
    return CALVE_OK;
}

/* Chooses the old files whose partitions and bounds meet the new keys' in every column. */
static calve_status plan_old_files(replacing *r, calve_error *err) {
    for (size_t i = 0; i < r->key->form.count; i++)
        r->ranges[i] = (scan_condition){r->key->columns[i], CONDITION_RANGE, .lower.null = true, .upper.null = true};
    TRY(table_walk(r->key->table, &(file_visitor){no_manifest, note_new_file, r}, err));
    text_list_sort(r->new_files);
    size_t count = 0;
    for (size_t i = 0; i < r->key->form.count; i++)
        if (!r->unbounded[i] && r->new_files.count) r->ranges[count++] = r->ranges[i];
    TRY(file_scan_plan_where(r->space, (file_choice){r->key->table, &r->new_files, true}, r->ranges, count, &r->scan,
                             err));
    const scan_plan *plan = r->scan.plan;
    size_t numbers = 0;
    for (size_t i = 0; i < plan->count; i++) numbers = MAX(numbers, plan->parts[i].file->number + 1);
    r->files = ARENA_NEW(&r->arena, marked_file, numbers);
    r->places = ARENA_NEW(&r->arena, row_range, numbers);
    TRY_ALLOC(r->files && r->places);
    r->nfiles = numbers;
    for (size_t i = 0; i < plan->count; i++) {
        const scan_file *f = plan->parts[i].file;
        r->files[f->number].file = f, r->files[f->number].gone.rows = f->rows;
        r->places[f->number].marks = &r->files[f->number].gone;
    }
    return CALVE_OK;
}

static calve_status add_old_keys(void *context, unsigned thread, size_t worker, calve_error *err) {
    (void)thread;
    const replacing *r = context;
    const key_form *form = &r->key->form;
    SCOPED(arena_free) arena a = {0};
    for (;;) {
        batch keys;
        TRY(file_scan_next(r->space, &r->scan, (unsigned)worker, &a, &keys, err));
        if (!keys.rows) return CALVE_OK;
        const int64_t *numbers = keys.columns[form->count + SCAN_FILE_COLUMN].values;
        const uint64_t *positions = keys.columns[form->count + SCAN_POSITION_COLUMN].values;
        const key_print *prints = key_prints(form, keys.columns, keys.rows, &a, NULL);
        keyed_row *rows = arena_padded(&a, keys.rows, sizeof *rows);
        TRY_ALLOC(prints && rows);
        size_t count = 0;
        for (size_t i = 0; i < keys.rows; i++) {
            rows[count] = (keyed_row){prints[i], &r->places[numbers[i]], positions[i]};
            count += !key_is_absent(prints[i]) && key_match_may_have(r->match, prints[i]);
        }
        for (size_t i = 0; i < count; i++)
            if (rows[i].row >= rows[i].range->marks->rows)
                return error_set(err, CALVE_EDATA, "%s has more rows than the table's manifest says",
                                 r->files[rows[i].range - r->places].file->location);
        TRY(key_match_add(r->match, (unsigned)worker, rows, count, &a, err));
    }
}

static calve_status copy_staying(void *context, load *into, const schema *columns, calve_error *err) {
    const replacing *r = context;
    return marks_copy_staying(r->scan.table, r->files, r->nfiles, columns->count, &r->space->budget, into, err);
}

calve_status merge_replace_old(merge_key *key, key_match *match, const workspace *space, bool dry_run,
                               uint64_t *keys_found, load_result *copied, calve_error *err) {
    SCOPED(replacing_end) replacing r = {.key = key, .match = match, .space = space};
    TRY(plan_old_files(&r, err));
    for (size_t i = 0; i < SCAN_HIDDEN_COLUMNS; i++)
        key->columns[key->form.count + i] = table_view(key->table)->schema.count + i;
    TRY(file_scan_start(space, &r.scan, key->columns, key->form.count + SCAN_HIDDEN_COLUMNS, err));
    TRY(threads_for(space->budget.threads, space->budget.threads, add_old_keys, &r, err));
    scan_close(r.scan.rows), r.scan.rows = NULL;
    TRY(key_match_replaced(match, keys_found, err));
    if (dry_run || !*keys_found) return CALVE_OK;

    append_options how = {space->budget,      space->spill_folder,  space->progress,
                          .moves_rows = true, .keeps_strays = true, .unchecked = true};
    TRY(append_run(table_transaction(key->table), key->table, &how, copy_staying, &r, copied, err));
    text_list gone = {0};
    for (size_t i = 0; i < r.nfiles; i++)
        if (r.files[i].gone.marked) TRY_ALLOC(text_list_add(&gone, &r.arena, r.files[i].file->location));
    return table_remove(key->table, gone.items, gone.count, err);
}
