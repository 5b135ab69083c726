/* spark.h: the calendar of the Parquet and Avro files that Spark writes. It was Julian before 1582 until Spark 3, which
 * marks the files for which it was told to keep that. */
#pragma once

#include "column/column.h"
#include "column/fault.h"

#define SPARK_VERSION_KEY "org.apache.spark.version"
#define SPARK_ZONE_KEY "org.apache.spark.timeZone"
#define SPARK_LEGACY_KEY "org.apache.spark.legacyDateTime"
#define SPARK_LEGACY_INT96_KEY "org.apache.spark.legacyINT96"

typedef enum { SPARK_GREGORIAN, SPARK_JULIAN, SPARK_JULIAN_LOCAL /* in a time zone other than UTC */ } spark_calendar;

/* From the values of a file's keys, whose data is NULL where they are absent. Versions before `since` were Julian. */
spark_calendar spark_calendar_of(span version, const char *since, span legacy, span zone);

/* Makes dates or timestamps without NULLs Gregorian. */
void spark_leave_calendar(spark_calendar calendar, column *c, fault_list *faults);
