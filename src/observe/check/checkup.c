#include "observe/check/checkup.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "observe/observer.h"

#define LONGEST_ADVICE_MS 2000

void checkup_add_failure(struct checkup *checkup, const struct error *err)
{
    struct findings *findings = &checkup->options->assessment.findings;

    findings_add_message(findings, UNMEASURED_ID, SEVERITY_UNKNOWN, NULL, err->message);
    findings_sort(findings);
}

/* A run that checks nothing must not pass for a healthy one. */
static void refuse_idle_checks(struct checkup *checkup)
{
    const struct check_options *options = checkup->options;
    bool has_run = false;
    struct error err;

    for (size_t i = 0; i < rule_count(); i++) {
        struct outcome *outcome = &options->assessment.outcomes[i];
        unsigned needs = outcome->rule->needs;

        if (options->names_checks && outcome->is_chosen && !outcome->has_run) {
            error_format(&err, ERROR_CONFIG, "%s has nothing to measure here; it needs %s",
                         outcome->rule->id,
                         needs == PART_BIT(PART_FLINK) ? "--flink, and a job that streams"
                         : needs & PART_BIT(PART_FLINK)
                             ? "--flink, and a pipeline that streams or a server"
                         : needs & PART_BIT(PART_ENGINE) ? "a pipeline that cdclake streams"
                         : needs == PART_BIT(PART_LAKE)  ? "a pipeline or a --warehouse"
                         : needs & PART_BIT(PART_LAKE)
                             ? "a pipeline that streams, or both a server and a --warehouse"
                             : "a pipeline that streams, or a server");
            checkup_add_failure(checkup, &err);
            outcome->has_run = true;
            outcome->severity = SEVERITY_UNKNOWN;
            outcome->unknown_because = xstrdup(err.message);
        }
        has_run |= outcome->has_run;
    }
    if (!has_run) {
        error_format(&err, ERROR_CONFIG, "no check is left to run; see --list");
        checkup_add_failure(checkup, &err);
    }
}

/* Without it, a table that is always being written to would never seem to wait for long. */
static bool needs_memory(const struct facts *facts)
{
    for (size_t i = 0; facts->condition < ENGINE_LOADING && i < facts->table_count; i++) {
        if (facts->tables[i].waiting_since_ms > 0)
            return true;
    }
    return facts->flink_progress.uncommitted_since_ms > 0;
}

static void remember(struct checkup *checkup, struct observer *observer)
{
    struct error err;
    const struct part *parts = checkup->facts->parts;

    if (!parts[PART_SOURCE].is_wanted &&
        !(parts[PART_FLINK].is_wanted && parts[PART_LAKE].is_wanted))
        return;
    if (!checkup->options->memory_path)
        error_format(&err, ERROR_CONFIG, "there is no home folder; give --memory-dir");
    else if (observer_remember(observer, &err))
        return;
    error_prefix(&err, "a stall would go unseen, since --memory-dir is of no use");
    if (needs_memory(checkup->facts))
        checkup_add_failure(checkup, &err);
}

void checkup_run(struct checkup *checkup)
{
    struct check_options *options = checkup->options;
    int64_t began_ms = clock_steady_ms();
    struct observer *observer = observer_start(&(struct observer_options){
        .subject = &options->subject,
        .parts = assessment_parts(&options->assessment),
        .patience_ms = options->timeout_ms,
        .advice = {.depth = ADVICE_CHUNKS,
                   .budget_ms = MAX(MIN(options->timeout_ms / 4, LONGEST_ADVICE_MS), 1)},
        .memory_path = options->memory_path});

    observer_wait(observer, ALL_PARTS, options->timeout_ms);
    checkup->facts = observer_look(observer);
    assessment_run(&options->assessment, checkup->facts);
    refuse_idle_checks(checkup);
    remember(checkup, observer);
    checkup->elapsed_ms = clock_steady_ms() - began_ms;
    checkup->is_stuck = !observer_stop(observer);
}

int plugin_code(enum severity severity)
{
    static const int codes[] = {
        [SEVERITY_WARNING] = 1, [SEVERITY_CRITICAL] = 2, [SEVERITY_UNKNOWN] = 3};

    return codes[severity];
}

const char *plugin_state_name(enum severity severity)
{
    static const char *const names[] = {"OK", "WARNING", "CRITICAL", "UNKNOWN"};

    return names[plugin_code(severity)];
}

int checkup_code(const struct checkup *checkup)
{
    return plugin_code(findings_worst(&checkup->options->assessment.findings));
}
