/* reader.h: the columns of one stripe, from some row on. One thread at a time. */
#pragma once

#include "column/column.h"
#include "column/fault.h"
#include "format/orc/footer.h"
#include "format/orc/runs.h"
#include "format/orc/zone.h"

/* The first three are in the order in which an index gives their positions. SECOND is lengths, scales or nanoseconds.
 */
enum { STREAM_PRESENT, STREAM_DATA, STREAM_SECOND, STREAM_DICTIONARY, STREAM_INDEX, STREAM_COUNT };

/* One stream of a column, and where reading starts in it. */
typedef struct {
    orc_runs runs;
    bool listed;
    uint64_t offset, end; /* in the file */
    struct {
        uint64_t chunk, plain_bytes, values; /* each counted from the one before */
        uint64_t last_chunk;                 /* where the rows after those wanted start */
    } position;
} orc_part;

typedef struct {
    const orc_type *type;
    bool chosen;
    orc_part parts[STREAM_COUNT];
    bool coded;
    size_t entry_count, longest_entry;
    bool entries_sound; /* they are valid UTF-8 */
    buffer entry_offsets;
    dictionary dictionary; /* its id is 0 until it is loaded */
} orc_column;

/* A zeroed one is ready. It keeps its buffers from stripe to stripe and from file to file. */
typedef struct {
    const orc_footer *footer;
    const orc_stripe *stripe;
    orc_commons commons;
    orc_column *columns; /* by number */
    size_t capacity;
    orc_stream stripe_footer;
    buffer listed, fetched; /* of pointers to parts and to streams, in file order */
    zone zone;
    buffer zone_name;
} orc_reader;

/* stripe.c */

/* Borrows the footer. No column is chosen but the root. */
FALLIBLE orc_reader_start(orc_reader *r, const orc_footer *footer, calve_error *err);
/* A column and all those inside it. */
void orc_reader_choose(orc_reader *r, size_t number);
FALLIBLE orc_reader_enter(orc_reader *r, const orc_stripe *stripe, calve_error *err);
/* Goes to a row of the stripe that starts a stride, and reads ahead towards `end_row` within `most_bytes`. Where the
 * index cannot be used, it goes to row 0 and says so in *row. */
FALLIBLE orc_reader_seek(orc_reader *r, uint64_t *row, uint64_t end_row, size_t most_bytes, calve_error *err);
void orc_reader_free(orc_reader *r);

/* column.c */

/* Gives the column its dictionary, from streams that have just started. */
FALLIBLE orc_column_load_dictionary(orc_reader *r, orc_column *c, calve_error *err);
/* Which of the next `slots` values are not NULL, and how many. `valid` is NULL if all are. */
FALLIBLE orc_column_take_present(orc_column *c, size_t slots, uint8_t **valid, size_t *count, calve_error *err);
/* Adds what the strings and entries of the next `slots` values would take to *bytes, and may stop once that passes
 * `most_bytes`, which is at most 1 GiB. Values must be measured before they are read. */
FALLIBLE orc_column_measure(orc_column *c, size_t slots, size_t most_bytes, size_t *bytes, calve_error *err);
/* The result lives in the reader and in faults->arena. */
FALLIBLE orc_column_read(orc_reader *r, orc_column *c, size_t slots, fault_list *faults, column *out, calve_error *err);

/* values.c */

/* Fills a column that has its type and its rows, none of them NULL, with booleans, numbers or times. */
FALLIBLE orc_values_read(const orc_reader *r, orc_column *c, fault_list *faults, column *out, calve_error *err);

static inline orc_column *orc_column_end(orc_column *c) { return c + c->type->size; }
static inline orc_runs *orc_column_runs(orc_column *c, int stream) { return &c->parts[stream].runs; }
