/* object_sources.h: sources.h for URLs. Names and wildcards mean what they mean on a disk. */
#pragma once

#include "storage/sources.h"

/* Adds what one URL names to the list. */
FALLIBLE object_sources_expand(const char *url, bool may_be_empty, folder_sieve *sieve, arena *a, source_list *found,
                               calve_error *err);
