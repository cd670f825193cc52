/* engine/transform/remains.h - under soft delete, carries a table's rows over their replacement.
 *
 * The old rows are loaded last, marked as deleted, and lose to every row that came since: so those
 * that the source no longer has are all that remains of them.
 */
#ifndef CDCLAKE_ENGINE_TRANSFORM_REMAINS_H
#define CDCLAKE_ENGINE_TRANSFORM_REMAINS_H

#include "engine/transform/recipe.h"
#include "lake/sink.h"

struct remains;

/* Before sink_replace with this recipe's lake schema. From then until the commit, the sink must
 * take only changes and carried loads. */
MUST_CHECK bool remains_new(struct sink *sink, const struct recipe *recipe, size_t memory_bytes,
                            struct remains **remains, struct error *err);
/* Just before that commit. */
MUST_CHECK bool remains_add(struct remains *remains, struct error *err);
void remains_free(struct remains *remains); /* Accepts NULL. */

#endif
