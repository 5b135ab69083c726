/* YYYY-MM-DD, and YYYY-MM-DD HH:MM:SS with perhaps a T, up to six decimal places and a Z, as vectors. */
#include "base/calendar.h"
#include "base/cpu.h"
#include "column/number.h"
#include "column/text_kernels.h"

enum { DATE_CHARS = 10, TIMESTAMP_CHARS = 19, MAX_PLACES = 6 };

/* Flips the bits of a pattern of four characters, which leaves digits as their values and separators as zero. Sets a
 * bit of `wrong` unless each character is what the pattern has, where '0' stands for any digit. */
ALWAYS_INLINE uint32_t match(uint32_t chars, const char pattern[4], uint32_t *wrong) {
    uint32_t slack = 0;
    for (int i = 0; i < 4; i++) slack |= (pattern[i] == '0' ? 0x76u : 0x7fu) << (8 * i);
    chars ^= load_u32(pattern);
    *wrong |= ((chars + slack) | chars) & 0x80808080u;
    return chars;
}

/* The two digits that begin at this byte. */
ALWAYS_INLINE uint32_t pair(uint32_t digits, int byte) { return (digits * 10 + (digits >> 8)) >> (8 * byte) & 0xff; }

/* calendar_days for years of four digits, in arithmetic that 32-bit lanes have. */
ALWAYS_INLINE int32_t read_date(uint64_t year_and_month, uint32_t day, uint32_t *wrong) {
    uint32_t digits = match((uint32_t)year_and_month, "0000", wrong);
    uint32_t month = pair(match((uint32_t)(year_and_month >> 32), "-00-", wrong), 1);
    uint32_t century = pair(digits, 0), in_century = pair(digits, 2), year = century * 100 + in_century;
    uint32_t leap = ((in_century ? in_century : century) & 3) == 0;
    uint32_t last_day = month == 2 ? 28 + leap : 30 + ((month + (month >> 3)) & 1);
    *wrong |= (year == 0) | (month - 1 > 11) | (day - 1 >= last_day);

    uint32_t early = month <= 2;
    century -= early & (in_century == 0);
    year -= early;
    month += early ? 9 : -3u;
    uint32_t days = year * 365 + year / 4 - century + century / 4 + ((979 * month + 15) >> 5) + day - 1;
    return (int32_t)(days - CALENDAR_MARCH_0000_TO_EPOCH);
}

ALWAYS_INLINE uint8_t state_of(uint32_t size, uint32_t wrong) {
    return (uint8_t)(!size ? ROW_NULL : wrong ? ROW_PENDING : ROW_DONE);
}

ALWAYS_INLINE void read_dates_body(const text_cells *cells, int32_t *restrict slots, uint8_t *restrict states) {
    const char *base = cells->base;
    for (size_t first = 0; first < cells->count; first += TEXT_BLOCK) {
        size_t count = MIN(cells->count - first, TEXT_BLOCK);
        const uint32_t *restrict starts = cells->starts + first, *restrict ends = cells->ends + first;
        uint64_t heads[TEXT_BLOCK];
        uint32_t tails[TEXT_BLOCK];
        for (size_t i = 0; i < count; i++) {
            heads[i] = load_u64(base + starts[i]);
            tails[i] = load_u32(base + starts[i] + 6);
        }
        for (size_t i = 0; i < count; i++) {
            uint32_t size = ends[i] - starts[i], wrong = size ^ DATE_CHARS;
            int32_t days = read_date(heads[i], pair(match(tails[i], "0-00", &wrong), 2), &wrong);
            slots[first + i] = wrong ? 0 : days;
            states[first + i] = state_of(size, wrong);
        }
    }
}
KERNEL_VOID(read_dates, (const text_cells *cells, int32_t *slots, uint8_t *states), (cells, slots, states))

void text_read_dates(const text_cells *cells, int32_t *slots, uint8_t *states) { read_dates(cells, slots, states); }

typedef struct {
    uint32_t places; /* the most that need no rounding */
    uint32_t may_be_utc, must_be_utc;
} timestamp_rules;

/* Reads the `size` characters that follow the seconds, as microseconds. */
ALWAYS_INLINE uint32_t read_tail(uint64_t word, uint32_t size, timestamp_rules rules, uint32_t *wrong) {
    uint32_t utc = (size != 0) & (((uint32_t)(word >> (8 * (uint64_t)(size - 1) & 63)) & 0xff) == 'Z');
    size -= utc;
    *wrong |= (utc > rules.may_be_utc) | (utc < rules.must_be_utc) | (size == 1) | (size > rules.places + 1);
    word = (word ^ (EACH_BYTE('0') << 8 | '.')) & ~(~UINT64_C(0) << (8 * (uint64_t)size & 63));
    uint64_t marks = word_non_digits(word) | (word & 0xff);
    *wrong |= (uint32_t)(marks | marks >> 32);
    return word_value(word << 8);
}

/* `tailed` is a constant: whether anything may follow the seconds. */
ALWAYS_INLINE void read_timestamp_block(const char *base, const uint32_t *restrict starts,
                                        const uint32_t *restrict ends, size_t count, timestamp_rules rules, bool tailed,
                                        int64_t *restrict slots, uint8_t *restrict states) {
    uint64_t heads[TEXT_BLOCK], middles[TEXT_BLOCK], tails[TEXT_BLOCK];
    uint32_t seconds[TEXT_BLOCK];
    for (size_t i = 0; i < count; i++) {
        const char *text = base + starts[i];
        heads[i] = load_u64(text);
        middles[i] = load_u64(text + 8);
        seconds[i] = load_u32(text + 15);
        if (tailed) tails[i] = load_u64(text + TIMESTAMP_CHARS);
    }
    for (size_t i = 0; i < count; i++) {
        uint32_t size = ends[i] - starts[i], wrong = tailed ? size < TIMESTAMP_CHARS : size ^ TIMESTAMP_CHARS;
        uint32_t micros = tailed ? read_tail(tails[i], size - TIMESTAMP_CHARS, rules, &wrong) : 0;
        uint32_t chars = (uint32_t)middles[i];
        chars ^= (chars >> 16 & 0xff) == 'T' ? ('T' ^ ' ') << 16 : 0;
        uint32_t day_hour = match(chars, "00 0", &wrong),
                 hour_minute = match((uint32_t)(middles[i] >> 32), "0:00", &wrong);
        uint32_t hour = (day_hour >> 24) * 10 + (hour_minute & 0xff), minute = pair(hour_minute, 2);
        uint32_t second = pair(match(seconds[i], "0:00", &wrong), 2);
        wrong |= (hour > 23) | (minute > 59) | (second > 59);
        int32_t days = read_date(heads[i], pair(day_hour, 0), &wrong);
        uint64_t time = (uint64_t)((hour * 60 + minute) * 60 + second) * US_PER_SECOND + micros;
        slots[i] = (int64_t)(((uint64_t)(int64_t)days * US_PER_DAY + time) & -(uint64_t)(wrong == 0));
        states[i] = state_of(size, wrong);
    }
}

ALWAYS_INLINE void read_timestamps_body(const text_cells *cells, timestamp_rules rules, int64_t *slots,
                                        uint8_t *states) {
    for (size_t first = 0; first < cells->count; first += TEXT_BLOCK) {
        size_t count = MIN(cells->count - first, TEXT_BLOCK);
        const uint32_t *starts = cells->starts + first, *ends = cells->ends + first;
        uint32_t longest = 0;
        for (size_t i = 0; i < count; i++) longest = MAX(longest, ends[i] - starts[i]);
        if (longest > TIMESTAMP_CHARS || rules.must_be_utc)
            read_timestamp_block(cells->base, starts, ends, count, rules, true, slots + first, states + first);
        else
            read_timestamp_block(cells->base, starts, ends, count, rules, false, slots + first, states + first);
    }
}
KERNEL_VOID(read_timestamps, (const text_cells *cells, timestamp_rules rules, int64_t *slots, uint8_t *states),
            (cells, rules, slots, states))

void text_read_timestamps(const text_cells *cells, const datatype *t, bool guessed, int64_t *slots, uint8_t *states) {
    bool zoned = t->kind == TYPE_TIMESTAMPTZ;
    timestamp_rules rules = {t->rounds ? (uint32_t)t->scale : MAX_PLACES, zoned, zoned && guessed};
    read_timestamps(cells, rules, slots, states);
}
