#include "format/json/plan.h"

#include "column/alike.h"
#include "column/moment.h"

#include <xxhash.h>

/* Keys that lead nowhere are remembered too, for speed, up to this much. */
enum { MOST_REMEMBERED_BYTES = 2 * MIB };

static json_member **bucket_of(const json_node *object, span key) {
    return &object->buckets[XXH3_64bits(key.data, key.size) & (object->nbuckets - 1)];
}

static json_member *find(const json_node *object, span key) {
    json_member *m = object->nbuckets ? *bucket_of(object, key) : NULL;
    while (m && !span_equal(m->key, key)) m = m->same_hash;
    return m;
}

static void link_member(json_node *object, json_member *m) {
    json_member **bucket = bucket_of(object, m->key);
    m->same_hash = *bucket;
    *bucket = m;
}

static bool grow_buckets(json_plan *p, json_node *object) {
    size_t count = object->nbuckets;
    json_member **old = object->buckets, **wider = ARENA_NEW(&p->arena, json_member *, MAX(4 * count, 16));
    if (!wider) return false;
    object->buckets = wider, object->nbuckets = MAX(4 * count, 16);
    for (size_t i = 0; i < count; i++)
        for (json_member *m = old[i], *next; m; m = next) next = m->same_hash, link_member(object, m);
    return true;
}

static json_member *remember(json_plan *p, json_node *object, span key, json_node *node) {
    if (2 * ++object->nmembers > object->nbuckets && !grow_buckets(p, object)) return NULL;
    json_member *m = ARENA_NEW(&p->arena, json_member, 1);
    if (!m || !(key.data = arena_copy(&p->arena, key))) return NULL;
    *m = (json_member){.node = node, .key = key, .name = portrait_name(key)};
    link_member(object, m);
    return m;
}

static json_node *add_node(json_plan *p, json_node *parent, node_role role, const char *name) {
    json_node *n = ARENA_NEW(&p->arena, json_node, 1);
    json_node **child = n && parent ? ARENA_PUSH(&p->arena, parent->children, parent->count) : &n;
    if (!n || !child) return NULL;
    *n = (json_node){.role = role, .name = name, .parent = parent};
    return *child = n;
}

/* What the input has found in the place of a child, or NULL. */
static const datatype *found_child(const datatype *found, const datatype *t, size_t index) {
    if (!found || found->kind != t->kind) return NULL;
    int at = t->kind == TYPE_STRUCT ? schema_find(&found->children, t->children.fields[index].name) : (int)index;
    return at < 0 ? NULL : &found->children.fields[at].type;
}

static text_style style_of(const json_plan *p, const json_node *n, const read_column *wanted, const datatype *found) {
    text_style style = wanted->style;
    style.guessed = n->learning >= LEARN_ALL_BUT_TEXT && found && type_equal(found, n->type);
    if (!type_has_date(n->type)) return (text_style){.guessed = style.guessed, .spelling.numerals = true};
    if (n->type != wanted->type && p->layout->findings) style.spelling = *findings_dates(p->layout->findings);
    return style;
}

static bool give_type(json_plan *p, json_node *n, json_group *g, const read_column *wanted, const datatype *t,
                      const datatype *found) {
    static const node_role roles[] = {[TYPE_LIST] = NODE_LIST, [TYPE_MAP] = NODE_MAP, [TYPE_STRUCT] = NODE_STRUCT};
    n->role = roles[t->kind], n->type = t, n->learning = wanted->learning;
    n->blank = !found || found->untyped;
    n->style = style_of(p, n, wanted, found);
    n->next_in_group = g->nodes, g->nodes = n, g->width++;
    if (n->role == NODE_LIST || n->role == NODE_MAP) {
        if (!(g = n->elements = ARENA_NEW(&p->arena, json_group, 1))) return false;
        g->next = p->rows.next, p->rows.next = g;
    }
    for (size_t i = 0; i < t->children.count; i++) {
        const field *f = &t->children.fields[i];
        json_node *child = add_node(p, n, NODE_LEAF, f->name);
        if (!child || !give_type(p, child, g, wanted, &f->type, found_child(found, t, i))) return false;
        if (n->role == NODE_MAP && i == 0) child->learning = LEARN_NOTHING;
        if (n->role == NODE_STRUCT && !remember(p, n, span_of(f->name), child)) return false;
    }
    return true;
}

/* The first of the nodes that take the value at this step from a route. It is itself a route. */
static json_node *follow(json_plan *p, json_node *route, const json_path_step *step) {
    const json_member *known = step->key ? find(route, span_of(step->key)) : NULL;
    if (known) return known->node;
    for (size_t i = 0; !step->key && i < route->count; i++)
        if (!route->children[i]->name && route->children[i]->index == step->index) return route->children[i];
    json_node *next = add_node(p, route, NODE_ROUTE, step->key);
    if (next) next->index = step->index;
    return next && (!step->key || remember(p, route, span_of(step->key), next)) ? next : NULL;
}

static bool add_path(json_plan *p, const json_path *path, json_node *column_node) {
    json_node *end = p->root;
    for (size_t i = 0; end && i < path->count; i++) end = follow(p, end, &path->steps[i]);
    if (end) column_node->also = end->also, end->also = column_node;
    return end;
}

/* A route that leads no further need not read its value. */
static json_node *without_dead_ends(json_node *n) {
    for (size_t i = 0; i < n->nbuckets; i++)
        for (json_member *m = n->buckets[i]; m; m = m->same_hash) m->node = without_dead_ends(m->node);
    for (size_t i = 0; i < n->count; i++)
        if (!n->children[i]->name) without_dead_ends(n->children[i]);
    return n->count || !n->also ? n : n->also;
}

static json_node *column_named(const json_plan *p, span name, bool *unwanted);

/* A feature's own members. Any other is a column, like a property. */
static bool add_feature(json_plan *p) {
    const char *const own[][2] = {{"id", p->layout->id_column}, {"geometry", p->layout->geometry_column}};
    json_node *properties = add_node(p, NULL, NODE_RECORD, NULL);
    if (!properties || !remember(p, p->root, span_of("properties"), properties) ||
        !remember(p, p->root, span_of("type"), NULL) || !remember(p, p->root, span_of("bbox"), NULL))
        return false;
    for (size_t i = 0; i < COUNT_OF(own); i++) {
        bool unwanted;
        json_member *m = remember(p, p->root, span_of(own[i][0]), column_named(p, span_of(own[i][1]), &unwanted));
        if (!m) return false;
        m->name = span_of(own[i][1]), m->is_geometry = i == 1;
        m->is_new = !m->node && !unwanted && !p->layout->ignores_other_keys;
    }
    return true;
}

bool json_plan_build(json_plan *p, const json_layout *layout, const read_request *request) {
    arena_reset(&p->arena);
    *p = (json_plan){.layout = layout, .arena = p->arena, .count = request->count};
    p->root = add_node(p, NULL, layout->paths.count ? NODE_ROUTE : NODE_RECORD, NULL);
    p->columns = ARENA_NEW(&p->arena, json_node *, p->count);
    if (!p->root || !p->columns) return false;
    for (size_t i = 0; i < p->count; i++) {
        const read_column *wanted = &request->columns[i];
        const field *source = &layout->columns->fields[wanted->source];
        json_node *n = p->columns[i] = add_node(p, NULL, NODE_LEAF, source->name);
        if (!n || !give_type(p, n, &p->rows, wanted, wanted->type, &source->type)) return false;
        if (layout->paths.count ? !add_path(p, &layout->paths.items[wanted->source], n)
                                : !layout->features && !remember(p, p->root, span_of(n->name), n))
            return false;
    }
    if (layout->paths.count) p->root = without_dead_ends(p->root);
    return !layout->features || layout->paths.count || add_feature(p);
}

/* `unwanted` is set for a column of the input that the request leaves out. The name ends in a zero byte. */
static json_node *column_named(const json_plan *p, span name, bool *unwanted) {
    int found = schema_find_alike(p->layout->columns, name.data);
    *unwanted = found >= 0;
    for (size_t i = 0; found >= 0 && i < p->count; i++)
        if (p->columns[i]->name == p->layout->columns->fields[found].name) return p->columns[i];
    return NULL;
}

/* The name ends in a zero byte. */
static void resolve(const json_plan *p, const json_node *object, span name, json_member *m) {
    bool unwanted = object->role == NODE_ROUTE;
    if (name.data && object->role == NODE_RECORD) m->node = column_named(p, name, &unwanted);
    int found = name.data && object->role == NODE_STRUCT ? schema_find_alike(&object->type->children, name.data) : -1;
    if (found >= 0) m->node = object->children[found];
    m->is_new = !m->node && !unwanted && !p->layout->ignores_other_keys;
}

json_member *json_plan_member(json_plan *p, json_node *object, span key) {
    json_member *m = find(object, key);
    if (m) return m;
    if (p->remembered_bytes + key.size < MOST_REMEMBERED_BYTES) {
        p->remembered_bytes += key.size + sizeof *m;
        if ((m = remember(p, object, key, NULL))) resolve(p, object, m->name, m);
        return m;
    }
    arena_mark before = arena_here(&p->arena);
    span copy = {arena_copy(&p->arena, key), key.size};
    if (!copy.data) return NULL;
    p->stranger = (json_member){.key = key, .name = portrait_name(key)};
    resolve(p, object, portrait_name(copy), &p->stranger);
    arena_rewind(&p->arena, before);
    return &p->stranger;
}
