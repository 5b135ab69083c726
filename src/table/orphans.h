/* orphans.h: ON DELETE CASCADE and ON DELETE SET NULL. */
#pragma once

#include "table/constraint.h"
#include "table/key_search.h"

/* Deletes the child's rows that have one of these keys, or makes their key NULL. Only their files are written anew. */
FALLIBLE orphans_settle(const workspace *space, transaction *tx, const key_form *form, const key_side *child,
                        const key_set *keys, orphan_rule rule, calve_error *err);
