/* alter_table.c: changes to a table's columns and name. No change alters a stored value, but for CHAR's padding. */
#include "column/cast.h"
#include "column/declare.h"
#include "session/constraints/constraints.h"
#include "session/ddl.h"
#include "session/defaults.h"
#include "session/identity.h"
#include "session/indexes/indexes.h"
#include "session/partitions/partitions.h"
#include "session/stored_rows.h"
#include "table/arrangement.h"

/* One alteration, with a copy of the columns to edit. */
typedef struct {
    session *session;
    table *table;
    arena arena;
    schema before, columns;
} editor;

static void editor_end(editor *e) { arena_free(&e->arena); }

/* Iceberg's readers refuse a column that has the name of a partition field but is not its source. */
static calve_status check_name(const editor *e, const sql_name *name, int32_t id, calve_error *err) {
    const table_metadata *m = table_view(e->table);
    for (const partition_spec *spec = m->specs; spec < m->specs + m->nspecs; spec++)
        for (size_t i = 0; i < spec->count; i++)
            if (strcmp(spec->fields[i].name, name->text) == 0 &&
                (spec->fields[i].source_id != id || spec->fields[i].transform.kind != TRANSFORM_IDENTITY))
                return sql_error(name->at, 957, err, "%s is the name of a partition field", name->text);
    int same = schema_find(&e->columns, name->text);
    return same >= 0 && e->columns.fields[same].id == id ? CALVE_OK : check_new_column(&e->columns, name, err);
}

static bool has_id(const field *f, int32_t id) {
    for (size_t i = 0; i < f->type.children.count; i++)
        if (has_id(&f->type.children.fields[i], id)) return true;
    return f->id == id;
}

/* Refuses to take the id from a column that the table's layout names. */
static calve_status check_unused(editor *e, const field *f, sql_place at, int number, calve_error *err) {
    const table_metadata *m = table_view(e->table);
    const char *use = NULL;
    arrangement own;
    TRY(layout_check_not_key(e->table, f, at, number, err));
    TRY(arrangement_read(m, &e->arena, &own, err));
    for (const point_rule *p = own.points; p < own.points + own.npoints; p++)
        if (m->schema.fields[p->longitude].id == f->id || m->schema.fields[p->latitude].id == f->id)
            use = "a point column is made from it";
    for (size_t i = 0; i < own.clustering.count; i++)
        if (m->schema.fields[own.clustering.columns[i]].id == f->id) use = "the table is clustered by it";
    for (size_t i = 0; i < m->order->count; i++)
        if (has_id(f, m->order->fields[i].source_id)) use = "the table is clustered by it";
    for (const partition_spec *spec = m->specs; spec < m->specs + m->nspecs; spec++)
        for (size_t i = 0; i < spec->count; i++)
            if (has_id(f, spec->fields[i].source_id)) use = "the table is or was partitioned by it";
    if (!use) return CALVE_OK;
    return sql_error(at, number, err, "the column %s must stay as it is, since %s", f->name, use);
}

static calve_status refuse_any_row(const void *context, const column *values, arena *a, calve_error *err) {
    (void)values, (void)a;
    const sql_column *c = context;
    return sql_error(c->at, 1758, err, "the table has rows, so %s",
                     c->identity ? "add the column with the DEFAULT of a sequence's NEXTVAL instead"
                                 : "a new NOT NULL column needs a DEFAULT");
}

static calve_status add_columns(editor *e, sql_columns added, calve_error *err) {
    int32_t last_id = table_view(e->table)->last_column_id;
    bool fills = false;
    for (const sql_column *c = added.items; c < added.items + added.count; c++) {
        field *f = &e->columns.fields[e->columns.count];
        TRY(check_name(e, &c->name, -1, err));
        *f = (field){.name = c->name.text, .required = c->not_null == SQL_YES};
        TRY(declared_type(e->session, c, table_is_iceberg_dialect(e->table), &e->arena, &f->type, err));
        schema_assign_ids(&(schema){f, 1}, &last_id);
        e->columns.count++;
        TRY(column_set_default(e->session, e->table, f, c, err));
        bool has_default = column_default_text(table_view(e->table), f);
        if (f->required && (!has_default || c->identity))
            TRY(check_stored_values(e->session, e->table, 0, refuse_any_row, c, err));
        fills |= has_default;
    }
    TRY(table_set_schema(e->table, &e->columns, err));
    return fills ? rewrite_table(e->session, e->table, &e->before, err) : CALVE_OK;
}

static calve_status drop_columns(editor *e, sql_names names, bool cascade, calve_error *err) {
    TRY(constraints_drop_columns(e->table, names, cascade, err));
    for (size_t i = 0, index; i < names.count; i++) {
        TRY(find_column(&e->columns, &names.items[i], &index, err));
        field *f = &e->columns.fields[index];
        if (e->columns.count == 1) return sql_error(names.items[i].at, 12983, err, "a table must keep one column");
        TRY(check_unused(e, f, names.items[i].at, 12984, err));
        TRY(indexes_drop_with(e->table, f, err));
        TRY(column_move_properties(e->table, f->id, 0, err));
        memmove(f, f + 1, (--e->columns.count - index) * sizeof *f);
    }
    return table_set_schema(e->table, &e->columns, err);
}

static calve_status rename_column(editor *e, const sql_name *from, const sql_name *to, calve_error *err) {
    size_t index;
    TRY(find_column(&e->columns, from, &index, err));
    TRY(check_name(e, to, e->columns.fields[index].id, err));
    TRY(constraints_rename_column(e->table, index, to->text, err));
    e->columns.fields[index].name = to->text;
    return table_set_schema(e->table, &e->columns, err);
}

/* Whether Iceberg reads files of the one type as the other (table spec: Schema Evolution). */
static bool files_stay(const datatype *from, const datatype *to) {
    if (from->kind != to->kind)
        return (from->kind == TYPE_INT && to->kind == TYPE_LONG) ||
               (from->kind == TYPE_FLOAT && to->kind == TYPE_DOUBLE);
    if (from->kind == TYPE_DECIMAL) return from->scale == to->scale && from->precision <= to->precision;
    return type_width(from) == type_width(to);
}

/* Whether no value needs a look, for the common changes. */
static bool only_widens(const datatype *from, const datatype *to) {
    if (!files_stay(from, to) || to->padded || to->whole_zeros || to->geometry) return false;
    if (type_is_bytes(to))
        return to->empty_is_null <= from->empty_is_null &&
               (!to->length ||
                (from->length && from->length <= to->length && from->length_in_chars <= to->length_in_chars));
    if (to->kind >= TYPE_INT && to->kind <= TYPE_DECIMAL)
        return !to->precision || (from->precision && from->precision <= to->precision);
    return false;
}

typedef struct {
    const sql_column *declared;
    const datatype *to;
} retyping;

static calve_status refuse_value(const retyping *job, const column *values, size_t row, calve_error *err) {
    SCOPED(buffer_free) buffer text = {0};
    print_cell(values, row, &text);
    int number = values->type->kind != job->to->kind ? 1439 : type_is_bytes(job->to) ? 1441 : 1440;
    return sql_error(job->declared->at, number, err, "the column holds %s, which would not stay the same as %s",
                     error_quote(buffer_span(&text)).text, type_name(job->to).text);
}

/* A value survives if it converts, and converts back to itself. */
static calve_status check_survival(const void *context, const column *values, arena *a, calve_error *err) {
    const retyping *job = context;
    fault_list faults = {.arena = a};
    column before, after, back;
    TRY_ALLOC(column_flatten(values, a, &before) && cast_column(&before, job->to, NULL, 0, &faults, a, &after));
    if (faults.count) return refuse_value(job, &before, faults.items[0].row, err);
    if (job->to->geometry && before.type->geometry) return CALVE_OK; /* the bytes stay as they are */
    bool pads = job->to->padded && before.type->kind == TYPE_STRING;
    back = after;
    if (!pads) TRY_ALLOC(cast_column(&after, before.type, NULL, 0, &faults, a, &back));
    TRY_ALLOC(!faults.failed && column_flatten(&back, a, &back));
    for (size_t row = 0; row < before.rows; row++) {
        value x = column_value(&before, row), y = column_value(&back, row);
        if (pads ? x.null != y.null : value_compare(before.type, &x, &y) != 0)
            return refuse_value(job, &before, row, err);
    }
    return CALVE_OK;
}

static calve_status refuse_filled(const void *context, const column *values, arena *a, calve_error *err) {
    (void)a;
    for (size_t row = 0; row < values->rows; row++)
        if (!column_is_null(values, row)) return refuse_value(context, values, row, err);
    return CALVE_OK;
}

static calve_status change_type(editor *e, const sql_column *c, size_t index, bool *rewrites, calve_error *err) {
    field *f = &e->columns.fields[index];
    datatype from = f->type;
    TRY(declared_type(e->session, c, table_is_iceberg_dialect(e->table), &e->arena, &f->type, err));
    if (type_equal(&from, &f->type)) return f->type = from, CALVE_OK;
    if (type_is_nested(&from) || type_is_nested(&f->type)) return unsupported(c->at, "changing a nested type is", err);
    if (!cast_possible(&from, &f->type))
        return sql_error(c->at, 1439, err, "%s cannot become %s; drop the column and add it again",
                         type_name(&from).text, type_name(&f->type).text);
    if (only_widens(&from, &f->type)) return CALVE_OK;
    bool stay = files_stay(&from, &f->type);
    if (f->type.padded || from.padded || from.kind == TYPE_FLOAT)
        TRY(layout_check_not_key(e->table, f, c->at, 14060, err));
    if (!stay) TRY(check_unused(e, f, c->at, 14060, err));
    column_check check = cast_possible(&f->type, &from) ? check_survival : refuse_filled;
    TRY(check_stored_values(e->session, e->table, index, check, &(retyping){c, &f->type}, err));
    *rewrites |= !stay || f->type.padded;
    if (stay) return column_set_narrowed(e->table, f, err);
    int32_t old_id = f->id;
    f->id = table_view(e->table)->last_column_id;
    for (size_t i = 0; i < e->columns.count; i++) f->id = MAX(f->id, e->columns.fields[i].id);
    return column_move_properties(e->table, old_id, ++f->id, err);
}

static calve_status refuse_null(const void *context, const column *values, arena *a, calve_error *err) {
    (void)a;
    const sql_column *c = context;
    if (!values->valid || !memchr(values->valid, 0, values->rows)) return CALVE_OK;
    return sql_error(c->at, 2296, err, "the column %s holds NULLs, so it cannot be NOT NULL", c->name.text);
}

static calve_status modify_column(editor *e, const sql_column *c, size_t index, bool *rewrites, calve_error *err) {
    field *f = &e->columns.fields[index];
    if (c->not_null == SQL_YES && !f->required)
        TRY(check_stored_values(e->session, e->table, index, refuse_null, c, err));
    if (c->not_null != SQL_UNSAID) f->required = c->not_null == SQL_YES;
    if (c->type.kind != SQL_TYPE_NONE) TRY(change_type(e, c, index, rewrites, err));
    if (c->identity && !column_identity(table_view(e->table), f)) return refuse_as_identity(c, err);
    if (c->default_value || c->identity) return column_set_default(e->session, e->table, f, c, err);
    return column_check_default(e->session, e->table, f, err);
}

static calve_status modify_columns(editor *e, sql_columns changes, calve_error *err) {
    bool rewrites = false, *seen = ARENA_NEW(&e->arena, bool, e->columns.count);
    TRY_ALLOC(seen);
    for (const sql_column *c = changes.items; c < changes.items + changes.count; c++) {
        size_t index;
        TRY(find_column(&e->columns, &c->name, &index, err));
        if (seen[index]) return sql_error(c->name.at, 957, err, "the column %s is named twice", c->name.text);
        seen[index] = true;
        TRY(modify_column(e, c, index, &rewrites, err));
    }
    TRY(table_set_schema(e->table, &e->columns, err));
    bool reindexes = false;
    TRY(indexes_modify_columns(e->table, &e->before, changes.items->at, &reindexes, err));
    if (rewrites) TRY(rewrite_table(e->session, e->table, &e->before, err));
    if (reindexes) TRY(indexes_revalidate(e->session, e->table, err));
    return constraints_modify_columns(e->session, e->table, &e->before, changes.items->at, err);
}

static calve_status alter(session *s, table *t, const sql_alteration *change, calve_error *err) {
    SCOPED(editor_end) editor e = {.session = s, .table = t, .before = table_view(t)->schema};
    e.columns = (schema){ARENA_NEW(&e.arena, field, e.before.count + change->columns.count), e.before.count};
    TRY_ALLOC(e.columns.fields);
    memcpy(e.columns.fields, e.before.fields, e.before.count * sizeof(field));
    switch (change->kind) {
    case ALTER_ADD:
        if (change->columns.count) TRY(add_columns(&e, change->columns, err));
        return constraints_add(s, t, change->constraints, err);
    case ALTER_MODIFY:
        if (change->columns.count) TRY(modify_columns(&e, change->columns, err));
        return constraints_add(s, t, change->constraints, err);
    case ALTER_DROP_COLUMNS: return drop_columns(&e, change->names, change->cascade, err);
    case ALTER_RENAME_COLUMN: return rename_column(&e, &change->names.items[0], &change->names.items[1], err);
    case ALTER_MOVE: return rewrite_table(s, t, &e.before, err);
    case ALTER_EXTERNAL: return sql_error(change->at, 30657, err, "this applies only to an external table");
    case ALTER_PARTITIONS: return partitions_alter(s, t, change, err);
    case ALTER_CLUSTERING: return layout_set_clustering(t, &change->clustering, err);
    default: return constraints_alter(s, t, change, err);
    }
}

calve_status run_alter_table(session *s, const sql_alter_table *statement, calve_error *err) {
    named_object found;
    TRY(session_look_up(s, &statement->name, NULL, &found, err));
    if (found.kind == NAME_FREE && statement->if_exists) return CALVE_OK;
    if (found.kind == NAME_FREE || found.kind > NAME_EXTERNAL_TABLE)
        return refuse_as_table(&found, statement->name.at, err);
    for (size_t i = 0; i < statement->alterations.count; i++) {
        const sql_alteration *change = &statement->alterations.items[i];
        if (change->kind == ALTER_PARTITIONS && statement->alterations.count > 1)
            return sql_error(change->at, 14048, err, "an operation on partitions must be a statement of its own");
        if (change->kind == ALTER_RENAME_TABLE) {
            TRY(object_rename(s, &found, &change->names.items[0], err));
        } else if (found.kind == NAME_VIEW) {
            return refuse_as_table(&found, statement->name.at, err);
        } else {
            TRY(found.table ? alter(s, found.table, change, err) : external_alter(s, &found, change, err));
        }
        if (i + 1 < statement->alterations.count) TRY(session_find(s, found.name, &found, err));
    }
    return CALVE_OK;
}
