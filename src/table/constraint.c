#include "table/constraint.h"

#include <jansson.h>
#include <stdlib.h>

static const char PREFIX[] = "calve.constraint.";
static const char *const KINDS[] = {"check", "primary", "unique", "foreign"};
static const char *const ON_DELETE[] = {"refuse", "cascade", "set null"};

static int find_word(const char *word, const char *const *words, int count) {
    while (count-- > 0 && strcmp(word, words[count]) != 0) continue;
    return count;
}

static bool read_ids(const json_t *list, int32_t *ids) {
    for (size_t i = 0; i < MIN(json_array_size(list), CONSTRAINT_MOST_COLUMNS); i++)
        ids[i] = (int32_t)json_integer_value(json_array_get(list, i));
    return json_array_size(list) <= CONSTRAINT_MOST_COLUMNS;
}

static calve_status read_one(json_t *json, arena *a, constraint *c, calve_error *err) {
    const char *kind = "", *on_delete = ON_DELETE[0], *check = "", *schema_name = "", *name = "";
    json_t *ids = NULL, *parent_ids = NULL;
    int enabled = 1, validated = 0, rely = 0;
    bool sound = json && json_unpack(json, "{s:s, s:o, s?b, s?b, s?b, s?s, s?s, s?{s:s, s:s, s:o}}", "kind", &kind,
                                     "columns", &ids, "enabled", &enabled, "validated", &validated, "rely", &rely,
                                     "check", &check, "on-delete", &on_delete, "parent", "schema", &schema_name, "name",
                                     &name, "columns", &parent_ids) == 0;
    int kind_index = find_word(kind, KINDS, COUNT_OF(KINDS)),
        orphans = find_word(on_delete, ON_DELETE, COUNT_OF(ON_DELETE));
    c->count = json_array_size(ids);
    if (!sound || kind_index < 0 || orphans < 0 || !read_ids(ids, c->ids) || !read_ids(parent_ids, c->parent_ids) ||
        (kind_index != RULE_CHECK && c->count == 0))
        return error_set(err, CALVE_EDATA, "the table property %s%s is damaged", PREFIX, c->name);
    c->kind = (rule_kind)kind_index, c->on_delete = (orphan_rule)orphans;
    c->enabled = enabled, c->validated = validated, c->rely = rely;
    c->parent = (qualified_name){arena_strdup(a, schema_name), arena_strdup(a, name)};
    TRY_ALLOC((c->check = arena_strdup(a, check)) && c->parent.schema && c->parent.name);
    return CALVE_OK;
}

static int by_name(const void *a, const void *b) {
    return strcmp(((const constraint *)a)->name, ((const constraint *)b)->name);
}

calve_status constraints_read(const table_metadata *m, arena *a, constraint_list *out, calve_error *err) {
    *out = (constraint_list){0};
    for (size_t i = 0; i < m->properties.count; i++) {
        const property *p = &m->properties.items[i];
        if (strncmp(p->key, PREFIX, strlen(PREFIX)) != 0) continue;
        constraint *c = ARENA_PUSH(a, out->items, out->count);
        TRY_ALLOC(c && (c->name = arena_strdup(a, p->key + strlen(PREFIX))));
        json_t *json = json_loads(p->value, 0, NULL);
        calve_status status = read_one(json, a, c, err);
        json_decref(json);
        TRY(status);
    }
    if (out->count) qsort(out->items, out->count, sizeof *out->items, by_name);
    return CALVE_OK;
}

static calve_status set_property(table *t, const char *name, const char *text, calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    const char *key = arena_printf(&a, "%s%s", PREFIX, name);
    TRY_ALLOC(key);
    return table_set_property(t, key, text, err);
}

static json_t *write_ids(const int32_t *ids, size_t count) {
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        if (json_array_append_new(list, json_integer(ids[i]))) return json_decref(list), NULL;
    return list;
}

calve_status constraint_store(table *t, const constraint *c, calve_error *err) {
    bool foreign = c->kind == RULE_FOREIGN_KEY;
    json_t *parent = foreign ? json_pack("{s:s, s:s, s:o}", "schema", c->parent.schema, "name", c->parent.name,
                                         "columns", write_ids(c->parent_ids, c->count))
                             : NULL;
    TRY_ALLOC(parent || !foreign);
    json_t *json = json_pack("{s:s, s:o, s:b, s:b, s:b, s:s*, s:o*, s:s*}", "kind", KINDS[c->kind], "columns",
                             write_ids(c->ids, c->count), "enabled", c->enabled, "validated", c->validated, "rely",
                             c->rely, "check", c->kind == RULE_CHECK ? c->check : NULL, "parent", parent, "on-delete",
                             foreign ? ON_DELETE[c->on_delete] : NULL);
    char *text = json ? json_dumps(json, JSON_COMPACT) : NULL;
    calve_status status = text ? set_property(t, c->name, text, err) : error_no_memory(err);
    free(text);
    json_decref(json);
    return status;
}

calve_status constraint_remove(table *t, const char *name, calve_error *err) {
    return set_property(t, name, NULL, err);
}

calve_status constraint_columns(const constraint *c, const int32_t *ids, const schema *columns, size_t *indexes,
                                calve_error *err) {
    for (size_t i = 0; i < c->count; i++) {
        int index = schema_find_id(columns, ids[i]);
        if (index < 0 || (c->kind != RULE_CHECK && type_is_nested(&columns->fields[index].type)))
            return error_set(err, CALVE_EUSAGE, "a column of the constraint %s no longer exists; drop the constraint",
                             c->name);
        indexes[i] = (size_t)index;
    }
    return CALVE_OK;
}
