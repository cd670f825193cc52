/* engine/mender/parent.h - reads the values that may cascade from one table's row events.
 *
 * For the stream's thread, with the session's lock.
 */
#ifndef CDCLAKE_ENGINE_MENDER_PARENT_H
#define CDCLAKE_ENGINE_MENDER_PARENT_H

#include "engine/mender/family.h"
#include "engine/session.h"

struct parent {
    struct session *session;
    const struct family *family;
    const struct relative *relative;
    char *reason;
    bool is_triggered_by[ROWS_DELETE + 1];
    struct decoder *decoder; /* NULL unless the referenced columns are known. */
    struct schema referenced;
    struct picked_rows rows;
    bool fits_map;
    bool was_updated;
};

/* Borrows its arguments, and must not be moved. */
void parent_init(struct parent *parent, struct session *session, const struct family *family,
                 const struct relative *relative);
void parent_free(struct parent *parent);

/* The map and the event are NULL if they could not be parsed. */
void parent_take_table_map(struct parent *parent, const struct table_map *map);
void parent_take_rows(struct parent *parent, const struct step *step,
                      const struct rows_event *event);
/* For a change whose rows are not known. */
void parent_suspect_children(const struct parent *parent, const struct step *step,
                             bool may_move_keys);

#endif
