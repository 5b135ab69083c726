/* csv_harness.h: reads text through csv_format and through a plain reference parser, and writes what each found in one
 * notation, a row to a line:
 *   3:[a]~[]     line 3 holds "a", NULL and the empty string
 *   4!raw        line 4 is a bad row, with these original bytes
 *   error: ...   reading stopped */
#pragma once

#include "base/cpu.h"
#include "base/threads.h"
#include "format/format.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define REQUIRE(condition)                                                                                             \
    do {                                                                                                               \
        if (!(condition)) fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition), abort();                     \
    } while (0)

typedef struct {
    read_options options;
    size_t positions, batch_rows;
    uint64_t first_line; /* rows before it are left out */
    bool explain;        /* also writes the guesses, the names and the reasons, and takes a sample */
} reading;

typedef struct {
    uint64_t number;
    buffer rows;
    bool failed;
} piece_result;

typedef struct {
    const reading *how;
    input *in;
    read_request request;
    pthread_mutex_t lock;
    arena arena;
    piece_result *pieces;
    size_t piece_count;
    uint64_t stored_bytes;
} shared_read;

static inline file *file_of(span bytes) {
    int fd = memfd_create("text", 0);
    REQUIRE(fd >= 0 && write(fd, bytes.data, bytes.size) == (ssize_t)bytes.size);
    char path[64];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    file *f;
    calve_error err;
    REQUIRE(file_open(path, &f, &err) == CALVE_OK);
    close(fd);
    return f;
}

static inline void write_cell(buffer *out, span cell) {
    buffer_byte(out, '[');
    buffer_append(out, cell.data, cell.size);
    buffer_byte(out, ']');
}

static inline void write_batch(const reading *how, cursor *c, const batch *b, const fault_list *faults, buffer *out) {
    const char **reasons = ARENA_NEW(faults->arena, const char *, b->rows);
    span *not_utf8 = ARENA_NEW(faults->arena, span, b->rows * b->count);
    for (size_t i = 0; i < faults->count; i++) {
        const fault *f = &faults->items[i];
        REQUIRE(f->row < b->rows);
        if (f->column == FAULT_WHOLE_ROW)
            reasons[f->row] = f->reason;
        else
            not_utf8[f->row * b->count + (size_t)f->column] = f->value;
    }
    for (size_t row = 0; row < b->rows; row++) {
        row_origin origin;
        calve_error err;
        if (row % 7 == 3) REQUIRE(csv_format.locate(c, row / 2, &origin, &err) == CALVE_OK);
        REQUIRE(csv_format.locate(c, row, &origin, &err) == CALVE_OK);
        if (origin.line < how->first_line) continue;
        buffer_printf(out, "%llu%c", (unsigned long long)origin.line, reasons[row] ? '!' : ':');
        if (reasons[row]) buffer_append(out, origin.raw.data, origin.raw.size);
        if (reasons[row] && how->explain) buffer_printf(out, " %s", reasons[row]);
        for (size_t i = 0; i < b->count; i++) {
            REQUIRE(b->columns[i].rows == b->rows);
            if (reasons[row])
                REQUIRE(column_is_null(&b->columns[i], row));
            else if (not_utf8[row * b->count + i].data)
                write_cell(out, not_utf8[row * b->count + i]);
            else if (column_is_null(&b->columns[i], row))
                buffer_byte(out, '~');
            else
                write_cell(out, column_bytes(&b->columns[i], row));
        }
        buffer_byte(out, '\n');
    }
}

static inline calve_status read_piece(const reading *how, cursor *c, buffer *out, calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    size_t max_rows = how->batch_rows ? how->batch_rows : 4096;
    for (;; arena_reset(&a)) {
        batch b;
        fault_list faults = {.arena = &a};
        TRY(csv_format.next(c, max_rows, 4 * MIB, &b, &faults, err));
        if (!b.rows) return CALVE_OK;
        REQUIRE(b.rows <= max_rows);
        write_batch(how, c, &b, &faults, out);
    }
}

static inline calve_status read_pieces(void *context, unsigned worker, size_t index, calve_error *err) {
    (void)worker, (void)index;
    shared_read *r = context;
    cursor *c = csv_format.cursor_new();
    for (bool failed = false; !failed;) {
        piece_info piece;
        piece_result result = {.number = UINT64_MAX};
        failed = csv_format.claim(c, r->in, &r->request, &piece, err) != CALVE_OK;
        if (!failed && !piece.claimed) break;
        if (!failed) result.number = piece.number, failed = read_piece(r->how, c, &result.rows, err) != CALVE_OK;
        if ((result.failed = failed)) buffer_printf(&result.rows, "error: %s", err->text);
        LOCKED(&r->lock);
        *ARENA_PUSH(&r->arena, r->pieces, r->piece_count) = result;
        r->stored_bytes += piece.stored_bytes;
    }
    csv_format.cursor_free(c);
    return CALVE_OK;
}

static inline int by_number(const void *a, const void *b) {
    uint64_t x = ((const piece_result *)a)->number, y = ((const piece_result *)b)->number;
    return (x > y) - (x < y);
}

static inline void read_rows(input *in, size_t file_size, const reading *how, buffer *out) {
    static const datatype string = {.kind = TYPE_STRING};
    shared_read r = {.how = how, .in = in, .lock = PTHREAD_MUTEX_INITIALIZER};
    size_t count = how->positions ? how->positions : in->columns.count;
    read_column *columns = ARENA_NEW(&r.arena, read_column, count);
    for (size_t i = 0; i < count; i++) columns[i] = (read_column){.source = i, .type = &string};
    r.request = (read_request){columns, count, how->positions};
    calve_error err;
    REQUIRE(threads_for(how->options.threads, how->options.threads, read_pieces, &r, &err) == CALVE_OK);
    REQUIRE(r.piece_count);
    qsort(r.pieces, r.piece_count, sizeof *r.pieces, by_number);
    bool failed = false;
    for (size_t i = 0; i < r.piece_count; i++) {
        REQUIRE(failed || r.pieces[i].failed || r.pieces[i].number == i);
        if (!failed) buffer_append(out, r.pieces[i].rows.data, r.pieces[i].rows.size);
        failed |= r.pieces[i].failed;
        buffer_free(&r.pieces[i].rows);
    }
    REQUIRE(failed || r.stored_bytes == file_size);
    arena_free(&r.arena);
}

static inline void check_sampled(void *context, size_t index, span text) {
    REQUIRE(index < ((const input *)context)->columns.count && text.data);
}

static inline void read_text(span bytes, reading how, buffer *out) {
    how.options.threads = MAX(how.options.threads, 1);
    if (!how.options.cursor_bytes) how.options.cursor_bytes = 16 * MIB;
    buffer_clear(out);
    file *f = file_of(bytes);
    input *in = NULL;
    calve_error err;
    calve_status status = csv_format.open(f, "t", &how.options, &in, &err);
    if (status == CALVE_OK && in->format != &csv_format) {
        status = error_set(&err, CALVE_EDATA, "it is %s", in->format->title);
        in->format->close(in), in = NULL;
    }
    if (status == CALVE_OK && how.explain) status = csv_format.sample(in, 2048, check_sampled, in, &err);
    if (status == CALVE_OK && how.explain) {
        if (in->detected) buffer_printf(out, "%s\n", in->detected);
        for (size_t i = 0; in->named && i < in->columns.count; i++)
            buffer_printf(out, "<%s>%s", in->columns.fields[i].name, i + 1 == in->columns.count ? "\n" : "");
    }
    if (status == CALVE_OK)
        read_rows(in, bytes.size, &how, out);
    else
        buffer_printf(out, "error: %s", err.text);
    csv_format.close(in);
    file_close(f);
}

typedef struct {
    span text, delimiter;
    size_t at;
    uint64_t line;
} reference;

static inline bool skip(reference *r, span what) {
    bool found = r->text.size - r->at >= what.size && !memcmp(r->text.data + r->at, what.data, what.size);
    if (found) r->at += what.size;
    return found;
}

static inline bool skip_line_end(reference *r) {
    bool found = skip(r, span_of("\r\n")) || skip(r, span_of("\n")) || skip(r, span_of("\r"));
    r->line += found;
    return found;
}

/* False when the quote is never closed. */
static inline bool reference_quoted(reference *r, buffer *cell) {
    while (r->at < r->text.size) {
        size_t from = r->at;
        if (skip(r, span_of("\"\"")))
            from++;
        else if (skip(r, span_of("\"")))
            return true;
        else if (!skip_line_end(r))
            r->at++;
        buffer_append(cell, r->text.data + from, r->at - from);
    }
    return false;
}

/* Returns the line of an error, or 0. */
static inline uint64_t reference_row(reference *r, size_t columns, buffer *out) {
    SCOPED(buffer_free) buffer row = {0};
    SCOPED(buffer_free) buffer cell = {0};
    size_t start = r->at, fields = 0;
    uint64_t line = r->line;
    bool stray = false;
    for (bool more = true; more; fields++) {
        uint64_t cell_line = r->line;
        buffer_clear(&cell);
        bool enclosed = skip(r, span_of("\""));
        if (enclosed && !reference_quoted(r, &cell)) return cell_line;
        while (!(more = skip(r, r->delimiter)) && r->at < r->text.size && !memchr("\r\n", r->text.data[r->at], 2)) {
            buffer_byte(&cell, (uint8_t)r->text.data[r->at++]);
            stray |= enclosed;
        }
        if (enclosed || cell.size)
            write_cell(&row, buffer_span(&cell));
        else
            buffer_byte(&row, '~');
    }
    if (stray && r->line > line) return line;
    bool bad = stray || fields != columns;
    span shown = bad ? (span){r->text.data + start, r->at - start} : buffer_span(&row);
    buffer_printf(out, "%llu%c", (unsigned long long)line, bad ? '!' : ':');
    buffer_append(out, shown.data, shown.size);
    buffer_byte(out, '\n');
    return 0;
}

/* Reads `text` both ways, after enough good rows to settle the file's shape. With `past_head` those fill what opening
 * reads, so that all of `text` is cut into pieces. */
static inline void compare_with_reference(span text, reading how, bool past_head) {
    enum { LEADING_ROWS = 64 };
    SCOPED(buffer_free) buffer whole = {0};
    SCOPED(buffer_free) buffer got = {0};
    SCOPED(buffer_free) buffer wanted = {0};
    size_t delimiters = (how.positions - 1) * strlen(how.options.delimiter);
    for (size_t row = 0; row < LEADING_ROWS; row++) {
        for (size_t i = 1; i < how.positions; i++) buffer_text(&whole, how.options.delimiter);
        buffer_printf(&whole, "%*s\n", past_head ? (int)(KIB - 1 - delimiters) : 1, "x");
    }
    buffer_append(&whole, text.data, text.size);
    how.options.header = HEADER_ABSENT;
    how.first_line = LEADING_ROWS + 1;
    read_text(buffer_span(&whole), how, &got);

    reference r = {text, span_of(how.options.delimiter), 0, how.first_line};
    uint64_t error_line = 0;
    while (r.at < text.size && !error_line)
        if (!skip_line_end(&r)) error_line = reference_row(&r, how.positions, &wanted);
    if (error_line) {
        buffer_printf(&wanted, "error: t line %llu: a quote", (unsigned long long)error_line);
        got.size = MIN(got.size, wanted.size);
    }
    if (span_equal(buffer_span(&got), buffer_span(&wanted))) return;
    fprintf(stderr, "text:\n%.*s\ngot:\n%s\nwanted:\n%s\n", SPAN_ARGS(text), buffer_string(&got),
            buffer_string(&wanted));
    abort();
}
