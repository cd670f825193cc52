/* The catalog forgets a table before its files go, so no reader meets half of one. */
#include "base/alloc.h"
#include "lake/iceberg/catalog_kind.h"
#include "lake/iceberg/metadata.h"
#include "lake/iceberg/sink_internal.h"
#include "lake/orphans.h"

static bool is_version_of_other(const struct iceberg_table *table, const char *location)
{
    struct error ignored;
    json_t *document;

    if (!strstr(location, ".metadata.json") ||
        !metadata_read(table->catalog->store, location, &document, &ignored))
        return false;

    const char *uuid = json_string_value(json_object_get(document, "table-uuid"));
    bool is_other = uuid && strcmp(uuid, table->uuid) != 0;

    json_decref(document);
    return is_other;
}

/* A table that is renamed in its catalog keeps its folder, and a new one of the old name moves in.
 */
static bool shares_folder(const struct iceberg_table *table, const char *folder, bool *is_shared,
                          struct error *err)
{
    struct strings names = {0};
    bool ok = store_list(table->catalog->store, folder, &names, err);

    for (size_t i = 0; !*is_shared && i < names.count; i++) {
        char *location = xasprintf("%s/%s", folder, names.items[i]);

        *is_shared = is_version_of_other(table, location);
        free(location);
    }
    strings_free(&names);
    return ok;
}

static bool remove_files(const struct iceberg_table *table, struct error *err)
{
    struct store *store = table->catalog->store;
    char *metadata = xasprintf("%s/metadata", table->location);
    char *data = xasprintf("%s/data", table->location);
    char *last_sweep = xasprintf("%s/" LAST_SWEEP_FILE, table->location);
    bool is_shared = false;
    bool ok = shares_folder(table, metadata, &is_shared, err) &&
              (is_shared || (store_remove_folder(store, data, err) &&
                             store_remove_folder(store, metadata, err)));
    struct strings left = {0};

    if (ok && !is_shared)
        store_discard(store, last_sweep);
    ok = ok && store_list(store, table->location, &left, err) &&
         (left.count > 0 || store_remove_folder(store, table->location, err));
    strings_free(&left);
    free(last_sweep);
    free(data);
    free(metadata);
    return ok;
}

bool iceberg_sink_drop_table(void *self, struct error *err)
{
    struct iceberg_sink *sink = self;
    bool changed;

    if (sink->table->catalog->read_only)
        return error_set(err, ERROR_FAILED, "the catalog was opened for reading only");
    iceberg_sink_discard_uncommitted(sink);

    bool ok = iceberg_sink_refresh(sink, &changed, err) && iceberg_sink_check_writable(sink, err) &&
              (!sink->table->exists || (sink->table->catalog->kind->forget(sink->table, err) &&
                                        remove_files(sink->table, err)));

    sink->is_torn = true;
    return ok;
}
