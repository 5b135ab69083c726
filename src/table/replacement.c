#include "table/replacement.h"

#include "table/partition_value.h"

#include <xxhash.h>

static calve_status check_unchanged(replacement *r, const table *t, holdings files, calve_error *err) {
    uint128 contents = 0;
    for (size_t i = 0; i < files.count; i++) {
        XXH128_hash_t hash = XXH3_128bits(files.items[i].file.location, strlen(files.items[i].file.location));
        contents += (uint128)hash.high64 << 64 | hash.low64;
    }
    r->overtaken = r->looked && contents != r->contents;
    r->looked = true, r->contents = contents;
    if (!r->overtaken) return CALVE_OK;
    return error_set(err, CALVE_ECONFLICT,
                     "another writer changed the partition %s of %s.%s while this load ran. Nothing was loaded; run it "
                     "again if those rows are to be replaced too",
                     r->name, NAME_ARGS(table_name(t)));
}

calve_status replacement_begin(replacement *r, const workspace *space, transaction *tx, table *t, const char *text,
                               const feed_plan *files, const bool *held, bool dry_run, arena *a, calve_error *err) {
    r->files = files, r->held = held, r->rows_replaced = 0;
    holdings old;
    TRY(partition_of_value(t, text, a, &r->choice, &r->name, err));
    TRY(holdings_find(space, t, &r->choice, a, &old, err));
    TRY(check_unchanged(r, t, old, err));
    if (!dry_run) {
        TRY(table_rely_on_rows(t, err));
        TRY(holdings_isolate(space, tx, t, &r->choice, a, &old, err));
        TRY(holdings_remove(t, old, err));
    }
    for (size_t i = 0; i < old.count; i++) r->rows_replaced += old.items[i].file.rows;
    return CALVE_OK;
}

calve_status replacement_observe(void *context, const sink_batch *b, const fault_list *faults, calve_error *err) {
    replacement *r = context;
    const bool *chosen = choice_rows(&r->choice, &b->rows, faults->arena), *bad = fault_rows(faults, b->rows.rows);
    TRY_ALLOC(chosen && bad);
    size_t inside = 0, late = 0, source = feed_file_of_order(b->order);
    for (size_t i = 0; i < b->rows.rows; i++) inside += chosen[i] & !bad[i], late += !chosen[i] & !bad[i];
    r->rows_swapped_in += inside;
    r->rows_late += late;
    if (!late || !r->held || !r->held[source]) return CALVE_OK;
    return error_set(
        err, CALVE_EDATA,
        "%s was loaded before and has late rows, for other partitions than %s, which would be appended a second "
        "time. Nothing was loaded; to add just the new files, leave out --replace-partition",
        r->files->files[source].source.name, r->name);
}

calve_status replacement_end(const replacement *r, calve_error *err) {
    if (r->rows_swapped_in) return CALVE_OK;
    return error_set(err, CALVE_EDATA,
                     "no good row belongs to the partition %s, and replacing it would leave it empty. Nothing was "
                     "loaded; check the value and the files",
                     r->name);
}
