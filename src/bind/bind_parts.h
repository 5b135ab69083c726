/* bind_parts.h: what the parts of the binder share. */
#pragma once

#include "bind/binder.h"
#include "bind/operators.h"

/* The places that a quotient keeps at least, and that other results keep of it. */
enum { QUOTIENT_SCALE = 18 };

static inline type_family bound_family(const bound *e) { return type_family_of(&e->type); }
static inline bool bound_is_null(const bound *e) { return e->kind == BOUND_CONSTANT && e->constant.null; }

/* Sets *out to a node made from these designated members and arguments, or returns out-of-memory. */
#define OPERANDS(...)                                                                                                  \
    .args = (const bound *[]){__VA_ARGS__}, .count = sizeof((const bound *[]){__VA_ARGS__}) / sizeof(const bound *)
#define MAKE(out, a, ...) TRY_ALLOC(*(out) = bound_new(&(bound){__VA_ARGS__}, a))

/* Binds the syntax node's arguments, into an array with room for one more. */
FALLIBLE bind_arguments(const binder *b, const sql_expr *e, const bound ***out, calve_error *err);

/* For a form that reads an operand several times. If that is volatile, bind_keep moves it to *kept and leaves a
 * stand-in, and bind_once then wraps the finished form, so that the operand is evaluated once. Otherwise they do
 * nothing. */
FALLIBLE bind_keep(const bound **operand, const bound **kept, arena *a, calve_error *err);
FALLIBLE bind_once(const bound *kept, const bound **form, arena *a, calve_error *err);

FALLIBLE bind_literal(const sql_expr *e, arena *a, const bound **out, calve_error *err);
/* The constant that a numeral spells, with just the digits that it needs. *out is NULL if no NUMBER holds it. */
FALLIBLE bind_numeral(span text, sql_place at, arena *a, const bound **out, calve_error *err);

/* Any conversion that is allowed, with the MANNER_ flags of its node. */
FALLIBLE bind_convert(const bound *e, const datatype *to, unsigned manner, arena *a, const bound **out,
                      calve_error *err);
/* A CAST node, with none of the session's rules. */
FALLIBLE bind_plain_cast(const bound *e, const datatype *to, unsigned manner, arena *a, const bound **out,
                         calve_error *err);
/* Whether a conversion to this type would do better than to start from e's own; and that conversion. */
bool bind_has_guessed_places(const bound *e, const datatype *to);
FALLIBLE bind_settle_places(const bound *e, const datatype *to, unsigned manner, arena *a, const bound **out,
                            calve_error *err);
/* To a timestamp: a DATE for an Iceberg date or a string. */
FALLIBLE bind_as_datetime(const bound *e, arena *a, const bound **out, calve_error *err);
/* Replaces a node by its value, if all of its arguments are constants and it raises no error. It must not depend on
 * the session. */
FALLIBLE bind_fold(const bound **e, arena *a, calve_error *err);
/* The type that bind_unify converts to. */
FALLIBLE bind_common_type(const bound *const *items, size_t count, datatype *common, calve_error *err);
/* Fails with ORA-00932. */
FALLIBLE bind_mismatch(const bound *e, const char *expected, calve_error *err);

/* Converts the items in place so that B2 holds for comparing them. Strings are blank-padded if all are CHAR and
 * `pad` is set. */
FALLIBLE bind_all_comparable(const bound **items, size_t count, bool pad, arena *a, calve_error *err);

/* Converts the model's arguments by its function's signature, and resolves its type unless it has been given one. */
FALLIBLE bind_operator(bound model, const datatype *type, arena *a, const bound **out, calve_error *err);
bool bind_has_function(const char *name);

/* By kind of syntax. */
FALLIBLE bind_predicate(const binder *b, const sql_expr *e, const bound **out, calve_error *err);
FALLIBLE bind_case(const binder *b, const sql_expr *e, const bound **out, calve_error *err);
FALLIBLE bind_cast(const binder *b, const sql_expr *e, const bound **out, calve_error *err);
FALLIBLE bind_extract(const binder *b, const sql_expr *e, const bound **out, calve_error *err);
FALLIBLE bind_at_time_zone(const binder *b, const sql_expr *e, const bound **out, calve_error *err);
FALLIBLE bind_negation(const bound *e, sql_place at, arena *a, const bound **out, calve_error *err);

/* Functions that need the binder's help. Each table ends with an entry that has no name. */
typedef struct {
    const char *name;
    size_t least, most; /* arguments */
    bind_hook bind;
} special_form;
extern const special_form choice_forms[], conversion_forms[];
