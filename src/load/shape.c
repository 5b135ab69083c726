#include "load/shape.h"

#include "base/threads.h"
#include "column/cast.h"
#include "column/number.h"
#include "column/promote.h"
#include "column/spelling.h"
#include "column/terms.h"
#include "format/json/findings.h"

/* While a column is blank, further files are sampled: this many that have values, and any number that have none. */
enum { MOST_SAMPLED_FILES = 8, SAMPLE_ROWS = 2048, MOST_LEADING_WORDS = 8 };

/* Text widens a stored column only for a number that is too large for it, and not for one that is too fine. */
static calve_status resolve_stored(const shape_column *c, datatype guessed, arena *a, datatype *out, calve_error *err) {
    if (c->type.kind == TYPE_DECIMAL && guessed.kind == TYPE_LONG)
        guessed = (datatype){.kind = TYPE_DECIMAL, .precision = MAX(c->guess.whole_digits, 18 - c->type.scale)};
    *out = c->type;
    if (c->guess.seen && (c->type.rounds || type_is_real(&c->type) || c->guess.scale <= c->type.scale))
        TRY_ALLOC(type_promote(&c->type, &guessed, a, out));
    return CALVE_OK;
}

/* The type that holds all that the column's text and typed files have shown. */
static calve_status resolve(const shape_column *c, arena *a, datatype *out, calve_error *err) {
    datatype guessed = guess_result(&c->guess);
    if (c->stored) return resolve_stored(c, guessed, a, out, err);
    *out = c->typed_first ? c->type : guessed;
    if (!c->typed || !c->guess.seen || out->kind == TYPE_STRING) return CALVE_OK;
    if (c->type.kind == TYPE_STRING) return *out = c->type, CALVE_OK;
    calve_status status = cast_common_type(&guessed, &c->type, a, out, err);
    return status == CALVE_EDATA && c->typed_first ? CALVE_OK : status;
}

calve_status shape_settle(shape *s, calve_error *err) {
    for (size_t i = 0; i < s->columns.count; i++) {
        shape_column *c = &s->findings[i];
        datatype type;
        TRY(resolve(c, s->arena, &type, err));
        TRY_ALLOC(type_copy(&type, s->arena, &s->columns.fields[i].type));
        c->blank = !c->typed && !c->guess.seen;
        c->guessing = !c->typed_first && (c->blank || type.kind != TYPE_STRING);
    }
    s->widened = false;
    return CALVE_OK;
}

/* With the lock held. Keeps the column's wider guess, unless no usable type follows from it. */
static calve_status take_guess(shape *s, size_t index, type_guess wider, calve_error *err) {
    shape_column *c = &s->findings[index];
    SCOPED(arena_free) arena scratch = {0};
    type_guess before = c->guess;
    datatype type;
    c->guess = wider;
    calve_status status = resolve(c, &scratch, &type, err);
    bool usable = status == CALVE_OK && !(c->never_text && type.kind == TYPE_STRING);
    bool widens = usable && !type_equal(&type, &s->columns.fields[index].type);
    if (widens) s->widened = true;
    if (!widens && !(usable && c->blank)) c->guess = before;
    return status == CALVE_EDATA ? CALVE_OK : status;
}

calve_status shape_take_refused(shape *s, size_t index, const text_spelling *how, span text, calve_error *err) {
    LOCKED(&s->lock);
    type_guess wider = s->findings[index].guess;
    guess_add(&wider, how, text);
    TRY(take_guess(s, index, wider, err));
    shape_column *c = &s->findings[index];
    if (!c->stray && !c->stored && guess_result(&c->guess).kind == TYPE_STRING)
        TRY_ALLOC(c->stray = arena_strdup(s->arena, error_quote(text).text));
    return CALVE_OK;
}

calve_status shape_take_first_values(shape *s, size_t index, const text_spelling *how, const column *strings,
                                     calve_error *err) {
    type_guess found = {0};
    for (size_t row = 0; row < strings->rows; row++)
        if (!column_is_null(strings, row)) guess_add(&found, how, column_bytes(strings, row));
    if (!found.seen) return CALVE_OK;
    LOCKED(&s->lock);
    guess_merge(&found, &s->findings[index].guess);
    TRY(take_guess(s, index, found, err));
    s->findings[index].blank = false;
    return CALVE_OK;
}

calve_status shape_take_type(shape *s, size_t index, const datatype *t, calve_error *err) {
    if (t->untyped) return CALVE_OK;
    LOCKED(&s->lock);
    shape_column *c = &s->findings[index];
    SCOPED(arena_free) arena scratch = {0};
    datatype common, type;
    if (c->stored) TRY_ALLOC(type_promote(&c->type, t, &scratch, &common));
    if (!c->stored) TRY(cast_common_type(c->typed ? &c->type : t, t, &scratch, &common, err));
    if (c->typed && type_equal(&common, &c->type)) return CALVE_OK;
    TRY_ALLOC(type_copy(&common, s->arena, &c->type));
    if (!c->typed) c->typed_first = !c->guess.seen;
    c->typed = true;
    c->blank = false;
    TRY(resolve(c, &scratch, &type, err));
    if (!type_equal(&type, &s->columns.fields[index].type)) s->widened = true;
    return CALVE_OK;
}

calve_status shape_take_findings(shape *s, size_t index, const shape_column *theirs, calve_error *err) {
    if (theirs->typed && theirs->typed_first) TRY(shape_take_type(s, index, &theirs->type, err));
    shape_column *c = &s->findings[index];
    {
        LOCKED(&s->lock);
        type_guess wider = c->guess;
        guess_merge(&wider, &theirs->guess);
        TRY(take_guess(s, index, wider, err));
        if (theirs->stray && !c->stray) TRY_ALLOC(c->stray = arena_strdup(s->arena, theirs->stray));
    }
    return theirs->typed ? shape_take_type(s, index, &theirs->type, err) : CALVE_OK;
}

static calve_status adopt_names(shape *s, const input *in, calve_error *err) {
    size_t count = in->columns.count;
    s->columns = (schema){ARENA_NEW(s->arena, field, count), count};
    s->findings = ARENA_NEW(s->arena, shape_column, count);
    TRY_ALLOC(s->columns.fields && s->findings);
    for (size_t i = 0; i < count; i++) {
        const char *name = in->columns.fields[i].name;
        int twin = schema_find(&(schema){s->columns.fields, i}, name);
        if (twin >= 0)
            return error_set(
                err, CALVE_EDATA, "%s has the columns %s and %s, and a table's names must differ in more than case",
                in->name, error_quote(span_of(in->columns.fields[twin].name)).text, error_quote(span_of(name)).text);
        TRY_ALLOC(s->columns.fields[i].name = name_stored(span_of(name), true, s->arena));
    }
    return CALVE_OK;
}

/* How many of a column's values are numbers or dates, and how many are words. */
typedef struct {
    size_t values, words;
    quoted first_word;
} tally;

static bool has_few_words(const tally *t) { return 3 * t->words <= t->values; }

typedef struct {
    /* One of each for each of the input's columns. */
    type_guess *guesses;
    read_column *columns;
    tally *tallies;
    bool has_values;
} sample;

static void see(void *context, size_t index, span text) {
    sample *found = context;
    guess_add(&found->guesses[index], &found->columns[index].style.spelling, text);
    found->has_values = true;
    tally *t = &found->tallies[index];
    if (t->words > MOST_LEADING_WORDS && !has_few_words(t)) return;
    bool is_word = guess_result(&found->guesses[index]).kind == TYPE_STRING && spelling_clue_of(text) == CLUE_TEXT;
    if (is_word && !t->words) t->first_word = error_quote(text);
    t->words += is_word, t->values += !is_word && text.size;
}

static calve_status sample_text(const feed_plan *files, size_t index, input *in, survey *spellings, arena *a,
                                sample *found, calve_error *err) {
    size_t count = in->columns.count;
    const char **names = ARENA_NEW(a, const char *, count);
    TRY_ALLOC(names && (found->tallies = ARENA_NEW(a, tally, count)) &&
              (found->columns = ARENA_NEW(a, read_column, count)));
    for (size_t i = 0; i < count; i++) names[i] = in->columns.fields[i].name, found->columns[i].style.guessed = true;
    TRY(survey_file(spellings, files, index, in, found->columns, names, count, NULL, err));
    return in->format->sample(in, SAMPLE_ROWS, see, found, err);
}

/* The first file's columns are the shape's, in order. Matching refuses those of a later one that the shape lacks. */
static calve_status take_sample(shape *s, const input *in, bool first, const sample *found, calve_error *err) {
    for (size_t i = 0; found->has_values && i < in->columns.count; i++) {
        const field *theirs = &in->columns.fields[i];
        size_t place = first || !in->named ? i : (size_t)schema_find(&s->columns, theirs->name);
        if (place >= s->columns.count || !(first || s->findings[place].blank)) continue;
        s->findings[place].guess = found->guesses[i];
        const tally *t = found->tallies ? &found->tallies[i] : NULL;
        if (t && t->words && has_few_words(t))
            TRY_ALLOC(s->findings[place].stray = arena_strdup(s->arena, t->first_word.text));
        if (in->format->typed && shape_take_type(s, place, &theirs->type, err) != CALVE_OK)
            return error_wrap(err, "%s, column %s", in->name, theirs->name);
    }
    return shape_settle(s, err);
}

calve_status shape_describe_strays(const shape *s, const survey *spellings, arena *a, const char **out,
                                   calve_error *err) {
    SCOPED(buffer_free) buffer text = {0};
    for (size_t i = 0; i < s->columns.count; i++) {
        if (!s->findings[i].stray || s->columns.fields[i].type.kind != TYPE_STRING) continue;
        if (text.size) buffer_text(&text, ", ");
        terms_print_name(s->columns.fields[i].name, &text);
        buffer_printf(&text, " because of %s", s->findings[i].stray);
    }
    findings_print_strays(survey_findings(spellings), &text);
    *out = text.size ? arena_copy(a, buffer_span(&text)) : NULL;
    TRY_ALLOC(!text.failed && (*out || !text.size));
    return CALVE_OK;
}

static bool is_incomplete(const shape *s) {
    for (size_t i = 0; i < s->columns.count; i++)
        if (s->findings[i].blank) return true;
    return s->columns.count == 0;
}

calve_status shape_from_files(const feed_plan *files, survey *spellings, arena *a, shape *out, calve_error *err) {
    *out = (shape){.lock = PTHREAD_MUTEX_INITIALIZER, .arena = a};
    feed_plan plan = *files;
    for (size_t i = 0, sampled = 0; i < plan.count && sampled < MOST_SAMPLED_FILES && is_incomplete(out); i++) {
        SCOPED(input_close) opened_input opened;
        TRY(input_open(&plan, &plan.files[i], &opened, err));
        if (opened.input->columns.count == 0) continue;
        bool first = out->columns.count == 0;
        if (first) TRY(adopt_names(out, opened.input, err));
        SCOPED(arena_free) arena scratch = {0};
        sample found = {.guesses = ARENA_NEW(&scratch, type_guess, opened.input->columns.count),
                        .has_values = opened.input->format->typed};
        TRY_ALLOC(found.guesses);
        if (!opened.input->format->typed) TRY(sample_text(&plan, i, opened.input, spellings, &scratch, &found, err));
        TRY(take_sample(out, opened.input, first, &found, err));
        sampled += found.has_values;
        plan.options.expected = &out->columns;
    }
    return CALVE_OK;
}
