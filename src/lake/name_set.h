/* lake/name_set.h - a set of file names that keeps only their hashes, 16 to 32 bytes for each.
 *
 * It never misses a name that was added. It is wrong the other way about once in 2^64 comparisons,
 * so it suits lists of files to keep.
 */
#ifndef CDCLAKE_LAKE_NAME_SET_H
#define CDCLAKE_LAKE_NAME_SET_H

#include "base/buf.h"

/* Starts as {0}. */
struct name_set {
    uint64_t *slots; /* Zero is an empty one. */
    size_t capacity;
    size_t count;
};

void name_set_add(struct name_set *set, struct span name);
bool name_set_contains(const struct name_set *set, struct span name);
void name_set_free(struct name_set *set);

/* The last part of a path, which is the same however the folders before it are spelled. */
static inline struct span file_name_of(const char *path)
{
    const char *slash = strrchr(path, '/');

    return span_of_text(slash ? slash + 1 : path);
}

#endif
