/* draft.h: a scheme while DDL makes or changes it, with Oracle's checks on what is declared. */
#pragma once

#include "session/partitions/choice.h"

/* It must not move, and holds nothing in the warehouse. */
typedef struct {
    session *session;
    arena arena;
    schema columns;
    scheme scheme;
    binder constants;
    value_reader reader;
} draft;

/* Starts with an empty scheme. End it even after a failure. */
FALLIBLE draft_begin(draft *d, session *s, const schema *columns, calve_error *err);
/* Starts with the table's scheme: ORA-14501 if there is none. */
FALLIBLE draft_begin_from(draft *d, session *s, const table *t, sql_place at, calve_error *err);
void draft_end(draft *d);

/* The whole scheme of a new table. */
FALLIBLE draft_declare(draft *d, const sql_layout *layout, calve_error *err);

/* Makes its partitions this many, with generated names, as HASH has them. */
FALLIBLE draft_number_partitions(draft *d, int64_t count, sql_place at, calve_error *err);

/* Some partitions, or one partition's subpartitions. */
typedef struct {
    const scheme_level *level;
    scheme_parts *parts;
} part_list;

static inline part_list draft_partitions(draft *d) { return (part_list){&d->scheme.level, &d->scheme.parts}; }
/* Gives the partition, which is listed, subpartitions of its own in place of the template's. */
FALLIBLE draft_subpartitions(draft *d, int32_t number, part_list *out, calve_error *err);

/* The values of a bound, or the keys of a list. DEFAULT leaves the part with none. */
FALLIBLE draft_read_values(draft *d, const scheme_level *level, sql_exprs values, scheme_part *out, calve_error *err);
/* ORA-14004 or the like, unless the part has the kind of VALUES clause that its level needs. */
FALLIBLE draft_read_bound(draft *d, const scheme_level *level, const sql_partition *declared, scheme_part *out,
                          calve_error *err);
/* Inserts a part before parts[index], once its name and values are found not to clash. Without a name it gets one.
 * `subparts` are put in after it, each checked likewise. */
FALLIBLE draft_insert(draft *d, part_list list, size_t index, scheme_part part, sql_place at, calve_error *err);
/* The same with the name and subpartitions that are declared, and the values of `part`. */
FALLIBLE draft_insert_declared(draft *d, part_list list, size_t index, const sql_partition *declared, scheme_part part,
                               calve_error *err);
void draft_remove(part_list list, size_t index);

bool part_has_key(const scheme_level *level, const scheme_part *p, const value *key);
/* A number above those that end the listed names with this prefix. */
int64_t draft_next_number(const draft *d, const char *prefix);
FALLIBLE draft_check_name(const draft *d, part_list list, const char *name, sql_place at, calve_error *err);
/* Lists the partitions of the interval, up to this one, under the names that they have. */
FALLIBLE draft_list_intervals(draft *d, int32_t last, calve_error *err);
FALLIBLE draft_set_interval(draft *d, const sql_expr *e, calve_error *err);
/* With none declared, HASH gets `count` and LIST one DEFAULT. */
FALLIBLE draft_set_template(draft *d, sql_partitions declared, int64_t count, sql_place at, calve_error *err);

/* ADD PARTITION or SUBPARTITION, which leaves the list as it was if it fails. */
FALLIBLE draft_add(draft *d, part_list list, sql_partitions declared, calve_error *err);

/* Gives the table this scheme, and the Iceberg spec that suits it unless another engine has chosen the present one. */
FALLIBLE draft_store(draft *d, table *t, calve_error *err);
