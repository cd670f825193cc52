#include "lake/orphans.h"

#include <inttypes.h>

#include "base/alloc.h"
#include "base/cautious_clock.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/units.h"
#include "lake/name_set.h"

#define MINUTE_MS INT64_C(60000)
#define DAY_MS (MINUTE_MS * 60 * 24)
#define DEFAULT_MIN_AGE_MS (3 * DAY_MS)

#define CHECKSUM_SUFFIX ".crc"
#define TEMPORARY_SUFFIX ".tmp"

struct orphan_task {
    struct orphan_scope scope;
    struct orphan_schedule *schedule;
    int64_t min_age_ms;
};

struct orphan_sweep {
    const struct orphan_scope *scope;
    struct task_control *control;
    int64_t min_age_ms;
    int64_t cutoff_ms;
    struct name_set noted; /* Whole locations. */
    struct name_set kept;
    bool keeps_all;
    uint64_t removed_files;
    uint64_t removed_bytes;
};

bool orphans_min_age(const struct properties *table_properties, int64_t *ms, struct error *err)
{
    const char *text = properties_get(table_properties, ORPHANS_MIN_AGE);

    *ms = DEFAULT_MIN_AGE_MS;
    return !text || units_parse_duration(text, ms) ||
           error_set(err, ERROR_TABLE,
                     "the table's property " ORPHANS_MIN_AGE
                     " is '%.100s'; set it to a duration such as 72h",
                     text);
}

static char *last_sweep_location(const struct orphan_scope *scope)
{
    return xasprintf("%s/" LAST_SWEEP_FILE, scope->location);
}

/* 0 if it is not known. */
static int64_t read_last_sweep(const struct orphan_scope *scope)
{
    char *location = last_sweep_location(scope);
    struct buf text = {0};
    struct error ignored;
    int64_t ms = 0;

    if (store_read(scope->store, location, &text, &ignored))
        ms = strtoll(buf_text(&text), NULL, 10);
    buf_free(&text);
    free(location);
    return ms;
}

static bool write_last_sweep(const struct orphan_scope *scope, int64_t ms, struct error *err)
{
    char *location = last_sweep_location(scope);
    char *text = xasprintf("%" PRId64 "\n", ms);
    bool ok = store_replace(scope->store, location, span_of_text(text), err);

    free(text);
    free(location);
    return ok;
}

/* A time far ahead, from a clock that was wrong, must not put sweeps off for good. */
static bool is_recent(int64_t ms, int64_t now, int64_t min_age_ms)
{
    int64_t interval = MIN(MAX(min_age_ms, MINUTE_MS), DAY_MS);

    return ms > now - interval && ms < now + interval;
}

/* Whether a sweep is due; if so, the schedule counts it as done. */
static bool take_turn(struct orphan_schedule *schedule, const struct orphan_scope *scope,
                      int64_t min_age_ms, enum upkeep_goal goal)
{
    int64_t now = clock_wall_ms();
    bool was_requested = schedule->was_requested;

    schedule->was_requested = goal != UPKEEP_ROUTINE;
    if (goal == UPKEEP_ROUTINE && !is_recent(schedule->last_sweep_ms, now, min_age_ms))
        schedule->last_sweep_ms = read_last_sweep(scope);
    if (goal == UPKEEP_ROUTINE ? is_recent(schedule->last_sweep_ms, now, min_age_ms)
                               : was_requested)
        return false;
    schedule->last_sweep_ms = now;
    return true;
}

void orphans_keep(struct orphan_sweep *sweep, const char *file)
{
    name_set_add(&sweep->kept, file_name_of(file));
}

void orphans_keep_all(struct orphan_sweep *sweep)
{
    sweep->keeps_all = true;
}

static bool is_hidden(const char *name)
{
    return *name == '.' || *name == '_';
}

/* Whether it reads ".SOMETHING" and then the suffix. */
static bool is_dot_file(const char *name, const char *suffix)
{
    size_t len = strlen(name);

    return *name == '.' && len > strlen(suffix) + 1 &&
           strcmp(name + len - strlen(suffix), suffix) == 0;
}

/* Hadoop's checksum of a file lives as long as the file. */
static struct span owner_of(const char *name)
{
    struct span owner = span_of_text(name);

    if (is_dot_file(name, CHECKSUM_SUFFIX))
        owner = (struct span){owner.data + 1, owner.len - 1 - strlen(CHECKSUM_SUFFIX)};
    return owner;
}

/* By the folder that every table of each format has. No partition is named so: it has a '='. */
static bool may_be_table(struct store *store, const char *folder)
{
    static const char *const signs[] = {"metadata", "schema"};
    bool found = false;

    for (size_t i = 0; !found && i < COUNT_OF(signs); i++) {
        char *location = xasprintf("%s/%s", folder, signs[i]);
        struct error ignored;

        if (!store_has_folder(store, location, &found, &ignored))
            found = true;
        free(location);
    }
    return found;
}

static bool is_covered(const struct orphan_scope *scope, const struct store_entry *entry)
{
    const char *name = entry->name;

    if (!scope->covers(entry->location + strlen(scope->location) + 1, entry->is_folder,
                       scope->context))
        return false;
    if (entry->is_folder)
        return (!is_hidden(name) || strchr(name, '=')) &&
               !may_be_table(scope->store, entry->location);
    return !is_hidden(name) || is_dot_file(name, CHECKSUM_SUFFIX) ||
           is_dot_file(name, TEMPORARY_SUFFIX);
}

static bool is_idle_file(const struct orphan_sweep *sweep, const struct store_entry *entry)
{
    return !entry->is_folder && entry->modified_ms <= sweep->cutoff_ms &&
           !store_is_pending(sweep->scope->store, entry->location);
}

static enum walk_step step_for(const struct orphan_sweep *sweep, const struct store_entry *entry)
{
    if (atomic_load(&sweep->control->cancelled))
        return WALK_STOP;
    return is_covered(sweep->scope, entry) ? WALK_ON : WALK_SKIP;
}

static enum walk_step note_if_idle(const struct store_entry *entry, void *context)
{
    struct orphan_sweep *sweep = context;
    enum walk_step step = step_for(sweep, entry);

    if (step == WALK_ON && is_idle_file(sweep, entry))
        name_set_add(&sweep->noted, span_of_text(entry->location));
    return step;
}

static enum walk_step remove_if_orphan(const struct store_entry *entry, void *context)
{
    struct orphan_sweep *sweep = context;
    enum walk_step step = step_for(sweep, entry);

    if (step == WALK_ON && name_set_contains(&sweep->noted, span_of_text(entry->location)) &&
        !name_set_contains(&sweep->kept, owner_of(entry->name)) && is_idle_file(sweep, entry)) {
        store_discard(sweep->scope->store, entry->location);
        sweep->removed_files++;
        sweep->removed_bytes += entry->bytes;
    }
    return step;
}

static bool walk_table(struct orphan_sweep *sweep, store_visitor *visit, struct error *err)
{
    return store_walk(sweep->scope->store, sweep->scope->location, visit, sweep, err) &&
           task_check_wanted(&sweep->control->cancelled, err);
}

static enum walk_step note_own_time(const struct store_entry *entry, void *context)
{
    struct orphan_sweep *sweep = context;

    if (strcmp(entry->name, LAST_SWEEP_FILE) != 0)
        return WALK_SKIP;
    sweep->cutoff_ms = MIN(sweep->cutoff_ms, entry->modified_ms - sweep->min_age_ms);
    return WALK_STOP;
}

/* Files get their times from the storage, so if our clock is ahead of its own, what another program
 * is still writing would look old. */
static bool heed_storage_clock(struct orphan_sweep *sweep, struct error *err)
{
    const struct orphan_scope *scope = sweep->scope;

    return write_last_sweep(scope, read_last_sweep(scope), err) &&
           store_walk(scope->store, scope->location, note_own_time, sweep, err);
}

static void log_removal(const struct orphan_sweep *sweep)
{
    struct buf size = {0};

    units_append_bytes(&size, sweep->removed_bytes);
    log_info("removed %" PRIu64 " orphan file%s (%s) from %s", sweep->removed_files,
             sweep->removed_files == 1 ? "" : "s", buf_text(&size), sweep->scope->location);
    buf_free(&size);
}

static bool run_task(void *self, struct task_control *control, struct error *err)
{
    const struct orphan_task *task = self;
    const struct orphan_scope *scope = &task->scope;
    int64_t now = clock_wall_ms();
    struct orphan_sweep sweep = {.scope = scope,
                                 .control = control,
                                 .min_age_ms = task->min_age_ms,
                                 .cutoff_ms = cautious_clock_ms() - task->min_age_ms};
    bool ok = walk_table(&sweep, note_if_idle, err);

    if (ok && sweep.noted.count > 0)
        ok = scope->name_reachable(&sweep, scope, control, err) &&
             (sweep.keeps_all ||
              (heed_storage_clock(&sweep, err) && walk_table(&sweep, remove_if_orphan, err)));
    if (ok)
        store_abort_uploads(scope->store, scope->location, sweep.cutoff_ms);
    if (sweep.removed_files > 0)
        log_removal(&sweep);
    name_set_free(&sweep.noted);
    name_set_free(&sweep.kept);
    return ok && write_last_sweep(scope, now, err);
}

static void release_scope(const struct orphan_scope *scope)
{
    if (scope->release)
        scope->release(scope->context);
}

static void free_task(void *self)
{
    struct orphan_task *task = self;

    task->schedule->is_sweeping = false;
    release_scope(&task->scope);
    free(task);
}

bool orphans_plan(struct orphan_schedule *schedule, struct orphan_scope scope,
                  const struct properties *table_properties, enum upkeep_goal goal,
                  struct task *planned, struct error *err)
{
    static const struct task_functions functions = {
        .run = run_task, .commit = task_commit_nothing, .free = free_task};
    int64_t min_age_ms;
    bool ok = orphans_min_age(table_properties, &min_age_ms, err);

    if (!ok || schedule->is_sweeping || !take_turn(schedule, &scope, min_age_ms, goal)) {
        release_scope(&scope);
        return ok;
    }

    struct orphan_task *task = xmalloc(sizeof *task);

    *task = (struct orphan_task){.scope = scope, .schedule = schedule, .min_age_ms = min_age_ms};
    schedule->is_sweeping = true;
    *planned = (struct task){
        .functions = &functions,
        .self = task,
        .summary = {.kind = TASK_ORPHANS, .description = "remove orphan files"},
    };
    return true;
}
