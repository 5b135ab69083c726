#include "table/sequence.h"

#include "base/random.h"
#include "table/state.h"

#include "base/threads.h"
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>

enum { FIRST_BLOCK = 32, BLOCK_GROWTH = 4, LARGEST_BLOCK = 1 << 20 };

typedef struct {
    uuid_text version;
    sequence_state state;
} stored;

typedef struct {
    char text[160];
} stored_text;

struct sequence {
    sequence *next;
    qualified_name name;
    catalog *catalog; /* its own connection, since it is used from any thread and in the middle of other work */
    pthread_mutex_t lock;
    stored taken;  /* as the latest block left the dictionary */
    uint64_t left; /* the block's values end at taken.state.position */
    uint64_t block_size;
    int64_t latest;
    bool has_latest;
};

static stored_text print(const stored *s) {
    const sequence_state *v = &s->state;
    stored_text out;
    snprintf(out.text, sizeof out.text, "%s %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 " %d %d %d", s->version.text,
             v->increment, v->least, v->most, v->position, v->started, v->cycles, v->ordered);
    return out;
}

static calve_status parse(qualified_name name, const char *text, stored *out, calve_error *err) {
    int64_t n[7];
    size_t size = strcspn(text, " ");
    *out = (stored){0};
    memcpy(out->version.text, text, MIN(size, sizeof out->version.text - 1));
    char *rest = (char *)text + size;
    for (size_t i = 0; i < COUNT_OF(n); i++) n[i] = strtoll(rest, &rest, 10);
    out->state = (sequence_state){n[0], n[1], n[2], n[3], n[4], n[5], n[6]};
    if (n[0] && n[1] < n[2] && strcmp(print(out).text, text) == 0) return CALVE_OK;
    return error_set(err, CALVE_EIO, "the sequence %s.%s is damaged; drop it and create it again", NAME_ARGS(name));
}

static calve_status refuse(const sequence *q, int number, const char *why, calve_error *err) {
    return error_numbered(err, CALVE_ESQL, number, "the sequence %s.%s %s", NAME_ARGS(q->name), why);
}

static calve_status take_block(sequence *q, uint64_t needed, stored *s, uint64_t *count, calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    const char *text;
    TRY(catalog_get_object(q->catalog, SEQUENCE_KIND, q->name, &a, &text, err));
    if (!text) return refuse(q, 2289, "does not exist", err);
    TRY(parse(q->name, text, s, err));
    sequence_state *v = &s->state;
    int128 first = (int128)v->position + (v->started ? v->increment : 0);
    if (first < v->least || first > v->most) {
        if (!v->cycles) return refuse(q, 8004, first > v->most ? "is past its MAXVALUE" : "is past its MINVALUE", err);
        first = v->increment > 0 ? v->least : v->most;
    }
    int128 room = ((v->increment > 0 ? v->most : v->least) - first) / v->increment + 1;
    *count = (uint64_t)MIN(room, (int128)(v->ordered ? needed : MAX(needed, q->block_size)));
    v->position = (int64_t)(first + (int128)(*count - 1) * v->increment);
    v->started = true;
    return catalog_put_object(q->catalog, SEQUENCE_KIND, q->name, print(s).text, err);
}

static calve_status refill(sequence *q, uint64_t needed, calve_error *err) {
    stored now = {0};
    uint64_t count = 0;
    TRY(catalog_begin(q->catalog, COMMIT_DURABLE, err));
    TRY(catalog_finish(q->catalog, take_block(q, needed, &now, &count, err), err));
    q->taken = now, q->left = count;
    q->block_size = MIN(MAX(count, q->block_size) * BLOCK_GROWTH, LARGEST_BLOCK);
    return CALVE_OK;
}

/* The value that comes this many steps before the end of the block. */
static int64_t before_end(const sequence *q, uint64_t steps) {
    return (int64_t)((uint64_t)q->taken.state.position - steps * (uint64_t)q->taken.state.increment);
}

calve_status sequence_draw(sequence *q, size_t count, int64_t *out, calve_error *err) {
    LOCKED(&q->lock);
    for (size_t done = 0; done < count;) {
        if (!q->left) TRY(refill(q, count - done, err));
        size_t run = MIN(count - done, q->left);
        for (size_t i = 0; i < run; i++) out[done + i] = before_end(q, q->left - 1 - i);
        q->left -= run, done += run;
        q->latest = out[done - 1], q->has_latest = true;
    }
    return CALVE_OK;
}

calve_status sequence_latest(sequence *q, int64_t *out, calve_error *err) {
    LOCKED(&q->lock);
    *out = q->latest;
    return q->has_latest ? CALVE_OK : refuse(q, 8002, "has no CURRVAL until this session has used its NEXTVAL", err);
}

static calve_status step_back(sequence *q, uint64_t steps, calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    const char *text;
    TRY(catalog_get_object(q->catalog, SEQUENCE_KIND, q->name, &a, &text, err));
    if (!text_equal(text, print(&q->taken).text)) return CALVE_OK;
    stored back = q->taken;
    back.state.position = before_end(q, steps);
    return catalog_put_object(q->catalog, SEQUENCE_KIND, q->name, print(&back).text, err);
}

/* If a crash undoes this, there is only a gap. */
static calve_status give_back(sequence *q, calve_error *err) {
    uint64_t steps = q->left;
    q->left = 0;
    if (!steps) return CALVE_OK;
    TRY(catalog_begin(q->catalog, COMMIT_LAZY, err));
    return catalog_finish(q->catalog, step_back(q, steps, err), err);
}

static sequence *find_open(const warehouse *w, qualified_name name) {
    sequence *q = w->sequences;
    while (q && !name_equal(q->name, name)) q = q->next;
    return q;
}

static calve_status read_stored(transaction *tx, qualified_name name, stored *out, bool *found, calve_error *err) {
    const char *text;
    TRY(transaction_get_object(tx, SEQUENCE_KIND, name, &text, err));
    *found = text;
    return text ? parse(name, text, out, err) : CALVE_OK;
}

calve_status sequence_read(transaction *tx, qualified_name name, sequence_state *out, bool *found, calve_error *err) {
    stored s = {0};
    TRY(read_stored(tx, name, &s, found, err));
    *out = s.state;
    return CALVE_OK;
}

calve_status sequence_settle(transaction *tx, qualified_name name, calve_error *err) {
    sequence *q = find_open(tx->warehouse, name);
    return q ? give_back(q, err) : CALVE_OK;
}

calve_status sequence_write(transaction *tx, qualified_name name, const sequence_state *state, calve_error *err) {
    sequence *q = find_open(tx->warehouse, name);
    if (q && !state) q->left = 0, q->has_latest = false;
    if (!state) return transaction_put_object(tx, SEQUENCE_KIND, name, NULL, err);
    return transaction_put_object(tx, SEQUENCE_KIND, name, print(&(stored){random_uuid(), *state}).text, err);
}

static calve_status add_open(warehouse *w, qualified_name name, sequence **out, calve_error *err) {
    sequence *q = ARENA_NEW(&w->memory, sequence, 1);
    TRY_ALLOC(q);
    *q = (sequence){w->sequences,
                    {arena_strdup(&w->memory, name.schema), arena_strdup(&w->memory, name.name)},
                    .lock = PTHREAD_MUTEX_INITIALIZER,
                    .block_size = FIRST_BLOCK};
    TRY_ALLOC(q->name.schema && q->name.name);
    TRY(catalog_open(w->root, w->canceled, &q->catalog, err));
    *out = w->sequences = q;
    return CALVE_OK;
}

calve_status sequence_open(transaction *tx, qualified_name name, sequence **out, calve_error *err) {
    stored now = {0};
    bool found;
    *out = NULL;
    TRY(read_stored(tx, name, &now, &found, err));
    if (!found) return CALVE_OK;
    sequence *q = *out = find_open(tx->warehouse, name);
    if (!q) return add_open(tx->warehouse, name, out, err);
    LOCKED(&q->lock);
    if (strcmp(now.version.text, q->taken.version.text) != 0) q->left = 0;
    return CALVE_OK;
}

void sequences_close(warehouse *w) {
    for (sequence *q = w->sequences; q; q = q->next) {
        calve_error ignored;
        if (give_back(q, &ignored) != CALVE_OK) q->left = 0; /* a gap does no harm */
        catalog_close(q->catalog);
    }
}
