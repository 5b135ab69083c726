/* The input is a number of 16 bytes, a scale, a mask, a line end and a text to read by that mask. */
#include "bind/functions/number_mask.h"
#include "column/mask_write.h"
#include "column/number.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    decimal x, read;
    if (size <= sizeof x.digits) return 0;
    memcpy(&x.digits, data, sizeof x.digits);
    x = (decimal){x.digits % power_of_ten(TYPE_MAX_PRECISION), (int8_t)data[sizeof x.digits]};
    span text = {(const char *)data + sizeof x.digits + 1, size - sizeof x.digits - 1}, mask = text;
    const char *line_end = memchr(text.data, '\n', text.size);
    if (line_end) mask.size = (size_t)(line_end - text.data), text = (span){line_end + 1, text.size - mask.size - 1};

    SCOPED(buffer_free) buffer out = {0};
    number_mask numbers;
    const number_style style = {'.', ',', {"$", 1}};
    if (number_mask_parse(mask, &numbers)) {
        number_mask_write(&numbers, &style, x, &out);
        bool readable = number_mask_read(&numbers, &style, buffer_span(&out), &read);
        if (readable && x.scale <= numbers.places && !numbers.scientific && decimal_compare(x, read) != 0) abort();
        if (number_mask_read(&numbers, &style, text, &read)) number_mask_write(&numbers, &style, read, &out);
    }
    date_mask dates;
    calve_error err;
    if (mask_split(mask, &dates, &err) == CALVE_OK)
        mask_write(&dates, &(mask_style){x.scale * 500, 6, '.'}, (int64_t)x.digits, &out);
    return 0;
}
