/* bound_print.c: bound expressions as SQL, for plans. */
#include "bind/function.h"
#include "column/declare.h"
#include "column/print.h"

enum { MOST_GEOMETRY_BYTES_SHOWN = 60, MOST_ITEMS_SHOWN = 20 };

static void print_constant(const bound *e, buffer *out) {
    type_family family = type_family_of(&e->type);
    if (e->constant.null) {
        buffer_text(out, "NULL");
        return;
    }
    if (family == FAMILY_NUMBER || family == FAMILY_BOOLEAN) {
        print_value(&e->type, &e->constant, out);
        return;
    }
    SCOPED(buffer_free) buffer text = {0};
    print_value(&e->type, &e->constant, &text);
    if (family == FAMILY_GEOMETRY && text.size > MOST_GEOMETRY_BYTES_SHOWN)
        text.size = MOST_GEOMETRY_BYTES_SHOWN, buffer_text(&text, "...");
    out->failed |= text.failed;
    if (family == FAMILY_DATETIME) buffer_text(out, e->type.kind == TYPE_DATE ? "DATE " : "TIMESTAMP ");
    if (e->type.interval) buffer_text(out, "INTERVAL ");
    print_quoted(buffer_span(&text), '\'', out);
}

static void print_list(const bound *e, size_t first, buffer *out) {
    buffer_byte(out, '(');
    for (size_t i = first; i < MIN(e->count, first + MOST_ITEMS_SHOWN); i++) {
        if (i > first) buffer_text(out, ", ");
        bound_print(e->args[i], out);
    }
    if (e->count > first + MOST_ITEMS_SHOWN) buffer_printf(out, " and %zu more", e->count - first - MOST_ITEMS_SHOWN);
    buffer_byte(out, ')');
}

/* Higher binds tighter. */
static int precedence(const bound *e) {
    switch (e->kind) {
    case BOUND_OR:
    case BOUND_AND: return 1;
    case BOUND_NOT: return 2;
    case BOUND_COMPARE:
    case BOUND_IN:
    case BOUND_IS_NULL: return 3;
    case BOUND_CALL: return !(e->function->traits & FUNCTION_INFIX) ? 5 : e->type.kind == TYPE_BOOL ? 3 : 4;
    default: return 5;
    }
}

static void print_operand(const bound *e, size_t i, buffer *out) {
    bool enclosed = precedence(e->args[i]) <= precedence(e);
    if (enclosed) buffer_byte(out, '(');
    bound_print(e->args[i], out);
    if (enclosed) buffer_byte(out, ')');
}

static void print_infix(const bound *e, const char *between, buffer *out) {
    for (size_t i = 0; i < e->count; i++) {
        if (i) buffer_printf(out, " %s ", between);
        print_operand(e, i, out);
    }
}

static void print_case(const bound *e, buffer *out) {
    buffer_text(out, "CASE");
    for (size_t i = 0; i < e->count; i++) {
        buffer_text(out, i % 2 ? " THEN " : i + 1 < e->count ? " WHEN " : " ELSE ");
        bound_print(e->args[i], out);
    }
    buffer_text(out, " END");
}

static void print_call(const bound *e, const char *name, buffer *out) {
    buffer_text(out, name);
    if (e->count) print_list(e, 0, out);
}

void bound_print(const bound *e, buffer *out) {
    static const char *const comparisons[] = {"=", "<>", "<", "<=", ">", ">="};
    switch (e->kind) {
    case BOUND_CONSTANT: print_constant(e, out); break;
    case BOUND_COLUMN:
    case BOUND_PARAMETER:
    case BOUND_OPAQUE:
        if (e->kind == BOUND_PARAMETER) buffer_byte(out, ':');
        if (!e->name) buffer_printf(out, "#%zu", e->index + 1);
        print_call(e, e->name ? e->name : "", out);
        break;
    case BOUND_AND: print_infix(e, "AND", out); break;
    case BOUND_OR: print_infix(e, "OR", out); break;
    case BOUND_COMPARE: print_infix(e, comparisons[e->comparison], out); break;
    case BOUND_NOT:
        buffer_text(out, "NOT ");
        print_operand(e, 0, out);
        break;
    case BOUND_IN:
        print_operand(e, 0, out);
        buffer_text(out, " IN ");
        print_list(e, 1, out);
        break;
    case BOUND_IS_NULL:
        print_operand(e, 0, out);
        buffer_text(out, " IS NULL");
        break;
    case BOUND_CASE: print_case(e, out); break;
    case BOUND_COALESCE: print_call(e, "coalesce", out); break;
    case BOUND_CAST:
        buffer_text(out, "CAST(");
        bound_print(e->args[0], out);
        buffer_printf(out, " AS %s)", type_name(&e->type).text);
        break;
    case BOUND_CALL:
        (e->function->traits & FUNCTION_INFIX ? print_infix : print_call)(e, e->name ? e->name : e->function->name,
                                                                          out);
        break;
    }
}
