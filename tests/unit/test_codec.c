/* Blocks come from each codec's own library. */
#include "base/cpu.h"
#include "format/codec.h"

#include <libdeflate.h>
#include <lz4.h>
#include <setjmp.h>
#include <snappy-c.h>
#include <stdarg.h>
#include <stdlib.h>
#include <zstd.h>

#include <cmocka.h>

enum { ROOM = 200000 };
static char plain[ROOM], block[2 * ROOM];
static unsigned seed = 1;

static size_t below(size_t limit) { return (size_t)rand_r(&seed) % limit; }

/* Noise and repeats of it, of lengths up to `longest`, from near and far. */
static void fill_plain(size_t size, size_t longest) {
    for (size_t at = 0; at < size;) {
        size_t reach = (size_t)2 << below(16), distance = at && below(2) ? 1 + below(MIN(at, reach)) : 0;
        for (size_t end = at + 1 + below(longest); at < end && at < size; at++)
            plain[at] = distance ? plain[at - distance] : (char)below(256);
    }
}

/* Whether the block gives exactly `expected`. It works in arrays with no more slack than is promised. */
static bool gives(codec kind, size_t stored, const char *expected, size_t size) {
    char *in = calloc(stored + PADDING, 1), *out = malloc(size + PADDING);
    memcpy(in, block, stored);
    decompressor d = {0};
    calve_error err;
    bool done = codec_decompress(&d, kind, (span){in, stored}, out, size, &err) == CALVE_OK;
    if (done) assert_memory_equal(out, expected, size);
    decompressor_free(&d);
    free(in);
    free(out);
    return done;
}

static void assert_exact(codec kind, size_t stored, size_t size) {
    assert_true(gives(kind, stored, plain, size));
    assert_false(gives(kind, stored, plain, size + 1));
    assert_false(gives(kind, stored, plain, size - 1));
    assert_false(gives(kind, stored - 1, plain, size));
}

static void snappy_agrees_with_the_library_on_sound_and_damaged_blocks(void **state) {
    (void)state;
    static char expected[ROOM];
    for (int round = 0; round < 600; round++) {
        cpu_active = (cpu_level)below(cpu_supported() + 1);
        size_t size = 1 + below(round % 20 ? 12000 : ROOM - 2), stored = sizeof block;
        fill_plain(size, (size_t)4 << below(8));
        assert_int_equal(snappy_compress(plain, size, block, &stored), SNAPPY_OK);
        assert_exact(CODEC_SNAPPY, stored, size);

        block[below(stored)] = (char)below(256);
        size_t made = size;
        bool sound = snappy_uncompress(block, stored, expected, &made) == SNAPPY_OK && made == size;
        assert_int_equal(gives(CODEC_SNAPPY, stored, expected, size), sound);
    }
}

static void snappy_takes_four_byte_distances(void **state) {
    (void)state;
    memcpy(block, "\x07\x04xy\x13\x02\0\0\0", 9);
    assert_true(gives(CODEC_SNAPPY, 9, "xyxyxyx", 7));
}

static void gzip_may_have_several_members(void **state) {
    (void)state;
    fill_plain(3000, 20);
    struct libdeflate_compressor *c = libdeflate_alloc_compressor(1);
    size_t stored = libdeflate_gzip_compress(c, plain, 1000, block, ROOM);
    stored += libdeflate_gzip_compress(c, plain + 1000, 2000, block + stored, ROOM);
    libdeflate_free_compressor(c);
    assert_exact(CODEC_GZIP, stored, 3000);
}

static void zstd_gives_exactly_its_size(void **state) {
    (void)state;
    fill_plain(3000, 20);
    assert_exact(CODEC_ZSTD, ZSTD_compress(block, ROOM, plain, 3000, 1), 3000);
}

static size_t put_big_endian(size_t at, size_t number) {
    memcpy(block + at, &(uint32_t){__builtin_bswap32((uint32_t)number)}, 4);
    return at + 4;
}

static size_t put_lz4_block(size_t at, size_t first, int size) {
    size_t stored = (size_t)LZ4_compress_default(plain + first, block + at + 4, size, ROOM);
    return put_big_endian(at, stored) + stored;
}

static void lz4_comes_bare_or_in_hadoop_frames(void **state) {
    (void)state;
    fill_plain(3000, 20);
    size_t stored = (size_t)LZ4_compress_default(plain, block, 3000, ROOM);
    assert_exact(CODEC_LZ4, stored, 3000);
    assert_exact(CODEC_LZ4_HADOOP, stored, 3000);

    stored = put_lz4_block(put_big_endian(0, 1000), 0, 1000);
    stored = put_lz4_block(put_lz4_block(put_big_endian(stored, 2000), 1000, 500), 1500, 1500);
    assert_exact(CODEC_LZ4_HADOOP, stored, 3000);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(snappy_agrees_with_the_library_on_sound_and_damaged_blocks),
        cmocka_unit_test(snappy_takes_four_byte_distances),
        cmocka_unit_test(gzip_may_have_several_members),
        cmocka_unit_test(zstd_gives_exactly_its_size),
        cmocka_unit_test(lz4_comes_bare_or_in_hadoop_frames),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
