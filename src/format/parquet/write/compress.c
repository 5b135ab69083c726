#include "format/parquet/write/compress.h"

#include <zstd_errors.h>

#define SAMPLE_BYTES (64 * KIB)

/* A dearer effort must save one byte in this many. Less will do against storing plain values as they are, since a
 * table of measurements has little else to save. */
enum { WORTHWHILE = 16, WORTHWHILE_OVER_STORE = 32 };

/* Uneven matches cost ten times as much for each value, however small the column has become. */
enum { VALUES_PER_BYTE_OVER_EVEN = 6 };

/* A page whose ratio has moved by this factor holds other data than the one that was tried. */
#define DRIFT 1.3

enum { LONGEST_WAIT_IN_SAMPLES = 512 };

static calve_status check(size_t result, calve_error *err) {
    if (!ZSTD_isError(result)) return CALVE_OK;
    if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation) return error_no_memory(err);
    return error_set(err, CALVE_EIO, "zstd %s could not compress a page: %s", ZSTD_versionString(),
                     ZSTD_getErrorName(result));
}

static calve_status prepare(compressor *z, calve_error *err) {
    static const struct {
        ZSTD_cParameter name;
        int setting;
    } guided[] = {
        {ZSTD_c_compressionLevel, 1},
        {ZSTD_c_hashLog, ZSTD_HASHLOG_MIN}, /* the table goes unused */
        {ZSTD_c_minMatch, 3},
        {ZSTD_c_blockDelimiters, ZSTD_sf_explicitBlockDelimiters},
        {ZSTD_c_searchForExternalRepcodes, ZSTD_ps_enable},
    };
    if (z->searching) return CALVE_OK;
    TRY_ALLOC(z->guided || (z->guided = ZSTD_createCCtx()));
    for (size_t i = 0; i < COUNT_OF(guided); i++)
        TRY(check(ZSTD_CCtx_setParameter(z->guided, guided[i].name, guided[i].setting), err));
    TRY_ALLOC(z->searching = ZSTD_createCCtx());
    return CALVE_OK;
}

static calve_status compress_with(compressor *z, effort e, page_body page, buffer *out, calve_error *err);

static calve_status code_literals(void *context, span literals, span *frame, calve_error *err) {
    compressor *z = context;
    buffer_clear(&z->coded_literals);
    TRY(compress_with(z, EFFORT_HUFFMAN, (page_body){.bytes = literals}, &z->coded_literals, err));
    *frame = buffer_span(&z->coded_literals);
    return CALVE_OK;
}

static bool is_even(effort e) { return e == EFFORT_EVEN || e == EFFORT_EVEN_HUFFMAN; }
static bool uses_borders(effort e) { return e == EFFORT_BORDERS || e == EFFORT_BORDERS_HUFFMAN; }
static bool uses_huffman(effort e) {
    return e == EFFORT_HUFFMAN || e == EFFORT_EVEN_HUFFMAN || e == EFFORT_BORDERS_HUFFMAN;
}

/* A page that has no even matches gets those of any length instead. */
static calve_status compress_with(compressor *z, effort e, page_body page, buffer *out, calve_error *err) {
    even_window window;
    if (is_even(e) && even_find_window(&page, &window))
        return even_compress(&page, window, uses_huffman(e) ? &(literal_coder){code_literals, z} : NULL, &z->literals,
                             out, err);
    size_t room = ZSTD_compressBound(page.bytes.size), size;
    char *to = buffer_room(out, room);
    TRY_ALLOC(to);
    if (e == EFFORT_SEARCH) {
        size = ZSTD_compressCCtx(z->searching, to, room, page.bytes.data, page.bytes.size, 1);
    } else {
        if (e == EFFORT_STORE || e == EFFORT_HUFFMAN) page.values_at = page.bytes.size;
        TRY_ALLOC(matches_find(&page, &z->sequences));
        ZSTD_CCtx_reset(z->guided, ZSTD_reset_session_only);
        int huffman = uses_huffman(e) ? ZSTD_ps_enable : ZSTD_ps_disable;
        TRY(check(ZSTD_CCtx_setParameter(z->guided, ZSTD_c_literalCompressionMode, huffman), err));
        size = ZSTD_compressSequences(z->guided, to, room, (const ZSTD_Sequence *)z->sequences.data,
                                      z->sequences.size / sizeof(ZSTD_Sequence), page.bytes.data, page.bytes.size);
    }
    TRY(check(size, err));
    out->size += size;
    return CALVE_OK;
}

/* Tries every effort that can apply on the start of the page. */
static calve_status choose(compressor *z, effort_choice *choice, page_body sample, size_t beside_bytes,
                           calve_error *err) {
    bool is_text = sample.values_at < sample.bytes.size && !sample.stride;
    size_t whole = sample.bytes.size, size = sample.bytes.size = MIN(whole, is_text ? SAMPLE_BYTES : SAMPLE_BYTES / 2);
    size_t beside = beside_bytes * size / whole, best_size = size;
    sample.values_at = MIN(sample.values_at, size);
    bool has_values = sample.values_at < size, has_window = even_find_window(&sample, &(even_window){0});
    effort best = EFFORT_STORE;
    for (effort e = EFFORT_STORE + 1; e <= EFFORT_SEARCH; e++) {
        if ((is_even(e) && !has_window) || (uses_borders(e) && !has_values)) continue;
        size_t share = best == EFFORT_STORE && has_values ? WORTHWHILE_OVER_STORE : WORTHWHILE;
        size_t least_saving = (best_size + beside) / share;
        if (is_even(best) && !is_even(e))
            least_saving = MAX(least_saving, size / sample.stride / VALUES_PER_BYTE_OVER_EVEN);
        if (least_saving >= best_size) continue;
        buffer_clear(&z->trial);
        TRY(compress_with(z, e, sample, &z->trial, err));
        if (z->trial.size + least_saving < best_size) best = e, best_size = z->trial.size;
    }
    schedule_next(&choice->trials, best == choice->effort, sample.bytes.size, LONGEST_WAIT_IN_SAMPLES);
    choice->effort = best;
    choice->sample_bytes = sample.bytes.size;
    return CALVE_OK;
}

calve_status compress_page(compressor *z, effort_choice *choice, const page_body *page, size_t beside_bytes,
                           buffer *out, calve_error *err) {
    TRY(prepare(z, err));
    size_t size = page->bytes.size, start = out->size;
    bool trial = schedule_due(&choice->trials) || MIN(size, SAMPLE_BYTES) > 4 * choice->sample_bytes;
    if (trial) TRY(choose(z, choice, *page, beside_bytes, err));
    TRY(compress_with(z, choice->effort, *page, out, err));
    double ratio = (double)(out->size - start) / (double)size;
    if (trial) choice->ratio = ratio;
    /* Drift brings the next trial nearer rather than forcing it, or data that keeps changing would be all trials. */
    bool drifted = ratio > choice->ratio * DRIFT || ratio * DRIFT < choice->ratio;
    schedule_advance(&choice->trials, drifted ? 8 * size : size);
    return CALVE_OK;
}

void compressor_free(compressor *z) {
    ZSTD_freeCCtx(z->guided);
    ZSTD_freeCCtx(z->searching);
    buffer_free(&z->sequences);
    buffer_free(&z->literals);
    buffer_free(&z->coded_literals);
    buffer_free(&z->trial);
}
