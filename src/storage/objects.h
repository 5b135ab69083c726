/* objects.h: what only object storage has. A folder here is a prefix that ends at a slash. */
#pragma once

#include "storage/storage.h"

typedef struct {
    const char *name; /* what follows the folder; a folder's own has no slash at its end */
    bool is_folder;
    file_info info;
    const char *etag; /* as the server spells it; may be empty */
} listed_object;

typedef struct {
    const char *starting; /* only names that start so; may be NULL */
    bool deep;            /* every object below, and no folders; else the folder's own entries */
    bool interruptible;   /* a cancellation ends it, as it must not end the tidying up after one */
    /* For a deep listing; may be NULL. Given a name, the length of its start up to a slash if the folder that ends
     * there is of no interest, or else 0. What lies in such a folder is left out, and its further pages are not
     * fetched. */
    size_t (*unwanted)(void *context, const char *name);
    void *context;
} listing_request;

typedef struct {
    listed_object *items; /* objects are in the order of their names' bytes, and so are folders */
    size_t count;
} object_list;

/* A folder with nothing in it is empty, but a missing bucket is CALVE_ENOTFOUND. The empty objects that some tools make
 * to stand for folders are left out. */
FALLIBLE objects_list(const char *folder, const listing_request *request, arena *a, object_list *out, calve_error *err);

/* A hint that an object which never changes will soon be given to storage_read_all. It does nothing to a local file. */
enum { OBJECTS_MOST_AHEAD = 16 };
void objects_fetch_ahead(const char *location, uint64_t size);

/* Creates or replaces a small object in one request. */
FALLIBLE objects_put(const char *location, span bytes, calve_error *err);

/* As storage_sync, but the server is asked to refuse the object if one of its name has appeared: CALVE_ECONFLICT. */
FALLIBLE objects_sync_new(const char *location, calve_error *err);

typedef struct {
    const char *location, *id;
    int64_t started_ns;
} unfinished_upload;

/* The multipart uploads anywhere below a folder that were neither completed nor aborted, whoever began them. There are
 * none for a credential that may not list them, as vended ones often may not. */
FALLIBLE objects_list_uploads(const char *folder, arena *a, unfinished_upload **out, size_t *count, calve_error *err);
/* One that is already gone is no failure. */
FALLIBLE objects_abort_upload(const unfinished_upload *unfinished, calve_error *err);
