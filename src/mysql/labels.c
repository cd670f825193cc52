#include "mysql/labels.h"

#include <inttypes.h>

#include "base/alloc.h"
#include "base/utf8.h"

#define SEARCH_SECONDS 10

static bool may_hide_characters(const char *charset)
{
    static const char *const wide[] = {"utf8mb4", "utf16", "utf16le", "utf32", "gb18030"};

    for (size_t i = 0; charset && i < COUNT_OF(wide); i++) {
        if (strcmp(charset, wide[i]) == 0)
            return true;
    }
    return !charset;
}

/* On MariaDB and later releases of MySQL 9, a recursive query stores the number in a column of the
 * same type, with no row read. Others give the number back. */
static void append_cast(struct buf *sql, const struct table_definition *table,
                        const struct source_column *column, uint64_t number)
{
    buf_append_text(sql, "WITH RECURSIVE r (n, v) AS (SELECT 0, t.");
    sql_append_name(sql, column->name);
    buf_append_text(sql, " FROM (SELECT 1) one LEFT JOIN ");
    sql_append_table(sql, table->database, table->name);
    buf_printf(sql,
               " t ON FALSE UNION ALL SELECT 1, %" PRIu64 " FROM r WHERE n = 0) "
               "SELECT v, CAST(v AS UNSIGNED) FROM r WHERE n = 1",
               number);
}

/* Otherwise a row must hold the label. */
static void append_search(struct buf *sql, const struct table_definition *table,
                          const struct source_column *column, uint64_t number)
{
    buf_printf(sql, "SELECT /*+ MAX_EXECUTION_TIME(%d) */ ", SEARCH_SECONDS * 1000);
    sql_append_name(sql, column->name);
    buf_append_text(sql, ", CAST(");
    sql_append_name(sql, column->name);
    buf_append_text(sql, " AS UNSIGNED) FROM ");
    sql_append_table(sql, table->database, table->name);
    buf_append_text(sql, " WHERE ");
    sql_append_name(sql, column->name);
    buf_printf(sql, " %c %" PRIu64 " LIMIT 1", column->parsed.kind == COLUMN_SET ? '&' : '=',
               number);
}

/* Picks one member out of a printed SET. Counting from the end steps around a leading empty
 * member, after which the server prints no comma. */
static char *copy_member(const char *text, uint64_t members, size_t index)
{
    const char *end = text + strlen(text);
    const char *comma = memrchr(text, ',', (size_t)(end - text));

    for (int later = __builtin_popcountll(members >> index) - 1; later > 0 && comma; later--) {
        end = comma;
        comma = memrchr(text, ',', (size_t)(end - text));
    }
    text = comma ? comma + 1 : text;
    return xstrndup(text, (size_t)(end - text));
}

static bool has_label(const struct result *found)
{
    const char *text = found->row_count > 0 ? result_value(found, 0, 0) : NULL;

    return text && text[strspn(text, "0123456789")] != '\0';
}

static bool adopt_label(const struct result *found, struct source_column *column, size_t index,
                        struct error *err)
{
    if (!has_label(found))
        return error_set(err, ERROR_TABLE,
                         "the server does not tell whether the label '%.80s' has a question mark "
                         "or a 4-byte character, and no row with it was found within %d s; store "
                         "the label in a row, rename it, or make the column a VARCHAR",
                         column->labels.items[index], SEARCH_SECONDS);

    const char *text = result_value(found, 0, 0);

    if (!utf8_is_valid(span_of_text(text)))
        return error_set(err, ERROR_TABLE,
                         "a label holds bytes that are not text; make the column a VARBINARY");
    free(column->labels.items[index]);
    column->labels.items[index] =
        column->parsed.kind == COLUMN_SET
            ? copy_member(text, strtoull(result_value(found, 0, 1), NULL, 10), index)
            : xstrdup(text);
    return true;
}

static bool fetch_label(struct connection *connection, const struct table_definition *table,
                        struct source_column *column, size_t index, struct error *err)
{
    uint64_t number = column->parsed.kind == COLUMN_SET ? UINT64_C(1) << index % 64 : index + 1;
    struct result found = {0};
    struct buf sql = {0};
    bool ok = true;

    if (connection_version(connection).number >= 90000) {
        append_cast(&sql, table, column, number);
        ok = connection_query(connection, buf_text(&sql), &found, err);
    }
    if (ok && !has_label(&found)) {
        sql.len = 0;
        append_search(&sql, table, column, number);
        ok = connection_query(connection, buf_text(&sql), &found, err) ||
             connection_error_number(connection) == ERROR_QUERY_TIMEOUT;
    }
    ok = ok && adopt_label(&found, column, index, err);
    result_free(&found);
    buf_free(&sql);
    return ok;
}

bool labels_read(struct connection *connection, const struct table_definition *table,
                 struct source_column *column, struct error *err)
{
    if (!column_type_labels(column->type, &column->labels, err))
        return false;
    for (size_t i = 0; may_hide_characters(column->charset) && i < column->labels.count; i++) {
        if (strchr(column->labels.items[i], '?') && !fetch_label(connection, table, column, i, err))
            return false;
    }
    return true;
}
