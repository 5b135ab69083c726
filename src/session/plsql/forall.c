/* forall.c: FORALL. Each row is a statement of its own, so one that fails leaves those before it in place. */
#include "session/plsql/statements.h"

static const pl_field bulk_exception_fields[] = {{"error_index", .type = &pl_type_integer},
                                                 {"error_code", .type = &pl_type_integer}};
static const pl_type bulk_exception = {.shape = PL_RECORD, .fields = bulk_exception_fields, .count = 2};

const pl_type pl_type_bulk_row_counts = {
    .shape = PL_COLLECTION, .element = &pl_type_number, .key = &pl_type_integer, .associative = true};
const pl_type pl_type_bulk_exceptions = {
    .shape = PL_COLLECTION, .element = &bulk_exception, .key = &pl_type_integer, .associative = true};

typedef struct {
    pl_step base;
    const pl_expr *low, *high, *indices;
    bool saves_exceptions;
    pl_address counter;
    const pl_sql_step *body;
} forall;

typedef struct {
    pl_gathering gathering;
    pl_value counts, exceptions;
    int64_t runs, rows;
} outcome;

static calve_status save_exception(pl_machine *m, outcome *o, calve_error *err) {
    int number = pl_error_number(err);
    PL_LOCAL(saved);
    pl_record *record;
    pl_collection *all;
    m->failing = false;
    TRY(pl_record_edit(&m->heap, &bulk_exception, &saved, &record, err));
    record->fields[0] = pl_integer(o->runs), record->fields[1] = pl_integer(number);
    TRY(pl_collection_edit(&m->heap, &o->exceptions, &all, err));
    return pl_collection_append(all, &saved, err);
}

static calve_status run_one(pl_machine *m, const forall *s, int64_t index, outcome *o, calve_error *err) {
    uint64_t count = 0;
    pl_collection *counts;
    pl_value key = pl_integer(index), *place;
    *pl_slot(m, s->counter) = key;
    o->runs++;
    if (s->body->execute(m, s->body, &o->gathering, &count, err) != CALVE_OK) {
        if (!s->saves_exceptions || !pl_can_catch(err->code)) return err->code;
        TRY(save_exception(m, o, err));
        count = 0;
    }
    o->rows += (int64_t)count;
    TRY(pl_collection_edit(&m->heap, &o->counts, &counts, err));
    TRY(pl_collection_put(counts, &key, &place, err));
    return pl_number((decimal){count, 0}, place, err);
}

static calve_status run_all(pl_machine *m, const forall *s, outcome *o, calve_error *err) {
    if (s->indices) {
        PL_LOCAL(indices);
        TRY(s->indices->evaluate(m, s->indices, &indices, err));
        const pl_collection *c = pl_collection_of(&indices);
        for (const pl_entry *e = NULL; (e = pl_collection_beside(c, e ? &e->key : NULL, true));)
            TRY(run_one(m, s, e->key.scalar.integer, o, err));
        return CALVE_OK;
    }
    PL_LOCAL(low);
    PL_LOCAL(high);
    TRY(pl_evaluate_as(m, s->low, &pl_type_integer, &low, err));
    TRY(pl_evaluate_as(m, s->high, &pl_type_integer, &high, err));
    if (low.scalar.null || high.scalar.null) return CALVE_OK;
    for (int64_t i = low.scalar.integer; i <= high.scalar.integer; i++) TRY(run_one(m, s, i, o, err));
    return CALVE_OK;
}

static calve_status run_forall(pl_machine *m, const pl_step *self, calve_error *err) {
    const forall *s = (const forall *)self;
    outcome o = {.counts = PL_NOTHING, .exceptions = PL_NOTHING};
    calve_status status = pl_gathering_start(m, &s->body->into, &o.gathering, err);
    if (status == CALVE_OK) status = run_all(m, s, &o, err);
    if (status == CALVE_OK) status = pl_deliver(&o.gathering, err);
    pl_gathering_free(&o.gathering);
    m->row_count = pl_integer(o.rows);
    pl_move(&m->bulk_row_counts, &o.counts);
    pl_move(&m->bulk_exceptions, &o.exceptions);
    if (status != CALVE_OK || !m->bulk_exceptions.shared) return status;
    return pl_error(err, 24381, "%lld of the statements of FORALL failed; SQL%%BULK_EXCEPTIONS lists them",
                    (long long)pl_collection_of(&m->bulk_exceptions)->count);
}

calve_status pl_compile_forall(const pl_compiler *c, const pl_statement *syntax, pl_step **out, calve_error *err) {
    PL_NEW_STEP(c, forall, s, run_forall, syntax->at);
    pl_compiler inner = *c;
    pl_symbol *counter;
    pl_step *body;
    TRY(pl_compile_as(c, syntax->loop.low, &pl_type_integer, &s->low, err));
    TRY(pl_compile_as(c, syntax->loop.high, &pl_type_integer, &s->high, err));
    TRY(pl_compile_expr(c, syntax->loop.indices_of, &s->indices, err));
    const pl_type *indexed = s->indices ? s->indices->type : &pl_type_bulk_row_counts;
    if (!indexed || indexed->shape != PL_COLLECTION || !indexed->key->high)
        return pl_compile_error(s->indices->at, err, "expected a collection whose subscripts are numbers");
    TRY(pl_declare_variable(&inner, syntax->loop.variable.text, &pl_type_integer, true, &counter, err));
    TRY(pl_compile_step(&inner, syntax->loop.body.items[0], &body, err));
    s->counter = counter->address, s->body = (const pl_sql_step *)body;
    s->saves_exceptions = syntax->loop.save_exceptions;
    *out = &s->base;
    if (s->body->into.bulk || !s->body->into.count) return CALVE_OK;
    return pl_compile_error(body->at, err, "inside FORALL, INTO must be BULK COLLECT INTO");
}
