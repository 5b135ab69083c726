/* cut.h: finds where records end in JSON whose line ends mean nothing, such as one huge array.
 * A part of the text starts either inside a string or outside. Each bracket in it counts under just one of the two, so
 * one pass outlines both, on any thread. In its turn the thread learns which holds, and at what depth. Malformed text
 * may be cut anywhere, but only after a place at which the parser fails. */
#pragma once

#include "format/json/layout.h"

/* What the text so far has left. */
typedef struct {
    json_framing framing;
    int64_t depth; /* of brackets, counting the array of the records but no object around it */
    bool in_string, escaped;
    bool in_array; /* at the latest cut */
    bool closed;   /* the wrapped array has ended, so the rest is one piece */
} json_cut_state;

typedef struct {
    /* By whether the part starts in a string. `lowest` is the least depth after a closing bracket, from the part's
     * start, and `cut` the offset after the last such bracket; 0 without any. */
    int64_t change[2], lowest[2];
    size_t cut[2];
    bool flips_string, ends_escaped;
} json_outline;

json_cut_state json_cut_start(json_framing framing);

/* PADDING bytes may be read after the part. */
json_outline json_outline_part(span part, bool escaped);

/* Moves the state past a part, which was outlined as not `escaped`. Gives the offset after its last record, or 0. */
size_t json_cut_part(json_cut_state *s, span part, json_outline outline);
