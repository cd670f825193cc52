#include "lake/hive/table.h"

#include <ctype.h>

#include "base/alloc.h"

#define NO_SUCH_TABLE 2 /* The exception's field in get_table_req's result. */

static char *lower_case(const char *text)
{
    char *copy = xstrdup(text);

    for (char *at = copy; *at; at++)
        *at = (char)((uint8_t)*at < 0x80 ? tolower(*at) : *at);
    return copy;
}

struct hive_name hive_name_of(struct hive_client *client, const char *database, const char *table)
{
    return (struct hive_name){.client = client,
                              .database = lower_case(database),
                              .table = lower_case(table),
                              .exact_database = xstrdup(database),
                              .exact_table = xstrdup(table)};
}

void hive_name_free(struct hive_name *name)
{
    free(name->database);
    free(name->table);
    free(name->exact_database);
    free(name->exact_table);
    *name = (struct hive_name){0};
}

static bool fetch(const struct hive_name *name, struct hive_table *table, struct error *err)
{
    struct hive_call *call = &table->call;

    *table =
        (struct hive_table){.call = {.method = "get_table_req", .expected = 1U << NO_SUCH_TABLE}};
    wire_put_struct(&call->arguments, 1);
    wire_put_text(&call->arguments, 1, name->database);
    wire_put_text(&call->arguments, 2, name->table);
    wire_end(&call->arguments);
    if (!hive_send(name->client, call, err))
        return false;

    struct wire_value entry = wire_field(call->result, 1);
    struct wire_value storage = wire_field(entry, HIVE_STORAGE);

    table->exists = call->exception == 0;
    table->location = wire_text(wire_field(storage, HIVE_LOCATION));
    table->input_format = wire_text(wire_field(storage, HIVE_INPUT_FORMAT));
    wire_properties(wire_field(entry, HIVE_PARAMETERS), &table->parameters);
    return true;
}

/* An entry that was renamed still holds its old names, which then say nothing. */
static const char *exact(const struct hive_table *table, const char *key, const char *lower,
                         const char *otherwise)
{
    const char *stored = properties_get(&table->parameters, key);
    char *folded = lower_case(stored ? stored : "");
    bool holds = stored && strcmp(folded, lower) == 0;

    free(folded);
    return holds ? stored : otherwise;
}

bool hive_table_get(const struct hive_name *name, const struct hive_kind *kind,
                    struct hive_table *table, struct error *err)
{
    if (!fetch(name, table, err))
        return false;

    const char *database = exact(table, HIVE_EXACT_DATABASE, name->database, name->exact_database);
    const char *own = exact(table, HIVE_EXACT_TABLE, name->table, name->exact_table);

    if (strcmp(database, name->exact_database) != 0 || strcmp(own, name->exact_table) != 0)
        return error_set(err, ERROR_TABLE,
                         "Hive ignores letter case, and already has %s.%s; route one of the two to "
                         "another name",
                         database, own);
    return !table->exists || kind->matches(table) ||
           error_set(err, ERROR_TABLE, "Hive's %s.%s is not %s; drop it, or route to another name",
                     name->database, name->table, kind->noun);
}

void hive_table_free(struct hive_table *table)
{
    properties_free(&table->parameters);
    free(table->location);
    free(table->input_format);
    hive_call_free(&table->call);
    *table = (struct hive_table){0};
}

bool hive_table_drop(const struct hive_name *name, struct error *err)
{
    struct hive_call call = {.method = "drop_table", .expected = 1U << 1}; /* It is not there. */

    wire_put_text(&call.arguments, 1, name->database);
    wire_put_text(&call.arguments, 2, name->table);
    wire_put_integer(&call.arguments, 3, WIRE_BOOL, false); /* The files are not its to remove. */

    bool ok = hive_send(name->client, &call, err);

    hive_call_free(&call);
    return ok;
}

static bool find_names(struct hive_client *client, const char *pattern, struct hive_call *call,
                       struct error *err)
{
    *call = (struct hive_call){.method = "get_table_meta"};
    wire_put_text(&call->arguments, 1, pattern);
    wire_put_text(&call->arguments, 2, pattern);
    wire_put_list(&call->arguments, 3, WIRE_TEXT, 0);
    return hive_send(client, call, err);
}

bool hive_check(struct hive_client *client, struct error *err)
{
    struct hive_call call;
    bool ok = find_names(client, "cdclake", &call, err);

    hive_call_free(&call);
    return ok;
}

bool hive_list(struct hive_client *client, const struct hive_kind *kind, struct strings *databases,
               struct strings *tables, struct error *err)
{
    struct hive_call call;
    bool ok = find_names(client, "*", &call, err);

    for (struct wire_items found = wire_items_of(call.result); ok && wire_next(&found);) {
        struct hive_name name = {.client = client,
                                 .database = wire_text(wire_field(found.item, 1)),
                                 .table = wire_text(wire_field(found.item, 2))};
        struct hive_table table;

        /* It refuses some entries, such as Hive's transactional tables, which are none of ours. */
        ok = fetch(&name, &table, err) || table.call.was_heard;
        if (table.exists && kind->matches(&table)) {
            strings_add(databases,
                        exact(&table, HIVE_EXACT_DATABASE, name.database, name.database));
            strings_add(tables, exact(&table, HIVE_EXACT_TABLE, name.table, name.table));
        }
        hive_table_free(&table);
        hive_name_free(&name);
    }
    hive_call_free(&call);
    return ok;
}
