/* Another program's lake table does not say whose rows it holds. Where a route or a script has
 * renamed it, only the source's names lead to it. */
#include <unistd.h>

#include "base/alloc.h"
#include "observe/collect/parts.h"

static char *name_destination(const struct routing *routing, const char *database,
                              const char *table)
{
    struct destination to;
    char *label =
        routing_resolve(routing, database, table, &to, &(struct error){0}) && !to.is_merged
            ? xasprintf("%s.%s", to.database, to.table)
            : NULL;

    destination_free(&to);
    return label;
}

/* The lake's tables that a route could fill. */
static bool list_fillable(struct lake *lake, const struct routing *routing, struct strings *labels,
                          struct error *err)
{
    struct strings databases = {0}, tables = {0};
    bool ok = lake_list(lake, &databases, &tables, err);

    for (size_t i = 0; ok && i < tables.count; i++) {
        if (routing_may_fill(routing, databases.items[i]))
            strings_adopt(labels, xasprintf("%s.%s", databases.items[i], tables.items[i]));
    }
    strings_free(&databases);
    strings_free(&tables);
    return ok;
}

bool lake_list_renamed(const struct round *round, struct lake *lake, struct strings *databases,
                       struct strings *tables, struct error *err)
{
    const struct tool_options *subject = round->options->subject;
    const struct routing *routing = &subject->pipeline.routing;
    struct strings labels = {0};
    struct result rows = {0};
    struct error told_by_source_part;

    if (routing_is_empty(routing) || !subject->has_source ||
        (subject->has_engine && access(subject->pipeline.state_dir, F_OK) == 0))
        return true;

    bool ok = list_fillable(lake, routing, &labels, err);

    if (ok && labels.count > 0 && round_connect(round, &told_by_source_part) &&
        connection_query(round->link->connection, SOURCE_TABLE_NAMES, &rows,
                         &told_by_source_part)) {
        for (size_t row = 0; row < rows.row_count; row++) {
            const char *database = result_value(&rows, row, 0), *name = result_value(&rows, row, 1);
            char *label = name_destination(routing, database, name);

            if (label && strings_have(&labels, label)) {
                strings_add(databases, database);
                strings_add(tables, name);
            }
            free(label);
        }
    }
    interrupter_replace(round->link, NULL);
    result_free(&rows);
    strings_free(&labels);
    return ok;
}
