#include "bind/advances.h"

#include "bind/function.h"

static bool is_mention(const bound *e) {
    return e->kind == BOUND_CALL && e->function->traits & (FUNCTION_ADVANCES | FUNCTION_RECALLS);
}

static advance *find(const advances *list, const bound *e) {
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i].sequence == e->data) return &list->items[i];
    return NULL;
}

calve_status advances_note(advances *list, const bound *e, calve_error *err) {
    if (!(e->traits & BOUND_NEEDS_SESSION)) return CALVE_OK;
    for (size_t i = 0; i < e->count; i++) TRY(advances_note(list, e->args[i], err));
    if (!is_mention(e)) return CALVE_OK;
    advance *a = find(list, e);
    if (!a) {
        TRY_ALLOC(a = ARENA_PUSH(list->arena, list->items, list->count));
        *a = (advance){.sequence = e->data};
    }
    a->mentions++;
    if (e->function->traits & FUNCTION_ADVANCES) a->next = e;
    return CALVE_OK;
}

static calve_status replace(void *context, const bound *e, const bound **out, calve_error *err) {
    (void)err;
    const advance *a = is_mention(e) ? find(context, e) : NULL;
    if (a) *out = a->value;
    return CALVE_OK;
}

calve_status advances_apply(advances *list, const bound **e, calve_error *err) {
    return (*e)->traits & BOUND_NEEDS_SESSION ? bound_rewrite(*e, replace, list, list->arena, e, err) : CALVE_OK;
}
