/* The elements are a tree in depth-first order. Lists and maps follow the backward-compatibility rules of
 * LogicalTypes.md. */
#include "format/parquet/read/schema.h"

#include "format/parquet/read/element.h"
#include "format/typed.h"

typedef struct {
    const schema_element *next; /* the tree is known to be whole */
    file_schema *out;
    arena *arena;
    const char *refusal;
    calve_error *err;
} builder;

/* Where a field stands. */
typedef struct {
    uint8_t repetition, slot_level, definition, depth;
} position;

static FALLIBLE build_field(builder *b, position at, field *f, schema_node *node);

static bool is_leaf(const schema_element *e) { return !e->children && e->physical != ELEMENT_UNSET; }

static position inside_repeated(position at) {
    uint8_t level = at.definition + 1;
    return (position){at.repetition + 1, level, level, at.depth};
}

static void begin_node(builder *b, position at, field *f, schema_node *node) {
    *node = (schema_node){.field = f,
                          .repetition = at.repetition,
                          .slot_level = at.slot_level,
                          .valid_level = at.definition,
                          .first_leaf = b->out->leaf_count};
}

static FALLIBLE add_children(builder *b, type_kind kind, size_t count, field *f, schema_node *node) {
    calve_error *err = b->err;
    TRY(typed_nest(kind, count, b->arena, &f->type, err));
    TRY_ALLOC(node->children = ARENA_NEW(b->arena, schema_node, count));
    return CALVE_OK;
}

static FALLIBLE build_members(builder *b, type_kind kind, size_t count, position at, field *f, schema_node *node) {
    if (!count) b->refusal = REFUSE_EMPTY_STRUCT;
    TRY(add_children(b, kind, count, f, node));
    for (size_t i = 0; i < count; i++) TRY(build_field(b, at, &f->type.children.fields[i], &node->children[i]));
    return CALVE_OK;
}

static FALLIBLE build_type(builder *b, position at, field *f, schema_node *node);

/* A list whose element is the next schema element itself, a repeated one. */
static FALLIBLE build_bare_list(builder *b, position at, field *f, schema_node *node) {
    TRY(add_children(b, TYPE_LIST, 1, f, node));
    field *element = f->type.children.fields;
    *element = (field){.name = "element", .id = MAX(b->next->field_id, 0), .required = true};
    return build_type(b, inside_repeated(at), element, node->children);
}

/* A list or a map whose children are those of the next schema element, a repeated group. */
static FALLIBLE build_collection(builder *b, position at, field *f, schema_node *node) {
    size_t count = (size_t)b->next++->children;
    TRY(build_members(b, count == 1 ? TYPE_LIST : TYPE_MAP, count, inside_repeated(at), f, node));
    field *children = f->type.children.fields;
    children[0].name = count == 1 ? "element" : "key";
    if (count == 2) children[0].required = true, children[1].name = "value";
    return CALVE_OK;
}

static bool repeated_is_element(const schema_element *list, const schema_element *repeated) {
    if (repeated->children != 1 || repeated[1].repetition == PARQUET_REPEATED) return true;
    span name = repeated->name;
    size_t stem = list->name.size;
    return span_equal(name, span_of("array")) ||
           (name.size > stem && span_equal((span){name.data, stem}, list->name) &&
            span_equal((span){name.data + stem, name.size - stem}, span_of("_tuple")));
}

static FALLIBLE build_group(builder *b, const schema_element *e, position at, field *f, schema_node *node) {
    const schema_element *child = b->next;
    bool repeats = e->children == 1 && child->repetition == PARQUET_REPEATED;
    if (repeats && e->logical == LOGICAL_LIST)
        return repeated_is_element(e, child) ? build_bare_list(b, at, f, node) : build_collection(b, at, f, node);
    /* A map without values is a list of its keys. */
    if (repeats && e->logical == LOGICAL_MAP && (child->children == 1 || child->children == 2))
        return build_collection(b, at, f, node);
    return build_members(b, TYPE_STRUCT, (size_t)e->children, at, f, node);
}

/* The next element, whose own repetition `at` already counts. */
static calve_status build_type(builder *b, position at, field *f, schema_node *node) {
    TRY(typed_check_depth(++at.depth, b->err));
    const schema_element *e = b->next++;
    begin_node(b, at, f, node);
    if (is_leaf(e)) {
        schema_leaf *leaf = &b->out->leaves[b->out->leaf_count++];
        leaf->node = node;
        const char *refusal = element_type(e, &f->type, leaf);
        if (refusal) b->refusal = refusal;
    } else {
        TRY(build_group(b, e, at, f, node));
    }
    node->leaves = b->out->leaf_count - node->first_leaf;
    return CALVE_OK;
}

static calve_status build_field(builder *b, position at, field *f, schema_node *node) {
    calve_error *err = b->err;
    const schema_element *e = b->next;
    TRY(typed_name(e->name, b->arena, f, err));
    f->id = MAX(e->field_id, 0);
    f->required = e->repetition != PARQUET_OPTIONAL;
    at.definition += !f->required;
    if (e->repetition != PARQUET_REPEATED) return build_type(b, at, f, node);

    begin_node(b, at, f, node);
    at.depth++;
    TRY(build_bare_list(b, at, f, node));
    f->type.children.fields->id = 0;
    node->leaves = node->children->leaves;
    return CALVE_OK;
}

static bool is_whole_tree(const schema_element *elements, size_t count) {
    uint64_t expected = 1;
    for (size_t i = 0; i < count; i++) {
        if (!expected) return false;
        expected = expected - 1 + (uint64_t)elements[i].children;
    }
    return expected == 0;
}

static FALLIBLE build_column(builder *b, field *f, schema_node *node) {
    b->refusal = NULL;
    TRY(build_field(b, (position){0}, f, node));
    if (!b->refusal) return CALVE_OK;
    node->refusal = b->refusal;
    f->type = (datatype){.kind = TYPE_BINARY};
    for (size_t i = 0; i < node->leaves; i++) b->out->leaves[node->first_leaf + i].node = NULL;
    return CALVE_OK;
}

calve_status file_schema_read(thrift *t, thrift_field list, arena *a, file_schema *out, calve_error *err) {
    size_t count = thrift_struct_list(t, list);
    schema_element *elements = ARENA_NEW(a, schema_element, count);
    TRY_ALLOC(elements);
    for (size_t i = 0; i < count && !t->failed; i++) elements[i] = element_read(t);
    if (t->failed || !is_whole_tree(elements, count)) return error_set(err, CALVE_EDATA, "the schema is damaged");

    *out = (file_schema){.columns.count = (size_t)elements[0].children};
    TRY_ALLOC(out->columns.fields = ARENA_NEW(a, field, out->columns.count));
    TRY_ALLOC(out->nodes = ARENA_NEW(a, schema_node, out->columns.count));
    TRY_ALLOC(out->leaves = ARENA_NEW(a, schema_leaf, count));
    builder b = {.next = elements + 1, .out = out, .arena = a, .err = err};
    for (size_t i = 0; i < out->columns.count; i++) TRY(build_column(&b, &out->columns.fields[i], &out->nodes[i]));
    return CALVE_OK;
}
