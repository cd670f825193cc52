/* Uploads: one request for a small object, and parts that go out side by side for a large one.
 *
 * A part waits in the store's memory while there is some, and otherwise in a temporary file, so
 * any number of uploads can be open.
 */
#include <unistd.h>

#include "base/alloc.h"
#include "base/files.h"
#include "base/thread.h"
#include "store/s3/client.h"
#include "store/url.h"
#include "store/xml.h"

#define PART_BYTES (5 * MIB) /* The least that S3 takes. */
#define MAX_PARTS 10000
#define PARTS_IN_FLIGHT 4
/* With fewer under way, waiting for memory would idle the network. */
#define PARTS_WORTH_A_WAIT 2
#define SMALLEST_BUFFER (64 * KIB)

struct part {
    struct s3_upload *upload;
    size_t number;
    size_t len;
    uint8_t *data;
    size_t capacity; /* Charged to the store's memory. */
    int fd;          /* -1 unless the bytes are in a file. */
    pthread_t sender;
    char *etag; /* NULL if it failed. */
    struct error err;
};

struct s3_upload {
    struct s3 *s3;
    char *location;
    char *id; /* NULL until a first part is full. */
    struct part *filling;
    struct part *flying[PARTS_IN_FLIGHT]; /* The oldest first. */
    size_t flying_count;
    size_t part_count;
    struct buf part_list; /* XML for the parts that have arrived. */
    bool may_exist;
    bool finished;
};

static struct part *part_new(struct s3_upload *upload)
{
    struct part *part = xcalloc(1, sizeof *part);

    part->upload = upload;
    part->fd = -1;
    return part;
}

static void give_back_memory(struct part *part)
{
    budget_return(&part->upload->s3->memory, part->capacity);
    free(part->data);
    part->data = NULL;
    part->capacity = 0;
}

static void part_free(struct part *part)
{
    if (!part)
        return;
    give_back_memory(part);
    if (part->fd >= 0)
        close(part->fd);
    free(part->etag);
    free(part);
}

struct s3_upload *s3_upload_begin(struct s3 *s3, const char *location)
{
    struct s3_upload *upload = xcalloc(1, sizeof *upload);

    upload->s3 = s3;
    upload->location = xstrdup(location);
    upload->filling = part_new(upload);
    pending_files_add(s3->pending, location);
    return upload;
}

/* As a part if it has a number, or else as the whole object. */
static bool put(struct part *part, struct error *err)
{
    struct s3_upload *upload = part->upload;
    struct http_file file = {part->fd, part->len};
    struct s3_call call = {
        .location = upload->location, .request.method = "PUT", .makes_object = part->number == 0};

    if (part->fd >= 0)
        call.request.body_file = &file;
    else
        call.request.body = (struct span){part->data, part->len};
    if (part->number > 0) {
        buf_printf(&call.query, "partNumber=%zu", part->number);
        url_append_parameter(&call.query, "uploadId", upload->id);
    }

    bool ok = s3_perform(upload->s3, &call, err);
    const char *etag = properties_get(&call.response.headers, "etag");

    ok = ok && ((etag && !strpbrk(etag, "<&")) ||
                error_set(err, ERROR_FAILED, "S3 gave no ETag for %s; check the endpoint",
                          upload->location));
    part->etag = ok ? xstrdup(etag) : NULL;
    s3_call_free(&call);
    return ok;
}

static void *send_part(void *argument)
{
    struct part *part = argument;

    put(part, &part->err);
    return NULL;
}

/* Waits for the oldest part. Its memory serves the next if that has none yet. */
static bool land(struct s3_upload *upload, struct error *err)
{
    struct part *part = upload->flying[0];
    struct part *next = upload->filling;

    pthread_join(part->sender, NULL);
    upload->flying_count--;
    for (size_t i = 0; i < upload->flying_count; i++)
        upload->flying[i] = upload->flying[i + 1];

    bool ok = part->etag;

    if (ok)
        buf_printf(&upload->part_list, "<Part><PartNumber>%zu</PartNumber><ETag>%s</ETag></Part>",
                   part->number, part->etag);
    else
        *err = part->err;
    if (next && !next->data && next->fd < 0) {
        next->data = part->data;
        next->capacity = part->capacity;
        part->data = NULL;
        part->capacity = 0;
    }
    part_free(part);
    return ok;
}

static bool start_multipart(struct s3_upload *upload, struct error *err)
{
    struct s3_call call = {
        .location = upload->location, .request.method = "POST", .makes_object = true};

    url_append_parameter(&call.query, "uploads", "");

    bool ok = s3_perform(upload->s3, &call, err) &&
              ((upload->id = xml_text(buf_span(&call.response.body), "UploadId")) ||
               error_set(err, ERROR_FAILED, "S3 did not start an upload of %s; check the endpoint",
                         upload->location));

    s3_call_free(&call);
    return ok;
}

static bool launch(struct s3_upload *upload, struct error *err)
{
    struct part *part = upload->filling;

    if (upload->part_count == MAX_PARTS)
        return error_set(err, ERROR_TABLE,
                         "%s would be over 48 GiB; lower the table's target file size",
                         upload->location);
    if ((!upload->id && !start_multipart(upload, err)) ||
        (upload->flying_count == PARTS_IN_FLIGHT && !land(upload, err)))
        return false;
    part->number = ++upload->part_count;
    upload->flying[upload->flying_count++] = part;
    upload->filling = part_new(upload);
    part->sender = thread_start("s3-upload", send_part, part);
    return true;
}

static const char *spill_folder(const struct s3 *s3)
{
    const char *temporary = getenv("TMPDIR");
    const char *folder = s3->config->spill_folder;

    if (folder && access(folder, W_OK) == 0)
        return folder;
    return temporary && *temporary ? temporary : "/tmp";
}

static bool spill(struct part *part, struct error *err)
{
    const char *folder = spill_folder(part->upload->s3);
    bool ok = files_open_nameless(folder, &part->fd, err) &&
              files_write_at(part->fd, folder, 0, (struct span){part->data, part->len}, err);

    give_back_memory(part);
    return ok;
}

static bool make_room(struct s3_upload *upload, size_t extra, struct error *err)
{
    struct part *part = upload->filling;

    while (part->fd < 0 && part->len + extra > part->capacity) {
        size_t wanted = upload->id ? PART_BYTES : MAX(2 * (part->len + extra), SMALLEST_BUFFER);

        wanted = MIN(wanted, PART_BYTES);
        if (budget_take(&upload->s3->memory, wanted - part->capacity)) {
            part->data = xrealloc(part->data, wanted);
            part->capacity = wanted;
        } else if (upload->flying_count >= PARTS_WORTH_A_WAIT ? !land(upload, err)
                                                              : !spill(part, err)) {
            return false;
        }
    }
    return true;
}

bool s3_upload_write(struct s3_upload *upload, struct span bytes, struct error *err)
{
    while (bytes.len > 0) {
        if (upload->filling->len == PART_BYTES && !launch(upload, err))
            return false;

        struct part *part = upload->filling;
        struct span piece = {bytes.data, MIN(bytes.len, PART_BYTES - part->len)};

        if (!make_room(upload, piece.len, err))
            return false;
        if (part->data)
            memcpy(part->data + part->len, piece.data, piece.len);
        else if (!files_write_at(part->fd, spill_folder(upload->s3), part->len, piece, err))
            return false;
        part->len += piece.len;
        bytes = (struct span){bytes.data + piece.len, bytes.len - piece.len};
    }
    return true;
}

static bool complete(struct s3_upload *upload, struct error *err)
{
    char *body = xasprintf("<CompleteMultipartUpload>%s</CompleteMultipartUpload>",
                           buf_text(&upload->part_list));
    struct s3_call call = {.location = upload->location,
                           .request = {.method = "POST", .body = span_of_text(body)}};
    struct error ignored;
    bool exists;

    url_append_parameter(&call.query, "uploadId", upload->id);
    properties_set(&call.headers, "Content-Type", "application/xml");

    /* After a lost reply the upload is no more, but the object is there: its name is only ours. */
    bool ok = s3_perform(upload->s3, &call, err) ||
              (call.response.status / 100 == 4 &&
               s3_exists(upload->s3, upload->location, &exists, &ignored) && exists);

    s3_call_free(&call);
    free(body);
    return ok;
}

bool s3_upload_finish(struct s3_upload *upload, struct error *err)
{
    bool ok = !upload->id || launch(upload, err);

    while (ok && upload->flying_count > 0)
        ok = land(upload, err);
    upload->may_exist = ok;
    upload->finished = ok && (upload->id ? complete(upload, err) : put(upload->filling, err));
    give_back_memory(upload->filling);
    return upload->finished;
}

void s3_abort_upload(struct s3 *s3, const char *location, const char *upload_id)
{
    struct s3_call call = {.location = location, .request.method = "DELETE"};

    url_append_parameter(&call.query, "uploadId", upload_id);
    s3_try(s3, &call);
}

void s3_upload_free(struct s3_upload *upload)
{
    struct error ignored;

    while (upload->flying_count > 0)
        land(upload, &ignored);
    if (!upload->finished && upload->id)
        s3_abort_upload(upload->s3, upload->location, upload->id);
    if (!upload->finished && upload->may_exist)
        s3_discard(upload->s3, upload->location);
    else if (!upload->finished)
        s3_settle(upload->s3, upload->location);
    part_free(upload->filling);
    buf_free(&upload->part_list);
    free(upload->id);
    free(upload->location);
    free(upload);
}
