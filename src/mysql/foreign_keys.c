#include "mysql/foreign_keys.h"

#include "base/alloc.h"
#include "mysql/clause.h"

struct node {
    char *database;
    char *table;
    struct strings columns;
    struct foreign_key *references;
    size_t reference_count;
};

struct foreign_keys {
    struct connection *connection;
    struct node **nodes;
    size_t node_count;
};

struct foreign_keys *foreign_keys_new(struct connection *connection)
{
    struct foreign_keys *keys = xcalloc(1, sizeof *keys);

    keys->connection = connection;
    return keys;
}

void foreign_keys_free(struct foreign_keys *keys)
{
    for (size_t i = 0; keys && i < keys->node_count; i++) {
        struct node *node = keys->nodes[i];

        for (size_t j = 0; j < node->reference_count; j++)
            foreign_key_free(&node->references[j]);
        free(node->references);
        strings_free(&node->columns);
        free(node->database);
        free(node->table);
        free(node);
    }
    if (keys)
        free(keys->nodes);
    free(keys);
}

static void read_reference(struct lexer *lexer, struct node *node)
{
    struct foreign_key key = {0};

    if (clause_take_names(lexer, &key.columns) &&
        clause_take_reference(lexer, node->database, &key))
        *ARRAY_PUSH(node->references, node->reference_count) = key;
    else
        foreign_key_free(&key);
}

/* The server quotes every name, so an item of the list that starts with a quote is a column. */
static void read_create_table(const char *text, struct node *node)
{
    struct query query = {.text = span_of_text(text)};
    struct lexer lexer = lexer_start(&query);
    bool starts_item = false;

    for (int depth = 0; lexer.kind != TOKEN_END;) {
        bool is_column = starts_item && lexer.kind == TOKEN_QUOTED_NAME;

        depth += lexer_at(&lexer, "(") - lexer_at(&lexer, ")");
        starts_item = depth == 1 && (lexer_at(&lexer, "(") || lexer_at(&lexer, ","));
        if (depth == 0 && lexer_at(&lexer, ")"))
            return;
        if (is_column)
            strings_adopt(&node->columns, lexer_take_name(&lexer));
        else if (lexer_accept(&lexer, "FOREIGN KEY"))
            read_reference(&lexer, node);
        else
            lexer_advance(&lexer);
    }
}

/* information_schema hides foreign keys from a user with only SELECT on some servers. */
static bool find_node(struct foreign_keys *keys, const char *database, const char *table,
                      struct node **found, struct error *err)
{
    for (size_t i = 0; i < keys->node_count; i++) {
        *found = keys->nodes[i];
        if (strcmp((*found)->table, table) == 0 && strcmp((*found)->database, database) == 0)
            return true;
    }

    struct node *node = *found = xcalloc(1, sizeof *node);
    struct result result = {0};
    struct buf sql = {0};

    *ARRAY_PUSH(keys->nodes, keys->node_count) = node;
    node->database = xstrdup(database);
    node->table = xstrdup(table);
    buf_append_text(&sql, "SHOW CREATE TABLE ");
    sql_append_table(&sql, database, table);

    bool ok = connection_query(keys->connection, buf_text(&sql), &result, err);

    if (ok)
        read_create_table(result_value(&result, 0, 1), node);
    result_free(&result);
    buf_free(&sql);
    return ok || err->kind == ERROR_TABLE || err->kind == ERROR_CONFIG;
}

static size_t column_index(const struct node *node, const char *name)
{
    for (size_t i = 0; i < node->columns.count; i++) {
        if (definition_same_name(node->columns.items[i], name))
            return i;
    }
    return CASCADE_ON_ANY_UPDATE;
}

static void add_cascade(const struct node *node, size_t column, struct cascade **cascades,
                        size_t *count)
{
    for (size_t i = 0; i < *count; i++) {
        if ((*cascades)[i].table == node->table && (*cascades)[i].column == column)
            return;
    }
    *ARRAY_PUSH(*cascades, *count) = (struct cascade){node->database, node->table, column};
}

static bool sets_column(const struct node *node, const struct foreign_key *reference, size_t column)
{
    for (size_t i = 0; i < reference->columns.count; i++) {
        if (column_index(node, reference->columns.items[i]) == column)
            return true;
    }
    return column == CASCADE_ON_ANY_UPDATE;
}

/* Adds the changes of a table's parents that bring about this change of it. */
static bool add_causes(struct foreign_keys *keys, struct cascade change, struct cascade **cascades,
                       size_t *count, struct error *err)
{
    struct node *node;

    if (!find_node(keys, change.database, change.table, &node, err))
        return false;
    for (size_t i = 0; i < node->reference_count; i++) {
        const struct foreign_key *reference = &node->references[i];
        bool deletes = change.column == CASCADE_ON_DELETE;
        bool updates = !deletes && sets_column(node, reference, change.column);
        struct node *parent;

        if (!find_node(keys, reference->parent_database, reference->parent_table, &parent, err))
            return false;
        if ((deletes && reference->on_delete == ACTION_CASCADE) ||
            (updates && reference->on_delete == ACTION_SET_NULL))
            add_cascade(parent, CASCADE_ON_DELETE, cascades, count);
        if (!updates || reference->on_update == ACTION_RESTRICT)
            continue;
        for (size_t j = 0; j < reference->parent_columns.count; j++)
            add_cascade(parent, column_index(parent, reference->parent_columns.items[j]), cascades,
                        count);
    }
    return true;
}

bool foreign_keys_into(struct foreign_keys *keys, const char *database, const char *table,
                       struct cascade **cascades, size_t *count, struct error *err)
{
    *cascades = NULL;
    *count = 0;

    bool ok = add_causes(keys, (struct cascade){database, table, CASCADE_ON_DELETE}, cascades,
                         count, err) &&
              add_causes(keys, (struct cascade){database, table, CASCADE_ON_ANY_UPDATE}, cascades,
                         count, err);

    for (size_t i = 0; ok && i < *count; i++)
        ok = add_causes(keys, (*cascades)[i], cascades, count, err);
    return ok;
}
