#include "engine/load/probe.h"

#include "base/alloc.h"

#define SIZES "IFNULL(TABLE_ROWS, 0), IFNULL(DATA_LENGTH, 0) FROM information_schema.TABLES"
#define AND_IS_TABLE " AND TABLE_TYPE IN ('BASE TABLE', 'SYSTEM VERSIONED')"

/* Unlike a batch, a look-up on its own also finds a name that the server now spells in another
 * letter case. Such a table must fail to be read, and not pass for a dropped one. */
static bool find_sizes(const struct prober *prober, const char *database, const char *name,
                       struct result *found, struct error *err)
{
    struct buf sql = {0};

    if (prober->batch)
        return definition_batch_look_up(prober->connection, prober->batch, name, SIZES,
                                        AND_IS_TABLE, found, err);
    buf_append_text(&sql, "SELECT TABLE_SCHEMA, TABLE_NAME, " SIZES " WHERE TABLE_SCHEMA = ");
    sql_append_text(&sql, database);
    buf_append_text(&sql, AND_IS_TABLE " AND TABLE_NAME = ");
    sql_append_text(&sql, name);

    bool ok = connection_query(prober->connection, buf_text(&sql), found, err);

    buf_free(&sql);
    return ok;
}

static bool look_up(const struct prober *prober, const char *database, const char *name,
                    struct table_probe *probe, struct error *err)
{
    struct result found = {0};
    bool ok = find_sizes(prober, database, name, &found, err);

    probe->exists = ok && found.row_count > 0;
    if (probe->exists)
        probe->size = (struct size_estimate){strtoull(result_value(&found, 0, 2), NULL, 10),
                                             strtoull(result_value(&found, 0, 3), NULL, 10)};
    result_free(&found);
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

static bool take(const struct prober *prober, const char *database, const char *name,
                 struct table_probe *probe, struct error *err)
{
    struct connection *connection = prober->connection;
    struct table_definition *table = &probe->definition;

    if (!look_up(prober, database, name, probe, err))
        return false;
    return !probe->exists ||
           (table_probe_check_logged(prober->server, database, err) &&
            (prober->batch ? definition_read_in(connection, prober->batch, name, table, err)
                           : definition_read(connection, database, name, table, err)) &&
            definition_check_key(table, err) && choose_order(prober, probe, err) &&
            charsets_learn(prober->charsets, connection, table, err));
}

bool table_probe_take(const struct prober *prober, const char *database, const char *name,
                      struct table_probe *probe, struct error *err)
{
    struct prober alone = *prober;
    bool ok = take(prober, database, name, probe, err);

    if (!prober->batch || (ok ? probe->exists : err->kind == ERROR_TRANSIENT))
        return ok;
    /* The table may have changed since the batch was read. */
    table_probe_free(probe);
    alone.batch = NULL;
    return take(&alone, database, name, probe, err);
}

void table_probe_free(struct table_probe *probe)
{
    definition_free(&probe->definition);
    source_index_free(&probe->order);
    free(probe->unused_setting);
    *probe = (struct table_probe){0};
}
