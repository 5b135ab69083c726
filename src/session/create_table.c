/* create_table.c: CREATE [ICEBERG] TABLE, with its columns listed or from a query. */
#include "column/declare.h"
#include "column/terms.h"
#include "session/constraints/constraints.h"
#include "session/ddl.h"
#include "session/defaults.h"
#include "session/partitions/partitions.h"
#include "session/shards/shards.h"
#include "session/state.h"
#include "session/target.h"
#include "table/constraint.h"

#include <inttypes.h>

#define DIALECT_KEY "calve.dialect"

bool table_is_iceberg_dialect(const table *t) {
    return text_equal(property_find(table_view(t)->properties, DIALECT_KEY), "iceberg");
}

calve_status declared_type(const session *s, const sql_column *declared, bool iceberg, arena *a, datatype *out,
                           calve_error *err) {
    const sql_type *type = &declared->type;
    if (type->kind != SQL_TYPE_WRITTEN) return sql_error(type->at, 902, err, "a column needs a data type of its own");
    calve_status status = type_parse(type->text, iceberg ? DIALECT_ICEBERG : DIALECT_ORACLE, a, out, err);
    if (status != CALVE_OK) return status == CALVE_ENOMEM ? status : sql_error(type->at, 902, err, "%s", err->text);
    if (type_equal(out, &type_number)) out->scale = s->number_scale;
    return CALVE_OK;
}

calve_status check_new_column(const schema *columns, const sql_name *name, calve_error *err) {
    int found = schema_find(columns, name->text);
    if (found < 0) return CALVE_OK;
    return sql_error(name->at, 957, err, "there is already a column %s", columns->fields[found].name);
}

static calve_status column_from_query(const query *q, size_t index, bool renamed, sql_place at, field *out,
                                      calve_error *err) {
    const field *theirs = &query_columns(q)->fields[index];
    if (!renamed && !query_column_is_named(q, index))
        return sql_error(at, 998, err, "the expression %s needs a column alias",
                         error_quote(span_of(theirs->name)).text);
    *out = (field){.name = theirs->name, .required = theirs->required};
    return CALVE_OK;
}

/* The column that the foreign key's column at this position refers to. */
static calve_status find_referred(action *p, const sql_create_table *create, const sql_constraint *key, size_t position,
                                  const field **out, calve_error *err) {
    sql_object name = key->parent;
    if (!name.schema) name.schema = create->name.schema;
    if (!name.catalog) name.catalog = create->name.catalog;
    table *parent;
    TRY(session_find_table(p->session, &name, &parent, err));
    const schema *columns = &table_view(parent)->schema;
    int index =
        position < key->parent_columns.count ? schema_find(columns, key->parent_columns.items[position].text) : -1;
    constraint_list theirs = {0};
    if (!key->parent_columns.count) TRY(constraints_read(table_view(parent), &p->arena, &theirs, err));
    for (size_t i = 0; i < theirs.count; i++)
        if (theirs.items[i].kind == RULE_PRIMARY_KEY && position < theirs.items[i].count)
            index = schema_find_id(columns, theirs.items[i].ids[position]);
    *out = index < 0 ? NULL : &columns->fields[index];
    return CALVE_OK;
}

static calve_status type_from_parent(action *p, const sql_create_table *create, const sql_column *declared,
                                     datatype *out, calve_error *err) {
    const field *referred = NULL;
    for (size_t k = 0; k < create->constraints.count && !referred; k++) {
        const sql_constraint *key = &create->constraints.items[k];
        for (size_t i = 0; key->kind == CONSTRAINT_FOREIGN_KEY && i < key->columns.count; i++)
            if (strcmp(key->columns.items[i].text, declared->name.text) == 0)
                TRY(find_referred(p, create, key, i, &referred, err));
    }
    if (!referred) return sql_error(declared->at, 2263, err, "this column needs a data type");
    TRY_ALLOC(type_copy(&referred->type, &p->arena, out));
    return CALVE_OK;
}

static calve_status define_column(action *p, const sql_create_table *create, size_t index, field *out,
                                  calve_error *err) {
    const sql_column *declared = create->columns.count ? &create->columns.items[index] : NULL;
    if (p->query) TRY(column_from_query(p->query, index, declared, create->query->at, out, err));
    if (declared) {
        out->name = declared->name.text;
        if (declared->not_null != SQL_UNSAID) out->required = declared->not_null == SQL_YES;
        if (declared->type.kind != SQL_TYPE_NONE)
            return declared_type(p->session, declared, create->iceberg, &p->arena, &out->type, err);
        if (!p->query) return type_from_parent(p, create, declared, &out->type, err);
    }
    datatype type;
    TRY(bind_column_type(query_column_expr(p->query, index), &type, err));
    /* The places of a sum or the like are no rule that the user declared. */
    bool bare = type.kind == TYPE_DECIMAL && type.precision == TYPE_MAX_PRECISION && type.scale && !type.rounds;
    if (bare && !query_column_is_stored(p->query, index))
        type.scale = MAX(type.scale, MAX(type_number.scale, p->session->number_scale));
    TRY_ALLOC(type_copy(&type, &p->arena, &out->type));
    return CALVE_OK;
}

/* A copy of a table's columns takes their field ids too, so that files can move between the two. */
static bool take_ids(const action *p, schema *columns) {
    if (p->ntables != 1) return false;
    const schema *source = &table_view(p->tables[0])->schema;
    for (const field *f = columns->fields; f < columns->fields + columns->count; f++) {
        int found = schema_find(source, f->name);
        if (found < 0 || !type_equal(&source->fields[found].type, &f->type)) return false;
    }
    for (field *f = columns->fields; f < columns->fields + columns->count; f++) {
        const field *theirs = &source->fields[schema_find(source, f->name)];
        f->id = theirs->id, f->type = theirs->type;
    }
    return true;
}

static calve_status define_columns(action *p, const sql_create_table *create, schema *out, calve_error *err) {
    size_t count = p->query ? query_columns(p->query)->count : create->columns.count;
    if (create->columns.count && create->columns.count != count)
        return sql_error(create->query->at, 1730, err, "%zu columns are listed, but the query has %zu",
                         create->columns.count, count);
    *out = (schema){ARENA_NEW(&p->arena, field, count), 0};
    TRY_ALLOC(out->fields);
    for (size_t i = 0; i < count; out->count = ++i) {
        TRY(define_column(p, create, i, &out->fields[i], err));
        out->fields[i].required |= constraints_require(create->constraints, out->fields[i].name);
        sql_place at = create->columns.count ? create->columns.items[i].name.at : create->query->at;
        TRY(check_new_column(out, &(sql_name){at, out->fields[i].name}, err));
    }
    if (!take_ids(p, out)) schema_assign_ids(out, &(int32_t){0});
    return CALVE_OK;
}

static calve_status define_spec(const sql_layout *layout, const schema *columns, arena *a, partition_spec *out,
                                calve_error *err) {
    SCOPED(buffer_free) buffer text = {0};
    for (size_t i = 0, index; i < layout->transforms.count; i++) {
        const sql_transform *t = &layout->transforms.items[i];
        TRY(find_column(columns, &t->column, &index, err));
        buffer_printf(&text, "%s%s(", i ? ", " : "", t->function);
        if (t->argument) buffer_printf(&text, "%" PRId64 ", ", t->argument);
        terms_print_name(columns->fields[index].name, &text);
        buffer_byte(&text, ')');
        /* Read again after each, so that an error points at the right one. */
        TRY_ALLOC(buffer_string(&text));
        calve_status status = partition_spec_parse(text.data, columns, a, out, err);
        if (status != CALVE_OK) return status == CALVE_EUSAGE ? sql_error(t->at, 14006, err, "%s", err->text) : status;
    }
    return CALVE_OK;
}

static calve_status create_target(action *p, qualified_name name, const sql_create_table *create, calve_error *err) {
    schema columns;
    partition_spec spec = {0};
    table *model = NULL;
    if (create->for_exchange_with.name) {
        TRY(session_find_table(p->session, &create->for_exchange_with, &model, err));
        columns = table_view(model)->schema;
    } else {
        TRY(define_columns(p, create, &columns, err));
    }
    TRY(define_spec(&create->layout, &columns, &p->arena, &spec, err));
    table_definition definition = {.location = create->storage_location, .schema = &columns, .spec = &spec};
    sharding map;
    TRY(create->spread ? shards_define_layout(p->session, name, create, &p->arena, &definition, &map, err)
                       : layout_define(p->session, create, model, &p->arena, &definition, err));
    TRY(transaction_create_table(p->session->open->tx, name, &definition, &p->target, err));
    if (create->spread) TRY(sharding_store(p->target, &map, err));
    if (create->iceberg || (model && table_is_iceberg_dialect(model)))
        TRY(table_set_property(p->target, DIALECT_KEY, "iceberg", err));
    for (size_t i = 0; i < create->columns.count; i++)
        TRY(column_set_default(p->session, p->target, &columns.fields[i], &create->columns.items[i], err));
    return CALVE_OK;
}

calve_status run_create_table(session *s, const sql_create_table *create, uint64_t *count, calve_error *err) {
    named_object found;
    TRY(session_look_up(s, &create->name, NULL, &found, err));
    if (create->if_not_exists && (found.kind == NAME_TABLE || found.kind == NAME_EXTERNAL_TABLE)) return CALVE_OK;
    TRY(session_claim_name(s, found.name, NAME_FREE, create->name.at, err));
    if (create->external) return external_create(s, found.name, create, err);
    SCOPED(action_release) action *p = NULL;
    TRY(action_new(s, NULL, &p, err));
    if (create->query) TRY(action_query(p, create->query, &p->query, err));
    TRY(create_target(p, found.name, create, err));
    if (p->query && !create->without_rows) TRY(action_run(p, insert_query, NULL, count, err));
    return constraints_add(s, p->target, create->constraints, err);
}
