/* statements.h: SQL statements inside PL/SQL, and the variables that their rows go into. */
#pragma once

#include "session/plsql/template.h"

struct pl_query {
    pl_template template;
    const sql_statement *syntax;
    const char *schema;    /* the session's when it was compiled, which ALTER SESSION may have changed since */
    const pl_type *record; /* of VALUES rec or SET ROW = rec */
};

/* Binds it, to find its operands and its faults. `row` may be NULL, and otherwise gets the type of a SELECT's rows. */
FALLIBLE pl_compile_query(const pl_compiler *c, const sql_statement *syntax, pl_query **out, const pl_type **row,
                          calve_error *err);
/* Evaluates the operands and opens a SELECT. The caller is one of the variant's users until it has closed the cursor.
 */
FALLIBLE pl_open_query(pl_machine *m, pl_query *q, pl_variant **variant, session_cursor **out, calve_error *err);

/* The targets of INTO. */
typedef struct {
    const pl_expr **targets;
    size_t count;
    bool bulk;
    const pl_type *record; /* if the one target takes whole rows */
} pl_into;

FALLIBLE pl_compile_into(const pl_compiler *c, const sql_into *syntax, pl_into *out, calve_error *err);
FALLIBLE pl_check_columns(const pl_into *into, size_t columns, calve_error *err);

/* Gathers rows, so that the targets change only once a statement has succeeded. */
typedef struct {
    pl_machine *machine;
    const pl_into *into;
    pl_values values; /* one for each target */
    uint64_t rows;
    bool needs_row; /* the statement was a SELECT */
} pl_gathering;

FALLIBLE pl_gathering_start(pl_machine *m, const pl_into *into, pl_gathering *out, calve_error *err);
static inline void pl_gathering_free(pl_gathering *g) { pl_values_free(&g->values); }
/* TOO_MANY_ROWS for a second row, unless it is in bulk. */
FALLIBLE pl_gather(pl_gathering *g, const batch *rows, size_t row, calve_error *err);
row_sink pl_gathering_sink(pl_gathering *g);
FALLIBLE pl_deliver(pl_gathering *g, calve_error *err);

/* A static or dynamic statement, which FORALL runs many times into one gathering. */
typedef struct pl_sql_step pl_sql_step;
struct pl_sql_step {
    pl_step base;
    pl_into into;
    calve_status (*execute)(pl_machine *m, const pl_sql_step *self, pl_gathering *g, uint64_t *count, calve_error *err);
};

/* Their `run`. */
FALLIBLE pl_run_sql(pl_machine *m, const pl_step *self, calve_error *err);
