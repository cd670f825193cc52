/* lake/ownership.h - why a lake table is not ours to write, and what to say of it.
 *
 * A table is ours while a state of ours describes its rows. Other programs' compaction and single
 * edits leave it ours. A streaming job's commit does not: that job has taken our place.
 */
#ifndef CDCLAKE_LAKE_OWNERSHIP_H
#define CDCLAKE_LAKE_OWNERSHIP_H

#include "base/error.h"

/* For a lake table whose columns no longer match the source's. */
#define SCHEMA_REMEDY "undo the change to the lake table, or remove it to load it afresh"

enum foreign_cause {
    FOREIGN_NONE, /* The table is ours, empty or absent. */
    FOREIGN_WRITTEN,
    FOREIGN_CONTINUED,  /* By a streaming job, after our last commit. */
    FOREIGN_STATE_LOST, /* To another program's expiry or rollback. */
};

/* Both set an ERROR_TABLE and give false. */

/* Says how to adopt it. */
bool ownership_refuse(const char *location, enum foreign_cause cause, struct error *err);
/* For a commit of another writer that came while we had the table open. */
bool ownership_refuse_rival(const char *location, struct error *err);

#endif
