#include "iceberg/summary.h"

#include "iceberg/manifest_write.h"

#include <inttypes.h>

static const struct {
    const char *added, *removed, *total;
} keys[TALLY_KINDS] = {
    [TALLY_DATA_FILES] = {"added-data-files", "deleted-data-files", "total-data-files"},
    [TALLY_RECORDS] = {"added-records", "deleted-records", "total-records"},
    [TALLY_BYTES] = {"added-files-size", "removed-files-size", "total-files-size"},
    [TALLY_DELETE_FILES] = {"added-delete-files", "removed-delete-files", "total-delete-files"},
    [TALLY_POSITION_DELETES] = {"added-position-deletes", "removed-position-deletes", "total-position-deletes"},
    [TALLY_EQUALITY_DELETES] = {"added-equality-deletes", "removed-equality-deletes", "total-equality-deletes"},
};

const char *tally_total_key(tally_kind kind) { return keys[kind].total; }

void tally_file(tally *t, const data_file *f) {
    static const tally_kind rows_of[] = {TALLY_RECORDS, TALLY_POSITION_DELETES, TALLY_EQUALITY_DELETES};
    t->counts[f->content == CONTENT_DATA ? TALLY_DATA_FILES : TALLY_DELETE_FILES]++;
    t->counts[rows_of[f->content]] = count_sum(t->counts[rows_of[f->content]], f->rows);
    t->counts[TALLY_BYTES] = count_sum(t->counts[TALLY_BYTES], f->size_bytes);
}

static bool put_text(property_list *list, const char *key, const char *text, arena *a) {
    property *p = text ? ARENA_PUSH(a, list->items, list->count) : NULL;
    if (p) *p = (property){key, text};
    return p != NULL;
}

static bool put_count(property_list *list, const char *key, int64_t count, arena *a) {
    return put_text(list, key, arena_printf(a, "%" PRId64, count), a);
}

bool summary_build(const snapshot_change *change, const tally *added, const tally *removed, const snapshot *parent,
                   arena *a, property_list *out) {
    *out = (property_list){0};
    bool ok = put_text(out, "operation", change->operation, a);
    for (size_t i = 0; i < change->summary.count; i++)
        ok &= put_text(out, change->summary.items[i].key, change->summary.items[i].value, a);
    for (tally_kind kind = 0; kind < TALLY_KINDS; kind++) {
        int64_t more = added->counts[kind], fewer = removed->counts[kind];
        int64_t before =
            parent && !change->remove_all ? property_integer(parent->summary, keys[kind].total, -1) : fewer;
        if (more) ok &= put_count(out, keys[kind].added, more, a);
        if (fewer) ok &= put_count(out, keys[kind].removed, fewer, a);
        if (before >= fewer) ok &= put_count(out, keys[kind].total, count_sum(before - fewer, more), a);
    }
    return ok;
}
