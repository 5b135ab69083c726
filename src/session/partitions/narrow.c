#include "session/partitions/narrow.h"

calve_status narrow_plan(session *s, table *t, const partition_choice *choice, scan_plan *plan, bool *mixed,
                         calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    workspace space = session_workspace(s);
    holdings found;
    text_list all, shared = {0};
    TRY(holdings_find(&space, t, choice, &a, &found, err));
    scan_part *parts = ARENA_NEW(&a, scan_part, plan->count);
    TRY_ALLOC(parts && holdings_locations(found, &a, &all));
    for (size_t i = 0; i < found.count; i++)
        if (found.items[i].outside) TRY_ALLOC(text_list_add(&shared, &a, found.items[i].file.location));
    text_list_sort(shared);
    *mixed = shared.count > 0;
    size_t count = 0;
    for (const scan_part *p = plan->parts; p < plan->parts + plan->count; p++)
        if (text_list_has(all, p->file->location))
            parts[count++] = (scan_part){p->file, p->whole && !text_list_has(shared, p->file->location)};
    scan_plan_keep(plan, parts, count);
    return CALVE_OK;
}

bool narrower_start(row_narrower *n, const partition_choice *choice, size_t table_columns, const size_t *wanted,
                    size_t count, arena *a) {
    *n = (row_narrower){choice, table_columns, ARENA_NEW(a, size_t, count + table_columns), count, count};
    if (!n->columns) return false;
    for (size_t i = 0; i < count; i++) n->columns[i] = wanted[i];
    size_t keys[2 * SCHEME_MOST_COLUMNS], nkeys = scheme_key_columns(placer_scheme(choice->placer), keys);
    for (size_t k = 0; k < nkeys; k++) {
        size_t i = 0;
        while (i < count && wanted[i] != keys[k]) i++;
        if (i == count) n->columns[n->count++] = keys[k];
    }
    return true;
}

bool narrower_apply(const row_narrower *n, batch *rows, arena *a) {
    batch keys = {rows->rows, n->table_columns, ARENA_NEW(a, column, n->table_columns)};
    uint32_t *kept = arena_padded(a, rows->rows, sizeof *kept);
    if (!keys.columns || !kept) return false;
    for (size_t i = 0; i < n->count; i++)
        if (n->columns[i] < n->table_columns) keys.columns[n->columns[i]] = rows->columns[i];
    const bool *chosen = choice_rows(n->choice, &keys, a);
    if (!chosen) return false;
    size_t count = 0;
    for (size_t row = 0; row < keys.rows; row++) kept[count] = (uint32_t)row, count += chosen[row];
    rows->count = n->wanted;
    batch all = *rows;
    return count == all.rows || batch_take(&all, kept, count, a, rows);
}
