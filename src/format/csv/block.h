/* block.h: a run of records, small enough to stay in the cache, cut into rows and cells. Blank lines make no row.
 * The text itself is never changed. A zeroed block is ready, and keeps its memory from one read to the next. */
#pragma once

#include "base/buffer.h"
#include "column/text.h"
#include "format/csv/scan.h"

enum { CSV_BLOCK_ROWS = 512, CSV_TILE = 8 };

/* A block of long rows ends after this much text, so that text, index and output fit the L2 cache together. */
enum { CSV_BLOCK_BYTES = 256 * KIB };

/* Why a read found no whole record. */
typedef enum { CSV_WHOLE, CSV_UNFINISHED, CSV_TOO_MANY_FIELDS } csv_outcome;

typedef struct {
    bool trims; /* set by the caller: spaces around a field without quotes are no part of its cell */

    csv_outcome outcome;
    size_t last_field; /* CSV_UNFINISHED: where the field starts in which the text ends */
    size_t size;       /* of the text that was used */
    size_t rows;
    bool regular; /* every row has the usual number of fields, and none is misquoted */

    /* For each row. */
    uint32_t starts[CSV_BLOCK_ROWS + 1], ends[CSV_BLOCK_ROWS]; /* in the text, without the line end */
    uint32_t fields[CSV_BLOCK_ROWS];
    bool misquoted[CSV_BLOCK_ROWS]; /* text follows a closing quote */

    /* Private. Field f of row r follows the byte bounds[firsts[r] + f] of `base`, where the row runs from opens[r] to
     * stops[r]. `base` is the text, or a copy without doubled quotes. */
    const char *base;
    uint32_t *bounds;
    uint32_t firsts[CSV_BLOCK_ROWS], opens[CSV_BLOCK_ROWS], stops[CSV_BLOCK_ROWS];
    /* The bounds after eight neighbouring fields, turned so that each field's lie together. */
    uint32_t tile[CSV_TILE][CSV_BLOCK_ROWS + 16]; /* the spare keeps the eight out of one cache set */
    size_t tile_number;
    csv_dialect dialect;
    size_t usual_fields;
    bool any_quoted;
    uint32_t voided[CSV_BLOCK_ROWS];
    size_t voided_count;
    uint32_t cell_starts[CSV_BLOCK_ROWS + PADDING], cell_ends[CSV_BLOCK_ROWS + PADDING];
    uint8_t cell_quoted[CSV_BLOCK_ROWS + PADDING];
    buffer bound_memory, mark_memory, dropped_memory, copy;
} csv_block;

/* Reads up to `max_rows` rows from text that starts with a record and is fit for scan.h. Rows of `usual_fields`
 * fields, which is at least 1, take the fast path. False when memory runs out. */
MUST_USE bool csv_block_read(csv_block *b, const csv_dialect *d, span text, size_t max_rows, size_t usual_fields);
void csv_block_free(csv_block *b);

/* One field without its quotes. `*enclosed` tells whether it had them. */
span csv_block_cell(const csv_block *b, size_t row, size_t index, bool *enclosed);

bool csv_block_ends_with_delimiter(const csv_block *b, size_t row);

/* Whether the row has nothing but spaces, tabs and delimiters. */
bool csv_block_row_is_empty(const csv_block *b, size_t row);
/* Takes those out, from `first_row` on, and returns how many. Comes before any row is voided. */
size_t csv_block_drop_empty(csv_block *b, size_t first_row);
void csv_block_drop_row(csv_block *b, size_t row);

/* Makes a row NULL in every column. Each row that is misquoted or has an unusual number of fields must be voided
 * before columns are taken. */
void csv_block_void(csv_block *b, size_t row);

/* One field of every row. Valid until the next call, and quickest when fields are taken in order. */
text_cells csv_block_column(csv_block *b, size_t index);
