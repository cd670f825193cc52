/* lake/iceberg/manifest_schema.h - the Avro schemas of v2 manifests and manifest lists. */
#ifndef CDCLAKE_LAKE_ICEBERG_MANIFEST_SCHEMA_H
#define CDCLAKE_LAKE_ICEBERG_MANIFEST_SCHEMA_H

#include "lake/iceberg/spec.h"

/* The field ids that the specification assigns. */
enum manifest_field {
    ENTRY_STATUS = 0,
    ENTRY_SNAPSHOT_ID = 1,
    ENTRY_FILE = 2,
    ENTRY_SEQUENCE_NUMBER = 3,
    ENTRY_FILE_SEQUENCE_NUMBER = 4,

    FILE_PATH = 100,
    FILE_FORMAT = 101,
    FILE_PARTITION = 102,
    FILE_RECORD_COUNT = 103,
    FILE_BYTES = 104,
    FILE_KEY_METADATA = 131,
    FILE_SPLIT_OFFSETS = 132,
    FILE_SPLIT_OFFSET = 133,
    FILE_CONTENT = 134,
    FILE_EQUALITY_IDS = 135,
    FILE_EQUALITY_ID = 136,
    FILE_SORT_ORDER_ID = 140,
    FILE_REFERENCED_PATH = 143,

    MANIFEST_PATH = 500,
    MANIFEST_BYTES = 501,
    MANIFEST_SPEC_ID = 502,
    MANIFEST_SNAPSHOT_ID = 503,
    MANIFEST_ADDED_FILES = 504,
    MANIFEST_EXISTING_FILES = 505,
    MANIFEST_DELETED_FILES = 506,
    MANIFEST_PARTITIONS = 507,
    MANIFEST_PARTITION = 508,
    MANIFEST_ADDED_ROWS = 512,
    MANIFEST_EXISTING_ROWS = 513,
    MANIFEST_DELETED_ROWS = 514,
    MANIFEST_SEQUENCE_NUMBER = 515,
    MANIFEST_MIN_SEQUENCE_NUMBER = 516,
    MANIFEST_CONTENT = 517,
    MANIFEST_KEY_METADATA = 519,

    RANGE_CONTAINS_NULL = 509,
    RANGE_LOWER = 510,
    RANGE_UPPER = 511,
    RANGE_CONTAINS_NAN = 518,
};

enum entry_status {
    ENTRY_EXISTING = 0,
    ENTRY_ADDED = 1,
    ENTRY_DELETED = 2,
};

/* A map from column ids, which Avro holds as an array of pairs. */
struct map_ids {
    int32_t map;
    int32_t key;
    int32_t value;
};

extern const struct map_ids column_sizes_ids;
extern const struct map_ids value_counts_ids;
extern const struct map_ids null_counts_ids;
extern const struct map_ids nan_counts_ids;
extern const struct map_ids lower_bounds_ids;
extern const struct map_ids upper_bounds_ids;

/* The caller frees both texts. */
char *manifest_schema(const struct iceberg_spec *spec);
char *manifest_list_schema(void);

#endif
