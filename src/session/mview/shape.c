#include "session/mview/shape.h"

#include "base/text_list.h"
#include "bind/binder.h"
#include "bind/function.h"
#include "column/number.h"
#include "table/scheme.h"

#include <strings.h>

static bool is_one_of(const char *name, const char *const *names) {
    while (*names && !text_equal(name, *names)) names++;
    return *names != NULL;
}

static const bound *volatile_in_plan(const plan *p);

static const bound *volatile_in(const bound *e) {
    static const char *const of_the_moment[] = {"sysdate",        "systimestamp", "current_timestamp", "current_date",
                                                "localtimestamp", "user",         "sys_context",       NULL};
    if (!e) return NULL;
    if (e->kind == BOUND_CALL && (e->function->traits & (FUNCTION_VOLATILE | FUNCTION_NEEDS_SESSION) ||
                                  is_one_of(e->function->name, of_the_moment)))
        return e;
    const bound *found = e->kind == BOUND_OPAQUE ? volatile_in_plan(((const plan_subquery *)e->data)->rows.plan) : NULL;
    for (size_t i = 0; !found && i < e->count; i++) found = volatile_in(e->args[i]);
    return found;
}

static const bound *volatile_among(bounds list) {
    const bound *found = NULL;
    for (size_t i = 0; !found && i < list.count; i++) found = volatile_in(list.items[i]);
    return found;
}

/* Leaves out the definitions of columns, which the query lists. */
static const bound *volatile_in_plan(const plan *p) {
    if (!p) return NULL;
    const bound *found = volatile_among(p->conditions);
    if (!found) found = volatile_among((bounds){(const bound *[]){p->offset, p->fetch}, 2});
    for (size_t i = 0; !found && i < p->calls.count; i++) {
        const plan_call *call = &p->calls.items[i];
        found = volatile_among(call->args);
        if (!found) found = volatile_among((bounds){(const bound *[]){call->start.offset, call->end.offset}, 2});
    }
    for (size_t i = 0; !found && i < p->operands.count; i++) found = volatile_in_plan(p->operands.items[i].plan);
    if (!found && p->kind == PLAN_WITH) found = volatile_in_plan(p->with->body.plan);
    if (!found && p->kind == PLAN_WITH) found = volatile_in_plan(p->with->step.plan);
    if (!found) found = volatile_in_plan(p->input);
    return found ? found : volatile_in_plan(p->right);
}

const bound *shape_find_volatile(const bound_query *q) {
    const bound *found = volatile_in_plan(q->rows.plan);
    if (!found) found = volatile_among(q->rows.columns);
    for (size_t i = 0; !found && i < q->columns.count; i++) found = volatile_in(q->columns.items[i].definition);
    return found;
}

/* A GROUP step passes on only its keys, so a function of the table's column above it is a function of those. */
static const char *obstacle_in(const plan *step, bool from_right) {
    switch (step->kind) {
    case PLAN_FILTER:
    case PLAN_COMPUTE: return NULL;
    case PLAN_GROUP: return step->sets.count ? "ROLLUP, CUBE or GROUPING SETS make totals across partitions" : NULL;
    case PLAN_WINDOW: return "a window function may look across partitions";
    case PLAN_JOIN:
        if (step->join != JOIN_FULL && step->join != (from_right ? JOIN_LEFT : JOIN_RIGHT)) return NULL;
        return "that table is the optional side of an outer join";
    default: return "rows are numbered or limited across partitions";
    }
}

/* Marks the columns that are computed on the way from the scan up. Others may come from an outer join's optional side,
 * and be NULL whatever their definitions say. */
static const plan *find_scan(const plan *p, const relation *scanned, bool *on_the_way, const char **obstacle) {
    if (!p || p->kind == PLAN_SCAN) return p && p->relation == scanned ? p : NULL;
    const plan *left = find_scan(p->input, scanned, on_the_way, obstacle);
    const plan *scan = left ? left : find_scan(p->right, scanned, on_the_way, obstacle);
    if (scan && !*obstacle) *obstacle = obstacle_in(p, !left);
    for (size_t i = 0; scan && p->kind == PLAN_COMPUTE && i < p->columns.count; i++)
        on_the_way[p->columns.items[i]->index] = true;
    return scan;
}

typedef struct {
    const bound_query *query;
    const plan *scan;
    const bool *on_the_way;
    arena *arena;
    size_t column, nodes; /* SIZE_MAX until it meets one of the table's */
    bool failed;
} inlining;

static calve_status inline_column(void *context, const bound *e, const bound **out, calve_error *err) {
    enum { MOST_NODES = 1000 };
    inlining *in = context;
    in->failed |= e->kind == BOUND_OPAQUE || ++in->nodes > MOST_NODES;
    if (in->failed) return *out = e, CALVE_OK;
    if (e->kind != BOUND_COLUMN) return CALVE_OK;
    const plan_column *c = &in->query->columns.items[e->index];
    if (c->definition && in->on_the_way[e->index])
        return bound_rewrite(c->definition, inline_column, in, in->arena, out, err);
    size_t index = e->index - in->scan->columns.items[0]->index;
    in->failed = c->scan != in->scan || (in->column != SIZE_MAX && in->column != index);
    in->column = index;
    TRY_ALLOC(*out = bound_column(0, &e->type, e->name, e->at, in->arena));
    return CALVE_OK;
}

/* YYYY, perhaps with MM, DD and HH24 in that order, and punctuation. */
static bool mask_keeps_order(span mask) {
    static const char *const units[] = {"YYYY", "MM", "DD", "HH24"};
    size_t at = 0;
    for (size_t i = 0; i < COUNT_OF(units) && at < mask.size; i++) {
        size_t size = strlen(units[i]);
        if (mask.size - at < size || strncasecmp(mask.data + at, units[i], size) != 0) return false;
        at += size;
        while (at < mask.size && memchr("-/. ", mask.data[at], 4)) at++;
    }
    return at == mask.size;
}

static bool step_keeps_order(const bound *e, view_key *key) {
    const datatype *from = &e->args[0]->type;
    for (size_t i = 1; i < e->count; i++)
        if (e->args[i]->kind != BOUND_CONSTANT || e->args[i]->constant.null) return false;
    bool dated = type_family_of(from) == FAMILY_DATETIME;
    if (e->kind == BOUND_CAST)
        return (type_is_exact(from) && type_is_exact(&e->type)) ||
               (dated && type_family_of(&e->type) == FAMILY_DATETIME);
    if (e->kind != BOUND_CALL) return false;
    const char *name = e->function->name;
    if (text_equal(name, "to_char") && dated && e->count == 2)
        return key->prints_year = true, mask_keeps_order(e->args[1]->constant.bytes);
    if (text_equal(name, "substr")) return e->count == 3 && e->args[1]->constant.integer == 1;
    if (text_equal(name, "extract")) return text_equal(e->name, "extract_year");
    return is_one_of(name, (const char *const[]){"trunc", "floor", "ceil", NULL});
}

static bool keeps_order(const bound *e, view_key *key) {
    for (; e->kind != BOUND_COLUMN; e = e->args[0])
        if (!e->count || !step_keeps_order(e, key)) return false;
    return true;
}

static bool can_slice(const datatype *t) { return !type_is_nested(t) && !type_is_real(t) && !t->geometry && !t->nanos; }

/* A computed number is stored as a bare NUMBER. */
static bool only_widens(const datatype *from, const datatype *to) {
    return type_is_exact(from) && to->kind == TYPE_DECIMAL && !to->whole_zeros && !type_equal(from, to) &&
           to->scale >= from->scale;
}

static bool is_stored_unaltered(const datatype *from, const datatype *to) {
    return from->kind == to->kind && from->scale == to->scale && from->whole_zeros == to->whole_zeros &&
           (type_is_exact(to) || !to->rounds || from->rounds) && (!to->empty_is_null || from->empty_is_null) &&
           (!to->padded || (from->padded && from->length == to->length));
}

static bool is_partition_column(const table_metadata *m, const scheme *s, view_key *key) {
    bool ordered = false, hashed = false;
    for (size_t i = 0; s->level.method == SCHEME_RANGE && i < s->level.count; i++)
        ordered |= s->level.columns[i] == key->table_column;
    for (const partition_field *f = m->spec->fields; f < m->spec->fields + m->spec->count; f++) {
        if (f->source_id != m->schema.fields[key->table_column].id || f->transform.kind >= TRANSFORM_VOID) continue;
        if (f->transform.kind != TRANSFORM_BUCKET)
            ordered = true;
        else
            hashed = true, key->buckets = f->transform.parameter;
    }
    if (ordered) key->buckets = 0;
    return ordered || (hashed && key->function->kind == BOUND_COLUMN);
}

static int buckets_last(const void *left, const void *right) {
    const view_key *a = left, *b = right;
    int order = (a->buckets != 0) - (b->buckets != 0);
    return order ? order : (a->view_column > b->view_column) - (a->view_column < b->view_column);
}

calve_status shape_find_keys(const bound_query *q, const relation *scanned, const table_metadata *m,
                             const schema *stored, arena *a, view_keys *out, calve_error *err) {
    *out = (view_keys){0};
    bool *on_the_way = ARENA_NEW(a, bool, q->columns.count);
    TRY_ALLOC(on_the_way);
    const plan *scan = find_scan(q->rows.plan, scanned, on_the_way, &out->obstacle);
    if (!scan) out->obstacle = "that table is read inside WITH, a set operation or a subquery";
    if (out->obstacle) return CALVE_OK;
    scheme partitions;
    TRY(scheme_read(m, a, &partitions, err));
    for (size_t i = 0; i < stored->count; i++) {
        inlining in = {q, scan, on_the_way, a, .column = SIZE_MAX};
        view_key key = {.view_column = i};
        TRY(bound_rewrite(q->rows.columns.items[i], inline_column, &in, a, &key.function, err));
        key.table_column = in.column;
        if (in.failed || in.column >= m->schema.count) continue;
        const datatype *type = &stored->fields[i].type;
        if (only_widens(&key.function->type, type)) TRY(bind_assign(key.function, type, a, &key.function, err));
        if (!is_partition_column(m, &partitions, &key)) continue;
        if (!can_slice(&m->schema.fields[in.column].type) || !can_slice(&key.function->type) ||
            !is_stored_unaltered(&key.function->type, type))
            continue;
        key.keeps_order = keeps_order(key.function, &key);
        TRY_ALLOC(ARENA_PUSH(a, out->items, out->count));
        out->items[out->count - 1] = key;
    }
    if (out->count)
        qsort(out->items, out->count, sizeof *out->items, buckets_last);
    else
        out->obstacle = "no column of the view is a partition key of that table, or a function of one alone";
    return CALVE_OK;
}
