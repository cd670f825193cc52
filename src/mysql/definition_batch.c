#include "mysql/definition_batch.h"

#include "base/alloc.h"

static bool fetch(struct connection *connection, struct definition_batch *batch,
                  const char *selection, const char *order, struct error *err)
{
    struct result result = {0};
    struct buf sql = {0};

    buf_printf(&sql, "SELECT TABLE_SCHEMA, TABLE_NAME, %s WHERE TABLE_SCHEMA = ", selection);
    sql_append_text(&sql, batch->database);
    for (size_t i = 0; i < batch->names.count; i++) {
        buf_append_text(&sql, i == 0 ? " AND TABLE_NAME IN (" : ", ");
        sql_append_text(&sql, batch->names.items[i]);
    }
    buf_printf(&sql, ")%s", order);

    bool ok = connection_query(connection, buf_text(&sql), &result, err);
    size_t count = batch->selections.count;

    if (ok) {
        *ARRAY_PUSH(batch->results, count) = result;
        strings_add(&batch->selections, selection);
    }
    buf_free(&sql);
    return ok;
}

bool definition_batch_has(const struct definition_batch *batch, const char *database,
                          const char *name)
{
    return batch->database && strcmp(batch->database, database) == 0 &&
           strings_have(&batch->names, name);
}

bool definition_batch_look_up(struct connection *connection, struct definition_batch *batch,
                              const char *name, const char *selection, const char *order,
                              struct result *result, struct error *err)
{
    size_t index = strings_find(&batch->selections, selection);

    if (index == batch->selections.count && !fetch(connection, batch, selection, order, err))
        return false;

    const struct result *all = &batch->results[index];
    size_t count = 0;

    result->column_count = all->column_count;
    /* information_schema may compare names without regard to case or accents. */
    for (size_t row = 0; row < all->row_count; row++) {
        if (strcmp(result_value(all, row, 0), batch->database) != 0 ||
            strcmp(result_value(all, row, 1), name) != 0)
            continue;
        for (size_t i = 0; i < all->column_count; i++) {
            const char *value = result_value(all, row, i);

            *ARRAY_PUSH(result->values, count) = value ? xstrdup(value) : NULL;
        }
        result->row_count++;
    }
    return true;
}

void definition_batch_free(struct definition_batch *batch)
{
    for (size_t i = 0; i < batch->selections.count; i++)
        result_free(&batch->results[i]);
    free(batch->results);
    strings_free(&batch->selections);
    strings_free(&batch->names);
    *batch = (struct definition_batch){0};
}
