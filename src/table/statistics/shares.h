/* shares.h: a table's data files, divided among its partitions: Oracle's if it has them, and else Iceberg's. Only a
 * file whose partition the manifests do not prove has its keys read. */
#pragma once

#include "table/file_scan.h"
#include "table/placement.h"

typedef struct {
    const char *name; /* "" for a table without partitions, and for rows that fit none */
    int32_t number;   /* among Oracle's partitions, or PLACE_NONE */
    text_list files;  /* sorted */
    bool mixed;       /* a file may have rows of other partitions too */
    uint64_t version; /* changes whenever its rows may have; 0 without files */
} share;

typedef struct {
    const placer *placer; /* NULL without Oracle's partitions */
    share *items;         /* those that have files, in order of name */
    size_t count;
} shares;

FALLIBLE shares_take(const workspace *space, table *t, arena *a, shares *out, calve_error *err);
/* NULL if that partition has no files. */
const share *shares_find(const shares *all, const char *name);
