/* row_marks.h: the rows of a file that are to go, at one bit each, and the copying of those that stay. */
#pragma once

#include "load/load.h"
#include "scan/scan.h"

/* Zeroed but for `rows`. Any thread may mark. */
typedef struct {
    uint64_t rows;
    _Atomic uint64_t marked;
    _Atomic(_Atomic uint64_t *) words; /* made at the first mark */
} row_marks;

/* Marks these of the 64 rows from 64 * word on. *again tells whether any of them had a mark. False when memory runs
 * out. */
MUST_USE bool marks_add(row_marks *m, uint64_t word, uint64_t bits, bool *again);
void marks_free(row_marks *m);

static inline bool marks_have(const row_marks *m, uint64_t row) {
    return m->words && row < m->rows && m->words[row / 64] >> row % 64 & 1;
}

/* The row must have a mark. */
static inline void marks_remove(row_marks *m, uint64_t row) {
    m->words[row / 64] &= ~(UINT64_C(1) << row % 64);
    m->marked--;
}

typedef struct {
    const scan_file *file; /* NULL for a number that is not in use */
    row_marks gone;
} marked_file;

/* Loads the unmarked rows of each file that has both kinds. The files are indexed by their numbers in `scan`, which has
 * `ncolumns` columns of its own. */
FALLIBLE marks_copy_staying(scan_table *scan, const marked_file *files, size_t count, size_t ncolumns, const budget *b,
                            load *into, calve_error *err);
