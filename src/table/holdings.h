/* holdings.h: which of a table's files hold the rows of some partitions. Metadata answers where it can, and only the
 * other files have their key columns read. */
#pragma once

#include "table/file_scan.h"
#include "table/placement.h"

enum { EVERY_SUBPARTITION = -3 };

/* The partitions from `first` to `last`, or one subpartition of each. With no placer, every row. */
typedef struct {
    const placer *placer;
    int32_t first, last, subpart;
} partition_choice;

static inline partition_choice choice_of_partition(const placer *p, int32_t number) {
    return (partition_choice){p, number, number, EVERY_SUBPARTITION};
}

/* Marks the rows that are in the choice. NULL when memory runs out. */
MUST_USE bool *choice_rows(const partition_choice *choice, const batch *rows, arena *a);
/* Gives each of the other rows a fault, unless it has one. False when memory runs out. */
MUST_USE bool choice_refuse_others(const partition_choice *choice, const batch *rows, fault_list *faults);

typedef struct {
    data_file file;       /* with its statistics */
    bool inside, outside; /* it has rows in the choice, and rows that are not */
    const char *stray;    /* the key of one that is not, if the file was read */
    bool has_deletes;
    value *tuple; /* that all its rows have under the other table's spec; else NULL */
} holding;

typedef struct {
    holding *items;
    size_t count;
    size_t split; /* the files that holdings_isolate wrote anew */
} holdings;

/* The files that have rows in the choice. */
FALLIBLE holdings_find(const workspace *space, table *t, const partition_choice *choice, arena *a, holdings *out,
                       calve_error *err);

/* The same, after writing anew those that also have other rows, so that each file is wholly in the choice. */
FALLIBLE holdings_isolate(const workspace *space, transaction *tx, table *t, const partition_choice *choice, arena *a,
                          holdings *out, calve_error *err);

/* Looks at files of `t` as another table would take them: `choice` is of that table's partitions, and it has the same
 * columns in the same positions. */
FALLIBLE holdings_assess(const workspace *space, table *t, holdings files, const table_metadata *other,
                         const partition_choice *choice, arena *a, calve_error *err);

/* Their locations, sorted. */
MUST_USE bool holdings_locations(holdings files, arena *a, text_list *out);
FALLIBLE holdings_remove(table *t, holdings files, calve_error *err);

/* What becomes of rows that fit no partition. */
typedef enum { STRAYS_REFUSED, STRAYS_KEPT } stray_rule;

/* Writes the rows of these files of one table to another, or to the same, as it lays them out now. The files stay.
 * A value that the other table's type would alter is an error. No constraint is checked. `written` may be NULL, and
 * gains the new files' locations. */
FALLIBLE holdings_copy(const workspace *space, transaction *tx, table *from, holdings files, table *to,
                       stray_rule strays, arena *a, text_list *written, calve_error *err);
