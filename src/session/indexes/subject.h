/* subject.h: finding the index that a statement is about, and editing its state. For this folder only.
 * Indexes' names are unique in a schema, so each is also an entry in the dictionary, which names its table. */
#pragma once

#include "session/indexes/indexes.h"

/* A NULL `owner` removes the entry. */
FALLIBLE index_put_entry(table *t, const char *name, const char *owner, calve_error *err);
/* The entry together with the definition. Only a drop takes the sidecars too. */
FALLIBLE index_keep(table *t, const index_definition *d, calve_error *err);
FALLIBLE index_forget(table *t, const char *name, calve_error *err);
FALLIBLE index_drop(table *t, const index_definition *d, calve_error *err);
/* With `taken` NULL, a name that is in use in the table's schema is an error. */
FALLIBLE index_check_name(session *s, table *t, const char *name, sql_place at, bool *taken, calve_error *err);

typedef struct {
    session *session;
    arena arena;
    qualified_name name;
    table *table;
    index_definition *index; /* NULL if there is none of that name */
} subject;

static inline void subject_end(subject *x) { arena_free(&x->arena); }

FALLIBLE subject_find(subject *x, const sql_object *name, bool if_exists, calve_error *err);
/* A partition of a LOCAL index, and its name as it is stored. */
FALLIBLE subject_choose_part(subject *x, const sql_name *given, partition_choice *out, const char **name,
                             calve_error *err);

/* These edit the definition, and do not store it. A LOCAL index becomes unusable in each partition that there is now,
 * so that later ones start usable. */
FALLIBLE subject_mark_unusable(subject *x, calve_error *err);
FALLIBLE subject_mark_part(subject *x, const char *name, bool usable, calve_error *err);
