/* package.h: the registry of built-in procedures, functions and table functions that need a session. Each package is
 * one table, named in registry.c:
 *
 *   static calve_status put_line(package_call *call, calve_error *err) { ... call->args[0].bytes ... }
 *   const package_routine dbms_output[] = {
 *       {"dbms_output.put_line", PACKAGE_PARAMETERS(REQUIRED("item", varchar2)), .run = put_line},
 *       {0},
 *   };
 *
 * Arguments are matched by position or name, and converted, before a routine runs. Entries with one name are overloads:
 * the first wins that takes the arguments in their own families of types, or else the first that takes them at all.
 * A constant is a function without parameters. */
#pragma once

#include "session/work.h"

typedef struct {
    const char *name;     /* in lower case */
    const datatype *type; /* primitive; see bind/types.h */
    const char *initial;  /* the default as SQL text, such as "NULL" or "TRUE"; without one the argument is required */
    pl_mode mode;
} package_parameter;

#define PACKAGE_PARAMETERS(...) ((const package_parameter[]){__VA_ARGS__, {0}})
// clang-format off
#define REQUIRED(name, type_name) {name, .type = &type_##type_name}
#define OPTIONAL(name, type_name) {name, &type_##type_name, .initial = "NULL"}
// clang-format on

typedef struct {
    session *session;
    value *args;  /* one for each parameter; the routine sets those that are OUT, which start as NULL */
    value result; /* of a function; starts as NULL */
    arena *arena; /* lasts until the results have been copied; for a table function, as long as its statement */
    sql_place at;
    bool describing; /* only a table function's columns are wanted, and its arguments are NULL */
} package_call;

/* A routine is inside a task, but one that changes the warehouse starts its own with session_atomically or
 * session_define, so that a handler finds its failure undone. Its caller adds the place to an error. */
typedef struct {
    const char *name;                    /* in lower case, with its package */
    const package_parameter *parameters; /* NULL for none */
    const datatype *returns;             /* NULL for a procedure or a table function */
    calve_status (*run)(package_call *call, calve_error *err);
    /* In place of `run`, for a table function. The relation lives in call->arena. */
    calve_status (*rows)(package_call *call, relation **out, calve_error *err);
} package_routine;

/* The first entry of that name, which its overloads follow, or NULL. `package` is NULL for a routine outside any. */
const package_routine *package_find(const char *package, const char *name);
bool package_exists(const char *package);

static inline value package_text(const char *text) {
    return text && *text ? (value){.bytes = span_of(text)} : (value){.null = true};
}

/* Reading arguments. */
static inline span package_span(value v) { return v.null ? span_of("") : v.bytes; }
static inline bool package_is_true(value v) { return !v.null && v.integer; }
static inline bool package_is_false(value v) { return !v.null && !v.integer; }
/* A copy in the call's arena, or NULL for NULL. */
FALLIBLE package_read_text(const package_call *call, value v, const char **out, calve_error *err);
/* [schema.]name[@catalog], which must not be NULL. `parameter` is for errors. */
FALLIBLE package_read_object(const package_call *call, value v, const char *parameter, sql_object *out,
                             calve_error *err);
/* One name as it is stored. Quotes only keep its case, since it may hold any character. NULL when memory runs out. */
MUST_USE const char *package_read_name(span text, arena *a);

/* Each table ends with an entry that has no name. */
extern const package_routine dbms_application_info[], dbms_assert[], dbms_catalog[], dbms_cloud[],
    dbms_cloud_pipeline[], dbms_cloud_storage[], dbms_errlog[], dbms_maintenance[], dbms_mview[], dbms_output[],
    dbms_stats[], exception_routines[], utility_routines[];
