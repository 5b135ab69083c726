#include "load/survey.h"

#include "base/threads.h"
#include "column/number.h"
#include "column/unicode.h"
#include "format/json/findings.h"
#include "load/clues.h"

#include <stdlib.h>

enum { FIRST_ROWS = 64, BATCH_ROWS = 4096, BATCH_BYTES = 1 * MIB, PIECE_BYTES = 1 * MIB };

typedef struct {
    column_clues clues;
    text_spelling spelling, bound; /* the best now, and the one that the file is being read with */
    spelling_clue open;            /* as clues_settle gives it */
    bool wanted;                   /* by the next reading */
    bool finished;                 /* reading on would add nothing */
    /* The first value of each open kind. */
    struct {
        uint64_t line;
        const char *text;
    } firsts[CLUE_KINDS];
    const char *name;
} column_notes;

typedef struct {
    pthread_mutex_t lock;
    const feed_file *file;
    const char *name; /* tells whether these are still the notes of the file at this index */
    bool semicolons;
    size_t count, positions;
    column_notes *columns;
    buffer late; /* see survey_late_columns */
    /* Notes go with the open file, so that memory does not grow with the list, unless they are kept in `arena`. */
    arena *memory;
    arena arena;
} file_notes;

struct survey {
    text_spelling given;
    mask_reader mask;
    json_findings *findings;
    atomic_bool changed;
    atomic_uint relied_on;
    bool currency_given;
    _Atomic uint32_t currency;

    pthread_mutex_t lock; /* over the next two; taken while a file's is held, never the other way round */
    bool all_read;
    unsigned all_show;
    bool partial;
    atomic_bool lacks_orders;

    size_t count;
    file_notes files[];
};

calve_status survey_new(size_t most_files, const char *date_format, decimal_mark mark, const char *currency,
                        survey **out, calve_error *err) {
    span sign = span_of(currency ? currency : "");
    if (spelling_currency_size(sign) != sign.size)
        return error_set(err, CALVE_EUSAGE, "--currency takes one sign, such as '$' or '€', or '' for none");
    survey *s = calloc(1, sizeof *s + most_files * sizeof *s->files);
    TRY_ALLOC(s);
    *s = (survey){.given = {.loose = true, .mark = mark}, .lock = PTHREAD_MUTEX_INITIALIZER, .count = most_files};
    s->currency_given = currency, s->currency = sign.size ? unicode_take(&sign) : 0;
    for (size_t i = 0; i < most_files; i++) s->files[i] = (file_notes){.lock = PTHREAD_MUTEX_INITIALIZER};
    if (date_format && spelling_set_format(&s->given, date_format, &s->mask, err) != CALVE_OK)
        return free(s), error_wrap(err, "--date-format");
    if (!(s->findings = findings_new(&s->given))) return free(s), error_no_memory(err);
    *out = s;
    return CALVE_OK;
}

static void forget(file_notes *f) {
    arena_free(&f->arena);
    f->name = NULL;
}

void survey_free(survey *s) {
    for (size_t i = 0; s && i < s->count; i++) forget(&s->files[i]), buffer_free(&s->files[i].late);
    if (s) findings_free(s->findings);
    free(s);
}

json_findings *survey_findings(const survey *s) { return s->findings; }

void survey_adopt_currency(survey *s, const char *sign) {
    span text = span_of(sign ? sign : "");
    if (s->currency_given || !spelling_currency_size(text)) return;
    s->currency_given = true, s->currency = unicode_take(&text);
}

void survey_print_currency(const survey *s, buffer *out) {
    if (s->currency) unicode_put(s->currency, out);
}

void survey_begin(survey *s) {
    s->changed = false;
    s->relied_on = 0;
}

bool survey_changed(const survey *s) { return s->changed || findings_changed(s->findings); }

static column_content content_of(const read_column *c) {
    if (c->style.guessed) return HOLDS_UNKNOWN;
    if (!type_has_date(c->type) && !type_is_exact(c->type) && !type_is_real(c->type)) return HOLDS_OTHER;
    return type_has_date(c->type) ? HOLDS_DATES : type_is_integer(c->type) ? HOLDS_INTEGERS : HOLDS_NUMBERS;
}

static void see(void *context, size_t index, span text) {
    file_notes *f = context;
    if (index < f->count && f->columns[index].clues.content != HOLDS_OTHER)
        clues_add(&f->columns[index].clues, spelling_clue_of(text), text);
}

/* Without `columns`, no type is known. */
static calve_status read_first_rows(file_notes *f, input *in, const read_column *columns, size_t count,
                                    calve_error *err) {
    f->semicolons = in->semicolons, f->count = count, f->positions = count == in->columns.count ? 0 : count;
    TRY_ALLOC(f->columns = ARENA_NEW(f->memory, column_notes, count));
    for (size_t i = 0; i < count; i++) f->columns[i].clues.content = columns ? content_of(&columns[i]) : HOLDS_UNKNOWN;
    return in->format->sample(in, FIRST_ROWS, see, f, err);
}

/* One more reading of a file, of the wanted columns as text. */
typedef struct {
    file_notes *notes;
    opened_input opened;
    cursor *cursor;
    read_request request;
    arena arena;
} reading;

static void reading_end(reading *r) {
    if (r->cursor) r->opened.input->format->cursor_free(r->cursor);
    input_close(&r->opened);
    arena_free(&r->arena);
}

static calve_status note_values(reading *r, const column *values, column_notes *c, calve_error *err) {
    for (size_t row = 0; row < values->rows; row++) {
        if (column_is_null(values, row)) continue;
        span text = column_bytes(values, row);
        spelling_clue clue = spelling_clue_of(text);
        clues_add(&c->clues, clue, text);
        if (c->firsts[clue].text || (clue != CLUE_OPEN_ORDER && clue != CLUE_OPEN_POINT && clue != CLUE_OPEN_COMMA))
            continue;
        row_origin origin;
        TRY(r->opened.input->format->locate(r->cursor, row, &origin, err));
        c->firsts[clue].line = origin.line;
        TRY_ALLOC(c->firsts[clue].text = arena_copy(r->notes->memory, text));
    }
    return CALVE_OK;
}

static calve_status read_piece(reading *r, bool *enough, calve_error *err) {
    for (SCOPED(arena_free) arena a = {0}; !*enough; arena_reset(&a)) {
        batch rows;
        fault_list left_to_the_load = {.arena = &a};
        TRY(r->opened.input->format->next(r->cursor, BATCH_ROWS, BATCH_BYTES, &rows, &left_to_the_load, err));
        if (!rows.rows) break;
        *enough = true;
        for (size_t i = 0; i < rows.count; i++) {
            column_notes *c = &r->notes->columns[r->request.columns[i].source];
            if (clues_are_enough(&c->clues, r->notes->semicolons)) continue;
            TRY(note_values(r, &rows.columns[i], c, err));
            *enough &= clues_are_enough(&c->clues, r->notes->semicolons);
        }
    }
    return CALVE_OK;
}

static calve_status list_wanted(reading *r, calve_error *err) {
    static const datatype text = {.kind = TYPE_STRING};
    file_notes *f = r->notes;
    read_column *columns = ARENA_NEW(&r->arena, read_column, f->count);
    TRY_ALLOC(columns);
    r->request = (read_request){.columns = columns, .positions = f->positions};
    for (column_notes *c = f->columns; c < f->columns + f->count; c++) {
        if (!c->wanted || c->finished || clues_are_enough(&c->clues, f->semicolons)) continue;
        c->finished = true;
        c->clues = (column_clues){.content = c->clues.content};
        columns[r->request.count++] = (read_column){.source = (size_t)(c - f->columns), .type = &text};
    }
    return CALVE_OK;
}

/* A reading that the load neither counts nor records. */
static feed_plan aside(const feed_plan *files) {
    feed_plan plan = *files;
    plan.digests = false;
    plan.options.rows_skipped = NULL;
    plan.options.threads = 1, plan.options.cursor_bytes = 2 * PIECE_BYTES;
    return plan;
}

static calve_status read_wanted(file_notes *f, const feed_plan *files, calve_error *err) {
    feed_plan plan = aside(files);
    SCOPED(reading_end) reading r = {.notes = f};
    TRY(list_wanted(&r, err));
    if (!r.request.count) return CALVE_OK;
    TRY(input_open(&plan, f->file, &r.opened, err));
    input *in = r.opened.input;
    if (!f->positions && in->columns.count != f->count) return feed_file_changed(f->file, err);
    TRY_ALLOC(r.cursor = in->format->cursor_new());
    for (bool enough = false; !enough;) {
        piece_info piece;
        TRY(progress_check(plan.progress, err));
        TRY(in->format->claim(r.cursor, in, &r.request, &piece, err));
        if (!piece.claimed) break;
        TRY(read_piece(&r, &enough, err));
    }
    return CALVE_OK;
}

static unsigned file_shows(const file_notes *f) {
    unsigned shows = 0;
    for (size_t i = 0; i < f->count; i++) shows |= clues_show(&f->columns[i].clues, f->semicolons);
    return shows;
}

/* Returns a bit for each kind of value that is left open. */
static unsigned settle_columns(const survey *s, file_notes *f, unsigned elsewhere) {
    unsigned others = file_shows(f) | elsewhere, open = 0;
    for (column_notes *c = f->columns; c < f->columns + f->count; c++) {
        c->spelling = s->given;
        c->open = clues_settle(&c->clues, f->semicolons, others, &c->spelling);
        c->wanted = c->open != CLUE_NONE;
        open |= (unsigned)c->wanted << c->open;
    }
    return open;
}

static calve_status add_orders_of(const feed_plan *files, const feed_file *other, unsigned *shows, calve_error *err) {
    feed_plan plan = aside(files);
    SCOPED(input_close) opened_input opened;
    TRY(input_open(&plan, other, &opened, err));
    if (!opened.input->format->sample) return CALVE_OK;
    SCOPED(forget) file_notes f = {.file = other};
    f.memory = &f.arena;
    TRY(read_first_rows(&f, opened.input, NULL, opened.input->columns.count, err));
    for (size_t i = 0; i < f.count; i++) f.columns[i].wanted = f.columns[i].clues.counts[CLUE_OPEN_ORDER] > 0;
    TRY(read_wanted(&f, files, err));
    *shows |= file_shows(&f) & (SHOWS_DAY_FIRST | SHOWS_MONTH_FIRST);
    return CALVE_OK;
}

static calve_status orders_of_all_files(survey *s, const feed_plan *files, unsigned *shows, calve_error *err) {
    LOCKED(&s->lock);
    s->lacks_orders = s->partial && !s->all_read;
    if (s->lacks_orders) return error_set(err, CALVE_ECONFLICT, "the other files must tell day from month");
    for (size_t i = 0; !s->all_read && i < files->count; i++)
        TRY(add_orders_of(files, &files->files[i], &s->all_show, err));
    s->all_read = true;
    *shows = s->all_show;
    return CALVE_OK;
}

static calve_status refuse_open(const file_notes *f, const column_notes *c, calve_error *err) {
    const uint64_t *counts = c->clues.counts;
    bool is_date = c->open == CLUE_OPEN_ORDER;
    /* A list stays text, and a stray date among clear ones of a declared type is only a bad row. */
    if (!c->firsts[c->open].text ||
        (is_date && c->clues.content == HOLDS_DATES && counts[CLUE_OPEN_ORDER] < counts[CLUE_DATE]))
        return CALVE_OK;
    return error_set(err, CALVE_EDATA, "%s line %llu, column %s: %s %s", f->file->source.name,
                     (unsigned long long)c->firsts[c->open].line, c->name,
                     error_quote(span_of(c->firsts[c->open].text)).text,
                     verdict_reason(is_date ? MISFIT_OPEN_ORDER : MISFIT_OPEN_MARK));
}

/* Looks further afield for as long as a value is open: down its column, down the others, and in the other files. */
static calve_status settle(survey *s, file_notes *f, const feed_plan *files, calve_error *err) {
    const unsigned harmless = 1U << CLUE_MAYBE_COMMA;
    if (!settle_columns(s, f, 0)) return CALVE_OK;
    TRY(read_wanted(f, files, err));
    if (!(settle_columns(s, f, 0) & ~harmless)) return CALVE_OK;
    for (size_t i = 0; i < f->count; i++) f->columns[i].wanted = true;
    TRY(read_wanted(f, files, err));
    if ((settle_columns(s, f, 0) & 1U << CLUE_OPEN_ORDER) && (files->count > 1 || s->partial)) {
        unsigned elsewhere;
        TRY(orders_of_all_files(s, files, &elsewhere, err));
        settle_columns(s, f, elsewhere);
    }
    for (size_t i = 0; i < f->count; i++) TRY(refuse_open(f, &f->columns[i], err));
    return CALVE_OK;
}

static calve_status begin_notes(survey *s, file_notes *f, const feed_plan *files, input *in, const read_column *columns,
                                const char *const *names, size_t count, calve_error *err) {
    TRY(read_first_rows(f, in, columns, count, err));
    for (size_t i = 0; i < count; i++) TRY_ALLOC(f->columns[i].name = arena_strdup(f->memory, names[i]));
    const size_t *late;
    size_t nlate = survey_late_columns(s, (size_t)(f - s->files), &late);
    for (size_t i = 0; i < nlate; i++)
        if (late[i] < count) f->columns[late[i]].wanted = true;
    if (nlate) TRY(read_wanted(f, files, err));
    TRY(settle(s, f, files, err));
    f->name = f->file->source.name;
    return CALVE_OK;
}

/* A guess at a type may have been given up for the table that a rival made, or may not have been made yet. */
static bool notes_serve(const file_notes *f, const read_column *columns, size_t count) {
    if (f->memory != &f->arena || f->name != f->file->source.name || f->count != count) return false;
    for (size_t i = 0; i < count; i++) {
        column_content noted = f->columns[i].clues.content, now = content_of(&columns[i]);
        if (now != noted && now != HOLDS_OTHER && (columns[i].type || noted == HOLDS_OTHER)) return false;
    }
    return true;
}

/* Gives the load's sign. */
static uint32_t offer_currency(survey *s, uint32_t sign) {
    if (sign && !s->currency_given) atomic_compare_exchange_strong(&s->currency, &(uint32_t){0}, sign);
    return s->currency;
}

calve_status survey_file(survey *s, const feed_plan *files, size_t index, input *in, read_column *columns,
                         const char *const *names, size_t count, arena *a, calve_error *err) {
    file_notes *f = &s->files[index];
    LOCKED(&f->lock);
    f->file = &files->files[index];
    if (!notes_serve(f, columns, count)) {
        forget(f);
        f->memory = a ? a : &f->arena;
        TRY(begin_notes(s, f, files, in, columns, names, count, err));
    }
    for (size_t i = 0; i < count; i++)
        if (clues_take_numbers(&f->columns[i].clues)) offer_currency(s, f->columns[i].clues.currency);
    for (size_t i = 0; i < count; i++) {
        f->columns[i].spelling.currency = s->currency;
        columns[i].style.spelling = f->columns[i].bound = f->columns[i].spelling;
        if (content_of(&columns[i]) != HOLDS_OTHER)
            s->relied_on |= clues_rely_on(&f->columns[i].clues, &f->columns[i].spelling);
    }
    return CALVE_OK;
}

static bool could_settle(const survey *s, const column_notes *c, span text) {
    if (c->finished) return false;
    spelling_clue clue = spelling_clue_of(text);
    if (clue > CLUE_DATE) return !s->given.format;
    if (c->bound.mark == MARK_PLAIN && (clue == CLUE_POINT || clue == CLUE_OPEN_POINT))
        return memchr(text.data, ',', text.size);
    return clue > CLUE_NUMBER && clue < CLUE_DATE && s->given.mark == MARK_PLAIN;
}

/* MARK_POINT adds to MARK_PLAIN only the values that have commas. */
static bool reads_differently(const column_notes *c, bool has_comma) {
    bool same = c->bound.mark == MARK_PLAIN && c->spelling.mark == MARK_POINT && !has_comma;
    return c->spelling.order != c->bound.order || (c->spelling.mark != c->bound.mark && !same);
}

static calve_status keep_notes(file_notes *f, calve_error *err) {
    if (f->memory == &f->arena) return CALVE_OK;
    column_notes *copy = ARENA_NEW(&f->arena, column_notes, f->count);
    TRY_ALLOC(copy);
    memcpy(copy, f->columns, f->count * sizeof *copy);
    for (column_notes *c = copy; c < copy + f->count; c++) {
        TRY_ALLOC(c->name = arena_strdup(&f->arena, c->name));
        for (size_t i = 0; i < CLUE_KINDS; i++)
            if (c->firsts[i].text) TRY_ALLOC(c->firsts[i].text = arena_strdup(&f->arena, c->firsts[i].text));
    }
    f->columns = copy, f->memory = &f->arena;
    return CALVE_OK;
}

static calve_status survey_column(survey *s, file_notes *f, const feed_plan *files, size_t source, calve_error *err) {
    TRY(keep_notes(f, err));
    for (size_t i = 0; i < f->count; i++) f->columns[i].wanted = i == source;
    TRY(read_wanted(f, files, err));
    TRY(settle(s, f, files, err));
    bool changed = false;
    for (size_t i = 0; i < f->count; i++) changed |= reads_differently(&f->columns[i], false);
    if (!changed) return CALVE_OK;
    s->changed = true;
    buffer_append(&f->late, &source, sizeof source);
    TRY_ALLOC(!f->late.failed);
    return CALVE_OK;
}

calve_status survey_take_value(survey *s, const feed_plan *files, size_t index, size_t source, span text,
                               calve_error *err) {
    file_notes *f = &s->files[index];
    LOCKED(&f->lock);
    const column_notes *c = &f->columns[source];
    uint32_t sign = c->bound.currency || !clues_take_numbers(&c->clues) ? 0 : spelling_currency_of(text);
    if (sign && offer_currency(s, sign) == sign) s->changed = true;
    if (!clues_are_enough(&c->clues, f->semicolons) && could_settle(s, c, text) &&
        survey_column(s, f, files, source, err) != CALVE_OK) {
        s->changed = true; /* so that no other thread takes an open value for a bad one */
        return err->code;
    }
    if (reads_differently(&f->columns[source], memchr(text.data, ',', text.size))) s->changed = true;
    return CALVE_OK;
}

survey_common survey_get_common(const survey *s) { return (survey_common){s->currency, s->all_read, s->all_show}; }

void survey_set_common(survey *s, survey_common common, bool partial) {
    s->currency = common.currency;
    s->all_read = common.has_orders, s->all_show = common.orders, s->partial = partial;
}

bool survey_lacks_orders(const survey *s) { return s->lacks_orders; }

calve_status survey_read_orders(survey *s, const feed_plan *files, calve_error *err) {
    return orders_of_all_files(s, files, &(unsigned){0}, err);
}

size_t survey_late_columns(const survey *s, size_t index, const size_t **sources) {
    *sources = (const size_t *)s->files[index].late.data;
    return s->files[index].late.size / sizeof **sources;
}

calve_status survey_add_late_column(survey *s, size_t index, size_t source, bool *added, calve_error *err) {
    const size_t *known;
    for (size_t i = survey_late_columns(s, index, &known); i-- > 0;)
        if (known[i] == source) return CALVE_OK;
    forget(&s->files[index]);
    buffer_append(&s->files[index].late, &source, sizeof source);
    TRY_ALLOC(*added = !s->files[index].late.failed);
    return CALVE_OK;
}

void survey_print_flags(const survey *s, buffer *out) {
    unsigned order = s->given.format ? 0 : s->relied_on & (SHOWS_DAY_FIRST | SHOWS_MONTH_FIRST);
    unsigned mark = s->given.mark != MARK_PLAIN ? 0 : s->relied_on & (SHOWS_POINT | SHOWS_COMMA);
    if (order == SHOWS_DAY_FIRST) buffer_text(out, " --date-format DD/MM/YYYY");
    if (order == SHOWS_MONTH_FIRST) buffer_text(out, " --date-format MM/DD/YYYY");
    if (mark == SHOWS_POINT) buffer_text(out, " --decimal-point");
    if (mark == SHOWS_COMMA && !(s->relied_on & USES_POINT)) buffer_text(out, " --decimal-comma");
    if (!s->currency || s->currency_given) return;
    buffer_text(out, " --currency '");
    survey_print_currency(s, out);
    buffer_byte(out, '\'');
}
