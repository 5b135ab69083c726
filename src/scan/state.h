/* state.h: what the files of this folder share about tables and plans. Not for other folders. */
#pragma once

#include "iceberg/location_set.h"
#include "scan/filter.h"
#include "scan/scan.h"

typedef struct {
    data_file file; /* without statistics */
    int64_t sequence_number;
    size_t number; /* among the table's delete files */
    size_t group;  /* shared by those of one kind and one partition that one plan found */
} delete_file;

/* The end of a group, which is in the order of sequence numbers. */
typedef struct {
    const delete_file *items;
    size_t count;
} delete_run;

typedef enum { RUN_POSITIONS, RUN_EQUALITY, RUN_GLOBAL_EQUALITY, RUN_KINDS } run_kind;

/* It does not change once it is settled, so streams read it while later plans are made. */
typedef struct {
    scan_file about;
    data_file file; /* without statistics */
    int64_t sequence_number;

    bool settled;            /* the delete files that apply to it are known: */
    const delete_file **own; /* position deletes, or one deletion vector, for this file alone */
    size_t nown;
    delete_run runs[RUN_KINDS];
} table_file;

struct scan_table {
    scan_source source;
    arena arena;
    name_mapping mapping;
    location_set locations; /* in the order of `files` */
    table_file **files;
    size_t nfiles, ndeletes;
};

typedef struct {
    scan_plan about;
    scan_table *table;
    arena arena;
    filter filter;
    struct index_use *uses;
    size_t nuses;
    size_t manifests, manifests_read;
    uint64_t files; /* the pruned ones too */
} plan;

static inline const table_file *part_file(const scan_part *part) { return (const table_file *)part->file; }

static inline bool is_deletion_vector(const data_file *f) {
    return f->content == CONTENT_POSITION_DELETES && f->format && f->content_size > 0;
}

/* Gives each of the table's unsettled files its deletes (table spec: Scan Planning). `found` lives in the table's
 * arena, has all the delete files of those files' partitions, and is reordered. */
FALLIBLE deletes_assign(scan_table *t, delete_file *found, size_t count, calve_error *err);
