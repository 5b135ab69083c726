/* DUAL, CONNECT BY LEVEL and COUNT(*) are all one row of values that is repeated and numbered, so one relation serves
 * the three. The row is worked out when it is opened. */
#include "query/job.h"
#include "query/spatial/pairing.h"

typedef struct {
    relation base;
    query_state *run;
    const plan *leaf;
    bounds columns;
} made_relation;

typedef struct {
    stream base;
    const made_relation *made;
    relation_request request;
    value *row; /* by the leaf's columns */
    uint64_t rows;
    _Atomic uint64_t taken;
} repeater;

bool plan_only_counts(const plan *p) {
    return p->kind == PLAN_GROUP && !p->columns.count && !p->sets.count && p->calls.count == 1 &&
           p->calls.items[0].function == CALL_COUNT && !p->calls.items[0].args.count;
}

static calve_status repeat_rows(stream *s, unsigned worker, stream_batch *b, calve_error *err) {
    (void)worker;
    repeater *r = (repeater *)s;
    arena *a = b->faults.arena;
    uint64_t first = b->order = atomic_fetch_add(&r->taken, b->max_rows);
    b->rows = (batch){0};
    if (first >= r->rows) return CALVE_OK;
    b->rows = (batch){MIN(b->max_rows, r->rows - first), r->request.count, ARENA_NEW(a, column, r->request.count)};
    TRY_ALLOC(b->rows.columns);
    for (size_t i = 0; i < r->request.count; i++) {
        const bound *c = r->made->columns.items[r->request.columns[i]];
        column *out = &b->rows.columns[i];
        if (c != r->made->leaf->counter) {
            TRY_ALLOC(column_repeat(&c->type, &r->row[r->request.columns[i]], b->rows.rows, a, out));
            continue;
        }
        TRY_ALLOC(column_new(&c->type, b->rows.rows, 0, a, out));
        for (size_t row = 0; row < b->rows.rows; row++) ((int64_t *)out->values)[row] = (int64_t)(first + row + 1);
    }
    return CALVE_OK;
}

static calve_status put_value(void *context, const bound *e, const bound **out, calve_error *err) {
    const repeater *r = context;
    bounds columns = r->made->columns;
    for (size_t i = 0; e->kind == BOUND_COLUMN && i + 1 < columns.count; i++)
        if (columns.items[i]->index == e->index)
            TRY_ALLOC(*out = bound_constant(&e->type, r->row[i], e->at, &r->made->run->arena));
    return CALVE_OK;
}

static calve_status start_levels(repeater *r) {
    query_state *run = r->made->run;
    const plan *leaf = r->made->leaf;
    plan_table start = {leaf->input, {leaf->columns.items, leaf->columns.count - 1}};
    for (size_t i = 0; i < start.columns.count; i++)
        if (type_is_nested(&start.columns.items[i]->type))
            return sql_error(leaf->at, 0, run->err, "CONNECT BY cannot repeat a list, a map or a struct");
    size_t rows;
    TRY(job_first_row(run, start, 2, r->row, &rows));
    if (rows > 1)
        return sql_error(leaf->at, 0, run->err,
                         "CONNECT BY is supported only over one row, as from DUAL; join the table to such a generator");
    r->rows = rows;
    if (!rows) return CALVE_OK;
    const bound *condition = bound_all_of(leaf->conditions.items, leaf->conditions.count, &run->arena);
    RUN_ALLOC(run, condition);
    TRY(bound_rewrite(condition, put_value, r, &run->arena, &condition, run->err));
    return run_count_while(run, (bounds){&condition, 1}, leaf->counter, 2, &r->rows);
}

static calve_status add_rows(void *context, const batch *rows, uint64_t order, arena *scratch, calve_error *err) {
    (void)order, (void)scratch, (void)err;
    atomic_fetch_add((_Atomic uint64_t *)context, rows->rows);
    return CALVE_OK;
}

static calve_status count_rows(query_state *run, const plan *counted, uint64_t *out) {
    SCOPED(job_close) job j = {0};
    TRY(job_begin(&j, run, counted, (plan_order){0}));
    TRY(job_finish(&j, (bounds){0}, false));
    relation *whole = j.steps.list.count ? NULL : j.base->relation;
    *out = RELATION_UNKNOWN_ROWS;
    if (whole && whole->count) TRY(whole->count(whole, out, run->err));
    if (*out != RELATION_UNKNOWN_ROWS) {
        if (run->explanation)
            buffer_printf(run->explanation, "%*sScan %s: counted from its metadata\n", 2 * (int)run->depth + 2, "",
                          whole->name);
        return CALVE_OK;
    }
    if (run->explanation) return job_explain(&j);
    _Atomic uint64_t rows = 0;
    TRY(job_open(&j));
    TRY(job_drain(&j, add_rows, &rows));
    *out = rows;
    return CALVE_OK;
}

static calve_status open_made(relation *base, const relation_request *request, stream **out, calve_error *err) {
    const made_relation *m = (made_relation *)base;
    query_state *run = m->run;
    repeater *r = ARENA_NEW(&run->arena, repeater, 1);
    value *row = ARENA_NEW(&run->arena, value, MAX(m->columns.count, 1)); /* DUAL may be planned without its column */
    TRY_ALLOC(r && row);
    *r = (repeater){.base.next = repeat_rows, .made = m, .request = *request, .row = row, .rows = 1};
    *out = &r->base;
    if (m->leaf->kind == PLAN_LEVELS) return start_levels(r);
    if (m->leaf->kind == PLAN_DUAL) return row->bytes = span_of("X"), CALVE_OK;
    uint64_t rows = 0;
    run->depth++;
    calve_status status = count_rows(run, m->leaf->input, &rows);
    run->depth--;
    row->integer = (int64_t)rows;
    return status;
}

static void close_made(relation *base, stream *s) { (void)base, (void)s; }

static calve_status make_relation(query_state *run, const plan *leaf, bounds columns, relation **out) {
    enum { TYPICAL_LEVELS = 10000 };
    made_relation *m = ARENA_NEW(&run->arena, made_relation, 1);
    RUN_ALLOC(run, m);
    *m = (made_relation){.run = run, .leaf = leaf, .columns = columns};
    m->base = (relation){
        .estimated_rows = leaf->kind == PLAN_LEVELS ? TYPICAL_LEVELS : 1, .open = open_made, .close = close_made};
    *out = &m->base;
    return CALVE_OK;
}

static size_t place_of(const plan *leaf, bounds columns, const bound *wanted) {
    if (leaf->kind == PLAN_SCAN) return wanted->index - columns.items[0]->index;
    size_t place = 0;
    while (columns.items[place]->index != wanted->index) place++;
    return place;
}

calve_status reading_plan(query_state *run, const plan *leaf, bounds wanted, const known *facts, reading *out) {
    bounds columns = leaf->kind == PLAN_GROUP ? (bounds){&leaf->calls.items[0].result, 1} : leaf->columns;
    size_t *places = ARENA_NEW(&run->arena, size_t, wanted.count);
    *out = (reading){.leaf = leaf,
                     .relation = leaf->relation,
                     .request = {.columns = places, .count = wanted.count},
                     .columns = {ARENA_NEW(&run->arena, field, wanted.count), wanted.count}};
    RUN_ALLOC(run, places && out->columns.fields);
    for (size_t i = 0; i < wanted.count; i++) {
        const bound *c = columns.items[places[i] = place_of(leaf, columns, wanted.items[i])];
        out->columns.fields[i] = (field){.name = c->name, .type = c->type};
    }
    if (leaf->pairing) return pairing_relation(run, leaf, &out->relation);
    return leaf->relation ? prune_request(run, leaf, facts, &out->request)
                          : make_relation(run, leaf, columns, &out->relation);
}
