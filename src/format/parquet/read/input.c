#include "format/parquet/read/input.h"

#include <stdlib.h>

/* Work is measured in bytes decoded. A piece that starts inside a row group decodes some pages a second time, so
 * pieces are only made small near the end of a file, where cores would otherwise idle. */
#define MIN_PIECE_WORK ((double)(4 * MIB))
#define MAX_PIECE_WORK ((double)(256 * MIB))
enum { WORK_PER_VALUE = 4 };

static double row_work(const footer *f, const group_info *g) {
    return (double)g->plain_bytes / (double)MAX(g->rows, 1) + WORK_PER_VALUE * (double)f->schema.leaf_count;
}

static void find_calendars(const input *in) {
    const file_schema *s = &parquet_input_of(in)->footer.schema;
    span version = parquet_metadata(in, SPARK_VERSION_KEY), zone = parquet_metadata(in, SPARK_ZONE_KEY);
    spark_calendar usual = spark_calendar_of(version, "3.0", parquet_metadata(in, SPARK_LEGACY_KEY), zone);
    spark_calendar int96 = spark_calendar_of(version, "3.1", parquet_metadata(in, SPARK_LEGACY_INT96_KEY), zone);
    for (size_t i = 0; i < s->leaf_count; i++) {
        schema_leaf *leaf = &s->leaves[i];
        type_kind kind = leaf->node ? leaf->node->field->type.kind : TYPE_BINARY;
        if (kind == TYPE_DATE || kind == TYPE_TIMESTAMPTZ) leaf->calendar = usual;
        if (leaf->form == FORM_INT96) leaf->calendar = int96;
    }
}

void parquet_keep_days(const input *in) {
    const file_schema *s = &parquet_input_of(in)->footer.schema;
    for (size_t i = 0; i < s->leaf_count; i++) s->leaves[i].calendar = SPARK_GREGORIAN;
}

static FALLIBLE read_input(parquet_input *in, file *f, const char *name, calve_error *err) {
    TRY_ALLOC(in->base.name = arena_strdup(&in->arena, name));
    TRY(footer_read(f, &in->arena, &in->footer, err));
    TRY_ALLOC(in->chosen = ARENA_NEW(&in->arena, group_choice, in->footer.group_count));
    in->base.columns = in->footer.schema.columns;
    find_calendars(&in->base);
    for (size_t i = 0; i < in->footer.group_count; i++) {
        group_choice *choice = &in->chosen[i];
        choice->all.end = in->footer.groups[i].rows;
        parquet_choose_rows(&in->base, i, &choice->all, choice->all.end > 0);
    }
    return CALVE_OK;
}

calve_status parquet_input_open(file *f, const char *name, const read_options *options, input **out, calve_error *err) {
    parquet_input *in = malloc(sizeof *in);
    TRY_ALLOC(in);
    *in = (parquet_input){.base = {.format = &parquet_format, .named = true, .divisible = true},
                          .id = dictionary_next_id(),
                          .options = options,
                          .lock = PTHREAD_MUTEX_INITIALIZER};
    if (read_input(in, f, name, err) != CALVE_OK) {
        parquet_input_close(&in->base);
        return error_wrap(err, "%s", name);
    }
    *out = &in->base;
    return CALVE_OK;
}

void parquet_input_close(input *in) {
    if (!in) return;
    pthread_mutex_destroy(&parquet_input_of(in)->lock);
    arena_free(&parquet_input_of(in)->arena);
    free(in);
}

static uint64_t piece_rows(const parquet_input *in, const group_info *g, uint64_t left) {
    double share = CLAMP(in->work_left / MAX(in->options->threads, 1), MIN_PIECE_WORK, MAX_PIECE_WORK);
    double per_row = row_work(&in->footer, g);
    return (double)left * per_row < share + MIN_PIECE_WORK ? left : (uint64_t)(share / per_row) + 1;
}

static uint64_t bytes_before(const group_info *g, uint64_t row) {
    return (uint64_t)((uint128)g->stored_bytes * row / g->rows);
}

/* Whole chunks, even of a row group that is read in part: reaching a page means reading the headers before it. */
static void announce_chunks(const parquet_input *in, const read_request *request) {
    const footer *f = &in->footer;
    for (size_t group = 0; group < f->group_count; group++) {
        for (size_t i = 0; in->chosen[group].count && i < request->count; i++) {
            const schema_node *node = &f->schema.nodes[request->columns[i].source];
            for (size_t leaf = node->first_leaf; leaf < node->first_leaf + node->leaves; leaf++) {
                const chunk_info *chunk = &f->groups[group].chunks[leaf];
                file_expect(f->file, (uint64_t)chunk->start, (uint64_t)chunk->stored_bytes);
            }
        }
    }
}

piece_info parquet_input_claim(parquet_input *in, const read_request *request, row_range *out) {
    LOCKED(&in->lock);
    if (!in->announced && file_is_remote(in->footer.file)) announce_chunks(in, request);
    in->announced = true;
    for (; in->next_group < in->footer.group_count; in->next_group++, in->next_row = in->next_range = 0) {
        const group_info *g = &in->footer.groups[in->next_group];
        if (in->next_range == in->chosen[in->next_group].count) continue;
        parquet_rows range = in->chosen[in->next_group].ranges[in->next_range];
        uint64_t first = MAX(in->next_row, range.first), rows = piece_rows(in, g, range.end - first);
        *out = (row_range){in->next_group, first, in->next_row = first + rows};
        in->next_range += in->next_row == range.end;
        in->work_left -= row_work(&in->footer, g) * (double)rows;
        return (piece_info){true, in->next_number++, bytes_before(g, out->end_row) - bytes_before(g, out->first_row)};
    }
    return (piece_info){.claimed = false};
}

size_t parquet_row_group_count(const input *in) { return parquet_input_of(in)->footer.group_count; }

parquet_row_group parquet_row_group_at(const input *in, size_t group) {
    const group_info *g = &parquet_input_of(in)->footer.groups[group];
    return (parquet_row_group){g->first_row, g->rows, g->stored_bytes};
}

span parquet_metadata(const input *in, const char *key) {
    const footer *f = &parquet_input_of(in)->footer;
    for (size_t i = 0; i < f->metadata_count; i++)
        if (span_equal(f->metadata[i].key, span_of(key))) return f->metadata[i].value;
    return (span){0};
}

static double rows_chosen(const group_choice *choice) {
    uint64_t rows = 0;
    for (size_t i = 0; i < choice->count; i++) rows += choice->ranges[i].end - choice->ranges[i].first;
    return (double)rows;
}

void parquet_choose_rows(input *base, size_t group, const parquet_rows *ranges, size_t count) {
    parquet_input *in = parquet_input_of(base);
    group_choice *choice = &in->chosen[group];
    double before = rows_chosen(choice);
    choice->ranges = ranges, choice->count = count;
    in->work_left += (rows_chosen(choice) - before) * row_work(&in->footer, &in->footer.groups[group]);
}

/* A row group belongs to the share in which its middle would lie if the file held nothing else. */
void parquet_input_confine(input *base, const input_share *share) {
    const footer *f = &parquet_input_of(base)->footer;
    uint64_t last = file_about(f->file)->size - 1, at = 0;
    for (size_t group = 0; group < f->group_count; group++) {
        uint64_t size = MIN(f->groups[group].stored_bytes, last - at), middle = at + size / 2;
        if (middle < share->from || middle >= share->to) parquet_choose_rows(base, group, NULL, 0);
        at += size;
    }
}
