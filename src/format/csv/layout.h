/* layout.h: text whose records and fields the user describes, as an external table does. Nothing in it is guessed. */
#pragma once

#include "format/csv/frame.h"

#define NO_FIELD SIZE_MAX

/* Blanks are spaces and tabs. STRIP_LOADER takes them from the right of a field that has no marks, and from the left of
 * one that could be enclosed and is not. */
typedef enum { STRIP_LOADER, STRIP_NONE, STRIP_LEFT, STRIP_RIGHT, STRIP_BOTH } field_trim;

/* What delimits a field. All zero for one that has only a width. */
typedef struct {
    span terminator;
    bool at_blanks;   /* any run of blanks is the terminator */
    span open, close; /* inside them, `close` twice stands for itself */
    bool must_enclose;
} field_marks;

static inline bool marks_are_none(const field_marks *m) {
    return !m->terminator.size && !m->at_blanks && !m->open.size;
}

/* A field, or else a range of the record, or else a constant. */
typedef struct {
    size_t field;       /* or NO_FIELD */
    size_t start, size; /* `start` counts from 1 and is 0 without a range; with a field, `size` keeps only its start */
    span text;
} record_part;

typedef struct record_test record_test;
struct record_test {
    enum { TEST_EQUAL, TEST_DIFFERENT, TEST_ALL, TEST_ANY } kind;
    record_part part; /* is compared with `text`, as if the shorter ended in blanks */
    span text;
    record_test **operands;
    size_t count;
};

typedef struct {
    const char *name;
    field_marks marks;
    field_trim trim;
    size_t start;  /* from 1; 0 to follow the field before */
    int64_t shift; /* from where it would start */
    size_t width;  /* or 0 to go by the marks alone */
    size_t limit;  /* a longer value is a fault; 0 for none */
    const char *mask;
    bool numeric;
    const record_test *null_if, *default_if;
    bool own_null_rule; /* the layout's `null_if` does not apply */
    /* Such a field is not in the record, but is its parts one after another. */
    bool computed;
    record_part **parts;
    size_t nparts;
} record_field;

typedef struct {
    csv_framing framing;
    record_field *fields;
    size_t count;
    record_field usual;           /* the marks and the trim of a field that has no description */
    const record_test *load_when; /* a record that fails it is discarded */
    const record_test *null_if;   /* for each field in turn; its `part` is not used */
    char escape;                  /* before a mark or itself, makes that plain text; 0 for none */
    char decimal_mark;            /* 0 for a point */
    bool missing_are_null, blanks_are_null, discards_all_null;
    bool truncates; /* text that is too long for its column is cut to fit */
} record_layout;
