#include "table/checks.h"

#include "table/key_set.h"
#include "table/shards/fetch.h"
#include "table/state.h"

enum { ORA_CHECK = 2290 };

typedef struct bound_check {
    const constraint *constraint;
    const row_test *test;
    size_t columns[CONSTRAINT_MOST_COLUMNS];
    const char *reason;
} bound_check;

void warehouse_lend_binder(warehouse *w, check_binder bind) { w->bind_check = bind; }

calve_status checks_bind(const table *t, constraint_list constraints, arena *a, check_list *out, calve_error *err) {
    check_binder bind = t->tx->warehouse->bind_check;
    *out = (check_list){0};
    for (const constraint *c = constraints.items; c < constraints.items + constraints.count; c++) {
        if (c->kind != RULE_CHECK) continue;
        if (!bind) return error_set(err, CALVE_EUSAGE, "the check constraint %s cannot be enforced here", c->name);
        bound_check *check = ARENA_PUSH(a, out->items, out->count);
        TRY_ALLOC(check);
        check->constraint = c;
        TRY_ALLOC(check->reason = arena_printf(a, "%sbreaks the check constraint %s (%s)", c->count ? "" : "the row ",
                                               c->name, c->check));
        TRY(constraint_columns(c, c->ids, &table_view(t)->schema, check->columns, err));
        TRY(bind(t, c, a, &check->test, err));
    }
    return CALVE_OK;
}

static void blame(const bound_check *check, const batch *rows, uint32_t row, fault_list *faults) {
    size_t count = check->constraint->count;
    column values[CONSTRAINT_MOST_COLUMNS] = {0};
    SCOPED(buffer_free) buffer text = {0};
    for (size_t i = 0; i < count; i++) values[i] = rows->columns[check->columns[i]];
    key_print_text(values, count, row, &text);
    fault_add(faults, (fault){row, count == 1 ? (int32_t)check->columns[0] : FAULT_WHOLE_ROW,
                              count ? buffer_span(&text) : (span){0}, check->reason, ORA_CHECK});
}

static calve_status apply(const bound_check *check, const batch *rows, fault_list *faults, calve_error *err) {
    fault_list raised = {.arena = faults->arena};
    uint32_t *failing;
    size_t count;
    TRY(check->test->failing(check->test, rows, &raised, &failing, &count, err));
    if (!count && !raised.count) return raised.failed ? error_no_memory(err) : CALVE_OK;
    const bool *bad = fault_rows(faults, rows->rows);
    TRY_ALLOC(bad && !raised.failed);
    for (size_t i = 0; i < raised.count; i++) {
        fault f = raised.items[i];
        f.reason = arena_printf(faults->arena, "%s, in the check constraint %s", f.reason, check->constraint->name);
        if (!bad[f.row]) fault_add(faults, f);
    }
    for (size_t i = 0; i < count; i++)
        if (!bad[failing[i]]) blame(check, rows, failing[i], faults);
    TRY_ALLOC(!faults->failed);
    return CALVE_OK;
}

calve_status checks_apply(check_list checks, const batch *rows, fault_list *faults, calve_error *err) {
    for (size_t i = 0; i < checks.count; i++) TRY(apply(&checks.items[i], rows, faults, err));
    return CALVE_OK;
}

typedef struct {
    const workspace *space;
    const bound_check *check;
    table *table;
    file_scan scan;
    atomic_bool failed;
} verification;

static calve_status verify_batch(const verification *v, const batch *read, arena *a, calve_error *err) {
    batch rows;
    TRY_ALLOC(columns_in_place(read, v->check->columns, read->count, table_view(v->table)->schema.count, a, &rows));
    fault_list faults = {.arena = a};
    TRY(apply(v->check, &rows, &faults, err));
    return faults.count ? constraint_refuse(v->table, faults.items, a, err) : CALVE_OK;
}

static calve_status verify_batches(void *context, unsigned thread, size_t worker, calve_error *err) {
    (void)thread;
    verification *v = context;
    SCOPED(arena_free) arena a = {0};
    for (batch read; !v->failed;) {
        if (file_scan_next(v->space, &v->scan, (unsigned)worker, &a, &read, err) != CALVE_OK ||
            (read.rows && verify_batch(v, &read, &a, err) != CALVE_OK))
            return atomic_store(&v->failed, true), err->code;
        if (!read.rows) break;
    }
    return CALVE_OK;
}

static calve_status find_doubtful(const workspace *space, const row_test *test, file_choice files, arena *a,
                                  text_list *out, calve_error *err) {
    SCOPED(file_scan_close) file_scan all = {0}, meeting = {0};
    text_list proved = {0};
    if (test->nproof) TRY(file_scan_plan_where(space, files, test->proof, test->nproof, &meeting, err));
    for (size_t i = 0; meeting.plan && i < meeting.plan->count; i++)
        if (meeting.plan->parts[i].whole) TRY_ALLOC(text_list_add(&proved, a, meeting.plan->parts[i].file->location));
    text_list_sort(proved);
    TRY(file_scan_plan(space, files, NULL, &all, err));
    for (const scan_part *p = all.plan->parts; p < all.plan->parts + all.plan->count; p++)
        if (!text_list_has(proved, p->file->location))
            TRY_ALLOC(text_list_add(out, a, arena_strdup(a, p->file->location)));
    text_list_sort(*out);
    return CALVE_OK;
}

static void verification_end(verification *v) { file_scan_close(&v->scan); }

calve_status checks_verify(const workspace *space, check_list checks, table *t, const text_list *files,
                           calve_error *err) {
    for (const bound_check *check = checks.items; check < checks.items + checks.count; check++) {
        SCOPED(arena_free) arena a = {0};
        SCOPED(verification_end) verification v = {.space = space, .check = check, .table = t};
        text_list doubtful = {0};
        if (table_is_in_shards(t)) {
            TRY(fetch_as_scan(space, t, check->columns, check->constraint->count, &v.scan, err));
        } else {
            TRY(find_doubtful(space, check->test, (file_choice){t, files, false}, &a, &doubtful, err));
            if (!doubtful.count) continue;
            TRY(file_scan_plan(space, (file_choice){t, &doubtful, false}, NULL, &v.scan, err));
            TRY(file_scan_start(space, &v.scan, check->columns, check->constraint->count, err));
        }
        TRY(threads_for(space->budget.threads, space->budget.threads, verify_batches, &v, err));
    }
    return CALVE_OK;
}
