/* The task that removes orphan files: what lake/orphans.h must know of an Iceberg table. */
#include "base/alloc.h"
#include "base/log.h"
#include "lake/iceberg/history.h"
#include "lake/iceberg/reach.h"
#include "lake/iceberg/sink_internal.h"
#include "lake/name_set.h"

#define VERSION_SIGN ".metadata.json"

struct search {
    const struct orphan_scope *scope;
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
    struct search *search = context;

    orphans_keep(search->sweep, path);
    if (strstr(path, VERSION_SIGN))
        name_set_add(&search->logged, file_name_of(path));
}

static void refuse(struct search *search, const char *reason)
{
    log_warning("orphan files are not removed from %s: %s", search->scope->location, reason);
    orphans_keep_all(search->sweep);
}

/* As the hadoop catalog names versions, and no other. */
static bool is_numbered(const char *location)
{
    return *file_name_of(location).data == 'v';
}

/* A version that the table does not name may be a commit under way. Or it is another table's: a
 * table that is renamed keeps its folder, and a new one of the old name moves in. Or it is another
 * catalog's, which has taken the table over and names its versions in its own way. */
static bool belongs_to_other_table(struct search *search, const struct iceberg_reach *reach,
                                   const char *location)
{
    const char *updated = "last-updated-ms";
    struct error ignored;
    json_t *document;

    if (!metadata_read(search->scope->store, location, &document, &ignored))
        return false;

    bool is_newer = json_integer_value(json_object_get(document, updated)) >=
                    json_integer_value(json_object_get(reach->document, updated));
    const char *uuid = json_string_value(json_object_get(document, "table-uuid"));
    bool is_other =
        (uuid && strcmp(uuid, reach->table->uuid) != 0) ||
        (is_newer && is_numbered(location) != is_numbered(reach->table->metadata_location));

    if (is_newer)
        orphans_keep(search->sweep, location);
    json_decref(document);
    return is_other;
}

static bool inspect_other_versions(struct search *search, const struct iceberg_reach *reach,
                                   struct error *err)
{
    char *folder = xasprintf("%s/metadata", search->scope->location);
    struct strings names = {0};
    bool is_shared = false;
    bool ok = store_list(search->scope->store, folder, &names, err);

    for (size_t i = 0; ok && !is_shared && i < names.count; i++) {
        const char *name = names.items[i];

        if (!strstr(name, VERSION_SIGN) || name_set_contains(&search->logged, span_of_text(name)))
            continue;

        char *location = xasprintf("%s/%s", folder, name);

        is_shared = belongs_to_other_table(search, reach, location);
        ok = iceberg_reach_check_wanted(reach, err);
        free(location);
    }
    if (is_shared)
        refuse(search, "its metadata folder also holds versions of another table or catalog");
    strings_free(&names);
    free(folder);
    return ok;
}

static bool check_table(struct search *search, const struct iceberg_reach *reach, struct error *err)
{
    const char *claimed = json_string_value(json_object_get(reach->document, "location"));

    if (!retention_allows_removal(&reach->table->properties))
        orphans_keep_all(search->sweep);
    else if (!claimed || !store_is_same(claimed, search->scope->location))
        refuse(search, "its metadata names another location, as after a move or a copy");
    else
        return inspect_other_versions(search, reach, err);
    return true;
}

static bool name_reachable(struct orphan_sweep *sweep, const struct orphan_scope *scope,
                           struct task_control *control, struct error *err)
{
    struct search search = {.scope = scope, .sweep = sweep};
    struct iceberg_reach reach = {.control = control, .keep = keep, .context = &search};

    orphans_keep(sweep, "version-hint.text");

    bool ok = iceberg_reach_run(&reach, scope->context, err) && check_table(&search, &reach, err);

    iceberg_reach_free(&reach);
    name_set_free(&search.logged);
    return ok;
}

static void free_subject(void *subject)
{
    iceberg_table_free(subject);
}

bool iceberg_plan_orphan_sweep(void *self, const struct upkeep_request *request,
                               struct task *planned, struct error *err)
{
    const struct iceberg_table *table = ((struct iceberg_sink *)self)->table;

    if (!table->exists || !retention_allows_removal(&table->properties))
        return true;

    struct iceberg_table *subject = iceberg_reach_subject(table);
    struct orphan_scope scope = {.store = iceberg_catalog_store(table->catalog),
                                 .location = subject->location,
                                 .covers = covers,
                                 .name_reachable = name_reachable,
                                 .context = subject,
                                 .release = free_subject};

    return orphans_plan(&iceberg_history_of(table)->sweeps, scope, &table->properties,
                        request->goal, planned, err);
}
