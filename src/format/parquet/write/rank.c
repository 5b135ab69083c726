#include "format/parquet/write/rank.h"

#include "format/parquet/write/bounds.h"

typedef struct {
    uint64_t key; /* 7 bytes of the string, then how many of its bytes are left, up to 8 */
    uint32_t entry;
    bool repeats; /* it equals the item before it */
} item;

enum { KEY_BYTES = 7, FEW_ITEMS = 24 };

static void insertion_sort(item *items, size_t count) {
    for (size_t i = 1; i < count; i++) {
        item moving = items[i];
        size_t at = i;
        for (; at && items[at - 1].key > moving.key; at--) items[at] = items[at - 1];
        items[at] = moving;
    }
}

/* Stable. Splits on the highest 8 bits in which the keys differ. */
static void sort_by_key(item *items, item *spare, size_t count) {
    if (count <= FEW_ITEMS) {
        insertion_sort(items, count);
        return;
    }
    uint64_t difference = 0;
    for (size_t i = 0; i < count; i++) difference |= items[i].key ^ items[0].key;
    if (!difference) return;
    int shift = MAX(56 - __builtin_clzll(difference), 0);
    uint32_t ends[257] = {0};
    for (size_t i = 0; i < count; i++) ends[(uint8_t)(items[i].key >> shift) + 1]++;
    for (size_t digit = 1; digit < 256; digit++) ends[digit] += ends[digit - 1];
    for (size_t i = 0; i < count; i++) spare[ends[(uint8_t)(items[i].key >> shift)]++] = items[i];
    memcpy(items, spare, count * sizeof *items);
    for (size_t digit = 0, start = 0; digit < 256; start = ends[digit++])
        if (ends[digit] - start > 1) sort_by_key(items + start, spare, ends[digit] - start);
}

/* Stable. The items agree on their first `depth` bytes. Of the stretches that tie, one that holds most of the items
 * goes round the loop and only the others recurse, so long common prefixes need no stack. */
static void sort_strings(const column *entries, item *items, item *spare, size_t count, size_t depth) {
    for (; count > 1; depth += KEY_BYTES) {
        for (size_t i = 0; i < count; i++) {
            span text = column_bytes(entries, items[i].entry);
            items[i].key = (string_key(text, depth) & ~UINT64_C(0xff)) | MIN(text.size - depth, KEY_BYTES + 1);
        }
        sort_by_key(items, spare, count);
        size_t most_start = 0, most_count = 0;
        for (size_t start = 0, end; start < count; start = end) {
            for (end = start + 1; end < count && items[end].key == items[start].key;) end++;
            if ((uint8_t)items[start].key <= KEY_BYTES) {
                for (size_t i = start + 1; i < end; i++) items[i].repeats = true;
            } else if (end - start > count / 2) {
                most_start = start, most_count = end - start;
            } else {
                sort_strings(entries, items + start, spare, end - start, depth + KEY_BYTES);
            }
        }
        items += most_start, count = most_count;
    }
}

/* The first rank from `low` on whose entry is not less than the text. Gallops, since it tends to be near. */
static size_t find_rank(const column *entries, const uint32_t *entry_of, size_t low, size_t high, span text) {
    for (size_t step = 1; low < high; step = MIN(2 * step, high)) {
        size_t probe = low + MIN(step - 1, (high - low) / 2);
        if (span_compare(column_bytes(entries, entry_of[probe]), text) < 0) {
            low = probe + 1;
        } else {
            high = probe;
        }
    }
    return low;
}

/* Merges the sorted new entries with the ranks so far, of which `old` is a copy and which move as `moved` will say. */
static void merge(ranking *r, const column *entries, const item *items, size_t count, const uint32_t *old,
                  uint32_t *moved) {
    uint32_t *rank_of = (uint32_t *)r->rank_of.data, *entry_of = (uint32_t *)r->entry_of.data, next = 0;
    size_t taken = 0;
    for (size_t i = 0; i < count; i++) {
        bool repeats = items[i].repeats;
        if (!repeats && taken < r->nranks) {
            span text = column_bytes(entries, items[i].entry);
            size_t until = find_rank(entries, old, taken, r->nranks, text);
            repeats = until < r->nranks && span_equal(column_bytes(entries, old[until]), text);
            for (; taken < until + repeats; taken++) entry_of[next] = old[taken], moved[taken] = next++;
        }
        if (!repeats) entry_of[next++] = items[i].entry;
        rank_of[items[i].entry] = next - 1;
    }
    for (; taken < r->nranks; taken++) entry_of[next] = old[taken], moved[taken] = next++;
    for (size_t entry = 0; entry < r->nentries; entry++) rank_of[entry] = moved[rank_of[entry]];
    r->nentries += count;
    r->nranks = next;
}

static bool hold(buffer *b, size_t count) {
    size_t bytes = count * sizeof(uint32_t);
    b->failed = false;
    if (bytes > b->size && !buffer_room(b, bytes - b->size)) return false;
    b->size = bytes;
    return true;
}

bool ranking_update(ranking *r, const dictionary *d, arena *scratch) {
    size_t count = ranking_backlog(r, d);
    if (!count) return true;
    if (r->id != d->id) r->id = d->id, r->nentries = r->nranks = 0;
    arena_mark mark = arena_here(scratch);
    item *items = arena_padded(scratch, count, 2 * sizeof *items);
    uint32_t *old = arena_padded(scratch, r->nranks, 2 * sizeof *old);
    if (!items || !old || !hold(&r->rank_of, d->entries.rows) || !hold(&r->entry_of, d->entries.rows)) return false;
    for (size_t i = 0; i < count; i++) items[i] = (item){.entry = (uint32_t)(r->nentries + i)};
    sort_strings(&d->entries, items, items + count, count, 0);
    memcpy(old, r->entry_of.data, r->nranks * sizeof *old);
    merge(r, &d->entries, items, count, old, old + r->nranks);
    arena_rewind(scratch, mark);
    return true;
}

void ranking_free(ranking *r) {
    buffer_free(&r->rank_of);
    buffer_free(&r->entry_of);
}
