/* The scanner and the splitter against the reference parser, on seeded random text. */
#include "csv_harness.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static uint64_t seed;

static size_t below(size_t limit) {
    seed = seed * 6364136223846793005u + 1442695040888963407u;
    return (size_t)(seed >> 33) % limit;
}

#define PICK(...) ((const char *[]){__VA_ARGS__}[below(COUNT_OF(((const char *[]){__VA_ARGS__})))])

static reading random_reading(void) {
    cpu_active = (cpu_level)below(cpu_supported() + 1);
    return (reading){.options.delimiter = PICK(",", ",", ",", "\t", "||", "|~|", "0123456789abcdef"),
                     .positions = 1 + below(4),
                     .batch_rows = below(2) ? 1 + below(9) : 1000};
}

static void add_noise(buffer *text, const char *delimiter, size_t tokens) {
    for (size_t i = 0; i < tokens; i++)
        buffer_text(text, PICK("a", "bcdefg", "|", "~", "\"", "\"", "\"\"", "\n", "\r", "\r\n", delimiter, delimiter));
}

/* The styles differ in how soon the two readings of a part come to agree: at once, seldom or never. */
static void add_field(buffer *text, const char *delimiter, size_t style) {
    if (style == 0 || (style == 1 && below(200))) {
        buffer_text(text, PICK("", "1", "plain text", "more plain text than the others"));
    } else if (style == 2) {
        buffer_text(text, PICK("\"\"", "x", ""));
    } else if (style == 3) {
        buffer_printf(text, "\"%s\"", PICK("\n", "\r\n", delimiter, ""));
    } else if (below(4) == 0) {
        buffer_text(text, PICK("5\" disk", "x\"\"", "a\"b\"c", ""));
    } else {
        buffer_byte(text, '"');
        for (size_t left = below(below(50) ? 6 : 900); left; left--)
            buffer_text(text, PICK("word", " ", "\"\"", "\n", "\r\n", "\r", delimiter));
        buffer_byte(text, '"');
    }
}

static void add_rows(buffer *text, const reading *how, size_t bytes) {
    size_t style = below(6);
    bool flawed = below(2);
    while (text->size < bytes) {
        size_t fields = flawed && !below(40) ? below(7) : how->positions;
        for (size_t i = 0; i < fields; i++) {
            if (i) buffer_text(text, how->options.delimiter);
            add_field(text, how->options.delimiter, style);
        }
        if (flawed && !below(100)) buffer_text(text, "\n\"stray\" text");
        buffer_text(text, PICK("\n", "\n", "\n", "\r\n", "\r"));
    }
}

static void noise_in_one_piece(void **state) {
    (void)state;
    SCOPED(buffer_free) buffer text = {0};
    seed = 1;
    for (int round = 0; round < 4000; round++) {
        reading how = random_reading();
        buffer_clear(&text);
        add_noise(&text, how.options.delimiter, below(80));
        compare_with_reference(buffer_span(&text), how, false);
    }
}

static void cut_at_every_byte(void **state) {
    (void)state;
    SCOPED(buffer_free) buffer text = {0};
    seed = 2;
    for (int round = 0; round < 80; round++) {
        reading how = random_reading();
        buffer_clear(&text);
        add_rows(&text, &how, below(50));
        add_noise(&text, how.options.delimiter, below(12));
        for (size_t piece = 1; piece <= MIN(text.size + 1, 100); piece++) {
            how.options.cursor_bytes = 2 * piece;
            compare_with_reference(buffer_span(&text), how, true);
        }
    }
}

static void many_threads_and_pieces(void **state) {
    (void)state;
    SCOPED(buffer_free) buffer text = {0};
    seed = 3;
    for (int round = 0; round < 150; round++) {
        reading how = random_reading();
        how.options.threads = 1 + (unsigned)below(5);
        how.options.cursor_bytes = (size_t)64 << below(12);
        buffer_clear(&text);
        add_rows(&text, &how, how.options.cursor_bytes * (1 + below(3)) + 2 * KIB);
        if (!below(4)) add_noise(&text, how.options.delimiter, 100);
        compare_with_reference(buffer_span(&text), how, below(4));
    }
}

static void wide_rows(void **state) {
    (void)state;
    SCOPED(buffer_free) buffer text = {0};
    seed = 4;
    for (int round = 0; round < 40; round++) {
        reading how = random_reading();
        how.options.delimiter = PICK(",", "||");
        how.positions = 5 + below(round < 30 ? 30 : 400);
        buffer_clear(&text);
        add_rows(&text, &how, round % 10 ? 20 * KIB : 600 * KIB);
        compare_with_reference(buffer_span(&text), how, false);
    }
}

static void records_longer_than_a_piece(void **state) {
    (void)state;
    SCOPED(buffer_free) buffer text = {0};
    for (int round = 0; round < 3; round++) {
        buffer_text(&text, "1,\"");
        for (int i = 0; i < 30000; i++) buffer_text(&text, round == 1 ? "no line end " : "a \"\"line\"\",\n");
        buffer_text(&text, "\"\n2,b\n");
    }
    reading how = {.options = {.delimiter = ",", .threads = 3, .cursor_bytes = 20 * KIB}, .positions = 2};
    compare_with_reference(buffer_span(&text), how, true);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(noise_in_one_piece),          cmocka_unit_test(cut_at_every_byte),
        cmocka_unit_test(many_threads_and_pieces),     cmocka_unit_test(wide_rows),
        cmocka_unit_test(records_longer_than_a_piece),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
