/* Whole objects, and the conditional write that commits rest on. */
#include "base/alloc.h"
#include "base/files.h"
#include "base/random.h"
#include "store/location.h"
#include "store/s3/client.h"
#include "store/url.h"

#define WRITER_HEADER "x-amz-meta-cdclake-write"

bool s3_exists(struct s3 *s3, const char *location, bool *exists, struct error *err)
{
    /* Not HEAD, whose refusals have no body to say why. An empty object answers 416. */
    struct s3_call call = {.location = location, .request.method = "GET"};

    properties_set(&call.headers, "Range", "bytes=0-0");

    bool ok = s3_send(s3, &call, err);

    *exists = ok && (s3_succeeded(&call) || call.response.status == 416);
    ok = ok && (*exists || s3_is_absent(&call) || s3_refusal(&call, err));
    s3_call_free(&call);
    return ok;
}

bool s3_read(struct s3 *s3, const char *location, struct buf *out, struct error *err)
{
    struct s3_call call = {.location = location, .request.method = "GET"};
    bool ok = s3_perform(s3, &call, err);

    if (ok && out->len == 0) {
        buf_free(out);
        *out = call.response.body;
        call.response.body = (struct buf){0};
    } else if (ok) {
        buf_append(out, call.response.body.data, call.response.body.len);
    }
    s3_call_free(&call);
    return ok;
}

bool s3_replace(struct s3 *s3, const char *location, struct span bytes, struct error *err)
{
    struct s3_call call = {
        .location = location, .request = {.method = "PUT", .body = bytes}, .makes_object = true};
    bool ok = s3_perform(s3, &call, err);

    s3_call_free(&call);
    return ok;
}

bool s3_remove(struct s3 *s3, const char *location, struct error *err)
{
    struct s3_call call = {.location = location, .request.method = "DELETE"};
    bool ok = s3_perform(s3, &call, err) || call.response.status == 404;

    s3_call_free(&call);
    return ok;
}

void s3_discard(struct s3 *s3, const char *location)
{
    struct error ignored;

    s3_settle(s3, location);
    s3_remove(s3, location, &ignored);
}

bool s3_is_pending(struct s3 *s3, const char *location)
{
    return pending_files_contain(s3->pending, location);
}

void s3_settle(struct s3 *s3, const char *location)
{
    pending_files_remove(s3->pending, location);
}

/* An object's time cannot be set, but the server can copy it onto itself. */
void s3_touch(const char *location, void *s3)
{
    struct s3_call call = {.location = location, .request.method = "PUT", .makes_object = true};
    struct buf source = {0};

    url_append_path(&source, span_of_text(location_object(location)));
    properties_set(&call.headers, "x-amz-copy-source", buf_text(&source));
    properties_set(&call.headers, "x-amz-metadata-directive", "REPLACE");
    buf_free(&source);
    s3_try(s3, &call);
}

/* The object that is in our way may be our own, from an attempt whose reply was lost. */
static bool is_own_write(struct s3 *s3, const struct s3_call *put, bool *is_own, struct error *err)
{
    struct s3_call call = {.location = put->location, .request.method = "GET"};
    bool ok = s3_perform(s3, &call, err);
    const char *writer = properties_get(&call.response.headers, WRITER_HEADER);

    if (ok && writer)
        *is_own = strcmp(writer, properties_get(&put->headers, WRITER_HEADER)) == 0;
    else if (ok) /* Another program wrote it, or the store keeps no metadata. */
        *is_own = span_equal(buf_span(&call.response.body), put->request.body);
    else if (call.response.status == 404)
        ok =
            !put->response.outcome_is_unknown ||
            error_outage(err, OUTAGE_SERVICE,
                         "it is not known whether %s was ours, for it is gone already; start again "
                         "to resume from what the table holds",
                         put->location);
    s3_call_free(&call);
    return ok;
}

static bool put_if_absent(struct s3 *s3, const char *location, struct span bytes, bool *created,
                          struct error *err)
{
    struct s3_call call = {.location = location,
                           .request = {.method = "PUT", .body = bytes},
                           .makes_object = true,
                           .only_if_absent = true};
    char *writer = random_uuid();

    properties_set(&call.headers, WRITER_HEADER, writer);

    bool ok = s3_send(s3, &call, err);

    *created = ok && s3_succeeded(&call);
    if (ok && !*created)
        ok = call.response.status == 412 || strcmp(call.code, "FileAlreadyExists") == 0
                 ? is_own_write(s3, &call, created, err)
                 : s3_refusal(&call, err);
    s3_call_free(&call);
    free(writer);
    return ok;
}

bool s3_check_writable(struct s3 *s3, const char *folder, struct error *err)
{
    char *probe = location_temporary(folder);
    const char *object = location_object(folder);
    char *bucket = xstrndup(object, strcspn(object, "/"));
    bool created;
    bool is_written = put_if_absent(s3, probe, span_of_text("first"), &created, err);
    bool ok = is_written && put_if_absent(s3, probe, span_of_text("second"), &created, err) &&
              (!created ||
               error_set(err, ERROR_CONFIG,
                         "the store ignores If-None-Match, so two writers could both commit and "
                         "lose rows; use one that has conditional writes, or upgrade it"));

    if (is_written)
        s3_discard(s3, probe);
    if (!ok)
        error_prefix(err, "cannot write to %s", folder);
    pthread_mutex_lock(&s3->lock);
    if (ok)
        strings_add_once(&s3->proven_buckets, bucket);
    pthread_mutex_unlock(&s3->lock);
    free(bucket);
    free(probe);
    return ok;
}

bool s3_create(struct s3 *s3, const char *location, struct span bytes, bool *created,
               struct error *err)
{
    const char *object = location_object(location);
    char *bucket = xstrndup(object, strcspn(object, "/"));
    char *folder = files_parent(location);

    pthread_mutex_lock(&s3->lock);
    bool is_proven = strings_have(&s3->proven_buckets, bucket);
    pthread_mutex_unlock(&s3->lock);

    *created = false;

    bool ok = (is_proven || s3_check_writable(s3, folder, err)) &&
              put_if_absent(s3, location, bytes, created, err);

    free(folder);
    free(bucket);
    return ok;
}
