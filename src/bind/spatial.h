/* spatial.h: what planners may know of the spatial functions. */
#pragma once

#include "bind/bound.h"
#include "geo/geometry.h"

/* A condition that is true just where geometry_test(test, first, second) is, and neither is NULL. */
typedef struct {
    const bound *first, *second; /* of one SRID */
    geo_test test;
} spatial_predicate;

/* Recognises a spatial operator, bare or compared with TRUE, whose mask or distance is a constant: so fold first. */
bool spatial_predicate_of(const bound *condition, spatial_predicate *out);

/* For a function's `resolve`: makes the two arguments geometries of one SRID, or fails with Oracle's error. */
FALLIBLE spatial_agree(const bound **first, const bound **second, arena *a, calve_error *err);

/* Finds `name=value` among the parameters of an operator, as in 'distance=10 unit=km'. */
bool spatial_parameter(span parameters, const char *name, span *text);
/* Fails if there is a parameter of any other name. */
FALLIBLE spatial_allow_only(span parameters, const char *const *names, size_t count, calve_error *err);
/* The metres in one of Oracle's units of length, or 0 if there is no such unit. */
double spatial_unit_metres(span name);
