/* The tasks that expire snapshots and merge manifests. */
#include <inttypes.h>

#include "base/alloc.h"
#include "base/cautious_clock.h"
#include "base/clock.h"
#include "lake/iceberg/commit.h"
#include "lake/iceberg/history.h"
#include "lake/iceberg/manifest_plan.h"
#include "lake/iceberg/metadata.h"
#include "lake/iceberg/purge.h"
#include "lake/iceberg/reach.h"
#include "lake/iceberg/sink_internal.h"
#include "lake/iceberg/stored_state.h"

#define COMMIT_ATTEMPTS 10
/* Routine expiry waits until the history has grown by a tenth, or for so long. */
#define BATCH_SHARE 10
#define MIN_BATCH 10
#define LOOK_INTERVAL_MS (INT64_C(10) * 60 * 1000)

struct history_task {
    struct iceberg_sink *sink;
    struct iceberg_history *history;
    bool *is_open; /* In the history. */
    char *description;
    struct expired_history expired;
    struct iceberg_table *names; /* For the run, while the sink's table may be replaced. */
    bool has_run;
};

/* Leaves *next NULL if someone else committed first. */
typedef bool commit_attempt(struct history_task *task, struct iceberg_table **next,
                            struct error *err);

static const char *plural(size_t count)
{
    return count == 1 ? "" : "s";
}

/* Takes over the description. */
static struct history_task *open_task(struct iceberg_sink *sink, bool *is_open, char *description,
                                      struct task *planned)
{
    struct history_task *task = xcalloc(1, sizeof *task);

    task->sink = sink;
    task->history = iceberg_history_of(sink->table);
    task->is_open = is_open;
    task->description = description;
    *is_open = true;
    planned->self = task;
    planned->summary.description = description;
    return task;
}

static void free_task(void *self)
{
    struct history_task *task = self;

    *task->is_open = false;
    expired_history_free(&task->expired);
    iceberg_table_free(task->names);
    free(task->description);
    free(task);
}

/* For a task that must see the newest version, and so does all its work as it commits. */
static bool run_nothing(void *self, struct task_control *control, struct error *err)
{
    (void)self;
    return task_check_wanted(&control->cancelled, err);
}

static bool commit_with_retries(struct history_task *task, commit_attempt *attempt,
                                struct error *err)
{
    for (int tried = 0; tried < COMMIT_ATTEMPTS; tried++) {
        struct iceberg_table *next;
        bool changed;

        if (!attempt(task, &next, err))
            return false;
        if (next) {
            iceberg_sink_set_table(task->sink, next);
            return true;
        }
        if (!iceberg_sink_refresh(task->sink, &changed, err))
            return false;
    }
    return error_set(err, ERROR_TRANSIENT, "others keep committing to lake table %s first",
                     task->sink->location);
}

static bool run_purge(void *self, struct task_control *control, struct error *err)
{
    struct history_task *task = self;

    task->has_run = true;
    return iceberg_purge(task->names, &task->history->unpurged, control, err);
}

/* After a failure too: what is left are orphans, and trying again might never end. */
static void free_purge(void *self)
{
    struct history_task *task = self;

    if (task->has_run)
        expired_history_free(&task->history->unpurged);
    free_task(task);
}

static void plan_purge(struct iceberg_sink *sink, struct iceberg_history *history,
                       struct task *planned)
{
    static const struct task_functions functions = {
        .run = run_purge, .commit = task_commit_nothing, .free = free_purge};
    size_t count = history->unpurged.snapshot_count;
    char *description =
        xasprintf("remove the files of %zu expired snapshot%s", count, plural(count));

    open_task(sink, &history->is_expiring, description, planned)->names =
        iceberg_reach_subject(sink->table);
    planned->functions = &functions;
    planned->summary.kind = TASK_EXPIRE;
    planned->summary.input_files = count;
}

static bool expire(const struct iceberg_table *base, json_t *document, void *expired,
                   struct error *err)
{
    struct properties updates = {0};
    bool ok = stored_state_pin(base, &updates, err) &&
              metadata_change_properties(document, &updates, err) &&
              retention_apply(document, &base->properties, cautious_clock_ms(), expired, err);

    properties_free(&updates);
    return ok;
}

static bool try_expiry(struct history_task *task, struct iceberg_table **next, struct error *err)
{
    expired_history_free(&task->expired);
    return iceberg_commit_edit(task->sink->table, expire, &task->expired, next, err);
}

static void put_off_next_look(struct iceberg_history *history, uint64_t count)
{
    history->next_look_ms = clock_steady_ms() + LOOK_INTERVAL_MS;
    history->next_look_snapshots = count + MAX(count / BATCH_SHARE, MIN_BATCH);
}

static bool commit_expiry(void *self, struct error *err)
{
    struct history_task *task = self;
    struct iceberg_history *history = task->history;

    if (!commit_with_retries(task, try_expiry, err))
        return false;
    expired_history_free(&history->unpurged);
    history->unpurged = task->expired;
    task->expired = (struct expired_history){0};
    put_off_next_look(history, task->sink->table->snapshot_count);
    return true;
}

/* Tries the expiry on a copy of the newest metadata. */
static bool foresee_expiry(const struct iceberg_table *like, struct expired_history *expired,
                           struct error *err)
{
    struct iceberg_table *table;
    json_t *document;

    if (!table_load_document(like, &table, &document, err))
        return false;

    bool ok = !document ||
              retention_apply(document, &table->properties, cautious_clock_ms(), expired, err);

    iceberg_table_free(table);
    json_decref(document);
    return ok;
}

static bool is_time_to_look(const struct iceberg_history *history, uint64_t count,
                            enum upkeep_goal goal)
{
    return count > 1 && (goal != UPKEEP_ROUTINE || clock_steady_ms() >= history->next_look_ms ||
                         count >= history->next_look_snapshots);
}

static char *describe_expiry(const struct expired_history *expired)
{
    struct buf text = {0};

    buf_printf(&text, "expire %zu snapshot%s", expired->snapshot_count,
               plural(expired->snapshot_count));
    if (expired->ref_count > 0)
        buf_printf(&text, " and %zu ref%s", expired->ref_count, plural(expired->ref_count));
    return buf_take_text(&text);
}

bool iceberg_plan_expiry(void *self, const struct upkeep_request *request, struct task *planned,
                         struct error *err)
{
    static const struct task_functions functions = {
        .run = run_nothing, .commit = commit_expiry, .free = free_task};
    struct iceberg_sink *sink = self;
    struct expired_history expired = {0};

    if (!sink->table->exists)
        return true;

    struct iceberg_history *history = iceberg_history_of(sink->table);

    if (history->is_expiring)
        return true;
    if (history->unpurged.snapshot_count > 0) {
        plan_purge(sink, history, planned);
        return true;
    }
    if (!is_time_to_look(history, sink->table->snapshot_count, request->goal))
        return true;
    put_off_next_look(history, sink->table->snapshot_count);

    bool ok = foresee_expiry(sink->table, &expired, err);

    if (ok && expired.snapshot_count + expired.ref_count > 0) {
        open_task(sink, &history->is_expiring, describe_expiry(&expired), planned);
        planned->functions = &functions;
        planned->summary.kind = TASK_EXPIRE;
    }
    expired_history_free(&expired);
    return ok;
}

static bool try_merge(struct history_task *task, struct iceberg_table **next, struct error *err)
{
    struct iceberg_commit commit = {.is_rewrite = true, .merges_eagerly = true};

    return iceberg_commit(task->sink->table, &commit, next, err);
}

static bool commit_merge(void *self, struct error *err)
{
    return commit_with_retries(self, try_merge, err);
}

static bool foresee_merge(const struct iceberg_table *table, struct task_summary *summary,
                          struct error *err)
{
    struct manifest_plan plan = {0};
    bool ok = manifest_plan_make(&plan, table, NULL, true, err);

    for (size_t i = 0; ok && i < plan.manifests.count; i++) {
        if (plan.groups[i] != MANIFEST_UNCHANGED) {
            summary->input_files++;
            summary->input_bytes += plan.manifests.items[i].bytes;
        }
    }
    manifest_plan_free(&plan);
    return ok;
}

/* Beside the stream, its own commits merge what is due. */
bool iceberg_plan_manifest_merge(void *self, const struct upkeep_request *request,
                                 struct task *planned, struct error *err)
{
    static const struct task_functions functions = {
        .run = run_nothing, .commit = commit_merge, .free = free_task};
    struct iceberg_sink *sink = self;
    struct task_summary summary = {.kind = TASK_METADATA};

    if (request->goal == UPKEEP_ROUTINE || !sink->table->exists)
        return true;

    struct iceberg_history *history = iceberg_history_of(sink->table);

    if (history->is_merging)
        return true;
    while (!foresee_merge(sink->table, &summary, err)) {
        if (!iceberg_sink_recover(sink, err))
            return false;
    }
    if (summary.input_files == 0)
        return true;
    planned->summary = summary;
    planned->functions = &functions;
    open_task(sink, &history->is_merging,
              xasprintf("merge %" PRIu64 " manifests", summary.input_files), planned);
    return true;
}
