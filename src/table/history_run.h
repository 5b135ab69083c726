/* history_run.h: one history file: records in order of location, and the head of the older history beneath them.
 * Numbers are little-endian. The header has a checksum of its own, so that it can be read alone.
 *
 *     header   "CALVEFH1", u64 records, u64 XXH3 of the records, the head beneath in 40 bytes, u64 XXH3 of all that
 *     record   u64 size, i64 modified, i64 changed, u128 hash, i64 rows, i64 loaded at, location, 0, load id, 0 */
#pragma once

#include "storage/storage.h"
#include "table/history.h"

enum { RUN_HEADER_BYTES = 72 };

/* In order of location. */
typedef struct {
    loaded_file *items;
    size_t count;
} record_list;

typedef struct history_run {
    const char *head; /* its own */
    char beneath[40];
    size_t count;
    uint64_t checksum;
    loaded_file *records; /* NULL until they are decoded */
} history_run;

/* Both give CALVE_EDATA for damage. The records borrow the bytes, which are those after the header. */
FALLIBLE run_decode_header(const char bytes[RUN_HEADER_BYTES], history_run *run, calve_error *err);
FALLIBLE run_decode_records(span bytes, arena *a, history_run *run, calve_error *err);

/* Checks the whole file likewise, in little memory, and keeps just the records of these sorted locations. */
FALLIBLE run_pick_records(const history_run *run, file *f, text_list wanted, arena *a, record_list *out,
                          calve_error *err);

/* Fills an empty buffer. The records are in order, with no location twice. */
void run_encode(const loaded_file *records, size_t count, const char *beneath, buffer *out);
