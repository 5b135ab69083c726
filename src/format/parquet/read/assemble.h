/* assemble.h: the levels and values that the leaves of one field have read, made into a column. */
#pragma once

#include "column/column.h"
#include "column/fault.h"
#include "format/parquet/read/chunk.h"

/* A zeroed one is ready. */
typedef struct {
    chunk_reader chunk;
    dictionary dictionary; /* over the chunk's; id 0 until that has been looked at */
    bool dictionary_sound; /* every entry suits the type */
    size_t longest_entry;
    bool coded;
    size_t long_coded_bytes; /* what the codes stand for, where long entries made that worth counting */
} leaf_reader;

/* After chunk_read: keeps the values as codes if that is possible, `may_keep`, and they stand for at most `limit`
 * bytes; else looks them up. */
FALLIBLE assemble_settle_codes(leaf_reader *l, bool may_keep, size_t limit, calve_error *err);

/* `leaves` are those of a top-level node, settled, and have read the same rows. The column lives in them and in
 * faults->arena. New faults have their rows set, but not their columns. */
FALLIBLE assemble_column(const schema_node *node, leaf_reader *leaves, fault_list *faults, column *out,
                         calve_error *err);
