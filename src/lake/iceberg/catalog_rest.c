/* Iceberg's REST catalog. The server writes the metadata files, and decides which commit wins. */
#include "base/alloc.h"
#include "lake/iceberg/metadata.h"
#include "lake/iceberg/rest_changes.h"
#include "lake/iceberg/rest_tables.h"
#include "store/patience.h"
#include "store/url.h"

#define COMMIT_SENDINGS 8
#define PAGE_SIZE "1000"
#define MAX_PAGES 100000

static bool open_catalog(struct iceberg_catalog *catalog, struct error *err)
{
    struct rest_client *client = NULL;
    bool ok = rest_client_open(catalog->config, &client, err);

    catalog->state = client;
    return ok;
}

static void close_catalog(struct iceberg_catalog *catalog)
{
    rest_client_free(catalog->state);
}

/* Appends the items of `member` from every page. What is gone or forbidden has none. */
static bool list_pages(struct iceberg_catalog *catalog, const char *path, const char *member,
                       json_t *items, struct error *err)
{
    char *token = xstrdup("");
    bool ok = true;

    for (int page = 0; token; page++) {
        struct buf query = {0};

        buf_printf(&query, "%s?", path);
        url_append_parameter(&query, "pageToken", token);
        url_append_parameter(&query, "pageSize", PAGE_SIZE);

        struct rest_call call = {.method = "GET", .path = buf_text(&query)};
        bool is_namespace = strchr(path, '/') != NULL;

        ok = rest_send(catalog->state, &call, err) ||
             (is_namespace && (call.status == 404 || call.status == 403));

        const char *next = json_string_value(json_object_get(call.reply, "next-page-token"));

        if (ok && next && *next && (page == MAX_PAGES || strcmp(next, token) == 0))
            ok = error_set(err, ERROR_FAILED, "the REST catalog's list of %s never ends", path);
        json_array_extend(items, json_object_get(call.reply, member));
        free(token);
        token = ok && next && *next ? xstrdup(next) : NULL;
        json_decref(call.reply);
        buf_free(&query);
    }
    return ok;
}

static bool list_namespace(struct iceberg_catalog *catalog, const char *database,
                           struct strings *databases, struct strings *tables, struct error *err)
{
    char *path = rest_table_path(database, NULL, "");
    json_t *found = json_array();
    bool ok = list_pages(catalog, path, "identifiers", found, err);

    for (size_t i = 0; i < json_array_size(found); i++) {
        const char *name = json_string_value(json_object_get(json_array_get(found, i), "name"));

        if (name) {
            strings_add(databases, database);
            strings_add(tables, name);
        }
    }
    json_decref(found);
    free(path);
    return ok;
}

static bool list(struct iceberg_catalog *catalog, struct strings *databases, struct strings *tables,
                 struct error *err)
{
    json_t *found = json_array();
    bool ok = list_pages(catalog, "namespaces", "namespaces", found, err);

    for (size_t i = 0; ok && i < json_array_size(found); i++) {
        const json_t *levels = json_array_get(found, i);
        const char *database = json_string_value(json_array_get(levels, 0));

        if (database && json_array_size(levels) == 1)
            ok = list_namespace(catalog, database, databases, tables, err);
    }
    json_decref(found);
    return ok;
}

static bool location_of(const json_t *result, const char **location, struct error *err)
{
    *location = json_string_value(json_object_get(result, "metadata-location"));
    return *location || error_set(err, ERROR_FAILED,
                                  "the REST catalog does not say where the table's metadata is");
}

static bool find(const struct iceberg_table *table, char **metadata_location, struct error *err)
{
    json_t *result = NULL;
    const char *location = NULL;
    bool ok = rest_table_load(table, false, &result, err) &&
              (!result || location_of(result, &location, err));

    *metadata_location = location ? xstrdup(location) : NULL;
    json_decref(result);
    return ok;
}

static bool place(struct iceberg_table *table, const struct schema *schema, struct error *err)
{
    json_t *result = NULL;
    bool ok = rest_table_stage(table, schema, &result, err);
    const json_t *metadata = json_object_get(result, "metadata");
    const char *uuid;

    ok = ok && json_member_text(metadata, "table-uuid", &uuid, err) &&
         table_adopt_location(table, metadata, err);
    if (ok) {
        free(table->uuid);
        table->uuid = xstrdup(uuid);
    }
    json_decref(result);
    return ok;
}

static bool has_snapshot_of(const json_t *metadata, const struct catalog_version *version)
{
    const json_t *id = json_object_get(metadata, "current-snapshot-id");
    const struct iceberg_snapshot *ours = version->table->current;

    return (json_is_integer(id) ? json_integer_value(id) : ICEBERG_NO_SNAPSHOT) ==
           (ours ? ours->id : ICEBERG_NO_SNAPSHOT);
}

/* If others have committed since, the caller must still get the version that it made, and meet
 * theirs as it always does. */
static bool accept_result(const struct iceberg_table *base, const json_t *result,
                          struct catalog_version *version, struct error *err)
{
    json_t *metadata = json_object_get(result, "metadata");
    const json_t *log = json_object_get(metadata, "metadata-log");
    json_t *document = json_incref(metadata);
    const char *location;
    bool ok = location_of(result, &location, err);

    for (size_t i = json_array_size(log); ok && !has_snapshot_of(document, version); i--) {
        location = json_string_value(json_object_get(json_array_get(log, i - 1), "metadata-file"));
        json_decref(document);
        document = NULL;
        ok = location ? metadata_read(base->catalog->store, location, &document, err)
                      : error_outage(err, OUTAGE_SERVICE,
                                     "the REST catalog took a commit to %s, but no longer has that "
                                     "version; start again to resume from what it holds",
                                     base->location);
    }
    if (ok) {
        version->location = xstrdup(location);
        version->accepted = json_incref(document);
    }
    json_decref(document);
    return ok;
}

struct submission {
    const struct iceberg_table *base;
    struct catalog_version *version;
    struct rest_call call; /* Its outcome_is_unknown stays, once it is set. */
    bool is_over;
};

/* An unanswered request may still be on its way, so only the table itself can show that it has
 * lost. Until then it is sent again: its requirements let it take effect once at most. */
static bool resolve(struct submission *submission, struct error *err)
{
    struct catalog_version *version = submission->version;
    json_t *result = NULL;

    if (!rest_table_load(submission->base, true, &result, err))
        return false;

    enum rest_fate fate = rest_changes_fate(submission->call.body, version->document,
                                            json_object_get(result, "metadata"));
    bool ok = fate != REST_TAKEN || accept_result(submission->base, result, version, err);

    if (fate == REST_UNKNOWN)
        ok =
            error_outage(err, OUTAGE_SERVICE,
                         "cannot tell whether the REST catalog took a commit to %s; start again to "
                         "resume from what it holds",
                         submission->base->location);
    submission->is_over = fate != REST_OPEN;
    json_decref(result);
    return ok;
}

/* Servers also answer 400 or 404 to a commit that another has overtaken. */
static bool is_conflict(const struct iceberg_table *base, int status)
{
    return status == 409 || ((status == 400 || status == 404) && iceberg_table_is_overtaken(base));
}

static bool send_commit(struct submission *submission, struct error *err)
{
    const struct iceberg_table *base = submission->base;
    struct rest_call *call = &submission->call;

    for (unsigned sent = 1;; sent++) {
        struct error failure;

        if (rest_send(base->catalog->state, call, &failure))
            call->outcome_is_unknown = true; /* Stays so only if the reply is of no use. */
        if (call->status / 100 == 2 && json_object_get(call->reply, "metadata-location"))
            return accept_result(base, call->reply, submission->version, err);
        if (call->status / 100 == 2)
            error_format(&failure, ERROR_FAILED, "the REST catalog's answers hold no table");
        if (!call->outcome_is_unknown) {
            *err = failure;
            if (call->status == 400)
                err->kind = ERROR_TABLE;
            return is_conflict(base, call->status);
        }
        patience_back_off(sent);
        if (!resolve(submission, err))
            return false;
        if (submission->is_over)
            return true;
        if (sent == COMMIT_SENDINGS) {
            *err = failure;
            err->kind = ERROR_FAILED;
            return false;
        }
    }
}

static bool submit(const struct iceberg_table *base, struct catalog_version *version,
                   struct error *err)
{
    json_t *request;

    if (!rest_changes_between(version->before, version->document, &request, err))
        return false;
    json_object_set_new(request, "identifier",
                        json_pack("{s:[s],s:s}", "namespace", base->database, "name", base->name));

    char *path = rest_table_path(base->database, base->name, "");
    struct submission submission = {
        .base = base,
        .version = version,
        .call = {.method = "POST", .path = path, .body = request, .is_sent_once = true}};
    bool ok = store_flush(base->catalog->store, err) && send_commit(&submission, err);

    json_decref(submission.call.reply);
    json_decref(request);
    free(path);
    return ok;
}

static bool forget(const struct iceberg_table *table, struct error *err)
{
    char *path = rest_table_path(table->database, table->name, "?purgeRequested=false");
    struct rest_call call = {.method = "DELETE", .path = path};
    bool ok = rest_send(table->catalog->state, &call, err) || call.status == 404;

    json_decref(call.reply);
    free(path);
    return ok;
}

const struct catalog_kind rest_catalog = {
    .keeps_metadata = true,
    .open = open_catalog,
    .close = close_catalog,
    .list = list,
    .find = find,
    .place = place,
    .submit = submit,
    .forget = forget,
};
