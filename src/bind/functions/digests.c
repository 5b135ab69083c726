/* digests.c: STANDARD_HASH of strings and binaries. */
#include "bind/functions/tables.h"
#include "column/ascii.h"

#include <md5.h>
#include <sha1.h>
#include <sha2.h>

#define DIGEST(name, context_type, length)                                                                             \
    if (ascii_is_word(method, #name)) {                                                                                \
        context_type context;                                                                                          \
        name##Init(&context);                                                                                          \
        name##Update(&context, (const uint8_t *)input.data, input.size);                                               \
        name##Final(out, &context);                                                                                    \
        return length;                                                                                                 \
    }

/* Its size, or 0 if there is no such method. */
static size_t digest(span method, span input, uint8_t out[SHA512_DIGEST_LENGTH]) {
    DIGEST(SHA1, SHA1_CTX, SHA1_DIGEST_LENGTH)
    DIGEST(MD5, MD5_CTX, MD5_DIGEST_LENGTH)
    DIGEST(SHA256, SHA2_CTX, SHA256_DIGEST_LENGTH)
    DIGEST(SHA384, SHA2_CTX, SHA384_DIGEST_LENGTH)
    DIGEST(SHA512, SHA2_CTX, SHA512_DIGEST_LENGTH)
    return 0;
}

/* As in Oracle, NULL has the digest of no bytes. */
static calve_status standard_hash(function_call *call, const value *args, value *out) {
    span method = !has_argument(call, 1) ? span_of("SHA1") : args[1].null ? span_of("") : args[1].bytes;
    uint8_t bytes[SHA512_DIGEST_LENGTH];
    size_t size = digest(method, args[0].null ? span_of("") : args[0].bytes, bytes);
    if (!size) return function_fail(call, 3052, "the method must be MD5, SHA1, SHA256, SHA384 or SHA512");
    buffer_append(call->text, bytes, size);
    return function_text(call, out);
}

/* Oracle digests its own storage format of other types, so their text would give other bytes than it does. */
static calve_status check_input(bound *node, arena *a, calve_error *err) {
    (void)a;
    if (type_is_bytes(&node->args[0]->type)) return CALVE_OK;
    return sql_error(node->at, 932, err, "STANDARD_HASH takes a string or a binary; convert the value with TO_CHAR");
}

static const datatype type_digest = {.kind = TYPE_BINARY, .length = SHA512_DIGEST_LENGTH, .empty_is_null = true};

const sql_function digest_functions[] = {
    {"standard_hash", "a|s", &type_digest, standard_hash, FUNCTION_SEES_NULLS, .resolve = check_input},
    {0},
};
