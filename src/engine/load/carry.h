/* engine/load/carry.h - one pass over a lake table's own rows, which spares the source a reload.
 *
 * It writes them again in a new shape, proves that a shadow holds the same, or sets aside the
 * values of dropped columns.
 */
#ifndef CDCLAKE_ENGINE_LOAD_CARRY_H
#define CDCLAKE_ENGINE_LOAD_CARRY_H

#include "engine/load/kept_values.h"
#include "engine/stored/dossier.h"
#include "engine/writer.h"

struct carry;

/* These two fix the sink's rows, whose schema is `from`; it may be reshaped afterwards. They borrow
 * `to` and `kept`. This one copies the fills, one for each field of `to`. */
MUST_CHECK bool carry_new(struct sink *sink, const struct schema *from, const struct schema *to,
                          const struct fill *fills, size_t memory_bytes, struct carry **carry,
                          struct error *err);
MUST_CHECK bool carry_new_for_kept(struct sink *sink, const struct schema *from,
                                   struct kept_values *kept, size_t memory_bytes,
                                   struct carry **carry, struct error *err);
/* Accepts NULL. */
void carry_free(struct carry *carry);

/* Has the rows written to the sink, once that has been replaced. */
void carry_write(struct carry *carry);
/* Has the rows compared with the shadow's, which were digested in this schema. */
MUST_CHECK bool carry_prove(struct carry *carry, const struct shadow *shadow,
                            const struct schema *digested, struct error *err);

/* On a loader's thread. An ERROR_TABLE or ERROR_TRANSIENT says that a reload is needed after all.
 */
MUST_CHECK bool carry_run(struct carry *carry, struct error *err);
/* From any thread. */
void carry_cancel(struct carry *carry);
/* After a successful run: makes what it wrote part of the next commit. */
void carry_publish(struct carry *carry, struct lane *lane);

#endif
