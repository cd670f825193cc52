/* engine/evolve/shadows.h - follows the tables that online schema changes build beside synced ones.
 *
 * A shadow is a table that began as an empty copy of a synced one in its database. Its rows never
 * reach the lake: they are only summed into a digest. If it takes the table's name, and the lake's
 * rows give the same digest, the swap was a schema change and nothing else.
 *
 * All of these need the session's lock.
 */
#ifndef CDCLAKE_ENGINE_EVOLVE_SHADOWS_H
#define CDCLAKE_ENGINE_EVOLVE_SHADOWS_H

#include "engine/session.h"

/* What the functions for DDL work on. */
struct ddl_event {
    struct session *session;
    struct dialect *dialect;
    const struct step *step;
    const struct ddl *ddl;
};

/* The table's shadow of this name, or NULL. */
struct shadow *shadows_find(const struct session *session, const struct table *table,
                            const struct table_name *name);
/* A table that has such a shadow, or NULL. */
struct table *shadows_find_owner(const struct session *session, const char *database,
                                 const char *name);
/* Whether the table belongs to an online schema change tool, and so is never synced. */
bool shadows_hide(const struct session *session, const char *database, const char *name);
/* How long a copy that is being filled is kept out of the lake, in case it is a shadow. */
int64_t shadows_copy_grace_ms(const struct session *session);

/* Gives whether the new table is a copy of a synced one. */
bool shadows_take_create(const struct ddl_event *event, const struct ddl_step *step);
/* For the other actions, but not for a cut-over. */
void shadows_take_step(const struct ddl_event *event, const struct ddl_step *step);
/* For a DDL_RENAME of one of the table's shadows to the table's own name. */
void shadows_cut_over(const struct ddl_event *event, struct table *table,
                      const struct ddl_step *step);
void shadows_unfollow(struct session *session, struct table *table, struct shadow *shadow);
/* Forgets the copies that have long been no tool's. */
void shadows_forget_old(struct session *session, struct table *table);

/* For the table's followed shadow with this index. A failure only makes it unfollowed. */
void shadows_take_table_map(struct session *session, struct table *table, size_t index,
                            const struct table_map *map);
void shadows_take_rows(struct session *session, struct table *table, size_t index,
                       const struct rows_event *rows);
/* After a change of the table's dossier. */
void shadows_drop_readers(struct table *table);

#endif
