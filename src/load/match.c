#include "load/match.h"

#include "base/threads.h"
#include "column/cast.h"
#include "column/declare.h"
#include "column/points.h"
#include "column/terms.h"

#include <stdlib.h>

typedef struct {
    stream stream;
    match_plan plan;
    schema expected;
    stream *feed;
    arena arena;
    pthread_mutex_t lock; /* over the arena and `detected` once reading has begun */
    const char *detected;
} matcher;

static calve_status refuse_extra(const matcher *m, const input *in, const char *name, calve_error *err) {
    SCOPED(buffer_free) buffer names = {0};
    terms_print_columns(&m->expected, &names);
    return error_set(
        err, CALVE_EDATA,
        "%s has a column %s that %s lacks; add it there, or remove or rename it in the file. Expected: %.*s", in->name,
        error_quote(span_of(name)).text,
        m->plan.declared ? "--columns"
        : m->plan.shape  ? "the first file"
                         : "the table",
        SPAN_ARGS(buffer_span(&names)));
}

static bool is_needed(const matcher *m, size_t index) {
    const column_defaults *defaults = m->plan.files.defaults;
    return m->plan.files.columns->fields[index].required && (!defaults || defaults->uses[index] == DEFAULT_NONE);
}

static calve_status place_by_name(const matcher *m, const input *in, size_t *places, arena *a, calve_error *err) {
    const schema *columns = m->plan.files.columns;
    bool *taken = ARENA_NEW(a, bool, columns->count);
    TRY_ALLOC(taken);
    for (size_t i = 0; i < in->columns.count; i++) {
        const char *name = in->columns.fields[i].name;
        bool in_order = i < m->expected.count && strcmp(m->expected.fields[i].name, name) == 0;
        int found = in_order ? (int)i : schema_find(&m->expected, name);
        if (found < 0) return refuse_extra(m, in, name, err);
        places[i] = m->plan.listed[found];
        if (taken[places[i]])
            return error_set(err, CALVE_EDATA, "%s has two columns that match %s; rename one of them", in->name,
                             m->expected.fields[found].name);
        taken[places[i]] = true;
    }
    for (size_t i = 0; i < m->expected.count; i++)
        if (!taken[m->plan.listed[i]] && (m->plan.declared || is_needed(m, m->plan.listed[i])))
            return error_set(err, CALVE_EDATA, "%s has no column %s, which %s", in->name, m->expected.fields[i].name,
                             m->plan.declared ? "--columns names" : "the table requires");
    return CALVE_OK;
}

/* --columns renames the columns of a text file whose header shares no name with it. */
static bool is_positional(const matcher *m, const input *in) {
    if (!in->named) return true;
    if (!m->plan.declared || in->format->typed || in->columns.count != m->expected.count) return false;
    for (size_t i = 0; i < in->columns.count; i++)
        if (schema_find(&m->expected, in->columns.fields[i].name) >= 0) return false;
    return true;
}

static calve_status check_type(const matcher *m, const input *in, size_t source, size_t place, calve_error *err) {
    const field *theirs = &in->columns.fields[source], *ours = &m->plan.files.columns->fields[place];
    if (m->plan.shape) {
        if (shape_take_type(m->plan.shape, place, &theirs->type, err) != CALVE_OK)
            return error_wrap(err, "%s, column %s", in->name, theirs->name);
        if (m->plan.shape->widened) return CALVE_OK;
    }
    if (cast_possible(&theirs->type, &ours->type)) return CALVE_OK;
    return error_set(err, CALVE_EDATA, "%s, column %s: %s cannot be converted to %s", in->name, theirs->name,
                     type_name(&theirs->type).text, type_name(&ours->type).text);
}

static calve_status bind_input(void *context, size_t index, input *in, arena *a, feed_binding *out, calve_error *err) {
    (void)index;
    matcher *m = context;
    const shape *guesses = m->plan.shape;
    if (in->columns.count == 0 && !in->format->typed) return CALVE_OK;
    bool positional = is_positional(m, in);
    size_t count = positional ? m->expected.count : in->columns.count;
    read_column *columns = ARENA_NEW(a, read_column, count);
    *out = (feed_binding){.request = {columns, count, positional ? count : 0}, .places = ARENA_NEW(a, size_t, count)};
    TRY_ALLOC(columns && out->places);
    if (positional) {
        memcpy(out->places, m->plan.listed, count * sizeof *out->places);
    } else {
        TRY(place_by_name(m, in, out->places, a, err));
    }
    for (size_t i = 0; i < count; i++) {
        columns[i] = (read_column){.source = i, .type = &m->plan.files.columns->fields[out->places[i]].type};
        if (guesses) columns[i].style = guesses->styles[out->places[i]];
        if (in->format->typed) TRY(check_type(m, in, i, out->places[i], err));
    }
    out->skip = guesses && guesses->widened && in->format->typed;
    LOCKED(&m->lock);
    if (in->detected && !m->detected) TRY_ALLOC(m->detected = arena_strdup(&m->arena, in->detected));
    return CALVE_OK;
}

/* A coordinate is the nearest double, even where no double is exact. */
static bool as_doubles(const stream_batch *b, size_t index, fault_list *faults, column *out) {
    static const datatype doubles = {.kind = TYPE_DOUBLE, .rounds = true};
    uint64_t rounded = faults->rounded;
    bool done = cast_column(&b->rows.columns[index], &doubles, NULL, (int32_t)index, faults, faults->arena, out);
    faults->rounded = rounded;
    return done;
}

static void refuse_coordinate(stream_batch *b, size_t row, size_t index, const char *reason) {
    SCOPED(buffer_free) buffer text = {0};
    print_cell(&b->rows.columns[index], row, &text);
    fault_add(&b->faults, (fault){(uint32_t)row, (int32_t)index, buffer_span(&text), reason, 0});
}

static bool make_points(const point_rule *rule, const datatype *type, stream_batch *b) {
    size_t rows = b->rows.rows;
    column lon, lat, *out = &b->rows.columns[rule->geometry];
    bool strays;
    if (!as_doubles(b, rule->longitude, &b->faults, &lon) || !as_doubles(b, rule->latitude, &b->faults, &lat) ||
        !points_from_columns(type, &lon, &lat, b->faults.arena, out, &strays))
        return false;
    const double *xy = out->values;
    for (size_t i = 0; strays && i < rows; i++) {
        if (!point_is_longitude(xy[2 * i])) refuse_coordinate(b, i, rule->longitude, "is not a longitude");
        if (!point_is_latitude(xy[2 * i + 1]))
            refuse_coordinate(b, i, rule->latitude, "is not a latitude (--point takes the longitude first)");
    }
    return true;
}

static calve_status match_next(stream *s, unsigned worker, stream_batch *b, calve_error *err) {
    const matcher *m = (const matcher *)s;
    for (;;) {
        TRY(m->feed->next(m->feed, worker, b, err));
        if (b->rows.rows == 0) return CALVE_OK;
        if (m->plan.shape) TRY(shape_take_batch(m->plan.shape, b, err));
        if (!m->plan.shape || !m->plan.shape->widened) break;
        arena_reset(b->faults.arena);
        b->faults = (fault_list){.arena = b->faults.arena};
    }
    for (const point_rule *rule = m->plan.points; rule < m->plan.points + m->plan.npoints; rule++)
        TRY_ALLOC(make_points(rule, &m->plan.files.columns->fields[rule->geometry].type, b));
    return CALVE_OK;
}

static calve_status match_locate(stream *s, unsigned worker, size_t row, stream_origin *out, calve_error *err) {
    stream *feed = ((matcher *)s)->feed;
    return feed->locate(feed, worker, row, out, err);
}

static calve_status open_feed(matcher *m, calve_error *err) {
    m->expected = (schema){ARENA_NEW(&m->arena, field, m->plan.nlisted), m->plan.nlisted};
    TRY_ALLOC(m->expected.fields);
    for (size_t i = 0; i < m->expected.count; i++)
        m->expected.fields[i] = m->plan.files.columns->fields[m->plan.listed[i]];
    m->plan.files.bind = bind_input;
    m->plan.files.context = m;
    m->plan.files.options.expected = &m->expected;
    return feed_new(&m->plan.files, &m->feed, err);
}

calve_status match_new(const match_plan *plan, stream **out, calve_error *err) {
    matcher *m = malloc(sizeof *m);
    TRY_ALLOC(m);
    *m = (matcher){.stream = {match_next, match_locate}, .plan = *plan, .lock = PTHREAD_MUTEX_INITIALIZER};
    if (open_feed(m, err) != CALVE_OK) return match_free(&m->stream), err->code;
    *out = &m->stream;
    return CALVE_OK;
}

void match_free(stream *s) {
    matcher *m = (matcher *)s;
    if (!m) return;
    feed_free(m->feed);
    arena_free(&m->arena);
    free(m);
}

const char *match_detected(const stream *s) { return ((const matcher *)s)->detected; }
