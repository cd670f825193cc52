#include "engine/transform/pitfalls.h"

#include "base/alloc.h"
#include "config/text.h"
#include "expr/expr.h"

static void check_like(const struct expr *expr, struct strings *pitfalls)
{
    struct text_place place;
    const char *pattern = expr ? expr_percent_pattern(expr, &place) : NULL;

    if (!pattern || strstr(pattern, "[%]"))
        return;

    char *text = xasprintf("line %u: as in Flink CDC, a transform's LIKE takes a regular "
                           "expression, so the %% in %s is no wildcard; add ESCAPE '!' to get "
                           "SQL's wildcards, or write [%%] for a percent sign",
                           place.line, text_excerpt(pattern).text);

    strings_add_once(pitfalls, text);
    free(text);
}

static bool keeps_key_unique(const struct recipe *recipe, const struct table_definition *definition,
                             const struct source_index *index)
{
    const struct schema *source = recipe_schema(recipe, STAGE_SOURCE);
    bool keeps = true;

    for (size_t i = 0; keeps && i < index->part_count; i++)
        keeps = index->parts[i].column != PART_EXPRESSION &&
                recipe_key_holds(
                    recipe, schema_find(source, definition->columns[index->parts[i].column].name));
    return keeps;
}

static void check_key(const struct recipe *recipe, const struct table_definition *definition,
                      struct strings *pitfalls)
{
    if (recipe->rule->primary_keys.count == 0 ||
        keeps_key_unique(recipe, definition, &definition->key))
        return;
    for (size_t i = 0; i < definition->index_count; i++) {
        if (definition->indexes[i].unique &&
            keeps_key_unique(recipe, definition, &definition->indexes[i]))
            return;
    }
    strings_adopt(pitfalls,
                  xasprintf("line %zu: no unique index of %s.%s keeps the lake table's key unique, "
                            "and rows that share a key overwrite each other; add the source's key "
                            "to it, or a UNIQUE index at the source",
                            recipe->rule->line, definition->database, definition->name));
}

void pitfalls_add(const struct recipe *recipe, const struct table_definition *definition,
                  struct strings *pitfalls)
{
    check_key(recipe, definition, pitfalls);
    if (recipe->rule->is_sql)
        return;
    check_like(recipe->filter, pitfalls);
    for (size_t i = 0; i < recipe->expr_count; i++)
        check_like(recipe->exprs[i], pitfalls);
}
