/* geometries.h: the syntax of geometries that needs the binder's help. */
#pragma once

#include "bind/bind_parts.h"

extern const special_form geometry_forms[];

/* Whether it is written as an attribute of a geometry; if so, sets the syntax of that geometry. */
bool may_be_geometry_attribute(const sql_expr *e, sql_expr *owner);

/* Binds geom.sdo_point.x, geom.get_wkt() and the like, or leaves *out NULL. */
FALLIBLE bind_geometry_attribute(const binder *b, const sql_expr *e, const bound **out, calve_error *err);
