/* typed_support.h: any bytes as a file of a typed format give an error, or batches that keep the invariants of
 * column.h. */
#pragma once

#include "base/cpu.h"
#include "column/utf8.h"
#include "format/format.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MAX_BATCHES = 40, MAX_CHECKED_ROWS = 1 << 16 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
const char *__asan_default_options(void);

/* A few bytes can rightly stand for gigabytes. Those runs take the path for exhausted memory instead. */
__attribute__((visibility("default"))) const char *__asan_default_options(void) {
    return "allocator_may_return_null=1:max_allocation_size_mb=32";
}

static void require(bool holds) {
    if (!holds) abort();
}

static void check_cell(const column *c, size_t row) {
    const datatype *t = c->type;
    bool null = column_is_null(c, row);
    require(!c->valid || c->valid[row] <= 1);
    if (c->codes) require(c->codes[row] < c->dictionary->entries.rows);
    if (c->offsets) require(null ? c->offsets[row] == c->offsets[row + 1] : c->offsets[row] <= c->offsets[row + 1]);
    if (t->kind == TYPE_STRING) require(utf8_valid(column_bytes(c, row)));
    if (t->kind == TYPE_BOOL) require(((const uint8_t *)c->values)[row] <= 1);
    for (size_t i = 0; null && i < c->width; i++) require(!((const char *)c->values)[row * c->width + i]);
    for (size_t i = 0; i < t->children.count; i++) {
        const column *child = &c->children[i];
        if (t->kind == TYPE_STRUCT)
            require(child->rows == c->rows && (!null || column_is_null(child, row)));
        else
            require(c->offsets[row + 1] <= child->rows);
    }
}

static void check_column(const column *c) {
    for (size_t row = 0; row < MIN(c->rows, MAX_CHECKED_ROWS); row++) check_cell(c, row);
    for (size_t i = 0; i < c->type->children.count; i++) check_column(&c->children[i]);
}

static calve_status read_batches(input *in, cursor *c, const read_request *request, size_t max_rows, arena *a,
                                 calve_error *err) {
    batch b = {0};
    for (int turn = 0; turn < MAX_BATCHES; turn++) {
        piece_info piece = {.claimed = true};
        if (!b.rows) TRY(in->format->claim(c, in, request, &piece, err));
        if (!piece.claimed) break;
        fault_list faults = {.arena = a};
        TRY(in->format->next(c, max_rows, 16 * KIB, &b, &faults, err));
        require(b.rows <= max_rows);
        for (size_t i = 0; i < faults.count; i++) require(faults.items[i].row < b.rows);
        for (size_t i = 0; i < b.count; i++) require(b.columns[i].rows == b.rows), check_column(&b.columns[i]);
    }
    return CALVE_OK;
}

/* Odd sizes leave out every third column. */
static calve_status read_input(input *in, cursor *c, size_t size, calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    read_column *wanted = ARENA_NEW(&a, read_column, in->columns.count);
    TRY_ALLOC(wanted);
    size_t count = 0;
    for (size_t i = 0; i < in->columns.count; i++)
        if (size % 2 == 0 || i % 3 != 1) wanted[count++].source = i;
    return read_batches(in, c, &(read_request){wanted, count, 0}, size % 4 < 2 ? 3 : 1000, &a, err);
}

/* `look`, which may be NULL, sees the input before it is read. */
static int fuzz_format(const input_format *format, calve_status (*look)(file *f, input *in, calve_error *err),
                       const uint8_t *data, size_t size) {
    int descriptor = memfd_create(format->name, 0);
    require(descriptor >= 0 && write(descriptor, data, size) == (ssize_t)size);
    char path[40];
    snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    cpu_active = (cpu_level)(size % (cpu_supported() + 1));

    calve_error err;
    file *f;
    input *in;
    read_options options = {.cursor_bytes = MIB, .threads = 2};
    require(file_open(path, &f, &err) == CALVE_OK);
    if (format->open(f, "fuzz", &options, &in, &err) == CALVE_OK) {
        cursor *c = in->format->cursor_new();
        calve_status status = look ? look(f, in, &err) : CALVE_OK;
        if (status == CALVE_OK) status = read_input(in, c, size, &err);
        require(status == CALVE_OK || status == CALVE_EDATA || status == CALVE_ENOMEM);
        in->format->cursor_free(c);
        in->format->close(in);
    }
    file_close(f);
    close(descriptor);
    return 0;
}
