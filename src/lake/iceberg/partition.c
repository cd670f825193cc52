/* Divides rows among partitions. */
#include "lake/iceberg/partition.h"

#include "base/alloc.h"
#include "lake/iceberg/transform.h"
#include "row/key_sort.h"

/* One field, all of them its key, for each partition field that is not void. */
static void describe_values(struct schema *values, const struct iceberg_spec *spec,
                            const struct schema *source)
{
    for (size_t i = 0; i < spec->field_count; i++) {
        const struct iceberg_partition_field *field = &spec->fields[i];

        if (field->transform == TRANSFORM_VOID)
            continue;
        schema_add_key(values, values->field_count);
        schema_add_field(
            values,
            (struct field){
                .id = (int32_t)i,
                .name = field->name,
                .type = field->type,
                .nullable = source->fields[schema_find_id(source, field->source_id)].nullable,
            });
    }
}

static void evaluate(struct batch *values, const struct iceberg_spec *spec,
                     const struct batch *batch)
{
    batch_reserve(values, batch->count);
    for (size_t i = 0; i < values->schema->field_count; i++) {
        const struct iceberg_partition_field *field = &spec->fields[values->schema->fields[i].id];
        size_t source = schema_find_id(batch->schema, field->source_id);

        transform_column(field, batch->schema->fields[source].type, &batch->columns[source],
                         batch->count, &values->columns[i]);
    }
    values->count = batch->count;
}

static void add_partition(struct partitions *partitions, const struct iceberg_spec *spec,
                          const struct batch *values, uint32_t *rows, size_t count)
{
    struct partition *partition = ARRAY_PUSH(partitions->items, partitions->count);
    const struct column *next = values->columns;

    partition->rows = rows;
    partition->row_count = count;
    for (size_t i = 0; i < spec->field_count; i++) {
        const struct column *column = spec->fields[i].transform == TRANSFORM_VOID ? NULL : next++;

        if (!column || column_is_null(column, rows[0]))
            iceberg_tuple_add_null(&partition->tuple);
        else if (column->width == 0)
            iceberg_tuple_add(&partition->tuple, column_span(column, rows[0]));
        else
            iceberg_tuple_add(
                &partition->tuple,
                (struct span){(uint8_t *)column->values + rows[0] * column->width, column->width});
    }
}

static void split_by_values(struct partitions *partitions, const struct iceberg_spec *spec,
                            const struct batch *values, uint32_t *rows, size_t count)
{
    struct keys keys;

    keys_init(&keys, values->schema);
    keys_encode(&keys, values, 0, values->count);

    uint8_t *is_last = keys_sort(&keys, rows, count);

    for (size_t first = 0, i = 0; i < count; i++) {
        if (is_last[i]) {
            add_partition(partitions, spec, values, rows + first, i + 1 - first);
            first = i + 1;
        }
    }
    free(is_last);
    keys_free(&keys);
}

void partitions_split(struct partitions *partitions, const struct iceberg_spec *spec,
                      const struct batch *batch, uint32_t *rows, size_t count)
{
    struct schema schema = {0};
    struct batch values;

    *partitions = (struct partitions){0};
    if (count == 0)
        return;
    describe_values(&schema, spec, batch->schema);
    batch_init(&values, &schema);
    evaluate(&values, spec, batch);
    if (schema.field_count == 0)
        add_partition(partitions, spec, &values, rows, count);
    else
        split_by_values(partitions, spec, &values, rows, count);
    batch_free(&values);
    schema_free(&schema);
}

void partitions_free(struct partitions *partitions)
{
    for (size_t i = 0; i < partitions->count; i++)
        buf_free(&partitions->items[i].tuple);
    free(partitions->items);
    *partitions = (struct partitions){0};
}
