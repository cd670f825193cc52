/* engine/merge/union.h - the schema of a merged table, and how shards' rows fit into it.
 *
 * It has every shard's fields, matched by name in any letter case, each in a type that holds the
 * values of all. A shard's rows are NULL in the fields that it lacks.
 */
#ifndef CDCLAKE_ENGINE_MERGE_UNION_H
#define CDCLAKE_ENGINE_MERGE_UNION_H

#include "row/changes.h"
#include "row/projection.h"

#define SOURCE_TABLE_FIELD "_source_table"

/* Sets the key to that of a shard, followed by SOURCE_TABLE_FIELD unless it spans the shards. */
void union_take_key(struct schema *merged, const struct schema *shard, bool spans_shards);
/* Makes room for a shard's rows, or changes nothing and says with an ERROR_TABLE why there is none.
 * A schema with no key takes the shard's. New fields have FIELD_ID_NEW. */
MUST_CHECK bool union_admit(struct schema *merged, const struct schema *shard, bool spans_shards,
                            struct error *err);
/* Whether a shard's stored rows are still right after this change of its schema. */
bool union_keeps_rows(const struct schema *merged, const struct schema *before,
                      const struct schema *after);

/* Appends rows by those fills, and leaves `from` empty. */
MUST_CHECK bool union_append_rows(struct batch *to, struct batch *from, const char *label,
                                  struct error *err);
MUST_CHECK bool union_append_changes(struct changes *to, struct changes *from, const char *label,
                                     struct error *err);
/* That SOURCE_TABLE_FIELD is still there. */
MUST_CHECK bool union_check_labels(const struct schema *merged, struct error *err);

#endif
