/* Local files go one by one as they are found. Objects are gathered, and go in batches. */
#include "table/sweep.h"

#include "iceberg/reach.h"
#include "storage/objects.h"
#include "table/layout.h"
#include "table/neighbours.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    arena memory;
    const ledger_entry *entry;
    const char *folder;
    bool is_local;
    const char *location; /* as the metadata spells it, during a purge */
    /* A kind goes before the kinds whose files name it, so that a purge can be resumed. Else all count as data. */
    text_list doomed[REACH_METADATA + 1];
    settled_write *report;
} sweep;

static const char *const FOLDERS[] = TABLE_FOLDERS;

/* Follows no symbolic link. A folder goes only if `whole`, with all that is in it. */
static calve_status remove_path(sweep *s, const char *parent, const char *name, bool whole, calve_error *err) {
    arena_mark mark = arena_here(&s->memory);
    const char *path = arena_printf(&s->memory, "%s/%s", parent, name);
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
        TRY(storage_list(path, &s->memory, &names, err));
        for (size_t i = 0; i < names.count; i++) TRY(remove_path(s, path, names.items[i], true, err));
        TRY(storage_remove(path, err));
    }
    arena_rewind(&s->memory, mark);
    return CALVE_OK;
}

static calve_status doom(sweep *s, const char *parent, const char *name, reach_kind kind, calve_error *err) {
    if (s->is_local) return remove_path(s, parent, name, false, err);
    TRY_ALLOC(text_list_add(&s->doomed[kind], &s->memory, arena_printf(&s->memory, "%s/%s", parent, name)));
    return CALVE_OK;
}

static calve_status remove_doomed(sweep *s, calve_error *err) {
    for (text_list *list = s->doomed; list < s->doomed + COUNT_OF(s->doomed); *list++ = (text_list){0}) {
        text_list_sort(*list);
        size_t count = 0;
        for (size_t i = 0; i < list->count; i++)
            if (!count || strcmp(list->items[i], list->items[count - 1]) != 0) list->items[count++] = list->items[i];
        if (count) TRY(storage_remove_many(list->items, count, err));
        s->report->files_removed += count;
    }
    return CALVE_OK;
}

/* A writer may have failed for the very reason that its folder could not be made. */
static bool cannot_exist(const char *folder) {
    struct stat about;
    return stat(folder, &about) ? errno == ENOENT || errno == ENOTDIR : !S_ISDIR(about.st_mode);
}

/* Of a local folder, only the names, and all of them whatever the request. */
static calve_status list_folder(const char *folder, listing_request request, arena *a, object_list *out,
                                calve_error *err) {
    *out = (object_list){0};
    const char *path = storage_path(folder);
    if (!path) {
        calve_status status = objects_list(folder, &request, a, out, err);
        return status == CALVE_ENOTFOUND ? (*out = (object_list){0}, CALVE_OK) : status;
    }
    text_list names = {0};
    if (!cannot_exist(path)) TRY(storage_list(path, a, &names, err));
    TRY_ALLOC(out->items = ARENA_NEW(a, listed_object, names.count));
    for (; out->count < names.count; out->count++) out->items[out->count].name = names.items[out->count];
    return CALVE_OK;
}

calve_status sweep_list(const char *location, const char *inner, arena *a, file_list *out, calve_error *err) {
    const char *folder = layout_inner_folder(location, inner, a);
    TRY_ALLOC(folder);
    object_list found;
    TRY(list_folder(folder, (listing_request){.interruptible = true}, a, &found, err));
    for (listed_object *o = found.items; o < found.items + found.count; o++) {
        const char *whole = arena_printf(a, "%s/%s", folder, o->name);
        TRY_ALLOC(whole);
        calve_status status = storage_path(whole) ? storage_stat(whole, &o->info, err) : CALVE_OK;
        if (status == CALVE_ENOTFOUND || o->is_folder) continue;
        TRY(status);
        file_info *slot = ARENA_PUSH(a, out->items, out->count);
        TRY_ALLOC(slot);
        *slot = o->info, slot->location = whole;
    }
    return CALVE_OK;
}

/* Chooses among the names that Calve gives to the table's files. */
typedef struct {
    const char *transaction_id; /* or NULL for any */
    const char *ending;         /* or NULL for any */
    text_list spared;           /* sorted names of data files, which stay with their sidecars */
    size_t *met;                /* counts those; NULL if there are none */
} name_choice;

static bool is_spared(name_choice choice, const char *name) {
    static const char ENDING[] = ".parquet";
    char own[NAME_MAX + 1];
    const char *end = choice.met ? strstr(name, ENDING) : NULL;
    if (!end) return false;
    snprintf(own, sizeof own, "%.*s%s", (int)(end - name), name, ENDING);
    bool spared = text_list_has(choice.spared, own);
    *choice.met += spared && strcmp(own, name) == 0;
    return spared;
}

static bool is_chosen(const sweep *s, name_choice choice, const char *name) {
    size_t size = strlen(name), ending = choice.ending ? strlen(choice.ending) : 0;
    return layout_is_name_of_table(name, s->entry->table_uuid) &&
           (!choice.transaction_id || layout_name_carries(name, choice.transaction_id)) &&
           (!ending || (size >= ending && strcmp(name + size - ending, choice.ending) == 0));
}

static calve_status doom_named_in(sweep *s, const char *inner, name_choice choice, calve_error *err) {
    const char *folder = layout_inner_folder(s->folder, inner, &s->memory), *starting = s->entry->table_uuid;
    if (choice.transaction_id && strcmp(inner, DATA_FOLDER) == 0)
        starting = arena_printf(&s->memory, "%s-%s", starting, choice.transaction_id);
    TRY_ALLOC(folder && starting);
    object_list found;
    TRY(list_folder(folder, (listing_request){.starting = strcmp(inner, METADATA_FOLDER) == 0 ? NULL : starting},
                    &s->memory, &found, err));
    for (const listed_object *o = found.items; o < found.items + found.count; o++) {
        if (o->is_folder || !is_chosen(s, choice, o->name) || is_spared(choice, o->name)) continue;
        TRY(doom(s, folder, o->name, REACH_DATA, err));
        s->report->bytes_removed += o->info.size;
    }
    return CALVE_OK;
}

calve_status sweep_list_uploads(const char *location, const char *table_uuid, arena *a, upload_list *out,
                                calve_error *err) {
    *out = (upload_list){0};
    if (storage_path(location)) return CALVE_OK;
    size_t count;
    calve_status status = objects_list_uploads(location, a, &out->items, &count, err);
    if (status != CALVE_OK) return status == CALVE_ENOTFOUND ? CALVE_OK : status;
    for (size_t i = 0; i < count; i++) {
        const char *relative = layout_relative(location, out->items[i].location);
        if (relative && layout_is_name_of_table(strrchr(relative, '/') + 1, table_uuid))
            out->items[out->count++] = out->items[i];
    }
    return CALVE_OK;
}

/* Uploads go first, so that none can still become an object once the folders have been listed. */
static calve_status abort_uploads(sweep *s, name_choice choice, calve_error *err) {
    upload_list uploads;
    TRY(sweep_list_uploads(s->folder, s->entry->table_uuid, &s->memory, &uploads, err));
    for (const unfinished_upload *u = uploads.items; u < uploads.items + uploads.count; u++) {
        if (!is_chosen(s, choice, strrchr(u->location, '/') + 1)) continue;
        TRY(objects_abort_upload(u, err));
        s->report->uploads_aborted++;
    }
    return CALVE_OK;
}

static calve_status doom_named(sweep *s, name_choice choice, calve_error *err) {
    TRY(abort_uploads(s, choice, err));
    for (size_t f = 0; f < COUNT_OF(FOLDERS); f++) TRY(doom_named_in(s, FOLDERS[f], choice, err));
    return CALVE_OK;
}

static calve_status doom_line(sweep *s, const char *line, calve_error *err) {
    if (!text_starts_with(line, SWEEP_SIDECARS))
        return layout_is_table_file(line) ? doom(s, s->folder, line, REACH_DATA, err) : CALVE_OK;
    const char *ending = arena_printf(&s->memory, ".%s.puffin", line + strlen(SWEEP_SIDECARS));
    TRY_ALLOC(ending);
    return doom_named_in(s, INDEX_FOLDER, (name_choice){.ending = ending}, err);
}

static calve_status doom_released(sweep *s, calve_error *err) {
    const ledger_entry *e = s->entry;
    char *lines = arena_strdup(&s->memory, e->files ? e->files : ""), *rest;
    TRY_ALLOC(lines);
    for (const char *line = strtok_r(lines, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
        TRY(doom_line(s, line, err));
    if (!e->catalog) return CALVE_OK;
    const char *marker = layout_marker_file(s->folder, e->table_uuid, e->transaction_id, &s->memory);
    TRY_ALLOC(marker);
    return doom_line(s, layout_within(s->folder, marker), err);
}

/* Other engines keep data in a folder for each partition. Those go too, once they are empty. */
static calve_status doom_reached(void *context, reach_kind kind, const char *location, calve_error *err) {
    sweep *s = context;
    const char *relative = layout_relative(s->location, location);
    if (!relative) return CALVE_OK;
    TRY(doom(s, s->folder, relative, kind, err));
    if (!s->is_local) return CALVE_OK;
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

/* The last metadata file goes after all that it reaches, so it is there as long as it is needed. */
static calve_status purge_shared(sweep *s, calve_error *err) {
    SCOPED(metadata_release) table_metadata *m = NULL;
    const char *last = s->entry->files ? s->entry->files : "",
               *path = arena_printf(&s->memory, "%s/%s", s->folder, last);
    TRY_ALLOC(path);
    calve_status status = layout_is_table_file(last) ? metadata_read(path, &m, err) : CALVE_ENOTFOUND;
    if (status != CALVE_ENOTFOUND) {
        TRY(status);
        s->location = m->location, m->file = NULL;
        TRY(reach_all(m, &(reach_visitor){doom_reached, s, .skip_missing = true}, err));
        TRY(remove_doomed(s, err));
        TRY(doom(s, s->folder, last, REACH_DATA, err));
    }
    return doom_named(s, (name_choice){0}, err);
}

/* A folder that is named after the table is its alone, unless another table was given the same location. */
static calve_status check_alone(sweep *s, bool *alone, calve_error *err) {
    *alone = layout_is_own_folder(s->folder, s->entry->table_uuid);
    if (!*alone) return CALVE_OK;
    const char *folder = layout_inner_folder(s->folder, METADATA_FOLDER, &s->memory);
    TRY_ALLOC(folder);
    object_list found;
    TRY(list_folder(folder, (listing_request){0}, &s->memory, &found, err));
    for (const listed_object *o = found.items; o < found.items + found.count; o++)
        *alone &= !layout_is_name_of_other_table(o->name, s->entry->table_uuid);
    return CALVE_OK;
}

static calve_status purge(sweep *s, catalog *c, calve_error *err) {
    neighbours others;
    TRY(neighbours_find(c, s->folder, s->entry->table_uuid, &others, err));
    if (others.twins) return CALVE_OK;
    bool alone = false;
    if (!others.count) TRY(check_alone(s, &alone, err));
    if (!alone) return purge_shared(s, err);
    if (s->is_local) {
        for (size_t f = 0; f < COUNT_OF(FOLDERS); f++) TRY(remove_path(s, s->folder, FOLDERS[f], true, err));
        return CALVE_OK;
    }
    upload_list uploads;
    object_list found;
    TRY(sweep_list_uploads(s->folder, s->entry->table_uuid, &s->memory, &uploads, err));
    for (size_t i = 0; i < uploads.count; i++) TRY(objects_abort_upload(&uploads.items[i], err));
    s->report->uploads_aborted += uploads.count;
    TRY(list_folder(s->folder, (listing_request){.deep = true}, &s->memory, &found, err));
    for (const listed_object *o = found.items; o < found.items + found.count; o++) {
        if (!layout_is_table_file(o->name)) continue;
        TRY(doom(s, s->folder, o->name, REACH_DATA, err));
        s->report->bytes_removed += o->info.size;
    }
    return CALVE_OK;
}

calve_status sweep_files(catalog *c, const ledger_entry *entry, const char *folder, settled_write *report,
                         calve_error *err) {
    sweep s = {.entry = entry, .folder = folder, .is_local = storage_path(folder), .report = report};
    calve_status status = entry->state == LEDGER_COMMITTED ? doom_released(&s, err)
                          : entry->state == LEDGER_PURGING
                              ? purge(&s, c, err)
                              : doom_named(&s, (name_choice){.transaction_id = entry->transaction_id}, err);
    if (status == CALVE_OK) status = remove_doomed(&s, err);
    arena_free(&s.memory);
    return status;
}

static void sweep_end(sweep *s) { arena_free(&s->memory); }

calve_status sweep_data_except(const ledger_entry *entry, const char *folder, text_list names, size_t *found,
                               calve_error *err) {
    settled_write report = {0};
    SCOPED(sweep_end) sweep s = {.entry = entry, .folder = folder, .is_local = storage_path(folder), .report = &report};
    const name_choice choice = {entry->transaction_id, .spared = names, .met = found};
    *found = 0;
    TRY(abort_uploads(&s, choice, err));
    TRY(doom_named_in(&s, DATA_FOLDER, choice, err));
    TRY(doom_named_in(&s, INDEX_FOLDER, choice, err));
    return remove_doomed(&s, err);
}
