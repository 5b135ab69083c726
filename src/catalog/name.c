#include "catalog/name.h"

#include <stdio.h>
#include <stdlib.h>

static int own_length(const char *schema_name) { return (int)(strchrnul(schema_name, CATALOG_MARK) - schema_name); }

const char *schema_catalog(const char *schema_name) {
    const char *mark = strchr(schema_name, CATALOG_MARK);
    return mark ? mark + 1 : NULL;
}

name_text schema_alone(const char *schema_name) {
    name_text out;
    snprintf(out.text, sizeof out.text, "%.*s", own_length(schema_name), schema_name);
    return out;
}

const char *schema_within(const char *schema_name, const char *catalog_name, arena *a) {
    if (catalog_name && strcmp(catalog_name, OWN_CATALOG) == 0) catalog_name = NULL;
    if (!catalog_name) return arena_printf(a, "%.*s", own_length(schema_name), schema_name);
    return arena_printf(a, "%.*s%c%s", own_length(schema_name), schema_name, CATALOG_MARK, catalog_name);
}

name_text name_at_catalog(qualified_name name) {
    const char *catalog_name = schema_catalog(name.schema);
    name_text out;
    snprintf(out.text, sizeof out.text, "%s%s%s", name.name, catalog_name ? "@" : "", catalog_name ? catalog_name : "");
    return out;
}

const char *name_with_suffix(qualified_name name, const char *sign, const char *suffix, arena *a) {
    name.name = arena_printf(a, "%s%s%s", name.name, sign, suffix);
    return name.name ? arena_printf(a, "%s.%s", NAME_ARGS(name)) : NULL;
}

static int name_order(const void *left, const void *right) {
    const qualified_name *a = left, *b = right;
    int order = strcmp(a->schema, b->schema);
    return order ? order : strcmp(a->name, b->name);
}

void name_list_sort(name_list names) {
    if (names.count) qsort(names.items, names.count, sizeof *names.items, name_order);
}
