#include "table/history_run.h"

#include <stdio.h>
#include <xxhash.h>

#define MAGIC "CALVEFH1"
#define WINDOW_BYTES (32 * KIB)

typedef struct {
    char magic[8];
    uint64_t count, records_checksum;
    char beneath[40];
    uint64_t checksum;
} run_header;

typedef struct {
    uint64_t size;
    int64_t modified_ns, changed_ns;
    uint64_t hash_low, hash_high;
    int64_t rows, loaded_at_us;
} record_numbers;

_Static_assert(sizeof(run_header) == RUN_HEADER_BYTES, "the header has no padding");

static uint64_t header_checksum(const run_header *h) { return XXH3_64bits(h, offsetof(run_header, checksum)); }

static calve_status damaged(calve_error *err) { return error_set(err, CALVE_EDATA, "its content is damaged"); }

calve_status run_decode_header(const char bytes[RUN_HEADER_BYTES], history_run *run, calve_error *err) {
    run_header h;
    memcpy(&h, bytes, sizeof h);
    if (memcmp(h.magic, MAGIC, sizeof h.magic) != 0 || h.checksum != header_checksum(&h) ||
        h.beneath[sizeof h.beneath - 1])
        return damaged(err);
    memcpy(run->beneath, h.beneath, sizeof run->beneath);
    run->count = h.count;
    run->checksum = h.records_checksum;
    return CALVE_OK;
}

static const char *take_text(const char **at, const char *end) {
    const char *text = *at, *zero = memchr(text, 0, (size_t)(end - text));
    if (zero) *at = zero + 1;
    return zero ? text : NULL;
}

/* False, taking nothing, unless the bytes start with a whole record. */
static bool take_record(span *bytes, loaded_file *out) {
    record_numbers n;
    if (bytes->size < sizeof n) return false;
    memcpy(&n, bytes->data, sizeof n);
    const char *at = bytes->data + sizeof n, *end = bytes->data + bytes->size;
    const char *location = take_text(&at, end), *load_id = take_text(&at, end);
    if (!location || !load_id) return false;
    *out = (loaded_file){.location = location,
                         .size = n.size,
                         .modified_ns = n.modified_ns,
                         .changed_ns = n.changed_ns,
                         .hash = (uint128)n.hash_high << 64 | n.hash_low,
                         .rows = n.rows,
                         .load_id = load_id,
                         .loaded_at_us = n.loaded_at_us};
    *bytes = (span){at, (size_t)(end - at)};
    return true;
}

calve_status run_decode_records(span bytes, arena *a, history_run *run, calve_error *err) {
    if (run->count > bytes.size / sizeof(record_numbers) || XXH3_64bits(bytes.data, bytes.size) != run->checksum)
        return damaged(err);
    loaded_file *records = arena_alloc(a, run->count * sizeof *records);
    TRY_ALLOC(records);
    for (size_t i = 0; i < run->count; i++)
        if (!take_record(&bytes, &records[i])) return damaged(err);
    if (bytes.size) return damaged(err);
    run->records = records;
    return CALVE_OK;
}

static bool keep_record(const loaded_file *r, arena *a, record_list *to) {
    loaded_file *kept = ARENA_PUSH(a, to->items, to->count);
    if (!kept) return false;
    *kept = *r;
    return (kept->location = arena_strdup(a, r->location)) && (kept->load_id = arena_strdup(a, r->load_id));
}

static void hash_free(XXH3_state_t **state) { XXH3_freeState(*state); }

calve_status run_pick_records(const history_run *run, file *f, text_list wanted, arena *a, record_list *out,
                              calve_error *err) {
    SCOPED(buffer_free) buffer window = {0};
    SCOPED(hash_free) XXH3_state_t *hash = XXH3_createState();
    TRY_ALLOC(hash);
    XXH3_64bits_reset(hash);
    *out = (record_list){0};
    size_t count = 0, next = 0;
    for (uint64_t at = RUN_HEADER_BYTES, end = file_about(f)->size, size; at < end; at += size) {
        size = MIN(end - at, MAX(WINDOW_BYTES, window.size));
        char *room = buffer_room(&window, size);
        TRY_ALLOC(room);
        TRY(file_read(f, at, room, size, err));
        XXH3_64bits_update(hash, room, size);
        span rest = {window.data, window.size + size};
        for (loaded_file r; take_record(&rest, &r); count++) {
            int order = 1;
            while (next < wanted.count && (order = strcmp(wanted.items[next], r.location)) < 0) next++;
            if (order == 0) TRY_ALLOC(keep_record(&r, a, out));
        }
        memmove(window.data, rest.data, window.size = rest.size);
    }
    return window.size || count != run->count || XXH3_64bits_digest(hash) != run->checksum ? damaged(err) : CALVE_OK;
}

void run_encode(const loaded_file *records, size_t count, const char *beneath, buffer *out) {
    run_header h = {.count = count};
    memcpy(h.magic, MAGIC, sizeof h.magic);
    snprintf(h.beneath, sizeof h.beneath, "%s", beneath);
    buffer_append(out, &h, sizeof h);
    for (const loaded_file *r = records; r < records + count; r++) {
        record_numbers n = {r->size, r->modified_ns, r->changed_ns, (uint64_t)r->hash, (uint64_t)(r->hash >> 64),
                            r->rows, r->loaded_at_us};
        buffer_append(out, &n, sizeof n);
        buffer_append(out, r->location, strlen(r->location) + 1);
        buffer_append(out, r->load_id, strlen(r->load_id) + 1);
    }
    if (out->failed) return;
    h.records_checksum = XXH3_64bits(out->data + sizeof h, out->size - sizeof h);
    h.checksum = header_checksum(&h);
    memcpy(out->data, &h, sizeof h);
}
