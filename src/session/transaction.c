/* transaction.c: the open transaction, and the marks that a session can go back to. */
#include "session/constraints/row_rules.h"
#include "session/partitions/partitions.h"
#include "session/state.h"
#include "table/references.h"
#include "table/shards/branch.h"
#include "table/srid.h"

enum { MOST_CONFLICTS = 32 };

void lease_release(lease *l) {
    if (!l || --l->users) return;
    transaction_end(l->tx);
    free(l);
}

calve_status session_transaction(session *s, transaction **out, calve_error *err) {
    if (!s->open) {
        lease *l = malloc(sizeof *l);
        TRY_ALLOC(l);
        l->users = 1;
        if (transaction_begin(s->options.warehouse, &l->tx, err) != CALVE_OK) return free(l), err->code;
        s->open = l;
    }
    *out = s->open->tx;
    return CALVE_OK;
}

static savepoint present_point(const session *s) {
    return s->open ? transaction_savepoint(s->open->tx) : (savepoint){0};
}

bool session_has_pending(const session *s) {
    savepoint now = present_point(s);
    return now.changes || now.objects || s->held.count;
}

static void end_transaction(session *s) {
    s->transactions_ended += s->open != NULL;
    s->srid_adopted = false;
    key_indexes_detach(s);
    lease_release(s->open);
    s->open = NULL;
}

void session_release_if_idle(session *s) {
    if (!s->queries_running && !session_has_pending(s)) end_transaction(s);
}

static calve_status push_mark(session *s, mark *m, calve_error *err) {
    m->earlier = s->latest, m->point = present_point(s);
    TRY_ALLOC(held_assign(&m->held, &s->held));
    s->latest = m;
    return CALVE_OK;
}

static void remove_mark(mark **link) {
    mark *m = *link;
    *link = m->earlier;
    held_free(&m->held);
}

static void forget_savepoint(mark **link) {
    mark *m = *link;
    remove_mark(link);
    free(m->name), free(m);
}

/* The savepoints set since `target` are forgotten, and the statements begun since then count as begun there. */
static bool move_marks_back(session *s, const mark *target) {
    static const mark start = {0};
    const mark *state = target ? target : &start;
    bool done = true;
    for (mark **link = &s->latest; *link != target;) {
        if ((*link)->name) {
            forget_savepoint(link);
            continue;
        }
        (*link)->point = state->point;
        done &= held_assign(&(*link)->held, &state->held);
        link = &(*link)->earlier;
    }
    return done;
}

void session_rollback(session *s) {
    move_marks_back(s, NULL);
    held_free(&s->held);
    end_transaction(s);
}

static calve_status go_back(session *s, const mark *m, calve_error *err) {
    calve_status status = move_marks_back(s, m) && held_assign(&s->held, &m->held) ? CALVE_OK : error_no_memory(err);
    key_indexes_trim(s);
    s->epoch += s->srid_adopted;
    if (status == CALVE_OK && s->open) status = transaction_rollback_to(s->open->tx, m->point, err);
    if (status == CALVE_OK) return CALVE_OK;
    session_rollback(s);
    return error_wrap(err, "the whole transaction was rolled back, since undoing a part of it failed");
}

calve_status session_check_outside_query(const session *s, int number, const char *what, calve_error *err) {
    if (!s->queries_running) return CALVE_OK;
    return error_numbered(err, CALVE_ESQL, number, "a function that is called from a SQL statement cannot %s", what);
}

static calve_status commit_pending(session *s, calve_error *err) {
    if (!session_has_pending(s)) return CALVE_OK;
    TRY(session_flush_all(s, err));
    TRY(progress_check(s->options.progress, err));
    return transaction_commit(s->open->tx, err);
}

calve_status session_commit(session *s, calve_error *err) {
    TRY(session_check_outside_query(s, 14552, "commit or run DDL", err));
    TRY(gathering_settle(s, err));
    calve_status status = commit_pending(s, err);
    session_rollback(s);
    if (status != CALVE_ECONFLICT) return status;
    error_wrap(err, "the transaction was rolled back and can be run again");
    err->number = 8177;
    return status;
}

static mark **find_savepoint(session *s, const char *name) {
    mark **link = &s->latest;
    while (*link && !text_equal((*link)->name, name)) link = &(*link)->earlier;
    return link;
}

calve_status session_set_savepoint(session *s, const char *name, calve_error *err) {
    mark **earlier = find_savepoint(s, name);
    if (*earlier) forget_savepoint(earlier);
    mark *m = calloc(1, sizeof *m);
    TRY_ALLOC(m);
    if ((m->name = strdup(name)) && push_mark(s, m, err) == CALVE_OK) return CALVE_OK;
    free(m->name), free(m);
    return error_no_memory(err);
}

calve_status session_go_to_savepoint(session *s, const sql_name *name, calve_error *err) {
    const mark *m = *find_savepoint(s, name->text);
    if (!m) return sql_error(name->at, 1086, err, "this transaction has no savepoint %s", name->text);
    calve_status status = go_back(s, m, err);
    session_release_if_idle(s);
    return status;
}

calve_status session_atomically(session *s, session_task task, void *context, calve_error *err) {
    TRY(progress_check(s->options.progress, err));
    TRY(gathering_settle(s, err));
    mark start = {0};
    TRY(push_mark(s, &start, err));
    calve_status status = task(s, context, err);
    /* Under a query nothing can have changed, and the files that are being named are the outer statement's. */
    calve_error second;
    if (status != CALVE_OK && !s->queries_running && go_back(s, &start, &second) != CALVE_OK)
        *err = second, status = second.code;
    mark **link = &s->latest;
    while (*link != &start) link = &(*link)->earlier;
    remove_mark(link);
    if (s->open && !s->queries_running) branches_keep(s->open->tx, s->latest ? &s->latest->point : NULL);
    session_release_if_idle(s);
    return status;
}

static calve_status keep_references(session *s, calve_error *err) {
    workspace space = session_workspace(s);
    return s->open ? references_settle(&space, s->open->tx, (savepoint){0}, false, err) : CALVE_OK;
}

calve_status session_define(session *s, session_task task, void *context, calve_error *err) {
    TRY(session_commit(s, err));
    calve_status status = CALVE_ECONFLICT;
    for (int attempt = 0; status == CALVE_ECONFLICT && attempt < MOST_CONFLICTS; attempt++) {
        status = session_atomically(s, task, context, err);
        if (status == CALVE_OK) status = keep_references(s, err);
        if (status == CALVE_OK) status = commit_pending(s, err);
        session_rollback(s);
        s->epoch++;
    }
    if (status == CALVE_ECONFLICT) err->number = 54;
    return status;
}

calve_status session_adopt_srid(session *s, table *t, size_t index, int32_t srid, calve_error *err) {
    if (srid <= 0 || !srid_is_open(&table_view(t)->schema.fields[index].type)) return CALVE_OK;
    TRY(session_flush_all(s, err));
    s->epoch++, s->srid_adopted = true;
    return table_adopt_srid(t, index, srid, err);
}
