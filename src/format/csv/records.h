/* records.h: reads text under a layout. An input of this format has no columns of its own; a request's sources are the
 * layout's fields. Before any claim, call these in order:
 *
 *     records_begin -> records_names, if the file has a header -> records_skip -> records_arrange */
#pragma once

#include "format/csv/layout.h"
#include "format/format.h"

extern const input_format record_format;

/* The reason, by its address, of the fault that marks a record which the layout leaves out and which is not bad. */
extern const char RECORD_DISCARDED[];

typedef struct {
    const char **items;
    size_t count;
} field_names;

/* Whether quotes can join lines under this layout. If not, its framing must ignore them. */
bool records_can_embed(const record_layout *layout);

FALLIBLE records_begin(input *in, const record_layout *layout, calve_error *err);
/* The fields of the first record, which stays where it is. None if the file is empty. */
FALLIBLE records_names(input *in, arena *a, field_names *out, calve_error *err);
/* Blank lines count here. */
FALLIBLE records_skip(input *in, uint64_t count, calve_error *err);
/* `order` lists the fields that a record has, at least one. The others are NULL. Both are borrowed, and the layout
 * differs from the first only by further fields. A request may have only these fields and computed ones. */
FALLIBLE records_arrange(input *in, const record_layout *layout, const size_t *order, size_t count, calve_error *err);

/* How many fields the file's usual record has after the arranged ones. */
size_t records_unread_fields(const input *in);

/* What followed a row's original bytes in its file, given while its batch lives. */
span records_ending(const record_layout *layout, span raw);
