#include "query/duck/types.h"

#include "query/duck/duck.h"

#define MEMBER_NAME "f%zu"

typedef struct {
    duckdb_type id;
    const char *name;
} counterpart;

static counterpart counterpart_of(const datatype *t) {
    static const counterpart by_kind[] = {
        [TYPE_BOOL] = {DUCKDB_TYPE_BOOLEAN, "BOOLEAN"},
        [TYPE_INT] = {DUCKDB_TYPE_INTEGER, "INTEGER"},
        [TYPE_LONG] = {DUCKDB_TYPE_BIGINT, "BIGINT"},
        [TYPE_FLOAT] = {DUCKDB_TYPE_FLOAT, "FLOAT"},
        [TYPE_DOUBLE] = {DUCKDB_TYPE_DOUBLE, "DOUBLE"},
        [TYPE_DECIMAL] = {DUCKDB_TYPE_DECIMAL, NULL},
        [TYPE_DATE] = {DUCKDB_TYPE_DATE, "DATE"},
        [TYPE_TIME] = {DUCKDB_TYPE_TIME, "TIME"},
        [TYPE_TIMESTAMP] = {DUCKDB_TYPE_TIMESTAMP, "TIMESTAMP"},
        [TYPE_TIMESTAMPTZ] = {DUCKDB_TYPE_TIMESTAMP, "TIMESTAMP"},
        [TYPE_STRING] = {DUCKDB_TYPE_VARCHAR, "VARCHAR"},
        [TYPE_BINARY] = {DUCKDB_TYPE_BLOB, "BLOB"},
        [TYPE_FIXED] = {DUCKDB_TYPE_BLOB, "BLOB"},
        [TYPE_UUID] = {DUCKDB_TYPE_BLOB, "BLOB"},
        [TYPE_LIST] = {DUCKDB_TYPE_LIST, NULL},
        [TYPE_MAP] = {DUCKDB_TYPE_LIST, NULL},
        [TYPE_STRUCT] = {DUCKDB_TYPE_STRUCT, NULL},
    };
    return t->nanos ? (counterpart){DUCKDB_TYPE_HUGEINT, "HUGEINT"} : by_kind[t->kind];
}

static datatype element_of(const datatype *t) {
    return t->kind == TYPE_LIST ? t->children.fields[0].type : (datatype){.kind = TYPE_STRUCT, .children = t->children};
}

uint32_t duck_type_width(const datatype *t) {
    if (t->kind != TYPE_DECIMAL || t->precision > 9) return type_width(t);
    return t->precision > 4 ? 4 : 2;
}

void duck_type_name(const datatype *t, buffer *out) {
    counterpart theirs = counterpart_of(t);
    if (theirs.name) {
        buffer_text(out, theirs.name);
    } else if (theirs.id == DUCKDB_TYPE_DECIMAL) {
        buffer_printf(out, "DECIMAL(%d,%d)", t->precision, t->scale);
    } else if (theirs.id == DUCKDB_TYPE_LIST) {
        datatype element = element_of(t);
        duck_type_name(&element, out);
        buffer_text(out, "[]");
    } else {
        buffer_text(out, "STRUCT(");
        for (size_t i = 0; i < t->children.count; i++) {
            buffer_printf(out, "%s" MEMBER_NAME " ", i ? ", " : "", i);
            duck_type_name(&t->children.fields[i].type, out);
        }
        buffer_byte(out, ')');
    }
}

static duckdb_logical_type struct_new(const schema *members) {
    SCOPED(arena_free) arena a = {0};
    duckdb_logical_type *types = ARENA_NEW(&a, duckdb_logical_type, members->count);
    const char **names = ARENA_NEW(&a, const char *, members->count);
    if (!types || !names) return NULL;
    for (size_t i = 0; i < members->count; i++) {
        names[i] = arena_printf(&a, MEMBER_NAME, i);
        types[i] = duck_type_new(&members->fields[i].type);
    }
    duckdb_logical_type made = libduck.create_struct_type(types, names, members->count); /* refuses a NULL item */
    for (size_t i = 0; i < members->count; i++) libduck.destroy_logical_type(&types[i]);
    return made;
}

duckdb_logical_type duck_type_new(const datatype *t) {
    duckdb_type id = counterpart_of(t).id;
    if (id == DUCKDB_TYPE_DECIMAL) return libduck.create_decimal_type(t->precision, (uint8_t)t->scale);
    if (id == DUCKDB_TYPE_STRUCT) return struct_new(&t->children);
    if (id != DUCKDB_TYPE_LIST) return libduck.create_logical_type(id);
    datatype element = element_of(t);
    duckdb_logical_type child = duck_type_new(&element), list = libduck.create_list_type(child);
    libduck.destroy_logical_type(&child);
    return list;
}

static bool matches(duckdb_logical_type theirs, const datatype *t) {
    duckdb_type id = counterpart_of(t).id;
    if (libduck.get_type_id(theirs) != id) return false;
    if (id == DUCKDB_TYPE_DECIMAL)
        return libduck.decimal_width(theirs) == t->precision && libduck.decimal_scale(theirs) == t->scale;
    if (id == DUCKDB_TYPE_LIST) {
        datatype element = element_of(t);
        return duck_type_take_and_match(libduck.list_type_child_type(theirs), &element);
    }
    if (id != DUCKDB_TYPE_STRUCT) return true;
    bool same = libduck.struct_type_child_count(theirs) == t->children.count;
    for (size_t i = 0; same && i < t->children.count; i++)
        same = duck_type_take_and_match(libduck.struct_type_child_type(theirs, i), &t->children.fields[i].type);
    return same;
}

bool duck_type_take_and_match(duckdb_logical_type theirs, const datatype *t) {
    bool same = matches(theirs, t);
    libduck.destroy_logical_type(&theirs);
    return same;
}

static duckdb_hugeint hugeint_of(int128 v) { return (duckdb_hugeint){(uint64_t)v, (int64_t)(v >> 64)}; }

static duckdb_state bind_by_type(duckdb_prepared_statement p, idx_t n, const datatype *t, const value *v) {
    switch (counterpart_of(t).id) {
    case DUCKDB_TYPE_BOOLEAN: return libduck.bind_boolean(p, n, v->integer != 0);
    case DUCKDB_TYPE_INTEGER: return libduck.bind_int32(p, n, (int32_t)v->integer);
    case DUCKDB_TYPE_BIGINT: return libduck.bind_int64(p, n, v->integer);
    case DUCKDB_TYPE_HUGEINT: return libduck.bind_hugeint(p, n, hugeint_of(v->wide));
    case DUCKDB_TYPE_FLOAT: return libduck.bind_float(p, n, (float)v->real);
    case DUCKDB_TYPE_DOUBLE: return libduck.bind_double(p, n, v->real);
    case DUCKDB_TYPE_DECIMAL:
        return libduck.bind_decimal(p, n, (duckdb_decimal){t->precision, (uint8_t)t->scale, hugeint_of(v->wide)});
    case DUCKDB_TYPE_DATE: return libduck.bind_date(p, n, (duckdb_date){(int32_t)v->integer});
    case DUCKDB_TYPE_TIME: return libduck.bind_time(p, n, (duckdb_time){v->integer});
    case DUCKDB_TYPE_TIMESTAMP: return libduck.bind_timestamp(p, n, (duckdb_timestamp){v->integer});
    case DUCKDB_TYPE_VARCHAR:
        return libduck.bind_varchar_length(p, n, v->bytes.size ? v->bytes.data : "", v->bytes.size);
    case DUCKDB_TYPE_BLOB: return libduck.bind_blob(p, n, v->bytes.size ? v->bytes.data : "", v->bytes.size);
    default: return DuckDBError;
    }
}

bool duck_bind_value(duckdb_prepared_statement prepared, idx_t number, const datatype *t, const value *v) {
    return (v->null ? libduck.bind_null(prepared, number) : bind_by_type(prepared, number, t, v)) == DuckDBSuccess;
}
