/* lake/scan.h - reads the live rows of a lake table, in bounded memory and in no order. */
#ifndef CDCLAKE_LAKE_SCAN_H
#define CDCLAKE_LAKE_SCAN_H

#include "lake/sink.h"

struct scan;

/* A call on the sink, which need not have been started. It fixes the rows as they stand, with all
 * that was applied or added but is not committed. `fields` is copied: some of the table's fields,
 * in any order, with their current ids and types. The scan needs the lake, but may outlive the sink
 * if that had nothing uncommitted. */
MUST_CHECK bool sink_scan(struct sink *sink, const struct schema *fields, size_t memory_bytes,
                          struct scan **scan, struct error *err);
/* Before the first scan_next: rows whose first field, a string, is not this text may be left out.
 * Borrows the text. */
void scan_narrow(struct scan *scan, const char *text);
/* Replaces the rows of `batch`, which has those fields, with the next few thousand, and with none
 * at the end. From any one thread at a time, beside the sink's calls. If files have been removed
 * meanwhile, it gives ERROR_TRANSIENT. */
MUST_CHECK bool scan_next(struct scan *scan, struct batch *batch, struct error *err);
/* Accepts NULL. */
void scan_free(struct scan *scan);

#endif
