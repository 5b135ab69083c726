/* write.c: the one way from a session into a table's files. */
#include "session/constraints/row_rules.h"
#include "session/defaults.h"
#include "session/state.h"
#include "table/references.h"

enum { FLUSH_BATCH_ROWS = 4096 };

workspace session_workspace(const session *s) {
    return (workspace){s->budget, warehouse_spill_folder(s->options.warehouse), s->options.progress};
}

calve_status session_flush_for_keys(session *s, table *t, calve_error *err) {
    if (!s->held.count) return CALVE_OK;
    SCOPED(arena_free) arena a = {0};
    constraint_list all;
    bool keyed;
    TRY(constraints_read_with_indexes(table_view(t), &a, &all, err));
    TRY(references_exist(t, NULL, &keyed, err));
    for (size_t i = 0; i < all.count; i++) keyed |= all.items[i].kind != RULE_CHECK && all.items[i].enabled;
    return keyed ? session_flush_all(s, err) : CALVE_OK;
}

calve_status session_prepare_write(session *s, table *t, const write_request *request, arena *a, append_options *out,
                                   calve_error *err) {
    sql_settings *settings = ARENA_NEW(a, sql_settings, 1);
    TRY_ALLOC(settings);
    *settings = s->settings;
    *out = (append_options){.budget = s->budget,
                            .spill_folder = warehouse_spill_folder(s->options.warehouse),
                            .progress = s->options.progress,
                            .style = request->style,
                            .reject_limit = request->reject_limit,
                            .rejects = request->rejects,
                            .complete = request->complete,
                            .context = request->context,
                            .only = request->only,
                            .moves_rows = request->moves_rows,
                            .unchecked = request->unchecked,
                            .keeps_strays = request->keeps_strays,
                            .assigned = request->assigned,
                            .once = request->once};
    key_indexes_free(s);
    if (request->shares_memory) out->budget.buffer_bytes /= 2;
    if (!request->unchecked) TRY(session_flush_for_keys(s, t, err));
    return request->keeps_nulls ? CALVE_OK : defaults_bind(settings, t, a, &out->defaults, err);
}

calve_status session_write(session *s, table *t, const write_request *request, load_result *out, calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    append_options options;
    TRY(session_prepare_write(s, t, request, &a, &options, err));
    return append_run(s->open->tx, t, &options, request->fill, request->context, out ? out : &(load_result){0}, err);
}

static calve_status push_held(void *context, load *into, const schema *columns, calve_error *err) {
    const held_part *part = context;
    SCOPED(arena_free) arena a = {0};
    for (size_t first = 0; first < part->count; first += FLUSH_BATCH_ROWS) {
        arena_reset(&a);
        batch rows = {MIN(part->count - first, FLUSH_BATCH_ROWS), columns->count,
                      ARENA_NEW(&a, column, columns->count)};
        TRY_ALLOC(rows.columns);
        for (size_t i = 0; i < rows.count; i++) TRY_ALLOC(held_column(part, i, first, rows.rows, &a, &rows.columns[i]));
        TRY(load_push(into, &rows, first, &a, err));
    }
    return CALVE_OK;
}

calve_status session_flush(session *s, table *t, calve_error *err) {
    const held_part *part = held_find(&s->held, t);
    if (!part) return CALVE_OK;
    TRY(session_write(
        s, t, &(write_request){.fill = push_held, .context = (void *)part, .unchecked = true, .keeps_nulls = true},
        NULL, err));
    held_drop(&s->held, t);
    return CALVE_OK;
}

calve_status session_flush_all(session *s, calve_error *err) {
    while (s->held.count) TRY(session_flush(s, s->held.parts[0].table, err));
    return CALVE_OK;
}
