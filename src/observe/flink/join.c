/* Sets the job's counters against the source's changes and the lake's commits. */
#include "observe/flink/visit.h"

/* Flink's own lag is that of its last record, and stays so however long ago that was. */
#define LAG_LASTS_MS 30000
/* Keys among the waits. A table's label never starts with a blank. */
#define UNREAD_KEY " unread "
#define UNCOMMITTED_KEY " uncommitted"

bool flink_has_not_read(const struct flink_job *job, int64_t changed_at_ms)
{
    return changed_at_ms > job->newest_read_ms + FLINK_SLACK_MS ||
           (changed_at_ms > job->oldest_read_ms + FLINK_SLACK_MS &&
            changed_at_ms < job->positions->checkpoint_at_ms - FLINK_SLACK_MS);
}

static bool is_logged(const struct flink_positions *positions, const char *label)
{
    for (size_t i = 0; i < positions->count; i++) {
        if (strings_have(&positions->lines[i].tables, label))
            return true;
    }
    return false;
}

static bool logs_all_tables(const struct flink_positions *positions)
{
    bool has_all = positions->count > 0;

    for (size_t i = 0; i < positions->count; i++)
        has_all &= positions->lines[i].names_all_tables;
    return has_all;
}

/* Sets until when it is known to have been unread. */
static int64_t first_unread_change(const struct flink_job *job, const struct table_facts *table,
                                   bool is_certain, json_t *waits, int64_t *until_ms)
{
    const struct flink_positions *positions = job->positions;
    int64_t read_at_ms = job->newest_read_ms + FLINK_SLACK_MS;
    struct buf key = {0};

    /* A change with no rows for the job, such as a rebuild, also moves the server's time for it. */
    if (positions->are_drained)
        read_at_ms = MAX(read_at_ms, positions->read_at_ms - FLINK_SLACK_MS);
    /* Another job may be writing it. */
    if (!is_certain)
        read_at_ms = MAX(read_at_ms, table_last_change_ms(table));
    buf_printf(&key, UNREAD_KEY "%s", table->label);

    int64_t since_ms = wait_since(waits, buf_text(&key), table->source->updated_at_ms, read_at_ms);

    *until_ms = job->sampled_at_ms;
    for (size_t i = 0; i < positions->unread_count; i++) {
        const struct flink_unread *unread = &positions->unread[i];

        if (strcmp(unread->label, table->label) != 0 || !flink_has_not_read(job, unread->since_ms))
            continue;
        since_ms = since_ms == 0 ? unread->since_ms : MIN(since_ms, unread->since_ms);
        *until_ms = MAX(*until_ms, positions->checkpoint_at_ms);
    }
    buf_free(&key);
    return since_ms < *until_ms ? since_ms : 0;
}

/* A server holds other tables too, so one counts only if the log, the user or the lake names it. */
static void find_unread(struct facts *facts, json_t *waits)
{
    const struct flink_job *job = facts->flink;
    struct flink_progress *progress = &facts->flink_progress;
    bool is_open = !logs_all_tables(job->positions);

    for (size_t i = 0; i < facts->table_count; i++) {
        struct table_facts *table = &facts->tables[i];
        bool is_certain =
            is_logged(job->positions, table->label) || (is_open && facts->names_tables);

        table->is_read_by_flink =
            table->source && (is_certain || (is_open && table_is_foreign(table)));
        progress->table_count += table->is_read_by_flink;
        if (table->is_read_by_flink && !facts->parts[PART_LAKE].is_wanted)
            table->phase = "foreign";
        if (!table->is_read_by_flink || job->source_count == 0)
            continue;

        int64_t until_ms, since_ms = first_unread_change(job, table, is_certain, waits, &until_ms);

        if (since_ms == 0)
            continue;
        if (table->waiting_since_ms == 0 || since_ms < table->waiting_since_ms)
            table->waiting_since_ms = since_ms;
        if (!progress->unread_table || since_ms < progress->unread_since_ms) {
            progress->unread_table = table;
            progress->unread_since_ms = since_ms;
            progress->unread_for_ms = until_ms - since_ms;
        }
    }
    progress->may_read_more = is_open && !facts->names_tables && !facts->holdings->parts[PART_LAKE];
}

static void describe_lag(struct facts *facts)
{
    const struct flink_job *job = facts->flink;
    struct flink_progress *progress = &facts->flink_progress;
    bool has_read_all = progress->table_count > 0 && !progress->unread_table;

    for (size_t i = 0; i < job->source_count; i++) {
        const struct flink_source *source = &job->sources[i];
        int64_t idle_ms = source->sampled_at_ms - source->read_at_ms;

        if (source->records == 0 || idle_ms > (has_read_all ? FLINK_SLACK_MS : LAG_LASTS_MS))
            continue;
        progress->is_loading |= source->lag_ms < 0;
        progress->lag_ms = MAX(progress->lag_ms, source->lag_ms);
    }
    if (has_read_all && !progress->is_loading)
        progress->lag_ms = MAX(progress->lag_ms, 0);
    facts->lag_ms =
        progress->unread_table ? MAX(progress->lag_ms, progress->unread_for_ms) : progress->lag_ms;
}

void facts_join_flink(struct facts *facts, json_t *waits)
{
    const struct flink_job *job = facts->flink;
    int64_t gave_at_ms = 0;

    facts->flink_progress.lag_ms = TIME_UNKNOWN;
    if (job->absent_because)
        return;
    find_unread(facts, waits);
    if (job->source_count == 0)
        return;
    describe_lag(facts);
    for (size_t i = 0; i < job->source_count; i++) {
        if (job->sources[i].records > 0)
            gave_at_ms = MAX(gave_at_ms, job->sources[i].read_at_ms);
    }
    if (facts->holdings->parts[PART_LAKE])
        facts->flink_progress.uncommitted_since_ms =
            wait_since(waits, UNCOMMITTED_KEY, gave_at_ms, facts->last_commit_ms + FLINK_SLACK_MS);
}
