#include "lake/paimon/snapshot.h"

#include <inttypes.h>

#include "base/alloc.h"
#include "base/damage.h"
#include "lake/json.h"
#include "lake/paimon/folders.h"

#define FORMAT_VERSION 3
#define TEXT_LIMIT (64 * MIB)
#define PROGRESS "cdclake.progress"
#define STARTS_AFRESH "cdclake.starts-afresh"
#define DEFINITION_FILE "cdclake.definition-file"

static const char *const kind_names[] = {
    [PAIMON_APPEND] = "APPEND",
    [PAIMON_COMPACT] = "COMPACT",
    [PAIMON_OVERWRITE] = "OVERWRITE",
    [PAIMON_OTHER_KIND] = "ANALYZE",
};

static const char *const hint_names[] = {
    [PAIMON_EARLIEST] = "EARLIEST",
    [PAIMON_LATEST] = "LATEST",
};

static bool parse_name(const json_t *object, const char *key, char **name, struct error *err)
{
    const json_t *member = json_object_get(object, key);
    const char *text = json_string_value(member);

    if (!member || json_is_null(member))
        return true;
    if (!text || !paimon_is_bare_name(span_of_text(text)))
        return json_member_error(key, err);
    *name = xstrdup(text);
    return true;
}

static bool parse_names(struct paimon_snapshot *snapshot, const json_t *json, struct error *err)
{
    return parse_name(json, "baseManifestList", &snapshot->base_list, err) &&
           (snapshot->base_list || json_member_error("baseManifestList", err)) &&
           parse_name(json, "deltaManifestList", &snapshot->delta_list, err) &&
           (snapshot->delta_list || json_member_error("deltaManifestList", err)) &&
           parse_name(json, "changelogManifestList", &snapshot->changelog_list, err) &&
           parse_name(json, "indexManifest", &snapshot->index_manifest, err) &&
           parse_name(json, "statistics", &snapshot->statistics, err);
}

static bool parse_state(struct paimon_snapshot *snapshot, const json_t *properties,
                        struct error *err)
{
    const char *progress = json_string_value(json_object_get(properties, PROGRESS));

    snapshot->starts_afresh = json_object_get(properties, STARTS_AFRESH) != NULL;
    if (!progress)
        return true;
    snapshot->progress = xstrdup(progress);
    return parse_name(properties, DEFINITION_FILE, &snapshot->definition_file, err) &&
           (snapshot->definition_file || json_member_error(DEFINITION_FILE, err));
}

/* Batch jobs all give the highest identifier. */
static bool is_of_checkpoint(const json_t *json)
{
    const char *user = json_string_value(json_object_get(json, "commitUser"));

    return user && strcmp(user, PAIMON_COMMIT_USER) != 0 &&
           json_member_integer(json, "commitIdentifier") != INT64_MAX;
}

static bool parse_document(struct paimon_snapshot *snapshot, const json_t *json, struct error *err)
{
    const char *kind;

    if (!json_member_count(json, "id", &snapshot->id, err) ||
        !json_member_count(json, "schemaId", &snapshot->schema_id, err) ||
        !json_member_count(json, "timeMillis", &snapshot->time_ms, err) ||
        !json_member_text(json, "commitKind", &kind, err))
        return false;
    if (snapshot->id == PAIMON_NO_SNAPSHOT)
        return json_member_error("id", err);
    while (snapshot->kind < PAIMON_OTHER_KIND && strcmp(kind, kind_names[snapshot->kind]) != 0)
        snapshot->kind++;
    snapshot->base_list_bytes = json_member_integer(json, "baseManifestListSize");
    snapshot->delta_list_bytes = json_member_integer(json, "deltaManifestListSize");
    snapshot->total_rows = json_member_integer(json, "totalRecordCount");
    snapshot->delta_rows = json_member_integer(json, "deltaRecordCount");
    snapshot->has_watermark = json_is_integer(json_object_get(json, "watermark"));
    snapshot->watermark = json_member_integer(json, "watermark");
    snapshot->is_of_checkpoint = is_of_checkpoint(json);
    snapshot->tag_expiry_ms = json_member_integer(json, PAIMON_TAG_EXPIRY);
    return parse_names(snapshot, json, err) &&
           parse_state(snapshot, json_object_get(json, "properties"), err);
}

bool paimon_snapshot_parse(struct paimon_snapshot *snapshot, struct span text, struct error *err)
{
    json_t *json = NULL;

    *snapshot = (struct paimon_snapshot){0};

    bool ok = (text.len <= TEXT_LIMIT || error_set(err, ERROR_TABLE, "it is over 64 MiB")) &&
              json_file_parse(text, &json, err) && parse_document(snapshot, json, err);

    if (!ok)
        paimon_snapshot_free(snapshot);
    json_decref(json);
    return ok;
}

static void set_number(json_t *object, const char *key, int64_t number)
{
    json_object_set_new(object, key, json_integer(number));
}

/* Leaves NULL out. Gives false if the text is not UTF-8. */
static bool set_text(json_t *object, const char *key, const char *text)
{
    return !text || json_object_set_new(object, key, json_string(text)) == 0;
}

bool paimon_snapshot_text(const struct paimon_snapshot *snapshot, const char *commit_user,
                          char **text, struct error *err)
{
    json_t *json = json_object();
    bool ok = true;

    set_number(json, "version", FORMAT_VERSION);
    set_number(json, "id", snapshot->id);
    set_number(json, "schemaId", snapshot->schema_id);
    set_text(json, "baseManifestList", snapshot->base_list);
    set_number(json, "baseManifestListSize", snapshot->base_list_bytes);
    set_text(json, "deltaManifestList", snapshot->delta_list);
    set_number(json, "deltaManifestListSize", snapshot->delta_list_bytes);
    set_text(json, "changelogManifestList", snapshot->changelog_list);
    set_text(json, "indexManifest", snapshot->index_manifest);
    set_text(json, "commitUser", commit_user);
    set_number(json, "commitIdentifier", snapshot->id);
    set_text(json, "commitKind", kind_names[snapshot->kind]);
    set_number(json, "timeMillis", snapshot->time_ms);
    set_number(json, "totalRecordCount", snapshot->total_rows);
    set_number(json, "deltaRecordCount", snapshot->delta_rows);
    if (snapshot->has_watermark)
        set_number(json, "watermark", snapshot->watermark);
    set_text(json, "statistics", snapshot->statistics);
    if (snapshot->progress) {
        json_t *properties = json_member_container(json, "properties", JSON_OBJECT);

        ok = set_text(properties, PROGRESS, snapshot->progress) &&
             set_text(properties, DEFINITION_FILE, snapshot->definition_file);
    }
    if (snapshot->starts_afresh)
        set_text(json_member_container(json, "properties", JSON_OBJECT), STARTS_AFRESH, "true");
    *text = ok ? json_file_text(json) : NULL;
    json_decref(json);
    return ok || error_set(err, ERROR_TABLE, "property '" PROGRESS "' is not valid UTF-8");
}

void paimon_snapshot_free(struct paimon_snapshot *snapshot)
{
    free(snapshot->base_list);
    free(snapshot->delta_list);
    free(snapshot->changelog_list);
    free(snapshot->index_manifest);
    free(snapshot->statistics);
    free(snapshot->progress);
    free(snapshot->definition_file);
    *snapshot = (struct paimon_snapshot){0};
}

bool paimon_snapshot_read_file(struct store *store, const char *path,
                               struct paimon_snapshot *snapshot, struct error *err)
{
    struct buf text = {0};
    bool present;
    bool ok = paimon_read_if_present(store, path, &text, &present, err);

    *snapshot = (struct paimon_snapshot){0};
    if (ok && present && !paimon_snapshot_parse(snapshot, buf_span(&text), err)) {
        error_prefix(err, "cannot read snapshot %s", path);
        ok = false;
    }
    buf_free(&text);
    return ok;
}

bool paimon_snapshot_read(struct paimon_root root, int64_t id, struct paimon_snapshot *snapshot,
                          struct error *err)
{
    char *path = paimon_numbered_path(root, PAIMON_SNAPSHOTS, id);
    bool ok = paimon_snapshot_read_file(root.store, path, snapshot, err);

    if (ok && snapshot->id != PAIMON_NO_SNAPSHOT && snapshot->id != id) {
        paimon_snapshot_free(snapshot);
        ok = error_damaged(err, "%s holds another snapshot", path);
    }
    free(path);
    return ok;
}

/* A hint that cannot be read is no hint. */
static int64_t read_hint(struct paimon_root root, enum paimon_end end)
{
    char *path = paimon_path(root, PAIMON_SNAPSHOTS, hint_names[end]);
    struct buf text = {0};
    struct error ignored;
    int64_t id = PAIMON_NO_SNAPSHOT;

    if (store_read(root.store, path, &text, &ignored))
        paimon_take_id(buf_text(&text), &id);
    buf_free(&text);
    free(path);
    return id;
}

bool paimon_snapshot_find(struct paimon_root root, enum paimon_end end, int64_t *id,
                          struct error *err)
{
    struct paimon_id_range range;
    bool has_neighbour = false;
    bool exists = false;

    *id = read_hint(root, end);
    /* In this order, because expiry may remove snapshots while we look, the oldest first. */
    if (*id != PAIMON_NO_SNAPSHOT &&
        (!paimon_numbered_exists(root, PAIMON_SNAPSHOTS, end == PAIMON_LATEST ? *id + 1 : *id - 1,
                                 &has_neighbour, err) ||
         !paimon_numbered_exists(root, PAIMON_SNAPSHOTS, *id, &exists, err)))
        return false;
    if (exists && !has_neighbour)
        return true;
    if (!paimon_find_id_range(root, PAIMON_SNAPSHOTS, &range, err))
        return false;
    *id = end == PAIMON_LATEST ? range.highest : range.lowest;
    return true;
}

void paimon_snapshot_hint(struct paimon_root root, enum paimon_end end, int64_t id)
{
    char *path = paimon_path(root, PAIMON_SNAPSHOTS, hint_names[end]);
    char *digits = xasprintf("%" PRId64, id);
    struct error ignored;

    if (!store_replace(root.store, path, span_of_text(digits), &ignored))
        store_discard(root.store, path);
    free(digits);
    free(path);
}
