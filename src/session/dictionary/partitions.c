/* partitions.c: the views about named partitions. */
#include "base/calendar.h"
#include "column/print.h"
#include "session/dictionary/statistics.h"
#include "session/partitions/choice.h"

static const char *const METHODS[] = {"NONE", "RANGE", "LIST", "HASH"};

/* As an expression that gives the value back. */
static void print_literal(const datatype *declared, const datatype *t, const value *v, buffer *out) {
    SCOPED(buffer_free) buffer plain = {0};
    print_value(t, v, &plain);
    while (t->kind == TYPE_DECIMAL && plain.size && memchr(plain.data, '.', plain.size) &&
           strchr("0.", plain.data[plain.size - 1]))
        plain.size--;
    char *text = (char *)buffer_string(&plain);
    if (!text) return (void)(out->failed = true);
    bool moment = type_family_of(t) == FAMILY_DATETIME;
    if (moment && strchr(text, 'T')) *strchr(text, 'T') = ' ';
    if (type_is_oracle_date(declared) && !strchr(text, '.')) {
        buffer_printf(out, "TO_DATE('%s%s%s', 'SYYYY-MM-DD HH24:MI:SS', 'NLS_CALENDAR=GREGORIAN')",
                      *text == '-' ? "" : " ", text, t->kind == TYPE_DATE ? " 00:00:00" : "");
    } else if (moment) {
        buffer_printf(out, "TIMESTAMP' %s'", text);
    } else if (type_family_of(t) == FAMILY_BINARY && t->kind != TYPE_UUID) {
        buffer_printf(out, "HEXTORAW('%s')", text);
    } else if (t->kind <= TYPE_DECIMAL) {
        buffer_text(out, text);
    } else {
        print_quoted(buffer_span(&plain), '\'', out);
    }
}

/* A table that has named partitions. */
typedef struct {
    view_rows *rows;
    qualified_name name;
    table *table;
    const placer *placer; /* NULL for any other */
    const scheme *scheme;
    occupancy used;
    statistics_index statistics;
    arena arena;
} subject;

static void subject_end(subject *t) { arena_free(&t->arena); }

static calve_status subject_open(subject *t, view_rows *rows, qualified_name name, calve_error *err) {
    named_object found;
    *t = (subject){.rows = rows, .name = name};
    TRY(session_find(view_session(rows), name, &found, err));
    if ((t->table = found.table)) TRY(partitions_of_table(t->table, &t->arena, &t->placer, err));
    if (t->placer) t->scheme = placer_scheme(t->placer);
    return CALVE_OK;
}

static calve_status put_high_value(const subject *t, const scheme_level *level, const scheme_part *part,
                                   calve_error *err) {
    if (!view_wants(t->rows, "high_value high_value_length")) return CALVE_OK;
    SCOPED(buffer_free) buffer text = {0};
    const field *fields = table_view(t->table)->schema.fields;
    bool list = level->method == SCHEME_LIST, tuples = list && level->count > 1;
    if (list && !part->ntuples) buffer_text(&text, "DEFAULT");
    for (size_t i = 0; i < part->ntuples * level->count; i++) {
        size_t k = i % level->count;
        buffer_printf(&text, "%s%s", i ? ", " : "", tuples && k == 0 ? "( " : "");
        if (part->values[i].null) {
            buffer_text(&text, list ? "NULL" : "MAXVALUE");
        } else {
            print_literal(&fields[level->columns[k]].type, &level->types[k], &part->values[i], &text);
        }
        if (tuples && k + 1 == level->count) buffer_text(&text, " )");
    }
    TRY_ALLOC(!text.failed);
    view_span(t->rows, "high_value", buffer_span(&text));
    view_integer(t->rows, "high_value_length", (int64_t)text.size);
    return CALVE_OK;
}

static void put_common(const subject *t, int32_t number, const scheme_part *part, int32_t subpart) {
    occupant held = occupancy_at(t->used, number, subpart);
    view_row(t->rows, t->name.schema);
    view_name(t->rows, "table_name", t->name.name);
    view_name(t->rows, "partition_name", part->name);
    view_text(t->rows, "interval", (size_t)number < t->scheme->parts.count ? "NO" : "YES");
    view_text(t->rows, "segment_created", held.rows ? "YES" : "NO");
    view_integer(t->rows, "num_rows", (int64_t)held.rows);
    view_integer(t->rows, "file_count", (int64_t)held.files);
    view_integer(t->rows, "bytes", (int64_t)held.bytes);
}

typedef calve_status (*part_lister)(subject *t, int32_t number, int64_t position, const scheme_part *part,
                                    calve_error *err);

static calve_status list_partition(subject *t, int32_t number, int64_t position, const scheme_part *part,
                                   calve_error *err) {
    put_common(t, number, part, EVERY_SUBPARTITION);
    view_integer(t->rows, "partition_position", position);
    view_text(t->rows, "composite", t->scheme->sublevel.method ? "YES" : "NO");
    statistics_show_time(t->rows, &t->statistics, part->name);
    view_integer(t->rows, "subpartition_count", (int64_t)scheme_subparts(t->scheme, number)->count);
    return put_high_value(t, &t->scheme->level, part, err);
}

static calve_status list_subpartitions(subject *t, int32_t number, int64_t position, const scheme_part *part,
                                       calve_error *err) {
    const scheme_parts *own = scheme_subparts(t->scheme, number);
    for (size_t i = 0; i < own->count; i++) {
        const char *name = scheme_subpart_name(t->scheme, part, i, &t->arena);
        TRY_ALLOC(name);
        put_common(t, number, part, (int32_t)i);
        view_name(t->rows, "subpartition_name", name);
        view_integer(t->rows, "partition_position", position);
        view_integer(t->rows, "subpartition_position", (int64_t)i + 1);
        TRY(put_high_value(t, &t->scheme->sublevel, &own->items[i], err));
    }
    return CALVE_OK;
}

/* The listed partitions, and then those of the interval that hold rows. */
static calve_status list_parts(view_rows *rows, qualified_name name, part_lister list, calve_error *err) {
    SCOPED(subject_end) subject t = {0};
    TRY(subject_open(&t, rows, name, err));
    if (!t.placer) return CALVE_OK;
    if (t.scheme->interval || view_wants(rows, "num_rows segment_created file_count bytes"))
        TRY(partitions_occupancy(view_session(rows), t.table, t.placer, &t.arena, &t.used, err));
    if (view_wants(rows, "last_analyzed")) TRY(statistics_read(t.table, &t.arena, &t.statistics, err));
    int32_t last = (int32_t)t.scheme->parts.count - 1;
    int64_t position = 0;
    for (int32_t i = 0; i <= last; i++) TRY(list(&t, i, ++position, &t.scheme->parts.items[i], err));
    for (const occupant *o = t.used.items; o != t.used.items + t.used.count; o++) {
        scheme_part part;
        if (o->part <= last) continue;
        TRY_ALLOC(scheme_part_at(t.scheme, last = o->part, &t.arena, &part));
        TRY(list(&t, last, ++position, &part, err));
    }
    return CALVE_OK;
}

static calve_status visit_partitions(view_rows *rows, name_kind kind, qualified_name name, calve_error *err) {
    (void)kind;
    return list_parts(rows, name, list_partition, err);
}

static calve_status visit_subpartitions(view_rows *rows, name_kind kind, qualified_name name, calve_error *err) {
    (void)kind;
    return list_parts(rows, name, list_subpartitions, err);
}

#define PART_COLUMNS                                                                                                   \
    "high_value VARCHAR2, high_value_length BIGINT, partition_position BIGINT, tablespace_name VARCHAR2, "             \
    "num_rows BIGINT, interval VARCHAR2, segment_created VARCHAR2, file_count BIGINT, bytes BIGINT"

const view_definition tab_partitions_view = {
    "tab_partitions",
    "table_owner VARCHAR2, table_name VARCHAR2, composite VARCHAR2, partition_name VARCHAR2, "
    "subpartition_count BIGINT, " PART_COLUMNS ", last_analyzed TIMESTAMP(0)",
    "table_name", 1U << NAME_TABLE, .visit = visit_partitions};

const view_definition tab_subpartitions_view = {
    "tab_subpartitions",
    "table_owner VARCHAR2, table_name VARCHAR2, partition_name VARCHAR2, subpartition_name VARCHAR2, "
    "subpartition_position BIGINT, " PART_COLUMNS,
    "table_name", 1U << NAME_TABLE, .visit = visit_subpartitions};

static void print_interval(const scheme *s, buffer *out) {
    static const struct {
        const char *name;
        int64_t us;
    } units[] = {{"DAY", US_PER_DAY}, {"HOUR", US_PER_HOUR}, {"MINUTE", 60 * US_PER_SECOND}};
    const datatype *key = &s->level.types[0], seconds = {.kind = TYPE_DECIMAL, .precision = 38, .scale = 6};
    if (type_family_of(key) == FAMILY_NUMBER)
        return print_literal(
            key, key, key->kind == TYPE_DECIMAL ? &(value){.wide = s->interval} : &(value){.integer = s->interval},
            out);
    if (s->interval_in_months) return buffer_printf(out, "NUMTOYMINTERVAL(%lld, 'MONTH')", (long long)s->interval);
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        int64_t unit = key->kind == TYPE_DATE ? 1 : units[i].us;
        if (s->interval % unit == 0)
            return buffer_printf(out, "NUMTODSINTERVAL(%lld, '%s')", (long long)(s->interval / unit), units[i].name);
    }
    buffer_text(out, "NUMTODSINTERVAL(");
    print_literal(&seconds, &seconds, &(value){.wide = s->interval}, out);
    buffer_text(out, ", 'SECOND')");
}

static calve_status visit_part_table(view_rows *rows, name_kind kind, qualified_name name, calve_error *err) {
    (void)kind;
    SCOPED(subject_end) subject t = {0};
    SCOPED(buffer_free) buffer interval = {0};
    TRY(subject_open(&t, rows, name, err));
    if (!t.placer) return CALVE_OK;
    const scheme *s = t.scheme;
    if (s->interval) print_interval(s, &interval);
    TRY_ALLOC(!interval.failed);
    view_row(rows, name.schema);
    view_name(rows, "table_name", name.name);
    view_text(rows, "partitioning_type", METHODS[s->level.method]);
    view_text(rows, "subpartitioning_type", METHODS[s->sublevel.method]);
    view_integer(rows, "partition_count", s->interval ? SCHEME_MOST_PARTITIONS : (int64_t)s->parts.count);
    view_integer(rows, "def_subpartition_count", (int64_t)s->template.count);
    view_integer(rows, "partitioning_key_count", (int64_t)s->level.count);
    view_integer(rows, "subpartitioning_key_count", (int64_t)s->sublevel.count);
    view_text(rows, "status", "VALID");
    view_span(rows, "interval", buffer_span(&interval));
    return CALVE_OK;
}

const view_definition part_tables_view = {
    "part_tables",
    "owner VARCHAR2, table_name VARCHAR2, partitioning_type VARCHAR2, subpartitioning_type VARCHAR2, "
    "partition_count BIGINT, def_subpartition_count BIGINT, partitioning_key_count BIGINT, "
    "subpartitioning_key_count BIGINT, status VARCHAR2, interval VARCHAR2",
    "table_name", 1U << NAME_TABLE, .visit = visit_part_table};

static calve_status list_key(view_rows *rows, qualified_name name, bool of_subpartitions, calve_error *err) {
    SCOPED(subject_end) subject t = {0};
    TRY(subject_open(&t, rows, name, err));
    if (!t.placer) return CALVE_OK;
    const scheme_level *level = of_subpartitions ? &t.scheme->sublevel : &t.scheme->level;
    for (size_t i = 0; i < level->count; i++) {
        view_row(rows, name.schema);
        view_name(rows, "name", name.name);
        view_text(rows, "object_type", "TABLE");
        view_name(rows, "column_name", table_view(t.table)->schema.fields[level->columns[i]].name);
        view_integer(rows, "column_position", (int64_t)i + 1);
    }
    return CALVE_OK;
}

static calve_status visit_key(view_rows *rows, name_kind kind, qualified_name name, calve_error *err) {
    (void)kind;
    return list_key(rows, name, false, err);
}

static calve_status visit_subkey(view_rows *rows, name_kind kind, qualified_name name, calve_error *err) {
    (void)kind;
    return list_key(rows, name, true, err);
}

#define KEY_COLUMNS "owner VARCHAR2, name VARCHAR2, object_type VARCHAR2, column_name VARCHAR2, column_position BIGINT"

const view_definition part_key_columns_view = {"part_key_columns", KEY_COLUMNS, "name", 1U << NAME_TABLE,
                                               .visit = visit_key};
const view_definition subpart_key_columns_view = {"subpart_key_columns", KEY_COLUMNS, "name", 1U << NAME_TABLE,
                                                  .visit = visit_subkey};
