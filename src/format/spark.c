#include "format/spark.h"

#include "base/calendar.h"
#include "format/stored.h"

spark_calendar spark_calendar_of(span version, const char *since, span legacy, span zone) {
    bool old = version.size > 1 && version.data[1] == '.' && span_compare(version, span_of(since)) < 0;
    if (!old && !legacy.data) return SPARK_GREGORIAN;
    bool utc = !zone.size || span_equal(zone, span_of("UTC")) || span_equal(zone, span_of("Etc/UTC")) ||
               span_equal(zone, span_of("GMT"));
    return utc ? SPARK_JULIAN : SPARK_JULIAN_LOCAL;
}

/* Before 1900, Java's old and new libraries differ on each zone's offset too. */
static void refuse_early(const column *c, fault_list *faults) {
    const int128 start = (int128)calendar_days((civil_date){1900, 1, 1}) * US_PER_DAY * (c->type->nanos ? 1000 : 1);
    for (size_t i = 0; i < c->rows; i++)
        if (column_decimal(c, i) < start)
            fault_add(faults, (fault){.row = (uint32_t)i,
                                      .reason = "a timestamp before 1900 is in Spark's legacy calendar and a local "
                                                "time zone; write the file with the rebase mode CORRECTED"});
}

void spark_leave_calendar(spark_calendar calendar, column *c, fault_list *faults) {
    if (calendar == SPARK_JULIAN_LOCAL && c->type->kind != TYPE_DATE)
        refuse_early(c, faults);
    else if (calendar != SPARK_GREGORIAN)
        stored_from_julian(c, faults);
}
