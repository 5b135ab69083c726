/* An Avro file as an input. Only a walk from the first block tells where the others start and how many rows lie before
 * them. So cursors read ranges of the file side by side, and then take turns to walk the block headers in theirs. A
 * piece is the blocks that start in one range. */
#include "base/threads.h"
#include "format/avro/decode.h"
#include "format/avro/window.h"
#include "format/format.h"
#include "format/typed.h"

#include <inttypes.h>
#include <stdlib.h>

#define FIRST_HEADER_BYTES (64 * KIB)
#define MOST_HEADER_BYTES (64 * MIB)
#define RANGE_UNIT (256 * KIB)
#define MOST_RANGE_BYTES (4 * MIB)
#define OVERLAP_BYTES (96 * KIB) /* read with a range, since it holds the rest of a last block of the usual size */
enum { RANGES_PER_THREAD = 8 };

typedef struct {
    input base;
    file *file;
    uint64_t size, range_bytes;
    size_t most_plain_bytes; /* of a block that is unpacked whole */
    arena arena;
    avro_header header;
    avro_plan plan;

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t walked;
    uint64_t next_range, next_ticket; /* of the next claim */
    uint64_t turn;                    /* the ticket of the claim that walks next */
    uint64_t next_block, next_row;    /* where it starts */
    calve_error failure;              /* of an earlier claim */
} avro_input;

struct cursor {
    avro_input *in;
    const read_request *request;
    buffer stored;
    avro_cursor blocks;  /* those of the piece that are still to come */
    uint64_t blocks_end; /* their place in the file */
    avro_block large;    /* and then its last, if that is larger than a range; else it has no records */
    uint64_t large_end;
    avro_window window;
    avro_records records;
    avro_unpacker unpacker;
    avro_decoder decoder;
    uint64_t batch_row, next_row;
};

static FALLIBLE read_header(avro_input *in, calve_error *err) {
    for (size_t size = MIN(in->size, FIRST_HEADER_BYTES);; size = MIN(in->size, 4 * size)) {
        char *bytes = arena_padded(&in->arena, size, 1);
        TRY_ALLOC(bytes);
        TRY(file_read(in->file, 0, bytes, size, err));
        avro_cursor c = avro_cursor_of((span){bytes, size});
        calve_status status = avro_header_take(&c, &in->arena, &in->header, err);
        in->next_block = (uint64_t)(c.at - bytes);
        if (!c.failed || size == in->size || size >= MOST_HEADER_BYTES) return status;
    }
}

static FALLIBLE start_input(avro_input *in, const char *name, const read_options *options, calve_error *err) {
    TRY_ALLOC(in->base.name = arena_strdup(&in->arena, name));
    TRY(read_header(in, err));
    TRY(avro_plan_make(&in->header, &in->arena, &in->plan, err));
    in->base.columns = in->plan.columns;
    uint64_t share = MIN(in->size / RANGES_PER_THREAD / MAX(options->threads, 1), options->cursor_bytes / 2);
    in->range_bytes = CLAMP(share, RANGE_UNIT, MOST_RANGE_BYTES) / RANGE_UNIT * RANGE_UNIT;
    in->most_plain_bytes = CLAMP(options->cursor_bytes, MOST_RANGE_BYTES, AVRO_MAX_BLOCK_BYTES);
    return CALVE_OK;
}

static void close_input(input *base) {
    avro_input *in = (avro_input *)base;
    if (!in) return;
    pthread_mutex_destroy(&in->lock);
    pthread_cond_destroy(&in->walked);
    arena_free(&in->arena);
    free(in);
}

static calve_status open_input(file *f, const char *name, const read_options *options, input **out, calve_error *err) {
    avro_input *in = malloc(sizeof *in);
    TRY_ALLOC(in);
    *in = (avro_input){.base = {.format = &avro_format, .named = true},
                       .file = f,
                       .size = file_about(f)->size,
                       .lock = PTHREAD_MUTEX_INITIALIZER,
                       .walked = PTHREAD_COND_INITIALIZER};
    if (start_input(in, name, options, err) != CALVE_OK) return close_input(&in->base), error_wrap(err, "%s", name);
    *out = &in->base;
    return CALVE_OK;
}

static cursor *cursor_new(void) { return calloc(1, sizeof(cursor)); }

static void cursor_free(cursor *c) {
    if (!c) return;
    buffer_free(&c->stored);
    avro_window_close(&c->window);
    avro_unpacker_free(&c->unpacker);
    avro_decoder_free(&c->decoder);
    free(c);
}

typedef struct {
    uint64_t ticket, start, end;
    uint64_t first_block, end_block; /* the offsets between which its blocks lie */
    uint64_t last_block;
    avro_block last;
} range;

/* Passes over ranges that are known to lie inside one large block. The others keep their places and their numbers,
 * so every reading gives a row the same piece. */
static bool take_range(avro_input *in, range *out) {
    LOCKED(&in->lock);
    uint64_t start = MAX(in->next_range, in->next_block / in->range_bytes * in->range_bytes);
    if (start >= in->size || in->next_block == in->size) return false;
    if (!in->next_ticket) file_expect(in->file, start, in->size - start);
    in->next_range = MIN(start + in->range_bytes, in->size);
    *out = (range){.ticket = in->next_ticket++, .start = start, .end = in->next_range};
    return true;
}

/* Makes `stored` hold the file from the start of the range up to `end`. */
static FALLIBLE read_up_to(cursor *c, const range *r, uint64_t end, calve_error *err) {
    uint64_t from = r->start + c->stored.size;
    if (end <= from) return CALVE_OK;
    char *to = buffer_room(&c->stored, end - from);
    TRY_ALLOC(to);
    c->stored.size += end - from;
    return file_read(c->in->file, from, to, end - from, err);
}

static FALLIBLE walk(cursor *c, range *r, calve_error *err) {
    avro_input *in = c->in;
    r->first_block = in->next_block, c->next_row = in->next_row;
    while (in->next_block < r->end) {
        size_t at = in->next_block - r->start;
        avro_cursor header = avro_cursor_of((span){c->stored.data + at, c->stored.size - at});
        avro_block block;
        if (avro_block_start(&header, in->size - in->next_block, &block, err) != CALVE_OK)
            return error_wrap(err, "%s row %" PRIu64, in->base.name, in->next_row + 1);
        r->last_block = in->next_block, r->last = block;
        in->next_block = r->start + (uint64_t)(header.at - c->stored.data) + block.stored_bytes + AVRO_SYNC_BYTES;
        in->next_row += block.records;
    }
    r->end_block = in->next_block;
    return CALVE_OK;
}

/* A claim whose read failed takes its turn too, so that the later ones fail instead of waiting. */
static FALLIBLE walk_in_turn(cursor *c, range *r, calve_status status, calve_error *err) {
    avro_input *in = c->in;
    LOCKED(&in->lock);
    while (in->turn != r->ticket) pthread_cond_wait(&in->walked, &in->lock);
    if (in->failure.code != CALVE_OK) *err = in->failure, status = err->code;
    if (status == CALVE_OK) status = walk(c, r, err);
    if (status != CALVE_OK) in->failure = *err;
    in->turn++;
    pthread_cond_broadcast(&in->walked);
    return status;
}

static FALLIBLE choose_columns(cursor *c, calve_error *err) {
    const avro_plan *plan = &c->in->plan;
    TRY(avro_decoder_start(&c->decoder, plan, err));
    for (size_t i = 0; i < c->request->count; i++) {
        const avro_step *step = &plan->steps[c->request->columns[i].source];
        if (step->refusal) return typed_refuse(c->in->base.name, step->field, step->refusal, err);
        avro_decoder_choose(&c->decoder, c->request->columns[i].source);
    }
    return CALVE_OK;
}

static calve_status claim(cursor *c, input *base, const read_request *request, piece_info *out, calve_error *err) {
    avro_input *in = c->in = (avro_input *)base;
    c->request = request, c->blocks = (avro_cursor){0}, c->large = (avro_block){0}, c->records = (avro_records){0};
    avro_window_close(&c->window);
    *out = (piece_info){0};
    TRY(choose_columns(c, err));
    range r;
    if (!take_range(in, &r)) return CALVE_OK;
    buffer_clear(&c->stored);
    TRY(walk_in_turn(c, &r, read_up_to(c, &r, MIN(r.end + OVERLAP_BYTES, in->size), err), err));
    *out = (piece_info){true, r.start / in->range_bytes, r.end_block - r.first_block};
    if (!out->stored_bytes) return CALVE_OK;
    if (r.last.stored_bytes > in->range_bytes && avro_window_reads(&in->header, &r.last)) {
        c->large = r.last, c->large_end = r.end_block;
        r.end_block = r.last_block;
    }
    TRY(read_up_to(c, &r, r.end_block, err));
    c->blocks = avro_cursor_of((span){c->stored.data + (r.first_block - r.start), r.end_block - r.first_block});
    c->blocks_end = r.end_block;
    return CALVE_OK;
}

/* Gives its records, or else opens the window on it. */
static FALLIBLE take_block(cursor *c, calve_error *err) {
    const avro_input *in = c->in;
    avro_cursor start = c->blocks;
    avro_block block = c->large;
    if (!avro_left(&start)) {
        c->large.records = 0;
        return avro_window_open(&c->window, in->file, &in->header, &block, c->large_end, err);
    }
    bool fits;
    TRY(avro_block_take(&c->blocks, &in->header, &c->unpacker, in->most_plain_bytes, &c->records, &fits, err));
    if (fits) return CALVE_OK;
    TRY(avro_block_start(&start, avro_left(&start), &block, err));
    return avro_window_open(&c->window, in->file, &in->header, &block, c->blocks_end - avro_left(&c->blocks), err);
}

static FALLIBLE take_records(cursor *c, calve_error *err) {
    if (!c->window.left) TRY(take_block(c, err));
    if (!c->window.left) return CALVE_OK;
    return avro_window_take(&c->window, c->in->header.schema, c->in->range_bytes, &c->records, err);
}

static bool has_records(const cursor *c) {
    return c->records.left || c->window.left || avro_left(&c->blocks) || c->large.records;
}

static FALLIBLE decode_batch(cursor *c, size_t max_rows, size_t max_bytes, calve_error *err) {
    avro_decoder *d = &c->decoder;
    TRY(avro_decoder_clear(d, err));
    while (has_records(c) && d->rows < max_rows && d->bytes < max_bytes) {
        if (!c->records.left) TRY(take_records(c, err));
        TRY(avro_decoder_add(d, &c->records, max_rows, max_bytes, err));
    }
    return CALVE_OK;
}

static bool make_column(void *context, size_t source, fault_list *faults, column *out) {
    return avro_decoder_column(context, source, faults, out);
}

static calve_status next(cursor *c, size_t max_rows, size_t max_bytes, batch *out, fault_list *faults,
                         calve_error *err) {
    *out = (batch){0};
    if (decode_batch(c, max_rows, CLAMP(max_bytes, 1, GIB / 2), err) != CALVE_OK)
        return error_wrap(err, "%s row %" PRIu64, c->in->base.name, c->next_row + c->decoder.rows + 1);
    c->batch_row = c->next_row, c->next_row += c->decoder.rows;
    if (c->decoder.rows) TRY_ALLOC(typed_batch(c->request, c->decoder.rows, make_column, &c->decoder, faults, out));
    return CALVE_OK;
}

static calve_status locate(cursor *c, size_t row, row_origin *out, calve_error *err) {
    (void)err;
    *out = (row_origin){.line = c->batch_row + row + 1};
    return CALVE_OK;
}

static bool has_magic(span start) { return start.size >= 4 && memcmp(start.data, AVRO_MAGIC, 4) == 0; }

const input_format avro_format = {
    .name = "avro",
    .title = "Avro",
    .typed = true,
    .has_magic = has_magic,
    .open = open_input,
    .close = close_input,
    .cursor_new = cursor_new,
    .cursor_free = cursor_free,
    .claim = claim,
    .next = next,
    .locate = locate,
};
