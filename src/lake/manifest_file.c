#include "lake/manifest_file.h"

#include <inttypes.h>

#include "base/damage.h"

static bool visit_records(struct span bytes, manifest_visitor *visit, void *context,
                          struct error *err)
{
    struct container_reader *reader = NULL;
    struct datum record;
    bool ok = container_reader_open(bytes, &reader, err);

    while (ok && (ok = container_reader_next(reader, &record, err)) && !datum_is_null(record))
        ok = visit(record, context, err);
    container_reader_free(reader);
    return ok;
}

bool manifest_file_visit(struct store *store, const char *location, int64_t bytes,
                         manifest_visitor *visit, void *context, struct error *err)
{
    struct buf file = {0};
    bool ok = store_read(store, location, &file, err);

    /* A file that was cut between two blocks would otherwise pass. */
    if (ok && bytes != 0 && file.len != (uint64_t)bytes)
        ok = error_damaged(err, "%s has %zu bytes instead of %" PRId64, location, file.len, bytes);
    if (ok && !visit_records(buf_span(&file), visit, context, err)) {
        error_prefix(err, "cannot use %s", location);
        ok = false;
    }
    buf_free(&file);
    return ok;
}
