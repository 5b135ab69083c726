/* box.h: a rectangle of coordinates, edges included. It never wraps: one that would cross the antimeridian is two. */
#pragma once

#include "base/common.h"

typedef struct {
    double min_x, min_y, max_x, max_y;
} geo_box;

/* It meets nothing, and adds nothing to a union. */
#define GEO_BOX_EMPTY ((geo_box){__builtin_inf(), __builtin_inf(), -__builtin_inf(), -__builtin_inf()})

static inline bool geo_box_is_empty(const geo_box *b) { return !(b->min_x <= b->max_x && b->min_y <= b->max_y); }

static inline bool geo_box_meets(const geo_box *a, const geo_box *b) {
    return a->min_x <= b->max_x && b->min_x <= a->max_x && a->min_y <= b->max_y && b->min_y <= a->max_y;
}

static inline void geo_box_add(geo_box *to, const geo_box *b) {
    to->min_x = MIN(to->min_x, b->min_x), to->min_y = MIN(to->min_y, b->min_y);
    to->max_x = MAX(to->max_x, b->max_x), to->max_y = MAX(to->max_y, b->max_y);
}
