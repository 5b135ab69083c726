/* writer.h: columns to Parquet bytes. It does no I/O: the caller stores what it is given, in order.
 *
 *   column --encoder--> row group (position-free) --file--> bytes ... footer
 *
 * Threads: an encoder belongs to one thread. A group passes from thread to thread. A file is used by one at a time. */
#pragma once

#include "column/sparse.h"

typedef struct {
    const schema *schema; /* with field ids; borrowed */
    size_t page_rows;     /* 0 for the default */
} parquet_options;

/* Scratch space, the codec's state, and what was learned about each column from earlier groups. */
typedef struct parquet_encoder parquet_encoder;
FALLIBLE parquet_encoder_new(const parquet_options *options, parquet_encoder **out, calve_error *err);
void parquet_encoder_free(parquet_encoder *e);

/* One encoded row group. Reuse it, since it keeps its memory. */
typedef struct parquet_group parquet_group;
MUST_USE parquet_group *parquet_group_new(void);
void parquet_group_free(parquet_group *g);

/* Encodes the schema's top-level column `index` into the group, and keeps no pointer into the column. Index 0 starts
 * the group afresh, and the others follow in order with the same number of rows, at least one. An encoder may fill
 * several groups in turns. */
FALLIBLE parquet_encode(parquet_encoder *e, size_t index, const sparse_column *c, parquet_group *g, calve_error *err);
size_t parquet_group_bytes(const parquet_group *g);

/* What must be remembered of a file until its footer is written. Small, since thousands are open at once. */
typedef struct parquet_file parquet_file;
FALLIBLE parquet_file_new(const parquet_options *options, parquet_file **out, calve_error *err);
void parquet_file_free(parquet_file *f);

/* Places a complete group at the end of the file and gives the bytes to append, which the group owns. The first
 * group's include the file's magic. */
FALLIBLE parquet_file_add(parquet_file *f, parquet_group *g, span *bytes, calve_error *err);
/* Gives the footer GeoParquet's key, unless the text is empty. It is borrowed until the file is finished. */
void parquet_file_set_geo(parquet_file *f, span text);
/* The memory that the file holds for its footer. */
size_t parquet_file_held_bytes(const parquet_file *f);

typedef struct {
    int64_t rows;
    column_stats *stats; /* one for each primitive field outside lists and maps */
    size_t nstats;
    int64_t *group_offsets;
    size_t ngroups;
} parquet_summary;

/* Appends the page indexes and the footer to `tail`, and describes the file in the arena. */
FALLIBLE parquet_file_finish(parquet_file *f, buffer *tail, arena *a, parquet_summary *out, calve_error *err);
