/* scheme_text.c: a scheme as the JSON of its property.
 *
 *   {"by": {"method": "range", "columns": [2]}, "sub": {...}, "interval": 1, "months": true, "first-interval": 101,
 *    "partitions": [{"name": "p2", "values": ["2024-05-01 01:00:00"], "count": 8760, "step": 3600000000}],
 *    "template": [...]}
 *
 * Columns are field ids, and values are text or null. With "count", the entry stands for that many partitions: the
 * number that ends the name goes up by one each time and keeps its width, and a range's bound goes up by "step". */
#include "column/cast.h"
#include "column/print.h"
#include "table/scheme.h"

#include "base/json_text.h"

#include <stdlib.h>

static const char *const METHODS[] = {"none", "range", "list", "hash"};

/* The name that follows in a run, or NULL if this one ends in no number or memory runs out. */
static const char *next_name(const char *name, arena *a) {
    size_t size = strlen(name), at = size;
    while (at && name[at - 1] == '9') at--;
    bool carries = at == 0 || name[at - 1] < '0' || name[at - 1] > '9';
    char *next = carries && at == size ? NULL : arena_alloc(a, size + 2);
    if (!next) return NULL;
    memcpy(next, name, at);
    memset(next + at, '0', size - at + 1);
    next[carries ? at : at - 1] = (char)(carries ? '1' : name[at - 1] + 1);
    next[size + carries] = '\0';
    return next;
}

static bool has_steps(const scheme_level *level) {
    value_member member = value_member_of(&level->types[0]);
    return level->method == SCHEME_RANGE && level->count == 1 && (member == VALUE_INTEGER || member == VALUE_WIDE);
}

static int128 bound_of(const scheme_level *level, const scheme_part *p) {
    return level->types[0].kind == TYPE_DECIMAL ? p->values->wide : p->values->integer;
}

/* How many parts from the first make a run, and its step. */
static size_t run_length(const scheme_level *level, const scheme_part *p, size_t left, arena *a, int64_t *step) {
    *step = 0;
    size_t count = 1;
    for (; count < left && (level->method == SCHEME_HASH || has_steps(level)); count++) {
        const scheme_part *before = &p[count - 1], *part = &p[count];
        const char *name = next_name(before->name, a);
        if (!name || strcmp(name, part->name) != 0 || before->subparts.count || part->subparts.count) break;
        if (level->method == SCHEME_HASH) continue;
        uint128 distance = (uint128)bound_of(level, part) - (uint128)bound_of(level, before);
        if (part->values->null || distance > INT64_MAX || (count > 1 && (int64_t)distance != *step)) break;
        *step = (int64_t)distance;
    }
    return count;
}

static void write_values(const scheme_level *level, const scheme_part *p, buffer *out) {
    SCOPED(buffer_free) buffer text = {0};
    for (size_t i = 0; i < p->ntuples * level->count; i++) {
        buffer_text(out, i ? "," : ",\"values\":[");
        text.size = 0;
        print_value(&level->types[i % level->count], &p->values[i], &text);
        if (p->values[i].null) {
            buffer_text(out, "null");
        } else {
            print_json_string(buffer_span(&text), out);
        }
    }
    if (p->ntuples) buffer_byte(out, ']');
    out->failed |= text.failed;
}

static void write_parts(const scheme *s, const scheme_level *level, const char *key, scheme_parts parts, arena *a,
                        buffer *out) {
    for (size_t i = 0, count; i < parts.count; i += count) {
        int64_t step;
        count = run_length(level, &parts.items[i], parts.count - i, a, &step);
        if (i == 0) buffer_printf(out, ",\"%s\":[", key);
        buffer_text(out, i ? ",{\"name\":" : "{\"name\":");
        print_json_string(span_of(parts.items[i].name), out);
        write_values(level, &parts.items[i], out);
        if (count > 1) buffer_printf(out, ",\"count\":%zu,\"step\":%lld", count, (long long)step);
        write_parts(s, &s->sublevel, "subpartitions", parts.items[i].subparts, a, out);
        buffer_byte(out, '}');
    }
    if (parts.count) buffer_byte(out, ']');
}

static void write_level(const scheme_level *level, const schema *columns, buffer *out) {
    buffer_printf(out, "{\"method\":\"%s\",\"columns\":[", METHODS[level->method]);
    for (size_t i = 0; i < level->count; i++)
        buffer_printf(out, "%s%d", i ? "," : "", columns->fields[level->columns[i]].id);
    buffer_text(out, "]}");
}

calve_status scheme_write(const scheme *s, const schema *columns, arena *a, const char **text, calve_error *err) {
    SCOPED(buffer_free) buffer out = {0};
    SCOPED(arena_free) arena scratch = {0};
    buffer_text(&out, "{\"by\":");
    write_level(&s->level, columns, &out);
    if (s->sublevel.method) buffer_text(&out, ",\"sub\":"), write_level(&s->sublevel, columns, &out);
    if (s->interval)
        buffer_printf(&out, ",\"interval\":%lld,\"months\":%s", (long long)s->interval,
                      s->interval_in_months ? "true" : "false");
    buffer_printf(&out, ",\"first-interval\":%lld", (long long)s->first_interval_number);
    write_parts(s, &s->level, "partitions", s->parts, &scratch, &out);
    write_parts(s, &s->sublevel, "template", s->template, &scratch, &out);
    buffer_byte(&out, '}');
    TRY_ALLOC(!out.failed && (*text = arena_copy(a, buffer_span(&out))));
    return CALVE_OK;
}

static calve_status damaged(const char *what, calve_error *err) {
    return error_set(err, CALVE_EDATA, "the table property " SCHEME_PROPERTY " cannot be followed: %s", what);
}

static calve_status read_level(const json_t *json, const schema *columns, scheme_level *out, calve_error *err) {
    const char *method = json_text_at(json, "method");
    const json_t *ids = json_object_get(json, "columns");
    for (scheme_method m = SCHEME_RANGE; method && m <= SCHEME_HASH; m++)
        if (strcmp(method, METHODS[m]) == 0) out->method = m;
    size_t count = json_array_size(ids);
    if (!out->method || count == 0 || count > (out->method == SCHEME_HASH ? 1 : SCHEME_MOST_COLUMNS))
        return damaged("its method or its key is unknown", err);
    for (size_t i = 0; i < count; i++) {
        int index = schema_find_id(columns, (int32_t)json_integer_value(json_array_get(ids, i)));
        if (index < 0 || type_is_nested(&columns->fields[index].type))
            return damaged("a column of the partition key has been dropped", err);
        scheme_add_column(out, columns, (size_t)index);
    }
    return CALVE_OK;
}

calve_status scheme_read_value(span text, const datatype *type, arena *a, value *out, calve_error *err) {
    static const datatype strings = {.kind = TYPE_STRING};
    SCOPED(arena_free) arena scratch = {0};
    fault_list faults = {.arena = &scratch};
    column given, typed;
    TRY_ALLOC(column_of_values(&strings, &(value){.bytes = text}, 1, &scratch, &given) &&
              cast_column(&given, type, NULL, 0, &faults, &scratch, &typed));
    if (faults.count) return error_set(err, CALVE_EDATA, "%s %s", error_quote(text).text, faults.items->reason);
    *out = column_value(&typed, 0);
    TRY_ALLOC(value_keep(type, out, a));
    return CALVE_OK;
}

static calve_status read_value(const json_t *json, const datatype *type, arena *a, value *out, calve_error *err) {
    if (!json_is_string(json)) return *out = (value){.null = true}, CALVE_OK;
    calve_status status =
        scheme_read_value((span){json_string_value(json), json_string_length(json)}, type, a, out, err);
    return status == CALVE_EDATA ? damaged(err->text, err) : status;
}

static calve_status read_parts(const scheme *s, const scheme_level *level, const json_t *json, arena *a,
                               scheme_parts *out, calve_error *err);

static calve_status read_part(const scheme *s, const scheme_level *level, const json_t *json, arena *a,
                              scheme_part *out, calve_error *err) {
    const char *name = json_text_at(json, "name");
    const json_t *values = json_object_get(json, "values");
    size_t count = json_array_size(values);
    if (!name || count % level->count || (level->method == SCHEME_RANGE && count != level->count))
        return damaged("a partition lacks its name or its values", err);
    *out = (scheme_part){arena_strdup(a, name), ARENA_NEW(a, value, count), count / level->count, {0}};
    TRY_ALLOC(out->name && out->values);
    for (size_t i = 0; i < count; i++)
        TRY(read_value(json_array_get(values, i), &level->types[i % level->count], a, &out->values[i], err));
    if (level == &s->sublevel || !s->sublevel.method) return CALVE_OK;
    return read_parts(s, &s->sublevel, json_object_get(json, "subpartitions"), a, &out->subparts, err);
}

static calve_status continue_run(const scheme_level *level, int64_t step, arena *a, scheme_parts *parts,
                                 calve_error *err) {
    if (parts->count == SCHEME_MOST_PARTITIONS || (level->method != SCHEME_HASH && !has_steps(level)))
        return damaged("a run is too long", err);
    scheme_part *p = ARENA_PUSH(a, parts->items, parts->count);
    TRY_ALLOC(p && (p->values = ARENA_NEW(a, value, 1)));
    if (!(p->name = next_name(p[-1].name, a))) return damaged("a run's name ends in no number", err);
    if (level->method == SCHEME_HASH) return CALVE_OK;
    p->ntuples = 1;
    int128 bound = (int128)((uint128)bound_of(level, p - 1) + (uint128)step);
    *p->values = level->types[0].kind == TYPE_DECIMAL ? (value){.wide = bound} : (value){.integer = (int64_t)bound};
    return CALVE_OK;
}

static calve_status read_parts(const scheme *s, const scheme_level *level, const json_t *json, arena *a,
                               scheme_parts *out, calve_error *err) {
    for (size_t i = 0; i < json_array_size(json); i++) {
        const json_t *entry = json_array_get(json, i);
        scheme_part *p = ARENA_PUSH(a, out->items, out->count);
        TRY_ALLOC(p);
        TRY(read_part(s, level, entry, a, p, err));
        int64_t step = json_integer_at(entry, "step", 0);
        for (int64_t left = json_integer_at(entry, "count", 0); left > 1; left--)
            TRY(continue_run(level, step, a, out, err));
    }
    return CALVE_OK;
}

static calve_status read_scheme(const json_t *json, const schema *columns, arena *a, scheme *out, calve_error *err) {
    const json_t *sub = json_object_get(json, "sub");
    TRY(read_level(json_object_get(json, "by"), columns, &out->level, err));
    if (sub) TRY(read_level(sub, columns, &out->sublevel, err));
    out->interval = json_integer_at(json, "interval", 0);
    out->interval_in_months = json_is_true(json_object_get(json, "months"));
    out->first_interval_number = json_integer_at(json, "first-interval", 0);
    TRY(read_parts(out, &out->level, json_object_get(json, "partitions"), a, &out->parts, err));
    if (sub) TRY(read_parts(out, &out->sublevel, json_object_get(json, "template"), a, &out->template, err));
    if (out->parts.count == 0 || (sub && (out->template.count == 0 || out->sublevel.method == SCHEME_RANGE)))
        return damaged("it lists no partition", err);
    if (out->interval &&
        (out->interval < 0 || !has_steps(&out->level) || out->parts.items[out->parts.count - 1].values->null))
        return damaged("its interval has no start", err);
    return CALVE_OK;
}

calve_status scheme_read(const table_metadata *m, arena *a, scheme *out, calve_error *err) {
    *out = (scheme){0};
    const char *text = property_find(m->properties, SCHEME_PROPERTY);
    if (!text) return CALVE_OK;
    json_t *json = NULL;
    TRY(json_parse(text, JSON_ALLOW_NUL, &json, err));
    calve_status status = json ? read_scheme(json, &m->schema, a, out, err) : damaged("it is not JSON", err);
    json_decref(json);
    return status;
}
