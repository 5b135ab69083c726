#include "format/csv/split.h"

#include "format/csv/problem.h"
#include "format/csv/scan.h"
#include "format/text_sniff.h"

enum {
    HEADROOM = 68 * KIB, /* before a part, so that a carry of common size, or the head, joins it without moving it */
    SMALLEST_PIECE = 256 * KIB,
    FIRST_PIECE = 1 * MIB,
    LARGEST_PIECE = 8 * MIB,
    FIRST_WINDOW = 1 * KIB,
    KEPT_FRONT_BYTES = 2 * MIB, /* so that huge records do not leave every thread with a huge buffer */
};

/* What a thread knows of its part before its turn. Offsets count from the part's start. */
typedef struct {
    span text;
    size_t body_start, body_end; /* after its first and its last line end; both 0 when it has none */
    /* By the state at body_start (inside quotes or not): the offset after the last record end in the body, or 0, and
     * the line ends between the two. */
    size_t cut[2], lines[2];
} outline;

static span between(span text, size_t start, size_t end) { return (span){text.data + start, end - start}; }

/* A CR at the very end does not count, since its LF may follow in the next part. */
static bool ends_line(const csv_dialect *d, span text, size_t at) {
    return text.data[at] == '\n' ||
           (text.data[at] == '\r' && !d->feeds_only && at + 1 < text.size && text.data[at + 1] != '\n');
}

/* The start of the line that holds the offset, or `floor` if that is later. */
static size_t line_start(const csv_dialect *d, span text, size_t at, size_t floor) {
    while (at > floor && !ends_line(d, text, at - 1)) at--;
    return at;
}

/* Reading from a line start under both states commonly leads to the same last record end, since a quote that is read
 * the wrong way round soon falls in the middle of a field. That end then holds whatever came before, so the search
 * starts just before the last quote, and goes further back only while the two answers differ. */
static void find_cuts(outline *o, const csv_dialect *d, size_t quotes_end) {
    for (size_t window = FIRST_WINDOW;; window *= 16) {
        size_t from = line_start(d, o->text, quotes_end - MIN(window, quotes_end - o->body_start), o->body_start);
        for (int inside = 0; inside < 2; inside++) {
            size_t end = csv_scan_last_record_end(d, between(o->text, from, o->body_end), inside);
            o->cut[inside] = end ? from + end : 0;
        }
        if (from == o->body_start || (o->cut[0] && o->cut[0] == o->cut[1])) return;
    }
}

static outline outline_part(span text, const csv_dialect *d, bool ignores_quotes) {
    outline o = {.text = text, .body_end = line_start(d, text, text.size, 0)};
    if (!o.body_end) return o;
    while (!ends_line(d, text, o.body_start++)) continue;
    csv_survey body = csv_scan_survey(d, between(text, o.body_start, o.body_end));
    if (body.quotes_end && !ignores_quotes)
        find_cuts(&o, d, o.body_start + body.quotes_end);
    else
        o.cut[0] = o.body_end;
    for (int inside = 0; inside < 2; inside++)
        if (o.cut[inside])
            o.lines[inside] = body.lines - csv_scan_survey(d, between(text, o.cut[inside], o.body_end)).lines;
    return o;
}

static void append(buffer *b, span text) { buffer_append(b, text.data, text.size); }

/* Moves the carry to the piece's front, and starts a new one. */
static void hand_over(csv_splitter *s, csv_piece *piece) {
    buffer spare = piece->front;
    piece->front = s->carry;
    s->carry = spare;
}

/* The piece is then its front, followed by `*rest`, which lies in the part. */
static calve_status take_turn(csv_splitter *s, const outline *o, bool last, csv_piece *piece, span *rest,
                              calve_error *err) {
    append(&s->carry, between(o->text, 0, o->body_start));
    TRY_ALLOC(!s->carry.failed);
    span front = buffer_span(&s->carry);
    size_t front_cut = 0, unfinished_line = o->text.size - o->body_end;
    if (o->body_start && s->framing.ignores_quotes) {
        front_cut = front.size;
    } else if (o->body_start) {
        front_cut = csv_scan_last_record_end(&s->dialect, between(front, s->carry_quoted, front.size), s->carry_quoted);
        if (front_cut) front_cut += s->carry_quoted;
    }
    bool inside = front_cut < front.size;
    size_t cut = last ? o->text.size : o->cut[inside];
    if (cut) {
        hand_over(s, piece);
        *rest = between(o->text, o->body_start, cut);
        piece->lines = o->lines[inside];
    } else if (front_cut) {
        hand_over(s, piece);
        piece->front.size = front_cut;
        append(&s->carry, between(front, front_cut, front.size));
    }
    piece->lines += csv_scan_survey(&s->dialect, buffer_span(&piece->front)).lines;
    s->line += piece->lines;
    append(&s->carry, between(o->text, cut ? cut : o->body_start, o->text.size));
    TRY_ALLOC(!s->carry.failed);
    if (o->body_start) s->carry_quoted = s->carry.size - unfinished_line;
    return s->carry.size > CSV_MAX_RECORD_BYTES + 1 ? csv_long_record(s->name, s->line, err) : CALVE_OK;
}

static calve_status take_framed_turn(csv_splitter *s, span part, bool last, csv_piece *piece, calve_error *err) {
    append(&s->carry, part);
    TRY_ALLOC(!s->carry.failed);
    span text = buffer_span(&s->carry);
    size_t cut = 0;
    for (csv_frame f; csv_next_frame(&s->dialect, &s->framing, between(text, cut, text.size), last, &f); cut += f.size)
        piece->lines++;
    if (cut) {
        hand_over(s, piece);
        piece->front.size = cut;
        append(&s->carry, between(text, cut, text.size));
    }
    s->line += piece->lines;
    TRY_ALLOC(!s->carry.failed);
    return s->carry.size > CSV_MAX_RECORD_BYTES ? csv_long_record(s->name, s->line, err) : CALVE_OK;
}

static calve_status take_cut_turn(csv_splitter *s, csv_cutter *cutter, const outline *o, bool last, csv_piece *piece,
                                  span *rest, calve_error *err) {
    size_t cut = cutter->cut(cutter, buffer_span(&s->carry), o->text, last);
    span tail = between(o->text, cut, o->text.size);
    if (cut) {
        hand_over(s, piece);
        *rest = between(o->text, 0, cut);
        piece->lines = csv_scan_survey(&s->dialect, buffer_span(&piece->front)).lines + o->lines[0] -
                       csv_scan_survey(&s->dialect, tail).lines;
        s->line += piece->lines;
    }
    append(&s->carry, tail);
    TRY_ALLOC(!s->carry.failed);
    return s->carry.size > CSV_MAX_RECORD_BYTES ? csv_long_record(s->name, s->line, err) : CALVE_OK;
}

static calve_status join(csv_piece *piece, span rest, calve_error *err) {
    buffer *front = &piece->front;
    if (rest.size && front->size <= HEADROOM) {
        char *start = piece->part.data + (rest.data - piece->part.data) - front->size;
        memcpy(start, buffer_span(front).data, front->size);
        piece->text = (span){start, front->size + rest.size};
        return CALVE_OK;
    }
    append(front, rest);
    TRY_ALLOC(!front->failed);
    piece->text = buffer_span(front);
    return CALVE_OK;
}

/* The stream's last part gains a line end, which at worst makes a blank line. */
static calve_status take_part(csv_splitter *s, size_t size, buffer *to, text_part *part, calve_error *err) {
    if (text_stream_take(s->stream, size, to, part, err) != CALVE_OK) return error_wrap(err, "%s", s->name);
    if (part->last && csv_frames_lines(&s->framing)) buffer_byte(to, '\n');
    TRY_ALLOC(!to->failed);
    return CALVE_OK;
}

static void start_piece(csv_splitter *s, csv_piece *piece, uint64_t number, uint64_t stored_bytes) {
    piece->claimed = true;
    piece->number = number;
    piece->line = s->line;
    piece->stored_bytes = s->stored_bytes + stored_bytes;
    s->stored_bytes = 0;
}

static void claim_head(csv_splitter *s, csv_piece *piece) {
    LOCKED(&s->lock);
    if (!s->head_is_all) return;
    s->head_is_all = false;
    start_piece(s, piece, 0, 0);
    piece->last = true;
    hand_over(s, piece);
    piece->text = buffer_span(&piece->front);
    piece->lines = csv_count_lines(&s->dialect, &s->framing, piece->text);
}

/* A piece is one batch with a little to spare, so that its text is still in the cache when it is converted. Pieces
 * shrink towards the end of a file, so that the threads finish together. */
size_t csv_piece_size(const csv_splitter *s, size_t batch_bytes, const read_options *options) {
    size_t size = batch_bytes && !options->steady_pieces ? batch_bytes / 16 * 15 : FIRST_PIECE;
    uint64_t left = text_stream_bytes_left(s->stream);
    if (options->threads > 1 && !options->steady_pieces) size = MIN(size, left / options->threads);
    size = CLAMP(size, SMALLEST_PIECE, LARGEST_PIECE);
    return MAX(MIN(size, options->cursor_bytes / 2), 1);
}

calve_status csv_piece_claim(csv_splitter *s, size_t size, csv_cutter *cutter, csv_piece *piece, calve_error *err) {
    piece->claimed = false;
    piece->text = span_of("");
    piece->lines = 0;
    if (piece->front.capacity > KEPT_FRONT_BYTES) buffer_free(&piece->front);
    buffer_clear(&piece->front);
    buffer_clear(&piece->part);
    TRY_ALLOC(buffer_room(&piece->part, HEADROOM));
    piece->part.size = HEADROOM;

    text_part part;
    calve_status status = take_part(s, size, &piece->part, &part, err);
    if (!part.taken) {
        claim_head(s, piece);
        return CALVE_OK;
    }
    bool lines = csv_frames_lines(&s->framing);
    outline o = {.text = between(buffer_span(&piece->part), HEADROOM, piece->part.size)};
    if (status == CALVE_OK && cutter) {
        cutter->outline(cutter, o.text);
        o.lines[0] = csv_scan_survey(&s->dialect, o.text).lines;
    } else if (status == CALVE_OK && lines) {
        o = outline_part(o.text, &s->dialect, s->framing.ignores_quotes);
    }

    span rest = {0};
    {
        LOCKED(&s->lock);
        while (s->turn != part.number) pthread_cond_wait(&s->turn_passed, &s->lock);
        start_piece(s, piece, part.number - s->first_part, part.stored_bytes);
        piece->last = part.last && !s->ends_early;
        if (s->failure.code != CALVE_OK) *err = s->failure, status = err->code;
        if (status == CALVE_OK)
            status = cutter  ? take_cut_turn(s, cutter, &o, part.last, piece, &rest, err)
                     : lines ? take_turn(s, &o, part.last, piece, &rest, err)
                             : take_framed_turn(s, o.text, part.last, piece, err);
        if (status != CALVE_OK) s->failure = *err;
        s->turn++;
        pthread_cond_broadcast(&s->turn_passed);
    }
    return status == CALVE_OK ? join(piece, rest, err) : status;
}

void csv_piece_free(csv_piece *piece) {
    buffer_free(&piece->part);
    buffer_free(&piece->front);
}

span csv_head(const csv_splitter *s) {
    span head = buffer_span(&s->carry);
    head.size -= !s->head_is_all && head.size && head.data[head.size - 1] == '\r';
    return head;
}

calve_status csv_head_extend(csv_splitter *s, size_t size, calve_error *err) {
    text_part part;
    TRY(take_part(s, size, &s->carry, &part, err));
    s->head_is_all |= part.last;
    s->stored_bytes += part.stored_bytes;
    s->first_part = s->turn += part.taken;
    return CALVE_OK;
}

void csv_head_drop(csv_splitter *s, size_t size) {
    if (!size) return;
    s->line += csv_count_lines(&s->dialect, &s->framing, (span){s->carry.data, size});
    s->carry.size -= size;
    memmove(s->carry.data, s->carry.data + size, s->carry.size);
}

/* Reads up to the first byte that is not part of a blank line. */
static calve_status skip_blank_lines(csv_splitter *s, calve_error *err) {
    for (;;) {
        span head = csv_head(s);
        size_t blank = 0;
        while (blank < head.size && csv_is_line_end(head.data[blank])) blank++;
        csv_head_drop(s, blank);
        if (blank < head.size || s->head_is_all) return CALVE_OK;
        TRY(csv_head_extend(s, CSV_HEAD_BYTES, err));
    }
}

calve_status csv_head_skip_lines(csv_splitter *s, uint64_t count, calve_error *err) {
    for (;;) {
        span head = csv_head(s);
        size_t at = 0;
        for (; at < head.size && count; at++)
            count -= csv_is_line_end(head.data[at]) && (at + 1 == head.size || memcmp(head.data + at, "\r\n", 2));
        csv_head_drop(s, at);
        if (!count || s->head_is_all) return skip_blank_lines(s, err);
        TRY(csv_head_extend(s, CSV_HEAD_BYTES, err));
    }
}

calve_status csv_head_begin(csv_splitter *s, uint64_t skip_lines, calve_error *err) {
    TRY(csv_head_extend(s, CSV_HEAD_BYTES, err));
    if (text_refuse_binary(csv_head(s), err) != CALVE_OK) return error_wrap(err, "%s", s->name);
    csv_head_drop(s, text_mark_size(csv_head(s)));
    return csv_head_skip_lines(s, skip_lines, err);
}

void csv_splitter_init(csv_splitter *s, text_stream *stream, const char *name) {
    *s = (csv_splitter){.stream = stream, .name = name, .line = 1};
    pthread_mutex_init(&s->lock, NULL);
    pthread_cond_init(&s->turn_passed, NULL);
}

void csv_splitter_free(csv_splitter *s) {
    text_stream_close(s->stream);
    buffer_free(&s->carry);
    pthread_cond_destroy(&s->turn_passed);
    pthread_mutex_destroy(&s->lock);
}
