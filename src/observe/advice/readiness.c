#include "observe/advice/readiness.h"

#include <strings.h>

#include "base/alloc.h"
#include "mysql/definition_map.h"

#define SHOW_REPLICAS_SINCE 80022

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

/* What Flink CDC's MySqlValidator demands. */
static const struct {
    const char *variable;
    const char *needed;
    bool harms_only_flink; /* We read again what the binlog leaves out. */
} requirements[] = {
    {"log_bin", "ON", false},
    {"binlog_format", "ROW", false},
    {"binlog_row_image", "FULL", true},
    {"binlog_row_value_options", "", true},
};

static const char *variable(const struct result *variables, const char *name)
{
    for (size_t row = 0; row < variables->row_count; row++) {
        if (strcmp(result_value(variables, row, 0), name) == 0)
            return result_value(variables, row, 1);
    }
    return NULL;
}

/* An abbreviation such as CST names several zones, and no daylight saving. */
static char *name_time_zone(const struct result *variables)
{
    const char *zone = variable(variables, "time_zone");
    const char *system = variable(variables, "system_time_zone");

    if (zone && strcmp(zone, "SYSTEM") != 0)
        return xstrdup(strcmp(zone, "+00:00") == 0 ? "UTC" : zone);
    return system && strcmp(system, "UTC") == 0 ? xstrdup("UTC") : NULL;
}

static bool check_settings(struct probe *probe, struct advice *advice, struct error *err)
{
    struct server_version version = connection_version(probe->connection);
    bool can_persist = !version.is_mariadb && version.number >= 80000;

    if (!probe_ask(probe,
                   "SHOW GLOBAL VARIABLES WHERE Variable_name IN ('log_bin', 'binlog_format', "
                   "'port', 'binlog_row_image', 'binlog_row_value_options', 'time_zone', "
                   "'system_time_zone', 'server_id')",
                   err))
        return false;

    const char *port = variable(&probe->result, "port");
    const char *id = variable(&probe->result, "server_id");

    ARRAY_PUSH(advice->servers, advice->server_count)->id = id ? strtoll(id, NULL, 10) : 0;
    advice->port = port ? strtol(port, NULL, 10) : 0;
    advice->time_zone = name_time_zone(&probe->result);
    for (size_t i = 0; i < COUNT_OF(requirements); i++) {
        const char *name = requirements[i].variable;
        const char *needed = requirements[i].needed;
        const char *value = variable(&probe->result, name);

        if (value && strcasecmp(value, needed) != 0)
            *ARRAY_PUSH(advice->problems, advice->problem_count) = (struct source_problem){
                .harms_only_flink = requirements[i].harms_only_flink,
                .evidence = xasprintf("%s is %s, and Flink CDC needs '%s'", name, value, needed),
                .fix = i == 0 ? xstrdup("restart the server with log_bin and server_id set")
                              : xasprintf("SET %s %s = '%s'%s", can_persist ? "PERSIST" : "GLOBAL",
                                          name, needed,
                                          can_persist ? "" : ", and put the same in my.cnf")};
    }
    return true;
}

/* The lines include those of active roles. */
static bool is_granted(const struct result *grants, const char *const names[3])
{
    for (size_t row = 0; row < grants->row_count; row++) {
        const char *line = grants->values[row];
        const char *end = strstr(line, " ON ");

        if (!end || strncmp(end, " ON *.* ", strlen(" ON *.* ")) != 0)
            continue;
        for (size_t i = 0; i < 3; i++) {
            if (memmem(line, (size_t)(end - line), names[i], strlen(names[i])))
                return true;
        }
    }
    return false;
}

static bool check_grants(struct probe *probe, struct advice *advice, struct error *err)
{
    static const char *const needs[][3] = {
        {"REPLICATION SLAVE", "REPLICATION REPLICA", "ALL PRIVILEGES"},
        {"REPLICATION CLIENT", "BINLOG MONITOR", "ALL PRIVILEGES"},
    };
    struct buf missing = {0};

    if (!probe_ask(probe, "SHOW GRANTS", err))
        return !probe_is_lost(probe); /* As under --skip-grant-tables, where all is allowed. */
    for (size_t i = 0; i < COUNT_OF(needs); i++) {
        if (!is_granted(&probe->result, needs[i]))
            buf_printf(&missing, "%s%s", missing.len > 0 ? ", " : "", needs[i][0]);
    }

    bool ok = missing.len == 0 ||
              probe_ask(probe,
                        "SELECT CONCAT(QUOTE(LEFT(u, CHAR_LENGTH(u) - CHAR_LENGTH(h) - 1)), '@', "
                        "QUOTE(h)) FROM (SELECT CURRENT_USER() AS u, "
                        "SUBSTRING_INDEX(CURRENT_USER(), '@', -1) AS h) AS account",
                        err);

    if (ok && missing.len > 0)
        *ARRAY_PUSH(advice->problems, advice->problem_count) = (struct source_problem){
            .is_grant = true,
            .evidence = xasprintf("%s lacks %s, so it cannot follow the binlog",
                                  probe->result.values[0], buf_text(&missing)),
            .fix = xasprintf("GRANT %s ON *.* TO %s", buf_text(&missing), probe->result.values[0])};
    buf_free(&missing);
    return ok;
}

/* MariaDB shows them only with REPLICATION MASTER ADMIN, and that is no failure. */
static bool list_replicas(struct probe *probe, struct advice *advice, struct error *err)
{
    struct server_version version = connection_version(probe->connection);
    bool has_new_words = !version.is_mariadb && version.number >= SHOW_REPLICAS_SINCE;

    if (!probe_ask(probe, has_new_words ? "SHOW REPLICAS" : "SHOW SLAVE HOSTS", err))
        return !probe_is_lost(probe);
    for (size_t row = 0; row < probe->result.row_count; row++)
        *ARRAY_PUSH(advice->servers, advice->server_count) =
            (struct known_server){.id = (int64_t)probe_number(probe, row, 0), .is_replica = true};
    return true;
}

bool readiness_of_server(struct probe *probe, struct advice *advice, struct error *err)
{
    return check_settings(probe, advice, err) && check_grants(probe, advice, err) &&
           list_replicas(probe, advice, err);
}
