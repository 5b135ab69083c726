#include "format/csv/remarks.h"

#include "column/ascii.h"
#include "column/spelling.h"
#include "format/csv/evidence.h"

static bool is_among(span text, const char *words) {
    for (size_t size; (size = strcspn(words, "|")); words += size + (words[size] == '|')) {
        span rest = text;
        if (ascii_take_prefix(&rest, (span){words, size}) && !rest.size) return true;
    }
    return false;
}

/* Each starts with one of these letters, in either case. */
ALWAYS_INLINE bool may_start_label(char c) { return (c | 0x20) == 't' || (c | 0x20) == 's' || (c | 0x20) == 'g'; }

static bool is_label(span text) {
    text.size -= text.data[text.size - 1] == ':';
    return is_among(text, "total|totals|grand total|subtotal|sum|summe|gesamt|gesamtsumme|gesamtergebnis|totale|totaal|"
                          "total general|total général|suma");
}

static bool is_number(span text) {
    spelling_clue clue = spelling_clue_of(text);
    return clue >= CLUE_NUMBER && clue < CLUE_DATE;
}

bool csv_row_is_total(const csv_block *b, size_t row, size_t *label) {
    size_t filled = 0;
    for (size_t i = 0; i < b->fields[row]; i++) {
        span cell = csv_trimmed_cell(b, row, i);
        if (!cell.size) continue;
        if (filled ? !is_number(cell) : !is_label(cell)) return false;
        if (!filled++) *label = i;
    }
    return filled > 1;
}

size_t csv_drop_totals(csv_block *b, bool anywhere) {
    size_t rows = b->rows;
    for (size_t row = rows, label; row--;) {
        const char *start = b->base + b->opens[row];
        if (LIKELY(!anywhere && !may_start_label(start[*start == b->dialect.quote]))) continue;
        if (csv_row_is_total(b, row, &label) && (anywhere || label == 0)) csv_block_drop_row(b, row);
    }
    return rows - b->rows;
}

bool csv_field_has_values(const csv_block *b, size_t first_row, size_t index) {
    size_t values = 0, others = 0;
    for (size_t row = first_row, label; row < b->rows; row++) {
        span cell = csv_trimmed_cell(b, row, index);
        if (csv_looks_like_value(cell))
            values++;
        else if (!cell.size || csv_looks_missing(cell))
            others++;
        else if (!csv_row_is_total(b, row, &label))
            return false;
    }
    return values > others;
}

static bool may_be_text(const schema *expected, span name) {
    for (const field *f = expected->fields; f < expected->fields + expected->count; f++)
        if (ascii_names_alike(name, span_of(f->name))) return f->type.kind == TYPE_STRING;
    return true;
}

/* M and L are sizes and grades more often than units, so a single letter must have its case. */
static bool is_unit(span text) {
    if (text.size == 1) return *text.data && strchr("%$gtmlshWV", *text.data);
    return (text.size && spelling_currency_size(text) == text.size) ||
           is_among(text, "°|°C|°F|USD|EUR|GBP|CHF|JPY|pcs|units|mg|kg|lb|lbs|mm|cm|km|ft|m2|m3|m²|m³|ml|ms|sec|min|"
                          "days|m/s|km/h|mph|kW|kWh|Hz|Pa|hPa|kPa|bar|psi|rpm|ppm");
}

/* Brackets alone make no unit: (null) and [deleted] are values. */
static span without_brackets(span text) {
    char first = text.data[0], last = text.data[text.size - 1];
    bool bracketed = (first == '[' && last == ']') || (first == '(' && last == ')');
    return bracketed ? (span){text.data + 1, text.size - 2} : text;
}

bool csv_second_row_is_units(const csv_block *b, const schema *expected) {
    size_t clear = 0, letters = 0;
    bool fits = expected;
    for (size_t i = 0; b->rows > 2 && b->fields[1] > 1 && i < b->fields[1]; i++) {
        span cell = csv_trimmed_cell(b, 1, i);
        if (!cell.size || ascii_is_word(cell, "-")) continue;
        if (!is_unit(without_brackets(cell)) || !csv_field_has_values(b, 2, i)) return false;
        bool letter = cell.size == 1 && ascii_is_letter(*cell.data);
        letters += letter, clear += !letter;
        fits = fits && may_be_text(expected, csv_trimmed_cell(b, 0, i));
    }
    return !fits && (clear || letters > 1);
}
