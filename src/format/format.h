/* format.h: what the pipeline asks of an input format.
 *
 *   file --open--> input --claim--> a piece, held by one cursor --next--> batch, batch, ...
 *
 * An input is one open file, shared by all workers. Each worker has one cursor for each format, which keeps its
 * buffers from piece to piece and from file to file. */
#pragma once

#include "column/text.h"
#include "storage/storage.h"

typedef enum { HEADER_DETECT, HEADER_PRESENT, HEADER_ABSENT } header_choice;

enum { MOST_HEADER_ROWS = 16 };

typedef enum { TOTALS_KEEP, TOTALS_DETECT, TOTALS_SKIP } totals_choice;

/* Borrowed by every input opened with them. */
typedef struct {
    const char *delimiter; /* NULL to detect it */
    header_choice header;
    size_t header_rows; /* with HEADER_PRESENT: the names and the rows under them that are no data; 0 for 1 */
    totals_choice totals;
    _Atomic bool *totals_found;     /* is set when TOTALS_DETECT skips one; may be NULL */
    const char *encoding;           /* NULL for UTF-8 */
    uint64_t skip_lines;            /* at the start of each text file */
    bool trims;                     /* spaces around a field without quotes are no part of it */
    bool skips_empty_rows;          /* a line of only spaces and delimiters makes no row */
    _Atomic uint64_t *rows_skipped; /* gains those, and the lines above a header; may be NULL */
    const schema *expected;         /* the columns that the caller hopes to find, if it knows: evidence for detection */
    size_t cursor_bytes;            /* what one cursor should hold at most, beside its batch */
    /* JSON only. Paths are between commas; see json/path.h. */
    const char *column_paths, *record_path; /* may be NULL */
    struct json_findings *findings;         /* may be NULL */
    bool ignores_other_keys;                /* a key that is not expected makes no bad row */
    unsigned threads;                       /* how many cursors may be at work, to size the pieces */
    bool steady_pieces;                     /* every reading cuts a file in the same places, whatever the threads do */
} read_options;

typedef struct input_format input_format;

/* Each format's own input begins with this. */
typedef struct {
    const input_format *format;
    const char *name; /* for messages */
    schema columns;   /* in a format without types, all are strings */
    bool blank;       /* a typed file of no bytes, which has no rows and so lacks no column */
    bool named;       /* false for text without a header: the columns are c1, c2, ... and match by position */
    bool semicolons;  /* part the fields, as they do where the decimal mark is a comma */
    bool divisible;   /* processes can share it out: see `confine` */
    /* The flags that would pin what was guessed, such as "--delimiter ';' --header"; NULL when nothing was. */
    const char *detected;
} input;

/* Which values that a column's type does not hold may change the type; see json/findings.h. */
typedef enum { LEARN_NOTHING, LEARN_MISFITS, LEARN_ALL_BUT_TEXT, LEARN_ALL } read_learning;

/* One column of the batches that a cursor makes. */
typedef struct {
    size_t source;        /* its index in input.columns */
    const datatype *type; /* a format without types converts straight to this; the others give their own type */
    text_style style;
    read_learning learning; /* from LEARN_ALL_BUT_TEXT on, the type is a guess */
} read_column;

/* The same request serves every piece of one input. */
typedef struct {
    const read_column *columns;
    size_t count;
    /* The input's columns are matched by position, and a row must have this many. 0 for a named input. */
    size_t positions;
} read_request;

typedef struct {
    uint64_t line; /* from 1: the line on which the row starts, or the row's number in a columnar file */
    span raw;      /* text only: the row's original bytes, without its line end */
} row_origin;

typedef struct {
    bool claimed;          /* false when the input has no piece left */
    uint64_t number;       /* pieces count from 0 in file order */
    uint64_t stored_bytes; /* this piece's share of the file, for progress */
} piece_info;

/* A file's bytes in ranges that follow each other give each of its rows to one share. */
typedef struct {
    uint64_t from, to; /* multiples of SHARE_ALIGNMENT, but for the file's end */
    /* Text only, from the skims of all its shares: where the share's records start and end, and on which line. The
     * first starts at 0. */
    uint64_t start, end, line;
} input_share;
enum { SHARE_ALIGNMENT = 32 * KIB };

/* The lines that start in a share, for each state in which the first may start: outside quotes, and inside. */
typedef struct {
    uint64_t lines; /* the first share counts from the number of its first row's line */
    struct {
        uint64_t cut, lines; /* the offset after the last record end, or 0, and the lines before it */
        bool ends_inside;
    } from[2];
} share_skim;

typedef struct cursor cursor;

enum { FORMAT_MAGIC_BYTES = 64 };

struct input_format {
    const char *name;  /* in lower case: the usual extension, and the `type` of SQL's format options */
    const char *title; /* for messages */
    bool typed;
    bool textual; /* though typed, it converts, samples and locates rows as a format without types does */
    /* Whether a file's first bytes, FORMAT_MAGIC_BYTES unless it is shorter, mark it as this format. May be NULL. */
    bool (*has_magic)(span start);
    /* Reads the header or the footer. Borrows the file until close. Errors name the file as `name`. */
    calve_status (*open)(file *f, const char *name, const read_options *options, input **out, calve_error *err);
    void (*close)(input *in);
    /* Formats without types: shows `see` the non-null values of up to `rows` first rows. Before any claim. */
    calve_status (*sample)(input *in, size_t rows, void (*see)(void *context, size_t column, span text), void *context,
                           calve_error *err);

    cursor *(*cursor_new)(void); /* NULL when memory runs out */
    void (*cursor_free)(cursor *c);
    /* Takes the input's next piece. Any number of cursors may call this at once. It may wait for a claim that another
     * thread has under way, but never for a piece to be read: a cursor may abandon its piece, and its input may be
     * closed before it claims again. */
    calve_status (*claim)(cursor *c, input *in, const read_request *request, piece_info *out, calve_error *err);
    /* The next rows of the piece: at most `max_rows`, fewer if they would take much more than `max_bytes`, and none
     * at its end. The batch lives in faults->arena and in the cursor, until the next call. A row that is bad as a
     * whole is there too, with a fault, so that each row read is either loaded or rejected. */
    calve_status (*next)(cursor *c, size_t max_rows, size_t max_bytes, batch *out, fault_list *faults,
                         calve_error *err);
    /* Where a row of the latest batch came from. Quick when rows are asked for in order. */
    calve_status (*locate)(cursor *c, size_t row, row_origin *out, calve_error *err);
    /* For each row of the latest batch, 0 if it lacks this column of the request. NULL where rows have all columns. */
    const uint8_t *(*presence)(cursor *c, size_t index);

    /* For a divisible input, before any claim. The first leaves it only the pieces of one share. The second is NULL
     * where `from` and `to` are enough for that. */
    void (*confine)(input *in, const input_share *share);
    calve_status (*skim)(input *in, const input_share *share, share_skim *out, calve_error *err);
};

extern const input_format csv_format, json_format, parquet_format, avro_format, orc_format;
