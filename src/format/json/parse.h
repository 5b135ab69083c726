/* parse.h: records into the slots of a plan, in one pass over their text. Converts nothing. */
#pragma once

#include "format/json/plan.h"
#include "format/json/stops.h"

/* The most slots that one record may fill, counting the members that its objects lack. */
enum { JSON_MOST_RECORD_SLOTS = 16 * MIB };

/* A key that has no node. */
typedef struct {
    uint32_t row;
    const json_node *object;
    bool is_geometry;
    span name;
    json_item value;
} json_new_key;

typedef struct {
    json_plan plan;
    json_source source;
    json_lexer lexer; /* between records */
    bool in_array, ended;
    json_stops stops;
    buffer stop_memory;

    /* Of the batch. */
    fault_list *faults;
    size_t slots, row_slots; /* filled in lists, and that number when the row began */
    buffer extents;          /* a span for each row */
    buffer new_keys;         /* json_new_key */

    const char *refusal; /* why the record, though perhaps valid, is a bad row */
    bool out_of_memory;
    buffer scratch;
} json_parser;

/* The plan is built. False when memory runs out. */
MUST_USE bool json_parse_start(json_parser *p, const json_source *source);
void json_parse_free(json_parser *p);

/* Makes room for the rows of a batch, in the faults' arena. */
MUST_USE bool json_parse_begin_batch(json_parser *p, size_t most_rows, fault_list *faults);

/* Adds rows until the batch has `rows`, it holds about `most_bytes`, or the source has `ended`. A bad record is a row
 * of NULLs with a fault, unless its end is not certain: that is an error, and a later call meets it again. */
FALLIBLE json_parse_rows(json_parser *p, size_t rows, size_t most_bytes, calve_error *err);

/* The line ends between two places in the source. */
size_t json_parse_count_lines(const json_parser *p, const char *from, const char *to);
