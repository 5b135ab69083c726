/* translator.h: what the files of the translator share.
 * A step's own text is written before that of its input, so by the time a relation is reached it is known which of its
 * columns have been used. */
#pragma once

#include "query/translate.h"

typedef struct {
    const plan_with *with; /* NULL until something reads it */
    bool *wanted;          /* by its columns */
} shared_with;

typedef struct {
    query_state *run;
    translation *out;
    bool *used; /* by column */
    shared_with *shared;
    buffer hoisted; /* WITH queries for the scans of recursive steps */
    bool repeating; /* inside such a step */
    unsigned names; /* that have been made up */
    SQL_LIST(duck_expression) expressions;
    SQL_LIST(duck_parameter) parameters;
} translator;

/* translate.c: something that can follow FROM. */
FALLIBLE write_from(translator *t, const plan *p, const known *facts, buffer *out);
/* Adds one buffer to another, with its failure. */
static inline void write_buffer(const buffer *part, buffer *out) {
    buffer_append(out, part->data, part->size);
    out->failed |= part->failed;
}

/* translate_expr.c */
void write_column(translator *t, const bound *column_node, buffer *out);
void write_columns(translator *t, bounds columns, buffer *out);
/* " ORDER BY ...", or nothing. */
void write_order(translator *t, plan_order order, buffer *out);
/* " AS type)", to end a CAST. */
void write_cast_end(const datatype *type, buffer *out);
/* A condition on the number of a recursive WITH query's latest step, which is true or, past the limit, an error. */
FALLIBLE write_step_check(translator *t, const char *latest, sql_place at, buffer *out);
/* Settles it first. */
FALLIBLE write_expr(translator *t, const bound *e, buffer *out);
/* The conditions of a FILTER or JOIN, which are also added to *facts. */
FALLIBLE write_conditions(translator *t, bounds conditions, const known **facts, buffer *out);

/* translate_call.c: ", call AS name" for each call that is used. */
FALLIBLE write_calls(translator *t, plan_calls calls, bool windows, buffer *out);
