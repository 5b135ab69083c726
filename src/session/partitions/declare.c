/* declare.c: from the syntax of partitions to a draft's parts. */
#include "column/declare.h"
#include "base/calendar.h"
#include "session/partitions/draft.h"
#include "session/state.h"
#include "table/interval.h"

/* A number that the key's type would round would move the edge. */
static calve_status check_exact(draft *d, const sql_expr *e, const datatype *type, value v, calve_error *err) {
    if (v.null || type_family_of(type) != FAMILY_NUMBER || value_member_of(type) == VALUE_REAL) return CALVE_OK;
    const bound *given, *kept = bound_constant(type, v, e->at, &d->arena);
    value same;
    TRY_ALLOC(kept);
    TRY(bind_expr(&d->constants, e, &given, err));
    TRY(bind_compare(COMPARE_EQ, given, kept, e->at, &d->arena, &given, err));
    TRY(d->reader.evaluate(d, given, &same, err));
    return same.integer ? CALVE_OK : sql_error(e->at, 14036, err, "this has more decimal places than the key's column");
}

static calve_status read_value(draft *d, const scheme_level *level, size_t index, const sql_expr *e, value *out,
                               calve_error *err) {
    bool range = level->method == SCHEME_RANGE;
    if (e->kind == EXPR_DEFAULT && range) return *out = (value){.null = true}, CALVE_OK;
    if (e->kind == EXPR_DEFAULT) return sql_error(e->at, 14318, err, "DEFAULT must be alone in its list");
    TRY(partition_read_key(&d->reader, &d->columns, level, index, e, out, err));
    if (out->null && range) return sql_error(e->at, 14019, err, "a bound cannot be NULL; MAXVALUE takes NULL keys");
    return check_exact(d, e, &level->types[index], *out, err);
}

static calve_status read_tuple(draft *d, const scheme_level *level, sql_exprs values, value *out, calve_error *err) {
    if (values.count != level->count)
        return sql_error(values.items[0]->at, values.count < level->count ? 14021 : 14020, err,
                         "this needs one value for each of the key's columns, which are %zu", level->count);
    for (size_t i = 0; i < level->count; i++) TRY(read_value(d, level, i, values.items[i], &out[i], err));
    return CALVE_OK;
}

calve_status draft_read_values(draft *d, const scheme_level *level, sql_exprs values, scheme_part *out,
                               calve_error *err) {
    bool list = level->method == SCHEME_LIST;
    if (list && values.count == 1 && values.items[0]->kind == EXPR_DEFAULT) return out->ntuples = 0, CALVE_OK;
    bool several = list && (level->count == 1 || values.items[0]->kind == EXPR_ROW);
    out->ntuples = several ? values.count : 1;
    TRY_ALLOC(out->values = ARENA_NEW(&d->arena, value, out->ntuples * level->count));
    if (!several) return read_tuple(d, level, values, out->values, err);
    for (size_t i = 0; i < values.count; i++) {
        sql_exprs tuple = values.items[i]->kind == EXPR_ROW ? values.items[i]->args : (sql_exprs){&values.items[i], 1};
        TRY(read_tuple(d, level, tuple, out->values + i * level->count, err));
    }
    return CALVE_OK;
}

calve_status draft_read_bound(draft *d, const scheme_level *level, const sql_partition *declared, scheme_part *out,
                              calve_error *err) {
    if (level->method == SCHEME_RANGE && declared->bound != VALUES_LESS_THAN)
        return sql_error(declared->at, 14004, err, "a RANGE partition needs VALUES LESS THAN (...)");
    if (level->method == SCHEME_LIST && declared->bound != VALUES_LIST)
        return sql_error(declared->at, 14310, err, "a LIST partition needs VALUES (...)");
    if (level->method != SCHEME_HASH) return draft_read_values(d, level, declared->values, out, err);
    return declared->bound ? sql_error(declared->at, 14176, err, "a HASH partition has no VALUES") : CALVE_OK;
}

static calve_status check_subpartitions(const draft *d, const sql_partition *declared, calve_error *err) {
    const scheme *s = &d->scheme;
    size_t count = declared->subpartitions.count ? declared->subpartitions.count : (size_t)declared->subpartition_count;
    if (count && !s->sublevel.method) return sql_error(declared->at, 14253, err, "the table has no SUBPARTITION BY");
    if (declared->subpartition_count && s->sublevel.method == SCHEME_LIST)
        return sql_error(declared->at, 14156, err, "only HASH subpartitions can be given by their number");
    if (!count || s->sublevel.method != SCHEME_HASH || count == s->template.count) return CALVE_OK;
    return sql_error(declared->at, 3001, err, "every partition must have the same number of HASH subpartitions, %zu",
                     s->template.count);
}

static calve_status append_declared(draft *d, part_list list, sql_partitions declared, calve_error *err);

calve_status draft_insert_declared(draft *d, part_list list, size_t index, const sql_partition *declared,
                                   scheme_part part, calve_error *err) {
    TRY(check_subpartitions(d, declared, err));
    part.name = declared->name.text;
    if (declared->subpartitions.count) part.subparts.count = 0;
    TRY(draft_insert(d, list, index, part, declared->at, err));
    return append_declared(d, (part_list){&d->scheme.sublevel, &list.parts->items[index].subparts},
                           declared->subpartitions, err);
}

static calve_status append_declared(draft *d, part_list list, sql_partitions declared, calve_error *err) {
    for (const sql_partition *p = declared.items; p < declared.items + declared.count; p++) {
        scheme_part part = {0};
        TRY(draft_read_bound(d, list.level, p, &part, err));
        TRY(draft_insert_declared(d, list, list.parts->count, p, part, err));
    }
    return CALVE_OK;
}

static calve_status number_parts(draft *d, scheme_parts *parts, const char *prefix, int64_t first, int64_t count,
                                 sql_place at, calve_error *err) {
    if (count > SCHEME_MOST_PARTITIONS)
        return sql_error(at, 14299, err, "a table can have at most %d partitions", SCHEME_MOST_PARTITIONS);
    for (int64_t i = 0; i < MAX(count, 1); i++) {
        scheme_part *p = ARENA_PUSH(&d->arena, parts->items, parts->count);
        TRY_ALLOC(p && (p->name = arena_printf(&d->arena, "%s%lld", prefix, (long long)(first + i))));
    }
    return CALVE_OK;
}

calve_status draft_number_partitions(draft *d, int64_t count, sql_place at, calve_error *err) {
    d->scheme.parts = (scheme_parts){0};
    return number_parts(d, &d->scheme.parts, "sys_p", 101, count, at, err);
}

calve_status draft_set_template(draft *d, sql_partitions declared, int64_t count, sql_place at, calve_error *err) {
    scheme *s = &d->scheme;
    s->template = (scheme_parts){0};
    if (count && s->sublevel.method == SCHEME_LIST)
        return sql_error(at, 14156, err, "only HASH subpartitions can be given by their number");
    if (!declared.count) return number_parts(d, &s->template, "sp", 1, count, at, err);
    if (count && (size_t)count != declared.count)
        return sql_error(at, 3001, err, "every partition must have the same number of HASH subpartitions, %lld",
                         (long long)count);
    for (size_t i = 0; i < declared.count; i++)
        if (!declared.items[i].name.text)
            return sql_error(declared.items[i].at, 14605, err, "a template's subpartition needs a name");
    return append_declared(d, (part_list){&s->sublevel, &s->template}, declared, err);
}

static calve_status read_number_step(draft *d, const sql_expr *e, int128 *step, calve_error *err) {
    const scheme_level *level = &d->scheme.level;
    value v;
    TRY(partition_read_key(&d->reader, &d->columns, level, 0, e, &v, err));
    *step = v.null ? 0 : level->types[0].kind == TYPE_DECIMAL ? v.wide : v.integer;
    return check_exact(d, e, &level->types[0], v, err);
}

static calve_status read_time_step(draft *d, const bound *given, int128 *step, calve_error *err) {
    scheme *s = &d->scheme;
    value v;
    TRY(d->reader.evaluate(d, given, &v, err));
    *step = v.null ? 0 : v.integer;
    s->interval_in_months = given->type.interval == INTERVAL_YEAR_TO_MONTH;
    if (s->interval_in_months && !interval_starts_in_every_month(s))
        return sql_error(given->at, 14767, err, "an interval of months must start from a day before the 29th");
    if (s->interval_in_months || s->level.types[0].kind != TYPE_DATE) return CALVE_OK;
    if (*step % US_PER_DAY) return sql_error(given->at, 14752, err, "the key holds days, so the interval must be days");
    *step /= US_PER_DAY;
    return CALVE_OK;
}

calve_status draft_set_interval(draft *d, const sql_expr *e, calve_error *err) {
    scheme *s = &d->scheme;
    const datatype *key = &s->level.types[0];
    bool moments = type_family_of(key) == FAMILY_DATETIME;
    if (s->level.count > 1) return sql_error(e->at, 14750, err, "an INTERVAL needs a key of one column");
    if (!moments && key->kind != TYPE_LONG && key->kind != TYPE_DECIMAL)
        return sql_error(e->at, 14751, err, "an INTERVAL needs a key that is an exact number, a date or a timestamp");
    if (s->parts.items[s->parts.count - 1].values->null)
        return sql_error(e->at, 14761, err, "a table with an INTERVAL cannot have a MAXVALUE partition");
    const bound *given;
    TRY(bind_expr(&d->constants, e, &given, err));
    if (moments != (given->type.interval != INTERVAL_NONE))
        return sql_error(e->at, 14752, err, "the interval for this key must be %s",
                         moments ? "like NUMTODSINTERVAL(1, 'DAY') or NUMTOYMINTERVAL(1, 'MONTH')" : "a number");
    int128 step;
    s->interval_in_months = false;
    TRY(moments ? read_time_step(d, given, &step, err) : read_number_step(d, e, &step, err));
    if (step <= 0) return sql_error(e->at, 14753, err, "the interval must be above zero");
    if (step > INT64_MAX)
        return sql_error(e->at, 14752, err,
                         "the interval has over 18 digits at the key's scale; declare a smaller scale");
    s->interval = (int64_t)step;
    s->first_interval_number = MAX(s->first_interval_number, draft_next_number(d, "sys_p"));
    return CALVE_OK;
}

static calve_status declare_level(draft *d, const sql_partition_level *declared, scheme_level *out, calve_error *err) {
    static const scheme_method methods[] = {
        [BY_RANGE] = SCHEME_RANGE, [BY_LIST] = SCHEME_LIST, [BY_HASH] = SCHEME_HASH};
    out->method = methods[declared->method];
    if (declared->automatic) return unsupported(declared->at, "AUTOMATIC lists are", err);
    if (out->method == SCHEME_HASH && declared->columns.count > 1)
        return unsupported(declared->at, "Iceberg hashes one column, so HASH over several is", err);
    if (declared->columns.count > SCHEME_MOST_COLUMNS)
        return sql_error(declared->at, 14014, err, "a key can have at most %d columns", SCHEME_MOST_COLUMNS);
    for (size_t i = 0, index; i < declared->columns.count; i++) {
        const sql_name *name = &declared->columns.items[i];
        TRY(find_column(&d->columns, name, &index, err));
        const datatype *type = &d->columns.fields[index].type;
        if (type_is_nested(type) || type->geometry)
            return sql_error(name->at, 14135, err, "a %s cannot be a partition key", type_name(type).text);
        for (size_t k = 0; k < i; k++)
            if (out->columns[k] == index) return sql_error(name->at, 14038, err, "the key has %s twice", name->text);
        scheme_add_column(out, &d->columns, index);
    }
    return CALVE_OK;
}

/* Where nothing else says how many HASH subpartitions there are, the first partition that has some does. */
static int64_t subpartition_count(const sql_layout *layout) {
    const sql_partition_level *sub = &layout->subpartitioning;
    sql_partitions parts = layout->partitioning.partitions;
    int64_t count = sub->count;
    for (size_t i = 0; sub->method == BY_HASH && !sub->partitions.count && !count && i < parts.count; i++)
        count = MAX(parts.items[i].subpartition_count, (int64_t)parts.items[i].subpartitions.count);
    return count;
}

calve_status draft_declare(draft *d, const sql_layout *layout, calve_error *err) {
    const sql_partition_level *top = &layout->partitioning, *sub = &layout->subpartitioning;
    scheme *s = &d->scheme;
    TRY(declare_level(d, top, &s->level, err));
    if (sub->method == BY_RANGE) return unsupported(sub->at, "RANGE subpartitions are", err);
    if (sub->method) {
        TRY(declare_level(d, sub, &s->sublevel, err));
        TRY(draft_set_template(d, sub->partitions, subpartition_count(layout), sub->at, err));
    }
    if (!top->partitions.count) return draft_number_partitions(d, top->count, top->at, err);
    TRY(append_declared(d, draft_partitions(d), top->partitions, err));
    return top->interval ? draft_set_interval(d, top->interval, err) : CALVE_OK;
}

calve_status draft_add(draft *d, part_list list, sql_partitions declared, calve_error *err) {
    size_t before = list.parts->count;
    bool top = list.level == &d->scheme.level;
    const scheme_part *last = &list.parts->items[before - 1];
    if (top && d->scheme.interval)
        return sql_error(declared.items->at, 14760, err, "the table has an INTERVAL, which adds its partitions");
    if (list.level->method == SCHEME_LIST && last->ntuples == 0)
        return sql_error(declared.items->at, top ? 14323 : 14621, err,
                         "%s is the DEFAULT, and may hold these values; SPLIT it instead", last->name);
    calve_status status = append_declared(d, list, declared, err);
    if (status == CALVE_OK) return CALVE_OK;
    list.parts->count = before;
    if (err->number == 14037) err->number = 14074;
    return status;
}
