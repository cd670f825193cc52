/* INSERT INTO ... SELECT, which becomes one route and one transform. */
#include <strings.h>

#include "base/alloc.h"
#include "config/sql/model.h"
#include "config/table_pattern.h"

#define MAX_INSERTS 2000
#define IN_THE_LAKE "mirror each table with an INSERT of its own, and do this in the lake's engine"
#define NO_JOIN "a join is not supported; " IN_THE_LAKE
#define NO_AGGREGATE "an aggregate is not supported; " IN_THE_LAKE
#define NO_ORDER "a mirror has no order and no last row; remove ORDER BY and LIMIT"
#define NO_SUBQUERY "only a table can be read; merge this into one SELECT ... FROM table WHERE ..."

static const struct {
    const char *word;
    const char *refusal;
} clauses[] = {
    {"JOIN", NO_JOIN},
    {"INNER", NO_JOIN},
    {"LEFT", NO_JOIN},
    {"RIGHT", NO_JOIN},
    {"FULL", NO_JOIN},
    {"CROSS", NO_JOIN},
    {"NATURAL", NO_JOIN},
    {"FOR", NO_JOIN},
    {"GROUP", NO_AGGREGATE},
    {"HAVING", NO_AGGREGATE},
    {"WINDOW", NO_AGGREGATE},
    {"MATCH_RECOGNIZE", NO_AGGREGATE},
    {"ORDER", NO_ORDER},
    {"LIMIT", NO_ORDER},
    {"FETCH", NO_ORDER},
    {"OFFSET", NO_ORDER},
    {"UNION", "UNION is not supported; write one INSERT into this table for each SELECT"},
    {"INTERSECT", "INTERSECT is not supported; " IN_THE_LAKE},
    {"EXCEPT", "EXCEPT is not supported; " IN_THE_LAKE},
};

/* NULL unless the token starts a clause that we lack. LEFT and RIGHT are also functions. */
static const char *refusal_of(const struct sql_token *token)
{
    for (size_t i = 0; i < COUNT_OF(clauses); i++) {
        if (sql_token_is(token, clauses[i].word)) {
            bool is_function = sql_token_is(token, "LEFT") || sql_token_is(token, "RIGHT");

            return is_function && sql_token_is(token + 1, "(") ? NULL : clauses[i].refusal;
        }
    }
    return NULL;
}

static bool ends_filter(const struct sql_token *token)
{
    return refusal_of(token) != NULL;
}

static bool read_table(struct script *script, const struct script_table **table,
                       struct settings *options, struct error *err)
{
    if (!names_read_table(script, table, err))
        return false;
    with_merge(options, &(*table)->options);
    return with_read_hint(&script->tokens, script->text, options, err);
}

static bool read_target(struct script *script, struct script_insert *insert, struct error *err)
{
    struct sql_tokens *tokens = &script->tokens;

    if (sql_accept(tokens, "OVERWRITE"))
        return place_error(err, insert->place,
                           "INSERT OVERWRITE is not supported; write INSERT INTO, which keeps the "
                           "table equal to its source");
    if (!sql_expect(tokens, "INTO", err) ||
        !read_table(script, &insert->target, &insert->target_options, err))
        return false;
    if (sql_token_is(sql_peek(tokens, 0), "PARTITION"))
        return place_error(err, sql_peek(tokens, 0)->place,
                           "a static PARTITION is not supported; put its values into the SELECT");
    return !sql_token_is(sql_peek(tokens, 0), "(") || sql_token_is(sql_peek(tokens, 1), "SELECT") ||
           names_read_list(tokens, &insert->columns, err);
}

static bool read_source(struct script *script, struct script_insert *insert, struct error *err)
{
    struct sql_tokens *tokens = &script->tokens;
    const struct sql_token *token = sql_peek(tokens, 0);
    const char *alias;

    if (sql_token_is(token, "(") || sql_token_is(sql_peek(tokens, 1), "("))
        return place_error(err, token->place, NO_SUBQUERY);
    if (!read_table(script, &insert->source, &insert->source_options, err))
        return false;
    token = sql_peek(tokens, 0);
    if (sql_accept(tokens, "AS"))
        return sql_expect_name(tokens, &alias, err);
    if (token->kind == SQL_QUOTED_NAME ||
        (token->kind == SQL_WORD && !refusal_of(token) && !sql_token_is(token, "WHERE") &&
         !sql_token_is(token, "INSERT") && !sql_token_is(token, "END")))
        sql_next(tokens);
    return true;
}

static bool read_query(struct script *script, struct script_insert *insert, struct error *err)
{
    struct sql_tokens *tokens = &script->tokens;
    bool is_bracketed = sql_accept(tokens, "(");
    struct text_place place = sql_peek(tokens, 0)->place;

    if (sql_accept(tokens, "VALUES") || sql_accept(tokens, "WITH"))
        return place_error(err, place, NO_SUBQUERY);
    if (sql_accept(tokens, "SELECT DISTINCT"))
        return place_error(err, place, "DISTINCT is not supported; the key keeps one row of each");
    if (!sql_expect(tokens, "SELECT", err))
        return false;
    sql_accept(tokens, "ALL");
    insert->projection.first = tokens->at;
    do
        insert->projection.end = names_skip_expression(tokens, select_ends_at).end;
    while (sql_accept(tokens, ","));
    if (!sql_expect(tokens, "FROM", err) || !read_source(script, insert, err))
        return false;
    if (sql_token_is(sql_peek(tokens, 0), ","))
        return place_error(err, sql_peek(tokens, 0)->place, NO_JOIN);
    if (sql_accept(tokens, "WHERE")) {
        insert->filter = names_skip_expression(tokens, ends_filter);
        if (insert->filter.first == insert->filter.end)
            return sql_unexpected(tokens, "a condition", err);
    }
    is_bracketed = is_bracketed && !sql_accept(tokens, ")");
    if (refusal_of(sql_peek(tokens, 0)))
        return place_error(err, sql_peek(tokens, 0)->place, "%s", refusal_of(sql_peek(tokens, 0)));
    return !is_bracketed || sql_unexpected(tokens, ")", err);
}

static bool overlap(const struct script *script, size_t a, size_t b)
{
    const struct script_source *first = &script->sources[a], *second = &script->sources[b];
    const struct transform_rule *rules = script->pipeline->transforms.rules;

    if (first->table && second->table)
        return strcasecmp(first->table, second->table) == 0 &&
               strcasecmp(first->database, second->database) == 0;
    if (first->table)
        return table_pattern_matches(rules[b].tables, first->database, first->table);
    if (second->table)
        return table_pattern_matches(rules[a].tables, second->database, second->table);
    return strcasecmp(first->pattern, second->pattern) == 0;
}

static bool check_read_once(const struct script *script, struct text_place place, struct error *err)
{
    for (size_t i = 0; i + 1 < script->source_count; i++) {
        if (overlap(script, i, script->source_count - 1))
            return place_error(err, place,
                               "the INSERT on line %zu reads this MySQL table too, and a pipeline "
                               "writes each to one lake table; move one into a script of its own",
                               script->pipeline->transforms.rules[i].line);
    }
    return true;
}

static bool add_rules(struct script *script, const struct script_insert *insert, struct error *err)
{
    struct transform_rule *rule = transforms_add(&script->pipeline->transforms);
    struct destination destination = {0};

    rule->line = insert->place.line;
    rule->is_sql = true;
    if (!source_add(script, insert->source, &insert->source_options, err))
        return false;

    const struct script_source *source = &script->sources[script->source_count - 1];
    bool ok = table_pattern_compile(source->pattern, &rule->tables, err) &&
              check_read_once(script, insert->place, err) &&
              source_read_zone(&insert->source_options, &rule->source_time_zone, err) &&
              lake_add(script, insert, rule, &destination, err) &&
              select_fill_rule(script, insert, rule, err);

    destination.is_merged = !source->table;
    ok = ok && routing_add_matching(&script->pipeline->routing, source->pattern, destination, err);
    destination_free(&destination);
    return ok;
}

bool insert_read(struct script *script, struct error *err)
{
    struct script_insert insert = {.place = script->tokens.items[script->tokens.at - 1].place};

    if (script->source_count == MAX_INSERTS)
        return place_error(err, insert.place,
                           "a script may hold %d INSERTs at most; split it, or name the tables by "
                           "pattern in a pipeline YAML file",
                           MAX_INSERTS);

    bool ok = read_target(script, &insert, err) && read_query(script, &insert, err) &&
              (script->source_only || add_rules(script, &insert, err));

    if (ok || script->source_only)
        ok = outline_add_insert(script, &insert, ok, err) && ok;
    settings_free(&insert.target_options);
    settings_free(&insert.source_options);
    strings_free(&insert.columns);
    return ok;
}
