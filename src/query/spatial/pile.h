/* pile.h: rows that are gathered from several threads into one batch in memory. */
#pragma once

#include "base/threads.h"
#include "column/column.h"

/* Each piece has more than twice the rows of the next, so a row is copied only a few times. */
typedef struct {
    arena arena;
    batch rows;
} pile_piece;

typedef struct {
    pthread_mutex_t lock;
    schema columns;
    size_t rows, bytes, most_bytes;
    pile_piece pieces[34];
    size_t count;
} pile;

/* It borrows the schema, whose types its columns take. */
#define PILE(fields, limit_bytes)                                                                                      \
    ((pile){.lock = PTHREAD_MUTEX_INITIALIZER, .columns = (fields), .most_bytes = (limit_bytes)})

/* Copies the listed rows, or all without a list. CALVE_ENOMEM past the limit. */
FALLIBLE pile_add(pile *h, const batch *b, const uint32_t *rows, size_t count, arena *scratch, calve_error *err);

/* All the rows, in the plain form, and after them one that is all NULL and is not counted in out->rows. They last
 * until pile_clear. */
FALLIBLE pile_finish(pile *h, batch *out, calve_error *err);

/* Frees the rows. More may then be added. */
void pile_clear(pile *h);
