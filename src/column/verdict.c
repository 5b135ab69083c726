#include "column/verdict.h"

#include "column/declare.h"

typedef enum { NAMES_NOTHING, NAMES_TYPE, NAMES_MASK } subject;

static const struct {
    int number;
    subject names;
    const char *reason;
} misfits[] = {
    [MISFIT_GUESS] = {0, NAMES_TYPE, "does not fit the inferred type %s"},
    [MISFIT_NESTED] = {932, NAMES_TYPE, "is text, which cannot be read as %s; load it into a STRING column"},
    [MISFIT_BOOLEAN] = {61800, NAMES_NOTHING, "is not a boolean (true, false, t, f, yes, no, y, n, 1 or 0)"},
    [MISFIT_INTEGER] = {1722, NAMES_NOTHING, "is not an integer"},
    [MISFIT_NUMBER] = {1722, NAMES_NOTHING, "is not a number"},
    [MISFIT_RANGE] = {1438, NAMES_TYPE, "is out of range for %s"},
    [MISFIT_SCALE] = {1438, NAMES_TYPE, "has more decimal places than %s holds"},
    [MISFIT_INEXACT] = {1438, NAMES_TYPE, "cannot be held exactly by %s"},
    [MISFIT_UTF8] = {29275, NAMES_NOTHING, "is not valid UTF-8; name the file's character set with --encoding"},
    [MISFIT_LONG] = {12899, NAMES_TYPE, "is too long for %s"},
    [MISFIT_SIZE] = {12899, NAMES_TYPE, "has the wrong number of bytes for %s"},
    [MISFIT_HEX] = {1465, NAMES_NOTHING, "is not pairs of hexadecimal digits"},
    [MISFIT_UUID] = {1465, NAMES_NOTHING, "is not a UUID"},
    [MISFIT_ISO_DATE] = {1861, NAMES_NOTHING, "is not a date of the form YYYY-MM-DD"},
    [MISFIT_ISO_TIME] = {1861, NAMES_NOTHING, "is not a time of the form HH:MM:SS"},
    [MISFIT_ISO_TIMESTAMP] = {1861, NAMES_NOTHING, "is not a timestamp of the form YYYY-MM-DD HH:MM:SS"},
    [MISFIT_BAD_MASK] = {1821, NAMES_MASK, "cannot be read, because %s is not a valid date mask"},
    [MISFIT_MASK] = {1861, NAMES_MASK, "does not match the mask %s"},
    [MISFIT_MASK_SHORT] = {1840, NAMES_MASK, "is too short for the mask %s"},
    [MISFIT_MASK_LONG] = {1830, NAMES_MASK, "goes on past the end of the mask %s"},
    [MISFIT_YEAR] = {1841, NAMES_NOTHING, "has a year that is out of range"},
    [MISFIT_MONTH] = {1843, NAMES_NOTHING, "has no valid month"},
    [MISFIT_DAY] = {1847, NAMES_NOTHING, "has a day that its month does not have"},
    [MISFIT_DAY_OF_YEAR] = {1848, NAMES_NOTHING, "has a day of the year that does not exist or is not its date's"},
    [MISFIT_WEEKDAY] = {1835, NAMES_NOTHING, "has a day of the week that is not its date's"},
    [MISFIT_HOUR] = {1850, NAMES_NOTHING, "has an hour that is not from 0 to 23"},
    [MISFIT_HOUR12] = {1849, NAMES_NOTHING, "has an hour that is not from 1 to 12; HH24 reads a 24-hour clock"},
    [MISFIT_MINUTE] = {1851, NAMES_NOTHING, "has minutes that are not from 0 to 59"},
    [MISFIT_SECOND] = {1852, NAMES_NOTHING, "has seconds that are not from 0 to 59"},
    [MISFIT_FRACTION] = {1880, NAMES_TYPE, "has digits past the microsecond; declare %s(6) to round them"},
    [MISFIT_OFFSET] = {1874, NAMES_NOTHING, "has a time zone offset that is out of range"},
    [MISFIT_REGION] = {1882, NAMES_NOTHING, "has a time zone that is neither UTC nor an offset such as -05:00"},
    [MISFIT_ZONED] = {1830, NAMES_TYPE, "has a time zone, which %s would lose; use TIMESTAMPTZ"},
    [MISFIT_TIME_OF_DAY] = {1830, NAMES_NOTHING, "has a time of day, which DATE would lose; use TIMESTAMP"},
    [MISFIT_OPEN_ORDER] = {1861, NAMES_NOTHING,
                           "may have the day or the month first, and nothing in the input says which; give "
                           "--date-format DD/MM/YYYY or --date-format MM/DD/YYYY"},
    [MISFIT_NOT_DAY_FIRST] = {1843, NAMES_NOTHING, "has no valid month, as this column has the day first"},
    [MISFIT_NOT_MONTH_FIRST] = {1843, NAMES_NOTHING, "has no valid month, as this column has the month first"},
    [MISFIT_SHORT_YEAR] = {1861, NAMES_NOTHING,
                           "does not show which part is the year; give a mask, as in --date-format DD/MM/RR"},
    [MISFIT_OPEN_MARK] = {1722, NAMES_NOTHING,
                          "may have a decimal mark or a thousands mark, and the file does not say which; give "
                          "--decimal-point or --decimal-comma"},
    [MISFIT_NOT_COMMA] = {1722, NAMES_NOTHING,
                          "is not a number where the decimal mark is a comma, as it is in this column"},
    [MISFIT_NOT_POINT] = {1722, NAMES_NOTHING,
                          "is not a number where the decimal mark is a point; for a comma, give --decimal-comma"},
    [MISFIT_CURRENCY] = {1722, NAMES_NOTHING,
                         "has a currency sign that is not that of the table or this load; see --currency"},
};

const char *verdict_reason(verdict v) { return misfits[v].reason; }

void verdict_report(verdict v, const datatype *target, const char *mask, fault where, fault_list *faults) {
    where.number = misfits[v].number;
    where.reason = misfits[v].reason;
    if (misfits[v].names == NAMES_TYPE)
        where.reason = arena_printf(faults->arena, where.reason, type_name(target).text);
    if (misfits[v].names == NAMES_MASK)
        where.reason = arena_printf(faults->arena, where.reason, error_quote(span_of(mask)).text);
    fault_add(faults, where);
}
