/* engine/evolve/alter.h - takes a table through an ALTER, a cut-over or a TRUNCATE.
 *
 * The cheapest way that is exact is taken: metadata alone, a rebuild from the lake's own rows, or a
 * reload. The rows before the statement are committed first, and the change follows in a commit of
 * its own when the transaction in hand has ended.
 *
 * All of these need the session's lock. A live table must have no readers, and no rebuild going on.
 */
#ifndef CDCLAKE_ENGINE_EVOLVE_ALTER_H
#define CDCLAKE_ENGINE_EVOLVE_ALTER_H

#include "engine/session.h"

/* Takes over `after`. For a cut-over, `swapped` is the followed shadow that takes its place. */
void alter_table(struct session *session, struct table *table, struct table_definition *after,
                 const struct alteration *alteration, const struct shadow *swapped,
                 const struct place *place);
void alter_truncate(struct session *session, struct table *table, const struct place *place);

/* Under schema.change.behavior: exception, ends the session unless `change` is empty. */
MUST_CHECK bool alter_check_allowed(struct session *session, const struct table *table,
                                    const char *change, struct error *err);
/* Keeps the sink's last snapshot for a while, if it has rows, and then sets *tag to its name. */
MUST_CHECK bool alter_tag(const struct planned_table *planned, const char *occasion, char **tag,
                          struct error *err);

#endif
