/* json.h: JSON_OBJECT and JSON_ARRAY, whose arguments have a syntax of their own. */
#pragma once

#include "bind/binder.h"

/* Leaves *out NULL for any other call. */
FALLIBLE bind_json_call(const binder *b, const sql_expr *e, const bound **out, calve_error *err);
