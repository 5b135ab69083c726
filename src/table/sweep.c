#include "table/sweep.h"

#include "iceberg/reach.h"
#include "storage/storage.h"
#include "table/layout.h"
#include "table/text_list.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    arena memory;
    const ledger_entry *entry;
    const char *folder;
    const char *location; /* as the metadata spells it, during a purge */
    settled_write *report;
} sweep;

static const char *const FOLDERS[] = TABLE_FOLDERS;

/* Follows no symbolic link. A folder goes only if `whole`, with all that is in it. */
static calve_status remove_path(sweep *s, const char *parent, span name, bool whole, calve_error *err) {
    arena_mark mark = arena_here(&s->memory);
    const char *path = arena_printf(&s->memory, "%s/%.*s", parent, SPAN_ARGS(name));
    TRY_ALLOC(path);
    struct stat about;
    if (lstat(path, &about)) {
        if (errno != ENOENT && errno != ENOTDIR) return error_from_errno(err, "%s", path);
    } else if (!S_ISDIR(about.st_mode)) {
        TRY(storage_remove(path, err));
        s->report->files_removed++;
        s->report->bytes_removed += (uint64_t)about.st_size;
    } else if (whole) {
        text_list names;
        TRY(storage_list(path, &s->memory, &names.items, &names.count, err));
        for (size_t i = 0; i < names.count; i++) TRY(remove_path(s, path, span_of(names.items[i]), true, err));
        TRY(storage_remove(path, err));
    }
    arena_rewind(&s->memory, mark);
    return CALVE_OK;
}

/* A writer may have failed for the very reason that its folder could not be made. */
static bool cannot_exist(const char *folder) {
    struct stat about;
    return stat(folder, &about) ? errno == ENOENT || errno == ENOTDIR : !S_ISDIR(about.st_mode);
}

static calve_status remove_named(sweep *s, const char *uuid, calve_error *err) {
    for (size_t f = 0; f < COUNT_OF(FOLDERS); f++) {
        const char *folder = arena_printf(&s->memory, "%s/%s", s->folder, FOLDERS[f]);
        TRY_ALLOC(folder);
        text_list names = {0};
        if (!cannot_exist(folder)) TRY(storage_list(folder, &s->memory, &names.items, &names.count, err));
        for (size_t i = 0; i < names.count; i++)
            if (layout_name_carries(names.items[i], uuid) && layout_name_is_for(names.items[i], s->entry->table_uuid))
                TRY(remove_path(s, folder, span_of(names.items[i]), false, err));
    }
    return CALVE_OK;
}

calve_status sweep_list(const char *location, arena *a, file_list *out, calve_error *err) {
    *out = (file_list){0};
    for (size_t f = 0; f < COUNT_OF(FOLDERS); f++) {
        const char *folder = arena_printf(a, "%s/%s", location, FOLDERS[f]);
        TRY_ALLOC(folder);
        text_list names;
        TRY(storage_list(folder, a, &names.items, &names.count, err));
        for (size_t i = 0; i < names.count; i++) {
            const char *path = arena_printf(a, "%s/%s", folder, names.items[i]);
            file_info *slot = ARENA_PUSH(a, out->items, out->count);
            TRY_ALLOC(path && slot);
            calve_status status = storage_stat(path, slot, err);
            out->count -= status == CALVE_ENOTFOUND;
            if (status != CALVE_ENOTFOUND) TRY(status);
        }
    }
    return CALVE_OK;
}

static calve_status remove_sidecars(sweep *s, const char *index_id, calve_error *err) {
    const char *folder = arena_printf(&s->memory, "%s/" INDEX_FOLDER, s->folder);
    const char *ending = arena_printf(&s->memory, ".%s.puffin", index_id);
    TRY_ALLOC(folder && ending);
    text_list names;
    TRY(storage_list(folder, &s->memory, &names.items, &names.count, err));
    for (size_t i = 0; i < names.count; i++) {
        const char *found = strstr(names.items[i], ending);
        if (found && !found[strlen(ending)] && layout_is_name_of_table(names.items[i], s->entry->table_uuid))
            TRY(remove_path(s, folder, span_of(names.items[i]), false, err));
    }
    return CALVE_OK;
}

static calve_status remove_listed(sweep *s, calve_error *err) {
    char *lines = arena_strdup(&s->memory, s->entry->files), *rest;
    TRY_ALLOC(lines);
    for (const char *line = strtok_r(lines, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
        if (strncmp(line, SWEEP_SIDECARS, strlen(SWEEP_SIDECARS)) == 0)
            TRY(remove_sidecars(s, line + strlen(SWEEP_SIDECARS), err));
        else if (layout_is_table_file(line))
            TRY(remove_path(s, s->folder, span_of(line), false, err));
    return CALVE_OK;
}

/* Other engines keep data in a folder for each partition. Those go too, once they are empty. */
static calve_status remove_reached(void *context, reach_kind kind, const char *location, calve_error *err) {
    (void)kind;
    sweep *s = context;
    const char *relative = layout_relative(s->location, location);
    if (!relative) return CALVE_OK;
    TRY(remove_path(s, s->folder, span_of(relative), false, err));
    arena_mark mark = arena_here(&s->memory);
    char *path = arena_printf(&s->memory, "%s/%s", s->folder, relative);
    TRY_ALLOC(path);
    const char *top = strchr(path + strlen(s->folder) + 1, '/');
    for (char *slash; (slash = strrchr(path, '/')) > top;) {
        *slash = '\0';
        if (rmdir(path) && errno != ENOENT) break;
    }
    arena_rewind(&s->memory, mark);
    return CALVE_OK;
}

static void free_metadata(table_metadata **m) { metadata_free(*m); }

/* The last metadata file is the last that it reaches, so it is there as long as it is needed. */
static calve_status purge_shared(sweep *s, calve_error *err) {
    SCOPED(free_metadata) table_metadata *m = NULL;
    const char *path = arena_printf(&s->memory, "%s/%s", s->folder, s->entry->files);
    TRY_ALLOC(path);
    calve_status status = *s->entry->files ? metadata_read(path, &m, err) : CALVE_ENOTFOUND;
    if (status != CALVE_ENOTFOUND) {
        TRY(status);
        s->location = m->location;
        TRY(reach_all(m, &(reach_visitor){remove_reached, s, .skip_missing = true}, err));
        TRY(remove_listed(s, err));
    }
    return remove_named(s, s->entry->table_uuid, err);
}

static calve_status purge(sweep *s, calve_error *err) {
    if (!layout_is_own_folder(s->folder, s->entry->table_uuid)) return purge_shared(s, err);
    for (size_t f = 0; f < COUNT_OF(FOLDERS); f++) TRY(remove_path(s, s->folder, span_of(FOLDERS[f]), true, err));
    return CALVE_OK;
}

calve_status sweep_files(const ledger_entry *entry, const char *folder, settled_write *report, calve_error *err) {
    sweep s = {.entry = entry, .folder = folder, .report = report};
    calve_status status = entry->state == LEDGER_COMMITTED ? remove_listed(&s, err)
                          : entry->state == LEDGER_PURGING ? purge(&s, err)
                                                           : remove_named(&s, entry->transaction_id, err);
    arena_free(&s.memory);
    return status;
}
