/* nearest.h: SDO_NN and SDO_NN_DISTANCE. SDO_NN says nothing about one row alone, so the planner must take it out of
 * the conditions; evaluating it is an error. */
#pragma once

#include "bind/function.h"

extern const sql_function nearest_functions[];

/* The call, if the condition is SDO_NN(searched, from, parameters [, label]), bare or compared with TRUE. */
const bound *nearest_call_of(const bound *condition);

typedef struct {
    size_t count;    /* at least 1 */
    double distance; /* at most this, in metres on the globe */
    double unit;     /* in the same measure */
} nearest_request;

/* What the call asks for, given the value of its parameters. */
FALLIBLE nearest_read(const bound *call, const value *parameters, nearest_request *out, calve_error *err);

/* SDO_NN_DISTANCE(label), for the SDO_NN among the conditions that has the label. */
FALLIBLE nearest_bind_distance(const bound *const *conditions, size_t count, const bound *label, sql_place at, arena *a,
                               const bound **out, calve_error *err);
