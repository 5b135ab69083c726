#include "format/stream.h"

#include <inttypes.h>

void stream_explain(const stream_origin *origin, const char *column_name, const char *reason, int number,
                    calve_error *out) {
    error_fill(out, CALVE_EDATA, "%s", reason);
    out->number = number;
    const char *unit = origin->columnar ? "row" : "line";
    if (origin->source && column_name) {
        error_wrap(out, "%s %s %" PRIu64 ", column %s", origin->source, unit, origin->line, column_name);
    } else if (origin->source) {
        error_wrap(out, "%s %s %" PRIu64, origin->source, unit, origin->line);
    } else if (column_name) {
        error_wrap(out, "column %s", column_name);
    }
}

calve_status stream_refuse_faults(stream *s, unsigned worker, const stream_batch *b, const schema *columns,
                                  calve_error *err) {
    TRY_ALLOC(!b->faults.failed);
    if (b->faults.count == 0) return CALVE_OK;
    const fault *first = b->faults.items;
    for (const fault *f = first; f < b->faults.items + b->faults.count; f++)
        if (f->row < first->row || (f->row == first->row && f->column < first->column)) first = f;
    stream_origin origin = {0};
    if (s->locate) TRY(s->locate(s, worker, first->row, &origin, err));
    const char *reason = fault_describe(first, b->faults.arena);
    TRY_ALLOC(reason);
    stream_explain(&origin, first->column == FAULT_WHOLE_ROW ? NULL : columns->fields[first->column].name, reason,
                   first->number, err);
    return CALVE_EDATA;
}
