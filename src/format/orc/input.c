/* An ORC file as an input. A piece is a stripe or, towards the end of the file, some strides of one. */
#include "base/threads.h"
#include "format/orc/reader.h"
#include "format/spread.h"
#include "format/typed.h"

#include <stdlib.h>

#define MOST_WINDOW_BYTES (32 * MIB)
/* A piece that starts inside a stripe loads its dictionaries, and decompresses a chunk of each stream, a second time.
 */
enum { LEAST_PIECE_VALUES = 1 << 21 };

typedef struct {
    input base;
    uint64_t id; /* tells this input from a later one at the same address */
    const read_options *options;
    arena arena;
    orc_footer footer;

    pthread_mutex_t lock; /* guards the rest */
    size_t next_stripe;
    uint64_t next_row, next_number;
} orc_input;

struct cursor {
    orc_input *in;
    uint64_t input_id; /* of the input that the reader was started on */
    const read_request *request;
    orc_reader reader;
    size_t row_bytes; /* the slot_bytes of the requested columns */

    const orc_stripe *stripe;
    uint64_t row, first_row, end_row; /* in the stripe: where the reader stands, and the piece */
    bool positioned;
    size_t batch_rows;
    uint8_t *root_valid; /* a whole row may be NULL */
    size_t root_count;
    calve_error *err;
};

static void close_input(input *base) {
    orc_input *in = (orc_input *)base;
    if (!in) return;
    pthread_mutex_destroy(&in->lock);
    arena_free(&in->arena);
    free(in);
}

static calve_status open_input(file *f, const char *name, const read_options *options, input **out, calve_error *err) {
    orc_input *in = malloc(sizeof *in);
    TRY_ALLOC(in);
    *in = (orc_input){.base = {.format = &orc_format, .named = true, .divisible = true},
                      .id = dictionary_next_id(),
                      .options = options,
                      .lock = PTHREAD_MUTEX_INITIALIZER};
    in->base.name = arena_strdup(&in->arena, name);
    if ((in->base.name ? orc_footer_read(f, &in->arena, &in->footer, err) : error_no_memory(err)) != CALVE_OK)
        return close_input(&in->base), error_wrap(err, "%s", name);
    in->base.columns = in->footer.schema.columns;
    in->base.blank = file_about(f)->size == 0;
    *out = &in->base;
    return CALVE_OK;
}

static cursor *cursor_new(void) { return calloc(1, sizeof(cursor)); }

static void cursor_free(cursor *c) {
    if (c) orc_reader_free(&c->reader);
    free(c);
}

static FALLIBLE choose_columns(cursor *c, calve_error *err) {
    const orc_schema *s = &c->in->footer.schema;
    c->input_id = 0, c->row_bytes = 1;
    TRY(orc_reader_start(&c->reader, &c->in->footer, err));
    for (size_t i = 0; i < c->request->count; i++) {
        size_t number = s->numbers[c->request->columns[i].source];
        const orc_type *t = &s->types[number];
        if (t->refusal) return typed_refuse(c->in->base.name, t->field, t->refusal, err);
        orc_reader_choose(&c->reader, number);
        c->row_bytes += t->slot_bytes;
    }
    c->input_id = c->in->id;
    return CALVE_OK;
}

/* The file's remaining rows divided among the threads, so that pieces shrink and the threads finish together. */
static uint64_t piece_rows(const orc_input *in, const orc_stripe *stripe) {
    const orc_footer *f = &in->footer;
    uint64_t left = stripe->rows - in->next_row, least = LEAST_PIECE_VALUES / f->schema.count;
    if (!f->stride || !stripe->index_bytes) return left;
    uint64_t share = MAX((f->rows - stripe->first_row - in->next_row) / MAX(in->options->threads, 1), least);
    share = (share + f->stride - 1) / f->stride * f->stride;
    return left < share + least ? left : share;
}

static uint64_t bytes_before(const orc_stripe *s, uint64_t row) {
    return (uint64_t)((uint128)(s->index_bytes + s->data_bytes + s->footer_bytes) * row / s->rows);
}

static calve_status claim(cursor *c, input *base, const read_request *request, piece_info *out, calve_error *err) {
    orc_input *in = c->in = (orc_input *)base;
    c->request = request, c->row = c->end_row = 0, c->positioned = true;
    *out = (piece_info){0};
    if (c->input_id != in->id) TRY(choose_columns(c, err));
    LOCKED(&in->lock);
    if (in->next_stripe == in->footer.stripe_count) return CALVE_OK;
    const orc_stripe *s = c->stripe = &in->footer.stripes[in->next_stripe];
    c->row = c->first_row = in->next_row, c->positioned = false;
    c->end_row = in->next_row += piece_rows(in, s);
    if (c->end_row == s->rows) in->next_stripe++, in->next_row = 0;
    *out = (piece_info){true, in->next_number++, bytes_before(s, c->end_row) - bytes_before(s, c->first_row)};
    return CALVE_OK;
}

/* As many rows as fit, and at least one. */
static FALLIBLE fit_rows(cursor *c, size_t max_bytes, size_t *rows, calve_error *err) {
    for (*rows = MIN(*rows, MAX(max_bytes / c->row_bytes, 1));; *rows = (*rows + 1) / 2) {
        size_t most = *rows == 1 ? MOST_ROW_BYTES : max_bytes, bytes = *rows * c->row_bytes;
        if (c->reader.columns->chosen) TRY(orc_column_measure(c->reader.columns, *rows, most, &bytes, err));
        if (bytes <= most) return CALVE_OK;
        if (*rows == 1)
            return error_set(err, CALVE_EDATA, "a row is damaged, or would take more than %zu MiB",
                             MOST_ROW_BYTES / MIB);
    }
}

static bool make_column(void *context, size_t source, fault_list *faults, column *out) {
    cursor *c = context;
    orc_column *from = &c->reader.columns[c->in->footer.schema.numbers[source]];
    size_t first = faults->count;
    if (orc_column_read(&c->reader, from, c->root_count, faults, out, c->err) != CALVE_OK)
        return error_wrap(c->err, "column %s", from->type->field->name), false;
    return spread_with_faults(out, c->root_valid, c->batch_rows, faults, first);
}

static FALLIBLE read_batch(cursor *c, size_t rows, size_t max_bytes, batch *out, fault_list *faults, calve_error *err) {
    TRY(fit_rows(c, CLAMP(max_bytes, 1, MOST_ROW_BYTES), &rows, err));
    c->root_count = c->batch_rows = rows, c->root_valid = NULL;
    orc_column *root = c->reader.columns;
    if (!root->type->top) TRY(orc_column_take_present(root, rows, &c->root_valid, &c->root_count, err));
    c->err = err, err->code = CALVE_OK;
    if (!typed_batch(c->request, rows, make_column, c, faults, out))
        return err->code ? err->code : error_no_memory(err);
    c->row += rows;
    return CALVE_OK;
}

/* Without an index that can be used, the rows before the piece are read and dropped. */
static FALLIBLE go_to_piece(cursor *c, size_t max_rows, size_t max_bytes, calve_error *err) {
    if (c->reader.stripe != c->stripe) TRY(orc_reader_enter(&c->reader, c->stripe, err));
    size_t window_bytes = MIN(c->in->options->cursor_bytes / 2, MOST_WINDOW_BYTES);
    TRY(orc_reader_seek(&c->reader, &c->row, c->end_row, window_bytes, err));
    SCOPED(arena_free) arena scratch = {0};
    for (batch dropped; c->row < c->first_row; arena_reset(&scratch))
        TRY(read_batch(c, MIN(max_rows, c->first_row - c->row), max_bytes, &dropped, &(fault_list){.arena = &scratch},
                       err));
    c->positioned = true;
    return CALVE_OK;
}

static calve_status next(cursor *c, size_t max_rows, size_t max_bytes, batch *out, fault_list *faults,
                         calve_error *err) {
    *out = (batch){0};
    if (c->row == c->end_row) return CALVE_OK;
    if ((c->positioned || go_to_piece(c, max_rows, max_bytes, err) == CALVE_OK) &&
        read_batch(c, MIN(max_rows, c->end_row - c->row), max_bytes, out, faults, err) == CALVE_OK)
        return CALVE_OK;
    return error_wrap(err, "%s stripe %zu", c->in->base.name, (size_t)(c->stripe - c->in->footer.stripes) + 1);
}

static calve_status locate(cursor *c, size_t row, row_origin *out, calve_error *err) {
    (void)err;
    *out = (row_origin){.line = c->stripe->first_row + c->row - c->batch_rows + row + 1};
    return CALVE_OK;
}

/* Text may start with these letters too. In ORC they are followed by an index, which soon has a zero byte, or by the
 * header of a chunk, whose last byte is small. */
static bool has_magic(span start) {
    if (start.size < 6 || memcmp(start.data, "ORC", 3) != 0) return false;
    return memchr(start.data, 0, start.size) || (start.data[5] > 1 && start.data[5] < '\t');
}

static void confine(input *base, const input_share *share) {
    orc_footer *f = &((orc_input *)base)->footer;
    size_t kept = 0;
    for (const orc_stripe *s = f->stripes; s != f->stripes + f->stripe_count; s++)
        if (s->offset >= share->from && s->offset < share->to) f->stripes[kept++] = *s;
    f->stripe_count = kept;
}

const input_format orc_format = {
    .name = "orc",
    .title = "ORC",
    .typed = true,
    .has_magic = has_magic,
    .open = open_input,
    .close = close_input,
    .cursor_new = cursor_new,
    .cursor_free = cursor_free,
    .claim = claim,
    .next = next,
    .locate = locate,
    .confine = confine,
};
