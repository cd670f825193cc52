/* format/parquet/row_group.h - turns rows into a row group's column chunks.
 *
 * Chunks that are made ahead wait in memory, so threads can share that work. The others go straight
 * to the file when the group is written.
 */
#ifndef CDCLAKE_FORMAT_PARQUET_ROW_GROUP_H
#define CDCLAKE_FORMAT_PARQUET_ROW_GROUP_H

#include "format/parquet/chunk_writer.h"

/* The caller sets the first five, which are borrowed, and zeroes the rest. */
struct row_group {
    const struct schema *schema;
    const struct parquet_options *options;
    const struct batch *batch;
    size_t first;
    size_t count;
    bool holds_bulky;             /* Even the largest chunks are made ahead. */
    struct written_chunk *chunks; /* These two are by field. */
    struct page_stream *made;
    struct chunk_writer hands[CREW_MAX_HANDS];
};

MUST_CHECK bool row_group_make_ahead(struct row_group *group, struct error *err);
/* Follows that, and completes group->chunks. Without an upload it only measures them. */
MUST_CHECK bool row_group_write(struct row_group *group, struct upload *upload, struct error *err);
/* Accepts a zeroed group. */
void row_group_free(struct row_group *group);

#endif
