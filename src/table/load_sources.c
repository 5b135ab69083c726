#include "table/load_sources.h"

#include "column/ascii.h"
#include "column/terms.h"

#include <stdlib.h>

static calve_status judge(void *context, text_list names, folder_verdict *out, calve_error *err) {
    const load_sources *s = context;
    SCOPED(arena_free) arena a = {0};
    folder_set folders = {.arena = &a};
    folder_verdict *verdicts = ARENA_NEW(&a, folder_verdict, names.count + 1);
    TRY_ALLOC(verdicts);
    for (size_t i = 0; i < names.count; i++) TRY(folders_add_unlisted(&folders, names.items[i], err));
    TRY(folders_settle(&folders, s->options->date_format, err));
    TRY(s->choose(s->context, s->options->where, &folders, true, verdicts, err));
    memcpy(out, verdicts, names.count * sizeof *out);
    return CALVE_OK;
}

calve_status load_sources_list(load_sources *s, const char *except, arena *a, source_list *out, calve_error *err) {
    const calve_load_options *o = s->options;
    folder_sieve sieve = {judge, .context = s};
    TRY(sources_expand(o->sources, o->nsources, except, o->leave_unfinished, o->where ? &sieve : NULL, a, out, err));
    s->unlisted = sieve.skipped, s->filtered = sieve.skipped.count;
    return CALVE_OK;
}

static calve_status apply_filter(const folder_set *folders, load_sources *s, calve_error *err) {
    folder_verdict *verdicts = ARENA_NEW(folders->arena, folder_verdict, folders->count + 1);
    TRY_ALLOC(verdicts);
    TRY(s->choose(s->context, s->options->where, folders, false, verdicts, err));
    size_t kept = 0;
    for (const feed_file *f = s->files; f < s->files + s->count; f++)
        if (verdicts[f->folder ? f->folder->number : folders->count] == FOLDER_WANTED)
            memmove(&s->files[kept++], f, sizeof *f);
    s->filtered += s->count - kept, s->count = kept;
    return CALVE_OK;
}

typedef struct {
    const feed_file *file;
    const schema *keys;
    const value *values;
} sortable;

static int by_folder_values(const void *left, const void *right) {
    const sortable *a = left, *b = right;
    for (size_t i = 0; a->values != b->values && i < a->keys->count; i++) {
        int order = value_compare(&a->keys->fields[i].type, &a->values[i], &b->values[i]);
        if (order) return order;
    }
    return ORDER(a->file, b->file);
}

static calve_status sort_by_folders(const folder_set *folders, load_sources *s, calve_error *err) {
    arena *a = folders->arena;
    schema keys = {ARENA_NEW(a, field, folders->keys.count), 0};
    sortable *order = ARENA_NEW(a, sortable, s->count);
    feed_file *sorted = ARENA_NEW(a, feed_file, s->count);
    TRY_ALLOC(keys.fields && order && sorted);
    for (int dates = 1; dates >= 0; dates--)
        for (size_t i = 0; i < folders->keys.count; i++)
            if (type_has_date(&folders->keys.fields[i].type) == dates)
                keys.fields[keys.count++] = folders->keys.fields[i];
    value *values = NULL;
    for (size_t i = 0; i < s->count; i++) {
        if (!i || s->files[i].folder != s->files[i - 1].folder) {
            TRY_ALLOC(values = ARENA_NEW(a, value, keys.count));
            for (size_t k = 0; k < keys.count; k++)
                TRY(folder_value(s->files[i].folder, &keys.fields[k], a, &values[k], err));
        }
        order[i] = (sortable){&s->files[i], &keys, values};
    }
    qsort(order, s->count, sizeof *order, by_folder_values);
    for (size_t i = 0; i < s->count; i++) memcpy(&sorted[i], order[i].file, sizeof *sorted);
    s->files = sorted;
    return CALVE_OK;
}

calve_status load_sources_arrange(load_sources *s, arena *a, calve_error *err) {
    const calve_load_options *o = s->options;
    if (o->no_folder_values || !s->count) return CALVE_OK;
    folder_set *folders = ARENA_NEW(a, folder_set, 1);
    TRY_ALLOC(folders);
    folders->arena = a;
    for (feed_file *f = s->files; f < s->files + s->count; f++) {
        if (f->source.piped && o->where)
            return error_set(err, CALVE_EUSAGE, "--where chooses folders, and %s is in none", f->source.name);
        if (!f->source.piped) TRY(folders_add(folders, f->source.name, &f->folder, err));
    }
    for (size_t i = 0; i < s->unlisted.count; i++) TRY(folders_add_unlisted(folders, s->unlisted.items[i], err));
    TRY(folders_settle(folders, o->date_format, err));
    if (o->where) TRY(apply_filter(folders, s, err));
    return o->merge_key && folders->keys.count ? sort_by_folders(folders, s, err) : CALVE_OK;
}

calve_status load_sources_unused_keys(const feed_plan *files, const schema *columns, arena *a, const char **out,
                                      calve_error *err) {
    SCOPED(buffer_free) buffer names = {0};
    const feed_file *f = files->files;
    while (f != files->files + files->count && !f->folder) f++;
    const schema keys = f != files->files + files->count ? f->folder->set->keys : (schema){0};
    for (size_t i = 0; i < keys.count; i++) {
        size_t k = 0;
        while (k < columns->count && !ascii_names_alike(span_of(columns->fields[k].name), span_of(keys.fields[i].name)))
            k++;
        if (k == columns->count)
            buffer_text(&names, names.size ? ", " : ""), terms_print_name(keys.fields[i].name, &names);
    }
    *out = NULL;
    TRY_ALLOC(!names.failed && (!names.size || (*out = arena_copy(a, buffer_span(&names)))));
    return CALVE_OK;
}
