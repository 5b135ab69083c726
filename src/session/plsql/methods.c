/* methods.c: the elements, methods and constructors of collections. */
#include "session/plsql/compile.h"

/* An element of `whole`, or a method of it. */
typedef struct {
    pl_expr base;
    const pl_expr *whole;
    const struct method *method;
    const pl_expr *args[2];
    size_t count;
} member;

static calve_status check_made(const pl_type *type, const pl_value *v, calve_error *err) {
    if (type->associative || !v->scalar.null) return CALVE_OK;
    return pl_error(err, 6531, "the collection is NULL; give it a value with its constructor first");
}

static calve_status check_subscript(const pl_type *type, const pl_value *v, const pl_value *key, calve_error *err) {
    TRY(check_made(type, v, err));
    if (key->scalar.null) return pl_error(err, 6502, "the subscript is NULL");
    if (type->associative) return CALVE_OK;
    long long n = key->scalar.integer, size = pl_collection_of(v)->size;
    if (n < 1 || (type->limit && n > type->limit))
        return pl_error(err, 6532, "the subscript %lld is outside the limits", n);
    return n > size ? pl_error(err, 6533, "the subscript %lld is beyond the last, which is %lld", n, size) : CALVE_OK;
}

static calve_status find_element(const pl_type *type, const pl_value *v, const pl_value *key, pl_value *out,
                                 calve_error *err) {
    TRY(check_subscript(type, v, key, err));
    const pl_entry *e = pl_collection_find(pl_collection_of(v), key);
    if (!e) return pl_error(err, 1403, "no data found");
    *out = pl_share(&e->value);
    return CALVE_OK;
}

static calve_status read_element(pl_machine *m, const pl_expr *self, pl_value *out, calve_error *err) {
    const member *e = (const member *)self;
    PL_LOCAL(key);
    PL_LOCAL(whole);
    TRY(pl_evaluate_as(m, e->args[0], e->whole->type->key, &key, err));
    TRY(e->whole->evaluate(m, e->whole, &whole, err));
    return find_element(e->whole->type, &whole, &key, out, err);
}

static calve_status locate_element(pl_machine *m, const pl_expr *self, pl_value **out, calve_error *err) {
    const member *e = (const member *)self;
    PL_LOCAL(key);
    pl_collection *c;
    TRY(pl_evaluate_as(m, e->args[0], e->whole->type->key, &key, err));
    TRY(e->whole->locate(m, e->whole, out, err));
    TRY(check_subscript(e->whole->type, *out, &key, err));
    TRY(pl_collection_edit(&m->heap, *out, &c, err));
    return pl_collection_put(c, &key, out, err);
}

calve_status pl_compile_element(const pl_compiler *c, const pl_expr *whole, sql_exprs args, sql_place at,
                                const pl_expr **out, calve_error *err) {
    if (!whole->type || whole->type->shape != PL_COLLECTION)
        return pl_compile_error(at, err, "this is not a collection");
    if (args.count != 1) return pl_compile_error(at, err, "a collection takes one subscript");
    PL_NEW_EXPR(c, member, e, whole->type->element, at, read_element, .locate = whole->locate ? locate_element : NULL);
    e->whole = whole;
    *out = &e->base;
    return pl_compile_as(c, args.items[0], whole->type->key, &e->args[0], err);
}

typedef struct {
    pl_heap *heap;
    const pl_type *type;
    pl_value *whole;
    const pl_value *args;
    size_t count;
    pl_value *result;
} method_call;

typedef struct method {
    const char *name;
    size_t least_args, most_args;
    enum { GIVES_NOTHING, GIVES_KEY, GIVES_COUNT, GIVES_TRUTH } gives;
    calve_status (*run)(const method_call *call, calve_error *err);
} method;

static calve_status key_beside(const method_call *call, bool after, calve_error *err) {
    TRY(check_made(call->type, call->whole, err));
    if (call->count && call->args[0].scalar.null) return CALVE_OK;
    const pl_entry *e = pl_collection_beside(pl_collection_of(call->whole), call->count ? call->args : NULL, after);
    if (e) *call->result = pl_share(&e->key);
    return CALVE_OK;
}

static calve_status key_after(const method_call *call, calve_error *err) { return key_beside(call, true, err); }
static calve_status key_before(const method_call *call, calve_error *err) { return key_beside(call, false, err); }

static calve_status count_elements(const method_call *call, calve_error *err) {
    *call->result = pl_integer(call->whole->shared ? pl_collection_of(call->whole)->count : 0);
    return check_made(call->type, call->whole, err);
}

static calve_status give_limit(const method_call *call, calve_error *err) {
    if (call->type->limit) *call->result = pl_integer(call->type->limit);
    return check_made(call->type, call->whole, err);
}

static calve_status has_key(const method_call *call, calve_error *err) {
    (void)err;
    *call->result =
        pl_boolean(!call->args[0].scalar.null && pl_collection_find(pl_collection_of(call->whole), call->args));
    return CALVE_OK;
}

/* The argument of EXTEND or TRIM. */
static calve_status how_many(const method_call *call, int64_t *out, calve_error *err) {
    *out = !call->count ? 1 : call->args[0].scalar.null ? 0 : call->args[0].scalar.integer;
    return *out < 0 ? pl_error(err, 6502, "the number of elements is negative") : CALVE_OK;
}

static calve_status check_limit(const pl_type *type, int64_t size, calve_error *err) {
    if (!type->limit || size <= type->limit) return CALVE_OK;
    return pl_error(err, 6532, "the VARRAY holds at most %lld elements", (long long)type->limit);
}

calve_status pl_append(const pl_type *type, pl_collection *c, pl_value *element, calve_error *err) {
    TRY(check_limit(type, c->size + 1, err));
    return pl_collection_append(c, element, err);
}

static calve_status extend(const method_call *call, calve_error *err) {
    int64_t count;
    pl_collection *c;
    PL_LOCAL(model);
    TRY(how_many(call, &count, err));
    if (call->count == 2) TRY(find_element(call->type, call->whole, &call->args[1], &model, err));
    TRY(pl_collection_edit(call->heap, call->whole, &c, err));
    TRY(check_limit(call->type, c->size + count, err));
    for (int64_t i = 0; i < count; i++) {
        SCOPED(pl_release) pl_value element = pl_share(&model);
        TRY(pl_collection_append(c, &element, err));
    }
    return CALVE_OK;
}

static calve_status trim(const method_call *call, calve_error *err) {
    int64_t count;
    pl_collection *c;
    TRY(how_many(call, &count, err));
    TRY(pl_collection_edit(call->heap, call->whole, &c, err));
    if (count > c->size) return pl_error(err, 6533, "the collection has only %lld elements", (long long)c->size);
    for (; count; count--) pl_collection_remove(c, (pl_value[]){pl_integer(c->size--)});
    return CALVE_OK;
}

static calve_status delete_elements(const method_call *call, calve_error *err) {
    pl_collection *c;
    if (!call->count) pl_release(call->whole);
    TRY(pl_collection_edit(call->heap, call->whole, &c, err));
    if (!call->count) return CALVE_OK;
    const pl_value *first = call->args, *last = &call->args[call->count - 1];
    const datatype *key_type = &call->type->key->scalar;
    if (first->scalar.null || last->scalar.null || value_compare(key_type, &first->scalar, &last->scalar) > 0)
        return CALVE_OK;
    pl_collection_remove(c, first);
    for (pl_entry *e;
         (e = pl_collection_beside(c, first, true)) && value_compare(key_type, &e->key.scalar, &last->scalar) <= 0;)
        pl_collection_remove(c, &e->key);
    return CALVE_OK;
}

static const method methods[] = {
    {"count", 0, 0, GIVES_COUNT, count_elements}, {"limit", 0, 0, GIVES_COUNT, give_limit},
    {"first", 0, 0, GIVES_KEY, key_after},        {"last", 0, 0, GIVES_KEY, key_before},
    {"next", 1, 1, GIVES_KEY, key_after},         {"prior", 1, 1, GIVES_KEY, key_before},
    {"exists", 1, 1, GIVES_TRUTH, has_key},       {"extend", 0, 2, GIVES_NOTHING, extend},
    {"trim", 0, 1, GIVES_NOTHING, trim},          {"delete", 0, 2, GIVES_NOTHING, delete_elements},
};

static calve_status run_method(pl_machine *m, const pl_expr *self, pl_value *out, calve_error *err) {
    const member *e = (const member *)self;
    SCOPED(pl_values_free) pl_values args = {0};
    PL_LOCAL(whole);
    TRY(pl_values_new(m, e->count, &args, err));
    for (size_t i = 0; i < e->count; i++) TRY(pl_evaluate_as(m, e->args[i], e->whole->type->key, &args.items[i], err));
    method_call call = {&m->heap, e->whole->type, &whole, args.items, e->count, out};
    if (self->type) {
        TRY(e->whole->evaluate(m, e->whole, &whole, err));
    } else {
        TRY(e->whole->locate(m, e->whole, &call.whole, err));
        TRY(check_made(call.type, call.whole, err));
    }
    return e->method->run(&call, err);
}

calve_status pl_compile_method(const pl_compiler *c, const pl_expr *whole, const char *name, sql_exprs args,
                               sql_place at, const pl_expr **out, calve_error *err) {
    const method *found = methods;
    while (found < methods + COUNT_OF(methods) && strcmp(found->name, name) != 0) found++;
    if (found == methods + COUNT_OF(methods)) return pl_compile_error(at, err, "a collection has no method %s", name);
    if (args.count < found->least_args || args.count > found->most_args)
        return pl_compile_error(at, err, "%s has the wrong number of arguments", name);
    if (found->run == delete_elements ? whole->type->limit && args.count : !found->gives && whole->type->associative)
        return pl_compile_error(at, err, "this kind of collection does not allow that");
    if (!found->gives) TRY(pl_check_target(whole, err));

    const pl_type *results[] = {NULL, whole->type->key, &pl_type_integer, &pl_type_boolean};
    PL_NEW_EXPR(c, member, e, results[found->gives], at, .evaluate = run_method);
    e->whole = whole, e->method = found, e->count = args.count;
    for (size_t i = 0; i < args.count; i++) TRY(pl_compile_as(c, args.items[i], whole->type->key, &e->args[i], err));
    *out = &e->base;
    return CALVE_OK;
}

typedef struct {
    pl_expr base;
    const pl_expr **elements;
    size_t count;
} constructor;

static calve_status construct(pl_machine *m, const pl_expr *self, pl_value *out, calve_error *err) {
    const constructor *e = (const constructor *)self;
    pl_collection *c;
    TRY(pl_collection_edit(&m->heap, out, &c, err));
    for (size_t i = 0; i < e->count; i++) {
        PL_LOCAL(element);
        TRY(pl_evaluate_as(m, e->elements[i], self->type->element, &element, err));
        TRY(pl_append(self->type, c, &element, err));
    }
    return CALVE_OK;
}

calve_status pl_compile_constructor(const pl_compiler *c, const pl_type *type, const sql_expr *call,
                                    const pl_expr **out, calve_error *err) {
    if (type->shape != PL_COLLECTION || (type->associative && call->args.count))
        return sql_error(call->at, 3001, err, "qualified expressions are not supported; assign each part");
    PL_NEW_EXPR(c, constructor, e, type, call->at, .evaluate = construct);
    e->count = call->args.count;
    TRY_ALLOC(e->elements = ARENA_NEW(c->arena, const pl_expr *, e->count));
    for (size_t i = 0; i < e->count; i++)
        TRY(pl_compile_as(c, call->args.items[i], type->element, &e->elements[i], err));
    *out = &e->base;
    return CALVE_OK;
}
