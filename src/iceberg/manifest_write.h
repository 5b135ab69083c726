/* manifest_write.h: writing version 2 manifests and manifest lists. Not for other folders. */
#pragma once

#include "format/avro/container.h"
#include "iceberg/snapshot.h"

/* A sequence number that the commit will assign. */
#define INHERITED INT64_MAX

/* Removing one file rewrites its whole manifest, and a reader skips only whole ones. */
enum { MANIFEST_MOST_ENTRIES = 1024 };

/* Writes entries of one spec and one kind of content, starting another manifest whenever one is large enough, and adds
 * each to `list`. Their sequence numbers stay INHERITED. Set the first group of members and leave the rest zero. */
typedef struct {
    const table_metadata *metadata;
    int32_t spec_id;
    bool deletes;
    int64_t snapshot_id;
    location_source locations;
    arena *arena; /* of the list */
    manifest_list *list;

    /* private */
    struct partition_range *ranges;
    size_t nranges;
    manifest_file row;
    int64_t target_bytes;
    bool started;
    avro_writer avro;
} manifest_writer;

/* Whether the types of all of a spec's fields are known, without which its manifests cannot be written. */
bool manifest_can_write(const table_metadata *m, int32_t spec_id);

FALLIBLE manifest_writer_add(manifest_writer *w, const manifest_entry *entry, calve_error *err);
FALLIBLE manifest_writer_finish(manifest_writer *w, calve_error *err);
void manifest_writer_free(manifest_writer *w);

/* Creates the file s->manifest_list. Every count in the list must be known. */
FALLIBLE manifest_list_write(const table_metadata *m, const snapshot *s, manifest_list list, calve_error *err);

/* The Avro schemas, as JSON in the arena. NULL when memory runs out. */
MUST_USE const char *manifest_avro_schema(const table_metadata *m, const partition_spec *spec, arena *a);
MUST_USE const char *manifest_list_avro_schema(arena *a);

/* Adds counts that came from a file, without overflow. */
static inline int64_t count_sum(int64_t total, int64_t more) {
    return __builtin_add_overflow(total, MAX(more, 0), &total) ? INT64_MAX : total;
}

/* The size of the Avro `fixed` that holds a decimal. */
uint32_t decimal_fixed_bytes(unsigned precision);

/* Every optional field is a union with null first. Writes the branch, and returns `present`. */
static inline bool avro_put_present(buffer *out, bool present) {
    avro_put_long(out, present);
    return present;
}

static inline void avro_put_optional_bytes(buffer *out, span bytes) {
    if (avro_put_present(out, bytes.data)) avro_put_bytes(out, bytes);
}
