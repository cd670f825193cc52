#include "tui/model.h"

#include "base/alloc.h"

#define RULES_PER_TOPIC 3

static const char *const topic_rules[TOPIC_COUNT][RULES_PER_TOPIC] = {
    [TOPIC_FLINK_JOB] = {"flink-job"},
    [TOPIC_RESTARTS] = {"flink-restarts"},
    [TOPIC_CHECKPOINTS] = {"flink-no-checkpoints", "flink-checkpoint-fails",
                           "flink-checkpoint-age"},
    [TOPIC_FLINK_STALL] = {"flink-stall"},
    [TOPIC_BACK_PRESSURE] = {"flink-back-pressure"},
    [TOPIC_LAG] = {"lag", "flink-lag"},
    [TOPIC_STALL] = {"stall"},
    [TOPIC_COMMIT_AGE] = {"checkpoint-age"},
    [TOPIC_LOSS] = {"binlog-loss", "binlog-purged"},
    [TOPIC_RETENTION] = {"binlog-retention"},
    [TOPIC_CHUNK_SKEW] = {"chunk-skew"},
    [TOPIC_BUCKET_SIZE] = {"bucket-too-large", "bucket-too-small"},
    [TOPIC_BUCKET_SKEW] = {"bucket-skew"},
    [TOPIC_SORTED_RUNS] = {"sorted-runs"},
    [TOPIC_SMALL_FILES] = {"small-files"},
    [TOPIC_DELETES] = {"delete-files", "deleted-rows"},
};

static const struct {
    enum ink ink;
    const char *mark;
} severities[] = {
    [SEVERITY_OK] = {INK_GOOD, "✔"},           [SEVERITY_NOTE] = {INK_ACCENT, "i"},
    [SEVERITY_UNKNOWN] = {INK_SECOND, "?"},    [SEVERITY_WARNING] = {INK_WARNING, "▲"},
    [SEVERITY_CRITICAL] = {INK_CRITICAL, "✖"},
};

enum ink severity_ink(enum severity severity)
{
    return severities[severity].ink;
}

const char *severity_mark(enum severity severity)
{
    return severities[severity].mark;
}

const char *topic_rule(enum topic topic, size_t index)
{
    return index < RULES_PER_TOPIC ? topic_rules[topic][index] : NULL;
}

static enum topic topic_of(const struct finding *finding)
{
    for (enum topic topic = 0; topic < TOPIC_COUNT; topic++) {
        for (size_t i = 0; topic_rule(topic, i); i++) {
            if (strcmp(topic_rule(topic, i), finding->id) == 0)
                return topic;
        }
    }
    return TOPIC_ANY;
}

enum severity severity_of(const struct finding *finding)
{
    return finding ? finding->severity : SEVERITY_OK;
}

static const struct finding *worse(const struct finding *a, const struct finding *b)
{
    return severity_of(b) > severity_of(a) ? b : a;
}

static void add_finding(struct verdicts *verdicts, enum topic topic, const struct finding *finding)
{
    verdicts->worst[TOPIC_ANY] = worse(verdicts->worst[TOPIC_ANY], finding);
    verdicts->worst[topic] = worse(verdicts->worst[topic], finding);
}

static int compare_with_label(const void *label, const void *item)
{
    return strcmp(label, (*(const struct table_facts *const *)item)->label);
}

static int compare_labels(const void *left, const void *right)
{
    return compare_with_label((*(const struct table_facts *const *)left)->label, right);
}

/* NULL if there is none, or if the label is NULL. */
static const struct table_facts *model_find(const struct model *model, const char *label)
{
    const struct table_facts *const *found =
        label ? bsearch(label, model->by_label, model->facts->table_count, sizeof *model->by_label,
                        compare_with_label)
              : NULL;

    return found ? *found : NULL;
}

void model_renew(struct model *model, struct facts *facts)
{
    const struct findings *findings = &model->assessment.findings;

    model_free(model);
    model->facts = facts;
    assessment_init(&model->assessment, FOR_TOP);
    assessment_run(&model->assessment, facts);
    model->by_table = xcalloc(facts->table_count, sizeof *model->by_table);
    model->by_label = xcalloc(facts->table_count, sizeof *model->by_label);
    for (size_t i = 0; i < facts->table_count; i++)
        model->by_label[i] = &facts->tables[i];
    qsort(model->by_label, facts->table_count, sizeof *model->by_label, compare_labels);
    for (size_t i = 0; i < findings->count; i++) {
        const struct finding *finding = &findings->items[i];
        const struct table_facts *table = model_find(model, finding->table);
        enum topic topic = topic_of(finding);

        model->finding_counts[finding->severity]++;
        add_finding(&model->overall, topic, finding);
        if (table)
            add_finding(&model->by_table[table - facts->tables], topic, finding);
    }
}

void model_free(struct model *model)
{
    if (!model->facts)
        return;
    assessment_free(&model->assessment);
    facts_free(model->facts);
    free(model->by_table);
    free(model->by_label);
    *model = (struct model){0};
}

bool model_is_pending(const struct model *model)
{
    for (enum part_id part = 0; part < PART_COUNT; part++) {
        if (model->facts->parts[part].is_pending)
            return true;
    }
    return false;
}

const struct finding *model_worst(const struct model *model, const struct table_facts *table,
                                  enum topic first, enum topic last)
{
    const struct verdicts *verdicts =
        table ? &model->by_table[table - model->facts->tables] : &model->overall;
    const struct finding *worst = NULL;

    for (enum topic topic = first; topic <= last; topic++)
        worst = worse(worst, verdicts->worst[topic]);
    return worst;
}

enum ink model_ink(const struct model *model, const struct table_facts *table, enum topic topic,
                   enum ink otherwise)
{
    enum severity severity = severity_of(model_worst(model, table, topic, topic));

    return severity >= SEVERITY_WARNING ? severity_ink(severity) : otherwise;
}
