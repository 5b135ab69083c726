/* decode.h: records to columns. Each step appends the values that it meets to its own buffers, with nothing for a NULL,
 * and the columns are put together once for a batch. */
#pragma once

#include "format/avro/plan.h"

typedef struct avro_node avro_node;

/* A zeroed one is ready. It keeps its buffers from file to file. */
typedef struct {
    const avro_plan *plan;
    avro_node *nodes; /* one for each step */
    size_t capacity;
    size_t row_bytes;   /* the slot_bytes of the chosen columns */
    size_t rows, bytes; /* of the batch so far */
    size_t most_bytes;  /* that the row in hand may bring `bytes` to */
} avro_decoder;

/* Borrows the plan. Every column is skipped until it is chosen. */
FALLIBLE avro_decoder_start(avro_decoder *d, const avro_plan *plan, calve_error *err);
void avro_decoder_choose(avro_decoder *d, size_t source);
void avro_decoder_free(avro_decoder *d);

/* Begins a batch. */
FALLIBLE avro_decoder_clear(avro_decoder *d, calve_error *err);
/* Adds records, which PADDING bytes follow, until they end or the batch reaches one of its limits. After a failure,
 * `rows` counts those before the one that failed. */
FALLIBLE avro_decoder_add(avro_decoder *d, avro_records *records, size_t max_rows, size_t max_bytes, calve_error *err);
/* A chosen column of the batch, in the decoder and in faults->arena. Once for each. False when memory runs out. */
MUST_USE bool avro_decoder_column(avro_decoder *d, size_t source, fault_list *faults, column *out);
