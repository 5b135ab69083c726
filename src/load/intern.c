#include "load/intern.h"

#include "base/cpu.h"
#include "base/region.h"
#include "base/threads.h"
#include "format/spread.h"

#include <stdlib.h>
#include <xxhash.h>

/* A slot holds all that a lookup needs, so that it touches only the slot and the bytes. Zero is an empty slot. */
enum { CODE_BITS = 19, OFFSET_BITS = 25, SIZE_BITS = 10, TAG_SHIFT = CODE_BITS + OFFSET_BITS + SIZE_BITS };
enum { MOST_ENTRIES = 1 << CODE_BITS, MOST_BYTES = 1 << OFFSET_BITS, LONGEST = (1 << SIZE_BITS) - 1 };
enum { SHORT = 32, BLOCK = 256, FIRST_SLOTS = 256, ROWS_TO_JUDGE = 16384 };
#define MISSING UINT32_MAX

/* A table that has been outgrown is kept, since a lookup may still be in it. */
typedef struct table {
    struct table *older;
    size_t mask;
    _Atomic uint64_t slots[];
} table;

struct interner {
    const datatype *type;
    uint64_t id;
    atomic_llong *allowance_bytes;
    atomic_bool stopped;
    atomic_size_t count;
    atomic_size_t stretch_rows, stretch_added; /* of the latest rows that came uncoded, and the entries they added */
    _Atomic(table *) table;
    pthread_mutex_t lock;
    uint32_t *offsets; /* both in one reservation, so they never move */
    char *bytes;
};

#define OFFSETS_BYTES ((MOST_ENTRIES + 1) * sizeof(uint32_t) + PADDING)
#define RESERVED_BYTES (OFFSETS_BYTES + MOST_BYTES + PADDING)

static size_t table_bytes(size_t slots) { return sizeof(table) + slots * sizeof(uint64_t); }

static table *table_new(size_t slots, table *older) {
    table *t = table_bytes(slots) > HUGE_PAGE_BYTES ? region_new(table_bytes(slots)) : calloc(1, table_bytes(slots));
    if (t) t->older = older, t->mask = slots - 1;
    return t;
}

static void table_free(table *t) {
    size_t bytes = table_bytes(t->mask + 1);
    if (bytes > HUGE_PAGE_BYTES) return region_free(t, bytes);
    free(t);
}

/* A table that outgrows the cache is kept fuller, since a miss there costs more than a second probe. */
static bool is_full(const table *t, size_t entries) { return (t->mask >= 65536 ? 2 : 3) * entries > t->mask; }

interner *interner_new(const datatype *t, atomic_llong *allowance_bytes) {
    interner *in = malloc(sizeof *in);
    if (!in) return NULL;
    *in = (interner){.type = t,
                     .id = dictionary_next_id(),
                     .allowance_bytes = allowance_bytes,
                     .lock = PTHREAD_MUTEX_INITIALIZER,
                     .offsets = region_new_sparse(RESERVED_BYTES)};
    atomic_init(&in->table, table_new(FIRST_SLOTS, NULL));
    if (!in->offsets || !atomic_load(&in->table)) return interner_free(in), NULL;
    in->bytes = (char *)in->offsets + OFFSETS_BYTES;
    return in;
}

void interner_free(interner *in) {
    if (!in) return;
    for (table *t = atomic_load(&in->table), *older; t; t = older) {
        older = t->older;
        table_free(t);
    }
    region_free(in->offsets, RESERVED_BYTES);
    free(in);
}

dictionary interner_dictionary(interner *in) {
    return (dictionary){in->id, {.type = in->type, .rows = in->count, .values = in->bytes, .offsets = in->offsets}};
}

/* Short strings are handled as one masked block, with no branch on their length. */
typedef uint64_t block __attribute__((vector_size(SHORT), aligned(1)));
static const union {
    uint64_t words[2 * SHORT / 8];
    char bytes[2 * SHORT];
} MASKS = {{UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX}};
#define MASKED(data, size) (*(const block *)(data) & *(const block *)(MASKS.bytes + SHORT - (size)))

ALWAYS_INLINE uint64_t fold(uint64_t a, uint64_t b) {
    uint128 product = (uint128)a * b;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

ALWAYS_INLINE uint64_t hash_of(const char *data, size_t size) {
    if (UNLIKELY(size > SHORT)) return XXH3_64bits(data, size);
    block b = MASKED(data, size);
    uint64_t mixed = fold(b[0] ^ 0x9e3779b97f4a7c15, b[1] ^ 0xc2b2ae3d27d4eb4f) +
                     fold(b[2] ^ 0x165667b19e3779f9, b[3] ^ 0xd6e8feb86659fd93);
    return fold(mixed + size, 0xff51afd7ed558ccd);
}

/* The top of a slot: some bits of the hash, one bit that is always set, and the size. */
ALWAYS_INLINE uint64_t slot_top(uint64_t hash, size_t size) { return (hash >> TAG_SHIFT | 1) << SIZE_BITS | size; }
ALWAYS_INLINE size_t slot_offset(uint64_t slot) { return slot >> CODE_BITS & (MOST_BYTES - 1); }

ALWAYS_INLINE bool same_bytes(const char *a, const char *b, size_t size) {
    if (UNLIKELY(size > SHORT)) return memcmp(a, b, size) == 0;
    block differs = MASKED(a, size) ^ MASKED(b, size);
    return !(differs[0] | differs[1] | differs[2] | differs[3]);
}

ALWAYS_INLINE uint32_t find(const table *t, const char *bytes, const char *data, size_t size, uint64_t hash) {
    if (UNLIKELY(size > LONGEST)) return MISSING;
    for (size_t at = hash;; at++) {
        uint64_t slot = atomic_load_explicit(&t->slots[at & t->mask], memory_order_acquire);
        if (LIKELY(slot >> (CODE_BITS + OFFSET_BITS) == slot_top(hash, size) &&
                   same_bytes(bytes + slot_offset(slot), data, size)))
            return slot & (MOST_ENTRIES - 1);
        if (!slot) return MISSING;
    }
}

/* Works a block at a time in three passes, so that the cache misses of many rows overlap. */
ALWAYS_INLINE size_t find_all_body(const table *t, const char *bytes, const column *c, uint32_t *restrict codes) {
    const char *values = c->values;
    size_t missing = 0;
    for (size_t first = 0; first < c->rows; first += BLOCK) {
        const uint32_t *offsets = c->offsets + first;
        size_t count = MIN(c->rows - first, BLOCK), mask = t->mask;
        uint64_t hashes[BLOCK];
        for (size_t i = 0; i < count; i++) {
            hashes[i] = hash_of(values + offsets[i], offsets[i + 1] - offsets[i]);
            __builtin_prefetch(&t->slots[hashes[i] & mask]);
        }
        for (size_t i = 0; mask > 4096 && i < count; i++)
            __builtin_prefetch(bytes +
                               slot_offset(atomic_load_explicit(&t->slots[hashes[i] & mask], memory_order_relaxed)));
        for (size_t i = 0; i < count; i++) {
            uint32_t code = find(t, bytes, values + offsets[i], offsets[i + 1] - offsets[i], hashes[i]);
            codes[first + i] = code;
            missing += code == MISSING;
        }
    }
    return missing;
}
KERNEL(size_t, find_all, (const table *t, const char *bytes, const column *c, uint32_t *restrict codes),
       (t, bytes, c, codes))

static void place(table *t, const interner *in, uint32_t code) {
    uint64_t offset = in->offsets[code], size = in->offsets[code + 1] - offset,
             hash = hash_of(in->bytes + offset, size);
    size_t at = hash;
    while (atomic_load_explicit(&t->slots[at & t->mask], memory_order_relaxed)) at++;
    atomic_store_explicit(&t->slots[at & t->mask], (slot_top(hash, size) << OFFSET_BITS | offset) << CODE_BITS | code,
                          memory_order_release);
}

static bool draw(interner *in, size_t bytes) {
    return atomic_fetch_sub(in->allowance_bytes, bytes) >= (long long)bytes;
}

static bool grow(interner *in) {
    table *old = atomic_load(&in->table);
    size_t slots = 2 * (old->mask + 1);
    table *t = draw(in, slots * sizeof t->slots[0]) ? table_new(slots, old) : NULL;
    if (!t) return false;
    for (uint32_t code = 0, count = (uint32_t)in->count; code < count; code++) place(t, in, code);
    atomic_store(&in->table, t);
    return true;
}

/* Other threads may be reading these bytes as the padding of earlier entries, and ignore what they see. */
__attribute__((no_sanitize("thread"), noinline)) static void write_entry(interner *in, size_t code, span text) {
    volatile char *to = in->bytes + in->offsets[code];
    for (size_t i = 0; i < text.size; i++) to[i] = text.data[i];
    in->offsets[code + 1] = in->offsets[code] + (uint32_t)text.size;
}

static uint32_t add(interner *in, span text) {
    size_t code = in->count;
    if (text.size > LONGEST || code == MOST_ENTRIES || in->offsets[code] + text.size >= MOST_BYTES) return MISSING;
    if (!draw(in, text.size + sizeof(uint32_t)) || (is_full(atomic_load(&in->table), code) && !grow(in)))
        return MISSING;
    write_entry(in, code, text);
    in->count = code + 1;
    place(atomic_load(&in->table), in, (uint32_t)code);
    return (uint32_t)code;
}

/* Codes a plain column. Gives the number of new entries, or SIZE_MAX when the dictionary is full. */
static size_t code_all(interner *in, const column *c, uint32_t *codes) {
    if (find_all(atomic_load(&in->table), in->bytes, c, codes) == 0) return 0;
    LOCKED(&in->lock);
    size_t before = in->count;
    for (size_t i = 0; i < c->rows; i++) {
        if (codes[i] != MISSING) continue;
        span text = column_bytes(c, i);
        codes[i] = find(atomic_load(&in->table), in->bytes, text.data, text.size, hash_of(text.data, text.size));
        if (codes[i] == MISSING && (codes[i] = add(in, text)) == MISSING) return SIZE_MAX;
    }
    return in->count - before;
}

/* Judges a stretch of rows once it is long enough. Were the column's values drawn evenly, the share that the dictionary
 * already had would be its share of them all. It goes on while that promises a dictionary of at most half the limit. */
static bool still_pays(interner *in, size_t rows, size_t added) {
    in->stretch_added += added;
    if (atomic_fetch_add(&in->stretch_rows, rows) + rows < ROWS_TO_JUDGE) return true;
    LOCKED(&in->lock);
    added = atomic_exchange(&in->stretch_added, 0), rows = atomic_exchange(&in->stretch_rows, 0);
    size_t midway = MIN(in->count - added / 2, MOST_ENTRIES / 16 * 7);
    return rows < ROWS_TO_JUDGE || (rows - MIN(added, rows)) * (MOST_ENTRIES / 2) >= midway * rows;
}

/* Only values that are there are looked up, unless they are most of the rows or a NULL has no code to take yet. */
static bool code_rows(interner *in, column *c, arena *a, bool *coded) {
    size_t present = c->valid ? count_flags(c->valid, c->rows) : c->rows;
    sparse_column s = {.present = *c};
    if (present < c->rows - c->rows / 4 && in->count && !sparse_of(c, a, &s)) return false;
    column codes = {
        .type = c->type, .rows = s.present.rows, .codes = arena_padded(a, s.present.rows, sizeof *c->codes)};
    if (!codes.codes) return false;
    size_t added = code_all(in, &s.present, codes.codes);
    if (!(*coded = added != SIZE_MAX && still_pays(in, present, added))) return true;
    if (s.valid && !spread_column(&codes, s.valid, s.rows, a)) return false;
    c->codes = codes.codes;
    return true;
}

static bool recode_rows(interner *in, intern_cache *cache, column *c, arena *a, bool *coded) {
    const column *entries = &c->dictionary->entries;
    if (cache->id != c->dictionary->id || cache->codes.size < entries->rows * sizeof *c->codes) {
        buffer_clear(&cache->codes);
        uint32_t *fresh = (uint32_t *)buffer_room(&cache->codes, entries->rows * sizeof *fresh);
        if (!fresh) return false;
        if (!(*coded = code_all(in, entries, fresh) != SIZE_MAX)) return true;
        cache->codes.size = entries->rows * sizeof *fresh;
        cache->id = c->dictionary->id;
    }
    const uint32_t *translation = (const uint32_t *)cache->codes.data, *theirs = c->codes;
    uint32_t *restrict codes = c->codes = arena_padded(a, c->rows, sizeof *codes);
    for (size_t i = 0, rows = c->rows; codes && i < rows; i++) codes[i] = translation[theirs[i]];
    return codes;
}

bool interner_apply(interner *in, intern_cache *cache, arena *a, column *c) {
    bool coded = !in->stopped;
    if (coded && !(c->codes ? recode_rows(in, cache, c, a, &coded) : code_rows(in, c, a, &coded))) return false;
    if (!coded) {
        in->stopped = true;
        return column_flatten(c, a, c);
    }
    dictionary *ours = ARENA_NEW(a, dictionary, 1);
    if (!ours) return false;
    *ours = interner_dictionary(in);
    *c = (column){.type = c->type, .rows = c->rows, .valid = c->valid, .codes = c->codes, .dictionary = ours};
    return true;
}
