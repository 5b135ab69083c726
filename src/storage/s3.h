/* s3.h: the calls that only S3's API has. Each returns when the server has answered. */
#pragma once

#include "storage/object.h"

#define S3_LEAST_PART_BYTES (5 * MIB) /* but for the last */
enum { S3_MOST_PARTS = 10000, S3_MOST_DELETES = 1000 };

typedef struct {
    char text[128];
} s3_etag;

FALLIBLE s3_begin_upload(const object *o, arena *a, const char **id, calve_error *err);
/* Parts count from 1. `body` has the bytes, and nothing else. */
FALLIBLE s3_put_part(const object *o, const char *id, size_t number, http_request body, s3_etag *out, calve_error *err);
FALLIBLE s3_complete_upload(const object *o, const char *id, const s3_etag *parts, size_t count, bool only_new,
                            uint64_t size, calve_error *err);
FALLIBLE s3_abort_upload(const object *o, const char *id, calve_error *err);

/* After a failure of these three, `*declined` says that the server will not do it so, though another way may work. */
FALLIBLE s3_copy(const object *from, const object *to, bool *declined, calve_error *err);
FALLIBLE s3_copy_part(const object *from, uint64_t offset, uint64_t size, const object *to, const char *id,
                      size_t number, s3_etag *out, bool *declined, calve_error *err);
/* The objects are in one bucket, under one credential. */
FALLIBLE s3_delete(const object *objects, size_t count, bool *declined, calve_error *err);
