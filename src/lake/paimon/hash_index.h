/* lake/paimon/hash_index.h - the files that say which key hashes a dynamic bucket holds.
 *
 * Safe from any thread. Hashes are in no order.
 */
#ifndef CDCLAKE_LAKE_PAIMON_HASH_INDEX_H
#define CDCLAKE_LAKE_PAIMON_HASH_INDEX_H

#include "lake/paimon/entry.h"

/* Appends the file's hashes to `hashes`, as int32_t values. */
MUST_CHECK bool paimon_hash_index_read(struct store *store, const char *table_location,
                                       const struct paimon_index_file *file, struct buf *hashes,
                                       struct error *err);
/* Writes a new file. The caller frees file->name. */
MUST_CHECK bool paimon_hash_index_write(struct store *store, const char *table_location,
                                        const int32_t *hashes, size_t count,
                                        struct paimon_index_file *file, struct error *err);
/* Removes a file that no snapshot names. */
void paimon_hash_index_discard(struct store *store, const char *table_location, const char *name);

#endif
