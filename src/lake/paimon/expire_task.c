#include <inttypes.h>
#include <jansson.h>

#include "base/alloc.h"
#include "base/cautious_clock.h"
#include "base/clock.h"
#include "lake/paimon/cleanup.h"
#include "lake/paimon/expire.h"
#include "lake/paimon/sink_internal.h"
#include "lake/paimon/table_internal.h"
#include "lake/paimon/tags.h"

/* Routine expiry lets the history outgrow its limits by this part, so that it works in batches. */
#define SLACK_DIVISOR 8
#define SLACK_MAX_MS 60000
#define REQUESTED_BATCH 1000
/* How soon routine upkeep notices a tag that another process made. */
#define TAG_LOOK_INTERVAL_MS INT64_C(3600000)
#define CONSUMER_PREFIX "consumer-"

struct expiry_task {
    struct paimon_table *table;
    const struct paimon_schema *schema;
    int64_t first;
    int64_t end;
    char *tag_file; /* If it is set, the range is empty. */
    char *description;
};

struct consumer_search {
    struct store *store;
    int64_t active_since_ms;
    int64_t lowest_next;
};

static bool run_expiry(void *self, struct task_control *control, struct error *err)
{
    const struct expiry_task *task = self;
    struct paimon_root root = paimon_table_root(task->table);

    return task->tag_file ? paimon_expire_tag(root, task->schema, task->tag_file, control, err)
                          : paimon_expire(root, task->schema, task->first, task->end, control, err);
}

static bool commit_expiry(void *self, struct error *err)
{
    const struct expiry_task *task = self;
    struct paimon_table_internal *internal = task->table->internal;

    (void)err;
    internal->earliest = MAX(internal->earliest, task->end);
    return true;
}

static void free_expiry(void *self)
{
    struct expiry_task *task = self;

    task->table->internal->is_expiring = false;
    free(task->tag_file);
    free(task->description);
    free(task);
}

static const struct task_functions functions = {
    .run = run_expiry, .commit = commit_expiry, .free = free_expiry};

/* A snapshot that is already gone counts as very old. */
static bool read_time(const struct paimon_table *table, int64_t id, int64_t *time_ms,
                      struct error *err)
{
    struct paimon_snapshot snapshot;
    bool ok = paimon_snapshot_read(paimon_table_root(table), id, &snapshot, err);
    int64_t lead_ms = snapshot.time_ms - clock_wall_ms();

    /* So does one from a clock that was far ahead, or it would hold back all that follow. */
    *time_ms = lead_ms > MAX(PAIMON_CLOCK_SKEW_MS, table->schema->options.snapshot_retention_ms)
                   ? 0
                   : snapshot.time_ms;
    paimon_snapshot_free(&snapshot);
    return ok;
}

/* This snapshot stays, however old it is. */
static int64_t first_pinned(const struct paimon_table *table)
{
    const struct paimon_stored_state *state = &table->internal->state;
    int64_t id = table->snapshot.id - table->schema->options.snapshots_retained_min + 1;

    return table->state.progress ? MIN(id, state->snapshot_id) : id;
}

/* Reads one file for each batch, and otherwise none. */
static bool is_routine_due(struct paimon_table *table, bool *is_due, struct error *err)
{
    const struct paimon_options *options = &table->schema->options;
    struct paimon_table_internal *internal = table->internal;
    int64_t second = internal->earliest + 1;
    int64_t excess = table->snapshot.id - internal->earliest + 1 - options->snapshots_retained_max;

    *is_due = excess > MIN(options->snapshots_retained_max / SLACK_DIVISOR,
                           options->snapshot_expire_limit - 1);
    if (*is_due)
        return true;
    if (internal->aging_id != second && !read_time(table, second, &internal->aging_time_ms, err))
        return false;
    internal->aging_id = second;
    *is_due = cautious_clock_ms() - internal->aging_time_ms -
                  MIN(options->snapshot_retention_ms / SLACK_DIVISOR, SLACK_MAX_MS) >
              options->snapshot_retention_ms;
    return true;
}

/* A consumer that cannot be read, as while it is rewritten, holds everything back. */
static enum walk_step note_consumer(const struct store_entry *entry, void *context)
{
    struct consumer_search *search = context;
    struct buf text = {0};
    struct error ignored;

    if (entry->is_folder || strncmp(entry->name, CONSUMER_PREFIX, strlen(CONSUMER_PREFIX)) != 0 ||
        entry->modified_ms < search->active_since_ms)
        return WALK_ON;

    json_t *json = store_read(search->store, entry->location, &text, &ignored)
                       ? json_loads(buf_text(&text), 0, NULL)
                       : NULL;
    int64_t next = json_integer_value(json_object_get(json, "nextSnapshot"));

    search->lowest_next = MIN(search->lowest_next, next);
    json_decref(json);
    buf_free(&text);
    return WALK_ON;
}

static bool stop_at_consumers(const struct paimon_table *table, int64_t *end, struct error *err)
{
    int64_t expiration_ms = table->schema->options.consumer_expiration_ms;
    char *folder = xasprintf("%s/" PAIMON_CONSUMERS, table->location);
    struct consumer_search search = {
        .store = table->store,
        .active_since_ms = expiration_ms > 0 ? cautious_clock_ms() - expiration_ms : INT64_MIN,
        .lowest_next = *end,
    };
    bool ok = store_walk(table->store, folder, note_consumer, &search, err);

    *end = search.lowest_next;
    free(folder);
    return ok;
}

/* As in Java, a snapshot's age counts from when the next replaced it. */
static bool stop_at_young(const struct paimon_table *table, int64_t *end, struct error *err)
{
    const struct paimon_options *options = &table->schema->options;
    int64_t oldest_ms = cautious_clock_ms() - options->snapshot_retention_ms;
    int64_t expired =
        MAX(table->internal->earliest, table->snapshot.id - options->snapshots_retained_max + 1);

    while (expired < *end) {
        int64_t middle = expired + (*end - expired) / 2;
        int64_t replaced_ms;

        if (!read_time(table, middle + 1, &replaced_ms, err))
            return false;
        if (replaced_ms <= oldest_ms)
            expired = middle + 1;
        else
            *end = middle;
    }
    return true;
}

/* Takes over the texts. */
static void open_task(struct paimon_table *table, struct expiry_task planned, struct task *task)
{
    struct expiry_task *self = xmalloc(sizeof *self);

    *self = planned;
    self->table = table;
    self->schema = table->schema;
    table->internal->is_expiring = true;
    *task = (struct task){
        .functions = &functions,
        .self = self,
        .summary = {.kind = TASK_EXPIRE,
                    .description = self->description,
                    .input_files = self->tag_file ? 1 : (uint64_t)(self->end - self->first)},
    };
}

static void describe(struct paimon_table *table, int64_t end, struct task *task)
{
    int64_t first = table->internal->earliest;
    char *description =
        xasprintf("expire %" PRId64 " snapshot%s", end - first, end - first == 1 ? "" : "s");

    open_task(table, (struct expiry_task){.first = first, .end = end, .description = description},
              task);
}

bool paimon_plan_expiry(void *sink, const struct upkeep_request *request, struct task *task,
                        struct error *err)
{
    struct paimon_table *table = ((struct paimon_sink *)sink)->table;
    struct paimon_table_internal *internal = table->internal;
    bool is_routine = request->goal == UPKEEP_ROUTINE;
    bool is_due = true;

    if (!table->schema || internal->is_expiring || first_pinned(table) <= internal->earliest ||
        (is_routine && table->schema->options.write_only))
        return true;
    if (is_routine && !is_routine_due(table, &is_due, err))
        return false;
    if (!is_due)
        return true;
    if (!paimon_snapshot_find(paimon_table_root(table), PAIMON_EARLIEST, &internal->earliest, err))
        return false;

    int64_t batch =
        MAX(table->schema->options.snapshot_expire_limit, is_routine ? 1 : REQUESTED_BATCH);
    int64_t end = MIN(first_pinned(table), internal->earliest + batch);

    if (!stop_at_consumers(table, &end, err) || !stop_at_young(table, &end, err))
        return false;
    if (internal->earliest != PAIMON_NO_SNAPSHOT && end > internal->earliest)
        describe(table, end, task);
    return true;
}

bool paimon_plan_tag_expiry(void *sink, const struct upkeep_request *request, struct task *task,
                            struct error *err)
{
    struct paimon_table *table = ((struct paimon_sink *)sink)->table;
    struct paimon_table_internal *internal = table->internal;
    struct paimon_tags tags = {0};
    int64_t now_ms = cautious_clock_ms();

    if (!table->schema || internal->is_expiring ||
        (request->goal == UPKEEP_ROUTINE &&
         (table->schema->options.write_only || now_ms < internal->tags_due_ms)))
        return true;
    internal->tags_due_ms = now_ms + TAG_LOOK_INTERVAL_MS;

    bool ok = paimon_tags_read(paimon_table_root(table), &tags, err);

    for (size_t i = 0; ok && !task->functions && i < tags.count; i++) {
        int64_t expiry_ms = tags.items[i].tag_expiry_ms;
        const char *file = tags.files.items[i];

        if (expiry_ms <= 0)
            continue;
        internal->tags_due_ms = MIN(internal->tags_due_ms, expiry_ms);
        if (expiry_ms <= now_ms)
            open_task(table,
                      (struct expiry_task){.tag_file = xstrdup(file),
                                           .description = xasprintf(
                                               "drop tag %s", file + strlen(PAIMON_TAG_PREFIX))},
                      task);
    }
    paimon_tags_free(&tags);
    return ok;
}
