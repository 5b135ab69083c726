/* text_sniff.h: what the first bytes of a text say about it. */
#pragma once

#include "base/error.h"

/* The size of the UTF-8 byte-order mark that the text starts with, or 0. */
size_t text_mark_size(span head);

/* Fails, saying what the file is, when it is plainly not UTF-8 text. */
FALLIBLE text_refuse_binary(span head, calve_error *err);

/* True for the start of a JSON object, or of an array of objects or arrays; and for any text with a brace in a
 * file that is named as JSON. */
bool text_looks_like_json(span head, const char *name);
