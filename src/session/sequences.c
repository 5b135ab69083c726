#include "session/sequences.h"

#include "bind/function.h"
#include "table/sequence.h"

static int64_t chosen(sql_sequence_option option, int64_t now, int64_t by_default) {
    return option.given == SQL_YES ? option.value : option.given == SQL_NO ? by_default : now;
}

calve_status sequence_define(transaction *tx, qualified_name name, const sql_sequence *options, calve_error *err) {
    sequence_state v;
    bool exists;
    sql_place at = options->name.at;
    TRY(sequence_settle(tx, name, err));
    TRY(sequence_read(tx, name, &v, &exists, err));
    v.increment = chosen(options->increment, exists ? v.increment : 1, 1);
    if (!v.increment) return sql_error(at, 4002, err, "INCREMENT BY cannot be 0");
    bool rises = v.increment > 0;
    int64_t least = rises ? 1 : -INT64_MAX, most = rises ? INT64_MAX : -1;
    v.least = chosen(options->least, exists ? v.least : least, least);
    v.most = chosen(options->most, exists ? v.most : most, most);
    if (v.least >= v.most) return sql_error(at, 4004, err, "MINVALUE must be less than MAXVALUE");
    if (options->cycles) v.cycles = options->cycles == SQL_YES;
    if (options->ordered) v.ordered = options->ordered == SQL_YES;
    if (!exists || options->restart || options->start.given) {
        v.position = options->start.given ? options->start.value : rises ? v.least : v.most;
        v.started = false;
    }
    if (v.position < v.least) return sql_error(at, 4006, err, "the sequence would be below its MINVALUE");
    if (v.position > v.most) return sql_error(at, 4008, err, "the sequence would be above its MAXVALUE");
    return sequence_write(tx, name, &v, err);
}

static calve_status refuse_missing(qualified_name name, sql_place at, calve_error *err) {
    return sql_error(at, 2289, err, "the sequence %s.%s does not exist", NAME_ARGS(name));
}

calve_status run_create_sequence(session *s, const sql_sequence *create, calve_error *err) {
    transaction *tx;
    named_object found;
    TRY(session_transaction(s, &tx, err));
    TRY(session_look_up(s, &create->name, NULL, &found, err));
    if (create->conditional && found.kind == NAME_SEQUENCE) return CALVE_OK;
    TRY(session_claim_name(s, found.name, NAME_FREE, create->name.at, err));
    return sequence_define(tx, found.name, create, err);
}

calve_status run_alter_sequence(session *s, const sql_sequence *alter, calve_error *err) {
    transaction *tx;
    named_object found;
    TRY(session_transaction(s, &tx, err));
    TRY(session_look_up(s, &alter->name, NULL, &found, err));
    if (alter->conditional && found.kind == NAME_FREE) return CALVE_OK;
    if (found.kind != NAME_SEQUENCE) return refuse_missing(found.name, alter->name.at, err);
    if (alter->start.given && !alter->restart)
        return sql_error(alter->name.at, 2283, err, "a new START WITH needs RESTART before it");
    return sequence_define(tx, found.name, alter, err);
}

static calve_status new_column(function_call *call, size_t rows, column *out) {
    calve_error *err = call->err;
    *out =
        (column){&call->node->type, rows, sizeof(int64_t), .values = arena_padded(call->arena, rows, sizeof(int64_t))};
    TRY_ALLOC(out->values);
    return CALVE_OK;
}

static calve_status next_values(function_call *call, const column *args, size_t rows, column *out) {
    (void)args;
    TRY(new_column(call, rows, out));
    return sequence_draw((sequence *)call->node->data, rows, out->values, call->err);
}

static calve_status latest_value(function_call *call, const column *args, size_t rows, column *out) {
    (void)args;
    int64_t latest;
    TRY(new_column(call, rows, out));
    TRY(sequence_latest((sequence *)call->node->data, &latest, call->err));
    for (size_t i = 0; i < rows; i++) ((int64_t *)out->values)[i] = latest;
    return CALVE_OK;
}

/* On the session's thread rows come in order, so that the values follow the input. */
static const sql_function nextval = {"nextval", .traits = FUNCTION_NEEDS_SESSION | FUNCTION_ADVANCES,
                                     .kernel = next_values};
static const sql_function currval = {"currval", .traits = FUNCTION_NEEDS_SESSION | FUNCTION_RECALLS,
                                     .kernel = latest_value};

const bound *sequence_recall(const bound *e, arena *a) {
    return bound_new(&(bound){BOUND_CALL, .type = e->type, .at = e->at, .function = &currval, .data = e->data}, a);
}

calve_status sequence_bind(transaction *tx, const char *schema_name, const sql_expr *e, arena *a, const bound **out,
                           calve_error *err) {
    *out = NULL;
    if (e->kind != EXPR_NAME || e->path.count < 2 || e->path.count > 3) return CALVE_OK;
    const sql_name *last = &e->path.items[e->path.count - 1];
    const sql_function *f = strcmp(last->text, nextval.name) == 0 ? &nextval : &currval;
    if (strcmp(last->text, f->name) != 0) return CALVE_OK;
    qualified_name name = {e->path.count == 3 ? last[-2].text : schema_name, last[-1].text};
    sequence *q = NULL;
    /* One of the warehouse's own serves the tables of every catalog. */
    if (schema_catalog(schema_name)) {
        TRY_ALLOC(name.schema = schema_within(name.schema, schema_catalog(schema_name), a));
        TRY(sequence_open(tx, name, &q, err));
        TRY_ALLOC(name.schema = schema_within(name.schema, NULL, a));
    }
    if (!q) TRY(sequence_open(tx, name, &q, err));
    if (!q) return refuse_missing(name, e->at, err);
    TRY_ALLOC(*out = bound_new(&(bound){BOUND_CALL, .type = type_integer, .at = e->at, .function = f, .data = q}, a));
    return CALVE_OK;
}
