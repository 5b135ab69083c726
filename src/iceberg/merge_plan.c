#include "iceberg/merge_plan.h"

#include "iceberg/manifest_write.h"

#include <strings.h>

/* The tiers hold under 8, 64 and 512 files. A manifest of more is at least half full, and stays as it is. */
enum { FAN_IN = 8, NO_TIER = 3 };
#define LARGE_BYTES ((int64_t)MIB / 2)

static unsigned tier_of(const manifest_file *manifest) {
    if (manifest->size_bytes >= LARGE_BYTES || manifest->key_metadata.size) return NO_TIER;
    unsigned tier = 0;
    for (int64_t files = count_sum(manifest->files[ENTRY_ADDED], manifest->files[ENTRY_EXISTING]);
         files >= FAN_IN && tier < NO_TIER; files /= FAN_IN)
        tier++;
    return tier;
}

static size_t gather(manifest_list list, int32_t spec_id, bool deletes, unsigned tier, size_t chosen[MERGE_MOST]) {
    size_t count = 0;
    for (size_t i = 0; i < list.count && count < MERGE_MOST; i++) {
        const manifest_file *manifest = &list.items[i];
        if (manifest->spec_id == spec_id && manifest->deletes == deletes && tier_of(manifest) == tier)
            chosen[count++] = i;
    }
    return count;
}

/* One merge for each commit bounds its cost, and is enough, since a commit adds about one manifest. */
size_t merge_plan(const table_metadata *m, manifest_list list, size_t chosen[MERGE_MOST]) {
    const char *enabled = property_find(m->properties, "commit.manifest-merge.enabled");
    if (enabled && strcasecmp(enabled, "false") == 0) return 0;
    for (unsigned tier = 0; tier < NO_TIER; tier++) {
        for (size_t i = 0; i < 2 * m->nspecs; i++) {
            int32_t spec_id = m->specs[i / 2].id;
            size_t count = gather(list, spec_id, i % 2, tier, chosen);
            if (count >= FAN_IN && manifest_can_write(m, spec_id)) return count;
        }
    }
    return 0;
}

size_t merge_plan_all(const table_metadata *m, manifest_list list, size_t *chosen) {
    for (size_t group = 0; group < 2 * m->nspecs; group++) {
        int32_t spec_id = m->specs[group / 2].id;
        size_t count = 0;
        for (const manifest_file *f = list.items; f < list.items + list.count; f++)
            if (f->spec_id == spec_id && f->deletes == group % 2 && tier_of(f) != NO_TIER)
                chosen[count++] = (size_t)(f - list.items);
        if (count > 1 && manifest_can_write(m, spec_id)) return count;
    }
    return 0;
}
