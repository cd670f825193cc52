/* The task that removes orphan files: what lake/orphans.h must know of an Iceberg table. */
#include "base/alloc.h"
#include "base/log.h"
#include "lake/iceberg/history.h"
#include "lake/iceberg/reach.h"
#include "lake/iceberg/sink_internal.h"
#include "lake/name_set.h"

#define VERSION_SIGN ".metadata.json"

struct orphan_task {
    struct iceberg_table *names; /* For the run, while the sink's table may be replaced. */
    struct orphan_scope scope;
    struct task_control *control;
    struct orphan_sweep *sweep;
    struct name_set logged; /* The metadata files that the table names. */
};

static bool is_in_folder(const char *path, const char *folder, bool is_folder)
{
    size_t len = strlen(folder);

    return strncmp(path, folder, len) == 0 && (path[len] == '/' || (is_folder && !path[len]));
}

static bool covers(const char *path, bool is_folder, void *context)
{
    (void)context;
    return is_in_folder(path, "data", is_folder) || is_in_folder(path, "metadata", is_folder);
}

static void keep(const char *path, void *context)
{
    struct orphan_task *task = context;

    orphans_keep(task->sweep, path);
    if (strstr(path, VERSION_SIGN))
        name_set_add(&task->logged, file_name_of(path));
}

static void refuse(struct orphan_task *task, const char *reason)
{
    log_warning("orphan files are not removed from %s: %s", task->names->location, reason);
    orphans_keep_all(task->sweep);
}

/* As the hadoop catalog names versions, and no other. */
static bool is_numbered(const char *location)
{
    return *file_name_of(location).data == 'v';
}

/* A version that the table does not name may be a commit under way. Or it is another table's: a
 * table that is renamed keeps its folder, and a new one of the old name moves in. Or it is another
 * catalog's, which has taken the table over and names its versions in its own way. */
static bool belongs_to_other_table(struct orphan_task *task, const struct iceberg_reach *reach,
                                   const char *location)
{
    const char *updated = "last-updated-ms";
    struct error ignored;
    json_t *document;

    if (!metadata_read(task->scope.store, location, &document, &ignored))
        return false;

    bool is_newer = json_integer_value(json_object_get(document, updated)) >=
                    json_integer_value(json_object_get(reach->document, updated));
    const char *uuid = json_string_value(json_object_get(document, "table-uuid"));
    bool is_other =
        (uuid && strcmp(uuid, reach->table->uuid) != 0) ||
        (is_newer && is_numbered(location) != is_numbered(reach->table->metadata_location));

    if (is_newer)
        orphans_keep(task->sweep, location);
    json_decref(document);
    return is_other;
}

static bool inspect_other_versions(struct orphan_task *task, const struct iceberg_reach *reach,
                                   struct error *err)
{
    char *folder = xasprintf("%s/metadata", task->scope.location);
    struct strings names = {0};
    bool is_shared = false;
    bool ok = store_list(task->scope.store, folder, &names, err);

    for (size_t i = 0; ok && !is_shared && i < names.count; i++) {
        const char *name = names.items[i];

        if (!strstr(name, VERSION_SIGN) || name_set_contains(&task->logged, span_of_text(name)))
            continue;

        char *location = xasprintf("%s/%s", folder, name);

        is_shared = belongs_to_other_table(task, reach, location);
        ok = iceberg_reach_check_wanted(reach, err);
        free(location);
    }
    if (is_shared)
        refuse(task, "its metadata folder also holds versions of another table or catalog");
    strings_free(&names);
    free(folder);
    return ok;
}

static bool check_table(struct orphan_task *task, const struct iceberg_reach *reach,
                        struct error *err)
{
    const char *claimed = json_string_value(json_object_get(reach->document, "location"));

    if (!retention_allows_removal(&reach->table->properties))
        orphans_keep_all(task->sweep);
    else if (!claimed || !store_is_same(task->scope.store, claimed, task->scope.location))
        refuse(task, "its metadata names another location, as after a move or a copy");
    else
        return inspect_other_versions(task, reach, err);
    return true;
}

static bool name_reachable(struct orphan_sweep *sweep, void *context, struct error *err)
{
    struct orphan_task *task = context;
    struct iceberg_reach reach = {.control = task->control, .keep = keep, .context = task};

    task->sweep = sweep;
    orphans_keep(sweep, "version-hint.text");

    bool ok = iceberg_reach_run(&reach, task->names, err) && check_table(task, &reach, err);

    iceberg_reach_free(&reach);
    return ok;
}

static bool run_sweep(void *self, struct task_control *control, struct error *err)
{
    struct orphan_task *task = self;

    task->control = control;
    return orphans_sweep(&task->scope, control, err);
}

static void free_sweep(void *self)
{
    struct orphan_task *task = self;

    name_set_free(&task->logged);
    iceberg_table_free(task->names);
    free(task);
}

bool iceberg_plan_orphan_sweep(void *self, const struct upkeep_request *request,
                               struct task *planned, struct error *err)
{
    static const struct task_functions functions = {
        .run = run_sweep, .commit = iceberg_commit_nothing, .free = free_sweep};
    struct iceberg_sink *sink = self;
    const struct iceberg_table *table = sink->table;
    struct orphan_scope scope = {.store = iceberg_catalog_store(table->catalog),
                                 .location = table->location,
                                 .covers = covers,
                                 .name_reachable = name_reachable};

    if (!table->exists || !retention_allows_removal(&table->properties))
        return true;
    if (!orphans_min_age(&table->properties, &scope.min_age_ms, err))
        return false;
    if (!orphans_take_turn(&iceberg_history_of(table)->sweeps, &scope, request->goal))
        return true;

    struct orphan_task *task = xcalloc(1, sizeof *task);

    task->names = iceberg_reach_subject(table);
    task->scope = scope;
    task->scope.location = task->names->location;
    task->scope.context = task;
    *planned = (struct task){
        .functions = &functions,
        .self = task,
        .summary = {.kind = TASK_ORPHANS, .description = "remove orphan files"},
    };
    return true;
}
