#include "query/prune.h"

#include "base/calendar.h"
#include "bind/spatial.h"
#include "column/number.h"

#include <math.h>

calve_status known_add(query_state *run, known fact, const known **facts) {
    known *copy = ARENA_NEW(&run->arena, known, 1);
    RUN_ALLOC(run, copy);
    *copy = fact;
    copy->above = *facts;
    *facts = copy;
    return CALVE_OK;
}

bool cast_is_widening(const bound *cast) {
    const datatype *from = &cast->args[0]->type, *to = &cast->type;
    if (cast->count != 1 || from->nanos || from->interval || to->interval) return false;
    if (type_is_exact(from) && type_is_exact(to))
        return !to->whole_zeros && to->scale >= from->scale && type_whole_digits(to) >= type_whole_digits(from) &&
               (to->kind != TYPE_INT || from->kind == TYPE_INT || type_whole_digits(from) < 10) &&
               (to->kind != TYPE_LONG || from->kind != TYPE_DECIMAL || type_whole_digits(from) < 19);
    if (to->kind == TYPE_TIMESTAMP && from->kind == TYPE_DATE) return true;
    if (to->kind != from->kind) return from->kind == TYPE_FLOAT && to->kind == TYPE_DOUBLE;
    if (to->kind == TYPE_TIMESTAMP || to->kind == TYPE_TIMESTAMPTZ)
        return !to->rounds || (from->rounds && from->scale <= to->scale);
    return to->kind == TYPE_STRING && !to->length && !to->padded && (from->empty_is_null || !to->empty_is_null);
}

typedef struct {
    query_state *run;
    const plan *scan;
    const known *nearest, *fact;
    bool optional;
    SQL_LIST(scan_condition) found;
    bool complete;
} prover;

/* The inner column for one that is renamed between the fact and the scan, or NULL. */
static const bound *renamed(const prover *p, const bound *e) {
    for (const known *k = p->nearest; k != p->fact; k = k->above)
        for (size_t i = 0; k->kind == KNOWN_RENAMED && i < k->outer.count; i++)
            if (k->outer.items[i]->index == e->index) return k->inner.items[i];
    return NULL;
}

/* The column of the scan that an operand is, perhaps widened; or NULL. */
static const bound *scanned(const prover *p, const bound *e) {
    while (e) {
        if (e->kind == BOUND_CAST && cast_is_widening(e)) {
            e = e->args[0];
            continue;
        }
        if (e->kind != BOUND_COLUMN) return NULL;
        const plan_column *c = &p->run->query->columns.items[e->index];
        if (c->scan) return c->scan == p->scan && !type_is_nested(&e->type) && !e->type.nanos ? e : NULL;
        if (c->borrowed) return NULL;
        e = c->definition ? c->definition : renamed(p, e);
    }
    return NULL;
}

static scan_condition condition_on(const prover *p, const bound *c, condition_kind kind) {
    return (scan_condition){
        .column = c->index - p->scan->columns.items[0]->index, .kind = kind, .lower.null = true, .upper.null = true};
}

typedef enum { FIT_EXACT, FIT_BELOW, FIT_NONE } fit;

/* The greatest value of a column's type that is not above a constant of a type that it was widened to. */
static fit narrow(const bound *constant, const datatype *to, value *out) {
    const datatype *from = &constant->type;
    *out = constant->constant;
    if (type_is_real(to))
        return isnan(out->real) || (to->kind == TYPE_FLOAT && (float)out->real != out->real) ? FIT_NONE : FIT_EXACT;
    if (!type_is_exact(to) && to->kind != TYPE_DATE) return to->geometry ? FIT_NONE : FIT_EXACT;
    int128 v = from->kind == TYPE_DECIMAL ? out->wide : out->integer;
    int128 unit = to->kind != TYPE_DATE     ? power_of_ten(from->scale - to->scale)
                  : from->kind == TYPE_DATE ? 1
                                            : US_PER_DAY;
    int128 whole = v / unit - (v % unit < 0), limit = to->kind == TYPE_DATE ? INT32_MAX : number_limit(to);
    if (whole > limit || whole < -limit) return FIT_NONE;
    *out = to->kind == TYPE_DECIMAL ? (value){.wide = whole} : (value){.integer = (int64_t)whole};
    return v % unit ? FIT_BELOW : FIT_EXACT;
}

/* Splits a comparison into a column, a constant and how the first stands to the second. */
static const bound *split(const prover *p, const bound *e, const bound **constant, sql_comparison *how) {
    static const sql_comparison mirrored[] = {COMPARE_EQ, COMPARE_NE, COMPARE_GT, COMPARE_GE, COMPARE_LT, COMPARE_LE};
    bool turned = e->args[0]->kind == BOUND_CONSTANT;
    *constant = e->args[!turned];
    *how = turned ? mirrored[e->comparison] : e->comparison;
    return (*constant)->kind == BOUND_CONSTANT ? scanned(p, e->args[turned]) : NULL;
}

typedef struct {
    const bound *column;
    SQL_LIST(value) values;
    bool failed;
} choices;

static calve_status add_choice(prover *p, const bound *c, const bound *constant, choices *out) {
    out->failed |= !c || (out->column && out->column->index != c->index);
    if (out->failed) return CALVE_OK;
    out->column = c;
    value v;
    fit how = constant->constant.null ? FIT_BELOW : narrow(constant, &c->type, &v);
    out->failed = how == FIT_NONE;
    if (how == FIT_EXACT) RUN_ADD(p->run, out->values, v);
    return CALVE_OK;
}

/* Equalities and IN lists on one column, joined by OR. */
static calve_status gather_choices(prover *p, const bound *e, choices *out) {
    if (e->kind == BOUND_COMPARE && e->comparison == COMPARE_EQ) {
        const bound *constant;
        sql_comparison how;
        const bound *c = split(p, e, &constant, &how);
        return add_choice(p, c, constant, out);
    }
    out->failed |= e->kind != BOUND_OR && e->kind != BOUND_IN;
    for (size_t i = e->kind == BOUND_IN; !out->failed && i < e->count; i++)
        TRY(e->kind == BOUND_OR ? gather_choices(p, e->args[i], out)
                                : add_choice(p, scanned(p, e->args[0]), e->args[i], out));
    return CALVE_OK;
}

static bool prove_range(const prover *p, const bound *e, scan_condition *out) {
    const bound *constant;
    sql_comparison how;
    const bound *c = split(p, e, &constant, &how);
    if (!c || how == COMPARE_NE) return false;
    *out = condition_on(p, c, constant->constant.null ? CONDITION_IN : CONDITION_RANGE);
    if (constant->constant.null) return true;
    bool upper = how == COMPARE_LT || how == COMPARE_LE;
    fit found = narrow(constant, &c->type, upper ? &out->upper : &out->lower);
    out->upper_excluded = how == COMPARE_LT && found == FIT_EXACT;
    out->lower_excluded = how == COMPARE_GT || (how == COMPARE_GE && found == FIT_BELOW);
    return found != FIT_NONE;
}

static bool prove_null_test(const prover *p, const bound *e, scan_condition *out) {
    bool negated = e->kind == BOUND_NOT;
    if (negated) e = e->args[0];
    const bound *c = e->kind == BOUND_IS_NULL && (negated || !p->optional) ? scanned(p, e->args[0]) : NULL;
    if (c) *out = condition_on(p, c, negated ? CONDITION_RANGE : CONDITION_NULL);
    return c;
}

/* Boxes only narrow the search: the rows in them may still fail the condition. */
static calve_status prove_near(prover *p, const bound *e, const geo_box *boxes, size_t count) {
    const bound *c = scanned(p, e);
    p->complete = false;
    if (!c) return CALVE_OK;
    scan_condition near = condition_on(p, c, CONDITION_BOXES);
    near.boxes = boxes, near.count = count;
    RUN_ADD(p->run, p->found, near);
    return CALVE_OK;
}

static calve_status prove_spatial(prover *p, const spatial_predicate *s) {
    bool turned = s->first->kind == BOUND_CONSTANT;
    const bound *constant = turned ? s->first : s->second;
    p->complete = false;
    if (constant->kind != BOUND_CONSTANT || !geo_test_needs_boxes_to_meet(&s->test)) return CALVE_OK;
    geo_box *boxes = ARENA_NEW(&p->run->arena, geo_box, GEO_MOST_BOXES);
    RUN_ALLOC(p->run, boxes);
    SCOPED(arena_free) arena scratch = {0};
    geometry g = {0};
    if (!constant->constant.null)
        TRY(geometry_prepare(constant->constant.bytes, constant->type.srid, &scratch, &g, p->run->err));
    size_t count = geometry_is_empty(&g) ? 0 : geometry_boxes(&g, s->test.distance, boxes);
    return prove_near(p, turned ? s->second : s->first, boxes, count);
}

static calve_status prove(prover *p, const bound *e) {
    spatial_predicate spatial;
    if (spatial_predicate_of(e, &spatial)) return prove_spatial(p, &spatial);
    if (e->kind == BOUND_AND) {
        for (size_t i = 0; i < e->count; i++) TRY(prove(p, e->args[i]));
        return CALVE_OK;
    }
    choices among = {0};
    TRY(gather_choices(p, e, &among));
    scan_condition c;
    if (!among.failed && among.column) {
        c = condition_on(p, among.column, CONDITION_IN);
        c.values = among.values.items, c.count = among.values.count;
    } else if (e->kind == BOUND_COMPARE ? e->comparison == COMPARE_EQ || !prove_range(p, e, &c)
                                        : !prove_null_test(p, e, &c)) {
        p->complete &= e->kind == BOUND_CONSTANT && !e->constant.null && e->constant.integer;
        return CALVE_OK;
    }
    RUN_ADD(p->run, p->found, c);
    return CALVE_OK;
}

calve_status prune_request(query_state *run, const plan *scan, const known *facts, relation_request *request) {
    prover p = {.run = run, .scan = scan, .nearest = facts, .complete = true};
    for (p.fact = facts; p.fact; p.fact = p.fact->above) {
        p.optional |= p.fact->kind == KNOWN_OPTIONAL;
        if (p.fact->kind == KNOWN_TRUE) TRY(prove(&p, p.fact->condition));
        if (p.fact->kind == KNOWN_NEAR) TRY(prove_near(&p, p.fact->condition, p.fact->boxes, p.fact->nboxes));
    }
    request->conditions = p.found.items;
    request->nconditions = p.found.count;
    request->complete = p.complete;
    return CALVE_OK;
}
