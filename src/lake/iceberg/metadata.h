/* lake/iceberg/metadata.h - a table's metadata file, as a JSON document.
 *
 * A commit edits the document that it read, so whatever other writers put there stays.
 */
#ifndef CDCLAKE_LAKE_ICEBERG_METADATA_H
#define CDCLAKE_LAKE_ICEBERG_METADATA_H

#include "lake/iceberg/json.h"
#include "lake/iceberg/table.h"

/* Plain or gzip. The caller releases the document. */
MUST_CHECK bool metadata_read(struct store *store, const char *location, json_t **document,
                              struct error *err);
/* The document of a table with no snapshot. */
MUST_CHECK bool metadata_create(const char *location, const struct schema *schema,
                                const struct iceberg_spec *spec, json_t **document,
                                struct error *err);

/* A table with the catalog, names and location of `like`, which does not exist. */
struct iceberg_table *table_new_like(const struct iceberg_table *like);
/* Fills a new table with all that is current in the document, but its own location. */
MUST_CHECK bool table_fill(struct iceberg_table *table, json_t *document, struct error *err);

/* Borrowed from the document; NULL if it lacks them. */
json_t *metadata_current_schema(const json_t *document);
json_t *metadata_spec(const json_t *document, int32_t id);

/* Fills a zeroed snapshot, which the caller frees after a failure too. */
MUST_CHECK bool snapshot_from_json(const json_t *json, struct iceberg_snapshot *snapshot,
                                   struct error *err);
void snapshot_free(struct iceberg_snapshot *snapshot);

MUST_CHECK bool metadata_change_properties(json_t *document, const struct properties *set,
                                           const struct strings *remove, struct error *err);
/* Makes the snapshot the current one, at a time later than any in the document; its own timestamp
 * is ignored. `previous` is where the document was read, or NULL. Adds to `expired` the metadata
 * files that drop out of the log, if the table's properties ask for their removal. */
MUST_CHECK bool metadata_add_snapshot(json_t *document, const struct iceberg_snapshot *snapshot,
                                      const char *previous, struct strings *expired,
                                      struct error *err);

#endif
