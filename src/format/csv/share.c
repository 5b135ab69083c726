#include "format/csv/share.h"

#include "format/csv/scan.h"

enum { BLOCK_BYTES = 256 * KIB };

/* A head that is all of the text has gained a line end. */
static uint64_t first_row_offset(const csv_splitter *s) {
    return text_stream_offset(s->stream) + s->head_is_all - s->carry.size;
}

/* The byte after `at` is there, or is a zero at the file's end. */
static bool ends_line(const csv_dialect *d, const char *at) {
    return *at == '\n' || (*at == '\r' && !d->feeds_only && at[1] != '\n');
}

static calve_status read_block(file *f, uint64_t offset, size_t size, buffer *to, calve_error *err) {
    buffer_clear(to);
    char *room = buffer_room(to, size + 1);
    TRY_ALLOC(room);
    room[size] = '\0';
    return file_read(f, offset, room, MIN(size + 1, file_about(f)->size - offset), err);
}

static calve_status refuse_long_line(const csv_splitter *s, uint64_t offset, calve_error *err) {
    return error_set(err, CALVE_EDATA, "%s has a line of more than %zu MiB near byte %llu", s->name,
                     CSV_MAX_RECORD_BYTES / MIB, (unsigned long long)offset);
}

/* Moves *offset on to the start of a line, or to the file's end. */
static calve_status find_line_start(const csv_splitter *s, buffer *block, uint64_t *offset, calve_error *err) {
    file *f = text_stream_plain_file(s->stream);
    uint64_t first = first_row_offset(s), end = file_about(f)->size;
    if (*offset <= first || *offset >= end) return *offset = CLAMP(*offset, first, end), CALVE_OK;
    for (uint64_t at = *offset - 1; at < end; at += SHARE_ALIGNMENT) {
        if (at > *offset + CSV_MAX_RECORD_BYTES) return refuse_long_line(s, *offset, err);
        size_t size = MIN(SHARE_ALIGNMENT, end - at);
        TRY(read_block(f, at, size, block, err));
        for (size_t i = 0; i < size; i++)
            if (ends_line(&s->dialect, block->data + i)) return *offset = at + i + 1, CALVE_OK;
    }
    return *offset = end, CALVE_OK;
}

static void skim_lines(const csv_splitter *s, span text, uint64_t offset, share_skim *out) {
    const csv_dialect *d = &s->dialect;
    csv_survey all = csv_scan_survey(d, text);
    bool has_quotes = all.quotes_end && !s->framing.ignores_quotes;
    bool agree = out->from[0].ends_inside == out->from[1].ends_inside;
    size_t cut = 0;
    for (int state = 0; state < 2; state++) {
        bool inside = out->from[state].ends_inside;
        if (!state || !agree) cut = has_quotes ? csv_scan_last_record_end(d, text, inside) : inside ? 0 : text.size;
        out->from[state].ends_inside = cut < text.size;
        if (!cut) continue;
        out->from[state].cut = offset + cut;
        out->from[state].lines =
            out->lines + all.lines - csv_scan_survey(d, (span){text.data + cut, text.size - cut}).lines;
    }
    out->lines += all.lines;
}

calve_status csv_share_skim(const csv_splitter *s, const input_share *share, share_skim *out, calve_error *err) {
    file *f = text_stream_plain_file(s->stream);
    SCOPED(buffer_free) buffer block = {0};
    uint64_t at = share->from, end = share->to;
    *out = (share_skim){.lines = share->from ? 0 : s->line, .from[1].ends_inside = true};
    TRY(find_line_start(s, &block, &at, err));
    TRY(find_line_start(s, &block, &end, err));
    file_expect(f, at, end - at);
    for (size_t most = BLOCK_BYTES; at < end;) {
        size_t size = MIN(most, end - at), whole = size;
        TRY(read_block(f, at, size, &block, err));
        while (whole && !ends_line(&s->dialect, block.data + whole - 1)) whole--;
        if (!whole && size == end - at) break; /* the file's last line has no end */
        if (!whole && most > CSV_MAX_RECORD_BYTES) return refuse_long_line(s, at, err);
        if (whole) skim_lines(s, (span){block.data, whole}, at, out);
        at += whole, most = whole ? BLOCK_BYTES : 2 * most;
    }
    return CALVE_OK;
}

void csv_share_confine(csv_splitter *s, const input_share *share) {
    uint64_t size = file_about(text_stream_plain_file(s->stream))->size;
    uint64_t start = CLAMP(share->start, first_row_offset(s), size), end = CLAMP(share->end, start, size);
    if (start > first_row_offset(s)) s->line = share->line, s->first_part--; /* piece 0 is in an earlier share */
    text_stream_confine(s->stream, start, end);
    buffer_clear(&s->carry);
    s->stored_bytes = 0;
    s->head_is_all = false, s->ends_early = end < size;
}
