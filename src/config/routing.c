#include "config/routing.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <ctype.h>
#include <pcre2.h>

#include "base/alloc.h"
#include "config/table_pattern.h"
#include "config/text.h"

/* Stands between the two names while they are matched as one text; no wildcard takes it. */
#define JOINT "\n"
#define MAX_GROUP 9
#define MAX_STEPS 1000000

struct route_rule {
    pcre2_code *regex;
    bool is_verbatim;      /* `to` names no group. */
    struct destination to; /* With the symbol or the groups still in it. */
    char *symbol;
};

static bool is_same_place(const struct destination *a, const struct destination *b)
{
    return strcmp(a->database, b->database) == 0 && strcmp(a->table, b->table) == 0;
}

static void add_rule(struct routing *routing, struct route_rule rule)
{
    for (size_t i = 0; i < routing->rule_count; i++) {
        if (is_same_place(&routing->rules[i].to, &rule.to))
            routing->rules[i].to.is_merged = rule.to.is_merged = true;
    }
    *ARRAY_PUSH(routing->rules, routing->rule_count) = rule;
}

static void free_rule(struct route_rule *rule)
{
    pcre2_code_free(rule->regex);
    destination_free(&rule->to);
    free(rule->symbol);
}

/* The number of the group that the text starts by naming, or 0. */
static unsigned group_at(const char *text)
{
    return text[0] == '$' && isdigit((uint8_t)text[1]) ? (unsigned)(text[1] - '0') : 0;
}

/* As bits. */
static unsigned groups_named(const char *text)
{
    unsigned groups = 0;

    for (; *text; text++)
        groups |= 1U << group_at(text);
    return groups & ~1U;
}

static bool is_plain_token(const char *token)
{
    if (token[0] == '[')
        return text_token_length(token) == strlen("[.]");
    return token[0] == '\\' ? !isalnum((uint8_t)token[1]) : !strchr(".*+?{|", token[0]);
}

/* Whether the groups in `known` leave only one name that the regex could have matched. `number` is
 * that of the last group before it. */
static bool is_determined(const char *regex, unsigned known, unsigned *number)
{
    int known_depth = 0;
    bool is_fixed = true;

    for (; *regex; regex += text_token_length(regex)) {
        bool is_group = regex[0] == '(' && regex[1] != '?';

        *number += is_group;
        if (known_depth > 0)
            known_depth += (*regex == '(') - (*regex == ')');
        else if (is_group && *number <= MAX_GROUP && (known >> *number & 1))
            known_depth = 1;
        else
            is_fixed &= is_plain_token(regex);
    }
    return is_fixed;
}

static bool can_merge(const struct strings *databases, const struct strings *tables,
                      bool keeps_table_name, unsigned known)
{
    unsigned number = 0;

    for (size_t i = 1; i < databases->count; i++) {
        if (!keeps_table_name || strcmp(databases->items[i], databases->items[0]) != 0)
            return true;
    }
    return !is_determined(databases->items[0], known, &number) ||
           !(keeps_table_name || is_determined(tables->items[0], known, &number));
}

static bool compile(const struct strings *databases, const struct strings *tables, unsigned groups,
                    uint32_t flags, pcre2_code **regex, struct error *err)
{
    struct buf text = {0};
    PCRE2_SIZE offset;
    uint32_t group_count;
    int number;

    for (size_t i = 0; i < databases->count; i++)
        buf_printf(&text, "%s(?:%s)" JOINT "(?:%s)", i > 0 ? "|" : "", databases->items[i],
                   tables->items[i]);
    *regex = pcre2_compile((PCRE2_SPTR)buf_text(&text), PCRE2_ZERO_TERMINATED,
                           PCRE2_UTF | PCRE2_ANCHORED | PCRE2_ENDANCHORED | flags, &number, &offset,
                           NULL);
    buf_free(&text);
    if (!*regex)
        return error_set(err, ERROR_CONFIG, "source-table is too long; write it as a pattern");
    pcre2_pattern_info(*regex, PCRE2_INFO_CAPTURECOUNT, &group_count);
    return groups >> MIN(group_count, MAX_GROUP) <= 1 ||
           error_set(err, ERROR_CONFIG,
                     "sink-table names a group that source-table lacks; put the part that it "
                     "stands for in round brackets");
}

static bool split_sink_table(const char *text, const char *symbol, struct destination *to,
                             struct error *err)
{
    const char *dot = strchr(text, '.');

    if (!dot || dot == text || !dot[1] || strchr(dot + 1, '.'))
        return error_set(err, ERROR_CONFIG, "sink-table %s is not DATABASE.TABLE; write both parts",
                         text_excerpt(text).text);
    *to = (struct destination){.database = xstrndup(text, (size_t)(dot - text)),
                               .table = xstrdup(dot + 1)};
    return !symbol || strstr(to->database, symbol) || strstr(to->table, symbol) ||
           error_set(err, ERROR_CONFIG,
                     "sink-table does not hold replace-symbol; put it where the source table's "
                     "name belongs, or remove it to merge the tables");
}

bool routing_add(struct routing *routing, const char *source_tables, const char *sink_table,
                 const char *replace_symbol, struct error *err)
{
    struct route_rule rule = {.symbol = replace_symbol ? xstrdup(replace_symbol) : NULL};
    struct strings databases = {0}, tables = {0};
    unsigned groups = replace_symbol ? 0 : groups_named(sink_table);
    bool ok = table_pattern_split(source_tables, &databases, &tables, err) &&
              compile(&databases, &tables, groups, 0, &rule.regex, err) &&
              split_sink_table(sink_table, replace_symbol, &rule.to, err);

    if (ok) {
        rule.to.is_merged = can_merge(&databases, &tables, replace_symbol != NULL, groups);
        add_rule(routing, rule);
    } else {
        free_rule(&rule);
    }
    strings_free(&databases);
    strings_free(&tables);
    return ok;
}

bool routing_add_matching(struct routing *routing, const char *source_tables, struct destination to,
                          struct error *err)
{
    struct route_rule rule = {.is_verbatim = true};
    struct strings databases = {0}, tables = {0};
    bool ok = table_pattern_split(source_tables, &databases, &tables, err) &&
              compile(&databases, &tables, 0, PCRE2_CASELESS, &rule.regex, err);

    if (ok) {
        rule.to = (struct destination){xstrdup(to.database), xstrdup(to.table), to.is_merged};
        add_rule(routing, rule);
    }
    strings_free(&databases);
    strings_free(&tables);
    return ok;
}

void routing_free(struct routing *routing)
{
    for (size_t i = 0; i < routing->rule_count; i++)
        free_rule(&routing->rules[i]);
    free(routing->rules);
    free(routing->database);
    *routing = (struct routing){0};
}

struct matching {
    const char *table;
    char *joined;
    pcre2_match_data *groups;
    pcre2_match_context *limits;
};

static char *fill_in(const struct route_rule *rule, const char *text,
                     const struct matching *matching)
{
    const PCRE2_SIZE *bounds = pcre2_get_ovector_pointer(matching->groups);
    struct buf name = {0};

    while (*text) {
        size_t group = !rule->is_verbatim && !rule->symbol ? group_at(text) : 0;

        if (rule->symbol && strncmp(text, rule->symbol, strlen(rule->symbol)) == 0) {
            buf_append_text(&name, matching->table);
            text += strlen(rule->symbol);
        } else if (group > 0) {
            if (bounds[2 * group] != PCRE2_UNSET)
                buf_append(&name, matching->joined + bounds[2 * group],
                           bounds[2 * group + 1] - bounds[2 * group]);
            text += strlen("$1");
        } else {
            buf_append_byte(&name, (uint8_t)*text++);
        }
    }
    return buf_take_text(&name);
}

/* Leaves `found` empty if the rule does not match. */
static bool try_rule(const struct route_rule *rule, const struct matching *matching,
                     struct destination *found, struct error *err)
{
    int result = pcre2_match(rule->regex, (PCRE2_SPTR)matching->joined, PCRE2_ZERO_TERMINATED, 0, 0,
                             matching->groups, matching->limits);

    if (result < 0)
        return result == PCRE2_ERROR_NOMATCH ||
               error_set(err, ERROR_CONFIG,
                         "the route to %s.%s is too complex to try on its name; simplify "
                         "source-table",
                         rule->to.database, rule->to.table);
    *found = (struct destination){fill_in(rule, rule->to.database, matching),
                                  fill_in(rule, rule->to.table, matching), rule->to.is_merged};
    return (found->database[0] && found->table[0]) ||
           error_set(err, ERROR_CONFIG,
                     "the route to %s.%s gives it an empty name; make the group match some text",
                     rule->to.database, rule->to.table);
}

/* Takes over what was found. */
static bool take_match(struct destination *destination, struct destination *found,
                       struct error *err)
{
    if (!destination->table) {
        *destination = *found;
        *found = (struct destination){0};
        return true;
    }
    destination->is_merged |= found->is_merged;
    return is_same_place(destination, found) ||
           error_set(err, ERROR_CONFIG,
                     "routes lead it both to %s.%s and to %s.%s, and a table can have only one "
                     "lake table; narrow one source-table, or set pipeline.route-mode to "
                     "FIRST_MATCH",
                     destination->database, destination->table, found->database, found->table);
}

static bool try_rules(const struct routing *routing, const char *database, const char *table,
                      struct destination *destination, struct error *err)
{
    struct matching matching = {.table = table,
                                .joined = xasprintf("%s" JOINT "%s", database, table),
                                .groups = pcre2_match_data_create(MAX_GROUP + 1, NULL),
                                .limits = pcre2_match_context_create(NULL)};
    bool ok = true;

    if (!matching.groups || !matching.limits)
        abort(); /* As the allocators do. */
    pcre2_set_match_limit(matching.limits, MAX_STEPS);
    for (size_t i = 0; ok && i < routing->rule_count &&
                       !(destination->table && routing->mode == ROUTE_FIRST_MATCH);
         i++) {
        struct destination found = {0};

        ok = try_rule(&routing->rules[i], &matching, &found, err) &&
             (!found.table || take_match(destination, &found, err));
        destination_free(&found);
    }
    pcre2_match_context_free(matching.limits);
    pcre2_match_data_free(matching.groups);
    free(matching.joined);
    return ok;
}

bool routing_resolve(const struct routing *routing, const char *database, const char *table,
                     struct destination *destination, struct error *err)
{
    *destination = (struct destination){0};
    if (routing->rule_count > 0 && !try_rules(routing, database, table, destination, err))
        return false;
    if (!destination->table)
        *destination = (struct destination){
            .database = xstrdup(routing->database ? routing->database : database),
            .table = xstrdup(table)};
    return true;
}

bool routing_rule_matches(const struct routing *routing, size_t index, const char *database,
                          const char *table)
{
    struct routing one = {.rules = &routing->rules[index], .rule_count = 1};
    struct destination found = {0};
    bool matches = !try_rules(&one, database, table, &found, &(struct error){0}) || found.table;

    destination_free(&found);
    return matches;
}

bool routing_may_fill(const struct routing *routing, const char *database)
{
    for (size_t i = 0; i < routing->rule_count; i++) {
        const struct route_rule *rule = &routing->rules[i];

        if (strcmp(rule->to.database, database) == 0 ||
            strstr(rule->to.database, rule->symbol ? rule->symbol : "$"))
            return true;
    }
    return routing->database && strcmp(routing->database, database) == 0;
}

void destination_free(struct destination *destination)
{
    free(destination->database);
    free(destination->table);
    *destination = (struct destination){0};
}
