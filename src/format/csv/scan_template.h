/* scan_template.h: the scanner, which scan.c includes once for each instruction set. It defines LEVEL(name), TARGET
 * and these primitives first:
 *   equal(p, c)              a bit for each of the 64 bytes at p that equals c
 *   parity(bits)             bit i is the exclusive or of bits 0 to i
 *   list(to, bits, base)     writes base + i for each set bit i, and may write anything in two strides
 *   squeeze(to, p, keep)     writes the bytes at p whose bits are set, and may write anything up to to[63] */

/* The LF of each CRLF, and each LF or CR that stands alone. */
TARGET ALWAYS_INLINE uint64_t LEVEL(line_ends)(span text, size_t at, uint64_t live, uint64_t *returns) {
    uint64_t feeds = LEVEL(equal)(text.data + at, '\n') & live;
    *returns = LEVEL(equal)(text.data + at, '\r') & live;
    if (LIKELY(!*returns)) return feeds;
    uint64_t feed_follows = at + CSV_STRIDE < text.size && text.data[at + CSV_STRIDE] == '\n';
    return feeds | (*returns & ~(feeds >> 1 | feed_follows << 63));
}

TARGET ALWAYS_INLINE stride LEVEL(classify)(lexer *x, const csv_dialect *d, span text, size_t at) {
    uint64_t live = live_bytes(text, at), returns;
    uint64_t line_ends = LEVEL(line_ends)(text, at, live, &returns);
    uint64_t quotes = LEVEL(equal)(text.data + at, d->quote) & live;
    uint64_t delimiter_starts = LEVEL(equal)(text.data + at, d->delimiter[0]) & live;
    uint64_t delimiter_ends = delimiter_starts;
    if (UNLIKELY(d->delimiter_size > 1)) delimiter_ends = match_long_delimiters(x, d, text, at, &delimiter_starts);

    uint64_t separators = delimiter_ends | line_ends;
    uint64_t field_starts = separators << 1 | x->after_separator;
    x->after_separator = separators >> 63;
    if (!(quotes | x->after_closer)) return (stride){separators & ~x->inside, line_ends & ~x->inside, 0, {0, 0}};

    /* Quotes open and close by turns, but for those that S1 makes plain. Everything before the first such quote is
     * classified rightly, so they are struck out one at a time. */
    uint64_t inside, closers, after_closers;
    for (;;) {
        inside = LEVEL(parity)(quotes) ^ x->inside;
        closers = quotes & ~inside;
        after_closers = closers << 1 | x->after_closer;
        uint64_t plain = quotes & inside & ~(field_starts | after_closers);
        if (LIKELY(!plain)) break;
        quotes ^= plain & -plain;
    }
    x->inside = -(inside >> 63);
    x->after_closer = closers >> 63;
    uint64_t stray = after_closers & live & ~(quotes | delimiter_starts | line_ends | returns);
    return (stride){separators & ~inside, line_ends & ~inside, quotes, {quotes & after_closers, stray}};
}

TARGET ALWAYS_INLINE void LEVEL(survey_stride)(csv_survey *found, char quote, span text, size_t at, uint64_t live) {
    uint64_t returns;
    found->lines += count_bits(LEVEL(line_ends)(text, at, live, &returns));
    if (LEVEL(equal)(text.data + at, quote) & live) found->quotes_end = at + CSV_STRIDE;
}

TARGET static csv_survey LEVEL(survey)(const csv_dialect *d, span text) {
    csv_survey found = {0};
    size_t at = 0;
    for (; at + CSV_STRIDE <= text.size; at += CSV_STRIDE) LEVEL(survey_stride)(&found, d->quote, text, at, UINT64_MAX);
    if (at < text.size) LEVEL(survey_stride)(&found, d->quote, text, at, live_bytes(text, at));
    found.quotes_end = MIN(found.quotes_end, text.size);
    return found;
}

TARGET static size_t LEVEL(last_record_end)(const csv_dialect *d, span text, bool inside_quotes) {
    lexer x = {.inside = -(uint64_t)inside_quotes, .after_separator = 1};
    size_t end = 0;
    for (size_t at = 0; at < text.size; at += CSV_STRIDE) {
        uint64_t line_ends = LEVEL(classify)(&x, d, text, at).line_ends;
        size_t here = at + CSV_STRIDE - (size_t)__builtin_clzll(line_ends | 1);
        end = line_ends ? here : end;
    }
    return end;
}

/* A tighter loop for the whole strides before the first quote. Returns the offset that it reached. */
TARGET static size_t LEVEL(index_unquoted)(const csv_dialect *d, span text, csv_index *out) {
    const char delimiter = d->delimiter[0], quote = d->quote;
    const size_t line_goal = out->line_goal, limit = out->separator_limit;
    const size_t end = MIN(text.size / CSV_STRIDE * CSV_STRIDE, out->byte_goal);
    uint32_t *separators = out->separators;
    size_t at = 0, count = 0, lines = 0;
    for (; at < end && lines < line_goal && count <= limit; at += CSV_STRIDE) {
        if (UNLIKELY(LEVEL(equal)(text.data + at, quote))) break;
        uint64_t returns, line_ends = LEVEL(line_ends)(text, at, UINT64_MAX, &returns);
        uint64_t found = line_ends | LEVEL(equal)(text.data + at, delimiter);
        LEVEL(list)(separators + count, found, (uint32_t)at);
        count += count_bits(found);
        lines += count_bits(line_ends);
    }
    out->separator_count = count, out->lines = lines;
    return at;
}

TARGET ALWAYS_INLINE void LEVEL(index_from)(const csv_dialect d, span text, size_t at, csv_index *out) {
    const csv_index in = *out; /* a copy, which the stores below cannot change */
    size_t count = in.separator_count, lines = in.lines;
    lexer x = {.after_separator = !at || (count && in.separators[count - 1] == at - 1)};
    uint64_t quotes = 0, doubled = 0, stray = 0;
    for (; at < text.size; at += CSV_STRIDE) {
        if (lines >= in.line_goal || count > in.separator_limit || (at >= in.byte_goal && lines)) break;
        stride s = LEVEL(classify)(&x, &d, text, at);
        LEVEL(list)(in.separators + count, s.separators, (uint32_t)at);
        count += count_bits(s.separators);
        lines += count_bits(s.line_ends);
        in.marks[at / CSV_STRIDE] = s.marks;
        quotes |= s.quotes, doubled |= s.marks.doubled, stray |= s.marks.stray;
    }
    out->separator_count = count, out->lines = lines;
    out->any_quoted = quotes, out->any_doubled = doubled, out->any_stray = stray;
}

TARGET static void LEVEL(index)(const csv_dialect *d, span text, csv_index *out) {
    out->separator_count = out->lines = 0;
    if (d->delimiter_size > 1) {
        LEVEL(index_from)(*d, text, 0, out);
        return;
    }
    size_t at = LEVEL(index_unquoted)(d, text, out);
    LEVEL(index_from)((csv_dialect){{d->delimiter[0]}, 1, d->quote}, text, at, out);
    if (out->any_doubled || out->any_stray) memset(out->marks, 0, at / CSV_STRIDE * sizeof *out->marks);
}

TARGET static void LEVEL(undouble)(span text, const csv_quote_marks *marks, char *to, uint32_t *dropped) {
    size_t total = 0;
    for (size_t at = 0; at < text.size; at += CSV_STRIDE) {
        uint64_t doubled = marks[at / CSV_STRIDE].doubled;
        dropped[at / CSV_STRIDE] = (uint32_t)total;
        LEVEL(squeeze)(to + at - total, text.data + at, ~doubled);
        total += count_bits(doubled);
    }
}

#undef LEVEL
#undef TARGET
