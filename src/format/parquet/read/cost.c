/* cost.c: what reading the chosen rows will take, found by walking page headers as a cursor does. */
#include "format/parquet/read/input.h"
#include "format/parquet/read/page.h"

static calve_status add_chunk(page_loader *loader, const footer *f, const chunk_info *chunk, bool repeats,
                              const group_choice *choice, parquet_cost *cost, calve_error *err) {
    const parquet_rows *range = choice->ranges, *end = range + choice->count;
    uint64_t row = 0;
    page_header h;
    for (uint64_t at = (uint64_t)chunk->start;
         at - (uint64_t)chunk->start < (uint64_t)chunk->stored_bytes && row < (uint64_t)chunk->entries;
         at = h.body_offset + h.stored_bytes) {
        TRY(page_read_header(loader, f, at, &h, err));
        bool data = h.type == PARQUET_DATA_PAGE || h.type == PARQUET_DATA_PAGE_V2;
        while (!repeats && range < end && range->end <= row) range++;
        row += data ? h.entries : 0;
        bool read = !data || repeats || (range < end && range->first < row);
        if (range < end) cost->bytes += loader->stored.size + (read ? h.stored_bytes : 0);
        cost->pages += data, cost->pages_read += data && read;
    }
    return CALVE_OK;
}

calve_status parquet_add_cost(const input *base, const read_request *request, parquet_cost *cost, calve_error *err) {
    const parquet_input *in = parquet_input_of(base);
    const footer *f = &in->footer;
    SCOPED(page_loader_free) page_loader loader = {0};
    cost->bytes += f->tail.size;
    for (size_t group = 0; group < f->group_count; group++) {
        for (size_t i = 0; in->chosen[group].count && i < request->count; i++) {
            const schema_node *node = &f->schema.nodes[request->columns[i].source];
            for (size_t leaf = node->first_leaf; !node->refusal && leaf < node->first_leaf + node->leaves; leaf++)
                TRY(add_chunk(&loader, f, &f->groups[group].chunks[leaf], f->schema.leaves[leaf].node->repetition,
                              &in->chosen[group], cost, err));
        }
    }
    return CALVE_OK;
}
