#include "column/mask.h"

#include "column/ascii.h"

const char *const mask_month_names[12] = {"January", "February", "March",     "April",   "May",      "June",
                                          "July",    "August",   "September", "October", "November", "December"};
const char *const mask_day_names[7] = {"Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"};

/* A code comes before those that it begins with. */
static const struct {
    const char *code;
    mask_kind kind;
    uint8_t digits;
} codes[] = {
    {"YYYY", MASK_YYYY, 4},     {"YYY", MASK_LAST_DIGITS, 3},
    {"YY", MASK_YY, 2},         {"RRRR", MASK_RRRR, 4},
    {"RR", MASK_RR, 2},         {"MONTH", MASK_MONTH, 0},
    {"MON", MASK_MON, 0},       {"MM", MASK_MM, 2},
    {"DDD", MASK_DDD, 3},       {"DD", MASK_DD, 2},
    {"DAY", MASK_DAY, 0},       {"DY", MASK_DY, 0},
    {"HH24", MASK_HH24, 2},     {"HH12", MASK_HH12, 2},
    {"HH", MASK_HH12, 2},       {"MI", MASK_MI, 2},
    {"SSSSS", MASK_SSSSS, 5},   {"SS", MASK_SS, 2},
    {"X", MASK_RADIX, 0},       {"FF", MASK_FF, 0},
    {"AM", MASK_MERIDIAN, 0},   {"PM", MASK_MERIDIAN, 0},
    {"A.M.", MASK_MERIDIAN, 0}, {"P.M.", MASK_MERIDIAN, 0},
    {"TZH", MASK_TZH, 2},       {"TZM", MASK_TZM, 2},
    {"TZR", MASK_TZR, 0},       {"TZD", MASK_TZD, 0},
    {"Y", MASK_LAST_DIGITS, 1}, {"SYYYY", MASK_SYYYY, 4},
    {"IYYY", MASK_ISO_YEAR, 4}, {"IYY", MASK_ISO_YEAR, 3},
    {"IY", MASK_ISO_YEAR, 2},   {"IW", MASK_IW, 2},
    {"I", MASK_ISO_YEAR, 1},    {"WW", MASK_WW, 2},
    {"W", MASK_W, 1},           {"Q", MASK_Q, 1},
    {"D", MASK_D, 1},           {"J", MASK_J, 7},
    {"CC", MASK_CC, 2},         {"RM", MASK_RM, 0},
    {"AD", MASK_ERA, 0},        {"BC", MASK_ERA, 0},
    {"A.D.", MASK_ERA, 0},      {"B.C.", MASK_ERA, 0},
    {"TH", MASK_ORDINAL, 0},
};

static bool take_code(span *rest, mask_element *e) {
    for (size_t i = 0; i < COUNT_OF(codes); i++) {
        if (!ascii_take_word(rest, codes[i].code)) continue;
        e->kind = codes[i].kind;
        e->digits = codes[i].digits;
        uint32_t digits;
        if (e->kind != MASK_FF || !ascii_take_number(rest, 1, &digits)) return true;
        e->digits = (uint8_t)digits;
        return digits;
    }
    return false;
}

static bool take_element(span *rest, mask_element *e) {
    const char *start = rest->data;
    if (ascii_take(rest, '"')) {
        const char *close = memchr(rest->data, '"', rest->size);
        if (!close) return false;
        e->kind = MASK_QUOTED;
        e->text = (span){rest->data, (size_t)(close - rest->data)};
        span_skip(rest, e->text.size + 1);
        return true;
    }
    if (ascii_is_letter(*start) || ascii_is_digit(*start)) {
        if (!take_code(rest, e)) return false;
    } else {
        e->kind = MASK_PUNCTUATION;
        span_skip(rest, 1);
    }
    e->text = (span){start, (size_t)(rest->data - start)};
    return true;
}

calve_status mask_split(span text, date_mask *out, calve_error *err) {
    bool fill = false, exact = false;
    out->count = out->quoted_bytes = 0;
    for (span rest = text; rest.size;) {
        span from = rest;
        if (ascii_take_word(&rest, "FM")) {
            fill = !fill;
        } else if (ascii_take_word(&rest, "FX")) {
            exact = !exact;
        } else if (out->count == MASK_MAX_ELEMENTS) {
            return error_set(err, CALVE_EUSAGE, "the date mask %s has more than %d elements", error_quote(text).text,
                             MASK_MAX_ELEMENTS);
        } else {
            mask_element *e = &out->elements[out->count++];
            *e = (mask_element){.fill = fill, .exact = exact};
            if (!take_element(&rest, e) || (e->kind == MASK_ORDINAL && (out->count == 1 || !e[-1].digits)))
                return error_set(err, CALVE_EUSAGE, "the date mask %s is not understood from %s on",
                                 error_quote(text).text, error_quote(from).text);
            if (e->kind == MASK_QUOTED) out->quoted_bytes += e->text.size;
        }
    }
    return CALVE_OK;
}
