/* upload.h: objects that are being written, behind storage_write. README.md tells how their bytes wait and leave. */
#pragma once

#include "storage/storage.h"

typedef struct upload upload;
typedef struct object object;
struct storage_access;

enum { UPLOAD_SLOTS = 512 };

/* What the uploads of one access share. An upload is forgotten once it has succeeded, or is abandoned. */
typedef struct {
    upload *slots[UPLOAD_SLOTS]; /* by the hash of the location */
    const upload *failed;        /* the latest to fail, or NULL */
    size_t gathering_bytes;      /* in memory, and not enough for a request yet */
    size_t leaving_bytes, leaving_spilled_bytes;
    int spill_fd;
    uint64_t spill_end;
} upload_table;

FALLIBLE upload_write(const char *location, uint64_t offset, span bytes, calve_error *err);
/* Begins an object with the first bytes of another, which the server copies. `*declined` if it cannot. */
FALLIBLE upload_copy(const object *from, uint64_t size, const object *to, bool *declined, calve_error *err);
void upload_forbid_replacing(const object *o);
/* These two pass over an object that is not being written. The first does not wait. */
FALLIBLE upload_finish(const object *o, calve_error *err);
FALLIBLE upload_settle(const object *o, calve_error *err);
/* Gives an upload another name, if none of it has left. */
FALLIBLE upload_rename(const object *from, const char *to, bool *renamed, calve_error *err);
/* These return when no request of theirs is under way. One that was finished may have become an object. */
void upload_abandon(const object *o);
void upload_abandon_all(struct storage_access *access, span part_of_location);
