/* parameters.c: the PARAMETERS of a spatial index, as name=value pairs apart by spaces or commas. */
#include "column/ascii.h"
#include "session/indexes/indexes.h"

#include <strings.h>

enum { ORA_BAD_PARAMETER = 13205 };
#define BLANKS " \t\r\n"

static span take_word(const char **at) {
    span word = {*at + strspn(*at, BLANKS), 0};
    word.size = strcspn(word.data, BLANKS ",=");
    *at = word.data + word.size + strspn(word.data + word.size, BLANKS);
    return word;
}

/* NULL if it is sound, and else what it should be. */
static const char *apply(span name, span setting, index_definition *d, bool *only_points) {
    if (ascii_is_word(name, "layer_gtype"))
        return (d->layer = index_layer_named(setting))
                   ? NULL
                   : "must be point, line, polygon, multipoint, multiline, multipolygon or collection";
    if (ascii_is_word(name, "cbtree_index") || ascii_is_word(name, "sdo_point_field_only")) {
        *only_points |= ascii_is_word(setting, "true");
        return ascii_is_word(setting, "true") || ascii_is_word(setting, "false") ? NULL : "must be true or false";
    }
    if (ascii_is_word(name, "sdo_indx_dims")) return ascii_is_word(setting, "2") ? NULL : "must be 2";
    if (ascii_is_word(name, "tablespace") || ascii_is_word(name, "work_tablespace"))
        return setting.size ? NULL : "needs a name";
    return "is not known; there are layer_gtype, cbtree_index, sdo_point_field_only and sdo_indx_dims";
}

calve_status index_read_parameters(const sql_name *given, index_definition *d, calve_error *err) {
    const index_layer *points = index_layer_named(span_of("point"));
    bool only_points = false;
    d->parameters = given->text, d->layer = NULL;
    for (const char *at = given->text; at && *(at += strspn(at, BLANKS ","));) {
        span name = take_word(&at), setting = {"", 0};
        if (*at == '=') at++, setting = take_word(&at);
        const char *problem = apply(name, setting, d, &only_points);
        if (problem)
            return sql_error(given->at, ORA_BAD_PARAMETER, err, "the parameter %s %s", error_quote(name).text, problem);
    }
    if (only_points && d->layer && d->layer != points)
        return sql_error(given->at, ORA_BAD_PARAMETER, err,
                         "cbtree_index and sdo_point_field_only are only for layer_gtype=point");
    if (only_points) d->layer = points;
    return CALVE_OK;
}
