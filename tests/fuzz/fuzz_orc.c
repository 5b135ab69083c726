/* Any bytes as an ORC file and as an LZO block. No small file is shared by threads, so this also enters each stripe
 * through its index. */
#include "format/lzo.h"
#include "format/orc/reader.h"
#include "typed_support.h"

static calve_status seek_in_stripes(file *f, input *in, calve_error *err) {
    (void)in;
    SCOPED(arena_free) arena a = {0};
    orc_footer footer;
    TRY(orc_footer_read(f, &a, &footer, err));
    SCOPED(orc_reader_free) orc_reader r = {0};
    TRY(orc_reader_start(&r, &footer, err));
    for (size_t i = 0; i < footer.schema.columns.count; i++)
        if (!footer.schema.types[footer.schema.numbers[i]].refusal) orc_reader_choose(&r, footer.schema.numbers[i]);
    for (const orc_stripe *s = footer.stripes; s && s < footer.stripes + MIN(footer.stripe_count, 3); s++) {
        if (!footer.stride || footer.stride >= s->rows) continue;
        TRY(orc_reader_enter(&r, s, err));
        TRY(orc_reader_seek(&r, &(uint64_t){footer.stride}, MIN(2 * footer.stride, s->rows), KIB, err));
    }
    return CALVE_OK;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char plain[4 * KIB];
    size_t made = sizeof plain;
    require(!lzo_decode((span){(const char *)data, size}, plain, &made) || made <= sizeof plain);
    return fuzz_format(&orc_format, seek_in_stripes, data, size);
}
