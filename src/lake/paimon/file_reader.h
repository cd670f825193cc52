/* lake/paimon/file_reader.h - reads a data file of any schema version as rows of the current one.
 *
 * Columns are linked by field id, and found in the file under the names that they had then. A
 * reader belongs to one thread, which need not be the table's.
 */
#ifndef CDCLAKE_LAKE_PAIMON_FILE_READER_H
#define CDCLAKE_LAKE_PAIMON_FILE_READER_H

#include "lake/paimon/data_file.h"

struct paimon_file_reader;

/* ERROR_TABLE, with the reason, if a file that was written under `schema` cannot be read. */
MUST_CHECK bool paimon_file_check(const struct paimon_layout *layout,
                                  const struct paimon_file *file,
                                  const struct paimon_schema *schema, struct error *err);

/* Borrows all, and the file must have passed the check. One that is gone is ERROR_TRANSIENT. */
MUST_CHECK bool paimon_file_open(const struct paimon_layout *layout,
                                 const struct paimon_entry *entry,
                                 const struct paimon_schema *schema,
                                 struct paimon_file_reader **reader, struct error *err);
/* Replaces the rows of a batch of layout->rows with about `bytes` of the next ones, and with none
 * at the end. After a failure the reader can only be freed. */
MUST_CHECK bool paimon_file_next(struct paimon_file_reader *reader, size_t bytes,
                                 struct batch *batch, struct error *err);
/* Accepts NULL. */
void paimon_file_close(struct paimon_file_reader *reader);

/* A row may hold NULL in a column that has since become NOT NULL. It is read with a mark, since it
 * does no harm if a newer row replaces it. This fails for rows that still have the mark. */
MUST_CHECK bool paimon_rows_check(const struct paimon_layout *layout, const struct batch *batch,
                                  struct error *err);

#endif
