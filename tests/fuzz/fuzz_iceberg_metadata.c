/* Reads the input as table metadata, then asks it everything and changes it. */
#include "iceberg/metadata.h"

#include <stdlib.h>

static calve_status use(table_metadata *m, calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    name_mapping mapping;
    TRY(metadata_name_mapping(m, &a, &mapping, err));
    for (size_t i = 0; i < m->schema.count; i++)
        TRY(metadata_initial_default(m, m->schema.fields[i].id, &a, &(value){0}, err));
    schema columns;
    if (metadata_schema(m, m->schema_id, &a, &columns, err) != CALVE_OK) abort();
    TRY(metadata_set_schema(m, &columns, err));
    snapshot s = {.id = 7, .sequence_number = m->last_sequence_number + 1, .manifest_list = "list"};
    TRY(metadata_add_snapshot(m, &s, err));
    if (m->current->id != s.id) abort();
    TRY(metadata_trim_log(m, 1, &(metadata_entries){0}, err));
    return metadata_remove_snapshots(m, &m->snapshots->id, 1, err);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    calve_error err;
    table_metadata *m;
    if (metadata_parse((span){(const char *)data, size}, "input", &m, &err) != CALVE_OK) return -1;
    if (use(m, &err) == CALVE_ENOMEM) abort();
    metadata_free(m);
    return 0;
}
