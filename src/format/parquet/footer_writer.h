/* format/parquet/footer_writer.h - builds a file's footer as its row groups are written. */
#ifndef CDCLAKE_FORMAT_PARQUET_FOOTER_WRITER_H
#define CDCLAKE_FORMAT_PARQUET_FOOTER_WRITER_H

#include "format/parquet/chunk_writer.h"

/* Appends the description of a row group, which has a chunk for each field. */
void footer_put_row_group(struct buf *row_groups, const struct schema *schema, enum codec codec,
                          const struct written_chunk *chunks, size_t rows);
/* Appends all that follows the last page. */
void footer_put(struct buf *out, const struct schema *schema, enum parquet_layout layout,
                const struct parquet_summary *summary, struct span row_groups);

#endif
