#include "lake/iceberg/metadata.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/random.h"
#include "format/codec.h"
#include "lake/iceberg/options.h"
#include "lake/iceberg/schema_json.h"

#define FORMAT_VERSION 2
#define UNPACKED_LIMIT (256 * MIB)
#define DEFAULT_PREVIOUS_VERSIONS 100
#define PREVIOUS_VERSIONS "write.metadata.previous-versions-max"
#define DELETE_AFTER_COMMIT "write.metadata.delete-after-commit.enabled"

static bool unpack_if_gzip(struct buf *bytes, struct error *err)
{
    struct buf plain = {0};

    if (bytes->len < 2 || bytes->data[0] != 0x1f || bytes->data[1] != 0x8b)
        return true;

    bool ok = codec_decompress(CODEC_GZIP, buf_span(bytes), UNPACKED_LIMIT, &plain, err);

    if (!ok)
        err->kind = ERROR_TABLE;
    buf_free(bytes);
    *bytes = plain;
    return ok;
}

bool metadata_read(struct store *store, const char *location, json_t **document, struct error *err)
{
    struct buf bytes = {0};
    bool ok = store_read(store, location, &bytes, err);

    if (ok &&
        !(ok = unpack_if_gzip(&bytes, err) && json_file_parse(buf_span(&bytes), document, err)))
        error_prefix(err, "cannot use %s", location);
    buf_free(&bytes);
    return ok;
}

bool metadata_create(const char *location, const struct schema *schema,
                     const struct iceberg_spec *spec, json_t **document, struct error *err)
{
    char *uuid = random_uuid();
    int32_t last_column = iceberg_last_field_id(schema, 0);
    int32_t last_partition = iceberg_last_partition_id(spec, ICEBERG_FIRST_PARTITION_FIELD_ID - 1);

    /* clang-format off */
    *document = json_pack("{s:i,s:s,s:s,s:i,s:i,s:i,s:i,s:[o],s:i,s:[o],s:i,s:i,s:[{s:i,s:[]}],"
                          "s:{s:s}}",
                          "format-version", FORMAT_VERSION,
                          "table-uuid", uuid,
                          "location", location,
                          "last-sequence-number", 0,
                          "last-updated-ms", 0,
                          "last-column-id", last_column,
                          "current-schema-id", 0,
                          "schemas", schema_to_json(schema),
                          "default-spec-id", spec->id,
                          "partition-specs", spec_to_json(spec),
                          "last-partition-id", last_partition,
                          "default-sort-order-id", 0,
                          "sort-orders", "order-id", 0, "fields",
                          "properties", DELETE_AFTER_COMMIT, "true");
    /* clang-format on */
    free(uuid);
    return *document ||
           error_set(err, ERROR_TABLE, "its path or a column's name is not valid UTF-8; rename it");
}

json_t *metadata_current_schema(const json_t *document)
{
    return json_find_by_id(json_object_get(document, "schemas"), "schema-id",
                           json_integer_value(json_object_get(document, "current-schema-id")));
}

json_t *metadata_spec(const json_t *document, int32_t id)
{
    return json_find_by_id(json_object_get(document, "partition-specs"), "spec-id", id);
}

bool snapshot_from_json(const json_t *json, struct iceberg_snapshot *snapshot, struct error *err)
{
    const json_t *parent = json_object_get(json, "parent-snapshot-id");
    const char *list = json_string_value(json_object_get(json, "manifest-list"));

    snapshot->id = json_integer_value(json_object_get(json, "snapshot-id"));
    snapshot->parent_id =
        json_is_integer(parent) ? json_integer_value(parent) : ICEBERG_NO_SNAPSHOT;
    snapshot->manifest_list = list ? xstrdup(list) : NULL;
    json_to_properties(json_object_get(json, "summary"), &snapshot->summary);
    /* Snapshots from before an upgrade to version 2 have no sequence number. */
    return (!json_object_get(json, "sequence-number") ||
            json_member_count(json, "sequence-number", &snapshot->sequence_number, err)) &&
           json_member_count(json, "timestamp-ms", &snapshot->timestamp_ms, err);
}

void snapshot_free(struct iceberg_snapshot *snapshot)
{
    free(snapshot->manifest_list);
    properties_free(&snapshot->summary);
    *snapshot = (struct iceberg_snapshot){0};
}

struct iceberg_table *table_new_like(const struct iceberg_table *like)
{
    struct iceberg_table *table = xcalloc(1, sizeof *table);

    table->catalog = like->catalog;
    table->database = xstrdup(like->database);
    table->name = xstrdup(like->name);
    table->location = xstrdup(like->location);
    return table;
}

static bool check_version(const json_t *document, struct error *err)
{
    int32_t version;

    if (!json_member_id(document, "format-version", &version, err))
        return false;
    if (version == FORMAT_VERSION)
        return true;
    return error_set(err, ERROR_TABLE, "it has format version %d, and cdclake needs 2; %s", version,
                     version < FORMAT_VERSION ? "set the table's property format-version to 2"
                                              : "sync into a new table");
}

static bool fill_specs(struct iceberg_table *table, const json_t *document, struct error *err)
{
    size_t i;
    json_t *spec;

    json_array_foreach (json_object_get(document, "partition-specs"), i, spec) {
        if (!spec_from_json(spec, &table->schema, json_object_get(document, "schemas"),
                            ARRAY_PUSH(table->specs, table->spec_count), err))
            return false;
    }
    return json_member_id(document, "default-spec-id", &table->default_spec_id, err) &&
           (iceberg_table_spec(table, table->default_spec_id) ||
            json_member_error("default-spec-id", err));
}

static bool fill_current(struct iceberg_table *table, const json_t *document, struct error *err)
{
    const json_t *snapshots = json_object_get(document, "snapshots");
    const json_t *id = json_object_get(document, "current-snapshot-id");

    table->snapshot_count = json_array_size(snapshots);
    if (!id || json_is_null(id) || json_integer_value(id) == ICEBERG_NO_SNAPSHOT)
        return true;

    const json_t *current = json_find_by_id(snapshots, "snapshot-id", json_integer_value(id));

    if (!current)
        return json_member_error("current-snapshot-id", err);
    table->current = xcalloc(1, sizeof *table->current);
    if (!snapshot_from_json(current, table->current, err))
        return false;
    if (table->current->sequence_number > table->last_sequence_number)
        return json_member_error("last-sequence-number", err);
    return table->current->manifest_list || json_member_error("manifest-list", err);
}

static int32_t optional_id(const json_t *document, const char *key, int32_t least)
{
    struct error ignored;
    int32_t id;

    return json_member_id(document, key, &id, &ignored) ? MAX(id, least) : least;
}

static void fill_ids(struct iceberg_table *table, const json_t *document)
{
    table->schema_id = optional_id(document, "current-schema-id", 0);
    table->last_column_id =
        optional_id(document, "last-column-id", iceberg_last_field_id(&table->schema, 0));
    table->last_partition_id =
        optional_id(document, "last-partition-id", ICEBERG_FIRST_PARTITION_FIELD_ID - 1);
    for (size_t i = 0; i < table->spec_count; i++)
        table->last_partition_id =
            iceberg_last_partition_id(&table->specs[i], table->last_partition_id);
}

bool table_fill(struct iceberg_table *table, json_t *document, struct error *err)
{
    const char *uuid;

    if (!check_version(document, err) || !json_member_text(document, "table-uuid", &uuid, err))
        return false;
    table->exists = true;
    table->uuid = xstrdup(uuid);
    json_to_properties(json_object_get(document, "properties"), &table->properties);
    if (!json_member_count(document, "last-sequence-number", &table->last_sequence_number, err) ||
        !schema_from_json(metadata_current_schema(document), &table->schema, err) ||
        !fill_specs(table, document, err))
        return false;
    fill_ids(table, document);
    return fill_current(table, document, err);
}

bool metadata_change_properties(json_t *document, const struct properties *set, struct error *err)
{
    json_t *properties = json_member_container(document, "properties", JSON_OBJECT);
    const char *version = set ? properties_get(set, "format-version") : NULL;

    if (version && strcmp(version, "2") != 0)
        return error_set(err, ERROR_CONFIG,
                         "cdclake writes format version 2; remove table.properties.format-version");
    if (!json_set_properties(properties, set, err))
        return false;
    json_object_del(properties, "format-version"); /* It picks the version, and is not stored. */
    return true;
}

void metadata_trim_log(json_t *document, const struct properties *properties,
                       struct strings *expired)
{
    const json_t *log = json_object_get(document, "metadata-log");
    bool removes = iceberg_option_flag(properties, DELETE_AFTER_COMMIT, false);
    int64_t wanted = iceberg_option_count(properties, PREVIOUS_VERSIONS, DEFAULT_PREVIOUS_VERSIONS);
    size_t limit = (size_t)MAX(wanted, 1);
    json_t *kept = json_array();
    size_t i;
    json_t *entry;

    json_array_foreach (log, i, entry) {
        const char *file = json_string_value(json_object_get(entry, "metadata-file"));

        if (json_array_size(log) - i <= limit)
            json_array_append(kept, entry);
        else if (file && removes)
            strings_add(expired, file);
    }
    json_object_set_new(document, "metadata-log", kept);
}

/* Java refuses a table whose times run backwards, as they would after a clock was set back. */
static int64_t next_timestamp(const json_t *document, int64_t last_updated)
{
    static const char *const logs[] = {"snapshot-log", "metadata-log"};
    int64_t latest = last_updated;

    for (size_t i = 0; i < COUNT_OF(logs); i++) {
        const json_t *log = json_object_get(document, logs[i]);
        const json_t *last = json_array_get(log, json_array_size(log) - 1);
        struct error ignored;
        int64_t time;

        if (json_member_count(last, "timestamp-ms", &time, &ignored))
            latest = MAX(latest, time);
    }

    int64_t now = clock_wall_ms();

    return MAX(now, latest + 1);
}

static void append_to(json_t *document, const char *key, json_t *item)
{
    json_array_append_new(json_member_container(document, key, JSON_ARRAY), item);
}

bool metadata_start_version(json_t *document, const char *previous, struct error *err)
{
    int64_t last_updated;

    if (!json_member_count(document, "last-updated-ms", &last_updated, err))
        return false;
    json_object_set_new(document, "last-updated-ms",
                        json_integer(next_timestamp(document, last_updated)));
    if (previous)
        append_to(document, "metadata-log",
                  json_pack("{s:I,s:s}", "timestamp-ms", (json_int_t)last_updated, "metadata-file",
                            previous));
    return true;
}

bool metadata_add_snapshot(json_t *document, const struct iceberg_snapshot *snapshot,
                           struct error *err)
{
    json_int_t id = snapshot->id;
    json_int_t now = json_integer_value(json_object_get(document, "last-updated-ms"));
    json_t *parent =
        snapshot->parent_id == ICEBERG_NO_SNAPSHOT ? NULL : json_integer(snapshot->parent_id);
    /* clang-format off */
    json_t *json = json_pack("{s:I,s:I,s:o*,s:I,s:{},s:s,s:O*}",
                             "sequence-number", (json_int_t)snapshot->sequence_number,
                             "snapshot-id", id,
                             "parent-snapshot-id", parent,
                             "timestamp-ms", now,
                             "summary",
                             "manifest-list", snapshot->manifest_list,
                             "schema-id", json_object_get(document, "current-schema-id"));
    /* clang-format on */

    if (!json)
        return error_set(err, ERROR_TABLE, "its path is not valid UTF-8; rename the folder");
    append_to(document, "snapshots", json);
    if (!json_set_properties(json_object_get(json, "summary"), &snapshot->summary, err))
        return false;

    json_t *refs = json_member_container(document, "refs", JSON_OBJECT);

    json_object_update_new(json_member_container(refs, "main", JSON_OBJECT),
                           json_pack("{s:I,s:s}", "snapshot-id", id, "type", "branch"));
    json_object_update_new(document,
                           json_pack("{s:I,s:I}", "current-snapshot-id", id, "last-sequence-number",
                                     (json_int_t)snapshot->sequence_number));
    append_to(document, "snapshot-log",
              json_pack("{s:I,s:I}", "timestamp-ms", now, "snapshot-id", id));
    return true;
}
