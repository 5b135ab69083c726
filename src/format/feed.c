#include "format/feed.h"

#include "base/threads.h"
#include "column/print.h"
#include "format/arrow/source.h"
#include "format/registry.h"

#include <stdlib.h>

/* A batch's order is its file, its piece and its number, from the top bits down. */
enum { BATCH_BITS = 16, PIECE_BITS = 24, MOST_FILES = 1 << 24 };
enum { MOST_FILES_AHEAD = 32, TINY_FILE_BYTES = 128 * KIB, STRETCH_BYTES = 2 * MIB };

typedef struct open_file open_file;
struct open_file {
    open_file *next;
    feed_file *file;
    opened_input opened;
    arena arena;
    feed_binding binding;
    unsigned users, claiming; /* under the feed's lock, as is `drained` */
    bool drained;             /* every piece has been claimed */
    bool reserved;            /* for the reader that opened it */
};

typedef struct {
    open_file *open; /* holds a piece of it */
    const input_format *format;
    cursor *cursor;
    uint64_t order;
    size_t stretch_start, stretch_next, stretch_end; /* the files that are reserved for it; the start is 0 for none */
    batch latest;
    arena *latest_arena;
} reader;

typedef struct {
    stream stream;
    feed_plan plan;
    pthread_mutex_t lock;
    pthread_cond_t opened;
    open_file *open; /* in the order of the list */
    size_t next_file, opening;
    file *ahead[MOST_FILES_AHEAD]; /* the objects from next_file on that are being fetched, by index; others are NULL */
    size_t ahead_end;
    reader readers[];
} feed;

/* An object whose every byte is needed for its digest is fetched whole. */
static calve_status open_bytes(const feed_plan *plan, const feed_file *f, file **out, calve_error *err) {
    TRY(file_open_listed(&f->source.info, out, err));
    if (plan->digests) TRY(file_digest_start(*out, err));
    if (plan->digests && f->share) file_digest_confine(*out, f->share->from, f->share->to);
    file_fetch_start(*out, plan->digests && !f->share);
    return CALVE_OK;
}

/* Takes `early`, the file if it is open already. */
static calve_status open_input(const feed_plan *plan, const feed_file *f, file *early, opened_input *out,
                               calve_error *err) {
    *out = (opened_input){.owned = early};
    if (f->arrow) return arrow_source_open(f->arrow, &out->input, err);
    if (!f->spool && !early) TRY(open_bytes(plan, f, &out->owned, err));
    file *bytes = f->spool ? f->spool : out->owned;
    const input_format *format = plan->format;
    if (!format) TRY(format_detect(bytes, f->source.name, &format, err));
    return format->open(bytes, f->source.name, &plan->options, &out->input, err);
}

calve_status input_open(const feed_plan *plan, const feed_file *f, opened_input *out, calve_error *err) {
    return open_input(plan, f, NULL, out, err);
}

void input_close(opened_input *opened) {
    if (opened->input) opened->input->format->close(opened->input);
    file_close(opened->owned);
    *opened = (opened_input){0};
}

static void discard(open_file *o) {
    input_close(&o->opened);
    arena_free(&o->arena);
    free(o);
}

calve_status feed_file_changed(const feed_file *f, calve_error *err) {
    return error_set(err, CALVE_ECHANGED, "%s changed while it was being read; load it once it is complete",
                     f->source.name);
}

/* Each share opens the file anew, and so might meet another of the same size and time that has taken its place. */
static calve_status check_unchanged(const feed_file *f, calve_error *err) {
    const source_file *source = &f->source;
    file_info now;
    if (!storage_path(source->info.location)) return CALVE_OK; /* each answer about an object is checked as it comes */
    TRY(storage_stat(source->info.location, &now, err));
    bool is_other = f->share && now.changed_ns != source->info.changed_ns;
    if (now.size == source->info.size && now.modified_ns == source->info.modified_ns && !is_other) return CALVE_OK;
    return feed_file_changed(f, err);
}

/* After the last piece has been read. */
static calve_status conclude(const feed *f, open_file *o, calve_error *err) {
    if (!o->opened.owned || o->binding.skip || f->plan.immutable) return CALVE_OK;
    if (f->plan.digests) TRY(file_digest_finish(o->opened.owned, f->plan.progress, &o->file->digest, err));
    return check_unchanged(o->file, err);
}

static bool drop_user(feed *f, open_file *o) {
    LOCKED(&f->lock);
    if (--o->users || !o->drained) return false;
    open_file **link = &f->open;
    while (*link != o) link = &(*link)->next;
    *link = o->next;
    return true;
}

static calve_status release(feed *f, open_file *o, calve_error *err) {
    if (!drop_user(f, o)) return CALVE_OK;
    calve_status status = conclude(f, o, err);
    discard(o);
    return status;
}

static calve_status confine(input *in, const input_share *share, calve_error *err) {
    if (!in->divisible) return error_set(err, CALVE_ECHANGED, "%s has changed since the load was planned", in->name);
    in->format->confine(in, share);
    return CALVE_OK;
}

static calve_status open_listed(feed *f, feed_file *listed, file *early, bool reserved, open_file **out,
                                calve_error *err) {
    open_file *o = calloc(1, sizeof *o);
    if (!o) file_close(early);
    calve_status status = o ? open_input(&f->plan, listed, early, &o->opened, err) : error_no_memory(err);
    if (status == CALVE_OK)
        status = f->plan.bind(f->plan.context, (size_t)(listed - f->plan.files), o->opened.input, &o->arena,
                              &o->binding, err);
    if (status == CALVE_OK && listed->share) status = confine(o->opened.input, listed->share, err);
    if (status != CALVE_OK && o) discard(o);

    LOCKED(&f->lock);
    if (!reserved) f->opening--, pthread_cond_broadcast(&f->opened);
    TRY(status);
    open_file **link = &f->open;
    while (*link && (*link)->file < listed) link = &(*link)->next;
    o->next = *link, o->file = listed, o->reserved = reserved, o->users = o->claiming = 1;
    *out = *link = o;
    return CALVE_OK;
}

/* Starts to fetch the objects that come next, and gives the first. One that fails here fails again in its turn. */
static file *open_ahead(feed *f) {
    size_t most = CLAMP(budget_transfer_bytes(&f->plan.budget) / (4 * MIB), 1, MOST_FILES_AHEAD);
    for (; f->ahead_end < MIN(f->plan.count, f->next_file + most); f->ahead_end++) {
        const feed_file *listed = &f->plan.files[f->ahead_end];
        file **slot = &f->ahead[f->ahead_end % MOST_FILES_AHEAD];
        calve_error ignored;
        if (listed->source.piped || !file_opens_ahead(&listed->source.info)) continue;
        if (open_bytes(&f->plan, listed, slot, &ignored) != CALVE_OK) file_close(*slot), *slot = NULL;
    }
    file *first = f->ahead[f->next_file % MOST_FILES_AHEAD];
    f->ahead[f->next_file % MOST_FILES_AHEAD] = NULL;
    return first;
}

static bool is_tiny(const feed_file *f) {
    return !f->source.piped && f->source.info.size <= TINY_FILE_BYTES && storage_path(f->source.info.location);
}

/* Gives the reader the tiny files that come next, if there are several. Stretches are short near the start of the list,
 * so that its first files still come first, and near the end, so that the readers finish together. */
static bool reserve_stretch(feed *f, reader *r) {
    size_t start = f->next_file, end = start, bytes = 0;
    size_t most = MIN(start, f->plan.count - start) / (2 * f->plan.budget.threads);
    while (end - start < most && bytes < STRETCH_BYTES && is_tiny(&f->plan.files[end]))
        bytes += f->plan.files[end++].source.info.size;
    if (end - start < 2) return false;
    r->stretch_start = r->stretch_next = start, r->stretch_end = f->next_file = end;
    f->ahead_end = MAX(f->ahead_end, end);
    return true;
}

/* Joins an open file, or else gives the next one to open; neither when nothing is left. A claim on compressed text is
 * serial work, so a file with a queue is passed over while there are others. */
static open_file *choose(feed *f, reader *r, bool bundles, feed_file **to_open, file **early) {
    if (r->stretch_next < r->stretch_end) return *to_open = &f->plan.files[r->stretch_next++], NULL;
    r->stretch_start = 0;
    LOCKED(&f->lock);
    for (;;) {
        open_file *best = NULL;
        size_t count = f->opening;
        for (open_file *o = f->open; o; o = o->next, count++)
            if (!o->drained && !o->reserved && (!best || (best->claiming > 1 && o->claiming < best->claiming)))
                best = o;
        bool crowded = best && best->claiming > 1 && count < f->plan.budget.threads;
        if ((!best || crowded) && f->next_file < f->plan.count) {
            if (bundles && reserve_stretch(f, r)) return *to_open = &f->plan.files[r->stretch_next++], NULL;
            f->opening++;
            *early = open_ahead(f);
            return *to_open = &f->plan.files[f->next_file++], NULL;
        }
        if (best) return best->users++, best->claiming++, best;
        if (!f->opening) return NULL;
        pthread_cond_wait(&f->opened, &f->lock);
    }
}

static calve_status claim_in(feed *f, reader *r, open_file *o, piece_info *piece, calve_error *err) {
    const input_format *format = o->opened.input->format;
    if (r->format != format) {
        if (r->cursor) r->format->cursor_free(r->cursor);
        r->format = format;
        r->cursor = format->cursor_new();
    }
    *piece = (piece_info){0};
    calve_status status = !r->cursor ? error_no_memory(err)
                          : o->binding.skip
                              ? CALVE_OK
                              : format->claim(r->cursor, o->opened.input, &o->binding.request, piece, err);
    LOCKED(&f->lock);
    o->claiming--;
    o->drained |= status == CALVE_OK && !piece->claimed;
    return status;
}

/* Nobody else reads a reserved file, so its reader stays with it to the end. */
static open_file *rejoin_reserved(feed *f, open_file *o) {
    LOCKED(&f->lock);
    return o->claiming++, o;
}

/* Gives up the reader's piece for the next. Leaves r->open NULL when no piece is left anywhere. */
static calve_status claim(feed *f, reader *r, bool bundles, calve_error *err) {
    open_file *o = r->open;
    r->open = NULL;
    if (o && !o->reserved) {
        TRY(release(f, o, err));
        o = NULL;
    }
    for (;; o = NULL) {
        TRY(progress_check(f->plan.progress, err));
        feed_file *to_open = NULL;
        file *early = NULL;
        o = o ? rejoin_reserved(f, o) : choose(f, r, bundles, &to_open, &early);
        if (to_open) TRY(open_listed(f, to_open, early, r->stretch_start != 0, &o, err));
        if (!o) return CALVE_OK;
        piece_info piece;
        TRY(claim_in(f, r, o, &piece, err));
        if (!piece.claimed) {
            TRY(release(f, o, err));
            continue;
        }
        if (f->plan.progress) f->plan.progress->bytes_read += piece.stored_bytes;
        r->open = o;
        r->order = ((uint64_t)(o->file - f->plan.files) << PIECE_BITS | MIN(piece.number, (1U << PIECE_BITS) - 1))
                   << BATCH_BITS;
        return CALVE_OK;
    }
}

static calve_status fill_absent(const feed *f, const feed_file *from, size_t index, stream_batch *b, calve_error *err) {
    const field *absent = &f->plan.columns->fields[index];
    column *out = &b->rows.columns[index];
    if (!folder_gives(from->folder, absent->name))
        return defaults_fill_absent(f->plan.defaults, index, &absent->type, b->rows.rows, b->faults.arena, out, err);
    value v;
    TRY(folder_value(from->folder, absent, b->faults.arena, &v, err));
    TRY_ALLOC(v.null ? column_nulls(&absent->type, b->rows.rows, b->faults.arena, out)
                     : column_repeat(&absent->type, &v, b->rows.rows, b->faults.arena, out));
    return CALVE_OK;
}

/* Where rows lack a column one by one, each gets what a file without it would. */
static calve_status fill_absent_rows(const feed *f, const reader *r, size_t wanted, stream_batch *b, calve_error *err) {
    size_t index = r->open->binding.places[wanted];
    const field *own = &f->plan.columns->fields[index];
    bool has_default = f->plan.defaults && f->plan.defaults->uses[index] != DEFAULT_NONE;
    if (type_is_nested(&own->type) || !(has_default || folder_gives(r->open->file->folder, own->name))) return CALVE_OK;
    const uint8_t *present = r->format->presence(r->cursor, wanted);
    if (!memchr(present, 0, b->rows.rows)) return CALVE_OK;
    column found = b->rows.columns[index];
    TRY(fill_absent(f, r->open->file, index, b, err));
    TRY_ALLOC(defaults_fill_where(present, b->rows.columns[index], b->faults.arena, &found));
    b->rows.columns[index] = found;
    return CALVE_OK;
}

static calve_status arrange(const feed *f, const reader *r, stream_batch *b, calve_error *err) {
    const schema *columns = f->plan.columns;
    const size_t *places = r->open->binding.places;
    b->rows = (batch){r->latest.rows, columns->count, ARENA_NEW(b->faults.arena, column, columns->count)};
    TRY_ALLOC(b->rows.columns);
    for (size_t i = 0; i < r->latest.count; i++) b->rows.columns[places[i]] = r->latest.columns[i];
    for (size_t i = 0; i < columns->count; i++)
        if (!b->rows.columns[i].type) TRY(fill_absent(f, r->open->file, i, b, err));
    for (size_t i = 0; r->format->presence && i < r->latest.count; i++) TRY(fill_absent_rows(f, r, i, b, err));
    for (size_t i = 0; i < b->faults.count; i++) {
        fault *bad = &b->faults.items[i];
        if (bad->column != FAULT_WHOLE_ROW) bad->column = (int32_t)places[bad->column];
    }
    return CALVE_OK;
}

static calve_status feed_next(stream *s, unsigned worker, stream_batch *b, calve_error *err) {
    feed *f = (feed *)s;
    reader *r = &f->readers[worker];
    if (!r->open) TRY(claim(f, r, b->bundles, err));
    for (;;) {
        if (!r->open) return b->rows = (batch){0}, CALVE_OK;
        b->order = r->order, b->stretch = r->stretch_start;
        TRY(r->format->next(r->cursor, b->max_rows, b->max_bytes, &r->latest, &b->faults, err));
        if (r->latest.rows) break;
        TRY(claim(f, r, b->bundles, err));
    }
    r->order += (~r->order & ((1U << BATCH_BITS) - 1)) != 0;
    r->latest_arena = b->faults.arena;
    r->open->file->rows += r->latest.rows;
    if (f->plan.columns) return arrange(f, r, b, err);
    b->rows = r->latest;
    return CALVE_OK;
}

const feed_binding *feed_latest_binding(const stream *s, unsigned worker) {
    return &((const feed *)s)->readers[worker].open->binding;
}

calve_status feed_latest(stream *s, unsigned worker, const feed_binding **binding, row_origin *first,
                         calve_error *err) {
    const reader *r = &((feed *)s)->readers[worker];
    *binding = &r->open->binding;
    return r->format->locate(r->cursor, 0, first, err);
}

static calve_status feed_locate(stream *s, unsigned worker, size_t row, stream_origin *out, calve_error *err) {
    const reader *r = &((feed *)s)->readers[worker];
    const input *in = r->open->opened.input;
    row_origin origin = {0};
    TRY(r->format->locate(r->cursor, row, &origin, err));
    bool columnar = r->format->typed && !r->format->textual;
    *out = (stream_origin){r->open->file->source.name, origin.line, columnar, origin.raw};
    if (!columnar) return CALVE_OK;
    SCOPED(buffer_free) buffer json = {0};
    for (size_t i = 0; i < r->latest.count; i++)
        stream_print_member(in->columns.fields[r->open->binding.request.columns[i].source].name, &r->latest, i, row,
                            &json);
    out->raw = (span){arena_copy(r->latest_arena, buffer_span(&json)), json.size};
    TRY_ALLOC(out->raw.data && !json.failed);
    return CALVE_OK;
}

calve_status feed_new(const feed_plan *plan, stream **out, calve_error *err) {
    if (plan->count > MOST_FILES)
        return error_set(err, CALVE_EUSAGE, "one statement can read at most %d files", MOST_FILES);
    feed *f = calloc(1, sizeof *f + plan->budget.threads * sizeof *f->readers);
    TRY_ALLOC(f);
    *f = (feed){.stream = {feed_next, feed_locate},
                .plan = *plan,
                .lock = PTHREAD_MUTEX_INITIALIZER,
                .opened = PTHREAD_COND_INITIALIZER};
    for (size_t i = 0; i < plan->count; i++) plan->files[i].rows = 0;
    *out = &f->stream;
    return CALVE_OK;
}

void feed_free(stream *s) {
    feed *f = (feed *)s;
    if (!f) return;
    for (const reader *r = f->readers; r < f->readers + f->plan.budget.threads; r++)
        if (r->cursor) r->format->cursor_free(r->cursor);
    for (open_file *o = f->open, *next; o; o = next) {
        next = o->next;
        discard(o);
    }
    for (size_t i = 0; i < MOST_FILES_AHEAD; i++) file_close(f->ahead[i]);
    free(f);
}

size_t feed_file_of_order(uint64_t order) { return order >> (PIECE_BITS + BATCH_BITS); }
uint64_t feed_piece_of_order(uint64_t order) { return order >> BATCH_BITS; }
