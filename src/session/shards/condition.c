/* condition.c: CHECK conditions for PostgreSQL. Only comparisons of columns and constants are translated, since
 * functions and arithmetic do not mean quite the same there. */
#include "column/number.h"
#include "session/shards/shards.h"
#include "shard/dialect.h"

/* The server ignores the spaces at the end of a CHAR, which makes no difference among strings of its full length. */
static bool is_char_equality(const bound *e) {
    const datatype *t = &e->args[0]->type;
    if (e->args[0]->kind != BOUND_COLUMN || !t->padded || t->length_in_chars) return false;
    if (e->kind == BOUND_COMPARE && e->comparison != COMPARE_EQ && e->comparison != COMPARE_NE) return false;
    for (size_t i = 1; i < e->count; i++)
        if (e->args[i]->kind != BOUND_CONSTANT || e->args[i]->constant.null ||
            e->args[i]->constant.bytes.size != t->length)
            return false;
    return true;
}

static bool print_operand(const bound *e, bool padding_is_harmless, buffer *out) {
    const datatype *t = &e->type;
    if (e->kind == BOUND_CAST) {
        const datatype *from = &e->args[0]->type;
        bool keeps_value = type_is_exact(from) && type_is_exact(t) && from->scale <= t->scale && !t->whole_zeros;
        return keeps_value && !(e->traits & BOUND_MAY_FAIL) && print_operand(e->args[0], false, out);
    }
    if (e->kind == BOUND_CONSTANT)
        return (dialect_compares(t) || t->kind == TYPE_STRING) && dialect_value(t, &e->constant, out);
    if (e->kind != BOUND_COLUMN || !(dialect_compares(t) || padding_is_harmless)) return false;
    dialect_operand(e->name, t, true, out);
    return true;
}

static bool print_comparison(const bound *e, buffer *out) {
    static const char *const signs[] = {[COMPARE_EQ] = " = ",  [COMPARE_NE] = " <> ", [COMPARE_LT] = " < ",
                                        [COMPARE_LE] = " <= ", [COMPARE_GT] = " > ",  [COMPARE_GE] = " >= "};
    bool exact = print_operand(e->args[0], is_char_equality(e), out);
    buffer_text(out, e->kind == BOUND_IN ? " IN (" : signs[e->comparison]);
    for (size_t i = 1; exact && i < e->count; i++) {
        if (i > 1) buffer_text(out, ", ");
        exact = print_operand(e->args[i], false, out);
    }
    if (e->kind == BOUND_IN) buffer_byte(out, ')');
    return exact;
}

bool shards_print_condition(const bound *e, buffer *out) {
    if (e->kind == BOUND_COMPARE || e->kind == BOUND_IN) return print_comparison(e, out);
    if (e->kind == BOUND_IS_NULL) return print_operand(e->args[0], true, out) && (buffer_text(out, " IS NULL"), true);
    if (e->kind != BOUND_AND && e->kind != BOUND_OR && e->kind != BOUND_NOT) return print_operand(e, false, out);
    for (size_t i = 0; i < e->count; i++) {
        buffer_text(out, e->kind == BOUND_NOT ? "NOT (" : !i ? "(" : e->kind == BOUND_AND ? " AND (" : " OR (");
        if (!shards_print_condition(e->args[i], out)) return false;
        buffer_byte(out, ')');
    }
    return true;
}
