/* types.c: what a declaration's type means. */
#include "column/cast.h"
#include "column/declare.h"
#include "column/number.h"
#include "column/unicode.h"
#include "session/plsql/compile.h"

static const struct {
    const char *name;
    int32_t low, high;
    bool not_null;
} integer_types[] = {
    {"pls_integer", INT32_MIN, INT32_MAX, false},
    {"binary_integer", INT32_MIN, INT32_MAX, false},
    {"simple_integer", INT32_MIN, INT32_MAX, true},
    {"natural", 0, INT32_MAX, false},
    {"naturaln", 0, INT32_MAX, true},
    {"positive", 1, INT32_MAX, false},
    {"positiven", 1, INT32_MAX, true},
    {"signtype", -1, 1, false},
};

static const pl_type date_type = {.scalar = {.kind = TYPE_TIMESTAMP, .rounds = true}};

#define LIST_OF(type)                                                                                                  \
    { .shape = PL_COLLECTION, .depth = 1, .element = (type), .key = &pl_type_integer, .limit = 32767 }

static const struct {
    const char *name;
    pl_type type;
} lists[] = {
    {"odcivarchar2list", LIST_OF(&pl_type_text)},
    {"odcinumberlist", LIST_OF(&pl_type_number)},
    {"odcidatelist", LIST_OF(&date_type)},
};

const pl_type *pl_predefined_list(sql_names path) {
    if (path.count != 2 || strcmp(path.items[0].text, "sys") != 0) return NULL;
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        if (strcmp(path.items[1].text, lists[i].name) == 0) return &lists[i].type;
    return NULL;
}

static calve_status keep(pl_type type, arena *a, const pl_type **out, calve_error *err) {
    pl_type *kept = ARENA_NEW(a, pl_type, 1);
    TRY_ALLOC(*out = kept);
    *kept = type;
    return CALVE_OK;
}

/* A nested value is held as its JSON text. */
static pl_type declared_as(const datatype *t) {
    if (type_is_nested(t)) return pl_type_text;
    if (t->kind == TYPE_DECIMAL && t->precision == TYPE_MAX_PRECISION && t->scale && !t->rounds) return pl_type_number;
    pl_type type = {.scalar = type_of_variable(*t)};
    type.scalar.rounds |= type_is_exact(t) && !t->interval;
    return type;
}

static pl_type able_to_hold(const datatype *t) {
    return type_is_exact(t) && !t->interval && !t->rounds ? pl_type_number : declared_as(t);
}

calve_status pl_type_holding(const datatype *t, arena *a, const pl_type **out, calve_error *err) {
    return keep(able_to_hold(t), a, out, err);
}

calve_status pl_loose_type(const pl_type *type, arena *a, const pl_type **out, calve_error *err) {
    pl_type loose = *type;
    datatype *t = &loose.scalar;
    bool is_integer = type->high || (t->precision == TYPE_MAX_PRECISION && t->scale == 0);
    if (loose.shape == PL_SCALAR && type_is_exact(t) && !t->interval && !is_integer) loose = pl_type_number;
    if (type_is_bytes(t)) t->length = 0, t->length_in_chars = false;
    return keep(loose, a, out, err);
}

static calve_status record_of(const schema *columns, pl_type (*type_for)(const datatype *), arena *a,
                              const pl_type **out, calve_error *err) {
    pl_field *fields = ARENA_NEW(a, pl_field, columns->count);
    TRY_ALLOC(fields);
    for (size_t i = 0; i < columns->count; i++) {
        TRY_ALLOC(fields[i].name = arena_strdup(a, columns->fields[i].name));
        TRY(keep(type_for(&columns->fields[i].type), a, &fields[i].type, err));
    }
    return keep((pl_type){.shape = PL_RECORD, .fields = fields, .count = columns->count}, a, out, err);
}

calve_status pl_row_type(const schema *columns, arena *a, const pl_type **out, calve_error *err) {
    return record_of(columns, able_to_hold, a, out, err);
}

/* The first `count` names of the path are a table's. */
static calve_status table_row(const pl_compiler *c, const sql_type *syntax, size_t count, const pl_type **out,
                              calve_error *err) {
    const sql_name *names = syntax->path.items;
    if (count == 0 || count > 2)
        return pl_compile_error(syntax->at, err, "%.*s is not declared", SPAN_ARGS(pl_path_text(syntax->path)));
    sql_object name = {syntax->at, count == 2 ? names[0].text : NULL, names[count - 1].text, NULL};
    schema columns;
    TRY(session_describe(c->machine->session, &name, c->arena, &columns, err));
    return record_of(&columns, declared_as, c->arena, out, err);
}

calve_status pl_find_field(const pl_type *type, const char *name, sql_place at, size_t *out, calve_error *err) {
    if (!type || type->shape != PL_RECORD)
        return pl_compile_error(at, err, "this is not a record, so it has no field %s", name);
    for (*out = 0; *out < type->count; ++*out)
        if (strcmp(type->fields[*out].name, name) == 0) return CALVE_OK;
    for (*out = 0; *out < type->count; ++*out)
        if (!unicode_differ(type->fields[*out].name, name)) return CALVE_OK;
    return pl_compile_error(at, err, "the record has no field %s", name);
}

static calve_status type_of(const pl_compiler *c, const sql_type *syntax, const pl_type **out, calve_error *err) {
    size_t used, index;
    const pl_symbol *s = pl_look_up(c, syntax->path, &used);
    if (s && s->kind == SYMBOL_VARIABLE && (used == syntax->path.count || s->type->shape == PL_RECORD)) {
        *out = s->type;
    } else {
        used = syntax->path.count - 1;
        TRY(table_row(c, syntax, used, out, err));
    }
    for (; used < syntax->path.count; used++) {
        TRY(pl_find_field(*out, syntax->path.items[used].text, syntax->path.items[used].at, &index, err));
        *out = (*out)->fields[index].type;
    }
    return CALVE_OK;
}

static calve_status written_type(const pl_compiler *c, const sql_type *syntax, const pl_type **out, calve_error *err) {
    for (size_t i = 0; i < COUNT_OF(integer_types); i++) {
        if (!sql_path_is(syntax->path, integer_types[i].name)) continue;
        pl_type type = pl_type_integer;
        type.low = integer_types[i].low, type.high = integer_types[i].high, type.not_null = integer_types[i].not_null;
        return keep(type, c->arena, out, err);
    }
    if ((*out = pl_predefined_list(syntax->path))) return CALVE_OK;
    if (sql_path_is(syntax->path, "sys_refcursor"))
        return sql_error(syntax->at, 3001, err, "cursor variables (SYS_REFCURSOR) are not supported");
    if (sql_path_is(syntax->path, "dbms_id") || sql_path_is(syntax->path, "dbms_quoted_id")) {
        pl_type name = pl_type_text;
        name.scalar.length = sql_path_is(syntax->path, "dbms_id") ? 128 : 130;
        return keep(name, c->arena, out, err);
    }
    datatype t;
    TRY(type_parse_sql(syntax->text, syntax->at, c->arena, &t, err));
    if (type_is_nested(&t)) return pl_compile_error(syntax->at, err, "a variable cannot have a nested type");
    t.empty_is_null |= t.kind == TYPE_STRING;
    return keep(declared_as(&t), c->arena, out, err);
}

calve_status pl_compile_type(const pl_compiler *c, const sql_type *syntax, bool not_null, const pl_type **out,
                             calve_error *err) {
    const pl_symbol *s =
        pl_look_up_kind(c, syntax->path, syntax->kind == SQL_TYPE_ROW_OF ? SYMBOL_CURSOR : SYMBOL_TYPE);
    if (syntax->kind == SQL_TYPE_OF)
        TRY(type_of(c, syntax, out, err));
    else if (s)
        *out = s->type;
    else if (syntax->kind == SQL_TYPE_ROW_OF)
        TRY(table_row(c, syntax, syntax->path.count, out, err));
    else
        TRY(written_type(c, syntax, out, err));
    if (!not_null) return CALVE_OK;
    pl_type strict = **out;
    strict.not_null = true;
    return keep(strict, c->arena, out, err);
}

bool pl_assignable(const pl_type *from, const pl_type *to) {
    if (!from) return true;
    if (from->shape != to->shape) return false;
    if (to->shape == PL_COLLECTION) return from->element == to->element;
    if (to->shape == PL_RECORD) {
        bool all = from->count == to->count;
        for (size_t i = 0; all && from->fields != to->fields && i < to->count; i++)
            all = pl_assignable(from->fields[i].type, to->fields[i].type);
        return all;
    }
    type_family x = type_family_of(&from->scalar), y = type_family_of(&to->scalar);
    if (x == FAMILY_BOOLEAN || y == FAMILY_BOOLEAN) return x == y;
    return x == y || x == FAMILY_STRING || y == FAMILY_STRING || (x >= FAMILY_BINARY && y >= FAMILY_BINARY);
}

static type_label label_of(const pl_type *t) {
    if (t->shape == PL_RECORD) return (type_label){"a record"};
    if (t->shape == PL_COLLECTION) return (type_label){"a collection"};
    return t->any_scale ? (type_label){"NUMBER"} : type_name(&t->scalar);
}

calve_status pl_check_assignable(const pl_type *from, const pl_type *to, sql_place at, calve_error *err) {
    if (pl_assignable(from, to)) return CALVE_OK;
    return pl_compile_error(at, err, "expected %s, found %s%s", label_of(to).text, label_of(from).text,
                            from->shape == to->shape && to->shape != PL_SCALAR ? " of another type" : "");
}
