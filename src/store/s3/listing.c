/* Listings of S3, where a folder is the start of some keys. */
#include "base/alloc.h"
#include "store/location.h"
#include "store/s3/client.h"
#include "store/url.h"
#include "store/xml.h"

struct listing {
    struct s3 *s3;
    const char *folder;
    bool is_deep;       /* Shows every key below as a file, and the marks of folders too. */
    const char *length; /* Of a page. NULL leaves it to the server. */
    store_visitor *visit;
    void *context;
    struct strings *folders; /* If given, gets those that are to be entered. */
    bool stopped;
};

/* "a/b/" for s3://bucket/a/b, and "" for the bucket. */
static char *prefix_of(const char *folder)
{
    const char *object = location_object(folder);
    const char *key = object + strcspn(object, "/");

    key += *key == '/';
    return xasprintf("%s%s", key, *key && key[strlen(key) - 1] != '/' ? "/" : "");
}

/* XML cannot hold every key, so they are asked for in the escapes of a URL. */
static char *key_in(struct span element, const char *name, bool is_escaped)
{
    char *text = xml_text(element, name);
    struct buf key = {0};

    if (!text || !is_escaped)
        return text;
    url_append_unescaped_query(&key, span_of_text(text));
    free(text);
    return buf_take_text(&key);
}

/* NULL if the key is not below the prefix. */
static char *location_of(const char *folder, const char *prefix, const char *key)
{
    if (!key || strncmp(key, prefix, strlen(prefix)) != 0)
        return NULL;
    return xasprintf("%s%s%s", folder, folder[strlen(folder) - 1] == '/' ? "" : "/",
                     key + strlen(prefix));
}

static void show(struct listing *listing, char *location, struct span element, bool is_folder)
{
    char *size = xml_text(element, "Size");
    char *time = xml_text(element, "LastModified");
    int64_t modified_ms = xml_time_ms(time);

    if (is_folder)
        location[strlen(location) - 1] = '\0';

    struct store_entry entry = {
        .location = location,
        .name = strrchr(location, '/') + 1,
        .is_folder = is_folder,
        .bytes = size ? strtoull(size, NULL, 10) : 0,
        /* A file whose age cannot be read must never pass for an old one. */
        .modified_ms = modified_ms > 0 ? modified_ms : INT64_MAX,
    };
    enum walk_step step =
        *entry.name || listing->is_deep ? listing->visit(&entry, listing->context) : WALK_SKIP;

    listing->stopped = step == WALK_STOP;
    if (is_folder && step == WALK_ON && listing->folders)
        strings_add(listing->folders, location);
    free(time);
    free(size);
}

static bool has_escapes(struct span page)
{
    struct span content;

    return xml_next(&page, "EncodingType", &content) && span_equal(content, span_of_text("url"));
}

static void show_page(struct listing *listing, const char *prefix, struct span page)
{
    bool is_escaped = has_escapes(page);

    for (int is_folder = 0; is_folder < 2; is_folder++) {
        struct span rest = page;
        struct span element;

        while (!listing->stopped &&
               xml_next(&rest, is_folder ? "CommonPrefixes" : "Contents", &element)) {
            char *key = key_in(element, is_folder ? "Prefix" : "Key", is_escaped);
            char *location = location_of(listing->folder, prefix, key);

            if (location)
                show(listing, location, element, is_folder);
            free(location);
            free(key);
        }
    }
}

static bool is_truncated(struct span page)
{
    struct span content;

    return xml_next(&page, "IsTruncated", &content) && span_equal(content, span_of_text("true"));
}

/* Replaces the token with that of the next page, or NULL. */
static bool list_page(struct listing *listing, const char *prefix, char **token, struct error *err)
{
    struct s3_call call = {
        .location = listing->folder, .is_for_bucket = true, .request.method = "GET"};
    struct span page = {0};

    url_append_parameter(&call.query, "list-type", "2");
    url_append_parameter(&call.query, "encoding-type", "url");
    url_append_parameter(&call.query, "prefix", prefix);
    if (!listing->is_deep)
        url_append_parameter(&call.query, "delimiter", "/");
    if (listing->length)
        url_append_parameter(&call.query, "max-keys", listing->length);
    if (*token)
        url_append_parameter(&call.query, "continuation-token", *token);

    bool ok = s3_perform(listing->s3, &call, err);
    struct span body = buf_span(&call.response.body);

    ok = ok &&
         (xml_next(&body, "ListBucketResult", &page) ||
          error_set(err, ERROR_CONFIG, "the answer for %s is no listing of S3; check the endpoint",
                    listing->folder));

    char *next = ok && is_truncated(page) ? xml_text(page, "NextContinuationToken") : NULL;

    if (ok && is_truncated(page) && (!next || (*token && strcmp(next, *token) == 0)))
        ok = error_set(err, ERROR_CONFIG,
                       "the listing of %s breaks off; use a store that has ListObjectsV2",
                       listing->folder);
    if (ok)
        show_page(listing, prefix, page);
    free(*token);
    *token = next;
    s3_call_free(&call);
    return ok;
}

static bool list_pages(struct listing *listing, struct error *err)
{
    char *prefix = prefix_of(listing->folder);
    char *token = NULL;
    bool ok;

    do
        ok = list_page(listing, prefix, &token, err);
    while (ok && token && !listing->stopped);
    free(token);
    free(prefix);
    return ok;
}

static enum walk_step add_name(const struct store_entry *entry, void *names)
{
    strings_add(names, entry->name);
    return WALK_ON;
}

bool s3_list(struct s3 *s3, const char *folder, struct strings *names, struct error *err)
{
    return list_pages(
        &(struct listing){.s3 = s3, .folder = folder, .visit = add_name, .context = names}, err);
}

static enum walk_step stop(const struct store_entry *entry, void *context)
{
    (void)entry;
    (void)context;
    return WALK_STOP;
}

bool s3_has_folder(struct s3 *s3, const char *folder, bool *exists, struct error *err)
{
    struct listing listing = {
        .s3 = s3, .folder = folder, .is_deep = true, .length = "1", .visit = stop};
    bool ok = list_pages(&listing, err);

    *exists = listing.stopped;
    return ok;
}

bool s3_walk(struct s3 *s3, const char *folder, store_visitor *visit, void *context,
             struct error *err)
{
    struct strings folders = {0};
    struct listing listing = {.s3 = s3, .visit = visit, .context = context, .folders = &folders};
    bool ok = true;

    strings_add(&folders, folder);
    while (ok && !listing.stopped && folders.count > 0) {
        char *next = folders.items[--folders.count];

        listing.folder = next;
        ok = list_pages(&listing, err);
        free(next);
    }
    strings_free(&folders);
    return ok;
}

bool s3_walk_keys(struct s3 *s3, const char *folder, store_visitor *visit, void *context,
                  struct error *err)
{
    struct listing listing = {
        .s3 = s3, .folder = folder, .is_deep = true, .visit = visit, .context = context};

    return list_pages(&listing, err);
}

static void abort_listed(struct s3 *s3, const char *folder, const char *prefix, struct span page,
                         int64_t before_ms)
{
    bool is_escaped = has_escapes(page);

    for (struct span element; xml_next(&page, "Upload", &element);) {
        char *key = key_in(element, "Key", is_escaped);
        char *location = location_of(folder, prefix, key);
        char *id = xml_text(element, "UploadId");
        char *time = xml_text(element, "Initiated");
        int64_t began_ms = xml_time_ms(time);

        if (location && id && began_ms > 0 && began_ms <= before_ms && !s3_is_pending(s3, location))
            s3_abort_upload(s3, location, id);
        free(time);
        free(id);
        free(location);
        free(key);
    }
}

/* One page of a thousand; the next sweep takes any more. */
void s3_abort_uploads(struct s3 *s3, const char *folder, int64_t before_ms)
{
    struct s3_call call = {.location = folder, .is_for_bucket = true, .request.method = "GET"};
    char *prefix = prefix_of(folder);
    struct error ignored;

    url_append_parameter(&call.query, "uploads", "");
    url_append_parameter(&call.query, "encoding-type", "url");
    url_append_parameter(&call.query, "prefix", prefix);
    if (s3_perform(s3, &call, &ignored))
        abort_listed(s3, folder, prefix, buf_span(&call.response.body), before_ms);
    s3_call_free(&call);
    free(prefix);
}
