/* The catalog that is only folders: version N of a table is metadata/vN.metadata.json, and whoever
 * creates that file has committed. version-hint.text follows, so it can lag after a crash.
 *
 * Old versions get removed, which frees their names. So a writer that was held up can create one
 * again, behind the newest; it has committed only if the newest descends from its own. */
#include "lake/folder_tables.h"
#include "lake/iceberg/catalog_kind.h"

#include <inttypes.h>

#include "base/alloc.h"
#include "lake/iceberg/metadata.h"
#include "store/location.h"

#define NO_VERSION 0
#define VERSION_DIGITS_MAX 18
#define HINT_NAME "version-hint.text"

/* We write the first. Java writes the second if asked to compress, and once wrote the third. */
static const char *const suffixes[] = {".metadata.json", ".gz.metadata.json", ".metadata.json.gz"};

struct versions {
    struct store *store;
    const char *table_location;
};

static struct versions versions_of(const struct iceberg_table *table)
{
    return (struct versions){table->catalog->store, table->location};
}

/* Moves past the digits that start the text. Gives NO_VERSION if they are no version. */
static int64_t take_version(const char **text)
{
    size_t digits = strspn(*text, "0123456789");
    int64_t version = digits > 0 && digits <= VERSION_DIGITS_MAX ? strtoll(*text, NULL, 10) : 0;

    *text += digits;
    return version;
}

static int64_t version_of_name(const char *name)
{
    if (*name++ != 'v' || *name == '0')
        return NO_VERSION;

    int64_t version = take_version(&name);

    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        if (strcmp(name, suffixes[i]) == 0)
            return version;
    }
    return NO_VERSION;
}

static char *version_path(struct versions versions, int64_t version, const char *suffix)
{
    return xasprintf("%s/metadata/v%" PRId64 "%s", versions.table_location, version, suffix);
}

/* Gives NULL if no file holds this version. */
static bool find_suffix(struct versions versions, int64_t version, const char **suffix,
                        struct error *err)
{
    bool exists = false;
    bool ok = true;

    *suffix = NULL;
    for (size_t i = 0; ok && !*suffix && i < COUNT_OF(suffixes); i++) {
        char *path = version_path(versions, version, suffixes[i]);

        ok = store_exists(versions.store, path, &exists, err);
        if (ok && exists)
            *suffix = suffixes[i];
        free(path);
    }
    return ok;
}

/* A hint that cannot be read is no hint. `exact` says whether it holds the digits alone. */
static int64_t read_hint(struct versions versions, bool *exact)
{
    char *path = xasprintf("%s/metadata/" HINT_NAME, versions.table_location);
    struct buf bytes = {0};
    struct error ignored;
    int64_t version = NO_VERSION;

    *exact = false;
    if (store_read(versions.store, path, &bytes, &ignored)) {
        const char *text = buf_text(&bytes);

        version = take_version(&text);
        *exact = bytes.data[0] != '0' && text == (const char *)bytes.data + bytes.len;
    }
    buf_free(&bytes);
    free(path);
    return version;
}

static bool highest_listed(struct versions versions, int64_t *version, struct error *err)
{
    char *folder = xasprintf("%s/metadata", versions.table_location);
    struct strings names = {0};
    bool ok = store_list(versions.store, folder, &names, err);

    *version = NO_VERSION;
    for (size_t i = 0; i < names.count; i++) {
        int64_t found = version_of_name(names.items[i]);

        *version = MAX(*version, found);
    }
    strings_free(&names);
    free(folder);
    return ok;
}

/* Trusts a hint whose version exists and has no successor. Past a wrong one the versions may have
 * gaps, so the folder is listed. */
static bool latest_version(struct versions versions, int64_t hint, int64_t *version,
                           struct error *err)
{
    const char *hinted = NULL;
    const char *successor = NULL;

    /* In this order, because old versions may be removed while we look, the oldest first. */
    if (hint != NO_VERSION && (!find_suffix(versions, hint + 1, &successor, err) ||
                               !find_suffix(versions, hint, &hinted, err)))
        return false;
    *version = hint;
    return (hinted && !successor) || highest_listed(versions, version, err);
}

/* A slower writer's hint can land after a faster one's, so each checks its own afterwards. */
static bool write_hint(struct versions versions, int64_t version, struct error *err)
{
    char *path = xasprintf("%s/metadata/" HINT_NAME, versions.table_location);
    char *checksum = xasprintf("%s/metadata/." HINT_NAME ".crc", versions.table_location);
    bool ok = true;

    /* Hadoop keeps a checksum beside a local file, and would take the new hint for damage. */
    if (!location_object(checksum))
        store_discard(versions.store, checksum);
    for (int64_t hint = NO_VERSION; ok && version > hint;) {
        char *digits = xasprintf("%" PRId64, version);

        hint = version;
        ok = store_replace(versions.store, path, span_of_text(digits), err) &&
             latest_version(versions, hint, &version, err);
        free(digits);
    }
    free(checksum);
    free(path);
    return ok;
}

static bool hadoop_find(const struct iceberg_table *table, char **metadata_location,
                        struct error *err)
{
    struct versions versions = versions_of(table);
    bool exact;
    int64_t hint = read_hint(versions, &exact);
    int64_t version;
    const char *suffix;

    *metadata_location = NULL;
    if (!latest_version(versions, hint, &version, err))
        return false;
    if (version == NO_VERSION)
        return true;
    /* pyiceberg takes the hint literally, and would stay on the old version. */
    if (!table->catalog->read_only && (hint != version || !exact) &&
        !write_hint(versions, version, err))
        return false;
    if (!find_suffix(versions, version, &suffix, err))
        return false;
    *metadata_location = version_path(versions, version, suffix ? suffix : suffixes[0]);
    return true;
}

enum lineage {
    LINEAGE_OURS,
    LINEAGE_OTHER,
    LINEAGE_UNKNOWN,
};

/* A version that added no snapshot is judged by the one it kept, so it may wrongly pass. Such are
 * tags, and expiry, which looks at the table again before it removes anything. */
static enum lineage compare_lineage(const json_t *ours, const json_t *newest)
{
    const json_t *snapshots = json_object_get(newest, "snapshots");
    int64_t id = json_integer_value(json_object_get(ours, "current-snapshot-id"));
    int64_t number = json_integer_value(json_object_get(ours, "last-sequence-number"));

    if (json_find_by_id(snapshots, "snapshot-id", id))
        return LINEAGE_OURS;
    if (json_find_by_id(snapshots, "sequence-number", number) ||
        !json_equal(json_object_get(ours, "table-uuid"), json_object_get(newest, "table-uuid")))
        return LINEAGE_OTHER;
    return LINEAGE_UNKNOWN;
}

static enum lineage find_lineage(const struct iceberg_table *base, struct span metadata)
{
    json_t *ours = json_loadb((const char *)metadata.data, metadata.len, 0, NULL);
    enum lineage lineage = LINEAGE_UNKNOWN;
    struct iceberg_table *table;
    struct error ignored;
    json_t *newest;

    if (table_load_document(base, &table, &newest, &ignored)) {
        lineage = compare_lineage(ours, newest);
        iceberg_table_free(table);
        json_decref(newest);
    }
    json_decref(ours);
    return lineage;
}

/* Writers move the hint before they remove anything, and remove the oldest first. So the folder is
 * listed only if the hint is ahead of the version, or the one before it is gone. */
static bool find_newest(struct versions versions, int64_t version, int64_t *newest,
                        struct error *err)
{
    const char *predecessor = suffixes[0];
    bool exact;

    *newest = version;
    if (version > 1 && !find_suffix(versions, version - 1, &predecessor, err))
        return false;
    return (predecessor && read_hint(versions, &exact) <= version) ||
           highest_listed(versions, newest, err);
}

/* For the version that was just created at `path`. */
static bool confirm(const struct iceberg_table *base, int64_t version, const char *path,
                    struct span metadata, bool *committed, struct error *err)
{
    struct versions versions = versions_of(base);
    const char *successor;
    int64_t newest;

    if (!find_newest(versions, version, &newest, err) || !write_hint(versions, newest, err))
        return false;
    *committed = newest == version;
    if (*committed)
        return true;

    enum lineage lineage = find_lineage(base, metadata);

    if (!find_suffix(versions, version + 1, &successor, err))
        return false;
    /* Before a gap it would pass for the newest. */
    if (lineage == LINEAGE_OTHER || !successor)
        store_discard(versions.store, path);
    *committed = lineage == LINEAGE_OURS;
    return lineage != LINEAGE_UNKNOWN ||
           error_set(err, ERROR_FAILED,
                     "others moved lake table %s on so fast that it is not known whether our "
                     "commit took effect; start again to resume from what it holds",
                     base->location);
}

static bool hadoop_publish(const struct iceberg_table *base, struct span metadata,
                           char **metadata_location, struct error *err)
{
    struct versions versions = versions_of(base);
    int64_t expected =
        base->exists ? version_of_name(strrchr(base->metadata_location, '/') + 1) : NO_VERSION;
    int64_t latest;
    bool created = false;
    bool committed = false;

    /* The next name can be free though others came first: removed since, or taken with gzip. */
    *metadata_location = NULL;
    if (!latest_version(versions, expected, &latest, err))
        return false;
    if (latest != expected)
        return true;

    char *path = version_path(versions, expected + 1, suffixes[0]);
    bool ok = store_create(versions.store, path, metadata, &created, err) &&
              (!created || confirm(base, expected + 1, path, metadata, &committed, err));

    if (ok && committed)
        *metadata_location = path;
    else
        free(path);
    return ok;
}

/* The newest version goes last, or a crash would leave an older one current. */
static bool hadoop_forget(const struct iceberg_table *table, struct error *err)
{
    struct store *store = table->catalog->store;
    char *folder = xasprintf("%s/metadata", table->location);
    int64_t newest = version_of_name(strrchr(table->metadata_location, '/') + 1);
    struct strings names = {0};
    bool ok = store_list(store, folder, &names, err);

    for (size_t i = 0; ok && i < names.count; i++) {
        int64_t version = version_of_name(names.items[i]);
        char *path = xasprintf("%s/%s", folder, names.items[i]);

        if (version != NO_VERSION && version < newest)
            store_discard(store, path);
        free(path);
    }
    if (ok)
        store_discard(store, table->metadata_location);
    ok = ok && highest_listed(versions_of(table), &newest, err) &&
         (newest == NO_VERSION ||
          error_set(err, ERROR_FAILED,
                    "cannot remove the versions in %s; stop whatever writes there, and check this "
                    "user's access",
                    folder));
    strings_free(&names);
    free(folder);
    return ok;
}

/* Adds the names that the entries of a folder stand for. */
static bool list_names(struct store *store, const char *folder, struct strings *names,
                       struct error *err)
{
    struct strings entries = {0};
    bool ok = store_list(store, folder, &entries, err);

    for (size_t i = 0; i < entries.count; i++) {
        char *name = catalog_name_of_folder(entries.items[i]);

        /* A warehouse at the root of a disk holds this folder, which only root may read. */
        if (name && strcmp(name, "lost+found") != 0)
            strings_add(names, name);
        free(name);
    }
    strings_free(&entries);
    return ok;
}

static bool has_version(const void *self, const char *database, const char *name, bool *is_table,
                        struct error *err)
{
    const struct iceberg_catalog *catalog = self;
    char *location = catalog_default_location(catalog, database, name);
    struct versions versions = {catalog->store, location};
    int64_t version;
    bool exact;
    bool ok = latest_version(versions, read_hint(versions, &exact), &version, err);

    *is_table = ok && version != NO_VERSION;
    free(location);
    return ok;
}

static bool list_database(struct iceberg_catalog *catalog, const char *database,
                          struct strings *databases, struct strings *tables, struct error *err)
{
    char *folder = catalog_default_location(catalog, database, "");
    struct strings names = {0};
    bool ok = list_names(catalog->store, folder, &names, err) &&
              folder_tables_add(catalog, has_version, database, &names, databases, tables, err);

    strings_free(&names);
    free(folder);
    return ok;
}

static bool hadoop_list(struct iceberg_catalog *catalog, struct strings *databases,
                        struct strings *tables, struct error *err)
{
    struct strings names = {0};
    bool ok = list_names(catalog->store, catalog->config->warehouse, &names, err);

    for (size_t i = 0; ok && i < names.count; i++)
        ok = list_database(catalog, names.items[i], databases, tables, err);
    strings_free(&names);
    return ok;
}

const struct catalog_kind hadoop_catalog = {
    .location_follows_name = true,
    .list = hadoop_list,
    .find = hadoop_find,
    .publish = hadoop_publish,
    .forget = hadoop_forget,
};
