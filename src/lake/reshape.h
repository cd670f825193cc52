/* lake/reshape.h - changes a lake table as a whole: its schema, all of its rows, its tags.
 *
 * These are calls on a sink that has no open load and no open task. Schemas are whole tables, in
 * the lake's column order. A field keeps its id through renames and changes of type; one whose id
 * is FIELD_ID_NEW gets an id that the table never used, written into the caller's schema.
 */
#ifndef CDCLAKE_LAKE_RESHAPE_H
#define CDCLAKE_LAKE_RESHAPE_H

#include "lake/sink.h"

#define FIELD_ID_NEW (-1)

/* For sinks: gives such fields ids above `last_id` and the schema's own. Gives the highest. */
int32_t reshape_number_fields(struct schema *schema, int32_t last_id);

/* Whether metadata alone takes a started sink to this schema, so that the reference readers see
 * NULL in added fields and the same values in the others. */
bool sink_can_evolve(const struct sink *sink, const struct schema *schema);
/* Needs that, and no uncommitted rows. From now on the sink borrows this schema in place of the one
 * before. Readers see it with the next commit. Writes nothing. */
MUST_CHECK bool sink_evolve(struct sink *sink, struct schema *schema, struct error *err);

/* Starts a sink with nothing uncommitted afresh, on an empty table of any schema and key. It need
 * not have been started, but the table must be one that could be. The next commit swaps the old
 * rows for those applied and loaded since; until then, every key that a change has touched since
 * this call beats a loaded row. History, properties and partitioning stay. A field whose type the
 * format cannot change may get a new id. Writes nothing. */
MUST_CHECK bool sink_replace(struct sink *sink, struct schema *schema, struct size_estimate size,
                             struct error *err);

/* As sink_load_begin, for rows that were scanned from the table before sink_replace. All such loads
 * are added before the next commit and before any other load begins. Their rows may come in any
 * order, and beat those of later loads as changes do. */
struct sink_load *sink_load_begin_carried(struct sink *sink);

/* Needs nothing uncommitted. Keeps the current snapshot under this name, of [a-z0-9-], for so long.
 * Does nothing if there is no snapshot, or if the name is taken. */
MUST_CHECK bool sink_tag(struct sink *sink, const char *name, int64_t keep_ms, struct error *err);

/* Removes the table and its files. The sink can then only be freed. */
MUST_CHECK bool sink_drop_table(struct sink *sink, struct error *err);

#endif
