/* storage.h: files and objects. A location is a path, a file: or s3: URI, which is never percent-decoded, or an https:
 * URL. All that is not local goes through the thread's access: see access.h. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/progress.h"
#include "base/text_list.h"

typedef struct {
    const char *location;
    uint64_t size;
    int64_t modified_ns;
    int64_t changed_ns; /* the inode's time, which no program can set back; of an object, a hash of its ETag */
    /* How an object was reached when it was listed. Either may be NULL. */
    const char *url; /* holds a secret */
    const struct credential *credential;
} file_info;

/* The path inside a location, or NULL for a scheme other than file. */
const char *storage_path(const char *location);

/* What is left of a location without what two spellings of it may differ in: file: or not, s3: or s3a:. */
const char *storage_spelling(const char *location);

/* How many threads suit many small calls about files in this place: more than `locally` where they mostly wait. */
unsigned storage_threads(const char *location, unsigned locally);

struct stat;
file_info storage_info(const char *location, const struct stat *s);
FALLIBLE storage_stat(const char *location, file_info *out, calve_error *err);

/* Reading. One open file serves any number of threads. */
typedef struct file file;
FALLIBLE file_open(const char *location, file **out, calve_error *err);
/* The same for one whose size is known, or else 0. An object is then opened without a request. */
FALLIBLE file_open_listed(const file_info *listed, file **out, calve_error *err);
/* Whether that opening would be of an object, and cost no request. */
bool file_opens_ahead(const file_info *listed);
bool file_is_remote(const file *f);
/* Hints, which do nothing to a local file. The first says that these bytes will be read, and from the next read on they
 * are fetched in order as memory allows. The second fetches both ends now, and may expect all between. */
void file_expect(file *f, uint64_t offset, uint64_t size);
void file_fetch_start(file *f, bool whole);
const file_info *file_about(const file *f);
/* Reads exactly `size` bytes; a file that ends sooner is CALVE_EDATA. */
FALLIBLE file_read(file *f, uint64_t offset, void *out, size_t size, calve_error *err);
void file_close(file *f); /* takes NULL */
static inline void file_release(file **f) { file_close(*f); }
/* Starts a 128-bit digest of the file's content. What is read from then on is hashed as it passes, and finishing, once
 * nothing else reads, fetches only the rest. */
FALLIBLE file_digest_start(file *f, calve_error *err);
/* Before any read: only this part counts. The digests of a file's parts add up to its own. See digest_confine. */
void file_digest_confine(file *f, uint64_t from, uint64_t to);
FALLIBLE file_digest_finish(file *f, const progress *p, uint128 *out, calve_error *err);
/* Appends a whole file to the buffer. */
FALLIBLE storage_read_all(const char *location, buffer *out, calve_error *err);

/* Writing. No descriptor stays open between calls, so any number of files can be under way. Offset 0 creates the
 * file, which must not exist, and its folders. The bytes start on their way to the disk at once, but are durable
 * only after storage_sync. An object is written in order, replaces one that exists, and appears whole: at the latest
 * when it is synced, opened or copied. */
FALLIBLE storage_write(const char *location, uint64_t offset, span bytes, calve_error *err);
/* The same for bytes that will not be read soon. They leave the system's cache once they are on the disk, so a large
 * load goes round in the same few pages rather than pushing its own input out. */
FALLIBLE storage_write_past_cache(const char *location, uint64_t offset, span bytes, calve_error *err);
/* Nothing more will be written to it, so the rest of an object can leave now. */
FALLIBLE storage_finish(const char *location, calve_error *err);
/* Gives up an object that is being written, or all whose locations hold this text, and waits until no request of theirs
 * is under way. Those that were finished may have appeared. */
void storage_abandon(const char *location);
void storage_abandon_all(span part_of_location);
/* Creates a file from the first bytes of another. */
FALLIBLE file_copy(file *from, uint64_t size, const char *to, calve_error *err);
/* Gives a file a second name, and a fresh time so that no cleaner takes it for an old orphan. Across file systems it
 * makes a copy, and within an object store the server does. */
FALLIBLE storage_link(const char *from, const char *to, calve_error *err);
/* Gives a file another name in its folder, in place of any file that has it. */
FALLIBLE storage_rename(const char *from, const char *to, calve_error *err);
/* Makes these files and their names durable. */
FALLIBLE storage_sync(const char *const *locations, size_t count, calve_error *err);
/* Creates a folder and its parents, durably. */
FALLIBLE storage_make_folder(const char *location, calve_error *err);

/* For local descriptors. The first passes over -1, and the second leaves its cause in errno. */
void storage_close_fd(const int *fd);
MUST_USE bool storage_write_fd(int fd, uint64_t offset, span bytes);

/* A new file in this local folder that has no name, so it vanishes with its descriptor. */
FALLIBLE storage_scratch_file(const char *folder, int *fd, calve_error *err);
/* A new folder inside this local one, for a library that names its own scratch files. It is in use until `fd` is closed
 * or the process ends. */
FALLIBLE storage_scratch_folder(const char *folder, arena *a, const char **path, int *fd, calve_error *err);
/* Removes a scratch file that kept its name, or a scratch folder with its files unless it is in use. */
FALLIBLE storage_remove_scratch(const char *path, bool *removed, calve_error *err);
/* Copies all that a descriptor gives, such as a pipe, to a scratch file, and opens that. */
FALLIBLE file_spool(int from, const char *name, const char *folder, progress *p, file **out, calve_error *err);

/* Removes a file or an empty folder. One that is already gone is no failure. */
FALLIBLE storage_remove(const char *location, calve_error *err);
/* The same for many, with objects in batches. */
FALLIBLE storage_remove_many(const char *const *locations, size_t count, calve_error *err);
/* The names of a folder's entries, in no order. A missing folder has none. */
FALLIBLE storage_list(const char *location, arena *a, text_list *names, calve_error *err);
