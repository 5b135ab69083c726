/* chunk.h: reading one leaf of one row group, a page at a time, into levels and stored values.
 *
 * An entry is a value, a NULL or an empty list. A reader can go back to a mark, and can be parked, which gives up its
 * page and its dictionary; either way it loads them again when next asked for rows. */
#pragma once

#include "format/parquet/read/page.h"
#include "format/parquet/read/values.h"

typedef struct {
    uint64_t page_offset;
    uint64_t entries_left; /* in the chunk, from the start of that page */
    size_t entries_used;   /* of that page */
} chunk_mark;

/* The memory that a reader gives up when parked. */
typedef struct {
    buffer page;
    dense_values dictionary;
} chunk_memory;

/* What the readers of one cursor share. A zeroed one is ready. */
typedef struct {
    page_loader loader;
    buffer dictionary_page;
    chunk_memory spare;
} chunk_commons;

enum { CHUNK_LOOKAHEAD = 512 };

/* A zeroed one is ready to start. */
typedef struct {
    /* What the latest chunk_read found. A kind of level is kept only if the leaf has it. */
    size_t entries;
    buffer repetitions, definitions;
    dense_values values;
    buffer codes; /* BYTE_ARRAY: the dictionary codes of further values, which follow `values` */
    chunk_memory memory;
    bool has_dictionary; /* in memory */

    const footer *footer;
    const schema_leaf *leaf;
    const chunk_info *info;
    chunk_commons *commons;
    uint64_t dictionary_offset; /* 0 until one is met */
    chunk_mark at;
    bool loaded; /* the page of `at` is in memory, and the fields below belong to it */
    page_header header;
    hybrid repetition_runs, definition_runs;
    value_decoder decoder;
    /* Repetition levels decoded to see where a row ends, and not yet taken. */
    uint8_t ahead[CHUNK_LOOKAHEAD + PADDING];
    size_t ahead_at, ahead_end;
} chunk_reader;

void chunk_start(chunk_reader *r, const footer *f, size_t group, size_t leaf, chunk_commons *commons);
void chunk_free(chunk_reader *r);
void chunk_commons_free(chunk_commons *c);

/* What an entry counts for against a limit, beside the bytes of a BYTE_ARRAY. */
static inline size_t chunk_entry_bytes(const chunk_reader *r) { return MAX(r->leaf->stored_width, sizeof(uint32_t)); }

/* Reads whole rows. If their entries or their values pass `limit` bytes it fails, with values.overflowed set. */
FALLIBLE chunk_read(chunk_reader *r, size_t rows, size_t limit, calve_error *err);
/* Turns `codes` into `values`. */
FALLIBLE chunk_resolve_codes(chunk_reader *r, calve_error *err);
FALLIBLE chunk_skip(chunk_reader *r, uint64_t rows, calve_error *err);
static inline bool chunk_at_end(const chunk_reader *r) { return r->at.entries_used == r->at.entries_left; }

void chunk_rewind(chunk_reader *r, chunk_mark mark);
/* Needs `codes` to be empty. */
void chunk_park(chunk_reader *r);
size_t chunk_held_bytes(const chunk_reader *r);
