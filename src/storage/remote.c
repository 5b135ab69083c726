#include "storage/remote.h"

#include "storage/objects.h"
#include "storage/s3.h"

#include <stdlib.h>

unsigned storage_threads(const char *location, unsigned locally) {
    return storage_path(location) ? locally : MAX(locally, TRANSFER_THREADS / 2);
}

calve_status remote_stat(const char *location, file_info *out, calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    object o;
    TRY(object_find(location, NULL, &a, &o, err));
    TRY(upload_settle(&o, err));
    TRY(object_stat(&o, out, NULL, err));
    out->location = location, out->url = NULL, out->credential = NULL;
    return CALVE_OK;
}

calve_status objects_put(const char *location, span bytes, calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    SCOPED(http_response_free) http_response response = {0};
    object o;
    TRY(object_find(location, NULL, &a, &o, err));
    return object_send(&o, &(object_request){{.method = "PUT", .body = bytes}, .doing = "writing"}, &response, err);
}

calve_status objects_sync_new(const char *location, calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    object o;
    TRY(object_find(location, NULL, &a, &o, err));
    upload_forbid_replacing(&o);
    return upload_settle(&o, err);
}

static calve_status find_pair(const file_info *from, const char *to, arena *a, object *source, object *target,
                              bool *same_store, calve_error *err) {
    *same_store = false;
    if (storage_path(from->location) || storage_path(to)) return CALVE_OK;
    TRY(object_find(from->url ?: from->location, from->credential, a, source, err));
    TRY(object_find(to, NULL, a, target, err));
    TRY(upload_settle(source, err));
    return object_same_store(source, target, same_store, err);
}

calve_status remote_copy_start(const file_info *from, uint64_t size, const char *to, bool *copied, calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    object source, target;
    bool same_store, declined = false;
    *copied = false;
    TRY(find_pair(from, to, &a, &source, &target, &same_store, err));
    if (!same_store || size <= S3_LEAST_PART_BYTES) return CALVE_OK;
    *copied = upload_copy(&source, size, &target, &declined, err) == CALVE_OK;
    return *copied || declined ? CALVE_OK : err->code;
}

/* It is declined for an object of over 5 GB, or if the target's credential cannot read the source. */
calve_status remote_copy(const char *from, const char *to, bool *copied, calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    object source, target;
    bool same_store, declined = false;
    *copied = false;
    TRY(find_pair(&(file_info){.location = from}, to, &a, &source, &target, &same_store, err));
    if (!same_store) return CALVE_OK;
    *copied = s3_copy(&source, &target, &declined, err) == CALVE_OK;
    return *copied || declined ? CALVE_OK : err->code;
}

calve_status remote_rename(const char *from, const char *to, calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    object source;
    bool renamed;
    TRY(object_find(from, NULL, &a, &source, err));
    TRY(upload_rename(&source, to, &renamed, err));
    calve_status status = renamed ? CALVE_OK : storage_link(from, to, err);
    if (status == CALVE_OK) status = remote_sync(&to, 1, err);
    if (status != CALVE_OK) storage_abandon(to);
    return status != CALVE_OK || renamed ? status : remote_remove(&from, 1, err);
}

calve_status remote_list(const char *location, arena *a, text_list *names, calve_error *err) {
    object_list found;
    *names = (text_list){0};
    calve_status status = objects_list(location, &(listing_request){0}, a, &found, err);
    if (status != CALVE_OK) return status == CALVE_ENOTFOUND ? CALVE_OK : status;
    for (size_t i = 0; i < found.count; i++) TRY_ALLOC(text_list_add(names, a, found.items[i].name));
    return CALVE_OK;
}

typedef struct {
    object *items;
    size_t count;
} objects;

static calve_status find_all(const char *const *locations, size_t count, arena *a, objects *out, calve_error *err) {
    *out = (objects){0};
    for (size_t i = 0; i < count; i++) {
        if (storage_path(locations[i])) continue;
        object *o = ARENA_PUSH(a, out->items, out->count);
        TRY_ALLOC(o);
        TRY(object_find(locations[i], NULL, a, o, err));
    }
    return CALVE_OK;
}

calve_status storage_finish(const char *location, calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    objects one;
    TRY(find_all(&location, 1, &a, &one, err));
    return one.count ? upload_finish(one.items, err) : CALVE_OK;
}

void storage_abandon(const char *location) {
    SCOPED(arena_free) arena a = {0};
    objects one;
    if (find_all(&location, 1, &a, &one, &(calve_error){0}) == CALVE_OK && one.count) upload_abandon(one.items);
}

void storage_abandon_all(span part_of_location) {
    if (access_current()) upload_abandon_all(access_current(), part_of_location);
}

calve_status remote_sync(const char *const *locations, size_t count, calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    objects all;
    TRY(find_all(locations, count, &a, &all, err));
    for (size_t i = 0; i < all.count; i++) TRY(upload_finish(&all.items[i], err));
    for (size_t i = 0; i < all.count; i++) TRY(upload_settle(&all.items[i], err));
    return CALVE_OK;
}

static calve_status remove_one(void *items, unsigned worker, size_t index, calve_error *err) {
    (void)worker;
    const object *o = (const object *)items + index;
    if (o->api == API_WEB) return error_set(err, CALVE_EUSAGE, "cannot remove %s, a plain URL", o->address.location);
    if (!*o->address.key) return CALVE_OK; /* the request would remove the bucket */
    SCOPED(http_response_free) http_response response = {0};
    calve_status status = object_send(o, &(object_request){{.method = "DELETE"}, .doing = "removing"}, &response, err);
    return status == CALVE_ENOTFOUND ? CALVE_OK : status;
}

static calve_status remove_batch(void *batches, unsigned worker, size_t index, calve_error *err) {
    (void)worker;
    const objects *batch = (const objects *)batches + index;
    bool declined = batch->count == 1 || batch->items->api != API_S3;
    if (!declined && s3_delete(batch->items, batch->count, &declined, err) == CALVE_OK) return CALVE_OK;
    return declined ? threads_for(TRANSFER_THREADS / 4, batch->count, remove_one, batch->items, err) : err->code;
}

static span folder_of(const object *o) {
    return (span){o->address.location, (size_t)(strrchr(o->address.location, '/') - o->address.location)};
}

static int by_folder(const void *a, const void *b) { return span_compare(folder_of(a), folder_of(b)); }

/* A batch keeps to one folder, since another may have another credential. */
calve_status remote_remove(const char *const *locations, size_t count, calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    objects all, *batches = NULL, *last = NULL;
    size_t nbatches = 0;
    TRY(find_all(locations, count, &a, &all, err));
    if (all.count) qsort(all.items, all.count, sizeof *all.items, by_folder);
    for (object *o = all.items; o < all.items + all.count; o++) {
        upload_abandon(o);
        if (!last || last->count == S3_MOST_DELETES || by_folder(last->items, o) != 0) {
            TRY_ALLOC(last = ARENA_PUSH(&a, batches, nbatches));
            last->items = o;
        }
        last->count++;
    }
    return threads_for(TRANSFER_THREADS / 4, nbatches, remove_batch, batches, err);
}
