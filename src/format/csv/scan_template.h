/* scan_template.h: the scanner, which scan.c includes once for each instruction set. It defines LEVEL(name), TARGET
 * and, beside those of text_bits.h, these primitives first:
 *   list(to, bits, base)     writes base + i for each set bit i, and may write anything in two strides
 *   squeeze(to, p, keep)     writes the bytes at p whose bits are set, and may write anything up to to[63] */

/* The LF of each CRLF, and each LF or CR that stands alone. An `inner` stride has text after it. */
TARGET ALWAYS_INLINE uint64_t LEVEL(line_ends)(const csv_dialect *d, span text, size_t at, bool inner,
                                               uint64_t *returns) {
    uint64_t live = live_bytes(text, at, inner), feed_follows = LEVEL(equal)(text.data + at + 1, '\n');
    if (!inner) feed_follows &= live >> 1;
    *returns = LEVEL(equal)(text.data + at, '\r') & (feed_follows | ((uint64_t)d->feeds_only - 1));
    return (LEVEL(equal)(text.data + at, '\n') | (*returns & ~feed_follows)) & live;
}

TARGET ALWAYS_INLINE stride LEVEL(classify)(lexer *x, const csv_dialect *d, span text, size_t at, bool inner) {
    uint64_t live = live_bytes(text, at, inner), returns;
    uint64_t line_ends = LEVEL(line_ends)(d, text, at, inner, &returns);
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

TARGET ALWAYS_INLINE void LEVEL(survey_stride)(csv_survey *found, const csv_dialect *d, span text, size_t at,
                                               bool inner) {
    uint64_t returns;
    found->lines += count_bits(LEVEL(line_ends)(d, text, at, inner, &returns));
    if (LEVEL(equal)(text.data + at, d->quote) & live_bytes(text, at, inner)) found->quotes_end = at + CSV_STRIDE;
}

TARGET static csv_survey LEVEL(survey)(const csv_dialect *d, span text) {
    csv_survey found = {0};
    size_t at = 0;
    for (; at + CSV_STRIDE < text.size; at += CSV_STRIDE) LEVEL(survey_stride)(&found, d, text, at, true);
    LEVEL(survey_stride)(&found, d, text, at, false);
    found.quotes_end = MIN(found.quotes_end, text.size);
    return found;
}

TARGET static size_t LEVEL(last_record_end)(const csv_dialect *dialect, span text, bool inside_quotes) {
    const csv_dialect d = *dialect;
    lexer x = {.inside = -(uint64_t)inside_quotes, .after_separator = 1};
    size_t at = 0, end = 0;
    for (; at + CSV_STRIDE < text.size; at += CSV_STRIDE)
        end = after_last(LEVEL(classify)(&x, &d, text, at, true).line_ends, at, end);
    return after_last(LEVEL(classify)(&x, &d, text, at, false).line_ends, at, end);
}

/* Classifies up to CSV_RUN strides, and lists their separators only then: two short chains of dependent instructions
 * overlap far better than one long one. `plain` strides have no quote and one-byte delimiters; the run ends before
 * any other. Returns the offset reached. */
TARGET ALWAYS_INLINE size_t LEVEL(index_run)(lexer *x, const csv_dialect *d, span text, size_t from, bool plain,
                                             csv_index *index) {
    uint64_t found[CSV_RUN];
    size_t strides = 0, at = from, end = MIN(from + CSV_RUN * CSV_STRIDE, (text.size - 1) / CSV_STRIDE * CSV_STRIDE);
    for (; at < end && index->lines < index->line_goal; at += CSV_STRIDE) {
        if (!plain) {
            found[strides++] = note_stride(index, at, LEVEL(classify)(x, d, text, at, true));
            continue;
        }
        if (UNLIKELY(LEVEL(equal)(text.data + at, d->quote))) break;
        uint64_t returns, line_ends = LEVEL(line_ends)(d, text, at, true, &returns);
        found[strides++] = line_ends | LEVEL(equal)(text.data + at, d->delimiter[0]);
        index->lines += count_bits(line_ends);
    }
    if (!plain && at == from) {
        found[strides++] = note_stride(index, at, LEVEL(classify)(x, d, text, at, false));
        at += CSV_STRIDE;
    }
    for (size_t i = 0; i < strides; i++) {
        LEVEL(list)(index->separators + index->separator_count, found[i], (uint32_t)(from + i * CSV_STRIDE));
        index->separator_count += count_bits(found[i]);
    }
    return at;
}

TARGET ALWAYS_INLINE void LEVEL(index_with)(const csv_dialect d, span text, csv_index *out) {
    csv_index index = *out; /* a copy, which the compiler can keep in registers */
    size_t at = 0;
    for (size_t from = SIZE_MAX; d.delimiter_size == 1 && at != from && wants_more(&index, text, at);)
        from = at, at = LEVEL(index_run)(NULL, &d, text, at, true, &index);
    size_t plain_strides = at / CSV_STRIDE, count = index.separator_count;
    lexer x = {.after_separator = !at || (count && index.separators[count - 1] == at - 1)};
    while (wants_more(&index, text, at)) at = LEVEL(index_run)(&x, &d, text, at, false, &index);
    if (index.any_doubled || index.any_stray) memset(index.marks, 0, plain_strides * sizeof *index.marks);
    *out = index;
}

TARGET static void LEVEL(index)(const csv_dialect *d, span text, csv_index *out) {
    if (d->delimiter_size == 1)
        LEVEL(index_with)((csv_dialect){{d->delimiter[0]}, 1, d->quote, d->feeds_only}, text, out);
    else
        LEVEL(index_with)(*d, text, out);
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
