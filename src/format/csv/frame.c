#include "format/csv/frame.h"

#include "column/utf8.h"
#include "format/csv/scan.h"

size_t csv_measure(const csv_framing *f, span text, size_t count) {
    if (!f->in_characters) return MIN(count, text.size + 1);
    size_t at = 0;
    for (; count && at < text.size; count--)
        for (at++; at < text.size && utf8_continues(text.data[at]);) at++;
    return at + (count > 0);
}

/* The offset after the line end that ends the first record, or 0. */
static size_t end_of_lines(const csv_dialect *d, const csv_framing *f, span text) {
    for (size_t at = 0;;) {
        const char *feed = memchr(text.data + at, '\n', text.size - at);
        if (!feed) return 0;
        span line = {text.data + at, (size_t)(feed + 1 - text.data) - at};
        if (f->ignores_quotes || csv_scan_last_record_end(d, line, at > 0)) return at + line.size;
        at += line.size;
    }
}

bool csv_next_frame(const csv_dialect *d, const csv_framing *f, span text, bool last, csv_frame *out) {
    if (!text.size) return false;
    size_t size = 0, ending = f->terminator.size;
    if (f->fixed_size) {
        size = csv_measure(f, text, f->fixed_size);
        /* The rest of the last character may be still to come. */
        if (size + (f->in_characters && !last) > text.size) size = 0;
    } else if (ending) {
        const char *found = memmem(text.data, text.size, f->terminator.data, ending);
        if (found) size = (size_t)(found - text.data) + ending;
    } else {
        size = end_of_lines(d, f, text);
        ending = 1 + (size > 1 && text.data[size - 2] == '\r');
    }
    *out =
        size ? (csv_frame){{text.data, size - ending}, size, false} : (csv_frame){text, text.size, !f->terminator.size};
    return size || last;
}

size_t csv_count_lines(const csv_dialect *d, const csv_framing *f, span text) {
    if (csv_frames_lines(f)) return csv_scan_survey(d, text).lines;
    size_t count = 0;
    for (csv_frame frame; csv_next_frame(d, f, text, true, &frame); count++)
        text = (span){text.data + frame.size, text.size - frame.size};
    return count;
}
