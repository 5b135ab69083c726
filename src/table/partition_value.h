/* partition_value.h: the partition that `calve load --replace-partition` names. In a table with Oracle's partitions it
 * is one of those; otherwise it is one value of the first field of the Iceberg spec, whatever spec its files were
 * written under. */
#pragma once

#include "table/holdings.h"

/* `text` is a partition's name, a key in it, or for an Iceberg field its value as `calve inspect` shows it. *name is
 * for the report. */
FALLIBLE partition_of_value(const table *t, const char *text, arena *a, partition_choice *out, const char **name,
                            calve_error *err);
