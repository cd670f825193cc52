/* lake/iceberg/layout.h - how a sink writes its table: schemas, partitions and settings.
 *
 * It is fixed when the sink starts or is reshaped, so any thread may read it, and it stays right
 * for as long as layout_check passes for each new version of the table.
 */
#ifndef CDCLAKE_LAKE_ICEBERG_LAYOUT_H
#define CDCLAKE_LAKE_ICEBERG_LAYOUT_H

#include "lake/iceberg/table.h"
#include "lake/iceberg/write_settings.h"

struct layout {
    struct store *store;
    char *data_folder;
    const struct schema *schema; /* Borrowed. */
    struct schema key_schema;
    struct schema removed_schema;
    struct iceberg_spec spec;
    struct write_settings settings;
    enum delete_mode delete_mode;
};

/* The caller frees the layout, which starts as {0}, after a failure too. */
MUST_CHECK bool layout_init(struct layout *layout, const struct sink_config *config,
                            const struct iceberg_table *table, const struct schema *schema,
                            struct error *err);
/* For a schema and a spec that the table is yet to get. Takes over the spec, which must fit. */
void layout_init_reshaped(struct layout *layout, const struct sink_config *config,
                          const struct iceberg_table *table, const struct schema *schema,
                          struct iceberg_spec *spec);
/* For upkeep of a sink that was not started: no schema, and the identifier fields as the key. */
void layout_init_unstarted(struct layout *layout, const struct sink_config *config,
                           const struct iceberg_table *table);
void layout_free(struct layout *layout);

/* Checks that files of this layout mean the same in that version of the table. */
MUST_CHECK bool layout_check(const struct layout *layout, const struct iceberg_table *table,
                             struct error *err);
/* Fills a zeroed spec as the pipeline's partition rule for the table asks. */
MUST_CHECK bool layout_parse_rule(const struct sink_config *config,
                                  const struct iceberg_table *table, const struct schema *schema,
                                  struct iceberg_spec *spec, struct error *err);
/* Checks the pipeline's partition rule for the table, if there is one, against this spec. */
MUST_CHECK bool layout_check_rule(const struct sink_config *config,
                                  const struct iceberg_table *table, const struct schema *schema,
                                  const struct iceberg_spec *spec, struct error *err);
/* Adds a property by which the rule goes on passing that check once its columns are renamed. */
void layout_remember_rule(const struct layout *layout, const struct sink_config *config,
                          const struct iceberg_table *table, struct properties *updates);

#endif
