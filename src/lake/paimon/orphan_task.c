/* The task that removes orphan files: what lake/orphans.h must know of a Paimon table. */
#include "lake/paimon/cleanup.h"
#include "lake/paimon/reach.h"
#include "lake/paimon/sink_internal.h"
#include "lake/paimon/table_internal.h"

#define BUCKET_PREFIX "bucket-"

static bool starts_with_folder(const char *path, const char *folder)
{
    return strcspn(path, "/") == strlen(folder) && strncmp(path, folder, strlen(folder)) == 0;
}

/* `path` starts with the name of a folder of the table's. */
static bool is_folder_or_file_in_it(const char *path, bool is_folder)
{
    return is_folder == !strchr(path, '/');
}

static bool covers_data(const char *path, bool is_folder, size_t partition_depth)
{
    for (size_t depth = 0; depth < partition_depth; depth++) {
        size_t len = strcspn(path, "/");

        if (!memchr(path, '=', len))
            return false;
        if (!path[len])
            return is_folder;
        path += len + 1;
    }
    return strncmp(path, BUCKET_PREFIX, strlen(BUCKET_PREFIX)) == 0 &&
           is_folder_or_file_in_it(path, is_folder);
}

static bool covers(const char *path, bool is_folder, void *context)
{
    const struct paimon_schema *schema = context;
    const char *suffix = strrchr(path, '.');

    if (starts_with_folder(path, PAIMON_MANIFESTS) || starts_with_folder(path, PAIMON_INDEXES) ||
        starts_with_folder(path, PAIMON_STATISTICS) || starts_with_folder(path, PAIMON_DEFINITIONS))
        return is_folder_or_file_in_it(path, is_folder);
    if (starts_with_folder(path, PAIMON_SNAPSHOTS) || starts_with_folder(path, PAIMON_SCHEMAS))
        return is_folder_or_file_in_it(path, is_folder) &&
               (is_folder || (suffix && strcmp(suffix, ".tmp") == 0));
    return covers_data(path, is_folder, schema->partition.field_count);
}

static void keep(const char *folder, const char *name, void *sweep)
{
    (void)folder;
    orphans_keep(sweep, name);
}

static bool name_reachable(struct orphan_sweep *sweep, const struct orphan_scope *scope,
                           struct task_control *control, struct error *err)
{
    struct paimon_reach reach = {
        .root = {scope->store, scope->location},
        .control = control,
        .visit = keep,
        .context = sweep,
        .names_data = true,
    };
    struct paimon_id_range snapshots;
    struct paimon_id_range changelogs;
    struct strings definitions = {0};
    bool ok = paimon_state_name_newest(reach.root, &definitions, err) &&
              paimon_find_id_range(reach.root, PAIMON_SNAPSHOTS, &snapshots, err) &&
              paimon_find_id_range(reach.root, PAIMON_CHANGELOGS, &changelogs, err) &&
              paimon_reach_main(&reach, err) && paimon_reach_branches(&reach, err);

    /* A table without snapshots may be half copied, and changelogs that outlive their snapshots
     * name files in ways that we do not follow. */
    if (ok && (!snapshots.found || changelogs.found))
        orphans_keep_all(sweep);
    for (size_t i = 0; i < definitions.count; i++)
        orphans_keep(sweep, definitions.items[i]);
    strings_free(&definitions);
    name_set_free(&reach.opened);
    return ok;
}

bool paimon_plan_orphan_sweep(void *sink, const struct upkeep_request *request, struct task *task,
                              struct error *err)
{
    struct paimon_table *table = ((struct paimon_sink *)sink)->table;
    struct orphan_scope scope = {
        .store = table->store,
        .location = table->location,
        .covers = covers,
        .name_reachable = name_reachable,
        .context = (void *)table->schema,
    };

    if (!table->schema || (request->goal == UPKEEP_ROUTINE && table->schema->options.write_only))
        return true;
    return orphans_plan(&table->internal->orphans, scope, &table->schema->properties, request->goal,
                        task, err);
}
