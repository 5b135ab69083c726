/* inspect.c: a table described from its metadata. */
#include "api/handle.h"
#include "column/declare.h"
#include "column/terms.h"
#include "table/arrangement.h"
#include "table/census.h"
#include "table/scheme.h"
#include "table/shards/sharding.h"

/* Moves the buffer's text to the arena. */
static const char *keep(buffer *text, arena *a) {
    const char *copy = text->failed ? NULL : arena_copy(a, buffer_span(text));
    buffer_clear(text);
    return copy;
}

static calve_status describe_definition(const table_metadata *m, arena *a, calve_table_info *out, calve_error *err) {
    SCOPED(buffer_free) buffer text = {0};
    TRY_ALLOC(out->columns = ARENA_NEW(a, calve_column_info, out->ncolumns = m->schema.count));
    for (size_t i = 0; i < m->schema.count; i++) {
        const field *f = &m->schema.fields[i];
        type_declare(&f->type, &text);
        out->columns[i] = (calve_column_info){arena_strdup(a, f->name), keep(&text, a), f->required};
        TRY_ALLOC(out->columns[i].name && out->columns[i].type);
    }
    partition_spec_print(m->spec, &m->schema, &text);
    TRY_ALLOC(out->partition_by = keep(&text, a));
    arrangement l;
    TRY(arrangement_read(m, a, &l, err));
    for (size_t i = 0; i < l.clustering.count; i++) {
        if (i) buffer_text(&text, ", ");
        terms_print_name(m->schema.fields[l.clustering.columns[i]].name, &text);
    }
    TRY_ALLOC(out->cluster_by = keep(&text, a));
    TRY_ALLOC((out->location = arena_strdup(a, m->location)) && (out->metadata_location = arena_strdup(a, m->file)));
    return CALVE_OK;
}

static calve_status describe_snapshots(const table_metadata *m, arena *a, calve_table_info *out, calve_error *err) {
    TRY_ALLOC(out->snapshots = ARENA_NEW(a, calve_snapshot_info, out->nsnapshots = m->nsnapshots));
    for (size_t i = 0; i < m->nsnapshots; i++) {
        const snapshot *s = &m->snapshots[i];
        const char *operation = property_find(s->summary, "operation");
        out->snapshots[i] = (calve_snapshot_info){.id = s->id,
                                                  .timestamp_ms = s->timestamp_ms,
                                                  .operation = arena_strdup(a, operation ? operation : ""),
                                                  .added_rows = property_integer(s->summary, "added-records", 0),
                                                  .deleted_rows = property_integer(s->summary, "deleted-records", 0),
                                                  .total_rows = property_integer(s->summary, "total-records", -1),
                                                  .current = s == m->current};
        TRY_ALLOC(out->snapshots[i].operation);
    }
    return CALVE_OK;
}

static calve_status describe_partitions(const workspace *space, table *t, arena *a, calve_table_info *out,
                                        calve_error *err) {
    SCOPED(buffer_free) buffer text = {0};
    partition_census *all;
    TRY(table_is_in_shards(t) ? census_as_declared(space, t, a, &all, &out->npartitions, err)
                              : census_take(t, a, &all, &out->npartitions, err));
    for (size_t i = 0; i < out->npartitions; i++) {
        out->rows += all[i].rows, out->files += all[i].files, out->bytes += all[i].bytes;
        out->delete_files += all[i].delete_files;
    }
    if (scheme_is_in(table_view(t)) && !table_is_in_shards(t))
        TRY(census_as_declared(space, t, a, &all, &out->npartitions, err));
    TRY_ALLOC(out->partitions = ARENA_NEW(a, calve_partition_info, out->npartitions));
    for (size_t i = 0; i < out->npartitions; i++) {
        census_print_name(table_view(t), &all[i], &text);
        out->partitions[i] = (calve_partition_info){keep(&text, a), all[i].rows, all[i].files, all[i].bytes};
        TRY_ALLOC(out->partitions[i].name);
    }
    return CALVE_OK;
}

/* The report comes with the name as it was given. */
static calve_status describe(calve_session *s, transaction *tx, void *report, calve_error *err) {
    calve_table_info *out = report;
    qualified_name name;
    table *t;
    TRY(call_table_name(s, out->name, &name, err));
    TRY(transaction_open_table(tx, name, &t, err));
    *out = (calve_table_info){.name = arena_printf(&s->results, "%s.%s", NAME_ARGS(name))};
    TRY_ALLOC(out->name);
    TRY(describe_definition(table_view(t), &s->results, out, err));
    TRY(describe_snapshots(table_view(t), &s->results, out, err));
    const workspace space = call_workspace(s);
    return describe_partitions(&space, t, &s->results, out, err);
}

calve_status calve_inspect(calve_session *session, const char *table_name, calve_table_info *out, calve_error *err) {
    *out = (calve_table_info){.name = table_name};
    return call_in_transaction(session, describe, out, err);
}
