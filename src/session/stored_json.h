/* stored_json.h: definitions that are kept as JSON. */
#pragma once

#include "base/json_text.h"
#include "table/transaction.h"

#include <jansson.h>

/* A copy of a member, or NULL if there is none. False when memory runs out. */
MUST_USE static inline bool stored_text(const json_t *object, const char *key, arena *a, const char **out) {
    const char *text = json_text_at(object, key);
    *out = text ? arena_strdup(a, text) : NULL;
    return !text || *out;
}

static inline calve_status stored_damaged(calve_error *err) {
    return error_set(err, CALVE_EDATA, "a definition in the catalog is damaged");
}

static inline FALLIBLE stored_put(transaction *tx, const char *kind, qualified_name name, const json_t *json,
                                  calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    const char *text = json_text_in(json, &a);
    TRY_ALLOC(text);
    return transaction_put_object(tx, kind, name, text, err);
}
