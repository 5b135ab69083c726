/* Running the steps. Between them, a batch has a place for each column of the statement, and only the needed ones are
 * filled. */
#include "bind/eval.h"
#include "query/steps.h"

size_t steps_appetite(const steps *s, size_t rows) {
    bool filtered = false;
    for (size_t i = 0; s->serial && i < s->list.count; i++) {
        const step *st = &s->list.items[i];
        filtered |= st->kind == STEP_FILTER;
        if (st->kind != STEP_LIMIT) continue;
        if (st->take == 0) return 0;
        if (!filtered && st->take < rows && st->skip < rows - st->take) rows = st->skip + st->take;
        filtered |= st->skip > 0;
    }
    return rows;
}

/* Keeps the listed rows or, without a list, `count` rows from `first`. */
static bool keep_rows(const step *st, steps_pass *pass, const uint32_t *kept, size_t first, size_t count, batch *b) {
    if (count == b->rows) return true;
    b->rows = count;
    if (!count) return true;
    if (kept && kept[count - 1] - kept[0] == count - 1) first = kept[0], kept = NULL;
    for (size_t i = 0; i < st->carried.count; i++) {
        column *c = &b->columns[st->carried.items[i]->index], whole = *c;
        if (!(kept ? column_take(&whole, kept, count, pass->arena, c)
                   : column_slice(&whole, first, count, pass->arena, c)))
            return false;
    }
    if (kept && !pass->origins) return pass->origins = kept, true;
    uint32_t *origins = arena_padded(pass->arena, count, sizeof *origins);
    for (size_t i = 0; origins && i < count; i++) {
        uint32_t row = kept ? kept[i] : (uint32_t)(first + i);
        origins[i] = pass->origins ? pass->origins[row] : row;
    }
    pass->origins = origins;
    return origins != NULL;
}

static bool apply_limit(step *st, steps_pass *pass, batch *b) {
    size_t first = MIN(st->skip, b->rows), count = MIN(st->take, b->rows - first);
    st->skip -= first;
    st->take -= count;
    if (!keep_rows(st, pass, NULL, first, count, b)) return false;
    if (!st->column) return true;
    column *numbers = &b->columns[st->column->index];
    if (!column_new(&st->column->type, count, 0, pass->arena, numbers)) return false;
    for (size_t i = 0; i < count; i++) ((int64_t *)numbers->values)[i] = ++st->numbered;
    return true;
}

static calve_status apply_step(step *st, steps_pass *pass, eval_context *cx, batch *b, calve_error *err) {
    if (st->kind == STEP_COMPUTE) return eval_column(cx, st->expr, b, &b->columns[st->column->index], err);
    if (st->kind == STEP_LIMIT) {
        TRY_ALLOC(apply_limit(st, pass, b));
        return CALVE_OK;
    }
    uint32_t *kept;
    size_t count;
    TRY(eval_filter(cx, st->expr, b, &kept, &count, err));
    TRY_ALLOC(keep_rows(st, pass, kept, 0, count, b));
    return CALVE_OK;
}

static calve_status apply_all(steps *s, steps_pass *pass, eval_context *cx, const batch *from, batch *out,
                              calve_error *err) {
    size_t columns = s->run->query->columns.count;
    batch b = {from->rows, columns, arena_padded(pass->arena, columns, sizeof(column))};
    TRY_ALLOC(b.columns);
    for (size_t i = 0; i < s->inputs.count; i++) b.columns[s->inputs.items[i]->index] = from->columns[i];
    for (size_t i = 0; b.rows && i < s->list.count; i++) TRY(apply_step(&s->list.items[i], pass, cx, &b, err));

    *out = (batch){b.rows, s->outputs.count, ARENA_NEW(pass->arena, column, s->outputs.count)};
    TRY_ALLOC(out->columns);
    cx->faults = pass->faults;
    for (size_t i = 0; b.rows && i < out->count; i++) {
        cx->fault_column = (int32_t)i;
        TRY(eval_column(cx, s->outputs.items[i], &b, &out->columns[i], err));
    }
    return CALVE_OK;
}

calve_status steps_apply(steps *s, steps_pass *pass, const batch *from, batch *out, calve_error *err) {
    eval_context cx = {.settings = s->run->cx.settings, .arena = pass->arena, .failed_row = SIZE_MAX};
    pass->origins = NULL;
    calve_status status = apply_all(s, pass, &cx, from, out, err);
    pass->failed_row = cx.failed_row != SIZE_MAX && pass->origins ? pass->origins[cx.failed_row] : cx.failed_row;
    return status;
}
