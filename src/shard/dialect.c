#include "shard/dialect.h"

#include "base/calendar.h"
#include "column/print.h"
#include "column/utf8.h"

enum { MOST_DECLARED_LENGTH = 10485760, MOST_LISTED_VALUES = 10000 };
enum { YEAR_1_DAY = -719162, YEAR_10000_DAY = 2932897 };

void dialect_name(const char *name, buffer *out) { print_quoted(span_of(name), '"', out); }
void dialect_string(span text, buffer *out) { print_quoted(text, '\'', out); }

void dialect_table(qualified_name name, buffer *out) {
    dialect_name(name.schema, out);
    buffer_byte(out, '.');
    dialect_name(name.name, out);
}

void dialect_type(const datatype *t, buffer *out) {
    static const char *const names[] = {[TYPE_BOOL] = "boolean",
                                        [TYPE_INT] = "integer",
                                        [TYPE_LONG] = "bigint",
                                        [TYPE_FLOAT] = "real",
                                        [TYPE_DOUBLE] = "float8",
                                        [TYPE_DATE] = "date",
                                        [TYPE_TIME] = "time",
                                        [TYPE_STRING] = "text",
                                        [TYPE_TIMESTAMP] = "timestamp",
                                        [TYPE_TIMESTAMPTZ] = "timestamptz",
                                        [TYPE_BINARY] = "bytea",
                                        [TYPE_FIXED] = "bytea",
                                        [TYPE_UUID] = "uuid"};
    if (t->kind == TYPE_DECIMAL) {
        buffer_printf(out, "numeric(%d,%d)", t->precision, t->scale);
    } else if (t->kind == TYPE_STRING && t->length && t->length <= MOST_DECLARED_LENGTH) {
        buffer_printf(out, "%s(%u)", t->padded ? "char" : "varchar", t->length);
    } else {
        buffer_text(out, names[t->kind]);
    }
}

bool dialect_same_type(const datatype *a, const datatype *b) {
    SCOPED(buffer_free) buffer x = {0}, y = {0};
    dialect_type(a, &x), dialect_type(b, &y);
    return !x.failed && span_equal(buffer_span(&x), buffer_span(&y));
}

bool dialect_compares(const datatype *t) {
    value_member member = value_member_of(t);
    if (t->kind == TYPE_DOUBLE) return true;
    return t->kind == TYPE_STRING ? !t->padded : (member == VALUE_INTEGER || member == VALUE_WIDE) && !t->interval;
}

void dialect_operand(const char *name, const datatype *t, bool ordering, buffer *out) {
    dialect_name(name, out);
    if (ordering && t->kind == TYPE_STRING) buffer_text(out, " COLLATE \"C\"");
}

bool dialect_value(const datatype *t, const value *v, buffer *out) {
    if (v->null) return buffer_text(out, "NULL"), true;
    if (t->kind == TYPE_STRING) {
        dialect_string(v->bytes, out);
        return !v->bytes.size || (!memchr(v->bytes.data, 0, v->bytes.size) && utf8_valid(v->bytes));
    }
    bool is_moment = t->kind >= TYPE_DATE, is_quoted = is_moment || t->kind == TYPE_DOUBLE;
    if (is_quoted) dialect_type(t, out), buffer_text(out, " '");
    print_value(t, v, out);
    if (is_quoted) buffer_byte(out, '\'');
    if (!is_moment) return true;
    int64_t day = t->kind == TYPE_DATE ? v->integer : floor_div(v->integer, US_PER_DAY);
    return t->kind == TYPE_TIME ? day == 0 : day > YEAR_1_DAY && day < YEAR_10000_DAY - 1;
}

static bool print_end(const field *f, const value *end, const char *comparison, buffer *out) {
    if (end->null) return true;
    buffer_text(out, " AND ");
    dialect_operand(f->name, &f->type, comparison[0] != '=', out);
    buffer_printf(out, " %s ", comparison);
    return dialect_value(&f->type, end, out);
}

static bool print_condition(const field *f, const scan_condition *c, buffer *out) {
    dialect_name(f->name, out);
    if (c->kind == CONDITION_NULL) return buffer_text(out, " IS NULL"), true;
    if (!dialect_compares(&f->type)) return false;
    if (c->kind == CONDITION_RANGE) {
        buffer_text(out, " IS NOT NULL");
        if (!c->lower.null && value_compare(&f->type, &c->lower, &c->upper) == 0)
            return print_end(f, &c->lower, "=", out);
        return print_end(f, &c->lower, c->lower_excluded ? ">" : ">=", out) &&
               print_end(f, &c->upper, c->upper_excluded ? "<" : "<=", out);
    }
    bool exact = c->kind == CONDITION_IN && c->count <= MOST_LISTED_VALUES;
    buffer_text(out, c->count ? " IN (" : " IN (NULL");
    for (size_t i = 0; exact && i < c->count; i++) {
        if (i) buffer_text(out, ", ");
        exact = dialect_value(&f->type, &c->values[i], out);
    }
    buffer_byte(out, ')');
    return exact;
}

void dialect_where(const schema *columns, const scan_condition *conditions, size_t count, buffer *out) {
    size_t start = out->size;
    for (const scan_condition *c = conditions; c < conditions + count; c++) {
        if (c->column >= columns->count) continue;
        size_t before = out->size;
        buffer_text(out, before == start ? " WHERE " : " AND ");
        if (!print_condition(&columns->fields[c->column], c, out)) out->size = before;
    }
}
