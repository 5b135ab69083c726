/* A stripe's footer lists its streams and each column's encoding. A column's index has an entry for each stride of
 * rows, with the position of each of its streams there (ORC spec: Stripes; Row Group Index). */
#include "format/orc/proto.h"
#include "format/orc/reader.h"

#include <stdlib.h>

enum { FOOTER_STREAM = 1, FOOTER_ENCODING, FOOTER_ZONE };
enum { STREAM_KIND = 1, STREAM_COLUMN, STREAM_BYTES, MESSAGE_FIELDS };
enum { ENCODING_KIND = 1, ENCODING_ENTRIES, INDEX_ENTRY = 1, ENTRY_POSITIONS = 1 };
enum { KIND_PRESENT, KIND_DATA, KIND_LENGTH, KIND_DICTIONARY, KIND_SECONDARY = 5, KIND_INDEX };
enum { DIRECT, DICTIONARY, DIRECT_V2, DICTIONARY_V2 };
enum { MOST_POSITIONS = 12, HEADER_AND_RUN_BYTES = 8192 };

static void free_columns(orc_reader *r) {
    for (size_t i = 0; i < r->capacity; i++) {
        for (int k = 0; k < STREAM_COUNT; k++) orc_runs_free(orc_column_runs(&r->columns[i], k));
        buffer_free(&r->columns[i].entry_offsets);
    }
    free(r->columns);
    r->columns = NULL, r->capacity = 0;
}

void orc_reader_free(orc_reader *r) {
    free_columns(r);
    orc_commons_free(&r->commons);
    orc_stream_free(&r->stripe_footer);
    buffer_free(&r->listed);
    buffer_free(&r->fetched);
    zone_free(&r->zone);
    buffer_free(&r->zone_name);
}

calve_status orc_reader_start(orc_reader *r, const orc_footer *footer, calve_error *err) {
    size_t count = footer->schema.count;
    if (count > r->capacity) {
        free_columns(r);
        TRY_ALLOC(r->columns = calloc(count, sizeof *r->columns));
        r->capacity = count;
    }
    r->footer = footer, r->stripe = NULL, r->commons.source = footer->source;
    for (size_t i = 0; i < count; i++) {
        r->columns[i].type = &footer->schema.types[i];
        r->columns[i].chosen = i == 0 && !footer->schema.types[0].top;
    }
    return CALVE_OK;
}

void orc_reader_choose(orc_reader *r, size_t number) {
    for (orc_column *c = &r->columns[number]; c < orc_column_end(&r->columns[number]); c++) c->chosen = true;
}

static bool read_numbers(span message, uint64_t numbers[MESSAGE_FIELDS]) {
    proto p = proto_of(message);
    while (proto_next(&p))
        if (p.id < MESSAGE_FIELDS) numbers[p.id] = p.number;
    return !p.failed;
}

static int part_of(const orc_column *c, uint64_t kind) {
    orc_kind type = c->type->kind;
    bool secondary = type == ORC_DECIMAL || type == ORC_TIMESTAMP || type == ORC_INSTANT;
    if (kind == (secondary ? KIND_SECONDARY : KIND_LENGTH)) return STREAM_SECOND;
    if (kind == KIND_PRESENT || kind == KIND_DATA) return kind == KIND_DATA ? STREAM_DATA : STREAM_PRESENT;
    return kind == KIND_DICTIONARY ? STREAM_DICTIONARY : kind == KIND_INDEX ? STREAM_INDEX : -1;
}

/* Streams follow each other in the order of the list. */
static FALLIBLE add_stream(orc_reader *r, span message, uint64_t *offset, uint64_t end, calve_error *err) {
    uint64_t n[MESSAGE_FIELDS] = {0};
    if (!read_numbers(message, n) || n[STREAM_BYTES] > end - *offset || n[STREAM_COLUMN] >= r->footer->schema.count)
        return orc_damaged(err, "a stream is out of place");
    *offset += n[STREAM_BYTES];
    orc_column *c = &r->columns[n[STREAM_COLUMN]];
    int index = c->chosen ? part_of(c, n[STREAM_KIND]) : -1;
    if (index < 0) return CALVE_OK;
    orc_part *part = &c->parts[index];
    if (part->listed) return orc_damaged(err, "a stream is listed twice");
    part->listed = true, part->offset = *offset - n[STREAM_BYTES], part->end = *offset;
    buffer_append(&r->listed, &part, sizeof(orc_part *));
    return CALVE_OK;
}

static FALLIBLE set_encoding(orc_column *c, span message, calve_error *err) {
    uint64_t n[MESSAGE_FIELDS] = {0};
    bool sound = read_numbers(message, n) && n[ENCODING_KIND] <= DICTIONARY_V2 && n[ENCODING_ENTRIES] <= UINT32_MAX;
    orc_kind kind = c->type->kind;
    c->coded = n[ENCODING_KIND] == DICTIONARY || n[ENCODING_KIND] == DICTIONARY_V2;
    if (!sound || (c->coded && kind != ORC_STRING))
        return orc_damaged(err, "a column's encoding does not suit its type");
    c->entry_count = n[ENCODING_ENTRIES];
    orc_coding integers = n[ENCODING_KIND] >= DIRECT_V2 ? CODING_V2 : CODING_V1, data = integers, second = CODING_NONE;
    switch (kind) {
    case ORC_BOOLEAN: data = CODING_BITS; break;
    case ORC_BYTE:
    case ORC_UNION: data = CODING_BYTES; break;
    case ORC_FLOAT:
    case ORC_DOUBLE: data = CODING_RAW; break;
    case ORC_STRING:
    case ORC_BINARY:
    case ORC_DECIMAL: data = c->coded ? integers : CODING_RAW, second = integers; break;
    case ORC_TIMESTAMP:
    case ORC_INSTANT: second = integers; break;
    case ORC_LIST:
    case ORC_MAP: data = CODING_NONE, second = integers; break;
    case ORC_STRUCT: data = CODING_NONE; break;
    default: break;
    }
    orc_runs *d = orc_column_runs(c, STREAM_DATA), *s = orc_column_runs(c, STREAM_SECOND);
    d->coding = data, d->is_signed = !c->coded;
    s->coding = second, s->is_signed = kind == ORC_DECIMAL;
    return CALVE_OK;
}

static FALLIBLE set_zone(orc_reader *r, span name, calve_error *err) {
    if (span_equal(name, buffer_span(&r->zone_name))) return CALVE_OK;
    buffer_clear(&r->zone_name);
    calve_status status = zone_load(&r->zone, name, err);
    if (status == CALVE_OK) buffer_append(&r->zone_name, name.data, name.size);
    if (status == CALVE_OK && !r->zone_name.failed) return CALVE_OK;
    zone_free(&r->zone), r->zone = (zone){0};
    return status == CALVE_OK ? error_no_memory(err) : status;
}

calve_status orc_reader_enter(orc_reader *r, const orc_stripe *stripe, calve_error *err) {
    size_t count = r->footer->schema.count, encodings = 0;
    bool needs_zone = false;
    for (orc_column *c = r->columns; c < r->columns + count; c++) {
        for (orc_part *part = c->parts; part < c->parts + STREAM_COUNT; part++)
            part->listed = false, part->offset = part->end = 0;
        c->dictionary.id = 0;
        needs_zone |= c->chosen && c->type->kind == ORC_TIMESTAMP;
    }
    r->stripe = NULL, r->commons.held_bytes = 0;
    buffer_clear(&r->listed);
    uint64_t offset = stripe->offset, end = offset + stripe->index_bytes + stripe->data_bytes;
    orc_stream_start(&r->stripe_footer, &r->commons, end, end + stripe->footer_bytes, 16 * MIB);
    span message, zone_name = span_of("");
    TRY(orc_stream_take_all(&r->stripe_footer, &message, err));
    proto p = proto_of(message);
    while (proto_next(&p)) {
        if (p.id == FOOTER_STREAM) TRY(add_stream(r, p.bytes, &offset, end, err));
        if (p.id == FOOTER_ZONE) zone_name = p.bytes;
        if (p.id == FOOTER_ENCODING && encodings++ < count && r->columns[encodings - 1].chosen)
            TRY(set_encoding(&r->columns[encodings - 1], p.bytes, err));
    }
    if (p.failed || encodings != count) return orc_damaged(err, "a stripe's footer is malformed");
    TRY_ALLOC(!r->listed.failed);
    if (needs_zone) TRY(set_zone(r, zone_name, err));
    for (orc_column *c = r->columns; c < r->columns + count; c++)
        orc_column_runs(c, STREAM_PRESENT)->coding = c->parts[STREAM_PRESENT].listed ? CODING_BITS : CODING_NONE;
    r->stripe = stripe;
    return CALVE_OK;
}

/* A dictionary's streams are read whole, and the index says nothing of them. */
static bool is_positioned(const orc_column *c, int stream) {
    return stream <= (c->coded ? STREAM_DATA : STREAM_SECOND) && c->parts[stream].runs.coding != CODING_NONE;
}

/* False unless the entry has just the positions that the column's streams need. */
static bool read_positions(const orc_reader *r, orc_column *c, span entry, bool is_start) {
    uint64_t numbers[MOST_POSITIONS] = {0};
    size_t count = 0, used = 0;
    proto p = proto_of(entry);
    while (proto_next(&p))
        for (proto list = proto_of(p.bytes); p.id == ENTRY_POSITIONS && proto_next_number(&list, &p); count++)
            if (count < MOST_POSITIONS) numbers[count] = list.number;
    for (int k = 0; k <= STREAM_SECOND; k++) {
        if (!is_positioned(c, k)) continue;
        orc_part *part = &c->parts[k];
        orc_coding coding = part->runs.coding;
        uint64_t chunk = numbers[used++], plain_bytes = r->commons.source.codec == CODEC_NONE ? 0 : numbers[used++];
        uint64_t values = coding == CODING_RAW ? 0 : numbers[used++],
                 bits = coding == CODING_BITS ? numbers[used++] : 0;
        if (chunk > part->end - part->offset || plain_bytes > r->commons.source.chunk_bytes ||
            values > ORC_LONGEST_RUN || bits > 8)
            return false;
        part->position.last_chunk = is_start ? UINT64_MAX : chunk;
        if (!is_start) continue;
        part->position.chunk = chunk, part->position.plain_bytes = plain_bytes;
        part->position.values = coding == CODING_BITS ? 8 * values + bits : values;
    }
    return !p.failed && used == count;
}

/* Starts each part that is wanted at its position, and gives it a window. */
static FALLIBLE start_parts(orc_reader *r, bool indexes, size_t most_bytes, calve_error *err) {
    size_t slack = HEADER_AND_RUN_BYTES + (r->commons.source.codec == CODEC_NONE ? 0 : r->commons.source.chunk_bytes);
    for (orc_column *c = r->columns; c < r->columns + r->footer->schema.count; c++) {
        for (int k = 0; c->chosen && k < STREAM_COUNT; k++) {
            orc_part *part = &c->parts[k];
            bool entries = c->coded && (k == STREAM_SECOND || k == STREAM_DICTIONARY);
            bool wanted = indexes ? k == STREAM_INDEX : entries ? !c->dictionary.id : is_positioned(c, k);
            part->runs.stream.window_bytes = 0;
            if (!wanted) continue;
            uint64_t chunk = part->position.chunk, last = MIN(part->position.last_chunk, part->end - part->offset);
            orc_stream_start(&part->runs.stream, &r->commons, part->offset + chunk, part->end,
                             MAX(last, chunk) - chunk + slack);
            orc_runs_clear(&part->runs);
        }
    }
    buffer_clear(&r->fetched);
    for (size_t i = 0; i < r->listed.size / sizeof(orc_part *); i++) {
        orc_stream *stream = &((orc_part **)r->listed.data)[i]->runs.stream;
        if (stream->window_bytes) buffer_append(&r->fetched, &stream, sizeof(orc_stream *));
    }
    TRY_ALLOC(!r->fetched.failed);
    return orc_streams_fetch(&r->commons, (orc_stream **)r->fetched.data, r->fetched.size / sizeof(orc_stream *),
                             most_bytes, err);
}

static void clear_positions(orc_reader *r) {
    for (orc_column *c = r->columns; c < r->columns + r->footer->schema.count; c++)
        for (orc_part *part = c->parts; part < c->parts + STREAM_COUNT; part++)
            part->position = (__typeof__(part->position)){.last_chunk = UINT64_MAX};
}

static FALLIBLE read_indexes(orc_reader *r, uint64_t row, uint64_t end_row, size_t most_bytes, bool *usable,
                             calve_error *err) {
    uint64_t stride = r->footer->stride, first = row / stride, after = (end_row + stride - 1) / stride;
    TRY(start_parts(r, true, most_bytes, err));
    for (orc_column *c = r->columns; *usable && c < r->columns + r->footer->schema.count; c++) {
        if (!c->chosen || !(is_positioned(c, STREAM_PRESENT) || c->type->kind != ORC_STRUCT)) continue;
        span index;
        TRY(orc_stream_take_all(&orc_column_runs(c, STREAM_INDEX)->stream, &index, err));
        uint64_t entries = 0;
        proto p = proto_of(index);
        while (proto_next(&p)) {
            if (p.id != INDEX_ENTRY) continue;
            if (entries && (entries == first || entries == after))
                *usable &= read_positions(r, c, p.bytes, entries == first);
            entries++;
        }
        *usable &= !p.failed && entries == (r->stripe->rows + stride - 1) / stride;
    }
    return CALVE_OK;
}

calve_status orc_reader_seek(orc_reader *r, uint64_t *row, uint64_t end_row, size_t most_bytes, calve_error *err) {
    bool usable = true;
    r->commons.held_bytes = 0;
    clear_positions(r);
    if (*row || end_row < r->stripe->rows) TRY(read_indexes(r, *row, end_row, most_bytes, &usable, err));
    if (!usable) clear_positions(r), *row = 0;
    TRY(start_parts(r, false, most_bytes, err));
    for (orc_column *c = r->columns; c < r->columns + r->footer->schema.count; c++) {
        if (c->chosen && c->coded && !c->dictionary.id) TRY(orc_column_load_dictionary(r, c, err));
        for (orc_part *part = c->parts; part <= c->parts + STREAM_SECOND; part++) {
            void *passed;
            if (part->position.plain_bytes)
                TRY(orc_stream_take(&part->runs.stream, part->position.plain_bytes, &passed, err));
            if (part->position.values) TRY(orc_runs_take(&part->runs, part->position.values, &passed, err));
        }
    }
    return CALVE_OK;
}
