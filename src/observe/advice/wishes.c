#include "observe/advice/wishes.h"

#include <math.h>
#include <stdlib.h>

#include "config/column_rules.h"
#include "config/environment.h"
#include "config/table_pattern.h"
#include "config/text.h"
#include "observe/advice/written.h"
#include "observe/job/keys.h"

#define DEFAULT_GROWTH 2.0

/* Leaves *number alone if the file lacks the key. */
static bool read_number(const struct settings *written, const char *key, double min, double max,
                        double *number, struct error *err)
{
    const struct setting *setting = written_find(written, key);
    struct buf text = {0};
    char *end;

    if (!setting)
        return true;

    bool ok = environment_expand(setting->values.items[0], false, &text, err);

    *number = strtod(buf_text(&text), &end);
    if (ok &&
        (text.len == 0 || end[strspn(end, TEXT_BLANKS)] || !(*number >= min && *number <= max)))
        ok = error_set(err, ERROR_CONFIG, "line %zu: %s must be a number of %s %g", setting->line,
                       setting->key, max == 1 ? "0 to" : "at least", max == 1 ? max : min);
    buf_free(&text);
    return ok;
}

static bool read_choice(const char *name, const char *text, struct column_choice *choice,
                        struct error *err)
{
    if (text && !strchr(text, ':')) {
        text_split(text, ",", &choice->for_all);
    } else if (text && !column_rules_parse(text, RULE_TABLES_BY_PATTERN, &choice->rules, err)) {
        error_prefix(err, "%s", name);
        return false;
    }
    return true;
}

static bool read_tuning(const struct settings *written, struct wishes *wishes, struct error *err)
{
    const struct advice_options *options = wishes->options;
    struct split_settings *configured = &wishes->configured;
    double poll_ms = FLINK_POLL_MS;

    *configured = (struct split_settings){
        written_integer(written, "source." CHUNK_SIZE_KEY, FLINK_CHUNK_SIZE), FLINK_UPPER_BOUND,
        FLINK_LOWER_BOUND};
    if (!read_number(written, "source." UPPER_BOUND_KEY, 1, INFINITY, &configured->upper_bound,
                     err) ||
        !read_number(written, "source." LOWER_BOUND_KEY, 0, 1, &configured->lower_bound, err) ||
        !read_number(written, "source." POLL_INTERVAL_KEY, 1, INT32_MAX, &poll_ms, err))
        return false;
    wishes->poll_interval_ms = (int64_t)poll_ms;
    wishes->keeps_json_spacing = written_says(written, "source.use.legacy.json.format", "false");
    wishes->tried = *configured;
    if (options->chunk_size > 0)
        wishes->tried.chunk_size = options->chunk_size;
    if (options->upper_bound > 0)
        wishes->tried.upper_bound = options->upper_bound;
    return true;
}

bool wishes_turn_to(struct wishes *wishes, const struct table_advice *table, struct error *err)
{
    struct flow flow = flow_of_table(wishes->pipeline, table->database, table->name);

    return !flow.name || read_tuning(&flow.options, wishes, err);
}

bool wishes_read(const struct pipeline *pipeline, const struct advice_options *options,
                 struct wishes *wishes, struct error *err)
{
    /* A script declares its types. */
    *wishes = (struct wishes){
        .pipeline = pipeline,
        .options = options,
        .tinyint1_as_boolean =
            pipeline->flows.count == 0 &&
            (pipeline->source.tinyint1_as_boolean ||
             !written_find(&pipeline->written, "source.treat-tinyint1-as-boolean.enabled")),
        .growth = options->growth > 0 ? options->growth : DEFAULT_GROWTH};
    /* The first flow's settings are left in force. */
    for (size_t i = flow_count(pipeline); i-- > 0;) {
        struct flow flow = flow_at(pipeline, i);

        if (!read_tuning(&flow.options, wishes, err))
            return false;
    }
    return read_choice("--chunk-key", options->chunk_key, &wishes->chunk_key, err) &&
           read_choice("--partition-by", options->partition_by, &wishes->partition_by, err) &&
           (wishes->chunk_key.for_all.count <= 1 ||
            error_set(err, ERROR_CONFIG, "--chunk-key takes one column, as Flink CDC does"));
}

static void choice_free(struct column_choice *choice)
{
    strings_free(&choice->for_all);
    column_rules_free(&choice->rules);
}

void wishes_free(struct wishes *wishes)
{
    choice_free(&wishes->chunk_key);
    choice_free(&wishes->partition_by);
}

/* NULL if the command line asks for nothing. */
static const struct strings *choose(const struct column_choice *choice,
                                    const struct table_advice *table, bool *is_for_all)
{
    *is_for_all = choice->for_all.count > 0;
    return *is_for_all ? &choice->for_all
                       : column_rules_find(&choice->rules, table->database, table->name);
}

const char *wishes_chunk_key(const struct wishes *wishes, const struct table_advice *table,
                             bool *is_for_all)
{
    const struct column_rules *rules = &wishes->pipeline->source.chunk_keys;
    const struct strings *columns = choose(&wishes->chunk_key, table, is_for_all);

    /* In Flink CDC the last rule that matches holds. */
    for (size_t i = rules->count; !columns && i-- > 0;) {
        if (table_pattern_matches(rules->items[i].tables, table->database, table->name))
            columns = &rules->items[i].columns;
    }
    return columns ? columns->items[0] : NULL;
}

const struct strings *wishes_partition_terms(const struct wishes *wishes,
                                             const struct table_advice *table, bool *is_for_all)
{
    const struct strings *terms = choose(&wishes->partition_by, table, is_for_all);

    return terms ? terms
                 : column_rules_find(&wishes->pipeline->sink.partition_keys, table->database,
                                     table->name);
}
