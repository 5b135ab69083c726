/* eval_choice.c: the nodes that evaluate an argument only for the rows that need it. */
#include "bind/eval_parts.h"
#include "bind/operators.h"
#include "column/join.h"

const sql_function operator_decode = {.name = "decode", .traits = FUNCTION_NEVER_FAILS};
const sql_function operator_case_of = {.name = "case", .traits = FUNCTION_NEVER_FAILS};
const sql_function operator_once = {.name = "once", .traits = FUNCTION_NEVER_FAILS};
const sql_function operator_kept = {.name = "it", .traits = FUNCTION_NEVER_FAILS | FUNCTION_VOLATILE};

/* Some of a frame's rows, by their places in it, in ascending order. */
typedef struct {
    uint32_t *places;
    size_t count;
} subset;

static calve_status eval_subset(const frame *f, const bound *e, subset s, column *out) {
    calve_error *err = f->err;
    if (s.count == f->count) return eval_node(f, e, out);
    frame part = {f->cx, f->input, s.places, s.count, err};
    if (f->rows) {
        uint32_t *rows = arena_padded(f->cx->arena, s.count, sizeof *rows);
        TRY_ALLOC(rows);
        for (size_t i = 0; i < s.count; i++) rows[i] = f->rows[s.places[i]];
        part.rows = rows;
    }
    return eval_node(&part, e, out);
}

/* AND and OR keep each row's truth as 0 for false, 1 for unknown and 2 for true, so AND is the least of its operands.
 * OR is the same with true and false changing places. */
static uint8_t truth(const column *c, size_t row, bool invert) {
    return column_is_null(c, row) ? 1 : 2 * (((const uint8_t *)c->values)[row] ^ invert);
}

static void lower_all(uint8_t *restrict truths, size_t rows, const column *c, uint8_t invert) {
    const uint8_t *values = c->values, *valid = c->valid;
    if (c->rows == 1) {
        uint8_t only = truth(c, 0, invert);
        for (size_t i = 0; i < rows; i++) truths[i] = MIN(truths[i], only);
    } else if (valid) {
        for (size_t i = 0; i < rows; i++) {
            uint8_t t = (uint8_t)(2 * ((values[i] ^ invert) & valid[i]) + 1 - valid[i]);
            truths[i] = MIN(truths[i], t);
        }
    } else {
        for (size_t i = 0; i < rows; i++) truths[i] &= (uint8_t) - (values[i] ^ invert);
    }
}

static calve_status lower_undecided(const frame *f, const bound *e, uint8_t *truths, bool invert) {
    calve_error *err = f->err;
    subset open = {arena_padded(f->cx->arena, f->count, sizeof(uint32_t)), 0};
    TRY_ALLOC(open.places);
    for (size_t i = 0; i < f->count; i++) {
        open.places[open.count] = (uint32_t)i;
        open.count += truths[i] != 0;
    }
    if (!open.count) return CALVE_OK;
    column c;
    TRY(eval_subset(f, e, open, &c));
    for (size_t i = 0; i < open.count; i++) {
        uint8_t t = truth(&c, vector_row(&c, i), invert);
        truths[open.places[i]] = MIN(truths[open.places[i]], t);
    }
    return CALVE_OK;
}

calve_status eval_logic(const frame *f, const bound *e, column *out) {
    calve_error *err = f->err;
    arena *a = f->cx->arena;
    size_t rows = f->count;
    uint8_t invert = e->kind == BOUND_OR;
    TRY_ALLOC(column_new(&e->type, rows, 0, a, out));
    uint8_t *truths = memset(out->values, 2, rows);
    for (size_t i = 0; i < e->count && (rows > 1 || truths[0]); i++) {
        arena_mark mark = arena_here(a);
        if (i && e->args[i]->traits & (BOUND_MAY_FAIL | BOUND_VOLATILE)) {
            TRY(lower_undecided(f, e->args[i], truths, invert));
        } else {
            column c;
            TRY(eval_node(f, e->args[i], &c));
            lower_all(truths, rows, &c, invert);
        }
        if (!f->cx->faults) arena_rewind(a, mark);
    }
    if (memchr(truths, 1, rows)) {
        uint8_t *restrict valid = out->valid = arena_padded(a, rows, 1);
        TRY_ALLOC(valid);
        for (size_t i = 0; i < rows; i++) valid[i] = truths[i] != 1;
    }
    uint8_t wanted = invert ? 0 : 2;
    for (size_t i = 0; i < rows; i++) truths[i] = truths[i] == wanted;
    return CALVE_OK;
}

/* Puts a result together from the branches that its rows take. */
typedef struct {
    const frame *frame;
    subset open, taken; /* the rows without a branch yet, and those of the latest */
    column result;      /* until `pieces` exists, nothing has been placed */
    void *pieces;       /* a slot for each row; for strings and binaries, a span; if nested, its row in `result` */
} choice;

static calve_status choice_begin(choice *c, const frame *f, const bound *e) {
    calve_error *err = f->err;
    uint32_t *places = arena_padded(f->cx->arena, 2 * f->count + 1, sizeof *places);
    TRY_ALLOC(places);
    for (size_t i = 0; i < f->count; i++) places[i] = (uint32_t)i;
    *c = (choice){f, {places, f->count}, {places + f->count, 0}, {.type = &e->type, .rows = f->count}, NULL};
    return CALVE_OK;
}

/* Moves the open rows whose flag is set to `taken`. NULL flags are all set. */
static void choice_split(choice *c, const uint8_t *flags, size_t nflags) {
    uint32_t *open = c->open.places, *taken = c->taken.places;
    size_t left = 0, moved = 0, step = nflags > 1;
    for (size_t i = 0; i < c->open.count; i++) {
        uint8_t flag = !flags || flags[i * step];
        taken[moved] = open[left] = open[i];
        moved += flag;
        left += !flag;
    }
    c->open.count = left;
    c->taken.count = moved;
}

ALWAYS_INLINE void scatter(char *restrict to, const char *restrict from, size_t width, size_t step, subset s) {
    for (size_t i = 0; i < s.count; i++) memcpy(to + s.places[i] * width, from + i * step * width, width);
}

static bool place_nested(choice *c, subset s, const column *piece) {
    arena *a = c->frame->cx->arena;
    size_t first = c->pieces ? c->result.rows : 0, step = piece->rows > 1;
    if (!c->pieces && !(c->pieces = arena_padded(a, c->frame->count, sizeof(uint32_t)))) return false;
    for (size_t i = 0; i < s.count; i++) ((uint32_t *)c->pieces)[s.places[i]] = (uint32_t)(first + i * step);
    if (!first) c->result = *piece;
    return !first || column_join((column[]){c->result, *piece}, 2, c->result.type, a, &c->result);
}

static bool choice_place(choice *c, subset s, column piece) {
    arena *a = c->frame->cx->arena;
    column *result = &c->result;
    if (type_is_nested(result->type)) return place_nested(c, s, &piece);
    if (!c->pieces) {
        result->width = type_width(result->type);
        c->pieces = arena_padded(a, result->rows, result->width ? result->width : sizeof(span));
        if (!c->pieces || !(result->valid = arena_padded(a, result->rows, 1))) return false;
    }
    if (column_holds_points(&piece) && !column_flatten(&piece, a, &piece)) return false;
    size_t step = piece.rows > 1;
    for (size_t i = 0; i < s.count; i++) result->valid[s.places[i]] = !column_is_null(&piece, i * step);
    if (!result->width)
        for (size_t i = 0; i < s.count; i++) ((span *)c->pieces)[s.places[i]] = column_bytes(&piece, i * step);
    else if (result->width != piece.width)
        for (size_t i = 0; i < s.count; i++) {
            int128 digits = column_decimal(&piece, i * step);
            memcpy((char *)c->pieces + s.places[i] * (size_t)result->width, &digits, result->width);
        }
    else if (piece.width == 8)
        scatter(c->pieces, piece.values, 8, step, s);
    else
        scatter(c->pieces, piece.values, piece.width, step, s);
    return true;
}

static calve_status choice_branch(choice *c, subset s, const bound *e) {
    calve_error *err = c->frame->err;
    if (!s.count) return CALVE_OK;
    if (s.count == c->frame->count) return eval_node(c->frame, e, &c->result);
    column piece;
    TRY(eval_subset(c->frame, e, s, &piece));
    TRY_ALLOC(choice_place(c, s, piece));
    return CALVE_OK;
}

static bool join_spans(const span *pieces, column *c, arena *a) {
    uint8_t *valid = c->valid;
    size_t bytes = 0;
    for (size_t i = 0; i < c->rows; i++) bytes += pieces[i].size * valid[i];
    if (!column_new(c->type, c->rows, bytes, a, c)) return false;
    for (size_t i = 0; i < c->rows; i++) {
        size_t size = pieces[i].size * valid[i];
        memcpy((char *)c->values + c->offsets[i], pieces[i].data, size);
        c->offsets[i + 1] = c->offsets[i] + (uint32_t)size;
    }
    c->valid = valid;
    return true;
}

/* Gives the rows that are still open to the node's last argument. */
static calve_status choice_end(choice *c, const bound *e, column *out) {
    calve_error *err = c->frame->err;
    TRY(choice_branch(c, c->open, e->args[e->count - 1]));
    *out = c->result;
    out->type = &e->type;
    if (!c->pieces) return CALVE_OK;
    if (type_is_nested(&e->type)) {
        TRY_ALLOC(column_take(out, c->pieces, c->frame->count, c->frame->cx->arena, out));
        return CALVE_OK;
    }
    if (out->width) {
        out->values = c->pieces;
        vector_narrow(out);
    } else {
        TRY_ALLOC(join_spans(c->pieces, out, c->frame->cx->arena));
    }
    if (!memchr(out->valid, 0, out->rows)) out->valid = NULL;
    return CALVE_OK;
}

calve_status eval_case(const frame *f, const bound *e, column *out) {
    choice c;
    TRY(choice_begin(&c, f, e));
    for (size_t i = 0; i + 1 < e->count && c.open.count; i += 2) {
        column holds;
        TRY(eval_subset(f, e->args[i], c.open, &holds));
        choice_split(&c, holds.values, holds.rows);
        TRY(choice_branch(&c, c.taken, e->args[i + 1]));
    }
    return choice_end(&c, e, out);
}

calve_status eval_coalesce(const frame *f, const bound *e, column *out) {
    calve_error *err = f->err;
    column piece;
    TRY(eval_node(f, e->args[0], &piece));
    if (!piece.valid || !memchr(piece.valid, 0, piece.rows)) return *out = piece, out->type = &e->type, CALVE_OK;
    choice c;
    TRY(choice_begin(&c, f, e));
    for (size_t i = 0; i + 1 < e->count && c.open.count; i++) {
        if (i) TRY(eval_subset(f, e->args[i], c.open, &piece));
        if (piece.rows == 1 && column_is_null(&piece, 0)) continue;
        TRY_ALLOC(choice_place(&c, c.open, piece));
        choice_split(&c, piece.valid, piece.rows);
    }
    if (c.pieces && c.open.count == f->count) c.pieces = NULL;
    return choice_end(&c, e, out);
}

static calve_status find_matches(const frame *f, const bound *e, const column *subject, const bound *wanted,
                                 subset open, column *out) {
    calve_error *err = f->err;
    column pair[2] = {*subject};
    TRY_ALLOC(subject->rows == 1 || open.count == f->count ||
              column_take(subject, open.places, open.count, f->cx->arena, &pair[0]));
    TRY(eval_subset(f, wanted, open, &pair[1]));
    static const bound equality = {.kind = BOUND_COMPARE, .comparison = COMPARE_EQ, .type = {.kind = TYPE_BOOL}};
    TRY(eval_apply(&(frame){f->cx, f->input, NULL, open.count, err}, &equality, &kernel_compare, pair, 2, out));
    if (e->function != &operator_decode || !pair[0].valid || !pair[1].valid) return CALVE_OK;
    for (size_t i = 0; i < out->rows; i++)
        ((uint8_t *)out->values)[i] |=
            !pair[0].valid[vector_row(&pair[0], i)] && !pair[1].valid[vector_row(&pair[1], i)];
    return CALVE_OK;
}

calve_status eval_decode(const frame *f, const bound *e, column *out) {
    column subject;
    TRY(eval_node(f, e->args[0], &subject));
    choice c;
    TRY(choice_begin(&c, f, e));
    for (size_t i = 1; i + 1 < e->count && c.open.count; i += 2) {
        column matches;
        TRY(find_matches(f, e, &subject, e->args[i], c.open, &matches));
        choice_split(&c, matches.values, matches.rows);
        TRY(choice_branch(&c, c.taken, e->args[i + 1]));
    }
    return choice_end(&c, e, out);
}

struct kept_value {
    const frame *frame;
    column values;
};

calve_status eval_once(const frame *f, const bound *e, column *out) {
    struct kept_value kept = {.frame = f};
    TRY(eval_node(f, e->args[0], &kept.values));
    const struct kept_value *outer = f->cx->kept;
    f->cx->kept = &kept;
    calve_status status = eval_node(f, e->args[1], out);
    f->cx->kept = outer;
    return status;
}

/* The frame has some of the rows for which the value was kept, in the same order. */
calve_status eval_kept(const frame *f, column *out) {
    calve_error *err = f->err;
    const frame *all = f->cx->kept->frame;
    *out = f->cx->kept->values;
    if (out->rows == 1 || f->count == all->count) return CALVE_OK;
    uint32_t *places = arena_padded(f->cx->arena, f->count, sizeof *places), at = 0;
    TRY_ALLOC(places);
    for (size_t i = 0; i < f->count; i++) {
        while ((all->rows ? all->rows[at] : at) != f->rows[i]) at++;
        places[i] = at;
    }
    TRY_ALLOC(column_take(out, places, f->count, f->cx->arena, out));
    return CALVE_OK;
}
