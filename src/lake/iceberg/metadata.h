/* lake/iceberg/metadata.h - a table's metadata file, as a JSON document.
 *
 * A commit edits the document that it read, so whatever other writers put there stays.
 */
#ifndef CDCLAKE_LAKE_ICEBERG_METADATA_H
#define CDCLAKE_LAKE_ICEBERG_METADATA_H

#include "lake/iceberg/table.h"
#include "lake/json.h"

/* Plain or gzip. The caller releases the document. */
MUST_CHECK bool metadata_read(struct store *store, const char *location, json_t **document,
                              struct error *err);
/* The document of a table with no snapshot. */
MUST_CHECK bool metadata_create(const char *location, const struct schema *schema,
                                const struct iceberg_spec *spec, json_t **document,
                                struct error *err);

/* Only for use as `like`. It borrows the names. */
static inline struct iceberg_table iceberg_table_named(struct iceberg_catalog *catalog,
                                                       const char *database, const char *name)
{
    return (struct iceberg_table){
        .catalog = catalog, .database = (char *)database, .name = (char *)name};
}

/* As iceberg_table_load for the catalog and names of `like`, and also gives the document, which the
 * caller releases. That is NULL if the table does not exist. */
MUST_CHECK bool table_load_document(const struct iceberg_table *like, struct iceberg_table **table,
                                    json_t **document, struct error *err);
/* The same for a table of any version and types, as outline_simplify leaves it. */
MUST_CHECK bool table_load_outline(const struct iceberg_table *like, struct iceberg_table **table,
                                   json_t **document, struct error *err);
/* A table with the catalog, names and location of `like`, which does not exist. */
struct iceberg_table *table_new_like(const struct iceberg_table *like);
/* Fills a new table with all that is current in the document, but its own location. */
MUST_CHECK bool table_fill(struct iceberg_table *table, json_t *document, struct error *err);
/* Takes the table's location from the document, if its catalog goes by that. */
MUST_CHECK bool table_adopt_location(struct iceberg_table *table, const json_t *document,
                                     struct error *err);

/* Borrowed from the document; NULL if it lacks them. */
json_t *metadata_current_schema(const json_t *document);
json_t *metadata_spec(const json_t *document, int32_t id);

/* Fills a zeroed snapshot, which the caller frees after a failure too. */
MUST_CHECK bool snapshot_from_json(const json_t *json, struct iceberg_snapshot *snapshot,
                                   struct error *err);
void snapshot_free(struct iceberg_snapshot *snapshot);

MUST_CHECK bool metadata_change_properties(json_t *document, const struct properties *set,
                                           struct error *err);
/* Begins the next version, at a time later than any in the document. `previous` is where the
 * document was read, or NULL. */
MUST_CHECK bool metadata_start_version(json_t *document, const char *previous, struct error *err);
/* Makes the snapshot the current one, at the version's time; its own timestamp is ignored. */
MUST_CHECK bool metadata_add_snapshot(json_t *document, const struct iceberg_snapshot *snapshot,
                                      struct error *err);
/* Shortens the log of metadata files as the table's properties ask. Adds those that drop out to
 * `expired`, oldest first, if the properties also ask for their removal. */
void metadata_trim_log(json_t *document, const struct properties *properties,
                       struct strings *expired);

#endif
