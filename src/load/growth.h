/* growth.h: shapes that have more columns than their first file: those of a table, of later files and of folders.
 * None of these may be called while files are being read with the shape. */
#pragma once

#include "load/shape.h"

/* A shape whose columns only widen as type_promote allows. */
FALLIBLE shape_from_table(const schema *columns, arena *a, shape *out, calve_error *err);

/* Adds the columns that any of the files names and the shape lacks, in the order of the files. Text shows their types
 * only as it is read. A file that shares no name with the shape is taken for a mistake. */
FALLIBLE shape_add_from_files(shape *s, const feed_plan *files, calve_error *err);

/* Adds the keys of the files' folders that it lacks. */
FALLIBLE shape_add_from_folders(shape *s, const feed_plan *files, calve_error *err);
