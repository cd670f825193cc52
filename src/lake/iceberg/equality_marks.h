/* lake/iceberg/equality_marks.h - finds the rows that equality deletes hit, in bounded memory. */
#ifndef CDCLAKE_LAKE_ICEBERG_EQUALITY_MARKS_H
#define CDCLAKE_LAKE_ICEBERG_EQUALITY_MARKS_H

#include "lake/iceberg/table_reader.h"

/* Sets them in the bitmaps of the files. Each delete file must be in scope of each data file. Takes
 * about half of the memory. */
MUST_CHECK bool equalities_mark(const struct table_reader *reader,
                                const struct iceberg_files *equalities, struct data_files files,
                                size_t memory_bytes, struct error *err);

#endif
