#include "lake/iceberg/rest_changes.h"

#include "lake/iceberg/metadata.h"
#include "lake/iceberg/snapshot_index.h"
#include "lake/json.h"

#define LAST_ADDED (-1)

struct changes {
    json_t *before; /* NULL for a new table, which jansson reads as having no members. */
    json_t *after;
    json_t *requirements;
    json_t *updates;
};

/* Takes over the value. */
static void update(struct changes *changes, const char *action, const char *key, json_t *value)
{
    json_array_append_new(changes->updates, json_pack("{s:s,s:o}", "action", action, key, value));
}

static bool differs(const struct changes *changes, const char *key)
{
    return !json_equal(json_object_get(changes->before, key), json_object_get(changes->after, key));
}

static void require_ref(struct changes *changes, const char *name, const json_t *id)
{
    json_array_append_new(changes->requirements,
                          json_pack("{s:s,s:s,s:O?}", "type", "assert-ref-snapshot-id", "ref", name,
                                    "snapshot-id", id));
}

/* Every commit is made for one snapshot, schema and spec. The first is what keeps two engines from
 * both committing, since each stores its position in a snapshot of its own. */
static void require_base(struct changes *changes)
{
    static const char *const kept[][3] = {
        {"assert-table-uuid", "uuid", "table-uuid"},
        {"assert-current-schema-id", "current-schema-id", "current-schema-id"},
        {"assert-last-assigned-field-id", "last-assigned-field-id", "last-column-id"},
        {"assert-default-spec-id", "default-spec-id", "default-spec-id"},
        {"assert-last-assigned-partition-id", "last-assigned-partition-id", "last-partition-id"},
    };
    const json_t *current = json_object_get(changes->before, "current-snapshot-id");

    for (size_t i = 0; i < COUNT_OF(kept); i++) {
        json_t *value = json_object_get(changes->before, kept[i][2]);

        if (value)
            json_array_append_new(changes->requirements,
                                  json_pack("{s:s,s:O}", "type", kept[i][0], kept[i][1], value));
    }
    require_ref(changes, "main",
                json_is_integer(current) && json_integer_value(current) != ICEBERG_NO_SNAPSHOT
                    ? current
                    : NULL);
}

static void begin_table(struct changes *changes)
{
    json_t *after = changes->after;

    json_array_append_new(changes->requirements, json_pack("{s:s}", "type", "assert-create"));
    update(changes, "assign-uuid", "uuid", json_incref(json_object_get(after, "table-uuid")));
    update(changes, "upgrade-format-version", "format-version",
           json_incref(json_object_get(after, "format-version")));
    update(changes, "set-location", "location", json_incref(json_object_get(after, "location")));
}

static bool has_same_key(const json_t *a, const json_t *b)
{
    const json_t *ids = json_object_get(a, "identifier-field-ids");
    const json_t *others = json_object_get(b, "identifier-field-ids");
    size_t shared = 0;

    for (size_t i = 0; i < json_array_size(ids); i++) {
        for (size_t k = 0; k < json_array_size(others); k++)
            shared += json_equal(json_array_get(ids, i), json_array_get(others, k)) != 0;
    }
    return shared == json_array_size(ids) && shared == json_array_size(others);
}

/* Gives the id that the current schema will have. A server that already has one like it, as after
 * a column was added and dropped, gives it no new id. */
static json_int_t change_schema(struct changes *changes)
{
    json_t *schema = metadata_current_schema(changes->after);
    size_t i;
    json_t *old;

    if (!differs(changes, "current-schema-id"))
        return json_member_integer(schema, "schema-id");
    json_array_foreach (json_object_get(changes->before, "schemas"), i, old) {
        if (json_equal(json_object_get(old, "fields"), json_object_get(schema, "fields")) &&
            has_same_key(old, schema)) {
            update(changes, "set-current-schema", "schema-id",
                   json_integer(json_member_integer(old, "schema-id")));
            return json_member_integer(old, "schema-id");
        }
    }
    json_array_append_new(changes->updates,
                          json_pack("{s:s,s:O,s:O}", "action", "add-schema", "schema", schema,
                                    "last-column-id",
                                    json_object_get(changes->after, "last-column-id")));
    update(changes, "set-current-schema", "schema-id", json_integer(LAST_ADDED));
    return json_member_integer(schema, "schema-id");
}

/* The names under which specs, or sort orders, are kept and changed. */
struct choice_of {
    const char *list;
    const char *id;
    const char *chosen;
    const char *add;
    const char *added;
    const char *choose;
    const char *choose_id;
};

static void change_choice(struct changes *changes, const struct choice_of *names)
{
    json_int_t id = json_member_integer(changes->after, names->chosen);

    if (!differs(changes, names->chosen))
        return;
    if (!json_find_by_id(json_object_get(changes->before, names->list), names->id, id)) {
        update(changes, names->add, names->added,
               json_incref(
                   json_find_by_id(json_object_get(changes->after, names->list), names->id, id)));
        id = LAST_ADDED;
    }
    update(changes, names->choose, names->choose_id, json_integer(id));
}

static bool is_same_partitioning(const json_t *a, const json_t *b)
{
    static const char *const keys[] = {"source-id", "transform", "name"};
    const json_t *fields = json_object_get(a, "fields");
    const json_t *others = json_object_get(b, "fields");
    bool is_same = json_array_size(fields) == json_array_size(others);

    for (size_t i = 0; is_same && i < json_array_size(fields); i++) {
        for (size_t k = 0; k < COUNT_OF(keys); k++)
            is_same &= json_equal(json_object_get(json_array_get(fields, i), keys[k]),
                                  json_object_get(json_array_get(others, i), keys[k])) != 0;
    }
    return is_same;
}

/* No update changes an old spec, and the server would give a new one that is like an old one the
 * old id, which our manifests do not name. */
static bool check_specs(const struct changes *changes, struct error *err)
{
    int32_t id = (int32_t)json_member_integer(changes->after, "default-spec-id");
    const json_t *added =
        metadata_spec(changes->before, id) ? NULL : metadata_spec(changes->after, id);
    size_t i;
    json_t *old;

    json_array_foreach (json_object_get(changes->before, "partition-specs"), i, old) {
        if (!json_equal(
                old, metadata_spec(changes->after, (int32_t)json_member_integer(old, "spec-id"))) ||
            (added && is_same_partitioning(old, added)))
            return error_set(err, ERROR_TABLE,
                             "this change needs an old partition field renamed, which a REST "
                             "catalog cannot do; drop the lake table, and it is loaded again");
    }
    return true;
}

static void change_properties(struct changes *changes)
{
    json_t *old = json_object_get(changes->before, "properties");
    json_t *wanted = json_object_get(changes->after, "properties");
    json_t *set = json_object();
    json_t *removed = json_array();
    const char *key;
    json_t *value;

    json_object_foreach (wanted, key, value) {
        if (!json_equal(value, json_object_get(old, key)))
            json_object_set(set, key, value);
    }
    json_object_foreach (old, key, value) {
        if (!json_object_get(wanted, key))
            json_array_append_new(removed, json_string(key));
    }
    if (json_object_size(set) > 0)
        update(changes, "set-properties", "updates", json_incref(set));
    if (json_array_size(removed) > 0)
        update(changes, "remove-properties", "removals", json_incref(removed));
    json_decref(set);
    json_decref(removed);
}

static void add_snapshots(struct changes *changes, json_int_t schema_id)
{
    struct snapshot_index old = snapshot_index_of(changes->before);
    size_t i;
    json_t *snapshot;

    json_array_foreach (json_object_get(changes->after, "snapshots"), i, snapshot) {
        if (snapshot_index_find(&old, json_member_integer(snapshot, "snapshot-id")))
            continue;

        json_t *copy = json_copy(snapshot);

        json_object_set_new(copy, "schema-id", json_integer(schema_id));
        update(changes, "add-snapshot", "snapshot", copy);
    }
    free(old.items);
}

/* Older servers take only one snapshot in each update. They remove its statistics themselves. */
static bool remove_snapshots(struct changes *changes)
{
    struct snapshot_index kept = snapshot_index_of(changes->after);
    bool has_removed = false;
    size_t i;
    json_t *snapshot;

    json_array_foreach (json_object_get(changes->before, "snapshots"), i, snapshot) {
        json_int_t id = json_member_integer(snapshot, "snapshot-id");

        if (!snapshot_index_find(&kept, id)) {
            update(changes, "remove-snapshots", "snapshot-ids", json_pack("[I]", id));
            has_removed = true;
        }
    }
    free(kept.items);
    return has_removed;
}

static void change_refs(struct changes *changes)
{
    json_t *old = json_object_get(changes->before, "refs");
    json_t *wanted = json_object_get(changes->after, "refs");
    const char *name;
    json_t *ref;

    json_object_foreach (wanted, name, ref) {
        if (json_equal(ref, json_object_get(old, name)))
            continue;

        json_t *change = json_pack("{s:s,s:s}", "action", "set-snapshot-ref", "ref-name", name);

        json_object_update_missing(change, ref);
        json_array_append_new(changes->updates, change);
        if (changes->before && strcmp(name, "main") != 0 && !json_object_get(old, name))
            require_ref(changes, name, NULL);
    }
    json_object_foreach (old, name, ref) {
        if (!json_object_get(wanted, name))
            update(changes, "remove-snapshot-ref", "ref-name", json_string(name));
    }
}

/* What may expire, and which files then go, depends on where each of them points. */
static void require_other_refs(struct changes *changes)
{
    const char *name;
    json_t *ref;

    json_object_foreach (json_object_get(changes->before, "refs"), name, ref) {
        if (strcmp(name, "main") != 0)
            require_ref(changes, name, json_object_get(ref, "snapshot-id"));
    }
}

bool rest_changes_between(json_t *before, json_t *after, json_t **request, struct error *err)
{
    static const struct choice_of specs = {.list = "partition-specs",
                                           .id = "spec-id",
                                           .chosen = "default-spec-id",
                                           .add = "add-spec",
                                           .added = "spec",
                                           .choose = "set-default-spec",
                                           .choose_id = "spec-id"};
    static const struct choice_of orders = {.list = "sort-orders",
                                            .id = "order-id",
                                            .chosen = "default-sort-order-id",
                                            .add = "add-sort-order",
                                            .added = "sort-order",
                                            .choose = "set-default-sort-order",
                                            .choose_id = "sort-order-id"};
    struct changes changes = {.before = before, .after = after};

    if (!check_specs(&changes, err))
        return false;
    changes.requirements = json_array();
    changes.updates = json_array();
    if (before)
        require_base(&changes);
    else
        begin_table(&changes);

    json_int_t schema_id = change_schema(&changes);

    change_choice(&changes, &specs);
    change_choice(&changes, &orders);
    change_properties(&changes);
    add_snapshots(&changes, schema_id);
    change_refs(&changes);
    if (remove_snapshots(&changes) || (before && !differs(&changes, "current-snapshot-id")))
        require_other_refs(&changes);
    *request =
        json_pack("{s:o,s:o}", "requirements", changes.requirements, "updates", changes.updates);
    return true;
}

/* Only one snapshot can ever have a sequence number. */
static enum rest_fate fate_of_snapshot(const json_t *snapshot, const json_t *now)
{
    json_int_t number = json_member_integer(snapshot, "sequence-number");
    const json_t *holder =
        json_find_by_id(json_object_get(now, "snapshots"), "sequence-number", number);

    if (holder)
        return json_member_integer(holder, "snapshot-id") ==
                       json_member_integer(snapshot, "snapshot-id")
                   ? REST_TAKEN
                   : REST_BEATEN;
    return json_member_integer(now, "last-sequence-number") < number ? REST_OPEN : REST_UNKNOWN;
}

static bool is_applied(const json_t *change, const char *action, const json_t *now)
{
    const char *name = json_string_value(json_object_get(change, "ref-name"));
    const json_t *ref = name ? json_object_get(json_object_get(now, "refs"), name) : NULL;
    const json_t *removed = json_array_get(json_object_get(change, "snapshot-ids"), 0);

    if (strcmp(action, "set-snapshot-ref") == 0)
        return ref && json_member_integer(ref, "snapshot-id") ==
                          json_member_integer(change, "snapshot-id");
    if (strcmp(action, "remove-snapshot-ref") == 0)
        return !ref;
    return removed && !json_find_by_id(json_object_get(now, "snapshots"), "snapshot-id",
                                       json_integer_value(removed));
}

enum rest_fate rest_changes_fate(const json_t *request, const json_t *after, const json_t *now)
{
    bool is_all_applied = true;
    size_t i;
    json_t *change;

    if (now &&
        !json_equal(json_object_get(now, "table-uuid"), json_object_get(after, "table-uuid")))
        return REST_BEATEN;
    json_array_foreach (json_object_get(request, "updates"), i, change) {
        const char *action = json_string_value(json_object_get(change, "action"));

        if (strcmp(action, "add-snapshot") == 0)
            return fate_of_snapshot(json_object_get(change, "snapshot"), now);
        is_all_applied &= is_applied(change, action, now);
    }
    if (now && is_all_applied)
        return REST_TAKEN;
    return json_member_integer(now, "current-snapshot-id") ==
                   json_member_integer(after, "current-snapshot-id")
               ? REST_OPEN
               : REST_BEATEN;
}
