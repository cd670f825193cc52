/* engine/merge/beaten.h - finds the loaded rows of a delivery that its other rows beat.
 *
 * Mostly it is enough that those come later. But where a sink finds an old row by its partition,
 * a later row in another partition would leave it standing.
 */
#ifndef CDCLAKE_ENGINE_MERGE_BEATEN_H
#define CDCLAKE_ENGINE_MERGE_BEATEN_H

#include "engine/merge/delivery.h"
#include "engine/merge/owner_index.h"

bool beaten_rows_may_stay(const struct delivery *delivery);
/* Puts the keys of its carried rows and its changes in an index, which the caller frees even if
 * this fails. */
MUST_CHECK bool beaten_list(const struct delivery *delivery, const char *spill_folder,
                            struct owner_index *index, struct error *err);
/* Drops those from changes that only add rows. */
MUST_CHECK bool beaten_drop(struct owner_index *index, struct changes *loaded, struct error *err);

#endif
