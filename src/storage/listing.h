/* listing.h: the parts of a listing that storage/ and its fuzzer share. */
#pragma once

#include "storage/object.h"
#include "storage/objects.h"

typedef struct {
    const char *key;
    bool is_folder;
    uint64_t size;
    int64_t modified_ns;
    const char *etag; /* may be NULL */
} page_entry;

typedef struct {
    page_entry *entries;
    size_t count;
    const char *next; /* what asks for the next page, or NULL after the last */
    bool by_marker;   /* the server has only the first version of S3's listing, and `next` is a key */
} listing_page;

FALLIBLE listing_parse(object_api api, span body, arena *a, listing_page *out, calve_error *err);

/* The unfinished uploads in the object's bucket whose keys start so. */
FALLIBLE listing_uploads(const object *o, const char *prefix, arena *a, unfinished_upload **out, size_t *count,
                         calve_error *err);
