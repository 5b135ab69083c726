#include "load/match.h"

#include "base/threads.h"
#include "column/ascii.h"
#include "column/cast.h"
#include "column/declare.h"
#include "column/moment.h"
#include "column/points.h"
#include "column/promote.h"
#include "column/terms.h"

#include <stdlib.h>

typedef struct {
    stream stream;
    match_plan plan;
    schema expected;
    schema likely; /* those of them that the first file's folders do not give */
    stream *feed;
    arena arena;
    pthread_mutex_t lock; /* over the arena and `detected` once reading has begun */
    const char *detected;
    _Atomic uint64_t rows_skipped;
    atomic_bool totals_found;
} matcher;

/* The expected column of this name, or else the only one whose name is like it, or -1. */
static int find_expected(const matcher *m, const char *name) {
    int found = schema_find(&m->expected, name);
    if (found >= 0) return found;
    for (size_t i = 0; i < m->expected.count; i++) {
        if (!ascii_names_alike(span_of(m->expected.fields[i].name), span_of(name))) continue;
        if (found >= 0) return -1;
        found = (int)i;
    }
    return found;
}

static calve_status refuse_extra(const matcher *m, const input *in, calve_error *err) {
    SCOPED(buffer_free) buffer extra = {0}, names = {0};
    size_t count = 0;
    for (const field *f = in->columns.fields; f < in->columns.fields + in->columns.count; f++)
        if (find_expected(m, f->name) < 0)
            buffer_printf(&extra, count++ ? ", %s" : "%s", error_quote(span_of(f->name)).text);
    terms_print_columns(&m->expected, &names);
    const char *them = count > 1 ? "them" : "it";
    return error_set(err, CALVE_EDATA,
                     "%s has %s %.*s that %s lacks; %s %s%s, or remove or rename %s in the file. Expected: %.*s",
                     in->name, count > 1 ? "the columns" : "a column", SPAN_ARGS(buffer_span(&extra)),
                     m->plan.declared ? "--columns"
                     : m->plan.shape  ? "the first file"
                                      : "the table",
                     m->plan.declared ? "add" : "give --evolve to add", them, m->plan.declared ? " there" : "", them,
                     SPAN_ARGS(buffer_span(&names)));
}

static bool is_needed(const matcher *m, size_t index) {
    const column_defaults *defaults = m->plan.files.defaults;
    return (m->plan.replaces || m->plan.files.columns->fields[index].required) &&
           (!defaults || defaults->uses[index] == DEFAULT_NONE);
}

static calve_status place_by_name(const matcher *m, const input *in, const folder_values *folder, size_t *places,
                                  arena *a, calve_error *err) {
    const schema *columns = m->plan.files.columns;
    bool *taken = ARENA_NEW(a, bool, columns->count);
    TRY_ALLOC(taken);
    for (size_t i = 0; i < in->columns.count; i++) {
        const char *name = in->columns.fields[i].name;
        bool in_order = i < m->expected.count && strcmp(m->expected.fields[i].name, name) == 0;
        int found = in_order ? (int)i : find_expected(m, name);
        if (found < 0) return refuse_extra(m, in, err);
        places[i] = m->plan.listed[found];
        if (taken[places[i]])
            return error_set(err, CALVE_EDATA, "%s has two columns that match %s; rename one of them", in->name,
                             m->expected.fields[found].name);
        taken[places[i]] = true;
    }
    for (size_t i = 0; i < m->expected.count; i++)
        if (!taken[m->plan.listed[i]] && (m->plan.declared || is_needed(m, m->plan.listed[i])) &&
            !folder_gives(folder, m->expected.fields[i].name))
            return error_set(err, CALVE_EDATA, "%s has no column %s, which %s", in->name, m->expected.fields[i].name,
                             m->plan.declared                 ? "--columns names"
                             : m->expected.fields[i].required ? "the table requires"
                                                              : "a merge would leave NULL in the rows that it "
                                                                "replaces; give --evolve or --columns to allow that");
    return CALVE_OK;
}

/* The columns that a file has in order: all the listed ones if it is that wide, or else those that its folders lack. */
static size_t place_by_position(const matcher *m, const input *in, const folder_values *folder, size_t *places) {
    size_t count = 0;
    for (size_t i = 0; i < m->expected.count; i++)
        if (in->columns.count == m->expected.count || !folder_gives(folder, m->expected.fields[i].name))
            places[count++] = m->plan.listed[i];
    return count;
}

/* --columns renames the columns of a text file whose header shares no name with it. */
static bool is_positional(const matcher *m, const input *in, size_t positions) {
    if (!in->named) return true;
    if (!m->plan.declared || in->format->typed || in->columns.count != positions) return false;
    for (size_t i = 0; i < in->columns.count; i++)
        if (find_expected(m, in->columns.fields[i].name) >= 0) return false;
    return true;
}

static calve_status check_type(const matcher *m, const input *in, size_t source, size_t place, calve_error *err) {
    const field *theirs = &in->columns.fields[source], *ours = &m->plan.files.columns->fields[place];
    if (m->plan.shape) {
        if (shape_take_type(m->plan.shape, place, &theirs->type, err) != CALVE_OK)
            return error_wrap(err, "%s, column %s", in->name, theirs->name);
        if (m->plan.shape->widened) return CALVE_OK;
    }
    if (in->format->textual || cast_possible(&theirs->type, &ours->type)) return CALVE_OK;
    SCOPED(arena_free) arena a = {0};
    datatype wider;
    TRY_ALLOC(type_promote(&ours->type, &theirs->type, &a, &wider));
    return error_set(err, CALVE_EDATA, "%s, column %s: %s cannot be converted to %s%s", in->name, theirs->name,
                     type_name(&theirs->type).text, type_name(&ours->type).text,
                     cast_possible(&theirs->type, &wider) ? "; give --evolve to add the new members" : "");
}

static read_learning learning_of(const shape *guesses, size_t place) {
    if (!guesses) return LEARN_NOTHING;
    const shape_column *c = &guesses->findings[place];
    return c->stored ? LEARN_MISFITS : c->never_text ? LEARN_ALL_BUT_TEXT : LEARN_ALL;
}

/* Text that has types learns its own, and spells its numbers in one way, so only its dates need the survey. */
static calve_status bind_textual(const matcher *m, size_t index, input *in, read_column *columns,
                                 const char *const *names, arena *a, feed_binding *out, calve_error *err) {
    static const datatype other = {.kind = TYPE_STRING};
    size_t count = out->request.count;
    read_column *dates = ARENA_NEW(a, read_column, count);
    TRY_ALLOC(dates);
    for (size_t i = 0; i < count; i++) {
        dates[i].learning = columns[i].learning = learning_of(m->plan.shape, out->places[i]);
        dates[i].type = type_has_date(columns[i].type) ? columns[i].type : &other;
        if (dates[i].type != &other) out->context = dates;
    }
    if (out->context) TRY(survey_file(m->plan.spellings, &m->plan.files, index, in, dates, names, count, a, err));
    for (size_t i = 0; i < count; i++) columns[i].style = dates[i].style;
    return CALVE_OK;
}

static calve_status bind_input(void *context, size_t index, input *in, arena *a, feed_binding *out, calve_error *err) {
    matcher *m = context;
    const shape *guesses = m->plan.shape;
    if (in->columns.count == 0 && (!in->format->typed || in->blank)) return CALVE_OK;
    const folder_values *folder = m->plan.files.files[index].folder;
    size_t *places = ARENA_NEW(a, size_t, MAX(m->expected.count, in->columns.count));
    TRY_ALLOC(places);
    size_t positions = place_by_position(m, in, folder, places);
    bool positional = is_positional(m, in, positions);
    size_t count = positional ? positions : in->columns.count;
    read_column *columns = ARENA_NEW(a, read_column, count);
    *out = (feed_binding){.request = {columns, count, positional ? count : 0}, .places = places};
    const char **names = ARENA_NEW(a, const char *, count);
    TRY_ALLOC(columns && names);
    if (!positional) TRY(place_by_name(m, in, folder, places, a, err));
    for (size_t i = 0; i < count; i++) {
        columns[i] = (read_column){.source = i, .type = &m->plan.files.columns->fields[out->places[i]].type};
        columns[i].style.guessed = guesses && guesses->findings[out->places[i]].guessing;
        names[i] = m->plan.files.columns->fields[out->places[i]].name;
        if (in->format->typed) TRY(check_type(m, in, i, out->places[i], err));
    }
    if (in->format->textual) TRY(bind_textual(m, index, in, columns, names, a, out, err));
    if (!in->format->typed) {
        TRY(survey_file(m->plan.spellings, &m->plan.files, index, in, columns, names, count, a, err));
        out->context = columns;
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

/* One column of a text file. */
typedef struct {
    size_t file, source, place;
    const text_spelling *spelling;
    bool learns; /* its type, by itself */
} text_place;

static calve_status learn_refused(const matcher *m, const text_place *at, span text, calve_error *err) {
    TRY(survey_take_value(m->plan.spellings, &m->plan.files, at->file, at->source, text, err));
    if (!m->plan.shape || at->learns || survey_changed(m->plan.spellings)) return CALVE_OK;
    return shape_take_refused(m->plan.shape, at->place, at->spelling, text, err);
}

static calve_status learn_first_values(const matcher *m, const text_place *at, const column *strings,
                                       calve_error *err) {
    for (size_t row = 0; row < strings->rows; row++)
        if (!column_is_null(strings, row))
            TRY(survey_take_value(m->plan.spellings, &m->plan.files, at->file, at->source, column_bytes(strings, row),
                                  err));
    if (survey_changed(m->plan.spellings)) return CALVE_OK;
    return shape_take_first_values(m->plan.shape, at->place, at->spelling, strings, err);
}

static bool is_blank(const matcher *m, size_t place) {
    const shape *s = m->plan.shape;
    return s && place < s->columns.count && s->findings[place].blank;
}

/* Offers the survey, and then the shape, the values that were refused and those of columns that had none so far. */
static calve_status learn(const matcher *m, unsigned worker, const stream_batch *b, calve_error *err) {
    const feed_binding *binding = feed_latest_binding(m->feed, worker);
    const read_column *text_columns = binding->context;
    if (!text_columns) return CALVE_OK;
    text_place *places = ARENA_NEW(b->faults.arena, text_place, b->rows.count);
    TRY_ALLOC(places);
    for (size_t i = 0; i < binding->request.count; i++) {
        size_t place = binding->places[i];
        places[place] = (text_place){feed_file_of_order(b->order), i, place, &text_columns[i].style.spelling,
                                     text_columns[i].learning != LEARN_NOTHING};
        if (is_blank(m, place) && !places[place].learns)
            TRY(learn_first_values(m, &places[place], &b->rows.columns[place], err));
    }
    for (const fault *f = b->faults.items; f < b->faults.items + b->faults.count; f++)
        if (f->column != FAULT_WHOLE_ROW && f->value.data) TRY(learn_refused(m, &places[f->column], f->value, err));
    return CALVE_OK;
}

static calve_status match_next(stream *s, unsigned worker, stream_batch *b, calve_error *err) {
    const matcher *m = (const matcher *)s;
    for (;;) {
        TRY(m->feed->next(m->feed, worker, b, err));
        if (b->rows.rows == 0) return CALVE_OK;
        if (m->plan.shape || b->faults.count) TRY(learn(m, worker, b, err));
        if (!survey_changed(m->plan.spellings) && !(m->plan.shape && m->plan.shape->widened)) break;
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
    TRY_ALLOC(m->likely.fields = ARENA_NEW(&m->arena, field, m->expected.count));
    for (size_t i = 0; i < m->expected.count; i++)
        if (!m->plan.files.count || !folder_gives(m->plan.files.files->folder, m->expected.fields[i].name))
            m->likely.fields[m->likely.count++] = m->expected.fields[i];
    m->plan.files.bind = bind_input;
    m->plan.files.context = m;
    m->plan.files.options.expected = m->likely.count ? &m->likely : &m->expected;
    m->plan.files.options.rows_skipped = &m->rows_skipped;
    m->plan.files.options.totals_found = &m->totals_found;
    survey_begin(m->plan.spellings);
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

calve_status match_detected(const stream *s, arena *a, const char **out, calve_error *err) {
    const matcher *m = (const matcher *)s;
    SCOPED(buffer_free) buffer flags = {0};
    if (m->detected) buffer_text(&flags, m->detected);
    if (m->totals_found) buffer_text(&flags, " --skip-totals");
    survey_print_flags(m->plan.spellings, &flags);
    TRY_ALLOC(!flags.failed);
    *out = NULL;
    if (flags.size) TRY_ALLOC(*out = arena_copy(a, ascii_trim(buffer_span(&flags))));
    return CALVE_OK;
}

uint64_t match_rows_skipped(const stream *s) { return ((const matcher *)s)->rows_skipped; }
