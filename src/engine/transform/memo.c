#include "engine/transform/memo.h"

#include <inttypes.h>
#include <xxhash.h>

#include "base/alloc.h"
#include "engine/merge/state_mark.h"
#include "engine/stored/stored_schema.h"
#include "expr/tokens.h"
#include "expr/type_name.h"
#include "lake/json.h"
#include "lake/reshape.h"

#define MARK "transform"
#define MEMO_FORM "{s:s, s:o, s:i, s:o}"

static void append_clause(struct buf *out, const struct clause_text *clause)
{
    struct sql_tokens tokens = {0};

    if (clause->text &&
        sql_tokens_read(&tokens, span_of_text(clause->text), FIRST_PLACE, &(struct error){0})) {
        for (size_t i = 0; i < tokens.count; i++) {
            const struct sql_token *token = &tokens.items[i];

            buf_append(out, clause->text + token->start, token->end - token->start);
            buf_append_byte(out, 0);
        }
    }
    buf_append_byte(out, '\n');
    sql_tokens_free(&tokens);
}

static void append_fields(struct buf *out, const struct schema *schema)
{
    for (size_t i = 0; i < schema->field_count; i++) {
        buf_printf(out, "%s%c", schema->fields[i].name, 0);
        type_name_append(out, &schema->fields[i]);
        buf_append_byte(out, schema->fields[i].nullable);
    }
    buf_append_byte(out, '\n');
}

char *memo_fingerprint(const struct recipe_order *order)
{
    const struct transform_rule *rule = order->rule;
    struct buf text = {0};

    buf_printf(&text, "%d %d %s\n", rule->is_sql, rule->is_soft_delete, order->time_zone);
    buf_append_text(&text, rule->source_time_zone ? rule->source_time_zone : "");
    append_fields(&text, &rule->declared_source);
    append_clause(&text, &rule->computed_source);
    append_clause(&text, &rule->projection);
    append_clause(&text, &rule->filter);
    append_fields(&text, &rule->declared_lake);
    for (size_t i = 0; i < rule->primary_keys.count; i++)
        buf_printf(&text, "%s%c", rule->primary_keys.items[i], 0);

    char *fingerprint = xasprintf("%016" PRIx64, (uint64_t)XXH64(text.data, text.len, 0));

    buf_free(&text);
    return fingerprint;
}

bool memo_is_in(const char *definition)
{
    return state_mark_is_in(definition, MARK);
}

bool memo_read(const char *definition, struct memo *memo, char **rest, struct error *err)
{
    json_t *json = state_mark_read(definition, MARK), *source, *holders;
    const char *fingerprint;
    bool ok = json &&
              json_unpack(json, MEMO_FORM, "rule", &fingerprint, "source", &source, "last_field_id",
                          &memo->last_field_id, "holders", &holders) == 0 &&
              stored_schema_from_json(source, &memo->source);

    if (ok) {
        memo->fingerprint = xstrdup(fingerprint);
        json_to_properties(holders, &memo->holders);
        *rest = state_mark_remove(definition, MARK);
    }
    json_decref(json);
    return ok || error_set(err, ERROR_TABLE,
                           "what its lake table stores of its transform is damaged; move that "
                           "table away to load it afresh");
}

void memo_of_table(struct memo *memo, const struct schema *table)
{
    schema_copy(&memo->source, table);
    for (size_t i = 0; i < table->field_count; i++)
        properties_set(&memo->holders, table->fields[i].name, table->fields[i].name);
}

void memo_take_recipe(struct memo *memo, const struct recipe *recipe)
{
    const struct schema *lake = recipe_schema(recipe, STAGE_LAKE);

    schema_free(&memo->source);
    schema_copy(&memo->source, recipe_schema(recipe, STAGE_SOURCE));
    properties_free(&memo->holders);
    for (size_t i = 0; i < lake->field_count; i++) {
        if (recipe_holds_whole(recipe, i))
            properties_set(&memo->holders,
                           memo->source.fields[recipe_origin(recipe, STAGE_LAKE, i)].name,
                           lake->fields[i].name);
    }
}

void memo_number_fields(struct memo *memo, struct schema *schema)
{
    for (size_t i = 0; i < memo->source.field_count; i++)
        memo->last_field_id = MAX(memo->last_field_id, memo->source.fields[i].id);
    memo->last_field_id = reshape_number_fields(schema, memo->last_field_id);
}

char *memo_add_to(const struct memo *memo, const char *definition)
{
    if (!memo->fingerprint)
        return xstrdup(definition);

    json_t *holders = json_object();

    for (size_t i = 0; i < memo->holders.keys.count; i++)
        json_object_set_new(holders, memo->holders.keys.items[i],
                            json_string(memo->holders.values.items[i]));

    json_t *json = json_pack(MEMO_FORM, "rule", memo->fingerprint, "source",
                             stored_schema_to_json(&memo->source), "last_field_id",
                             memo->last_field_id, "holders", holders);
    char *text = state_mark_add(definition, MARK, json);

    json_decref(json);
    return text;
}

void memo_free(struct memo *memo)
{
    free(memo->fingerprint);
    schema_free(&memo->source);
    properties_free(&memo->holders);
    *memo = (struct memo){0};
}
