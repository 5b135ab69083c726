/* The encoder: shreds each column, and decides for each chunk whether it gets a dictionary. */
#include "format/parquet/write/chunk.h"

#include <stdlib.h>

enum {
    DEFAULT_PAGE_ROWS = 16384,
    FEWEST_FOR_DICTIONARY = 16, /* values; fewer cannot repay the extra page */
    ALWAYS_WORTH_CODING = 256,  /* entries; with this few, a dictionary is not weighed against plain values */
    LONGEST_WAIT_IN_CHUNKS = 32,
};

/* What earlier groups taught about a leaf. */
typedef struct {
    chunk_efforts efforts;
    ranking ranking;
    bool plain;      /* the last trial went against a dictionary */
    schedule trials; /* counts values */
} leaf_memory;

struct parquet_encoder {
    const schema *schema;
    arena arena;
    file_layout layout;
    size_t *first_leaf; /* of each column */
    leaf_memory *memories;
    chunk_tools tools;
};

static size_t count_leaves(const datatype *t) {
    size_t leaves = !type_is_nested(t);
    for (size_t i = 0; i < t->children.count; i++) leaves += count_leaves(&t->children.fields[i].type);
    return leaves;
}

static calve_status encoder_prepare(parquet_encoder *e, calve_error *err) {
    TRY(layout_make(e->schema, &e->arena, &e->layout, err));
    TRY_ALLOC(e->first_leaf = ARENA_NEW(&e->arena, size_t, e->schema->count));
    TRY_ALLOC(e->memories = ARENA_NEW(&e->arena, leaf_memory, e->layout.nleaves));
    for (size_t i = 1; i < e->schema->count; i++)
        e->first_leaf[i] = e->first_leaf[i - 1] + count_leaves(&e->schema->fields[i - 1].type);
    return CALVE_OK;
}

calve_status parquet_encoder_new(const parquet_options *options, parquet_encoder **out, calve_error *err) {
    parquet_encoder *e = calloc(1, sizeof *e);
    TRY_ALLOC(e);
    e->schema = options->schema;
    e->tools.page_rows = options->page_rows ? options->page_rows : DEFAULT_PAGE_ROWS;
    calve_status status = encoder_prepare(e, err);
    if (status != CALVE_OK) parquet_encoder_free(e);
    *out = status == CALVE_OK ? e : NULL;
    return status;
}

void parquet_encoder_free(parquet_encoder *e) {
    if (!e) return;
    for (size_t i = 0; e->memories && i < e->layout.nleaves; i++) ranking_free(&e->memories[i].ranking);
    compressor_free(&e->tools.compressor);
    buffer_free(&e->tools.body);
    buffer_free(&e->tools.header);
    arena_free(&e->tools.scratch);
    arena_free(&e->arena);
    free(e);
}

parquet_group *parquet_group_new(void) { return calloc(1, sizeof(parquet_group)); }

void parquet_group_free(parquet_group *g) {
    if (!g) return;
    buffer_free(&g->bytes);
    buffer_free(&g->notes);
    free(g);
}

size_t parquet_group_bytes(const parquet_group *g) { return g->bytes.size - MIN(g->bytes.size, PARQUET_MAGIC_BYTES); }

/* Ranks serve later groups too, but a small group does not sort a large dictionary, or merge into one, for them. */
static bool worth_ranking(const column *c, const ranking *r) {
    return c->codes && c->dictionary->entries.rows / (ranking_backlog(r, c->dictionary) ? 16 : 256) <= c->rows;
}

/* Finds a dictionary in which the average entry is used at least one and a half times, if there is one. */
static bool find_coding(const column *c, leaf_memory *m, arena *a, coding *out) {
    ranking *r = &m->ranking;
    size_t limit = c->rows * 2 / 3;
    if (!(worth_ranking(c, r) ? coding_by_rank(c, r, a, out) : coding_by_grid(c, a, out))) return false;
    if (!out->codes) return coding_by_hash(c, limit, schedule_due(&m->trials), a, out);
    if (out->entries.rows > limit) *out = (coding){0};
    return true;
}

/* Between trials the last one's verdict stands. A trial measures, since no count tells how well values compress: sorted
 * timestamps repeat, yet take less room plain. */
static calve_status write_best_form(chunk_tools *tools, leaf_memory *m, chunk *c, buffer *out, calve_error *err) {
    const column *values = &c->data->values;
    if (values->rows < FEWEST_FOR_DICTIONARY || values->type->kind == TYPE_BOOL) return chunk_write(tools, c, out, err);
    size_t start = out->size;
    schedule_advance(&m->trials, values->rows);
    bool trial = schedule_due(&m->trials);
    if (trial || !m->plain) TRY_ALLOC(find_coding(values, m, &tools->scratch, &c->coding));
    TRY(chunk_write(tools, c, out, err));
    if (trial && c->coding.entries.rows > ALWAYS_WORTH_CODING) {
        size_t plain_bytes, coded_bytes = out->size - start;
        TRY(chunk_estimate_plain(tools, c, &plain_bytes, err));
        if (plain_bytes < coded_bytes - coded_bytes / 16) {
            out->size = start;
            c->coding = (coding){0};
            TRY(chunk_write(tools, c, out, err));
        }
    }
    bool plain = !c->coding.codes;
    if (trial || plain != m->plain) schedule_next(&m->trials, plain == m->plain, values->rows, LONGEST_WAIT_IN_CHUNKS);
    m->plain = plain;
    return CALVE_OK;
}

typedef struct {
    parquet_encoder *encoder;
    parquet_group *group;
    size_t next_leaf;
} column_job;

static calve_status encode_leaf(void *context, const shredded *data, calve_error *err) {
    column_job *job = context;
    parquet_encoder *e = job->encoder;
    leaf_memory *m = &e->memories[job->next_leaf];
    chunk c = {.leaf = &e->layout.leaves[job->next_leaf++], .data = data, .efforts = &m->efforts};
    TRY(write_best_form(&e->tools, m, &c, &job->group->bytes, err));
    chunk_append_note(&c, &job->group->notes);
    TRY_ALLOC(!job->group->notes.failed);
    return CALVE_OK;
}

calve_status parquet_encode(parquet_encoder *e, size_t index, const sparse_column *c, parquet_group *g,
                            calve_error *err) {
    if (index == 0) {
        buffer_clear(&g->notes);
        buffer_clear(&g->bytes);
        buffer_text(&g->bytes, PARQUET_MAGIC);
    }
    arena_reset(&e->tools.scratch);
    column_job job = {e, g, e->first_leaf[index]};
    return shred_column(&e->schema->fields[index], c, &e->tools.scratch, encode_leaf, &job, err);
}
