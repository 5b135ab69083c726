#include "session/defaults.h"

#include "base/random.h"
#include "bind/eval.h"
#include "column/declare.h"
#include "session/identity.h"
#include "session/indexes/layers.h"
#include "session/sequences.h"
#include "sql/parse.h"
#include "table/sequence.h"

#include <stdio.h>

static const char DEFAULT_KEY[] = "calve.default", ON_NULL_KEY[] = "calve.default-on-null", COMMENT_KEY[] = "comment";
static const char IDENTITY_KEY[] = "calve.identity", SEQUENCE_KEY[] = "calve.identity-sequence";
static const char NARROWED_KEY[] = "calve.narrowed";

property_key column_key(const char *prefix, int32_t id) {
    property_key key;
    snprintf(key.text, sizeof key.text, "%s.%d", prefix, id);
    return key;
}

const char *column_default_text(const table_metadata *m, const field *f) {
    return property_find(m->properties, column_key(DEFAULT_KEY, f->id).text);
}

bool column_defaults_on_null(const table_metadata *m, const field *f) {
    return property_find(m->properties, column_key(ON_NULL_KEY, f->id).text);
}

const char *column_identity(const table_metadata *m, const field *f) {
    return property_find(m->properties, column_key(IDENTITY_KEY, f->id).text);
}

static qualified_name identity_sequence(const table *t, int32_t id) {
    return (qualified_name){table_name(t).schema,
                            property_find(table_view(t)->properties, column_key(SEQUENCE_KEY, id).text)};
}

static calve_status drop_identity(table *t, int32_t id, calve_error *err) {
    qualified_name name = identity_sequence(t, id);
    return name.name ? sequence_write(table_transaction(t), name, NULL, err) : CALVE_OK;
}

calve_status table_drop_identity(table *t, calve_error *err) {
    const schema *columns = &table_view(t)->schema;
    for (size_t i = 0; i < columns->count; i++) TRY(drop_identity(t, columns->fields[i].id, err));
    return CALVE_OK;
}

const char *column_comment(const table_metadata *m, const field *f) {
    return property_find(m->properties, f ? column_key(COMMENT_KEY, f->id).text : COMMENT_KEY);
}

/* Leaves the table alone where there is nothing to change. */
static calve_status set_property(table *t, const char *key, const char *text, calve_error *err) {
    return text || property_find(table_view(t)->properties, key) ? table_set_property(t, key, text, err) : CALVE_OK;
}

bool column_was_narrowed(const table_metadata *m, const field *f) {
    return property_find(m->properties, column_key(NARROWED_KEY, f->id).text);
}

calve_status column_set_narrowed(table *t, const field *f, calve_error *err) {
    return set_property(t, column_key(NARROWED_KEY, f->id).text, "true", err);
}

calve_status column_set_comment(table *t, const field *f, const char *text, calve_error *err) {
    return set_property(t, f ? column_key(COMMENT_KEY, f->id).text : COMMENT_KEY, *text ? text : NULL, err);
}

calve_status column_move_properties(table *t, int32_t from_id, int32_t to_id, calve_error *err) {
    const char *const prefixes[] = {DEFAULT_KEY,  ON_NULL_KEY,  COMMENT_KEY,   IDENTITY_KEY,
                                    SEQUENCE_KEY, NARROWED_KEY, LAYER_PROPERTY};
    if (!to_id) TRY(drop_identity(t, from_id, err));
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        const char *text = property_find(table_view(t)->properties, column_key(prefixes[i], from_id).text);
        if (to_id) TRY(set_property(t, column_key(prefixes[i], to_id).text, text, err));
        TRY(set_property(t, column_key(prefixes[i], from_id).text, NULL, err));
    }
    return CALVE_OK;
}

static calve_status resolve_sequence(const binder *b, const sql_expr *e, const bound **out, calve_error *err) {
    return sequence_bind(table_transaction(b->scope), table_name(b->scope).schema, e, b->arena, out, err);
}

static calve_status bind_as(const table *t, const sql_expr *e, const field *f, arena *a, const bound **out,
                            calve_error *err) {
    if (type_is_nested(&f->type))
        return sql_error(e->at, 3001, err, "a DEFAULT for a %s is not supported", type_name(&f->type).text);
    TRY(bind_expr(&(binder){a, .resolve_function = resolve_sequence, .scope = (void *)t}, e, out, err));
    return bind_assign(*out, &f->type, a, out, err);
}

calve_status session_bind_default(const table *t, const field *f, arena *a, const bound **out, calve_error *err) {
    const char *text = column_default_text(table_view(t), f);
    *out = NULL;
    if (!text) return CALVE_OK;
    sql_source *source = ARENA_NEW(a, sql_source, 1);
    TRY_ALLOC(source && (source->name = arena_printf(a, "the DEFAULT of %s", f->name)));
    source->text = span_of(text);
    sql_expr *e;
    TRY(sql_parse_expr(source, a, &e, err));
    return bind_as(t, e, f, a, out, err);
}

static calve_status try_out(session *s, const bound *e, arena *a, calve_error *err) {
    if (e->traits & BOUND_NEEDS_SESSION) return CALVE_OK; /* it would use up a value */
    return eval_value(&(eval_context){.settings = session_settings(s), .arena = a}, e, &(value){0}, err);
}

calve_status column_check_default(session *s, const table *t, const field *f, calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    const bound *e;
    TRY(session_bind_default(t, f, &a, &e, err));
    return e ? try_out(s, e, &a, err) : CALVE_OK;
}

/* An identity column is one whose DEFAULT is the NEXTVAL of a sequence that goes with it. */
static calve_status set_identity(session *s, table *t, const field *f, const sql_column *declared, calve_error *err) {
    if (type_family_of(&f->type) != FAMILY_NUMBER)
        return sql_error(declared->at, 30675, err, "an identity column must be a number");
    SCOPED(arena_free) arena a = {0};
    qualified_name name = identity_sequence(t, f->id);
    if (!name.name && declared->identity->after_column) return refuse_as_identity(declared, err);
    name.name = name.name ? arena_strdup(&a, name.name) : arena_printf(&a, "iseq$$_%.8s", random_uuid().text);
    const char *text = name.name ? arena_printf(&a, "%s.nextval", name.name) : NULL;
    TRY_ALLOC(text);
    sql_sequence options = *declared->identity;
    if (options.after_column) TRY(identity_start_after_column(s, t, f, name, &options, err));
    TRY(sequence_define(table_transaction(t), name, &options, err));
    TRY(set_property(t, column_key(SEQUENCE_KEY, f->id).text, name.name, err));
    TRY(set_property(t, column_key(IDENTITY_KEY, f->id).text,
                     declared->generated_always ? IDENTITY_ALWAYS : "BY DEFAULT", err));
    TRY(set_property(t, column_key(DEFAULT_KEY, f->id).text, text, err));
    return set_property(t, column_key(ON_NULL_KEY, f->id).text, declared->default_on_null ? "true" : NULL, err);
}

calve_status column_set_default(session *s, table *t, const field *f, const sql_column *declared, calve_error *err) {
    const sql_expr *e = declared->default_value;
    if (declared->identity) return set_identity(s, t, f, declared, err);
    if (!e) return CALVE_OK;
    if (column_identity(table_view(t), f))
        return sql_error(e->at, 30674, err, "an identity column cannot have a DEFAULT");
    SCOPED(arena_free) arena a = {0};
    const char *text = NULL;
    if (e->kind != EXPR_NULL) {
        const bound *typed;
        TRY(bind_as(t, e, f, &a, &typed, err));
        TRY(try_out(s, typed, &a, err));
        TRY_ALLOC(text = arena_copy(&a, sql_text(e->at)));
    }
    TRY(set_property(t, column_key(DEFAULT_KEY, f->id).text, text, err));
    return set_property(t, column_key(ON_NULL_KEY, f->id).text, text && declared->default_on_null ? "true" : NULL, err);
}

typedef struct {
    column_defaults defaults;
    const sql_settings *settings;
    const bound **values;
} bound_defaults;

static calve_status make_default(const column_defaults *d, size_t index, size_t rows, arena *a, column *out,
                                 calve_error *err) {
    const bound_defaults *self = (const bound_defaults *)d;
    return eval_column(&(eval_context){.settings = self->settings, .arena = a}, self->values[index],
                       &(batch){.rows = rows}, out, err);
}

calve_status defaults_bind(const void *settings, const table *t, arena *a, const column_defaults **out,
                           calve_error *err) {
    const table_metadata *m = table_view(t);
    bound_defaults *d = ARENA_NEW(a, bound_defaults, 1);
    default_use *uses = ARENA_NEW(a, default_use, m->schema.count);
    const bound **values = ARENA_NEW(a, const bound *, m->schema.count);
    TRY_ALLOC(d && uses && values);
    *d = (bound_defaults){{uses, make_default}, settings, values};
    *out = NULL;
    for (size_t i = 0; i < m->schema.count; i++) {
        TRY(session_bind_default(t, &m->schema.fields[i], a, &values[i], err));
        if (!values[i]) continue;
        uses[i] = column_defaults_on_null(m, &m->schema.fields[i]) ? DEFAULT_IF_NULL : DEFAULT_IF_ABSENT;
        *out = &d->defaults;
    }
    return CALVE_OK;
}
