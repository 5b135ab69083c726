#include "format/arrow/source.h"

#include "base/threads.h"
#include "format/arrow/import.h"
#include "format/arrow/tape.h"
#include "format/typed.h"

#include <errno.h>
#include <stdlib.h>

enum { PIECE_ROWS = 1 << 16, MOST_KEPT_PIECES = 1 << 24 /* that a feed keeps in order */ };
#define SMALL_STREAM_BYTES (8 * MIB)

/* An array of the stream, and the struct around it if it is a bare column. */
typedef struct {
    struct ArrowArray array, *column, wrapper;
    const void *no_validity;
    atomic_size_t users;
} pulled;

struct arrow_source {
    struct ArrowArrayStream *stream;
    arena arena;
    arrow_layout layout;
    bool bare, keeps_all;
    const char *spill_folder;

    pthread_mutex_t lock; /* over the rest, and over the stream */
    pulled *current;
    int64_t claimed; /* of its rows */
    uint64_t rows_claimed;
    bool begun, ended;
    calve_error failure; /* of the stream, which is not called again after one */
    tape *tape;
    _Atomic uint64_t rows_taped;
    atomic_bool taping;
};

typedef struct {
    input base;
    arrow_source *source;
    /* Under the source's lock: */
    uint64_t pieces;
    bool replays;
    const tape_entry *entries;
    size_t nentries, next_entry;
} arrow_input;

struct cursor {
    arrow_source *source;
    const read_request *request;
    pulled *held;              /* the piece is rows of this, */
    const tape_entry *entries; /* or else some of these */
    int64_t at, end;
    uint64_t piece;
    uint64_t next_row, latest_row; /* in the stream */
    size_t fitting_rows;           /* a guess at how many fit a batch, or 0 */
};

static void let_go(pulled **held) {
    pulled *p = *held;
    *held = NULL;
    if (!p || --p->users) return;
    if (p->array.release) p->array.release(&p->array);
    free(p);
}

/* A traceback says most in its last lines. */
static calve_status stream_error(struct ArrowArrayStream *stream, int number, calve_error *err) {
    enum { MOST_SHOWN = 800 };
    const char *text = stream->get_last_error(stream);
    span why = span_of(text && *text ? text : strerror(number));
    while (why.size && why.data[why.size - 1] == '\n') why.size--;
    if (why.size > MOST_SHOWN) why = (span){why.data + why.size - MOST_SHOWN, MOST_SHOWN};
    calve_status code = number == ECANCELED ? CALVE_ECANCELED
                        : number == ENOMEM  ? CALVE_ENOMEM
                        : number == EINVAL  ? CALVE_EDATA
                                            : CALVE_EIO;
    return error_set(err, code, ARROW_SOURCE_NAME " failed: %.*s", SPAN_ARGS(why));
}

static calve_status read_schema(arrow_source *s, calve_error *err) {
    struct ArrowSchema described = {0};
    if (!s->stream->release) return error_set(err, CALVE_EUSAGE, ARROW_SOURCE_NAME " has been released");
    int number = s->stream->get_schema(s->stream, &described);
    if (number) return stream_error(s->stream, number, err);
    calve_status status = arrow_layout_read(&described, &s->arena, &s->layout, &s->bare, err);
    described.release(&described);
    return status == CALVE_OK ? CALVE_OK : error_wrap(err, ARROW_SOURCE_NAME);
}

calve_status arrow_source_new(struct ArrowArrayStream *stream, const char *spill_folder, arrow_source **out,
                              calve_error *err) {
    arrow_source *s = malloc(sizeof *s);
    TRY_ALLOC(s);
    *s = (arrow_source){
        .stream = stream, .spill_folder = spill_folder, .lock = PTHREAD_MUTEX_INITIALIZER, .taping = true};
    if (read_schema(s, err) != CALVE_OK) return arrow_source_free(s), err->code;
    *out = s;
    return CALVE_OK;
}

void arrow_source_free(arrow_source *s) {
    if (!s) return;
    let_go(&s->current);
    tape_free(s->tape);
    arena_free(&s->arena);
    free(s);
}

void arrow_source_keep(arrow_source *s) { s->keeps_all = true; }

static bool is_spent(const arrow_source *s) { return s->begun && !(s->ended && s->rows_taped == s->rows_claimed); }

bool arrow_source_is_spent(arrow_source *s) {
    LOCKED(&s->lock);
    return is_spent(s);
}

static const struct ArrowArray *rows_of(const pulled *p) { return p->column ? &p->wrapper : &p->array; }

static calve_status pull(arrow_source *s, calve_error *err) {
    let_go(&s->current);
    SCOPED(let_go) pulled *p = calloc(1, sizeof *p);
    TRY_ALLOC(p);
    p->users = 1;
    int number = s->stream->get_next(s->stream, &p->array);
    if (number) return p->array.release = NULL, stream_error(s->stream, number, err);
    if ((s->ended = !p->array.release)) return CALVE_OK;
    if (s->bare) p->column = &p->array;
    p->wrapper = (struct ArrowArray){
        .length = p->array.length, .n_buffers = 1, .buffers = &p->no_validity, .n_children = 1, .children = &p->column};
    if (arrow_check(&s->layout, rows_of(p), err) != CALVE_OK) return error_wrap(err, ARROW_SOURCE_NAME);
    if (!s->tape) TRY(tape_new(s->spill_folder, &s->tape, err));
    s->current = p, s->claimed = 0;
    p = NULL;
    return CALVE_OK;
}

static calve_status claim_slice(arrow_source *s, cursor *c, calve_error *err) {
    s->begun = true;
    while (!s->ended && !s->failure.code && (!s->current || s->claimed == s->current->array.length))
        if (pull(s, err) != CALVE_OK) s->failure = *err;
    if (s->failure.code) return (*err = s->failure).code;
    if (s->ended) return CALVE_OK;
    c->held = s->current, c->held->users++;
    c->at = s->claimed, c->end = s->claimed = MIN(s->claimed + PIECE_ROWS, c->held->array.length);
    c->next_row = s->rows_claimed;
    s->rows_claimed += (uint64_t)(c->end - c->at);
    if (s->claimed == c->held->array.length) let_go(&s->current);
    return CALVE_OK;
}

static calve_status claim(cursor *c, input *base, const read_request *request, piece_info *out, calve_error *err) {
    arrow_input *in = (arrow_input *)base;
    arrow_source *s = in->source;
    let_go(&c->held);
    c->source = s, c->request = request, c->entries = NULL;
    LOCKED(&s->lock);
    if (in->replays && is_spent(s))
        return error_set(err, CALVE_ECONFLICT, "the load must start again, and " ARROW_SOURCE_NAME " has been read");
    if (!in->replays) TRY(claim_slice(s, c, err));
    if (in->replays && !in->entries && s->tape) in->entries = tape_rewind(s->tape, &in->nentries);
    if (in->next_entry < in->nentries) { /* cut as it was the first time */
        c->entries = in->entries, c->at = (int64_t)in->next_entry;
        while (in->next_entry < in->nentries && in->entries[in->next_entry].piece == in->pieces) in->next_entry++;
        c->end = (int64_t)in->next_entry;
    }
    *out = (piece_info){.claimed = c->held || c->entries, .number = c->piece = in->pieces};
    if (out->claimed && s->keeps_all && in->pieces == MOST_KEPT_PIECES)
        return error_set(err, CALVE_EUSAGE,
                         "with keys, " ARROW_SOURCE_NAME " may have at most %d batches; make them larger",
                         MOST_KEPT_PIECES);
    in->pieces += out->claimed;
    return CALVE_OK;
}

/* Halves the rows until they fit, and remembers. */
static calve_status read_slice(cursor *c, size_t max_rows, size_t max_bytes, batch *out, fault_list *faults,
                               calve_error *err) {
    const fault_list before = *faults;
    const arena_mark start = arena_here(faults->arena);
    if (!c->fitting_rows || c->fitting_rows > max_rows) c->fitting_rows = max_rows;
    for (;;) {
        size_t rows = MIN(c->fitting_rows, (size_t)(c->end - c->at));
        size_t allowed = rows == 1 ? MOST_ROW_BYTES : MIN(max_bytes, MOST_ROW_BYTES), left = allowed;
        if (arrow_import(&c->source->layout, rows_of(c->held), c->at, rows, &left, out, faults, err) != CALVE_OK)
            return error_wrap(err, ARROW_SOURCE_NAME);
        if (out->rows) return c->fitting_rows <<= allowed - left < max_bytes / 4, CALVE_OK;
        if (rows == 1)
            return error_set(err, CALVE_EDATA, ARROW_SOURCE_NAME " row %llu is larger than the limit of 1 GiB",
                             (unsigned long long)c->next_row + 1);
        c->fitting_rows = rows / 2;
        arena_rewind(faults->arena, start);
        *faults = before;
    }
}

static calve_status record(const cursor *c, const batch *rows, const fault_list *faults, calve_error *err) {
    arrow_source *s = c->source;
    if (!s->taping) return CALVE_OK;
    TRY(tape_add(s->tape, c->piece, c->latest_row, rows, faults, err));
    s->rows_taped += rows->rows;
    if (!s->keeps_all && tape_bytes(s->tape) > SMALL_STREAM_BYTES) s->taping = false;
    return CALVE_OK;
}

static calve_status choose_columns(const read_request *request, batch *rows, fault_list *faults, calve_error *err) {
    column *chosen = ARENA_NEW(faults->arena, column, request->count);
    int32_t *places = ARENA_NEW(faults->arena, int32_t, rows->count); /* from 1 */
    TRY_ALLOC(chosen && places);
    for (size_t i = 0; i < request->count; i++) {
        chosen[i] = rows->columns[request->columns[i].source];
        places[request->columns[i].source] = (int32_t)i + 1;
    }
    *rows = (batch){rows->rows, request->count, chosen};
    size_t kept = 0;
    for (size_t i = 0; i < faults->count; i++) {
        fault f = faults->items[i];
        if ((f.column = places[f.column] - 1) >= 0) faults->items[kept++] = f;
    }
    faults->count = kept;
    return CALVE_OK;
}

static calve_status next(cursor *c, size_t max_rows, size_t max_bytes, batch *out, fault_list *faults,
                         calve_error *err) {
    *out = (batch){0};
    if (c->entries && c->at < c->end) {
        TRY(tape_read(c->source->tape, &c->entries[c->at], &c->source->layout.type->children, out, faults, err));
        c->latest_row = c->entries[c->at++].first_row;
    } else if (c->held) {
        TRY(read_slice(c, max_rows, max_bytes, out, faults, err));
        c->latest_row = c->next_row;
        c->next_row += out->rows;
        if ((c->at += (int64_t)out->rows) == c->end) let_go(&c->held);
        TRY(record(c, out, faults, err));
    }
    return out->rows ? choose_columns(c->request, out, faults, err) : CALVE_OK;
}

static calve_status locate(cursor *c, size_t row, row_origin *out, calve_error *err) {
    (void)err;
    *out = (row_origin){.line = c->latest_row + row + 1};
    return CALVE_OK;
}

static cursor *cursor_new(void) { return calloc(1, sizeof(cursor)); }

static void cursor_free(cursor *c) {
    let_go(&c->held);
    free(c);
}

static void close_input(input *in) { free(in); }

calve_status arrow_source_open(arrow_source *s, input **out, calve_error *err) {
    static const input_format format = {.name = "arrow",
                                        .title = "Arrow",
                                        .typed = true,
                                        .close = close_input,
                                        .cursor_new = cursor_new,
                                        .cursor_free = cursor_free,
                                        .claim = claim,
                                        .next = next,
                                        .locate = locate};
    arrow_input *in = malloc(sizeof *in);
    TRY_ALLOC(in);
    LOCKED(&s->lock);
    *in = (arrow_input){
        .base = {.format = &format, .name = ARROW_SOURCE_NAME, .columns = s->layout.type->children, .named = true},
        .source = s,
        .replays = s->begun};
    *out = &in->base;
    return CALVE_OK;
}
