#include "engine/load/probe.h"

#include "base/alloc.h"

static bool look_up(struct connection *connection, const char *database, const char *name,
                    struct table_probe *probe, struct error *err)
{
    struct buf sql = {0};
    struct result found = {0};

    buf_append_text(
        &sql, "SELECT IFNULL(TABLE_ROWS, 0), IFNULL(DATA_LENGTH, 0) FROM information_schema.TABLES "
              "WHERE TABLE_TYPE IN ('BASE TABLE', 'SYSTEM VERSIONED') AND TABLE_SCHEMA = ");
    sql_append_text(&sql, database);
    buf_append_text(&sql, " AND TABLE_NAME = ");
    sql_append_text(&sql, name);

    bool ok = connection_query(connection, buf_text(&sql), &found, err);

    probe->exists = ok && found.row_count > 0;
    if (probe->exists)
        probe->size = (struct size_estimate){strtoull(result_value(&found, 0, 0), NULL, 10),
                                             strtoull(result_value(&found, 0, 1), NULL, 10)};
    result_free(&found);
    buf_free(&sql);
    return ok;
}

static bool choose_order(const struct prober *prober, struct table_probe *probe, struct error *err)
{
    const struct table_definition *table = &probe->definition;
    const struct strings *chunk_key =
        column_rules_find(&prober->config->chunk_keys, table->database, table->name);
    const char *column = chunk_key ? chunk_key->items[0] : NULL;

    if (!definition_read_order(prober->connection, table, column, &probe->order, err))
        return false;
    if (column && !definition_same_name(table->columns[probe->order.parts[0].column].name, column))
        probe->unused_setting = xasprintf(
            "%s.%s has no index on NOT NULL columns that starts with the chunk key %s, so "
            "chunks follow its primary key; index that column, or drop the setting",
            table->database, table->name, column);
    return true;
}

bool table_probe_check_logged(const struct server *server, const char *database, struct error *err)
{
    return server_logs_database(server, database) ||
           error_set(err, ERROR_CONFIG,
                     "the source keeps its database out of the binlog; change binlog-do-db or "
                     "binlog-ignore-db there, or add the table to source.tables.exclude");
}

bool table_probe_take(const struct prober *prober, const char *database, const char *name,
                      struct table_probe *probe, struct error *err)
{
    if (!look_up(prober->connection, database, name, probe, err))
        return false;
    return !probe->exists ||
           (table_probe_check_logged(prober->server, database, err) &&
            definition_read(prober->connection, database, name, &probe->definition, err) &&
            definition_check_key(&probe->definition, err) && choose_order(prober, probe, err) &&
            charsets_learn(prober->charsets, prober->connection, &probe->definition, err));
}

void table_probe_free(struct table_probe *probe)
{
    definition_free(&probe->definition);
    source_index_free(&probe->order);
    free(probe->unused_setting);
    *probe = (struct table_probe){0};
}
