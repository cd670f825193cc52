/* Ranged reads of an object.
 *
 * The first request brings the object's end, where a Parquet footer is. After that each reader
 * fetches a window ahead of itself, and finds its bytes in another's if they are there, as with
 * short column chunks that lie side by side. Windows shrink as the store's memory runs out.
 */
#include <inttypes.h>

#include "base/alloc.h"
#include "store/s3/client.h"

#define LARGEST_WINDOW (8 * MIB)
#define WORTH_A_REQUEST (512 * KIB) /* Takes about as long to arrive as a request's answer. */
#define SMALLEST_WINDOW (16 * KIB)
#define MEMORY_SHARE 8 /* A window takes at most this part of what is left. */

struct download_window {
    struct s3_download *download;
    struct download_window *next;
    size_t holders;
    size_t charged; /* To the store's memory. */
    uint64_t offset;
    struct buf bytes;
};

struct s3_download {
    struct s3 *s3;
    char *location;
    uint64_t size;
    struct download_window *windows;
    struct download_window *tail;
};

static size_t allowance(struct s3 *s3)
{
    size_t share = atomic_load(&s3->memory.left) / MEMORY_SHARE;

    return MAX(SMALLEST_WINDOW, MIN(share, LARGEST_WINDOW));
}

/* Takes over the bytes. */
static struct download_window *add_window(struct s3_download *download, uint64_t offset,
                                          struct buf bytes)
{
    struct download_window *window = xmalloc(sizeof *window);

    *window = (struct download_window){
        .download = download,
        .next = download->windows,
        .holders = 1,
        .charged = budget_take(&download->s3->memory, bytes.len) ? bytes.len : 0,
        .offset = offset,
        .bytes = bytes,
    };
    download->windows = window;
    return window;
}

void download_window_free(struct download_window *window)
{
    if (!window || --window->holders > 0)
        return;

    struct download_window **link = &window->download->windows;

    while (*link != window)
        link = &(*link)->next;
    *link = window->next;
    budget_return(&window->download->s3->memory, window->charged);
    buf_free(&window->bytes);
    free(window);
}

static bool wrong_range(const char *location, struct error *err)
{
    return error_set(
        err, ERROR_FAILED,
        "S3 sent other bytes of %s than were asked for; use a store, and a proxy, that heed Range",
        location);
}

/* From "bytes FIRST-LAST/SIZE". */
static bool find_range(const struct s3_call *call, uint64_t *first, uint64_t *size)
{
    const char *range = properties_get(&call->response.headers, "content-range");
    const char *slash = range ? strchr(range, '/') : NULL;

    if (!slash)
        return false;
    *first = strtoull(range + strcspn(range, "0123456789"), NULL, 10);
    *size = strtoull(slash + 1, NULL, 10);
    return true;
}

bool s3_download_open(struct s3 *s3, const char *location, struct s3_download **download,
                      struct error *err)
{
    struct s3_call call = {.location = location, .request.method = "GET"};
    struct buf *body = &call.response.body;
    size_t most = allowance(s3);
    char *range = xasprintf("bytes=-%zu", MIN(most, WORTH_A_REQUEST));

    properties_set(&call.headers, "Range", range);
    free(range);

    bool ok = s3_perform(s3, &call, err);

    if (call.response.status == 416) { /* It is empty. */
        body->len = 0;
        ok = true;
    }

    uint64_t first = 0;
    uint64_t size = body->len;

    if (ok && call.response.status == 206 && body->len > 0 &&
        (!find_range(&call, &first, &size) || first + body->len != size))
        ok = wrong_range(location, err);
    if (ok) {
        *download = xmalloc(sizeof **download);
        **download = (struct s3_download){.s3 = s3, .location = xstrdup(location), .size = size};
        (*download)->tail = add_window(*download, first, *body);
        *body = (struct buf){0};
    }
    s3_call_free(&call);
    return ok;
}

uint64_t s3_download_size(const struct s3_download *download)
{
    return download->size;
}

static bool fetch(struct s3_download *download, uint64_t offset, size_t len,
                  struct download_window **window, struct error *err)
{
    struct buf bytes = {.data = xmalloc(len), .len = len, .capacity = len};
    struct s3_call call = {.location = download->location,
                           .request = {.method = "GET", .range_out = bytes.data, .range_len = len}};
    char *range = xasprintf("bytes=%" PRIu64 "-%" PRIu64, offset, offset + len - 1);
    uint64_t first;
    uint64_t size;

    *window = add_window(download, offset, bytes);
    properties_set(&call.headers, "Range", range);

    bool ok = s3_perform(download->s3, &call, err) &&
              ((find_range(&call, &first, &size) && first == offset && size == download->size &&
                call.response.range_received == len) ||
               wrong_range(download->location, err));

    if (!ok) {
        download_window_free(*window);
        *window = NULL;
    }
    s3_call_free(&call);
    free(range);
    return ok;
}

static bool holds(const struct download_window *window, uint64_t offset)
{
    return window && offset >= window->offset && offset - window->offset < window->bytes.len;
}

/* Makes *window one that holds the byte at `offset`. */
static bool move_window(struct s3_download *download, struct download_window **window, uint64_t end,
                        uint64_t offset, size_t needed, struct error *err)
{
    /* The stretch around the offset that no window holds. */
    uint64_t first = 0;
    uint64_t limit = download->size;

    download_window_free(*window);
    for (*window = download->windows; *window; *window = (*window)->next) {
        if (holds(*window, offset)) {
            (*window)->holders++;
            return true;
        }
        if ((*window)->offset > offset)
            limit = MIN(limit, (*window)->offset);
        else
            first = MAX(first, (*window)->offset + (*window)->bytes.len);
    }

    size_t most = allowance(download->s3);
    uint64_t wanted = MAX(end > offset ? end - offset : 0, WORTH_A_REQUEST);
    /* Short of memory, a page at least comes with the header of the next. */
    uint64_t len = MAX(MIN(wanted, most), needed + SMALLEST_WINDOW);

    /* A short gap behind would cost the reader before us a request of its own. */
    if (offset - first > MIN(most, WORTH_A_REQUEST) / 2)
        first = offset;
    return fetch(download, first, MIN(offset + len, limit) - first, window, err);
}

bool s3_download_read(struct s3_download *download, struct download_window **window, uint64_t end,
                      uint64_t offset, void *out, size_t len, struct error *err)
{
    for (uint8_t *to = out; len > 0;) {
        if (!holds(*window, offset) && !move_window(download, window, end, offset, len, err))
            return false;

        size_t start = offset - (*window)->offset;
        size_t count = MIN(len, (*window)->bytes.len - start);

        memcpy(to, (*window)->bytes.data + start, count);
        to += count;
        offset += count;
        len -= count;
    }
    return true;
}

void s3_download_free(struct s3_download *download)
{
    download_window_free(download->tail);
    free(download->location);
    free(download);
}
