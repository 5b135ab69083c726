/* split.h: finds where a statement of a script ends, without parsing it. */
#pragma once

#include "sql/lexer.h"
#include "sql/parse.h"

/* Zero for a new statement. It keeps its place, so text that arrives line by line is read once. */
typedef struct {
    enum { SPLIT_HEAD, SPLIT_SQL, SPLIT_BLOCK, SPLIT_TO_SLASH } mode;
    token last_seen, previous;  /* the second is never a comment */
    char open[SQL_MAX_NESTING]; /* the constructs of a block that await their END */
    size_t open_count;
    char just_closed;
    bool in_header; /* of a procedure or function */
    size_t parentheses;
} splitter;

typedef struct {
    enum { ENDS_LATER, ENDS_AT_SEMICOLON, ENDS_AT_SLASH } how;
    size_t size;     /* of the statement; a block's includes its semicolon */
    size_t consumed; /* the same with what ended it */
} split_result;

/* `text` starts at the statement's first token and ends at the end of a line. Call again with more after ENDS_LATER. */
split_result split_statement(splitter *s, span text);

/* `text` follows a block that did not parse. If one END too many cut that block short, this many bytes are the rest
 * of it, and must not run as statements of their own. */
size_t split_block_remains(span text);
