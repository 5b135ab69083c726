/* scheme.c: what follows from a scheme alone. */
#include "table/scheme.h"

#include "column/terms.h"
#include "table/interval.h"

#include <stdlib.h>
#include <strings.h>

void scheme_add_column(scheme_level *level, const schema *columns, size_t index) {
    const datatype *t = &columns->fields[index].type;
    datatype *plain = &level->types[level->count];
    level->columns[level->count++] = index;
    *plain =
        (datatype){.kind = t->kind == TYPE_INT ? TYPE_LONG : t->kind, .length = t->kind == TYPE_FIXED ? t->length : 0};
    if (t->kind == TYPE_DECIMAL) plain->precision = TYPE_MAX_PRECISION, plain->scale = t->scale;
}

int scheme_compare_values(const datatype *t, const value *a, const value *b) {
    if (a->null || b->null) return a->null - b->null;
    return value_member_of(t) == VALUE_REAL && a->real == b->real ? 0 : value_compare(t, a, b);
}

int scheme_compare(const scheme_level *level, const value *a, const value *b) {
    int order = 0;
    for (size_t i = 0; order == 0 && i < level->count; i++)
        order = scheme_compare_values(&level->types[i], &a[i], &b[i]);
    return order;
}

int32_t scheme_find(const scheme *s, const char *name) {
    int32_t loose = -1;
    for (size_t i = 0; i < s->parts.count; i++) {
        if (strcmp(s->parts.items[i].name, name) == 0) return (int32_t)i;
        if (loose < 0 && strcasecmp(s->parts.items[i].name, name) == 0) loose = (int32_t)i;
    }
    if (loose >= 0 || !s->interval || strncasecmp(name, "sys_p", 5) != 0) return loose;
    char *end;
    int128 number = (int128)strtoll(name + 5, &end, 10) - s->first_interval_number + (int128)s->parts.count;
    return !*end && number >= (int128)s->parts.count && number < SCHEME_MOST_PARTITIONS ? (int32_t)number : -1;
}

int32_t scheme_find_subpart(const scheme *s, const char *name, int32_t *subpart) {
    enum { MOST_NAME_BYTES = 1024 };
    for (size_t i = 0; s->sublevel.method && i < s->parts.count; i++) {
        const scheme_parts *own = &s->parts.items[i].subparts;
        for (size_t k = 0; k < own->count; k++)
            if (strcasecmp(own->items[k].name, name) == 0) return *subpart = (int32_t)k, (int32_t)i;
    }
    for (size_t k = 0, size = strlen(name); k < s->template.count && size < MOST_NAME_BYTES; k++) {
        size_t tail = strlen(s->template.items[k].name) + 1;
        if (tail >= size || name[size - tail] != '_' || strcasecmp(name + size - tail + 1, s->template.items[k].name))
            continue;
        char head[MOST_NAME_BYTES];
        *(char *)mempcpy(head, name, size - tail) = '\0';
        int32_t number = scheme_find(s, head);
        if (number >= 0 && scheme_subparts(s, number) == &s->template) return *subpart = (int32_t)k, number;
    }
    return -1;
}

const char *scheme_subpart_name(const scheme *s, const scheme_part *part, size_t index, arena *a) {
    if (part->subparts.count) return part->subparts.items[index].name;
    return arena_printf(a, "%s_%s", part->name, s->template.items[index].name);
}

size_t scheme_key_columns(const scheme *s, size_t *indexes) {
    size_t count = s->level.count;
    memcpy(indexes, s->level.columns, count * sizeof *indexes);
    for (size_t k = 0; k < s->sublevel.count; k++) {
        size_t i = 0;
        while (i < count && indexes[i] != s->sublevel.columns[k]) i++;
        if (i == count) indexes[count++] = s->sublevel.columns[k];
    }
    return count;
}

bool scheme_part_at(const scheme *s, int32_t number, arena *a, scheme_part *out) {
    if ((size_t)number < s->parts.count) return *out = s->parts.items[number], true;
    int64_t ordinal = number - (int64_t)s->parts.count;
    *out = (scheme_part){.name = arena_printf(a, "sys_p%lld", (long long)(s->first_interval_number + ordinal)),
                         .values = ARENA_NEW(a, value, 1),
                         .ntuples = 1};
    if (out->values) *out->values = interval_bound(s, ordinal + 1);
    return out->name && out->values;
}

/* Whether each partition but the two outermost is exactly one value of the transform. */
static bool matches_range(const scheme *s, transform t, const datatype *type, arena *a) {
    size_t edges = s->parts.count - s->parts.items[s->parts.count - 1].values->null + (s->interval ? 2 : 0);
    value previous = {0};
    for (size_t i = 0; i < edges; i++) {
        scheme_part part;
        value at, before;
        if (!scheme_part_at(s, (int32_t)i, a, &part) || part.values->null) return false;
        if (!transform_value(t, type, part.values, a, &at) ||
            !transform_value(t, type, &(value){.integer = part.values->integer - 1}, a, &before))
            return false;
        if (before.integer == at.integer || (i && before.integer != previous.integer)) return false;
        previous = at;
    }
    return edges >= 2;
}

static void print_range_transform(const scheme *s, const field *key, arena *a, buffer *out) {
    const datatype *type = &s->level.types[0];
    bool instants = type->kind == TYPE_TIMESTAMP || type->kind == TYPE_TIMESTAMPTZ;
    static const char *const units[] = {"year", "month", "day", "hour"};
    for (int i = 0; i < (instants ? 4 : type->kind == TYPE_DATE ? 3 : 0) && !out->size; i++)
        if (matches_range(s, (transform){TRANSFORM_YEAR + i, 0}, type, a)) buffer_printf(out, "%s(", units[i]);
    /* Above the last edge, numbers would make a file for every few of them. */
    if (type->kind == TYPE_LONG && !s->parts.items[s->parts.count - 1].values->null) {
        const scheme_part *p = s->parts.items;
        int128 width =
            s->parts.count > 1 && !p[1].values->null ? (int128)p[1].values->integer - p->values->integer : s->interval;
        if (width > 0 && width <= INT32_MAX &&
            matches_range(s, (transform){TRANSFORM_TRUNCATE, (int32_t)width}, type, a))
            buffer_printf(out, "truncate(%d, ", (int)width);
    }
    if (!out->size) return;
    terms_print_name(key->name, out);
    buffer_byte(out, ')');
}

static void print_transforms(const scheme_level *level, size_t buckets, const schema *columns, buffer *out) {
    for (size_t i = 0; i < level->count && level->method != SCHEME_RANGE; i++) {
        if (out->size) buffer_text(out, ", ");
        if (level->method == SCHEME_HASH) buffer_printf(out, "bucket(%zu, ", buckets);
        terms_print_name(columns->fields[level->columns[i]].name, out);
        if (level->method == SCHEME_HASH) buffer_byte(out, ')');
    }
}

calve_status scheme_spec(const scheme *s, const schema *columns, arena *a, partition_spec *out, calve_error *err) {
    SCOPED(buffer_free) buffer text = {0};
    if (s->level.method == SCHEME_RANGE && s->level.count == 1)
        print_range_transform(s, &columns->fields[s->level.columns[0]], a, &text);
    print_transforms(&s->level, s->parts.count, columns, &text);
    print_transforms(&s->sublevel, s->template.count, columns, &text);
    *out = (partition_spec){0};
    TRY_ALLOC(buffer_string(&text));
    return text.size ? partition_spec_parse(text.data, columns, a, out, err) : CALVE_OK;
}
