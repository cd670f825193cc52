/* lake/paimon/expire.h - removes a table's oldest snapshots or a tag, and the files that only they
 * need.
 *
 * The snapshot files go first, from the oldest. So every snapshot that exists can be read, and a
 * crash leaves at worst some orphans. Safe from any thread.
 */
#ifndef CDCLAKE_LAKE_PAIMON_EXPIRE_H
#define CDCLAKE_LAKE_PAIMON_EXPIRE_H

#include "lake/paimon/folders.h"
#include "lake/paimon/schema.h"
#include "lake/upkeep.h"

/* Expires the snapshots [first, end), where `first` is the table's earliest. */
MUST_CHECK bool paimon_expire(struct paimon_root root, const struct paimon_schema *schema,
                              int64_t first, int64_t end, struct task_control *control,
                              struct error *err);
/* Takes the name of the tag's file. Nothing else may expire snapshots of the table meanwhile, or
 * some files may be left for orphan removal. */
MUST_CHECK bool paimon_expire_tag(struct paimon_root root, const struct paimon_schema *schema,
                                  const char *file, struct task_control *control,
                                  struct error *err);

#endif
