/* dialect.h: how delimited text is spelled, and the limits on it. */
#pragma once

#include "base/common.h"

enum { CSV_MAX_DELIMITER_BYTES = 16, CSV_MAX_FIELDS = 100000, CSV_MAX_RECORD_BYTES = 64 * MIB };

static inline bool csv_is_line_end(char c) { return c == '\n' || c == '\r'; }

/* A line ends with LF, CRLF or CR. The delimiter holds none of those, nor the quote. */
typedef struct {
    char delimiter[CSV_MAX_DELIMITER_BYTES];
    uint32_t delimiter_size;
    char quote;
    bool feeds_only; /* a CR without an LF after it is a plain character */
} csv_dialect;
