/* Makes calls on the store, one for each line of JSON on standard input, and answers each with a
 * line. A line is an array: the call, its location, and what else it takes. */
#include <jansson.h>
#include <stdio.h>

#include "base/alloc.h"
#include "store/grant.h"
#include "store/s3/client.h"

#define PIECE_BYTES 100003

struct call {
    struct store *store;
    const char *location;
    const json_t *words;
    json_t *result;
    struct error err;
};

static const char *text_at(const struct call *call, size_t index)
{
    return json_string_value(json_array_get(call->words, index));
}

static int64_t number_at(const struct call *call, size_t index)
{
    return json_integer_value(json_array_get(call->words, index));
}

static bool create(struct call *call)
{
    bool created;
    bool ok = store_create(call->store, call->location, span_of_text(text_at(call, 2)), &created,
                           &call->err);

    call->result = json_boolean(created);
    return ok;
}

static bool exists(struct call *call)
{
    bool found = false;
    bool ok = store_exists(call->store, call->location, &found, &call->err);

    call->result = json_boolean(found);
    return ok;
}

static enum walk_step note(const struct store_entry *entry, void *result)
{
    json_object_set_new(result, entry->location,
                        entry->is_folder ? json_null() : json_integer(entry->modified_ms));
    return strcmp(entry->name, "skipped") == 0 ? WALK_SKIP : WALK_ON;
}

static bool walk(struct call *call)
{
    return store_walk(call->store, call->location, note, call->result = json_object(), &call->err);
}

static bool remove_folder(struct call *call)
{
    return store_remove_folder(call->store, call->location, &call->err);
}

static bool abort_uploads(struct call *call)
{
    store_abort_uploads(call->store, call->location, number_at(call, 2));
    return true;
}

static bool touch(struct call *call)
{
    struct s3 *s3 = s3_new();

    s3_touch(call->location, s3);
    s3_free(s3);
    return true;
}

/* Sends a local file to LOCATION0, LOCATION1 and so on, all open at once. */
static bool upload(struct call *call)
{
    size_t count = (size_t)number_at(call, 3);
    struct upload **uploads = (struct upload **)xcalloc(count, sizeof *uploads);
    struct buf bytes = {0};
    bool ok = store_read(call->store, text_at(call, 2), &bytes, &call->err);

    for (size_t i = 0; ok && i < count; i++) {
        char *location = xasprintf("%s%zu", call->location, i);

        ok = upload_begin(call->store, location, &uploads[i], &call->err);
        free(location);
    }
    for (size_t at = 0; at < bytes.len; at += PIECE_BYTES) {
        for (size_t i = 0; ok && i < count; i++)
            ok = upload_write(uploads[i],
                              (struct span){bytes.data + at, MIN(PIECE_BYTES, bytes.len - at)},
                              &call->err);
    }
    for (size_t i = 0; i < count; i++) {
        ok = ok && upload_finish(uploads[i], &call->err);
        upload_free(uploads[i]);
    }
    free((void *)uploads);
    buf_free(&bytes);
    return ok;
}

/* Copies to a local file, reading so many stretches side by side, as columns are read. */
static bool download(struct call *call)
{
    size_t count = (size_t)number_at(call, 3);
    struct download *from;

    if (!download_open(call->store, call->location, &from, &call->err))
        return false;

    size_t size = download_size(from);
    size_t stretch = size / count + 1;
    struct download_window **windows = (struct download_window **)xcalloc(count, sizeof *windows);
    uint8_t *bytes = xmalloc(size + 1);
    bool ok = true;

    for (size_t step = 0; step < stretch; step += 4 * KIB) {
        for (size_t i = 0; ok && i < count; i++) {
            size_t end = MIN(size, (i + 1) * stretch);
            size_t at = MIN(end, i * stretch + step);

            ok = download_read_toward(from, &windows[i], end, at, bytes + at,
                                      MIN(4 * KIB, end - at), &call->err);
        }
    }
    ok = ok && store_replace(call->store, text_at(call, 2), (struct span){bytes, size}, &call->err);
    for (size_t i = 0; i < count; i++)
        download_window_free(windows[i]);
    download_free(from);
    free((void *)windows);
    free(bytes);
    return ok;
}

static bool copy_settings(void *object, struct properties *settings, struct error *err)
{
    const char *key;
    json_t *value;

    (void)err;
    json_object_foreach (object, key, value)
        properties_set(settings, key, json_string_value(value));
    return true;
}

static void release(void *object)
{
    json_decref(object);
}

/* Takes the settings, and those that a renewal gives. */
static bool grant(struct call *call)
{
    struct properties settings = {0};
    struct grant_renewal renewal = {copy_settings, release,
                                    json_incref(json_array_get(call->words, 3))};

    copy_settings(json_array_get(call->words, 2), &settings, &call->err);
    store_grant(call->store, call->location, &settings, renewal.context ? &renewal : NULL);
    properties_free(&settings);
    return true;
}

static const struct {
    const char *name;
    bool (*make)(struct call *call);
} calls[] = {
    {"create", create},
    {"exists", exists},
    {"walk", walk},
    {"remove_folder", remove_folder},
    {"abort_uploads", abort_uploads},
    {"touch", touch},
    {"upload", upload},
    {"download", download},
    {"grant", grant},
};

/* The arguments are settings, each a key and a value. */
int main(int argc, char **argv)
{
    struct store_config config = {0};
    struct call call = {0};

    for (int i = 1; i + 1 < argc; i += 2)
        store_config_set(&config, argv[i], argv[i + 1], &call.err);
    if (!store_open(NULL, &call.store, &call.err))
        return 1;
    store_configure(call.store, &config);
    for (json_t *words; (words = json_loadf(stdin, JSON_DISABLE_EOF_CHECK, NULL));) {
        bool ok = error_set(&call.err, ERROR_FAILED, "unknown call");

        call.words = words;
        call.location = text_at(&call, 1);
        call.result = NULL;
        for (size_t i = 0; i < COUNT_OF(calls); i++) {
            if (strcmp(text_at(&call, 0), calls[i].name) == 0)
                ok = calls[i].make(&call);
        }

        json_t *answer =
            json_pack("{s:o?, s:s?}", "result", call.result, "error", ok ? NULL : call.err.message);

        json_dumpf(answer, stdout, JSON_COMPACT);
        puts("");
        fflush(stdout);
        json_decref(answer);
        json_decref(words);
    }
    store_free(call.store);
    store_config_free(&config);
    return 0;
}
