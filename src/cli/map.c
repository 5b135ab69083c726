/* map.c: calve inspect --map. A terminal gets braille, eight dots to a character, with colours for density. Without
 * colours, each character is one cell, and its shade is the density. */
#include "cli/cli.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

enum { LEVELS = 4, MARGIN = 12, LEAST_COLUMNS = 20, PLAIN_COLUMNS = 120, PLAIN_LINES = 40, OTHER_LINES = 7 };
enum { DOTS_ACROSS = 2, DOTS_DOWN = 4, FIRST_BRAILLE = 0x2800 };

static const char *const SHADES[LEVELS] = {"░", "▒", "▓", "█"};
static const int COLOURS[LEVELS] = {33, 37, 214, 196};

typedef struct {
    calve_map map;
    bool braille;
    unsigned columns, lines;
    uint64_t tops[LEVELS]; /* the most rows in a cell of each level */
} drawing;

/* Levels grow by a constant factor. */
static void choose_levels(drawing *d) {
    uint64_t most = 1;
    for (size_t i = 0; i < (size_t)d->map.width * d->map.height; i++)
        if (d->map.counts[i] > most) most = d->map.counts[i];
    for (unsigned level = 0; level < LEVELS; level++) {
        uint64_t top = (uint64_t)llround(pow((double)most, (level + 1.0) / LEVELS));
        if (level && top <= d->tops[level - 1]) top = d->tops[level - 1] + 1;
        d->tops[level] = top < most ? top : most;
    }
}

static void put_mark(const drawing *d, uint64_t rows, unsigned dots) {
    unsigned level = 0, point = FIRST_BRAILLE + dots;
    while (level + 1 < LEVELS && rows > d->tops[level]) level++;
    if (!rows || !d->braille) return (void)fputs(rows ? SHADES[level] : " ", stdout);
    printf("\033[38;5;%dm%c%c%c\033[0m", COLOURS[level], 0xe0 | point >> 12, 0x80 | (point >> 6 & 0x3f),
           0x80 | (point & 0x3f));
}

static void put_character(const drawing *d, unsigned column, unsigned line) {
    static const unsigned BITS[DOTS_DOWN][DOTS_ACROSS] = {{0x01, 0x08}, {0x02, 0x10}, {0x04, 0x20}, {0x40, 0x80}};
    const calve_map *m = &d->map;
    if (!d->braille) return put_mark(d, m->counts[line * m->width + column], 0);
    uint64_t most = 0;
    unsigned dots = 0;
    for (unsigned y = line * DOTS_DOWN; y < (line + 1) * DOTS_DOWN && y < m->height; y++) {
        for (unsigned x = column * DOTS_ACROSS; x < (column + 1) * DOTS_ACROSS && x < m->width; x++) {
            uint64_t rows = m->counts[y * m->width + x];
            if (rows) dots |= BITS[y % DOTS_DOWN][x % DOTS_ACROSS];
            if (rows > most) most = rows;
        }
    }
    put_mark(d, most, dots);
}

/* With enough places to tell the edges apart. `sides` has the letters for negative and for positive degrees. */
static words show_coordinate(const calve_map *m, double at, const char *sides) {
    words w;
    int places = (int)fmin(fmax(3 - floor(log10(m->max_x - m->min_x)), 0), 6);
    if (m->geodetic) {
        snprintf(w.text, sizeof w.text, "%.*f°%c", places, fabs(at), sides[at >= 0]);
    } else {
        snprintf(w.text, sizeof w.text, fabs(at) < 1e9 ? "%.*f" : "%.*e", fabs(at) < 1e9 ? places : 3, at);
    }
    return w;
}

static void put_label(const char *text) {
    size_t width = show_text(text, NULL);
    printf("%*s%s ", width < MARGIN ? (int)(MARGIN - 1 - width) : 0, "", text);
}

static void put_border(const drawing *d, double y, const char *left, const char *right) {
    put_label(show_coordinate(&d->map, y, "SN").text);
    fputs(left, stdout);
    for (unsigned i = 0; i < d->columns; i++) fputs("─", stdout);
    puts(right);
}

static void put_legend(const drawing *d) {
    words west = show_coordinate(&d->map, d->map.min_x, "WE"), east = show_coordinate(&d->map, d->map.max_x, "WE");
    int gap = (int)d->columns + 2 - (int)(show_text(west.text, NULL) + show_text(east.text, NULL));
    printf("%*s%s%*s%s\n", MARGIN, "", west.text, gap > 1 ? gap : 1, "", east.text);
    printf("%*sRows in a %s:", MARGIN, "", d->braille ? "dot" : "cell");
    uint64_t least = 1;
    for (unsigned level = 0; level < LEVELS && least <= d->tops[level]; least = d->tops[level++] + 1) {
        fputs("  ", stdout);
        put_mark(d, least, 0xff);
        printf(" %s", show_count(least).text);
        if (d->tops[level] > least) printf("-%s", show_count(d->tops[level]).text);
    }
    putchar('\n');
}

static void draw(drawing *d, const char *table) {
    const calve_map *m = &d->map;
    show_text(table, stdout), putchar('.'), show_text(m->column, stdout);
    printf(": %s", show_things(m->rows, "row").text);
    if (m->rows_without_place) printf(", and %s with no place", show_count(m->rows_without_place).text);
    m->srid ? printf(" (SRID %d)\n", m->srid) : putchar('\n');
    if (!m->width) return;
    d->columns = d->braille ? (m->width + DOTS_ACROSS - 1) / DOTS_ACROSS : m->width;
    d->lines = d->braille ? (m->height + DOTS_DOWN - 1) / DOTS_DOWN : m->height;
    choose_levels(d);
    put_border(d, m->max_y, "┌", "┐");
    for (unsigned line = 0; line < d->lines; line++) {
        printf("%*s│", MARGIN, "");
        for (unsigned column = 0; column < d->columns; column++) put_character(d, column, line);
        puts("│");
    }
    put_border(d, m->min_y, "└", "┘");
    put_legend(d);
}

static void report_real(const char *key, double n) {
    char text[32];
    snprintf(text, sizeof text, "%.17g", n);
    report_literal(key, isfinite(n) ? text : "null");
}

static void print_json(const calve_map *m) {
    report_open(NULL, '{');
    report_text("column", m->column);
    report_number("srid", m->srid);
    report_number("rows", (int64_t)m->rows);
    report_number("rows_without_place", (int64_t)m->rows_without_place);
    const struct {
        const char *key;
        double at;
    } edges[] = {{"min_x", m->min_x}, {"min_y", m->min_y}, {"max_x", m->max_x}, {"max_y", m->max_y}};
    for (size_t i = 0; i < sizeof edges / sizeof *edges; i++) report_real(edges[i].key, m->width ? edges[i].at : NAN);
    report_open("grid", '[');
    for (unsigned y = 0; y < m->height; y++) {
        report_open(NULL, '[');
        for (unsigned x = 0; x < m->width; x++) report_number(NULL, (int64_t)m->counts[y * m->width + x]);
        report_close(']');
    }
    report_close(']');
    report_close('}');
}

static calve_map_options fit_terminal(bool *braille) {
    struct winsize size = {0};
    const char *no_colour = getenv("NO_COLOR"), *kind = getenv("TERM");
    bool terminal = ioctl(fileno(stdout), TIOCGWINSZ, &size) == 0;
    *braille = terminal && !(no_colour && *no_colour) && !(kind && strcmp(kind, "dumb") == 0);
    unsigned columns = terminal ? show_terminal_width(stdout) : PLAIN_COLUMNS;
    columns = columns > MARGIN + 2 + LEAST_COLUMNS ? columns - MARGIN - 2 : LEAST_COLUMNS;
    unsigned lines = size.ws_row > 2 * OTHER_LINES ? size.ws_row - (unsigned)OTHER_LINES : PLAIN_LINES;
    return *braille ? (calve_map_options){columns * DOTS_ACROSS, .height = lines * DOTS_DOWN}
                    : (calve_map_options){columns, lines, .tall_cells = true};
}

calve_status map_show(calve_session *session, const invocation *call, calve_error *err) {
    drawing d = {0};
    const char *table = call->operands.items[0];
    calve_map_options size = call->json ? (calve_map_options){0} : fit_terminal(&d.braille);
    if (calve_inspect_map(session, table, &size, &d.map, err) != CALVE_OK) return err->code;
    call->json ? print_json(&d.map) : draw(&d, table);
    return CALVE_OK;
}
