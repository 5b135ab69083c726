/* show.c: numbers, sizes and text as people like to read them. */
#include "cli/cli.h"

#include <inttypes.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>

words show_count(uint64_t n) {
    char digits[24];
    words w;
    char *out = w.text;
    int count = snprintf(digits, sizeof digits, "%" PRIu64, n);
    for (int i = 0; i < count; i++) {
        if (i && (count - i) % 3 == 0) *out++ = ',';
        *out++ = digits[i];
    }
    *out = '\0';
    return w;
}

words show_things(uint64_t n, const char *noun) {
    words w = show_count(n);
    size_t size = strlen(w.text);
    snprintf(w.text + size, sizeof w.text - size, " %s%s", noun, n == 1 ? "" : "s");
    return w;
}

words show_bytes(uint64_t n) {
    static const char *const UNITS[] = {"B", "KB", "MB", "GB", "TB", "PB", "EB"};
    words w;
    double size = (double)n;
    size_t unit = 0;
    for (; size >= 1000; unit++) size /= 1024;
    snprintf(w.text, sizeof w.text, "%.*f %s", unit && size < 100, size, UNITS[unit]);
    return w;
}

words show_seconds(double seconds) {
    words w;
    long whole = seconds < 1e9 ? (long)seconds : 0;
    if (whole >= 3600) {
        snprintf(w.text, sizeof w.text, "%ld h %02ld min", whole / 3600, whole / 60 % 60);
    } else if (whole >= 60) {
        snprintf(w.text, sizeof w.text, "%ld min %02ld s", whole / 60, whole % 60);
    } else {
        snprintf(w.text, sizeof w.text, "%.*f s", whole >= 10 ? 0 : whole >= 1 ? 1 : 2, seconds);
    }
    return w;
}

words show_time(int64_t epoch_ms) {
    words w = {"?"};
    struct tm parts;
    if (gmtime_r(&(time_t){epoch_ms / 1000}, &parts)) strftime(w.text, sizeof w.text, "%Y-%m-%d %H:%M:%S", &parts);
    return w;
}

size_t show_text(const char *text, FILE *to) {
    size_t width = 0;
    for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
        bool control = *c < ' ' || *c == 0x7f;
        if (to) fprintf(to, control ? "\\x%02X" : "%c", *c);
        width += control ? 4 : (*c & 0xc0) != 0x80;
    }
    return width;
}

unsigned show_terminal_width(FILE *to) {
    struct winsize size;
    return ioctl(fileno(to), TIOCGWINSZ, &size) ? 0 : size.ws_col ? size.ws_col : 80;
}

void show_bar(double fraction, unsigned cells, const char *empty, FILE *to) {
    static const char *const PARTS[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█"};
    unsigned eighths = (unsigned)(fraction * cells * 8);
    if (fraction > 0 && eighths == 0) eighths = 1;
    for (unsigned cell = 0; cell < cells; cell++) {
        unsigned filled = eighths > 8 ? 8 : eighths;
        fputs(filled || !empty ? PARTS[filled] : empty, to);
        eighths -= filled;
    }
}
