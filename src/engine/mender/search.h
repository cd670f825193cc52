/* engine/mender/search.h - finds the rows that cascades have changed or deleted.
 *
 * A row of the lake, or of the held changes, is suspect if it refers to a value that went. Its key
 * is added to subject->found unless the source still has it with the same foreign keys.
 */
#ifndef CDCLAKE_ENGINE_MENDER_SEARCH_H
#define CDCLAKE_ENGINE_MENDER_SEARCH_H

#include "engine/mender/subject.h"

/* Takes every row for suspect, and compares all its values. */
MUST_CHECK bool search_all_rows(struct subject *subject, struct error *err);
/* Follows the suspects in the held journals down the generations. `subjects` has an item, or NULL,
 * for each relative of the family. On failure, *culprit is the one that was being searched. */
MUST_CHECK bool search_family(struct subject **subjects, size_t count, struct subject **culprit,
                              struct error *err);

#endif
