/* engine/mender/suspicion.h - puts the tables in doubt that a parent's change may have reached.
 *
 * All of these need the session's lock. Tables that have seen the step are left alone.
 */
#ifndef CDCLAKE_ENGINE_MENDER_SUSPICION_H
#define CDCLAKE_ENGINE_MENDER_SUSPICION_H

#include "engine/mender/doubts.h"

struct suspicion {
    struct session *session;
    const struct family *family;
    const struct step *step; /* NULL for what concerns every table. */
    const char *reason;
};

/* NULL unless it is synced and live. */
struct table *suspicion_table(const struct session *session, const struct relative *relative);

/* For rows of the link's parent that were deleted, or had a referenced column changed. The batches
 * hold the pairing's columns. `before` is NULL if the images lack them, and `after` for deletes. */
void suspect_values(const struct suspicion *suspicion, const struct link *link,
                    const struct batch *before, const struct batch *after);
/* For a change of the link's parent whose values are not known. */
void suspect_link(const struct suspicion *suspicion, const struct link *link, bool may_move_keys);
/* For a table of which any row may have been changed or deleted. */
void suspect_table(const struct suspicion *suspicion, const struct relative *relative);

#endif
