#include "session/partitions/choice.h"

#include "column/print.h"
#include "session/state.h"

calve_status partitions_of_table(const table *t, arena *a, const placer **out, calve_error *err) {
    return placer_of_table(table_view(t), a, out, err);
}

calve_status partitions_required(const table *t, sql_place at, arena *a, const placer **out, calve_error *err) {
    TRY(partitions_of_table(t, a, out, err));
    if (*out) return CALVE_OK;
    return sql_error(at, 14501, err, "%s.%s is not partitioned by RANGE, LIST or HASH", NAME_ARGS(table_name(t)));
}

calve_status partitions_occupancy(session *s, table *t, const placer *p, arena *a, occupancy *out, calve_error *err) {
    workspace space = session_workspace(s);
    TRY(occupancy_of(&space, t, p, a, out, err));
    const held_part *held = held_find(&s->held, t);
    if (!held) return CALVE_OK;
    SCOPED(arena_free) arena scratch = {0};
    size_t count = table_view(t)->schema.count;
    batch rows = {held->count, count, ARENA_NEW(&scratch, column, count)};
    TRY_ALLOC(rows.columns);
    for (size_t i = 0; i < count; i++) TRY_ALLOC(held_column(held, i, 0, rows.rows, &scratch, &rows.columns[i]));
    TRY_ALLOC(occupancy_add_rows(p, &rows, &scratch, a, out));
    return CALVE_OK;
}

calve_status partition_read_key(const value_reader *reader, const schema *columns, const scheme_level *level,
                                size_t index, const sql_expr *e, value *out, calve_error *err) {
    const datatype *declared = &columns->fields[level->columns[index]].type;
    const bound *typed;
    TRY(bind_expr(reader->binder, e, &typed, err));
    TRY(bind_assign(typed, declared->padded ? declared : &level->types[index], reader->binder->arena, &typed, err));
    return reader->evaluate(reader->self, typed, out, err);
}

static calve_status choose_by_key(const table *t, const sql_partition_ref *ref, const value_reader *reader,
                                  partition_choice *c, calve_error *err) {
    const scheme *s = placer_scheme(c->placer);
    size_t top = s->level.count, count = top + (ref->subpartition ? s->sublevel.count : 0);
    if (ref->values.count != count)
        return sql_error(ref->at, 14170, err, "FOR needs one value for each of the key's columns, which are %zu",
                         count);
    value key[2 * SCHEME_MOST_COLUMNS];
    for (size_t i = 0; i < count; i++)
        TRY(partition_read_key(reader, &table_view(t)->schema, i < top ? &s->level : &s->sublevel,
                               i < top ? i : i - top, ref->values.items[i], &key[i], err));
    c->first = c->last = place_key(c->placer, key);
    if (ref->subpartition) c->subpart = place_subkey(c->placer, c->first, key + top);
    return CALVE_OK;
}

calve_status partition_choose(const table *t, const placer *p, const sql_partition_ref *ref, const value_reader *reader,
                              partition_choice *out, calve_error *err) {
    const scheme *s = placer_scheme(p);
    if (ref->subpartition && !s->sublevel.method)
        return sql_error(ref->at, 14253, err, "%s.%s has no subpartitions", NAME_ARGS(table_name(t)));
    *out = choice_of_partition(p, PLACE_NONE);
    if (ref->values.count) {
        TRY(choose_by_key(t, ref, reader, out, err));
    } else {
        out->first = out->last =
            ref->subpartition ? scheme_find_subpart(s, ref->name.text, &out->subpart) : scheme_find(s, ref->name.text);
    }
    if (out->first >= 0 && out->subpart != PLACE_NONE) return CALVE_OK;
    return sql_error(ref->at, ref->subpartition ? 14251 : 2149, err, "%s.%s has no %spartition %s",
                     NAME_ARGS(table_name(t)), ref->subpartition ? "sub" : "",
                     ref->values.count ? "for that key" : ref->name.text);
}

static calve_status refuse_row(const table *t, const scheme_level *level, const value *key, int number,
                               const char *reason, calve_error *err) {
    SCOPED(buffer_free) buffer text = {0};
    for (size_t i = 0; i < level->count; i++) {
        buffer_text(&text, i ? ", " : "");
        buffer_text(&text, key[i].null ? "NULL" : "");
        print_value(&level->types[i], &key[i], &text);
    }
    return error_numbered(err, CALVE_EDATA, number, "the key %s %s of %s.%s", error_quote(buffer_span(&text)).text,
                          reason, NAME_ARGS(table_name(t)));
}

calve_status partition_check_row(const table *t, const partition_choice *c, const value *row, calve_error *err) {
    const scheme *s = placer_scheme(c->placer);
    value key[SCHEME_MOST_COLUMNS];
    for (size_t i = 0; i < s->level.count; i++) key[i] = row[s->level.columns[i]];
    int32_t part = place_key(c->placer, key);
    if (part < 0) return refuse_row(t, &s->level, key, 14400, "fits no partition", err);
    if (part < c->first || part > c->last)
        return refuse_row(t, &s->level, key, 14401, "is outside the named partition", err);
    if (!s->sublevel.method) return CALVE_OK;
    for (size_t i = 0; i < s->sublevel.count; i++) key[i] = row[s->sublevel.columns[i]];
    int32_t subpart = place_subkey(c->placer, part, key);
    if (subpart < 0) return refuse_row(t, &s->sublevel, key, 14400, "fits no subpartition", err);
    if (c->subpart == EVERY_SUBPARTITION || c->subpart == subpart) return CALVE_OK;
    return refuse_row(t, &s->sublevel, key, 14401, "is outside the named subpartition", err);
}
