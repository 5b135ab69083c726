/* json.h: what the files of this folder share about the metadata document. Not for other folders. */
#pragma once

#include "base/json_text.h"
#include "iceberg/metadata.h"

/* A primitive field in the latest schema that has it. */
typedef struct {
    int32_t id;
    datatype type;
    const json_t *json; /* NULL for an element, a key or a value */
} known_field;

struct metadata_state {
    json_t *document; /* all but the snapshots, which have their own text */
    json_t *retired;  /* members that changes replaced, whose strings the view may have lent */
    arena arena;
    const json_t *schema_json;
    known_field *fields; /* by id */
    size_t nfields;
    bool changed; /* since the last read or write */
};

const known_field *metadata_known_field(const table_metadata *m, int32_t field_id);

/* Takes the document, on failure too. `snapshots` is a JSON array, or empty; it counts if the document has none. */
FALLIBLE metadata_take_document(json_t *document, span snapshots, const char *file, table_metadata **out,
                                calve_error *err);

/* The array of snapshots in a document's text, which ends as a buffer_string does. Empty if it must be parsed with the
 * rest, to be checked. */
span snapshots_find_text(const char *document);
/* Each adds those of a JSON array to the view, where m->current is then to be found again. */
FALLIBLE snapshots_add_text(table_metadata *m, span array, calve_error *err);
FALLIBLE snapshots_add_json(table_metadata *m, const json_t *array, calve_error *err);
void snapshots_print(const table_metadata *m, buffer *out);

/* Each brings one part of the view up to date with the document. */
FALLIBLE metadata_view_properties(table_metadata *m, calve_error *err);
FALLIBLE metadata_view_schemas(table_metadata *m, calve_error *err);
FALLIBLE metadata_view_specs(table_metadata *m, calve_error *err);
FALLIBLE metadata_view_orders(table_metadata *m, calve_error *err);
FALLIBLE metadata_view_refs(table_metadata *m, calve_error *err);
FALLIBLE metadata_view_logs(table_metadata *m, calve_error *err);

/* Table spec, Appendix C. What is read borrows its names from the JSON. The functions that make JSON return NULL
 * when memory runs out or a name is not UTF-8. */

/* Declared rules come from the properties. */
FALLIBLE schema_from_json(const json_t *json, property_list properties, arena *a, schema *out, calve_error *err);
/* False for a type that we cannot hold. */
bool primitive_from_json(const json_t *json, datatype *out);
/* Keeps the comments and the unknown keys that `old`, which may be NULL, has for the same fields. */
MUST_USE json_t *schema_to_json(const schema *columns, const json_t *old);
/* Replaces the declared rules in an object of properties. */
MUST_USE bool schema_record_rules(const schema *columns, json_t *properties);

FALLIBLE spec_from_json(const json_t *fields, arena *a, partition_spec *out, calve_error *err);
MUST_USE json_t *spec_fields_to_json(const partition_spec *spec);
FALLIBLE order_from_json(const json_t *json, arena *a, sort_order *out, calve_error *err);
MUST_USE json_t *order_to_json(const sort_order *order, int32_t id);
