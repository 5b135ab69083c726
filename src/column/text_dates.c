/* YYYY-MM-DD, and YYYY-MM-DD HH:MM:SS with perhaps a T, up to six decimal places and a zone, as vectors. */
#include "base/calendar.h"
#include "base/cpu.h"
#include "column/moment.h"
#include "column/text_kernels.h"

/* Kernels work on blocks of this many cells. They first copy each cell's words into arrays, which leaves a loop that
 * the compiler turns into vector instructions. */
enum { TEXT_BLOCK = 128 };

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

/* Reads the first TIMESTAMP_CHARS characters, and leaves longer cells to read_tails. */
ALWAYS_INLINE void read_seconds_body(const text_cells *cells, int64_t *restrict slots, uint8_t *restrict states) {
    const char *base = cells->base;
    for (size_t first = 0; first < cells->count; first += TEXT_BLOCK) {
        size_t count = MIN(cells->count - first, TEXT_BLOCK);
        const uint32_t *restrict starts = cells->starts + first, *restrict ends = cells->ends + first;
        uint64_t heads[TEXT_BLOCK][2];
        uint32_t tails[TEXT_BLOCK];
        for (size_t i = 0; i < count; i++) {
            const char *text = base + starts[i];
            memcpy(heads[i], text, sizeof heads[i]);
            tails[i] = load_u32(text + 15);
        }
        for (size_t i = 0; i < count; i++) {
            uint32_t size = ends[i] - starts[i], wrong = size < TIMESTAMP_CHARS, chars = (uint32_t)heads[i][1];
            chars ^= (chars >> 16 & 0xff) == 'T' ? ('T' ^ ' ') << 16 : 0;
            uint32_t day_hour = match(chars, "00 0", &wrong);
            uint32_t hour_minute = match((uint32_t)(heads[i][1] >> 32), "0:00", &wrong);
            uint32_t hour = (day_hour >> 24) * 10 + (hour_minute & 0xff), minute = pair(hour_minute, 2);
            uint32_t second = pair(match(tails[i], "0:00", &wrong), 2);
            wrong |= (hour > 23) | (minute > 59) | (second > 59);
            int32_t days = read_date(heads[i][0], pair(day_hour, 0), &wrong);
            uint32_t seconds = (hour * 60 + minute) * 60 + second;
            slots[first + i] = ((int64_t)(wrong ? 0 : days) * 86400 + (wrong ? 0 : seconds)) * US_PER_SECOND;
            states[first + i] = state_of(size, wrong);
        }
    }
}
KERNEL_VOID(read_seconds, (const text_cells *cells, int64_t *slots, uint8_t *states), (cells, slots, states))

ALWAYS_INLINE uint32_t longest_cell_body(const uint32_t *starts, const uint32_t *ends, size_t count) {
    uint32_t longest = 0;
    for (size_t i = 0; i < count; i++) longest = MAX(longest, ends[i] - starts[i]);
    return longest;
}
KERNEL(uint32_t, longest_cell, (const uint32_t *starts, const uint32_t *ends, size_t count), (starts, ends, count))

/* Takes Z, +HH or +HH:MM from the end of a cell of at least TIMESTAMP_CHARS. False where there is none. */
static bool take_zone(span *text, int64_t *offset_us) {
    const char *end = text->data + text->size;
    if (end[-1] == 'Z') return text->size--, true;
    size_t size = end[-3] == ':' ? 6 : 3;
    char sign = *(end - size);
    if (sign != '+' && sign != '-') return false;
    uint32_t wrong = 0, hours = pair(match((load_u32(end - size + 1) & 0xffff) | 0x30300000, "0000", &wrong), 0);
    uint32_t minutes = size == 6 ? pair(match(load_u32(end - 4), "0:00", &wrong), 2) : 0;
    if (wrong || hours > MOMENT_MAX_OFFSET_HOURS || minutes > 59) return false;
    *offset_us = (sign == '-' ? -1 : 1) * (int64_t)(hours * 60 + minutes) * 60 * US_PER_SECOND;
    text->size -= size;
    return true;
}

/* Adds what follows the seconds. `places` is the most that need no rounding. */
static void read_tails(text_cells cells, size_t places, bool zoned, bool needs_zone, int64_t *slots, uint8_t *states) {
    for (size_t i = 0; i < cells.count; i++) {
        if (states[i] != ROW_DONE) continue;
        span text = text_cell(&cells, i);
        int64_t offset_us = 0;
        bool has_zone = zoned && take_zone(&text, &offset_us);
        size_t size = text.size - TIMESTAMP_CHARS;
        uint64_t word = load_u64(text.data + TIMESTAMP_CHARS) ^ (EACH_BYTE('0') << 8 | '.');
        word &= ~(~UINT64_C(0) << (8 * size & 63));
        if (LIKELY(has_zone >= needs_zone && size != 1 && size <= places + 1 &&
                   !(word_non_digits(word) | (word & 0xff))))
            slots[i] += word_value(word << 8) - offset_us;
        else
            slots[i] = 0, states[i] = ROW_PENDING;
    }
}

void text_read_timestamps(const text_cells *cells, const datatype *t, bool guessed, int64_t *slots, uint8_t *states) {
    bool zoned = t->kind == TYPE_TIMESTAMPTZ, needs_zone = zoned && guessed;
    read_seconds(cells, slots, states);
    if (needs_zone || longest_cell(cells->starts, cells->ends, cells->count) > TIMESTAMP_CHARS)
        read_tails(*cells, t->rounds ? (size_t)t->scale : MAX_PLACES, zoned, needs_zone, slots, states);
}
