/* lake/paimon/assigner.h - gives keys their buckets in a table of dynamic buckets.
 *
 * A hash keeps its first bucket for good, and is in that bucket's index from the next commit on.
 * Safe from any thread. A partition's index is read when it is first needed, and takes memory from
 * the budget while that lasts, then room in the spill folder.
 */
#ifndef CDCLAKE_LAKE_PAIMON_ASSIGNER_H
#define CDCLAKE_LAKE_PAIMON_ASSIGNER_H

#include "base/budget.h"
#include "lake/paimon/data_file.h"

struct paimon_assigner;

/* Borrows all but the files, whose indexes it starts from, and reads nothing. */
MUST_CHECK bool paimon_assigner_new(const struct paimon_layout *layout,
                                    const struct paimon_live_files *files, struct budget *budget,
                                    const char *spill_folder, struct paimon_assigner **assigner,
                                    struct error *err);
/* Accepts NULL. */
void paimon_assigner_free(struct paimon_assigner *assigner);

/* Replaces each hash by its bucket. After one failure, it and the next function always fail. */
MUST_CHECK bool paimon_assigner_assign(struct paimon_assigner *assigner, struct span partition,
                                       uint32_t *hashes, size_t count, struct error *err);
/* Writes a new index file for each bucket that has new hashes, and appends it to `written`. Those
 * must be committed before it is called again. */
MUST_CHECK bool paimon_assigner_write(struct paimon_assigner *assigner,
                                      struct paimon_index_entries *written, struct error *err);
void paimon_assigner_committed(struct paimon_assigner *assigner,
                               const struct paimon_index_entries *written);
/* Whether the table has just the index files that the assigner knows as committed. */
bool paimon_assigner_matches(struct paimon_assigner *assigner, const struct paimon_table *table);

#endif
