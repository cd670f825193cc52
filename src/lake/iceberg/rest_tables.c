#include "lake/iceberg/rest_tables.h"

#include "base/alloc.h"
#include "lake/iceberg/schema_json.h"
#include "store/grant.h"
#include "store/location.h"
#include "store/url.h"

#define NOT_FOUND 404
#define CONFLICT 409

/* Enough to ask for one prefix's credentials again. */
struct vending {
    struct rest_client *client;
    char *database;
    char *name;
    char *prefix;
    char *staging; /* The request that staged the table, or NULL. */
};

char *rest_table_path(const char *database, const char *name, const char *query)
{
    struct buf path = {0};

    buf_append_text(&path, "namespaces/");
    url_append_escaped(&path, span_of_text(database));
    buf_append_text(&path, name ? "/tables/" : "/tables");
    url_append_escaped(&path, span_of_text(name ? name : ""));
    buf_append_text(&path, query);
    return buf_take_text(&path);
}

/* Frees the path. A status of 404 gives no result, and an error that the caller may use. */
static bool ask(struct rest_client *client, char *path, const json_t *body, json_t **result,
                struct error *err)
{
    struct rest_call call = {.method = body ? "POST" : "GET", .path = path, .body = body};
    bool ok = rest_send(client, &call, err);
    const json_t *metadata = json_object_get(call.reply, "metadata");

    if (ok && !json_is_string(json_object_get(metadata, "location")))
        ok = error_set(err, ERROR_FAILED, "the REST catalog's answer to %s holds no table", path);
    /* Of a name or a type that it does not allow, or a table that has just been made. */
    if (!ok && (call.status == 400 || call.status == CONFLICT))
        err->kind = ERROR_TABLE;
    *result = ok ? json_incref(call.reply) : NULL;
    json_decref(call.reply);
    free(path);
    return ok || call.status == NOT_FOUND;
}

static const char *prefix_of(const json_t *credential)
{
    const char *prefix = json_string_value(json_object_get(credential, "prefix"));

    return prefix ? prefix : "";
}

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

/* Of the storage credentials, those with the longest prefix count. */
static void gather(const struct rest_client *client, const json_t *result, const char *prefix,
                   struct properties *settings)
{
    const struct properties *general = rest_client_properties(client);
    const json_t *best = NULL;
    char *inside = xasprintf("%s/", prefix);
    size_t i;
    json_t *credential;

    properties_set_all(settings, general);
    rest_overlay(settings, json_object_get(result, "config"));
    json_array_foreach (json_object_get(result, "storage-credentials"), i, credential) {
        if (starts_with(inside, prefix_of(credential)) &&
            (!best || strlen(prefix_of(credential)) > strlen(prefix_of(best))))
            best = credential;
    }
    rest_overlay(settings, json_object_get(best, "config"));
    free(inside);
}

static bool renew(void *context, struct properties *settings, struct error *err)
{
    const struct vending *vending = context;
    json_t *staging = vending->staging ? json_loads(vending->staging, 0, NULL) : NULL;
    json_t *result = NULL;
    bool ok =
        ask(vending->client, rest_table_path(vending->database, vending->name, "?snapshots=refs"),
            NULL, &result, err);

    if (ok && !result && staging)
        ok = ask(vending->client, rest_table_path(vending->database, NULL, ""), staging, &result,
                 err);
    ok = ok && result;
    if (ok)
        gather(vending->client, result, vending->prefix, settings);
    json_decref(result);
    json_decref(staging);
    return ok;
}

static void release(void *context)
{
    struct vending *vending = context;

    free(vending->database);
    free(vending->name);
    free(vending->prefix);
    free(vending->staging);
    free(vending);
}

static void grant_prefix(const struct iceberg_table *table, const json_t *result,
                         const char *prefix, const json_t *staging)
{
    struct vending *vending = xcalloc(1, sizeof *vending);
    struct properties settings = {0};

    *vending = (struct vending){.client = table->catalog->state,
                                .database = xstrdup(table->database),
                                .name = xstrdup(table->name),
                                .prefix = xstrdup(prefix),
                                .staging = staging ? json_text(staging) : NULL};
    gather(vending->client, result, prefix, &settings);
    store_grant(table->catalog->store, prefix, &settings,
                &(struct grant_renewal){.renew = renew, .release = release, .context = vending});
    properties_free(&settings);
}

/* A prefix such as "s3" is still meant for this table alone, so it is narrowed to the location. */
static void grant(const struct iceberg_table *table, const json_t *result, json_t *staging)
{
    json_t *place = json_object_get(json_object_get(result, "metadata"), "location");
    const char *location = json_string_value(place);
    size_t i;
    json_t *credential;

    if (!location_object(location))
        return;
    if (staging)
        json_object_set(staging, "location", place);
    grant_prefix(table, result, location, staging);
    json_array_foreach (json_object_get(result, "storage-credentials"), i, credential) {
        if (location_object(prefix_of(credential)) && !starts_with(location, prefix_of(credential)))
            grant_prefix(table, result, prefix_of(credential), staging);
    }
}

bool rest_table_load(const struct iceberg_table *table, bool with_history, json_t **result,
                     struct error *err)
{
    char *path =
        rest_table_path(table->database, table->name, with_history ? "" : "?snapshots=refs");

    if (!ask(table->catalog->state, path, NULL, result, err))
        return false;
    if (*result)
        grant(table, *result, NULL);
    return true;
}

/* Asks first, since a user who may not create namespaces may still use those that exist. */
static bool ensure_namespace(const struct iceberg_table *table, struct error *err)
{
    json_t *body = json_pack("{s:[s],s:{}}", "namespace", table->database, "properties");
    struct buf path = {0};

    buf_append_text(&path, "namespaces/");
    url_append_escaped(&path, span_of_text(table->database));

    struct rest_call get = {.method = "GET", .path = buf_text(&path)};
    struct rest_call create = {.method = "POST", .path = "namespaces", .body = body};
    struct error ignored;
    bool ok = rest_send(table->catalog->state, &get, err) || get.status == 403;

    /* Some servers answer 500 to the loser of a race, so look again after any failure. */
    if (get.status == NOT_FOUND)
        ok = rest_send(table->catalog->state, &create, err) || create.status == CONFLICT ||
             rest_send(table->catalog->state, &get, &ignored);
    json_decref(get.reply);
    json_decref(create.reply);
    json_decref(body);
    buf_free(&path);
    return ok;
}

bool rest_table_stage(const struct iceberg_table *table, const struct schema *schema,
                      json_t **result, struct error *err)
{
    json_t *body =
        json_pack("{s:s,s:o,s:b,s:{s:s}}", "name", table->name, "schema", schema_to_json(schema),
                  "stage-create", true, "properties", "format-version", "2");

    if (!body)
        return error_set(err, ERROR_TABLE, "a column's name is not valid UTF-8; rename it");

    bool ok =
        ensure_namespace(table, err) &&
        ask(table->catalog->state, rest_table_path(table->database, NULL, ""), body, result, err) &&
        *result;

    if (ok)
        grant(table, *result, body);
    json_decref(body);
    return ok;
}
