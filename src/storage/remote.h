/* remote.h: the functions of storage.h for locations that are not local. */
#pragma once

#include "storage/storage.h"

FALLIBLE remote_stat(const char *location, file_info *out, calve_error *err);
/* These two have the server copy. If it cannot, they do nothing, and leave `*copied` false. */
FALLIBLE remote_copy(const char *from, const char *to, bool *copied, calve_error *err);
FALLIBLE remote_copy_start(const file_info *from, uint64_t size, const char *to, bool *copied, calve_error *err);
FALLIBLE remote_rename(const char *from, const char *to, calve_error *err);
FALLIBLE remote_list(const char *location, arena *a, text_list *names, calve_error *err);
/* These two pass over the local ones. */
FALLIBLE remote_sync(const char *const *locations, size_t count, calve_error *err);
FALLIBLE remote_remove(const char *const *locations, size_t count, calve_error *err);
