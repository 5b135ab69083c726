/* arrangement.h: what a table remembers about how rows are to be written to it. Columns are named by field id, so the
 * settings survive a rename by any engine.
 *
 *   linear clustering        Iceberg's sort order
 *   interleaved clustering   calve.interleaved = 2,5,4
 *   when not to cluster      calve.cluster-on-load = false, calve.cluster-on-movement = false
 *   point columns            calve.point.<id> = <longitude id>,<latitude id>
 *   file size                write.target-file-size-bytes */
#pragma once

#include "load/match.h"
#include "load/sink.h"
#include "table/table.h"

typedef struct {
    clustering clustering;
    point_rule *points;
    size_t npoints;
    size_t target_file_bytes;          /* 0 for the default */
    bool not_on_load, not_on_movement; /* new rows, or rows that only move between files, are left unclustered */
} arrangement;

#define DEFAULT_TARGET_FILE_BYTES (512 * MIB)

/* A setting that names a dropped column, or a sort order that we cannot follow, is left out. */
FALLIBLE arrangement_read(const table_metadata *m, arena *a, arrangement *out, calve_error *err);
/* Adds the settings to a new table's definition, which has its schema. Its properties must be an ARENA_PUSH array. */
FALLIBLE arrangement_define(const arrangement *l, arena *a, table_definition *definition, calve_error *err);
/* Replaces an existing table's clustering, and when it applies. No row moves. */
FALLIBLE arrangement_set_clustering(table *t, const arrangement *l, calve_error *err);

/* Checks the columns' number and types. */
FALLIBLE arrangement_check_clustering(const clustering *by, const schema *columns, calve_error *err);
/* "at, lon, lat": sorted by one column, interleaved for several. */
FALLIBLE arrangement_parse_clustering(const char *text, const schema *columns, arena *a, clustering *out,
                                      calve_error *err);
bool arrangement_same_clustering(const clustering *a, const clustering *b);
