/* lake/iceberg/manifest_builder.h - one new manifest in memory, and its record in the list. */
#ifndef CDCLAKE_LAKE_ICEBERG_MANIFEST_BUILDER_H
#define CDCLAKE_LAKE_ICEBERG_MANIFEST_BUILDER_H

#include "format/avro_file.h"
#include "lake/iceberg/manifest_read.h"
#include "lake/iceberg/manifest_schema.h"
#include "lake/iceberg/metadata.h"

/* The caller sets the first four members, which it lends, and leaves the rest zero. */
struct manifest_builder {
    const json_t *document; /* The table's metadata. */
    const struct iceberg_snapshot *snapshot;
    const struct iceberg_spec *spec;
    bool holds_deletes;

    struct container_writer *writer; /* NULL until the first entry. */
    struct partition_range *ranges;  /* One for each field of the spec. */
    uint64_t files[ENTRY_DELETED + 1];
    uint64_t rows[ENTRY_DELETED + 1];
    int64_t min_sequence_number;
};

MUST_CHECK bool manifest_builder_add(struct manifest_builder *builder,
                                     const struct iceberg_file *file, int64_t sequence_number,
                                     struct error *err);
/* Carries an entry over, as ENTRY_EXISTING or ENTRY_DELETED. `file` is what it describes. */
MUST_CHECK bool manifest_builder_copy(struct manifest_builder *builder,
                                      const struct iceberg_entry *entry,
                                      const struct iceberg_file *file, enum entry_status status,
                                      struct error *err);
/* Gives the bytes to be stored at `path`, which the builder owns, and fills the list's record. */
struct span manifest_builder_finish(struct manifest_builder *builder, const char *path,
                                    struct datum record);
void manifest_builder_free(struct manifest_builder *builder);

/* For a manifest or a list. Takes over the schema's text and the header. */
MUST_CHECK bool manifest_container_open(char *schema, struct properties *header,
                                        struct container_writer **container, struct error *err);

#endif
