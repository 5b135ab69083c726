/* Writing declarations. Tables store them, so what is written here must stay readable by every later version. */
#include "column/declare.h"

#include "column/print.h"
#include "column/utf8.h"

#include <inttypes.h>

static void declare_exact(const datatype *t, buffer *out) {
    if (t->interval) {
        buffer_text(out, t->interval == INTERVAL_DAY_TO_SECOND ? "INTERVAL DAY TO SECOND" : "INTERVAL YEAR TO MONTH");
        return;
    }
    if (!t->precision) {
        buffer_text(out, t->kind == TYPE_INT ? "INT" : "BIGINT");
        return;
    }
    if (t->kind != TYPE_DECIMAL)
        buffer_printf(out, "NUMBER(%d)", t->precision);
    else if (t->whole_zeros)
        buffer_printf(out, "NUMBER(%d,-%d)", t->precision - t->whole_zeros, t->whole_zeros);
    else
        buffer_printf(out, "DECIMAL(%d,%d)", t->precision, t->scale);
    if (!t->rounds) buffer_text(out, " EXACT");
}

static void declare_time(const char *name, const datatype *t, buffer *out) {
    buffer_text(out, name);
    if (t->rounds || t->nanos) buffer_printf(out, "(%d)", t->nanos ? 9 : t->scale);
}

static void declare_string(const datatype *t, buffer *out) {
    buffer_text(out, t->padded ? "CHAR" : t->empty_is_null ? "VARCHAR2" : t->length ? "VARCHAR" : "STRING");
    if (t->length) buffer_printf(out, "(%" PRIu32 " %s)", t->length, t->length_in_chars ? "CHAR" : "BYTE");
}

static void declare_binary(const datatype *t, buffer *out) {
    buffer_text(out, t->geometry ? "GEOMETRY" : t->empty_is_null ? "RAW" : t->length ? "VARBINARY" : "BINARY");
    uint32_t argument = t->geometry ? (uint32_t)MAX(t->srid, 0) : t->length;
    if (argument) buffer_printf(out, "(%" PRIu32 ")", argument);
}

static void declare_name(const char *name, buffer *out) {
    bool plain = *name && !name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_")];
    plain ? buffer_text(out, name) : print_quoted(span_of(name), '"', out);
}

void schema_declare(const schema *columns, buffer *out) {
    for (size_t i = 0; i < columns->count; i++) {
        const field *f = &columns->fields[i];
        if (i) buffer_text(out, ", ");
        declare_name(f->name, out);
        buffer_byte(out, ' ');
        type_declare(&f->type, out);
        if (f->required) buffer_text(out, " NOT NULL");
    }
}

static void declare_nested(const char *name, const datatype *t, buffer *out) {
    buffer_printf(out, "%s<", name);
    if (t->kind == TYPE_STRUCT) {
        schema_declare(&t->children, out);
    } else {
        if (t->kind == TYPE_MAP) type_declare(&t->children.fields[0].type, out), buffer_text(out, ", ");
        const field *element = &t->children.fields[t->kind == TYPE_MAP];
        type_declare(&element->type, out);
        if (element->required) buffer_text(out, " NOT NULL");
    }
    buffer_byte(out, '>');
}

void type_declare(const datatype *t, buffer *out) {
    switch (t->kind) {
    case TYPE_BOOL: buffer_text(out, "BOOLEAN"); break;
    case TYPE_INT:
    case TYPE_LONG:
    case TYPE_DECIMAL: declare_exact(t, out); break;
    case TYPE_FLOAT: buffer_text(out, "FLOAT"); break;
    case TYPE_DOUBLE: buffer_text(out, "DOUBLE"); break;
    case TYPE_DATE: buffer_text(out, "DATE"); break;
    case TYPE_TIME: declare_time("TIME", t, out); break;
    case TYPE_TIMESTAMP: declare_time("TIMESTAMP", t, out); break;
    case TYPE_TIMESTAMPTZ: declare_time("TIMESTAMPTZ", t, out); break;
    case TYPE_STRING: declare_string(t, out); break;
    case TYPE_BINARY: declare_binary(t, out); break;
    case TYPE_FIXED: buffer_printf(out, "FIXED(%" PRIu32 ")", t->length); break;
    case TYPE_UUID: buffer_text(out, "UUID"); break;
    case TYPE_LIST: declare_nested("LIST", t, out); break;
    case TYPE_MAP: declare_nested("MAP", t, out); break;
    case TYPE_STRUCT: declare_nested("STRUCT", t, out); break;
    }
}

type_label type_name(const datatype *t) {
    SCOPED(buffer_free) buffer declared = {0};
    type_declare(t, &declared);
    span text = declared.failed ? span_of("its type") : buffer_span(&declared);
    type_label label;
    bool cut = text.size >= sizeof label.text;
    if (cut) text.size = sizeof label.text - sizeof "...";
    while (cut && text.size && utf8_continues(text.data[text.size])) text.size--;
    memcpy(label.text, text.data, text.size);
    strcpy(label.text + text.size, cut ? "..." : "");
    return label;
}
