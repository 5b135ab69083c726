/* template.h: an expression or a SQL statement, and the PL/SQL values that it reads, which are its operands.
 * The binder needs fixed types and a bare NUMBER has none (D3), so a template is bound once for each combination of
 * forms that its operands take. Most only ever see one or two. */
#pragma once

#include "session/plsql/compile.h"

typedef struct {
    const pl_expr *value;
    bool early;      /* a formula may read it before anything else */
    sql_expr syntax; /* a copy, by which the node is known again */
} pl_operand;

typedef struct pl_variant pl_variant;
struct pl_variant {
    pl_variant *next;
    pl_template *template;
    arena arena;
    const datatype **types; /* of the operands; NULL in the variant that finds them */
    unsigned users;         /* it may be discarded while there is none */
    const bound *tree;      /* of an expression */
    prepared *statement;    /* of a statement */
};

struct pl_template {
    pl_template *next;
    pl_compiler compiler;
    pl_operand *operands;
    size_t count;
    bool calls;           /* one of them does */
    bool complete;        /* every operand has been found */
    pl_variant *variants; /* the one used last comes first */
};

void pl_template_start(const pl_compiler *c, pl_template *t);
void pl_template_clear(pl_template *t);
void pl_variant_clear(pl_variant *v);

/* The index of the operand that this node is, or t->count. */
size_t pl_find_operand(const pl_template *t, const sql_expr *syntax);
FALLIBLE pl_add_operand(pl_template *t, const sql_expr *syntax, const pl_expr *e, calve_error *err);

static inline const datatype *pl_operand_type(const pl_variant *v, size_t index) {
    return v->types ? v->types[index] : &v->template->operands[index].value->type->scalar;
}

FALLIBLE pl_evaluate_operand(pl_machine *m, const pl_template *t, size_t index, pl_value *out, calve_error *err);

static inline bool pl_variant_takes(const pl_variant *v, size_t index, const pl_value *operand) {
    return operand->scalar.null || operand->type == v->types[index];
}

/* A variant that takes these operands. A new one has neither `tree` nor `statement` yet. */
FALLIBLE pl_choose_variant(pl_template *t, const pl_value *operands, pl_variant **out, calve_error *err);
