/* delete_rows.h: reading delete files, and the memory that their contents may take. */
#pragma once

#include "scan/state.h"

#include <stdatomic.h>

/* What the deletes of one stream share. */
typedef struct {
    const scan_table *table;
    budget budget;
    atomic_size_t used_bytes;
} delete_context;

/* CALVE_ENOMEM if the stream's deletes would pass the budget. Any thread may call it. */
FALLIBLE delete_reserve(delete_context *cx, size_t bytes, calve_error *err);

/* Shows `see` every batch of a Parquet delete file, with one column for each field. */
typedef calve_status (*delete_viewer)(void *context, const batch *rows, calve_error *err);
FALLIBLE delete_rows_read(const delete_context *cx, const delete_file *d, const schema *fields, delete_viewer see,
                          void *context, calve_error *err);

/* Visits once each delete file that is in a run of this kind for some part of the plan. */
typedef calve_status (*delete_visitor)(void *context, const delete_file *d, calve_error *err);
FALLIBLE delete_runs_visit(const plan *p, run_kind kind, delete_visitor visit, void *context, calve_error *err);
