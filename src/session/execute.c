/* execute.c: from a statement to the code for its kind; prepared statements and cursors. */
#include "session/ddl.h"
#include "session/external/kept_urls.h"
#include "session/indexes/indexes.h"
#include "session/indexes/layers.h"
#include "session/partitions/partitions.h"
#include "session/sequences.h"
#include "session/shards/shards.h"
#include "session/target.h"

struct prepared {
    session *session;
    const sql_statement *statement;
    session_scope scope;
    action *action; /* NULL until it is bound */
};

struct session_cursor {
    run run;
    query_cursor *rows;
};

/* One use of a prepared statement. */
typedef struct {
    prepared *prepared;
    const row_sink *rows;
    uint64_t count;
    session_cursor *cursor;
} call;

static calve_status pass_rows(void *context, const batch *rows, calve_error *err) {
    run *r = context;
    r->count += rows->rows;
    return sink_rows(r->rows, rows, err);
}

static calve_status select_rows(run *r, calve_error *err) {
    TRY(sink_begin(r->rows, query_columns(r->action->query), err));
    TRY(query_run(r->action->query, &r->cx, pass_rows, r, err));
    return sink_end(r->rows, err);
}

static calve_status explain(run *r, calve_error *err) {
    buffer *text = &r->action->session->last_plan;
    buffer_clear(text);
    if (r->action->query) {
        TRY(query_explain(r->action->query, &r->cx, text, err));
    } else {
        buffer_text(text, "no query: the rows are held in memory until the commit");
    }
    const char *line = buffer_string(text);
    TRY_ALLOC(line);
    for (size_t size; *line; line += size + (line[size] == '\n')) {
        size = strcspn(line, "\n");
        TRY(session_message(r->action->session, MESSAGE_OUTPUT, (span){line, size}, err));
    }
    return CALVE_OK;
}

static calve_status bind_statement(action *p, const sql_statement *statement, calve_error *err) {
    if (layer_is_target(statement)) return bind_layer_change(p, statement, err);
    switch (statement->kind) {
    case STMT_SELECT: p->execute = select_rows; return action_query(p, statement->select.query, &p->query, err);
    case STMT_INSERT: return bind_insert(p, statement->insert, err);
    case STMT_MULTI_INSERT: return bind_multi_insert(p, statement->multi_insert, err);
    case STMT_UPDATE:
    case STMT_DELETE: return bind_change(p, statement->change, err);
    case STMT_MERGE: return bind_merge(p, statement->merge, err);
    default:
        TRY(bind_statement(p, statement->explained, err));
        p->execute = explain;
        return CALVE_OK;
    }
}

static calve_status bind_if_stale(prepared *p, bool describing, calve_error *err) {
    if (p->action && action_is_current(p->action)) return CALVE_OK;
    SCOPED(action_release) action *fresh = NULL;
    TRY(action_new(p->session, &p->scope, &fresh, err));
    fresh->describing = describing;
    TRY(bind_statement(fresh, p->statement, err));
    action *stale = p->action;
    p->action = fresh, fresh = stale;
    return CALVE_OK;
}

/* FOR UPDATE takes no lock: it makes the commit fail if the rows have changed by then. */
static calve_status rely_if_for_update(const prepared *p, calve_error *err) {
    if (p->statement->kind != STMT_SELECT || !p->statement->select.query->for_update) return CALVE_OK;
    TRY(session_check_outside_query(p->session, 14551, "select FOR UPDATE", err));
    for (size_t i = 0; i < p->action->ntables; i++) TRY(table_rely_on_rows(p->action->tables[i], err));
    return CALVE_OK;
}

static calve_status run_bound(session *s, void *context, calve_error *err) {
    call *c = context;
    sql_statement_kind kind = c->prepared->statement->kind;
    bool changes = kind != STMT_SELECT && kind != STMT_EXPLAIN;
    if (changes) TRY(session_check_outside_query(s, 14551, "change rows", err));
    TRY(bind_if_stale(c->prepared, false, err));
    if (changes && c->prepared->action->noffers) {
        uint64_t epoch = s->epoch;
        TRY(action_run(c->prepared->action, target_adopt_srids, NULL, NULL, err));
        if (s->epoch != epoch) TRY(bind_if_stale(c->prepared, false, err));
    }
    TRY(rely_if_for_update(c->prepared, err));
    action *p = c->prepared->action;
    /* What it writes depends on rows that it leaves alone, so the removal of files does not show every conflict. */
    table *relied_on = changes && (kind == STMT_MERGE || action_reads(p, p->target)) ? p->target : NULL;
    TRY(action_run(p, p->execute, c->rows, &c->count, err));
    if (relied_on && c->count) TRY(table_rely_on_rows(relied_on, err));
    return CALVE_OK;
}

static calve_status run_block(session *s, void *context, calve_error *err) {
    const prepared *p = ((call *)context)->prepared;
    s->blocks_running++;
    calve_status status = plsql_run_block(s, p->statement, &p->scope, err);
    s->blocks_running--;
    calve_error earlier;
    return gathering_settle(s, &earlier) == CALVE_OK ? status : (*err = earlier).code;
}

static calve_status define(session *s, call *c, calve_error *err) {
    const sql_statement *statement = c->prepared->statement;
    switch (statement->kind) {
    case STMT_CREATE_TABLE: return run_create_table(s, statement->create_table, &c->count, err);
    case STMT_ALTER_TABLE: return run_alter_table(s, statement->alter_table, err);
    case STMT_TRUNCATE: return run_truncate(s, &statement->truncated, err);
    case STMT_FLASHBACK: return run_flashback(s, statement->flashback, err);
    case STMT_CREATE_VIEW: return run_create_view(s, statement, err);
    case STMT_CREATE_DIRECTORY: return run_create_directory(s, statement->create_directory, err);
    case STMT_CREATE_ROUTINE: return plsql_create_routine(s, statement, err);
    case STMT_CREATE_SEQUENCE: return run_create_sequence(s, statement->sequence, err);
    case STMT_ALTER_SEQUENCE: return run_alter_sequence(s, statement->sequence, err);
    case STMT_MVIEW: return run_mview(s, statement->mview, err);
    case STMT_CREATE_INDEX: return run_create_index(s, statement->create_index, err);
    case STMT_ALTER_INDEX: return run_alter_index(s, statement->alter_index, err);
    case STMT_SHARD: return run_shard(s, statement->shard, err);
    case STMT_DROP: return run_drop(s, statement->drop, err);
    case STMT_COMMENT: return run_comment(s, statement->comment, err);
    default: return CALVE_OK; /* GRANT */
    }
}

static calve_status run_definition(session *s, void *context, calve_error *err) {
    TRY(define(s, context, err));
    return shards_check_ddl(s, ((call *)context)->prepared->statement, err);
}

static calve_status run_control(session *s, const sql_statement *statement, calve_error *err) {
    if (statement->kind == STMT_COMMIT) return session_commit(s, err);
    TRY(session_check_outside_query(s, 14552, "control the transaction or alter the session", err));
    if (statement->kind == STMT_ALTER_SESSION) return run_alter_session(s, statement, err);
    if (statement->kind == STMT_SAVEPOINT) return session_set_savepoint(s, statement->savepoint.text, err);
    if (statement->savepoint.text) return session_go_to_savepoint(s, &statement->savepoint, err);
    session_rollback(s);
    return CALVE_OK;
}

static calve_status run_any(session *s, void *context, calve_error *err) {
    const sql_statement *statement = ((call *)context)->prepared->statement;
    if (s->blocks_running && gathering_takes(statement)) return gathering_add(s, statement->alter_table, err);
    if (s->blocks_running && rebuilds_take(statement)) return rebuilds_add(s, statement->alter_index, err);
    TRY(gathering_settle(s, err));
    if (sql_is_ddl(statement->kind)) return kept_urls_define(s, run_definition, context, err);
    if (statement->kind == STMT_BLOCK) return session_atomically(s, run_block, context, err);
    if (statement->kind <= STMT_EXPLAIN) return session_atomically(s, run_bound, context, err);
    return run_control(s, statement, err);
}

/* Gives a statement its clock, its threads and a fresh look at the warehouse. */
static calve_status frame(session_task task, call *c, calve_error *err) {
    session *s = c->prepared->session;
    const budget outer = s->budget;
    uint32_t degree = c->prepared->statement->parallel;
    if (degree && degree < outer.threads) TRY(budget_divide(outer.total_bytes, degree, &s->budget, err));
    session_set_clock(s);
    session_release_if_idle(s);
    calve_status status = task(s, c, err);
    s->budget = outer;
    /* What a table refuses with Oracle's number is the statement's fault, not the command's. */
    return status == CALVE_EUSAGE && err->number ? (err->code = CALVE_ESQL) : status;
}

calve_status prepared_run(prepared *p, const row_sink *rows, uint64_t *count, calve_error *err) {
    call c = {.prepared = p, .rows = rows};
    TRY(frame(run_any, &c, err));
    if (count) *count = c.count;
    return CALVE_OK;
}

calve_status session_execute(session *s, const sql_statement *statement, const session_scope *scope,
                             const row_sink *rows, uint64_t *count, calve_error *err) {
    prepared p = {s, statement, scope ? *scope : (session_scope){0}, NULL};
    calve_status status = prepared_run(&p, rows, count, err);
    action_release(&p.action);
    return status;
}

calve_status prepared_new(session *s, const sql_statement *statement, const session_scope *scope, prepared **out,
                          calve_error *err) {
    TRY_ALLOC(*out = malloc(sizeof **out));
    **out = (prepared){s, statement, scope ? *scope : (session_scope){0}, NULL};
    return CALVE_OK;
}

void prepared_free(prepared *p) {
    if (p) action_release(&p->action);
    free(p);
}

static calve_status check_select(const prepared *p, calve_error *err) {
    if (p->statement->kind == STMT_SELECT) return CALVE_OK;
    return sql_error(p->statement->at, 1007, err, "only a SELECT has rows to fetch");
}

/* Without a cursor it only binds. */
static calve_status open_rows(session *s, void *context, calve_error *err) {
    (void)s;
    const call *c = context;
    TRY(bind_if_stale(c->prepared, !c->cursor, err));
    if (!c->cursor) return CALVE_OK;
    TRY(rely_if_for_update(c->prepared, err));
    run *r = &c->cursor->run;
    TRY(run_start(r, c->prepared->action, err));
    const run *outer = run_enter(r);
    calve_status status = query_open(r->action->query, &r->cx, &c->cursor->rows, err);
    run_leave(r, outer);
    return status;
}

static calve_status open_atomically(session *s, void *context, calve_error *err) {
    return session_atomically(s, open_rows, context, err);
}

calve_status prepared_bind(prepared *p, calve_error *err) {
    return p->statement->kind <= STMT_EXPLAIN ? frame(open_atomically, &(call){.prepared = p}, err) : CALVE_OK;
}

calve_status prepared_columns(prepared *p, const schema **out, calve_error *err) {
    TRY(check_select(p, err));
    TRY(prepared_bind(p, err));
    *out = query_columns(p->action->query);
    return CALVE_OK;
}

calve_status session_cursor_open(prepared *p, session_cursor **out, calve_error *err) {
    TRY(check_select(p, err));
    session_cursor *c = calloc(1, sizeof *c);
    TRY_ALLOC(c);
    if (frame(open_atomically, &(call){.prepared = p, .cursor = c}, err) != CALVE_OK)
        return session_cursor_close(c), err->code;
    *out = c;
    return CALVE_OK;
}

const schema *session_cursor_columns(const session_cursor *c) { return query_columns(c->run.action->query); }

calve_status session_cursor_next(session_cursor *c, batch *out, calve_error *err) {
    TRY(gathering_settle(c->run.action->session, err));
    const run *outer = run_enter(&c->run);
    calve_status status = query_next(c->rows, out, err);
    run_leave(&c->run, outer);
    session_release_if_idle(c->run.action->session);
    return status;
}

void session_cursor_close(session_cursor *c) {
    if (!c) return;
    query_close(c->rows);
    run_end(&c->run);
    free(c);
}
