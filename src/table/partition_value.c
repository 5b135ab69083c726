#include "table/partition_value.h"

#include "base/calendar.h"

#include <strings.h>

static bool is_dated(const datatype *type) {
    return type->kind == TYPE_DATE || type->kind == TYPE_TIMESTAMP || type->kind == TYPE_TIMESTAMPTZ;
}

enum { YEAR_SIZE = 4, MONTH_SIZE = 7, DAY_SIZE = 10, HOUR_SIZE = 13 };

/* A key may stop short: 2024, 2024-05, 2024-05-06 17. */
static calve_status read_partition_key(const char *text, const datatype *type, arena *a, value *out, calve_error *err) {
    static const char START[] = "0000-01-01 00:00:00";
    size_t size = strlen(text);
    if (is_dated(type) && (size == YEAR_SIZE || size == MONTH_SIZE || size == HOUR_SIZE))
        TRY_ALLOC(text = arena_printf(a, "%s%s", text, START + size));
    calve_status status = scheme_read_value(span_of(text), type, a, out, err);
    return status == CALVE_EDATA ? err->code = CALVE_EUSAGE : status;
}

/* The last key of the year, month, day or hour that a text of this size names. In a list, a day is just one key. */
static value end_of_period(const scheme_level *level, size_t size, value key) {
    if (key.null || !is_dated(level->types)) return key;
    int64_t per_day = level->types->kind == TYPE_DATE ? 1 : US_PER_DAY;
    if (size == YEAR_SIZE || size == MONTH_SIZE) {
        civil_date d = calendar_date((int32_t)floor_div(key.integer, per_day));
        d = size == YEAR_SIZE || d.month == 12 ? (civil_date){d.year + 1, 1, 1} : (civil_date){d.year, d.month + 1, 1};
        key.integer = calendar_days(d) * per_day - 1;
    } else if (level->method == SCHEME_RANGE && per_day > 1 && (size == DAY_SIZE || size == HOUR_SIZE)) {
        key.integer += (size == DAY_SIZE ? US_PER_DAY : US_PER_HOUR) - 1;
    }
    return key;
}

/* Replacing only the first partition of a period would append the rest of its rows beside their old versions. */
static calve_status check_period(const placer *p, const char *text, value key, calve_error *err) {
    value last = end_of_period(&placer_scheme(p)->level, strlen(text), key);
    if (place_key(p, &key) == place_key(p, &last)) return CALVE_OK;
    return error_set(err, CALVE_EUSAGE,
                     "%s spans several partitions, and a load replaces only one; give more of the date or time",
                     error_quote(span_of(text)).text);
}

static calve_status choose_named(const schema *columns, const placer *p, const char *text, arena *a,
                                 partition_choice *out, const char **name, calve_error *err) {
    const scheme *s = placer_scheme(p);
    int32_t number = scheme_find(s, text);
    if (number < 0 && s->level.count == 1) {
        value key;
        if (read_partition_key(text, &columns->fields[s->level.columns[0]].type, a, &key, err) != CALVE_OK)
            return error_wrap(err, "no partition has that name");
        TRY(check_period(p, text, key, err));
        number = place_key(p, &key);
    }
    if (number < 0)
        return error_set(err, CALVE_EUSAGE, "the table has no partition for %s", error_quote(span_of(text)).text);
    scheme_part part;
    TRY_ALLOC(scheme_part_at(s, number, a, &part));
    *out = choice_of_partition(p, number), *name = part.name;
    return CALVE_OK;
}

/* The first key that has this result of a time transform or a truncation. */
static value start_of(transform t, const datatype *type, value result) {
    int64_t per_day = type->kind == TYPE_DATE ? 1 : US_PER_DAY, n = result.integer, years = floor_div(n, 12);
    switch (t.kind) {
    case TRANSFORM_YEAR: return (value){.integer = calendar_days((civil_date){(int32_t)(1970 + n), 1, 1}) * per_day};
    case TRANSFORM_MONTH:
        return (value){.integer =
                           calendar_days((civil_date){(int32_t)(1970 + years), (uint32_t)(n - 12 * years) + 1, 1}) *
                           per_day};
    case TRANSFORM_DAY: return (value){.integer = n * per_day};
    case TRANSFORM_HOUR: return (value){.integer = n * US_PER_HOUR};
    default: return result;
    }
}

/* Makes a scheme in which the keys with this result are the partition that it gives. */
static int32_t describe_result(transform t, value result, value *bounds, scheme *s) {
    const datatype *type = &s->level.types[0];
    if (t.kind == TRANSFORM_IDENTITY) {
        s->level.method = SCHEME_LIST;
        s->parts.items[0] = (scheme_part){.values = memcpy(bounds, &result, sizeof result), .ntuples = 1};
        return s->parts.count = 2, 0;
    }
    value next = result;
    if (type->kind == TYPE_DECIMAL) {
        next.wide += t.parameter;
    } else {
        next.null = __builtin_add_overflow(result.integer, MAX(t.parameter, 1), &next.integer);
    }
    bounds[0] = start_of(t, type, result), bounds[1] = start_of(t, type, next), bounds[2].null = true;
    s->level.method = SCHEME_RANGE;
    for (s->parts.count = 0; s->parts.count < 3; s->parts.count++)
        s->parts.items[s->parts.count] = (scheme_part){.values = &bounds[s->parts.count], .ntuples = 1};
    return 1;
}

static calve_status choose_by_field(const table_metadata *m, const char *text, arena *a, partition_choice *out,
                                    const char **name, calve_error *err) {
    if (m->spec->count == 0) return error_set(err, CALVE_EUSAGE, "the table is not partitioned");
    const partition_field *f = m->spec->fields;
    int index = schema_find_id(&m->schema, f->source_id);
    transform t = f->transform;
    if (index < 0 || t.kind == TRANSFORM_BUCKET || t.kind >= TRANSFORM_VOID ||
        (t.kind == TRANSFORM_TRUNCATE && type_is_bytes(&m->schema.fields[index].type)))
        return error_set(err, CALVE_EUSAGE,
                         "the table's first partition field, %s, is not a value, a time or a range of numbers",
                         f->name);
    const datatype *type = &m->schema.fields[index].type;
    if (strncasecmp(text, f->name, strlen(f->name)) == 0 && text[strlen(f->name)] == '=') text += strlen(f->name) + 1;

    value key, result, *bounds = ARENA_NEW(a, value, 3);
    scheme *s = ARENA_NEW(a, scheme, 1);
    TRY(read_partition_key(text, type, a, &key, err));
    if (key.null) return error_set(err, CALVE_EUSAGE, "the value is empty");
    TRY_ALLOC(bounds && s && (s->parts.items = ARENA_NEW(a, scheme_part, 3)) &&
              transform_value(t, type, &key, a, &result));
    scheme_add_column(&s->level, &m->schema, (size_t)index);
    int32_t number = describe_result(t, result, bounds, s);
    *out = choice_of_partition(placer_new(s, a), number);

    SCOPED(buffer_free) buffer shown = {0};
    buffer_printf(&shown, "%s=", f->name);
    transform_print(t, type, &result, &shown);
    TRY_ALLOC(out->placer && !shown.failed && (*name = arena_copy(a, buffer_span(&shown))));
    return check_period(out->placer, text, key, err);
}

calve_status partition_of_value(const table *t, const char *text, arena *a, partition_choice *out, const char **name,
                                calve_error *err) {
    const table_metadata *m = table_view(t);
    const placer *p;
    TRY(placer_of_table(m, a, &p, err));
    calve_status status =
        p ? choose_named(&m->schema, p, text, a, out, name, err) : choose_by_field(m, text, a, out, name, err);
    return status == CALVE_OK ? status : error_wrap(err, "--replace-partition");
}
