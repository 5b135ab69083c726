/* partition.c: partition specs as users write them. */
#include "iceberg/partition.h"

#include "column/declare.h"
#include "column/terms.h"

#define KIND(k) (1U << TYPE_##k)
#define INSTANTS (KIND(TIMESTAMP) | KIND(TIMESTAMPTZ))
#define PRIMITIVES (KIND(LIST) - 1)

static const struct {
    const char *name, *suffix;
    unsigned kinds;
} TRANSFORMS[] = {
    /* Iceberg's Java library, and so Spark, cannot read a manifest whose partition values are FIXED, and
     * orders UUIDs as signed numbers, so that it would skip manifests that hold the rows it wants. */
    [TRANSFORM_IDENTITY] = {"identity", "", PRIMITIVES & ~(KIND(FIXED) | KIND(UUID))},
    [TRANSFORM_BUCKET] = {"bucket", "_bucket", PRIMITIVES & ~(KIND(BOOL) | KIND(FLOAT) | KIND(DOUBLE))},
    [TRANSFORM_TRUNCATE] = {"truncate", "_trunc", KIND(INT) | KIND(LONG) | KIND(DECIMAL) | KIND(STRING) | KIND(BINARY)},
    [TRANSFORM_YEAR] = {"year", "_year", KIND(DATE) | INSTANTS},
    [TRANSFORM_MONTH] = {"month", "_month", KIND(DATE) | INSTANTS},
    [TRANSFORM_DAY] = {"day", "_day", KIND(DATE) | INSTANTS},
    [TRANSFORM_HOUR] = {"hour", "_hour", INSTANTS},
    [TRANSFORM_VOID] = {"void", "", 0},
    [TRANSFORM_UNKNOWN] = {"unknown", "", 0},
};

const char *transform_name(transform_kind kind) { return TRANSFORMS[kind].name; }

static calve_status read_transform(const term *t, transform *out, calve_error *err) {
    const char *name = t->function ? t->function : "identity";
    for (transform_kind kind = TRANSFORM_IDENTITY; kind < TRANSFORM_VOID; kind++) {
        size_t size = strlen(TRANSFORMS[kind].name);
        /* Spark also spells them in the plural. */
        if (strncmp(name, TRANSFORMS[kind].name, size) != 0 || (name[size] && strcmp(name + size, "s") != 0)) continue;
        if (transform_takes_number(kind) && (t->number < 1 || t->number > INT32_MAX))
            return error_set(err, CALVE_EUSAGE, "%s needs a positive number, as in %s(16, %s)", name, name, t->column);
        if (!transform_takes_number(kind) && t->number >= 0)
            return error_set(err, CALVE_EUSAGE, "%s takes only a column, as in %s(%s)", name, name, t->column);
        *out = (transform){kind, (int32_t)MAX(t->number, 0)};
        return CALVE_OK;
    }
    return error_set(err, CALVE_EUSAGE,
                     "%s is not a partition transform; use year, month, day, hour, bucket, truncate or a bare column",
                     error_quote(span_of(name)).text);
}

static bool name_is_taken(const partition_spec *spec, const schema *columns, const char *name) {
    for (size_t i = 0; i < spec->count; i++)
        if (strcmp(spec->fields[i].name, name) == 0) return true;
    return schema_find(columns, name) >= 0;
}

static calve_status add_field(partition_spec *spec, const term *t, const schema *columns, arena *a, calve_error *err) {
    size_t index;
    transform how;
    TRY(read_transform(t, &how, err));
    TRY(terms_find_column(columns, t->column, &index, err));
    const field *source = &columns->fields[index];
    if (source->type.geometry || !(TRANSFORMS[how.kind].kinds >> source->type.kind & 1))
        return error_set(err, CALVE_EUSAGE, "cannot partition by %s(%s), because the column is %s",
                         TRANSFORMS[how.kind].name, source->name, type_name(&source->type).text);
    for (size_t i = 0; i < spec->count; i++) {
        transform other = spec->fields[i].transform;
        bool same = other.kind == how.kind && other.parameter == how.parameter;
        if (spec->fields[i].source_id == source->id && (same || (transform_is_time(how) && transform_is_time(other))))
            return error_set(err, CALVE_EUSAGE, "%s(%s) and %s(%s) overlap; keep one of them",
                             TRANSFORMS[other.kind].name, source->name, TRANSFORMS[how.kind].name, source->name);
    }
    const char *name = arena_printf(a, "%s%s", source->name, TRANSFORMS[how.kind].suffix);
    for (int n = 2; name && how.kind != TRANSFORM_IDENTITY && name_is_taken(spec, columns, name); n++)
        name = arena_printf(a, "%s%s_%d", source->name, TRANSFORMS[how.kind].suffix, n);
    TRY_ALLOC(name);
    spec->fields[spec->count] =
        (partition_field){name, FIRST_PARTITION_FIELD_ID + (int32_t)spec->count, source->id, how};
    spec->count++;
    return CALVE_OK;
}

calve_status partition_spec_parse(const char *text, const schema *columns, arena *a, partition_spec *out,
                                  calve_error *err) {
    term *terms;
    size_t count;
    TRY(terms_parse(text, a, &terms, &count, err));
    *out = (partition_spec){.fields = ARENA_NEW(a, partition_field, count)};
    TRY_ALLOC(out->fields);
    for (size_t i = 0; i < count; i++) TRY(add_field(out, &terms[i], columns, a, err));
    return CALVE_OK;
}

void partition_spec_print(const partition_spec *spec, const schema *columns, buffer *out) {
    for (size_t i = 0; i < spec->count; i++) {
        const partition_field *f = &spec->fields[i];
        int source = schema_find_id(columns, f->source_id);
        bool bare = f->transform.kind == TRANSFORM_IDENTITY;
        if (i) buffer_text(out, ", ");
        if (!bare) buffer_printf(out, "%s(", TRANSFORMS[f->transform.kind].name);
        if (transform_takes_number(f->transform.kind)) buffer_printf(out, "%d, ", f->transform.parameter);
        terms_print_name(source >= 0 ? columns->fields[source].name : f->name, out);
        if (!bare) buffer_byte(out, ')');
    }
}

bool partition_spec_alike(const partition_spec *a, const partition_spec *b) {
    for (size_t i = 0; a->count == b->count && i < a->count; i++)
        if (!partition_field_alike(&a->fields[i], &b->fields[i])) return false;
    return a->count == b->count;
}
