/* scheme.h: Oracle's partitions, which are named sets of keys kept in the table property calve.partitions.
 *
 * No file records its partition: that follows from the file's Iceberg tuple and bounds (placement.h). LIST and HASH
 * levels always have their identity or bucket transform in the Iceberg spec. A RANGE has a transform only where one
 * matches its partitions, and loads cut their files at its edges.
 * The partitions of an INTERVAL above the last listed one are never stored, so a load changes no property. */
#pragma once

#include "iceberg/metadata.h"

typedef enum { SCHEME_NONE, SCHEME_RANGE, SCHEME_LIST, SCHEME_HASH } scheme_method;

enum { SCHEME_MOST_PARTITIONS = 1048575, SCHEME_MOST_COLUMNS = 16 };

typedef struct scheme_part scheme_part;
typedef struct {
    scheme_part *items;
    size_t count;
} scheme_parts;

struct scheme_part {
    const char *name;
    /* Tuples of the level's columns, one after another. RANGE has one, its upper bound, in which null is MAXVALUE.
     * LIST has its keys, or none for DEFAULT. HASH has none: a part's index is its bucket. */
    value *values;
    size_t ntuples;
    scheme_parts subparts; /* none: those of the template. Under HASH they are as many as the template's. */
};

typedef struct {
    scheme_method method;
    size_t count;                        /* of key columns; HASH has one */
    size_t columns[SCHEME_MOST_COLUMNS]; /* their indexes in the schema */
    /* The types of their values here: the columns' without limits, so that NUMBER(2) can have the bound 100. */
    datatype types[SCHEME_MOST_COLUMNS];
} scheme_level;

typedef struct {
    scheme_level level, sublevel; /* the second is none, LIST or HASH */
    scheme_parts parts, template;
    int64_t interval; /* in the key's own unit, or in months; 0 for none */
    bool interval_in_months;
    int64_t first_interval_number; /* the first partition above the listed ones is called sys_p<this> */
} scheme;

#define SCHEME_PROPERTY "calve.partitions"
static inline bool scheme_is_in(const table_metadata *m) { return property_find(m->properties, SCHEME_PROPERTY); }

/* level.method is SCHEME_NONE for a table without one. All is copied into the arena, and may be edited. */
FALLIBLE scheme_read(const table_metadata *m, arena *a, scheme *out, calve_error *err);
/* The property's text. Partitions whose names and bounds go up in even steps take the room of one. */
FALLIBLE scheme_write(const scheme *s, const schema *columns, arena *a, const char **text, calve_error *err);

/* A key or a bound from its text. */
FALLIBLE scheme_read_value(span text, const datatype *type, arena *a, value *out, calve_error *err);

/* The number of the partition of exactly this name or else of it in another case, an interval's included; or -1. */
int32_t scheme_find(const scheme *s, const char *name);

/* Likewise the partition that has this subpartition, and the subpartition's number in it. */
int32_t scheme_find_subpart(const scheme *s, const char *name, int32_t *subpart);
/* One from the template is called <partition>_<its name there>. NULL when memory runs out. */
const char *scheme_subpart_name(const scheme *s, const scheme_part *part, size_t index, arena *a);

/* The distinct columns of both levels, which may be 2 * SCHEME_MOST_COLUMNS, and their number. */
size_t scheme_key_columns(const scheme *s, size_t *indexes);
void scheme_add_column(scheme_level *level, const schema *columns, size_t index);
/* The order of keys: null is above every value, and the two zeros are equal. */
int scheme_compare_values(const datatype *t, const value *a, const value *b);
int scheme_compare(const scheme_level *level, const value *a, const value *b);

/* The Iceberg spec for a new table with this scheme. */
FALLIBLE scheme_spec(const scheme *s, const schema *columns, arena *a, partition_spec *out, calve_error *err);

/* Partitions are numbered from 0, and an interval's go on from parts.count. This gives any of them, making up one that
 * is not listed. False when memory runs out. */
MUST_USE bool scheme_part_at(const scheme *s, int32_t number, arena *a, scheme_part *out);
static inline const scheme_parts *scheme_subparts(const scheme *s, int32_t number) {
    bool own = (size_t)number < s->parts.count && s->parts.items[number].subparts.count;
    return own ? &s->parts.items[number].subparts : &s->template;
}
