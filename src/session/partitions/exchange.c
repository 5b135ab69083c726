/* exchange.c: EXCHANGE PARTITION, and what the user is told about it. */
#include "table/exchange.h"

#include "session/partitions/alter.h"

/* NULL when memory runs out. */
static const char *reason_for_rewrite(const exchange_report *report, const table *staging, arena *a) {
#define ADVICE "; a table made FOR EXCHANGE WITH the target needs none of that"
    if (report->retyped)
        return arena_printf(a, "the column %s has another type in %s.%s" ADVICE, report->retyped,
                            NAME_ARGS(table_name(staging)));
    if (report->files_split) return "another engine's files also held rows of other partitions";
    if (report->target.foreign || report->staging.foreign)
        return "another engine's deletes applied to them, or they lack field ids";
    if (report->target.other_defaults || report->staging.other_defaults)
        return "another engine gave a column an initial default that the other table lacks";
    return "they spanned several of the other table's Iceberg partitions" ADVICE;
}

/* *note is NULL if every file moved as it was. */
static bool explain_rewrite(const exchange_report *report, const table *staging, arena *a, const char **note) {
    size_t count = report->target.files_rewritten + report->staging.files_rewritten + report->files_split;
    if (!count) return *note = NULL, true;
    const char *why = reason_for_rewrite(report, staging, a);
    return why && (*note = arena_printf(a, "the exchange rewrote the rows of %zu file%s, because %s", count,
                                        count == 1 ? "" : "s", why));
}

calve_status operation_exchange(operation *op, calve_error *err) {
    table *staging;
    exchange_report report;
    const char *note;
    TRY(session_find_table(op->session, &op->change->table, &staging, err));
    calve_status status = exchange_run(&op->space, op->tx, op->table, op->targets, staging,
                                       op->change->including_indexes, op->arena, &report, err);
    if (status == CALVE_EUSAGE && err->number)
        return sql_error(op->change->table.at, err->number, err, "%s", err->text);
    TRY(status);
    TRY_ALLOC(explain_rewrite(&report, staging, op->arena, &note));
    TRY(session_commit(op->session, err));
    return note ? session_message(op->session, MESSAGE_NOTE, span_of(note), err) : CALVE_OK;
}
