/* bind_places.c: numbers whose places were a guess.
 * Text has no scale, nor has a quotient or a stored function's NUMBER, but a node must have one. Once the type that
 * such a number is to become is known, its nodes are made again for that type, so that no digit is lost on the way. */
#include "bind/bind_parts.h"
#include "column/number.h"

static bool is_result(const bound *e, size_t index) {
    if (e->kind == BOUND_COALESCE || e->function == &operator_greatest || e->function == &operator_least) return true;
    if (e->function == &operator_once) return index == 1;
    if (e->kind == BOUND_CASE) return index % 2 || index + 1 == e->count;
    if (e->function != &operator_decode && e->function != &operator_case_of) return false;
    return index && (index % 2 == 0 || index + 1 == e->count);
}

static bool has_guess(const bound *e, const datatype *to) {
    if (!type_is_exact(&e->type) || e->type.interval) return false;
    if (e->manner & MANNER_GUESSED && e->function == &operator_to_number) return true;
    bool wants_more = type_is_real(to) || to->scale > e->type.scale;
    if (e->manner & MANNER_GUESSED) return wants_more || (e->kind == BOUND_CAST && has_guess(e->args[0], to));
    if (bound_is_exact_arithmetic(e)) {
        if (!wants_more || type_is_real(to)) return false;
        return !(e->manner & MANNER_SAFE) || has_guess(e->args[0], to) || has_guess(e->args[1], to);
    }
    if (e->manner & MANNER_DECLARED) return false;
    for (size_t i = 0; i < e->count; i++)
        if (is_result(e, i) && has_guess(e->args[i], to)) return true;
    return false;
}

bool bind_has_guessed_places(const bound *e, const datatype *to) {
    return type_family_of(to) == FAMILY_NUMBER && has_guess(e, to);
}

/* All the room there is, with at least the places of `to`. */
static datatype roomy(const bound *e, const datatype *to) {
    if (type_is_real(to)) return *to;
    int8_t scale = MAX(e->type.scale, to->scale);
    return (datatype){.kind = TYPE_DECIMAL, .precision = TYPE_MAX_PRECISION, .scale = scale};
}

/* The same value with more places, as far as it has them. */
static calve_status with_room(const bound *e, const datatype *to, arena *a, const bound **out, calve_error *err) {
    bound copy = *e;
    copy.type = roomy(e, to);
    copy.manner &= MANNER_LENIENT;
    const bound *operands[2];
    if (bound_is_exact_arithmetic(e)) {
        for (size_t i = 0; i < COUNT_OF(operands); i++) {
            const bound *x = operands[i] = e->args[i];
            datatype wide = roomy(x, to);
            if (!has_guess(x, &wide)) continue;
            TRY(bound_is_exact_arithmetic(x) ? with_room(x, to, a, &operands[i], err)
                                             : bind_convert(x, &wide, 0, a, &operands[i], err));
        }
        copy.args = operands;
    }
    TRY_ALLOC(*out = bound_new(&copy, a));
    return CALVE_OK;
}

static calve_status convert_results(const bound *e, const datatype *to, unsigned manner, arena *a, const bound **out,
                                    calve_error *err) {
    bound copy = *e;
    copy.type = *to;
    copy.manner = manner & MANNER_DECLARED;
    TRY_ALLOC(copy.args = ARENA_NEW(a, const bound *, e->count));
    for (size_t i = 0; i < e->count; i++) {
        copy.args[i] = e->args[i];
        if (is_result(e, i)) TRY(bind_convert(e->args[i], to, manner, a, &copy.args[i], err));
    }
    TRY_ALLOC(*out = bound_new(&copy, a));
    return CALVE_OK;
}

calve_status bind_settle_places(const bound *e, const datatype *to, unsigned manner, arena *a, const bound **out,
                                calve_error *err) {
    bool lenient = (e->manner | manner) & MANNER_LENIENT, leaf = e->manner & MANNER_GUESSED;
    if (leaf && !lenient && (e->kind == BOUND_CAST || e->function == &operator_to_number))
        return bind_convert(e->args[0], to, manner, a, out, err);
    /* GREATEST works out the arguments that lose too, and those need not fit. */
    bool lazy = e->function != &operator_greatest && e->function != &operator_least;
    datatype wide = roomy(e, to);
    if (leaf || bound_is_exact_arithmetic(e))
        TRY(with_room(e, to, a, &e, err));
    else if (lazy && !lenient)
        return convert_results(e, to, manner, a, out, err);
    else
        TRY(convert_results(e, &wide, 0, a, &e, err));
    return bind_plain_cast(e, to, manner, a, out, err);
}
