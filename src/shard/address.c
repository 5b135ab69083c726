#include "shard/address.h"

#include "base/buffer.h"
#include "shard/library.h"

static void options_release(PQconninfoOption **options) { pq.PQconninfoFree(*options); }

static void print_setting(const PQconninfoOption *o, buffer *out) {
    buffer_printf(out, "%s%s='", out->size ? " " : "", o->keyword);
    for (const char *c = o->val; *c; c++) {
        if (*c == '\'' || *c == '\\') buffer_byte(out, '\\');
        buffer_byte(out, (uint8_t)*c);
    }
    buffer_byte(out, '\'');
}

static calve_status refuse_url(const char *name, calve_error *err) {
    return error_set(err, CALVE_EUSAGE,
                     "the shard %s needs a URL of the form postgresql://host:port/database, with one host. Put any "
                     "user:password@ before the host, with characters such as @, / and %% in the password written as "
                     "%%40, %%2F and %%25",
                     name);
}

/* An unescaped @ or / in a password moves the rest of it into these, which are stored and shown. */
static bool is_garbled(const PQconninfoOption *o) {
    if (strcmp(o->keyword, "port") == 0) return o->val[strspn(o->val, "0123456789")];
    if (strcmp(o->keyword, "host") == 0) return strpbrk(o->val, "@,");
    return strcmp(o->keyword, "dbname") == 0 && strchr(o->val, '@');
}

calve_status shard_address_parse(const char *name, const char *url, arena *a, shard_address *out, calve_error *err) {
    TRY(pq_load(err));
    bool is_url = strncmp(url, "postgresql://", 13) == 0 || strncmp(url, "postgres://", 11) == 0, has_host = false;
    SCOPED(options_release) PQconninfoOption *options = is_url ? pq.PQconninfoParse(url, NULL) : NULL;
    SCOPED(buffer_free) buffer settings = {0};
    *out = (shard_address){.name = name};
    for (const PQconninfoOption *o = options; o && o->keyword; o++) {
        if (!o->val) continue;
        if (is_garbled(o)) return refuse_url(name, err);
        has_host |= strcmp(o->keyword, "host") == 0 && *o->val;
        if (strcmp(o->keyword, "password") == 0) {
            TRY_ALLOC(out->password = arena_strdup(a, o->val));
        } else if (*o->dispchar == '*') {
            return error_set(err, CALVE_EUSAGE, "a shard's URL cannot hold %s; put it in a libpq service file",
                             o->keyword);
        } else {
            print_setting(o, &settings);
        }
    }
    if (!has_host) return refuse_url(name, err);
    TRY_ALLOC(!settings.failed && (out->settings = arena_copy(a, buffer_span(&settings))));
    return CALVE_OK;
}
