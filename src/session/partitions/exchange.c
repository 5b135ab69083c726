/* exchange.c: EXCHANGE PARTITION, and what the user is told about it. */
#include "table/exchange.h"

#include "session/partitions/alter.h"

/* *note is NULL if every file moved as it was. */
static bool explain_rewrite(const exchange_report *report, const table *staging, arena *a, const char **note) {
    size_t count = report->target.files_rewritten + report->staging.files_rewritten;
    *note = NULL;
    if (!count && !report->files_split) return true;
    const char *why = report->retyped ? arena_printf(a, "the column %s has another type in %s.%s", report->retyped,
                                                     NAME_ARGS(table_name(staging)))
                      : report->files_split ? "another engine's files also held rows of other partitions"
                      : report->target.foreign || report->staging.foreign
                          ? "another engine's deletes applied to them, or they lack field ids"
                          : "they spanned several of the other table's Iceberg partitions";
    count += report->files_split;
    *note =
        why ? arena_printf(a,
                           "the exchange rewrote the rows of %zu file%s, because %s; a table made FOR EXCHANGE WITH "
                           "the target is swapped without copying",
                           count, count == 1 ? "" : "s", why)
            : NULL;
    return *note != NULL;
}

calve_status operation_exchange(operation *op, calve_error *err) {
    table *staging;
    exchange_report report;
    const char *note;
    TRY(session_find_table(op->session, &op->change->table, &staging, err));
    calve_status status = exchange_run(&op->space, op->tx, op->table, op->targets, staging, op->arena, &report, err);
    if (status == CALVE_EUSAGE && err->number)
        return sql_error(op->change->table.at, err->number, err, "%s", err->text);
    TRY(status);
    TRY_ALLOC(explain_rewrite(&report, staging, op->arena, &note));
    TRY(session_commit(op->session, err));
    return note ? session_message(op->session, MESSAGE_NOTE, span_of(note), err) : CALVE_OK;
}
