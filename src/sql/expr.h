/* expr.h: expressions, and the pieces that all of the syntax tree shares.
 *
 * For every node in this folder:
 * I1. It lives in the arena that was given to the parser, borrows the sql_source, and is read-only.
 * I2. `at` covers its source text. What was not written is NULL, zero or an empty list.
 * I3. Names are folded: lower case, unless they were quoted and hold a lower-case letter. Compare them with strcmp.
 * I4. The tree is shallow enough for plain recursion (see parse.h). Lists have no limit, so loop over them. */
#pragma once

#include "sql/source.h"

#define SQL_LIST(type)                                                                                                 \
    struct {                                                                                                           \
        type *items;                                                                                                   \
        size_t count;                                                                                                  \
    }

typedef struct sql_expr sql_expr;
typedef struct sql_query sql_query;
typedef SQL_LIST(sql_expr *) sql_exprs;

/* One identifier. `text` is NULL where an optional one is absent. */
typedef struct {
    sql_place at;
    const char *text;
} sql_name;
typedef SQL_LIST(sql_name) sql_names;

/* [schema.]name[@catalog] */
typedef struct {
    sql_place at;
    const char *schema, *name, *catalog;
} sql_object;

typedef enum {
    SQL_TYPE_NONE,
    SQL_TYPE_WRITTEN, /* `text` is for type_parse. If it is only a name, `path` has it too: it may be a PL/SQL type. */
    SQL_TYPE_OF,      /* path%TYPE */
    SQL_TYPE_ROW_OF,  /* path%ROWTYPE */
} sql_type_kind;

typedef struct {
    sql_place at;
    sql_type_kind kind;
    span text; /* without comments or quotes */
    sql_names path;
} sql_type;

typedef struct {
    sql_expr *expr;
    bool descending;
    bool nulls_first; /* as written, or else Oracle's default: equal to `descending` */
} sql_sort_key;
typedef SQL_LIST(sql_sort_key) sql_order;

typedef enum {
    FRAME_UNBOUNDED_PRECEDING,
    FRAME_PRECEDING,
    FRAME_CURRENT_ROW,
    FRAME_FOLLOWING,
    FRAME_UNBOUNDED_FOLLOWING,
} sql_frame_edge;

typedef struct {
    sql_frame_edge edge;
    sql_expr *offset; /* PRECEDING and FOLLOWING */
} sql_frame_bound;

/* OVER (...) */
typedef struct {
    sql_exprs partition;
    sql_order order;
    enum { FRAME_DEFAULT, FRAME_ROWS, FRAME_RANGE, FRAME_GROUPS } frame;
    sql_frame_bound start, end; /* both are set unless the frame is the default */
} sql_window;

/* What a call has beside its name and arguments. Whoever resolves the function refuses what does not apply to it. */
typedef struct {
    bool distinct;
    bool ignore_nulls;
    bool absent_on_null, null_on_null; /* JSON constructors */
    sql_type returning;                /* JSON functions */
    enum { CALL_UNORDERED, CALL_WITHIN_GROUP, CALL_KEEP_FIRST, CALL_KEEP_LAST } ordering;
    sql_order order; /* of WITHIN GROUP or KEEP */
    sql_window *window;
} sql_call;

typedef enum { COMPARE_EQ, COMPARE_NE, COMPARE_LT, COMPARE_LE, COMPARE_GT, COMPARE_GE } sql_comparison;
typedef enum { UNIT_YEAR, UNIT_MONTH, UNIT_DAY, UNIT_HOUR, UNIT_MINUTE, UNIT_SECOND } sql_time_unit;
typedef enum { TRIM_BOTH, TRIM_LEADING, TRIM_TRAILING } sql_trim_side;

/* Each comment names the fields that the kind uses, and lists `args` in brackets.
 * NOT IN, NOT LIKE, NOT BETWEEN and IS NOT NULL are EXPR_NOT over the plain form. Parentheses and unary plus leave
 * no node. */
typedef enum {
    /* Literals. The parser does not check dates, intervals or the range of numbers. */
    EXPR_NULL,
    EXPR_TRUE,
    EXPR_FALSE,
    EXPR_NUMBER,    /* text: "12", ".5", "1.e-3"; never signed */
    EXPR_FLOAT,     /* text: the same, of a number that had the suffix f or d */
    EXPR_STRING,    /* text: the value, valid UTF-8; empty for '' */
    EXPR_DATE,      /* text */
    EXPR_TIMESTAMP, /* text */
    EXPR_INTERVAL,  /* text, interval */

    EXPR_NAME,    /* path, outer_join: a column, a variable, a field, or a function without parentheses */
    EXPR_STAR,    /* path: the qualifier, if any. In a select list and as the argument of a call. */
    EXPR_BIND,    /* text: the name after the colon; bind */
    EXPR_DEFAULT, /* as a value in INSERT, UPDATE and MERGE */
    EXPR_ROWNUM,
    EXPR_LEVEL,
    EXPR_PRIOR, /* [operand] */

    EXPR_NEGATE,   /* [operand] */
    EXPR_ADD,      /* [left, right] */
    EXPR_SUBTRACT, /* [left, right] */
    EXPR_MULTIPLY, /* [left, right] */
    EXPR_DIVIDE,   /* [left, right]; PL/SQL's a ** b and a MOD b are calls of power and mod */
    EXPR_CONCAT,   /* [two or more] */

    EXPR_AND,     /* [two or more] */
    EXPR_OR,      /* [two or more] */
    EXPR_NOT,     /* [operand] */
    EXPR_COMPARE, /* comparison, [left, right] */
    EXPR_ANY,     /* comparison, [left, item...]; or [left] and query */
    EXPR_ALL,     /* the same */
    EXPR_IN,      /* [left, item...]; or [left] and query */
    EXPR_IS_NULL, /* [operand] */
    EXPR_BETWEEN, /* [operand, low, high] */
    EXPR_LIKE,    /* [operand, pattern] or [operand, pattern, escape] */
    EXPR_EXISTS,  /* query */

    EXPR_SUBQUERY, /* query */
    EXPR_ROW,      /* [item...]: (a, b); a row of VALUES; and () in GROUP BY */
    EXPR_CASE,     /* [condition, result, ..., otherwise]; a missing ELSE is an EXPR_NULL */
    EXPR_CASE_OF,  /* [subject, value, result, ..., otherwise] */

    EXPR_CAST,         /* type, [operand], then the mask and the NLS parameters if given */
    EXPR_CAN_CAST,     /* the same, for VALIDATE_CONVERSION */
    EXPR_EXTRACT,      /* text: the field in lower case; [operand] */
    EXPR_TRIM,         /* side, [operand] or [operand, character] */
    EXPR_AT_TIME_ZONE, /* [operand, zone], or [operand] for AT LOCAL */

    /* path, call, [argument...]. Also an element of a collection, which looks the same, and the keywords that are
     * functions: SYSDATE, SYSTIMESTAMP, CURRENT_DATE, CURRENT_TIMESTAMP, LOCALTIMESTAMP, USER, DBTIMEZONE and
     * SESSIONTIMEZONE. */
    EXPR_CALL,

    /* Only as arguments. */
    EXPR_NAMED,       /* text => [value] */
    EXPR_OR_DEFAULT,  /* [value, fallback]: value DEFAULT fallback ON CONVERSION ERROR, first in a cast or a call */
    EXPR_JSON_PAIR,   /* [key, value]; every argument of JSON_OBJECT and JSON_OBJECTAGG is one */
    EXPR_FORMAT_JSON, /* [value] */

    /* Only in GROUP BY. */
    EXPR_ROLLUP,        /* [item...] */
    EXPR_CUBE,          /* [item...] */
    EXPR_GROUPING_SETS, /* [item...] */

    EXPR_FIELD,     /* [base].text, where the base is no plain name: rows(i).id */
    EXPR_INDEX,     /* [base, argument...], likewise: grid(i)(j) */
    EXPR_ATTRIBUTE, /* path%text: c%notfound, sql%rowcount */
} sql_expr_kind;

struct sql_expr {
    sql_place at;
    sql_expr_kind kind;
    sql_exprs args;
    span text;        /* followed by a zero byte, so text.data is a C string */
    sql_names path;   /* a.b.c */
    sql_query *query; /* NULL for every kind that names none */
    union {
        bool outer_join; /* (+) */
        size_t bind;     /* which of the statement's `binds` this is */
        sql_comparison comparison;
        sql_trim_side side;
        struct {
            sql_time_unit first, last; /* equal without TO */
        } interval;
        sql_type *type;
        sql_call *call; /* never NULL */
    };
};

/* Every expression directly below: the arguments, then those of a call's ordering and window. `query` is not entered.
 *   for (size_t i = 0; i < sql_child_count(e); i++) TRY(visit(sql_child(e, i))); */
size_t sql_child_count(const sql_expr *e);
const sql_expr *sql_child(const sql_expr *e, size_t index);

/* Whether the path is this one name. */
static inline bool sql_path_is(sql_names path, const char *name) {
    return path.count == 1 && strcmp(path.items[0].text, name) == 0;
}
