/* The columns and foreign keys of a table, as Flink CDC would take them. */
#include "base/alloc.h"
#include "mysql/definition_map.h"
#include "observe/advice/readiness.h"

static const char *integer_type(const struct column_type *type)
{
    unsigned bits = 8U * type->size + type->is_unsigned;

    return bits <= 8 ? "TINYINT" : bits <= 16 ? "SMALLINT" : bits <= 32 ? "INT" : "BIGINT";
}

/* As the engine maps the column, which loses nothing; but Flink CDC hands over geometry as text,
 * and a time as a time of day. */
static char *flink_type_of(const struct source_column *column, struct field field)
{
    static const char *const names[] = {
        [TYPE_BOOLEAN] = "BOOLEAN", [TYPE_LONG] = "BIGINT", [TYPE_FLOAT] = "FLOAT",
        [TYPE_DOUBLE] = "DOUBLE",   [TYPE_DATE] = "DATE",   [TYPE_STRING] = "STRING",
        [TYPE_BINARY] = "BYTES"};
    const struct column_type *type = &column->parsed;

    if (type->kind == COLUMN_TIME)
        return xasprintf("TIME(%u)", MIN(type->length, MILLIS_PRECISION));
    if (type->kind == COLUMN_GEOMETRY)
        return xstrdup("STRING");
    if (field.type.id == TYPE_INT)
        return xstrdup(type->kind == COLUMN_YEAR ? "INT" : integer_type(type));
    if (field.type.id == TYPE_DECIMAL)
        return xasprintf("DECIMAL(%u, %u)", field.type.precision, field.type.scale);
    if (field_is_timestamp(&field))
        return xasprintf("TIMESTAMP%s(%u)", type->kind == COLUMN_TIMESTAMP ? "_LTZ" : "",
                         type->length);
    return xstrdup(names[field.type.id]);
}

static bool has_value_past_one(const struct sample *sample, size_t index)
{
    if (sample->rows.count == 0 || sample->schema.fields[index].type.id != TYPE_INT)
        return false;

    const int32_t *values = sample->rows.columns[index].values;

    for (size_t row = 0; row < sample->rows.count; row++) {
        if (values[row] < 0 || values[row] > 1)
            return true;
    }
    return false;
}

/* The sample holds times as the server prints them. */
static bool has_odd_time(const struct sample *sample, size_t index)
{
    for (size_t row = 0; row < sample->rows.count; row++) {
        struct span text = column_span(&sample->rows.columns[index], row);
        size_t millis_end = strlen("23:59:59.999");

        if (text.len > 2 && (text.data[2] != ':' || memcmp(text.data, "24", 2) >= 0))
            return true;
        for (size_t i = millis_end; i < text.len; i++) {
            if (text.data[i] != '0')
                return true;
        }
    }
    return false;
}

static struct lossy_column judge_column(const struct source_column *column, size_t index,
                                        const struct wishes *wishes, const struct sample *sample)
{
    const struct column_type *type = &column->parsed;

    if (type->wire == WIRE_TINY && type->length == 1 && !type->is_unsigned &&
        wishes->tinyint1_as_boolean)
        return (struct lossy_column){.loss =
                                         "becomes BOOLEAN, so values other than 0 and 1 are lost",
                                     .remedy = "set treat-tinyint1-as-boolean.enabled: false",
                                     .is_certain = has_value_past_one(sample, index)};
    if (type->kind == COLUMN_TIME)
        return (struct lossy_column){.loss =
                                         "keeps only milliseconds, and only values within one day",
                                     .remedy = "add a generated column that casts it to CHAR",
                                     .is_certain = has_odd_time(sample, index)};
    if (type->kind == COLUMN_SET && wishes->pipeline->flows.count == 0)
        return (struct lossy_column){
            .loss = "becomes an array, for which a pipeline's Iceberg sink cannot create a table",
            .remedy = "make it VARCHAR, or declare it STRING in Flink SQL",
            .is_certain = wishes->pipeline->sink.type == SINK_ICEBERG};
    if (type->kind == COLUMN_JSON && !wishes->keeps_json_spacing)
        return (struct lossy_column){
            .loss = "is spaced one way from the snapshot and another from the binlog",
            .remedy = "set use.legacy.json.format: false"};
    if (type->kind == COLUMN_GEOMETRY)
        return (struct lossy_column){.loss = "becomes JSON text, not WKB",
                                     .remedy = "add a generated column with ST_AsBinary of it"};
    if (type->kind == COLUMN_VECTOR || type->kind == COLUMN_UUID || type->kind == COLUMN_INET)
        return (struct lossy_column){.loss = "has no mapping, so the job fails",
                                     .remedy = "give it a string or binary type",
                                     .is_certain = true};
    return (struct lossy_column){0};
}

static void list_cascades(const struct table_definition *definition, struct strings *cascades)
{
    static const char *const actions[] = {
        [ACTION_CASCADE] = "CASCADE", [ACTION_SET_NULL] = "SET NULL"};

    for (size_t i = 0; i < definition->foreign_key_count; i++) {
        const struct foreign_key *key = &definition->foreign_keys[i];
        bool on_delete = key->on_delete != ACTION_RESTRICT;

        if (on_delete || key->on_update != ACTION_RESTRICT)
            strings_adopt(cascades, xasprintf("%s (ON %s %s from %s.%s)", key->name,
                                              on_delete ? "DELETE" : "UPDATE",
                                              actions[on_delete ? key->on_delete : key->on_update],
                                              key->parent_database, key->parent_table));
    }
}

void readiness_of_table(const struct study *study, const struct wishes *wishes,
                        const struct sample *sample)
{
    const struct table_definition *definition = &study->definition;
    struct table_advice *advice = study->advice;

    for (size_t i = 0; i < definition->column_count; i++) {
        const struct source_column *column = &definition->columns[i];
        struct lossy_column lossy = judge_column(column, i, wishes, sample);

        strings_add(&advice->column_names, column->name);
        strings_add(&advice->column_types, column->type);
        strings_adopt(&advice->flink_types,
                      flink_type_of(column, definition_usual_field(definition, i,
                                                                   &(struct source_config){0})));
        if (lossy.loss) {
            lossy.column = xstrdup(column->name);
            lossy.type = xstrndup(column->type, strcspn(column->type, "'") -
                                                    (strchr(column->type, '\'') != NULL));
            *ARRAY_PUSH(advice->lossy_columns, advice->lossy_count) = lossy;
        }
    }
    advice->sampled_zero_dates = sample->zero_dates;
    list_cascades(definition, &advice->cascades);
}
