#include "format/parquet/read/chunk.h"

#include "base/cpu.h"

enum { GATHER_BLOCK = 2048 };
enum { SKIP_BLOCK = 256 }; /* small, since each of thousands of leaves may keep buffers of that size */

static calve_status bad_levels(calve_error *err) { return page_damaged(err, "a page's levels cannot be decoded"); }
static calve_status bad_count(calve_error *err) { return page_damaged(err, "its pages and its footer disagree"); }

static void memory_free(chunk_memory *m) {
    buffer_free(&m->page);
    dense_free(&m->dictionary);
}

void chunk_commons_free(chunk_commons *c) {
    page_loader_free(&c->loader);
    buffer_free(&c->dictionary_page);
    memory_free(&c->spare);
}

void chunk_free(chunk_reader *r) {
    buffer_free(&r->repetitions);
    buffer_free(&r->definitions);
    buffer_free(&r->codes);
    dense_free(&r->values);
    memory_free(&r->memory);
    values_free(&r->decoder);
}

void chunk_start(chunk_reader *r, const footer *f, size_t group, size_t leaf, chunk_commons *commons) {
    r->footer = f, r->commons = commons;
    r->leaf = &f->schema.leaves[leaf];
    r->info = &f->groups[group].chunks[leaf];
    r->dictionary_offset = 0, r->has_dictionary = false;
    chunk_rewind(r, (chunk_mark){(uint64_t)r->info->start, (uint64_t)r->info->entries, 0});
}

void chunk_rewind(chunk_reader *r, chunk_mark mark) { r->at = mark, r->loaded = false; }

void chunk_park(chunk_reader *r) {
    memory_free(&r->commons->spare);
    r->commons->spare = r->memory;
    r->memory = (chunk_memory){0};
    r->loaded = r->has_dictionary = false;
}

size_t chunk_held_bytes(const chunk_reader *r) {
    const chunk_memory *m = &r->memory;
    return m->page.capacity + m->dictionary.bytes.capacity + m->dictionary.offsets.capacity;
}

static void pass_page(chunk_reader *r, uint32_t entries) {
    r->at = (chunk_mark){r->header.body_offset + r->header.stored_bytes, r->at.entries_left - entries, 0};
    r->loaded = false;
}

/* Moves on to the next data page with entries, and reads only its header. */
static FALLIBLE find_page(chunk_reader *r, calve_error *err) {
    for (;; pass_page(r, 0)) {
        if (r->at.page_offset - (uint64_t)r->info->start >= (uint64_t)r->info->stored_bytes) return bad_count(err);
        TRY(page_read_header(&r->commons->loader, r->footer, r->at.page_offset, &r->header, err));
        if (r->header.type == PARQUET_DICTIONARY_PAGE) {
            if (r->dictionary_offset && r->dictionary_offset != r->at.page_offset)
                return page_damaged(err, "a column chunk has two dictionaries");
            r->dictionary_offset = r->at.page_offset;
        }
        bool data = r->header.type == PARQUET_DATA_PAGE || r->header.type == PARQUET_DATA_PAGE_V2;
        if (!data || !r->header.entries) continue;
        bool fits = r->header.entries <= r->at.entries_left && r->header.entries >= r->at.entries_used;
        return fits ? CALVE_OK : bad_count(err);
    }
}

static FALLIBLE load_dictionary(chunk_reader *r, calve_error *err) {
    dense_values *entries = &r->memory.dictionary;
    dense_clear(entries, INT32_MAX);
    if (!r->dictionary_offset) return CALVE_OK; /* pages of NULLs need none, and any code will be refused */
    page_header h;
    TRY(page_read_header(&r->commons->loader, r->footer, r->dictionary_offset, &h, err));
    if (h.encoding != PARQUET_PLAIN && h.encoding != PARQUET_PLAIN_DICTIONARY)
        return page_damaged(err, "a dictionary page is not plain");
    buffer *page = &r->commons->dictionary_page;
    TRY(page_read_body(&r->commons->loader, r->footer, r->info, &h, page, err));
    TRY(values_begin(&r->decoder, r->leaf, PARQUET_PLAIN, buffer_span(page), err));
    TRY(values_read(&r->decoder, entries, h.entries, err));
    r->has_dictionary = true;
    return CALVE_OK;
}

static void reverse_each(uint8_t *bytes, size_t size, unsigned width) {
    for (size_t first = 0; first + width <= 8 * size; first += width) {
        for (size_t low = first, high = first + width - 1; low < high; low++, high--) {
            unsigned differ = (bytes[low / 8] >> low % 8 ^ bytes[high / 8] >> high % 8) & 1u;
            bytes[low / 8] ^= (uint8_t)(differ << low % 8);
            bytes[high / 8] ^= (uint8_t)(differ << high % 8);
        }
    }
}

/* The old BIT_PACKED encoding puts the highest bit first. Reversing every byte and then every level gives the order
 * of the hybrid encoding. */
static void reorder_bit_packed(uint8_t *bytes, size_t size, unsigned width) {
    reverse_each(bytes, size, 8);
    reverse_each(bytes, size, width);
}

/* Starts on the levels of one kind, which lie at *at in the page, and moves past them. */
static bool begin_levels(chunk_reader *r, unsigned highest, int32_t encoding, size_t size, size_t *at, hybrid *out) {
    uint8_t *from = (uint8_t *)r->memory.page.data + *at;
    size_t available = r->memory.page.size - *at, prefix = 0;
    unsigned width = highest ? 32 - (unsigned)__builtin_clz(highest) : 0;
    bool version_1 = r->header.type == PARQUET_DATA_PAGE, bit_packed = version_1 && encoding == PARQUET_BIT_PACKED;
    if (version_1) {
        if (!highest) return true;
        if (!bit_packed && encoding != PARQUET_RLE) return false;
        prefix = bit_packed ? 0 : 4;
        size = bit_packed ? ((size_t)r->header.entries * width + 7) / 8 : load_u32(from);
    }
    if (prefix + size > available) return false;
    if (bit_packed) reorder_bit_packed(from, size, width);
    *out = (bit_packed ? hybrid_over_bits : hybrid_over)(from + prefix, from + prefix + size, width);
    *at += prefix + size;
    return true;
}

/* Brings in the page that find_page found, and stands at its first entry. */
static FALLIBLE load_page(chunk_reader *r, calve_error *err) {
    const page_header *h = &r->header;
    const schema_node *node = r->leaf->node;
    if (!chunk_held_bytes(r)) {
        r->memory = r->commons->spare;
        r->commons->spare = (chunk_memory){0};
    }
    bool coded = h->encoding == PARQUET_RLE_DICTIONARY || h->encoding == PARQUET_PLAIN_DICTIONARY;
    if (coded && !r->has_dictionary) TRY(load_dictionary(r, err));
    buffer *page = &r->memory.page;
    TRY(page_read_body(&r->commons->loader, r->footer, r->info, h, page, err));
    size_t at = 0;
    if (!begin_levels(r, node->repetition, h->repetition_encoding, h->repetition_bytes, &at, &r->repetition_runs) ||
        !begin_levels(r, node->valid_level, h->definition_encoding, h->definition_bytes, &at, &r->definition_runs))
        return bad_levels(err);
    TRY(values_begin(&r->decoder, r->leaf, h->encoding, (span){page->data + at, page->size - at}, err));
    r->at.entries_used = r->ahead_at = r->ahead_end = 0;
    r->loaded = true;
    return CALVE_OK;
}

/* How many levels equal `level`; *top is the highest. */
ALWAYS_INLINE size_t count_level_body(const uint8_t *levels, size_t count, uint8_t level, uint8_t *top) {
    uint32_t equal = 0;
    uint8_t highest = 0;
    for (size_t i = 0; i < count; i++) equal += levels[i] == level, highest = MAX(highest, levels[i]);
    *top = highest;
    return equal;
}
KERNEL(size_t, count_level, (const uint8_t *levels, size_t count, uint8_t level, uint8_t *top),
       (levels, count, level, top))

static FALLIBLE take_definitions(chunk_reader *r, size_t entries, size_t *present, calve_error *err) {
    uint8_t valid_level = r->leaf->node->valid_level, top = 0;
    *present = entries;
    if (!valid_level) return CALVE_OK;
    uint8_t *levels = (uint8_t *)buffer_room(&r->definitions, entries);
    TRY_ALLOC(levels);
    r->definitions.size += entries;
    if (!hybrid_read_bytes(&r->definition_runs, levels, entries)) return bad_levels(err);
    if (hybrid_just_repeated(&r->definition_runs, valid_level, entries)) return CALVE_OK;
    *present = count_level(levels, entries, valid_level, &top);
    return top <= valid_level ? CALVE_OK : bad_levels(err);
}

calve_status chunk_resolve_codes(chunk_reader *r, calve_error *err) {
    size_t count = r->codes.size / sizeof(uint32_t);
    buffer_clear(&r->codes);
    return dense_gather(&r->values, r->leaf, &r->memory.dictionary, (const uint32_t *)r->codes.data, count, err);
}

static FALLIBLE take_values(chunk_reader *r, size_t count, calve_error *err) {
    size_t entries = r->memory.dictionary.count;
    if (!values_are_codes(&r->decoder)) {
        if (r->codes.size) TRY(chunk_resolve_codes(r, err));
        return values_read(&r->decoder, &r->values, count, err);
    }
    for (size_t n; count; count -= n) {
        n = MIN(count, GATHER_BLOCK);
        uint32_t *codes = (uint32_t *)buffer_room(&r->codes, n * sizeof *codes);
        TRY_ALLOC(codes);
        TRY(values_read_codes(&r->decoder, entries, codes, n, err));
        r->codes.size += n * sizeof *codes;
        if (r->leaf->stored_width) TRY(chunk_resolve_codes(r, err));
    }
    return CALVE_OK;
}

/* Takes the repetition levels of at most *entries entries, stopping at the one that would start row *rows + 1. */
static FALLIBLE take_repetitions(chunk_reader *r, size_t *entries, uint64_t *rows, calve_error *err) {
    if (r->ahead_at == r->ahead_end) {
        r->ahead_at = 0, r->ahead_end = MIN(r->header.entries - r->at.entries_used, CHUNK_LOOKAHEAD);
        if (!hybrid_read_bytes(&r->repetition_runs, r->ahead, r->ahead_end)) return bad_levels(err);
    }
    const uint8_t *levels = r->ahead + r->ahead_at;
    uint8_t top;
    size_t n = MIN(*entries, r->ahead_end - r->ahead_at), starts = count_level(levels, n, 0, &top);
    if (top > r->leaf->node->repetition) return bad_levels(err);
    if (starts > *rows)
        for (n = starts = 0; levels[n] || starts < *rows; n++) starts += !levels[n];
    buffer_append(&r->repetitions, levels, n);
    TRY_ALLOC(!r->repetitions.failed);
    r->ahead_at += n, *entries = n, *rows -= starts;
    return CALVE_OK;
}

/* Takes some of the loaded page's entries: at most *entries, and of no more than *rows new rows. Leaves in *entries
 * how many it took, and in *rows how many are still wanted. */
static FALLIBLE take_entries(chunk_reader *r, size_t *entries, uint64_t *rows, calve_error *err) {
    *entries = MIN(*entries, r->header.entries - r->at.entries_used);
    if (r->leaf->node->repetition) {
        TRY(take_repetitions(r, entries, rows, err));
    } else {
        *entries = MIN(*entries, *rows);
        *rows -= *entries;
    }
    r->entries += *entries, r->at.entries_used += *entries;
    if (r->entries * chunk_entry_bytes(r) > r->values.limit) return dense_overflow(&r->values, err);
    size_t present;
    TRY(take_definitions(r, *entries, &present, err));
    return present ? take_values(r, present, err) : CALVE_OK;
}

static void clear_output(chunk_reader *r, size_t limit) {
    r->entries = 0;
    buffer_clear(&r->repetitions);
    buffer_clear(&r->definitions);
    buffer_clear(&r->codes);
    dense_clear(&r->values, limit);
}

/* How many entries to decode at a time, only to throw them away. */
static size_t skip_block(const chunk_reader *r) {
    if (r->decoder.encoding == PARQUET_DELTA_BYTE_ARRAY) /* each may be as long as the page */
        return CLAMP(GIB / (r->memory.page.size + 1), 1, SKIP_BLOCK);
    return CLAMP(MIB / (r->leaf->stored_width + 1), 1, SKIP_BLOCK);
}

/* Comes back to the middle of a page that is no longer loaded. */
static FALLIBLE resume(chunk_reader *r, calve_error *err) {
    size_t used = r->at.entries_used;
    if (r->loaded || !used) return CALVE_OK;
    TRY(find_page(r, err));
    if (used == r->header.entries) {
        pass_page(r, r->header.entries);
        return CALVE_OK;
    }
    TRY(load_page(r, err));
    for (uint64_t rows = UINT64_MAX; r->at.entries_used < used;) {
        size_t entries = MIN(used - r->at.entries_used, skip_block(r));
        clear_output(r, INT32_MAX);
        TRY(take_entries(r, &entries, &rows, err));
    }
    return CALVE_OK;
}

/* The rows that start in a page just loaded, or UINT64_MAX if that cannot be told. */
static uint64_t rows_in_page(const chunk_reader *r) {
    hybrid runs = r->repetition_runs;
    uint8_t levels[CHUNK_LOOKAHEAD + PADDING], top;
    uint64_t rows = 0;
    for (size_t left = r->header.entries, n; left; left -= n) {
        if (!hybrid_read_bytes(&runs, levels, n = MIN(left, CHUNK_LOOKAHEAD))) return UINT64_MAX;
        rows += count_level(levels, n, 0, &top);
    }
    return rows;
}

/* Passes the next page if it holds only rows to skip, and else loads it. Only a leaf that repeats must open the page
 * to tell, since even version 2 pages from some writers split rows. */
static FALLIBLE skip_page(chunk_reader *r, uint64_t *rows, calve_error *err) {
    bool repeats = r->leaf->node->repetition;
    TRY(find_page(r, err));
    if (repeats) TRY(load_page(r, err));
    uint64_t held = repeats ? rows_in_page(r) : r->header.entries;
    if (held > *rows) return repeats ? CALVE_OK : load_page(r, err);
    *rows -= held;
    pass_page(r, r->header.entries);
    return CALVE_OK;
}

/* A row of a leaf that repeats ends only where the next one starts, perhaps on a later page. */
static FALLIBLE advance(chunk_reader *r, uint64_t rows, bool keep, calve_error *err) {
    while (!chunk_at_end(r) && (rows || r->leaf->node->repetition)) {
        if (r->loaded && r->at.entries_used == r->header.entries) pass_page(r, r->header.entries);
        if (!r->loaded && !keep) {
            TRY(skip_page(r, &rows, err));
            continue;
        }
        if (!r->loaded) {
            TRY(find_page(r, err));
            TRY(load_page(r, err));
        }
        size_t entries = keep ? SIZE_MAX : skip_block(r);
        if (!keep) clear_output(r, INT32_MAX);
        TRY(take_entries(r, &entries, &rows, err));
        if (!entries) break;
    }
    return rows ? bad_count(err) : CALVE_OK;
}

calve_status chunk_skip(chunk_reader *r, uint64_t rows, calve_error *err) {
    TRY(resume(r, err));
    return advance(r, rows, false, err);
}

calve_status chunk_read(chunk_reader *r, size_t rows, size_t limit, calve_error *err) {
    r->values.overflowed = false;
    TRY(resume(r, err));
    clear_output(r, limit);
    TRY(advance(r, rows, true, err));
    return r->repetitions.size && r->repetitions.data[0] ? bad_levels(err) : CALVE_OK;
}
