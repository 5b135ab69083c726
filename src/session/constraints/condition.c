#include "session/constraints/condition.h"

#include "bind/binder.h"
#include "bind/eval.h"
#include "session/shards/shards.h"
#include "sql/parse.h"

typedef struct {
    row_test test;
    const bound *broken; /* NOT the condition */
} bound_condition;

static calve_status resolve(const binder *b, const sql_expr *e, const bound **out, calve_error *err) {
    static const char *const changing[] = {"sysdate",        "systimestamp", "current_date",    "current_timestamp",
                                           "localtimestamp", "user",         "sessiontimezone", "sys_context"};
    const schema *columns = b->scope;
    if (e->query) return sql_error(e->at, 2251, err, "a check constraint cannot have a subquery");
    for (size_t i = 0; e->kind == EXPR_CALL && i < COUNT_OF(changing); i++)
        if (sql_path_is(e->path, changing[i]))
            return sql_error(e->at, 2436, err, "a check constraint cannot depend on the time or the session");
    int index = e->kind == EXPR_NAME && e->path.count == 1 ? schema_find(columns, e->path.items[0].text) : -1;
    if (index < 0) return CALVE_OK;
    const field *f = &columns->fields[index];
    TRY_ALLOC(*out = bound_column((size_t)index, &f->type, f->name, e->at, b->arena));
    return CALVE_OK;
}

static calve_status bind_on(const table *t, const sql_expr *e, arena *a, const bound **out, calve_error *err) {
    return bind_condition(&(binder){a, resolve, .scope = (void *)&table_view(t)->schema}, e, out, err);
}

static calve_status parse(const constraint *c, arena *a, sql_expr **out, calve_error *err) {
    sql_source *source = ARENA_NEW(a, sql_source, 1);
    TRY_ALLOC(source && (source->name = arena_printf(a, "the check constraint %s", c->name)));
    source->text = span_of(c->check);
    return sql_parse_expr(source, a, out, err);
}

static calve_status find_failing(const row_test *test, const batch *rows, fault_list *faults, uint32_t **out,
                                 size_t *count, calve_error *err) {
    static const sql_settings defaults = {0};
    eval_context cx = {&defaults, .arena = faults->arena, .faults = faults, .fault_column = FAULT_WHOLE_ROW};
    return eval_filter(&cx, ((const bound_condition *)test)->broken, rows, out, count, err);
}

static bool print_for_shards(const row_test *test, buffer *out) {
    return shards_print_condition(((const bound_condition *)test)->broken->args[0], out);
}

/* For a column compared with a constant. */
static bool as_range(const bound *e, scan_condition *out) {
    if (e->kind != BOUND_COMPARE || e->comparison == COMPARE_NE) return false;
    const bound *left = e->args[0], *right = e->args[1];
    if (left->kind != BOUND_COLUMN || right->kind != BOUND_CONSTANT || right->constant.null ||
        value_member_of(&left->type) == VALUE_REAL)
        return false;
    sql_comparison how = e->comparison;
    value open = {.null = true};
    *out = (scan_condition){left->index,
                            CONDITION_RANGE,
                            .lower = how == COMPARE_LT || how == COMPARE_LE ? open : right->constant,
                            .upper = how == COMPARE_GT || how == COMPARE_GE ? open : right->constant,
                            .lower_excluded = how == COMPARE_GT,
                            .upper_excluded = how == COMPARE_LT};
    return true;
}

calve_status condition_bind(const table *t, const constraint *c, arena *a, const row_test **out, calve_error *err) {
    sql_expr *syntax;
    const bound *e, **parts = NULL;
    size_t count = 0, ranges = 0;
    TRY(parse(c, a, &syntax, err));
    TRY(bind_on(t, syntax, a, &e, err));
    bound_condition *self = ARENA_NEW(a, bound_condition, 1);
    TRY_ALLOC(self && bound_conjuncts(e, a, &parts, &count));
    scan_condition *proof = ARENA_NEW(a, scan_condition, count);
    TRY_ALLOC(proof);
    while (ranges < count && as_range(parts[ranges], &proof[ranges])) ranges++;
    self->test = (row_test){find_failing, proof, ranges == count ? count : 0, print_for_shards};
    TRY_ALLOC(self->broken = bound_new(&(bound){BOUND_NOT, .type = e->type, .at = e->at, .args = &e, .count = 1}, a));
    *out = &self->test;
    return CALVE_OK;
}

static void mark_names(const sql_expr *e, const schema *columns, bool *used) {
    int index = e->kind == EXPR_NAME && e->path.count == 1 ? schema_find(columns, e->path.items[0].text) : -1;
    if (index >= 0) used[index] = true;
    for (size_t i = 0; i < sql_child_count(e); i++) mark_names(sql_child(e, i), columns, used);
}

calve_status condition_define(const table *t, const sql_expr *e, arena *a, constraint *c, calve_error *err) {
    const schema *columns = &table_view(t)->schema;
    const bound *typed;
    bool *used = ARENA_NEW(a, bool, columns->count);
    TRY_ALLOC(used && (c->check = arena_copy(a, sql_text(e->at))));
    TRY(bind_on(t, e, a, &typed, err));
    if (typed->traits & BOUND_VOLATILE)
        return sql_error(e->at, 2436, err, "a check constraint must give the same answer each time");
    mark_names(e, columns, used);
    for (size_t i = 0; i < columns->count; i++) {
        if (!used[i]) continue;
        if (c->count == CONSTRAINT_MOST_COLUMNS)
            return sql_error(e->at, 2257, err, "a constraint can use at most %d columns", CONSTRAINT_MOST_COLUMNS);
        c->ids[c->count++] = columns->fields[i].id;
    }
    return CALVE_OK;
}

/* The first mention of the column that starts at or after `from`. */
static void find_mention(const sql_expr *e, const schema *columns, size_t index, size_t from, sql_place *out) {
    if (e->kind == EXPR_NAME && e->path.count == 1 && schema_find(columns, e->path.items[0].text) == (int)index) {
        sql_place at = e->path.items[0].at;
        if (at.offset >= from && (!out->source || at.offset < out->offset)) *out = at;
    }
    for (size_t i = 0; i < sql_child_count(e); i++) find_mention(sql_child(e, i), columns, index, from, out);
}

calve_status condition_rename_column(constraint *c, const schema *columns, size_t index, const char *name, arena *a,
                                     calve_error *err) {
    SCOPED(buffer_free) buffer text = {0};
    sql_expr *e;
    TRY(parse(c, a, &e, err));
    size_t done = 0;
    for (;;) {
        sql_place at = {0};
        find_mention(e, columns, index, done, &at);
        if (!at.source) break;
        buffer_append(&text, c->check + done, at.offset - done);
        buffer_printf(&text, "\"%s\"", name);
        done = at.offset + at.size;
    }
    buffer_text(&text, c->check + done);
    TRY_ALLOC(!text.failed && (c->check = arena_copy(a, buffer_span(&text))));
    return CALVE_OK;
}
