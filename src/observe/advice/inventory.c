#include "observe/advice/inventory.h"

#include "base/alloc.h"
#include "engine/evolve/shadow_names.h"
#include "observe/table_names.h"

#define TABLES_A_STATEMENT 500
#define STATISTICS_CACHE_SINCE 80003

enum {
    AT_DATABASE,
    AT_NAME,
    AT_TYPE,
    LISTED_COLUMNS
};

static int compare_listed(const void *a, const void *b)
{
    char *const *left = (char *const *)a;
    char *const *right = (char *const *)b;

    return compare_table_names(left[AT_DATABASE], left[AT_NAME], right[AT_DATABASE],
                               right[AT_NAME]);
}

static bool list_all(struct probe *probe, struct result *all, struct error *err)
{
    if (!probe_ask(probe, "SELECT TABLE_SCHEMA, TABLE_NAME, TABLE_TYPE " FROM_SOURCE_TABLES, err))
        return false;
    *all = probe->result;
    probe->result = (struct result){0};
    if (all->row_count > 0)
        qsort((void *)all->values, all->row_count, LISTED_COLUMNS * sizeof(char *), compare_listed);
    return true;
}

static void take_figures(const struct probe *probe, const char *database, bool as_flink,
                         struct advice *advice)
{
    for (size_t row = 0; row < probe->result.row_count; row++) {
        struct table_advice *table = (struct table_advice *)advice_find(
            advice, database, result_value(&probe->result, row, 0));

        if (!table)
            continue;
        table->status_rows = (uint64_t)probe_number(probe, row, 1);
        if (!as_flink) {
            table->rows = table->status_rows;
            table->data_bytes = (uint64_t)probe_number(probe, row, 2);
        }
    }
}

static bool read_figures(struct probe *probe, bool as_flink, struct advice *advice,
                         struct error *err)
{
    for (size_t first = 0, end = 0; first < advice->table_count; first = end) {
        const char *database = advice->tables[first].database;

        buf_append_text(&probe->sql, "SELECT TABLE_NAME, TABLE_ROWS, DATA_LENGTH FROM "
                                     "information_schema.TABLES WHERE TABLE_SCHEMA = ");
        sql_append_text(&probe->sql, database);
        for (; end < MIN(advice->table_count, first + TABLES_A_STATEMENT) &&
               strcmp(advice->tables[end].database, database) == 0;
             end++) {
            buf_append_text(&probe->sql, end == first ? " AND TABLE_NAME IN (" : ", ");
            sql_append_text(&probe->sql, advice->tables[end].name);
        }
        buf_append_byte(&probe->sql, ')');
        if (!probe_send(probe, err))
            return false;
        take_figures(probe, database, as_flink, advice);
    }
    return true;
}

/* Whether LIKE, with `pattern`'s underscores for any letter, takes the name. */
static bool looks_like(const char *name, const char *pattern)
{
    while (*name && (*pattern == *name || *pattern == '_')) {
        name++;
        pattern++;
    }
    return (!*name && !*pattern) || *pattern == '%';
}

static bool has_earlier_namesake(const struct result *all, size_t row)
{
    const char *name = result_value(all, row, AT_NAME);
    size_t fixed = strcspn(name, "_%");

    for (size_t other = row; name[fixed] && other-- > 0;) {
        const char *earlier = result_value(all, other, AT_NAME);

        if (strncmp(earlier, name, fixed) != 0)
            break;
        if (looks_like(earlier, name))
            return strcmp(result_value(all, other, AT_DATABASE),
                          result_value(all, row, AT_DATABASE)) == 0;
    }
    return false;
}

/* Flink CDC takes the first row of SHOW TABLE STATUS LIKE 'name', which can be another table's. */
static bool read_namesakes(struct probe *probe, const struct result *all, struct advice *advice,
                           struct error *err)
{
    for (size_t row = 0; row < all->row_count; row++) {
        struct table_advice *table = (struct table_advice *)advice_find(
            advice, result_value(all, row, AT_DATABASE), result_value(all, row, AT_NAME));

        if (!table || strpbrk(table->name, "'\\") || !has_earlier_namesake(all, row))
            continue;
        buf_append_text(&probe->sql, "SHOW TABLE STATUS FROM ");
        sql_append_name(&probe->sql, table->database);
        buf_printf(&probe->sql, " LIKE '%s'", table->name);
        if (!probe_send(probe, err))
            return false;
        if (probe->result.row_count > 0 && strcmp(probe->result.values[0], table->name) != 0) {
            table->status_table = xstrdup(probe->result.values[0]);
            table->status_rows = (uint64_t)probe_number(probe, 0, 4);
        }
    }
    return true;
}

/* Our sessions bypass MySQL 8's cache of statistics, and Flink CDC's do not. */
static bool read_as_flink(struct probe *probe, const struct result *all, struct advice *advice,
                          struct error *err)
{
    struct server_version version = connection_version(probe->connection);

    if (version.is_mariadb || version.number < STATISTICS_CACHE_SINCE)
        return read_namesakes(probe, all, advice, err);
    return probe_ask(probe, "SET information_schema_stats_expiry = DEFAULT", err) &&
           read_figures(probe, true, advice, err) && read_namesakes(probe, all, advice, err) &&
           probe_ask(probe, "SET information_schema_stats_expiry = 0", err);
}

bool inventory_take(struct probe *probe, const struct pipeline *pipeline, struct advice *advice,
                    struct error *err)
{
    struct result all = {0};
    bool ok = list_all(probe, &all, err);

    for (size_t row = 0; row < all.row_count; row++) {
        const char *database = result_value(&all, row, AT_DATABASE);
        const char *name = result_value(&all, row, AT_NAME);
        const char *type = result_value(&all, row, AT_TYPE);

        if (shadow_name_tool(name) != TOOL_UNKNOWN)
            *ARRAY_PUSH(advice->leftovers, advice->leftover_count) = (struct left_table){
                .database = xstrdup(database),
                .name = xstrdup(name),
                .original = xstrndup(name + 1, (size_t)(strrchr(name, '_') - name) - 1)};
        if ((strcmp(type, "BASE TABLE") == 0 || strcmp(type, "SYSTEM VERSIONED") == 0) &&
            pipeline_selects(pipeline, database, name) &&
            !shadow_name_is_hidden(pipeline, database, name))
            *ARRAY_PUSH(advice->tables, advice->table_count) =
                (struct table_advice){.database = xstrdup(database),
                                      .name = xstrdup(name),
                                      .label = xasprintf("%s.%s", database, name)};
    }
    ok = ok && read_figures(probe, false, advice, err) && read_as_flink(probe, &all, advice, err);
    result_free(&all);
    return ok;
}
