#include "table/constraint.h"

#include "base/json_memory.h"
#include "base/text_list.h"

#include <jansson.h>
#include <stdlib.h>

static const char PREFIX[] = "calve.constraint.", REFERRER_PREFIX[] = "calve.referrer.";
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

static calve_status read_one(json_t *json, const char *catalog_name, arena *a, constraint *c, calve_error *err) {
    const char *kind = "", *on_delete = ON_DELETE[0], *check = "", *schema_name = "", *name = "";
    json_t *ids = NULL, *parent_ids = NULL;
    int enabled = 1, validated = 0, rely = 0, generated = 0;
    bool sound = json && json_unpack(json, "{s:s, s:o, s?b, s?b, s?b, s?b, s?s, s?s, s?{s:s, s:s, s:o}}", "kind", &kind,
                                     "columns", &ids, "enabled", &enabled, "validated", &validated, "rely", &rely,
                                     "generated-name", &generated, "check", &check, "on-delete", &on_delete, "parent",
                                     "schema", &schema_name, "name", &name, "columns", &parent_ids) == 0;
    int kind_index = find_word(kind, KINDS, COUNT_OF(KINDS)),
        orphans = find_word(on_delete, ON_DELETE, COUNT_OF(ON_DELETE));
    c->count = json_array_size(ids);
    if (!sound || kind_index < 0 || orphans < 0 || !read_ids(ids, c->ids) || !read_ids(parent_ids, c->parent_ids) ||
        (kind_index != RULE_CHECK && c->count == 0))
        return error_set(err, CALVE_EDATA, "the table property %s%s is damaged", PREFIX, c->name);
    c->kind = (rule_kind)kind_index, c->on_delete = (orphan_rule)orphans;
    c->enabled = enabled, c->validated = validated, c->rely = rely, c->generated_name = generated;
    c->parent = (qualified_name){schema_within(schema_name, catalog_name, a), arena_strdup(a, name)};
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
        if (!text_starts_with(p->key, PREFIX)) continue;
        constraint *c = ARENA_PUSH(a, out->items, out->count);
        TRY_ALLOC(c && (c->name = arena_strdup(a, p->key + strlen(PREFIX))));
        json_t *json = NULL;
        TRY(json_parse(p->value, 0, &json, err));
        calve_status status = read_one(json, m->catalog, a, c, err);
        json_decref(json);
        TRY(status);
    }
    if (out->count) qsort(out->items, out->count, sizeof *out->items, by_name);
    return CALVE_OK;
}

constraint constraint_of_index(const index_definition *d) {
    constraint key = {d->name, RULE_UNIQUE, .enabled = true, .validated = true, .count = d->count};
    memcpy(key.ids, d->ids, d->count * sizeof *d->ids);
    return key;
}

calve_status constraints_read_with_indexes(const table_metadata *m, arena *a, constraint_list *out, calve_error *err) {
    index_list indexes;
    TRY(constraints_read(m, a, out, err));
    TRY(indexes_read(m, a, &indexes, err));
    for (size_t i = 0; i < indexes.count; i++) {
        if (!indexes.items[i].unique) continue;
        constraint *key = ARENA_PUSH(a, out->items, out->count);
        TRY_ALLOC(key);
        *key = constraint_of_index(&indexes.items[i]);
    }
    return CALVE_OK;
}

bool constraint_touches(const constraint *c, const int32_t *ids, const schema *columns, const bool *marked) {
    for (size_t i = 0; marked && i < c->count; i++) {
        int index = schema_find_id(columns, ids[i]);
        if (index >= 0 && marked[index]) return true;
    }
    return !marked;
}

calve_status constraints_for_change(const table *t, const bool *assigned, arena *a, constraint_list *out,
                                    calve_error *err) {
    enum { ORA_DISABLED_AND_VALIDATED = 25128 };
    constraint_list all;
    TRY(constraints_read_with_indexes(table_view(t), a, &all, err));
    *out = (constraint_list){all.items, 0};
    for (const constraint *c = all.items; c < all.items + all.count; c++) {
        if (c->validated && !c->enabled)
            return error_numbered(err, CALVE_EUSAGE, ORA_DISABLED_AND_VALIDATED,
                                  "the rows of %s.%s cannot be changed while its constraint %s is DISABLE VALIDATE",
                                  NAME_ARGS(table_name(t)), c->name);
        if (c->enabled && constraint_touches(c, c->ids, &table_view(t)->schema, assigned))
            out->items[out->count++] = *c;
    }
    return CALVE_OK;
}

/* Takes the JSON. */
static calve_status set_property(table *t, const char *key, json_t *json, calve_error *err) {
    char *text = json && key ? json_dumps(json, JSON_COMPACT) : NULL;
    calve_status status = text ? table_set_property(t, key, text, err) : error_no_memory(err);
    free(text);
    json_decref(json);
    return status;
}

static const char *referrer_key(const table *child, const constraint *c, arena *a) {
    return arena_printf(a, "%s%s.%s", REFERRER_PREFIX, table_view(child)->uuid, c->name);
}

static json_t *write_ids(const int32_t *ids, size_t count) {
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        if (json_array_append_new(list, json_integer(ids[i]))) return json_decref(list), NULL;
    return list;
}

calve_status constraint_store(table *t, const constraint *c, calve_error *err) {
    bool foreign = c->kind == RULE_FOREIGN_KEY;
    json_t *parent = foreign ? json_pack("{s:s, s:s, s:o}", "schema", schema_alone(c->parent.schema).text, "name",
                                         c->parent.name, "columns", write_ids(c->parent_ids, c->count))
                             : NULL;
    TRY_ALLOC(parent || !foreign);
    json_t *json =
        json_pack("{s:s, s:o, s:b, s:b, s:b, s:b, s:s*, s:o*, s:s*}", "kind", KINDS[c->kind], "columns",
                  write_ids(c->ids, c->count), "enabled", c->enabled, "validated", c->validated, "rely", c->rely,
                  "generated-name", c->generated_name, "check", c->kind == RULE_CHECK ? c->check : NULL, "parent",
                  parent, "on-delete", foreign ? ON_DELETE[c->on_delete] : NULL);
    SCOPED(arena_free) arena a = {0};
    TRY(set_property(t, arena_printf(&a, "%s%s", PREFIX, c->name), json, err));
    if (!foreign) return CALVE_OK;
    table *other;
    calve_status found = transaction_open_table(table_transaction(t), c->parent, &other, err);
    if (found != CALVE_OK) return found == CALVE_ENOTFOUND && !constraint_is_in_force(c) ? CALVE_OK : found;
    json = json_pack("{s:s, s:s, s:b}", "schema", schema_alone(table_name(t).schema).text, "name", table_name(t).name,
                     "in-force", constraint_is_in_force(c));
    return set_property(other, referrer_key(t, c, &a), json, err);
}

calve_status constraint_remove(table *t, const constraint *c, calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    const char *own = arena_printf(&a, "%s%s", PREFIX, c->name), *theirs = referrer_key(t, c, &a);
    TRY_ALLOC(own && theirs);
    TRY(table_set_property(t, own, NULL, err));
    if (c->kind != RULE_FOREIGN_KEY) return CALVE_OK;
    table *parent;
    calve_status found = transaction_open_table(table_transaction(t), c->parent, &parent, err);
    if (found != CALVE_OK) return found == CALVE_ENOTFOUND ? CALVE_OK : found;
    return table_set_property(parent, theirs, NULL, err);
}

/* Another engine may have dropped or replaced the child. */
static calve_status add_referrer(table *parent, const property *p, arena *a, referrer_list *out, calve_error *err) {
    json_auto_t *json = NULL;
    TRY(json_parse(p->value, 0, &json, err));
    qualified_name name;
    if (!json || json_unpack(json, "{s:s, s:s}", "schema", &name.schema, "name", &name.name) != 0)
        return error_set(err, CALVE_EDATA, "the table property %s is damaged", p->key);
    TRY_ALLOC(name.schema = schema_within(name.schema, table_view(parent)->catalog, a));
    table *child;
    constraint_list all;
    calve_status found = transaction_open_table(table_transaction(parent), name, &child, err);
    if (found != CALVE_OK) return found == CALVE_ENOTFOUND ? CALVE_OK : found;
    TRY(constraints_read(table_view(child), a, &all, err));
    for (const constraint *c = all.items; c < all.items + all.count; c++) {
        const char *key = referrer_key(child, c, a);
        TRY_ALLOC(key);
        if (c->kind != RULE_FOREIGN_KEY || strcmp(key, p->key) != 0) continue;
        referrer *r = ARENA_PUSH(a, out->items, out->count);
        TRY_ALLOC(r);
        *r = (referrer){child, *c};
    }
    return CALVE_OK;
}

calve_status constraint_referrers(table *parent, arena *a, referrer_list *out, calve_error *err) {
    property_list all = table_view(parent)->properties;
    *out = (referrer_list){0};
    for (size_t i = 0; i < all.count; i++)
        if (text_starts_with(all.items[i].key, REFERRER_PREFIX)) TRY(add_referrer(parent, &all.items[i], a, out, err));
    return CALVE_OK;
}

static bool has_constraints_of(property_list a, property_list b) {
    for (const property *p = b.items; p < b.items + b.count; p++)
        if ((text_starts_with(p->key, PREFIX) || text_starts_with(p->key, REFERRER_PREFIX)) &&
            !text_equal(property_find(a, p->key), p->value))
            return false;
    return true;
}

bool constraints_are_same(const table_metadata *a, const table_metadata *b) {
    return has_constraints_of(a->properties, b->properties) && has_constraints_of(b->properties, a->properties);
}

calve_status constraint_refuse(const table *t, const fault *f, arena *a, calve_error *err) {
    const char *text = fault_describe(f, a);
    TRY_ALLOC(text);
    return error_numbered(err, CALVE_EDATA, f->number, "in %s.%s, %s", NAME_ARGS(table_name(t)), text);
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
