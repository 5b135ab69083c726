#include "format/orc/footer.h"

#include "format/orc/proto.h"

#include <inttypes.h>
#include <strings.h>

#define TAIL_BYTES (128 * KIB)
#define USUAL_CHUNK_BYTES (256 * KIB)
#define MOST_CHUNK_BYTES (64 * MIB)

enum { SCRIPT_FOOTER_BYTES = 1, SCRIPT_CODEC, SCRIPT_CHUNK_BYTES, SCRIPT_VERSION, SCRIPT_MAGIC = 8000 };
enum {
    FOOTER_STRIPE = 3,
    FOOTER_TYPE,
    FOOTER_ROWS = 6,
    FOOTER_STRIDE = 8,
    FOOTER_WRITER,
    FOOTER_ENCRYPTION,
    FOOTER_CALENDAR
};
enum { STRIPE_OFFSET = 1, STRIPE_INDEX_BYTES, STRIPE_DATA_BYTES, STRIPE_FOOTER_BYTES, STRIPE_ROWS, STRIPE_FIELDS };
enum { WRITER_JAVA = 0, CALENDAR_UNSAID = 0, CALENDAR_JULIAN, LAST_MINOR_VERSION = 12 };

static FALLIBLE not_orc(calve_error *err) {
    return error_set(err, CALVE_EDATA, "not an ORC file, or one that is cut short");
}

/* Hive 0.11 wrote the magic only at the start of the file. */
static FALLIBLE check_start(file *f, calve_error *err) {
    char start[3];
    if (file_about(f)->size < sizeof start) return not_orc(err);
    TRY(file_read(f, 0, start, sizeof start, err));
    return memcmp(start, "ORC", sizeof start) == 0 ? CALVE_OK : not_orc(err);
}

static FALLIBLE read_postscript(span message, orc_source *source, uint64_t *footer_bytes, calve_error *err) {
    static const codec codecs[] = {CODEC_NONE, CODEC_DEFLATE, CODEC_SNAPPY, CODEC_LZO,
                                   CODEC_LZ4,  CODEC_ZSTD,    CODEC_BROTLI};
    uint64_t kind = 0, version[2] = {0}, parts = 0;
    bool magic = false;
    proto p = proto_of(message);
    while (proto_next(&p)) {
        if (p.id == SCRIPT_FOOTER_BYTES) *footer_bytes = p.number;
        if (p.id == SCRIPT_CODEC) kind = p.number;
        if (p.id == SCRIPT_CHUNK_BYTES && p.number) source->chunk_bytes = p.number;
        if (p.id == SCRIPT_MAGIC) magic = span_equal(p.bytes, span_of("ORC"));
        for (proto list = proto_of(p.bytes); p.id == SCRIPT_VERSION && proto_next_number(&list, &p);)
            if (parts < COUNT_OF(version)) version[parts++] = list.number;
    }
    if (p.failed || !*footer_bytes) return not_orc(err);
    if (!magic) TRY(check_start(source->file, err));
    if (version[0] || version[1] > LAST_MINOR_VERSION)
        return error_set(err, CALVE_EDATA, "version %" PRIu64 ".%" PRIu64 " of ORC is not supported; write 0.12",
                         version[0], version[1]);
    if (kind >= COUNT_OF(codecs)) return error_set(err, CALVE_EDATA, "ORC's codec %" PRIu64 " is not supported", kind);
    source->codec = codecs[kind];
    if (source->chunk_bytes <= MOST_CHUNK_BYTES) return CALVE_OK;
    return error_set(err, CALVE_EDATA, "its compression blocks are larger than %zu MiB", MOST_CHUNK_BYTES / MIB);
}

/* Each stripe must lie after the last, so no byte is read twice. */
static FALLIBLE add_stripe(span message, uint64_t *free_from, uint64_t end, arena *a, orc_footer *out,
                           calve_error *err) {
    uint64_t n[STRIPE_FIELDS] = {0};
    proto p = proto_of(message);
    while (proto_next(&p))
        if (p.id < STRIPE_FIELDS) n[p.id] = p.number;
    uint128 stop = (uint128)n[STRIPE_OFFSET] + n[STRIPE_INDEX_BYTES] + n[STRIPE_DATA_BYTES] + n[STRIPE_FOOTER_BYTES];
    if (p.failed || n[STRIPE_OFFSET] < *free_from || stop > end || n[STRIPE_ROWS] > UINT32_MAX)
        return orc_damaged(err, "a stripe is out of place");
    if (!n[STRIPE_ROWS]) return CALVE_OK;
    if (!n[STRIPE_FOOTER_BYTES]) return orc_damaged(err, "a stripe has no footer");
    *free_from = (uint64_t)stop;
    orc_stripe *stripe = ARENA_PUSH(a, out->stripes, out->stripe_count);
    TRY_ALLOC(stripe);
    *stripe = (orc_stripe){n[STRIPE_OFFSET], n[STRIPE_INDEX_BYTES], n[STRIPE_DATA_BYTES], n[STRIPE_FOOTER_BYTES],
                           out->rows,        n[STRIPE_ROWS]};
    out->rows += stripe->rows;
    return CALVE_OK;
}

/* Hive wraps each row of such a table in an event, and the table is what all the events of its files leave. */
static bool is_transactional(const schema *columns) {
    static const char *const names[] = {"operation", "originalTransaction", "bucket",
                                        "rowId",     "currentTransaction",  "row"};
    if (columns->count != COUNT_OF(names)) return false;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcasecmp(columns->fields[i].name, names[i]) != 0) return false;
    return true;
}

static FALLIBLE read_footer(span message, uint64_t offset, arena *a, orc_footer *out, calve_error *err) {
    span *types = NULL;
    size_t type_count = 0;
    uint64_t free_from = 0, rows = UINT64_MAX, writer = WRITER_JAVA, calendar = CALENDAR_UNSAID;
    proto p = proto_of(message);
    while (proto_next(&p)) {
        switch (p.id) {
        case FOOTER_STRIPE: TRY(add_stripe(p.bytes, &free_from, offset, a, out, err)); break;
        case FOOTER_TYPE:
            if (type_count == ORC_MOST_TYPES)
                return error_set(err, CALVE_EDATA, "the schema has more than %d fields", ORC_MOST_TYPES);
            TRY_ALLOC(ARENA_PUSH(a, types, type_count));
            types[type_count - 1] = p.bytes;
            break;
        case FOOTER_ROWS: rows = p.number; break;
        case FOOTER_STRIDE: out->stride = MIN(p.number, UINT32_MAX); break;
        case FOOTER_WRITER: writer = p.number; break;
        case FOOTER_CALENDAR: calendar = p.number; break;
        case FOOTER_ENCRYPTION:
            /* Without the keys, a reader is given masked values in place of the true ones. */
            if (p.bytes.size) return error_set(err, CALVE_EDATA, "the file has encrypted columns; decrypt it first");
            break;
        default: break;
        }
    }
    if (p.failed) return orc_damaged(err, "its footer is malformed");
    if (rows != UINT64_MAX && rows != out->rows) return orc_damaged(err, "its stripes do not add up to its rows");
    TRY(orc_schema_read(types, type_count, a, &out->schema, err));
    if (is_transactional(&out->schema.columns))
        return error_set(err, CALVE_EDATA,
                         "the file belongs to a Hive transactional table, and may hold rows that were since changed or "
                         "deleted; in Hive, copy the table with CREATE EXTERNAL TABLE ... AS SELECT, and load that");
    /* Java's writer was Julian before it said so. Iceberg gives it Gregorian days, and leaves that label on them. */
    out->from_java = writer == WRITER_JAVA;
    out->julian =
        !out->schema.from_iceberg && (calendar == CALENDAR_UNSAID ? out->from_java : calendar == CALENDAR_JULIAN);
    return CALVE_OK;
}

calve_status orc_footer_read(file *f, arena *a, orc_footer *out, calve_error *err) {
    *out = (orc_footer){.source = {.file = f, .chunk_bytes = USUAL_CHUNK_BYTES}};
    uint64_t size = file_about(f)->size, footer_bytes = 0;
    if (!size) return CALVE_OK; /* how Hive writes a bucket without rows */
    SCOPED(orc_commons_free) orc_commons commons = {0};
    size_t tail_bytes = MIN(size, TAIL_BYTES);
    char *tail = buffer_room(&commons.windows, tail_bytes);
    TRY_ALLOC(tail);
    TRY(file_read(f, size - tail_bytes, tail, tail_bytes, err));
    size_t script_bytes = (uint8_t)tail[tail_bytes - 1];
    if (script_bytes >= tail_bytes) return not_orc(err);
    size_t before_script = tail_bytes - 1 - script_bytes;
    TRY(read_postscript((span){tail + before_script, script_bytes}, &out->source, &footer_bytes, err));
    uint64_t end = size - 1 - script_bytes;
    if (footer_bytes > end) return not_orc(err);

    commons.source = out->source;
    SCOPED(orc_stream_free) orc_stream stream = {0};
    orc_stream_start(&stream, &commons, end - footer_bytes, end, 16 * MIB);
    if (footer_bytes <= before_script)
        stream.stored = (span){tail + before_script - footer_bytes, footer_bytes}, stream.next = end;
    span message;
    TRY(orc_stream_take_all(&stream, &message, err));
    return read_footer(message, end - footer_bytes, a, out, err);
}
