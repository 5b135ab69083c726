/* bind_predicate.c: comparisons and logic.
 * Where a constant fits the other operand's type it is the one converted, so that a column stays bare for pruning. */
#include "bind/bind_parts.h"
#include "column/number.h"
#include "column/utf8.h"

#include <stdlib.h>

static bool same_form(const datatype *x, const datatype *y) {
    return x->kind == y->kind && x->interval == y->interval && (x->kind != TYPE_DECIMAL || x->scale == y->scale) &&
           (x->kind != TYPE_FIXED || x->length == y->length);
}

/* Sets *out to the constant in this type, or to NULL if that would change it. */
static calve_status fit_constant(const bound *e, const datatype *t, arena *a, const bound **out, calve_error *err) {
    *out = NULL;
    bool numbers = type_is_exact(t) && type_is_exact(&e->type) && !t->interval && !e->type.interval;
    if (e->kind != BOUND_CONSTANT || !(numbers || (t->kind == TYPE_DATE && e->type.kind == TYPE_TIMESTAMP)))
        return CALVE_OK;
    datatype plain = {.kind = t->kind, .precision = t->kind == TYPE_DECIMAL ? t->precision : 0, .scale = t->scale};
    TRY(bind_convert(e, &plain, MANNER_STRICT, a, &e, err));
    if (e->kind == BOUND_CONSTANT) *out = e;
    return CALVE_OK;
}

/* Gives all the items the form of the first that is no constant, if the others can take it unchanged. */
static calve_status fit_constants(const bound **items, size_t count, arena *a, bool *done, calve_error *err) {
    size_t lead = 0;
    while (lead + 1 < count && items[lead]->kind == BOUND_CONSTANT) lead++;
    const datatype *t = &items[lead]->type;
    const bound **fitted = ARENA_NEW(a, const bound *, count);
    TRY_ALLOC(fitted);
    *done = false;
    for (size_t i = 0; i < count; i++) {
        fitted[i] = items[i];
        if (items[i]->untyped)
            TRY(bind_convert(items[i], t, 0, a, &fitted[i], err));
        else if (!same_form(&items[i]->type, t))
            TRY(fit_constant(items[i], t, a, &fitted[i], err));
        if (!fitted[i]) return CALVE_OK;
    }
    memcpy(items, fitted, count * sizeof *items);
    *done = true;
    return CALVE_OK;
}

/* Pads a constant as values of a CHAR type are, or strips all its padding if that type is NULL. */
static calve_status repad(const bound **e, const datatype *t, arena *a, calve_error *err) {
    span text = (*e)->constant.bytes;
    while (text.size && text.data[text.size - 1] == ' ') text.size--;
    size_t length = t && t->length_in_chars ? utf8_length(text) : text.size;
    size_t fill = t && t->length > length ? t->length - length : 0;
    char *padded = arena_alloc(a, text.size + fill);
    TRY_ALLOC(padded);
    memcpy(padded, text.data, text.size);
    memset(padded + text.size, ' ', fill);
    TRY_ALLOC(*e = bound_constant(&(datatype){.kind = TYPE_STRING}, (value){.bytes = {padded, text.size + fill}},
                                  (*e)->at, a));
    return CALVE_OK;
}

static calve_status pad_alike(const bound **items, size_t count, arena *a, calve_error *err) {
    const datatype *shared = NULL;
    bool several = false;
    for (size_t i = 0; i < count; i++) {
        if (!items[i]->type.padded && !items[i]->untyped) return CALVE_OK;
        if (items[i]->kind == BOUND_CONSTANT) continue;
        several |= !items[i]->type.length || (shared && !type_equal(shared, &items[i]->type));
        shared = &items[i]->type;
    }
    for (size_t i = 0; i < count; i++) {
        if (bound_is_null(items[i])) continue;
        if (items[i]->kind == BOUND_CONSTANT)
            TRY(repad(&items[i], several ? NULL : shared, a, err));
        else if (several)
            TRY(bind_operator((bound){.function = &operator_unpad, .at = items[i]->at, OPERANDS(items[i])}, NULL, a,
                              &items[i], err));
    }
    return CALVE_OK;
}

static calve_status check_comparable(const bound **items, size_t count, arena *a, calve_error *err) {
    bool exact = false, boolean = false;
    for (size_t i = 0; i < count; i++) {
        if (bound_family(items[i]) >= FAMILY_GEOMETRY)
            return bind_mismatch(items[i], "a value that can be compared", err);
        exact |= bound_family(items[i]) == FAMILY_NUMBER && type_is_exact(&items[i]->type);
        boolean |= items[i]->type.kind == TYPE_BOOL;
    }
    for (size_t i = 0; i < count; i++) {
        if (boolean)
            TRY(bind_convert(items[i], &type_boolean, 0, a, &items[i], err));
        else if (exact && items[i]->type.kind == TYPE_STRING && !items[i]->untyped)
            TRY(bind_as_number(items[i], a, &items[i], err));
    }
    /* Text is read with as many places as what it is compared with. */
    datatype finest = type_number;
    for (size_t i = 0; i < count; i++)
        if (items[i]->type.kind == TYPE_DECIMAL) finest.scale = MAX(finest.scale, items[i]->type.scale);
    for (size_t i = 0; finest.scale > NUMBER_SCALE && i < count; i++)
        if (items[i]->function == &operator_to_number && items[i]->manner == MANNER_GUESSED)
            TRY(bind_convert(items[i], &finest, 0, a, &items[i], err));
    return CALVE_OK;
}

static calve_status convert_all(const bound **items, size_t count, datatype common, arena *a, calve_error *err) {
    if (common.kind != TYPE_FIXED) common.length = 0;
    if (common.kind == TYPE_TIMESTAMP && !type_is_oracle_date(&common)) common = type_timestamp;
    for (size_t i = 0; i < count; i++)
        if (!same_form(&items[i]->type, &common)) TRY(bind_convert(items[i], &common, 0, a, &items[i], err));
    return CALVE_OK;
}

/* Leaves exact numbers unconverted, and sets *apart, where their common type would round them or would not hold them.
 * For what may be a join key, which needs one type, it is enough to hold a bare NUMBER. `apart` may be NULL to convert
 * them all the same. */
static calve_status make_comparable(const bound **items, size_t count, bool pad, bool *apart, arena *a,
                                    calve_error *err) {
    bool done;
    TRY(check_comparable(items, count, a, err));
    if (pad) TRY(pad_alike(items, count, a, err));
    TRY(fit_constants(items, count, a, &done, err));
    if (done) return CALVE_OK;
    datatype common;
    TRY(bind_common_type(items, count, &common, err));
    bool may_join = false, has_constant = false;
    for (size_t i = 0; i < count; i++)
        may_join |= items[i]->traits & (BOUND_HAS_COLUMN | BOUND_HAS_OPAQUE),
            has_constant |= items[i]->kind == BOUND_CONSTANT;
    int enough = may_join && !has_constant ? type_whole_digits(&type_number) : TYPE_MAX_PRECISION;
    for (size_t i = 0; apart && common.kind == TYPE_DECIMAL && i < count; i++) {
        const datatype *t = &items[i]->type;
        *apart |= t->scale > common.scale || type_whole_digits(&common) < MIN(type_whole_digits(t), enough);
    }
    return apart && *apart ? CALVE_OK : convert_all(items, count, common, a, err);
}

calve_status bind_all_comparable(const bound **items, size_t count, bool pad, arena *a, calve_error *err) {
    return make_comparable(items, count, pad, NULL, a, err);
}

calve_status bind_comparable(const bound **left, const bound **right, arena *a, calve_error *err) {
    const bound *pair[] = {*left, *right};
    TRY(bind_all_comparable(pair, 2, true, a, err));
    *left = pair[0], *right = pair[1];
    return CALVE_OK;
}

calve_status bind_compare(sql_comparison how, const bound *left, const bound *right, sql_place at, arena *a,
                          const bound **out, calve_error *err) {
    const bound *pair[] = {left, right};
    bool apart = false;
    TRY(make_comparable(pair, 2, true, &apart, a, err));
    if (apart) {
        TRY(bind_operator((bound){.function = &operator_order, .at = at, .args = pair, .count = 2}, NULL, a, &pair[0],
                          err));
        TRY_ALLOC(pair[1] = bound_constant(&type_integer, (value){.integer = 0}, at, a));
    }
    MAKE(out, a, BOUND_COMPARE, .type = type_boolean, .at = at, .comparison = how, .args = pair, .count = 2);
    return CALVE_OK;
}

static calve_status join(bound_kind kind, const bound **parts, size_t count, sql_place at, arena *a, const bound **out,
                         calve_error *err) {
    if (count == 1 && kind != BOUND_NOT) return *out = parts[0], CALVE_OK;
    MAKE(out, a, kind, .type = type_boolean, .at = at, .args = parts, .count = count);
    return CALVE_OK;
}

/* One value, or those of a row. */
typedef struct {
    const bound **items;
    size_t count;
} tuple;

static calve_status bind_tuple(const binder *b, const sql_expr *e, tuple *out, calve_error *err) {
    out->count = e->kind == EXPR_ROW ? e->args.count : 1;
    if (e->kind == EXPR_ROW) return bind_arguments(b, e, &out->items, err);
    TRY_ALLOC(out->items = ARENA_NEW(b->arena, const bound *, 1));
    return bind_expr(b, e, out->items, err);
}

static calve_status compare_tuples(sql_comparison how, tuple left, tuple right, sql_place at, arena *a,
                                   const bound **out, calve_error *err) {
    if (left.count != right.count || !left.count)
        return sql_error(at, left.count > right.count ? 947 : 913, err, "the two sides have %zu and %zu values",
                         left.count, right.count);
    if (left.count > 1 && how != COMPARE_EQ && how != COMPARE_NE)
        return sql_error(at, 1796, err, "lists of values can be compared only with = and <>");
    for (size_t i = 0; i < left.count; i++)
        TRY(bind_compare(how, left.items[i], right.items[i], at, a, &right.items[i], err));
    return join(how == COMPARE_EQ ? BOUND_AND : BOUND_OR, right.items, right.count, at, a, out, err);
}

static int constant_order(const void *x, const void *y) {
    const bound *left = *(const bound *const *)x, *right = *(const bound *const *)y;
    if (type_is_real(&left->type) && left->constant.real == right->constant.real) return 0;
    return value_compare(&left->type, &left->constant, &right->constant);
}

/* Makes one IN node of the equalities that compare one operand with a constant, and puts it first. */
static calve_status gather_constants(const bound **tests, size_t *count, sql_place at, arena *a, calve_error *err) {
    const bound **list = ARENA_NEW(a, const bound *, *count + 1), **rest = ARENA_NEW(a, const bound *, *count + 1);
    TRY_ALLOC(list && rest);
    size_t listed = 1, nrest = 1;
    for (size_t i = 0; i < *count; i++) {
        const bound *test = tests[i];
        bool fits = test->kind == BOUND_COMPARE && test->args[1]->kind == BOUND_CONSTANT &&
                    !test->args[1]->constant.null && (!list[0] || bound_equal(list[0], test->args[0]));
        if (fits) list[0] = test->args[0];
        *(fits ? &list[listed++] : &rest[nrest++]) = fits ? test->args[1] : test;
    }
    if (listed < 3) return CALVE_OK;
    qsort(list + 1, listed - 1, sizeof *list, constant_order);
    size_t distinct = 2;
    for (size_t i = 2; i < listed; i++)
        if (constant_order(&list[i], &list[distinct - 1])) list[distinct++] = list[i];
    MAKE(&rest[0], a, BOUND_IN, .type = type_boolean, .at = at, .args = list, .count = distinct);
    memcpy(tests, rest, nrest * sizeof *tests);
    *count = nrest;
    return CALVE_OK;
}

/* A plain comparison, IN, ANY or ALL. */
static calve_status bind_comparisons(const binder *b, const sql_expr *e, const bound **out, calve_error *err) {
    arena *a = b->arena;
    sql_comparison how = e->kind == EXPR_IN ? COMPARE_EQ : e->comparison;
    bool none_equal = e->kind == EXPR_ALL && how == COMPARE_NE, all = e->kind == EXPR_ALL && !none_equal;
    if (none_equal) how = COMPARE_EQ;
    size_t count = e->args.count - 1;
    const bound **tests = ARENA_NEW(a, const bound *, count);
    TRY_ALLOC(tests);
    tuple left, right;
    const bound *kept = NULL;
    TRY(bind_tuple(b, e->args.items[0], &left, err));
    if (left.count == 1 && count > 1) TRY(bind_keep(left.items, &kept, a, err));
    for (size_t i = 0; i < count; i++) {
        TRY(bind_tuple(b, e->args.items[i + 1], &right, err));
        TRY(compare_tuples(how, left, right, e->at, a, &tests[i], err));
    }
    if (how == COMPARE_EQ && !all && count > 1) TRY(gather_constants(tests, &count, e->at, a, err));
    TRY(join(all ? BOUND_AND : BOUND_OR, tests, count, e->at, a, out, err));
    TRY(bind_once(kept, out, a, err));
    return none_equal ? join(BOUND_NOT, (const bound *[]){*out}, 1, e->at, a, out, err) : CALVE_OK;
}

calve_status bind_predicate(const binder *b, const sql_expr *e, const bound **out, calve_error *err) {
    arena *a = b->arena;
    const bound **args, *kept;
    switch (e->kind) {
    case EXPR_AND:
    case EXPR_OR:
    case EXPR_NOT:
        TRY_ALLOC(args = ARENA_NEW(a, const bound *, e->args.count));
        for (size_t i = 0; i < e->args.count; i++) TRY(bind_condition(b, e->args.items[i], &args[i], err));
        return join(e->kind == EXPR_AND  ? BOUND_AND
                    : e->kind == EXPR_OR ? BOUND_OR
                                         : BOUND_NOT,
                    args, e->args.count, e->at, a, out, err);
    case EXPR_IS_NULL:
        TRY(bind_arguments(b, e, &args, err));
        MAKE(out, a, BOUND_IS_NULL, .type = type_boolean, .at = e->at, .args = args, .count = 1);
        return CALVE_OK;
    case EXPR_BETWEEN:
        TRY(bind_arguments(b, e, &args, err));
        TRY(bind_keep(&args[0], &kept, a, err));
        TRY(bind_compare(COMPARE_GE, args[0], args[1], e->at, a, &args[1], err));
        TRY(bind_compare(COMPARE_LE, args[0], args[2], e->at, a, &args[2], err));
        TRY(join(BOUND_AND, args + 1, 2, e->at, a, out, err));
        return bind_once(kept, out, a, err);
    default: return bind_comparisons(b, e, out, err);
    }
}
