#include "observe/review/review.h"

#include "base/alloc.h"
#include "config/options.h"
#include "observe/advice/written.h"
#include "observe/job/sql.h"
#include "observe/review/flink_keys.h"

/* What a file's own text tells of the program that it is meant for. */
struct signs {
    bool has_our_key;
    bool has_flink_key;
    bool reads_environment;
};

static void read_signs(const struct settings *settings, struct signs *signs)
{
    for (size_t i = 0; i < settings->count; i++) {
        const struct setting *setting = &settings->items[i];
        const struct option *option = options_find(setting->key);

        signs->reads_environment |= written_holds(setting, "${env:");
        if (!option || setting->shape == SETTING_GROUP)
            continue;
        signs->has_our_key |= review_key_is_ours(setting->key);
        signs->has_flink_key |= (option->note && option->type != OPTION_STORE_SETTING) ||
                                (option->type == OPTION_SERVER_ID && written_holds(setting, "-"));
    }
}

static enum job_runner because(struct facts *facts, enum job_runner runner, const char *reason)
{
    facts->runner_because = reason;
    return runner;
}

/* What has happened counts for more than what the file says. */
static enum job_runner find_runner(struct facts *facts)
{
    struct signs signs = {0};
    bool has_flink_table = false;

    facts->was_run_by_us = facts->engine && facts->condition != ENGINE_NEVER_RAN;
    for (size_t i = 0; i < facts->table_count; i++) {
        const struct lake_table *lake = facts->tables[i].lake;

        facts->was_run_by_us |= lake && lake->is_ours;
        has_flink_table |=
            lake && table_is_foreign(&facts->tables[i]) && lake->inspection.is_written_by_flink;
    }
    if (facts->advice && facts->advice->asked_runner != RUNNER_ANY)
        return because(facts, facts->advice->asked_runner, "you asked for that");
    if (!facts->pipeline_path)
        return RUNNER_ANY;
    if (facts->parts[PART_FLINK].is_wanted)
        return because(facts, RUNNER_FLINK, "you named a cluster");
    if (facts->engine && facts->engine->is_running)
        return because(facts, RUNNER_CDCLAKE, "cdclake is running it");
    if (has_flink_table)
        return because(facts, RUNNER_FLINK, "Flink has written its tables");
    if (facts->was_run_by_us)
        return because(facts, RUNNER_CDCLAKE, "cdclake has run it");
    read_signs(&facts->pipeline->written, &signs);
    if (signs.has_our_key)
        return because(facts, RUNNER_CDCLAKE, "it has keys that only cdclake knows");
    if (facts->pipeline->is_source_only)
        return because(facts, RUNNER_FLINK, "cdclake could not run it");
    if (signs.has_flink_key)
        return because(facts, RUNNER_FLINK, "it has keys that only Flink heeds");
    if (signs.reads_environment)
        return because(facts, RUNNER_CDCLAKE, "it reads the environment");
    return because(facts, RUNNER_FLINK, "nothing in it is for cdclake");
}

void review_choose_runner(struct facts *facts)
{
    facts->runner = find_runner(facts);
}

const char *job_runner_name(enum job_runner runner)
{
    return runner == RUNNER_FLINK ? "flink" : runner == RUNNER_CDCLAKE ? "cdclake" : NULL;
}

bool review_applies(struct judge *judge, const struct facts *facts)
{
    if (facts->runner == RUNNER_FLINK && facts->pipeline_path)
        return true;
    judge_pass_over(judge);
    return false;
}

void review_find(struct judge *judge, const struct facts *facts, enum severity severity,
                 char *evidence, char *fix)
{
    if (facts->runner != RUNNER_CDCLAKE) {
        judge_find(judge, severity, evidence, fix);
    } else if (!facts->was_run_by_us && facts->advice->asked_runner == RUNNER_ANY) {
        judge_find(judge, SEVERITY_NOTE, evidence, fix);
    } else {
        free(evidence);
        free(fix);
    }
}

bool review_only_loads(const struct flow *flow)
{
    return written_says(&flow->options, "source.scan.startup.mode", "snapshot");
}

int64_t review_parallelism(const struct facts *facts)
{
    const struct pipeline *pipeline = facts->pipeline;

    if (!facts->pipeline_path)
        return pipeline->parallelism;

    /* Flink CDC sets a pipeline's, whatever the cluster's default is. */
    int64_t usual = facts->flink && review_is_of_script(facts) ? facts->flink->parallelism : 1;
    int64_t general = written_integer(&pipeline->written, "pipeline.parallelism", MAX(usual, 1));

    return written_integer(&pipeline->flows.session, "table.exec.resource.default-parallelism",
                           general);
}

void review_append_setting(const struct facts *facts, struct buf *out, const char *key,
                           const char *value)
{
    bool is_script = review_is_of_script(facts);
    bool needs_quotes = is_script || strpbrk(value, "'#*[]{},");

    buf_printf(out, is_script ? "'%s' = " : "%s: ", key);
    /* YAML's single quotes are SQL's. */
    if (needs_quotes)
        job_sql_append_text(out, value);
    else
        buf_append_text(out, value);
}

char *review_source_fix(const struct facts *facts, const struct flow *flow, const char *key,
                        const char *value)
{
    struct buf fix = {0};

    buf_append_text(&fix, "set ");
    review_append_setting(facts, &fix, key, value);
    if (flow->name)
        buf_printf(&fix, " on the table %s", flow->name);
    return buf_take_text(&fix);
}
