/* neighbours.h: the tables of the warehouse's own catalog that lie at or under a location, whichever engine made them.
 */
#pragma once

#include "catalog/catalog.h"

typedef struct {
    size_t count;
    size_t twins; /* those with this UUID: one table, registered under several names, which all need its files */
} neighbours;

FALLIBLE neighbours_find(catalog *c, const char *location, const char *table_uuid, neighbours *out, calve_error *err);
