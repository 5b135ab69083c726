/* bound.h: single values as manifests store them (table spec: Appendix D, Binary single-value serialization). */
#pragma once

#include "column/value.h"

/* Borrows the bytes. Takes a value written before its column was widened. Gives null, meaning unknown, for what
 * cannot be a bound of this type: a wrong length, or NaN. */
value bound_decode(const datatype *t, span bytes);

/* The bytes of a value that is not null: in the scratch space, or the value's own. */
span bound_encode(const datatype *t, const value *v, char scratch[16]);

/* Bytes from hexadecimal text, which may have the dashes of a UUID. `out` has room for half of the text. Gives NULL
 * `data` for other text. */
span bytes_from_hex(span text, char *out);
