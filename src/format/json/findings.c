#include "format/json/findings.h"

#include "base/threads.h"

#include <stdatomic.h>
#include <stdlib.h>

struct json_findings {
    atomic_bool changed;
    pthread_mutex_t lock; /* over the rest */
    arena arena;
    json_portrait portrait;
    schema columns;
    bool stale; /* the portrait has news that `columns` lacks */
};

json_findings *findings_new(const text_spelling *dates) {
    json_findings *f = malloc(sizeof *f);
    if (f) *f = (json_findings){.lock = PTHREAD_MUTEX_INITIALIZER, .portrait = {.arena = &f->arena, .dates = *dates}};
    return f;
}

void findings_free(json_findings *f) {
    if (f) arena_free(&f->arena);
    free(f);
}

const text_spelling *findings_dates(const json_findings *f) { return &f->portrait.dates; }
void findings_accept(json_findings *f) { f->changed = false; }
bool findings_changed(const json_findings *f) { return f->changed; }

calve_status findings_add(json_findings *f, const json_portrait *news, const char *file_name, calve_error *err) {
    LOCKED(&f->lock);
    portrait_change change = portrait_merge(&f->portrait, news);
    f->stale |= change != PORTRAIT_SAME;
    if (change == PORTRAIT_OTHER_TYPES) f->changed = true;
    return portrait_check(&f->portrait, file_name, err);
}

const json_portrait *findings_portrait(const json_findings *f) { return &f->portrait; }

void findings_print_strays(const json_findings *f, buffer *out) { portrait_print_strays(&f->portrait, out); }

calve_status findings_columns(json_findings *f, schema *out, calve_error *err) {
    LOCKED(&f->lock);
    if (f->stale && !f->changed) {
        schema columns;
        TRY_ALLOC(portrait_columns(&f->portrait, &f->arena, &columns));
        f->columns = columns, f->stale = false;
    }
    *out = f->columns;
    return CALVE_OK;
}
