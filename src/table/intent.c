#include "table/intent.h"

static calve_status set_intent(table_commit *tc, json_t *request, json_t *objects, calve_error *err) {
    json_auto_t *json = json_pack("{sO* sO* sO*}", "debt", tc->debt, "request", request, "objects", objects);
    TRY_ALLOC(tc->entry.intent = json_text_in(json, tc->commit->memory));
    return CALVE_OK;
}

static json_t *describe_request(const table_swap *s) {
    if (!s->base) return json_pack("{ss ss}", "action", "create", "file", s->new_metadata);
    if (!s->next) return json_pack("{ss ss}", "action", "drop", "file", s->old_metadata);
    if (!name_equal(s->old_name, s->new_name))
        return json_pack("{ss ss ss}", "action", "rename", "file", s->old_metadata, "to", s->new_name.name);
    return json_pack("{ss sI sI sI}", "action", "update", "snapshot", (json_int_t)s->next->current->id, "sequence",
                     (json_int_t)s->next->current->sequence_number, "parent",
                     (json_int_t)(s->base->current ? s->base->current->id : NO_SNAPSHOT));
}

calve_status intent_write(table_commit *tc, const table_swap *swap, calve_error *err) {
    const transaction *tx = tc->commit->tx;
    json_auto_t *request = describe_request(swap), *objects = json_array();
    TRY_ALLOC(request && objects);
    TRY_ALLOC(json_object_set_new(request, "purges", json_boolean(tc->entry.state == LEDGER_PURGING)) == 0);
    for (const object_change *o = tx->objects; tc->commit->decides && o < tx->objects + tx->nobjects; o++)
        TRY_ALLOC(json_array_append_new(
                      objects, json_pack("[ssss?]", o->kind, o->name.schema, o->name.name, o->definition)) == 0);
    return set_intent(tc, request, objects, err);
}

static json_t *list_texts(const char *const *texts, size_t count) {
    json_auto_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        if (json_array_append_new(list, json_string(texts[i]))) return NULL;
    return json_incref(list);
}

static json_t *list_manifests(manifest_list staged) {
    json_auto_t *list = json_array();
    for (const manifest_file *f = staged.items; f < staged.items + staged.count; f++)
        if (json_array_append_new(list,
                                  json_pack("{ss sI si sI}", "location", f->location, "size", (json_int_t)f->size_bytes,
                                            "spec", f->spec_id, "files", (json_int_t)f->files[ENTRY_ADDED])))
            return NULL;
    return json_incref(list);
}

static json_t *changed_properties(property_list before, property_list after) {
    json_auto_t *changes = json_object();
    for (const property *p = after.items; p < after.items + after.count; p++)
        if (!text_equal(property_find(before, p->key), p->value) &&
            json_object_set_new(changes, p->key, json_string(p->value)))
            return NULL;
    for (const property *p = before.items; p < before.items + before.count; p++)
        if (!property_find(after, p->key) && json_object_set_new(changes, p->key, json_null())) return NULL;
    return json_incref(changes);
}

calve_status intent_owe(table_commit *tc, calve_error *err) {
    const table *t = tc->table;
    tc->entry = t->entry;
    if (tc->commit->tx->is_repayment) { /* the debt stays as it was first written */
        json_auto_t *known = NULL;
        TRY(intent_read(t->entry.intent, &known, err));
        tc->debt = json_incref(json_object_get(known, "debt"));
        return CALVE_OK;
    }
    const table_commit *leader = tc->commit->tables;
    while (leader->step != STEP_MAIN) leader++;
    if (!leader->table->in_ledger)
        return error_set(err, CALVE_EUSAGE, "%s.%s and %s.%s cannot be committed at once",
                         NAME_ARGS(leader->table->pinned_name), NAME_ARGS(t->pinned_name));
    tc->debt =
        json_pack("{ss so so so so}", "after", leader->table->pinned->uuid, "manifests",
                  list_manifests(tc->draft.staged), "removed", list_texts(tc->change.removed, tc->change.nremoved),
                  "unused", list_texts(tc->garbage.items, tc->garbage.count), "properties",
                  changed_properties(t->pinned->properties, t->pending.view->properties));
    TRY_ALLOC(tc->debt);
    return set_intent(tc, NULL, NULL, err);
}

calve_status intent_read(const char *text, json_t **out, calve_error *err) {
    TRY(json_from_text(span_of(text ? text : ""), out, err));
    return json_is_object(*out) ? CALVE_OK : error_set(err, CALVE_EIO, "an entry of the ledger is damaged");
}

bool intent_is_debt(const char *text) {
    static const char START[] = "{\"debt\":";
    return text && strncmp(text, START, sizeof START - 1) == 0;
}

calve_status intent_put_objects(catalog *c, const char *text, calve_error *err) {
    json_auto_t *intent = NULL;
    TRY(intent_read(text, &intent, err));
    const json_t *all = json_object_get(intent, "objects");
    for (size_t i = 0; i < json_array_size(all); i++) {
        const char *kind;
        qualified_name name;
        json_t *definition;
        if (json_unpack(json_array_get(all, i), "[ssso]", &kind, &name.schema, &name.name, &definition))
            return error_set(err, CALVE_EIO, "an entry of the ledger is damaged");
        TRY(catalog_put_object(c, kind, name, json_string_value(definition), err));
    }
    return CALVE_OK;
}
