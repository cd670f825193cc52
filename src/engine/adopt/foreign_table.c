#include "engine/adopt/foreign_table.h"

#include "lake/scan.h"

#define LONGEST_PAUSE_MS (INT64_C(5) * 60 * 1000)

bool foreign_table_open(struct lake *lake, const struct pipeline *pipeline,
                        const struct planned_table *planned, struct foreign_table *foreign,
                        struct error *err)
{
    struct destination to;
    bool ok = routing_resolve(&pipeline->routing, planned->database, planned->name, &to, err) &&
              sink_open(lake, to.database, to.table, &foreign->sink, err) &&
              sink_inspect(foreign->sink, &foreign->inspection, err);

    destination_free(&to);
    return ok && error_check_kept(sink_facts(foreign->sink).refusal, err) &&
           (sink_facts(foreign->sink).existing_schema ||
            error_set(err, ERROR_TRANSIENT, "its lake table was removed meanwhile"));
}

bool foreign_table_open_unchanged(struct lake *lake, const struct pipeline *pipeline,
                                  const struct planned_table *planned,
                                  struct foreign_table *foreign, struct error *err)
{
    return foreign_table_open(lake, pipeline, planned, foreign, err) &&
           (foreign->inspection.last_write_ms <= planned->adoption.last_write_ms ||
            ownership_refuse_rival(sink_facts(foreign->sink).location, err));
}

void foreign_table_free(struct foreign_table *foreign)
{
    sink_free(foreign->sink);
    inspection_free(&foreign->inspection);
    *foreign = (struct foreign_table){0};
}

int64_t foreign_table_next_write_due_ms(const struct foreign_table *foreign)
{
    const struct inspection *seen = &foreign->inspection;
    int64_t interval_ms = MIN(seen->write_interval_ms, LONGEST_PAUSE_MS);

    return seen->is_written_by_flink && interval_ms > 0
               ? seen->last_write_ms + MIN(interval_ms + interval_ms / 2, LONGEST_PAUSE_MS)
               : 0;
}

bool foreign_table_check_readable(const struct foreign_table *foreign, size_t memory_bytes,
                                  struct error *err)
{
    const struct schema *schema = sink_facts(foreign->sink).existing_schema;
    struct scan *scan = NULL;
    struct batch rows;

    batch_init(&rows, schema);

    bool ok =
        sink_scan(foreign->sink, schema, memory_bytes, &scan, err) && scan_next(scan, &rows, err);

    scan_free(scan);
    batch_free(&rows);
    return ok;
}
