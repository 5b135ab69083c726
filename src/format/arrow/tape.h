/* tape.h: batches kept in a scratch file, so that a stream can be read again. Any thread may add or read. */
#pragma once

#include "column/column.h"
#include "column/fault.h"

typedef struct tape tape;

typedef struct {
    uint64_t piece, first_row, rows; /* in the stream */
    uint64_t position, bytes;        /* in the file */
} tape_entry;

FALLIBLE tape_new(const char *folder, tape **out, calve_error *err);
void tape_free(tape *t); /* takes NULL */

/* The faults' reasons must be constants. Uses their arena for scratch. */
FALLIBLE tape_add(tape *t, uint64_t piece, uint64_t first_row, const batch *rows, const fault_list *faults,
                  calve_error *err);
uint64_t tape_bytes(tape *t);

/* The entries in order of their rows, once nothing is being added. */
const tape_entry *tape_rewind(tape *t, size_t *count);
/* Reads into faults->arena. */
FALLIBLE tape_read(const tape *t, const tape_entry *entry, const schema *columns, batch *out, fault_list *faults,
                   calve_error *err);
