/* Where requests would go, and how they are signed. No request is made. */
#include "storage/object.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static void hosts_are_put_together_and_never_copied(void **state) {
    (void)state;
    static const struct {
        const char *given;
        object_api api;
        const char *bucket_url;
    } cases[] = {
        {"s3a://lake/k", API_S3, "https://lake.s3.eu-west-1.amazonaws.com"},
        {"s3://sales_bucket/k", API_S3, "https://s3.eu-west-1.amazonaws.com/sales_bucket"},
        {"https://a.b.s3.cn-north-1.amazonaws.com.cn/k", API_S3, "https://s3.cn-north-1.amazonaws.com.cn/a.b"},
        {"https://s3-us-west-2.amazonaws.com/lake/%6B", API_S3, "https://lake.s3.us-west-2.amazonaws.com"},
        {"https://x.objectstorage.r-1.oci.customer-oci.com/n/ns/b/b/o/k", API_SWIFT,
         "https://swiftobjectstorage.r-1.oraclecloud.com/v1/ns/b"},
        {"https://swiftobjectstorage.r-1.oraclecloud.com/v1/ns/b/k", API_S3,
         "https://ns.compat.objectstorage.r-1.oraclecloud.com/b"},
        {"https://objectstorage.r-1.oraclecloud.com/p/T/n/ns/b/b/o/k", API_OCI,
         "https://objectstorage.r-1.oraclecloud.com/p/T/n/ns/b/b/o"},
    };
    SCOPED(arena_free) arena a = {0};
    calve_error err;
    address at;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        SCOPED(buffer_free) buffer url = {0};
        assert_int_equal(address_parse(cases[i].given, &a, &at, &err), CALVE_OK);
        object_bucket_url(&at, cases[i].api, NULL, at.region ?: "eu-west-1", &url);
        assert_string_equal(buffer_string(&url), cases[i].bucket_url);
        assert_string_equal(at.key, "k");
    }
    static const char *const plain[] = {
        "https://b.s3.amazonaws.com.example/k", "https://b.s3.amazonaws.com@a.example/k",
        "https://x.execute-api.us-east-1.amazonaws.com/k", "http://b.s3.amazonaws.com/k",
        "https://b.s3.amazonaws.com/k?X-Amz-Signature=1"};
    for (size_t i = 0; i < COUNT_OF(plain); i++) {
        assert_int_equal(address_parse(plain[i], &a, &at, &err), CALVE_OK);
        assert_int_equal(at.kind, ADDRESS_WEB);
    }
    assert_int_equal(address_parse("s3://a.example#/k", &a, &at, &err), CALVE_EUSAGE);
}

/* The example of a listing in S3's guide to Signature Version 4. */
static void the_published_signature(void **state) {
    (void)state;
    SCOPED(arena_free) arena a = {0};
    sigv4_key key = {"AKIAIOSFODNN7EXAMPLE", "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY", NULL, "us-east-1", "s3"};
    text_list headers = {0};
    assert_int_equal(sigv4_sign(&key, "GET", "https://examplebucket.s3.amazonaws.com/?prefix=J&max-keys=2", &(span){0},
                                1369353600, &a, &headers, &(calve_error){0}),
                     CALVE_OK);
    assert_string_equal(strrchr(headers.items[headers.count - 1], '='),
                        "=34b48302e7b5fa45bde8084f4b7868a86f0a534bc59db6670ed5711ef69dc6f7");
}

static void messages_lose_the_secrets_of_their_urls(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"opening https://h/x.csv?sv=1&sig=hush: no such file", "opening https://h/x.csv?...: no such file"},
        {"\"HTTPS://me:hush@h:8/a@b\" is bad", "\"HTTPS://h:8/a@b\" is bad"},
        {"/home/me/ https:/h/p/hush/n/ns/b/b/o/k", "/home/me/ https:/h/n/ns/b/b/o/k"},
        {"\"https://h/p/hush-hush-hush-hush...\"", "\"https://h/p/......\""},
        {"https://h/a,https://me:hush@h/p/hush/n/b?hush", "https://h/a,https://h/n/b?..."},
        {"postgresql://me:hush@h/db?password=hush", "postgresql://h/db?..."},
        {"s3://key:hush@lake/part-?.csv", "s3://lake/part-?.csv"},
        {"http://h?a", "http://h?."},
        {"file:///in/p/x/n/?.csv, C:/a?b, https://h/p/a_rather_long_name/x.csv, https://h/p/x.csv?", NULL},
        {"give s3:// or https://", NULL},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        calve_error err;
        error_fill(&err, CALVE_EIO, "%s", cases[i][0]);
        assert_string_equal(err.text, cases[i][cases[i][1] != NULL]);
        error_wrap(&err, "again");
        assert_string_equal(err.text + strlen("again: "), cases[i][cases[i][1] != NULL]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(hosts_are_put_together_and_never_copied),
                                       cmocka_unit_test(the_published_signature),
                                       cmocka_unit_test(messages_lose_the_secrets_of_their_urls)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
