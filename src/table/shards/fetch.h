/* fetch.h: the rows of a table that is in shards, as a stream. It sees each commit on all shards or on none.
 * Where the transaction has written to a shard, it reads there through its branch, and so sees its own rows. Those are
 * copied to a scratch file at once, which leaves the branch free. */
#pragma once

#include "table/file_scan.h"
#include "table/shards/sharding.h"

typedef struct {
    const size_t *columns; /* distinct indexes in the schema; with none, batches only count rows */
    size_t count;
    const scan_condition *conditions; /* they spare shards and rows, but the reader must still test each row */
    size_t nconditions;
} fetch_request;

/* The stream needs nothing of the transaction once it is open. */
FALLIBLE fetch_open(const workspace *space, table *t, const fetch_request *request, stream **out, calve_error *err);
void fetch_close(stream *s); /* takes NULL */
/* The index in the table's map of the shard that a batch came from. */
size_t fetch_shard_of(const stream_batch *b);

/* Appends "2 of 4 shards" and the statement that they would run. */
FALLIBLE fetch_explain(table *t, const fetch_request *request, buffer *out, calve_error *err);

/* Has `scan` read these columns of all rows, for file_scan_next. It gets no plan. */
FALLIBLE fetch_as_scan(const workspace *space, table *t, const size_t *columns, size_t count, file_scan *scan,
                       calve_error *err);
