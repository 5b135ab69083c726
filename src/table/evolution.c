#include "table/evolution.h"

#include "column/declare.h"
#include "column/promote.h"
#include "column/terms.h"
#include "table/scheme.h"

/* Numbers the members that the stored type lacks. */
static void number_new_members(const datatype *stored, datatype *widened, int32_t *last_id) {
    size_t kept = stored->children.count;
    for (size_t i = 0; i < kept; i++)
        number_new_members(&stored->children.fields[i].type, &widened->children.fields[i].type, last_id);
    if (widened->children.count > kept)
        schema_assign_ids(&(schema){widened->children.fields + kept, widened->children.count - kept}, last_id);
}

static calve_status widen(const table *t, field *f, const datatype *wanted, int32_t *last_id, arena *a,
                          calve_error *err) {
    datatype stored = f->type, wider;
    TRY_ALLOC(type_promote(&stored, wanted, a, &wider) && type_copy(&wider, a, &f->type));
    number_new_members(&stored, &f->type, last_id);
    if (stored.kind != TYPE_FLOAT || wider.kind == TYPE_FLOAT || !scheme_is_in(table_view(t))) return CALVE_OK;
    return error_set(err, CALVE_EDATA,
                     "%s.%s has named partitions, whose bounds could move if %s became a DOUBLE; use ALTER TABLE",
                     NAME_ARGS(table_name(t)), f->name);
}

static calve_status check_new_column(const table *t, const field *f, calve_error *err) {
    const table_metadata *m = table_view(t);
    if (f->required)
        return error_set(err, CALVE_EUSAGE, "the new column %s cannot be NOT NULL, since earlier rows lack it",
                         f->name);
    for (const partition_spec *spec = m->specs; spec < m->specs + m->nspecs; spec++)
        for (size_t i = 0; i < spec->count; i++)
            if (strcmp(spec->fields[i].name, f->name) == 0)
                return error_set(err, CALVE_EDATA,
                                 "%s.%s cannot gain a column %s, since a partition field has that name",
                                 NAME_ARGS(table_name(t)), f->name);
    return CALVE_OK;
}

calve_status evolution_apply(table *t, const schema *wanted, calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    const schema stored = table_view(t)->schema;
    int32_t last_id = table_view(t)->last_column_id;
    schema columns = {ARENA_NEW(&a, field, stored.count + wanted->count), stored.count};
    TRY_ALLOC(columns.fields);
    memcpy(columns.fields, stored.fields, stored.count * sizeof(field));
    bool differs = false;
    for (const field *f = wanted->fields; f < wanted->fields + wanted->count; f++) {
        int found = schema_find(&stored, f->name);
        field *ours = &columns.fields[found < 0 ? columns.count++ : (size_t)found];
        if (found >= 0) {
            TRY(widen(t, ours, &f->type, &last_id, &a, err));
        } else {
            TRY(check_new_column(t, f, err));
            ours->name = f->name;
            TRY_ALLOC(type_copy(&f->type, &a, &ours->type));
            schema_assign_ids(&(schema){ours, 1}, &last_id);
        }
        differs |= found < 0 || !type_equal(&ours->type, &stored.fields[found].type);
    }
    return differs ? table_set_schema(t, &columns, err) : CALVE_OK;
}

calve_status evolution_describe(const table *t, const schema *before, arena *a, const char **out, calve_error *err) {
    const schema *now = &table_view(t)->schema;
    SCOPED(buffer_free) buffer text = {0};
    for (size_t i = 0; i < now->count; i++) {
        const datatype *old = i < before->count ? &before->fields[i].type : NULL;
        if (old && type_equal(old, &now->fields[i].type)) continue;
        buffer_printf(&text, "%s%s ", text.size ? "; " : "", old ? "widened" : "added");
        terms_print_name(now->fields[i].name, &text);
        if (old) buffer_text(&text, " from "), type_declare(old, &text), buffer_text(&text, " to");
        buffer_byte(&text, ' ');
        type_declare(&now->fields[i].type, &text);
    }
    *out = NULL;
    TRY_ALLOC(!text.failed && (!text.size || (*out = arena_copy(a, buffer_span(&text)))));
    return CALVE_OK;
}
