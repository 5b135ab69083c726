#include "table/history_head.h"

#include <stdio.h>

#define SEQUENCE_KEY HISTORY_PROPERTIES "sequence-number"

/* Other engines' snapshots leave the history as it is, so the nearest ancestor that knows its head decides. */
const char *history_head(const table_metadata *m) {
    const char *latest = property_find(m->properties, HISTORY_HEAD_KEY);
    if (!latest) return HEAD_NONE;
    int64_t set_for = property_integer(m->properties, SEQUENCE_KEY, 0);
    const snapshot *s = m->current;
    for (size_t steps = 0; s && steps < m->nsnapshots; steps++) {
        if (s->sequence_number == set_for) return latest;
        const char *own = property_find(s->summary, HISTORY_HEAD_KEY);
        if (own) return own;
        /* Some engines erase the parent's id when it expires, so only sequence number 1 is surely the first. */
        const snapshot *parent = metadata_snapshot(m, s->parent_id);
        if (!parent && s->sequence_number < set_for) return s->sequence_number <= 1 ? HEAD_NONE : HEAD_LOST;
        s = parent;
    }
    return latest;
}

calve_status history_set_head(table_metadata *m, const char *head, calve_error *err) {
    if (strcmp(head, HEAD_NONE) == 0 && !property_find(m->properties, HISTORY_HEAD_KEY)) return CALVE_OK;
    char number[24];
    snprintf(number, sizeof number, "%lld", m->current ? (long long)m->current->sequence_number : 0);
    TRY(metadata_set_property(m, HISTORY_HEAD_KEY, head, err));
    return metadata_set_property(m, SEQUENCE_KEY, number, err);
}

calve_status history_go_back(table_metadata *m, int64_t snapshot_id, calve_error *err) {
    TRY(metadata_set_current(m, snapshot_id, err));
    return history_set_head(m, history_head(m), err);
}
