/* A chunk's statistics and its ColumnIndex (PageIndex.md), in the form that group.h describes. */
#include "format/parquet/write/chunk.h"

static parquet_boundary_order boundary_order(const chunk *c) {
    const datatype *t = &c->leaf->field->type;
    bool ascending = true, descending = true;
    const bounds *before = NULL;
    for (const chunk_page *p = c->pages; p < c->pages + c->npages; p++) {
        if (!p->values) continue;
        if (before) {
            int lower = value_compare(t, &before->lower, &p->bounds.lower);
            int upper = value_compare(t, &before->upper, &p->bounds.upper);
            ascending &= lower <= 0 && upper <= 0;
            descending &= lower >= 0 && upper >= 0;
        }
        before = &p->bounds;
    }
    return ascending ? PARQUET_ASCENDING : descending ? PARQUET_DESCENDING : PARQUET_UNORDERED;
}

static void emit_page_bounds(emitter *index, int id, const chunk *c, bool upper, buffer *stored) {
    emit_list(index, id, THRIFT_BINARY, c->npages);
    for (const chunk_page *p = c->pages; p < c->pages + c->npages; p++) {
        stored->size = 0;
        if (p->values) bounds_store(&c->leaf->field->type, upper ? &p->bounds.upper : &p->bounds.lower, upper, stored);
        emit_bare_bytes(index->out, buffer_span(stored));
    }
}

static void emit_column_index(const chunk *c, buffer *out) {
    SCOPED(buffer_free) buffer stored = {0};
    emitter index = {out, 0};
    emit_list(&index, 1, THRIFT_TRUE, c->npages); /* null_pages */
    for (size_t i = 0; i < c->npages; i++) emit_bare_bool(out, !c->pages[i].values);
    emit_page_bounds(&index, 2, c, false, &stored);
    emit_page_bounds(&index, 3, c, true, &stored);
    emit_i32(&index, 4, boundary_order(c));
    emit_list(&index, 5, THRIFT_I64, c->npages); /* null_counts */
    for (size_t i = 0; i < c->npages; i++) emit_bare_int(out, (int64_t)(c->pages[i].slots - c->pages[i].values));
    emit_end(&index);
    out->failed |= stored.failed;
}

/* The bytes appended since the last call. */
static uint32_t grown(const buffer *b, size_t *mark) {
    size_t bytes = b->size - *mark;
    *mark = b->size;
    return (uint32_t)bytes;
}

void chunk_append_note(const chunk *c, buffer *notes) {
    const datatype *t = &c->leaf->field->type;
    chunk_note note = c->note;
    size_t start = notes->size;
    buffer_append(notes, &note, sizeof note);
    bounds all = NO_BOUNDS;
    for (size_t i = 0; i < c->npages; i++) {
        bounds_merge(t, &all, &c->pages[i].bounds);
        buffer_append(notes, &c->pages[i].note, sizeof(page_note));
    }
    note.slots = (int64_t)c->data->slots;
    note.nulls = note.slots - (int64_t)c->data->values.rows;
    note.nans = all.nans;
    note.npages = (uint32_t)c->npages;
    note.bounded = !all.lower.null;

    size_t mark = notes->size;
    if (note.bounded) {
        note.lower_exact = bounds_store(t, &all.lower, false, notes);
        note.lower_bytes = grown(notes, &mark);
        note.upper_exact = bounds_store(t, &all.upper, true, notes);
        note.upper_bytes = grown(notes, &mark);
    }
    /* Readers disagree on where NaN sorts, and an index that left it out would let some skip its page. */
    if (bounds_are_kept(t) && !note.nans) emit_column_index(c, notes);
    note.index_bytes = grown(notes, &mark);
    if (!notes->failed) memcpy(notes->data + start, &note, sizeof note);
}
