#include "load/growth.h"

#include "base/threads.h"
#include "column/alike.h"
#include "column/terms.h"

#include <stdlib.h>

calve_status shape_from_table(const schema *columns, arena *a, shape *out, calve_error *err) {
    *out = (shape){.lock = PTHREAD_MUTEX_INITIALIZER, .arena = a};
    TRY_ALLOC(schema_copy(columns, a, &out->columns) && (out->findings = ARENA_NEW(a, shape_column, columns->count)));
    for (size_t i = 0; i < columns->count; i++) {
        shape_column *c = &out->findings[i];
        c->type = out->columns.fields[i].type;
        c->typed = c->typed_first = c->stored = true;
    }
    return CALVE_OK;
}

static calve_status make_room(shape *s, size_t more, calve_error *err) {
    field *fields = ARENA_NEW(s->arena, field, s->columns.count + more);
    shape_column *findings = ARENA_NEW(s->arena, shape_column, s->columns.count + more);
    TRY_ALLOC(fields && findings);
    s->columns.fields = memcpy(fields, s->columns.fields, s->columns.count * sizeof *fields);
    s->findings = memcpy(findings, s->findings, s->columns.count * sizeof *findings);
    return CALVE_OK;
}

/* The type is NULL where only the values can show it. */
static calve_status add_column(shape *s, const char *name, const datatype *type, calve_error *err) {
    TRY_ALLOC(s->columns.fields[s->columns.count++].name = name_stored(span_of(name), true, s->arena));
    return type ? shape_take_type(s, s->columns.count - 1, type, err) : CALVE_OK;
}

/* A name that the shape lacks, where it is first seen. */
typedef struct {
    size_t file, place;
    const char *name;
    const datatype *type;
} newcomer;

typedef struct {
    shape *shape;
    feed_plan files;
    pthread_mutex_t lock; /* over the rest */
    arena arena;
    newcomer *found;
    size_t count;
} census;

static calve_status note_newcomer(census *c, size_t index, const input *in, size_t place, calve_error *err) {
    const field *f = &in->columns.fields[place];
    LOCKED(&c->lock);
    size_t at = 0;
    while (at < c->count && !ascii_names_alike(span_of(c->found[at].name), span_of(f->name))) at++;
    if (at < c->count && c->found[at].file <= index) return CALVE_OK;
    newcomer *n = at < c->count ? &c->found[at] : ARENA_PUSH(&c->arena, c->found, c->count);
    TRY_ALLOC(n);
    datatype *type = in->format->typed ? ARENA_NEW(&c->arena, datatype, 1) : NULL;
    *n = (newcomer){index, place, arena_strdup(&c->arena, f->name), type};
    TRY_ALLOC(n->name && (!in->format->typed || (type && type_copy(&f->type, &c->arena, type))));
    return CALVE_OK;
}

static calve_status look_at_file(void *context, unsigned worker, size_t index, calve_error *err) {
    (void)worker;
    census *c = context;
    SCOPED(input_close) opened_input opened = {0};
    TRY(progress_check(c->files.progress, err));
    TRY(input_open(&c->files, &c->files.files[index], &opened, err));
    const input *in = opened.input;
    bool shares_a_name = false;
    for (size_t i = 0; in->named && i < in->columns.count; i++) {
        int known = schema_find_alike(&c->shape->columns, in->columns.fields[i].name);
        shares_a_name |= known >= 0;
        if (known < 0) TRY(note_newcomer(c, index, in, i, err));
        if (known >= 0 && in->format->typed && c->shape->findings[known].stored)
            TRY(shape_take_type(c->shape, (size_t)known, &in->columns.fields[i].type, err));
    }
    if (shares_a_name || !in->named || !in->columns.count) return CALVE_OK;
    return error_set(err, CALVE_EDATA, "%s shares no column's name with the table, so it seems to belong to another",
                     in->name);
}

static int by_first_sight(const void *left, const void *right) {
    const newcomer *a = left, *b = right;
    return a->file != b->file ? (a->file > b->file) - (a->file < b->file)
                              : (a->place > b->place) - (a->place < b->place);
}

static void census_end(census *c) { arena_free(&c->arena); }

calve_status shape_add_from_files(shape *s, const feed_plan *files, calve_error *err) {
    SCOPED(census_end) census c = {.shape = s, .files = *files, .lock = PTHREAD_MUTEX_INITIALIZER};
    c.files.options.expected = &s->columns;
    TRY(threads_for(files->budget.threads, files->count, look_at_file, &c, err));
    if (c.count) qsort(c.found, c.count, sizeof *c.found, by_first_sight);
    TRY(make_room(s, c.count, err));
    for (size_t i = 0; i < c.count; i++)
        if (add_column(s, c.found[i].name, c.found[i].type, err) != CALVE_OK)
            return error_wrap(err, "%s, column %s", files->files[c.found[i].file].source.name, c.found[i].name);
    return shape_settle(s, err);
}

calve_status shape_add_from_folders(shape *s, const feed_plan *files, calve_error *err) {
    const folder_values *latest = NULL;
    for (const feed_file *f = files->files; f != files->files + files->count; f++) {
        if (!f->folder || f->folder == latest) continue;
        latest = f->folder;
        for (size_t i = 0; i < latest->count; i++) {
            const field *key = &latest->set->keys.fields[latest->parts[i].key];
            if (schema_find_alike(&s->columns, key->name) >= 0) continue;
            TRY(make_room(s, 1, err));
            TRY(add_column(s, key->name, &key->type, err));
        }
    }
    return shape_settle(s, err);
}
