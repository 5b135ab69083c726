#include "table/new_files.h"

#include "base/clock.h"
#include "base/threads.h"
#include "column/print.h"
#include "storage/unfinished.h"
#include "table/history.h"

typedef struct {
    const feed_plan *files;
    const loaded_file **records;
    qualified_name table;
    bool replacing, merging;
} comparison;

static bool is_untouched(const file_info *now, const loaded_file *then) {
    return now->size == then->size && now->modified_ns == then->modified_ns && now->changed_ns == then->changed_ns;
}

static calve_status digest_file(const file_info *listed, const progress *p, uint128 *out, calve_error *err) {
    SCOPED(file_release) file *f = NULL;
    TRY(file_open_listed(listed, &f, err));
    TRY(file_digest_start(f, err));
    return file_digest_finish(f, p, out, err);
}

static calve_status compare(void *context, unsigned worker, size_t index, calve_error *err) {
    (void)worker;
    const comparison *c = context;
    const source_file *source = &c->files->files[index].source;
    const loaded_file *record = c->records[index];
    if (!record || is_untouched(&source->info, record)) return CALVE_OK;
    if (source->info.size == record->size) {
        uint128 digest;
        TRY(digest_file(&source->info, c->files->progress, &digest, err));
        if (digest == record->hash) return CALVE_OK;
    }
    SCOPED(buffer_free) buffer when = {0};
    print_value(&(datatype){.kind = TYPE_TIMESTAMP}, &(value){.integer = record->loaded_at_us / 1000000 * 1000000},
                &when);
    const char *advice =
        c->replacing ? "To replace the partition by the files as they are now, give --force"
        : c->merging ? "To merge its rows as they are now, load it alone with --force"
                     : "Either leave it out of the sources; or put only its new rows in a file of another name; or "
                       "load it alone with --force, which adds all of its rows beside the earlier ones";
    return error_set(err, CALVE_ECHANGED, "%s has changed since its %lld rows were loaded into %s.%s at %.*s UTC. %s",
                     source->name, (long long)record->rows, NAME_ARGS(c->table), SPAN_ARGS(buffer_span(&when)), advice);
}

static calve_status find_records(table *t, const feed_plan *files, arena *a, const loaded_file ***out,
                                 calve_error *err) {
    const char **locations = ARENA_NEW(a, const char *, files->count);
    TRY_ALLOC(locations && (*out = ARENA_NEW(a, const loaded_file *, files->count)));
    for (size_t i = 0; i < files->count; i++) locations[i] = files->files[i].source.info.location;
    return t ? history_find(t, locations, files->count, *out, err) : CALVE_OK;
}

calve_status new_files_leave_unfinished(table *t, feed_plan *files, uint64_t quiet_ms, bool in_order, uint64_t *left,
                                        calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    const loaded_file **records;
    TRY(find_records(t, files, &a, &records, err));
    size_t kept = 0;
    bool blocked = false;
    for (size_t i = 0; i < files->count; i++) {
        const feed_file *f = &files->files[i];
        bool held = records[i] && is_untouched(&f->source.info, records[i]);
        file_state state = held ? FILE_FINISHED : blocked ? FILE_GROWING : source_state(&f->source, quiet_ms);
        blocked |= in_order && state == FILE_GROWING;
        if (state == FILE_FINISHED) memmove(&files->files[kept++], f, sizeof *f);
    }
    *left = files->count - kept, files->count = kept;
    return CALVE_OK;
}

calve_status new_files_review(table *t, const feed_plan *files, const calve_load_options *o, bool *held,
                              calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    comparison c = {files, NULL, table_name(t), o->replace_partition, o->merge_key};
    TRY(find_records(t, files, &a, &c.records, err));
    for (size_t i = 0; i < files->count; i++) held[i] = c.records[i] != NULL;
    if (o->force) return CALVE_OK;
    TRY(threads_for(files->budget.threads, files->count, compare, &c, err));

    loaded_file *renewed = NULL;
    size_t nrenewed = 0;
    for (size_t i = 0; i < files->count; i++) {
        const file_info *now = &files->files[i].source.info;
        if (held[i] && !is_untouched(now, c.records[i]) && !o->dry_run) {
            loaded_file *record = ARENA_PUSH(&a, renewed, nrenewed);
            TRY_ALLOC(record);
            *record = *c.records[i];
            record->modified_ns = now->modified_ns, record->changed_ns = now->changed_ns;
        }
    }
    return nrenewed ? history_add(t, renewed, nrenewed, false, err) : CALVE_OK;
}

calve_status new_files_record(transaction *tx, table *t, const feed_plan *files, bool forced, calve_error *err) {
    return new_files_record_as(transaction_id(tx), t, files, forced, err);
}

calve_status new_files_record_as(const char *load_id, table *t, const feed_plan *files, bool forced, calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    loaded_file *records = ARENA_NEW(&a, loaded_file, files->count);
    TRY_ALLOC(records);
    size_t count = 0;
    int64_t now_us = clock_epoch_us();
    for (const feed_file *f = files->files; f < files->files + files->count; f++) {
        const file_info *info = &f->source.info;
        if (f->source.piped) continue;
        records[count++] = (loaded_file){info->location, info->size,       info->modified_ns, info->changed_ns,
                                         f->digest,      (int64_t)f->rows, load_id,           now_us};
    }
    return count ? history_add(t, records, count, forced, err) : CALVE_OK;
}
