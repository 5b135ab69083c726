/* bind_choice.c: CASE and the functions that choose among their arguments. */
#include "bind/bind_parts.h"

/* Converts the others as Oracle does for the functions whose first argument sets the type: NVL('a', 1) is a string. */
static calve_status follow_first(const bound **items, size_t count, arena *a, calve_error *err) {
    if (items[0]->type.kind != TYPE_STRING || items[0]->untyped) return CALVE_OK;
    for (size_t i = 1; i < count; i++) TRY(bind_as_string(items[i], a, &items[i], err));
    return CALVE_OK;
}

static calve_status unify_results(const bound **items, size_t count, arena *a, datatype *type, calve_error *err) {
    for (size_t i = 0; i < count; i++)
        if (type_is_nested(&items[i]->type)) return bind_mismatch(items[i], "a single value", err);
    return bind_unify(items, count, a, type, err);
}

/* Makes a node of [..., test, result, test, result, otherwise], where the first result is at `first`. */
static calve_status make_branches(bound model, size_t first, bool first_sets_type, arena *a, const bound **out,
                                  calve_error *err) {
    size_t count = (model.count - first) / 2 + 1;
    const bound **results = ARENA_NEW(a, const bound *, count);
    TRY_ALLOC(results);
    for (size_t i = 0; i < count; i++) results[i] = model.args[MIN(first + 2 * i, model.count - 1)];
    if (first_sets_type) TRY(follow_first(results, count, a, err));
    TRY(bind_unify(results, count, a, &model.type, err));
    for (size_t i = 0; i < count; i++) model.args[MIN(first + 2 * i, model.count - 1)] = results[i];
    TRY_ALLOC(*out = bound_new(&model, a));
    return CALVE_OK;
}

static calve_status bind_matching(const binder *b, const sql_expr *e, const bound **out, calve_error *err) {
    arena *a = b->arena;
    bool decode = e->kind == EXPR_CALL;
    bound model = {BOUND_CALL, .at = e->at, .count = e->args.count,
                   .function = decode ? &operator_decode : &operator_case_of};
    TRY(bind_arguments(b, e, &model.args, err));
    if (model.count % 2) TRY_ALLOC(model.args[model.count++] = bound_null(e->at, a));

    size_t nvalues = model.count / 2 - 1;
    const bound **compared = ARENA_NEW(a, const bound *, nvalues + 1);
    TRY_ALLOC(compared);
    for (size_t i = 0; i < nvalues; i++) compared[i] = model.args[1 + 2 * i];
    compared[nvalues] = model.args[0];
    if (decode) TRY(follow_first(compared, nvalues + 1, a, err));
    TRY(bind_all_comparable(compared, nvalues + 1, !decode, a, err));
    for (size_t i = 0; i < nvalues; i++) model.args[1 + 2 * i] = compared[i];
    model.args[0] = compared[nvalues];
    return make_branches(model, 2, decode, a, out, err);
}

calve_status bind_case(const binder *b, const sql_expr *e, const bound **out, calve_error *err) {
    if (e->kind == EXPR_CASE_OF) return bind_matching(b, e, out, err);
    bound model = {BOUND_CASE, .at = e->at, .count = e->args.count};
    TRY_ALLOC(model.args = ARENA_NEW(b->arena, const bound *, model.count));
    for (size_t i = 0; i < model.count; i++)
        TRY((i % 2 || i + 1 == model.count ? bind_expr : bind_condition)(b, e->args.items[i], &model.args[i], err));
    return make_branches(model, 1, false, b->arena, out, err);
}

static const char *called(const sql_expr *e) { return e->path.items[e->path.count - 1].text; }

/* NVL, COALESCE, GREATEST and LEAST. */
static calve_status bind_one_of(const binder *b, const sql_expr *e, const bound **out, calve_error *err) {
    const char *name = called(e);
    bound model = {BOUND_COALESCE, .at = e->at, .count = e->args.count};
    if (!strcmp(name, "greatest") || !strcmp(name, "least"))
        model.kind = BOUND_CALL, model.function = name[0] == 'g' ? &operator_greatest : &operator_least;
    TRY(bind_arguments(b, e, &model.args, err));
    if (strcmp(name, "coalesce") != 0) TRY(follow_first(model.args, model.count, b->arena, err));
    TRY(unify_results(model.args, model.count, b->arena, &model.type, err));
    TRY_ALLOC(*out = bound_new(&model, b->arena));
    return CALVE_OK;
}

static calve_status bind_nvl2(const binder *b, const sql_expr *e, const bound **out, calve_error *err) {
    const bound **args, *null;
    TRY(bind_arguments(b, e, &args, err));
    MAKE(&null, b->arena, BOUND_IS_NULL, .type = type_boolean, .at = e->at, OPERANDS(args[0]));
    MAKE(&args[0], b->arena, BOUND_NOT, .type = type_boolean, .at = e->at, OPERANDS(null));
    return make_branches((bound){BOUND_CASE, .at = e->at, .args = args, .count = 3}, 1, true, b->arena, out, err);
}

calve_status bind_keep(const bound **operand, const bound **kept, arena *a, calve_error *err) {
    *kept = (*operand)->traits & BOUND_VOLATILE ? *operand : NULL;
    if (*kept) MAKE(operand, a, BOUND_CALL, .type = (*kept)->type, .at = (*kept)->at, .function = &operator_kept);
    return CALVE_OK;
}

calve_status bind_once(const bound *kept, const bound **form, arena *a, calve_error *err) {
    if (!kept) return CALVE_OK;
    MAKE(form, a, BOUND_CALL, .type = (*form)->type, .at = (*form)->at, .function = &operator_once,
         OPERANDS(kept, *form));
    return CALVE_OK;
}

static calve_status bind_nullif(const binder *b, const sql_expr *e, const bound **out, calve_error *err) {
    const bound **args, *kept, *equal, *null = bound_null(e->at, b->arena);
    TRY_ALLOC(null);
    TRY(bind_arguments(b, e, &args, err));
    TRY(bind_keep(&args[0], &kept, b->arena, err));
    TRY(bind_compare(COMPARE_EQ, args[0], args[1], e->at, b->arena, &equal, err));
    TRY(make_branches((bound){BOUND_CASE, .at = e->at, OPERANDS(equal, null, args[0])}, 1, false, b->arena, out, err));
    return bind_once(kept, out, b->arena, err);
}

static calve_status bind_lnnvl(const binder *b, const sql_expr *e, const bound **out, calve_error *err) {
    const bound *holds, *no = bound_constant(&type_boolean, (value){.integer = 0}, e->at, b->arena);
    TRY(bind_condition(b, e->args.items[0], &holds, err));
    MAKE(&holds, b->arena, BOUND_COALESCE, .type = type_boolean, .at = e->at, OPERANDS(holds, no));
    MAKE(out, b->arena, BOUND_NOT, .type = type_boolean, .at = e->at, OPERANDS(holds));
    return CALVE_OK;
}

static calve_status bind_concat(const binder *b, const sql_expr *e, const bound **out, calve_error *err) {
    bound model = {.function = &operator_concat, .at = e->at, .count = e->args.count};
    TRY(bind_arguments(b, e, &model.args, err));
    return bind_operator(model, NULL, b->arena, out, err);
}

const special_form choice_forms[] = {
    {"decode", 3, SIZE_MAX, bind_matching}, {"nvl", 2, 2, bind_one_of},
    {"coalesce", 2, SIZE_MAX, bind_one_of}, {"greatest", 1, SIZE_MAX, bind_one_of},
    {"least", 1, SIZE_MAX, bind_one_of},    {"nvl2", 3, 3, bind_nvl2},
    {"nullif", 2, 2, bind_nullif},          {"lnnvl", 1, 1, bind_lnnvl},
    {"concat", 2, SIZE_MAX, bind_concat},   {0},
};
