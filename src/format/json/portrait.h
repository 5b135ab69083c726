/* portrait.h: what the values at each place of some JSON have been, and so the types that hold them all. */
#pragma once

#include "column/guess.h"
#include "format/json/lex.h"

enum {
    PORTRAIT_MOST_COLUMNS = 10000,
    PORTRAIT_MOST_PLACES = 100000,
    PORTRAIT_MOST_MEMBERS = 256, /* objects with more keys between them are a map */
    PORTRAIT_MOST_DEPTH = 32,    /* what nests further is text */
};

typedef struct json_place json_place;
struct json_place {
    span name;      /* of a member; ends in a zero byte */
    uint32_t hash;  /* of that */
    uint64_t order; /* of its first appearance; members are listed by it */
    unsigned depth; /* 1 for a column */
    unsigned seen;  /* a bit for each sort of value */
    type_guess numbers, strings;
    const char *first_text; /* of a column: the string that made it text, fit for a message; or NULL */
    bool quotes_numbers;    /* that one is like "1.5" */
    int32_t srid;
    bool is_map;
    json_place **members, *element; /* an array's elements, or a map's values */
    size_t count, hint;
};

/* Zeroed but for its arena, it has seen nothing. */
typedef struct {
    arena *arena;
    text_spelling dates; /* the user's choice */
    json_place root;     /* its members are the columns */
    uint64_t order;      /* for the next member; the caller may set it */
    size_t places;
    bool out_of_memory, too_large; /* both stick */
} json_portrait;

/* These make the place if need be. They give NULL, and take it, once the portrait has failed. Names match in any case.
 */
json_place *portrait_member(json_portrait *s, json_place *object, span name);
json_place *portrait_element(json_portrait *s, json_place *parent, bool of_map);

/* The item is valid. */
void portrait_add(json_portrait *s, json_place *p, json_item item);
void portrait_add_geometry(json_place *p, int32_t srid);
/* Whether a value would make a column that holds this type text. */
bool portrait_needs_text(const json_portrait *s, const datatype *t, json_item item);

/* A place that has shown no type is a STRING that is `untyped`. Its first text is news, but changes no type. */
typedef enum { PORTRAIT_SAME, PORTRAIT_NEWS, PORTRAIT_OTHER_TYPES } portrait_change;
portrait_change portrait_merge(json_portrait *into, const json_portrait *from);

/* Members keep the order that they have had here once. */
MUST_USE bool portrait_columns(json_portrait *s, arena *a, schema *out);

/* Names each column that is text though it has numbers, with a value that shows why. Commas part them. */
void portrait_print_strays(const json_portrait *s, buffer *out);

FALLIBLE portrait_check(const json_portrait *s, const char *file_name, calve_error *err);

/* A key as a member's name: the empty key, which pandas writes for an index, is "_". NULL data if it can be none. */
span portrait_name(span key);
