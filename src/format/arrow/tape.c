#include "format/arrow/tape.h"

#include "base/threads.h"
#include "storage/storage.h"

#include <stdlib.h>
#include <unistd.h>

enum { ALIGNMENT = 16 };

struct tape {
    int fd;
    pthread_mutex_t lock; /* over the rest */
    uint64_t bytes;
    arena arena;
    tape_entry *entries;
    size_t count;
};

calve_status tape_new(const char *folder, tape **out, calve_error *err) {
    tape *t = malloc(sizeof *t);
    TRY_ALLOC(t);
    *t = (tape){.lock = PTHREAD_MUTEX_INITIALIZER};
    if (storage_scratch_file(folder, &t->fd, err) != CALVE_OK) return free(t), err->code;
    *out = t;
    return CALVE_OK;
}

void tape_free(tape *t) {
    if (!t) return;
    close(t->fd);
    arena_free(&t->arena);
    free(t);
}

/* An entry is a series of parts, each aligned and after its size. A part that is absent has the size SIZE_MAX. */
static void put(buffer *out, const void *part, size_t size) {
    static const char zeros[ALIGNMENT];
    size_t header[ALIGNMENT / sizeof(size_t)] = {part ? size : SIZE_MAX};
    buffer_append(out, header, sizeof header);
    if (!part) return;
    buffer_append(out, part, size);
    buffer_append(out, zeros, -size % ALIGNMENT);
}

static void *get(char **at, size_t *size) {
    char *part = *at + ALIGNMENT;
    memcpy(size, *at, sizeof *size);
    *at = *size == SIZE_MAX ? part : part + *size + -*size % ALIGNMENT;
    return *size == SIZE_MAX ? NULL : part;
}

static void put_column(buffer *out, const column *c) {
    put(out, c->valid, c->rows);
    put(out, c->offsets, (c->rows + 1) * sizeof *c->offsets);
    put(out, c->values, c->offsets ? c->offsets[c->rows] : c->rows * c->width);
    for (size_t i = 0; i < c->type->children.count; i++) put_column(out, &c->children[i]);
}

static bool get_columns(char **at, const schema *fields, size_t rows, arena *a, column **out) {
    if (!(*out = ARENA_NEW(a, column, fields->count))) return false;
    for (size_t i = 0, size; i < fields->count; i++) {
        column *c = &(*out)[i];
        *c = (column){.type = &fields->fields[i].type, .rows = rows, .width = type_width(&fields->fields[i].type)};
        c->valid = get(at, &size);
        c->offsets = get(at, &size);
        c->values = get(at, &size);
        if (type_is_nested(c->type) &&
            !get_columns(at, &c->type->children, c->offsets ? c->offsets[rows] : rows, a, &c->children))
            return false;
    }
    return true;
}

static calve_status reserve(tape *t, tape_entry *entry, calve_error *err) {
    LOCKED(&t->lock);
    tape_entry *slot = ARENA_PUSH(&t->arena, t->entries, t->count);
    TRY_ALLOC(slot);
    entry->position = t->bytes;
    t->bytes += entry->bytes;
    *slot = *entry;
    return CALVE_OK;
}

calve_status tape_add(tape *t, uint64_t piece, uint64_t first_row, const batch *rows, const fault_list *faults,
                      calve_error *err) {
    SCOPED(buffer_free) buffer bytes = {0};
    for (size_t i = 0; i < rows->count; i++) {
        column flat;
        TRY_ALLOC(column_flatten(&rows->columns[i], faults->arena, &flat));
        put_column(&bytes, &flat);
    }
    for (size_t i = 0; i < faults->count; i++) {
        const fault *f = &faults->items[i];
        put(&bytes, f, sizeof *f);
        put(&bytes, f->value.data, f->value.size);
    }
    TRY_ALLOC(!bytes.failed && !faults->failed);
    tape_entry entry = {piece, first_row, rows->rows, .bytes = bytes.size};
    TRY(reserve(t, &entry, err));
    if (storage_write_fd(t->fd, entry.position, buffer_span(&bytes))) return CALVE_OK;
    return error_from_errno(err, "keeping the rows in a scratch file");
}

uint64_t tape_bytes(tape *t) {
    LOCKED(&t->lock);
    return t->bytes;
}

static int by_first_row(const void *a, const void *b) {
    const tape_entry *x = a, *y = b;
    return (x->first_row > y->first_row) - (x->first_row < y->first_row);
}

const tape_entry *tape_rewind(tape *t, size_t *count) {
    if (t->count) qsort(t->entries, t->count, sizeof *t->entries, by_first_row);
    *count = t->count;
    return t->entries;
}

calve_status tape_read(const tape *t, const tape_entry *entry, const schema *columns, batch *out, fault_list *faults,
                       calve_error *err) {
    char *start = arena_padded(faults->arena, entry->bytes, 1), *at = start;
    TRY_ALLOC(start);
    for (size_t done = 0; done < entry->bytes;) {
        ssize_t got = pread(t->fd, start + done, entry->bytes - done, (off_t)(entry->position + done));
        if (got <= 0) return error_from_errno(err, "reading the rows back from a scratch file");
        done += (size_t)got;
    }
    *out = (batch){.rows = entry->rows, .count = columns->count};
    TRY_ALLOC(get_columns(&at, columns, entry->rows, faults->arena, &out->columns));
    for (size_t size; at < start + entry->bytes;) {
        const fault *kept = get(&at, &size);
        if (!kept) break;
        fault f = *kept;
        f.value.data = get(&at, &size);
        fault_add(faults, f);
    }
    return CALVE_OK;
}
