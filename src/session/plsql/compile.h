/* compile.h: from the syntax tree of PL/SQL to expressions and steps that can run. See README.md. */
#pragma once

#include "session/plsql/machine.h"

typedef struct pl_template pl_template;
typedef struct pl_query pl_query;

/* A compiled outermost block or stored routine. */
struct pl_program {
    arena arena;
    pl_template *templates;
    pl_callee main;

    /* Stored routines only. */
    pl_program *next;
    qualified_name name;
    sql_source source;
    pl_program **uses;
    size_t nuses;
    uint64_t epoch, checked;
    bool retired;
};

void pl_program_free(pl_program *p); /* takes NULL */

typedef enum { SYMBOL_VARIABLE, SYMBOL_TYPE, SYMBOL_EXCEPTION, SYMBOL_CURSOR, SYMBOL_ROUTINE } pl_symbol_kind;

/* A scope is its latest symbol, so it stays as it was when later ones are declared. */
struct pl_symbol {
    pl_symbol *earlier;
    pl_symbol_kind kind;
    const char *name;
    const char *owner; /* the label or routine that may qualify it */
    const pl_type *type;
    pl_address address; /* of a variable or a cursor */
    bool read_only;
    int number;        /* of an exception, or 0 */
    pl_callee *callee; /* a routine, or the parameters of a cursor */
    pl_query *query;   /* of a cursor, whose parameters are in the slots after its own */
};

/* A :name of the outermost block. */
typedef struct {
    const sql_expr *syntax;
    pl_symbol variable;
    bool assigned;
} pl_bind;

/* It is copied for each inner scope. */
typedef struct {
    pl_machine *machine;
    pl_program *program; /* NULL outside PL/SQL, where only built-in routines are compiled */
    arena *arena;
    pl_symbol *scope;
    const char *owner;
    pl_callee *routine; /* whose frame new variables go in */
    pl_bind *binds;
    size_t nbinds;
} pl_compiler;

/* Allocates a struct whose first member is called `base`, or returns from the function. */
#define PL_NEW_STEP(c, type, name, runner, place)                                                                      \
    type *name = ARENA_NEW((c)->arena, type, 1);                                                                       \
    TRY_ALLOC(name);                                                                                                   \
    name->base = (pl_step) { .at = (place), .run = (runner) }

#define PL_NEW_EXPR(c, node_type, name, ...)                                                                           \
    node_type *name = ARENA_NEW((c)->arena, node_type, 1);                                                             \
    TRY_ALLOC(name);                                                                                                   \
    name->base = (pl_expr) { __VA_ARGS__ }

#define pl_compile_error(at, err, ...) sql_error(at, 6550, err, __VA_ARGS__)

/* scope.c */

FALLIBLE pl_declare(pl_compiler *c, pl_symbol_kind kind, const char *name, pl_symbol **out, calve_error *err);
/* With a slot of its own. A NULL name hides it. */
FALLIBLE pl_declare_variable(pl_compiler *c, const char *name, const pl_type *type, bool read_only, pl_symbol **out,
                             calve_error *err);
/* The symbol that a path begins with, or NULL. *used is how many of the path's names that takes. */
pl_symbol *pl_look_up(const pl_compiler *c, sql_names path, size_t *used);
/* The symbol of that kind which the whole path names, or NULL. */
pl_symbol *pl_look_up_kind(const pl_compiler *c, sql_names path, pl_symbol_kind kind);

span pl_path_text(sql_names path);

/* types.c */

/* SYS.ODCIVARCHAR2LIST or one of its kin, or NULL. */
const pl_type *pl_predefined_list(sql_names path);
FALLIBLE pl_compile_type(const pl_compiler *c, const sql_type *syntax, bool not_null, const pl_type **out,
                         calve_error *err);
/* Without the length or precision, as for a parameter. */
FALLIBLE pl_loose_type(const pl_type *type, arena *a, const pl_type **out, calve_error *err);
/* The type for any value of a query's column, an expression or a bind. */
FALLIBLE pl_type_holding(const datatype *t, arena *a, const pl_type **out, calve_error *err);
/* The record for the rows of a query. */
FALLIBLE pl_row_type(const schema *columns, arena *a, const pl_type **out, calve_error *err);
FALLIBLE pl_find_field(const pl_type *type, const char *name, sql_place at, size_t *out, calve_error *err);
/* `from` is NULL for the literal NULL. */
bool pl_assignable(const pl_type *from, const pl_type *to);
FALLIBLE pl_check_assignable(const pl_type *from, const pl_type *to, sql_place at, calve_error *err);

/* formula.c */

/* A NULL syntax gives NULL. */
FALLIBLE pl_compile_expr(const pl_compiler *c, const sql_expr *syntax, const pl_expr **out, calve_error *err);
FALLIBLE pl_compile_as(const pl_compiler *c, const sql_expr *syntax, const pl_type *to, const pl_expr **out,
                       calve_error *err);

/* references.c */

/* A variable, a part or a method of one, an attribute, or a call of a declared function. Otherwise *out is NULL. */
FALLIBLE pl_compile_reference(const pl_compiler *c, const sql_expr *syntax, const pl_expr **out, calve_error *err);
FALLIBLE pl_compile_target(const pl_compiler *c, const sql_expr *syntax, const pl_expr **out, calve_error *err);
/* The same for an expression that is compiled already. */
FALLIBLE pl_check_target(const pl_expr *e, calve_error *err);
FALLIBLE pl_variable_expr(const pl_compiler *c, const pl_symbol *variable, sql_place at, const pl_expr **out,
                          calve_error *err);

/* methods.c: `t(i)`, `t.count`, `t.extend` and `list(1, 2)`. */

FALLIBLE pl_compile_element(const pl_compiler *c, const pl_expr *base, sql_exprs args, sql_place at,
                            const pl_expr **out, calve_error *err);
/* One that changes the collection has no type, and is for a statement. */
FALLIBLE pl_compile_method(const pl_compiler *c, const pl_expr *base, const char *name, sql_exprs args, sql_place at,
                           const pl_expr **out, calve_error *err);
/* As pl_collection_append, within the limit of a VARRAY. */
FALLIBLE pl_append(const pl_type *type, pl_collection *c, pl_value *element, calve_error *err);
FALLIBLE pl_compile_constructor(const pl_compiler *c, const pl_type *type, const sql_expr *call, const pl_expr **out,
                                calve_error *err);

/* calls.c */

typedef struct {
    const pl_callee **items;
    size_t count;
} pl_overloads;

/* The stored or built-in routines of that name, if any. `schema_name` is NULL for the session's. */
FALLIBLE pl_find_routines(const pl_compiler *c, sql_names path, const char *schema_name, pl_overloads *out,
                          calve_error *err);
/* Picks the one that takes the call's arguments, which have these types, and gives the parameter of each. */
FALLIBLE pl_choose(pl_overloads overloads, const sql_expr *call, const pl_type *const *types, arena *a,
                   const pl_callee **out, const size_t **positions, calve_error *err);

static inline const sql_expr *pl_argument_value(const sql_expr *argument) {
    return argument->kind == EXPR_NAMED ? argument->args.items[0] : argument;
}

typedef struct {
    pl_expr base;
    const pl_callee *callee;
    const pl_expr **args;
    const size_t *positions;
    size_t count;
} pl_call;

FALLIBLE pl_compile_call(const pl_compiler *c, pl_overloads overloads, const sql_expr *syntax, const pl_call **out,
                         calve_error *err);
/* Evaluates the arguments into the callee's slots, and makes `given` on the scratch stack. */
FALLIBLE pl_pass_arguments(pl_machine *m, const pl_call *call, pl_value *slots, bool **given, calve_error *err);

/* blocks.c */

FALLIBLE pl_compile_block(const pl_compiler *c, const pl_block *syntax, pl_step **out, calve_error *err);
FALLIBLE pl_compile_signature(const pl_compiler *c, const pl_routine *syntax, pl_callee *out, calve_error *err);
FALLIBLE pl_compile_body(const pl_compiler *c, const pl_routine *syntax, pl_callee *callee, calve_error *err);
FALLIBLE pl_compile_parameters(const pl_compiler *c, pl_variables syntax, pl_callee *out, calve_error *err);
FALLIBLE pl_declare_parameters(pl_compiler *c, const pl_callee *callee, calve_error *err);

/* Statements, in control.c, exceptions.c, statements.c, cursors.c, dynamic.c and forall.c. */

FALLIBLE pl_compile_steps(const pl_compiler *c, pl_statements syntax, const pl_step **out, calve_error *err);
typedef calve_status pl_step_compiler(const pl_compiler *c, const pl_statement *syntax, pl_step **out,
                                      calve_error *err);
MUST_USE pl_step_compiler pl_compile_step, pl_compile_raise, pl_compile_sql, pl_compile_cursor_step,
    pl_compile_row_loop, pl_compile_execute, pl_compile_forall;

/* Runs a loop's body once. *more is false if the loop is to end. */
FALLIBLE pl_run_iteration(pl_machine *m, const pl_statement *loop, const pl_step *body, bool *more, calve_error *err);

/* exceptions.c */

typedef struct pl_handlers pl_handlers;
FALLIBLE pl_compile_handlers(const pl_compiler *c, const pl_block *syntax, const pl_handlers **out, calve_error *err);
/* Runs the handler for the error, or returns it as it is. */
FALLIBLE pl_handle(pl_machine *m, const pl_handlers *handlers, calve_error *err);

/* cursors.c */

FALLIBLE pl_declare_cursor(pl_compiler *c, const pl_declaration *syntax, calve_error *err);
FALLIBLE pl_compile_attribute(const pl_compiler *c, const sql_expr *syntax, const pl_expr **out, calve_error *err);

/* forall.c */

extern const pl_type pl_type_bulk_row_counts, pl_type_bulk_exceptions;

/* stored.c */

/* *out is NULL if there is no procedure or function of that name. `user` may be NULL. */
FALLIBLE pl_find_stored(pl_machine *m, qualified_name name, pl_program *user, const pl_callee **out, calve_error *err);
/* Frees those that were compiled before the latest DDL. Nothing may be running. */
void pl_forget_outdated(pl_machine *m);
