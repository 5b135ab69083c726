/* action.c: binding a statement's names, and the frame of its runs. */
#include "session/action.h"

#include "bind/eval.h"
#include "session/partitions/choice.h"
#include "session/sequences.h"
#include "session/shards/shards.h"
#include "session/target.h"

calve_status sink_begin(const row_sink *to, const schema *columns, calve_error *err) {
    return to->begin ? to->begin(to->self, columns, err) : CALVE_OK;
}

calve_status sink_rows(const row_sink *to, const batch *rows, calve_error *err) {
    return to->rows ? to->rows(to->self, rows, err) : CALVE_OK;
}

calve_status sink_end(const row_sink *to, calve_error *err) { return to->end ? to->end(to->self, err) : CALVE_OK; }

calve_status run_start(run *r, action *p, calve_error *err) {
    static const row_sink nowhere = {0};
    session *s = p->session;
    *r = (run){.action = p, .settings = s->settings, .rows = &nowhere};
    r->cx = (query_context){s->engine, &r->settings, .budget = s->budget, .progress = s->options.progress};
    p->users++;
    return p->scope.parameters ? p->scope.parameters(p->scope.self, &r->arena, &r->cx.parameters, err) : CALVE_OK;
}

const run *run_enter(run *r) {
    const run *outer = r->action->running;
    r->action->running = r;
    r->action->session->queries_running++;
    return outer;
}

void run_leave(run *r, const run *outer) {
    r->action->running = outer;
    r->action->session->queries_running--;
}

void run_end(run *r) {
    arena_free(&r->arena);
    action_release(&r->action);
}

calve_status action_run(action *p, calve_status (*execute)(run *r, calve_error *err), const row_sink *rows,
                        uint64_t *count, calve_error *err) {
    SCOPED(run_end) run r;
    TRY(run_start(&r, p, err));
    if (rows) r.rows = rows;
    const run *outer = run_enter(&r);
    calve_status status = execute(&r, err);
    run_leave(&r, outer);
    if (count) *count = r.count;
    return status;
}

static calve_status own_query(action *p, query *q, calve_error *err) {
    query **slot = ARENA_PUSH(&p->arena, p->queries, p->nqueries);
    if (!slot) return query_free(q), error_no_memory(err);
    *slot = q;
    return CALVE_OK;
}

calve_status action_query(action *p, const sql_query *syntax, query **out, calve_error *err) {
    TRY(query_prepare(syntax, &p->names, out, err));
    return own_query(p, *out, err);
}

bool action_reads(const action *p, const table *t) {
    for (size_t i = 0; i < p->ntables; i++)
        if (p->tables[i] == t) return true;
    return false;
}

/* A subquery outside any query is a function without arguments. */
typedef struct {
    stored_function function;
    action *action;
    query *query;
} subquery;

typedef struct {
    arena *arena;
    value *value;
} single_value;

static calve_status keep_value(void *context, const batch *rows, calve_error *err) {
    const single_value *out = context;
    column plain;
    TRY_ALLOC(column_flatten(rows->columns, out->arena, &plain));
    *out->value = column_value(&plain, 0);
    TRY_ALLOC(value_keep(plain.type, out->value, out->arena));
    return CALVE_OK;
}

static calve_status call_subquery(void *self, const value *args, size_t count, arena *a, value *out, calve_error *err) {
    (void)args, (void)count;
    const subquery *q = self;
    return query_run(q->query, &q->action->running->cx, keep_value, &(single_value){a, out}, err);
}

static calve_status bind_subquery(action *p, const sql_expr *e, arena *a, const bound **out, calve_error *err) {
    subquery *q = ARENA_NEW(a, subquery, 1);
    TRY_ALLOC(q);
    TRY(query_prepare_values(&e, 1, &p->names, &q->query, err));
    TRY(own_query(p, q->query, err));
    q->action = p;
    q->function = (stored_function){"subquery", query_columns(q->query)->fields[0].type, call_subquery, .self = q};
    if (type_is_nested(&q->function.result)) return unsupported(e->at, "a subquery of a nested type here is", err);
    return bind_stored_call(&q->function, NULL, 0, e->at, a, out, err);
}

static calve_status resolve_variable(void *self, const binder *b, const sql_expr *e, const bound **out,
                                     calve_error *err) {
    action *p = self;
    TRY(target_bind_marker(p, b, e, out, err));
    return !*out && p->scope.variable ? p->scope.variable(p->scope.self, b, e, out, err) : CALVE_OK;
}

static calve_status resolve_function(void *self, const binder *b, const sql_expr *e, const char *view_schema,
                                     const bound **out, calve_error *err) {
    const action *p = self;
    transaction *tx;
    TRY(session_transaction(p->session, &tx, err));
    TRY(sequence_bind(tx, p->session->schema, e, b->arena, out, err));
    if (!*out) TRY(shard_chunk_id_bind(p->session, b, e, view_schema, out, err));
    if (*out) return CALVE_OK;
    /* Compiling a function binds other statements, and those must not end the transaction under this one. */
    p->session->queries_running++;
    calve_status status =
        !view_schema && p->scope.function ? p->scope.function(p->scope.self, b, e, out, err) : CALVE_OK;
    if (status == CALVE_OK && !*out) status = plsql_bind_function(p->session, b, e, view_schema, out, err);
    p->session->queries_running--;
    return status;
}

static calve_status resolve_value(const binder *b, const sql_expr *e, const bound **out, calve_error *err) {
    return e->query ? bind_subquery(b->scope, e, b->arena, out, err) : resolve_variable(b->scope, b, e, out, err);
}

static calve_status resolve_value_function(const binder *b, const sql_expr *e, const bound **out, calve_error *err) {
    return resolve_function(b->scope, b, e, NULL, out, err);
}

/* Evaluates while the action is being bound, which ties the action to the present values. */
static calve_status evaluate_now(void *self, const bound *e, value *out, calve_error *err) {
    action *p = self;
    p->for_one_run = true;
    SCOPED(run_end) run r;
    TRY(run_start(&r, p, err));
    const run *outer = run_enter(&r);
    calve_status status = eval_value(
        &(eval_context){.settings = &r.settings, .parameters = r.cx.parameters, .arena = &r.arena}, e, out, err);
    run_leave(&r, outer);
    TRY(status);
    TRY_ALLOC(value_keep(&e->type, out, &p->arena));
    return CALVE_OK;
}

static int64_t snapshot_at(const table_metadata *m, int64_t time_us) {
    for (size_t i = m->snapshot_log.count; i-- > 0;)
        if (m->snapshot_log.items[i].timestamp_ms <= floor_div(time_us, 1000))
            return m->snapshot_log.items[i].snapshot_id;
    return NO_SNAPSHOT;
}

static calve_status find_snapshot(action *p, table *t, const sql_as_of *as_of, int64_t *id, calve_error *err) {
    bool by_time = as_of->kind == AS_OF_TIMESTAMP;
    sql_place at = as_of->value->at;
    const bound *e;
    value given;
    TRY(bind_expr(&p->values, as_of->value, &e, err));
    TRY(bind_assign(e, by_time ? &type_timestamp_tz : &type_integer, &p->arena, &e, err));
    if (p->describing && e->traits) return p->for_one_run = true, CALVE_OK;
    TRY(evaluate_now(p, e, &given, err));
    if (given.null) return sql_error(at, by_time ? 8186 : 8181, err, "NULL names no snapshot");
    *id = by_time ? snapshot_at(table_view(t), given.integer) : given.integer;
    if (by_time && *id == NO_SNAPSHOT)
        return sql_error(at, 8180, err, "the table %s.%s keeps no snapshot that old", NAME_ARGS(table_name(t)));
    calve_status status = table_hold_snapshot(t, *id, err);
    return status == CALVE_ENOTFOUND ? sql_error(at, 8181, err, "%s", err->text) : status;
}

calve_status session_find_snapshot(session *s, table *t, const sql_as_of *as_of, const session_scope *scope,
                                   int64_t *snapshot_id, calve_error *err) {
    SCOPED(action_release) action *p = NULL;
    TRY(action_new(s, scope, &p, err));
    return find_snapshot(p, t, as_of, snapshot_id, err);
}

calve_status action_choose_partition(action *p, const table *t, const sql_partition_ref *ref, partition_choice *out,
                                     calve_error *err) {
    if (table_is_in_shards(t)) return sharding_refuse(t, "naming a partition is", err);
    const placer *all;
    TRY(partitions_required(t, ref->at, &p->arena, &all, err));
    if (!p->describing || !ref->values.count)
        return partition_choose(t, all, ref, &(value_reader){&p->values, evaluate_now, p}, out, err);
    /* Variables have no values yet. */
    for (size_t i = 0; i < ref->values.count; i++)
        TRY(bind_expr(&p->values, ref->values.items[i], &(const bound *){0}, err));
    p->for_one_run = true;
    *out = choice_of_partition(all, 0);
    return CALVE_OK;
}

static calve_status resolve_table(action *p, const sql_from *from, table *t, arena *a, relation **out,
                                  calve_error *err) {
    if (from->metadata != METADATA_NONE) {
        if (from->as_of.kind != AS_OF_NOW || from->partition)
            return unsupported(from->at, "AS OF or PARTITION on a metadata view is", err);
        p->for_one_run = true;
        if (!p->describing && !p->session->queries_running) TRY(session_flush(p->session, t, err));
        return dictionary_metadata_view(p->session, t, from->metadata, a, out, err);
    }
    if (from == p->target_from && table_is_in_shards(t)) return sharding_refuse(t, "UPDATE, DELETE and MERGE are", err);
    int64_t snapshot_id = NO_SNAPSHOT;
    if (from->as_of.kind != AS_OF_NOW) {
        TRY(find_snapshot(p, t, &from->as_of, &snapshot_id, err));
    } else if (from != p->target_from && !action_reads(p, t)) {
        table **slot = ARENA_PUSH(&p->arena, p->tables, p->ntables);
        TRY_ALLOC(slot);
        *slot = t;
    }
    TRY(table_relation_new(p->session, t, snapshot_id, from == p->target_from ? &p->watcher : NULL, a, out, err));
    if (!from->partition) return CALVE_OK;
    partition_choice choice;
    TRY(action_choose_partition(p, t, from->partition, &choice, err));
    return table_relation_narrow(*out, &choice, err);
}

static calve_status resolve_view(const named_object *object, arena *a, resolved_from *out, calve_error *err) {
    const sql_create_view *view;
    TRY(view_parse(object->name, object->definition, a, &view, err));
    *out = (resolved_from){
        .view = view->query, .view_columns = view->columns, .view_schema = arena_strdup(a, object->name.schema)};
    TRY_ALLOC(out->view_schema);
    return CALVE_OK;
}

static calve_status resolve_from(void *self, const sql_from *from, const char *view_schema, arena *a,
                                 resolved_from *out, calve_error *err) {
    action *p = self;
    session *s = p->session;
    *out = (resolved_from){0};
    if (from->kind == FROM_FUNCTION) {
        p->for_one_run = true;
        const value_reader reader = {&p->values, p->describing ? NULL : evaluate_now, p};
        s->queries_running++;
        calve_status status = package_table_function(s, from->function, &reader, a, &out->relation, err);
        s->queries_running--;
        return status;
    }
    named_object found;
    TRY(session_look_up(s, &from->table, view_schema, &found, err));
    if (found.kind == NAME_TABLE) return resolve_table(p, from, found.table, a, &out->relation, err);
    if (from->partition || from->metadata != METADATA_NONE || from->as_of.kind != AS_OF_NOW)
        return refuse_as_table(&found, from->table.at, err);
    if (found.kind == NAME_VIEW) return resolve_view(&found, a, out, err);
    p->for_one_run = true;
    if (found.kind == NAME_EXTERNAL_TABLE) return external_relation(s, &found, a, &out->relation, err);
    if (found.kind == NAME_FREE) TRY(dictionary_view(s, &from->table, a, &out->relation, err));
    if (found.kind == NAME_FREE) TRY(shards_internal_view(s, &from->table, a, &out->relation, err));
    return out->relation ? CALVE_OK : refuse_as_table(&found, from->table.at, err);
}

calve_status action_new(session *s, const session_scope *scope, action **out, calve_error *err) {
    action *p = malloc(sizeof *p);
    TRY_ALLOC(p);
    *p = (action){.session = s,
                  .scope = scope ? *scope : (session_scope){0},
                  .users = 1,
                  .epoch = s->epoch,
                  .schema = s->schema,
                  .transactions_ended = s->transactions_ended,
                  .names = {resolve_from, resolve_variable, resolve_function, p},
                  .values = {&p->arena, resolve_value, resolve_value_function, .scope = p}};
    *out = p;
    return CALVE_OK;
}

void action_release(action **held) {
    action *p = *held;
    *held = NULL;
    if (!p || --p->users) return;
    while (p->nqueries) query_free(p->queries[--p->nqueries]);
    arena_free(&p->arena);
    free(p);
}

bool action_is_current(const action *p) {
    const session *s = p->session;
    return !p->for_one_run && p->schema == s->schema && p->epoch == s->epoch &&
           p->transactions_ended == s->transactions_ended;
}

calve_status session_describe(session *s, const sql_object *name, arena *a, schema *out, calve_error *err) {
    sql_from from = {name->at, FROM_TABLE, .table = *name}, *list = &from;
    sql_select_item star = {.expr = &(sql_expr){.at = name->at, .kind = EXPR_STAR}};
    sql_select select = {name->at, .items = {&star, 1}, .from = {&list, 1}};
    const sql_query all = {name->at, QUERY_SELECT, .select = &select};
    SCOPED(action_release) action *p = NULL;
    TRY(action_new(s, NULL, &p, err));
    TRY(action_query(p, &all, &p->query, err));
    TRY_ALLOC(schema_copy(query_columns(p->query), a, out));
    return CALVE_OK;
}
