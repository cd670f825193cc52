#include "config/column_rules.h"

#include <string.h>

#include "base/alloc.h"
#include "config/table_pattern.h"
#include "config/text.h"

#define MAX_RULES 10000

static bool parse_rule(const char *text, enum rule_tables tables, struct column_rule *rule,
                       struct error *err)
{
    size_t colon = text_span(text, ":");
    const char *columns = text[colon] ? text + colon + 1 : "";

    rule->text = text_trimmed(text, colon);
    text_split(columns, ",", &rule->columns);
    if (rule->columns.count == 0 || columns[text_span(columns, ":")])
        return error_set(err, ERROR_CONFIG,
                         "cannot read the rule for %s; write DATABASE.TABLE:COLUMN,COLUMN, with a "
                         "semicolon before the next table",
                         text_excerpt(rule->text).text);
    if (tables == RULE_TABLES_BY_NAME)
        return table_pattern_exact(rule->text, &rule->tables, err);
    return table_pattern_compile(rule->text, &rule->tables, err);
}

static bool check_last_is_new(const struct column_rules *rules, struct error *err)
{
    const char *last = rules->items[rules->count - 1].text;

    for (size_t i = 0; i + 1 < rules->count; i++) {
        if (strcmp(rules->items[i].text, last) == 0)
            return error_set(err, ERROR_CONFIG, "%s has two rules; list its columns in one",
                             text_excerpt(last).text);
    }
    return true;
}

bool column_rules_parse(const char *text, enum rule_tables tables, struct column_rules *rules,
                        struct error *err)
{
    struct strings texts = {0};

    text_split(text, ";", &texts);

    bool ok = texts.count <= MAX_RULES ||
              error_set(err, ERROR_CONFIG, "it has over %d rules; split the pipeline", MAX_RULES);

    for (size_t i = 0; ok && i < texts.count; i++)
        ok = parse_rule(texts.items[i], tables, ARRAY_PUSH(rules->items, rules->count), err) &&
             check_last_is_new(rules, err);
    strings_free(&texts);
    return ok;
}

const struct strings *column_rules_find(const struct column_rules *rules, const char *database,
                                        const char *table)
{
    for (size_t i = 0; i < rules->count; i++) {
        if (table_pattern_matches(rules->items[i].tables, database, table))
            return &rules->items[i].columns;
    }
    return NULL;
}

void column_rules_free(struct column_rules *rules)
{
    for (size_t i = 0; i < rules->count; i++) {
        free(rules->items[i].text);
        table_pattern_free(rules->items[i].tables);
        strings_free(&rules->items[i].columns);
    }
    free(rules->items);
    *rules = (struct column_rules){0};
}
