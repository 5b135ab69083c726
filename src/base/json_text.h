/* json_text.h: jansson's values to text and back, and their members. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/error.h"
#include "base/json_memory.h"

#include <jansson.h>

static inline const char *json_text_at(const json_t *json, const char *key) {
    return json_string_value(json_object_get(json, key));
}

static inline int64_t json_integer_at(const json_t *json, const char *key, int64_t fallback) {
    const json_t *number = json_object_get(json, key);
    return json_is_integer(number) ? json_integer_value(number) : fallback;
}

/* Compact text in the arena, or NULL when `json` is NULL or memory runs out. */
MUST_USE const char *json_text_in(const json_t *json, arena *a);
MUST_USE bool json_append_text(const json_t *json, buffer *out);

/* *out is NULL for text that is not JSON. It is the caller's to release, after a failure too. */
FALLIBLE json_from_text(span text, json_t **out, calve_error *err);
