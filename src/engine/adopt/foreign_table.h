/* engine/adopt/foreign_table.h - a lake table that is to be adopted, as its writer left it: with no
 * route or transform in front of it. */
#ifndef CDCLAKE_ENGINE_ADOPT_FOREIGN_TABLE_H
#define CDCLAKE_ENGINE_ADOPT_FOREIGN_TABLE_H

#include "engine/plan/planned_table.h"
#include "lake/inspect.h"

/* Starts as {0}. */
struct foreign_table {
    struct sink *sink; /* Never started. */
    struct inspection inspection;
};

/* The caller frees the table even if these fail. */
MUST_CHECK bool foreign_table_open(struct lake *lake, const struct pipeline *pipeline,
                                   const struct planned_table *planned,
                                   struct foreign_table *foreign, struct error *err);
/* Also refuses it if it has been written to since its adoption was planned. */
MUST_CHECK bool foreign_table_open_unchanged(struct lake *lake, const struct pipeline *pipeline,
                                             const struct planned_table *planned,
                                             struct foreign_table *foreign, struct error *err);
void foreign_table_free(struct foreign_table *foreign);

/* The time by which a Flink job that still ran would have committed again, if it had changes. */
int64_t foreign_table_next_write_due_ms(const struct foreign_table *foreign);
/* Reads its list of files and its first rows, to find a format that we lack. */
MUST_CHECK bool foreign_table_check_readable(const struct foreign_table *foreign,
                                             size_t memory_bytes, struct error *err);

#endif
