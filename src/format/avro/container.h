/* container.h: Avro's object container file, held in memory (Avro spec: Object Container Files).
 * Reads the null, deflate, snappy and zstandard codecs, one block at a time. Writes deflate. */
#pragma once

#include "format/avro/schema.h"
#include "format/codec.h"

#define AVRO_MAX_BLOCK_BYTES (256 * MIB)
enum { AVRO_SYNC_BYTES = 16 };

typedef struct {
    const avro_type *schema;
    avro_cursor record; /* where the caller reads the current record */

    /* private */
    span header, sync, codec;
    avro_cursor file;
    int64_t records_left;
    buffer block;
    decompressor decompressor;
} avro_reader;

/* Borrows the bytes, which PADDING bytes follow, and puts the schema in the arena. Close the reader after a failure
 * too. */
FALLIBLE avro_reader_open(avro_reader *r, span bytes, arena *a, calve_error *err);
/* A value from the file's header. `data` is NULL where the key is absent. */
span avro_reader_header(const avro_reader *r, const char *key);
/* Moves to the next record, which the caller must read or skip whole. Reports a failure of the last one. */
FALLIBLE avro_reader_next(avro_reader *r, bool *found, calve_error *err);
/* CALVE_EDATA if the record's cursor has failed. */
FALLIBLE avro_reader_check(const avro_reader *r, calve_error *err);
void avro_reader_close(avro_reader *r);

/* A zeroed writer is ready to start. It can start again after it has finished. Failure sticks in `file`. */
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
