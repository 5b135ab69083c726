/* metadata.h: a table's metadata file (table spec: Table Metadata). Reads versions 1 to 3; changes only version 2.
 * I1. The JSON document is the truth and the struct is a read-only view of it, so unknown keys survive a commit.
 * I2. Whatever the view has pointed to stays valid until metadata_free, even after a change.
 * I3. Timestamps in the logs never run backwards, whatever the clock does.
 * I4. After a change fails, the metadata is only fit to be freed.
 * Threads: any number may read; a change needs it alone. */
#pragma once

#include "iceberg/partition.h"

#define NO_SNAPSHOT INT64_C(-1)

typedef struct {
    const char *key, *value;
} property;

typedef struct {
    property *items;
    size_t count;
} property_list;

/* NULL where the key is absent. */
const char *property_find(property_list list, const char *key);
/* The fallback where the key is absent or its value is no integer. */
int64_t property_integer(property_list list, const char *key, int64_t fallback);

typedef struct {
    int64_t id, parent_id, sequence_number, timestamp_ms;
    int32_t schema_id;         /* or -1 */
    const char *manifest_list; /* NULL where a version 1 snapshot names its manifests itself: */
    const char **manifests;
    size_t nmanifests;
    property_list summary; /* "operation" is among them */
    span text;             /* its JSON, once it is in a table's metadata */
} snapshot;

typedef struct {
    const char *name;
    int64_t snapshot_id;
    bool tag;                                           /* else a branch */
    int64_t min_snapshots_to_keep, max_snapshot_age_ms; /* a branch's own retention, or 0 */
} snapshot_ref;

typedef struct {
    int32_t source_id;
    transform transform;
    bool descending, nulls_last;
} sort_field;

typedef struct {
    int32_t id; /* 0 is the unsorted order */
    sort_field *fields;
    size_t count;
} sort_order;

/* An entry of the snapshot log, of the metadata log, or of the lists of statistics files. */
typedef struct {
    int64_t timestamp_ms; /* in the logs */
    int64_t snapshot_id;  /* in the snapshot log and for statistics */
    const char *location; /* in the metadata log and for statistics */
} metadata_entry;

typedef struct {
    metadata_entry *items;
    size_t count;
} metadata_entries;

typedef struct {
    const char *file;    /* where it was last read from or written to; NULL for a new table */
    const char *catalog; /* for whoever loaded it to say which mounted catalog has the table; borrowed */
    int format_version;
    const char *uuid, *location;
    int64_t last_sequence_number, last_updated_ms;
    int32_t last_column_id;
    property_list properties;

    int32_t schema_id;
    schema schema; /* the current one, with its declared rules */
    const partition_spec *spec;
    partition_spec *specs;
    size_t nspecs;
    const sort_order *order;
    sort_order *orders;
    size_t norders;

    const snapshot *current; /* NULL while the table has none */
    snapshot *snapshots;
    size_t nsnapshots;
    snapshot_ref *refs; /* "main" is among them whenever there is a current snapshot */
    size_t nrefs;
    metadata_entries snapshot_log, metadata_log; /* oldest first */
    metadata_entries statistics;                 /* table and partition statistics files */

    struct metadata_state *state; /* private */
} table_metadata;

/* Reading. The text may be gzipped. A current column of a type that we cannot hold is CALVE_EDATA. */
FALLIBLE metadata_read(const char *location, table_metadata **out, calve_error *err);
FALLIBLE metadata_parse(span text, const char *location, table_metadata **out, calve_error *err);
/* What metadata_parse reads. False when memory runs out. */
MUST_USE bool metadata_print(const table_metadata *m, buffer *out);
/* An independent copy, with the same changes pending. */
FALLIBLE metadata_copy(const table_metadata *m, table_metadata **out, calve_error *err);
void metadata_free(table_metadata *m); /* takes NULL */
static inline void metadata_release(table_metadata **m) { metadata_free(*m); }

/* Each gives NULL where there is none. */
const snapshot *metadata_snapshot(const table_metadata *m, int64_t id);
const partition_spec *metadata_spec(const table_metadata *m, int32_t id);
/* The type of a primitive field at any depth, from the current schema or else the latest that had it. */
const datatype *metadata_field_type(const table_metadata *m, int32_t field_id);
/* The type of a partition field's values. NULL where the transform or the source column is unknown. */
const datatype *metadata_partition_type(const table_metadata *m, const partition_field *f);

/* Any of the table's schemas, for time travel. */
FALLIBLE metadata_schema(const table_metadata *m, int32_t id, arena *a, schema *out, calve_error *err);
/* What a primitive field holds in files written before it was added: NULL, unless version 3 gave it a default. */
FALLIBLE metadata_initial_default(const table_metadata *m, int32_t field_id, arena *a, value *out, calve_error *err);

/* Field ids for data files that carry none (table spec: Name Mapping Serialization). Empty if the table has none. */
typedef struct name_mapping {
    struct mapped_field *fields;
    size_t count;
} name_mapping;
typedef struct mapped_field {
    int32_t id; /* or 0 */
    const char **names;
    size_t nnames;
    name_mapping children;
} mapped_field;
FALLIBLE metadata_name_mapping(const table_metadata *m, arena *a, name_mapping *out, calve_error *err);

/* Changing. Each function is one of the updates that a REST catalog knows. The first change after a read or a write
 * enters the old file in the metadata log. */

typedef struct {
    const char *uuid, *location;
    const schema *schema;       /* with its field ids */
    const partition_spec *spec; /* NULL for none */
    const sort_order *order;    /* NULL for none; gets id 1 */
    property_list properties;
    int32_t last_column_id; /* where ids above the schema's own are to stay unused */
} table_definition;
FALLIBLE metadata_new(const table_definition *definition, table_metadata **out, calve_error *err);

/* Refuses, as CALVE_EUSAGE, a table that we can read but not write. Every change checks this too. */
FALLIBLE metadata_check_writable(const table_metadata *m, calve_error *err);

/* Makes this the current schema and records its declared rules. New fields take ids above last_column_id. The caller
 * has checked that the evolution is legal. */
FALLIBLE metadata_set_schema(table_metadata *m, const schema *columns, calve_error *err);
/* Each makes this the default, and chooses the ids: those of an earlier one that is alike, or new ones. */
FALLIBLE metadata_set_spec(table_metadata *m, const partition_spec *spec, calve_error *err);
FALLIBLE metadata_set_order(table_metadata *m, const sort_order *order, calve_error *err);
/* A NULL value removes the property. */
FALLIBLE metadata_set_property(table_metadata *m, const char *key, const char *text, calve_error *err);
/* Adds a snapshot and moves main to it. Its timestamp is set here. Most callers want snapshot_apply. */
FALLIBLE metadata_add_snapshot(table_metadata *m, const snapshot *s, calve_error *err);
/* Moves main to a snapshot that the table has, else CALVE_ENOTFOUND. */
FALLIBLE metadata_set_current(table_metadata *m, int64_t snapshot_id, calve_error *err);
/* Forgets snapshots and their statistics files. No ref may name one. Call reach_expired first to learn their files. */
FALLIBLE metadata_remove_snapshots(table_metadata *m, const int64_t *ids, size_t count, calve_error *err);
/* Keeps the newest `keep` earlier metadata files in the log, and reports the others. */
FALLIBLE metadata_trim_log(table_metadata *m, size_t keep, metadata_entries *dropped, calve_error *err);

/* Creates the file, which the caller must sync, and makes it m->file. Works without any change too. */
FALLIBLE metadata_write(table_metadata *m, const char *location, calve_error *err);
