#include "table/orphans.h"

#include "table/append.h"
#include "table/references.h"

typedef struct {
    stream stream;
    const workspace *space;
    const key_form *form;
    const key_side *child;
    const key_set *keys;
    file_scan scan;
    bool wants_orphans; /* with their keys made NULL; otherwise the other rows */
} sieve;

static void sieve_end(sieve *s) { file_scan_close(&s->scan); }

static calve_status find_files(const sieve *s, arena *a, text_list *out, calve_error *err) {
    size_t count = s->form->count, wanted[CONSTRAINT_MOST_COLUMNS + 1];
    memcpy(wanted, s->child->columns, count * sizeof *wanted);
    wanted[count] = table_view(s->child->files.table)->schema.count + SCAN_FILE_COLUMN;
    SCOPED(arena_free) arena scratch = {0};
    SCOPED(file_scan_close) file_scan scan = {0};
    TRY(file_scan_plan(s->space, s->child->files, NULL, &scan, err));
    TRY(file_scan_start(s->space, &scan, wanted, count + 1, err));
    int64_t latest = -1; /* one worker reads a file at a time */
    for (;;) {
        batch rows;
        TRY(file_scan_next(s->space, &scan, 0, &scratch, &rows, err));
        if (!rows.rows) return text_list_sort(*out), CALVE_OK;
        const int64_t *numbers = rows.columns[count].values;
        const key_print *prints = key_prints(s->form, rows.columns, rows.rows, &scratch, NULL);
        TRY_ALLOC(prints);
        for (size_t row = 0; row < rows.rows; row++) {
            if (numbers[row] == latest || !key_set_find(s->keys, prints[row])) continue;
            latest = numbers[row];
            TRY_ALLOC(text_list_add(out, a, arena_strdup(a, scan_table_file(scan.table, (size_t)latest)->location)));
        }
    }
}

static bool sift(const sieve *s, batch all, arena *a, batch *out) {
    column keys[CONSTRAINT_MOST_COLUMNS];
    for (size_t i = 0; i < s->form->count; i++) keys[i] = all.columns[s->child->columns[i]];
    const key_print *prints = key_prints(s->form, keys, all.rows, a, NULL);
    uint32_t *kept = arena_padded(a, all.rows, sizeof *kept);
    if (!prints || !kept) return false;
    out->rows = 0;
    for (uint32_t row = 0; row < all.rows; row++)
        if ((key_set_find(s->keys, prints[row]) != NULL) == s->wants_orphans) kept[out->rows++] = row;
    if (!out->rows) return true;
    if (!batch_take(&all, kept, out->rows, a, out)) return false;
    for (size_t i = 0; s->wants_orphans && i < s->form->count; i++)
        if (!column_nulls(keys[i].type, out->rows, a, &out->columns[s->child->columns[i]])) return false;
    return true;
}

static calve_status next_sifted(stream *base, unsigned worker, stream_batch *b, calve_error *err) {
    const sieve *s = (const sieve *)base;
    for (arena *a = b->faults.arena;; arena_reset(a)) {
        TRY(s->scan.rows->next(s->scan.rows, worker, b, err));
        if (!b->rows.rows) return CALVE_OK;
        TRY_ALLOC(sift(s, b->rows, a, &b->rows));
        if (b->rows.rows) return CALVE_OK;
    }
}

static calve_status fill(void *context, load *into, const schema *columns, calve_error *err) {
    sieve *s = context;
    SCOPED(arena_free) arena a = {0};
    size_t *all = columns_up_to(columns->count, &a);
    TRY_ALLOC(all);
    scan_close(s->scan.rows);
    s->scan.rows = NULL;
    TRY(file_scan_start(s->space, &s->scan, all, columns->count, err));
    return load_drain(into, &s->stream, err);
}

calve_status orphans_settle(const workspace *space, transaction *tx, const key_form *form, const key_side *child,
                            const key_set *keys, orphan_rule rule, calve_error *err) {
    enum { ORA_INSERT_NULL = 1400, ORA_UPDATE_NULL = 1407 };
    SCOPED(arena_free) arena a = {0};
    SCOPED(sieve_end) sieve s = {{.next = next_sifted}, space, form, child, .keys = keys};
    table *t = child->files.table;
    savepoint before = transaction_savepoint(tx);
    text_list files = {0};
    bool *assigned = ARENA_NEW(&a, bool, table_view(t)->schema.count);
    TRY_ALLOC(assigned);
    append_options how = {space->budget, space->spill_folder, space->progress, .assigned = assigned, .once = true};
    TRY(find_files(&s, &a, &files, err));
    TRY(file_scan_plan(space, (file_choice){t, &files, false}, NULL, &s.scan, err));
    TRY(table_remove(t, files.items, files.count, err));
    TRY(append_run(tx, t, &how, fill, &s, &(load_result){0}, err));
    if (rule == ORPHANS_DELETED) return CALVE_OK;

    s.wants_orphans = true;
    for (size_t i = 0; i < form->count; i++) assigned[child->columns[i]] = true;
    if (append_run(tx, t, &how, fill, &s, &(load_result){0}, err) != CALVE_OK) {
        if (err->number == ORA_INSERT_NULL) err->number = ORA_UPDATE_NULL;
        return error_wrap(err, "ON DELETE SET NULL in %s.%s", NAME_ARGS(table_name(t)));
    }
    /* That was an update, so what refers to those columns in turn does not follow it. */
    bool referred_to;
    TRY(references_exist(t, assigned, &referred_to, err));
    return referred_to ? references_settle(space, tx, before, false, err) : CALVE_OK;
}
