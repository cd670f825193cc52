/* Changes are upserts: the older rows of all their keys go, and the surviving rows are added. */
#include "lake/iceberg/equality_deletes.h"
#include "lake/iceberg/sink_internal.h"

bool iceberg_sink_settle(struct iceberg_sink *sink, struct error *err)
{
    if (sink->backlog.run_count == 0)
        return true;

    bool ok = iceberg_sink_prepare(sink, err) && backlog_write_rows(&sink->backlog, err);

    while (ok && !backlog_write_deletes(&sink->backlog, err))
        ok = iceberg_sink_recover(sink, err);
    sink->is_torn |= !ok;
    return ok;
}

bool iceberg_sink_apply(void *self, const struct changes *changes, struct error *err)
{
    struct iceberg_sink *sink = self;
    struct change_slice slice = {0};
    bool ok = true;

    while (ok && changes_next_slice(changes, &slice))
        ok = iceberg_sink_prepare(sink, err) &&
             (!backlog_is_full(&sink->backlog) || iceberg_sink_settle(sink, err)) &&
             (sink->layout.delete_mode != DELETE_MODE_EQUALITY ||
              equality_deletes_write(&sink->inventory, changes, &slice, err)) &&
             backlog_add(&sink->backlog, changes, &slice, err);
    key_log_settle(&sink->log);
    sink->is_torn |= !ok;
    return ok;
}
