/* draft.c: the lists of a draft's parts. */
#include "session/partitions/draft.h"

#include "bind/eval.h"

#include <stdlib.h>

static calve_status evaluate_constant(void *self, const bound *e, value *out, calve_error *err) {
    draft *d = self;
    SCOPED(arena_free) arena scratch = {0};
    TRY(eval_value(&(eval_context){.settings = session_settings(d->session), .arena = &scratch}, e, out, err));
    TRY_ALLOC(value_keep(&e->type, out, &d->arena));
    return CALVE_OK;
}

calve_status draft_begin(draft *d, session *s, const schema *columns, calve_error *err) {
    *d = (draft){.session = s, .constants.arena = &d->arena, .reader = {&d->constants, evaluate_constant, d}};
    TRY_ALLOC(schema_copy(columns, &d->arena, &d->columns));
    return CALVE_OK;
}

calve_status draft_begin_from(draft *d, session *s, const table *t, sql_place at, calve_error *err) {
    const placer *present;
    TRY(draft_begin(d, s, &table_view(t)->schema, err));
    TRY(partitions_required(t, at, &d->arena, &present, err));
    d->scheme = *placer_scheme(present);
    return CALVE_OK;
}

void draft_end(draft *d) { arena_free(&d->arena); }

static bool has_name(const scheme_parts *parts, const char *name) {
    for (const scheme_part *p = parts->items; p < parts->items + parts->count; p++)
        if (strcmp(p->name, name) == 0 || (p->subparts.count && has_name(&p->subparts, name))) return true;
    return false;
}

calve_status draft_check_name(const draft *d, part_list list, const char *name, sql_place at, calve_error *err) {
    const scheme *s = &d->scheme;
    /* A partition that is being given subpartitions of its own no longer has the template's. */
    int32_t owner = scheme_find_subpart(s, name, &(int32_t){0});
    bool implied = owner >= 0 && ((size_t)owner >= s->parts.count || &s->parts.items[owner].subparts != list.parts);
    bool taken =
        has_name(&s->parts, name) || (s->interval && scheme_find(s, name) >= (int32_t)s->parts.count) || implied;
    return taken ? sql_error(at, 14013, err, "there is already a partition or subpartition %s", name) : CALVE_OK;
}

static int64_t highest_number(const scheme_parts *parts, const char *prefix, int64_t highest) {
    size_t size = strlen(prefix);
    for (const scheme_part *p = parts->items; p < parts->items + parts->count; p++) {
        if (strncmp(p->name, prefix, size) == 0)
            highest = MAX(highest, MIN(strtoll(p->name + size, NULL, 10), INT32_MAX));
        highest = highest_number(&p->subparts, prefix, highest);
    }
    return highest;
}

int64_t draft_next_number(const draft *d, const char *prefix) {
    return highest_number(&d->scheme.parts, prefix, 100) + 1;
}

/* An interval has a claim on every sys_p number from its first. */
static const char *generate_name(draft *d, bool of_subpartition) {
    const char *prefix = of_subpartition ? "sys_subp" : d->scheme.interval ? "sys_ps" : "sys_p";
    return arena_printf(&d->arena, "%s%lld", prefix, (long long)draft_next_number(d, prefix));
}

bool part_has_key(const scheme_level *level, const scheme_part *p, const value *key) {
    for (size_t i = 0; i < p->ntuples; i++)
        if (scheme_compare(level, p->values + i * level->count, key) == 0) return true;
    return false;
}

static calve_status check_keys(part_list list, size_t index, const scheme_part *part, sql_place at, calve_error *err) {
    const scheme_part *items = list.parts->items;
    if (index && items[index - 1].ntuples == 0)
        return sql_error(at, 14319, err, "the DEFAULT partition %s must be the last", items[index - 1].name);
    for (size_t k = 0; k < part->ntuples; k++) {
        const value *key = part->values + k * list.level->count;
        if (part_has_key(list.level, &(scheme_part){.values = part->values, .ntuples = k}, key))
            return sql_error(at, 14311, err, "the value number %zu is in the list twice", k + 1);
        for (size_t i = 0; i < list.parts->count; i++)
            if (part_has_key(list.level, &items[i], key))
                return sql_error(at, 14312, err, "the value number %zu is already in %s", k + 1, items[i].name);
    }
    return CALVE_OK;
}

static calve_status check_values(part_list list, size_t index, const scheme_part *part, sql_place at,
                                 calve_error *err) {
    if (list.level->method == SCHEME_LIST) return check_keys(list, index, part, at, err);
    if (list.level->method == SCHEME_HASH || index == 0) return CALVE_OK;
    const scheme_part *before = &list.parts->items[index - 1];
    if (scheme_compare(list.level, before->values, part->values) < 0) return CALVE_OK;
    return sql_error(at, 14037, err, "the bound of %s must be above that of %s", part->name, before->name);
}

calve_status draft_insert(draft *d, part_list list, size_t index, scheme_part part, sql_place at, calve_error *err) {
    scheme_parts *parts = list.parts, subparts = part.subparts;
    if (parts->count == SCHEME_MOST_PARTITIONS)
        return sql_error(at, 14299, err, "a table can have at most %d partitions", SCHEME_MOST_PARTITIONS);
    if (!part.name) {
        TRY_ALLOC(part.name = generate_name(d, list.level == &d->scheme.sublevel));
    } else if (parts != &d->scheme.template) {
        TRY(draft_check_name(d, list, part.name, at, err));
    } else if (has_name(parts, part.name)) {
        return sql_error(at, 14611, err, "the template has %s twice", part.name);
    }
    TRY(check_values(list, index, &part, at, err));
    TRY_ALLOC((part.name = arena_strdup(&d->arena, part.name)) && ARENA_PUSH(&d->arena, parts->items, parts->count));
    memmove(&parts->items[index + 1], &parts->items[index], (parts->count - 1 - index) * sizeof part);
    part.subparts = (scheme_parts){0};
    parts->items[index] = part;
    part_list own = {&d->scheme.sublevel, &parts->items[index].subparts};
    for (size_t i = 0; i < subparts.count; i++) TRY(draft_insert(d, own, i, subparts.items[i], at, err));
    return CALVE_OK;
}

void draft_remove(part_list list, size_t index) {
    scheme_part *gone = &list.parts->items[index];
    memmove(gone, gone + 1, (--list.parts->count - index) * sizeof *gone);
}

calve_status draft_subpartitions(draft *d, int32_t number, part_list *out, calve_error *err) {
    scheme *s = &d->scheme;
    scheme_parts own = s->parts.items[number].subparts;
    for (size_t i = 0; !s->parts.items[number].subparts.count && i < s->template.count; i++) {
        scheme_part *p = ARENA_PUSH(&d->arena, own.items, own.count);
        TRY_ALLOC(p);
        *p = s->template.items[i];
        TRY_ALLOC(p->name = scheme_subpart_name(s, &s->parts.items[number], i, &d->arena));
    }
    s->parts.items[number].subparts = own;
    *out = (part_list){&s->sublevel, &s->parts.items[number].subparts};
    return CALVE_OK;
}

calve_status draft_list_intervals(draft *d, int32_t last, calve_error *err) {
    scheme *s = &d->scheme;
    while (s->interval && (int64_t)s->parts.count <= last) {
        scheme_part next;
        TRY_ALLOC(scheme_part_at(s, (int32_t)s->parts.count, &d->arena, &next));
        scheme_part *slot = ARENA_PUSH(&d->arena, s->parts.items, s->parts.count);
        TRY_ALLOC(slot);
        *slot = next;
        s->first_interval_number++;
        if (next.values->null) s->interval = 0;
    }
    return CALVE_OK;
}

calve_status draft_store(draft *d, table *t, calve_error *err) {
    const table_metadata *m = table_view(t);
    scheme before;
    partition_spec suited, suits;
    const char *text;
    TRY(scheme_read(m, &d->arena, &before, err));
    TRY(scheme_spec(&before, &d->columns, &d->arena, &suited, err));
    TRY(scheme_spec(&d->scheme, &d->columns, &d->arena, &suits, err));
    if (!partition_spec_alike(&suited, &suits) && partition_spec_alike(m->spec, &suited))
        TRY(table_set_spec(t, &suits, err));
    TRY(scheme_write(&d->scheme, &d->columns, &d->arena, &text, err));
    return table_set_property(t, SCHEME_PROPERTY, text, err);
}
