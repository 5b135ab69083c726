#include "column/join.h"

/* A column's part of its values or children, from the first row's start to the last one's end. */
static size_t extent_start(const column *c) { return c->offsets ? c->offsets[0] : 0; }
static size_t extent(const column *c) { return c->offsets ? c->offsets[c->rows] - c->offsets[0] : c->rows; }

static bool join_validity(const column *parts, size_t count, arena *a, column *out) {
    uint8_t *to = out->valid = arena_padded(a, out->rows, 1);
    for (const column *c = parts; to && c < parts + count; to += c++->rows)
        c->valid ? memcpy(to, c->valid, c->rows) : memset(to, 1, c->rows);
    return to != NULL;
}

static bool join_offsets(const column *parts, size_t count, arena *a, column *out) {
    uint32_t *to = out->offsets = arena_padded(a, out->rows + 1, sizeof *out->offsets);
    if (!to) return false;
    *to = 0;
    for (const column *c = parts; c < parts + count; to += c++->rows) {
        uint32_t shift = *to - c->offsets[0];
        for (size_t i = 1; i <= c->rows; i++) to[i] = c->offsets[i] + shift;
    }
    return true;
}

static bool join_values(const column *parts, size_t count, size_t total, arena *a, column *out) {
    size_t width = parts->offsets ? 1 : out->width;
    char *to = out->values = arena_padded(a, total, width);
    for (const column *c = parts; to && c < parts + count; c++)
        if (extent(c)) to = mempcpy(to, (const char *)c->values + extent_start(c) * width, extent(c) * width);
    return to != NULL;
}

/* The parts are in the plain form. */
static bool join_plain(const column *parts, size_t count, const datatype *t, arena *scratch, arena *a, column *out) {
    *out = (column){.type = t, .width = parts->width};
    size_t total = 0;
    bool any_null = false;
    for (const column *c = parts; c < parts + count; c++)
        out->rows += c->rows, total += extent(c), any_null |= !!c->valid;
    if (any_null && !join_validity(parts, count, a, out)) return false;
    if (parts->offsets && (total > INT32_MAX || !join_offsets(parts, count, a, out))) return false;
    if (!type_is_nested(t)) return join_values(parts, count, total, a, out);

    column *members = ARENA_NEW(scratch, column, count);
    if (!members || !(out->children = ARENA_NEW(a, column, t->children.count))) return false;
    for (size_t child = 0; child < t->children.count; child++) {
        for (size_t i = 0; i < count; i++)
            if (!column_slice(&parts[i].children[child], extent_start(&parts[i]), extent(&parts[i]), scratch,
                              &members[i]))
                return false;
        if (!join_plain(members, count, &t->children.fields[child].type, scratch, a, &out->children[child]))
            return false;
    }
    return true;
}

bool column_join(const column *parts, size_t count, const datatype *t, arena *a, column *out) {
    SCOPED(arena_free) arena scratch = {0};
    column *plain = ARENA_NEW(&scratch, column, count);
    for (size_t i = 0; i < count; i++)
        if (!plain || !column_flatten(&parts[i], &scratch, &plain[i])) return false;
    return join_plain(plain, count, t, &scratch, a, out);
}

bool column_join_of(const batch *batches, size_t count, size_t index, const datatype *t, arena *a, column *out) {
    column *parts = ARENA_NEW(a, column, count);
    for (size_t i = 0; parts && i < count; i++) parts[i] = batches[i].columns[index];
    return parts && column_join(parts, count, t, a, out);
}

bool batch_join(const batch *batches, size_t count, const schema *columns, arena *a, batch *out) {
    batch joined = {0, columns->count, ARENA_NEW(a, column, columns->count)};
    if (!joined.columns) return false;
    for (size_t i = 0; i < count; i++) joined.rows += batches[i].rows;
    for (size_t i = 0; i < columns->count; i++)
        if (!column_join_of(batches, count, i, &columns->fields[i].type, a, &joined.columns[i])) return false;
    *out = joined;
    return true;
}

static size_t joined_bytes(const column *c) {
    size_t bytes = sizeof *c + PADDING + c->rows * (type_width(c->type) ?: sizeof *c->offsets);
    if (c->codes) {
        for (size_t i = 0; i < c->rows; i++) bytes += column_bytes(c, i).size;
    } else if (type_is_bytes(c->type)) {
        bytes += column_holds_points(c) ? c->rows * WKB_POINT_BYTES : extent(c);
    }
    for (size_t i = 0; i < c->type->children.count; i++) bytes += joined_bytes(&c->children[i]);
    return bytes;
}

size_t batch_joined_bytes(const batch *b) {
    size_t bytes = 0;
    for (size_t i = 0; i < b->count; i++) bytes += joined_bytes(&b->columns[i]);
    return bytes;
}
