/* lake/iceberg/spec.h - partition specs, and the tuples of values that name a partition. */
#ifndef CDCLAKE_LAKE_ICEBERG_SPEC_H
#define CDCLAKE_LAKE_ICEBERG_SPEC_H

#include "base/bytes.h"
#include "row/schema.h"

#define ICEBERG_FIRST_PARTITION_FIELD_ID 1000
#define ICEBERG_LAST_COLUMN_ID 2147483447 /* Higher ones are reserved. */

enum iceberg_transform {
    TRANSFORM_IDENTITY,
    TRANSFORM_BUCKET,
    TRANSFORM_TRUNCATE,
    TRANSFORM_YEAR,
    TRANSFORM_MONTH,
    TRANSFORM_DAY,
    TRANSFORM_HOUR,
    TRANSFORM_VOID,
};

struct iceberg_partition_field {
    int32_t source_id; /* In an old spec, this may be a column that has since been dropped. */
    int32_t field_id;
    char *name;
    enum iceberg_transform transform;
    int32_t parameter; /* The number of buckets, or the width to truncate to. */
    struct type type;  /* Of the result. */
};

/* Starts as {0}, which is the unpartitioned spec of a new table. */
struct iceberg_spec {
    int32_t id;
    struct iceberg_partition_field *fields;
    size_t field_count;
};

/* As metadata spells it, without the parameter. */
const char *iceberg_transform_name(enum iceberg_transform transform);

static inline bool iceberg_transform_has_parameter(enum iceberg_transform transform)
{
    return transform == TRANSFORM_BUCKET || transform == TRANSFORM_TRUNCATE;
}

/* `day` gives a date; `bucket`, `year`, `month` and `hour` an int; the rest the source's type. */
struct type iceberg_transform_result(enum iceberg_transform transform, struct type source);

/* Copies the name. */
void iceberg_spec_add_field(struct iceberg_spec *spec, struct iceberg_partition_field field);
/* Fills a zeroed spec. Each field gets the type that follows from its source, if `schema` has it.
 */
void iceberg_spec_copy(struct iceberg_spec *to, const struct iceberg_spec *from,
                       const struct schema *schema);
void iceberg_spec_free(struct iceberg_spec *spec);
/* Whether the schema has the source of every field. */
bool iceberg_spec_binds(const struct iceberg_spec *spec, const struct schema *schema);

/* Both give the highest id of a field, or `least`. */
int32_t iceberg_last_field_id(const struct schema *schema, int32_t least);
int32_t iceberg_last_partition_id(const struct iceberg_spec *spec, int32_t least);

/* A tuple is a byte string with one value for each field of its spec, so two tuples of a spec name
 * the same partition exactly if their bytes are equal. A value is laid out as a column batch holds
 * the field's result type. */
static inline void iceberg_tuple_add(struct buf *tuple, struct span value)
{
    buf_append_varint(tuple, value.len + 1);
    buf_append(tuple, value.data, value.len);
}

static inline void iceberg_tuple_add_null(struct buf *tuple)
{
    buf_append_byte(tuple, 0);
}

/* Takes the next value, which need not be aligned. Gives false for a NULL. */
static inline bool iceberg_tuple_next(struct cursor *tuple, struct span *value)
{
    uint64_t tag = cursor_varint(tuple);

    *value = cursor_take(tuple, tag > 0 ? tag - 1 : 0);
    return tag > 0;
}

#endif
