/* What a server may send as a listing, and what a user or a table's metadata may give as a URL. */
#include "storage/listing.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    SCOPED(arena_free) arena a = {0};
    span text = {(const char *)data, size};
    calve_error err;
    listing_page page;
    for (object_api api = API_S3; api < API_WEB; api++) (void)!listing_parse(api, text, &a, &page, &err);

    const char *url = arena_copy(&a, text);
    address first, second;
    if (!url || address_parse(url, &a, &first, &err) != CALVE_OK || first.kind == ADDRESS_WEB) return 0;
    /* An object's location names that object again. */
    if (address_parse(first.location, &a, &second, &err) != CALVE_OK || strcmp(first.location, second.location) != 0)
        abort();
    return 0;
}
