/* engine/mender/cascades.h - watches the tables whose changes cascade into synced ones.
 *
 * InnoDB carries out cascades below the binlog, so the child's rows change with no event. Synced
 * tables have their tracked definitions; the others are asked for, and again after DDL. Only the
 * stream's thread refreshes them and hands them events. All need the session's lock unless they say
 * otherwise.
 */
#ifndef CDCLAKE_ENGINE_MENDER_CASCADES_H
#define CDCLAKE_ENGINE_MENDER_CASCADES_H

#include "engine/mender/parent.h"
#include "mysql/ddl.h"
#include "mysql/statement.h"

struct cascades *cascades_new(struct session *session);
/* Ends a call that waits for the source. From any thread, with no lock. */
void cascades_interrupt(struct cascades *cascades);
void cascades_free(struct cascades *cascades);
struct family *cascades_family(const struct cascades *cascades);
/* Whether the stream has passed DDL that the family does not show yet. */
bool cascades_are_behind(const struct cascades *cascades);

/* Between transactions: catches up with the tables and their DDL. It releases the lock while it
 * asks the source. */
MUST_CHECK bool cascades_refresh(struct cascades *cascades, struct error *err);

/* The next three need no lock. */

/* Whether the next refresh may bring other parents. */
bool cascades_may_change(const struct cascades *cascades);
uint64_t cascades_version(const struct cascades *cascades);
/* NULL if nothing cascades from the table. It lasts as long as the version does. */
struct parent *cascades_find(const struct cascades *cascades, const char *database,
                             const char *name);

/* For a write in statement format. */
void cascades_take_write(struct cascades *cascades, const struct step *step,
                         const struct statement *statement);
/* Before the tables have followed it. */
void cascades_take_ddl(struct cascades *cascades, const struct step *step, const struct ddl *ddl);
/* Before a table in doubt drops what it holds, from which its children were to be found. */
void cascades_forget(struct cascades *cascades, const struct table *table);

#endif
