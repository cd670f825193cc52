#include "observe/rules.h"

#include "base/alloc.h"
#include "observe/advice/advice_rules.h"
#include "observe/health/health.h"
#include "observe/review/review.h"

static const struct rule_set *const rule_sets[] = {
    &flink_rules,          &binlog_rules,
    &engine_rules,         &table_rules,
    &file_rules,           &chunk_rules,
    &readiness_rules,      &review_syntax_rules,
    &review_cluster_rules, &review_server_id_rules,
    &review_schema_rules,
};

struct judge {
    struct assessment *assessment;
    struct outcome *outcome;
    const struct table_facts *table; /* NULL while it judges the whole. */
    enum severity *table_severity;
    size_t first_finding; /* Of this table, or of the whole. */
};

size_t rule_count(void)
{
    size_t count = 0;

    for (size_t i = 0; i < COUNT_OF(rule_sets); i++)
        count += rule_sets[i]->count;
    return count;
}

const struct rule *rule_at(size_t index)
{
    size_t set = 0;

    while (index >= rule_sets[set]->count)
        index -= rule_sets[set++]->count;
    return &rule_sets[set]->rules[index];
}

size_t rule_find(const char *id)
{
    size_t index = 0;

    while (index < rule_count() && strcmp(rule_at(index)->id, id) != 0)
        index++;
    return index;
}

static bool is_past(const struct rule *rule, double value, double limit)
{
    return rule->low_is_bad ? value < limit : value > limit;
}

enum severity judge_measure(struct judge *judge, double value)
{
    struct outcome *outcome = judge->outcome;

    if (!outcome->has_value || is_past(outcome->rule, value, outcome->value))
        outcome->value = value;
    outcome->has_value = true;
    return is_past(outcome->rule, value, outcome->thresholds.critical)  ? SEVERITY_CRITICAL
           : is_past(outcome->rule, value, outcome->thresholds.warning) ? SEVERITY_WARNING
                                                                        : SEVERITY_OK;
}

/* Gives the label of the table that it concerns. */
static const char *note_severity(struct judge *judge, enum severity severity)
{
    judge->outcome->severity = MAX(judge->outcome->severity, severity);
    if (!judge->table)
        return NULL;
    *judge->table_severity = MAX(*judge->table_severity, severity);
    return judge->table->label;
}

void judge_find(struct judge *judge, enum severity severity, char *evidence, char *fix)
{
    findings_add(&judge->assessment->findings, judge->outcome->rule->id, severity,
                 note_severity(judge, severity), evidence, fix);
}

void judge_say(struct judge *judge, enum severity severity, const char *message)
{
    findings_add_message(&judge->assessment->findings, judge->outcome->rule->id, severity,
                         note_severity(judge, severity), message);
}

void judge_cannot(struct judge *judge, const char *message)
{
    struct findings *findings = &judge->assessment->findings;
    const char *label = note_severity(judge, SEVERITY_UNKNOWN);

    if (!judge->outcome->unknown_because)
        judge->outcome->unknown_because = xstrdup(message);
    for (size_t i = judge->first_finding; i < findings->count; i++) {
        const struct finding *finding = &findings->items[i];

        if (strcmp(finding->id, UNMEASURED_ID) == 0 &&
            strncmp(finding->evidence, message, strlen(finding->evidence)) == 0)
            return;
    }
    findings_add_message(findings, UNMEASURED_ID, SEVERITY_UNKNOWN, label, message);
}

void judge_pass_over(struct judge *judge)
{
    judge->outcome->has_run = false;
}

void assessment_init(struct assessment *assessment, unsigned audiences)
{
    *assessment = (struct assessment){.outcomes = xcalloc(rule_count(), sizeof(struct outcome))};
    for (size_t i = 0; i < rule_count(); i++) {
        const struct rule *rule = rule_at(i);

        assessment->outcomes[i] = (struct outcome){.rule = rule,
                                                   .is_chosen = (rule->audiences & audiences) != 0,
                                                   .thresholds = rule->thresholds};
    }
}

unsigned assessment_parts(const struct assessment *assessment)
{
    unsigned parts = 0;

    for (size_t i = 0; i < rule_count(); i++) {
        const struct outcome *outcome = &assessment->outcomes[i];

        if (outcome->is_chosen)
            parts |= outcome->rule->needs | outcome->rule->needs_with_flink | outcome->rule->uses;
    }
    return parts;
}

static void clear_results(struct assessment *assessment)
{
    for (size_t i = 0; assessment->outcomes && i < rule_count(); i++) {
        struct outcome *outcome = &assessment->outcomes[i];

        free(outcome->unknown_because);
        *outcome = (struct outcome){.rule = outcome->rule,
                                    .is_chosen = outcome->is_chosen,
                                    .thresholds = outcome->thresholds};
    }
    findings_free(&assessment->findings);
    free(assessment->table_severities);
    assessment->table_severities = NULL;
}

/* Gives whether the rule has all that it needs. */
static bool admit(struct judge *judge, const struct facts *facts)
{
    struct outcome *outcome = judge->outcome;
    unsigned needs = facts->parts[PART_FLINK].is_wanted && outcome->rule->needs_with_flink
                         ? outcome->rule->needs_with_flink
                         : outcome->rule->needs;

    outcome->has_run = outcome->is_chosen;
    for (enum part_id id = 0; id < PART_COUNT; id++) {
        if (needs & PART_BIT(id))
            outcome->has_run &= facts->parts[id].is_wanted;
    }
    for (enum part_id id = 0; outcome->has_run && id < PART_COUNT; id++) {
        if ((needs & PART_BIT(id)) && facts->parts[id].unknown_because)
            judge_cannot(judge, facts->parts[id].unknown_because);
    }
    return outcome->has_run && !outcome->unknown_because;
}

void assessment_run(struct assessment *assessment, const struct facts *facts)
{
    struct judge judge = {.assessment = assessment};
    size_t count = rule_count();
    bool *judges_tables = xcalloc(count, sizeof *judges_tables);

    clear_results(assessment);
    assessment->table_severities = xcalloc(facts->table_count, sizeof(enum severity));
    for (size_t i = 0; i < count; i++) {
        const struct rule *rule = assessment->outcomes[i].rule;

        judge.outcome = &assessment->outcomes[i];
        if (!admit(&judge, facts))
            continue;
        if (rule->judge)
            rule->judge(&judge, facts);
        judges_tables[i] = rule->judge_table && judge.outcome->has_run;
    }
    for (size_t t = 0; t < facts->table_count; t++) {
        judge.table = &facts->tables[t];
        judge.table_severity = &assessment->table_severities[t];
        judge.first_finding = assessment->findings.count;
        for (size_t i = 0; i < count; i++) {
            judge.outcome = &assessment->outcomes[i];
            if (judges_tables[i])
                judge.outcome->rule->judge_table(&judge, facts, judge.table);
        }
    }
    findings_sort(&assessment->findings);
    free(judges_tables);
}

void assessment_free(struct assessment *assessment)
{
    clear_results(assessment);
    free(assessment->outcomes);
    *assessment = (struct assessment){0};
}
