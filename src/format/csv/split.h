/* split.h: cuts a text stream into pieces of whole records, exactly, for any number of threads.
 *
 * A thread takes a part of the stream, which is cut anywhere, and works out on its own where the part's last record
 * would end for each of the two states that can hold after the part's first line (S2 of scan.h). Then it waits for its
 * turn, in which it learns the true state and line number, takes the unfinished record that the part before left over,
 * and leaves its own. A turn touches only those leftovers.
 *
 * Records that are not lines are found in the turn itself, from the start of the leftover. */
#pragma once

#include "base/threads.h"
#include "format/csv/frame.h"
#include "format/format.h"
#include "format/text_stream.h"

enum { CSV_HEAD_BYTES = 64 * KIB };

typedef struct {
    text_stream *stream;
    const char *name; /* for messages */
    csv_dialect dialect;
    csv_framing framing;

    pthread_mutex_t lock; /* guards all below */
    pthread_cond_t turn_passed;
    uint64_t turn;       /* the number of the part that is next */
    uint64_t first_part; /* the number of the part that makes piece 0 */
    buffer carry;        /* text that is in no piece yet; it starts with a record */
    size_t carry_quoted; /* the carry has no record end before this offset, and is inside quotes there unless it is 0 */
    uint64_t line;       /* on which the carry starts */
    uint64_t stored_bytes; /* that no piece has reported */
    bool head_is_all;      /* the stream ended within the head, which is not yet claimed */
    bool ends_early;       /* the stream is a share that others follow */
    calve_error failure;   /* once a part has failed, so does every later one */
} csv_splitter;

/* A zeroed piece is ready, and keeps its memory from one claim to the next. */
typedef struct {
    bool claimed, last;
    span text;     /* whole records, perhaps none, fit for scan.h. Only the stream's last record can be unfinished */
    uint64_t line; /* on which it starts */
    size_t lines;  /* in its whole records */
    uint64_t number, stored_bytes;
    buffer part, front;
} csv_piece;

/* Takes the stream. */
void csv_splitter_init(csv_splitter *s, text_stream *stream, const char *name);
void csv_splitter_free(csv_splitter *s);

/* Before any claim, one thread may look at the head of the text, add about `size` bytes to it, and drop records from
 * its start. The head is fit for scan.h, and ends with a line end once it is all of the text. */
span csv_head(const csv_splitter *s);
FALLIBLE csv_head_extend(csv_splitter *s, size_t size, calve_error *err);
void csv_head_drop(csv_splitter *s, size_t size);

/* Reads the first head, refuses what is not text, and drops a byte-order mark and then as csv_head_skip_lines. */
FALLIBLE csv_head_begin(csv_splitter *s, uint64_t skip_lines, calve_error *err);
/* Drops lines as an editor counts them, whatever quotes they have, and the blank ones after those. */
FALLIBLE csv_head_skip_lines(csv_splitter *s, uint64_t count, calve_error *err);

/* Finds the ends of records in another syntax. Each claim has its own, and an implementation begins with this. */
typedef struct csv_cutter csv_cutter;
struct csv_cutter {
    void (*outline)(csv_cutter *c, span part); /* before the part's turn */
    /* In its turn: the offset after the last record that ends in the part, or 0. */
    size_t (*cut)(csv_cutter *c, span carry, span part, bool last);
};

/* The size for the next claim, given the text that would fill a batch, or 0 if that is not known yet. */
size_t csv_piece_size(const csv_splitter *s, size_t batch_bytes, const read_options *options);
/* Takes about `size` more bytes of the stream. Without a cutter, the framing says where records end. */
FALLIBLE csv_piece_claim(csv_splitter *s, size_t size, csv_cutter *cutter, csv_piece *piece, calve_error *err);
void csv_piece_free(csv_piece *piece);
