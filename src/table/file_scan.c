#include "table/file_scan.h"

#include "table/shards/sharding.h"

enum { BATCH_ROWS = 32768 };

static calve_status walk_table(void *t, const file_visitor *visitor, calve_error *err) {
    return table_walk(t, visitor, err);
}

calve_status file_scan_table(table *t, const schema *columns, const snapshot *past, progress *p, scan_table **out,
                             calve_error *err) {
    if (table_is_in_shards(t)) return sharding_refuse(t, "what needs its files is", err);
    scan_source source = {table_name(t).name, table_view(t), columns, past ? NULL : walk_table, t, past, p};
    return scan_table_new(&source, out, err);
}

calve_status file_scan_plan(const workspace *space, file_choice files, const scan_condition *condition, file_scan *s,
                            calve_error *err) {
    return file_scan_plan_where(space, files, condition, condition != NULL, s, err);
}

calve_status file_scan_plan_where(const workspace *space, file_choice files, const scan_condition *conditions,
                                  size_t nconditions, file_scan *s, calve_error *err) {
    *s = (file_scan){0};
    TRY(file_scan_table(files.table, &table_view(files.table)->schema, NULL, space->progress, &s->table, err));
    TRY(scan_plan_new(s->table, conditions, nconditions, &s->all, err));
    s->plan = s->all;
    if (!files.files) return CALVE_OK;
    SCOPED(arena_free) arena a = {0};
    scan_part *parts = ARENA_NEW(&a, scan_part, s->all->count);
    TRY_ALLOC(parts);
    size_t count = 0;
    for (size_t i = 0; i < s->all->count; i++)
        if (text_list_has(*files.files, s->all->parts[i].file->location) != files.others)
            parts[count++] = s->all->parts[i];
    TRY(scan_plan_of_parts(s->table, parts, count, &s->chosen, err));
    s->plan = s->chosen;
    return CALVE_OK;
}

calve_status file_scan_start(const workspace *space, file_scan *s, const size_t *columns, size_t count,
                             calve_error *err) {
    return scan_open(s->plan, columns, count, &space->budget, &s->rows, err);
}

calve_status file_scan_next(const workspace *space, const file_scan *s, unsigned worker, arena *a, batch *out,
                            calve_error *err) {
    arena_reset(a);
    stream_batch b = {.max_rows = BATCH_ROWS, .max_bytes = budget_batch_bytes(&space->budget), .faults.arena = a};
    TRY(progress_check(space->progress, err));
    TRY(s->rows->next(s->rows, worker, &b, err));
    *out = b.rows;
    return CALVE_OK;
}

void file_scan_close(file_scan *s) {
    (s->close_rows ? s->close_rows : scan_close)(s->rows);
    scan_plan_free(s->chosen);
    scan_plan_free(s->all);
    scan_table_free(s->table);
    *s = (file_scan){0};
}

size_t *columns_up_to(size_t count, arena *a) {
    size_t *indexes = ARENA_NEW(a, size_t, count);
    for (size_t i = 0; indexes && i < count; i++) indexes[i] = i;
    return indexes;
}

bool columns_in_place(const batch *read, const size_t *indexes, size_t count, size_t width, arena *a, batch *out) {
    *out = (batch){read->rows, width, ARENA_NEW(a, column, width)};
    for (size_t i = 0; out->columns && i < count; i++) out->columns[indexes[i]] = read->columns[i];
    return out->columns != NULL;
}
