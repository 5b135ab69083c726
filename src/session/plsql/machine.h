/* machine.h: compiled PL/SQL, and the state of a session that runs it. See README.md. */
#pragma once

#include "session/packages/package.h"
#include "session/plsql/data.h"

typedef struct pl_machine pl_machine;
typedef struct pl_step pl_step;
typedef struct pl_symbol pl_symbol;
typedef struct pl_program pl_program;

/* Each kind of expression, and each kind of statement, begins with one of these. */
struct pl_expr {
    const pl_type *type; /* NULL for the literal NULL */
    sql_place at;
    /* *out is NULL on entry, and is the caller's to release even after a failure. A scalar's own type may be any of
     * the same family. */
    calve_status (*evaluate)(pl_machine *m, const pl_expr *self, pl_value *out, calve_error *err);
    /* NULL unless it can be assigned to. The place is good until anything else is evaluated. */
    calve_status (*locate)(pl_machine *m, const pl_expr *self, pl_value **out, calve_error *err);
    bool plain; /* evaluating it cannot fail or change anything */
    bool calls; /* a routine, which may change variables */
};

struct pl_step {
    sql_place at;
    calve_status (*run)(pl_machine *m, const pl_step *self, calve_error *err);
    const pl_step *next;
};

/* The variables of one call of a routine, or of an outermost block, whose level is 0. */
typedef struct pl_frame {
    struct pl_frame *outer; /* that of the routine which declares this one */
    unsigned level;
    pl_value *slots, result;
} pl_frame;

typedef struct {
    unsigned level;
    size_t slot;
} pl_address;

typedef struct {
    const char *name;
    const pl_type *type;
    pl_mode mode;
    const pl_expr *initial;
} pl_parameter;

/* What can be called: a routine, whose parameters are its first slots, a built-in one, or a cursor. */
typedef struct {
    const char *name;
    pl_parameter *parameters;
    size_t count;
    const pl_type *returns;
    const package_routine *builtin;
    const char *schema; /* of a stored routine */
    unsigned level;
    size_t slots;
    const pl_step *body;
} pl_callee;

/* An error as a handler sees it. */
typedef struct {
    const pl_symbol *declared; /* the exception, if it is the user's and has no number */
    buffer message, backtrace;
} pl_failure;

typedef struct {
    calve_error error;
    pl_failure failure;
} pl_caught;

struct pl_machine {
    session *session;
    pl_heap heap;
    arena scratch; /* a stack: whoever uses it rewinds it */
    pl_frame *frame;
    struct pl_evaluation *evaluation; /* of the innermost formula */
    const pl_value *operands;         /* of the innermost SQL statement */

    /* What EXIT, CONTINUE or RETURN has asked for. Statements are skipped until it is met. */
    enum { JUMP_NONE, JUMP_EXIT, JUMP_CONTINUE, JUMP_RETURN } jump;
    const pl_statement *jump_loop;

    bool failing; /* `failure` describes the error that is being returned, last seen in `failed_in` */
    pl_failure failure;
    const pl_frame *failed_in;
    const pl_caught *caught; /* by the innermost running handler */

    pl_value row_count, bulk_row_counts, bulk_exceptions; /* the attributes of SQL */

    pl_program *stored;
    uint64_t checks; /* of whether stored routines are current */
    size_t depth;    /* of blocks, calls and compilations */
    uintptr_t stack_base;
};

FALLIBLE pl_machine_of(session *s, pl_machine **out, calve_error *err);

/* Brackets whatever may recurse without bound. ORA-06500 before the C stack is used up. */
FALLIBLE pl_enter(pl_machine *m, calve_error *err);
static inline void pl_leave(pl_machine *m) { m->depth--; }

static inline pl_value *pl_slot(const pl_machine *m, pl_address address) {
    const pl_frame *f = m->frame;
    while (f->level != address.level) f = f->outer;
    return &f->slots[address.slot];
}

/* Values on the scratch stack, all NULL at first. Freeing them rewinds it. */
typedef struct {
    pl_value *items;
    size_t count;
    arena *scratch;
    arena_mark mark;
} pl_values;
FALLIBLE pl_values_new(pl_machine *m, size_t count, pl_values *out, calve_error *err);
void pl_values_free(pl_values *values);

/* Goes back to an earlier schema of the session, after work that ended with `status`. */
FALLIBLE pl_restore_schema(pl_machine *m, const char *schema_name, calve_status status, calve_error *err);

/* Runs a list of statements, which may be empty. */
FALLIBLE pl_run(pl_machine *m, const pl_step *first, calve_error *err);

/* convert.c */

/* In place, under every rule of the type. */
FALLIBLE pl_convert(pl_machine *m, pl_value *v, const pl_type *to, calve_error *err);
FALLIBLE pl_evaluate_as(pl_machine *m, const pl_expr *e, const pl_type *to, pl_value *out, calve_error *err);
/* A PLS_INTEGER that must not be NULL. `what` names it in the message. */
FALLIBLE pl_evaluate_integer(pl_machine *m, const pl_expr *e, const char *what, int64_t *out, calve_error *err);
/* NULL counts as false. */
FALLIBLE pl_test(pl_machine *m, const pl_expr *condition, bool *out, calve_error *err);
/* Converts the value, and takes it. */
FALLIBLE pl_assign(pl_machine *m, const pl_expr *target, pl_value *v, calve_error *err);
/* Outside SQL statements, a value that does not convert or fit is VALUE_ERROR. */
calve_status pl_as_value_error(calve_error *err);

/* exceptions.c */

/* Records where the error passes, and gives it that place if it has none. */
calve_status pl_failed_at(pl_machine *m, sql_place at, calve_error *err);
/* Says that the place which the error has is in dynamic SQL. */
calve_status pl_failed_elsewhere(pl_machine *m, calve_error *err);
/* An interrupt and an unsure commit are no exceptions. */
static inline bool pl_can_catch(calve_status status) { return status != CALVE_ECANCELED && status != CALVE_EUNSURE; }
int pl_error_number(const calve_error *err);
void pl_failure_free(pl_failure *f);

/* calls.c */

/* `slots` are the callee's, with the arguments in them. `given` says which parameters have one. */
FALLIBLE pl_invoke(pl_machine *m, const pl_callee *callee, pl_value *slots, const bool *given, sql_place at,
                   pl_value *result, calve_error *err);
/* Evaluates the defaults of the others. */
FALLIBLE pl_fill_defaults(pl_machine *m, const pl_callee *callee, pl_value *slots, const bool *given, calve_error *err);
