#include "iceberg_fixture.h"

#include <libdeflate.h>

static const char version_1[] =
    "{\"format-version\":1,\"location\":\"/t\",\"last-updated-ms\":5,\"last-column-id\":2,"
    "\"schema\":{\"type\":\"struct\",\"fields\":[{\"id\":1,\"name\":\"x\",\"required\":true,\"type\":\"long\"},"
    "{\"id\":2,\"name\":\"d\",\"required\":false,\"type\":\"decimal(9,2)\"}]},"
    "\"partition-spec\":[{\"name\":\"b\",\"transform\":\"bucket[16]\",\"source-id\":1}],"
    "\"current-snapshot-id\":9223372036854775807,"
    "\"snapshots\":[{\"snapshot-id\":9223372036854775807,\"timestamp-ms\":5,\"manifests\":[\"/t/m.avro\"]}]}";

static void version_1_is_read_but_not_changed(void **state) {
    fixture *fx = *state;
    char zipped[1024];
    struct libdeflate_compressor *c = libdeflate_alloc_compressor(6);
    size_t size = libdeflate_gzip_compress(c, version_1, strlen(version_1), zipped, sizeof zipped);
    libdeflate_free_compressor(c);
    REFUSED(metadata_parse((span){zipped, size - 1}, "v1", &fx->m, &err), CALVE_EDATA, "v1: the gzip data");
    OK(metadata_parse((span){zipped, size}, "v1", &fx->m, &err));
    assert_int_equal(fx->m->current->id, INT64_MAX);
    assert_string_equal(fx->m->current->manifests[0], "/t/m.avro");
    assert_string_equal(fx->m->refs[0].name, "main");
    assert_int_equal(fx->m->spec->fields[0].field_id, 1000);
    assert_int_equal(fx->m->spec->fields[0].transform.parameter, 16);
    assert_true(fx->m->schema.fields[1].type.rounds);
    REFUSED(metadata_set_property(fx->m, "a", "b", &err), CALVE_EUSAGE, "format version 1");
}

static void declared_rules_travel_with_the_table(void **state) {
    fixture *fx = *state;
    const char *columns = "a VARCHAR2(30 CHAR), b NUMBER, c NUMBER(5), d DECIMAL(12,2), e LIST<CHAR(3)>, "
                          "f MAP<STRING, TIMESTAMP(3)>, g UUID NOT NULL";
    schema declared;
    OK(schema_parse(columns, &fx->arena, &declared, &err));
    fixture_create(fx, columns, NULL);
    fixture_reload(fx);
    for (size_t i = 0; i < declared.count; i++)
        assert_true(type_equal(&declared.fields[i].type, &fx->m->schema.fields[i].type));
    assert_true(fx->m->schema.fields[6].required);
    assert_int_equal(fx->m->last_column_id, 10);

    fixture_tamper(fx, "\"type\":\"int\"", "\"type\":\"long\"");
    assert_true(type_equal(&fx->m->schema.fields[2].type, &(datatype){.kind = TYPE_LONG}));
}

static void unknown_keys_survive_changes(void **state) {
    fixture *fx = *state;
    fixture_create(fx, "a INT, b VARCHAR2(3)", NULL);
    fixture_append(fx, (data_file){.location = "/a"});
    fixture_tamper(fx, "\"location\"", "\"future\":{\"x\":[1]},\"location\"");
    fixture_tamper(fx, "\"name\":\"a\"", "\"doc\":\"a comment\",\"name\":\"a\"");
    fixture_tamper(fx, "\"type\":\"branch\"", "\"min-snapshots-to-keep\":7,\"type\":\"branch\"");
    const char *old_name = fx->m->schema.fields[0].name;
    field renamed = {"z", 1, false, {.kind = TYPE_LONG}};
    OK(metadata_set_schema(fx->m, &(schema){&renamed, 1}, &err));
    assert_string_equal(old_name, "a");
    fixture_append(fx, (data_file){.location = "/b"});

    const char *text = fixture_text(fx);
    assert_non_null(strstr(text, "\"future\":{\"x\":[1]}"));
    assert_non_null(strstr(text, "\"doc\":\"a comment\",\"name\":\"z\""));
    assert_int_equal(fx->m->refs[0].min_snapshots_to_keep, 7);
    assert_int_equal(fx->m->schema_id, 1);
    assert_int_equal(fx->m->last_column_id, 2);
    assert_null(property_find(fx->m->properties, "calve.type.2"));
    assert_int_equal(metadata_field_type(fx->m, 1)->kind, TYPE_LONG);
    assert_int_equal(metadata_field_type(fx->m, 2)->kind, TYPE_STRING);
    schema first;
    OK(metadata_schema(fx->m, 0, &fx->arena, &first, &err));
    assert_int_equal(first.count, 2);
}

static void snapshots_are_read_however_they_are_spelt(void **state) {
    fixture *fx = *state;
    fixture_create(fx, "a INT", NULL);
    fixture_append(fx, (data_file){.location = "/a"});
    fixture_tamper(fx, "\"summary\":{",
                   "\"later\" : [ {\"snapshot-id\": 1} ] ,\n\"summary\" : { \"n\": 5, \"o\": null,");
    fixture_tamper(fx, "\"operation\"", "\"quoted\": \"a\\\"\\/b\", \"operation\"");
    for (int round = 0; round < 2; round++) {
        fixture_append(fx, (data_file){.location = round ? "/c" : "/b"});
        fixture_reload(fx);
        property_list summary = fx->m->snapshots[0].summary;
        assert_int_equal(fx->m->snapshots[0].id, fx->m->snapshots[1].parent_id);
        assert_string_equal(property_find(summary, "n"), "5");
        assert_null(property_find(summary, "o"));
        assert_string_equal(property_find(summary, "quoted"), round ? "a\"/\xc3\xa9" : "a\"/b");
        assert_non_null(strstr(fixture_text(fx), "\"later\""));
        if (!round) fixture_tamper(fx, "\\/b\"", "\\/\\u00e9\"");
    }
}

static void damaged_snapshots_are_refused(void **state) {
    fixture *fx = *state;
    static const char *const damaged[] = {"7",
                                          "{\"snapshot-id\":1}",
                                          "{\"manifest-list\":\"/l\"}",
                                          "{\"snapshot-id\":1,\"manifests\":[2]}",
                                          "{\"snapshot-id\":9223372036854775808,\"manifest-list\":\"/l\"}",
                                          "{\"snapshot-id\":1,\"manifest-list\":\"/l\\u0000\"}",
                                          "{\"snapshot-id\":1,\"manifest-list\":\"/l\xff\"}",
                                          "{\"snapshot-id\":1,\"manifest-list\":\"/l\",}"};
    const char *array = strstr(version_1, "[{\"snapshot-id") + 1;
    for (size_t i = 0; i < COUNT_OF(damaged); i++) {
        const char *text =
            arena_printf(&fx->arena, "%.*s%s,%s", (int)(array - version_1), version_1, damaged[i], array);
        REFUSED(metadata_parse(span_of(text), "v1", &fx->m, &err), CALVE_EDATA, "v1: ");
    }
}

static void logs_run_forwards_and_are_trimmed(void **state) {
    fixture *fx = *state;
    fixture_create(fx, "a INT", NULL);
    fixture_tamper(fx, "\"last-updated-ms\":", "\"last-updated-ms\":9");
    int64_t future = fx->m->last_updated_ms;
    const char *files[4];
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        fixture_reload(fx);
        files[i] = arena_strdup(&fx->arena, fx->m->file);
        fixture_append(fx, (data_file){.location = files[i]});
        assert_true(fx->m->current->timestamp_ms >= future);
    }
    metadata_entries dropped;
    OK(metadata_trim_log(fx->m, 3, &dropped, &err));
    assert_int_equal(dropped.count, 1);
    assert_string_equal(dropped.items[0].location, files[0]);
    assert_string_equal(fx->m->metadata_log.items[2].location, files[3]);

    int64_t second = fx->m->snapshots[1].id, third = fx->m->snapshots[2].id;
    OK(metadata_set_current(fx->m, third, &err));
    REFUSED(metadata_remove_snapshots(fx->m, &third, 1, &err), CALVE_EUSAGE, "main");
    OK(metadata_remove_snapshots(fx->m, &second, 1, &err));
    assert_int_equal(fx->m->snapshot_log.count, 3);
    assert_int_equal(fx->m->snapshot_log.items[0].snapshot_id, third);
    assert_int_equal(fx->m->current->id, third);
    assert_int_equal(fx->m->last_sequence_number, 4);
    REFUSED(metadata_set_current(fx->m, second, &err), CALVE_ENOTFOUND, "no snapshot");
}

static void a_copy_changes_alone(void **state) {
    fixture *fx = *state;
    fixture_create(fx, "a INT", NULL);
    OK(metadata_set_property(fx->m, "k", "1", &err));
    table_metadata *copy;
    OK(metadata_copy(fx->m, &copy, &err));
    OK(metadata_set_property(copy, "k", NULL, &err));
    assert_null(property_find(copy->properties, "k"));
    metadata_free(copy);
    fixture_reload(fx);
    assert_int_equal(property_integer(fx->m->properties, "k", 0), 1);
}

static calve_status parse_column(fixture *fx, const char *type, const char *initial_default) {
    const char *text = arena_printf(
        &fx->arena,
        "{\"format-version\":3,\"table-uuid\":\"u\",\"location\":\"/t\",\"current-schema-id\":0,"
        "\"schemas\":[{\"type\":\"struct\",\"schema-id\":0,\"fields\":["
        "{\"id\":1,\"name\":\"a\",\"type\":\"%s\",\"initial-default\":%s}]}],"
        "\"partition-specs\":[{\"spec-id\":0,\"fields\":[]}],\"properties\":{\"schema.name-mapping.default\":"
        "\"[{\\\"field-id\\\":1,\\\"names\\\":[\\\"a\\\",\\\"b\\\"],\\\"fields\\\":[{\\\"names\\\":[\\\"c\\\"]}]}]\"}}",
        type, initial_default);
    metadata_free(fx->m);
    return metadata_parse(span_of(text), "v3", &fx->m, &err);
}

static value default_of(fixture *fx, const char *type, const char *json) {
    value v;
    OK(parse_column(fx, type, json));
    OK(metadata_initial_default(fx->m, 1, &fx->arena, &v, &err));
    return v;
}

static void version_3_gives_defaults_and_mappings(void **state) {
    fixture *fx = *state;
    assert_int_equal(default_of(fx, "boolean", "true").integer, 1);
    assert_int_equal(default_of(fx, "long", "-9007199254740993").integer, -9007199254740993);
    assert_true(default_of(fx, "double", "0.1").real == 0.1);
    assert_true(default_of(fx, "float", "0.34").real == 0.34f);
    assert_true(default_of(fx, "decimal(9, 2)", "\"14.20\"").wide == 1420);
    assert_int_equal(default_of(fx, "timestamptz", "\"1970-01-01T00:00:01.000002+00:00\"").integer, 1000002);
    assert_true(span_equal(default_of(fx, "binary", "\"41ff\"").bytes, span_of("A\xff")));
    assert_false(default_of(fx, "string", "\"\"").null);
    assert_true(default_of(fx, "int", "null").null);

    name_mapping mapping;
    OK(metadata_name_mapping(fx->m, &fx->arena, &mapping, &err));
    assert_string_equal(mapping.fields[0].names[1], "b");
    assert_int_equal(mapping.fields[0].children.fields[0].id, 0);
    REFUSED(metadata_check_writable(fx->m, &err), CALVE_EUSAGE, "format version 3");
    REFUSED(parse_column(fx, "variant", "null"), CALVE_EDATA, "column \"a\" has the type \"variant\"");
}

static void an_unknown_transform_stops_writes(void **state) {
    fixture *fx = *state;
    fixture_create(fx, "a INT", "bucket(4, a)");
    fixture_tamper(fx, "bucket[4]", "zorder");
    REFUSED(metadata_check_writable(fx->m, &err), CALVE_EUSAGE, "partition field");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TABLE_TEST(version_1_is_read_but_not_changed),
        TABLE_TEST(declared_rules_travel_with_the_table),
        TABLE_TEST(unknown_keys_survive_changes),
        TABLE_TEST(snapshots_are_read_however_they_are_spelt),
        TABLE_TEST(damaged_snapshots_are_refused),
        TABLE_TEST(logs_run_forwards_and_are_trimmed),
        TABLE_TEST(a_copy_changes_alone),
        TABLE_TEST(version_3_gives_defaults_and_mappings),
        TABLE_TEST(an_unknown_transform_stops_writes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
