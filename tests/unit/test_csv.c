/* The rules of delimited text, and what is guessed about a file, by example. */
#include "csv_harness.h"

#include "format/csv/dialect.h"

#include <libdeflate.h>
#include <setjmp.h>
#include <stdarg.h>
#include <zstd.h>

#include <cmocka.h>

#define BYTES(literal) ((span){literal, sizeof(literal) - 1})

/* An outcome that ends with ... is matched as far as it goes. */
static void check_with(span text, reading how, const char *outcome) {
    SCOPED(buffer_free) buffer got = {0};
    how.explain = true;
    read_text(text, how, &got);
    size_t size = strlen(outcome);
    if (size > 3 && !strcmp(outcome + size - 3, "...") && got.size >= size - 3) {
        got.size = size - 3;
        buffer_text(&got, "...");
    }
    assert_string_equal(buffer_string(&got), outcome);
}

static void check_rows(const char *delimiter, const char *text, const char *outcome) {
    check_with(span_of(text), (reading){.options = {.delimiter = delimiter, .header = HEADER_ABSENT}}, outcome);
}

static void check_guess(const char *text, const char *outcome) { check_with(span_of(text), (reading){0}, outcome); }

static field id_name[] = {{.name = "id", .type.kind = TYPE_INT}, {.name = "name", .type.kind = TYPE_STRING}};
static field name_city[] = {{.name = "name", .type.kind = TYPE_STRING}, {.name = "city", .type.kind = TYPE_STRING}};
static field id_day[] = {{.name = "id", .type.kind = TYPE_INT}, {.name = "day", .type.kind = TYPE_DATE}};

static void check_expecting(field *fields, size_t count, const char *text, const char *outcome) {
    check_with(span_of(text), (reading){.options.expected = &(schema){fields, count}}, outcome);
}

#define COMMA_HEADER "--delimiter ',' --header\n"
#define COMMA_DATA "--delimiter ',' --no-header\n"
#define UNCLEAR "error: t line 1: cannot tell whether ..."

static void quotes(void **state) {
    (void)state;
    check_rows(",", "\"a,b\",\"x \"\"y\"\"\",\"\",\n1,2,3,4", "1:[a,b][x \"y\"][]~\n2:[1][2][3][4]\n");
    check_rows(",", "1,\"a\r\nb\"\r\n2,c\r\n", "1:[1][a\r\nb]\n3:[2][c]\n");
    check_rows(",", "1,5\" disk\n2,3\" disk\n", "1:[1][5\" disk]\n2:[2][3\" disk]\n");
    check_rows(",", "1,a\n2,\"b\"c\n3,d\n", "1:[1][a]\n2!2,\"b\"c has text after a closing quote\n3:[3][d]\n");
}

static void a_stray_quote_never_swallows_rows(void **state) {
    (void)state;
    check_guess("1,\"a\"\n2,\"b\n3,c\n", COMMA_DATA "1:[1][a]\nerror: t line 2: a quote opens here and is never...");
    check_guess("1,\"a\n2,b\n", "error: t line 1: a quote opens here and is never closed...");
    check_rows(",", "1,a\n\"x\ny\",\"b\n", "1:[1][a]\nerror: t line 3: a quote opens here...");
    check_rows(",", "1,a\n2,\"b\n3,\"c\"\n", "1:[1][a]\nerror: t line 2: a quote joins lines 2 to 3...");
    check_rows(",", "1,a\n2,\"b\n3,c\",d\n",
               "1:[1][a]\n2!2,\"b\n3,c\",d has 3 fields, but 2 are expected (quotes join 2 lines into this row)\n");
}

static void lines(void **state) {
    (void)state;
    check_rows(",", "1,a\r2,b\r", "1:[1][a]\n2:[2][b]\n");
    check_rows(",", "\n\r\n1,a\r\n\n2,b\r3,c", "3:[1][a]\n5:[2][b]\n6:[3][c]\n");
    check_rows(",", "a\n\n\"\"\nb\n\n", "1:[a]\n3:[]\n4:[b]\n");
    check_rows(",", "1,a\n,\n", "1:[1][a]\n2:~~\n");
    check_guess("\xef\xbb\xbf"
                "7,a\n",
                COMMA_DATA "1:[7][a]\n");
    check_guess("", "");
    check_guess("\xef\xbb\xbf\r\n\n", "");
    check_guess("a,b", COMMA_HEADER "<a><b>\n");
}

static void short_and_long_rows(void **state) {
    (void)state;
    check_rows(",", "1,a\n2\n\n3,c,\n4,d\n",
               "1:[1][a]\n2!2 has 1 field, but 2 are expected\n4!3,c, has 3 fields, but 2 are expected\n5:[4][d]\n");
    check_rows(";", "1;a\r\n9; x ;zz\r\n2;b\r\n", "1:[1][a]\n2!9; x ;zz has 3 fields, but 2 are expected\n3:[2][b]\n");
}

static void a_delimiter_at_the_end_of_every_line(void **state) {
    (void)state;
    check_rows("|", "1|a|\n2||\n3|c\n4|\n5|e|\n",
               "1:[1][a]\n2:[2]~\n3!3|c does not end with a delimiter, as the other lines do\n"
               "4!4| has 1 field, but 2 are expected\n5:[5][e]\n");
    check_guess("a,b\n1,2,\n3,4,\n", COMMA_HEADER "<a><b>\n2:[1][2]\n3:[3][4]\n");
    check_guess("a,b,\n1,2,\n", COMMA_HEADER "<a><b>\n2:[1][2]\n");
    check_guess("a,b,\n1,2,3\n", COMMA_HEADER "<a><b><c3>\n2:[1][2][3]\n");
    check_guess("1,a,\n2,b,\n", COMMA_DATA "1:[1][a]~\n2:[2][b]~\n");
    check_expecting(id_name, 2, "1,a,\n2,b,\n", COMMA_DATA "1:[1][a]\n2:[2][b]\n");
    check_expecting(id_name, 2, "1|\n2|\n", "--delimiter '|' --no-header\n1:[1]~\n2:[2]~\n");
}

static void given_delimiters(void **state) {
    (void)state;
    check_rows("\\t", "1\ta,b\n", "1:[1][a,b]\n");
    check_rows("||", "a|b|||c||\"d||e\"\n", "1:[a|b][|c][d||e]\n");
    check_rows("\xc2\xa7", "\xc2\xa3\xc2\xa7x\n", "1:[\xc2\xa3][x]\n");
    check_rows("", "a\n", "error: the delimiter is empty");
    check_rows("\"", "a\n", "error: the delimiter cannot hold a quote or a line end");
    check_rows("seventeen bytes..", "a\n", "error: the delimiter is longer than 16 bytes");
}

static void guessed_delimiters(void **state) {
    (void)state;
    check_guess("a;b\n1,5;2,5\n", "--delimiter ';' --header\n...");
    check_guess("1,5;2,5\n3,5;4,5\n", "--delimiter ';' --no-header\n...");
    check_guess("a\tb\nx, y\tz\n", "--delimiter '\\t' --header\n...");
    check_guess("1,x|y,3\n2,z|w,4\n", COMMA_DATA "...");
    check_guess("\"a;b;c\",\"d\"\n\"e;f;g\",\"h\"\n", COMMA_HEADER "...");
    check_guess("a,b\n1\n2\n", COMMA_HEADER "<a><b>\n2!1 has 1 field...");
    check_guess("name\nx\ny\n", COMMA_HEADER "<name>\n2:[x]\n3:[y]\n");
    check_expecting(name_city, 1, "name\nDoe, J\nRoe, R\n", "--delimiter ';' --header\n<name>\n2:[Doe, J]\n...");
    check_expecting(id_name, 2, "1|a,b,c\n2|d,e,f\n", "--delimiter '|' --no-header\n...");
}

static void headers_without_expected_columns(void **state) {
    (void)state;
    check_guess("0.0\n4.5\n6.1\n", COMMA_DATA "1:[0.0]\n2:[4.5]\n3:[6.1]\n");
    check_guess("x,01/02/1965\ny,01/04/1965\n", COMMA_DATA "...");
    check_guess("550e8400-e29b-41d4-a716-446655440000,x\n650e8400-e29b-41d4-a716-446655440000,y\n", COMMA_DATA "...");
    check_guess("name,city\nAda,London\n", COMMA_HEADER "...");
    check_guess(",a\n0,x\n1,y\n", COMMA_HEADER "<c1><a>\n...");
    check_guess("NULL,x\n1,y\n", UNCLEAR);
    check_guess("id,2023\n1,5\n2,6\n", UNCLEAR);
    check_guess("country,2023,2024\nChad,1.5,2.5\n", UNCLEAR);
    check_guess(" a ,A,,a_2,c3\n1,2,3,4,5\n", COMMA_HEADER "<a><A_2_><c3_><a_2><c3>\n...");
    check_guess("caf\xe9,b\n1,2\n", "error: t line 1: the header \"caf\\xE9,b\" is not UTF-8; name the file's...");
    check_guess("Report;;\n;;\na;b;c\n1;2;3\n", "--delimiter ';' --skip-rows 2 --header\n<a><b><c>\n4:[1][2][3]\n");
    check_guess("As of;1.5.2025\na;b;c\n1;2;3\n", "--delimiter ';' --skip-rows 1 --header\n<a><b><c>\n...");
    check_guess("1,,\n2,y,z\n", COMMA_DATA "...");
    check_guess("a|b\nx|y|\n", "--delimiter '|' --header\n<a><b>\n2:[x][y]\n");
    check_guess("Sales in May\n\na,b\n1,2\n", "--delimiter ',' --skip-rows 2 --header\n<a><b>\n...");
    check_guess("x,,\na,b,c\nd,e,f\n", "error: t: line 2 may be a header under title rows; give --skip-rows 1...");
}

static void headers_with_expected_columns(void **state) {
    (void)state;
    check_expecting(id_name, 2, " NAME ,Id\nx,1\n", COMMA_HEADER "<NAME><Id>\n2:[x][1]\n");
    check_expecting(id_name, 2, "id,label\n1,x\n", COMMA_HEADER "...");
    check_expecting(id_name, 2, "id,name,2024,x,y\n1,x,2,3,4\n", COMMA_HEADER "...");
    check_expecting(id_name, 2, "1,name\n2,x\n", COMMA_DATA "1:[1][name]\n...");
    check_expecting(id_name, 2, "1.5,x\n2,y\n", COMMA_DATA "...");
    check_expecting(id_name, 2, ",x\n2,y\n", UNCLEAR);
    check_expecting(id_name, 2, "key,label\n1,x\n", UNCLEAR);
    check_expecting(id_day, 2, "oops,2024-01-01\n2,2024-01-02\n", COMMA_DATA "...");
    check_expecting(id_day, 2, "N/A,N/A\n2,2024-01-02\n", UNCLEAR);
    check_expecting(id_day, 2, "key,when\n2,2024-01-02\n", COMMA_HEADER "...");
    check_expecting(name_city, 2, "Ada,London\nAlan,Wilmslow\n", UNCLEAR);
    check_expecting(name_city, 2, "007,London\n008,Wilmslow\n", COMMA_DATA "...");
}

static void files_that_are_not_text(void **state) {
    (void)state;
    check_with(BYTES("\xff\xfe"
                     "a\0\n\0"),
               (reading){0}, "error: t: the file is UTF-16 text; give --encoding UTF-16");
    check_with(BYTES("a\0b\0"), (reading){0}, "error: t: the file has NUL bytes...");
    check_with(BYTES("ORC\0\0"), (reading){0}, "error: t: the file is ORC...");
    check_guess("ORCID\nx\n", COMMA_HEADER "<ORCID>\n2:[x]\n");
    check_guess("PK\3\4", "error: t: the file is a zip archive...");
    check_guess("Obj\1", "error: t: the file is Avro...");
    check_guess("BZh91AY&SY", "error: t: the bzip2 data ends too soon...");
}

static void check_encoded(const char *encoding, span text, const char *outcome) {
    check_with(text, (reading){.options = {.delimiter = ",", .header = HEADER_ABSENT, .encoding = encoding}}, outcome);
}

static void encodings(void **state) {
    (void)state;
    check_encoded("latin1", BYTES("1,caf\xe9"), "1:[1][caf\xc3\xa9]\n");
    check_encoded("UTF-16", BYTES("\xfe\xff\0x\0,\x20\xac"), "1:[x][\xe2\x82\xac]\n");
    check_encoded("UTF-16LE", BYTES("\xff\xfex\0"), "1:[x]\n");
    check_encoded("UTF-16LE", BYTES("x\0y"), "error: t: the text is not valid UTF-16LE at byte 3...");
    check_encoded("ASCII", BYTES("ab\xe9"), "error: t: the text is not valid ASCII at byte 3...");
    check_encoded("ASCII//IGNORE", BYTES("a"), "error: t: the encoding \"ASCII//IGNORE\" is unknown...");
    check_encoded("klingon", BYTES("a"), "error: t: the encoding \"klingon\" is unknown...");
}

static void add_gzip(buffer *out, span text) {
    struct libdeflate_compressor *z = libdeflate_alloc_compressor(1);
    size_t room = libdeflate_gzip_compress_bound(z, text.size);
    char *to = buffer_room(out, room);
    out->size += libdeflate_gzip_compress(z, text.data, text.size, to, room);
    libdeflate_free_compressor(z);
}

static void add_zstd(buffer *out, span text) {
    ZSTD_CCtx *z = ZSTD_createCCtx();
    ZSTD_CCtx_setParameter(z, ZSTD_c_checksumFlag, 1);
    size_t room = ZSTD_compressBound(text.size);
    char *to = buffer_room(out, room);
    out->size += ZSTD_compress2(z, to, room, text.data, text.size);
    ZSTD_freeCCtx(z);
}

static void (*const compressors[])(buffer *, span) = {add_gzip, add_zstd};

static void add_numbered_rows(buffer *text, unsigned rows) {
    for (unsigned i = 0; i < rows; i++) buffer_printf(text, "%u,\"%x\n\xe2\x82\xac\"\n", i, i * 2654435761u);
}

static void compressed_text_reads_like_plain_text(void **state) {
    (void)state;
    SCOPED(buffer_free) buffer text = {0};
    SCOPED(buffer_free) buffer wanted = {0};
    SCOPED(buffer_free) buffer got = {0};
    add_numbered_rows(&text, 40000);
    reading how = {.options = {.threads = 3, .cursor_bytes = 30011}};
    read_text(buffer_span(&text), how, &wanted);
    assert_non_null(strstr(buffer_string(&wanted), "79999:[39999]"));
    for (size_t i = 0; i < 4; i++) {
        SCOPED(buffer_free) buffer stored = {0};
        compressors[i % 2](&stored, (span){text.data, 100001});
        compressors[i % 2](&stored, span_of(""));
        compressors[i % 2](&stored, (span){text.data + 100001, text.size - 100001});
        how.options.encoding = i < 2 ? NULL : "UTF-8";
        read_text(buffer_span(&stored), how, &got);
        assert_true(span_equal(buffer_span(&got), buffer_span(&wanted)));
    }
}

static bool fails(span stored, unsigned threads) {
    SCOPED(buffer_free) buffer got = {0};
    read_text(stored, (reading){.options = {.threads = threads, .cursor_bytes = 30011}}, &got);
    return memmem(buffer_span(&got).data, got.size, "error: t", 8);
}

static void damaged_streams_fail(void **state) {
    (void)state;
    for (size_t i = 0; i < 4; i++) {
        SCOPED(buffer_free) buffer text = {0};
        SCOPED(buffer_free) buffer stored = {0};
        bool large = i >= 2;
        add_numbered_rows(&text, large ? 8000 : 20);
        compressors[i % 2](&stored, buffer_span(&text));
        size_t first_member = stored.size;
        compressors[i % 2](&stored, span_of("1,a\n"));
        for (size_t size = large ? first_member - 9 : 4; size <= stored.size; size++)
            assert_int_equal(fails((span){stored.data, size}, large ? 3 : 1),
                             size != first_member && size != stored.size);
        stored.data[first_member - (i % 2 ? 1 : 5)] ^= 1; /* in the checksum */
        assert_true(fails(buffer_span(&stored), 2));
        stored.data[first_member - (i % 2 ? 1 : 5)] ^= 1;
        buffer_text(&stored, "2,b\n");
        assert_true(fails(buffer_span(&stored), 2));
    }
}

static void add_run(buffer *text, char c, size_t size) {
    memset(buffer_room(text, size), c, size);
    text->size += size;
}

static void limits(void **state) {
    (void)state;
    SCOPED(buffer_free) buffer text = {0};
    SCOPED(buffer_free) buffer got = {0};
    reading how = {.options = {.threads = 2}, .first_line = UINT64_MAX};
    for (int i = 0; i < 20000; i++) buffer_text(&text, "1,a\n");
    size_t good = text.size;
    buffer_text(&text, "2,\"");
    for (size_t i = 0; i < CSV_MAX_RECORD_BYTES / KIB + 2 * KIB; i++) buffer_printf(&text, "%1023s\n", "");
    read_text(buffer_span(&text), how, &got);
    assert_non_null(strstr(buffer_string(&got), "t line 20001: the record that starts here is longer than the limit"));
    text.size = good;
    add_run(&text, ',', 2 * CSV_MAX_FIELDS);
    read_text(buffer_span(&text), how, &got);
    assert_string_equal(buffer_string(&got),
                        "error: t line 20001: the record has more fields than the limit of 100000");
}

static void count_cell(void *context, size_t index, span text) { ((size_t *)context)[index] += text.size + 1; }

static void the_sample_shows_the_first_good_rows(void **state) {
    (void)state;
    SCOPED(buffer_free) buffer text = {0};
    buffer_text(&text, "a,b,c\nshort\n");
    for (int i = 0; i < 5000; i++) buffer_printf(&text, "%099d,,\"\"\n", i);
    file *f = file_of(buffer_span(&text));
    input *in;
    calve_error err;
    size_t seen[3] = {0};
    read_options options = {0};
    assert_int_equal(csv_format.open(f, "t", &options, &in, &err), CALVE_OK);
    assert_int_equal(csv_format.sample(in, 2048, count_cell, seen, &err), CALVE_OK);
    assert_memory_equal(seen, ((size_t[]){2047 * 100, 0, 2047}), sizeof seen);
    csv_format.close(in);
    file_close(f);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(quotes),
        cmocka_unit_test(a_stray_quote_never_swallows_rows),
        cmocka_unit_test(lines),
        cmocka_unit_test(short_and_long_rows),
        cmocka_unit_test(a_delimiter_at_the_end_of_every_line),
        cmocka_unit_test(given_delimiters),
        cmocka_unit_test(guessed_delimiters),
        cmocka_unit_test(headers_without_expected_columns),
        cmocka_unit_test(headers_with_expected_columns),
        cmocka_unit_test(files_that_are_not_text),
        cmocka_unit_test(encodings),
        cmocka_unit_test(compressed_text_reads_like_plain_text),
        cmocka_unit_test(damaged_streams_fail),
        cmocka_unit_test(limits),
        cmocka_unit_test(the_sample_shows_the_first_good_rows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
