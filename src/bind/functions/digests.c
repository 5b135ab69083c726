/* digests.c: STANDARD_HASH of strings and binaries, and ORA_HASH. */
#include "bind/eval_parts.h"
#include "bind/functions/tables.h"
#include "column/ascii.h"
#include "iceberg/partition.h"

#include <md5.h>
#include <sha1.h>
#include <sha2.h>
#include <xxhash.h>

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

static calve_status check_hashable(bound *node, arena *a, calve_error *err) {
    (void)a;
    const datatype *t = &node->args[0]->type;
    if (value_member_of(t) != VALUE_REAL && t->kind != TYPE_BOOL && !type_is_nested(t) && !t->geometry) return CALVE_OK;
    return sql_error(node->at, 932, err, "ORA_HASH takes an exact number, a date, a string or a binary");
}

/* The hash that chooses a key's chunk, under which NULL is 0. */
static calve_status ora_hash(function_call *call, const column *args, size_t rows, column *out) {
    calve_error *err = call->err;
    uint32_t *hashes = arena_padded(call->arena, args->rows, sizeof *hashes);
    TRY_ALLOC(hashes && column_new(&call->node->type, rows, 0, call->arena, out));
    transform_hashes(args, hashes);
    for (size_t row = 0; row < rows; row++) {
        size_t at = vector_row(args, row);
        uint64_t hash = column_is_null(args, at) ? 0 : hash_reversed(hashes[at]), options[] = {UINT32_MAX, 0};
        for (size_t i = 1; i <= COUNT_OF(options) && has_argument(call, i); i++) {
            value given = column_value(&args[i], vector_row(&args[i], row));
            options[i - 1] = given.null ? options[i - 1] : (uint64_t)given.integer;
        }
        if (options[1]) hash = XXH3_64bits_withSeed(&hash, sizeof hash, options[1]);
        ((uint64_t *)out->values)[row] = hash % (MIN(options[0], UINT32_MAX) + 1);
        call->row = row;
        if ((options[0] | options[1]) > UINT32_MAX)
            TRY(function_fail(call, 30021, "the greatest bucket and the seed must be from 0 to 4294967295"));
    }
    return CALVE_OK;
}

static const datatype type_digest = {.kind = TYPE_BINARY, .length = SHA512_DIGEST_LENGTH, .empty_is_null = true};

const sql_function digest_functions[] = {
    {"standard_hash", "a|s", &type_digest, standard_hash, FUNCTION_SEES_NULLS, .resolve = check_input},
    {"ora_hash", "a|ii", &type_integer, NULL, FUNCTION_SEES_NULLS, check_hashable, .kernel = ora_hash},
    {0},
};
