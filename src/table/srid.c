#include "table/srid.h"

#include "table/shards/sharding.h"

typedef struct {
    int32_t field_id;
    bool found;
} search;

/* A file with statistics for other columns only was written before this one was added. */
static calve_status look_for_values(void *context, manifest_entry *entry, calve_error *err) {
    search *s = context;
    const data_file *f = &entry->file;
    if (s->found || f->content != CONTENT_DATA) return CALVE_OK;
    TRY(manifest_entry_stats(entry, err));
    s->found = !f->nstats;
    for (size_t i = 0; i < f->nstats; i++)
        s->found |= f->stats[i].field_id == s->field_id && f->stats[i].nulls != f->rows;
    return CALVE_OK;
}

calve_status table_adopt_srid(table *t, size_t index, int32_t srid, calve_error *err) {
    const field *f = &table_view(t)->schema.fields[index];
    if (srid <= 0 || !srid_is_open(&f->type)) return CALVE_OK;
    search s = {f->id, false};
    if (table_view(t)->current || table_version(t) || !table_is_in_shards(t))
        TRY(table_walk(t, &(file_visitor){NULL, look_for_values, &s}, err));
    if (s.found)
        return error_numbered(
            err, CALVE_EDATA, 13365,
            "the column %s holds geometries with no SRID, so it cannot take the SRID %d; if that is theirs, "
            "first run ALTER TABLE %s MODIFY (%s SDO_GEOMETRY(%d))",
            f->name, srid, table_name(t).name, f->name, srid);
    SCOPED(arena_free) arena a = {0};
    schema columns;
    TRY_ALLOC(schema_copy(&table_view(t)->schema, &a, &columns));
    columns.fields[index].type.srid = srid;
    TRY(table_rely_on_rows(t, err));
    return table_set_schema(t, &columns, err);
}
