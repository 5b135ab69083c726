/* alike.h: finds a column by a name that a file gives it. */
#pragma once

#include "column/ascii.h"
#include "column/type.h"

/* As schema_find, or else the first field whose name differs only by spaces. */
static inline int schema_find_alike(const schema *s, const char *name) {
    int found = schema_find(s, name);
    for (size_t i = 0; found < 0 && i < s->count; i++)
        if (ascii_names_alike(span_of(s->fields[i].name), span_of(name))) found = (int)i;
    return found;
}
