/* lake/iceberg/compact/columns.h - finds a task's columns in files of any age and any writer. */
#ifndef CDCLAKE_LAKE_ICEBERG_COMPACT_COLUMNS_H
#define CDCLAKE_LAKE_ICEBERG_COMPACT_COLUMNS_H

#include "lake/iceberg/compact/task.h"

/* Sets the task's schemas and aliases from its sink's table. Its files must have been listed. */
MUST_CHECK bool compaction_find_columns(struct compaction *task, struct error *err);

struct input_visitor {
    /* Whether a row group with these bounds on the first field is worth reading. May be NULL. */
    bool (*wants)(void *context, const struct column_bounds *bounds);
    /* Gets up to INPUT_SLICE_ROWS consecutive rows, and fewer if they are wide. */
    bool (*visit)(void *context, const struct batch *rows, uint64_t first_row, struct error *err);
    void *context;
};

#define INPUT_SLICE_ROWS 4096

/* Reads these columns of a data or equality delete file. */
MUST_CHECK bool compaction_scan(struct compaction *task, const struct iceberg_file *file,
                                const struct schema *schema, const struct input_visitor *visitor,
                                struct error *err);

#endif
