/* The rows of a PLAN_PAIRS leaf. Opening it reads the held side. Each side gives its wanted columns, and then its
 * geometry. */
#include "query/job.h"
#include "query/spatial/match.h"
#include "query/spatial/pile.h"

typedef struct {
    relation base;
    query_state *run;
    const pairing *pairing;
} pairs_relation;

typedef struct {
    const pairing_side *plan;
    bounds outputs;
    schema columns;
    pile pile;
    batch rows; /* once they are held */
} side;

typedef struct {
    arena arena, scratch;
    batch streamed;
    uint64_t order;
    size_t next_row;
    buffer streamed_rows, held_rows; /* the pairs that have been found, as uint32_t */
    size_t given;
    match_worker match;
    char apart[64]; /* from the cache lines of the next */
} lane;

typedef struct {
    stream base;
    query_state *run;
    const pairing *pairing;
    relation_request request;
    side held, streamed;
    arena arena;
    matcher matcher;
    dictionary *dictionaries; /* by held column; with an id if it is given as codes */
    job job;                  /* of the streamed side */
    relation *copy;           /* of that side, if only DuckDB can make it */
    stream *source;
    lane *lanes;
} pairs;

static bool is_held(const pairs *s, size_t wanted) {
    return s->request.columns[wanted] >= s->pairing->streamed.columns.count;
}

static calve_status match_row(const pairs *s, lane *l, uint32_t row, calve_error *err) {
    const column *geometries = &l->streamed.columns[l->streamed.count - 1];
    l->match.rows.size = 0;
    if (!column_is_null(geometries, row)) {
        geometry g;
        TRY(geometry_of_row(geometries, row, &l->scratch, &g, err));
        TRY(matcher_find(&s->matcher, &l->match, &g, err));
        if (!g.is_point) arena_reset(&l->scratch);
    }
    if (!match_count(&l->match) && s->pairing->keeps_unmatched)
        buffer_append(&l->match.rows, &(uint32_t){(uint32_t)s->held.rows.rows}, sizeof(uint32_t));
    for (size_t i = 0; i < match_count(&l->match); i++) {
        buffer_append(&l->streamed_rows, &row, sizeof row);
        buffer_append(&l->held_rows, &match_rows(&l->match)[i], sizeof row);
    }
    return l->streamed_rows.failed || l->held_rows.failed || l->match.rows.failed ? error_no_memory(err) : CALVE_OK;
}

/* Finds none only at the end. */
static calve_status find_pairs(pairs *s, unsigned worker, const stream_batch *asked, calve_error *err) {
    lane *l = &s->lanes[worker];
    l->streamed_rows.size = l->held_rows.size = l->given = 0;
    while (!l->held_rows.size) {
        TRY(progress_check(s->run->cx.progress, err));
        if (l->next_row == l->streamed.rows) {
            arena_reset(&l->arena);
            stream_batch b = {.max_rows = asked->max_rows, .max_bytes = asked->max_bytes, .faults.arena = &l->arena};
            TRY(s->source->next(s->source, worker, &b, err));
            l->streamed = b.rows, l->order = b.order, l->next_row = 0;
            if (!b.rows.rows) break;
        }
        while (l->next_row < l->streamed.rows && l->held_rows.size / sizeof(uint32_t) < asked->max_rows)
            TRY(match_row(s, l, (uint32_t)l->next_row++, err));
    }
    return CALVE_OK;
}

static size_t bytes_at(const batch *b, size_t i, uint32_t row) {
    const column *c = &b->columns[i];
    return c->offsets && !type_is_nested(c->type) ? c->offsets[row + 1] - c->offsets[row] : 0;
}

/* A long value may be repeated in many pairs. */
static size_t pairs_that_fit(const pairs *s, const lane *l, const uint32_t *streamed, const uint32_t *held,
                             size_t count, size_t most_bytes) {
    size_t bytes = 0, fit = 0;
    for (; fit < count && (fit == 0 || bytes < most_bytes); fit++) {
        for (size_t i = 0; i + 1 < l->streamed.count; i++) bytes += bytes_at(&l->streamed, i, streamed[fit]);
        for (size_t i = 0; i + 1 < s->held.rows.count; i++) bytes += bytes_at(&s->held.rows, i, held[fit]);
    }
    return fit;
}

static bool take_held(const pairs *s, size_t index, uint32_t *rows, size_t count, arena *a, column *out) {
    const column *all = &s->held.rows.columns[index];
    if (!s->dictionaries[index].id) return column_take(all, rows, count, a, out);
    *out = (column){.type = all->type,
                    .rows = count,
                    .width = all->width,
                    .valid = arena_padded(a, count, 1),
                    .codes = rows,
                    .dictionary = &s->dictionaries[index]};
    for (size_t i = 0; out->valid && i < count; i++) out->valid[i] = !column_is_null(all, rows[i]);
    return out->valid;
}

static calve_status next_pairs(stream *base, unsigned worker, stream_batch *b, calve_error *err) {
    pairs *s = (pairs *)base;
    lane *l = &s->lanes[worker];
    arena *a = b->faults.arena;
    b->rows = (batch){0};
    if (l->given == l->held_rows.size / sizeof(uint32_t)) TRY(find_pairs(s, worker, b, err));
    size_t count = MIN(l->held_rows.size / sizeof(uint32_t) - l->given, b->max_rows);
    if (!count) return CALVE_OK;
    uint32_t *streamed = (uint32_t *)l->streamed_rows.data + l->given, *held = (uint32_t *)l->held_rows.data + l->given;
    count = pairs_that_fit(s, l, streamed, held, count, b->max_bytes);
    l->given += count;
    b->order = l->order;
    b->rows = (batch){count, s->request.count, ARENA_NEW(a, column, s->request.count)};
    TRY_ALLOC(b->rows.columns);
    for (size_t i = 0, from_held = 0; i < s->request.count; i++)
        TRY_ALLOC(is_held(s, i)
                      ? take_held(s, from_held++, held, count, a, &b->rows.columns[i])
                      : column_take(&l->streamed.columns[i - from_held], streamed, count, a, &b->rows.columns[i]));
    return CALVE_OK;
}

static calve_status plan_side(pairs *s, side *to, const pairing_side *from, bool held) {
    query_state *run = s->run;
    *to = (side){.plan = from};
    for (size_t i = 0, first = held ? s->pairing->streamed.columns.count : 0; i < s->request.count; i++)
        if (is_held(s, i) == held) RUN_ADD(run, to->outputs, from->columns.items[s->request.columns[i] - first]);
    RUN_ADD(run, to->outputs, from->geometry);
    RUN_ALLOC(run, to->columns.fields = ARENA_NEW(&run->arena, field, to->outputs.count));
    for (size_t i = 0; i < to->outputs.count; i++)
        to->columns.fields[to->columns.count++] = (field){.name = "", .type = to->outputs.items[i]->type};
    to->pile = PILE(to->columns, s->request.budget.buffer_bytes);
    return CALVE_OK;
}

/* Leaves out rows whose geometry meets none of the boxes, where the relation can. It borrows them. */
static calve_status start_job(pairs *s, const side *of, const geo_box *boxes, size_t count, job *j) {
    query_state *run = s->run;
    TRY(job_begin(j, run, of->plan->plan, (plan_order){0}));
    if (boxes && j->direct && !j->steps.serial) {
        known near = {.kind = KNOWN_NEAR, .boxes = boxes, .nboxes = count};
        near.condition = steps_expression(&j->steps, of->plan->geometry);
        TRY(known_add(run, near, &j->steps.facts));
    }
    TRY(job_finish(j, of->outputs, s->request.budget.threads == 1));
    for (size_t i = 0; i < j->work.readings.count; i++) j->work.readings.items[i].request.complete = false;
    return run->explanation ? job_explain(j) : job_open(j);
}

static calve_status hold_all(void *context, const batch *rows, uint64_t order, arena *scratch, calve_error *err) {
    (void)order;
    return pile_add(context, rows, NULL, rows->rows, scratch, err);
}

typedef struct {
    pile *held;
    geometry from;
    size_t count;
    double reach;
} neighbourhood;

static calve_status hold_nearest(void *context, const batch *rows, uint64_t order, arena *scratch, calve_error *err) {
    (void)order;
    const neighbourhood *n = context;
    SCOPED(match_worker_free) match_worker w = {0};
    TRY(match_nearest_rows(&w, &rows->columns[rows->count - 1], &n->from, n->count, n->reach, scratch, err));
    return pile_add(n->held, rows, match_rows(&w), match_count(&w), scratch, err);
}

/* Reads ever wider circles round a fixed geometry until one holds enough rows, and keeps each batch's nearest. */
static calve_status hold_neighbourhood(pairs *s) {
    const double first_reach = 256, growth = 8;
    query_state *run = s->run;
    const bound *from = s->pairing->streamed.geometry;
    if (from->constant.null) return CALVE_OK;
    neighbourhood n = {.held = &s->held.pile, .count = s->pairing->nearest.count};
    TRY(geometry_prepare(from->constant.bytes, from->type.srid, &s->arena, &n.from, run->err));
    double most = s->pairing->nearest.distance;
    bool prunes = job_direct_base(run->query, s->held.plan->plan, (plan_order){0});
    n.reach = prunes ? MIN(n.from.geodetic ? first_reach : 1, most) : most;
    for (;; n.reach = match_widen(n.reach, growth, most, n.from.geodetic)) {
        geo_box boxes[GEO_MOST_BOXES];
        SCOPED(job_close) job j = {0};
        TRY(start_job(s, &s->held, boxes, geometry_boxes(&n.from, n.reach, boxes), &j));
        if (run->explanation) return CALVE_OK;
        TRY(job_drain(&j, hold_nearest, &n));
        if (n.held->rows >= n.count || n.reach == most) return CALVE_OK;
        pile_clear(n.held);
    }
}

static calve_status hold_whole(pairs *s) {
    SCOPED(job_close) job j = {0};
    TRY(start_job(s, &s->held, NULL, 0, &j));
    return s->run->explanation ? CALVE_OK : job_drain(&j, hold_all, &s->held.pile);
}

static calve_status prepare_held(pairs *s, calve_error *err) {
    enum { MOST_CODED_ROWS = 4096 };
    const batch *rows = &s->held.rows;
    TRY(pile_finish(&s->held.pile, &s->held.rows, err));
    TRY_ALLOC(s->dictionaries = ARENA_NEW(&s->arena, dictionary, rows->count));
    for (size_t i = 0; rows->rows <= MOST_CODED_ROWS && i < rows->count; i++) {
        if (rows->columns[i].type->kind != TYPE_STRING) continue;
        s->dictionaries[i] = (dictionary){dictionary_next_id(), rows->columns[i]};
        s->dictionaries[i].entries.valid = NULL;
    }
    return matcher_build(s->pairing, &rows->columns[rows->count - 1], rows->rows, &s->arena, &s->matcher, err);
}

/* A few boxes that cover the held side, unless they cover too much of the globe to be worth a search. */
static const geo_box *boxes_to_read(const pairs *s, size_t *count) {
    const double most_square_degrees = 2000;
    enum { MOST_BOXES = 512 };
    if (s->run->explanation || s->pairing->keeps_unmatched || s->pairing->nearest.count) return NULL;
    const box_tree *tree = &s->matcher.tree;
    size_t level = 0;
    while (tree->levels[level].count > MOST_BOXES) level++;
    const geo_box *boxes = tree->levels[level].boxes;
    *count = tree->levels[level].count;
    double area = 0;
    for (size_t i = 0; i < *count; i++) area += (boxes[i].max_x - boxes[i].min_x) * (boxes[i].max_y - boxes[i].min_y);
    return area <= most_square_degrees || !srid_is_geodetic(s->pairing->held.geometry->type.srid) ? boxes : NULL;
}

/* DuckDB's threads cannot wait for another of its statements, so such a side is copied first. */
static calve_status open_streamed(pairs *s, calve_error *err) {
    size_t nboxes = 0;
    const geo_box *boxes = boxes_to_read(s, &nboxes);
    side *from = &s->streamed;
    TRY(start_job(s, from, boxes, nboxes, &s->job));
    s->source = &s->job.stream;
    if (s->job.direct || s->run->explanation) return CALVE_OK;
    TRY(job_drain(&s->job, hold_all, &from->pile));
    job_close(&s->job);
    TRY(pile_finish(&from->pile, &from->rows, err));
    relation *copy = relation_of_batch("", &from->columns, &from->rows, &s->arena);
    size_t *all = ARENA_NEW(&s->arena, size_t, from->columns.count);
    TRY_ALLOC(copy && all);
    for (size_t i = 0; i < from->columns.count; i++) all[i] = i;
    TRY(copy->open(copy, &(relation_request){.columns = all, .count = from->columns.count}, &s->source, err));
    s->copy = copy;
    return CALVE_OK;
}

static calve_status open_sides(pairs *s, calve_error *err) {
    const pairing *p = s->pairing;
    TRY(plan_side(s, &s->held, &p->held, true));
    TRY(plan_side(s, &s->streamed, &p->streamed, false));
    TRY(p->nearest.count && p->streamed.geometry->kind == BOUND_CONSTANT ? hold_neighbourhood(s) : hold_whole(s));
    if (!s->run->explanation) TRY(prepare_held(s, err));
    return open_streamed(s, err);
}

static void close_pairs(relation *base, stream *opened) {
    (void)base;
    pairs *s = (pairs *)opened;
    if (s->copy) s->copy->close(s->copy, s->source);
    job_close(&s->job);
    for (lane *l = s->lanes; l < s->lanes + s->request.budget.threads; l++) {
        arena_free(&l->arena), arena_free(&l->scratch);
        buffer_free(&l->streamed_rows), buffer_free(&l->held_rows);
        match_worker_free(&l->match);
    }
    pile_clear(&s->held.pile), pile_clear(&s->streamed.pile);
    arena_free(&s->arena);
}

static calve_status open_pairs(relation *base, const relation_request *request, stream **out, calve_error *err) {
    const pairs_relation *r = (pairs_relation *)base;
    query_state *run = r->run;
    pairs *s = ARENA_NEW(&run->arena, pairs, 1);
    lane *lanes = ARENA_NEW(&run->arena, lane, request->budget.threads);
    TRY_ALLOC(s && lanes);
    *s = (pairs){.base.next = next_pairs, .run = run, .pairing = r->pairing, .request = *request, .lanes = lanes};
    if (run->explanation)
        buffer_printf(run->explanation, "%*s%s: the first side is held in memory, and the second streams past it\n",
                      2 * (int)run->depth + 2, "", r->pairing->nearest.count ? "Nearest neighbours" : "Spatial join");
    run->depth += 2;
    calve_status status = open_sides(s, err);
    run->depth -= 2;
    if (status != CALVE_OK) return close_pairs(base, &s->base), status;
    *out = &s->base;
    return CALVE_OK;
}

calve_status pairing_relation(query_state *run, const plan *leaf, relation **out) {
    pairs_relation *r = ARENA_NEW(&run->arena, pairs_relation, 1);
    RUN_ALLOC(run, r);
    *r = (pairs_relation){.run = run, .pairing = leaf->pairing};
    r->base = (relation){.estimated_rows = leaf->pairing->rows, .open = open_pairs, .close = close_pairs};
    *out = &r->base;
    return CALVE_OK;
}
