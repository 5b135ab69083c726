/* pieces.h: a write's rows on their way to the merges, as local Parquet files of one partition each.
 * P1. A piece's key stands for its partition and a run of neighbouring tasks, which is as long as pieces of its size
 *     need to fill a file. It follows from counts of rows alone, so every attempt at a task gives a row the same key.
 * P2. A piece's name holds its key, a mark and its rows. A seal is the sum of each mark times its rows, so the merges'
 *     seals add up to the writes' only if each piece was merged once.
 * P3. Attempts give the same marks, and may be mixed, unless the brief says that their rows may differ. */
#pragma once

#include "table/distributed/outpost.h"

/* The task's table, with its files in the task's folder. */
FALLIBLE pieces_open_table(outpost *o, table **out, calve_error *err);

/* Turns that table's files into pieces, and seals the result, which has its number and its counts. `input_bytes` is 0
 * for a stream. */
FALLIBLE pieces_make(outpost *o, const table *t, uint64_t input_bytes, size_t target_file_bytes, task_result *r,
                     arena *a, calve_task_report *out, calve_error *err);

/* Writes the rows of these pieces to the task's table. */
FALLIBLE pieces_merge(outpost *o, const char *const *paths, size_t count, task_result *r, calve_error *err);
