/* container.h: Avro's object container file (Avro spec: Object Container Files): its header and its blocks, and a
 * reader and a writer for a file that is held in memory, as a manifest is. */
#pragma once

#include "format/avro/schema.h"
#include "format/codec.h"

#define AVRO_MAGIC "Obj\1"
#define AVRO_MAX_BLOCK_BYTES GIB /* some writers put all their rows in one */
enum { AVRO_SYNC_BYTES = 16 };

typedef struct {
    span entries, sync;
    codec codec;
    const avro_type *schema;
} avro_header;

/* Borrows the bytes, and puts the schema in the arena. The cursor fails if they end too soon. */
FALLIBLE avro_header_take(avro_cursor *c, arena *a, avro_header *out, calve_error *err);
/* `data` is NULL where the key is absent. */
span avro_header_value(const avro_header *h, const char *key);

/* A block is these two numbers, its stored bytes and the header's sync marker. */
typedef struct {
    uint64_t records, stored_bytes;
} avro_block;

FALLIBLE avro_cut_short(calve_error *err);
/* Takes only the numbers, and checks that the block ends within the file. */
FALLIBLE avro_block_start(avro_cursor *c, uint64_t file_bytes_left, avro_block *out, calve_error *err);

/* A zeroed one is ready. */
typedef struct {
    buffer plain;
    decompressor decompressor;
} avro_unpacker;
void avro_unpacker_free(avro_unpacker *u);

/* What is left of a block. */
typedef struct {
    avro_cursor cursor;
    uint64_t left;
} avro_records;

/* Takes a whole block, which PADDING bytes follow. The records last until the unpacker's next use. One that would
 * unpack to more than `most_bytes` is only passed over. */
FALLIBLE avro_block_take(avro_cursor *c, const avro_header *h, avro_unpacker *u, size_t most_bytes, avro_records *out,
                         bool *fits, calve_error *err);
/* CALVE_EDATA if the cursor has failed, or has bytes after the last record. */
FALLIBLE avro_records_check(const avro_records *r, calve_error *err);

typedef struct {
    const avro_type *schema;
    avro_cursor record; /* where the caller reads the current record */

    /* private */
    avro_header header;
    avro_cursor file;
    uint64_t records_left;
    avro_unpacker unpacker;
} avro_reader;

/* Borrows the bytes, which PADDING bytes follow, and puts the schema in the arena. Close the reader after a failure
 * too. */
FALLIBLE avro_reader_open(avro_reader *r, span bytes, arena *a, calve_error *err);
static inline span avro_reader_header(const avro_reader *r, const char *key) {
    return avro_header_value(&r->header, key);
}
/* Moves to the next record, which the caller must read or skip whole. Reports a failure of the last one. */
FALLIBLE avro_reader_next(avro_reader *r, bool *found, calve_error *err);
/* CALVE_EDATA if the record's cursor has failed. */
FALLIBLE avro_reader_check(const avro_reader *r, calve_error *err);
void avro_reader_close(avro_reader *r);

/* Writes deflate. A zeroed writer is ready to start. It can start again after it has finished. Failure sticks in
 * `file`. */
typedef struct {
    buffer record; /* where the caller appends each record */
    buffer file;   /* the header and the finished blocks */

    /* private */
    int64_t records;
    char sync[AVRO_SYNC_BYTES];
    buffer packed;
    struct libdeflate_compressor *compressor;
} avro_writer;

typedef struct {
    const char *key, *text;
} avro_header_entry;

/* A NULL text, as a failed allocation gives, fails the writer. */
void avro_writer_start(avro_writer *w, const char *schema_json, const avro_header_entry *header, size_t count);
void avro_writer_end_record(avro_writer *w);
/* Gives the whole file, which lasts until the next start. */
FALLIBLE avro_writer_finish(avro_writer *w, span *out, calve_error *err);
void avro_writer_free(avro_writer *w);
