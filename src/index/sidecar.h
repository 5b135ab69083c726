/* sidecar.h: a Puffin file whose one blob is a static tree over the rows of one data file.
 *
 *   PFA1 | nodes, each after its children | trailer | Puffin's footer
 *
 * A node is its level (one byte, 0 for a leaf), its body and a checksum. Above the leaves, a body has for each child a
 * summary of all that lies below it, and the child's offset and size. The trailer has those of the root, and a
 * checksum. I1. Every checksum is seeded with the sidecar's identity and its own offset, so nothing is believed that
 * was written for another data file, another key or another place. I2. Summaries may overlap. So leaves can come in
 * several sorted sections, each of a size that fits in memory. */
#pragma once

#include "index/definition.h"
#include "storage/storage.h"

enum { SIDECAR_NODE_BYTES = 3072 /* a node is closed once it passes this */, SIDECAR_MOST_LEVELS = 32 };

/* Of the data file, and of what the sidecar says about it. `file_id` is something that no other data file has. */
uint64_t sidecar_identity(span file_id, uint64_t size_bytes, const index_definition *d, const field *const *fields);

/* Writing */

/* Makes a summary, which is empty at first, cover another. */
typedef void (*summary_widener)(buffer *summary, span other);

/* Set the first three members, and zero the rest. */
typedef struct {
    const char *location;
    uint64_t identity;
    summary_widener widen;

    uint64_t written;
    buffer pending;
    struct open_node {
        buffer body, summary;
    } levels[SIDECAR_MOST_LEVELS]; /* from 1 */
    unsigned top;
} sidecar_writer;

FALLIBLE sidecar_add_leaf(sidecar_writer *w, const buffer *summary, const buffer *body, calve_error *err);
FALLIBLE sidecar_finish(sidecar_writer *w, const index_definition *d, calve_error *err);
void sidecar_writer_free(sidecar_writer *w);

/* Reading */

/* One bit for each row of a data file. */
typedef struct {
    uint64_t *words;
    uint64_t rows;
} row_set;

MUST_USE bool row_set_new(uint64_t rows, arena *a, row_set *out);
/* False if the rows are not all in the file. */
MUST_USE bool row_set_add(row_set *set, uint64_t first, uint64_t count);
/* The first row from `from` on that is in the set, or that is not; else `end`. */
uint64_t row_set_find(const row_set *set, bool member, uint64_t from, uint64_t end);

/* Each kind of search begins with this. Threads may share one. */
typedef struct sidecar_search sidecar_search;
struct sidecar_search {
    bool (*may_match)(const sidecar_search *self, span summary);
    /* Adds the rows that may match. False if the leaf makes no sense. */
    bool (*read_leaf)(const sidecar_search *self, span summary, span body, row_set *found);
};

typedef struct {
    const char *location;
    uint64_t identity;
    uint64_t most_bytes; /* of leaves; past this, scanning the data file is taken to be quicker */
    uint64_t bytes_read; /* is added to */
} sidecar_lookup;

/* Adds the rows that may match to an empty set. False, whatever it added, if the sidecar cannot tell: it is missing,
 * stale or damaged, too much of it matches, or it cannot be read now. */
MUST_USE bool sidecar_find(sidecar_lookup *lookup, const sidecar_search *search, row_set *found);

/* Whether there is a sidecar of this identity, judging by its trailer. */
bool sidecar_exists(const char *location, uint64_t identity);
