/* What has happened to a table, or is happening to it. */
#include "base/alloc.h"
#include "engine/merge/hidden.h"
#include "observe/health/health.h"

static void judge_blocked(struct judge *judge, const struct facts *facts,
                          const struct table_facts *table)
{
    if (table->reason)
        judge_say(judge, SEVERITY_CRITICAL, table->reason);
    else if (facts->pipeline_path)
        is_readable(judge, table);
}

/* The engine may know of a block that it could not commit. */
static void judge_saved_blocks(struct judge *judge, const struct facts *facts)
{
    if (facts->parts[PART_ENGINE].unknown_because)
        judge_cannot(judge, facts->parts[PART_ENGINE].unknown_because);
}

static void judge_reload(struct judge *judge, const struct facts *facts,
                         const struct table_facts *table)
{
    if (!table->reload_reason || table->reason)
        return;
    judge_find(
        judge, SEVERITY_WARNING,
        xasprintf("readers see its last exact rows until it is reloaded: %s", table->reload_reason),
        facts->engine && !facts->engine->is_running ? command_for(facts, "run", NULL) : NULL);
}

static void judge_repairs(struct judge *judge, const struct facts *facts,
                          const struct table_facts *table)
{
    const struct repairs *repairs = &table->repairs;
    const struct history *history = table->lake ? &table->lake->dossier.history : NULL;
    const struct happening *last = NULL;

    for (size_t i = 0; history && i < history->count; i++) {
        if (history->items[i].kind == HAPPENING_RELOAD)
            last = &history->items[i];
    }
    if (repairs->reloads > 0 && last)
        judge_find(judge, SEVERITY_NOTE,
                   xasprintf("reloaded %llu time%s, last %s ago: %s",
                             (unsigned long long)repairs->reloads, repairs->reloads == 1 ? "" : "s",
                             figure_since(facts, last->at_ms).text, last->text),
                   NULL);
    if (repairs->reread_keys > 0)
        judge_find(judge, SEVERITY_NOTE,
                   xasprintf("%llu key%s re-read from the source, last %s ago: %s",
                             (unsigned long long)repairs->reread_keys,
                             repairs->reread_keys == 1 ? "" : "s",
                             figure_since(facts, repairs->reread_at_ms).text,
                             repairs->reread_reason ? repairs->reread_reason : "no reason given"),
                   NULL);
}

static void judge_adoption(struct judge *judge, const struct facts *facts,
                           const struct table_facts *table)
{
    const struct history *history = table->lake ? &table->lake->dossier.history : NULL;
    const struct happening *first = history && history->count > 0 ? history->items : NULL;
    int64_t age_ms = first ? MAX(facts->now_ms - first->at_ms, 0) : 0;

    if (!first || first->kind != HAPPENING_ADOPTION || age_ms >= TAG_KEEP_MS)
        return;
    judge_find(judge, SEVERITY_NOTE,
               xasprintf("adopted %s ago %s", figure_duration(age_ms).text, first->text),
               xasprintf("`cdclake verify` compares it with the source%s%s",
                         first->tag ? "; its rows from before are at the tag " : "",
                         first->tag ? first->tag : ""));
}

static void judge_foreign(struct judge *judge, const struct facts *facts,
                          const struct table_facts *table)
{
    struct error refusal;

    if (!table->lake || table->lake->foreign == FOREIGN_NONE || table->reason ||
        !facts->pipeline_path || facts->parts[PART_FLINK].is_wanted)
        return;
    ownership_refuse(table->lake->location, table->lake->foreign, &refusal);
    judge_say(judge, SEVERITY_WARNING, refusal.message);
}

static void judge_zero_dates(struct judge *judge, const struct facts *facts,
                             const struct table_facts *table)
{
    (void)facts;
    if (table->tally.zero_dates > 0)
        judge_find(judge, SEVERITY_WARNING,
                   xasprintf("%llu zero or impossible dates were written as NULL",
                             (unsigned long long)table->tally.zero_dates),
                   xstrdup("to keep them, name the columns in source.dates-as-string.columns and "
                           "load the table afresh"));
}

/* A row on its way to another shard is in both for a moment. */
static void judge_collisions(struct judge *judge, const struct facts *facts,
                             const struct table_facts *table)
{
    if (!table->lake || table->is_dropped)
        return;

    struct collisions collisions = table->lake->stats.collisions;
    char *message = hidden_describe(collisions);
    enum severity severity = collisions.lost_rows > 0 ? SEVERITY_WARNING : SEVERITY_NOTE;

    if (collisions.hidden_rows > 0) {
        enum severity by_age =
            judge_measure(judge, in_seconds(MAX(facts->now_ms - collisions.since_ms, 0)));

        severity = MAX(severity, by_age);
    }
    if (message) {
        char *counted = xasprintf("key collisions in its merged table so far: %llu. Now %s",
                                  (unsigned long long)collisions.total, message);

        judge_say(judge, severity, counted);
        free(counted);
    }
    free(message);
}

static void judge_change_scope(struct judge *judge, const struct facts *facts)
{
    if (facts->source->tables_unknown_because)
        judge_cannot(judge, facts->source->tables_unknown_because);
}

static void judge_online_change(struct judge *judge, const struct facts *facts,
                                const struct table_facts *table)
{
    const struct online_change *change = &table->change;
    struct buf evidence = {0}, fix = {0};

    if (!change->shadow)
        return;
    buf_printf(&evidence, "%s is copying it to %s: %s", shadow_tool_name(change->tool),
               change->shadow, figure_count(change->rows_copied).text);
    if (table->source)
        buf_printf(&evidence, " of about %s", figure_count(table->source->rows).text);
    buf_append_text(&evidence, " rows");
    if (change->started_at_ms > 0)
        buf_printf(&evidence, " in %s", figure_since(facts, change->started_at_ms).text);
    if (change->instant == INSTANT_WOULD_SERVE)
        buf_append_text(&evidence, ", where ALTER TABLE with ALGORITHM=INSTANT would have served");
    buf_append_text(&fix, change->is_followed ? "the engine follows the cut-over"
                          : table->position
                              ? "the engine reloads the table at the cut-over, unless it has seen "
                                "the whole copy"
                              : "set scan.parse.online.schema.changes.enabled: true in Flink CDC "
                                "before the cut-over");
    buf_append_text(&fix, "; if the change was abandoned, drop its triggers and then DROP TABLE ");
    sql_append_table(&fix, table->database, change->shadow);
    judge_find(judge, SEVERITY_WARNING, buf_take_text(&evidence), buf_take_text(&fix));
}

/* It warns while it is new, and is then a note for as long as the tag lasts. */
static void judge_destruction(struct judge *judge, const struct facts *facts,
                              const struct table_facts *table)
{
    if (!table->lake || (facts->pipeline_path && table->reason) || !is_readable(judge, table))
        return;

    const struct history *history = &table->lake->dossier.history;

    for (size_t i = history->count; i-- > 0;) {
        const struct happening *happening = &history->items[i];
        int64_t age_ms = MAX(facts->now_ms - happening->at_ms, 0);

        if ((!happening->tag && happening->kind != HAPPENING_DROP) ||
            happening->kind == HAPPENING_ADOPTION || age_ms >= TAG_KEEP_MS)
            continue;

        enum severity severity = judge_measure(judge, in_seconds(age_ms));

        judge_find(judge, MAX(severity, SEVERITY_NOTE),
                   xasprintf("%s %s ago: %s", happening_kind_name(happening->kind),
                             figure_duration(age_ms).text, happening->text),
                   happening->tag
                       ? xasprintf("if that was a mistake, read the rows from before it "
                                   "at the tag %s, which is kept for another %s",
                                   happening->tag, figure_duration(TAG_KEEP_MS - age_ms).text)
                       : xstrdup("the lake table keeps its last rows until you remove it"));
    }
}

static const struct rule rules[] = {
    {.id = "table-blocked",
     .title = "tables that the engine cannot go on with",
     .audiences = FOR_CHECK | FOR_STATUS,
     .needs = LAKE,
     .uses = ENGINE,
     .judge = judge_saved_blocks,
     .judge_table = judge_blocked},
    {.id = "table-reloading",
     .title = "tables that stand still until they are reloaded",
     .audiences = FOR_CHECK | FOR_STATUS,
     .needs = LAKE,
     .uses = ENGINE,
     .judge_table = judge_reload},
    {.id = "table-repaired",
     .title = "reloads and re-read keys, with their reasons",
     .audiences = FOR_STATUS,
     .needs = LAKE,
     .judge_table = judge_repairs},
    {.id = "table-foreign",
     .title = "lake tables that another program writes",
     .audiences = FOR_STATUS,
     .needs = LAKE,
     .uses = ENGINE,
     .judge_table = judge_foreign},
    {.id = "table-adopted",
     .title = "lake tables that were taken over in the last week",
     .audiences = FOR_STATUS,
     .needs = LAKE,
     .judge_table = judge_adoption},
    {.id = "zero-dates",
     .title = "dates that were written as NULL",
     .audiences = FOR_STATUS,
     .needs = LAKE,
     .uses = ENGINE,
     .judge_table = judge_zero_dates},
    {.id = "key-collision",
     .title = "time for which two shards of a merged table have held one key",
     .audiences = FOR_CHECK | FOR_STATUS,
     .needs = LAKE,
     .unit = MEASURE_SECONDS,
     .thresholds = {.warning = 5 * MINUTES, .critical = NAN},
     .judge_table = judge_collisions},
    {.id = "online-schema-change",
     .title = "copies that pt-online-schema-change or gh-ost is making",
     .audiences = FOR_CHECK,
     .needs = SOURCE,
     .uses = LAKE,
     .judge = judge_change_scope,
     .judge_table = judge_online_change},
    {.id = "destructive-change",
     .title = "time since a change that removed rows or values",
     .audiences = FOR_CHECK | FOR_STATUS,
     .needs = LAKE,
     .unit = MEASURE_SECONDS,
     .low_is_bad = true,
     .thresholds = {.warning = 1 * DAYS, .critical = NAN},
     .judge_table = judge_destruction},
};

const struct rule_set table_rules = {rules, COUNT_OF(rules)};
