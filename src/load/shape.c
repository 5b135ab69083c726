#include "load/shape.h"

#include "base/threads.h"
#include "column/cast.h"
#include "column/terms.h"

static void see(void *context, size_t index, span text) { guess_add(&((shape *)context)->findings[index].guess, text); }

static calve_status adopt(shape *s, input *in, calve_error *err) {
    size_t count = in->columns.count;
    s->columns = (schema){ARENA_NEW(s->arena, field, count), count};
    s->styles = ARENA_NEW(s->arena, text_style, count);
    s->findings = ARENA_NEW(s->arena, shape_column, count);
    TRY_ALLOC(s->columns.fields && s->styles && s->findings);
    for (size_t i = 0; i < count; i++) {
        const field *theirs = &in->columns.fields[i];
        int twin = schema_find(&(schema){s->columns.fields, i}, theirs->name);
        if (twin >= 0)
            return error_set(err, CALVE_EDATA,
                             "%s has the columns %s and %s, and a table's names must differ in more than case",
                             in->name, error_quote(span_of(in->columns.fields[twin].name)).text,
                             error_quote(span_of(theirs->name)).text);
        TRY_ALLOC(s->columns.fields[i].name = name_stored(span_of(theirs->name), true, s->arena));
        s->findings[i].typed = in->format->typed;
        if (in->format->typed &&
            cast_common_type(&theirs->type, &theirs->type, s->arena, &s->findings[i].type, err) != CALVE_OK)
            return error_wrap(err, "%s, column %s", in->name, theirs->name);
    }
    return in->format->typed ? CALVE_OK : in->format->sample(in, see, s, err);
}

calve_status shape_from_files(const feed_plan *files, arena *a, shape *out, calve_error *err) {
    *out = (shape){.lock = PTHREAD_MUTEX_INITIALIZER, .arena = a};
    for (size_t i = 0; i < files->count && out->columns.count == 0; i++) {
        SCOPED(input_close) opened_input opened;
        TRY(input_open(files, &files->files[i], &opened, err));
        if (opened.input->columns.count) TRY(adopt(out, opened.input, err));
    }
    return shape_settle(out, err);
}

calve_status shape_settle(shape *s, calve_error *err) {
    for (size_t i = 0; i < s->columns.count; i++) {
        datatype *type = &s->columns.fields[i].type;
        if (s->findings[i].typed) {
            TRY_ALLOC(type_copy(&s->findings[i].type, s->arena, type));
        } else {
            guess_result(&s->findings[i].guess, type, &s->styles[i]);
        }
    }
    s->widened = false;
    return CALVE_OK;
}

/* The type that a guess gives once it has seen one more value. */
static datatype type_with(type_guess *g, span text) {
    datatype type;
    text_style style;
    guess_add(g, text);
    guess_result(g, &type, &style);
    return type;
}

bool shape_take_value(shape *s, size_t index, span text) {
    LOCKED(&s->lock);
    shape_column *c = &s->findings[index];
    if (c->typed) return false;
    type_guess wider = c->guess;
    datatype type = type_with(&wider, text);
    if (type_equal(&type, &s->columns.fields[index].type) || (c->never_text && type.kind == TYPE_STRING)) return false;
    c->guess = wider;
    s->widened = true;
    return true;
}

calve_status shape_take_type(shape *s, size_t index, const datatype *t, calve_error *err) {
    LOCKED(&s->lock);
    shape_column *c = &s->findings[index];
    if (!c->typed || type_equal(&c->type, t)) return CALVE_OK;
    SCOPED(arena_free) arena scratch = {0};
    datatype common;
    TRY(cast_common_type(&c->type, t, &scratch, &common, err));
    if (type_equal(&common, &c->type)) return CALVE_OK;
    TRY_ALLOC(type_copy(&common, s->arena, &c->type));
    s->widened = true;
    return CALVE_OK;
}
