/* Whether the source keeps what the lake still needs. */
#include "base/alloc.h"
#include "observe/health/health.h"

#define ADVISED_DAYS 7

static void judge_fitness(struct judge *judge, const struct facts *facts)
{
    if (facts->source->unfit_because)
        judge_say(judge, SEVERITY_CRITICAL, facts->source->unfit_because);
}

/* The statement that makes the source keep its binlog for at least so many days. */
static char *keep_for(const struct source_facts *source, int64_t days)
{
    bool is_in_days = strcmp(source->retention_setting, RETENTION_IN_DAYS) == 0;

    if (source->is_rds)
        return xasprintf("CALL mysql.rds_set_configuration('" RETENTION_ON_RDS "', %d)",
                         ADVISED_DAYS * 24);
    return fix_server_variable(source->server.version, source->retention_setting,
                               xasprintf("%lld", (long long)(is_in_days ? days : days * 86400)));
}

/* How long the size limit lasts at the rate of all the files that are there. */
static int64_t span_by_size(const struct facts *facts)
{
    const struct source_facts *source = facts->source;

    if (source->size_limit_bytes == 0)
        return TIME_NEVER;
    if (source->files[0].begun_at_ms == 0)
        return TIME_UNKNOWN;

    double span_ms = (double)MAX(facts->now_ms - source->files[0].begun_at_ms, 1000) *
                     (double)source->size_limit_bytes / (double)MAX(source->binlog_bytes, 1);

    return span_ms < (double)TIME_NEVER / 2 ? (int64_t)span_ms : TIME_NEVER;
}

static bool has_binlog(struct judge *judge, const struct source_facts *source)
{
    if (source->file_count == 0)
        judge_cannot(judge, source->ages_unknown_because);
    return source->file_count > 0;
}

static void cannot_tell_time(struct judge *judge, const struct source_facts *source)
{
    judge_cannot(judge, source->retention_unknown_because ? source->retention_unknown_because
                        : source->ages_unknown_because
                            ? source->ages_unknown_because
                            : "the source did not send the header of its oldest binlog file");
}

static void judge_retention(struct judge *judge, const struct facts *facts)
{
    const struct source_facts *source = facts->source;

    if (is_one_off(facts)) {
        judge_pass_over(judge);
        return;
    }
    if (!has_binlog(judge, source))
        return;

    int64_t by_size_ms = span_by_size(facts);

    if (source->retention_ms == TIME_UNKNOWN || by_size_ms == TIME_UNKNOWN) {
        cannot_tell_time(judge, source);
        return;
    }

    enum severity severity =
        judge_measure(judge, in_seconds(MIN(source->retention_ms, by_size_ms)));

    if (!severity)
        return;
    if (by_size_ms < source->retention_ms)
        judge_find(judge, severity,
                   xasprintf("the source keeps %s of binlog, which lasts about %s",
                             figure_bytes(source->size_limit_bytes).text,
                             figure_duration(by_size_ms).text),
                   xasprintf("SET GLOBAL binlog_space_limit = %.0f, for %d days",
                             ceil((double)source->size_limit_bytes * ADVISED_DAYS * DAYS /
                                  in_seconds(MAX(by_size_ms, 1))),
                             ADVISED_DAYS));
    else if (source->retention_ms == 0)
        judge_find(judge, severity,
                   xstrdup("RDS purges each binlog file as soon as it can ('" RETENTION_ON_RDS
                           "' is NULL), so any outage means a reload"),
                   keep_for(source, ADVISED_DAYS));
    else
        judge_find(judge, severity,
                   xasprintf("the source keeps its binlog for %s (%s), so a longer outage means a "
                             "reload",
                             figure_duration(source->retention_ms).text, source->retention_setting),
                   keep_for(source, MAX(ADVISED_DAYS, source->retention_ms / 86400000 * 2)));
}

static const char *name_furthest_back(const struct facts *facts)
{
    return facts->furthest_back ? facts->furthest_back->label : "the Flink job";
}

static void report_loss(struct judge *judge, const struct facts *facts, enum severity severity)
{
    const struct source_facts *source = facts->source;
    const struct standing *standing = &facts->needed;
    bool is_by_age = source->retention_ms != TIME_NEVER && !standing->is_lost_by_size;
    char *statement = is_by_age ? keep_for(source, source->retention_ms / 86400000 + ADVISED_DAYS)
                                : xstrdup("raise binlog_space_limit");
    struct buf evidence = {0};

    buf_printf(&evidence, "%s %s %s, %s behind the end, which the source may purge ",
               name_furthest_back(facts), standing->is_estimate ? "probably needs" : "needs",
               source->files[standing->file].name, figure_bytes(standing->bytes_behind).text);
    if (standing->loss_in_ms == 0)
        buf_append_text(&evidence, "at any moment");
    else
        buf_printf(&evidence, "in %s", figure_duration(standing->loss_in_ms).text);
    if (facts->flink && facts->flink->positions->unknown_because)
        buf_printf(&evidence, " (an estimate from the time of its last checkpoint, since %s)",
                   facts->flink->positions->unknown_because);
    if (facts->catch_up_ms == TIME_NEVER)
        buf_append_text(&evidence, ", and the engine is falling behind");
    else if (facts->catch_up_ms > 0)
        buf_printf(&evidence, ", and catching up takes %s",
                   figure_duration(facts->catch_up_ms).text);
    judge_find(judge, severity, buf_take_text(&evidence),
               xasprintf("%s%s", standing->bytes_behind > 0 ? "let the sync catch up, or " : "",
                         statement));
    free(statement);
}

static void judge_loss(struct judge *judge, const struct facts *facts)
{
    const struct standing *needed = &facts->needed;

    if (is_one_off(facts)) {
        judge_pass_over(judge);
        return;
    }
    if (!has_binlog(judge, facts->source))
        return;
    if (needed->kind == STANDING_UNKNOWN) {
        if (facts->flink)
            judge_cannot(judge, FLINK_NOT_RUNNING);
        return;
    }

    bool is_lost = needed->kind == STANDING_LOST;

    if (!is_lost && needed->loss_in_ms == TIME_UNKNOWN) {
        cannot_tell_time(judge, facts->source);
        return;
    }

    enum severity severity = judge_measure(judge, is_lost ? 0 : in_seconds(needed->loss_in_ms));

    const struct offset_line *line = facts->flink_progress.furthest_back;

    if (severity && is_lost && line)
        judge_find(
            judge, severity,
            xasprintf("the Flink job would resume at %s:%llu, which this server does not have",
                      line->position.place.file, (unsigned long long)line->position.place.offset),
            xstrdup("if its tables are quiet, keep heartbeat.interval on; once it has "
                    "stopped, it can only load them afresh"));
    else if (severity && is_lost)
        judge_find(judge, severity,
                   xasprintf("what %s needs is gone already", name_furthest_back(facts)),
                   xstrdup("see binlog-purged"));
    else if (severity)
        report_loss(judge, facts, severity);
}

static void judge_purge_scope(struct judge *judge, const struct facts *facts)
{
    if (is_one_off(facts))
        judge_pass_over(judge);
    else
        has_binlog(judge, facts->source);
}

static void judge_purged(struct judge *judge, const struct facts *facts,
                         const struct table_facts *table)
{
    if (!is_readable(judge, table) || !table->lost_because || !table_follows_source(table))
        return;

    char *command = command_for(facts, "run", NULL);

    judge_find(judge, SEVERITY_CRITICAL,
               xasprintf("it stands at %s:%llu, and %s", table->position->place.file,
                         (unsigned long long)table->position->place.offset, table->lost_because),
               facts->condition >= ENGINE_LOADING
                   ? xstrdup("leave the engine running: its next commit stores a later position")
                   : xasprintf("`%s` reloads the table", command));
    free(command);
}

static const struct rule rules[] = {
    {.id = "source-unfit",
     .title = "settings or grants that rule out following the source",
     .audiences = FOR_CHECK,
     .needs = SOURCE,
     .judge = judge_fitness},
    {.id = "binlog-purged",
     .title = "positions that the source no longer has",
     .audiences = FOR_CHECK,
     .needs = SOURCE | LAKE,
     .uses = ENGINE,
     .judge = judge_purge_scope,
     .judge_table = judge_purged},
    {.id = "binlog-loss",
     .title = "time until a position that is needed may be purged",
     .audiences = FOR_CHECK,
     .needs = SOURCE | LAKE,
     .needs_with_flink = SOURCE | FLINK,
     .uses = ENGINE,
     .unit = MEASURE_SECONDS,
     .low_is_bad = true,
     .thresholds = {.warning = 12 * HOURS, .critical = 3 * HOURS},
     .judge = judge_loss},
    {.id = "binlog-retention",
     .title = "how long the source keeps its binlog",
     .audiences = FOR_CHECK | FOR_ANALYZE,
     .needs = SOURCE,
     .unit = MEASURE_SECONDS,
     .low_is_bad = true,
     .thresholds = {.warning = ADVISED_DAYS * DAYS, .critical = 1 * DAYS},
     .judge = judge_retention},
};

const struct rule_set binlog_rules = {rules, COUNT_OF(rules)};
