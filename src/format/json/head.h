/* head.h: what the start of a file says about its layout. */
#pragma once

#include "format/csv/split.h"
#include "format/json/layout.h"

/* Sets the layout's framing, and what it has about features, and drops the text before the records. The layout has
 * its `wrapper` if the user chose one. */
FALLIBLE json_head_settle(csv_splitter *s, json_layout *layout, calve_error *err);

/* Lengthens the head, and leaves it fit for lex.h. */
FALLIBLE json_head_extend(csv_splitter *s, calve_error *err);
