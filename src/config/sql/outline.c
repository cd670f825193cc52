/* The script's flows. Of a script that we cannot run, it also takes the sources and the lake. */
#include "base/alloc.h"
#include "config/options.h"
#include "config/sql/model.h"
#include "config/table_pattern.h"

static void copy_options(struct flow *flow, const char *prefix, const struct settings *options)
{
    for (size_t i = 0; i < options->count; i++)
        with_set(&flow->options, prefix, options->items[i].key, with_value(&options->items[i]),
                 options->items[i].line);
}

static bool agree(const struct script *script, const struct settings *options, const char *key,
                  const char *otherwise)
{
    char *shared_key = xasprintf("source.%s", key);
    const struct setting *own = with_find(options, key);
    const struct setting *shared = with_find(&script->server, shared_key);

    free(shared_key);
    return strcmp(own ? with_value(own) : otherwise, shared ? with_value(shared) : otherwise) == 0;
}

static bool is_on_first_server(const struct script *script, const struct settings *options)
{
    return script->source_count == 0 ||
           (agree(script, options, "hostname", "") && agree(script, options, "port", "3306"));
}

static bool add_flow(struct script *script, const struct script_table *table,
                     const struct settings *options, struct error *err)
{
    struct flows *flows = &script->pipeline->flows;
    struct flow *flow = ARRAY_PUSH(flows->items, flows->count);

    *flow = (struct flow){.name = xstrdup(table->name.table),
                          .line = table->place.line,
                          .job = script->job,
                          .lacks_key = table->key.count == 0};
    script->tables[table - script->tables].has_flow = true;
    copy_options(flow, "source.", options);
    if (script->source_only && !is_on_first_server(script, options))
        return true;
    if (script->source_only && !source_add(script, table, options, err))
        return false;

    const struct script_source *source = &script->sources[script->source_count - 1];

    flow->database = source->table ? xstrdup(source->database) : NULL;
    flow->table = source->table ? xstrdup(source->table) : NULL;
    return table_pattern_compile(source->pattern, &flow->tables, err);
}

/* A lake that we cannot read leaves the tables without one. */
static void try_route(struct script *script, const struct script_insert *insert)
{
    const struct script_source *source = &script->sources[script->source_count - 1];
    struct transforms unused = {0};
    struct destination destination = {.is_merged = !source->table};
    struct error ignored;

    if (!lake_add(script, insert, transforms_add(&unused), &destination, &ignored) ||
        !routing_add_matching(&script->pipeline->routing, source->pattern, destination, &ignored))
        script->pipeline->has_unread_sink = true;
    destination_free(&destination);
    transforms_free(&unused);
}

bool outline_add_insert(struct script *script, const struct script_insert *insert, bool is_mirror,
                        struct error *err)
{
    if (!insert->source || !with_says(&insert->source_options, "connector", SOURCE_CONNECTOR))
        return true;
    if (!add_flow(script, insert->source, &insert->source_options, err)) {
        script->is_beyond_reading = true;
        return false;
    }

    struct flow *flow = &script->pipeline->flows.items[script->pipeline->flows.count - 1];

    copy_options(flow, "sink." TABLE_PROPERTY_PREFIX, &insert->target_options);
    flow->is_partitioned = insert->target->partitions.count > 0;
    if (script->source_only && is_mirror && flow->tables)
        try_route(script, insert);
    return true;
}

/* The last parts of the names that follow FROM and JOIN, wherever those stand. */
static void list_read_names(const struct sql_tokens *tokens, struct strings *names)
{
    for (const struct sql_token *token = tokens->items; token->kind != SQL_END; token++) {
        if (!sql_token_is(token, "FROM") && !sql_token_is(token, "JOIN"))
            continue;
        while (token[1].kind != SQL_END && sql_token_is(token + 2, "."))
            token += 2;
        strings_add(names, token[1].text);
    }
}

bool outline_add_other_sources(struct script *script, struct error *err)
{
    struct strings read = {0};
    bool ok = true;

    list_read_names(&script->tokens, &read);
    for (size_t i = 0; ok && i < script->table_count; i++) {
        const struct script_table *table = &script->tables[i];

        /* One that nothing reads may be only a model for LIKE. */
        if (!table->has_flow && !table->is_dropped &&
            with_says(&table->options, "connector", SOURCE_CONNECTOR) &&
            (read.count == 0 || strings_have(&read, table->name.table)))
            ok = add_flow(script, table, &table->options, err);
    }
    strings_free(&read);
    return ok && (script->source_count > 0 ||
                  error_set(err, ERROR_CONFIG,
                            "no table has 'connector' = '" SOURCE_CONNECTOR "'; add one"));
}
