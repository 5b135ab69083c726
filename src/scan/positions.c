#include "scan/positions.h"

#include "iceberg/deletion_vector.h"

enum { DELETED_POSITION_FIELD_ID = 2147483545 };

static field position_fields[] = {{"file_path", DELETED_PATH_FIELD_ID, true, {.kind = TYPE_STRING}},
                                  {"pos", DELETED_POSITION_FIELD_ID, true, {.kind = TYPE_LONG}}};

typedef struct {
    uint8_t *bits; /* NULL where the deletes are not for us */
    uint64_t rows;
} target;

/* Paths are sorted, so each is looked up once in a batch. */
typedef struct marker marker;
struct marker {
    calve_status (*find)(marker *m, const char *path, target *out, calve_error *err);
    buffer path;
};

static size_t bitmap_bytes(uint64_t rows) { return rows / 8 + 1; }

static void mark(target t, uint64_t position) {
    if (t.bits && position < t.rows) t.bits[position / 8] |= (uint8_t)(1 << position % 8);
}

static calve_status mark_batch(void *context, const batch *b, calve_error *err) {
    marker *m = context;
    const column *paths = &b->columns[0], *positions = &b->columns[1];
    target current = {0};
    for (size_t i = 0; i < b->rows; i++) {
        if (column_is_null(paths, i) || column_is_null(positions, i))
            return error_set(err, CALVE_EDATA, "a position delete lacks its path or its position");
        span path = column_bytes(paths, i);
        if (i == 0 ||
            (paths->codes ? paths->codes[i] != paths->codes[i - 1] : !span_equal(path, buffer_span(&m->path)))) {
            buffer_clear(&m->path);
            buffer_append(&m->path, path.data, path.size);
            const char *text = buffer_string(&m->path);
            TRY_ALLOC(text);
            TRY(m->find(m, text, &current, err));
        }
        mark(current, ((const uint64_t *)positions->values)[i]);
    }
    return CALVE_OK;
}

static calve_status mark_file(const delete_context *cx, const delete_file *d, marker *m, calve_error *err) {
    const schema fields = {position_fields, COUNT_OF(position_fields)};
    calve_status status = delete_rows_read(cx, d, &fields, mark_batch, m, err);
    buffer_free(&m->path);
    m->path = (buffer){0};
    return status;
}

typedef struct {
    marker marker;
    delete_context *cx;
    arena *arena;
    const delete_file *reading;
    struct {
        bool planned;
        uint8_t *bits;
    } * files; /* by number */
} shared_marker;

static calve_status find_planned(marker *base, const char *path, target *out, calve_error *err) {
    shared_marker *m = (shared_marker *)base;
    const scan_table *t = m->cx->table;
    *out = (target){0};
    size_t number = location_set_find(&t->locations, path);
    if (number >= t->nfiles || !m->files[number].planned) return CALVE_OK;
    const table_file *f = t->files[number];
    delete_run run = f->runs[RUN_POSITIONS];
    if (m->reading->number - (run.count ? run.items->number : 0) >= run.count) return CALVE_OK;
    if (!m->files[number].bits) {
        TRY(delete_reserve(m->cx, bitmap_bytes(f->about.rows), err));
        TRY_ALLOC(m->files[number].bits = ARENA_NEW(m->arena, uint8_t, bitmap_bytes(f->about.rows)));
    }
    *out = (target){m->files[number].bits, f->about.rows};
    return CALVE_OK;
}

static calve_status visit_shared(void *context, const delete_file *d, calve_error *err) {
    shared_marker *m = context;
    m->reading = d;
    return mark_file(m->cx, d, &m->marker, err);
}

calve_status positions_read_shared(delete_context *cx, const plan *p, arena *a, const uint8_t ***out,
                                   calve_error *err) {
    shared_marker m = {.marker.find = find_planned, .cx = cx, .arena = a};
    TRY_ALLOC(m.files = arena_calloc(a, p->table->nfiles, sizeof *m.files));
    TRY_ALLOC(*out = ARENA_NEW(a, const uint8_t *, p->about.count));
    for (size_t i = 0; i < p->about.count; i++) m.files[p->about.parts[i].file->number].planned = true;
    TRY(delete_runs_visit(p, RUN_POSITIONS, visit_shared, &m, err));
    for (size_t i = 0; i < p->about.count; i++) (*out)[i] = m.files[p->about.parts[i].file->number].bits;
    return CALVE_OK;
}

typedef struct {
    marker marker;
    const char *location;
    target target;
} own_marker;

static calve_status find_own(marker *base, const char *path, target *out, calve_error *err) {
    (void)err;
    const own_marker *m = (own_marker *)base;
    *out = location_same(path, m->location) ? m->target : (target){0};
    return CALVE_OK;
}

static calve_status mark_blob(file *puffin, const data_file *vector, target t, calve_error *err) {
    uint64_t offset = (uint64_t)vector->content_offset, size = (uint64_t)vector->content_size;
    if (size > file_about(puffin)->size || offset > file_about(puffin)->size - size)
        return error_set(err, CALVE_EDATA, "a deletion vector lies outside the file");
    SCOPED(buffer_free) buffer blob = {0};
    TRY_ALLOC(buffer_room(&blob, size));
    TRY(file_read(puffin, offset, blob.data, size, err));
    return deletion_vector_read((span){blob.data, size}, t.rows, t.bits, err);
}

static calve_status mark_vector(const data_file *vector, target t, calve_error *err) {
    file *puffin;
    TRY(file_open(vector->location, &puffin, err));
    calve_status status = mark_blob(puffin, vector, t, err);
    file_close(puffin);
    return status == CALVE_OK ? CALVE_OK : error_wrap(err, "%s", vector->location);
}

calve_status positions_of_file(const delete_context *cx, const table_file *f, const uint8_t *shared, arena *a,
                               const uint8_t **out, calve_error *err) {
    *out = shared;
    if (!f->nown) return CALVE_OK;
    target t = {ARENA_NEW(a, uint8_t, bitmap_bytes(f->about.rows)), f->about.rows};
    TRY_ALLOC(*out = t.bits);
    if (shared) memcpy(t.bits, shared, bitmap_bytes(t.rows));
    own_marker m = {.marker.find = find_own, .location = f->about.location, .target = t};
    for (size_t i = 0; i < f->nown; i++) {
        const delete_file *d = f->own[i];
        TRY(is_deletion_vector(&d->file) ? mark_vector(&d->file, t, err) : mark_file(cx, d, &m.marker, err));
    }
    return CALVE_OK;
}
