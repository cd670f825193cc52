/* What Flink CDC would refuse, misread or pass over in the file itself. */
#include "base/alloc.h"
#include "config/options.h"
#include "config/text.h"
#include "observe/advice/written.h"
#include "observe/job/keys.h"
#include "observe/review/flink_keys.h"
#include "observe/review/flink_patterns.h"
#include "observe/review/review.h"

#define NEW_TABLES_KEY "scan.newly-added-table.enabled"

/* Without its section. */
static struct excerpt short_key(const struct setting *setting)
{
    const char *dot = strchr(setting->key, '.');

    return text_excerpt(dot ? dot + 1 : setting->key);
}

static void reject(struct judge *judge, const struct setting *setting, const char *complaint,
                   char *fix)
{
    judge_find(judge, SEVERITY_CRITICAL,
               xasprintf("line %zu: %s %s", setting->line, short_key(setting).text, complaint),
               fix);
}

static void reject_unknown(struct judge *judge, const struct setting *setting)
{
    const char *remedy = review_key_remedy(setting->key);

    reject(judge, setting, "is no key of Flink CDC's here, so the job does not start",
           xstrdup(remedy ? remedy : "remove it"));
}

/* 0 for a sink whose keys we do not know. */
static unsigned form_of_sink(const struct settings *written)
{
    return written_says(written, "sink.type", "iceberg")  ? FORM_ICEBERG_PIPELINE
           : written_says(written, "sink.type", "paimon") ? FORM_PAIMON_PIPELINE
                                                          : 0;
}

static bool lists_schema_changes(const struct setting *setting)
{
    const struct option *option = options_find(setting->key);

    return option && option->type == OPTION_CHOICES;
}

static void judge_pipeline_key(struct judge *judge, const struct setting *setting,
                               unsigned sink_form)
{
    bool is_in_section = strchr(setting->key, '.') && !text_after(setting->key, "pipeline.model");
    bool is_of_sink = text_after(setting->key, "sink.");

    if (!is_in_section) {
        if (!options_have_group(setting->key) && !review_key_is_known(setting->key, FORM_PIPELINE))
            reject_unknown(judge, setting);
        return;
    }
    if (setting->shape == SETTING_GROUP)
        reject(judge, setting, "opens a nested map, which Flink CDC cannot parse",
               xasprintf("write each key in full, as %s.KEY: VALUE", short_key(setting).text));
    else if (setting->shape == SETTING_LIST && !lists_schema_changes(setting))
        reject(judge, setting, "holds a list, where Flink CDC takes one text",
               xasprintf("join the items in one text, with \"%s\" between",
                         strstr(setting->key, "key") ? ";" : ","));
    else if (!text_after(setting->key, "pipeline.") && (!is_of_sink || sink_form) &&
             !review_key_is_known(setting->key, is_of_sink ? sink_form : FORM_PIPELINE))
        reject_unknown(judge, setting);
}

static void judge_pipeline_keys(struct judge *judge, const struct settings *written)
{
    unsigned sink_form = form_of_sink(written);

    for (size_t i = 0; i < written->count; i++)
        judge_pipeline_key(judge, &written->items[i], sink_form);
    if (sink_form == FORM_PAIMON_PIPELINE &&
        !written_find(written, "sink.catalog.properties.metastore"))
        judge_say(judge, SEVERITY_CRITICAL,
                  "Flink CDC's Paimon sink has no default metastore, so the job does not start; "
                  "set catalog.properties.metastore: filesystem");
    if (written_says(written, "source." NEW_TABLES_KEY, "true") &&
        written_says(written, "source." BINLOG_NEW_TABLES_KEY, "true"))
        reject(judge, written_find(written, "source." NEW_TABLES_KEY),
               "and " BINLOG_NEW_TABLES_KEY " are both true, which Flink CDC refuses",
               xstrdup("remove one of them"));
}

static void judge_script_keys(struct judge *judge, const struct flow *flow)
{
    for (size_t i = 0; i < flow->options.count; i++) {
        const struct setting *setting = &flow->options.items[i];

        if (text_after(setting->key, "source.") && !review_key_is_known(setting->key, FORM_SCRIPT))
            reject_unknown(judge, setting);
    }
    if (flow->lacks_key && !written_find(&flow->options, "source." CHUNK_KEY_KEY) &&
        !written_says(&flow->options, "source.scan.incremental.snapshot.enabled", "false"))
        judge_find(judge, SEVERITY_CRITICAL,
                   xasprintf("line %zu: the source %s declares no key, so the job does not start",
                             flow->line, flow->name),
                   xstrdup("add PRIMARY KEY (...) NOT ENFORCED to it"));
}

static void judge_keys(struct judge *judge, const struct facts *facts)
{
    const struct pipeline *pipeline = facts->pipeline;

    if (!review_applies(judge, facts))
        return;
    if (!review_is_of_script(facts))
        judge_pipeline_keys(judge, &pipeline->written);
    for (size_t i = 0; i < pipeline->flows.count; i++)
        judge_script_keys(judge, &pipeline->flows.items[i]);
}

/* Of rules such as "db.t:column;db.u:column". */
static const char *respell_chunk_keys(const char *text, struct buf *out)
{
    struct strings rules = {0};
    const char *fault = NULL;

    text_split(text, ";", &rules);
    for (size_t i = 0; i < rules.count; i++) {
        const char *columns = rules.items[i] + text_span(rules.items[i], ":");
        char *patterns = xstrndup(rules.items[i], (size_t)(columns - rules.items[i]));

        buf_append_text(out, i > 0 ? ";" : "");

        const char *own_fault = review_respell_patterns(patterns, out);

        buf_append(out, columns, strcspn(columns, ","));
        fault = own_fault ? own_fault : strchr(columns, ',') ? "a table has one chunk key" : fault;
        free(patterns);
    }
    strings_free(&rules);
    return fault;
}

static void judge_pattern(struct judge *judge, const struct facts *facts,
                          const struct settings *settings, const char *key,
                          const char *(*respell)(const char *text, struct buf *out))
{
    const struct setting *setting = written_find(settings, key);
    char *text = written_text(setting);
    struct buf spelling = {0};
    const char *fault = text ? respell(text, &spelling) : NULL;

    if (fault) {
        char *complaint = xasprintf("fails in Flink CDC, or misses its tables: %s", fault);

        reject(judge, setting, complaint,
               review_source_fix(facts, &(struct flow){0}, short_key(setting).text,
                                 buf_text(&spelling)));
        free(complaint);
    }
    buf_free(&spelling);
    free(text);
}

static void judge_patterns(struct judge *judge, const struct facts *facts)
{
    const struct settings *written = &facts->pipeline->written;

    if (!review_applies(judge, facts) || review_is_of_script(facts))
        return;
    judge_pattern(judge, facts, written, "source.tables", review_respell_patterns);
    judge_pattern(judge, facts, written, "source.tables.exclude", review_respell_patterns);
    judge_pattern(judge, facts, written, "source." CHUNK_KEY_KEY, respell_chunk_keys);
    for (size_t i = 0; i < written->count; i++) {
        const struct setting *list = &written->items[i];
        char *key = xasprintf("%s.source-table", list->key);

        for (size_t j = 0; j < list->record_count; j++)
            judge_pattern(judge, facts, &list->records[j], key, review_respell_patterns);
        free(key);
    }
}

/* No value is shown, since it may be part of a secret. */
static void judge_variables(struct judge *judge, const struct facts *facts)
{
    const struct settings *written = &facts->pipeline->written;

    if (!review_applies(judge, facts))
        return;
    for (size_t i = 0; i < written->count; i++) {
        const struct setting *setting = &written->items[i];
        bool is_ours = written_holds(setting, "${env:");

        if (written_holds(setting, "${"))
            judge_find(
                judge, is_ours ? SEVERITY_CRITICAL : SEVERITY_NOTE,
                xasprintf("line %zu: %s holds a variable, which Flink takes letter for letter",
                          setting->line, short_key(setting).text),
                xasprintf("%spass the file through envsubst before you submit it",
                          is_ours ? "write it as ${NAME}, and " : ""));
    }
}

static void ignore(struct judge *judge, const struct setting *setting, const char *condition,
                   const char *fix)
{
    judge_find(judge, SEVERITY_WARNING,
               xasprintf("line %zu: Flink CDC ignores %s%s without a word", setting->line,
                         short_key(setting).text, condition),
               xstrdup(fix ? fix : "remove it"));
}

static void judge_ignored(struct judge *judge, const struct facts *facts)
{
    const struct settings *written = &facts->pipeline->written;

    if (!review_applies(judge, facts) || review_is_of_script(facts))
        return;

    /* The rule on checkpoints tells of this one. */
    const struct setting *interval = written_find(written, "pipeline.checkpoint.interval");

    for (size_t i = 0; i < written->count; i++) {
        const struct setting *setting = &written->items[i];

        if (setting == interval || setting->shape == SETTING_GROUP)
            continue;
        if (text_after(setting->key, "pipeline.") &&
            !review_key_is_known(setting->key, FORM_PIPELINE))
            ignore(judge, setting, "", review_key_remedy(setting->key));
        else if (lists_schema_changes(setting) && setting->shape == SETTING_SINGLE)
            ignore(judge, setting, ", which is no list,", "put its items in [brackets]");
        else if (strcmp(setting->key, "sink." TABLE_PROPERTY_PREFIX "sink.parallelism") == 0)
            ignore(judge, setting, "", "remove it; parallelism, under pipeline, sets the writers");
    }
}

static const struct rule rules[] = {
    {.id = "job-key", .title = "keys that Flink CDC refuses", REVIEW_RULE, .judge = judge_keys},
    {.id = "job-pattern",
     .title = "table patterns that Flink CDC misreads",
     REVIEW_RULE,
     .judge = judge_patterns},
    {.id = "job-variable",
     .title = "variables that Flink does not expand",
     REVIEW_RULE,
     .judge = judge_variables},
    {.id = "job-ignored-key",
     .title = "keys that Flink CDC silently ignores",
     REVIEW_RULE,
     .judge = judge_ignored},
};

const struct rule_set review_syntax_rules = {rules, COUNT_OF(rules)};
