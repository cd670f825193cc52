/* engine/adopt/suitability.h - whether a foreign lake table's columns and key suit its source.
 *
 * The table keeps its key, its types and the order of its columns. Columns that nothing fills stay,
 * and become optional. A reload may also add and widen columns, since it writes every row anew.
 */
#ifndef CDCLAKE_ENGINE_ADOPT_SUITABILITY_H
#define CDCLAKE_ENGINE_ADOPT_SUITABILITY_H

#include "engine/adopt/foreign_table.h"

/* For the table's definition and way of adoption. Replaces the adoption's notes, and gives the
 * schema that the engine is to see, which the caller frees in any case. An ERROR_TABLE names the
 * column that cannot be kept. */
MUST_CHECK bool suitability_check(const struct pipeline *pipeline, struct planned_table *planned,
                                  const struct foreign_table *foreign, struct schema *schema,
                                  struct error *err);

#endif
