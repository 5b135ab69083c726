/* multi_insert.c: INSERT ALL and INSERT FIRST. One read of the query feeds several loads, which share the budget.
 * Branches into one table share a load too, unless they log errors. */
#include "bind/advances.h"
#include "bind/eval.h"
#include "session/constraints/error_log.h"
#include "session/identity.h"
#include "session/target.h"

typedef struct {
    table *table;
    const error_log *log;
} destination;

typedef struct {
    size_t destination;
    const bound **values; /* for each of its table's columns; NULL for NULL */
} into_clause;

typedef struct {
    const bound *when; /* or NULL */
    bool is_else;
    SQL_LIST(into_clause) into;
} branch;

typedef struct {
    bool first, needs_session;
    SQL_LIST(branch) branches;
    SQL_LIST(destination) destinations;
    advances advances; /* the shared ones are columns after those of the query */
} multi_insert;

typedef struct {
    const run *run;
    const append_target *targets;
} splitter;

static calve_status push_into(const splitter *s, const into_clause *into, const batch *rows, uint64_t order, arena *a,
                              calve_error *err) {
    const append_target *to = &s->targets[into->destination];
    load_verdict judged = {.faults.arena = a};
    eval_context cx = {&s->run->settings, s->run->cx.parameters, a, .faults = &judged.faults};
    batch values = {rows->rows, to->columns->count, ARENA_NEW(a, column, to->columns->count)};
    TRY_ALLOC(values.columns);
    for (size_t i = 0; i < values.count; i++) {
        cx.fault_column = (int32_t)i;
        if (into->values[i])
            TRY(eval_column(&cx, into->values[i], rows, &values.columns[i], err));
        else
            TRY_ALLOC(column_nulls(&to->columns->fields[i].type, rows->rows, a, &values.columns[i]));
    }
    return load_push_judged(to->load, &values, order, &judged, err);
}

/* The rows that no WHEN has taken, and their places in the batch. */
static bool take_rest(const batch *rows, const bool *taken, arena *a, batch *out, uint32_t **places) {
    size_t count = 0;
    if (!(*places = arena_padded(a, rows->rows, sizeof **places))) return false;
    for (uint32_t row = 0; row < rows->rows; row++)
        if (!taken[row]) (*places)[count++] = row;
    *out = *rows, out->rows = count;
    return !count || count == rows->rows || batch_take(rows, *places, count, a, out);
}

static calve_status choose_rows(const splitter *s, const branch *b, const batch *rows, bool *taken, arena *a,
                                batch *out, calve_error *err) {
    const multi_insert *m = s->run->action->details;
    uint32_t *places = NULL, *met;
    *out = *rows;
    if (m->first || b->is_else) TRY_ALLOC(take_rest(rows, taken, a, out, &places));
    if (!b->when || !out->rows) return CALVE_OK;
    const batch open = *out;
    TRY(eval_filter(&(eval_context){&s->run->settings, s->run->cx.parameters, .arena = a}, b->when, &open, &met,
                    &out->rows, err));
    for (size_t i = 0; i < out->rows; i++) taken[places ? places[met[i]] : met[i]] = true;
    if (out->rows && out->rows < open.rows) TRY_ALLOC(batch_take(&open, met, out->rows, a, out));
    return CALVE_OK;
}

static calve_status add_advances(const splitter *s, const batch *rows, arena *a, batch *out, calve_error *err) {
    const advances *list = &((const multi_insert *)s->run->action->details)->advances;
    *out = (batch){rows->rows, rows->count, ARENA_NEW(a, column, rows->count + list->count)};
    TRY_ALLOC(out->columns);
    memcpy(out->columns, rows->columns, rows->count * sizeof *rows->columns);
    eval_context cx = {&s->run->settings, .arena = a};
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i].value) TRY(eval_column(&cx, list->items[i].next, rows, &out->columns[out->count++], err));
    return CALVE_OK;
}

static calve_status split(void *context, const batch *rows, uint64_t order, arena *a, calve_error *err) {
    const splitter *s = context;
    const multi_insert *m = s->run->action->details;
    bool *taken = ARENA_NEW(a, bool, rows->rows);
    TRY_ALLOC(taken);
    batch numbered;
    TRY(add_advances(s, rows, a, &numbered, err));
    for (const branch *b = m->branches.items; b < m->branches.items + m->branches.count; b++) {
        arena_mark before = arena_here(a);
        batch chosen;
        TRY(choose_rows(s, b, &numbered, taken, a, &chosen, err));
        for (size_t i = 0; chosen.rows && i < b->into.count; i++)
            TRY(push_into(s, &b->into.items[i], &chosen, order, a, err));
        arena_rewind(a, before);
    }
    return CALVE_OK;
}

static calve_status split_in_turn(void *context, const batch *rows, calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    return split(context, rows, 0, &a, err);
}

static calve_status fill(void *context, const append_target *targets, calve_error *err) {
    const run *r = context;
    const multi_insert *m = r->action->details;
    splitter s = {r, targets};
    /* Among duplicates that may be logged, the first in the query's order wins. */
    bool in_turn = m->needs_session;
    for (size_t i = 0; i < m->destinations.count; i++) in_turn |= load_wants_order(targets[i].load);
    return in_turn ? query_run(r->action->query, &r->cx, split_in_turn, &s, err)
                   : query_drain(r->action->query, &r->cx, split, &s, err);
}

static calve_status insert_branches(run *r, calve_error *err) {
    const multi_insert *m = r->action->details;
    session *s = r->action->session;
    size_t count = m->destinations.count;
    append_target *targets = ARENA_NEW(&r->arena, append_target, count);
    error_logger *loggers = ARENA_NEW(&r->arena, error_logger, count);
    TRY_ALLOC(targets && loggers);
    for (size_t i = 0; i < count; i++) {
        const destination *d = &m->destinations.items[i];
        write_request request = {.shares_memory = query_holds_rows(r->action->query)};
        if (d->log) TRY(error_logger_attach(r, d->log, &loggers[i], &request, err));
        targets[i].table = d->table;
        TRY(session_prepare_write(s, d->table, &request, &r->arena, &targets[i].options, err));
        budget *share = &targets[i].options.budget;
        share->total_bytes /= count, share->worker_bytes /= MIN(count, 4), share->dictionary_bytes /= count,
            share->buffer_bytes /= count;
    }
    TRY(append_run_all(s->open->tx, targets, count, fill, r, err));
    for (size_t i = 0; i < count; i++) {
        r->count += targets[i].result.rows_loaded;
        if (action_reads(r->action, targets[i].table)) TRY(table_rely_on_rows(targets[i].table, err));
    }
    return CALVE_OK;
}

static calve_status source_column(const action *p, size_t index, sql_place at, arena *a, const bound **out,
                                  calve_error *err) {
    const field *f = &query_columns(p->query)->fields[index];
    TRY_ALLOC(*out = query_column_expr(p->query, index)->untyped ? bound_null(at, a)
                                                                 : bound_column(index, &f->type, f->name, at, a));
    return CALVE_OK;
}

static calve_status resolve_source(const binder *b, const sql_expr *e, const bound **out, calve_error *err) {
    const action *p = b->scope;
    const schema *columns = query_columns(p->query);
    int index = e->kind == EXPR_NAME && e->path.count == 1 ? schema_find(columns, e->path.items[0].text) : -1;
    if (index < 0) return p->values.resolve(b, e, out, err);
    for (size_t i = 0; i < columns->count; i++)
        if ((int)i != index && strcmp(columns->fields[i].name, columns->fields[index].name) == 0)
            return sql_error(e->at, 918, err, "the query has several columns named %s", columns->fields[i].name);
    return source_column(p, (size_t)index, e->at, b->arena, out, err);
}

/* A number that the query computed rounds, as it does in a plain INSERT. */
static calve_status store_as(action *p, const field *f, const bound **e, calve_error *err) {
    bool computed = (*e)->kind == BOUND_COLUMN && !query_column_is_stored(p->query, (*e)->index);
    return (computed ? bind_assign_computed : bind_assign)(*e, &f->type, &p->arena, e, err);
}

static calve_status bind_values(action *p, const binder *b, const sql_insert_into *syntax, const bound **values,
                                calve_error *err) {
    multi_insert *m = p->details;
    const schema *columns = target_columns(p);
    sql_expr **given = NULL;
    int *places = NULL;
    TRY(syntax->rows.count
            ? target_row(p, syntax->columns, syntax->rows.items[0], &given, err)
            : target_places(p, syntax->columns, query_columns(p->query)->count, syntax->at, &places, err));
    for (size_t i = 0; i < columns->count; i++) {
        const field *f = &columns->fields[i];
        if (given && given[i] && given[i]->kind != EXPR_DEFAULT) TRY(bind_expr(b, given[i], &values[i], err));
        if (places && places[i] != QUERY_NO_COLUMN)
            TRY(source_column(p, (size_t)places[i], syntax->at, &p->arena, &values[i], err));
        if (values[i]) TRY(identity_check_given(p->target, f, true, syntax->at, err));
        if (values[i]) TRY(target_offer_srid(p, i, values[i], err));
        if (values[i]) TRY(advances_note(&m->advances, values[i], err));
        TRY(values[i] ? store_as(p, f, &values[i], err)
                      : session_bind_default(p->target, f, &p->arena, &values[i], err));
        m->needs_session |= values[i] && (values[i]->traits & BOUND_NEEDS_SESSION);
    }
    return CALVE_OK;
}

static calve_status bind_into(action *p, const binder *b, const sql_insert_into *syntax, into_clause *out,
                              calve_error *err) {
    enum { MOST_DESTINATIONS = 127 };
    multi_insert *m = p->details;
    if (syntax->table->partition)
        return unsupported(syntax->table->partition->at, "naming a partition in a multi-table INSERT is", err);
    TRY(target_open(p, syntax->table, syntax->log_errors, err));
    const destination *known = m->destinations.items;
    size_t i = 0;
    while (i < m->destinations.count && (known[i].table != p->target || known[i].log != p->error_log)) i++;
    if (i == MOST_DESTINATIONS)
        return sql_error(syntax->at, 24335, err, "an INSERT can have at most %d targets", MOST_DESTINATIONS);
    if (i == m->destinations.count) TRY_ALLOC(ARENA_PUSH(&p->arena, m->destinations.items, m->destinations.count));
    m->destinations.items[i] = (destination){p->target, p->error_log};
    *out = (into_clause){i, ARENA_NEW(&p->arena, const bound *, target_columns(p)->count)};
    TRY_ALLOC(out->values);
    return bind_values(p, b, syntax, out->values, err);
}

static calve_status share_advances(action *p, multi_insert *m, calve_error *err) {
    size_t index = query_columns(p->query)->count;
    for (size_t i = 0; i < m->advances.count; i++) {
        advance *a = &m->advances.items[i];
        if (advance_is_shared(a))
            TRY_ALLOC(a->value = bound_column(index++, &a->next->type, NULL, a->next->at, &p->arena));
    }
    for (const branch *b = m->branches.items; b < m->branches.items + m->branches.count; b++) {
        for (const into_clause *into = b->into.items; into < b->into.items + b->into.count; into++) {
            size_t count = table_view(m->destinations.items[into->destination].table)->schema.count;
            for (size_t i = 0; i < count; i++)
                if (into->values[i]) TRY(advances_apply(&m->advances, &into->values[i], err));
        }
    }
    return CALVE_OK;
}

calve_status bind_multi_insert(action *p, const sql_multi_insert *syntax, calve_error *err) {
    multi_insert *m = p->details = ARENA_NEW(&p->arena, multi_insert, 1);
    TRY_ALLOC(m);
    m->first = syntax->first;
    m->advances.arena = &p->arena;
    p->execute = insert_branches;
    TRY(action_query(p, syntax->query, &p->query, err));
    binder b = p->values;
    b.resolve = resolve_source;
    for (const sql_insert_branch *given = syntax->branches.items;
         given < syntax->branches.items + syntax->branches.count; given++) {
        branch *to = ARENA_PUSH(&p->arena, m->branches.items, m->branches.count);
        TRY_ALLOC(to && (to->into.items = ARENA_NEW(&p->arena, into_clause, given->into.count)));
        to->is_else = given->is_else, to->into.count = given->into.count;
        if (given->when) TRY(bind_condition(&b, given->when, &to->when, err));
        m->needs_session |= to->when && (to->when->traits & BOUND_NEEDS_SESSION);
        for (size_t i = 0; i < given->into.count; i++)
            TRY(bind_into(p, &b, &given->into.items[i], &to->into.items[i], err));
    }
    return share_advances(p, m, err);
}
