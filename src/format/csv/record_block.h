/* record_block.h: a run of records under a layout. The scanner cuts it where the layout is a plain dialect and the run
 * holds nothing that the scanner would read differently. Any other run is cut by fields.h, to the same values. */
#pragma once

#include "format/csv/fields.h"
#include "format/csv/problem.h"
#include "format/format.h"

/* How one file is read. */
typedef struct {
    const record_layout *layout;
    csv_framing framing;
    const size_t *order; /* the fields that a record has, as indexes in the layout */
    size_t count;
    size_t *slots;   /* for each of those fields, by its index, its place in that order */
    csv_shape shape; /* of the file's usual record, which may have further fields */
    bool plain;      /* the scanner knows the dialect */
} record_plan;

typedef struct {
    const record_plan *plan;
    const read_request *request; /* its sources are the layout's fields */
    const csv_source *source;
    csv_block *block; /* gets the rows' number, size, starts and ends, however they are cut */
} record_job;

/* A zeroed one is ready once it has a job, and keeps its memory from one read to the next. */
typedef struct {
    record_job job;
    bool scanned;
    arena arena;
    buffer text;
    uint32_t *starts, *ends; /* in `text`, column after column */
    uint8_t *enclosed;
} record_block;

/* Reads from this offset in the source, and gives each bad or discarded record a fault. After an error the block holds
 * the rows that come before it. */
FALLIBLE record_block_read(record_block *r, size_t offset, size_t rows_before, size_t max_rows, fault_list *faults,
                           calve_error *err);
/* One column of the request, with a fault for each value that is longer than its field. */
text_cells record_block_column(record_block *r, size_t index, size_t rows_before, fault_list *faults);
void record_block_free(record_block *r);

/* Whether a record holds nothing but line ends. */
bool record_is_blank(span record);
