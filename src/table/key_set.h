/* key_set.h: keys as fingerprints, and sets of them.
 * A key that is one integer of 64 bits has a fingerprint of its own. Any other is hashed to 127 bits, which makes a
 * false match among a trillion keys less likely than an undetected fault of the hardware. */
#pragma once

#include "column/column.h"

typedef struct {
    uint64_t hash, rest;
} key_print;

/* For a row that has no key to check. */
static inline bool key_is_absent(key_print p) { return p.rest == 0; }

/* How a constraint compares keys. */
typedef struct {
    size_t count;
    const datatype *types; /* values are compared as these; one that does not convert exactly matches nothing */
    bool foreign;          /* a key with any NULL is absent; otherwise only one of all NULLs is */
} key_form;

/* The type that serves a column as one of `types`. */
datatype key_type(const datatype *column_type);

/* Gives the keys in those types too, if `converted` is not NULL. NULL when memory runs out. */
MUST_USE key_print *key_prints(const key_form *form, const column *keys, size_t rows, arena *a, column *converted);

/* Appends "7" or "7, abc". */
void key_print_text(const column *keys, size_t count, size_t row, buffer *out);

/* A zeroed set is empty. Each key has a mark, which starts at 0. */
typedef struct {
    key_print *prints;
    uint8_t *marks;
    size_t slots, count;
} key_set;

enum { KEY_SET_BYTES_EACH = 4 * (sizeof(key_print) + 1) }; /* at most */

/* The key's mark, or NULL if the set lacks it. */
static inline uint8_t *key_set_find(const key_set *s, key_print p) {
    for (size_t at = p.hash; s->count; at++) {
        const key_print *slot = &s->prints[at & (s->slots - 1)];
        if (slot->hash == p.hash && slot->rest == p.rest) return key_is_absent(p) ? NULL : &s->marks[slot - s->prints];
        if (key_is_absent(*slot)) break;
    }
    return NULL;
}

/* Makes room for this many more keys, without which key_set_add must not be called. */
MUST_USE bool key_set_reserve(key_set *s, size_t more);

/* The key's mark. *added tells whether it is new. */
static inline uint8_t *key_set_add(key_set *s, key_print p, bool *added) {
    size_t at = p.hash & (s->slots - 1);
    while (!key_is_absent(s->prints[at]) && (s->prints[at].hash != p.hash || s->prints[at].rest != p.rest))
        at = (at + 1) & (s->slots - 1);
    *added = key_is_absent(s->prints[at]);
    s->count += *added;
    s->prints[at] = p;
    return &s->marks[at];
}

void key_set_clear(key_set *s); /* keeps the memory */
void key_set_free(key_set *s);
