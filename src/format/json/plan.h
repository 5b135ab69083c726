/* plan.h: a request as a tree that mirrors the records. Each node gathers where its values lie in the text.
 * Nodes share slots with their parent: the members of row 7's struct are in slot 7. A list or a map starts a group,
 * with a slot for each element. A plan belongs to one cursor and serves one input. */
#pragma once

#include "format/json/layout.h"

typedef struct json_node json_node;
typedef struct json_member json_member;

/* What came next the last time: the text from the end of a value, or from a brace, up to the next member's value. */
enum { JSON_STEP_BYTES = 48 };
typedef struct {
    char bytes[JSON_STEP_BYTES];
    uint64_t mask; /* a bit for each of them; 0 before the first time */
    size_t size;
    json_member *to;
} json_step;

struct json_member {
    json_step next;
    json_node *node; /* NULL if the value goes nowhere */
    bool is_new;     /* and that is not by request */
    bool is_geometry;
    span key, name; /* as in the text, and as a column */
    json_member *same_hash;
};

typedef struct json_group json_group;
struct json_group {
    size_t count, capacity; /* of slots */
    size_t width;           /* its nodes */
    size_t row, row_start;  /* the latest row that took a slot, and its first one */
    json_node *nodes;
    json_group *next;
};

typedef enum {
    NODE_LEAF,
    NODE_STRUCT,
    NODE_LIST,
    NODE_MAP,
    NODE_RECORD, /* has members but no value of its own: the root, or a feature's properties */
    NODE_ROUTE,  /* a step of paths; what it does not lead to is passed over */
} node_role;

struct json_node {
    node_role role;
    /* For each slot. NULL and absent values are empty. */
    uint8_t *kinds;
    uint32_t *starts, *ends;
    uint32_t *sizes; /* lists and maps */

    json_step first;
    json_member **buckets;
    size_t nbuckets, nmembers;
    uint32_t index;  /* as a child of a route: the element that it takes */
    json_node *also; /* another node for the same value */
    json_node **children;
    size_t count;
    json_group *elements;

    const char *name;
    json_node *parent, *next_in_group;
    const datatype *type;
    text_style style;
    read_learning learning;
    bool blank; /* nothing has shown its type yet */
    text_builder builder;
};

typedef struct {
    const json_layout *layout;
    arena arena;
    json_node *root;
    json_node **columns; /* of the request */
    size_t count;
    json_group rows; /* the other groups follow it */
    size_t remembered_bytes;
    json_member stranger; /* stands for a key once too many are remembered */
} json_plan;

/* A zeroed plan is ready for this, and so is a used one. False when memory runs out. */
MUST_USE bool json_plan_build(json_plan *p, const json_layout *layout, const read_request *request);

/* Where the value of a key goes; NULL when memory runs out. The `stranger` borrows the key, until the next call. */
json_member *json_plan_member(json_plan *p, json_node *object, span key);
