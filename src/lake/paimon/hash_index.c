/* A file is nothing but big-endian 32-bit hashes, so ours have their checksum in their name. */
#include "lake/paimon/hash_index.h"

#include <inttypes.h>
#include <xxhash.h>

#include "base/alloc.h"
#include "base/damage.h"
#include "lake/paimon/folders.h"

#define SUMMED_PREFIX "index-sum"

static char *prefix_for(struct span bytes)
{
    return xasprintf(SUMMED_PREFIX "%08" PRIx32, (uint32_t)XXH3_64bits(bytes.data, bytes.len));
}

static bool fits_name(struct span bytes, const char *name)
{
    if (strncmp(name, SUMMED_PREFIX, strlen(SUMMED_PREFIX)) != 0)
        return true;

    char *prefix = prefix_for(bytes);
    bool fits = strncmp(name, prefix, strlen(prefix)) == 0;

    free(prefix);
    return fits;
}

static void swap_bytes(uint8_t *to, const void *from, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        uint32_t hash;

        memcpy(&hash, (const uint8_t *)from + i * sizeof hash, sizeof hash);
        hash = __builtin_bswap32(hash);
        memcpy(to + i * sizeof hash, &hash, sizeof hash);
    }
}

bool paimon_hash_index_read(struct store *store, const char *table_location,
                            const struct paimon_index_file *file, struct buf *hashes,
                            struct error *err)
{
    char *path =
        paimon_path((struct paimon_root){store, table_location}, PAIMON_INDEXES, file->name);
    size_t start = hashes->len;
    bool ok = store_read(store, path, hashes, err);
    size_t len = hashes->len - start;

    if (ok && (len != (uint64_t)file->bytes || len % sizeof(int32_t) != 0))
        ok = error_damaged(err, "%s has the wrong size", path);
    if (ok && !fits_name((struct span){hashes->data + start, len}, file->name))
        ok = error_damaged(err, "%s fails its checksum", path);
    if (ok)
        swap_bytes(hashes->data + start, hashes->data + start, len / sizeof(int32_t));
    else
        hashes->len = start;
    free(path);
    return ok;
}

bool paimon_hash_index_write(struct store *store, const char *table_location, const int32_t *hashes,
                             size_t count, struct paimon_index_file *file, struct error *err)
{
    struct buf bytes = {0};

    swap_bytes(buf_reserve(&bytes, count * sizeof *hashes), hashes, count);
    bytes.len = count * sizeof *hashes;
    *file = (struct paimon_index_file){.bytes = (int64_t)bytes.len, .hash_count = (int64_t)count};

    char *prefix = prefix_for(buf_span(&bytes));
    bool ok = paimon_write_new((struct paimon_root){store, table_location}, PAIMON_INDEXES, prefix,
                               buf_span(&bytes), &file->name, err);

    free(prefix);
    buf_free(&bytes);
    return ok;
}

void paimon_hash_index_discard(struct store *store, const char *table_location, const char *name)
{
    char *path = paimon_path((struct paimon_root){store, table_location}, PAIMON_INDEXES, name);

    store_discard(store, path);
    free(path);
}
