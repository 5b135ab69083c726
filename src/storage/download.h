/* download.h: an object that is open for reading, behind storage.h's `file`. README.md tells how it reads ahead. */
#pragma once

#include "storage/digest.h"
#include "storage/storage.h"

typedef struct download download;
typedef struct block block;

typedef struct {
    block *oldest, *newest;
    size_t count;
} block_list;

/* What the downloads of one access share. */
typedef struct {
    block_list begun, spent; /* read in part, and read through */
    size_t held, unread;     /* blocks in all, and those on neither list */
    download *expecting;     /* those with blocks that are expected and not asked for, in the order of their opening */
    uint64_t opened;
} download_cache;

/* A size of 0 or a plain URL costs a request now. If the server has no ranges, the whole file is copied to a scratch
 * file, `*fd`, and `*out` only describes it; else `*fd` is -1. */
FALLIBLE download_open(const file_info *listed, download **out, int *fd, calve_error *err);
const file_info *download_about(const download *d);
/* Takes the digest, and adds each block to it as it arrives. */
void download_digest(download *d, digest *sum);
void download_expect(download *d, uint64_t offset, uint64_t size);
void download_fetch(download *d, uint64_t offset, uint64_t size);
FALLIBLE download_read(download *d, uint64_t offset, void *out, size_t size, calve_error *err);
void download_close(download *d);
