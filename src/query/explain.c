/* The text of EXPLAIN PLAN. */
#include "bind/nearest.h"
#include "query/job.h"

static const char *reason_for_duck(const job *j) {
    const plan *p = j->base;
    for (const plan *below; (below = steps_below(j->run->query, p));) p = below;
    switch (p->kind) {
    case PLAN_JOIN: return "a join";
    case PLAN_GROUP: return "grouping";
    case PLAN_WINDOW: return "a window function";
    case PLAN_SET: return "a set operation";
    case PLAN_WITH: return "recursion";
    case PLAN_FILTER:
        for (size_t i = 0; i < p->conditions.count; i++)
            if (nearest_call_of(p->conditions.items[i])) return "nearest neighbours";
        return "a subquery";
    case PLAN_COMPUTE: return "a subquery";
    default: return j->order.count || p->order.count ? "sorting" : p->percent ? "a percentage" : "the whole query";
    }
}

static void print_bound(const datatype *t, const value *v, const char *relation_sign, buffer *out) {
    buffer_printf(out, " %s ", relation_sign);
    print_value(t, v, out);
}

static void print_condition(const scan_condition *c, const schema *columns, buffer *out) {
    const field *f = &columns->fields[c->column];
    buffer_text(out, f->name);
    if (c->kind == CONDITION_NULL) {
        buffer_text(out, " IS NULL");
    } else if (c->kind == CONDITION_BOXES && c->count == 1) {
        const geo_box *b = c->boxes;
        buffer_printf(out, " meets the box from (%g, %g) to (%g, %g)", b->min_x, b->min_y, b->max_x, b->max_y);
    } else if (c->kind == CONDITION_BOXES) {
        buffer_printf(out, " meets one of %zu boxes", c->count);
    } else if (c->kind == CONDITION_IN && c->count == 1) {
        print_bound(&f->type, c->values, "=", out);
    } else if (c->kind == CONDITION_IN) {
        buffer_printf(out, " IN (%zu values)", c->count);
    } else if (!c->lower.null) {
        print_bound(&f->type, &c->lower, c->lower_excluded ? ">" : ">=", out);
    } else if (!c->upper.null) {
        print_bound(&f->type, &c->upper, c->upper_excluded ? "<" : "<=", out);
    } else {
        buffer_text(out, " IS NOT NULL");
    }
}

static calve_status explain_scan(query_state *run, const reading *r) {
    buffer *out = run->explanation;
    int indent = 2 * (int)run->depth + 2;
    buffer_printf(out, "%*sScan %s\n%*s  Columns: ", indent, "", r->relation->name, indent, "");
    size_t shown = 0, visible = r->relation->columns.count - r->relation->hidden;
    for (size_t i = 0; i < r->columns.count; i++)
        if (r->request.columns[i] < visible) buffer_printf(out, "%s%s", shown++ ? ", " : "", r->columns.fields[i].name);
    buffer_text(out, shown ? "\n" : "none\n");
    for (size_t i = r->request.nconditions; i--;) {
        buffer_printf(out, "%*s  Prunes by: ", indent, "");
        print_condition(&r->request.conditions[i], &r->relation->columns, out);
        buffer_byte(out, '\n');
    }
    if (!r->relation->explain) return CALVE_OK;
    buffer_printf(out, "%*s  Reads: ", indent, "");
    TRY(r->relation->explain(r->relation, &r->request, out, run->err));
    buffer_byte(out, '\n');
    return CALVE_OK;
}

void job_explain_path(const job *j) {
    query_state *run = j->run;
    buffer *out = run->explanation;
    buffer_printf(out, "%*s%s: ", 2 * (int)run->depth, "", run->depth ? "Runs first" : "Path");
    if (j->direct) {
        buffer_text(out, "direct\n");
    } else {
        buffer_printf(out, "DuckDB, for %s\n", reason_for_duck(j));
    }
}

calve_status job_explain(job *j) {
    query_state *run = j->run;
    for (size_t i = 0; i < j->work.readings.count; i++) {
        reading *r = &j->work.readings.items[i];
        r->request.budget = j->budget;
        /* While explaining, opening one of our own relations describes the jobs that it would run. */
        TRY(r->leaf->relation ? explain_scan(run, r)
                              : r->relation->open(r->relation, &r->request, &r->stream, run->err));
    }
    return CALVE_OK;
}
